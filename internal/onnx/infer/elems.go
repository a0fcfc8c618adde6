package infer

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxEagerInput bounds, in elements, the constants that Node computes with.
const maxEagerInput = 1024

// discrete reports whether Elems tracks tensors of this type.
func discrete(t tensor.Type) bool { return t == tensor.Int64 || t == tensor.Int32 || t == tensor.Bool }

// small reports whether a shape is fixed and has at most limit elements.
func small(s graph.Shape, limit int64) bool {
	n, ok := elementCount(s)
	return ok && n <= limit
}

// elementCount counts the elements of a fixed shape. It reports false if any
// product of its sizes could overflow, even when another size is 0.
func elementCount(s graph.Shape) (int64, bool) {
	n, bound := int64(1), int64(1)
	for _, d := range s {
		var ok bool
		if bound, ok = checkedMul(bound, max(d.N, 1)); !ok || !d.Known() || d.N < 0 || bound > 1<<55 {
			return 0, false
		}
		n *= d.N
	}
	return n, s != nil
}

// content works out the elements of short outputs, once their shapes are known.
func (c *call) content() {
	for _, v := range c.out {
		if !small(v.Shape, maxElems) {
			return
		}
	}
	if c.out[0].Const != nil {
		return
	}
	large := func(v graph.Info) bool { return v.Const != nil && v.Const.Len() > maxEagerInput }
	if !slices.ContainsFunc(c.args, large) {
		if values := c.evaluate(); values != nil {
			for i, t := range values {
				c.out[i].Const, c.out[i].Elems = t, nil
				if len(c.args) > 0 && c.args[0].Elems != nil {
					c.out[i].Elems = Elems(c.out[i])
				}
			}
			return
		}
	}
	if propagate := propagators[c.Op]; propagate != nil && discrete(c.out[0].Type) {
		propagate(c)
	}
	for i := range c.out {
		c.out[i] = conclude(c.out[i])
	}
}

// conclude wraps elements to their type, and makes a constant of them if all are known.
func conclude(v graph.Info) graph.Info {
	if v.Elems == nil || v.Const != nil {
		return v
	}
	if v.Type == tensor.Int32 {
		v.Elems = slices.Clone(v.Elems)
		for i, d := range v.Elems {
			if v.Elems[i].N = int64(int32(d.N)); v.Elems[i].N != d.N && !d.Known() {
				v.Elems[i] = unknown
			}
		}
	}
	if values, ok := graph.Shape(v.Elems).Sizes(); ok {
		dims, _ := v.Shape.Sizes()
		v.Const = tensor.FromInts(v.Type, values, dims...)
	} else if !slices.ContainsFunc(v.Elems, func(d graph.Dim) bool { return !isUnknown(d) }) {
		v.Elems = nil
	}
	return v
}

var propagators = byName(map[string]func(*call){
	"Reshape Flatten Squeeze Unsqueeze": func(c *call) { c.keepElems(c.in(0).Elems) },
	"Gather GatherElements Slice Split": func(c *call) { c.moveElems(1) },
	"Expand Tile Transpose":             func(c *call) { c.moveElems(1) },

	"Concat":         func(c *call) { c.moveElems(len(c.args)) },
	"Cast CastLike":  castElems,
	"ReduceProd":     productElems,
	"Add":            pairwise(Add),
	"Sub":            pairwise(sub),
	"Mul":            pairwise(Mul),
	"Div":            pairwise(div),
	"Mod":            pairwise(remainder),
	"Min":            pairwise(least),
	"Max":            pairwise(greatest),
	"Equal":          pairwise(equal),
	"Less":           pairwise(less),
	"Greater":        pairwise(func(a, b graph.Dim) graph.Dim { return less(b, a) }),
	"LessOrEqual":    pairwise(func(a, b graph.Dim) graph.Dim { return not(less(b, a)) }),
	"GreaterOrEqual": pairwise(func(a, b graph.Dim) graph.Dim { return not(less(a, b)) }),
	"And":            pairwise(Mul),
	"Or":             pairwise(func(a, b graph.Dim) graph.Dim { return not(Mul(not(a), not(b))) }),
	"Not":            mapping(1, func(v [3]graph.Dim) graph.Dim { return not(v[0]) }),
	"Neg":            mapping(1, func(v [3]graph.Dim) graph.Dim { return sub(zero, v[0]) }),
	"Abs":            mapping(1, func(v [3]graph.Dim) graph.Dim { return greatest(v[0], sub(zero, v[0])) }),
	"Where":          mapping(3, choose),
})

func (c *call) keepElems(elems []graph.Dim) {
	if Count(c.out[0].Shape).Is(int64(len(elems))) {
		c.out[0].Elems = elems
	}
}

