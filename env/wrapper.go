package env

import (
	"context"
	"slices"
)

// hooks are what one wrapper changes. Each may be nil.
type hooks struct {
	start     func(Start) Start
	action    func(Action) Action
	reward    func(float64) float64
	step      func(Step) Step
	requested func(Observation) Observation
	// limit is the number of actions after which an episode is cut short, or 0.
	limit int
}

// wrap returns a Session if inner is one. Each fork gets hooks of its own, so they may keep buffers.
func wrap(inner Env, spec *Spec, newHooks func() hooks) Env {
	w := wrapper{inner: inner, spec: spec, hooks: newHooks()}
	if session, ok := inner.(Session); ok {
		return &sessionWrapper{wrapper: w, session: session, newHooks: newHooks}
	}
	return &w
}

type wrapper struct {
	inner Env
	spec  *Spec
	hooks

	taken int
	// ended is set when the episode is over, which the inner Env may not know.
	ended bool
}

func (w *wrapper) Spec() *Spec { return w.spec }
func (w *wrapper) Unwrap() Env { return w.inner }

func (w *wrapper) Close() error {
	w.ended = false // so that a later step gets the inner Env's ErrClosed
	return w.inner.Close()
}

func (w *wrapper) Reset(ctx context.Context, start Start) (Step, error) {
	if w.start != nil {
		start = w.start(start)
	}
	step, err := w.inner.Reset(ctx, start)
	if err != nil {
		return Step{}, err
	}
	w.taken = 0
	return w.show(step), nil
}

func (w *wrapper) Step(ctx context.Context, a Action) (Step, error) {
	if w.ended {
		return Step{}, ErrNoEpisode
	}
	a, err := w.translate(a)
	if err != nil {
		return Step{}, err
	}
	step, err := w.inner.Step(ctx, a)
	if err != nil {
		return Step{}, err
	}
	return w.after(step, 1), nil
}

func (w *wrapper) translate(a Action) (Action, error) {
	if w.action == nil {
		return a, nil
	}
	if err := w.spec.Action.CheckAction(a); err != nil {
		return a, err
	}
	return w.action(a), nil
}

func (w *wrapper) after(step Step, actions int) Step {
	w.taken += actions
	if w.reward != nil {
		step.Reward = w.reward(step.Reward)
	}
	if w.limit > 0 && w.taken >= w.limit && !step.Terminated {
		step.Truncated = true
	}
	return w.show(step)
}

func (w *wrapper) show(step Step) Step {
	if w.step != nil {
		step = w.step(step)
	}
	w.ended = step.Done()
	return step
}

type sessionWrapper struct {
	wrapper
	session  Session
	newHooks func() hooks
	// sizes has the number of actions in each step, for Undo.
	sizes []int
}

func (w *sessionWrapper) Reset(ctx context.Context, start Start) (Step, error) {
	step, err := w.wrapper.Reset(ctx, start)
	if err == nil {
		w.sizes = w.sizes[:0]
	}
	return step, err
}

func (w *sessionWrapper) Step(ctx context.Context, a Action) (Step, error) {
	step, err := w.wrapper.Step(ctx, a)
	if err == nil {
		w.sizes = append(w.sizes, 1)
	}
	return step, err
}

func (w *sessionWrapper) Steps(ctx context.Context, actions []Action) (step Step, err error) {
	if w.ended {
		return Step{}, ErrNoEpisode
	}
	actions = slices.Clone(actions)
	for i := range actions {
		if actions[i], err = w.translate(actions[i]); err != nil {
			return Step{}, err
		}
	}
	if w.limit > 0 {
		actions = actions[:min(len(actions), w.limit-w.taken)]
	}
	if step, err = w.session.Steps(ctx, actions); err != nil {
		return Step{}, err
	}
	w.sizes = append(w.sizes, len(actions))
	return w.after(step, len(actions)), nil
}

func (w *sessionWrapper) Undo(ctx context.Context) (Step, error) {
	step, err := w.session.Undo(ctx)
	if err != nil {
		return Step{}, err
	}
	// The list is short if the wrapper was put on in the middle of an episode.
	if last := len(w.sizes) - 1; last >= 0 {
		w.taken, w.sizes = w.taken-w.sizes[last], w.sizes[:last]
	}
	return w.show(step), nil
}

func (w *sessionWrapper) Fork(ctx context.Context) (Session, error) {
	session, err := w.session.Fork(ctx)
	if err != nil {
		return nil, err
	}
	fork := *w
	fork.inner, fork.session, fork.hooks, fork.sizes = session, session, w.newHooks(), slices.Clone(w.sizes)
	return &fork, nil
}

func (w *sessionWrapper) Observe(ctx context.Context, space string) (Observation, error) {
	o, err := w.session.Observe(ctx, space)
	if err == nil && w.requested != nil {
		o = w.requested(o)
	}
	return o, err
}

func (w *sessionWrapper) Return(ctx context.Context, reward string) (float64, error) {
	return w.session.Return(ctx, reward)
}
