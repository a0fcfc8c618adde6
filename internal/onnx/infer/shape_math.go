package infer

import (
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The operators here compute: elementwise, by reduction, by products and over time.

// sharedType is the type of the inputs from first on, which must all have the same.
func (c *call) sharedType(first int) tensor.Type {
	for i := first; i < len(c.args); i++ {
		if c.args[i].Type != tensor.Undefined {
			return c.args[i].Type
		}
	}
	return tensor.Undefined
}

// typeAttr reads an attribute that names an element type.
func (c *call) typeAttr(name string, otherwise tensor.Type) tensor.Type {
	if c.Attr(name) == nil {
		return otherwise
	}
	if v := c.Int(name, 0); v > 0 && v <= math.MaxInt32 {
		return tensor.Type(v)
	}
	return tensor.Undefined
}

// broadcast returns the shape that all the inputs broadcast to.
func (c *call) broadcast() graph.Shape {
	shape := c.in(0).Shape
	for i := 1; i < len(c.args); i++ {
		if other := c.args[i].Shape; other == nil || len(other) > 0 && !slices.Equal(shape, other) {
			shape = Broadcast(shape, other)
		}
	}
	return shape
}

func sameShape(c *call)       { c.result(c.in(0).Shape) }
func predicateShape(c *call)  { c.set(0, tensor.Bool, c.broadcast()) }
func arithmeticShape(c *call) { c.set(0, c.sharedType(0), c.broadcast()) }
func powShape(c *call)        { c.result(c.broadcast()) }
func whereShape(c *call)      { c.set(0, c.sharedType(1), c.broadcast()) }
func castShape(c *call)       { c.set(0, c.typeAttr("to", tensor.Undefined), c.in(0).Shape) }
func castLikeShape(c *call)   { c.set(0, c.in(1).Type, c.in(0).Shape) }
func likeShape(c *call)       { c.set(0, c.typeAttr("dtype", c.in(0).Type), c.in(0).Shape) }

func dropoutShape(c *call) {
	sameShape(c)
	if c.opset >= 12 {
		c.set(1, tensor.Bool, c.in(0).Shape)
	}
}

func randomShape(c *call) {
	if a := c.Attr("shape"); a != nil {
		c.set(0, c.typeAttr("dtype", tensor.Float32), graph.FixedShape(a.Ints...))
	}
}

func multinomialShape(c *call) {
	c.set(0, c.typeAttr("dtype", tensor.Int32), graph.Shape{c.in(0).Dim(0), graph.Fixed(c.Int("sample_size", 1))})
}

// reduced returns the first input's shape after a reduction over axes.
func (c *call) reduced(axes []int64, ok bool) graph.Shape {
	x, keep := c.in(0), c.Int("keepdims", 1) != 0
	if !ok {
		if keep {
			return filled(x.Rank(), unknown)
		}
		if strings.HasPrefix(c.Op, "Reduce") && c.Input(1) == "" && c.Attr("axes") == nil && c.Int("noop_with_empty_axes", 0) == 0 {
			return graph.Shape{}
		}
		return nil
	}
	out := make(graph.Shape, 0, x.Rank())
	for i, d := range x.Shape {
		if !slices.Contains(axes, int64(i)) {
			out = append(out, d)
		} else if keep {
			out = append(out, one)
		}
	}
	return out
}

func reduceShape(c *call) { c.result(c.reduced(Axes(c.Node, c.scope))) }

func argShape(c *call) {
	axis, ok := Axis(c.Int("axis", 0), c.in(0).Rank())
	c.set(0, tensor.Int64, c.reduced([]int64{int64(axis)}, ok))
}

func topKShape(c *call) {
	var shape graph.Shape
	k := c.size(1)
	if c.Attr("k") != nil {
		k = graph.Fixed(c.Int("k", 0))
	}
	if k = either(k, fresh(c.Outputs[0], -1)); c.Outputs[0] == "" {
		k = unknown
	}
	if axis, ok := Axis(c.Int("axis", -1), c.in(0).Rank()); ok {
		shape = replace(c.in(0).Shape, axis, k)
	}
	c.result(shape)
	c.set(1, tensor.Int64, shape)
}

// product returns the shape of a matrix product as numpy.matmul defines it.
func product(a, b graph.Shape) graph.Shape {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	aBatch, bBatch := max(len(a)-2, 0), max(len(b)-2, 0)
	if left, right := a[len(a)-1], b[bBatch]; left.Known() && right.Known() && left != right {
		return nil
	}
	batch := a[:aBatch]
	if bBatch > 0 {
		if batch = Broadcast(batch, b[:bBatch]); batch == nil {
			return nil
		}
	}
	return join(batch, a[aBatch:len(a)-1], b[bBatch+1:])
}

func matMulShape(c *call) { c.set(0, c.sharedType(0), product(c.in(0).Shape, c.in(1).Shape)) }

func matMulIntegerShape(c *call) { c.set(0, tensor.Int32, product(c.in(0).Shape, c.in(1).Shape)) }

func qLinearMatMulShape(c *call) { c.set(0, c.in(7).Type, product(c.in(0).Shape, c.in(3).Shape)) }

func gemmShape(c *call) {
	rows, columns := c.in(0).Dim(0), c.in(1).Dim(1)
	if c.Int("transA", 0) != 0 {
		rows = c.in(0).Dim(1)
	}
	if c.Int("transB", 0) != 0 {
		columns = c.in(1).Dim(0)
	}
	switch a := c.in(0); {
	case a.Rank() == 2 || a.Shape == nil && c.opset < 29:
		c.set(0, c.sharedType(0), graph.Shape{rows, columns})
	case a.Rank() > 0 && c.opset >= 29 && c.Int("transA", 0) == 0:
		c.set(0, c.sharedType(0), replace(a.Shape, a.Rank()-1, columns))
	default:
		c.set(0, c.sharedType(0), nil)
	}
}

func detShape(c *call) {
	if c.result(nil); c.in(0).Rank() >= 2 {
		c.result(join(c.in(0).Shape[:c.in(0).Rank()-2]))
	}
}

// einsum returns the output's shape and the sizes of all the indices, or nil twice.
func (c *call) einsum() (out, all graph.Shape) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(c.Str("equation", ""), " ", ""), "->")
	if strings.Count(left, ",")+1 != len(c.args) {
		return nil, nil
	}
	sizes, uses, batch := map[rune]graph.Dim{}, map[rune]int{}, graph.Shape{}
	for i, term := range strings.Split(left, ",") {
		x := c.in(i).Shape
		before, after, ellipsis := strings.Cut(term, "...")
		if spare := len(x) - len(before) - len(after); x == nil || spare < 0 || spare > 0 && !ellipsis {
			return nil, nil
		}
		batch = Broadcast(batch, x[len(before):len(x)-len(after)])
		named := join(x[:len(before)], x[len(x)-len(after):])
		for axis, letter := range before + after {
			size, ok := named[axis], letter >= 'a' && letter <= 'z' || letter >= 'A' && letter <= 'Z'
			if uses[letter]++; ok && uses[letter] > 1 {
				size, ok = broadcastDim(sizes[letter], size)
			}
			if sizes[letter] = size; !ok || batch == nil {
				return nil, nil
			}
		}
	}
	if batch == nil {
		return nil, nil
	}
	all = join(batch)
	if !explicit {
		right = "..."
	}
	for letter := 'A'; letter <= 'z'; letter++ {
		if uses[letter] > 0 {
			all = append(all, sizes[letter])
		}
		if uses[letter] == 1 && !explicit {
			right += string(letter)
		}
	}
	out = graph.Shape{}
	for _, letter := range strings.Replace(right, "...", ".", 1) {
		switch {
		case len(out) > maxRank || letter != '.' && uses[letter] == 0:
			return nil, nil
		case letter == '.':
			out = append(out, batch...)
		default:
			out = append(out, sizes[letter])
		}
	}
	return out, all
}

