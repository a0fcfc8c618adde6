package prime

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// example is a design in a context, with the mean standardized cost of its rows if it is feasible.
type example struct {
	query
	cost float64
	rows []int
}

// group is one context's part of a log.
type group struct {
	context    int
	feasible   []example // best first
	infeasible []example
}

// scale turns the objective into a cost: lower is better, each context's mean is 0 and the deviation 1.
type scale struct {
	log     bool
	sign    float64
	offsets []float64 // for each context
	unit    float64
}

func (s scale) raw(objective float64) float64 {
	if s.log {
		objective = math.Log(objective)
	}
	return s.sign * objective
}

func (s scale) cost(objective float64, context int) float64 {
	return (s.raw(objective) - s.offsets[context]) / s.unit
}

func (s scale) objective(cost float64, context int) float64 {
	value := s.sign * (cost*s.unit + s.offsets[context])
	if s.log {
		return math.Exp(value)
	}
	return value
}

// newScale also lists the contexts that have a feasible row. The others get their mean offset.
func newScale(d space.Data) (s scale, logged []int) {
	rows := d.Where(func(row int) bool { return d.Feasible[row] })
	s = scale{sign: 1, unit: 1, offsets: make([]float64, max(len(d.Contexts), 1))}
	if d.Maximize {
		s.sign = -1
	}
	s.log = !slices.ContainsFunc(rows, func(row int) bool { return d.Objective[row] <= 0 })
	values := make([][]float64, len(s.offsets))
	for _, row := range rows {
		c := d.ContextOf(row)
		values[c] = append(values[c], s.raw(d.Objective[row]))
	}
	var means []float64
	for c, v := range values {
		if len(v) > 0 {
			logged, means = append(logged, c), append(means, stat.Mean(v, nil))
		}
	}
	overall := stat.Mean(means, nil)
	for c := range s.offsets {
		s.offsets[c] = overall
	}
	for i, c := range logged {
		s.offsets[c] = means[i]
	}
	norm := 0.0
	for _, row := range rows {
		norm = math.Hypot(norm, s.cost(d.Objective[row], d.ContextOf(row)))
	}
	if norm > 0 {
		s.unit = norm / math.Sqrt(float64(len(rows)))
	}
	return s, logged
}

// newGroups merges repeated rows, so that no design is both trained on and held out.
// A design that both worked and failed in a context counts as feasible there.
func newGroups(d space.Data, s scale, logged []int) []group {
	type key struct {
		point   string
		context int
	}
	var all []example
	index := map[key]int{}
	for _, row := range d.Where(func(row int) bool { return d.Known[row] }) {
		q := query{d.Points[row], d.ContextOf(row)}
		k := key{q.point.Key(), q.context}
		if _, seen := index[k]; !seen {
			index[k], all = len(all), append(all, example{query: q})
		}
		if e := &all[index[k]]; d.Feasible[row] {
			e.rows = append(e.rows, row)
			e.cost += (s.cost(d.Objective[row], q.context) - e.cost) / float64(len(e.rows))
		}
	}
	slices.SortStableFunc(all, func(a, b example) int { return cmp.Compare(a.cost, b.cost) })
	groups := make([]group, len(logged))
	for i, c := range logged {
		groups[i].context = c
	}
	for _, e := range all {
		switch i, found := slices.BinarySearch(logged, e.context); {
		case !found:
		case len(e.rows) > 0:
			groups[i].feasible = append(groups[i].feasible, e)
		default:
			groups[i].infeasible = append(groups[i].infeasible, e)
		}
	}
	return groups
}

// holdOut takes the best fifth of each context's feasible designs out of training.
func holdOut(groups []group) (training []group, held [][]example) {
	// τ takes time in the square of the designs, so only so many are ranked, evenly spread.
	const mostRanked = 800
	for _, g := range groups {
		count := len(g.feasible) / 5
		if count < 2 {
			training = append(training, g)
			continue
		}
		ranked := make([]example, min(count, max(mostRanked/len(groups), 2)))
		for i := range ranked {
			ranked[i] = g.feasible[i*count/len(ranked)]
		}
		g.feasible = g.feasible[count:]
		training, held = append(training, g), append(held, ranked)
	}
	return training, held
}

func queriesOf(examples []example) []query {
	queries := make([]query, len(examples))
	for i, e := range examples {
		queries[i] = e.query
	}
	return queries
}
