package burnish_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/peertest"
)

func TestGymnasiumsCartPoleIsOurs(t *testing.T) {
	t.Setenv("BURNISH_PYTHON", peertest.Python(t))
	ctx := t.Context()
	ours, err := burnish.Make(ctx, "CartPole-v1", env.Options{"max-steps": "5"})
	theirs, gymErr := burnish.Make(ctx, "gym:CartPole-v1", env.Options{"max_episode_steps": "5"})
	if err := errors.Join(err, gymErr); err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	if err := env.Check(ctx, theirs, env.CheckOptions{}); err != nil {
		t.Error(err)
	}
	unlabelled := *ours.Spec()
	unlabelled.Observation.Labels, unlabelled.Action.Labels, unlabelled.Reward = nil, nil, theirs.Spec().Reward
	if !reflect.DeepEqual(&unlabelled, theirs.Spec()) {
		t.Errorf("got %+v, want %+v", theirs.Spec(), unlabelled)
	}

	play := func(e env.Env) env.Step {
		step, err := e.Reset(ctx, env.Start{Seed: math.MaxUint64})
		for err == nil && !step.Done() {
			step, err = e.Step(ctx, env.Action{Index: 1})
		}
		if err != nil {
			t.Fatal(err)
		}
		return step
	}
	if got, want := play(theirs), play(ours); !slices.Equal(got.Observation.Floats, want.Observation.Floats) || !got.Truncated || got.Terminated || got.Reward != 1 {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if _, err := theirs.Reset(ctx, env.Start{Task: "uphill"}); !errors.Is(err, burnish.ErrInput) {
		t.Errorf("a task gave %v", err)
	}
}
