package logbook

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
)

const (
	// sampleRows is enough to tell a result from a parameter, however long the log.
	sampleRows = 1500
	// mostIndicators bounds the columns that one unordered parameter adds to a regression.
	mostIndicators = 8
	// mostInputs bounds the parameters whose triples are tried as what a column is computed from.
	mostInputs = 16
)

// profile is a column as the inference of roles sees it.
type profile struct {
	*column
	words   string // its name
	level   []int  // of each row
	levels  int
	ordered bool
	// many says that it has more values than a list of choices usually has.
	many bool
	// consecutive says that its values are whole numbers without a gap.
	consecutive bool
}

func (r *reader) profile(c *column) *profile {
	logged := *c
	logged.extra, logged.listed = nil, nil
	param, index := logged.param(false)
	p := &profile{column: c, words: spaced(c.name), levels: param.Levels(), ordered: param.Ordered(), level: make([]int, r.rows())}
	for row, cell := range c.cells {
		p.level[row] = index[cell.key()]
	}
	filled := c.count(func(c *cell) bool { return !c.missing() })
	p.many = p.levels > 32 || p.levels > 5 && 2*p.levels > filled
	p.consecutive = p.ordered && param.Numbers[p.levels-1]-param.Numbers[0] == float64(p.levels-1)
	return p
}

// sample prefers the rows that worked, since only they are sure to have results.
func (r *reader) sample() []int {
	var rows []int
	for row, o := range r.outcomes {
		if o.state == worked {
			rows = append(rows, row)
		}
	}
	if len(rows) < 30 {
		rows = rows[:0]
		for row := range r.outcomes {
			rows = append(rows, row)
		}
	}
	return rows
}

// spread keeps at most sampleRows of the rows, and one of those that agree in all
// the columns: a design that was measured again is no new evidence.
func spread(rows []int, columns []*profile) []int {
	seen, point := map[string]bool{}, make(space.Point, len(columns))
	rows = slices.DeleteFunc(rows, func(row int) bool {
		for i, p := range columns {
			point[i] = p.level[row]
		}
		key := point.Key()
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
	if len(rows) <= sampleRows {
		return rows
	}
	// An even stride would fall in step with the loops of a sweep.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:sampleRows]
}

// regressors are a column's ranks, or an indicator for each of its levels.
func (p *profile) regressors(rows []int) (all [][]float64) {
	values := func(of func(level int) float64) []float64 {
		v := make([]float64, len(rows))
		for i, row := range rows {
			v[i] = of(p.level[row])
		}
		return v
	}
	if p.ordered {
		return [][]float64{values(func(level int) float64 { return float64(level) / float64(p.levels) })}
	}
	for one := range min(p.levels-1, mostIndicators) {
		all = append(all, values(func(level int) float64 {
			if level == one {
				return 1
			}
			return 0
		}))
	}
	return all
}

// explained is the share of the variance of a column's ranks that a sum of the others'
// effects explains, less what chance would, and less its standard error.
func (r *reader) explained(p *profile, others []*profile) float64 {
	rows := spread(r.sample(), append(slices.Clone(others), p))
	terms := [][]float64{slices.Repeat([]float64{1}, len(rows))}
	for _, o := range others {
		terms = append(terms, o.regressors(rows)...)
	}
	n, k := len(rows), len(terms)
	if k == 1 || n < k+4 {
		return 0
	}
	x := mat.NewDense(k, n, slices.Concat(terms...))
	var gram mat.SymDense
	gram.SymOuterK(1, x)
	for i := range k {
		gram.SetSym(i, i, gram.At(i, i)+1e-6)
	}
	var factors mat.Cholesky
	if !factors.Factorize(&gram) {
		return 0
	}
	var total, left float64
	for _, y := range p.regressors(rows) {
		var moments, weights, fitted mat.VecDense
		moments.MulVec(x, mat.NewVecDense(n, y))
		_ = factors.SolveVecTo(&weights, &moments) // it only warns of columns that repeat each other
		fitted.MulVec(x.T(), &weights)
		for i, v := range y {
			left += math.Pow(v-fitted.AtVec(i), 2) / float64(n-k)
		}
		total += stat.Variance(y, nil)
	}
	if total < 1e-12 {
		return 0
	}
	return 1 - left/total*(1+2*math.Sqrt(2*float64(k))/float64(n-k))
}

// derived reports whether a column is computed from some parameters, as a product of
// two of them is. One with fewer values than they have may be a choice that they force.
func (r *reader) derived(p *profile, chosen []*profile) bool {
	return p.levels > 2 && r.functionOf(p, chosen, p.levels)
}

// functionOf reports whether up to three of the parameters, with at most so many levels each, determine a column.
func (r *reader) functionOf(p *profile, chosen []*profile, levels int) bool {
	rows := make([]int, r.rows())
	for row := range rows {
		rows[row] = row
	}
	rows = spread(rows, append(slices.Clone(chosen), p))
	smaller := slices.DeleteFunc(slices.Clone(chosen), func(o *profile) bool { return o.levels > levels })
	smaller = p.closest(smaller, rows)
	var search func(from int, by []*profile) bool
	search = func(from int, by []*profile) bool {
		if len(by) > 0 && determines(by, p, rows) {
			return true
		}
		for i := from; i < len(smaller) && len(by) < 3; i++ {
			if search(i+1, append(by, smaller[i])) {
				return true
			}
		}
		return false
	}
	return search(0, nil)
}

// closest keeps the mostInputs columns whose ranks move most with this one's.
func (p *profile) closest(others []*profile, rows []int) []*profile {
	if len(others) <= mostInputs {
		return others
	}
	ranks := func(of *profile) []float64 {
		v := make([]float64, len(rows))
		for i, row := range rows {
			v[i] = float64(of.level[row])
		}
		return v
	}
	own, closeness := ranks(p), map[*profile]float64{}
	for _, o := range others {
		closeness[o] = math.Abs(stat.Correlation(own, ranks(o), nil))
	}
	slices.SortStableFunc(others, func(a, b *profile) int { return cmp.Compare(closeness[b], closeness[a]) })
	return others[:mostInputs]
}

// determines reports whether rows that agree in some columns always agree in another, and too often for an accident.
func determines(by []*profile, p *profile, rows []int) bool {
	seen := map[[3]int]int{}
	var repeats []int
	for _, row := range rows {
		var key [3]int
		for i, o := range by {
			key[i] = o.level[row]
		}
		if first, ok := seen[key]; !ok {
			seen[key] = row
		} else if p.level[first] != p.level[row] {
			return false
		} else {
			repeats = append(repeats, row)
		}
	}
	if len(repeats) < len(seen) {
		return false
	}
	uses := make([]float64, p.levels)
	for _, row := range rows {
		uses[p.level[row]]++
	}
	surprise := 0.0
	for _, row := range repeats {
		surprise -= math.Log(uses[p.level[row]] / float64(len(rows)))
	}
	return surprise > 20
}

// splits reports whether a column tells apart many rows that agree in all the parameters so far.
func (r *reader) splits(p *profile, chosen []*profile) bool {
	without, with := map[string]bool{}, map[string]bool{}
	point := make(space.Point, len(chosen)+1)
	for row := range r.rows() {
		for i, o := range chosen {
			point[i] = o.level[row]
		}
		point[len(chosen)] = p.level[row]
		without[point[:len(chosen)].Key()], with[point.Key()] = true, true
	}
	return 5*len(with) >= 6*len(without)
}
