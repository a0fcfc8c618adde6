package legal

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/burnish-rl/burnish/internal/design/space"
)

func param(name string, numbers ...float64) space.Param {
	p := space.Param{Name: name, Numbers: numbers}
	for _, x := range numbers {
		p.Values = append(p.Values, strconv.Itoa(int(x)))
	}
	return p
}

var sp = space.Space{Params: []space.Param{
	param("x", 16, 32, 48, 64, 80, 96, 112, 128), param("y", 1, 2, 4, 8, 16), param("tile", 2, 3, 4, 6, 8, 12), param("width", 1, 2, 3, 4),
	{Name: "memory", Values: []string{"global", "shared"}}, param("pad", 0, 1),
}}

func infer(t *testing.T, seed uint64, legal func(v []float64) bool) (texts []string) {
	rng := rand.New(rand.NewPCG(seed, 0))
	var points []space.Point
	for len(points) < 500 {
		p := sp.Random(rng)
		p[1] = min(p[1], rng.IntN(8)) // a value may be rare without being illegal
		v := make([]float64, len(p))
		for i, level := range p {
			if v[i] = float64(level); sp.Params[i].Ordered() {
				v[i] = sp.Params[i].Numbers[level]
			}
		}
		if legal(v) {
			points = append(points, p)
		}
	}
	rules, err := Infer(t.Context(), sp, points, rng)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rules {
		if texts = append(texts, r.String()); slices.ContainsFunc(points, r.Broken) {
			t.Errorf("a logged design breaks %s", r)
		}
	}
	slices.Sort(texts)
	return texts
}

func TestFindsTheRulesThatMadeALog(t *testing.T) {
	got := infer(t, 1, func(v []float64) bool {
		return v[0]*v[1] <= 256 && math.Mod(v[2], v[3]) == 0 && (v[4] == 1 || v[5] == 0)
	})
	if want := []string{"memory != global where pad = 1", "tile is a multiple of width", "x * y <= 256"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFindsNoneAmongIndependentParameters(t *testing.T) {
	for seed := range uint64(8) {
		if got := infer(t, seed, func([]float64) bool { return true }); got != nil {
			t.Errorf("seed %d: got %q", seed, got)
		}
	}
}
