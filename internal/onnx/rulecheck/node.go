package rulecheck

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// node draws a node's first operand, then its attributes, and then the other operands to fit.
func (s *sampler) node(d *draw, t *rewrite.Term, wish []int64) ([]int64, bool) {
	op, name := s.chosen(d, t), pick(s, t.Ops...)
	if op != nil {
		name = op.Op
	}
	spec, _ := form.Lookup(name)
	args := t.Args[:s.present(d, t, spec.Least)]
	if len(args) < spec.Least {
		return nil, false
	}
	// A node has less freedom than a variable, so it goes first where the order is free.
	first := 0
	if len(spec.Attrs) == 0 && name != "MatMul" && name != "PRelu" {
		first = max(0, slices.IndexFunc(args, func(a *rewrite.Term) bool { return a.Kind == rewrite.OpTerm }))
	}
	x, ok := s.term(d, args[first], s.firstWish(name, op, len(args), wish))
	if !ok {
		return nil, false
	}
	operands, ranks := make([][]int64, len(args)), slices.Repeat([]int{len(x)}, len(args))
	operands[first] = x
	if op == nil {
		op = s.pinned(d, t, s.attributes(name, x, wish), ranks)
	}
	op, err := form.Complete(op, ranks...)
	if err != nil {
		return nil, false
	}
	d.Nodes[t] = rewrite.Normal{Op: op, Ranks: ranks}
	for i, arg := range args {
		if i == first {
			continue
		}
		if operands[i], ok = s.term(d, arg, s.laterWish(op, i, x, operands[1], wish)); !ok {
			return nil, false
		}
		ranks[i] = len(operands[i])
	}
	for i, arg := range args {
		if arg.Must == "scalar" && !s.scalarAmong(args, operands, i) {
			return nil, false
		}
	}
	dims, err := form.Shape(op, operands...)
	effort := work(op, operands, dims)
	d.work += effort
	return dims, err == nil && effort <= maxWork
}

// maxWork bounds the time to evaluate one node to about a second.
const maxWork = 1 << 25

// work counts the steps of evaluating a node that is valid.
func work(op *graph.Node, operands [][]int64, dims []int64) int64 {
	each := op.Ints("kernel_shape")
	switch {
	case dims == nil:
	case op.Is("MatMul", "Gemm"):
		each = operands[0][len(operands[0])-1-int(op.Int("transA", 0)):][:1]
	case op.Is("Conv", "ConvTranspose"):
		each = append([]int64{operands[0][1] / op.Int("group", 1)}, operands[1][2:]...)
	}
	return count(slices.Concat(dims, each))
}

// scalarAmong says what the engine means by ?x:scalar.
func (s *sampler) scalarAmong(args []*rewrite.Term, operands [][]int64, i int) bool {
	rank := 0
	for j, dims := range operands {
		if s.leafOf[args[j]] != s.leafOf[args[i]] {
			rank = max(rank, len(dims))
		}
	}
	return count(operands[i]) == 1 && len(operands[i]) <= rank
}

// chosen returns the operator that a node, or another with its label, already has.
func (s *sampler) chosen(d *draw, t *rewrite.Term) *graph.Node {
	for _, other := range s.nodes {
		if n, ok := d.Nodes[other]; ok && (other == t || t.Name != "" && other.Name == t.Name && !t.Swaps()) {
			return n.Op
		}
	}
	return nil
}

// present decides which of the last inputs are omitted, and counts the others.
func (s *sampler) present(d *draw, t *rewrite.Term, least int) int {
	n := len(t.Args)
	for ; n > 0 && t.Args[n-1].Optional; n-- {
		key := s.leafOf[t.Args[n-1]].key
		if dims, bound := d.dims[key]; dims != nil || !bound && (n <= least || s.chance(0.6)) {
			break
		}
		d.bind(key, nil)
	}
	if slices.ContainsFunc(t.Args[:n], func(arg *rewrite.Term) bool {
		if arg.Kind == rewrite.OpTerm {
			return false
		}
		dims, bound := d.dims[s.leafOf[arg].key]
		return bound && dims == nil
	}) {
		return 0
	}
	return n
}

