package infer

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The operators here make tensors or move their elements.

func identityShape(c *call) { c.out[0] = c.in(0) }

func constantShape(c *call) {
	if t := c.Constant(); t != nil {
		c.out[0] = graph.ConstInfo(t)
	}
}

// sizes reads input i as a list of sizes. It is nil when even their number is unknown.
func (c *call) sizes(i int) graph.Shape { return Elems(c.in(i)) }

// size reads input i as one integer.
func (c *call) size(i int) graph.Dim {
	if elems := Elems(c.in(i)); len(elems) == 1 {
		return elems[0]
	}
	return unknown
}

// reported returns the dimensions that a Shape node gives.
func (c *call) reported() graph.Shape {
	x := c.in(0).Shape
	if x == nil {
		return nil
	}
	first, count := Range{Start: c.Int("start", 0), End: c.Int("end", math.MaxInt64), Step: 1}.Clamp(int64(len(x)))
	return x[first : first+count : first+count]
}

func shapeShape(c *call) {
	c.set(0, tensor.Int64, graph.Shape{unknown})
	if dims := c.reported(); dims != nil {
		c.out[0].Shape, c.out[0].Elems = graph.FixedShape(int64(len(dims))), dims
	}
}

func sizeShape(c *call) {
	c.out[0] = graph.Info{Type: tensor.Int64, Shape: graph.Shape{}, Elems: []graph.Dim{Count(c.in(0).Shape)}}
}

func constantOfShapeShape(c *call) {
	if c.Attr("value") == nil {
		c.set(0, tensor.Float32, c.sizes(0))
	} else if value := c.Tensor("value"); value != nil {
		c.set(0, value.Type, c.sizes(0))
	}
}

func reshapeShape(c *call) {
	x, target := c.in(0), c.sizes(1)
	c.result(nil)
	if target == nil {
		return
	}
	total, rest := Count(x.Shape), slices.Index(target, graph.Fixed(-1))
	copies := c.Int("allowzero", 0) == 0
	out := slices.Clone(target)
	for i, d := range target {
		switch {
		case i == rest:
		case d.Known() && d.N < 0:
			return
		case d.Is(0) && copies:
			out[i] = x.Dim(i)
		case d.Known() || d.Same(x.Dim(i)):
		case rest < 0 && !nonNegative(d):
			out[i] = unknown // it may turn out to be -1
		case copies && (x.Shape == nil || i < x.Rank()) && !vanishesWith(x.Dim(i), d):
			out[i] = derive("or", d, x.Dim(i)) // it may turn out to be 0
		}
	}
	if rest >= 0 {
		out[rest] = div(total, Count(replace(out, rest, one)))
	} else if open := slices.IndexFunc(out, func(d graph.Dim) bool { return !d.Known() }); open >= 0 {
		// The number of elements decides the only size that is not fixed.
		if others := Count(replace(out, open, one)); others.Known() && others.N > 0 {
			if size, exact := Quotient(total, others); exact {
				out[open] = size
			} else if isUnknown(out[open]) {
				out[open] = div(total, others)
			}
		}
	}
	if count := Count(out); !count.Known() || !total.Known() || count == total {
		c.result(out)
	}
}

func flattenShape(c *call) {
	x, axis := c.in(0), c.Int("axis", 1)
	if axis < 0 && x.Shape != nil {
		axis += int64(x.Rank())
	}
	switch {
	case x.Shape == nil:
		c.result(filled(2, unknown))
	case axis >= 0 && axis <= int64(x.Rank()):
		c.result(graph.Shape{Count(x.Shape[:axis]), Count(x.Shape[axis:])})
	}
}

func squeezeShape(c *call) {
	axes, ok := Axes(c.Node, c.scope)
	if c.result(nil); !ok {
		return
	}
	out := make(graph.Shape, 0, c.in(0).Rank())
	for i, d := range c.in(0).Shape {
		if !slices.Contains(axes, int64(i)) {
			out = append(out, d)
		} else if neverOne(d) {
			return
		}
	}
	c.result(out)
}

func unsqueezeShape(c *call) {
	axes, ok := Axes(c.Node, c.scope)
	if c.result(nil); !ok {
		return
	}
	out := append(make(graph.Shape, 0, c.in(0).Rank()+len(axes)), c.in(0).Shape...)
	for _, axis := range axes {
		out = slices.Insert(out, int(axis), one)
	}
	c.result(out)
}

