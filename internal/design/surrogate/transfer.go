package surrogate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// donor is a context whose results say something about another's.
type donor struct {
	context int
	weight  float64
}

const mostDonors = 8

// donors are the contexts with rows whose features are nearest the target's. If
// it has features, the model's own guess from them is one more. The weights add up to 1.
func (e *encoder) donors(contexts []space.Context, rows []float64, target int) []donor {
	described := len(e.traits) > 0 && len(contexts[target].Features) > 0
	var donors []donor
	for c, count := range rows {
		if count == 0 {
			continue
		}
		weight := count / (count + 50)
		if described {
			weight /= math.Pow(0.2+e.distance(c, target), 2)
		}
		donors = append(donors, donor{c, weight})
	}
	order := ranking(table(len(donors), func(i int) float64 { return -donors[i].weight }))
	donors = pick(donors, order[:min(len(order), mostDonors)])
	total := 0.0
	for _, d := range donors {
		total += d.weight
	}
	if described {
		donors = append(donors, donor{target, total})
		total *= 2
	}
	for i := range donors {
		donors[i].weight /= total
	}
	return donors
}

// distance is the mean squared difference of two contexts' features, in standard deviations.
func (e *encoder) distance(a, b int) (sum float64) {
	for _, t := range e.traits {
		sum += (t.values[a] - t.values[b]) * (t.values[a] - t.values[b])
	}
	return sum / float64(len(e.traits))
}

// transfer believes that a context with few rows behaves as some mixture of the
// others does, plus something of its own. That is a Gaussian process about the
// donors' mean, with each one's departure from it as a linear term. With no rows
// it is unsure just where they disagree, so a batch covers each of them.
type transfer struct {
	shared   *stack
	contexts []space.Context
	target   int
	donors   []donor
	// centres has each donor's mean over the same designs.
	centres []float32
	// logged holds the donors' results, which beat any prediction of them.
	logged map[loggedKey]float32

	prior   covariance
	process *process
	level   float32
	scale   float32
	doubt   float64
}

type loggedKey struct {
	point   string
	context int
}

func newTransfer(shared *stack, contexts []space.Context, sites []Site, y []float32, target int, rng *rand.Rand) *transfer {
	rows := usage(sites, len(sites[0].Point), len(contexts))
	t := &transfer{shared: shared, contexts: contexts, target: target, logged: map[loggedKey]float32{}, scale: 1}
	t.donors = shared.donors(contexts, rows, target)
	t.centres = make([]float32, len(t.donors))
	for i, s := range sites {
		t.logged[loggedKey{s.Point.Key(), s.Context}] = y[i]
	}
	probes := pick(sites, rng.Perm(len(sites))[:min(len(sites), 256)])
	for d := range t.donors {
		t.centres[d] = kernel.Sum(t.borrow(probes, d)) / float32(len(probes))
	}

	// What the donors cannot explain is taken to be half of what they differ by. One donor cannot show that.
	x, _ := t.inputs(probes)
	width, groups := len(shared.columns), len(shared.groups)
	own := 0.0
	if floats.Count(func(n float64) bool { return n > 0 }, rows) == 1 {
		own = 0.3
	}
	for i := range x.rows {
		own += float64(kernel.SumSquares(x.row(i)[width+1:])) / float64(2*x.rows)
	}
	own = max(own, 1e-3)
	learned := shared.process.logs
	slopes := slices.Clone(priorCovariance(shared.groups).logs[groups : 2*groups])
	kernel.Affine(slopes, slopes, 1, log32(own/2))
	t.prior = covariance{
		bias:   1,
		groups: append(slices.Clone(shared.groups), group{magnitude, width, width + 1}, group{magnitude, width + 1, x.cols}),
		logs: slices.Concat(learned[:groups], []float32{log32(0.05), log32(0.05)}, slopes, []float32{log32(0.1), 0},
			[]float32{log32(own / 2), log32(own/4 + float64(shared.process.noise())/2)}),
	}
	return t
}

// borrow gives a donor's results for the sites' designs.
func (t *transfer) borrow(sites []Site, d int) []float32 {
	context := t.donors[d].context
	values := make([]float32, len(sites))
	var unknown []int
	for i, s := range sites {
		var ok bool
		if values[i], ok = t.logged[loggedKey{s.Point.Key(), context}]; !ok {
			unknown = append(unknown, i)
		}
	}
	if len(unknown) > 0 {
		for i, m := range t.shared.mean(table(len(unknown), func(i int) Site { return Site{sites[unknown[i]].Point, context} })) {
			values[unknown[i]] = m
		}
	}
	kernel.Affine(values, values, 1, -t.centres[d])
	return values
}

// inputs has the usual columns, then the donors' mean, then their departures from it.
func (t *transfer) inputs(sites []Site) (x matrix, base []float32) {
	sites = table(len(sites), func(i int) Site { return Site{sites[i].Point, t.target} })
	x, base = t.shared.encode(sites, 1+len(t.donors)), make([]float32, len(sites))
	borrowed := table(len(t.donors), func(d int) []float32 { return t.borrow(sites, d) })
	for d, values := range borrowed {
		kernel.Scale(base, values, float32(t.donors[d].weight), true)
	}
	for i := range sites {
		extra := x.row(i)[len(t.shared.columns):]
		extra[0] = base[i]
		for d, values := range borrowed {
			extra[1+d] = float32(math.Sqrt(t.donors[d].weight)) * (values[i] - base[i])
		}
	}
	return x, base
}

