package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// fatal tells the errors that end a call from those that cost a move.
func fatal(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, fault.ErrInput)
}

// walk is a step in the making.
type walk struct {
	table *table
	state State
	view  view
	// stale is set when only the view's menu is that of the state.
	stale bool

	moves            []Move
	changed, stopped bool
	illegal          int
	failure          error
}

// hurry follows the actions at the least cost, and may fail for one bad move.
func (w *walk) hurry(ctx context.Context, actions []env.Action) error {
	batch, ok := w.state.(interface {
		ApplyAll(context.Context, []Move) (State, error)
	})
	if !ok || !w.table.AlwaysLegal || slices.ContainsFunc(actions, w.table.isStop) {
		return w.take(ctx, actions, false)
	}
	w.moves = make([]Move, len(actions))
	for i, a := range actions {
		w.moves[i], _ = w.table.move(menu{}, a)
	}
	next, err := batch.ApplyAll(ctx, w.moves)
	if err != nil {
		return err
	}
	if w.changed = next.Hash() != w.state.Hash(); w.changed {
		w.view, err = w.table.viewOf(ctx, next)
	}
	w.state = next
	return err
}

// take follows the actions. When wary it views every state on the way, so that a
// bad one costs only the move that led to it.
func (w *walk) take(ctx context.Context, actions []env.Action, wary bool) (err error) {
	for _, a := range actions {
		if w.stopped = w.table.isStop(a); w.stopped || w.view.exhausted() {
			break
		}
		move, legal := w.table.move(w.view.menu, a)
		if !legal {
			w.illegal++
			continue
		}
		from := w.state
		switch err := w.apply(ctx, move, wary); {
		case err == nil:
			w.moves = append(w.moves, move)
		case fatal(ctx, err):
			return err
		default:
			w.failure = errors.Join(w.failure, fmt.Errorf("%s: %w", move, err))
		}
		if w.table.MaskFailed && w.state.Hash() == from.Hash() {
			w.view = w.table.without(w.view, move)
		}
	}
	if !w.stale {
		return nil
	}
	if w.view.cost, err = w.table.costOf(ctx, w.state); err != nil {
		return err
	}
	return w.table.observe(ctx, w.state, &w.view)
}

func (w *walk) apply(ctx context.Context, move Move, wary bool) error {
	next, err := w.state.Apply(ctx, move)
	switch {
	case errors.Is(err, ErrNotApplicable):
		return nil
	case err != nil:
		return err
	case next.Hash() == w.state.Hash():
		w.state = next
		return nil
	}
	var v view
	if wary {
		v, err = w.table.viewOf(ctx, next)
	} else {
		v.menu, err = w.table.menuOf(ctx, next)
	}
	if err == nil {
		w.state, w.view, w.stale, w.changed = next, v, !wary, true
	}
	return err
}
