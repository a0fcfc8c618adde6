package design

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/burnish-rl/burnish/internal/design/legal"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/design/surrogate"
)

// outlook is all that the log says about the designs that it does not hold.
type outlook struct {
	*problem
	scale scale
	cost  *surrogate.Regressor
	works *surrogate.Classifier
	rules []legal.Rule

	// costs is what cost learned from, and costRows has a row of the log for each of its sites.
	costs    surrogate.Sample
	costRows []int
}

// stream gives each stage its own random numbers, so that adding a limit does not change the other models.
func (p *problem) stream(stage uint64) *rand.Rand { return rand.New(rand.NewPCG(p.Seed, stage)) }

func (p *problem) learn(ctx context.Context) (o *outlook, err error) {
	d := p.data
	o = &outlook{problem: p, scale: scaleOf(d.Objective, d.Maximize)}
	o.costs, o.costRows = sample(d, p.trials, d.Objective, o.scale.to)
	o.costs.Cost = true
	stages := 3 + len(p.bounds)
	p.Progress("learning", 0, stages)
	if o.cost, err = surrogate.Regress(ctx, o.costs, p.Targets, p.stream(1)); err != nil {
		return nil, err
	}
	p.Progress("learning", 1, stages)
	worked, _ := sample(d, p.trials, table(d.Len(), p.worked), func(v float64) float64 { return v })
	if o.works, err = surrogate.Classify(ctx, worked, p.stream(2)); err != nil {
		return nil, err
	}
	p.Progress("learning", 2, stages)
	if p.Candidates == nil {
		if o.rules, err = legal.Infer(ctx, d.Space, distinct(d.Points), p.stream(3)); err != nil {
			return nil, err
		}
	}
	for i, b := range p.bounds {
		p.Progress("learning", 3+i, stages)
		if err := b.fit(ctx, d, p.trials, p.Targets, p.stream(100+uint64(i))); err != nil {
			return nil, err
		}
	}
	p.Progress("learning", stages, stages)
	return o, nil
}

// worked is 1 or 0, or NaN for a failure that the ceiling explains, which must not count twice.
func (p *problem) worked(row int) float64 {
	if b := p.ceiling; b != nil && b.values[row] > b.limits[0].Bound {
		return math.NaN()
	}
	return indicator(p.data.Feasible[row])
}

func distinct(points []space.Point) []space.Point {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(points), func(p space.Point) bool {
		key := p.Key()
		again := seen[key]
		seen[key] = true
		return again
	})
}

// prospect is a design and what is expected of it.
type prospect struct {
	point space.Point
	// mean and sd are of its cost, counted from that of the log's typical design.
	mean, sd float64
	// works is the chance that it works and meets the limits, if it is legal.
	works  float64
	breaks []int
	legal  float64
	// outside says that it is predicted to miss one of the user's limits.
	outside bool
}

func (o *outlook) assess(points []space.Point) []prospect {
	prospects := table(len(points), func(i int) prospect { return prospect{point: points[i], legal: 1} })
	share := 1 / float64(len(o.Targets))
	for _, c := range o.Targets {
		mean, sd := o.cost.Predict(points, c)
		for i := range prospects {
			prospects[i].mean += share * (mean[i] - o.cost.Typical(c))
			prospects[i].sd += share * sd[i]
		}
	}
	works := inEvery(o.Targets, points, o.works.Chances)
	for _, b := range o.bounds {
		floats.Mul(works, inEvery(b.targets, points, func(points []space.Point, context int) []float64 {
			chances, likely := b.judge(points, context)
			for i := range prospects {
				prospects[i].outside = prospects[i].outside || !likely[i] && !b.inferred
			}
			return chances
		}))
	}
	for i, p := range points {
		prospects[i].works = works[i]
		for r, rule := range o.rules {
			if rule.Broken(p) {
				prospects[i].breaks = append(prospects[i].breaks, r)
				prospects[i].legal *= rule.Doubt()
			}
		}
	}
	return prospects
}

// inEvery is the chance of passing in all targets. A design tends to fail in
// them together, so it lies between the least of the chances and their product.
func inEvery(targets []int, points []space.Point, chances func([]space.Point, int) []float64) []float64 {
	least, product := slices.Repeat([]float64{1}, len(points)), slices.Repeat([]float64{1}, len(points))
	for _, c := range targets {
		for i, p := range chances(points, c) {
			least[i], product[i] = min(least[i], p), product[i]*p
		}
	}
	return table(len(points), func(i int) float64 { return math.Sqrt(least[i] * product[i]) })
}

// ends are the median of a cost in a context, and the ends of its range.
func (o *outlook) ends(mean, sd float64, context int) [3]float64 {
	mid := o.cost.Value(mean, context)
	widen := func(side float64) float64 {
		own := o.cost.Value(mean+side*surrogate.Reach*sd, context) - mid
		return mid + side*math.Hypot(own, surrogate.Reach*o.cost.Doubt(context))
	}
	return [3]float64{mid, widen(-1), widen(1)}
}

// describe gives each design the figures that the user sees.
func (o *outlook) describe(points []space.Point) []Proposal {
	proposals := make([]Proposal, len(points))
	for i, p := range o.assess(points) {
		proposals[i] = Proposal{Point: p.point, Feasible: p.works * p.legal, Breaks: p.breaks}
	}
	overall := make([][3]float64, len(points))
	for _, c := range o.Targets {
		mean, sd := o.cost.Predict(points, c)
		for i := range points {
			e := o.ends(mean[i], sd[i], c)
			floats.AddScaled(overall[i][:], 1/float64(len(o.Targets)), e[:])
			if len(o.Targets) > 1 {
				proposals[i].Each = append(proposals[i].Each, o.scale.estimate(e[0], e[1], e[2]))
			}
		}
	}
	for i, e := range overall {
		proposals[i].Predicted = o.scale.estimate(e[0], e[1], e[2])
	}
	for _, b := range o.bounds {
		if b.regressor == nil || b.inferred || b.name == o.data.Name {
			continue
		}
		for i, e := range b.worst(points) {
			proposals[i].Results = append(proposals[i].Results, Predicted{b.name, e})
		}
	}
	return proposals
}