func einsumShape(c *call) {
	out, _ := c.einsum()
	c.set(0, c.sharedType(0), out)
}

func batchNormShape(c *call) {
	sameShape(c)
	for i := 1; i < min(len(c.out), 3); i++ {
		c.set(i, c.in(3).Type, c.in(3).Shape)
	}
}

func layerNormShape(c *call) {
	x := c.in(0)
	if sameShape(c); len(c.out) == 1 {
		return
	}
	var statistics graph.Shape
	if axis, ok := Axis(c.Int("axis", -1), x.Rank()); ok {
		statistics = join(x.Shape[:axis], filled(x.Rank()-axis, one))
	}
	for i := 1; i <= 2; i++ {
		c.set(i, c.typeAttr("stash_type", tensor.Float32), statistics)
	}
}

// secondTypeShape is for operators whose output has the type of their scale.
func secondTypeShape(c *call) { c.set(0, c.in(1).Type, c.in(0).Shape) }

func recurrentShape(c *call) {
	x, directions := c.in(0), one
	if c.Str("direction", "") == "bidirectional" {
		directions = graph.Fixed(2)
	}
	hidden := c.in(2).Dim(2)
	if c.Attr("hidden_size") != nil {
		hidden = graph.Fixed(c.Int("hidden_size", 0))
	}
	all, last := graph.Shape{x.Dim(0), directions, x.Dim(1), hidden}, graph.Shape{directions, x.Dim(1), hidden}
	if c.Int("layout", 0) != 0 {
		all, last = graph.Shape{x.Dim(0), x.Dim(1), directions, hidden}, graph.Shape{x.Dim(0), directions, hidden}
	}
	c.result(all)
	c.set(1, x.Type, last)
	c.set(2, x.Type, last)
}

