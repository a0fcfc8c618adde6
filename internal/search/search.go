// Package search finds a sequence of moves that lowers a state's cost. It works
// on any target.State, and knows nothing of what the states and moves stand for.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

// DefaultMinGain is the share of the cost that a move must save.
const DefaultMinGain = 0.003

// Options holds a search's algorithm and limits.
type Options struct {
	// Algorithm is one of Names, or Planned. Empty means the first of Names.
	Algorithm string
	// Deadline ends the search, even in the middle of an evaluation. Zero means none.
	Deadline time.Time
	// Evals limits the number of evaluations, the start's not counted. Zero means no limit.
	Evals int
	// Parallelism is how many moves are evaluated at once. Zero means one, as timings need.
	Parallelism int
	// MinGain replaces DefaultMinGain when it is positive.
	MinGain float64
	// Plan, if set, is followed by the staged search, in place of Algorithm.
	Plan *Plan
	// Guide, if set, orders and prunes the moves.
	Guide Guide
	// World is what the planned search looks ahead in. No other uses it.
	World World
	// Trace, if set, is filled with all that the search tries.
	Trace *Trace
	// Progress, if set, is called after each evaluation and each new best.
	Progress func(Point)
}

// Stop says why a search ended.
type Stop string

// The reasons for a search to end.
const (
	Exhausted   Stop = "exhausted"
	Budget      Stop = "budget"
	Evals       Stop = "evals"
	Interrupted Stop = "interrupted"
)

// Step is a move and the cost after it, which has no Objective if it was never measured.
type Step struct {
	Move target.Move
	Cost target.Cost
}

// Path leads from the start to a state.
type Path []Step

// Moves returns the path without its costs.
func (p Path) Moves() []target.Move {
	moves := make([]target.Move, len(p))
	for i, s := range p {
		moves[i] = s.Move
	}
	return moves
}

// Point is the best cost at one moment of a search.
type Point struct {
	Elapsed time.Duration
	Evals   int
	Best    float64
	// Move is the last move to a new best, and zero at any other point.
	Move target.Move
}

// Failure is a move whose Apply or Cost failed.
type Failure struct {
	Move target.Move
	Err  error
}

// Result is the outcome of a search.
type Result struct {
	Start target.Cost
	// Best is the start itself when Path is empty.
	Best target.State
	Path Path
	// Earlier lists the former bests, the latest first. States can be large, so
	// only the paths to them are kept.
	Earlier []Path
	// Curve has a point for the start, each new best and the end.
	Curve    []Point
	Evals    int
	Failures []Failure
	Stop     Stop
	// Guidance is zero when there was no Guide and no World.
	Guidance Guidance
	Planning Planning
}

type algorithm struct {
	name string
	run  func(*run)
}

var algorithms = []algorithm{{"greedy", greedy}, {"backtracking", backtracking}, {"beam", beam}}

// Names lists the algorithms that need no Plan and no World, the default first.
func Names() []string {
	var names []string
	for _, a := range algorithms {
		names = append(names, a.name)
	}
	return names
}

func (o Options) algorithm() (func(*run), error) {
	switch i := slices.Index(Names(), cmp.Or(o.Algorithm, algorithms[0].name)); {
	case o.Plan != nil:
		return staged, nil
	case o.Algorithm == Planned && o.World != nil:
		return planned, nil
	case o.Algorithm == Planned:
		return nil, errors.New("the planned search needs a world model")
	case i >= 0:
		return algorithms[i].run, nil
	}
	return nil, fmt.Errorf("there is no search %q; %s", o.Algorithm, fault.Choices(o.Algorithm, Names()))
}

// Run searches from a state. It fails only if the algorithm is unknown or the
// start has no cost: when ctx ends later, it returns the best so far.
func Run(ctx context.Context, start target.State, options Options) (*Result, error) {
	algorithm, err := options.algorithm()
	if err != nil {
		return nil, err
	}
	options.Parallelism = max(options.Parallelism, 1)
	options.MinGain = cmp.Or(max(options.MinGain, 0), DefaultMinGain)
	r := &run{Options: options, ctx: ctx, caller: ctx, began: time.Now()}
	cost, err := start.Cost(ctx)
	if err != nil {
		return nil, err
	}
	if !options.Deadline.IsZero() {
		var cancel context.CancelFunc
		r.ctx, cancel = context.WithDeadline(ctx, options.Deadline)
		defer cancel()
	}
	r.start = node{state: start, cost: cost}
	r.best = r.start
	r.Trace.begin(r.start)
	r.result.Curve = []Point{r.point()}
	algorithm(r)

	res := r.result
	res.Start, res.Best, res.Path, res.Stop = cost, r.best.state, r.best.path, cmp.Or(res.Stop, Exhausted)
	res.Curve = append(res.Curve, r.point())
	res.Guidance = r.advice.summary()
	slices.Reverse(res.Earlier)
	return &res, nil
}

