package design

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// edgeRows is how many rows on either side of a ceiling must show it.
const edgeRows = 20

// ladder is the rows that have a result, from its least value to its greatest, and divided after the last feasible one.
type ladder struct {
	name         string
	values       []float64
	within, over []int
}

func newLadder(d space.Data, r space.Result) ladder {
	values := measured(d, r.Values)
	rows := d.Where(func(row int) bool { return values[row] > 0 && !math.IsInf(values[row], 0) })
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	end := len(rows)
	for end > 0 && !d.Feasible[rows[end-1]] {
		end--
	}
	for end > 0 && end < len(rows) && values[rows[end]] == values[rows[end-1]] {
		end++
	}
	return ladder{r.Name, values, rows[:end], rows[end:]}
}

// ceiling finds a result, such as area, above which every row failed, or returns nil.
// A model of that result learns from each row's number, and so places the edge far
// better than a classifier can from passes and failures.
func ceiling(d space.Data) *bound {
	ladders := table(len(d.Results), func(i int) ladder { return newLadder(d, d.Results[i]) })
	slices.SortStableFunc(ladders, func(a, b ladder) int { return cmp.Compare(len(b.over), len(a.over)) })
	// If another result explains nearly as many failures, either may be innocent.
	if len(ladders) == 0 || len(ladders) > 1 && 10*len(ladders[1].over) > 9*len(ladders[0].over) {
		return nil
	}
	l := ladders[0]
	failures := len(d.Where(func(row int) bool { return d.Known[row] && !d.Feasible[row] }))
	if len(l.within) < edgeRows || len(l.over) < max(edgeRows, failures/4) {
		return nil
	}
	// A result that merely goes with the cause has ever fewer feasible rows towards its last one.
	rate := func(rows []int) (share float64) {
		for _, row := range rows {
			share += indicator(d.Feasible[row]) / float64(len(rows))
		}
		return share
	}
	if rate(l.within[len(l.within)-edgeRows:]) < max(0.25, 0.6*rate(l.within)) {
		return nil
	}
	last, first := l.values[l.within[len(l.within)-1]], l.values[l.over[0]]
	limit := space.Limit{Name: l.name, Op: space.AtMost, Bound: last, Text: fmt.Sprintf("%s<=%v", l.name, last)}
	return &bound{name: l.name, limits: []space.Limit{limit}, values: l.values, inferred: true, blur: max(0.005, math.Log(first/last)/3)}
}

// impliedBy reports whether a user's limit is about as tight as the ceiling b.
func (b *bound) impliedBy(given *bound) bool {
	return given.name == b.name && !given.holds(1.05*b.limits[0].Bound) && !given.holds(math.MaxFloat64)
}
