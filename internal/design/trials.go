package design

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/design/surrogate"
)

// trial is a design in a context, and the finished rows that hold it. Models learn
// from trials, so that no repeat of a held-out design is among their training rows.
type trial struct {
	surrogate.Site
	rows []int
}

func trialsOf(d space.Data) (trials []trial) {
	type key struct {
		point   string
		context int
	}
	index := map[key]int{}
	for row, p := range d.Points {
		if !d.Known[row] {
			continue
		}
		k := key{p.Key(), d.ContextOf(row)}
		i, ok := index[k]
		if !ok {
			i, index[k] = len(trials), len(trials)
			trials = append(trials, trial{Site: surrogate.Site{Point: p, Context: k.context}})
		}
		trials[i].rows = append(trials[i].rows, row)
	}
	return trials
}

func finite(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// scale maps a column to numbers whose errors are about as large everywhere.
// Hardware's results are products of its parameters, so that is a logarithm wherever it exists.
type scale struct {
	log bool
	// shift makes room for zeros under a logarithm. Without one, it is the size of the largest value, which divides them.
	shift float64
	sign  float64 // -1 turns what is maximized into a cost
}

func scaleOf(values []float64, maximize bool) scale {
	values = finite(values)
	slices.Sort(values)
	s := scale{log: values[0] >= 0 && values[len(values)-1] > 0, sign: 1}
	if maximize {
		s.sign = -1
	}
	switch {
	case !s.log:
		s.shift = max(-values[0], values[len(values)-1], math.SmallestNonzeroFloat64)
	case values[0] == 0:
		s.shift = stat.Quantile(0.1, stat.Empirical, values[slices.IndexFunc(values, func(x float64) bool { return x > 0 }):], nil)
	}
	return s
}

func (s scale) to(value float64) float64 {
	if s.log {
		return s.sign * math.Log(max(0, value+s.shift))
	}
	return s.sign * value / s.shift
}

func (s scale) from(cost float64) float64 {
	if s.log {
		return max(0, min(math.MaxFloat64, math.Exp(s.sign*cost))-s.shift)
	}
	return s.sign * cost * s.shift
}

// estimate takes the median and the ends of a range back to the column's units.
func (s scale) estimate(mid, low, high float64) Estimate {
	a, b := s.from(low), s.from(high)
	return Estimate{s.from(mid), min(a, b), max(a, b)}
}

// sample averages a column over each trial's repeats. It leaves out the trials
// without a value, and returns a row of each that it kept.
func sample(d space.Data, trials []trial, values []float64, to func(float64) float64) (s surrogate.Sample, rows []int) {
	s = surrogate.Sample{Space: d.Space, Contexts: d.Contexts}
	for _, t := range trials {
		sum, count := 0.0, 0.0
		for _, row := range t.rows {
			if v := values[row]; !math.IsNaN(v) && !math.IsInf(v, 0) {
				if count == 0 {
					rows = append(rows, row)
				}
				sum, count = sum+to(v), count+1
			}
		}
		if count > 0 {
			s.Sites, s.Values = append(s.Sites, t.Site), append(s.Values, sum/count)
		}
	}
	return s, rows
}

func table[T any](n int, at func(int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
