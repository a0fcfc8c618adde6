package rulecheck

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// A draw is one valid instance of a pattern that meets the law's conditions.
type draw struct {
	rewrite.Site
	// dims holds the shape of each leaf, by its key; nil is an omitted input.
	dims map[string][]int64
	// largest is the number of elements of the largest value, and total that of all.
	largest, total int64
	work           int64
}

func newDraw() *draw {
	return &draw{
		Site: rewrite.Site{Shapes: map[string]graph.Shape{}, Nodes: map[*rewrite.Term]rewrite.Normal{}},
		dims: map[string][]int64{},
	}
}

func (d *draw) clone() *draw {
	return &draw{Site: rewrite.Site{Shapes: maps.Clone(d.Shapes), Nodes: maps.Clone(d.Nodes)}, dims: maps.Clone(d.dims)}
}

func (d *draw) bind(key string, dims []int64) {
	if d.dims[key] = dims; dims == nil {
		delete(d.Shapes, key)
	} else {
		d.Shapes[key] = graph.FixedShape(dims...)
	}
}

func (d *draw) unbind(key string) {
	delete(d.dims, key)
	delete(d.Shapes, key)
}

// A leaf is a variable, a number or a _ of the pattern.
type leaf struct {
	*rewrite.Term
	key             string
	typ             tensor.Type
	constant, above bool // above zero
}

// sampler draws instances of a law's pattern. Half are built afresh, each
// operand to fit those before it; the others are earlier ones with a change,
// which finds the odd shapes that lie next to the usual ones.
type sampler struct {
	*rand.Rand
	law    *rewrite.Law
	leaves []*leaf
	leafOf map[*rewrite.Term]*leaf
	nodes  []*rewrite.Term
	// numbers holds every number that the law mentions, and counts the whole ones
	// that may be sizes. A law is most likely to be wrong next to them.
	numbers []float64
	counts  []int64
	// limit bounds the elements of any one value.
	limit int64
	// sizes, unless nil, are the only ones to draw.
	sizes []int64

	pool []*draw
	// palette holds the sizes of the attempt in progress, and plain is how
	// likely each of its attributes is to have its default.
	palette []int64
	plain   float64
}

const (
	usualLimit = 256
	// maxLimit is reached only when the conditions allow nothing smaller.
	maxLimit = 1 << 18
	// maxCount is the largest integer that sizes are drawn around.
	maxCount = 10_000
	// patience is the number of failed attempts after which the limit is raised.
	patience = 4000
)

func newSampler(law *rewrite.Law, seed uint64) *sampler {
	s := &sampler{Rand: rand.New(rand.NewPCG(seed, 6)), law: law, leafOf: map[*rewrite.Term]*leaf{}, limit: usualLimit}
	for t := range law.Pattern.All() {
		if t.Kind == rewrite.OpTerm {
			s.addNode(t)
		}
	}
	s.noteNumbers()
	return s
}

func (s *sampler) addNode(t *rewrite.Term) {
	s.nodes = append(s.nodes, t)
	spec, _ := form.Lookup(t.Ops[0])
	for i, arg := range t.Args {
		if arg.Kind == rewrite.OpTerm {
			continue
		}
		key := arg.Name
		if arg.Kind != rewrite.VarTerm {
			key = "#" + strconv.Itoa(len(s.leaves))
		}
		at := slices.IndexFunc(s.leaves, func(l *leaf) bool { return l.key == key })
		if at < 0 {
			at, s.leaves = len(s.leaves), append(s.leaves, &leaf{Term: arg, key: key, typ: spec.Operand(i)})
		}
		l := s.leaves[at]
		l.constant, l.above = l.constant || arg.Must != "", l.above || arg.Must == "positive"
		s.leafOf[arg] = l
	}
}

func (s *sampler) chance(p float64) bool { return s.Float64() < p }

func pick[T any](s *sampler, choices ...T) T { return choices[s.IntN(len(choices))] }

var errUnexercised = errors.New("no shapes were found on which its pattern is valid and its conditions hold, so it cannot be verified; " +
	"check that the conditions agree with each other and with the operators, at ranks up to " + strconv.Itoa(form.MaxRank) + " and small sizes")

