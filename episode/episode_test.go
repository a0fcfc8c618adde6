package episode

import (
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/alloctest"
)

func pair(x, y float32) env.Step {
	return env.Step{Observation: env.Observation{Floats: []float32{x, y}}}
}

func pairs() *Header {
	return &Header{Observation: env.Space{Kind: env.KindFloats, Shape: []int{2}}, Action: env.Space{Kind: env.KindDiscrete, N: 2, Locations: 3, Labels: []string{"stop", "fuse"}}}
}

func TestEpisodeCopiesSteps(t *testing.T) {
	first := pair(1, 2)
	first.Info.Task = "default"
	e, err := pairs().Begin(env.Start{Seed: 5}, first)
	must(t, err)
	s := pair(3, 4)
	s.Reward, s.Mask = 0.5, env.Mask{Legal: []bool{true, false}, Locations: []int{1, 0}}
	s.Info = env.Info{Task: "default", NoEffect: true, Failure: errors.New("crashed"), Metrics: map[string]float64{"bytes": 9}}
	must(t, e.Append(env.Action{Index: 1, Location: 2}, s))
	want := s.Clone()
	s.Observation.Floats[0], s.Mask.Legal[1], s.Info.Metrics["bytes"], s.Terminated = 7, true, math.NaN(), true
	must(t, e.AppendUnrewarded(env.Action{}, s))

	if got := e.Step(1); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	_, known := e.Reward(1)
	_, measured := e.Metric("bytes", 2)
	if e.Len() != 2 || e.Task != "default" || e.Seed != 5 || known || measured || e.Return() != 0.5 || !e.Terminated() || e.Truncated() ||
		e.Action(0).Location != 2 || !e.Mask(0).Allows(env.Action{Index: 1, Location: 2}) || e.Observation(2).Floats[0] != 7 {
		t.Errorf("the episode holds %q", contents(e))
	}
	if n := alloctest.PerRun(func() { _, _, _ = e.Observation(1), e.Mask(1), e.Action(1) }); n != 0 {
		t.Errorf("reading a step allocates %v times", n)
	}
	refused(t, e.Append(env.Action{}, s), "row 2", "has ended")
	refused(t, e.Annotate("bytes", "x"), "a metric has this name")
}

func TestAppendRefusesAndKeepsTheEpisode(t *testing.T) {
	first := pair(0, 0)
	first.Mask = env.Mask{Legal: []bool{true, true}, Locations: []int{1, 2}}
	e, err := pairs().Begin(env.Start{}, first)
	must(t, err)
	before := contents(e)
	for want, change := range map[string]func(*env.Action, *env.Step){
		`row 1, column "observations[1]": the value is NaN`: func(_ *env.Action, s *env.Step) { s.Observation.Floats[1] = float32(math.NaN()) },
		`row 1, column "observations": it has 0 elements`:   func(_ *env.Action, s *env.Step) { s.Observation.Floats = nil },
		`row 0, column "rewards": the value is +Inf`:        func(_ *env.Action, s *env.Step) { s.Reward = math.Inf(1) },
		`index 2 is not from 0 to 1`:                        func(a *env.Action, _ *env.Step) { a.Index = 2 },
		`the mask forbids action "fuse" at location 2`:      func(a *env.Action, _ *env.Step) { a.Index, a.Location = 1, 2 },
		`"infos.action_mask": it has 1 elements`:            func(_ *env.Action, s *env.Step) { s.Mask.Legal = []bool{true} },
		`"infos.location_counts[1]": 4 is not from 0 to 3`:  func(_ *env.Action, s *env.Step) { s.Mask.Locations = []int{0, 4} },
	} {
		a, s := env.Action{}, pair(1, 1)
		change(&a, &s)
		refused(t, e.Append(a, s), want)
	}
	if !reflect.DeepEqual(contents(e), before) {
		t.Error("a refused step changed the episode")
	}
	refused(t, new(Episode).Append(env.Action{}, first), "Header.Begin")
	_, err = new(Header).Begin(env.Start{}, first)
	refused(t, err, "the action space is none")
}
