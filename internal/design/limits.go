package design

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/design/surrogate"
	"github.com/burnish-rl/burnish/internal/fault"
)

// bound is the limits on one logged result, and the model that predicts whether a design meets them.
type bound struct {
	name   string
	limits []space.Limit
	values []float64 // for each row
	// inferred says that the log shows the limit, and the user did not set it. blur is then how unsure its logarithm is.
	inferred bool
	blur     float64

	// A result is predicted and compared with a range. If it is constant, or
	// limited to single values, whether it passes is predicted instead.
	scale     scale
	regressor *surrogate.Regressor
	low, high float64
	passes    *surrogate.Classifier
	// targets are the model's contexts in which the limits must hold.
	targets []int
}

// boundsOf groups the limits that are not on parameters.
func boundsOf(d space.Data, limits []space.Limit) (bounds []*bound, err error) {
	for _, l := range limits {
		if l.Allowed != nil {
			continue
		}
		if i := slices.IndexFunc(bounds, func(b *bound) bool { return b.name == l.Name }); i >= 0 {
			bounds[i].limits = append(bounds[i].limits, l)
			continue
		}
		b := &bound{name: l.Name, limits: []space.Limit{l}, values: d.Objective}
		if i := d.Result(l.Name); i >= 0 {
			b.values = measured(d, d.Results[i].Values)
		} else if l.Name != d.Name {
			return nil, fault.Inputf("the limit %s: the log has no result %q", l.Text, l.Name)
		}
		if len(finite(b.values)) == 0 {
			return nil, fault.Inputf("the limit %s: no finished row has a value for %q, so it cannot be predicted; log it, or drop the limit", l.Text, l.Name)
		}
		bounds = append(bounds, b)
	}
	return bounds, nil
}

// measured blanks what a failed row holds in place of a result: zero, a negative
// number among positive ones, or one number in most of them. Its real results,
// such as the area of a design that did not fit, are worth keeping.
func measured(d space.Data, values []float64) []float64 {
	counts, failed, signed := map[float64]int{}, 0, false
	for row, v := range values {
		if d.Feasible[row] {
			signed = signed || v < 0
		} else if d.Known[row] && !math.IsNaN(v) {
			counts[v]++
			failed++
		}
	}
	return table(len(values), func(row int) float64 {
		v := values[row]
		if !d.Known[row] || !d.Feasible[row] && (v == 0 || v < 0 && !signed || 2*counts[v] > failed) {
			return math.NaN()
		}
		return v
	})
}

func (b *bound) holds(value float64) bool {
	return !slices.ContainsFunc(b.limits, func(l space.Limit) bool { return !l.Holds(value) })
}

func (b *bound) fit(ctx context.Context, d space.Data, trials []trial, targets []int, rng *rand.Rand) (err error) {
	b.scale, b.targets = scaleOf(b.values, false), targets
	s, _ := sample(d, trials, b.values, b.scale.to)
	exact := slices.ContainsFunc(b.limits, func(l space.Limit) bool { return l.Op == space.Equal || l.Op == space.Unequal })
	if exact || slices.Min(s.Values) == slices.Max(s.Values) {
		s, _ = sample(d, trials, b.values, func(v float64) float64 { return indicator(b.holds(v)) })
		b.passes, err = surrogate.Classify(ctx, s, rng)
		return err
	}
	b.low, b.high = b.interval()
	if len(d.Contexts) > 1 {
		if common, err := b.fitWithoutContexts(ctx, d, s, rng); common || err != nil {
			return err
		}
	}
	b.regressor, err = surrogate.Regress(ctx, s, targets, rng)
	return err
}

// fitWithoutContexts treats the result as the design's alone, as area is, so that all rows
// teach one function and a new context adds no doubt. It gives up if that errs to one side in some context.
func (b *bound) fitWithoutContexts(ctx context.Context, d space.Data, each surrogate.Sample, rng *rand.Rand) (common bool, err error) {
	errs := make([][]float64, len(d.Contexts))
	d.Context, d.Contexts = nil, nil
	all, _ := sample(d, trialsOf(d), b.values, b.scale.to)
	if len(all.Sites) < space.LeastDesigns {
		return false, nil
	}
	r, err := surrogate.Regress(ctx, all, []int{0}, rng)
	if err != nil {
		return false, err
	}
	held := map[string]float64{}
	for i, site := range all.Sites {
		held[site.Point.Key()] = r.Held[i].Mean
	}
	for i, site := range each.Sites {
		errs[site.Context] = append(errs[site.Context], each.Values[i]-held[site.Point.Key()])
	}
	errs = slices.DeleteFunc(errs, func(e []float64) bool { return len(e) == 0 })
	mean, sd := stat.MeanStdDev(slices.Concat(errs...), nil)
	if len(errs) < 2 || slices.ContainsFunc(errs, func(e []float64) bool {
		return math.Abs(stat.Mean(e, nil)-mean) > sd*max(0.1, 3/math.Sqrt(float64(len(e))))
	}) {
		return false, nil
	}
	b.regressor, b.targets = r, []int{0}
	return true, nil
}

