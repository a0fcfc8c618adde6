package algebra

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// layer is a Conv with constant parameters.
type layer struct {
	x            value
	weight, bias *tensor.Tensor
	window       infer.Window
}

func layerOf(m match, n *graph.Node) (layer, bool) {
	if !n.Is("Conv") {
		return layer{}, false
	}
	window, ok := infer.WindowOf(n, m.Info)
	l := layer{m.Input(n, 0), m.Input(n, 1).Const, m.Input(n, 2).Const, window}
	if !ok || l.weight == nil || l.bias == nil && n.Input(2) != "" {
		return l, false
	}
	if l.bias == nil {
		l.bias = tensor.Zeros(l.weight.Type, l.filters())
	}
	return l, true
}

func (l layer) filters() int64 { return l.weight.Dims[0] }

func (l layer) write(g *builder) value {
	return g.OpWith("Conv", l.window.Attrs(), l.x, g.Const(l.weight), g.Const(l.bias))
}

// enlarged pads the kernel with zeros until it moves as the window to does.
func (l layer) enlarged(to infer.Window) (layer, bool) {
	from, rank := l.window, len(to.Kernel)
	if from.Group != to.Group || !slices.Equal(from.Strides, to.Strides) {
		return l, false
	}
	for i, step := range to.Dilations {
		before, after := to.Pads[i]-from.Pads[i], to.Pads[rank+i]-from.Pads[rank+i]
		if from.Kernel[i] > 1 && from.Dilations[i] != step || min(before, after) < 0 || before%step != 0 ||
			before+after != to.Extent(i)-from.Extent(i) {
			return l, false
		}
		if before+after > 0 {
			l.weight = l.weight.Pad(2+i, before/step, after/step)
		}
	}
	l.window = to
	return l, true
}

func (l layer) taps() int64 { return tensor.Count(l.window.Kernel) }

// aligned gives all layers the largest of their windows.
func aligned(layers []layer) ([]layer, bool) {
	largest := slices.MaxFunc(layers, func(a, b layer) int { return int(a.taps() - b.taps()) })
	out := make([]layer, len(layers))
	for i, l := range layers {
		var ok bool
		if out[i], ok = l.enlarged(largest.window); !ok {
			return nil, false
		}
	}
	return out, true
}

// stacked joins ungrouped layers of one input into a layer with all their filters.
func stacked(layers []layer) (layer, bool) {
	joined := layers[0]
	if joined.window.Group != 1 || slices.ContainsFunc(layers, func(l layer) bool { return l.x.Name != joined.x.Name }) {
		return joined, false
	}
	layers, ok := aligned(layers)
	if ok {
		joined.window = layers[0].window
		joined.weight = tensor.Concat(0, mapped(layers, func(l layer) *tensor.Tensor { return l.weight })...)
		joined.bias = tensor.Concat(0, mapped(layers, func(l layer) *tensor.Tensor { return l.bias })...)
	}
	return joined, ok
}

// narrowestBlock is the channel block of ORT's AVX2 kernels. Those for AVX-512 and Arm are twice as wide.
const narrowestBlock = 8

// stackingSaves reports whether the layers cost less as one, given that filters run a block at a time.
func stackingSaves(layers []layer) bool {
	blocks := func(filters int64) int64 { return (filters + narrowestBlock - 1) / narrowestBlock }
	var apart, filters, taps int64
	for _, l := range layers {
		apart, filters, taps = apart+blocks(l.filters())*l.taps(), filters+l.filters(), max(taps, l.taps())
	}
	return blocks(filters)*taps < apart
}

func plus(a, b *tensor.Tensor) *tensor.Tensor {
	sum := tensor.Zeros(a.Type, a.Dims...)
	for i := range sum.Len() {
		sum.SetFloat(i, a.Float(i)+b.Float(i))
	}
	return sum
}

// activation is f(x), or x·f(x) when it is gated. The zero activation changes nothing.
type activation struct {
	node   *graph.Node
	bounds []value
	gated  bool
}

// fusedIntoConv lists the activations that ORT applies inside a Conv.
var fusedIntoConv = []string{"Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh"}

func plainActivation(m match, n *graph.Node) (activation, bool) {
	if !n.Is(fusedIntoConv...) {
		return activation{}, false
	}
	bounds := m.Inputs(n)[1:]
	return activation{node: n, bounds: bounds}, !slices.ContainsFunc(bounds, func(v value) bool { return v.Present() && v.Const == nil })
}

// activated reads v as an activation of a value that nothing else needs.
func activated(m match, v value) (value, activation) {
	n := m.Producer(v)
	if a, ok := plainActivation(m, n); ok && m.Only(m.Input(n, 0)) != nil {
		return m.Input(n, 0), a
	}
	if n.Is("Mul") {
		for i, x := range m.Inputs(n) {
			a, ok := plainActivation(m, private(m, m.Input(n, 1-i)))
			if ok && a.node.Input(0) == x.Name && !m.Escapes(x) && len(m.Users(x)) == 2 {
				a.gated = true
				return x, a
			}
		}
	}
	return v, activation{}
}

// sharedActivation returns the one activation that each of the values goes through, and the results.
// When there is none, it returns the zero activation and the values themselves.
func sharedActivation(m match, values []value) (activation, []value) {
	var first activation
	results := make([]value, len(values))
	for i, v := range values {
		a, ok := plainActivation(m, m.Only(v))
		if i == 0 {
			first = a
		}
		if !ok || !a.same(first) {
			return activation{}, values
		}
		results[i] = m.Output(a.node, 0)
	}
	return first, results
}

func (a activation) same(b activation) bool {
	if a.node == nil || b.node == nil {
		return a.node == b.node
	}
	return a.gated == b.gated && a.node.Operator() == b.node.Operator() && slices.EqualFunc(a.bounds, b.bounds, func(p, q value) bool {
		return p.Name == q.Name || p.Present() && q.Present() && p.Const.Digest() == q.Const.Digest()
	})
}

func (a activation) apply(g *builder, x value) value {
	if a.node == nil {
		return x
	}
	y := g.Like(a.node, append([]value{x}, a.bounds...)...)
	if a.gated {
		return g.Op("Mul", x, y)
	}
	return y
}

// anyActivation draws an activation that is not gated.
func anyActivation(s *build.Sketch) func(value) value {
	op := build.Pick(s, "Relu", "LeakyRelu", "Tanh", "Clip")
	return func(x value) value {
		if op == "Clip" {
			return s.Clip(x, 0, 2)
		}
		return s.Op(op, x)
	}
}

// anyImage draws an input with one or two spatial axes, which may be dynamic.
func anyImage(s *build.Sketch, channels int64) value {
	dims := []int64{build.Pick[int64](s, -1, 1), channels, build.Pick[int64](s, -1, 9), s.Int(7, 10)}
	return s.Input(dims[:s.Int(3, 4)]...)
}

// anyConv draws a Conv whose output size depends on the stride alone.
func anyConv(s *build.Sketch, x value, filters, kernel, stride, group int64) value {
	each := func(n int64, times int) []int64 { return slices.Repeat([]int64{n}, times*(x.Rank()-2)) }
	weight := s.Weight(append([]int64{filters, x.Dim(1).N / group}, each(kernel, 1)...)...)
	return s.Conv(x, weight, build.Pick(s, value{}, s.Weight(filters)),
		graph.Ints("strides", each(stride, 1)...), graph.Ints("pads", each(kernel/2, 2)...), graph.Int("group", group))
}

func anyKernel(s *build.Sketch) int64 { return build.Pick[int64](s, 1, 3, 5) }
