package algebra

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The constants of GELU's tanh form (Hendrycks and Gimpel 2016).
const (
	geluSlope = 0.7978845608028654 // √(2/π)
	geluCubic = 0.044715
)

// gelu is height·Gelu(x), computed through the Erf or Tanh node curve.
type gelu struct {
	x      value
	curve  *graph.Node
	height float64
}

// geluOf reads the product that n computes as a GELU.
func geluOf(m match, n *graph.Node) (gelu, bool) {
	for _, r := range gatedReadings(m, n) {
		curve := private(m, r.gate.of)
		if !curve.Is("Erf", "Tanh") || !near(r.gate.shift, r.gate.scale, r.x.Type) {
			continue
		}
		want := cubic{0, 1 / math.Sqrt2}
		if curve.Is("Tanh") {
			want = cubic{0, geluSlope, 0, geluSlope * geluCubic}
		}
		got, ok := cubicOf(m, m.Input(curve, 0), r.x, 0)
		if ok && slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return near(a, b, r.x.Type) }) {
			return gelu{r.x, curve, 2 * r.gate.scale}, true
		}
	}
	return gelu{}, false
}

// fusedAsWritten recognizes the spellings of ORT's GeluFusion and FastGeluFusion.
func (f gelu) fusedAsWritten(m match) bool {
	plusOne := m.Only(m.Output(f.curve, 0))
	if _, k, ok := withScalar(m, plusOne); !ok || k != 1 || !plusOne.Is("Add") {
		return false
	}
	_, _, halvedNext := withScalar(m, m.Only(m.Output(plusOne, 0)))
	if f.curve.Is("Erf") {
		return !halvedNext && m.Producer(m.Input(f.curve, 0)).Is("Div")
	}
	return !halvedNext && slices.ContainsFunc(m.Users(f.x), func(n *graph.Node) bool { return n.Is("Pow") })
}

func (f gelu) write(g *builder) value {
	x, tanh := f.x, f.curve.Is("Tanh")
	k := func(v float64) value { return g.Scalar(x.Type, v) }
	switch {
	case g.Opset >= 20 && tanh:
		return g.OpWith("Gelu", build.Attrs{graph.Str("approximate", "tanh")}, x)
	case g.Opset >= 20:
		return g.Op("Gelu", x)
	}
	var curve value
	if tanh {
		curve = g.Op("Tanh", g.Op("Mul", g.Op("Add", x, g.Op("Mul", g.Op("Pow", x, k(3)), k(geluCubic))), k(geluSlope)))
	} else {
		curve = g.Op("Erf", g.Op("Div", x, k(math.Sqrt2)))
	}
	return g.Op("Mul", g.Op("Mul", x, k(0.5)), g.Op("Add", curve, k(1)))
}

var recognizeGelu = rule{
	Name:      "recognize-gelu",
	Doc:       "x·(1 + Erf(x/√2))/2 or its Tanh form, in any grouping => Gelu, or before opset 20 the spelling that ORT fuses",
	Class:     rewrite.Portable,
	Pattern:   rewrite.MustParse("(Mul|Div _ _)"),
	When:      func(m match) bool { _, ok := geluOf(m, m.Root()); return ok },
	Promising: func(m match) bool { f, _ := geluOf(m, m.Root()); return !f.fusedAsWritten(m) },
	Build: func(m match, g *builder) value {
		f, _ := geluOf(m, m.Root())
		return scaled(g, f.write(g), f.height)
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 9)
		x := s.Op("Neg", anyInput(s))
		times := func(v value, k float64) value { return either(s, "Mul", v, number(s, k)) }
		var curve value
		switch s.Int(0, 2) {
		case 0:
			curve = s.Op("Erf", times(x, 1/math.Sqrt2))
		case 1:
			cube := either(s, "Mul", x, either(s, "Mul", x, times(x, geluCubic)))
			curve = s.Op("Tanh", times(either(s, "Add", x, cube), geluSlope))
		default:
			bend := either(s, "Add", number(s, 1), times(s.Op("Pow", x, number(s, 2)), geluCubic))
			curve = s.Op("Tanh", either(s, "Mul", times(x, geluSlope), bend))
		}
		if s.Coin() {
			s.Output(either(s, "Mul", x, either(s, "Add", times(curve, 0.5), number(s, 0.5))))
			return
		}
		s.Output(times(either(s, "Mul", x, either(s, "Add", curve, number(s, 1))), build.Pick(s, 0.5, 0.5, 2)))
	},
}

// pooledGelu reads the input of the root as a GELU of x, and returns what writes it for another value.
func pooledGelu(m match) (x value, write func(*builder, value) value, ok bool) {
	n := private(m, m.Input(m.Root(), 0))
	if n.Is("Gelu") {
		return m.Input(n, 0), func(g *builder, v value) value { return g.Like(n, v) }, true
	}
	f, ok := geluOf(m, n)
	return f.x, func(g *builder, v value) value {
		f.x = v
		return scaled(g, f.write(g), f.height)
	}, ok && f.height > 0
}

// maxBeforeGelu holds because GELU first falls and then rises, so that it is largest at one end of any range.
var maxBeforeGelu = rule{
	Name:    "max-before-gelu",
	Doc:     "max Gelu(x) => Max(Gelu(max x), Gelu(min x))",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(GlobalMaxPool|ReduceMax ?y ...)"),
	When: func(m match) bool {
		_, _, isGelu := pooledGelu(m)
		_, _, ok := maxAxes(m)
		return isGelu && ok && isFloat32(m.Result())
	},
	Promising: func(m match) bool { return atLeast(m.Value("y"), worthAPass) },
	Build: func(m match, g *builder) value {
		x, write, _ := pooledGelu(m)
		axes, keep, _ := maxAxes(m)
		return g.Op("Max", write(g, g.Reduce("ReduceMax", x, keep, axes...)), write(g, g.Reduce("ReduceMin", x, keep, axes...)))
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 9)
		// The shift puts the largest result at the low end in some draws.
		x := s.Op("Sub", s.Input(anyDims(s, 3)...), number(s, build.Pick(s, 0.0, 3)))
		y := gelu{x: x, curve: &graph.Node{Op: build.Pick(s, "Erf", "Tanh")}}.write(&builder{Builder: s.Builder})
		if s.Coin() {
			s.Output(s.Op("GlobalMaxPool", y))
			return
		}
		s.Output(s.Reduce("ReduceMax", y, s.Coin(), s.Int(1, 2)))
	},
}

// maxAxes gives the axes over which the root takes its maximum, and whether it keeps them.
func maxAxes(m match) (axes []int64, keep, ok bool) {
	if m.Root().Is("GlobalMaxPool") {
		axes = tensor.Span(2, int64(m.Value("y").Rank()))
		return axes, true, len(axes) > 0
	}
	axes, ok = axesOf(m, m.Root())
	return axes, keepsDims(m.Root()), ok
}
