package surrogate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Sample is what a model learns from. No site repeats.
type Sample struct {
	Space    space.Space
	Contexts []space.Context
	Sites    []Site
	// Values are on a scale where errors are about as large everywhere, such as logarithms.
	Values []float64
	// Cost says that only low values matter, so that high ones may be fitted loosely.
	Cost bool
}

// Regressor predicts a value in the contexts that it was fitted for.
type Regressor struct {
	// Held has an entry for each row.
	Held []Held

	beliefs map[int]belief
	offsets []float64 // of each context
	unit    float64
	// Above knee, values are compressed; both it and bend are in units, from a context's offset.
	knee, bend float64
}

// belief is a Gaussian posterior over the results of one context.
type belief interface {
	mean([]Site) []float32
	predict([]Site) (mean, variance []float32)
	joint([]Site) (mean []float32, cov matrix)
}

const (
	kneeQuantile = 0.5
	bendWidth    = 2.5
)

// Regress fits one model to the contexts that have enough rows, and adapts it
// to each of the targets that has few or none. It needs two rows.
func Regress(ctx context.Context, s Sample, targets []int, rng *rand.Rand) (*Regressor, error) {
	rows := usage(s.Sites, len(s.Space.Params), max(1, len(s.Contexts)))
	scarce := func(c int) bool { return slices.Contains(targets, c) && rows[c] < floats.Max(rows)/4 }
	var shared []int
	own := make([][]int, len(rows))
	for i, site := range s.Sites {
		own[site.Context] = append(own[site.Context], i)
		if !scarce(site.Context) {
			shared = append(shared, i)
		}
	}
	r := &Regressor{beliefs: map[int]belief{}, Held: make([]Held, len(s.Sites))}
	r.standardize(s, own)
	y := table(len(s.Sites), func(i int) float32 {
		return float32(r.compress((s.Values[i] - r.offsets[s.Sites[i].Context]) / r.unit))
	})
	if len(shared) < 2 {
		shared = table(len(y), func(i int) int { return i })
	}
	sites := pick(s.Sites, shared)
	all, err := newStack(ctx, newEncoder(s.Space, s.Contexts, sites), sites, pick(y, shared), func(c int) bool { return slices.Contains(targets, c) }, rng)
	if err != nil {
		return nil, err
	}
	for i, row := range shared {
		r.Held[row] = all.held[i]
	}
	for _, c := range targets {
		r.beliefs[c] = all
		if !scarce(c) {
			continue
		}
		t := newTransfer(all, s.Contexts, sites, pick(y, shared), c, rng)
		if len(own[c]) == 0 {
			r.offsets[c] = t.guessLevel(r.offsets, r.unit)
		}
		for i, held := range t.adapt(ctx, pick(s.Sites, own[c]), pick(y, own[c]), rng) {
			r.Held[own[c][i]] = held
		}
		r.beliefs[c] = t
	}
	for i := range r.Held {
		r.Held[i].Mean, r.Held[i].SD = r.offsets[s.Sites[i].Context]+r.unit*r.Held[i].Mean, r.unit*r.Held[i].SD
	}
	return r, ctx.Err()
}

func (r *Regressor) standardize(s Sample, own [][]int) {
	r.offsets = table(len(own), func(c int) float64 {
		if len(own[c]) == 0 {
			return 0
		}
		return quantile(pick(s.Values, own[c]), 0.5)
	})
	centred := table(len(s.Values), func(i int) float64 { return s.Values[i] - r.offsets[s.Sites[i].Context] })
	r.knee = math.Inf(1)
	if s.Cost {
		r.knee = quantile(centred, kneeQuantile)
		r.bend = bendWidth * (r.knee - quantile(centred, 0.02))
		if r.bend == 0 {
			r.knee = math.Inf(1)
		}
	}
	r.unit = stat.PopStdDev(table(len(centred), func(i int) float64 { return r.compress(centred[i]) }), nil)
	if !(r.unit > 0) {
		r.unit = 1e-9 * max(1, math.Abs(s.Values[0]))
	}
	r.knee, r.bend = r.knee/r.unit, r.bend/r.unit
}

// compress keeps a few dreadful designs from taking all of the models' attention.
func (r *Regressor) compress(z float64) float64 {
	if z <= r.knee {
		return z
	}
	return r.knee + r.bend*math.Log1p((z-r.knee)/r.bend)
}

// Value undoes the compression of a cost that was predicted for a context. Low costs stay as they are.
func (r *Regressor) Value(predicted float64, context int) float64 {
	z := (predicted - r.offsets[context]) / r.unit
	if z <= r.knee {
		return predicted
	}
	return r.offsets[context] + r.unit*(r.knee+r.bend*math.Expm1(min(30, (z-r.knee)/r.bend)))
}

// Unit is the spread of the values within a context.
func (r *Regressor) Unit() float64 { return r.unit }

// Typical is the median value of a context.
func (r *Regressor) Typical(context int) float64 { return r.offsets[context] }

// Doubt is the standard deviation of an error that all predictions for a context
// share, because it has no rows. Predict and Draw leave it out.
func (r *Regressor) Doubt(context int) float64 {
	if t, ok := r.beliefs[context].(*transfer); ok {
		return t.doubt
	}
	return 0
}

// Means is Predict without the standard deviations, and faster.
func (r *Regressor) Means(points []space.Point, context int) []float64 {
	mean := make([]float64, len(points))
	inChunks(len(points), func(from, to int) {
		for i, m := range r.beliefs[context].mean(sitesOf(points[from:to], context)) {
			mean[from+i] = r.offsets[context] + r.unit*float64(m)
		}
	})
	return mean
}

// Predict gives a normal distribution for each design.
func (r *Regressor) Predict(points []space.Point, context int) (mean, sd []float64) {
	mean, sd = make([]float64, len(points)), make([]float64, len(points))
	inChunks(len(points), func(from, to int) {
		m, v := r.beliefs[context].predict(sitesOf(points[from:to], context))
		for i := range m {
			mean[from+i], sd[from+i] = r.offsets[context]+r.unit*float64(m[i]), r.unit*math.Sqrt(float64(v[i]))
		}
	})
	return mean, sd
}

// Draw turns standard normal noise, with a row for each design, into joint
// outcomes, one in each column. They are counted from Typical.
func (r *Regressor) Draw(points []space.Point, context int, noise []float32) []float32 {
	mean, cov := r.beliefs[context].joint(sitesOf(points, context))
	lower, _ := factor(cov)
	draws := times(lower, matrix{len(points), len(noise) / len(points), noise})
	for i, m := range mean {
		kernel.Affine(draws.row(i), draws.row(i), float32(r.unit), float32(r.unit)*m)
	}
	return draws.data
}
