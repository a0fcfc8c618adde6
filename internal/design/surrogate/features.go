// Package surrogate learns what a log says about designs that it does not hold:
// a result with its uncertainty, and the chance of a design working. It does not
// know how designs are chosen.
package surrogate

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Site is a design in a context.
type Site struct {
	Point   space.Point
	Context int
}

// level treats the context as one more parameter, after the others.
func (s Site) level(axis int) int {
	if axis == len(s.Point) {
		return s.Context
	}
	return s.Point[axis]
}

func sitesOf(points []space.Point, context int) []Site {
	sites := make([]Site, len(points))
	for i, p := range points {
		sites[i] = Site{p, context}
	}
	return sites
}

// aspect is a way of looking at a parameter.
type aspect int

const (
	magnitude aspect = iota // its value, or the logarithm
	identity                // which level it is
	steps                   // which thresholds it passes, for cliffs
	alignment               // which powers of two divide it, and whether it is one
)

// column is a function of one axis, with a value for each level.
type column struct {
	axis   int
	values []float64
}

// group is the columns of one aspect of one axis.
type group struct {
	aspect   aspect
	from, to int
}

// encoder turns sites into centred numbers, with about unit variance in each group.
type encoder struct {
	columns []column
	groups  []group
	// factors are the logarithms of everything that it makes sense to multiply.
	factors []column
	// traits are the columns of the contexts' features.
	traits []column
}

const (
	mostSteps      = 12
	mostIdentities = 48
)

func newEncoder(sp space.Space, contexts []space.Context, sites []Site) *encoder {
	e := &encoder{}
	for axis, p := range sp.Params {
		if p.Levels() > 1 {
			e.addParam(axis, p, usage(sites, axis, p.Levels()))
		}
	}
	if len(contexts) > 1 {
		e.addContexts(len(sp.Params), contexts, usage(sites, len(sp.Params), len(contexts)))
	}
	if len(e.columns) == 0 {
		// Layers need an input, even where only the context could have differed.
		e.columns = []column{{len(sp.Params), make([]float64, max(1, len(contexts)))}}
		e.groups = []group{{identity, 0, 1}}
	}
	return e
}

func usage(sites []Site, axis, levels int) []float64 {
	counts := make([]float64, levels)
	for _, s := range sites {
		counts[s.level(axis)]++
	}
	return counts
}

func (e *encoder) addParam(axis int, p space.Param, counts []float64) {
	levels := p.Levels()
	if !p.Ordered() {
		e.add(axis, identity, counts, indicators(counts)...)
		return
	}
	positive := p.Numbers[0] > 0 && !p.Unset
	if positive {
		e.factors = append(e.factors, column{axis, table(levels, func(l int) float64 { return math.Log(p.Numbers[l]) })})
	}
	// Hardware responds to the ratio of two counts, however the log spaced them.
	counted := positive && !p.Real
	if counted {
		e.add(axis, magnitude, counts, e.factors[len(e.factors)-1].values)
	}
	if !counted || !p.Log && levels > 4 && p.Numbers[levels-1] > 4*p.Numbers[0] {
		e.add(axis, magnitude, counts, p.Positions())
	}
	if levels == 2 {
		return
	}
	if p.Unset {
		e.add(axis, identity, counts, flag(levels, func(l int) bool { return l == 0 }))
	}
	var cuts [][]float64
	for i, n := 0, min(levels-1, mostSteps); i < n; i++ {
		cuts = append(cuts, flag(levels, func(l int) bool { return l > i*(levels-1)/n }))
	}
	e.add(axis, steps, counts, cuts...)

	whole := !slices.ContainsFunc(p.Numbers, func(x float64) bool { return x != math.Trunc(x) || x > 1<<53 })
	if !counted || !whole {
		return
	}
	power := flag(levels, func(l int) bool { return bits.OnesCount64(uint64(p.Numbers[l])) == 1 })
	if !slices.Contains(power, 0) {
		return
	}
	e.add(axis, alignment, counts, power)
	var divides [][]float64
	for k := 1; k <= 12; k++ {
		divides = append(divides, flag(levels, func(l int) bool { return bits.TrailingZeros64(uint64(p.Numbers[l])) >= k }))
	}
	e.add(axis, alignment, counts, divides...)
}