// moveElems follows the elements of the first count inputs through a layout
// operator, by folding it over their positions in a table.
func (c *call) moveElems(count int) {
	if count > len(c.args) {
		return
	}
	var table []graph.Dim
	proxy := *c
	proxy.args, proxy.out = slices.Clone(c.args), slices.Clone(c.out)
	for i, v := range c.args[:count] {
		elems := Elems(v)
		if elems == nil {
			return
		}
		dims, _ := v.Shape.Sizes()
		positions := tensor.Span(int64(len(table)), int64(len(table)+len(elems)))
		proxy.args[i].Type, proxy.args[i].Const = tensor.Int64, tensor.FromInts(tensor.Int64, positions, dims...)
		table = append(table, elems...)
	}
	for i := range proxy.out {
		proxy.out[i].Type = tensor.Int64
	}
	for i, positions := range proxy.evaluate() {
		c.out[i].Elems = make([]graph.Dim, positions.Len())
		for j := range c.out[i].Elems {
			c.out[i].Elems[j] = table[positions.Int(j)]
		}
	}
}

func castElems(c *call) {
	elems := c.in(0).Elems
	if c.out[0].Type == tensor.Bool {
		elems = slices.Clone(elems)
		for i, d := range elems {
			elems[i] = not(equal(d, zero))
		}
	}
	c.keepElems(elems)
}

func productElems(c *call) {
	if elems := c.in(0).Elems; elems != nil {
		c.keepElems([]graph.Dim{Count(elems)})
	}
}

// mapping applies f to the broadcast elements of an operator's arity inputs.
func mapping(arity int, f func([3]graph.Dim) graph.Dim) func(*call) {
	return func(c *call) {
		if len(c.args) != arity {
			return
		}
		var inputs [3][]graph.Dim
		from := make([][]int64, arity)
		for i, v := range c.args {
			if inputs[i] = Elems(v); inputs[i] == nil {
				return
			}
			from[i], _ = v.Shape.Sizes()
		}
		dims, _ := c.out[0].Shape.Sizes()
		elems := make([]graph.Dim, tensor.Count(dims))
		eachBroadcast(dims, from, func(at int, sources []int) {
			var values [3]graph.Dim
			for i, source := range sources {
				values[i] = inputs[i][source]
			}
			elems[at] = f(values)
		})
		c.out[0].Elems = elems
	}
}

func pairwise(f func(a, b graph.Dim) graph.Dim) func(*call) {
	return mapping(2, func(v [3]graph.Dim) graph.Dim { return f(v[0], v[1]) })
}

// A boolean element is 0, 1 or Unknown.

func not(d graph.Dim) graph.Dim { return sub(one, d) }

// atLeast reports whether a ≥ b for every input.
func atLeast(a, b graph.Dim) bool {
	if a.Known() && b.Known() {
		return a.N >= b.N
	}
	return nonNegative(a) && nonNegative(sub(zero, b)) || a.Sym == b.Sym && nonNegative(sub(a, b))
}

func less(a, b graph.Dim) graph.Dim {
	switch {
	case atLeast(a, b):
		return zero
	case a.Known() && a.N < math.MaxInt64 && atLeast(b, graph.Fixed(a.N+1)):
		return one
	default:
		return unknown
	}
}

func equal(a, b graph.Dim) graph.Dim {
	switch {
	case a.Same(b):
		return one
	case less(a, b) == one || less(b, a) == one:
		return zero
	default:
		return unknown
	}
}

func least(a, b graph.Dim) graph.Dim {
	switch a, b = ordered(a, b); {
	case atLeast(a, b):
		return b
	case atLeast(b, a):
		return a
	case a.Known() && nonNegative(a) && nonNegative(b):
		return atMost(b, a.N)
	default:
		return deriveLike("min", a, b)
	}
}

func greatest(a, b graph.Dim) graph.Dim {
	switch a, b = ordered(a, b); {
	case atLeast(a, b):
		return a
	case atLeast(b, a):
		return b
	case nonNegative(a) || nonNegative(b):
		return derive("max", a, b)
	default:
		return deriveLike("max", a, b)
	}
}

// remainder answers only where both kinds of Mod agree.
func remainder(a, b graph.Dim) graph.Dim {
	switch _, exact := Quotient(a, b); {
	case exact:
		return zero
	case !nonNegative(a) || !nonNegative(b) || b.Is(0):
		return unknown
	case a.Known() && b.Known():
		return graph.Fixed(a.N % b.N)
	default:
		return derive("%", a, b)
	}
}

func choose(v [3]graph.Dim) graph.Dim {
	switch {
	case v[0].Is(0):
		return v[2]
	case v[0].Known() || v[1] == v[2]:
		return v[1]
	default:
		return unknown
	}
}