// pinned gives an operator the attributes that the law states for it, as far as they are known yet.
func (s *sampler) pinned(d *draw, t *rewrite.Term, op *graph.Node, ranks []int) *graph.Node {
	stated := *t
	for _, c := range s.law.Conditions {
		if c.Relation == "=" && c.Left.Kind == "attribute" && c.Left.Name == t.Name {
			stated.Stated = append(slices.Clip(stated.Stated), rewrite.Stated{Name: c.Left.Attr, Value: c.Right})
		}
	}
	if stated.Stated == nil && !t.Swaps() {
		return op
	}
	if restated, err := s.law.Restate(&stated, op, d.Site, ranks); err == nil {
		return restated
	}
	return op
}

// firstWish guesses the first operand from which an operator gives a shape. Op may be nil.
func (s *sampler) firstWish(name string, op *graph.Node, operands int, wish []int64) []int64 {
	x := append([]int64{}, wish...)
	switch name {
	case "MatMul":
		if s.chance(0.12) {
			return s.shape(1)
		}
		if len(x) < 2 || s.chance(0.08) {
			return append(s.weaken(x[:pick(s, len(x), max(0, len(x)-1))]), s.size())
		}
		return append(s.weaken(x[:len(x)-2]), x[len(x)-2], s.size())
	case "Gemm":
		return []int64{s.ranked(x, 2)[0], s.size()}
	case "Conv", "ConvTranspose", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool":
		if len(x) < 3 {
			x = s.ranked(x, pick(s, 3, 3, 4, 4, 4, 5))
		}
		for axis := 1; axis < len(x) && s.chance(0.4); axis++ {
			x[axis] = s.size()
		}
	case "Transpose":
		if op != nil && len(op.Ints("perm")) == len(x) {
			for i, from := range op.Ints("perm") {
				x[from] = wish[i]
			}
		}
	case "Squeeze":
		return s.widened(x, op, func() int64 { return 1 })
	case "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd":
		if op != nil && op.Int("keepdims", 1) == 0 || op == nil && s.chance(0.3) {
			return s.widened(x, op, s.size)
		}
	case "Unsqueeze":
		if op == nil {
			return x[min(1, len(x)):]
		}
		for _, axis := range slices.Backward(op.Ints("axes")) {
			x = slices.Delete(x, min(int(axis), len(x)), min(int(axis)+1, len(x)))
		}
	case "Reshape", "Flatten":
		return s.factors(count(x), pick(s, 1, 2, 3, 4))
	case "Concat", "PRelu":
	default:
		if operands > 1 {
			return s.weaken(x)
		}
	}
	return x
}

// widened puts back the axes that an operator removes.
func (s *sampler) widened(x []int64, op *graph.Node, size func() int64) []int64 {
	axes := []int64{s.Int64N(int64(len(x) + 1))}
	if op != nil {
		axes = op.Ints("axes")
	}
	for _, axis := range axes {
		x = slices.Insert(x, min(int(axis), len(x)), size())
	}
	return x
}

// laterWish guesses operand i from the first, x, and the second.
func (s *sampler) laterWish(op *graph.Node, i int, x, second, wish []int64) []int64 {
	switch op.Op {
	case "MatMul":
		if x = s.ranked(x, max(1, len(x))); s.chance(0.12) {
			return x[len(x)-1:]
		}
		batch := s.partner(x[:max(0, len(x)-2)], wish[:max(0, len(wish)-min(2, len(x)))])
		return append(batch, x[len(x)-1], s.ranked(wish, 1)[0])
	case "Gemm":
		flipA, flipB := op.Int("transA", 0), op.Int("transB", 0)
		if x = s.ranked(x, 2); i == 2 {
			return s.weaken([]int64{x[flipA], s.ranked(second, 2)[1-flipB]})
		}
		b := slices.Repeat(s.ranked(wish, 1), 2)
		b[flipB] = x[1-flipA]
		return b
	case "Conv", "ConvTranspose":
		return s.filter(op, i, x, second, wish)
	case "Concat":
		part := slices.Clone(x)
		if s.chance(0.7) {
			part[op.Int("axis", 0)] = s.size()
		}
		return part
	case "PRelu":
		return s.weaken(x)
	}
	return s.partner(x, wish)
}

