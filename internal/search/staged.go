package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

// Staged is the name of the search that follows Options.Plan.
const Staged = "staged"

// Screener is a state whose cost is nearly a sum over its parts, so that one
// evaluation can judge a change in each part.
type Screener interface {
	// Screen estimates the cost after each list of moves, with about so many
	// evaluations. NaN means not judged, and infinity ruled out. An estimate that
	// needs no new evaluation is always given.
	Screen(ctx context.Context, trials [][]target.Move, evals int) (costs []float64, used int, err error)
}

// Plan is a target's advice on the order in which to search.
type Plan struct {
	Stages []Stage
	// Start is the moves to begin from.
	Start []target.Move
	// Reserve is the time before the deadline that is left to exact stages.
	Reserve time.Duration
	// Round is a guess of the time of one batch of evaluations.
	Round time.Duration
	Seed  uint64
	// Clash may be nil.
	Clash Clash
}

// Stage is one kind of move, and how to search it.
type Stage struct {
	// Trials lists what to try at a state, the most promising first.
	Trials func(context.Context, target.State) ([][]target.Move, error)
	Method Method
	// Until is the share of the search after which the stage begins no new batch. Zero means the end.
	Until float64
	// Depth is the evaluations in a batch for each one that runs at once. Zero means one.
	Depth int
}

// Method is how a stage judges and combines its trials.
type Method int

const (
	// Exact tries each trial once by the real cost.
	Exact Method = iota
	// Sweep tries each trial once by Screen.
	Sweep
	// Climb improves a list of moves at every site at once, by Screen. Each trial
	// is one move, and an argument of "0" stands for any seed.
	Climb
	// Bundle is Sweep for single moves that each need an evaluation. With an Oddsmaker it
	// tries several as one, and ends once an evaluation promises more in the Climb stage.
	Bundle
	// Weigh is Sweep for single moves that can share an evaluation, and ends as Bundle does.
	Weigh
	// Assume is Exact, but with an Oddsmaker it begins with the moves that are expected to gain.
	Assume
	// Recheck has no trials. It takes the real costs before and after the Climb stage, and goes on from the lower.
	Recheck
)

func (m Method) exact() bool { return m == Exact || m == Assume || m == Recheck }

// stager is the state of a staged search. Only exact stages change run.best.
type stager struct {
	*run
	// at is the best state by estimate, and path leads to it.
	at   target.State
	path Path
	// estimate is at's, and offset turns one into a cost.
	estimate, offset float64
	anchored         bool
	// checkpoints are the paths at the ends of stages, to fall back on.
	checkpoints []Path
	// measured holds the real costs that have been taken.
	measured map[target.Digest]float64
	// screening ends when only the reserve is left.
	screening context.Context
	// round is the time that the last batch took for each unit of depth.
	round time.Duration
	// prospects holds the bets of the Climb stage by site, once a price has been needed.
	prospects [][]bet
}

func staged(r *run) {
	s := &stager{run: r, at: r.start.state, round: r.Plan.Round, screening: r.ctx, estimate: r.start.cost.Objective}
	s.measured = map[target.Digest]float64{s.at.Hash(): s.estimate}
	if !r.Deadline.IsZero() {
		var cancel context.CancelFunc
		s.screening, cancel = context.WithDeadline(r.ctx, r.Deadline.Add(-r.Plan.Reserve))
		defer cancel()
	}
	s.adopt(r.Plan.Start, s.estimate)
	s.checkpoint()
	var stop Stop
	var foot Path
	for _, stage := range r.Plan.Stages {
		var why Stop
		switch stage.Method {
		case Climb:
			foot = s.path
			why = s.climb(stage)
		case Recheck:
			why = s.recheck(stage, foot)
		case Bundle:
			why = s.bundled(stage)
		case Weigh:
			why = s.weighed(stage)
		case Assume:
			why = s.assume(stage)
		default:
			why = s.sweep(stage)
		}
		if stage.Until == 0 {
			stop = cmp.Or(stop, why)
		}
		s.checkpoint()
	}
	s.settle()
	if r.result.Stop = stop; r.caller.Err() != nil {
		r.result.Stop = Interrupted
	}
}

func (s *stager) checkpoint() {
	if n := len(s.checkpoints); len(s.path) > 0 && (n == 0 || !slices.Equal(s.checkpoints[n-1].Moves(), s.path.Moves())) {
		s.checkpoints = append(s.checkpoints, s.path)
	}
}

// after returns the state after the moves that apply.
func (s *stager) after(from target.State, moves []target.Move) (target.State, []target.Move) {
	state, applied, _ := Replay(context.WithoutCancel(s.ctx), from, moves) // it fails only when its context ends
	return state, applied
}

func (s *stager) adopt(moves []target.Move, estimate float64) {
	s.at, moves = s.after(s.at, moves)
	s.path = slices.Clip(s.path)
	for _, m := range moves {
		s.path = append(s.path, Step{m, target.Cost{Objective: estimate + s.offset}})
	}
	if len(moves) > 0 {
		s.plot(estimate, moves[len(moves)-1])
	}
}

// plot puts a new best estimate on the curve.
func (s *stager) plot(estimate float64, last target.Move) {
	s.estimate = estimate
	if s.hoped = estimate + s.offset; !math.IsInf(s.hoped, 0) {
		p := s.point()
		p.Move = last
		s.result.Curve = append(s.result.Curve, p)
	}
}