func transposeShape(c *call) {
	perm, ok := Perm(c.Node, c.scope)
	if c.result(nil); !ok {
		return
	}
	out := make(graph.Shape, len(perm))
	for i, from := range perm {
		out[i] = c.in(0).Dim(int(from))
	}
	c.result(out)
}

func concatShape(c *call) {
	typ, rank := c.sharedType(0), -1
	c.set(0, typ, nil)
	for _, v := range c.args {
		if v.Shape != nil && rank >= 0 && v.Rank() != rank {
			return
		}
		rank = max(rank, v.Rank())
	}
	axis, ok := Axis(c.Int("axis", math.MaxInt64), rank)
	if !ok {
		return
	}
	out := filled(rank, unknown)
	out[axis] = zero
	for _, v := range c.args {
		for i := range out {
			switch d := v.Dim(i); {
			case i == axis:
				out[i] = Add(out[i], d)
			case d.Known() && out[i].Known() && d != out[i]:
				return
			default:
				out[i] = either(out[i], d)
			}
		}
	}
	c.set(0, typ, out)
}

func splitShape(c *call) {
	x := c.in(0)
	axis, parts := splitParts(c.Node, c.scope)
	for i := range c.out {
		if c.set(i, x.Type, nil); parts != nil {
			c.out[i].Shape = replace(x.Shape, axis, parts[i])
		}
	}
}

func sliceShape(c *call) {
	x := c.in(0)
	all, ok := cuts(c.Node, c.scope)
	if !ok {
		c.result(filled(x.Rank(), unknown))
		return
	}
	out := slices.Clone(x.Shape)
	for _, cut := range all {
		out[cut.axis] = cut.length(out[cut.axis])
	}
	c.result(out)
}

// length is the number of positions that the cut keeps of an axis of this size.
func (c cut) length(size graph.Dim) graph.Dim {
	r, constant := c.constant()
	prefix := c.start.Is(0) && c.step.Is(1) && nonNegative(c.end)
	reversed := r.Step == -1 && (r.Start == -1 || r.Start >= beyond) && r.End <= -beyond
	switch {
	case constant && size.Known():
		_, count := r.Clamp(size.N)
		return graph.Fixed(count)
	case constant && (r.Whole(size) || reversed):
		return size
	case prefix && c.end.Known():
		return atMost(size, c.end.N)
	case prefix && size.Known():
		return atMost(c.end, size.N)
	case prefix && c.end.Sym == size.Sym:
		return graph.Dim{N: min(c.end.N, size.N), Sym: size.Sym}
	default:
		return derive("slice", size, c.start, c.end, c.step)
	}
}

func padShape(c *call) {
	x, pads := c.in(0), padAmounts(c.Node, c.scope)
	if pads == nil {
		c.result(filled(x.Rank(), unknown))
		return
	}
	out := make(graph.Shape, len(pads)/2)
	for i := range out {
		out[i] = Add(x.Dim(i), Add(pads[i], pads[len(out)+i]))
	}
	c.result(out)
}

func expandShape(c *call) { c.result(Broadcast(c.in(0).Shape, c.sizes(1))) }

func tileShape(c *call) {
	x, repeats := c.in(0), c.sizes(1)
	if repeats == nil || x.Shape != nil && len(repeats) != x.Rank() {
		c.result(filled(x.Rank(), unknown))
		return
	}
	out := make(graph.Shape, len(repeats))
	for i, r := range repeats {
		out[i] = Mul(x.Dim(i), r)
	}
	c.result(out)
}

func gatherShape(c *call) {
	x, positions := c.in(0), c.in(1)
	c.result(nil)
	if axis, ok := Axis(c.Int("axis", 0), x.Rank()); ok && positions.Shape != nil {
		c.result(join(x.Shape[:axis], positions.Shape, x.Shape[axis+1:]))
	}
}

func gatherElementsShape(c *call) { c.result(c.in(1).Shape) }

func gatherNDShape(c *call) {
	x, positions, batch := c.in(0), c.in(1), c.Int("batch_dims", 0)
	depth := positions.Dim(-1)
	c.result(nil)
	if depth.Known() && batch >= 0 && batch < int64(positions.Rank()) && depth.N >= 0 && depth.N <= int64(x.Rank())-batch {
		c.result(join(positions.Shape[:positions.Rank()-1], x.Shape[batch+depth.N:]))
	}
}