// adapt learns from the target's own rows, if any, and predicts each from the others.
func (t *transfer) adapt(ctx context.Context, sites []Site, y []float32, rng *rand.Rand) []Held {
	x, base := t.inputs(sites)
	if len(y) == 0 {
		t.prior.bias = 0 // doubt stands for it
		t.process = t.prior.condition(x, nil)
		return nil
	}
	rest := table(len(y), func(i int) float32 { return y[i] - base[i] })
	t.level = kernel.Sum(rest) / float32(len(rest))
	kernel.Affine(rest, rest, 1, -t.level)
	promise := table(len(y), func(i int) float64 { return float64(base[i]) })
	rows := favouring(promise, nil, processRows, rng)
	seen, results := x.pick(rows), pick(rest, rows)
	t.process = t.prior.tune(ctx, x, rest, rows, rng).condition(seen, results)

	mean, variance := t.process.predict(x)
	blind := slices.Clone(mean)
	m, v := t.process.leaveOneOut(results)
	untuned, _ := t.prior.condition(seen, results).leaveOneOut(results)
	for i, r := range rows {
		mean[r], variance[r], blind[r] = m[i], v[i], untuned[i]
	}
	sd := table(len(y), func(i int) float64 { return math.Sqrt(float64(variance[i])) })
	scale := calibration(table(len(y), func(i int) float64 { return math.Abs(float64(rest[i]-mean[i])) / sd[i] }), nil)
	t.scale = float32(max(1, scale)) // the covariance was tuned on these rows, which flatters it
	return table(len(y), func(i int) Held {
		return Held{float64(base[i] + t.level + mean[i]), float64(t.scale) * sd[i], float64(base[i] + blind[i])}
	})
}

// guessLevel estimates the typical value of a target without rows, by ridge
// regression of the donors' on their features. It sets doubt from the errors of leaving one out.
func (t *transfer) guessLevel(offsets []float64, unit float64) float64 {
	var known []int
	var levels []float64
	for d, donor := range t.donors {
		if donor.context != t.target {
			known, levels = append(known, donor.context), append(levels, offsets[donor.context]+unit*float64(t.centres[d]))
		}
	}
	n, mean := len(known), stat.Mean(levels, nil)
	if n == 1 {
		t.doubt = unit
		return mean
	}
	floats.AddConst(-mean, levels)
	guess := mean
	t.doubt = stat.StdDev(levels, nil) * math.Sqrt(float64(n)/float64(n-1))
	if n < 4 || len(t.shared.traits) == 0 || len(t.contexts[t.target].Features) == 0 {
		return guess
	}
	likeness := func(a, b int) float64 {
		sum := 100 + 0.3*math.Exp(-t.shared.distance(a, b)/4) // an intercept, and a gentle bend
		for _, trait := range t.shared.traits {
			sum += trait.values[a] * trait.values[b] / float64(len(t.shared.traits))
		}
		return sum
	}
	for _, ridge := range []float64{1, 0.1, 0.01, 0.001} {
		k := mat.NewDense(n, n, table(n*n, func(i int) float64 { return likeness(known[i/n], known[i%n]) }))
		for i := range n {
			k.Set(i, i, k.At(i, i)+ridge)
		}
		var inverse mat.Dense
		if inverse.Inverse(k) != nil {
			continue
		}
		weights := table(n, func(i int) float64 { return floats.Dot(inverse.RawRowView(i), levels) })
		errs := table(n, func(i int) float64 { return weights[i] / inverse.At(i, i) })
		if doubt := floats.Norm(errs, 2) / math.Sqrt(float64(n)); doubt < t.doubt {
			t.doubt, guess = doubt, mean+floats.Dot(weights, table(n, func(i int) float64 { return likeness(known[i], t.target) }))
		}
	}
	return guess
}

// borrowedDoubt is the share of the shared model's variance for one donor that is left in the mean of all.
const borrowedDoubt = 0.5

func (t *transfer) inNearest(sites []Site) []Site {
	return table(len(sites), func(i int) Site { return Site{sites[i].Point, t.donors[0].context} })
}

func (t *transfer) shift(rest, base []float32) []float32 {
	return table(len(rest), func(i int) float32 { return rest[i] + base[i] + t.level })
}

func (t *transfer) mean(sites []Site) []float32 {
	x, base := t.inputs(sites)
	return t.shift(t.process.mean(x), base)
}

func (t *transfer) predict(sites []Site) (mean, variance []float32) {
	x, base := t.inputs(sites)
	mean, variance = t.process.predict(x)
	_, borrowed := t.shared.predict(t.inNearest(sites))
	kernel.Scale(variance, variance, t.scale*t.scale, false)
	kernel.Scale(variance, borrowed, borrowedDoubt, true)
	return t.shift(mean, base), variance
}

func (t *transfer) joint(sites []Site) (mean []float32, cov matrix) {
	x, base := t.inputs(sites)
	cov = t.process.joint(x)
	_, borrowed := t.shared.joint(t.inNearest(sites))
	kernel.Scale(cov.data, cov.data, t.scale*t.scale, false)
	kernel.Scale(cov.data, borrowed.data, borrowedDoubt, true)
	return t.shift(t.process.mean(x), base), cov
}
