package space

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	// LeastDesigns is the shortest log that can be both learned from and tested on.
	LeastDesigns = 8
	// leastFeasible is how many of its designs must have worked.
	leastFeasible = 3
)

// Enough refuses a log that there is nothing to learn from. A design counts once in each context.
func (d Data) Enough() error {
	type design struct {
		point   string
		context int
	}
	known, feasible, values := map[design]bool{}, map[design]bool{}, map[float64]bool{}
	for row, point := range d.Points {
		key := design{point.Key(), d.ContextOf(row)}
		if d.Known[row] {
			known[key] = true
		}
		if d.Feasible[row] {
			feasible[key], values[d.Objective[row]] = true, true
		}
	}
	switch {
	case len(known) < LeastDesigns || len(feasible) < leastFeasible:
		return fault.Inputf("too few rows to learn from: %d different designs, %d of them feasible; log at least %d, with %d that work",
			len(known), len(feasible), LeastDesigns, leastFeasible)
	case len(values) == 1:
		return fault.Inputf("the objective is constant: %q is %v in every feasible row, so no design is better than another; name another column",
			d.Name, d.Objective[slices.Index(d.Feasible, true)])
	case d.Space.Size() == 1:
		return fault.Inputf("every parameter is constant, so there is no other design; name the columns that differ between designs")
	}
	return nil
}
