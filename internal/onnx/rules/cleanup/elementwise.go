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

var cancelInvolution = rewrite.Line(rewrite.Exact, "cancel-double-negation: (Not|Neg:f (Not|Neg:f ?x)) => ?x", func(s *sketch) {
	x := s.Op("Neg", s.Op("Neg", someInput(s, 2)))
	s.Output(s.Op("Not", s.Op("Not", s.Op("Less", x, factors(s)))))
})

var dropExpand = rule{
	Name:    "drop-expand",
	Doc:     "f(Expand(x), y) => f(x, y), when broadcasting gives the same shape",
	Pattern: rewrite.MustParse("(Add|Sub|Mul|Div|And|Or|Xor|Equal|Less|LessOrEqual|Greater|GreaterOrEqual|Where ...)"),
	Build: func(m match, g *builder) value {
		inputs := m.Inputs(m.Root())
		for i, v := range inputs {
			var narrow value
			switch n := m.Producer(v); {
			case n.Is("Expand"):
				narrow = m.Input(n, 0)
			case n.Is("ConstantOfShape") && n.Tensor("value") != nil && n.Tensor("value").Len() == 1:
				narrow = g.Const(n.Tensor("value").Reshape())
			default:
				continue
			}
			shapes := make([]graph.Shape, len(inputs))
			for j := range inputs {
				shapes[j] = inputs[j].Shape
			}
			if shapes[i] = narrow.Shape; infer.Broadcast(shapes...).Same(m.Result().Shape) {
				return g.Like(m.Root(), slices.Replace(inputs, i, i+1, narrow)...)
			}
		}
		return value{}
	},
	Example: func(s *sketch) {
		s.Opset = max(s.Opset, 8)
		y := someInput(s, 3)
		wide := s.Op("Expand", s.Input(perChannel(s, y, 1)...), s.Op("Shape", y))
		s.Output(s.Op(build.Pick(s, "Add", "Sub", "Mul"), wide, y))
	},
}

var fixCastLike = rule{
	Name:    "cast-like-to-cast",
	Doc:     "CastLike(x, y) => Cast(x, the type of y)",
	Pattern: rewrite.MustParse("(CastLike ?x ?y)"),
	When:    func(m match) bool { return m.Value("y").Type.Numeric() },
	Build:   func(m match, g *builder) value { return g.Cast(m.Value("x"), m.Value("y").Type) },
	Example: func(s *sketch) {
		s.Opset = max(s.Opset, 15)
		s.Output(s.Op("CastLike", s.TypedInput(tensor.Int32, someDims(s, 2)...), someInput(s, 1)))
	},
}

var mergeCasts = rule{
	Name:    "merge-casts",
	Doc:     "Cast(Cast(x, a type that holds every x), t) => Cast(x, t)",
	Pattern: rewrite.MustParse("(Cast (Cast ?x))"),
	Shared:  true,
	When: func(m match) bool {
		from, via, to := m.Value("x").Type, m.Input(m.Root(), 0).Type, m.Result().Type
		// Out of range, an integer wraps, and a float's conversion is undefined.
		wraps := from.IsInt() && via.IsFloat() && to.IsInt() && !holds(to, from)
		return holds(via, from) && to.Numeric() && !wraps
	},
	Build: func(m match, g *builder) value {
		if x := m.Value("x"); x.Type == m.Result().Type {
			return x
		}
		return g.Like(m.Root(), m.Value("x"))
	},
	Example: func(s *sketch) {
		types := build.Pick(s,
			[]tensor.Type{tensor.Bool, tensor.Int64, tensor.Float32},
			[]tensor.Type{tensor.Int32, tensor.Int64, tensor.Int32},
			[]tensor.Type{tensor.Uint8, tensor.Int32, tensor.Float32},
			[]tensor.Type{tensor.Int8, tensor.Float32, tensor.Int64},
			[]tensor.Type{tensor.Float32, tensor.Float64, tensor.Int32})
		finish(s, s.Cast(s.Cast(s.TypedInput(types[0], someDims(s, 2)...), types[1]), types[2]))
	},
}

// digits is the number of binary digits of a magnitude that a type keeps.
var digits = map[tensor.Type]int{
	tensor.Bool: 1, tensor.Int8: 7, tensor.Uint8: 8, tensor.Int16: 15, tensor.Uint16: 16, tensor.Int32: 31, tensor.Uint32: 32,
	tensor.Int64: 63, tensor.Uint64: 64, tensor.BFloat16: 8, tensor.Float16: 11, tensor.Float32: 24, tensor.Float64: 53,
}

// holds reports whether every value of type from is also one of type to.
func holds(to, from tensor.Type) bool {
	signed := func(t tensor.Type) bool { return t.IsFloat() || digits[t] == t.Bits()-1 }
	if from.IsFloat() {
		return to == from || to.IsFloat() && to.Bits() > from.Bits()
	}
	return from.Numeric() && digits[to] >= digits[from] && (signed(to) || !signed(from))
}

// mergeClips is not exact, because a Clip without a bound still makes an infinity finite.
var mergeClips = rule{
	Name:    "merge-clips",
	Doc:     "two of Clip and Relu => one",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Clip|Relu (Clip|Relu:inner ?x ...) ...)"),
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		low, high, ok := bounds(m, m.Node("inner"))
		floor, ceiling, outerOK := bounds(m, m.Root())
		low, high = min(max(low, floor), ceiling), min(max(high, floor), ceiling)
		switch {
		case !ok || !outerOK || !x.Type.IsFloat():
			return value{}
		case low == 0 && math.IsInf(high, 1):
			return g.Op("Relu", x)
		default:
			return g.Clip(x, low, high)
		}
	},
	Example: func(s *sketch) {
		y := someInput(s, 2)
		for range 2 {
			if low := float64(s.Int(-3, 2)); s.Int(0, 2) == 0 {
				y = s.Op("Relu", y)
			} else {
				y = s.Clip(y, low, low+float64(s.Int(1, 4)))
			}
		}
		s.Output(y)
	},
}

func bounds(m match, n *graph.Node) (low, high float64, ok bool) {
	if n.Is("Relu") {
		return 0, math.Inf(1), true
	}
	low, high, ok = infer.ClipBounds(n, m.Info)
	return low, high, ok && low <= high
}
