package nn

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestPolyak(t *testing.T) {
	online, target := NewParams(newRand()), NewParams(newRand())
	online.New("online", 1, 2, Constant(5))
	target.New("target", 1, 2, Constant(1))
	target.Polyak(online, 0.25)
	near(t, "weights", weights(target, online), []float64{2, 2, 5, 5})
}

func TestLoadIsWholeOrNothing(t *testing.T) {
	for _, c := range []struct {
		b    []float32
		want string
	}{
		{nil, `"b" are missing`},
		{[]float32{1}, `"b" have 1 values, and the network needs 1x2`},
		{[]float32{1, float32(math.Inf(1))}, `"b" are not finite`},
		{[]float32{1, 2}, "<nil>"},
	} {
		ps := twoParams()
		want, stored := weights(ps), map[string][]float32{"a": make([]float32, 21), "b": c.b}
		err := ps.Load(func(name string) ([]float32, bool) { return stored[name], stored[name] != nil })
		if err == nil {
			want = slices.Concat(stored["a"], c.b)
		}
		if !strings.Contains(fmt.Sprint(err), c.want) || !slices.Equal(weights(ps), want) {
			t.Errorf("got %v and the weights %v, want %q and %v", err, weights(ps), c.want, want)
		}
	}
}

func TestOrthogonal(t *testing.T) {
	for _, s := range (shapes{{64, 64}, {4, 64}, {64, 2}, {1, 1}}) {
		w := toRef(s[0], s[1], NewParams(newRand()).New("w", s[0], s[1], Orthogonal(2)).Data)
		if w.rows > w.cols {
			w = flip(w)
		}
		gram := product(w, flip(w))
		for k, got := range gram.data {
			if k%(gram.cols+1) == 0 {
				got -= 4
			}
			if !(math.Abs(got) < 1e-5) {
				t.Fatalf("%v: entry %d of the Gram matrix is off by %g", s, k, got)
			}
		}
	}
}

func TestInitializersHaveTheirSpread(t *testing.T) {
	for name, init := range map[string]Init{"Normal": Normal(0.05 / float32(math.Sqrt(3))), "Uniform": Uniform(0.05), "FanIn": FanIn()} {
		w := NewParams(newRand()).New("w", 400, 25, init).Data
		mean := total(len(w), func(i int) float64 { return float64(w[i]) }) / 1e4
		variance := total(len(w), func(i int) float64 { return float64(w[i] * w[i]) }) / 1e4
		if math.Abs(mean) > 0.002 || math.Abs(variance/(0.05*0.05/3)-1) > 0.05 {
			t.Errorf("%s has mean %g and variance %g", name, mean, variance)
		}
	}
}
