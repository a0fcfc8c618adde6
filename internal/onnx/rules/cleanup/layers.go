package cleanup

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The rules here move an affine map of each channel into the layer before it:
// s*(W*x + b) + t = (s*W)*x + (s*b + t).

const layerPattern = "(Conv|ConvTranspose|Gemm|MatMul:layer ?x ?w:const ?b:const?)"

// maxCopy is the size in bytes of the largest shared weight that a rule may copy.
const maxCopy = 256 << 10

var foldScale = rule{
	Name:    "fold-scale-into-weights",
	Doc:     "(W*x + b) * s => (W*s)*x + b*s, and likewise for / s",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Mul|Div " + layerPattern + " ?c:const)"),
	Build: func(m match, g *builder) value {
		l := layerOf(m)
		return l.absorb(g, l.perChannel(multiplier(m.Root(), m.Const("c"))), l.uniform(0))
	},
	Example: func(s *sketch) {
		y, axis := someLayer(s, "Conv", "ConvTranspose", "Gemm", "MatMul")
		s.Output(s.Op(build.Pick(s, "Mul", "Div"), y, factors(s, perChannel(s, y, axis)...)))
	},
}

var foldShift = rule{
	Name:    "fold-shift-into-bias",
	Doc:     "(W*x + b) + t => W*x + (b + t), and likewise for - t",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Add|Sub " + layerPattern + " ?c:const)"),
	Build: func(m match, g *builder) value {
		l := layerOf(m)
		return l.absorb(g, l.uniform(1), l.perChannel(addend(m.Root(), m.Const("c"))))
	},
	Example: func(s *sketch) {
		y, axis := someLayer(s, "Conv", "ConvTranspose", "Gemm")
		s.Output(s.Op(build.Pick(s, "Add", "Sub"), y, factors(s, perChannel(s, y, axis)...)))
	},
}

var foldNegation = rule{
	Name:    "fold-negation-into-weights",
	Doc:     "-(W*x + b) => (-W)*x - b",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Neg " + layerPattern + ")"),
	Build: func(m match, g *builder) value {
		l := layerOf(m)
		return l.absorb(g, l.uniform(-1), l.uniform(0))
	},
	Example: func(s *sketch) {
		y, _ := someLayer(s, "Conv", "ConvTranspose", "Gemm", "MatMul")
		s.Output(s.Op("Neg", y))
	},
}

var foldSubtractionFrom = rule{
	Name:    "fold-subtraction-into-weights",
	Doc:     "t - (W*x + b) => (-W)*x + (t - b)",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Sub ?c:const " + layerPattern + ")"),
	Build: func(m match, g *builder) value {
		l := layerOf(m)
		return l.absorb(g, l.uniform(-1), l.perChannel(m.Const("c")))
	},
	Example: func(s *sketch) {
		y, axis := someLayer(s, "Conv", "ConvTranspose", "Gemm")
		s.Output(s.Op("Sub", factors(s, perChannel(s, y, axis)...), y))
	},
}

var foldBatchNorm = rule{
	Name:    "fold-batch-norm",
	Doc:     "BatchNormalization(W*x + b) => (W*s)*x + (b - mean)*s + beta, with s = gamma / sqrt(variance + epsilon)",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(BatchNormalization " + layerPattern + " ?gamma:const ?beta:const ?mean:const ?variance:const)"),
	When: func(m match) bool {
		// Further outputs are how opsets before 14 ask for training mode.
		return len(m.Root().Outputs) == 1 && m.Root().Int("training_mode", 0) == 0 && m.Root().Int("spatial", 1) == 1
	},
	Build: func(m match, g *builder) value {
		l := layerOf(m)
		misfit := func(v value) bool { return !v.Type.IsFloat() || !slices.Equal(v.Const.Dims, []int64{l.channels}) }
		if l.axis != 1 || slices.ContainsFunc(m.Inputs(m.Root())[1:], misfit) {
			return value{}
		}
		scale, shift := m.Const("gamma").Floats(), m.Const("beta").Floats()
		for i := range scale {
			scale[i] /= math.Sqrt(m.Const("variance").Float(i) + m.Root().Float("epsilon", 1e-5))
			shift[i] -= scale[i] * m.Const("mean").Float(i)
		}
		return l.absorb(g, scale, shift)
	},
	Example: func(s *sketch) {
		y, _ := someLayer(s, "Conv", "ConvTranspose", "Gemm")
		c, attrs := y.Dim(1).N, build.Attrs{graph.Float("epsilon", build.Pick(s, 1e-5, 0.1))}
		s.Output(s.OpWith("BatchNormalization", attrs, y, s.Weight(c), s.Weight(c), s.Weight(c), factors(s, c)))
	},
}

// widen converts floats to float64, so that a chain of arithmetic rounds once.
// It returns nil for other types.
func widen(c *tensor.Tensor) *tensor.Tensor {
	if !c.Type.IsFloat() {
		return nil
	}
	return tensor.FromFloats(tensor.Float64, c.Floats(), c.Dims...)
}

// multiplier is what a Mul or Div by c multiplies with, in float64, or nil.
func multiplier(n *graph.Node, c *tensor.Tensor) *tensor.Tensor {
	if c = widen(c); c != nil && n.Is("Div") {
		return c.Map(func(v float64) float64 { return 1 / v })
	}
	return c
}

