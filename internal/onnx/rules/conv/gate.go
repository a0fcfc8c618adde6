package conv

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// upsampleGate spells out the broadcast of a squeeze-and-excitation gate. A Mul
// stays in the blocked layout only when its inputs have one shape, and a
// nearest Resize by whole factors stays there too.
var upsampleGate = rewrite.Rule{
	Name:    "upsample-gate",
	Doc:     "a gate of one value per channel is resized to the image that it multiplies",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Mul ?x ?gate)"),
	When: func(m match) bool {
		x, gate := m.Value("x"), m.Value("gate")
		if m.Opset() < 11 || x.Type != tensor.Float32 || !featureMap(x) || !featureMap(gate) || gate.Const != nil {
			return false
		}
		image, fixed := x.Shape[2:].Sizes()
		return fixed && tensor.Count(image) > 1 && gate.Dim(1) == x.Dim(1) && gate.Dim(2).Is(1) && gate.Dim(3).Is(1)
	},
	// After a Resize the runtime no longer knows that two dynamic batches are equal.
	Promising: func(m match) bool { return m.Result().Dim(0).Known() && nearConv(m, m.Result(), 2) },
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		scales := tensor.FromInts(tensor.Float32, []int64{1, 1, x.Dim(2).N, x.Dim(3).N}, 4)
		attrs := build.Attrs{
			graph.Str("mode", "nearest"), graph.Str("coordinate_transformation_mode", "asymmetric"), graph.Str("nearest_mode", "floor"),
		}
		return g.Op("Mul", x, g.OpWith("Resize", attrs, m.Value("gate"), g.Const(tensor.Zeros(tensor.Float32, 0)), g.Const(scales)))
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 11)
		channels := s.Int(1, 16)
		x := sameConv(s, s.Input(build.Pick[int64](s, -1, 1), 3, s.Int(1, 9), s.Int(2, 9)), channels, 1)
		gate := s.Op("Sigmoid", pointwiseConv(s, s.Op("GlobalAveragePool", x), channels))
		s.Output(pointwiseConv(s, s.Op("Mul", gate, x), s.Int(1, 8)))
	},
}

var residualGate = rewrite.Rule{
	Name:    "fold-residual-into-gate",
	Doc:     "x + x·g => x·(1 + g), where the gate g is the smaller tensor",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Add ?x (Mul ?x ?gate))"),
	When: func(m match) bool {
		x, gate := m.Value("x"), m.Value("gate")
		return x.Type == tensor.Float32 && gate.Dim(-1).Is(1) && !x.Dim(-1).Is(1)
	},
	Build: func(m match, g *builder) value {
		return g.Op("Mul", m.Value("x"), g.Op("Add", m.Value("gate"), g.Scalar(tensor.Float32, 1)))
	},
	Example: func(s *build.Sketch) {
		x := image(s, s.Int(1, 16))
		s.Output(s.Op("Add", s.Op("Mul", x, s.Op("Sigmoid", s.Op("GlobalAveragePool", x))), x))
	},
}
