package env_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/alloctest"
	"github.com/burnish-rl/burnish/internal/fault"
)

func TestATimeOutIsNoTerminalState(t *testing.T) {
	e := env.TimeLimit(newCorridor(), 5)
	if step := play(t, e, stay, stay, stay, stay); step.Done() {
		t.Error("the episode ended early")
	}
	if step := play(t, e, right, right, right, right, right); !step.Terminated || step.Truncated {
		t.Errorf("reaching the goal with the last action: %+v", step)
	}
	if step := play(t, e, stay, stay, stay, stay, right); step.Terminated || !step.Truncated || step.Observation.Floats[0] != 1 {
		t.Errorf("running out of time: %+v", step)
	}
	if _, err := e.Step(t.Context(), env.Action{}); !errors.Is(err, env.ErrNoEpisode) {
		t.Errorf("a step after the time-out: %v", err)
	}
	closeErr := e.Close()
	if _, err := e.Step(t.Context(), env.Action{}); closeErr != nil || !errors.Is(err, env.ErrClosed) {
		t.Errorf("a step after Close: %v, %v", closeErr, err)
	}
}

func TestSeedsGoRoundTheTasks(t *testing.T) {
	e := env.Tasks(newCorridor(), "a", "b")
	for start, want := range map[env.Start]string{{Seed: 0}: "a", {Seed: 1}: "b", {Seed: 2}: "a", {Seed: 2, Task: "c"}: "c"} {
		if step, err := e.Reset(t.Context(), start); err != nil || step.Info.Task != want {
			t.Errorf("%+v: got %q, %v", start, step.Info.Task, err)
		}
	}
}

func TestRestrictRenumbersActionsAndMasks(t *testing.T) {
	e, err := env.Restrict(newCorridor(), "right", "left")
	if err != nil {
		t.Fatal(err)
	}
	if step := play(t, e); !slices.Equal(step.Mask.Legal, []bool{true, false}) {
		t.Errorf("the first mask is %v", step.Mask.Legal)
	}
	if step := play(t, e, 0, 0, 1); step.Observation.Floats[0] != 1 {
		t.Errorf("right, right, left leads to %v", step.Observation.Floats)
	}
	if e, err = env.Restrict(newCorridor(), "left"); err != nil {
		t.Fatal(err)
	}
	_, resetErr := e.Reset(t.Context(), env.Start{Seed: 1})
	if step, err := e.Step(t.Context(), env.Action{}); resetErr != nil || err != nil || !step.Terminated {
		t.Errorf("with no legal action left: %+v, %v, %v", step, resetErr, err)
	}
	for want, labels := range map[string][]string{`the nearest is "right"`: {"rigth"}, "named twice": {"left", "left"}, "at least one": nil} {
		if _, err := env.Restrict(newCorridor(), labels...); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", labels, err, want)
		}
	}
}

// stacked puts every wrapper round a corridor.
func stacked(t *testing.T) env.Env {
	e, err := env.Restrict(newCorridor(), "right", "left")
	if err != nil {
		t.Fatal(err)
	}
	e = env.MapObservation(e, env.Space{Kind: env.KindDiscrete, N: cells}, func(in env.Observation, out *env.Observation) {
		out.Ints = append(out.Ints[:0], int64(in.Floats[0]))
	})
	e = env.MapReward(e, env.Reward{Name: "shifted"}, func(r float64) float64 { return r + 3 })
	return env.TimeLimit(env.Tasks(e, "a"), 12)
}

func TestWrappersStack(t *testing.T) {
	e := stacked(t)
	if err := env.Check(t.Context(), e, env.CheckOptions{Episodes: 20}); err != nil {
		t.Error(err)
	}
	if step := play(t, e, 0, 0); step.Reward != 2 || step.Observation.Ints[0] != 2 || step.Info.Task != "a" {
		t.Errorf("got %+v", step)
	}
	if inner, ok := env.As[*corridor](e); !ok || inner.cell != 2 || inner.spec.Action.N != 3 || inner.spec.Reward.Name != "steps" {
		t.Errorf("the corridor inside is %+v", inner)
	}
	if _, ok := env.As[env.Session](e); ok {
		t.Error("wrappers made a Session of a plain Env")
	}
}

func TestAnEpisodeAllocatesNothing(t *testing.T) {
	e, random, ctx := stacked(t), rand.New(rand.NewPCG(1, 2)), t.Context()
	continuous, push := env.TimeLimit(newDrift(), 0), env.Action{Floats: []float32{0, 1}}
	play(t, continuous)
	allocations := alloctest.PerRun(func() {
		step, err := e.Reset(ctx, env.Start{})
		for err == nil && !step.Done() {
			step, err = e.Step(ctx, e.Spec().Action.Sample(random, step.Mask))
		}
		if _, pushErr := continuous.Step(ctx, push); err != nil || pushErr != nil {
			t.Fatal(err, pushErr)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations in an episode", allocations)
	}
}