// addend is what an Add or Sub of c adds, in float64, or nil.
func addend(n *graph.Node, c *tensor.Tensor) *tensor.Tensor {
	if c = widen(c); c != nil && n.Is("Sub") {
		return c.Map(func(v float64) float64 { return -v })
	}
	return c
}

// layer is a match of layerPattern. It has no channels when it cannot be rewritten.
type layer struct {
	m          match
	node       *graph.Node
	w          *tensor.Tensor
	rank, axis int // of the output, and of its channels
	channels   int64
	// Elements of w come in runs of one channel. Within each of the groups, the
	// runs go round that group's channels.
	run, groups int64
}

func layerOf(m match) layer {
	l := layer{m: m, node: m.Node("layer"), w: m.Const("w"), rank: m.Const("w").Rank(), axis: 1, run: 1, groups: 1}
	dims := l.w.Dims
	switch {
	case !l.w.Type.IsFloat() || l.rank < 2 || l.w.Len() == 0 || m.Opset() < 7:
	case l.node.Is("Conv"), l.node.Is("Gemm") && l.node.Int("transB", 0) != 0:
		l.channels, l.run = dims[0], tensor.Count(dims[1:])
	case l.node.Is("ConvTranspose"):
		if l.groups = l.node.Int("group", 1); l.groups > 0 && dims[0]%l.groups == 0 {
			l.channels, l.run = dims[1]*l.groups, tensor.Count(dims[2:])
		}
	case l.node.Is("Gemm"):
		l.channels = dims[1]
	case l.rank == 2:
		l.rank = max(m.Value("x").Rank(), 1)
		l.channels, l.axis = dims[1], l.rank-1
	}
	return l
}

func (l layer) uniform(v float64) []float64 { return slices.Repeat([]float64{v}, int(l.channels)) }

// perChannel gives the element of c that each channel of the output meets. It
// is nil when c varies along another axis or adds one.
func (l layer) perChannel(c *tensor.Tensor) []float64 {
	if c == nil || c.Rank() > l.rank {
		return nil
	}
	if c.Len() == 1 {
		return l.uniform(c.Float(0))
	}
	if axis := l.axis - (l.rank - c.Rank()); axis < 0 || c.Dims[axis] != l.channels || int64(c.Len()) != l.channels {
		return nil
	}
	return c.Floats()
}

// bias gives what the layer adds to each channel, or nil.
func (l layer) bias() []float64 {
	b := l.m.Const("b")
	switch {
	case b == nil:
		return l.uniform(0)
	case l.node.Is("Gemm"):
		return l.perChannel(widen(b).Map(func(v float64) float64 { return v * l.node.Float("beta", 1) }))
	case int64(b.Len()) == l.channels:
		return b.Floats()
	default:
		return nil
	}
}

// absorb builds the layer whose output is scale*y + shift, or declines.
func (l layer) absorb(g *builder, scale, shift []float64) value {
	bias := l.bias()
	if l.channels == 0 || scale == nil || shift == nil || bias == nil {
		return value{}
	}
	for i := range bias {
		bias[i] = bias[i]*scale[i] + shift[i]
	}
	var b value
	if l.m.Const("b") != nil || slices.ContainsFunc(bias, func(v float64) bool { return v != 0 }) {
		b = g.Const(tensor.FromFloats(l.w.Type, bias, l.channels))
	}
	node := l.node.Without("beta")
	if b.Present() && node.Is("MatMul") {
		node.Op = "Gemm"
	}
	if b.Present() && !b.Const.Finite() || node.Is("Gemm") && l.rank != 2 {
		return value{}
	}
	w := l.m.Value("w")
	if slices.ContainsFunc(scale, func(v float64) bool { return v != 1 }) {
		if !rewritable(l.m, w) {
			return value{}
		}
		if w = g.Const(l.scaled(scale)); !w.Present() {
			return value{}
		}
	}
	return g.Like(node, l.m.Value("x"), w, b)
}

// rewritable reports whether a changed copy of a constant leaves the file about as large.
func rewritable(m match, c value) bool { return len(c.Const.Raw) <= maxCopy || m.Only(c) != nil }

// scaled multiplies each channel's weights. It returns nil when their type cannot hold the result.
func (l layer) scaled(scale []float64) *tensor.Tensor {
	out := tensor.Zeros(l.w.Type, l.w.Dims...)
	count, run := l.w.Len(), int(l.run)
	perGroup, groupLen := int(l.channels/l.groups), count/int(l.groups)
	largest, lost := make([]float64, l.channels), make([]float64, l.channels)
	for start := 0; start < count; start += run {
		c := start/groupLen*perGroup + start/run%perGroup
		for i := start; i < start+run; i++ {
			v := l.w.Float(i) * scale[c]
			out.SetFloat(i, v)
			largest[c], lost[c] = max(largest[c], math.Abs(v)), max(lost[c], math.Abs(out.Float(i)-v))
		}
	}
	for c := range largest {
		// A channel that float32 cannot tell from zero is dead in the original too.
		if !faithful(lost[c], largest[c]) && !(largest[c] < 0x1p-100) {
			return nil
		}
	}
	return out
}

// faithful reports whether an error is no more than float16's rounding of a
// number. An overflow, an underflow and a NaN are not.
func faithful(lost, of float64) bool { return lost <= math.Abs(of)*0x1p-10 }
