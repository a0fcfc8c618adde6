package surrogate

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
)

// quantity is something that a tree may split on: a sum of columns. Sums and
// differences of logarithms are products and ratios, such as the threads of a block.
type quantity struct {
	terms []column
	cuts  []float64 // fewer than 128, which leaves a byte's top bit for comparing
}

func (q quantity) at(s Site) (sum float64) {
	for _, t := range q.terms {
		sum += t.values[s.level(t.axis)]
	}
	return sum
}

// binner has the plain quantities first, and then the derived ones.
type binner struct {
	quantities []quantity
	plain      int
}

const mostDerived = 160

func newBinner(e *encoder, sites []Site, rng *rand.Rand) *binner {
	if len(sites) > 2048 {
		sites = pick(sites, rng.Perm(len(sites))[:2048])
	}
	b := &binner{}
	for _, g := range e.groups {
		if g.aspect == steps {
			continue
		}
		for _, c := range e.columns[g.from:g.to] {
			b.add(sites, 100, c)
		}
	}
	b.plain = len(b.quantities)

	var derived [][]column
	for i, f := range e.factors {
		inverse := column{f.axis, table(len(f.values), func(l int) float64 { return -f.values[l] })}
		for _, other := range e.factors[:i] {
			derived = append(derived, []column{other, f}, []column{other, inverse})
		}
	}
	rng.Shuffle(len(derived), func(i, j int) { derived[i], derived[j] = derived[j], derived[i] })
	derived = derived[:min(len(derived), mostDerived*3/4)]
	if n := len(e.factors); n > 2 {
		derived = append(derived, e.factors)
		for range min(mostDerived/4, 4*(n-3)) {
			derived = append(derived, pick(e.factors, rng.Perm(n)[:3+rng.IntN(2)]))
		}
	}
	for _, terms := range derived {
		b.add(sites, 24, terms...)
	}
	return b
}

func (b *binner) add(sites []Site, bins int, terms ...column) {
	q := quantity{terms: terms}
	values := table(len(sites), func(i int) float64 { return q.at(sites[i]) })
	slices.Sort(values)
	for i := 1; i < len(values); i++ {
		// Equal products differ in their logarithms' last bits.
		if values[i]-values[i-1] > 1e-9 {
			q.cuts = append(q.cuts, (values[i-1]+values[i])/2)
		}
	}
	if all := q.cuts; len(all) > bins {
		q.cuts = table(bins, func(i int) float64 { return all[(2*i+1)*len(all)/(2*bins)] })
	}
	if len(q.cuts) > 0 {
		b.quantities = append(b.quantities, q)
	}
}

// bin has a column of bytes for each quantity, padded to whole words.
func (b *binner) bin(sites []Site) [][]uint8 {
	return table(len(b.quantities), func(f int) []uint8 {
		q, bins := b.quantities[f], make([]uint8, padded(len(sites)))
		for i, s := range sites {
			at, _ := slices.BinarySearch(q.cuts, q.at(s))
			bins[i] = uint8(at)
		}
		return bins
	})
}

func padded(n int) int { return (n + 7) &^ 7 }

// tree asks the same question at every node of a level. Such oblivious trees
// overfit less on few rows, and are evaluated for eight sites at a time.
type tree struct {
	splits []split
	leaves []float32
}

// split asks whether a quantity's bin exceeds cut.
type split struct{ quantity, cut int }

// descend takes every site one level down.
func (s split) descend(leaf []uint8, bins [][]uint8) {
	const ones = 0x0101010101010101
	column, lift := bins[s.quantity], uint64(127-s.cut)*ones
	for i := 0; i < len(leaf); i += 8 {
		above := (binary.LittleEndian.Uint64(column[i:]) + lift) >> 7 & ones
		binary.LittleEndian.PutUint64(leaf[i:], binary.LittleEndian.Uint64(leaf[i:])<<1|above)
	}
}

// forest is a boosted sum of trees.
type forest struct {
	base  float32
	trees []tree
}

func (f *forest) predict(bins [][]uint8, n int) []float32 {
	out, leaf := slices.Repeat([]float32{f.base}, n), make([]uint8, padded(n))
	for _, t := range f.trees {
		clear(leaf)
		for _, s := range t.splits {
			s.descend(leaf, bins)
		}
		for i := range out {
			out[i] += t.leaves[leaf[i]]
		}
	}
	return out
}

// loss is what a learner minimizes.
type loss int

const (
	huber loss = iota
	logistic
)

// slopes are the negated gradient and the curvature, for one row or summed over many.
type slopes struct{ g, h float32 }

