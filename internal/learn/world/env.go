package world

import (
	"context"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// Options say how a model dreams.
type Options struct {
	Temperature float32
	// Anywhere starts half of the episodes in the middle of a real one.
	Anywhere bool
	// Horizon cuts an episode short. Zero means the model's own.
	Horizon int
}

// Env is a world model as an environment. It takes no real step.
type Env struct {
	Options
	spec    env.Spec
	dreamer *Dreamer
	view    View
	source  rand.PCG
	rng     *rand.Rand

	state  *State
	steps  int
	closed bool
}

// Env makes an environment, or returns an input error if the model has no state to start in.
func (m *Model) Env(o Options) (*Env, error) {
	if m.Starts == nil || m.Firsts == 0 {
		return nil, fault.Inputf("the world model holds no state to start a dream in, since it has seen no step; train it for longer")
	}
	if o.Horizon == 0 {
		o.Horizon = m.Horizon
	}
	e := &Env{Options: o, dreamer: m.Dreamer(nil)}
	e.spec = env.Spec{Deterministic: true, Reward: env.Reward{Name: "predicted", Help: "the real environment's reward, as the world model predicts it"}}
	e.spec.Observation, e.spec.Action = m.Spaces()
	e.rng = rand.New(&e.source)
	return e, nil
}

// Spec implements env.Env.
func (e *Env) Spec() *env.Spec { return &e.spec }

// Reset implements env.Env.
func (e *Env) Reset(_ context.Context, start env.Start) (env.Step, error) {
	if e.closed {
		return env.Step{}, env.ErrClosed
	}
	if start.Task != "" {
		return env.Step{}, fault.Inputf("a world model has no task %q: its episodes start in states of all that it was trained on; name no task", start.Task)
	}
	m := e.dreamer.model
	e.source.Seed(start.Seed, 0x647265616d)
	among := m.Firsts
	if e.Anywhere && e.rng.IntN(2) == 0 {
		among = m.Starts.Len()
	}
	e.state, e.steps = e.dreamer.start(e.rng.IntN(among)), 0
	return e.show(), nil
}

// start encodes one of the model's Starts, once for all its dreamers.
func (d *Dreamer) start(slot int) *State {
	m := d.model
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.started == nil {
		m.started = map[int]*State{}
	}
	if m.started[slot] == nil {
		var b model.Batch
		b.Gather(m.Starts, []int32{int32(slot)}, m.Scalers)
		m.started[slot] = d.See(&b, nil)
	}
	return m.started[slot]
}

func (e *Env) show() (s env.Step) {
	s.Observation, s.Mask = e.view.Show(e.dreamer.model, e.state)
	s.Terminated, s.Truncated = e.state.Ended, !e.state.Ended && e.steps >= e.Horizon
	return s
}

// Step implements env.Env. A masked action earns nothing.
func (e *Env) Step(_ context.Context, a env.Action) (env.Step, error) {
	switch {
	case e.closed:
		return env.Step{}, env.ErrClosed
	case e.state == nil || e.state.Ended || e.steps >= e.Horizon:
		return env.Step{}, env.ErrNoEpisode
	}
	if err := e.spec.Action.CheckAction(a); err != nil {
		return env.Step{}, err
	}
	e.steps++
	var move Move
	if a.Floats != nil {
		move = e.dreamer.Steer(e.state, a.Floats)
	} else if i := e.view.Move(a); i >= 0 {
		move = e.state.Moves[i]
	} else {
		step := e.show()
		step.Info.Illegal, step.Info.NoEffect = true, true
		return step, nil
	}
	e.state = e.dreamer.Take([]*State{e.state}, []Move{move}, e.Temperature, e.rng)[0]
	step := e.show()
	step.Reward = float64(e.state.Reward)
	return step, nil
}

// Close implements env.Env.
func (e *Env) Close() error {
	e.closed = true
	return nil
}