func rangeShape(c *call) {
	start, limit, step := c.size(0), c.size(1), c.size(2)
	span, count := sub(limit, start), unknown
	from, fromOK := Scalar(c.in(0))
	to, toOK := Scalar(c.in(1))
	by, byOK := Scalar(c.in(2))
	switch typ := c.in(0).Type; {
	case fromOK && toOK && byOK:
		// Builds of ORT differ in the precision in which they subtract.
		n := math.Ceil((to - from) / by)
		exact := typ != tensor.Float32 || n == math.Ceil(float64(float32(to-from))/by)
		if exact && typ.Bits() >= 32 && math.Abs(n) < 1<<53 && (typ.IsFloat() || max(math.Abs(from), math.Abs(to)) < 1<<52) {
			count = graph.Fixed(max(int64(n), 0))
		}
	case step.Is(1) && nonNegative(span):
		count = span
	default:
		count = derive("range", span, step)
	}
	c.set(0, c.sharedType(0), graph.Shape{count})
}

func oneHotShape(c *call) {
	x, depth := c.in(0), c.size(1)
	if v, ok := Scalar(c.in(1)); ok && math.Abs(v) < 1<<53 {
		depth = graph.Fixed(int64(v))
	}
	c.set(0, c.in(2).Type, nil)
	if axis, ok := Axis(c.Int("axis", -1), x.Rank()+1); ok {
		c.out[0].Shape = join(x.Shape[:axis], graph.Shape{depth}, x.Shape[axis:])
	}
}

func depthToSpaceShape(c *call) {
	x, block := c.in(0), graph.Fixed(c.Int("blocksize", 0))
	if block.N > 0 {
		c.result(graph.Shape{x.Dim(0), div(x.Dim(1), Mul(block, block)), Mul(x.Dim(2), block), Mul(x.Dim(3), block)})
	}
}

func spaceToDepthShape(c *call) {
	x, block := c.in(0), graph.Fixed(c.Int("blocksize", 0))
	if block.N > 0 {
		c.result(graph.Shape{x.Dim(0), Mul(x.Dim(1), Mul(block, block)), div(x.Dim(2), block), div(x.Dim(3), block)})
	}
}

// withSizes returns the first input's shape with new sizes on the axes that the
// attribute lists, or on all.
func (c *call) withSizes(count int, size func(i int, old graph.Dim) graph.Dim) graph.Shape {
	out, axes := slices.Clone(c.in(0).Shape), c.Ints("axes")
	if axes == nil {
		if axes = allAxes(count); out == nil && count > 0 {
			out = filled(count, unknown)
		}
		if len(out) != count {
			return filled(c.in(0).Rank(), unknown)
		}
	}
	if !normalize(axes, len(out)) {
		return nil
	}
	for i, axis := range axes {
		if count == len(axes) {
			out[axis] = size(i, out[axis])
		} else {
			out[axis] = unknown
		}
	}
	return out
}

func centerCropPadShape(c *call) {
	sizes := c.sizes(1)
	c.result(c.withSizes(len(sizes), func(i int, _ graph.Dim) graph.Dim { return sizes[i] }))
}

func compressShape(c *call) {
	x := c.in(0)
	if c.result(nil); c.Attr("axis") == nil {
		c.result(graph.Shape{unknown})
	} else if axis, ok := Axis(c.Int("axis", 0), x.Rank()); ok {
		c.result(replace(x.Shape, axis, unknown))
	}
}

func uniqueShape(c *call) {
	x, count := c.in(0), fresh(c.Outputs[0], -1)
	if c.Outputs[0] == "" {
		count = unknown
	}
	total := unknown
	if c.result(nil); c.Attr("axis") == nil {
		total = Count(x.Shape)
		c.result(graph.Shape{count})
	} else if axis, ok := Axis(c.Int("axis", 0), x.Rank()); ok {
		total = x.Shape[axis]
		c.result(replace(x.Shape, axis, count))
	}
	for i, d := range []graph.Dim{count, total, count} {
		c.set(1+i, tensor.Int64, graph.Shape{d})
	}
}

func nonZeroShape(c *call) {
	rank := unknown // also for a scalar, which ORT takes as a vector
	if c.in(0).Rank() > 0 {
		rank = graph.Fixed(int64(c.in(0).Rank()))
	}
	c.set(0, tensor.Int64, graph.Shape{rank, unknown})
}
