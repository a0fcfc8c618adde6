package algebra

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func anyFromConv(m match, values []value) bool {
	return slices.ContainsFunc(values, func(v value) bool { return private(m, v).Is("Conv") })
}

var activationBeforeConcat = rule{
	Name:      "activation-before-concat",
	Doc:       "f(Concat(x, y)) => Concat(f(x), f(y)), so that f fuses into the Convs before it",
	Class:     rewrite.Portable,
	Pattern:   rewrite.MustParse("(" + strings.Join(fusedIntoConv, "|") + " (Concat:concat ...) ...)"),
	When:      func(m match) bool { _, ok := plainActivation(m, m.Root()); return ok },
	Promising: func(m match) bool { return largeResult(m) && anyFromConv(m, m.Inputs(m.Node("concat"))) },
	Build: func(m match, g *builder) value {
		act, _ := plainActivation(m, m.Root())
		return g.Like(m.Node("concat"), mapped(m.Inputs(m.Node("concat")), func(v value) value { return act.apply(g, v) })...)
	},
	Example: func(s *build.Sketch) { s.Output(anyActivation(s)(s.Concat(1, anyParts(s)...))) },
}

// anyParts draws images that differ only in their channels.
func anyParts(s *build.Sketch) []value {
	return mapped(tensor.Span(0, s.Int(2, 4)), func(int64) value { return s.Input(-1, s.Int(1, 5), -1, 8) })
}

// activatedParts reads all inputs of the root as one activation of other values.
func activatedParts(m match) (parts []value, act activation, ok bool) {
	for i, v := range m.Inputs(m.Root()) {
		a, ok := plainActivation(m, private(m, v))
		if i == 0 {
			act = a
		}
		if !ok || !a.same(act) {
			return nil, act, false
		}
		parts = append(parts, m.Input(a.node, 0))
	}
	return parts, act, len(parts) > 1
}

var activationAfterConcat = rule{
	Name:    "activation-after-concat",
	Doc:     "Concat(f(x), f(y)) => f(Concat(x, y)), one kernel for many",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Concat ...)"),
	When:    func(m match) bool { _, _, ok := activatedParts(m); return ok },
	Promising: func(m match) bool {
		parts, _, _ := activatedParts(m)
		return !largeResult(m) && !anyFromConv(m, parts)
	},
	Build: func(m match, g *builder) value {
		parts, act, _ := activatedParts(m)
		return act.apply(g, g.Like(m.Root(), parts...))
	},
	Example: func(s *build.Sketch) { s.Output(s.Concat(1, mapped(anyParts(s), anyActivation(s))...)) },
}

func activatedOutputs(m match) (activation, []value) {
	return sharedActivation(m, mapped(m.Root().Outputs, m.Named))
}

var activationBeforeSplit = rule{
	Name:    "activation-before-split",
	Doc:     "f on every part of Split(x) => Split(f(x))",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Split ?x ?sizes?)"),
	When: func(m match) bool {
		act, _ := activatedOutputs(m)
		return act.node != nil
	},
	Promising: func(m match) bool { return !largeResult(m) || private(m, m.Value("x")).Is("Conv", "Gemm") },
	Build: func(m match, g *builder) value {
		act, results := activatedOutputs(m)
		for i, part := range g.Multi(m.Root(), len(results), act.apply(g, m.Value("x")), m.Value("sizes")) {
			g.Replace(results[i], part)
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		x := anyInput(s)
		first := s.Int(1, x.Dim(1).N-1)
		s.Output(mapped(s.Split(x, 1, first, x.Dim(1).N-first), anyActivation(s))...)
	},
}

var poolBeforeConcat = rule{
	Name:    "pool-before-concat",
	Doc:     "Pool(Concat(x, y)) => Concat(Pool(x), Pool(y)), which copies less",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(MaxPool|AveragePool|GlobalAveragePool|GlobalMaxPool (Concat:concat ...))"),
	When: func(m match) bool {
		_, known := channelCounts(m.Inputs(m.Node("concat")))
		return known && joinsChannels(m, m.Node("concat")) && !m.Used(m.Output(m.Root(), 1))
	},
	Promising: func(m match) bool {
		shrinks := m.Root().Is("GlobalAveragePool", "GlobalMaxPool") || !allEqual(m.Root().Ints("strides"), 1)
		return shrinks && atLeast(m.Input(m.Root(), 0), worthAPass)
	},
	Build: func(m match, g *builder) value {
		return g.Concat(1, mapped(m.Inputs(m.Node("concat")), func(v value) value { return g.Like(m.Root(), v) })...)
	},
	Example: func(s *build.Sketch) {
		x := s.Concat(1, anyParts(s)...)
		if s.Int(0, 2) == 0 {
			s.Output(s.Op(build.Pick(s, "GlobalAveragePool", "GlobalMaxPool"), x))
			return
		}
		s.Output(s.OpWith(build.Pick(s, "MaxPool", "AveragePool"), build.Attrs{
			graph.Ints("kernel_shape", s.Int(2, 3), 2), graph.Ints("strides", s.Int(1, 2), 2), graph.Ints("pads", s.Int(0, 1), 0, 1, 1),
		}, x))
	},
}

// transposedInputs returns the permutation that every input of the root but its scalars went through.
func transposedInputs(m match) (perm []int64, count int) {
	for _, v := range m.Inputs(m.Root()) {
		if !v.Present() || v.Rank() == 0 {
			continue
		}
		n := private(m, v)
		if !n.Is("Transpose") {
			return nil, 0
		}
		p, ok := infer.Perm(n, m.Info)
		if !ok || v.Rank() != len(p) || perm != nil && !slices.Equal(p, perm) {
			return nil, 0
		}
		perm, count = p, count+1
	}
	return perm, count
}

var sinkTranspose = rule{
	Name:    "transpose-after-elementwise",
	Doc:     "f(Transpose(x), Transpose(y)) => Transpose(f(x, y)), for any elementwise f",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(* ...)"),
	When: func(m match) bool {
		if !infer.IsElementwise(m.Root()) {
			return false
		}
		_, count := transposedInputs(m)
		return count > 0
	},
	// Only where a Transpose disappears. ORT finds most such places itself.
	Promising: func(m match) bool {
		twoSources := len(m.Root().Inputs) > 1 && m.Root().Input(0) != m.Root().Input(1)
		_, count := transposedInputs(m)
		return largeResult(m) && (count > 1 && twoSources || m.Only(m.Result()).Is("Transpose"))
	},
	Build: func(m match, g *builder) value {
		perm, _ := transposedInputs(m)
		return g.Transpose(g.Like(m.Root(), mapped(m.Inputs(m.Root()), func(v value) value {
			if v.Rank() > 0 {
				return m.Input(m.Producer(v), 0)
			}
			return v
		})...), perm...)
	},
	Example: func(s *build.Sketch) {
		dims, perm := anyDims(s, 4), mapped(s.Rand.Perm(4), func(p int) int64 { return int64(p) })
		x := s.Transpose(s.Input(dims...), perm...)
		if s.Coin() {
			s.Output(anyActivation(s)(x))
			return
		}
		dims[s.Int(1, 3)] = 1
		s.Output(s.Op(build.Pick(s, "Add", "Sub", "Mul"), x, s.Transpose(s.Input(dims...), perm...)))
	},
}
