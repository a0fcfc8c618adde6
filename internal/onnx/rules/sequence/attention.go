package sequence

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// guardAfterMatMul keeps the guard of fully masked rows, and makes it cheap.
// Softmax divides a row by one sum, so either all of the row is NaN or none of
// it. Like padded weights, this assumes finite values in the other factor.
var guardAfterMatMul = rewrite.Rule{
	Name:    "guard-rows-after-matmul",
	Doc:     "Where(IsNaN(p), 0, p) @ v, with p a Softmax, tests one element of each row and zeroes the product's rows instead",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(MatMul (Where (IsNaN ?p) ?zero:scalar ?p) ?v)"),
	When: func(m match) bool {
		p := m.Value("p")
		if !m.Producer(p).Is("Softmax") || m.Scalar("zero") != 0 || p.Rank() < 2 || m.Value("v").Rank() < 2 {
			return false
		}
		axes, ok := infer.SoftmaxAxes(m.Producer(p), m.Opset(), m.Info)
		return ok && slices.Contains(axes, int64(p.Rank()-1))
	},
	Build: func(m match, g *builder) value {
		p := m.Value("p")
		// Unlike a Slice, a sum also has a value for an empty row.
		masked := g.Op("IsNaN", g.Reduce("ReduceSum", p, true, int64(p.Rank()-1)))
		return g.Op("Where", masked, g.Scalar(p.Type, 0), g.Op("MatMul", p, m.Value("v")))
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 9)
		queries, keys := s.Int(2, 6), s.Int(1, 20)
		mask := tensor.Zeros(tensor.Float32, queries, keys)
		for i := range mask.Len() {
			if i < int(keys) || s.Coin() && i%int(keys) > 0 {
				mask.SetFloat(i, math.Inf(-1))
			}
		}
		p := s.OpWith("Softmax", build.Attrs{graph.Int("axis", 2)}, s.Op("Add", s.Input(-1, queries, keys), s.Const(mask)))
		s.Output(s.Op("MatMul", s.Op("Where", s.Op("IsNaN", p), s.Scalar(p.Type, 0), p), s.Input(-1, keys, s.Int(1, 5))))
	},
}

// residualAsSum keeps the runtime from fusing the two into SkipLayerNormalization,
// which in some builds is slower than they are apart.
var residualAsSum = rewrite.Rule{
	Name:    "residual-as-sum",
	Doc:     "the Add ahead of a layer normalization is written as Sum",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Add ?a ?b)"),
	When: func(m match) bool {
		a, b := m.Value("a"), m.Value("b")
		// Sum broadcasts from opset 8 on.
		return a.Type.IsFloat() && a.Const == nil && b.Const == nil && a.Rank() >= 2 && a.Rank() <= 3 && a.Rank() == b.Rank() &&
			(m.Opset() >= 8 || a.Shape.Same(b.Shape)) && normalized(m, m.Result())
	},
	Build: func(m match, g *builder) value { return g.Op("Sum", m.Value("a"), m.Value("b")) },
	Example: func(s *build.Sketch) {
		width := s.Int(3, 12)
		s.Output(layerNorm(s, s.Op("Add", s.Input(-1, -1, width), s.Input(-1, -1, width))))
	},
}

// normalized reports whether v goes into a layer normalization, whole or written out.
func normalized(m match, v value) bool {
	read := func(op string) bool {
		return slices.ContainsFunc(m.Users(v), func(n *graph.Node) bool { return n.Is(op) })
	}
	return read("LayerNormalization") || read("ReduceMean") && read("Sub")
}

// layerNorm normalizes the last of three axes, in a spelling that the opset has.
func layerNorm(s *build.Sketch, x value) value {
	scale, bias := s.Weight(x.Dim(2).N), s.Weight(x.Dim(2).N)
	if s.Opset >= 17 {
		return s.Op("LayerNormalization", x, scale, bias)
	}
	centred := s.Op("Sub", x, s.Reduce("ReduceMean", x, true, 2))
	variance := s.Reduce("ReduceMean", s.Op("Pow", centred, s.Scalar(x.Type, 2)), true, 2)
	deviation := s.Op("Sqrt", s.Op("Add", variance, s.Scalar(x.Type, 1e-5)))
	return s.Op("Add", s.Op("Mul", s.Op("Div", centred, deviation), scale), bias)
}

// encoderLayer draws masked self-attention and a feed-forward block over at least six tokens.
func encoderLayer(s *build.Sketch) value {
	batch, tokens, heads, depth := build.Pick[int64](s, -1, 1, 2), build.Pick[int64](s, -1, 6, 9), s.Int(1, 3), s.Int(3, 5)
	width := heads * depth
	linear := func(x value) value { return s.Op("Add", s.Op("MatMul", x, s.Weight(width, width)), s.Weight(width)) }
	x := s.Input(batch, tokens, width)
	project := func(perm ...int64) value { return s.Transpose(s.Reshape(linear(x), 0, 0, heads, depth), perm...) }
	mask := s.Unsqueeze(s.Input(batch, tokens), 1, build.Pick[int64](s, 2, 3))
	scores := s.Op("Add", s.Op("MatMul", project(0, 2, 1, 3), project(0, 2, 3, 1)), mask)
	mixed := s.Op("MatMul", s.OpWith("Softmax", build.Attrs{graph.Int("axis", 3)}, scores), project(0, 2, 1, 3))
	y := layerNorm(s, s.Op("Add", linear(s.Reshape(s.Transpose(mixed, 0, 2, 1, 3), 0, 0, width)), x))
	hidden := linear(s.Op("Relu", linear(y)))
	if batch == 1 {
		flat := s.Op("Gemm", s.Reshape(hidden, -1, width), s.Weight(width, width), s.Weight(width))
		hidden = s.Reshape(flat, 1, -1, width)
	}
	return layerNorm(s, s.Op("Add", hidden, y))
}
