package design

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/design/surrogate"
)

const significance = 0.05

func (o *outlook) fit() Fit {
	sites := o.costs.Sites
	all := table(len(sites), func(i int) int { return i })
	shown := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return !slices.Contains(o.Targets, sites[i].Context) })
	if len(shown) < space.LeastDesigns*len(o.Targets) {
		shown = all
	}
	f := Fit{Relative: o.scale.log && o.scale.shift == 0, Separation: o.works.Separation}
	var errs []float64
	byContext := make([][]int, max(1, len(o.data.Contexts)))
	for _, i := range shown {
		c, held := sites[i].Context, o.cost.Held[i]
		e := o.ends(held.Mean, held.SD, c)
		h := Held{o.costRows[i], o.scale.from(o.costs.Values[i]), o.scale.estimate(e[0], e[1], e[2])}
		miss := math.Abs(h.Predicted.Value - h.Actual)
		if f.Relative {
			miss /= h.Actual
		}
		f.Held, errs, byContext[c] = append(f.Held, h), append(errs, miss), append(byContext[c], i)
	}
	slices.Sort(errs)
	f.Error = stat.Quantile(0.5, stat.Empirical, errs, nil)

	// Telling a slow application from a fast one is no skill, so ranks are taken within each.
	var actual, predicted, blind []float64
	freedom := 0.0
	for _, rows := range byContext {
		ranks := func(of func(i int) float64) []float64 {
			return surrogate.Ranks(table(len(rows), func(k int) float64 { return of(rows[k]) }))
		}
		actual = append(actual, ranks(func(i int) float64 { return o.costs.Values[i] })...)
		predicted = append(predicted, ranks(func(i int) float64 { return o.cost.Held[i].Mean })...)
		blind = append(blind, ranks(func(i int) float64 { return o.cost.Held[i].Blind })...)
		freedom += max(0, float64(len(rows)-1))
	}
	f.Rank = correlation(actual, predicted)
	// Each row is predicted from the others and helps to predict them, so every pair
	// counts twice: by chance, the correlation varies twice as much as between independent samples.
	f.P = distuv.UnitNormal.Survival(correlation(actual, blind) * math.Sqrt(freedom/2))
	f.Informed = f.P < significance
	return f
}

// correlation is 0 if either side is constant.
func correlation(a, b []float64) float64 {
	if r := stat.Correlation(a, b, nil); !math.IsNaN(r) {
		return r
	}
	return 0
}

const (
	effectLevels = 24
	effectProbes = 48
)

// effects sets one parameter at a time in a sample of the designs that worked: a partial dependence.
func (o *outlook) effects(ctx context.Context, rng *rand.Rand) ([]Effect, error) {
	sp, sites := o.data.Space, o.costs.Sites
	probes := rng.Perm(len(sites))[:min(len(sites), effectProbes)]
	effects, total := make([]Effect, len(sp.Params)), 0.0
	for j, p := range sp.Params {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if p.Levels() == 1 {
			continue
		}
		n := min(p.Levels(), effectLevels)
		e := Effect{Levels: table(n, func(k int) int { return k * (p.Levels() - 1) / (n - 1) }), Objective: make([]float64, n), Feasible: make([]float64, n)}
		// The targets share the probes, but each gets one.
		each := (len(probes) + len(o.Targets) - 1) / len(o.Targets)
		weight := 1 / float64(each*len(o.Targets))
		for t, c := range o.Targets {
			points := table(each*n, func(i int) space.Point {
				point := slices.Clone(sites[probes[(t*each+i/n)%len(probes)]].Point)
				point[j] = e.Levels[i%n]
				if p.When == nil {
					sp.Settle(point, rng)
				}
				return point
			})
			for costs := range slices.Chunk(o.cost.Means(points, c), n) {
				// The spread for each design, unlike that of their mean, includes what the parameter does together with others.
				e.Share += stat.PopVariance(costs, nil)
				floats.AddScaled(e.Objective, weight, table(n, func(k int) float64 { return o.cost.Value(costs[k], c) }))
			}
			for chances := range slices.Chunk(o.works.Chances(points, c), n) {
				floats.AddScaled(e.Feasible, weight, chances)
			}
		}
		for k, cost := range e.Objective {
			e.Objective[k] = o.scale.from(cost)
		}
		effects[j], total = e, total+e.Share
	}
	for j := range effects {
		if total > 0 {
			effects[j].Share /= total
		}
	}
	return effects, nil
}

func (o *outlook) warnings(r Result) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if !r.Fit.Informed {
		warn("The model ranks held-out designs no better than chance (rank correlation %.2f over %d designs), so these proposals are little better than random ones. Log more designs, or check that the parameters are the ones that decide %q.",
			r.Fit.Rank, len(r.Fit.Held), o.data.Name)
	}
	for _, c := range o.Targets {
		if !slices.ContainsFunc(o.costs.Sites, func(s surrogate.Site) bool { return s.Context == c }) {
			warn("The log has no feasible row for %q, so its predictions rest on the other contexts and could not be checked.", o.data.Contexts[c].Name)
		}
	}
	if len(o.Limits) > 0 && !slices.ContainsFunc(table(o.data.Len(), o.qualifies), func(ok bool) bool { return ok }) {
		warn("No feasible row meets %s, so the proposals lie beyond what the log has shown.", limitsText(o.Limits))
	}
	for _, b := range o.bounds {
		if b.inferred {
			warn("Every row with %q above %v failed, so designs that are predicted to exceed that count as unlikely to work.", b.name, b.limits[0].Bound)
		}
	}
	if len(r.Proposals) < o.Count {
		warn("Only %d designs were found that are allowed and not in the log, fewer than the %d asked for.", len(r.Proposals), o.Count)
	}
	if !slices.ContainsFunc(r.Proposals, func(p Proposal) bool { return p.Feasible >= 0.25 }) {
		warn("No proposal has even one chance in four of being feasible.")
	}
	return warnings
}
