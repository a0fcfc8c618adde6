package design

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/prime"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Propose names the designs most worth trying next. A seed gives the same result on any number of cores.
func Propose(ctx context.Context, data space.Data, options Options) (Result, error) {
	p, err := newProblem(data, options)
	if err != nil {
		return Result{}, err
	}
	o, err := p.learn(ctx)
	if err != nil {
		return Result{}, err
	}
	// PRIME needs no pool, but this shows in seconds whether anything meets the limits.
	pool, err := o.explore(ctx, p.stream(4))
	if err != nil {
		return Result{}, err
	}
	if err := pool.narrow(); err != nil {
		return Result{}, err
	}
	r := Result{Method: p.Method, Best: p.best, Fit: o.fit()}
	var points []space.Point
	if p.Method == Prime {
		points, err = o.byPrime(ctx, &r)
	} else {
		points, err = pool.choose(ctx, p.stream(5))
	}
	if err != nil {
		return Result{}, err
	}
	if r.Effects, err = o.effects(ctx, p.stream(6)); err != nil {
		return Result{}, err
	}
	r.Proposals = o.describe(points)
	for _, rule := range o.rules {
		r.Rules = append(r.Rules, rule.String())
	}
	r.Warnings = o.warnings(r)
	return r, nil
}

// problem is a checked log and options, with the defaults filled in.
type problem struct {
	Options
	data   space.Data
	trials []trial
	bounds []*bound
	// ceiling is nil, or a limit that the log shows. It or a limit that implies it is among the bounds.
	ceiling *bound
	best    int
	// levels has those of each parameter that the limits allow, and free the parameters with a choice of them.
	levels [][]int
	free   []int
	// logged has the keys of the designs that were started for a target.
	logged map[string]bool
}

func newProblem(d space.Data, options Options) (p *problem, err error) {
	p = &problem{Options: options, data: d, trials: trialsOf(d), best: -1, logged: map[string]bool{}}
	if err := p.fillDefaults(); err != nil {
		return nil, err
	}
	if err := d.Enough(); err != nil {
		return nil, err
	}
	if p.levels, err = allowedLevels(d.Space, p.Limits); err != nil {
		return nil, err
	}
	for i, levels := range p.levels {
		if len(levels) > 1 {
			p.free = append(p.free, i)
		}
	}
	if p.bounds, err = boundsOf(d, p.Limits); err != nil {
		return nil, err
	}
	if p.ceiling = ceiling(d); p.ceiling != nil && !slices.ContainsFunc(p.bounds, p.ceiling.impliedBy) {
		p.bounds = append(p.bounds, p.ceiling)
	}
	for row, point := range d.Points {
		if !slices.Contains(p.Targets, d.ContextOf(row)) {
			continue
		}
		p.logged[point.Key()] = true
		if p.qualifies(row) && (p.best < 0 || d.Better(d.Objective[row], d.Objective[p.best])) {
			p.best = row
		}
	}
	return p, nil
}

func (p *problem) fillDefaults() error {
	p.Method, p.Count = cmp.Or(p.Method, Ensemble), cmp.Or(p.Count, 16)
	if p.Method != Ensemble && p.Method != Prime {
		return fault.Inputf("there is no method %q; use %s or %s", p.Method, Ensemble, Prime)
	}
	if p.Count < 0 || p.Count > mostProposals {
		return fault.Inputf("cannot propose %d designs; ask for 1 to %d", p.Count, mostProposals)
	}
	if p.Progress == nil {
		p.Progress = func(string, int, int) {}
	}
	contexts := max(1, len(p.data.Contexts))
	if len(p.Targets) == 0 {
		p.Targets = table(contexts, func(c int) int { return c })
	}
	if slices.Min(p.Targets) < 0 || slices.Max(p.Targets) >= contexts {
		return fmt.Errorf("design: the targets %v are not all among %d contexts", p.Targets, contexts)
	}
	if p.Method != Prime {
		return nil
	}
	if p.Prime.Alphas == nil && p.Prime.Betas == nil {
		p.Prime = prime.Default()
	}
	return p.Prime.Check()
}

const mostProposals = 10000

// qualifies reports whether a row is feasible and meets every limit.
func (p *problem) qualifies(row int) bool {
	return p.data.Feasible[row] && p.data.Space.Within(p.data.Points[row], p.Limits) &&
		!slices.ContainsFunc(p.bounds, func(b *bound) bool { return !b.inferred && !b.holds(b.values[row]) })
}

// allowed reports whether a design may be proposed, as far as is known without a model.
func (p *problem) allowed(point space.Point) bool {
	return p.data.Space.Within(point, p.Limits) && p.data.Space.Coherent(point) && !p.logged[point.Key()]
}

// narrow drops the designs that are predicted to miss a limit, and refuses a pool with nothing to propose.
func (p *pool) narrow() error {
	if len(p.prospects) == 0 {
		what, within := "combination of the logged values", ""
		if p.Candidates != nil {
			what = "candidate"
		}
		if on := slices.DeleteFunc(slices.Clone(p.Limits), func(l space.Limit) bool { return l.Allowed == nil }); len(on) > 0 {
			within = " or breaks " + limitsText(on)
		}
		return fault.Inputf("nothing is left to propose: every %s is already in the log%s; offer other values with --values 'COL=A,B,C', or other designs with --candidates", what, within)
	}
	if p.prospects = slices.DeleteFunc(p.prospects, func(x prospect) bool { return x.outside }); len(p.prospects) > 0 {
		return nil
	}
	ranges := ""
	for _, b := range p.bounds {
		if values := finite(b.values); !b.inferred {
			ranges += fmt.Sprintf("; %q runs from %v to %v in the log", b.name, slices.Min(values), slices.Max(values))
		}
	}
	return fault.Inputf("nothing meets %s: no design that is left to try is predicted to%s; loosen the limits", limitsText(p.Limits), ranges)
}

// byPrime lets PRIME choose. The ensemble only tells it which designs are likely to meet the limits on results.
func (o *outlook) byPrime(ctx context.Context, r *Result) ([]space.Point, error) {
	config := o.Prime
	config.Progress = func(done, total int) { o.Progress("training PRIME", done, total) }
	model, err := prime.Train(ctx, o.data, config, o.Seed)
	if err != nil {
		return nil, err
	}
	r.Chosen, r.Grid = model.Chosen, model.Grid
	allowed := func(point space.Point) bool {
		return o.allowed(point) && !slices.ContainsFunc(o.bounds, func(b *bound) bool {
			return !b.inferred && slices.ContainsFunc(b.targets, func(c int) bool { return !b.likely(point, c) })
		})
	}
	points, err := model.Optimize(ctx, prime.Goal{Count: o.Count, Contexts: o.Targets, Candidates: o.Candidates, Limits: o.Limits, Allowed: allowed})
	if err == nil && len(points) == 0 {
		err = fault.Inputf("PRIME found no design that is new and likely to meet the limits; loosen them, or use the method %s", Ensemble)
	}
	return points, err
}