func (l loss) slopes(y, predicted float32) slopes {
	if l == huber {
		return slopes{max(-1, min(1, y-predicted)), 1}
	}
	p := float32(sigmoid(float64(predicted)))
	return slopes{y - p, p * (1 - p)}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

const (
	leafPenalty  = 2.0
	treeRate     = 0.08
	splitRows    = 1500 // about how many rows choose a tree's splits
	plainTried   = 10
	derivedTried = 8
)

// boost fits a forest to the given rows.
func (b *binner) boost(ctx context.Context, bins [][]uint8, y []float32, rows []int, l loss, rng *rand.Rand) *forest {
	f, sum := &forest{}, 0.0
	for _, r := range rows {
		sum += float64(y[r])
	}
	f.base = float32(sum / float64(len(rows)))
	rate, penalty := float32(treeRate), float32(leafPenalty)
	if l == logistic {
		f.base = float32(math.Log((sum + 0.5) / (float64(len(rows)) - sum + 0.5)))
		rate, penalty = 1.5*rate, penalty/2
	}
	if len(b.quantities) == 0 {
		return f
	}
	depth := max(2, min(7, int(math.Log2(float64(len(rows)))*0.6)))
	count := min(600, 100+int(7*math.Sqrt(float64(len(rows)))))
	predicted, leaf := slices.Repeat([]float32{f.base}, len(y)), make([]uint8, padded(len(y)))
	all := make([]slopes, len(rows))
	s := splitter{penalty: penalty, histogram: make([]slopes, 128<<(depth-1))}
	for ; count > 0 && ctx.Err() == nil; count-- {
		for i, r := range rows {
			all[i] = l.slopes(y[r], predicted[r])
		}
		s.sample(rows, all, rng)
		clear(leaf)
		t := tree{leaves: make([]float32, 1<<depth)}
		for level := range depth {
			best := s.best(b, bins, leaf, 1<<level, rng)
			best.descend(leaf, bins)
			t.splits = append(t.splits, best)
		}
		sums := make([]slopes, len(t.leaves))
		for i, r := range rows {
			sums[leaf[r]].g += all[i].g
			sums[leaf[r]].h += all[i].h
		}
		for i, sum := range sums {
			t.leaves[i] = rate * sum.g / (sum.h + penalty)
		}
		for _, r := range rows {
			predicted[r] += t.leaves[leaf[r]]
		}
		f.trees = append(f.trees, t)
	}
	return f
}

// splitter searches a sample of the rows for splits.
type splitter struct {
	penalty   float32
	rows      []int
	slopes    []slopes
	histogram []slopes
}

// sample favours the rows that are still predicted badly, and weights them back.
// That keeps the few feasible rows of a log that is mostly failures.
func (s *splitter) sample(rows []int, all []slopes, rng *rand.Rand) {
	s.rows, s.slopes = s.rows[:0], s.slopes[:0]
	size := func(x slopes) float32 { return max(x.g, -x.g) + x.h/4 + 1e-6 }
	var total float32
	for _, x := range all {
		total += size(x)
	}
	scale := min(splitRows, 0.8*float32(len(rows))) / total
	for i, x := range all {
		if p := min(1, scale*size(x)); rng.Float32() < p {
			s.rows, s.slopes = append(s.rows, rows[i]), append(s.slopes, slopes{x.g / p, x.h / p})
		}
	}
}

func (s *splitter) best(b *binner, bins [][]uint8, leaf []uint8, leaves int, rng *rand.Rand) (best split) {
	most := float32(-1)
	try := func(f int) {
		if cut, gain := s.scan(bins[f], leaf, len(b.quantities[f].cuts)+1, leaves); gain > most {
			best, most = split{f, cut}, gain
		}
	}
	for range min(b.plain, max(plainTried, b.plain/3)) {
		try(rng.IntN(b.plain))
	}
	for range min(len(b.quantities)-b.plain, derivedTried) {
		try(b.plain + rng.IntN(len(b.quantities)-b.plain))
	}
	return best
}

func (s *splitter) scan(bins, leaf []uint8, width, leaves int) (cut int, gain float32) {
	histogram := s.histogram[:width*leaves]
	clear(histogram)
	for i, r := range s.rows {
		cell := &histogram[int(leaf[r])*width+int(bins[r])]
		cell.g += s.slopes[i].g
		cell.h += s.slopes[i].h
	}
	var gains [128]float32
	for cells := range slices.Chunk(histogram, width) {
		var whole, left slopes
		for _, c := range cells {
			whole.g += c.g
			whole.h += c.h
		}
		if whole.h == 0 {
			continue
		}
		for i, c := range cells[:width-1] {
			left.g += c.g
			left.h += c.h
			right := whole.g - left.g
			gains[i] += left.g*left.g/(left.h+s.penalty) + right*right/(whole.h-left.h+s.penalty)
		}
	}
	for i, g := range gains[:width-1] {
		if g > gain {
			cut, gain = i, g
		}
	}
	return cut, gain
}
