package algebra

import (
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// ramp is height·HardSigmoid(alpha·x + beta).
type ramp struct {
	x                   value
	alpha, beta, height float64
}

func (r ramp) unit(g *builder) value {
	return g.OpWith("HardSigmoid", build.Attrs{graph.Float("alpha", r.alpha), graph.Float("beta", r.beta)}, r.x)
}

// boundsOf reads a node that bounds a value by scalars.
func boundsOf(m match, n *graph.Node) (x value, low, high float64, ok bool) {
	low, high = math.Inf(-1), math.Inf(1)
	switch {
	case n.Is("Clip"):
		low, high, ok = infer.ClipBounds(n, m.Info)
		return m.Input(n, 0), low, high, ok
	case n.Is("Relu"):
		return m.Input(n, 0), 0, high, true
	case n.Is("Max"):
		x, low, ok = withScalar(m, n)
	case n.Is("Min"):
		x, high, ok = withScalar(m, n)
	}
	return x, low, high, ok
}

// rampOf reads outer as a ramp: a value bounded on both sides, then moved so that it starts from 0.
func rampOf(m match, outer affine) (ramp, bool) {
	x, low, high, ok := boundsOf(m, private(m, outer.of))
	if !ok {
		return ramp{}, false
	}
	if inner, l, h, ok := boundsOf(m, private(m, x)); ok && max(l, low) < min(h, high) {
		x, low, high = inner, max(l, low), min(h, high)
	}
	width := high - low
	if !(width > 0) || width > math.MaxFloat32/2 || !near(outer.scale*low, -outer.shift, x.Type) {
		return ramp{}, false
	}
	inner := affine{x, 1, 0}.peel(m)
	return ramp{inner.of, inner.scale / width, (inner.shift - low) / width, outer.scale * width}, true
}

func hardSwishOf(m match) (ramp, bool) {
	for _, reading := range gatedReadings(m, m.Root()) {
		if r, ok := rampOf(m, reading.gate); ok && r.x.Name == reading.x.Name {
			return r, true
		}
	}
	return ramp{}, false
}

// recognizeHardSwish does not use the HardSwish operator: ORT expands that into
// these same two nodes, and they exist in every opset.
var recognizeHardSwish = rule{
	Name:    "recognize-hard-swish",
	Doc:     "x·Clip(x + 3, 0, 6)/6, in any grouping => x·HardSigmoid(x)",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Mul|Div _ _)"),
	When:    func(m match) bool { _, ok := hardSwishOf(m); return ok },
	Build: func(m match, g *builder) value {
		r, _ := hardSwishOf(m)
		return scaled(g, g.Op("Mul", r.x, r.unit(g)), r.height)
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		gate, sixth := sixfoldRamp(s, x), sixthOf(s)
		switch s.Int(0, 3) {
		case 0:
			s.Output(sixth(either(s, "Mul", x, gate)))
		case 1:
			s.Output(either(s, "Mul", x, sixth(gate)))
		case 2:
			s.Output(either(s, "Mul", sixth(x), gate))
		default:
			s.Output(either(s, "Mul", sixth(either(s, "Mul", x, gate)), number(s, 1.5)))
		}
	},
}

func hardSigmoidOf(m match) (ramp, bool) {
	root := m.Root()
	if !isReal(m.Result()) {
		return ramp{}, false
	}
	outer, ok := affineStep(m, root)
	if !ok {
		// The root is the Clip itself, which is a HardSigmoid only with these bounds.
		x, low, high, ok := boundsOf(m, root)
		inner := affine{x, 1, 0}.peel(m)
		return ramp{inner.of, inner.scale, inner.shift, 1}, ok && low == 0 && high == 1 && inner.of.Name != x.Name
	}
	r, ok := rampOf(m, outer.peel(m))
	return r, ok && near(r.height, 1, r.x.Type)
}

var recognizeHardSigmoid = rule{
	Name:    "recognize-hard-sigmoid",
	Doc:     "Clip(a·x + b, 0, c)/c => HardSigmoid(x)",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Mul|Div|Add|Clip ...)"),
	When:    func(m match) bool { _, ok := hardSigmoidOf(m); return ok },
	Build: func(m match, g *builder) value {
		r, _ := hardSigmoidOf(m)
		return r.unit(g)
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		if s.Int(0, 2) == 0 {
			s.Output(s.Clip(either(s, "Add", either(s, "Mul", x, number(s, 0.2)), number(s, 0.5)), 0, 1))
			return
		}
		s.Output(sixthOf(s)(sixfoldRamp(s, x)))
	},
}

// sixfoldRamp draws a spelling of Clip(x + 3, 0, 6).
func sixfoldRamp(s *build.Sketch, x value) value {
	switch s.Int(0, 3) {
	case 0:
		return either(s, "Add", s.Clip(x, -3, 3), number(s, 3))
	case 1:
		if s.Opset >= 8 { // Min broadcasts from then on.
			return either(s, "Min", s.Op("Relu", either(s, "Add", x, number(s, 3))), s.Scalar(tensor.Float32, 6))
		}
	}
	return s.Clip(either(s, "Add", x, number(s, 3)), 0, 6)
}

func sixthOf(s *build.Sketch) func(value) value {
	return func(v value) value {
		if s.Coin() {
			return s.Op("Div", v, number(s, 6))
		}
		return either(s, "Mul", v, number(s, 1.0/6))
	}
}
