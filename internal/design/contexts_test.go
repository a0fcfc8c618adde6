package design

import (
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// A device of size n is fastest with a tile of n, and all its times grow with n.
func deviceTime(size float64, v []float64) float64 {
	return size * math.Exp(0.15*math.Pow(math.Log2(v[0]/size), 2)) * (1 + 2/v[1]) * (1 + 0.1*v[2])
}

// devices logs the given number of rows for each size.
func devices(sizes []float64, rows []int, described bool) space.Data {
	d := space.Data{Name: "time"}
	for c, size := range sizes {
		own := tabulate(func(v []float64) float64 { return deviceTime(size, v) }, doubling("tile", 1, 8), stepping("lanes", 1, 8), stepping("stages", 1, 6)).sample(rows[c], uint64(c))
		d.Space, d.Points, d.Objective = own.Space, append(d.Points, own.Points...), append(d.Objective, own.Objective...)
		d.Feasible, d.Known = append(d.Feasible, own.Feasible...), append(d.Known, own.Known...)
		d.Context, d.Contexts = append(d.Context, slices.Repeat([]int{c}, rows[c])...), append(d.Contexts, space.Context{Name: string(rune('A' + c))})
		if described {
			d.Features, d.Contexts[c].Features = []string{"size"}, []float64{size}
		}
	}
	return d
}

func tileOf(d space.Data, p Proposal) float64 { return valuesOf(d.Space, p.Point)[0] }

func TestOneDesignForSeveralContextsIsACompromise(t *testing.T) {
	d := devices([]float64{2, 32}, []int{60, 60}, false)
	p := propose(t, d, Options{Count: 1}).Proposals[0]
	if tileOf(d, p) != 8 || math.Abs(math.Sqrt(p.Each[0].Value*p.Each[1].Value)/p.Predicted.Value-1) > 1e-6 {
		t.Errorf("proposed a tile of %v at %v, from %v", tileOf(d, p), p.Predicted, p.Each)
	}
	for c, size := range []float64{2, 32} {
		if want := deviceTime(size, valuesOf(d.Space, p.Point)); math.Abs(p.Each[c].Value/want-1) > 0.25 {
			t.Errorf("size %v: predicted %v, and it is %v", size, p.Each[c], want)
		}
	}
}

func TestANewContextIsDesignedForFromItsFeatures(t *testing.T) {
	d := devices([]float64{1, 2, 4, 16, 64, 128, 32}, []int{40, 40, 40, 40, 40, 40, 0}, true)
	r := propose(t, d, Options{Count: 3, Targets: []int{6}})
	if !slices.ContainsFunc(r.Proposals, func(p Proposal) bool { return tileOf(d, p) == 32 }) || r.Best != -1 || !warned(r, `no feasible row for "G"`) {
		t.Errorf("proposed %v, with row %d the best and warnings %q", r.Proposals, r.Best, r.Warnings)
	}
	p := r.Proposals[0]
	if want := deviceTime(32, valuesOf(d.Space, p.Point)); want < p.Predicted.Low || want > p.Predicted.High || p.Predicted.High > 8*p.Predicted.Low {
		t.Errorf("predicted %v, and it is %v", p.Predicted, want)
	}
}

func TestAnUnknownContextIsHedgedAndAFewRowsSettleIt(t *testing.T) {
	sizes := []float64{2, 64, 64}
	d := devices(sizes, []int{70, 70, 0}, false)
	r := propose(t, d, Options{Count: 4, Targets: []int{2}})
	tiles := table(4, func(i int) float64 { return tileOf(d, r.Proposals[i]) })
	if slices.Min(tiles) > 4 || slices.Max(tiles) < 32 {
		t.Errorf("with no rows, the tiles are %v, want some for each logged device", tiles)
	}
	d = devices(sizes, []int{70, 70, 4}, false)
	if p := propose(t, d, Options{Count: 1, Targets: []int{2}}).Proposals[0]; tileOf(d, p) < 32 {
		t.Errorf("with four rows, the tile is %v", tileOf(d, p))
	}
}

func TestALimitedResultMayOrMayNotDependOnTheContext(t *testing.T) {
	for _, factor := range []float64{1, 1.5} {
		d := withArea(devices([]float64{8, 8}, []int{40, 40}, false))
		for row := range 40 {
			d.Results[0].Values[row] *= factor
		}
		r := propose(t, d, Options{Count: 1, Limits: []space.Limit{{Name: "area", Op: space.AtMost, Bound: 50}}})
		p := r.Proposals[0]
		v := valuesOf(d.Space, p.Point)
		if worst := factor * v[0] * v[1]; worst > 50 || worst < 32 || math.Abs(p.Results[0].Value/worst-1) > 0.06 {
			t.Errorf("factor %v: the area is %v at worst, and predicted as %v", factor, worst, p.Results[0])
		}
	}
}
