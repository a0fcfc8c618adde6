package env_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

func TestCheckAcceptsSoundEnvironments(t *testing.T) {
	for name, e := range map[string]env.Env{"corridor": newCorridor(), "drift": newDrift(), "limited": env.TimeLimit(newDrift(), 5)} {
		if err := env.Check(t.Context(), e, env.CheckOptions{Episodes: 10, Steps: 100}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// spoiled changes what a sound environment's steps return.
type spoiled struct {
	env.Env
	spoil func(*env.Step, *error)
}

func (s spoiled) Step(ctx context.Context, a env.Action) (env.Step, error) {
	step, err := s.Env.Step(ctx, a)
	step = step.Clone()
	s.spoil(&step, &err)
	return step, err
}

func TestCheckFindsEachBrokenStep(t *testing.T) {
	calls := 0
	forgive := func(wrong error) func(*env.Step, *error) {
		return func(_ *env.Step, err *error) {
			if errors.Is(*err, wrong) {
				*err = nil
			}
		}
	}
	for want, spoil := range map[string]func(*env.Step, *error){
		"the reward is NaN":        func(s *env.Step, _ *error) { s.Reward = math.NaN() },
		"element 0 is 9, above 5":  func(s *env.Step, _ *error) { s.Observation.Floats = []float32{9} },
		"it has 0 elements":        func(s *env.Step, _ *error) { s.Observation.Floats = nil },
		"2 elements for 3 actions": func(s *env.Step, _ *error) { s.Mask.Legal = []bool{true, true} },
		"no action is legal":       func(s *env.Step, _ *error) { clear(s.Mask.Legal) },
		"has 1 of 0 locations": func(s *env.Step, _ *error) {
			s.Mask = env.Mask{Legal: []bool{true, true, true}, Locations: []int{1, 1, 1}}
		},
		"and it was illegal":          func(s *env.Step, _ *error) { s.Mask = env.Mask{} },
		"not say that it was illegal": func(s *env.Step, _ *error) { s.Info.Illegal = false },
		"of a replay: the reward was": func(s *env.Step, _ *error) { calls++; s.Reward = float64(calls) },
		"no error, not ErrAction":     forgive(env.ErrAction),
		"no error, not ErrNoEpisode":  forgive(env.ErrNoEpisode),
	} {
		err := env.Check(t.Context(), spoiled{newCorridor(), spoil}, env.CheckOptions{Episodes: 10, Steps: 200})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCheckFindsEachBrokenSpec(t *testing.T) {
	for want, spoil := range map[string]func(*env.Spec){
		"must be discrete or floats":  func(s *env.Spec) { s.Action = env.Space{Kind: env.KindText} },
		"it has 0 choices":            func(s *env.Spec) { s.Action.N = 0 },
		"3 labels for 4":              func(s *env.Spec) { s.Action.N = 4 },
		`"left" is empty or used`:     func(s *env.Spec) { s.Action.Labels[1] = "left" },
		"2 bounds for 1":              func(s *env.Spec) { s.Observation.Low = []float64{0, 0} },
		"write infinity as Unbounded": func(s *env.Spec) { s.Observation.High[0] = math.Inf(1) },
		"the shape is [0]":            func(s *env.Spec) { s.Observation.Shape[0] = 0 },
		`no kind "box"`:               func(s *env.Spec) { s.Observation.Kind = "box" },
		`"g": it has no GraphSpace`:   func(s *env.Spec) { s.Observations = []env.Space{{Name: "g", Kind: env.KindGraph}} },
		`"r" is empty or used`:        func(s *env.Spec) { s.Rewards = []env.Reward{{Name: "r"}, {Name: "r"}} },
	} {
		e := newCorridor()
		spoil(&e.spec)
		if err := env.Check(t.Context(), e, env.CheckOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
