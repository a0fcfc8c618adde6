package design

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

const (
	mostListed    = 30000 // a larger space is searched
	firstDraws    = 4096
	generations   = 12
	offspring     = 1024
	shortlistSize = 768
	tastes        = 48
)

// pool is the allowed designs that have been assessed.
type pool struct {
	*outlook
	prospects []prospect
	seen      map[string]bool
}

// explore assesses every allowed design, or else evolves them towards each of many tastes.
func (o *outlook) explore(ctx context.Context, rng *rand.Rand) (*pool, error) {
	p := &pool{outlook: o, seen: map[string]bool{}}
	if all, ok := o.list(); ok {
		return p, p.add(ctx, all)
	}
	first := table(max(firstDraws, 4*o.Count), func(int) space.Point { return o.random(rng) })
	logged := o.leaders(128)
	for range firstDraws / 2 {
		first = append(first, o.breed(logged, rng))
	}
	if err := p.add(ctx, first); err != nil {
		return nil, err
	}
	for g := 0; g < generations && len(p.prospects) > 0; g++ {
		o.Progress("searching", g, generations)
		best := p.shortlist(4*tastes, rng)
		parents := table(len(best), func(i int) space.Point { return best[i].point })
		if err := p.add(ctx, table(offspring, func(int) space.Point { return o.breed(parents, rng) })); err != nil {
			return nil, err
		}
	}
	o.Progress("searching", generations, generations)
	return p, nil
}

func (p *pool) add(ctx context.Context, points []space.Point) error {
	var fresh []space.Point
	for _, point := range points {
		if key := point.Key(); !p.seen[key] && p.allowed(point) {
			p.seen[key] = true
			fresh = append(fresh, point)
		}
	}
	for some := range slices.Chunk(fresh, 8192) {
		if ctx.Err() != nil {
			break
		}
		p.prospects = append(p.prospects, p.assess(some)...)
	}
	return ctx.Err()
}

// list returns the candidates, or the whole space within the limits if little of it is left to try.
func (p *problem) list() (all []space.Point, ok bool) {
	if p.Candidates != nil {
		return p.Candidates, true
	}
	size := 1.0
	for _, levels := range p.levels {
		size *= float64(len(levels))
	}
	if size > float64(mostListed+len(p.logged)+4*p.Count) {
		return nil, false
	}
	return table(int(size), func(n int) space.Point {
		point := make(space.Point, len(p.levels))
		for i, levels := range p.levels {
			point[i], n = levels[n%len(levels)], n/len(levels)
		}
		return point
	}), true
}

func (p *problem) random(rng *rand.Rand) space.Point {
	point := table(len(p.levels), func(i int) int { return p.levels[i][rng.IntN(len(p.levels[i]))] })
	p.data.Space.Settle(point, rng)
	return point
}

// leaders are the logged designs with the least costs for their contexts.
func (o *outlook) leaders(count int) []space.Point {
	sites := o.costs.Sites
	order := table(len(sites), func(i int) int { return i })
	cost := func(i int) float64 { return o.costs.Values[i] - o.cost.Typical(sites[i].Context) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })
	return table(min(count, len(order)), func(i int) space.Point { return sites[order[i]].Point })
}

// breed changes a few parameters of a parent, or of a cross between two.
func (p *problem) breed(parents []space.Point, rng *rand.Rand) space.Point {
	child := slices.Clone(parents[rng.IntN(len(parents))])
	if rng.IntN(4) == 0 {
		for i, level := range parents[rng.IntN(len(parents))] {
			if rng.IntN(2) == 0 {
				child[i] = level
			}
		}
	}
	for more := true; more; more = rng.IntN(2) == 0 {
		i := p.free[rng.IntN(len(p.free))]
		levels := p.levels[i]
		at, _ := slices.BinarySearch(levels, child[i])
		if p.data.Space.Params[i].Ordered() && rng.IntN(4) > 0 {
			// Steps of every size, from one level to a quarter of them.
			at += (2*rng.IntN(2) - 1) * int(math.Pow(max(2, float64(len(levels))/4), rng.Float64()))
		} else {
			at = rng.IntN(len(levels))
		}
		child[i] = levels[max(0, min(len(levels)-1, at))]
	}
	// A logged parent may lie outside the limits.
	for i, levels := range p.levels {
		at, _ := slices.BinarySearch(levels, child[i])
		child[i] = levels[min(at, len(levels)-1)]
	}
	p.data.Space.Settle(child, rng)
	return child
}

// shortlist takes the best few designs for each of many tastes, which differ in how
// they weigh uncertainty and failure, and in a random liking for each parameter's values.
func (p *pool) shortlist(size int, rng *rand.Rand) []prospect {
	if len(p.prospects) <= size {
		return slices.Clone(p.prospects)
	}
	likings := newField(p.data.Space, tastes, rng)
	daring := table(tastes, func(int) float32 { return 4*rng.Float32() - 1.5 })
	caution := table(tastes, func(int) float32 { return float32(p.cost.Unit() * 0.1 * math.Pow(50, rng.Float64())) })
	type entry struct {
		index int
		cost  float32
	}
	favourites, liking := make([][]entry, tastes), make([]float32, tastes)
	keep := size / 4
	for i, x := range p.prospects {
		likings.at(liking, x.point)
		risk := float32(-math.Log(x.works*x.legal + 1e-30))
		for t, list := range favourites {
			cost := float32(x.mean) - float32(x.sd)*(daring[t]+liking[t]) + caution[t]*risk
			if len(list) == keep && cost >= list[keep-1].cost {
				continue
			}
			at, _ := slices.BinarySearchFunc(list, cost, func(e entry, cost float32) int { return cmp.Compare(e.cost, cost) })
			favourites[t] = slices.Insert(list[:min(len(list), keep-1)], at, entry{i, cost})
		}
	}
	var best []prospect
	taken := map[int]bool{}
	for rank := range keep {
		for _, list := range favourites {
			if i := list[rank].index; !taken[i] && len(best) < size {
				taken[i] = true
				best = append(best, p.prospects[i])
			}
		}
	}
	return best
}

// field is many random functions of a design at once. Each is standard normal
// everywhere, and the more values two designs share, the more alike it is for them.
type field struct {
	space   space.Space
	terms   [][][]float32 // by parameter, band of levels and function
	varying int
}

func newField(sp space.Space, count int, rng *rand.Rand) field {
	f := field{space: sp, terms: make([][][]float32, len(sp.Params))}
	for i, p := range sp.Params {
		if p.Levels() > 1 {
			f.terms[i] = table(min(p.Levels(), 16), func(int) []float32 { return normals(count, rng) })
			f.varying++
		}
	}
	return f
}

func (f field) at(values []float32, point space.Point) {
	clear(values)
	weight := float32(1 / math.Sqrt(float64(f.varying)))
	for i, bands := range f.terms {
		if bands != nil {
			kernel.Scale(values, bands[point[i]*len(bands)/f.space.Params[i].Levels()], weight, true)
		}
	}
}

func normals(count int, rng *rand.Rand) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	return values
}
