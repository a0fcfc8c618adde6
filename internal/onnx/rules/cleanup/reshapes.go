package cleanup

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const reshaping = "Reshape|Flatten|Squeeze|Unsqueeze"

var mergeReshapes = rule{
	Name:    "merge-reshapes",
	Doc:     "two of Reshape, Flatten, Squeeze and Unsqueeze => one or none",
	Pattern: rewrite.MustParse("(" + reshaping + " (" + reshaping + " ?x _) ?target?)"),
	Shared:  true,
	Build: func(m match, g *builder) value {
		x, target := m.Value("x"), m.Value("target")
		if x.Shape.Same(m.Result().Shape) {
			return x
		}
		if dims, ok := infer.Ints(target.Info); m.Root().Is("Reshape") && (ok && !slices.Contains(dims, 0) || m.Root().Int("allowzero", 0) != 0) {
			return g.Like(m.Root(), x, target)
		}
		return reshaped(g, x, m.Result().Shape, restAxis(m))
	},
	Example: func(s *sketch) {
		x := someInput(s, 3)
		inner := build.Pick(s,
			func() value { return s.Unsqueeze(x, s.Int(1, 3)) },
			func() value { return s.Op("Flatten", x) },
			func() value { return s.Reshape(x, 0, 1, -1) },
		)()
		finish(s, build.Pick(s,
			func() value { return s.Unsqueeze(inner, s.Int(0, 2)) },
			func() value { return s.Reshape(inner, 0, x.Dim(1).N, x.Dim(2).N) },
			func() value { return s.Reshape(inner, -1, x.Dim(2).N) },
		)())
	},
}

var mergeDistantReshapes = rule{
	Name:    "merge-reshapes-around-elementwise",
	Doc:     "Reshape(f(Reshape(x))) => Reshape(f(x)), for elementwise f",
	Pattern: rewrite.MustParse("(" + reshaping + " (*:f (" + reshaping + " ?x _) ?a:const? ?b:const?) _)"),
	When: func(m match) bool {
		scalar := func(c *tensor.Tensor) bool { return c == nil || c.Rank() == 0 }
		return infer.IsElementwise(m.Node("f")) && scalar(m.Const("a")) && scalar(m.Const("b")) && !quantized(m, m.Node("f"))
	},
	Build: func(m match, g *builder) value {
		return reshaped(g, g.Like(m.Node("f"), m.Value("x"), m.Value("a"), m.Value("b")), m.Result().Shape, restAxis(m))
	},
	Example: func(s *sketch) {
		y := s.Unsqueeze(someInput(s, 2), s.Int(1, 2))
		y = build.Pick(s, s.Op("Relu", y), s.Clip(y, -1, 1), s.Op("Mul", factors(s), y))
		finish(s, s.Op("Flatten", y))
	},
}

var unsqueezeIntoExpand = rule{
	Name:    "fold-unsqueeze-into-expand",
	Doc:     "Unsqueeze(Expand(a constant)) => Expand(the constant, unsqueezed)",
	Pattern: rewrite.MustParse("(Unsqueeze (Expand ?c:const ?sizes:const) _)"),
	Build: func(m match, g *builder) value {
		c := m.Const("c")
		axes, ok := infer.Axes(m.Root(), m.Info)
		sizes, fixed := m.Result().Shape.Sizes()
		if !ok || !fixed || !rewritable(m, m.Value("c")) {
			return value{}
		}
		dims := append(slices.Repeat([]int64{1}, len(sizes)-len(axes)-c.Rank()), c.Dims...)
		for _, axis := range axes {
			dims = slices.Insert(dims, int(axis), 1)
		}
		return g.Op("Expand", g.Const(c.Reshape(dims...)), g.Ints(sizes...))
	},
	Example: func(s *sketch) {
		s.Opset = max(s.Opset, 8)
		dims := someDims(s, 3)
		wide := s.Op("Expand", s.Weight(dims[1], 1), s.Ints(dims...))
		s.Output(s.Op("Add", s.Input(1), s.Unsqueeze(wide, s.Int(0, 3))))
	},
}

