package algebra

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// spread is √(mean(of²) + epsilon) over the last axis.
type spread struct {
	of      value
	epsilon float64
	// byPow tells that the square is written as ORT's fusions expect.
	byPow bool
}

// spreadUnder reads the value under the root.
func spreadUnder(m match, radicand value) (spread, bool) {
	add := m.Producer(radicand)
	variance, epsilon, ok := withScalar(m, add)
	mean := m.Producer(variance)
	if !ok || !add.Is("Add") || !overLast(m, mean, "ReduceMean") {
		return spread{}, false
	}
	squares := m.Producer(m.Input(mean, 0))
	of, ok := squareOf(m, squares)
	return spread{of, epsilon, squares.Is("Pow")}, ok && isFloat32(of)
}

func spreadOf(m match, v value) (spread, bool) {
	if root := m.Producer(v); root.Is("Sqrt") {
		return spreadUnder(m, m.Input(root, 0))
	}
	return spread{}, false
}

// inverseSpreadOf reads v as 1 over a spread.
func inverseSpreadOf(m match, v value) (spread, bool) {
	n := m.Producer(v)
	switch {
	case n.Is("Reciprocal"):
		return spreadOf(m, m.Input(n, 0))
	case n.Is("Div"):
		if k, ok := scalarBeside(m.Input(n, 0), m.Input(n, 1)); ok && k == 1 {
			return spreadOf(m, m.Input(n, 1))
		}
	case n.Is("Pow"):
		if radicand, p, ok := withScalar(m, n); ok && p == -0.5 {
			return spreadUnder(m, radicand)
		}
	}
	return spread{}, false
}

// divide writes of/spread as ORT's LayerNormFusion and SimplifiedLayerNormFusion look for it.
func (s spread) divide(g *builder) value {
	x := s.of
	variance := g.Reduce("ReduceMean", g.Op("Pow", x, g.Scalar(x.Type, 2)), true, lastAxis(g.Opset, x))
	return g.Op("Div", x, g.Op("Sqrt", g.Op("Add", variance, g.Scalar(x.Type, s.epsilon))))
}

// lastAxis counts from the end where the opset allows it, as ORT's fusions prefer.
func lastAxis(opset int64, x value) int64 {
	if opset >= 11 {
		return -1
	}
	return int64(x.Rank() - 1)
}

func normalizedBy(m match) (spread, bool) {
	if m.Root().Is("Div") {
		s, ok := spreadOf(m, m.Value("by"))
		return s, ok && s.of.Name == m.Value("x").Name && !s.byPow
	}
	s, ok := inverseSpreadOf(m, m.Value("by"))
	return s, ok && s.of.Name == m.Value("x").Name
}

var respellNorm = rule{
	Name:    "respell-norm",
	Doc:     "x·(mean(x·x) + ε)^-½, the core of LayerNorm and RMSNorm => x/Sqrt(mean(Pow(x, 2)) + ε), which ORT fuses",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Mul|Div ?x ?by)"),
	When:    func(m match) bool { _, ok := normalizedBy(m); return ok },
	// The fusions need the learned scale.
	Promising: func(m match) bool { return m.Only(m.Result()).Is("Mul") },
	Build: func(m match, g *builder) value {
		s, _ := normalizedBy(m)
		return s.divide(g)
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		if s.Coin() {
			x = s.Op("Sub", x, s.Reduce("ReduceMean", x, true, lastAxis(s.Opset, x)))
		}
		s.Output(s.Op("Mul", either(s, "Mul", x, inverseSpread(s, x)), s.Weight(x.Dim(-1).N)))
	},
}

func inverseSpread(s *build.Sketch, x value) value {
	radicand := either(s, "Add", s.Reduce("ReduceMean", square(s, x), true, lastAxis(s.Opset, x)), number(s, 1e-2))
	switch s.Int(0, 2) {
	case 0:
		return s.Op("Pow", radicand, number(s, -0.5))
	case 1:
		return s.Op("Div", number(s, 1), s.Op("Sqrt", radicand))
	}
	return s.Op("Reciprocal", s.Op("Sqrt", radicand))
}

// recognizeLayerNorm reads the grouping of TensorFlow's batch_normalization, which Keras uses for layers too.
var recognizeLayerNorm = rule{
	Name:  "recognize-layer-norm",
	Doc:   "x·k + (β - mean·k), where k = γ/deviation => LayerNormalization, or before opset 17 the spelling that ORT fuses",
	Class: rewrite.Portable,
	Pattern: rewrite.MustParse(`(Add (Mul ?x (Mul ?inverse ?gamma:const))
		(Sub ?beta:const (Mul ?mean (Mul ?inverse ?gamma:const))))`),
	When: func(m match) bool {
		x, mean := m.Value("x"), m.Producer(m.Value("mean"))
		s, ok := inverseSpreadOf(m, m.Value("inverse"))
		centre := m.Producer(s.of)
		alongLast := func(c value) bool {
			return keepsShape(c, x) && x.Dim(-1).Is(int64(c.Const.Len())) && c.Dim(-1).Same(x.Dim(-1))
		}
		return ok && overLast(m, mean, "ReduceMean") && mean.Input(0) == x.Name &&
			centre.Is("Sub") && centre.Input(0) == x.Name && centre.Input(1) == m.Value("mean").Name &&
			alongLast(m.Value("gamma")) && alongLast(m.Value("beta"))
	},
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		s, _ := inverseSpreadOf(m, m.Value("inverse"))
		gamma, beta := g.Const(m.Const("gamma").Reshape(x.Dim(-1).N)), g.Const(m.Const("beta").Reshape(x.Dim(-1).N))
		if g.Opset >= 17 {
			return g.OpWith("LayerNormalization", build.Attrs{graph.Float("epsilon", s.epsilon)}, x, gamma, beta)
		}
		s.of = g.Op("Sub", x, g.Reduce("ReduceMean", x, true, lastAxis(g.Opset, x)))
		return g.Op("Add", g.Op("Mul", s.divide(g), gamma), beta)
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		mean := s.Reduce("ReduceMean", x, true, lastAxis(s.Opset, x))
		k := either(s, "Mul", inverseSpread(s, s.Op("Sub", x, mean)), s.Const(s.Uniform(tensor.Float32, 0.5, 2, x.Dim(-1).N)))
		s.Output(either(s, "Add", either(s, "Mul", x, k), s.Op("Sub", s.Weight(1, x.Dim(-1).N), either(s, "Mul", mean, k))))
	},
}
