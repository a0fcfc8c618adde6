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

// The rules here remove operators that return their input.

var dropIdentity = rewrite.Line(rewrite.Exact, "drop-identity: (Identity ?x) => ?x", func(s *sketch) {
	s.Output(s.Op("Identity", s.Op("Relu", s.Op("Identity", someInput(s, 2)))))
})

var dropSingleOperand = rewrite.Line(rewrite.Exact, "drop-single-operand: (Concat|Sum|Mean|Min|Max ?x) => ?x", func(s *sketch) {
	finish(s, s.Op(build.Pick(s, "Sum", "Mean", "Min", "Max"), s.Concat(1, someInput(s, 2))))
})

var dropDropout = rule{
	Name:    "drop-dropout",
	Doc:     "Dropout(x), not in training mode => x",
	Pattern: rewrite.MustParse("(Dropout ?x _ ?training:const?)"),
	When: func(m match) bool {
		training := m.Const("training")
		return m.Opset() >= 7 && (training == nil || rewrite.Near(training, 0)) && !m.Used(m.Output(m.Root(), 1))
	},
	Build: keepX,
	Example: func(s *sketch) {
		inputs := []value{someInput(s, 2)}
		if s.Opset >= 12 && s.Coin() {
			inputs = append(inputs, s.Scalar(tensor.Float32, 0.5), s.Scalar(tensor.Bool, 0))
		}
		finish(s, s.Multi(&graph.Node{Op: "Dropout"}, int(s.Int(1, 2)), inputs...)[0])
	},
}

var dropIdleCast = rule{
	Name:    "drop-idle-cast",
	Doc:     "Cast(x, the type of x) => x",
	Pattern: rewrite.MustParse("(Cast|CastLike ?x _)"),
	When:    func(m match) bool { return m.Result().Type.Numeric() && m.Result().Type == m.Value("x").Type },
	Build:   keepX,
	Example: func(s *sketch) {
		typ := build.Pick(s, tensor.Float32, tensor.Int32, tensor.Int64)
		finish(s, s.Cast(s.TypedInput(typ, someDims(s, 2)...), typ))
	},
}

var dropIdleLayout = rule{
	Name:    "drop-idle-layout",
	Doc:     "a Reshape, Transpose, Slice, Pad, Expand, Tile, Split or Gather that leaves every element of x in place => x",
	Pattern: rewrite.MustParse("(Reshape|Flatten|Expand|Tile|Transpose|Slice|Pad|Split|Gather ?x ...)"),
	When:    leavesInPlace,
	Build:   keepX,
	Example: func(s *sketch) {
		x := someInput(s, 3)
		finish(s, build.Pick(s,
			func() value { return s.Reshape(x, 0, -1, x.Dim(2).N) },
			func() value { return s.Transpose(x, 0, 1, 2) },
			func() value { return s.Slice(x, s.Int(0, 2), 0, build.End) },
			func() value { return s.Pad(x, 0, 0, 0, 0, 0, 0) },
			func() value { return s.Op("Tile", x, s.Ints(1, 1, 1)) },
			func() value { return s.Split(x, 1, x.Dim(1).N)[0] },
			func() value { return s.Gather(x, 2, s.Ints(tensor.Span(0, x.Dim(2).N)...)) },
		)())
	},
}

func leavesInPlace(m match) bool {
	n, x := m.Root(), m.Value("x")
	switch n.Op {
	case "Transpose":
		perm, ok := infer.Perm(n, m.Info)
		return ok && slices.IsSorted(perm)
	case "Slice":
		ranges, ok := infer.Slices(n, m.Info)
		return ok && !slices.ContainsFunc(ranges, func(r infer.Range) bool { return !r.Whole(x.Dim(r.Axis)) })
	case "Pad":
		pads, ok := infer.Pads(n, m.Info)
		return ok && all(pads, 0)
	case "Split":
		return len(n.Outputs) == 1
	case "Gather":
		indices := m.Input(n, 1)
		if indices.Rank() != 1 || !x.Shape.Same(m.Result().Shape) {
			return false
		}
		positions, ok := infer.Ints(indices.Info)
		return ok && slices.Equal(positions, tensor.Span(0, int64(len(positions))))
	default:
		return x.Shape.Same(m.Result().Shape)
	}
}

func all(values []int64, want int64) bool {
	return !slices.ContainsFunc(values, func(v int64) bool { return v != want })
}

var dropIdlePool = rule{
	Name:    "drop-idle-pool",
	Doc:     "a pool or a reduction of x over one element at a time => x",
	Pattern: rewrite.MustParse("(MaxPool|AveragePool|GlobalMaxPool|GlobalAveragePool|ReduceSum|ReduceMean|ReduceMin|ReduceMax|ReduceProd ?x _)"),
	When: func(m match) bool {
		if m.Root().Is("MaxPool", "AveragePool") {
			w, ok := infer.WindowOf(m.Root(), m.Info)
			return ok && all(w.Kernel, 1) && all(w.Strides, 1) && all(w.Pads, 0) && !m.Used(m.Output(m.Root(), 1))
		}
		return m.Value("x").Shape.Same(m.Result().Shape)
	},
	Build: keepX,
	Example: func(s *sketch) {
		x := s.Input(batch(s), s.Int(1, 4), s.Int(1, 4), 1)
		pooled := s.OpWith(build.Pick(s, "MaxPool", "AveragePool"), build.Attrs{graph.Ints("kernel_shape", 1, 1)}, x)
		finish(s, s.Reduce(build.Pick(s, "ReduceSum", "ReduceMean", "ReduceMax"), pooled, true, 3))
	},
}

var dropNeutralOperand = rule{
	Name:    "drop-neutral-operand",
	Doc:     "x*1, x/1, x^1, x-0, x and true, x or false => x",
	Pattern: rewrite.MustParse("(Mul|Div|Pow|Sub|And|Or ?x ?c:const)"),
	When: func(m match) bool {
		neutral := 1.0
		if m.Root().Is("Sub", "Or") {
			neutral = 0
		}
		return absorbs(m.Value("x"), m.Const("c")) && m.Const("c").All(func(v float64) bool { return v == neutral && !math.Signbit(v) })
	},
	Build: keepX,
	Example: func(s *sketch) {
		x := someInput(s, 3)
		ones := s.Const(s.Uniform(tensor.Float32, 1, 1, perChannel(s, x, 1)...))
		finish(s, s.Op(build.Pick(s, "Mul", "Div", "Pow"), x, ones))
	},
}

// dropAddedZero is not exact, because -0 + 0 is 0.
var dropAddedZero = rule{
	Name:    "drop-added-zero",
	Doc:     "x + 0 => x",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Add ?x ?c:const)"),
	When:    func(m match) bool { return absorbs(m.Value("x"), m.Const("c")) && rewrite.Near(m.Const("c"), 0) },
	Build:   keepX,
	Example: func(s *sketch) {
		x := someInput(s, 3)
		finish(s, s.Op("Add", s.Const(tensor.Zeros(tensor.Float32, perChannel(s, x, 1)...)), x))
	},
}

// absorbs reports whether broadcasting with c leaves the shape of x as it is.
func absorbs(x value, c *tensor.Tensor) bool {
	for i, size := range c.Dims {
		if c.Rank() > x.Rank() || size != 1 && !x.Dim(i-c.Rank()).Is(size) {
			return false
		}
	}
	return true
}
