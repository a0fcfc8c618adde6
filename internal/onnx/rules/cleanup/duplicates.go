package cleanup

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

var mergeTwins = rule{
	Name:    "merge-common-subexpressions",
	Doc:     "f(x), f(x) => one f(x)",
	Pattern: rewrite.MustParse("(* ...)"),
	When:    func(m match) bool { return understood(m) && !infer.IsRandom(m.Root()) },
	Build: func(m match, g *builder) value {
		// The number of outputs is part of what a Split computes.
		twin := m.Twin()
		if twin == nil || !slices.EqualFunc(twin.Outputs, m.Root().Outputs, func(a, b string) bool { return (a == "") == (b == "") }) {
			return value{}
		}
		for i := range twin.Outputs {
			g.Replace(m.Output(m.Root(), i), m.Output(twin, i))
		}
		return value{}
	},
	Example: func(s *sketch) {
		x, op := someInput(s, 3), build.Pick(s, "Mul", "Div")
		c := factors(s, x.Dim(2).N)
		s.Output(s.Op("Add", s.Op(op, x, c), s.Op(op, x, s.Const(c.Const))))
	},
}

var reuseSizes = rule{
	Name:    "reuse-sizes",
	Doc:     "sizes read from a shape => the same sizes that the graph has already read",
	Pattern: rewrite.MustParse("(* ...)"),
	When:    func(m match) bool { return m.Result().Elems != nil && understood(m) },
	Build:   func(m match, _ *builder) value { return m.Alike() },
	Example: func(s *sketch) {
		x := s.Input(-1, -1, s.Int(1, 4))
		size := func(v value, axis float64) value { return s.Gather(s.Op("Shape", v), 0, s.Scalar(tensor.Int64, axis)) }
		s.Output(s.Op("Add", size(x, 1), size(s.Transpose(x, 2, 0, 1), 2)))
	},
}

var mergeConstants = rule{
	Name:    "merge-equal-constants",
	Doc:     "f(c), g(a copy of c) => f(c), g(c)",
	Pattern: rewrite.MustParse("(* ...)"),
	When:    understood,
	Build: func(m match, g *builder) value {
		inputs, changed := m.Inputs(m.Root()), false
		for i, v := range inputs {
			inputs[i] = m.Canonical(v)
			changed = changed || inputs[i].Name != v.Name
		}
		if !changed {
			return value{}
		}
		return replaceOutputs(m, g, rebuild(g, m.Root(), inputs...))
	},
	Example: func(s *sketch) {
		x := someInput(s, 3)
		c := factors(s, x.Dim(2).N)
		s.Output(s.Op("Mul", s.Op("Sin", s.Op("Add", x, c)), s.Const(c.Const)))
	},
}

// understood reports whether the root is a known operator that does some work
// and holds no subgraph. Inference gives no type to the output of an unknown one.
func understood(m match) bool {
	n := m.Root()
	typed := slices.ContainsFunc(n.Outputs, func(name string) bool { return m.Info(name).Type != tensor.Undefined })
	return (typed || infer.IsElementwise(n)) && !n.Is("Identity") && len(n.Subgraphs()) == 0
}