// next returns another instance, which may repeat an earlier one.
func (s *sampler) next() (*draw, error) {
	for failed := 1; ; failed++ {
		if d := s.attempt(); d != nil {
			s.pool = append(s.pool, d)
			return d, nil
		}
		if failed%patience == 0 && len(s.pool) > 0 {
			return pick(s, s.pool...), nil
		}
		if failed%patience == 0 {
			if s.limit >= maxLimit {
				return nil, errUnexercised
			}
			s.limit *= 4
		}
	}
}

// freshTries is how often a new instance is attempted for each changed one, which succeeds more often.
const freshTries = 3

func (s *sampler) attempt() *draw {
	s.palette, s.plain = s.palette[:0], pick(s, 0.1, 0.5, 0.9)
	for range pick(s, 1, 2, 3, 5, 5) {
		s.palette = append(s.palette, s.anySize())
	}
	d := newDraw()
	if len(s.pool) > 0 && s.IntN(1+freshTries) == 0 {
		d = pick(s, s.pool...).clone()
		for changes := 1; changes == 1 || s.chance(0.4); changes++ {
			s.change(d)
		}
	} else if s.sizes != nil && s.chance(0.7) {
		s.bindBlindly(d)
	}
	if !s.complete(d) {
		return nil
	}
	if !s.law.Admits(d.Site) {
		// A condition may name a node or a variable that was drawn after the one it restricts.
		for _, l := range s.leaves {
			if dims := d.dims[l.key]; dims != nil {
				d.bind(l.key, s.obey(d, l.key, dims))
			}
		}
		for _, t := range s.nodes {
			n := d.Nodes[t]
			d.Nodes[t] = rewrite.Normal{Op: s.pinned(d, t, n.Op, n.Ranks), Ranks: n.Ranks}
		}
		if !s.complete(d) || !s.law.Admits(d.Site) {
			return nil
		}
	}
	return d
}

// complete draws what an instance lacks, and reports whether the pattern is then valid.
func (s *sampler) complete(d *draw) bool {
	d.largest, d.total, d.work = 0, 0, 0
	_, ok := s.term(d, s.law.Pattern, s.shape(pick(s, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5)))
	return ok
}

func (s *sampler) anySize() int64 {
	if s.sizes != nil {
		return pick(s, s.sizes...)
	}
	if len(s.counts) > 0 && s.chance(0.25) {
		n := pick(s, s.counts...)
		return pick(s, n-1, n, n, n+1, 2*n)
	}
	return pick[int64](s, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7)
}

func (s *sampler) size() int64 {
	if s.chance(0.15) {
		return 1
	}
	return pick(s, s.palette...)
}

// shape draws sizes, and shrinks some until the whole is well within the limit.
func (s *sampler) shape(rank int) []int64 {
	dims := make([]int64, rank)
	for i := range dims {
		dims[i] = s.size()
	}
	for count(dims) > s.limit/2 {
		i := s.IntN(rank)
		dims[i] = min(dims[i], 1+s.Int64N(2))
	}
	return dims
}

// count is the number of elements, or more than any limit if that would overflow.
func count(dims []int64) int64 {
	n := 1.0
	for _, d := range dims {
		n *= float64(d)
	}
	return int64(min(n, 1<<50))
}

// change alters an instance a little, or forgets a part so that it is drawn again.
func (s *sampler) change(d *draw) {
	l := pick(s, s.leaves...)
	dims := slices.Clone(d.dims[l.key])
	switch kind := s.IntN(8); {
	case kind == 0:
		t := pick(s, s.nodes...)
		maps.DeleteFunc(d.Nodes, func(other *rewrite.Term, _ rewrite.Normal) bool {
			return other == t || t.Name != "" && other.Name == t.Name
		})
	case kind == 1 || len(dims) == 0:
		d.unbind(l.key)
	case kind == 2:
		d.bind(l.key, dims[pick(s, 1, 1+s.IntN(len(dims))):])
	case kind == 3:
		d.bind(l.key, append([]int64{s.size()}, dims...))
	case kind == 4:
		s.resize(d, pick(s, dims...), s.size())
	default:
		axis := s.IntN(len(dims))
		dims[axis] = pick(s, 1, 1, s.size(), dims[axis]+1, pick(s, dims...))
		d.bind(l.key, dims)
	}
}

