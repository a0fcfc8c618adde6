package cleanup

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

var inlineIf = rule{
	Name:    "inline-if",
	Doc:     "If(a known condition) => the branch that runs",
	Pattern: rewrite.MustParse("(If ?condition:const)"),
	Build: func(m match, g *builder) value {
		condition, ok := infer.Scalar(m.Value("condition").Info)
		body := m.Root().Body("then_branch")
		if condition == 0 {
			body = m.Root().Body("else_branch")
		}
		if !ok || body == nil || len(body.Inputs)+len(body.Sparse) > 0 || len(body.Outputs) != len(m.Root().Outputs) {
			return value{}
		}
		return replaceOutputs(m, g, g.Inline(body))
	},
	Example: func(s *sketch) {
		x := someInput(s, 3)
		size := s.Gather(s.Op("Shape", x), 0, s.Scalar(tensor.Int64, 1))
		finish(s, someIf(s, s.Op("Equal", size, s.Scalar(tensor.Int64, 3)), x))
	},
}

var flipIf = rule{
	Name:    "flip-if",
	Doc:     "If(Not(c), a, b) => If(c, b, a)",
	Pattern: rewrite.MustParse("(If (Not ?condition))"),
	Shared:  true,
	Build: func(m match, g *builder) value {
		then, otherwise := m.Root().Body("then_branch"), m.Root().Body("else_branch")
		if then == nil || otherwise == nil {
			return value{}
		}
		flipped := m.Root().With(graph.Body("then_branch", otherwise), graph.Body("else_branch", then))
		return replaceOutputs(m, g, rebuild(g, flipped, m.Value("condition")))
	},
	Example: func(s *sketch) { finish(s, someIf(s, s.Op("Not", s.TypedInput(tensor.Bool, 1)), someInput(s, 2))) },
}

var flipWhere = rewrite.Line(rewrite.Exact, "flip-where: (Where (Not ?c) ?a ?b) => (Where ?c ?b ?a)", func(s *sketch) {
	s.Opset = max(s.Opset, 9)
	dims := someDims(s, 2)
	s.Output(s.Op("Where", s.Op("Not", s.TypedInput(tensor.Bool, dims...)), s.Input(dims...), factors(s, dims[1])))
})

var decideWhere = rule{
	Name:    "decide-where",
	Doc:     "Where(true, a, b) => a, and Where(false, a, b) => b",
	Pattern: rewrite.MustParse("(Where ?condition:const ?a ?b)"),
	Build: func(m match, _ *builder) value {
		chosen := m.Value("a")
		if rewrite.Near(m.Const("condition"), 0) {
			chosen = m.Value("b")
		} else if !rewrite.Near(m.Const("condition"), 1) {
			return value{}
		}
		if !chosen.Shape.Same(m.Result().Shape) {
			return value{}
		}
		return chosen
	},
	Example: func(s *sketch) {
		s.Opset = max(s.Opset, 9)
		x := someInput(s, 3)
		condition := s.Const(tensor.Scalar(tensor.Bool, float64(s.Int(0, 1))).Expand(perChannel(s, x, 1)...))
		finish(s, s.Op("Where", condition, x, s.Op("Relu", x)))
	},
}

var dropUnusedOutputs = rule{
	Name:    "drop-unused-outputs",
	Doc:     "a node whose last outputs are optional and unused => the node without them",
	Pattern: rewrite.MustParse("(MaxPool|Dropout|LayerNormalization|LSTM|GRU|RNN|Unique ...)"),
	Build: func(m match, g *builder) value {
		n := m.Root().Clone()
		for len(n.Outputs) > 1 && !m.Used(m.Output(n, len(n.Outputs)-1)) {
			n.Outputs = n.Outputs[:len(n.Outputs)-1]
		}
		if !slices.ContainsFunc(m.Root().Outputs[len(n.Outputs):], func(name string) bool { return name != "" }) {
			return value{}
		}
		return replaceOutputs(m, g, rebuild(g, n, m.Inputs(n)...))
	},
	Example: func(s *sketch) {
		s.Opset = max(s.Opset, 8)
		pool := &graph.Node{Op: "MaxPool", Attrs: build.Attrs{graph.Ints("kernel_shape", 2, s.Int(1, 2))}}
		s.Output(s.Multi(pool, 2, someInput(s, 4))[0])
	},
}

func someIf(s *sketch, condition, x value) value {
	branch := func(name, op string) graph.Attr {
		return graph.Body(name, s.Branch(func(b *sketch) []value { return []value{b.Op(op, x, factors(b, x.Dim(-1).N))} }))
	}
	return s.OpWith("If", build.Attrs{branch("then_branch", "Add"), branch("else_branch", "Mul")}, condition)
}