// room returns how many evaluations a stage's next batch may use, or why there is none.
func (s *stager) room(stage Stage) (int, Stop) {
	share, evals := cmp.Or(stage.Until, 1), s.Parallelism*max(stage.Depth, 1)
	if s.caller.Err() != nil {
		return 0, Interrupted
	}
	if s.Evals > 0 {
		if evals = min(evals, int(math.Ceil(share*float64(s.Evals)))-s.result.Evals); evals <= 0 {
			return 0, Evals
		}
	}
	if s.Deadline.IsZero() {
		return evals, ""
	}
	end := s.Deadline
	if !stage.Method.exact() {
		end = end.Add(-s.Plan.Reserve)
	}
	// A batch may run half a round into the next stage's time.
	round, own := max(s.round, time.Millisecond), s.began.Add(time.Duration(share*float64(end.Sub(s.began))))
	rounds := int(min(time.Until(end), time.Until(own)+round/2) / round)
	if rounds < 1 {
		return 0, Budget
	}
	return min(evals, rounds*s.Parallelism), ""
}

// screen estimates trials from a state, and keeps the books. It returns nil if that fails.
func (s *stager) screen(from target.State, trials [][]target.Move, evals int) []float64 {
	screener, able := from.(Screener)
	if !able {
		return nil
	}
	began := time.Now()
	costs, used, err := screener.Screen(s.screening, trials, evals)
	if s.result.Evals += used; used > 0 {
		s.round = time.Since(began) / time.Duration((used+s.Parallelism-1)/s.Parallelism)
		s.report()
	}
	if err != nil && s.screening.Err() == nil {
		s.result.Failures = append(s.result.Failures, Failure{Err: err})
	}
	return costs
}

// measure gives the real cost of the first trials, as screen gives estimates.
func (s *stager) measure(ctx context.Context, trials [][]target.Move, evals int) []float64 {
	costs, nodes, errs := make([]float64, len(trials)), make([]node, len(trials)), make([]error, len(trials))
	var fresh []int
	for i, moves := range trials {
		if costs[i] = math.NaN(); len(fresh) == evals {
			continue
		}
		state, applied := s.after(s.at, moves)
		if cost, known := s.measured[state.Hash()]; known {
			costs[i] = cost
			continue
		}
		nodes[i], fresh = node{state: state, path: slices.Clone(s.path)}, append(fresh, i)
		for _, m := range applied {
			nodes[i].path = append(nodes[i].path, Step{Move: m})
		}
	}
	if fresh == nil {
		return costs
	}
	began := time.Now()
	fault.Each(len(fresh), func(k int) { n := &nodes[fresh[k]]; n.cost, errs[fresh[k]] = n.state.Cost(ctx) })
	s.round = time.Since(began)
	for _, i := range fresh {
		n := nodes[i]
		if errs[i] == nil || ctx.Err() == nil {
			s.Trace.measured(node{state: s.at, path: s.path}, trials[i], n, errs[i])
		}
		if s.result.Evals++; errs[i] != nil {
			if costs[i] = math.Inf(1); ctx.Err() == nil && len(n.path) > 0 {
				s.result.Failures = append(s.result.Failures, Failure{n.path[len(n.path)-1].Move, errs[i]})
			}
		} else if costs[i] = n.cost.Objective; len(n.path) > 0 {
			for k := min(len(s.path), len(n.path)-1); k < len(n.path); k++ {
				n.path[k].Cost = n.cost
			}
			s.hoped = 0
			s.consider(n)
		}
		if errs[i] == nil || ctx.Err() == nil {
			s.measured[n.state.Hash()] = costs[i]
		}
	}
	return costs
}

// recheck goes back to the foot of the climb if that is really the cheaper: parts that each gain a little can lose much together.
func (s *stager) recheck(stage Stage, foot Path) Stop {
	if _, stop := s.room(stage); stop != "" || slices.Equal(foot.Moves(), s.path.Moves()) {
		return stop
	}
	top := s.path
	cost := s.measureAt(top)
	if _, stop := s.room(stage); stop == "" && s.measureAt(foot) >= cost {
		s.measureAt(top)
	}
	return ""
}

// measureAt goes to the end of a path, and gives its real cost whatever the limits.
func (s *stager) measureAt(path Path) float64 {
	s.at, _ = s.after(s.start.state, path.Moves())
	s.path = path
	return s.measure(context.WithoutCancel(s.ctx), [][]target.Move{nil}, 1)[0]
}

// settle makes sure that the best estimate has had its real cost taken, even
// after a limit or an interruption. If it has none, it tries the checkpoints.
func (s *stager) settle() {
	for _, path := range slices.Backward(s.checkpoints) {
		if s.measureAt(path) < s.start.cost.Objective {
			break
		}
	}
	s.hoped = 0
	// The caller's own checks may yet refuse the best, so the checkpoints stand behind it.
	var earlier []Path
	for _, path := range slices.Concat(s.checkpoints, s.result.Earlier) {
		same := func(p Path) bool { return slices.Equal(p.Moves(), path.Moves()) }
		if !same(s.best.path) && !slices.ContainsFunc(earlier, same) {
			earlier = append(earlier, path)
		}
	}
	s.result.Earlier = earlier
}
