package tasks

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/alloctest"
	"github.com/burnish-rl/burnish/internal/fault"
)

func registry(t testing.TB) *env.Registry {
	r := new(env.Registry)
	for _, e := range Entries() {
		if err := r.Register(e); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// tryOpen makes the environment of a line such as "gridworld-v0 size=4".
func tryOpen(t testing.TB, line string) (env.Env, error) {
	words, options := strings.Fields(line), env.Options{}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		options[name] = value
	}
	return registry(t).Make(t.Context(), words[0], options)
}

func open(t testing.TB, line string) env.Env {
	t.Helper()
	e, err := tryOpen(t, line)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// play returns an episode's discounted return and last step.
func play(t testing.TB, e env.Env, start env.Start, discount float64, policy func(env.Step) env.Action) (sum float64, last env.Step) {
	t.Helper()
	step, err := e.Reset(t.Context(), start)
	for weight := 1.0; err == nil && !step.Done(); weight *= discount {
		step, err = e.Step(t.Context(), policy(step))
		sum += weight * step.Reward
	}
	if err != nil {
		t.Fatal(err)
	}
	return sum, step
}

func meanReturn(t testing.TB, e env.Env, episodes int, discount float64, policy func(env.Step) env.Action) (mean float64) {
	for seed := range episodes {
		sum, _ := play(t, e, env.Start{Seed: uint64(seed)}, discount, policy)
		mean += sum / float64(episodes)
	}
	return mean
}

func randomPolicy(e env.Env) func(env.Step) env.Action {
	random := rand.New(rand.NewPCG(1, 2))
	return func(s env.Step) env.Action { return e.Spec().Action.Sample(random, s.Mask) }
}

func allLines() []string {
	lines := []string{
		"gridworld-v0 mask=true observation=xy", "gridworld-v0 reward=dense observation=random size=64 walls=0.35", "gridworld-v0 size=2 slip=1",
		"cliffwalk-v0 observation=random size=2", "sparse-graph-v0 size=2", "point-maze-v0 layout=medium task=goal-b",
		"point-maze-v0 layout=large start=random", "arcade-v0 variant=hard",
	}
	for _, e := range Entries() {
		lines = append(lines, e.Name)
	}
	return lines
}

func TestTasksKeepTheContract(t *testing.T) {
	for _, line := range allLines() {
		if err := env.Check(t.Context(), open(t, line), env.CheckOptions{Episodes: 10, Steps: 500}); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAnEpisodeAllocatesNothing(t *testing.T) {
	for _, line := range allLines() {
		e := open(t, line)
		random, actions := randomPolicy(e), []env.Action{}
		for range 7 {
			actions = append(actions, random(env.Step{}))
		}
		taken := 0
		next := func(env.Step) env.Action { taken++; return actions[taken%len(actions)] }
		if n := alloctest.PerRun(func() { taken = 0; meanReturn(t, e, 5, 1, next) }); n > 0 {
			t.Errorf("%s: %v allocations in five episodes", line, n)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"gridworld-v0 size=1":          "size",
		"gridworld-v0 walls=0.9":       "from 0 to 0.35",
		"gridworld-v0 observation=xyz": `the nearest is "xy"`,
		"CartPole-v1 max-steps=-1":     "max-steps",
		"point-maze-v0 task=goal-d":    "it has goal-a, goal-b, goal-c",
		"arcade-v0 task=snakes":        `the nearest is "snake"`,
		"catch-v0 variant=easy":        "give one of normal, hard",
	} {
		if _, err := tryOpen(t, line); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an input error with %q", line, err, want)
		}
	}
}
