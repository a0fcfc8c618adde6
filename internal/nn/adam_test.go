package nn

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

func twoParams() *Params {
	ps := NewParams(newRand())
	ps.New("a", 3, 7, Normal(1))
	ps.New("b", 1, 2, Normal(1))
	return ps
}

func weights(sets ...*Params) (all []float32) {
	for _, ps := range sets {
		for _, p := range ps.All() {
			all = append(all, p.Data...)
		}
	}
	return all
}

func update(t *testing.T, adam *Adam, grad []float32, sets ...*Params) float32 {
	t.Helper()
	for _, ps := range sets {
		for _, p := range ps.All() {
			for i := range p.Grad {
				p.Grad[i] += grad[i]
			}
			grad = grad[len(p.Grad):]
		}
	}
	norm, err := adam.Step()
	if err != nil {
		t.Fatal(err)
	}
	return norm
}

func TestAdamFollowsItsEquations(t *testing.T) {
	a, b, rng := twoParams(), twoParams(), newRand()
	adam := NewAdam(AdamConfig{Rate: LinearRate(0.1, 0, 10), Beta2: 0.99, Epsilon: 1e-3, WeightDecay: 0.2, MaxNorm: 6.5}, a, b, a)
	w := toRef(1, 46, weights(a, b)).data
	m, v, clipped := make([]float64, 46), make([]float64, 46), 0
	for step := 1.0; step <= 8; step++ {
		grad := random(rng, 46)
		norm := math.Sqrt(total(46, func(i int) float64 { return float64(grad[i] * grad[i]) }))
		near(t, "norm", []float32{update(t, adam, grad, a, b)}, []float64{norm})
		if norm > 6.5 {
			clipped++
		}
		for i := range w {
			g := float64(grad[i]) * min(1, 6.5/norm)
			m[i], v[i] = 0.9*m[i]+0.1*g, 0.99*v[i]+0.01*g*g
			w[i] -= (0.11 - step/100) * (0.2*w[i] + m[i]/(1-math.Pow(0.9, step))/(math.Sqrt(v[i]/(1-math.Pow(0.99, step)))+1e-3))
		}
		near(t, "weights", weights(a, b), w)
	}
	if clipped == 0 || clipped == 8 {
		t.Errorf("%d of 8 steps were clipped: the test needs both kinds", clipped)
	}
}

func TestBadGradientsLeaveTheWeights(t *testing.T) {
	for bad, want := range map[float64]string{math.NaN(): `gradient of "b"`, math.Inf(-1): `gradient of "b"`, 1e30: "norm"} {
		ps := twoParams()
		adam, before := NewAdam(AdamConfig{MaxNorm: 1}, ps), weights(ps)
		ps.Lookup("a").Grad[0], ps.Lookup("b").Grad[1] = 1, float32(bad)
		if _, err := adam.Step(); !errors.Is(err, ErrNotFinite) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", bad, err, want)
		}
		// Nothing of the bad step may linger in the gradients or the moments.
		update(t, adam, make([]float32, 23), ps)
		if !slices.Equal(weights(ps), before) || adam.Steps() != 1 {
			t.Errorf("%v: the weights or the step count changed", bad)
		}
	}
}

func TestRestoredAdamContinuesExactly(t *testing.T) {
	a, b, rng := twoParams(), twoParams(), newRand()
	config := AdamConfig{Rate: CosineRate(0.1, 0, 5)}
	first, second := NewAdam(config, a), NewAdam(config, b)
	for range 2 {
		update(t, first, random(rng, 23), a)
	}
	b.CopyFrom(a)
	if err := second.Restore(first.State()); err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(*AdamState){
		"short":    func(s *AdamState) { s.V = s.V[1:] },
		"NaN":      func(s *AdamState) { s.M[3] = float32(math.NaN()) },
		"negative": func(s *AdamState) { s.V[3] = -1 },
		"steps":    func(s *AdamState) { s.Steps = -1 },
	} {
		s := first.State()
		if spoil(&s); second.Restore(s) == nil {
			t.Errorf("%s: the state was accepted", name)
		}
	}
	grad := random(rng, 23)
	update(t, first, grad, a)
	update(t, second, grad, b)
	if !slices.Equal(weights(a), weights(b)) {
		t.Error("the weights differ")
	}
}

func TestSchedules(t *testing.T) {
	for name, c := range map[string]struct {
		Schedule
		want []float64
	}{
		"constant": {ConstantRate(2), []float64{2, 2}},
		"linear":   {LinearRate(4, 1, 3), []float64{4, 3, 2, 1, 1}},
		"cosine":   {CosineRate(5, 1, 3), []float64{5, 4, 2, 1, 1}},
		"no steps": {LinearRate(4, 1, 0), []float64{1, 1}},
	} {
		var got []float32
		for step := range c.want {
			got = append(got, c.Schedule(int64(step)))
		}
		near(t, name, got, c.want)
	}
}