var fixReshape = rule{
	Name:    "fix-reshape-target",
	Doc:     "Reshape(x, computed sizes) => Reshape(x, constant sizes, with 0 and -1 for the dynamic ones)",
	Pattern: rewrite.MustParse("(Reshape ?x ?target)"),
	When:    func(m match) bool { return m.Const("target") == nil },
	Build: func(m match, g *builder) value {
		return reshaped(g, m.Value("x"), m.Result().Shape, restAxis(m))
	},
	Example: func(s *sketch) {
		heads, width := s.Int(2, 3), s.Int(2, 4)
		x := s.Input(-1, -1, heads*width)
		leading := s.Slice(s.Op("Shape", x), 0, 0, 2)
		finish(s, s.Op("Reshape", x, s.Concat(0, leading, s.Ints(build.Pick(s, heads, -1), width))))
	},
}

var gatherToSqueeze = rule{
	Name:    "gather-to-squeeze",
	Doc:     "Gather(x, i) along an axis of size 1 => Squeeze(x)",
	Pattern: rewrite.MustParse("(Gather ?x ?i:const)"),
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		axis, ok := infer.Axis(m.Root().Int("axis", 0), x.Rank())
		if i := m.Const("i"); !ok || !x.Dim(axis).Is(1) || i.Rank() != 0 || i.Int(0) != 0 && i.Int(0) != -1 {
			return value{}
		}
		return g.Squeeze(x, int64(axis))
	},
	Example: func(s *sketch) {
		axis := s.Int(0, 2)
		finish(s, s.Gather(s.Unsqueeze(someInput(s, 2), axis), axis, s.Scalar(tensor.Int64, 0)))
	},
}

// restAxis is where the root, if it is a Reshape, has a -1. It is -1 when there is none.
func restAxis(m match) int {
	if !m.Root().Is("Reshape") {
		return -1
	}
	return slices.Index(infer.Elems(m.Input(m.Root(), 1).Info), graph.Fixed(-1))
}

// reshaped gives x another shape with at most one node, whose other inputs are
// constant. It declines when no such node is right for every size.
func reshaped(g *builder, x value, to graph.Shape, rest int) value {
	if to == nil {
		return value{}
	}
	if x.Shape.Same(to) {
		return x
	}
	if dims, ok := reshapeTarget(x, to, rest); ok {
		return g.Reshape(x, dims...)
	}
	if axes, ok := extraOnes(to, x.Shape); ok {
		return g.Unsqueeze(x, axes...)
	}
	if axes, ok := extraOnes(x.Shape, to); ok {
		return g.Squeeze(x, axes...)
	}
	return value{}
}

// reshapeTarget spells a shape for Reshape. A -1 is undetermined beside a copied
// size that turns out to be 0, so the two meet only at the axis rest, where the
// original has its -1 too.
func reshapeTarget(x value, to graph.Shape, rest int) ([]int64, bool) {
	dims, open, copies := make([]int64, len(to)), -1, false
	for i, d := range to {
		switch {
		case d.Known() && d.N > 0:
			dims[i] = d.N
		case d.Same(x.Dim(i)):
			copies = true
		case d.Known() || open >= 0:
			return nil, false
		default:
			dims[i], open = -1, i
		}
	}
	return dims, open < 0 || !copies || open == rest
}

// extraOnes lists the axes of size 1 without which long is short.
func extraOnes(long, short graph.Shape) (axes []int64, ok bool) {
	if long == nil || short == nil {
		return nil, false
	}
	for i, d := range long {
		switch {
		case len(short) > 0 && d.Same(short[0]):
			short = short[1:]
		case d.Is(1):
			axes = append(axes, int64(i))
		default:
			return nil, false
		}
	}
	return axes, len(short) == 0
}
