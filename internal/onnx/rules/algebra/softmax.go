package algebra

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/flow"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// softmaxAxis returns the one axis over which n normalizes.
func softmaxAxis(m match, n *graph.Node) (int64, bool) {
	axes, ok := infer.SoftmaxAxes(n, m.Opset(), m.Info)
	if !ok || len(axes) != 1 || !isFloat32(m.Input(n, 0)) {
		return 0, false
	}
	return axes[0], true
}

func lastSoftmax(b *build.Builder, x value) value {
	return b.OpWith("Softmax", build.Attrs{graph.Int("axis", int64(x.Rank()-1))}, x)
}

// innerSoftmax finds a Softmax over an axis of x other than the last, written
// with that axis or between Transposes. The Transpose after it is then perm.
func innerSoftmax(m match) (x value, axis int64, perm []int64, ok bool) {
	root := m.Root()
	axis, ok = softmaxAxis(m, root)
	x = m.Input(root, 0)
	if before := private(m, x); ok && before.Is("Transpose") {
		if perm, ok = infer.Perm(before, m.Info); ok {
			x, axis = m.Input(before, 0), perm[axis]
		}
	}
	return x, axis, perm, ok && axis < int64(x.Rank()-1)
}

var softmaxInPlace = rule{
	Name:    "softmax-in-place",
	Doc:     "Softmax over an inner axis => Exp(x - max)/Σ along that axis, with no Transpose before it",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Softmax _)"),
	When:    func(m match) bool { _, _, _, ok := innerSoftmax(m); return ok },
	Promising: func(m match) bool {
		x, _, perm, _ := innerSoftmax(m)
		// A Transpose that nothing undoes has to run anyway, but short rows are slow too.
		short := m.Result().Dim(-1).Known() && m.Result().Dim(-1).N <= narrowAxis
		return atLeast(x, worthAPass) && (perm == nil || short || m.Only(m.Result()).Is("Transpose"))
	},
	Build: func(m match, g *builder) value {
		x, axis, perm, _ := innerSoftmax(m)
		e := g.Op("Exp", g.Op("Sub", x, g.Reduce("ReduceMax", x, true, axis)))
		y := g.Op("Div", e, g.Reduce("ReduceSum", e, true, axis))
		if perm != nil {
			return g.Transpose(y, perm...)
		}
		return y
	},
	Example: func(s *build.Sketch) {
		x := s.Op("Mul", s.Input(anyDims(s, 4)...), number(s, build.Pick(s, 1.0, 40)))
		if s.Opset >= 13 && s.Coin() {
			s.Output(s.OpWith("Softmax", build.Attrs{graph.Int("axis", build.Pick[int64](s, 0, 1, -2))}, x))
			return
		}
		perm := build.Pick(s, []int64{0, 3, 2, 1}, []int64{0, 2, 3, 1}, []int64{0, 1, 3, 2})
		s.Output(s.Transpose(lastSoftmax(s.Builder, s.Transpose(x, perm...)), inverse(perm)...))
	},
}

func inverse(perm []int64) []int64 {
	back := make([]int64, len(perm))
	for i, p := range perm {
		back[p] = int64(i)
	}
	return back
}

var softmaxOfTwoAsSigmoid = rule{
	Name:    "softmax-of-two-as-sigmoid",
	Doc:     "Softmax([a, b]) => Sigmoid([a - b, b - a])",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Softmax ?x)"),
	When: func(m match) bool {
		x := m.Value("x")
		axis, ok := softmaxAxis(m, m.Root())
		// ORT's Sigmoid gives 0 for the smallest probabilities, whose logarithm or reciprocal matters.
		return ok && axis == int64(x.Rank()-1) && x.Dim(-1).Is(2) && !flow.Magnified(m, m.Result())
	},
	Promising: largeResult,
	Build: func(m match, g *builder) value {
		differences := tensor.FromFloats(tensor.Float32, []float64{1, -1, -1, 1}, 2, 2)
		return g.Op("Sigmoid", g.Op("MatMul", m.Value("x"), g.Const(differences)))
	},
	Example: func(s *build.Sketch) {
		s.Output(lastSoftmax(s.Builder, s.Input(append(anyDims(s, s.Int(1, 3)), 2)...)))
	},
}

// overLast reports whether n is the reduction op over just the last axis, which it keeps.
func overLast(m match, n *graph.Node, op string) bool {
	if !n.Is(op) || !keepsDims(n) {
		return false
	}
	axes, ok := axesOf(m, n)
	return ok && slices.Equal(axes, []int64{int64(m.Input(n, 0).Rank() - 1)})
}

var recognizeSoftmax = rule{
	Name:    "recognize-softmax",
	Doc:     "Exp(x - max)/Σ Exp(x - max) over the last axis => Softmax(x)",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Div (Exp ?x) (ReduceSum:sum (Exp ?x) ...))"),
	When:    func(m match) bool { return isReal(m.Result()) && overLast(m, m.Node("sum"), "ReduceSum") },
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		if shift := m.Producer(x); shift.Is("Sub") {
			if peak := m.Producer(m.Input(shift, 1)); overLast(m, peak, "ReduceMax") && peak.Input(0) == shift.Input(0) {
				x = m.Input(shift, 0)
			}
		}
		return lastSoftmax(g.Builder, x)
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		last := int64(x.Rank() - 1)
		if s.Coin() {
			x = s.Op("Sub", x, s.Reduce("ReduceMax", x, true, last))
		}
		e := s.Op("Exp", x)
		s.Output(s.Op("Div", e, s.Reduce("ReduceSum", e, true, last)))
	},
}
