package env

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// session checks what a Session adds, at the end of what was played.
func (c *checker) session(ctx context.Context, s Session, p *played) error {
	fork, err := s.Fork(ctx)
	if err != nil {
		return fmt.Errorf("fork: %w", err)
	}
	if err := errors.Join(c.rewind(ctx, fork, p), fork.Close(), fork.Close()); err != nil {
		return fmt.Errorf("in a fork: %w", err)
	}
	if _, err := fork.Step(ctx, p.actions[0]); !errors.Is(err, ErrClosed) {
		return wrongError("a step in a closed fork", err, "ErrClosed")
	}
	// These also show that the fork left the original alone.
	if err := c.requests(ctx, s, p); err != nil {
		return err
	}
	return c.undo(ctx, s, p.steps[len(p.steps)-2])
}

func (c *checker) undo(ctx context.Context, s Session, want Step) error {
	got, err := c.checked(s.Undo(ctx))
	if err == nil {
		err = c.differ(want, got)
	}
	if err != nil {
		return fmt.Errorf("undo: %w", err)
	}
	return nil
}

// rewind undoes every step, and takes them all again as one.
func (c *checker) rewind(ctx context.Context, s Session, p *played) error {
	for _, want := range slices.Backward(p.steps[:len(p.actions)]) {
		if err := c.undo(ctx, s, want); err != nil {
			return err
		}
	}
	if _, err := s.Undo(ctx); !errors.Is(err, ErrNoUndo) {
		return wrongError("an undo at the start", err, "ErrNoUndo")
	}
	// A batch does not look at the states on its way, so it may get past one that fails.
	if slices.ContainsFunc(p.steps, func(s Step) bool { return s.Info.Failure != nil }) {
		return nil
	}
	got, err := c.checked(s.Steps(ctx, p.actions))
	if err == nil {
		err = c.differ(p.last(), got)
	}
	if err == nil {
		err = c.earned(p, got.Reward)
	}
	if err != nil {
		return fmt.Errorf("all actions in one step: %w", err)
	}
	return c.undo(ctx, s, p.steps[0])
}

// earned compares a total with the sum of the steps' rewards. A reward that a
// wrapper has mapped need not add up.
func (c *checker) earned(p *played, total float64) error {
	var sum, size float64
	for _, step := range p.steps {
		sum, size = sum+step.Reward, size+math.Abs(step.Reward)
	}
	if c.spec.Deterministic && slices.Contains(c.spec.Rewards, c.spec.Reward) && math.Abs(sum-total) > 1e-9*(1+size) {
		return fmt.Errorf("the reward is %v, and the steps earned %v", total, sum)
	}
	return nil
}

func (c *checker) requests(ctx context.Context, s Session, p *played) error {
	for i := range c.spec.Observations {
		space := &c.spec.Observations[i]
		if slices.Contains(c.Skip, space.Name) {
			continue
		}
		o, err := s.Observe(ctx, space.Name)
		if err == nil {
			err = checkObserved(space, o, p.last().Mask)
		}
		if err != nil {
			return fmt.Errorf("observation %s: %w", space.Name, err)
		}
	}
	for _, reward := range c.spec.Rewards {
		if slices.Contains(c.Skip, reward.Name) {
			continue
		}
		total, err := s.Return(ctx, reward.Name)
		if err == nil && reward == c.spec.Reward {
			err = c.earned(p, total)
		}
		if err != nil {
			return fmt.Errorf("return of %s: %w", reward.Name, err)
		}
	}
	const unknown = "no such name"
	_, observeErr := s.Observe(ctx, unknown)
	if _, returnErr := s.Return(ctx, unknown); observeErr == nil || returnErr == nil {
		return errors.New("an unknown observation or reward gave no error")
	}
	return nil
}