// filter guesses a convolution's weight, or its bias.
func (s *sampler) filter(op *graph.Node, i int, x, weight, wish []int64) []int64 {
	group, transposed := op.Int("group", 1), op.Op == "ConvTranspose"
	if i == 2 {
		if weight = s.ranked(weight, len(x)); transposed {
			return []int64{weight[1] * group}
		}
		return weight[:1]
	}
	each := s.size()
	if len(wish) == len(x) && wish[1]%group == 0 && s.chance(0.7) {
		each = wish[1] / group
	}
	w := []int64{each * group, max(1, x[1]/group)}
	if transposed {
		w = []int64{x[1], each}
	}
	return append(w, s.kernel(x)...)
}

func (s *sampler) kernel(x []int64) (kernel []int64) {
	pointwise := s.chance(s.plain / 2)
	for _, size := range x[min(2, len(x)):] {
		if kernel = append(kernel, 1); !pointwise {
			kernel[len(kernel)-1] = min(s.small(1), size+s.Int64N(2))
		}
	}
	return kernel
}

// small draws an attribute of a window.
func (s *sampler) small(least int64) int64 {
	if s.chance(0.1) {
		return max(least, s.anySize())
	}
	return least + pick[int64](s, 0, 0, 1, 1, 2)
}

// smalls draws a list of them, which may be the default.
func (s *sampler) smalls(name string, length int, least int64) graph.Attr {
	values := slices.Repeat([]int64{least}, max(length, 0))
	if !s.chance(s.plain) {
		for i := range values {
			values[i] = s.small(least)
		}
	}
	return graph.Ints(name, values...)
}

func (s *sampler) divisor(n int64) int64 {
	d := 1 + s.Int64N(n)
	for n%d != 0 {
		d--
	}
	return d
}

// factors draws a shape with n elements.
func (s *sampler) factors(n int64, rank int) []int64 {
	dims := make([]int64, rank)
	for i, axis := range s.Perm(rank) {
		if dims[axis] = n; i < rank-1 {
			dims[axis] = s.divisor(n)
		}
		n /= dims[axis]
	}
	return dims
}

// subset draws some of the axes, most often one.
func (s *sampler) subset(axes []int64) []int64 {
	s.Shuffle(len(axes), func(i, j int) { axes[i], axes[j] = axes[j], axes[i] })
	return axes[:min(len(axes), pick(s, 1, 1+s.IntN(len(axes)+1)))]
}

// real draws a floating-point attribute.
func (s *sampler) real(a graph.Attr) graph.Attr {
	switch {
	case s.chance(s.plain / 2):
		return a
	case len(s.numbers) > 0 && s.chance(0.3):
		return graph.Float(a.Name, pick(s, s.numbers...)*pick(s, 1, 1, 0.999, 1.001, 2, -1))
	}
	return graph.Float(a.Name, pick(s, -2, -1, -0.5, 0, 0, 0.1, 0.25, 0.5, 1, 1, 2, 6))
}

