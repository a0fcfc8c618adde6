package search

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// Trace is all that a search tried. It holds moves and numbers, and no state but
// the start, so keeping it costs the search no time and changes no result. Show
// computes observations afterwards.
type Trace struct {
	// Lens is the environment in whose spaces Show presents states.
	Lens *Lens
	// Visits are in the order in which the search first tried a move at each.
	Visits []*Visit
	// Accepted leads to the state that passed the checks and was written. It is
	// empty when that is the start. Accept sets it.
	Accepted Path

	start   target.State
	byState map[target.Digest]*Visit
	// costs holds the measured costs of states.
	costs map[target.Digest]target.Cost
	// shown holds the latest states of Show, each on the way to the next.
	shown []milestone
}

type milestone struct {
	path  []target.Move
	state target.State
}

// keptMilestones is small, since a state can hold many new weights.
const keptMilestones = 3

// Visit is a state, and the moves that were tried from it.
type Visit struct {
	// Path leads from the start to the state.
	Path []target.Move
	// Cost has no Objective when the state's was never measured.
	Cost  target.Cost
	Tries []Try
}

// Try is one candidate.
type Try struct {
	// Moves is one move, or in the staged search sometimes several that were judged together.
	Moves  []target.Move
	Effect Effect
	// Change is the rise in the objective, so a gain is negative. It is NaN when it was not measured.
	Change float64
	// Cost is the candidate's own, and has no Objective unless it was measured.
	Cost target.Cost
	// Estimated is set when Change comes from a Screener.
	Estimated bool
	// Err says why a try failed. Its text may quote the user's source.
	Err error
}

// Effect is what became of a try.
type Effect string

// The effects. A try is Repeated when it led to a state that the search had already met.
const (
	Changed  Effect = "changed"
	NoEffect Effect = "no-effect"
	Repeated Effect = "repeated"
	Failed   Effect = "failed"
)

var errRuledOut = errors.New("the estimate ruled it out")

func (t *Trace) begin(start node) {
	if t == nil {
		return
	}
	*t = Trace{Lens: t.Lens, start: start.state, byState: map[target.Digest]*Visit{}}
	t.costs = map[target.Digest]target.Cost{start.state.Hash(): start.cost}
}

func (t *Trace) add(from target.State, path []target.Move, try Try) {
	v := t.byState[from.Hash()]
	if v == nil {
		v = &Visit{Path: slices.Clone(path)}
		t.byState[from.Hash()], t.Visits = v, append(t.Visits, v)
	}
	v.Cost, v.Tries = t.costs[from.Hash()], append(v.Tries, try)
}

// measured notes a candidate whose real cost was asked for. Its state is nil if no move applied.
func (t *Trace) measured(from node, moves []target.Move, to node, err error) {
	if t == nil {
		return
	}
	try := Try{Moves: moves, Effect: Changed, Change: math.NaN()}
	switch idle := errors.Is(err, target.ErrNotApplicable); {
	case idle && (to.state == nil || to.state.Hash() == from.state.Hash()):
		try.Effect, try.Change = NoEffect, 0
	case idle:
		try.Effect, try.Cost = Repeated, t.costs[to.state.Hash()]
	case err != nil:
		try.Effect, try.Err = Failed, err
	default:
		try.Cost, t.costs[to.state.Hash()] = to.cost, to.cost
	}
	if before, known := t.costs[from.state.Hash()]; known && try.Cost.Objective > 0 {
		try.Change = try.Cost.Objective - before.Objective
	}
	if len(moves) > 0 {
		t.add(from.state, from.path.Moves(), try)
	} else if v := t.byState[from.state.Hash()]; v != nil {
		v.Cost = try.Cost
	}
}

// estimated notes a candidate that a Screener was asked about, unless it was not judged.
func (t *Trace) estimated(from target.State, path, moves []target.Move, before, after float64) {
	if t == nil || math.IsNaN(after) {
		return
	}
	try := Try{Moves: moves, Effect: Changed, Change: after - before, Estimated: true}
	if math.IsInf(after, 0) {
		try.Effect, try.Change, try.Err = Failed, math.NaN(), errRuledOut
	} else if math.IsInf(before, 0) {
		try.Change = math.NaN()
	}
	t.add(from, path, try)
}

// Accept sets Accepted, with the cost of each state on the way that has been
// measured. Moves that do not apply are left out. It does nothing to a nil Trace.
func (t *Trace) Accept(ctx context.Context, moves []target.Move) {
	if t == nil || t.start == nil {
		return
	}
	t.Accepted = nil
	state := t.start
	for _, m := range moves {
		if next, err := state.Apply(ctx, m); err == nil {
			state, t.Accepted = next, append(t.Accepted, Step{m, t.costs[next.Hash()]})
		}
	}
}

// Start is the cost of the state that every path begins at.
func (t *Trace) Start() target.Cost { return t.costs[t.start.Hash()] }

// Reward is what a step that changes the objective by so much earns in the Lens's environment.
func (t *Trace) Reward(change float64) float64 { return -change * t.Lens.scale(t.Start()) }

// Show presents the state at the end of a path, while the target is still open.
// It is quickest when a path goes on from one that was lately shown.
func (t *Trace) Show(ctx context.Context, path []target.Move) (*View, error) {
	t.shown = slices.DeleteFunc(t.shown, func(s milestone) bool {
		return len(s.path) > len(path) || !slices.Equal(path[:len(s.path)], s.path)
	})
	from := milestone{state: t.start}
	if len(t.shown) > 0 {
		from = t.shown[len(t.shown)-1]
	}
	state, _, err := Replay(ctx, from.state, path[len(from.path):])
	if err != nil {
		return nil, err
	}
	if len(path) > len(from.path) {
		t.shown = append(slices.Delete(t.shown, 0, max(len(t.shown)+1-keptMilestones, 0)), milestone{slices.Clone(path), state})
	}
	return t.Lens.Show(ctx, state)
}
