package tasks

import (
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

func openTabular(t *testing.T, line string) (env.Env, *MDP) {
	e := open(t, line)
	m, ok := Tabular(e)
	if !ok {
		t.Fatalf("%s is not tabular", line)
	}
	return e, m
}

func TestQStarMatchesClosedForms(t *testing.T) {
	const discount = 0.9
	// The far corner of an empty 5×5 grid is 8 steps away. A step into the edge wastes one.
	for line, want := range map[string][]float64{
		"gridworld-v0 size=5 walls=0 slip=0":              {math.Pow(discount, 8), math.Pow(discount, 7), math.Pow(discount, 8), math.Pow(discount, 7)},
		"gridworld-v0 size=5 walls=0 slip=0 mask=true":    {math.Inf(-1), math.Pow(discount, 7), math.Inf(-1), math.Pow(discount, 7)},
		"gridworld-v0 size=2 walls=0 slip=0 reward=dense": {discount * 9.5, 9.5, discount * 9.5, 9.5},
	} {
		_, m := openTabular(t, line)
		if got := m.QStar(discount)[m.Start]; !slices.EqualFunc(got, want, func(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s: the start's values are %v, not %v", line, got, want)
		}
	}
	_, m := openTabular(t, "cliffwalk-v0 size=6")
	for state, q := range m.QStar(discount)[:5] {
		if math.Abs(slices.Max(q)-math.Pow(discount, float64(4-state))) > 1e-9 || math.Abs(slices.Min(q)-math.Pow(discount, 5)) > 1e-9 {
			t.Errorf("the cliff walk's state %d has the values %v", state, q)
		}
	}
	if _, ok := Tabular(open(t, "CartPole-v1")); ok {
		t.Error("CartPole-v1 passes for tabular")
	}
}

func TestExactValuesPredictRealReturns(t *testing.T) {
	const discount = 0.9
	for _, line := range []string{"gridworld-v0 size=4 slip=0.3 layout=3", "gridworld-v0 size=4 mask=true", "cliffwalk-v0 size=4", "sparse-graph-v0 size=8"} {
		e, m := openTabular(t, line)
		best := m.QStar(discount)
		greedy := func(s env.Step) env.Action {
			q := best[s.Observation.Ints[0]]
			return env.Action{Index: slices.Index(q, slices.Max(q))}
		}
		if got, want := meanReturn(t, e, 3000, discount, greedy), slices.Max(best[m.Start]); want <= 0 || math.Abs(got/want-1) > 0.02 {
			t.Errorf("%s: the best policy earns %v, and Q* says %v", line, got, want)
		}

		uniform := make([][]float64, len(best))
		for state, q := range best {
			legal := len(slices.DeleteFunc(slices.Clone(q), func(v float64) bool { return math.IsInf(v, -1) }))
			uniform[state] = slices.Repeat([]float64{1 / float64(legal)}, len(q))
		}
		want := 0.0
		for action, v := range m.Q(discount, uniform)[m.Start] {
			if m.Allows(m.Start, action) {
				want += v * uniform[m.Start][action]
			}
		}
		if got := meanReturn(t, e, 3000, discount, randomPolicy(e)); math.Abs(got/want-1) > 0.12 {
			t.Errorf("%s: random play earns %v, and Q says %v", line, got, want)
		}
	}
}

func TestObserveShowsWhatTheEnvironmentDoes(t *testing.T) {
	e, m := openTabular(t, "gridworld-v0 size=3 walls=0 slip=0 observation=xy mask=true")
	if _, err := e.Reset(t.Context(), env.Start{}); err != nil {
		t.Fatal(err)
	}
	step, err := e.Step(t.Context(), env.Action{Index: 1})
	observation, mask := m.Observe(1)
	want, legal := []float32{0, 1, 0, 1, 0, 0}, []bool{true, true, false, true}
	if err != nil || !slices.Equal(step.Observation.Floats, want) || !slices.Equal(observation.Floats, want) || !slices.Equal(step.Mask.Legal, legal) || !slices.Equal(mask.Legal, legal) {
		t.Errorf("one step to the right gives %+v (%v), and Observe %v and %v", step, err, observation, mask)
	}
}
