package shrink

import (
	"context"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// A move is made untried if it is expected to gain so many times what it loses. Where a search
// follows, that could try the doubtful ones. A cautious recipe stands in for one that is refused.
const (
	settingSafety  = 1.5
	inliningSafety = 1.3
	stepSafety     = 1.2
	openingSafety  = 3.0
	cautiousSafety = 4.0
)

// leastSaving is the bytes that a move must be expected to save, to be worth its time and its line in a recipe.
const leastSaving = 0.1

// oddsmaker returns the guide if it can forecast, and otherwise nil.
func (r *run) oddsmaker() search.Oddsmaker {
	maker, _ := r.guide.(search.Oddsmaker)
	if r.unproposed {
		return nil
	}
	return maker
}

// proposals returns whole recipes, the most promising first, and builds none.
// Without a policy that can forecast they are the fixed openings.
func (r *run) proposals(ctx context.Context) [][]target.Move {
	baseline := r.target.Baseline()
	if r.oddsmaker() == nil {
		return baseline.Openings()
	}
	bold := r.draft(ctx, baseline)
	bold.add(size.Settings, settingSafety)
	cautious := bold
	cautious.add(size.Steps, cautiousSafety) // now, so that one forecast of this state serves both
	bold.add(size.Inlining, inliningSafety)
	bold.add(size.Steps, stepSafety)
	bold.add(size.Finals, 1)
	if r.unproposed = bold.err != nil || cautious.err != nil; r.unproposed {
		return baseline.Openings()
	}
	// The stack is the usual reason for a refusal.
	cautious.moves = slices.DeleteFunc(slices.Clone(cautious.moves), size.Deepens)
	return slices.CompactFunc([][]target.Move{bold.moves, cautious.moves}, slices.Equal)
}

// opening is the proposal that a search begins with. It has no moves on single
// functions, since the search tries each function's apart for the same price.
func (r *run) opening(ctx context.Context, from *size.State) ([]target.Move, error) {
	d := r.draft(ctx, from)
	d.add(size.Settings, settingSafety)
	d.add(size.Inlining, openingSafety)
	return d.moves, d.err
}

// draft is a recipe in the making. After an error it takes no more moves.
type draft struct {
	ctx   context.Context
	maker search.Oddsmaker
	start target.Cost
	state *size.State
	moves []target.Move
	err   error
}

// draft begins with the first opening, since the logs hold few moves from any state before it.
func (r *run) draft(ctx context.Context, from *size.State) draft {
	d := draft{ctx: ctx, maker: r.oddsmaker(), state: from}
	d.start, d.err = r.target.Baseline().Cost(ctx)
	d.make(from.Openings()[0])
	return d
}

func (d *draft) make(moves []target.Move) {
	if d.err != nil {
		return
	}
	var state target.State
	if state, moves, d.err = search.Replay(d.ctx, d.state, moves); d.err == nil {
		d.state, d.moves = state.(*size.State), slices.Concat(d.moves, moves)
	}
}

// add makes the moves of one sort that are expected to gain so many times what they lose.
func (d *draft) add(sort size.Sort, times float64) {
	if d.err != nil {
		return
	}
	var moves []target.Move
	if moves, d.err = (size.Player{State: d.state}).Moves(d.ctx); d.err != nil {
		return
	}
	moves = slices.DeleteFunc(moves, func(m target.Move) bool { return size.SortOf(m) != sort })
	var odds []search.Odds
	odds, d.err = d.maker.Odds(d.ctx, d.start, d.state, moves)
	d.make(search.Sure(moves, odds, times, leastSaving, d.state.Clash))
}
