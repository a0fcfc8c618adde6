package fqi

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/tasks"
)

func open(t *testing.T, name string, options env.Options) *Task {
	var registry env.Registry
	for _, entry := range tasks.Entries() {
		if err := registry.Register(entry); err != nil {
			t.Fatal(err)
		}
	}
	e, err := registry.Make(t.Context(), name, options)
	if err != nil {
		t.Fatal(err)
	}
	task, err := NewTask(name, e, 0.8)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func grid(t *testing.T) *Task {
	return open(t, "gridworld-v0", env.Options{"size": "4", "slip": "0.2", "mask": "true"})
}

func last(t *testing.T, task *Task, v Variant, iterations int) Measures {
	curve, err := task.Run(t.Context(), v, iterations, 1)
	if err != nil {
		t.Fatal(err)
	}
	return curve[iterations-1]
}

// With a table and every pair it is value iteration, whatever the weights.
func TestExactIterationOfATableFindsQStar(t *testing.T) {
	for _, d := range Distributions {
		if m := last(t, grid(t), Variant{Method: Exact, Distribution: d, Network: Table}, 60); m.QError > 1e-4 || math.Abs(m.Return-1) > 2e-3 {
			t.Errorf("%s: %+v", d, m)
		}
	}
}

func TestReplayRemovesTheErrorOfSampling(t *testing.T) {
	v := Variant{Method: Sampled, Distribution: Uniform, Network: Table, Samples: 64}
	sampled := last(t, grid(t), v, 200)
	v.Method = Replayed
	if replayed := last(t, grid(t), v, 200); replayed.QError > sampled.QError/3 || sampled.TrainingError != 0 || sampled.ValidationError == 0 {
		t.Errorf("sampled: %+v; replayed: %+v", sampled, replayed)
	}
}

func TestANetworkApproachesQStar(t *testing.T) {
	task := grid(t)
	if m := last(t, task, Variant{Method: Exact, Distribution: Uniform, Network: "32", GradientSteps: 30}, 30); m.QError > 0.1 || m.Return < 0.97 || math.Abs(m.Entropy-1) > 1e-9 {
		t.Errorf("%+v", m)
	}
	narrow, _ := task.Project(t.Context(), "1", 500, 1)
	if wide, err := task.Project(t.Context(), "32", 500, 1); err != nil || wide.QError > 0.02 || narrow.QError < 5*wide.QError {
		t.Errorf("the projections miss by %v and %v (%v)", narrow.QError, wide.QError, err)
	}
}

func TestVisitsAreDiscountedFromTheStart(t *testing.T) {
	task := open(t, "cliffwalk-v0", env.Options{"size": "3"})
	visits := task.visits(task.zeros(), 1)
	// The second state is entered from the first alone, so its visits are γ/2 of those.
	if first, second := visits[0]+visits[1], visits[2]+visits[3]; math.Abs(second/first-0.4) > 1e-3 || math.Abs(first+second-1) > 1e-12 {
		t.Errorf("the visits are %v", visits)
	}
	if got := task.greedyReturn(task.optimal); math.Abs(got-0.8) > 1e-9 {
		t.Errorf("the best policy earns %v", got)
	}
}

func TestSamplesFollowTheWeightsAndTheRules(t *testing.T) {
	task := grid(t)
	want, tally := task.visits(task.optimal, 0.5), task.newTally()
	tally.draw(want, 100_000, rand.New(rand.NewPCG(1, 1)))
	weights, targets := tally.regression(task.optimal)
	if floats.Distance(weights, want, 1) > 0.03 || distance(targets, task.optimal, weights) > 0.005 {
		t.Errorf("the weights are off by %v, and the targets by %v", floats.Distance(weights, want, 1), distance(targets, task.optimal, weights))
	}
}

// The oracle here prefers the values from before the fit, so it must choose the earliest that it sees.
func TestAnOracleChoosesAmongTheGradientSteps(t *testing.T) {
	task := grid(t)
	fit := func(steps int, choose bool) []float64 {
		f, err := task.approximator(Variant{Network: "8"}, rand.New(rand.NewPCG(1, 1)))
		if err != nil {
			t.Fatal(err)
		}
		oracle := task.oracle(Last, nil, nil)
		if choose {
			oracle = task.oracle(ByBellman, f.values(), task.uniform)
		}
		if err := f.fit(task.uniform, task.optimal, steps, oracle); err != nil {
			t.Fatal(err)
		}
		return f.values()
	}
	if chosen := fit(5*looks, true); !slices.Equal(chosen, fit(5, false)) || slices.Equal(chosen, fit(5*looks, false)) {
		t.Error("the values are not those of the first look")
	}
}

func TestAStudyLeavesOutChoicesThatDoNotApply(t *testing.T) {
	s := Study{Methods: Methods, Distributions: Distributions[:1], Networks: []string{"4", Table}, Samples: []int{8, 16}, GradientSteps: []int{1}, Stops: Stops}
	// Exact has one count of samples, and a table one stopping rule.
	if variants, err := s.Variants(); err != nil || len(variants) != (1+2+2)*(3+1) {
		t.Errorf("%d variants: %v", len(variants), err)
	}
}
