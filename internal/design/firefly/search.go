package firefly

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// Found is a design and its cost.
type Found struct {
	Point space.Point
	Cost  float64
}

// Options limit a search.
type Options struct {
	// Evaluations is the number of distinct designs that may be scored.
	Evaluations int
	// FreeFailures counts only finite costs, as the thesis counts a simulator's
	// calls. The search still ends after scoring 50 times Evaluations.
	FreeFailures bool
	// Limits on parameters are kept: no design beyond one is scored. Other limits are left to the score.
	Limits []space.Limit
}

const (
	// patience is how many steps a swarm may go without a gain before it is scattered.
	patience = 40
	// giveUp is how many steps in a row may find no new design before the space counts as exhausted.
	giveUp = 5 * patience
	// triesPerEvaluation bounds a search whose failures are free.
	triesPerEvaluation = 50
)

// Search returns every design of finite cost that it scored, best first. It scores
// none twice, and all of a space that fits the budget. A cancelled search returns
// what it has found, with the context's error.
func Search(ctx context.Context, s space.Space, score Score, o Options, rng *rand.Rand) ([]Found, error) {
	l := &ledger{Options: o, space: s, score: score, costs: map[string]float64{}}
	if s.Size() <= float64(o.Evaluations) {
		l.enumerate(ctx)
	} else {
		l.swarm(ctx, NewSwarm(s, o.Limits, rng))
	}
	slices.SortStableFunc(l.found, func(a, b Found) int { return cmp.Compare(a.Cost, b.Cost) })
	return l.found, ctx.Err()
}

// ledger remembers every cost, and keeps to the budget.
type ledger struct {
	Options
	space space.Space
	score Score
	costs map[string]float64
	found []Found
}

// left is how many more designs may be scored at once.
func (l *ledger) left() int {
	if l.FreeFailures {
		return min(l.Evaluations-len(l.found), triesPerEvaluation*l.Evaluations-len(l.costs))
	}
	return l.Evaluations - len(l.costs)
}

// lookUp is a Score. Designs beyond the budget or a limit cost +Inf.
func (l *ledger) lookUp(points []space.Point, costs []float64) {
	var fresh []space.Point
	keys, left := make([]string, len(points)), l.left()
	for i, point := range points {
		keys[i] = point.Key()
		if _, known := l.costs[keys[i]]; !known && len(fresh) < left && l.space.Within(point, l.Limits) {
			l.costs[keys[i]] = math.Inf(1)
			fresh = append(fresh, slices.Clone(point))
		}
	}
	if len(fresh) > 0 {
		l.score(fresh, costs[:len(fresh)])
	}
	for i, point := range fresh {
		if costs[i] < math.Inf(1) {
			l.costs[point.Key()] = costs[i]
			l.found = append(l.found, Found{point, costs[i]})
		}
	}
	for i, key := range keys {
		cost, known := l.costs[key]
		if !known {
			cost = math.Inf(1)
		}
		costs[i] = cost
	}
}

func (l *ledger) swarm(ctx context.Context, w *Swarm) {
	w.Scatter()
	best, stalled := math.Inf(1), 0
	for idle := 0; idle < giveUp && l.left() > 0 && ctx.Err() == nil; idle++ {
		before := len(l.costs)
		w.Step(l.lookUp)
		if len(l.costs) > before {
			idle = 0
		}
		if cost := w.Best().Cost; cost < best {
			best, stalled = cost, 0
		} else if stalled++; stalled == patience {
			w.Scatter()
			best, stalled = math.Inf(1), 0
		}
	}
}

func (l *ledger) enumerate(ctx context.Context) {
	const batch = 256
	costs := make([]float64, batch)
	for first, size := 0, int(l.space.Size()); first < size && ctx.Err() == nil; first += batch {
		var points []space.Point
		for index := first; index < min(first+batch, size); index++ {
			if point := nth(l.space, index); l.space.Coherent(point) {
				points = append(points, point)
			}
		}
		l.lookUp(points, costs[:len(points)])
	}
}

func nth(s space.Space, index int) space.Point {
	point := make(space.Point, len(s.Params))
	for k, p := range s.Params {
		point[k], index = index%p.Levels(), index/p.Levels()
	}
	return point
}
