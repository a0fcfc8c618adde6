package env_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

// corridor is a walk that ends at the last of its cells. Walls mask the way.
type corridor struct {
	spec    env.Spec
	cell    int
	task    string
	running bool
	closed  bool

	floats [1]float32
	legal  [3]bool
}

const (
	cells = 6

	left, stay, right = 0, 1, 2
)

func newCorridor() *corridor {
	return &corridor{spec: env.Spec{
		Action:        env.Space{Kind: env.KindDiscrete, N: 3, Labels: []string{"left", "stay", "right"}},
		Observation:   env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{0}, High: []float64{cells - 1}},
		Reward:        env.Reward{Name: "steps"},
		Deterministic: true,
	}}
}

func (c *corridor) Spec() *env.Spec { return &c.spec }

func (c *corridor) Reset(_ context.Context, start env.Start) (env.Step, error) {
	c.cell, c.task, c.running = int(start.Seed%3), start.Task, true
	return c.show(), nil
}

func (c *corridor) Step(_ context.Context, a env.Action) (env.Step, error) {
	switch err := c.spec.Action.CheckAction(a); {
	case c.closed:
		return env.Step{}, env.ErrClosed
	case !c.running:
		return env.Step{}, env.ErrNoEpisode
	case err != nil:
		return env.Step{}, err
	}
	illegal := !c.legal[a.Index]
	if !illegal {
		c.cell += a.Index - stay
	}
	c.running = c.cell < cells-1
	step := c.show()
	step.Reward, step.Terminated, step.Info.Illegal = -1, !c.running, illegal
	return step, nil
}

func (c *corridor) show() env.Step {
	c.floats[0], c.legal = float32(c.cell), [3]bool{c.cell > 0, true, true}
	return env.Step{Observation: env.Observation{Floats: c.floats[:]}, Mask: env.Mask{Legal: c.legal[:]}, Info: env.Info{Task: c.task}}
}

func (c *corridor) Close() error {
	c.closed = true
	return nil
}

// drift has a continuous action, noise from the seed, an image, and no end.
type drift struct {
	spec   env.Spec
	random *rand.Rand
	pixels [2 * 2 * 3]byte
}

func newDrift() *drift {
	return &drift{spec: env.Spec{
		Action:        env.Space{Kind: env.KindFloats, Shape: []int{2}, Low: []float64{-0.1, 0}, High: []float64{0.1, env.Unbounded}},
		Observation:   env.Space{Kind: env.KindBytes, Shape: []int{2, 2, 3}},
		Deterministic: true,
	}}
}

func (d *drift) Spec() *env.Spec { return &d.spec }
func (d *drift) Close() error    { return nil }

func (d *drift) Reset(_ context.Context, start env.Start) (env.Step, error) {
	d.random = rand.New(rand.NewPCG(start.Seed, 1))
	clear(d.pixels[:])
	return env.Step{Observation: env.Observation{Bytes: d.pixels[:]}}, nil
}

func (d *drift) Step(_ context.Context, a env.Action) (env.Step, error) {
	if err := d.spec.Action.CheckAction(a); err != nil {
		return env.Step{}, err
	}
	d.pixels[d.random.IntN(len(d.pixels))]++
	return env.Step{Observation: env.Observation{Bytes: d.pixels[:]}, Reward: float64(a.Floats[0] - a.Floats[1])}, nil
}

// play resets with seed 0 and returns the step after the last action.
func play(t *testing.T, e env.Env, indices ...int) env.Step {
	t.Helper()
	step, err := e.Reset(t.Context(), env.Start{})
	for _, index := range indices {
		if err == nil {
			step, err = e.Step(t.Context(), env.Action{Index: index})
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return step
}
