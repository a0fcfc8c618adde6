package prime

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/firefly"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Model is a trained surrogate. It is safe for concurrent use.
type Model struct {
	Chosen  Cell
	Grid    []Cell
	HeldOut []Held

	net   *network
	scale scale
	seed  uint64
}

// Predict returns each design's objective in a context, in the log's units. It is pessimistic
// by design. For a context without rows only the order means something.
func (m *Model) Predict(points []space.Point, context int) []float64 {
	values := m.costs(nn.NewTape(), points, []int{context})
	for i, cost := range values {
		values[i] = m.scale.objective(cost, context)
	}
	return values
}

// costs averages over contexts. For a positive objective that ranks designs by their geometric mean.
func (m *Model) costs(t *nn.Tape, points []space.Point, contexts []int) []float64 {
	mean, costs := make([]float64, len(points)), make([]float64, len(points))
	for _, c := range contexts {
		standIns := m.net.contexts[c].standIns
		for _, standIn := range standIns {
			m.net.costs(t, within(standIn, points), costs)
			for i, cost := range costs {
				mean[i] += cost / float64(len(contexts)*len(standIns))
			}
		}
	}
	return mean
}

// Goal says which designs are wanted.
type Goal struct {
	Count int
	// Contexts are those that one design must serve together. None means all.
	Contexts []int
	// Candidates, if not nil, are the only designs to choose from.
	Candidates []space.Point
	// Limits on parameters steer the search. Those on results are left to Allowed.
	Limits []space.Limit
	// Allowed, if not nil, refuses further designs, such as the logged ones.
	Allowed func(space.Point) bool
}

// Optimize returns the distinct designs that the surrogate likes best, in that order. It
// returns fewer than were asked for if it finds no more that are allowed.
func (m *Model) Optimize(ctx context.Context, g Goal) ([]space.Point, error) {
	if len(g.Contexts) == 0 {
		for c := range m.net.contexts {
			g.Contexts = append(g.Contexts, c)
		}
	}
	var found []firefly.Found
	var err error
	if score := m.score(g); g.Candidates != nil {
		found, err = rank(ctx, g.Candidates, score)
	} else {
		found, err = m.search(ctx, g, score)
	}
	if err != nil {
		return nil, err
	}
	points := make([]space.Point, min(g.Count, len(found)))
	for i := range points {
		points[i] = found[i].Point
	}
	return points, nil
}

// search counts refused designs against its budget, since Allowed may cost more than the
// surrogate. Only if that leaves too few does it go on for longer.
func (m *Model) search(ctx context.Context, g Goal, score firefly.Score) ([]firefly.Found, error) {
	const evaluations = 20_000
	options := firefly.Options{Evaluations: max(evaluations, 2*g.Count), Limits: g.Limits}
	found, err := firefly.Search(ctx, m.net.space, score, options, stream(m.seed, searchStream, 0))
	if err != nil || len(found) >= g.Count {
		return found, err
	}
	// The same stream repeats the first search, so nothing that it found is lost.
	options.FreeFailures = true
	return firefly.Search(ctx, m.net.space, score, options, stream(m.seed, searchStream, 0))
}

func (m *Model) score(g Goal) firefly.Score {
	tape := nn.NewTape()
	return func(points []space.Point, costs []float64) {
		var allowed []space.Point
		var places []int
		for i, point := range points {
			if costs[i] = math.Inf(1); m.net.space.Within(point, g.Limits) && (g.Allowed == nil || g.Allowed(point)) {
				allowed, places = append(allowed, point), append(places, i)
			}
		}
		for i, cost := range m.costs(tape, allowed, g.Contexts) {
			costs[places[i]] = cost
		}
	}
}

func rank(ctx context.Context, candidates []space.Point, score firefly.Score) (found []firefly.Found, err error) {
	seen, costs := map[string]bool{}, make([]float64, 1024)
	for points := range slices.Chunk(candidates, len(costs)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		score(points, costs[:len(points)])
		for i, point := range points {
			if key := point.Key(); costs[i] < math.Inf(1) && !seen[key] {
				seen[key], found = true, append(found, firefly.Found{Point: point, Cost: costs[i]})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b firefly.Found) int { return cmp.Compare(a.Cost, b.Cost) })
	return found, nil
}