// resize changes a size wherever it occurs, which keeps equal sizes equal.
func (s *sampler) resize(d *draw, from, to int64) {
	for key, dims := range d.dims {
		dims = slices.Clone(dims)
		for i, n := range dims {
			if n == from {
				dims[i] = to
			}
		}
		d.bind(key, dims)
	}
}

// term draws what is unbound in a term, aiming at a shape, and returns the shape that it has.
func (s *sampler) term(d *draw, t *rewrite.Term, wish []int64) (dims []int64, ok bool) {
	if t.Kind == rewrite.OpTerm {
		dims, ok = s.node(d, t, wish)
	} else {
		key := s.leafOf[t].key
		if dims, ok = d.dims[key]; !ok {
			if t.Must == "scalar" {
				wish = slices.Repeat([]int64{1}, pick(s, 0, s.IntN(len(wish)+1)))
			}
			dims, ok = s.obey(d, key, wish), true
			d.bind(key, dims)
		}
	}
	d.largest, d.total = max(d.largest, count(dims)), d.total+count(dims)
	return dims, ok && len(dims) <= form.MaxRank && d.largest <= s.limit
}

// obey bends a variable's shape towards the conditions that name it.
func (s *sampler) obey(d *draw, key string, dims []int64) []int64 {
	dims = append([]int64{}, dims...)
	for _, c := range s.law.Conditions {
		switch {
		case c.Relation == "=":
			dims = s.equate(d, key, s.equate(d, key, dims, c.Left, c.Right), c.Right, c.Left)
		case c.Relation == "within" && c.Left.Name == key && d.dims[c.Right.Name] != nil:
			if !form.Within(graph.FixedShape(dims...), d.Shapes[c.Right.Name]) {
				dims = s.weaken(d.dims[c.Right.Name])
			}
		case c.Relation == "flat" && c.Left.Name == key:
			axes, rank, _ := s.law.Axes(c.Right.Name, d.Site)
			for _, axis := range axes {
				if own := int(axis) - (rank - len(dims)); own >= 0 {
					dims[own] = 1
				}
			}
		}
	}
	return dims
}

// equate makes e, if it is a function of the variable, equal to other.
func (s *sampler) equate(d *draw, key string, dims []int64, e, other *rewrite.Expr) []int64 {
	if len(e.Args) == 0 || e.Args[0].Kind != "variable" || e.Args[0].Name != key {
		return dims
	}
	values, ok := s.law.Sizes(other, d.Site)
	if e.Kind == "rank" && len(values) == 1 && values[0] >= 0 && values[0] <= form.MaxRank {
		return s.ranked(dims, int(values[0]))
	}
	if !ok || slices.ContainsFunc(values, func(n int64) bool { return n < 1 }) {
		return dims
	}
	var axes []int64
	switch e.Kind {
	case "shape":
		if len(values) != 1 || other.Kind != "number" {
			return values
		}
		axes = tensor.Span(0, int64(len(dims)))
	case "size":
		if len(dims) > 0 && len(values) == 1 && count(dims) != values[0] {
			dims = slices.Repeat([]int64{1}, len(dims))
			dims[s.IntN(len(dims))] = values[0]
		}
	case "kernel":
		axes = tensor.Span(2, int64(len(dims)))
	case "dim":
		axes, _ = s.law.Sizes(e.Args[1], d.Site)
	}
	for i, axis := range axes {
		if axis < 0 {
			axis += int64(len(dims))
		}
		if axis >= 0 && axis < int64(len(dims)) && len(values) > 0 {
			dims[axis] = values[i%len(values)]
		}
	}
	return dims
}

// ranked returns a copy of dims with leading axes dropped or added.
func (s *sampler) ranked(dims []int64, rank int) []int64 {
	return append(s.shape(max(0, rank-len(dims))), dims[max(0, len(dims)-rank):]...)
}

// weaken returns a shape that broadcasts to dims.
func (s *sampler) weaken(dims []int64) []int64 {
	dims = append([]int64{}, dims...)
	if s.chance(0.45) {
		return dims
	}
	for i := range dims {
		if s.chance(0.35) {
			dims[i] = 1
		}
	}
	return dims[pick(s, 0, s.IntN(len(dims)+1)):]
}

// partner returns a shape that broadcasts with dims, towards wish if it can.
func (s *sampler) partner(dims, wish []int64) []int64 {
	both, ok := form.Broadcast(dims, wish)
	if !ok {
		both = dims
	}
	return s.weaken(both)
}
