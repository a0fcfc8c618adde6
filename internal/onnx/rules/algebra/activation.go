package algebra

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// ORT computes PRelu, Softplus and Elu one element at a time. A few passes of
// vectorized operators take a fraction of that time.

func isFloat32(v value) bool { return v.Type == tensor.Float32 }

// keepsShape reports whether broadcasting the constant c against x gives x's shape.
func keepsShape(c, x value) bool {
	if c.Rank() > max(x.Rank(), 0) {
		return false
	}
	for i, d := range c.Const.Dims {
		if d != 1 && !x.Dim(i-c.Rank()).Is(d) {
			return false
		}
	}
	return true
}

func negativePart(g *builder, x value) value {
	if g.Opset >= 8 { // Min broadcasts from then on.
		return g.Op("Min", x, g.Scalar(x.Type, 0))
	}
	return g.Op("Sub", x, g.Op("Relu", x))
}

func uniform(t *tensor.Tensor) bool {
	return t.Len() > 0 && t.All(func(v float64) bool { return v == t.Float(0) })
}

var preluPattern = rewrite.MustParse("(PRelu ?x ?slope:const)")

func plainPRelu(m match) bool {
	x, slope := m.Value("x"), m.Value("slope")
	return isFloat32(x) && slope.Const.Finite() && keepsShape(slope, x)
}

var preluAsLeakyRelu = rule{
	Name:    "prelu-as-leaky-relu",
	Doc:     "PRelu with one slope => LeakyRelu, which fuses into a Conv",
	Class:   rewrite.Portable,
	Pattern: preluPattern,
	When:    func(m match) bool { return plainPRelu(m) && uniform(m.Const("slope")) },
	Build: func(m match, g *builder) value {
		return g.OpWith("LeakyRelu", build.Attrs{graph.Float("alpha", m.Scalar("slope"))}, m.Value("x"))
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		slope := s.Uniform(tensor.Float32, -2, 2, 1).Expand(build.Pick(s, 1, x.Dim(-1).N))
		s.Output(s.Op("PRelu", x, s.Const(slope)))
	},
}

// preluAsMax rounds as PRelu does, so it also suits models that quantize the result.
var preluAsMax = rule{
	Name:      "prelu-as-max",
	Doc:       "PRelu(x, s) => Max(x, s·x) when no slope exceeds 1, and otherwise Relu(x) + s·Min(x, 0)",
	Class:     rewrite.Hardware,
	Pattern:   preluPattern,
	When:      plainPRelu,
	Promising: func(m match) bool { return !uniform(m.Const("slope")) && largeResult(m) },
	Build: func(m match, g *builder) value {
		x, slope := m.Value("x"), m.Value("slope")
		if slope.Const.All(func(s float64) bool { return s <= 1 }) {
			return g.Op("Max", x, g.Op("Mul", x, slope))
		}
		return g.Op("Add", g.Op("Relu", x), g.Op("Mul", negativePart(g, x), slope))
	},
	Example: channelPRelu,
}

// channelsOf returns the one value per channel that c holds for the image x.
func channelsOf(c, x value) (*tensor.Tensor, bool) {
	if x.Rank() != 4 || c.Rank() < 3 || !x.Dim(1).Is(int64(c.Const.Len())) || !c.Dim(-3).Same(x.Dim(1)) {
		return nil, false
	}
	return c.Const.Reshape(x.Dim(1).N), true
}

var preluAsConvs = rule{
	Name:    "prelu-as-convs",
	Doc:     "PRelu(x, s) => s·x + (1 - s)·Relu(x) by depthwise Convs, which stay in the blocked layout",
	Class:   rewrite.Hardware,
	Pattern: preluPattern,
	When: func(m match) bool {
		_, ok := channelsOf(m.Value("slope"), m.Value("x"))
		return ok && plainPRelu(m)
	},
	Promising: func(m match) bool {
		x := m.Value("x")
		return !uniform(m.Const("slope")) && largeResult(m) && x.Dim(1).N%channelAlignment == 0 && fromConv(m, x)
	},
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		slope, _ := channelsOf(m.Value("slope"), x)
		scale := func(v value, by *tensor.Tensor) value {
			return g.Conv(v, g.Const(by.Reshape(by.Dims[0], 1, 1, 1)), value{}, graph.Int("group", by.Dims[0]))
		}
		return g.Op("Add", scale(x, slope), scale(g.Op("Relu", x), slope.Map(func(s float64) float64 { return 1 - s })))
	},
	Example: channelPRelu,
}

// channelAlignment is what ORT's NCHWc transformer asks of a channel count.
const channelAlignment = 4

// fromConv reports whether v is a Conv's result, or that plus a residual.
func fromConv(m match, v value) bool {
	n := m.Producer(v)
	return n.Is("Conv") || n.Is("Add") && slices.ContainsFunc(m.Inputs(n), func(in value) bool { return m.Producer(in).Is("Conv") })
}