func attentionShape(c *call) {
	q, v := c.in(0), c.in(2)
	switch c.result(nil); q.Rank() {
	case 4:
		c.result(replace(q.Shape, 3, v.Dim(3)))
	case 3:
		if heads := c.Int("q_num_heads", 0); heads > 0 && v.Rank() == 3 {
			c.result(replace(q.Shape, 2, Mul(graph.Fixed(heads), div(v.Dim(2), graph.Fixed(c.Int("kv_num_heads", 0))))))
		}
	}
	for i := 1; i <= 2; i++ {
		added, past := c.in(i), c.in(3+i)
		if c.set(i, added.Type, nil); past.Rank() == 4 {
			c.set(i, added.Type, replace(past.Shape, 2, Add(past.Shape[2], added.Dim(-2))))
		}
	}
	c.set(3, q.Type, filled(4, unknown))
}

func quantizeShape(c *call) {
	typ := tensor.Uint8
	if c.Input(2) != "" {
		typ = c.in(2).Type
	} else if c.Int("output_dtype", 0) != 0 {
		typ = c.typeAttr("output_dtype", typ)
	}
	c.set(0, typ, c.in(0).Shape)
}

func dequantizeShape(c *call) {
	if secondTypeShape(c); c.Int("output_dtype", 0) != 0 {
		c.out[0].Type = c.typeAttr("output_dtype", tensor.Undefined)
	}
}

func dynamicQuantizeShape(c *call) {
	c.set(0, tensor.Uint8, c.in(0).Shape)
	c.set(1, tensor.Float32, graph.Shape{})
	c.set(2, tensor.Uint8, graph.Shape{})
}

// halfSpectrum is the number of distinct frequencies in a real signal of this length.
func halfSpectrum(length graph.Dim) graph.Dim { return Add(div(length, graph.Fixed(2)), one) }

func dftShape(c *call) {
	x, given := c.in(0), graph.Fixed(c.Int("axis", 1))
	if c.opset >= 20 {
		if given = graph.Fixed(-2); c.Input(2) != "" {
			given = c.size(2)
		}
	}
	c.result(filled(x.Rank(), unknown))
	axis, ok := Axis(given.N, x.Rank())
	oneSided := c.Int("onesided", 0) != 0
	if !ok || !given.Known() || oneSided && c.Int("inverse", 0) != 0 {
		return
	}
	length := x.Shape[axis]
	if c.Input(1) != "" {
		length = c.size(1)
	}
	if oneSided {
		length = halfSpectrum(length)
	}
	c.result(replace(replace(x.Shape, axis, length), x.Rank()-1, graph.Fixed(2)))
}

func stftShape(c *call) {
	x, length := c.in(0), either(c.in(2).Dim(0), c.size(3))
	frames, bins := unknown, length
	if room := sub(x.Dim(1), length); !room.Known() || room.N >= 0 {
		frames = Add(div(room, c.size(1)), one)
	}
	if c.Int("onesided", 1) != 0 {
		// ORT gives complex signals both sides whatever the attribute says.
		if bins = halfSpectrum(length); x.Rank() != 2 && !x.Dim(2).Is(1) {
			bins = unknown
		}
	}
	c.result(graph.Shape{x.Dim(0), frames, bins, graph.Fixed(2)})
}

func signalWindowShape(c *call) {
	c.set(0, c.typeAttr("output_datatype", tensor.Float32), graph.Shape{c.size(0)})
}

func melWeightShape(c *call) {
	c.set(0, c.typeAttr("output_datatype", tensor.Float32), graph.Shape{halfSpectrum(c.size(1)), c.size(0)})
}

func lossShape(c *call) {
	if c.result(graph.Shape{}); c.Str("reduction", "mean") == "none" {
		c.result(c.in(1).Shape)
	}
	c.set(1, c.in(0).Type, c.in(0).Shape)
}
