package cleanup

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The rules here combine the constants of consecutive arithmetic.

var mergeScales = rule{
	Name:    "merge-scales",
	Doc:     "(x * a) * b => x * (a*b), and likewise for /",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Mul|Div (Mul|Div:inner ?x ?a:const) ?b:const)"),
	When:    func(m match) bool { return !activated(m, m.Value("x")) },
	Build: func(m match, g *builder) value {
		product := combine(m, multiplier(m.Node("inner"), m.Const("a")), multiplier(m.Root(), m.Const("b")), times)
		if product == nil {
			return value{}
		}
		return g.Op("Mul", m.Value("x"), g.Const(product))
	},
	Example: func(s *sketch) {
		s.Output(someChain(s, someInput(s, 3), []string{"Mul", "Div"}, []string{"Mul", "Div"}))
	},
}

var mergeShifts = rule{
	Name:    "merge-shifts",
	Doc:     "(x + a) + b => x + (a+b), and likewise for -",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Add|Sub (Add|Sub:inner ?x ?a:const) ?b:const)"),
	When: func(m match) bool {
		// Adding and taking away a large number is a way to round.
		return m.Const("a").All(func(v float64) bool { return math.Abs(v) < 1<<10 })
	},
	Build: func(m match, g *builder) value {
		sum := combine(m, addend(m.Node("inner"), m.Const("a")), addend(m.Root(), m.Const("b")), func(a, b float64) float64 { return a + b })
		if sum == nil {
			return value{}
		}
		return g.Op("Add", m.Value("x"), g.Const(sum))
	},
	Example: func(s *sketch) {
		s.Output(someChain(s, someInput(s, 3), []string{"Add", "Sub"}, []string{"Add", "Sub"}))
	},
}

var scaleThroughShift = rule{
	Name:    "fold-scale-through-shift",
	Doc:     "(x*w + b) * s => x*(w*s) + b*s, where x*w is a Mul, Div or MatMul",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Mul|Div (Add|Sub:shift (Mul|Div|MatMul:layer ?x ?w:const ?b?) ?t:const) ?s:const)"),
	Build: func(m match, g *builder) value {
		scale := multiplier(m.Root(), m.Const("s"))
		shift := combine(m, addend(m.Node("shift"), m.Const("t")), scale, times)
		var y value
		if m.Node("layer").Is("MatMul") {
			l := layerOf(m)
			y = l.absorb(g, l.perChannel(scale), l.uniform(0))
		} else if product := combine(m, multiplier(m.Node("layer"), m.Const("w")), scale, times); product != nil && !activated(m, m.Value("x")) {
			y = g.Op("Mul", m.Value("x"), g.Const(product))
		}
		if shift == nil || !y.Present() {
			return value{}
		}
		return g.Op("Add", y, g.Const(shift))
	},
	Example: func(s *sketch) {
		y := someChain(s, someInput(s, 3), []string{"Mul", "Div"})
		if s.Coin() {
			y = s.Op("MatMul", y, s.Weight(y.Dim(2).N, s.Int(2, 5)))
		}
		s.Output(someChain(s, y, []string{"Add", "Sub"}, []string{"Mul", "Div"}))
	},
}

// activated reports whether x may be a spelled-out GELU, hard-swish or hard-sigmoid
// but for its last factor. Runtimes recognize those by that factor, so it stays.
func activated(m match, x value) bool {
	n := m.Producer(x)
	return n.Is("Clip") || n.Is("Mul") && slices.ContainsFunc(m.Inputs(n), func(v value) bool {
		gate := m.Producer(v)
		if gate.Is("Add") {
			return slices.ContainsFunc(m.Inputs(gate), func(v value) bool { return m.Producer(v).Is("Erf", "Tanh") })
		}
		return gate.Is("Clip")
	})
}

func times(a, b float64) float64 { return a * b }

// combine applies f to two broadcast constants, in the type of the root's result.
// It returns nil when one is nil, or the result is larger than both or out of range.
func combine(m match, a, b *tensor.Tensor, f func(a, b float64) float64) *tensor.Tensor {
	typ := m.Result().Type
	if a == nil || b == nil || !typ.IsFloat() {
		return nil
	}
	dims, ok := infer.Broadcast(graph.FixedShape(a.Dims...), graph.FixedShape(b.Dims...)).Sizes()
	if count := tensor.Count(dims); !ok || count > int64(max(a.Len(), b.Len())) || count*int64(typ.Bits()/8) > maxCopy {
		return nil
	}
	a, b = a.Expand(dims...), b.Expand(dims...)
	out := tensor.Zeros(typ, dims...)
	for i := range out.Len() {
		v := f(a.Float(i), b.Float(i))
		if out.SetFloat(i, v); !faithful(math.Abs(out.Float(i)-v), v) {
			return nil
		}
	}
	return out
}

// someChain applies to y one operator from each list, with constants along its last axis.
func someChain(s *sketch, y value, steps ...[]string) value {
	for _, ops := range steps {
		y = s.Op(build.Pick(s, ops...), y, factors(s, perChannel(s, y, y.Rank()-1)...))
	}
	return y
}