func channelPRelu(s *build.Sketch) {
	x := s.Input(anyDims(s, 4)...)
	s.Output(s.Op("PRelu", x, s.Const(s.Uniform(tensor.Float32, -2, build.Pick(s, 1.0, 3), x.Dim(1).N, 1, 1))))
}

// unfuseSwish pays on the builds of ORT whose QuickGelu leaves the blocked layout.
var unfuseSwish = rule{
	Name:      "unfuse-swish",
	Doc:       "x·Sigmoid(x) => x·Relu(Sigmoid(x)), which ORT does not fuse into QuickGelu",
	Class:     rewrite.Hardware,
	Pattern:   rewrite.MustParse("(Mul ?x (Sigmoid ?x))"),
	When:      func(m match) bool { return isReal(m.Result()) },
	Promising: func(m match) bool { return m.Result().Rank() == 4 && fromConv(m, m.Value("x")) && largeResult(m) },
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		return g.Op("Mul", x, g.Op("Relu", g.Op("Sigmoid", x)))
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		s.Output(either(s, "Mul", x, s.Op("Sigmoid", x)))
	},
}

func mishInput(m match) (value, bool) {
	if m.Root().Is("Mish") {
		return m.Input(m.Root(), 0), true
	}
	for i, gate := range m.Inputs(m.Root()) {
		if tanh := private(m, gate); tanh.Is("Tanh") {
			x, softplus := m.Input(m.Root(), 1-i), private(m, m.Input(tanh, 0))
			return x, softplus.Is("Softplus") && softplus.Input(0) == x.Name
		}
	}
	return value{}, false
}

var mishBySigmoid = rule{
	Name:    "mish-by-sigmoid",
	Doc:     "x·Tanh(Softplus(x)) => x·t/(2 - t), where t = s·(2 - s) and s = Sigmoid(x)",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Mul|Mish ...)"),
	When:    func(m match) bool { x, ok := mishInput(m); return ok && isFloat32(x) },
	Build: func(m match, g *builder) value {
		x, _ := mishInput(m)
		two, s := g.Scalar(x.Type, 2), g.Op("Sigmoid", x)
		t := g.Op("Mul", s, g.Op("Sub", two, s))
		return g.Op("Mul", x, g.Op("Div", t, g.Op("Sub", two, t)))
	},
	Example: func(s *build.Sketch) {
		x := s.Op("Mul", anyInput(s), number(s, build.Pick(s, 1.0, 50)))
		if s.Opset >= 18 {
			s.Output(s.Op("Mish", x))
			return
		}
		s.Output(either(s, "Mul", x, s.Op("Tanh", s.Op("Softplus", x))))
	},
}

var softplusByExp = rule{
	Name:    "softplus-by-exp",
	Doc:     "Softplus(x) => Relu(x) + Log(1 + e) + r, where e = Exp(-|x|) and r is what 1 + e rounded away",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Softplus ?x)"),
	When:    func(m match) bool { return isFloat32(m.Result()) },
	// Followed by Tanh it is a Mish, which has a better spelling.
	Promising: func(m match) bool { return largeResult(m) && !m.Only(m.Result()).Is("Tanh") },
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		one, e := g.Scalar(x.Type, 1), g.Op("Exp", g.Op("Neg", g.Op("Abs", x)))
		sum := g.Op("Add", e, one)
		// Without this term a small result would be 0, and models take its logarithm or divide by it.
		lost := g.Op("Sub", e, g.Op("Sub", sum, one))
		return g.Op("Add", g.Op("Relu", x), g.Op("Add", g.Op("Log", sum), lost))
	},
	Example: func(s *build.Sketch) {
		s.Output(s.Op("Log", s.Op("Softplus", s.Op("Mul", anyInput(s), number(s, build.Pick(s, 1.0, 10))))))
	},
}

var eluByExp = rule{
	Name:      "elu-by-exp",
	Doc:       "Elu(x) => Relu(x) + α·(Exp(Min(x, 0)) - 1), and Selu likewise",
	Class:     rewrite.Hardware,
	Pattern:   rewrite.MustParse("(Elu|Selu ?x)"),
	When:      func(m match) bool { return isFloat32(m.Result()) },
	Promising: largeResult,
	Build: func(m match, g *builder) value {
		x, n := m.Value("x"), m.Root()
		alpha, gamma := n.Float("alpha", 1), 1.0
		if n.Is("Selu") {
			alpha, gamma = n.Float("alpha", 1.6732632423543772), n.Float("gamma", 1.0507009873554805)
		}
		tail := g.Op("Sub", g.Op("Exp", negativePart(g, x)), g.Scalar(x.Type, 1))
		return scaled(g, g.Op("Add", g.Op("Relu", x), scaled(g, tail, alpha)), gamma)
	},
	Example: func(s *build.Sketch) {
		attrs := build.Pick(s, nil, build.Attrs{graph.Float("alpha", 2*s.Rand.Float64())})
		s.Output(s.OpWith(build.Pick(s, "Elu", "Selu"), attrs, anyInput(s)))
	},
}