// attributes draws every attribute of an operator whose first operand is x.
func (s *sampler) attributes(name string, x, wish []int64) *graph.Node {
	spec, _ := form.Lookup(name)
	op, rank := &graph.Node{Op: name}, len(x)
	for _, a := range spec.Attrs {
		switch a.Name {
		case "alpha", "beta", "min", "max":
			a = s.real(a)
		case "keepdims", "transA", "transB", "count_include_pad":
			if !s.chance(s.plain / 2) {
				a = graph.Int(a.Name, s.Int64N(2))
			}
		case "axis":
			if a = graph.Int(a.Name, int64(s.IntN(max(rank, 1)))); name == "Flatten" {
				a.Ints[0] = int64(s.IntN(rank + 1))
			}
		case "axes":
			a = graph.Ints(a.Name, s.subset(s.candidates(name, x))...)
		case "perm":
			a.Ints = tensor.Span(0, int64(rank))
			s.Shuffle(rank, func(i, j int) { a.Ints[i], a.Ints[j] = a.Ints[j], a.Ints[i] })
		case "kernel_shape":
			a.Ints = s.kernel(x)
		case "strides", "dilations":
			a = s.smalls(a.Name, rank-2, 1)
		case "pads", "output_padding":
			a = s.padding(op, a.Name, rank)
		case "group":
			if rank > 1 && !s.chance(s.plain) {
				a = graph.Int(a.Name, pick(s, x[1], s.divisor(x[1])))
			}
		case "shape":
			a.Ints = s.target(x, wish)
		case "starts", "ends", "steps", "indices":
			a = s.positions(op, a.Name, x)
		}
		op.Attrs = append(op.Attrs, a)
	}
	return op
}

// candidates lists the axes that an operator may name.
func (s *sampler) candidates(name string, x []int64) []int64 {
	axes := tensor.Span(0, int64(len(x)))
	switch name {
	case "Squeeze":
		return slices.DeleteFunc(axes, func(axis int64) bool { return x[axis] != 1 })
	case "Unsqueeze":
		return tensor.Span(0, int64(len(x)+pick(s, 1, 1, 2)))
	}
	return axes
}

func (s *sampler) padding(op *graph.Node, name string, rank int) graph.Attr {
	length, bounds := 2*(rank-2), op.Ints("kernel_shape")
	if op.Op == "Pad" {
		length = 2 * rank
	} else if name == "output_padding" {
		length, bounds = rank-2, op.Ints("strides")
	}
	a := s.smalls(name, length, 0)
	for i := range a.Ints {
		if bounds != nil {
			a.Ints[i] = min(a.Ints[i], bounds[i%len(bounds)]-1)
		} else if op.Op == "Pad" && s.chance(0.5) {
			a.Ints[i] = 0
		}
	}
	return a
}

// target draws the shape of a Reshape, with the 0 and -1 that exporters write.
func (s *sampler) target(x, wish []int64) []int64 {
	dims := slices.Clone(wish)
	if count(dims) != count(x) || s.chance(0.3) {
		dims = s.factors(count(x), pick(s, 1, 2, 2, 3, 3, 4, 5))
	}
	for i := range min(len(dims), len(x)) {
		if dims[i] == x[i] && s.chance(0.3) {
			dims[i] = 0
		}
	}
	if len(dims) > 0 && s.chance(0.4) {
		dims[s.IntN(len(dims))] = -1
	}
	return dims
}

// positions draws an attribute of a Slice or a Gather, whose axes are drawn.
func (s *sampler) positions(op *graph.Node, name string, x []int64) graph.Attr {
	a := graph.Ints(name)
	if len(x) == 0 {
		return a
	}
	if name == "indices" {
		size := x[op.Int("axis", 0)]
		for range pick(s, 1, 1, 2, 3, size) {
			a.Ints = append(a.Ints, s.Int64N(size)-pick(s, 0, 0, size))
		}
		if len(a.Ints) == 1 && s.chance(0.7) {
			a.Kind = graph.KindInt
		}
		return a
	}
	for i, axis := range op.Ints("axes") {
		size, v := x[axis], int64(1)
		switch {
		case name == "starts":
			v = pick(s, 0, s.Int64N(size), s.Int64N(size), -1-s.Int64N(size+1))
		case name == "ends":
			start := max(0, op.Ints("starts")[i]+size) % size
			v = start + 1 + s.Int64N(size-start)
			v = pick(s, v, v, v, math.MaxInt64, size+1, min(v-size, -1))
		case !s.chance(s.plain):
			v = s.small(1)
		}
		a.Ints = append(a.Ints, v)
	}
	return a
}
