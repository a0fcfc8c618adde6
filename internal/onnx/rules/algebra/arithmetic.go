package algebra

import (
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/flow"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxPower bounds the rounding that repeated squaring gathers.
const maxPower = 8

var powAsProducts = rule{
	Name:    "pow-as-products",
	Doc:     "Pow by a small multiple of 1/2 => Mul, Sqrt and Reciprocal",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Pow ?x ?p:scalar)"),
	When: func(m match) bool {
		p := m.Scalar("p")
		return isFloat32(m.Value("x")) && p != 0 && p != 1 && math.Abs(p) <= maxPower && 2*p == math.Trunc(2*p) &&
			!flow.Rounded(m, m.Result())
	},
	Promising: func(m match) bool {
		// ORT has fast paths for squares and cubes, and looks for them in normalizations and GELU.
		next := m.Only(m.Result())
		_, k, _ := withScalar(m, next)
		switch m.Scalar("p") {
		case 2:
			return largeResult(m) && !next.Is("ReduceMean")
		case 3:
			return largeResult(m) && !near(k, geluCubic, tensor.Float32)
		}
		return atLeast(m.Result(), worthAPass/16)
	},
	Build: func(m match, g *builder) value {
		x, p := m.Value("x"), m.Scalar("p")
		var factors []value
		whole, half := math.Modf(math.Abs(p))
		if half != 0 {
			factors = append(factors, g.Op("Sqrt", x))
		}
		for bits := int(whole); bits > 0; bits, x = bits/2, g.Op("Mul", x, x) {
			if bits%2 == 1 {
				factors = append(factors, x)
			}
		}
		power := chain(g, "Mul", factors)
		if p < 0 {
			return g.Op("Reciprocal", power)
		}
		return power
	},
	Example: func(s *build.Sketch) {
		x, p := anyInput(s), build.Pick(s, -2, -1, -0.5, 0.5, 1.5, 2, 3, 4, 7)
		if p < 2 {
			x = s.Op("Exp", x)
		}
		s.Output(s.Op("Pow", x, number(s, p)))
	},
}

// chain combines one or more values with a binary operator.
func chain(g *builder, op string, values []value) value {
	total := values[0]
	for _, v := range values[1:] {
		total = g.Op(op, total, v)
	}
	return total
}

var divAsMul = rule{
	Name:    "div-as-mul",
	Doc:     "x/c => x·(1/c)",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Div ?x ?c:const)"),
	When: func(m match) bool {
		// Outside this range the reciprocal would overflow or lose digits.
		return isFloat32(m.Result()) && !flow.Rounded(m, m.Result()) &&
			m.Const("c").All(func(c float64) bool { return math.Abs(c) > 1e-30 && math.Abs(c) < 1e30 })
	},
	Promising: func(m match) bool {
		// ORT fuses these as they are.
		_, isHardSwish := hardSwishOf(m)
		return largeResult(m) && !isHardSwish && !m.Producer(m.Value("x")).Is("MatMul") && !m.Only(m.Result()).Is("Erf")
	},
	Build: func(m match, g *builder) value {
		return g.Op("Mul", m.Value("x"), g.Const(m.Const("c").Map(func(c float64) float64 { return 1 / c })))
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		s.Output(s.Op("Div", x, s.Const(s.Uniform(tensor.Float32, 0.1, 9, build.Pick(s, 1, x.Dim(-1).N)))))
	},
}

// nonNegative reports whether no element of v can be below 0.
func nonNegative(m match, v value, depth int) bool {
	if v.Const != nil {
		return v.Const.All(func(c float64) bool { return c >= 0 })
	}
	n := m.Producer(v)
	_, isSquare := squareOf(m, n)
	switch {
	case isSquare || n.Is("Relu", "Abs", "Exp", "Sqrt", "ReduceSumSquare", "ReduceL1", "ReduceL2"):
		return true
	case depth > maxFormulaDepth:
		return false
	case n.Is("ReduceSum", "ReduceMean", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Slice"):
		return nonNegative(m, m.Input(n, 0), depth+1)
	}
	return n.Is("Add", "Mul") && nonNegative(m, m.Input(n, 0), depth+1) && nonNegative(m, m.Input(n, 1), depth+1)
}

// squareOf returns the value that n squares.
func squareOf(m match, n *graph.Node) (value, bool) {
	if n.Is("Mul") {
		return m.Input(n, 0), n.Input(0) == n.Input(1)
	}
	x, p, ok := withScalar(m, n)
	return x, ok && p == 2 && n.Is("Pow")
}

// squaredRoot finds what stands under the Sqrt, and a Transpose between that and the square.
func squaredRoot(m match) (x value, transpose *graph.Node, ok bool) {
	v, ok := squareOf(m, m.Root())
	n := private(m, v)
	if n.Is("Transpose") {
		transpose, n = n, private(m, m.Input(n, 0))
	}
	if !ok || !n.Is("Sqrt") {
		return x, nil, false
	}
	return m.Input(n, 0), transpose, nonNegative(m, m.Input(n, 0), 0)
}

var cancelSquaredRoot = rule{
	Name:      "cancel-squared-root",
	Doc:       "Sqrt(x)² => x, where x cannot be negative",
	Class:     rewrite.Portable,
	Pattern:   rewrite.MustParse("(Mul|Pow _ _)"),
	When:      func(m match) bool { _, _, ok := squaredRoot(m); return ok },
	Promising: largeResult,
	Build: func(m match, g *builder) value {
		x, transpose, _ := squaredRoot(m)
		if transpose != nil {
			return g.Like(transpose, x)
		}
		return x
	},
	Example: func(s *build.Sketch) {
		x := s.Input(anyDims(s, 4)...)
		root := s.Op("Sqrt", s.Reduce("ReduceSum", square(s, x), false, 3))
		if s.Coin() {
			root = s.Transpose(root, 0, 2, 1)
		}
		s.Output(square(s, root))
	},
}
