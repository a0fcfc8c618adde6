package design

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

const (
	// A smaller chance than this is too roughly known to bet on.
	leastChance = 0.02

	worlds     = 1024
	roundSize  = 64  // how many designs are chosen from one shortlist
	commonLuck = 0.3 // the share of a design's luck that is the same for all in a world
	scepticism = 0.2 // the share of worlds in which the models err away from the log, if as many of its rows failed
	recordGain = 2.0 // how much more a gain counts once it passes the log's best
)

// choose builds the batch whose best result is expected to be best. It imagines
// many worlds that agree with the log, and adds the design that most improves on
// the batch so far, on average over them. A design like one already chosen wins
// in the same worlds and adds little, so the batch spreads as far as doubt warrants.
func (p *pool) choose(ctx context.Context, rng *rand.Rand) ([]space.Point, error) {
	var batch []space.Point
	for len(batch) < p.Count && len(p.prospects) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		short := p.shortlist(shortlistSize, rng)
		chosen := map[string]bool{}
		for _, i := range greedy(p.imagine(short, rng), min(roundSize, p.Count-len(batch))) {
			batch = append(batch, short[i].point)
			chosen[short[i].point.Key()] = true
		}
		if len(batch) < p.Count {
			p.prospects = slices.DeleteFunc(p.prospects, func(x prospect) bool { return chosen[x.point.Key()] })
		}
	}
	return batch, nil
}

// imagine returns what each design is worth in each world: nothing if it fails, and more the lower its cost.
func (o *outlook) imagine(short []prospect, rng *rand.Rand) [][]float32 {
	points := table(len(short), func(i int) space.Point { return short[i].point })
	// The targets share their noise, since a model that misjudges a design does so in all of them.
	noise, costs := normals(len(short)*worlds, rng), make([]float32, len(short)*worlds)
	for _, c := range o.Targets {
		kernel.Scale(costs, o.cost.Draw(points, c, noise), 1/float32(len(o.Targets)), true)
	}
	void := table(len(o.rules), func(r int) []float32 {
		return table(worlds, func(int) float32 { return float32(indicator(rng.Float64() < o.rules[r].Doubt())) })
	})
	// A batch of failures counts as a poor design, whatever the limits leave to choose from.
	likeliest := slices.MaxFunc(short, func(a, b prospect) int { return cmp.Compare(a.works*a.legal, b.works*b.legal) })
	floor := max(0, likeliest.mean+likeliest.sd)
	record, horizon := float32(o.record(short)), o.horizons(short, rng)

	// Designs fail together: some of the luck is the world's, and half of the rest is shared by those with the same values.
	common, rest := normals(worlds, rng), math.Sqrt((1-commonLuck)/2)
	shared, luck := newField(o.data.Space, worlds, rng), make([]float32, worlds)
	worth := slices.Collect(slices.Chunk(costs, worlds))
	for i, x := range short {
		shared.at(luck, x.point)
		needed := float32(distuv.UnitNormal.Quantile(min(1, x.works)) / rest)
		kernel.Scale(luck, common, float32(math.Sqrt(commonLuck)/rest), true)
		for w, cost := range worth[i] {
			worth[i][w] = 0
			if x.sd <= horizon[w] && luck[w]+float32(rng.NormFloat64()) < needed {
				worth[i][w] = max(0, float32(floor)-cost) + recordGain*max(0, record-cost)
			}
		}
		for _, r := range x.breaks {
			kernel.Mul(worth[i], worth[i], void[r], false)
		}
		chance := x.works * x.legal
		if chance < leastChance {
			clear(worth[i])
		}
		// Where the worlds barely tell designs apart, the better one alone comes first, and then the likelier.
		worth[i] = append(slices.Clip(worth[i]), 1e-3*(kernel.Sum(worth[i])+float32(chance*o.cost.Unit())))
	}
	return worth
}

// horizons says for each world how uncertain a design may be and still work. In most there is no
// bound. In the others the models fail away from the log, which no held-out row could have shown.
// Those make the batch keep a few designs that are close to ones that worked.
func (o *outlook) horizons(short []prospect, rng *rand.Rand) []float64 {
	share := min(scepticism, 1-float64(len(o.costs.Sites))/float64(len(o.trials)))
	doubts := table(len(short), func(i int) float64 { return short[i].sd })
	slices.Sort(doubts)
	return table(worlds, func(int) float64 {
		if rng.Float64() < share {
			return max(o.cost.Unit()/4, doubts[rng.IntN((len(doubts)+1)/2)])
		}
		return math.Inf(1)
	})
}

// record is the cost to beat: that of the log's best design. For several targets or a new
// one the log need hold no such design, and a cautious estimate of the best likely one stands in.
func (o *outlook) record(short []prospect) float64 {
	if len(o.Targets) == 1 && o.best >= 0 {
		return o.scale.to(o.data.Objective[o.best]) - o.cost.Typical(o.Targets[0])
	}
	record := 0.0
	for _, x := range short {
		if x.works*x.legal >= 0.5 {
			record = min(record, x.mean+2*x.sd)
		}
	}
	return record
}

// greedy picks the rows that most raise the sum of the columns' maxima. The last column only breaks ties.
func greedy(worth [][]float32, count int) (picked []int) {
	best, gain := make([]float32, worlds), make([]float32, worlds)
	for range min(count, len(worth)) {
		next, most := -1, float32(0)
		for i, row := range worth {
			if slices.Contains(picked, i) {
				continue
			}
			kernel.Sub(gain, row[:worlds], best)
			kernel.ReLU(gain, gain)
			if sum := kernel.Sum(gain) + row[worlds]; next < 0 || sum > most {
				next, most = i, sum
			}
		}
		picked = append(picked, next)
		for w := range best {
			best[w] = max(best[w], worth[next][w])
		}
	}
	return picked
}
