package manual

import (
	"context"
	"errors"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// episode is the steps so far in an environment, which it can take back.
type episode struct {
	env   env.Env
	start env.Start
	stack []Entry
	// now is the environment's last step.
	now env.Step
}

// Entry is a step on the stack.
type Entry struct {
	Name     string     `json:"name"`
	Action   env.Action `json:"action"`
	Reward   float64    `json:"reward"`
	Return   float64    `json:"return"`
	NoEffect bool       `json:"no_effect"`
	Failure  string     `json:"failure,omitempty"`
}

var (
	errEnded   = fault.Inputf("the episode has ended; undo or reset")
	errIllegal = fault.Inputf("is not legal here; `actions` lists those that are")
	errNoWay   = fault.Inputf("this environment can neither undo a step nor repeat an episode exactly, so it cannot go back")
)

func (e *episode) reset(ctx context.Context, start env.Start) error {
	step, err := e.env.Reset(ctx, start)
	if err == nil {
		e.start, e.stack, e.now = start, nil, step
	}
	return err
}

func (e *episode) sum() float64 {
	if len(e.stack) == 0 {
		return 0
	}
	return e.stack[len(e.stack)-1].Return
}

func (e *episode) actions() []env.Action {
	actions := make([]env.Action, len(e.stack))
	for i, entry := range e.stack {
		actions[i] = entry.Action
	}
	return actions
}

// take refuses a masked action, which would only earn a penalty.
func (e *episode) take(ctx context.Context, a env.Action) (Entry, error) {
	space := &e.env.Spec().Action
	switch err := space.CheckAction(a); {
	case ctx.Err() != nil:
		return Entry{}, ctx.Err()
	case err != nil:
		return Entry{}, err
	case e.now.Done():
		return Entry{}, errEnded
	case space.Kind == env.KindDiscrete && !e.now.Mask.Allows(a):
		return Entry{}, fault.Inputf("%s %w", nameOf(space, a), errIllegal)
	}
	step, err := e.env.Step(ctx, a)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Name: nameOf(space, a), Action: a, Reward: step.Reward, Return: e.sum() + step.Reward, NoEffect: step.Info.NoEffect}
	if step.Info.Failure != nil {
		entry.Failure = step.Info.Failure.Error()
	}
	e.stack, e.now = append(e.stack, entry), step
	return entry, nil
}

func (e *episode) reversible() error {
	if _, ok := e.env.(env.Session); !ok && !e.env.Spec().Deterministic {
		return errNoWay
	}
	return nil
}

// goTo makes the episode that of these actions. It keeps the steps that they begin
// with if the environment can undo, and otherwise starts again from the same seed.
func (e *episode) goTo(ctx context.Context, actions []env.Action) error {
	shared := 0
	for shared < min(len(actions), len(e.stack)) && sameAction(actions[shared], e.stack[shared].Action) {
		shared++
	}
	for session, undoes := e.env.(env.Session); len(e.stack) > shared; {
		if !undoes {
			if err := e.reset(ctx, e.start); err != nil {
				return err
			}
			break
		}
		step, err := session.Undo(ctx)
		if err != nil {
			return err
		}
		e.stack, e.now = e.stack[:len(e.stack)-1], step
	}
	for _, a := range actions[len(e.stack):] {
		if _, err := e.take(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

// explore runs trials, and then leaves the episode at the actions in keep, even if they were interrupted.
func (e *episode) explore(ctx context.Context, trials func(keep *[]env.Action) error) error {
	if err := e.reversible(); err != nil {
		return err
	}
	keep := e.actions()
	err := trials(&keep)
	return errors.Join(err, e.goTo(context.WithoutCancel(ctx), keep))
}

// try takes one action after some others.
func (e *episode) try(ctx context.Context, after []env.Action, a env.Action) (Entry, error) {
	if err := e.goTo(ctx, after); err != nil {
		return Entry{}, err
	}
	return e.take(ctx, a)
}

func sameAction(a, b env.Action) bool {
	return a.Index == b.Index && a.Location == b.Location && slices.Equal(a.Floats, b.Floats)
}