// interval is where the result must lie. A result that takes few values, such as a count, often
// equals its limit, and would then get even odds. So the limit gives way by up to 2%, but never halfway to another value.
func (b *bound) interval() (low, high float64) {
	seen := slices.Compact(slices.Sorted(slices.Values(finite(b.values))))
	slack := 0.02
	for i := 1; i < len(seen); i++ {
		slack = min(slack, (b.scale.to(seen[i])-b.scale.to(seen[i-1]))/2)
	}
	low, high = math.Inf(-1), math.Inf(1)
	for _, l := range b.limits {
		give := slack
		if !l.Holds(l.Bound) {
			give = -slack
		}
		if l.Op == space.AtMost || l.Op == space.Below {
			high = min(high, b.scale.to(l.Bound)+give+b.blur)
		} else {
			low = max(low, b.scale.to(l.Bound)-give)
		}
	}
	return low, high
}

// judge gives the chance that each design meets the limits, and whether its median does.
func (b *bound) judge(points []space.Point, context int) (chances []float64, likely []bool) {
	if b.passes != nil {
		chances = b.passes.Chances(points, context)
		return chances, table(len(points), func(i int) bool { return chances[i] >= 0.5 })
	}
	mean, sd := b.regressor.Predict(points, context)
	doubt := math.Hypot(b.blur, b.regressor.Doubt(context))
	return table(len(points), func(i int) float64 {
		result := distuv.Normal{Mu: mean[i], Sigma: math.Hypot(sd[i], doubt)}
		return max(0, result.CDF(b.high)-result.CDF(b.low))
	}), table(len(points), func(i int) bool { return b.low <= mean[i] && mean[i] <= b.high })
}

// likely is the cheaper half of judge.
func (b *bound) likely(point space.Point, context int) bool {
	if b.passes != nil {
		return b.passes.Chances([]space.Point{point}, context)[0] >= 0.5
	}
	mean := b.regressor.Means([]space.Point{point}, context)[0]
	return b.low <= mean && mean <= b.high
}

// worst estimates the result for the target in which each design is least likely to meet the limits.
func (b *bound) worst(points []space.Point) []Estimate {
	worst, least := make([]Estimate, len(points)), slices.Repeat([]float64{math.Inf(1)}, len(points))
	for _, c := range b.targets {
		mean, sd := b.regressor.Predict(points, c)
		chances, _ := b.judge(points, c)
		for i, chance := range chances {
			if reach := surrogate.Reach * math.Hypot(sd[i], b.regressor.Doubt(c)); chance < least[i] {
				least[i], worst[i] = chance, b.scale.estimate(mean[i], mean[i]-reach, mean[i]+reach)
			}
		}
	}
	return worst
}

// allowedLevels lists the levels of each parameter that meet the limits on it.
func allowedLevels(sp space.Space, limits []space.Limit) ([][]int, error) {
	levels := make([][]int, len(sp.Params))
	for i, p := range sp.Params {
		on := slices.DeleteFunc(slices.Clone(limits), func(l space.Limit) bool { return l.Allowed == nil || l.Name != p.Name })
		for level := range p.Levels() {
			if !slices.ContainsFunc(on, func(l space.Limit) bool { return !l.Allowed[level] }) {
				levels[i] = append(levels[i], level)
			}
		}
		if levels[i] == nil {
			return nil, fault.Inputf("nothing meets %s: the values of %q run from %q to %q; loosen the limit", limitsText(on), p.Name, p.Values[0], p.Values[p.Levels()-1])
		}
	}
	return levels, nil
}

func limitsText(limits []space.Limit) string {
	return strings.Join(table(len(limits), func(i int) string { return limits[i].Text }), " and ")
}