// node is a state and how it was reached.
type node struct {
	state target.State
	cost  target.Cost
	path  Path
}

// run holds the limits and the books that all algorithms share.
type run struct {
	Options
	ctx, caller context.Context
	began       time.Time
	start, best node
	result      Result
	advice      advice
	// busy is the time spent on evaluations.
	busy time.Duration
	// hoped, if positive, is an estimate that is reported in place of the best cost.
	hoped float64
}

func (r *run) point() Point {
	return Point{Elapsed: time.Since(r.began), Evals: r.result.Evals, Best: cmp.Or(r.hoped, r.best.cost.Objective)}
}

func (r *run) report() {
	if r.Progress != nil {
		r.Progress(r.point())
	}
}

// stopped reports whether a limit forbids more work. Ask only when there is more to do.
func (r *run) stopped() bool {
	switch {
	case r.result.Stop != "":
	case r.caller.Err() != nil:
		r.result.Stop = Interrupted
	case r.ctx.Err() != nil:
		r.result.Stop = Budget
	case r.Evals > 0 && r.result.Evals >= r.Evals:
		r.result.Stop = Evals
	}
	return r.result.Stop != ""
}

// affords estimates whether the limits leave room for this many more evaluations.
func (r *run) affords(evals int) bool {
	done := r.result.Evals
	if r.Evals > 0 && done+evals > r.Evals {
		return false
	}
	return r.Deadline.IsZero() || done == 0 || time.Until(r.Deadline) > r.busy/time.Duration(done)*time.Duration(evals)
}

// gains reports whether a cost is lower than another by enough to count.
func (r *run) gains(from, to float64) bool { return to < from*(1-r.MinGain) }

// consider makes n the best if it is.
func (r *run) consider(n node) {
	if !r.gains(r.best.cost.Objective, n.cost.Objective) {
		return
	}
	if len(r.best.path) > 0 {
		r.result.Earlier = append(r.result.Earlier, r.best.path)
	}
	r.best = n
	p := r.point()
	p.Move = n.path[len(n.path)-1].Move
	r.result.Curve = append(r.result.Curve, p)
	r.report()
}

// moves lists what is legal at a node. A state that cannot tell has no moves.
func (r *run) moves(n node) []target.Move {
	moves, err := n.state.Moves(r.ctx)
	if err != nil && r.ctx.Err() != nil {
		r.stopped()
	} else if err != nil {
		r.result.Failures = append(r.result.Failures, Failure{Err: err})
	}
	return moves
}

// evaluate applies each move to a node and calls visit, in the moves' order, with
// each new state that has a cost or with the reason why there is none. A state
// in seen, which may be nil, counts as not applicable, and new ones are added.
func (r *run) evaluate(from node, moves []target.Move, seen map[target.Digest]bool, visit func(target.Move, node, error)) {
	for len(moves) > 0 && !r.stopped() {
		size := min(len(moves), r.Parallelism)
		if r.Evals > 0 {
			size = min(size, r.Evals-r.result.Evals)
		}
		batch := moves[:size]
		moves = moves[size:]
		began := time.Now()
		nodes, errs := make([]node, size), make([]error, size)
		fault.Each(size, func(i int) { nodes[i].state, errs[i] = from.state.Apply(r.ctx, batch[i]) })
		for i, n := range nodes {
			if errs[i] != nil {
				continue
			}
			if hash := n.state.Hash(); seen[hash] || hash == from.state.Hash() {
				errs[i] = target.ErrNotApplicable
			} else if seen != nil {
				seen[hash] = true
			}
		}
		fault.Each(size, func(i int) {
			if errs[i] == nil {
				nodes[i].cost, errs[i] = nodes[i].state.Cost(r.ctx)
			}
		})
		r.busy += time.Since(began)
		for i, n := range nodes {
			if errs[i] != nil && r.ctx.Err() != nil {
				r.stopped()
				continue
			}
			if !errors.Is(errs[i], target.ErrNotApplicable) {
				r.result.Evals++
				if errs[i] != nil {
					r.result.Failures = append(r.result.Failures, Failure{batch[i], errs[i]})
				}
			}
			r.advice.noteTried(batch[i])
			r.Trace.measured(from, []target.Move{batch[i]}, n, errs[i])
			n.path = append(slices.Clip(from.path), Step{batch[i], n.cost})
			visit(batch[i], n, errs[i])
			r.report()
		}
	}
}

// Replay applies moves in order, and returns the last state and the moves that
// applied. It fails only when ctx ends.
func Replay(ctx context.Context, state target.State, moves []target.Move) (target.State, []target.Move, error) {
	var applied []target.Move
	for _, move := range moves {
		next, err := state.Apply(ctx, move)
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err == nil {
			state, applied = next, append(applied, move)
		}
	}
	return state, applied, nil
}