func (e *encoder) addContexts(axis int, contexts []space.Context, counts []float64) {
	first := len(e.columns)
	e.add(axis, identity, counts, indicators(counts)...)
	for _, c := range e.columns[first:] {
		for l, count := range counts {
			if count == 0 {
				c.values[l] = 0 // the average context
			}
		}
	}
	width := 0
	for _, c := range contexts {
		width = max(width, len(c.Features))
	}
	first = len(e.columns)
	for f := range width {
		var known []float64
		for _, c := range contexts {
			if f < len(c.Features) {
				known = append(known, c.Features[f])
			}
		}
		least := floats.Min(known)
		scale := func(x float64) float64 {
			switch {
			case least > 0:
				return math.Log(x)
			case least == 0:
				return math.Log1p(x)
			}
			return x
		}
		typical := stat.Mean(table(len(known), func(i int) float64 { return scale(known[i]) }), nil)
		values := table(len(contexts), func(l int) float64 {
			if f < len(contexts[l].Features) {
				return scale(contexts[l].Features[f])
			}
			return typical
		})
		if least > 0 {
			e.factors = append(e.factors, column{axis, values})
		}
		e.add(axis, magnitude, counts, values)
	}
	e.traits = e.columns[first:]
}

// add centres the columns on the logged rows, and scales them by their spread
// over the levels: a level that is rarely logged must not become an outlier.
func (e *encoder) add(axis int, a aspect, counts []float64, tables ...[]float64) {
	tables = slices.DeleteFunc(tables, func(t []float64) bool { return floats.Min(t) == floats.Max(t) })
	if len(tables) == 0 {
		return
	}
	variance := 0.0
	for _, t := range tables {
		variance += stat.PopVariance(t, nil)
	}
	e.groups = append(e.groups, group{a, len(e.columns), len(e.columns) + len(tables)})
	for _, t := range tables {
		mean := stat.Mean(t, counts)
		e.columns = append(e.columns, column{axis, table(len(t), func(l int) float64 { return (t[l] - mean) / math.Sqrt(variance) })})
	}
}

// indicators has a column for each of the commonest levels.
func indicators(counts []float64) [][]float64 {
	var tables [][]float64
	order := ranking(counts)
	slices.Reverse(order)
	if len(order) == 2 {
		order = order[:1]
	}
	for _, level := range order[:min(len(order), mostIdentities)] {
		if counts[level] > 0 {
			tables = append(tables, flag(len(counts), func(l int) bool { return l == level }))
		}
	}
	return tables
}

// matrix is row-major.
type matrix struct {
	rows, cols int
	data       []float32
}

func newMatrix(rows, cols int) matrix { return matrix{rows, cols, make([]float32, rows*cols)} }

func (m matrix) row(i int) []float32 { return m.data[i*m.cols : (i+1)*m.cols] }

func (m matrix) pick(rows []int) matrix {
	some := newMatrix(len(rows), m.cols)
	for i, r := range rows {
		copy(some.row(i), m.row(r))
	}
	return some
}

// encode leaves spare columns at the end of each row.
func (e *encoder) encode(sites []Site, spare int) matrix {
	x := newMatrix(len(sites), len(e.columns)+spare)
	for i, s := range sites {
		row := x.row(i)
		for j, c := range e.columns {
			row[j] = float32(c.values[s.level(c.axis)])
		}
	}
	return x
}

func table[T any](n int, at func(int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}

func flag(n int, set func(int) bool) []float64 {
	values := make([]float64, n)
	for i := range values {
		if set(i) {
			values[i] = 1
		}
	}
	return values
}

func pick[T any](all []T, rows []int) []T {
	return table(len(rows), func(i int) T { return all[rows[i]] })
}

// ranking lists the indices from the least value to the greatest.
func ranking(values []float64) []int {
	order := make([]int, len(values))
	floats.ArgsortStable(slices.Clone(values), order)
	return order
}

func quantile(values []float64, p float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// fork makes a generator for another goroutine.
func fork(rng *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(rng.Uint64(), rng.Uint64())) }

type job func(part int)

func (j job) Run(part int) { j(part) }

// inParallel does each part once, on all cores.
func inParallel(parts int, do job) { kernel.Split(0, parts, do) }

// inChunks cuts 0 to n into ranges that do not depend on the number of cores.
func inChunks(n int, do func(from, to int)) {
	const chunk = 256
	inParallel((n+chunk-1)/chunk, func(part int) { do(part*chunk, min(n, (part+1)*chunk)) })
}
