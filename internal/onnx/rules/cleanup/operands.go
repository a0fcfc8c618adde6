package cleanup

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// The rules here turn a node into an attribute or an input of its neighbour.

var matMulToGemm = rule{
	Name:    "matmul-add-to-gemm",
	Doc:     "MatMul(a, b) + c => Gemm(a, b, c), for matrices",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Add (MatMul:product ?a ?b) ?c:const)"),
	When: func(m match) bool {
		product := m.Output(m.Node("product"), 0)
		return m.Opset() >= 7 && m.Value("a").Rank() == 2 && m.Value("b").Rank() == 2 && product.Type.IsFloat() &&
			absorbs(product, m.Const("c")) && !m.Producer(m.Value("b")).Is("DequantizeLinear")
	},
	Build: func(m match, g *builder) value { return g.Op("Gemm", m.Value("a"), m.Value("b"), m.Value("c")) },
	Example: func(s *sketch) {
		a := someInput(s, 2)
		product := s.Op("MatMul", a, s.Input(a.Dim(1).N, s.Int(2, 5)))
		s.Output(s.Op("Add", factors(s, perChannel(s, product, 1)...), product))
	},
}

var reshapedMatMulToGemm = rule{
	Name:    "reshaped-matmul-add-to-gemm",
	Doc:     "Reshape(MatMul(Reshape(x), W) + b) => Reshape(Gemm(x as a matrix, W, b))",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(" + reshaping + " (Add (MatMul:product (" + reshaping + " ?x _) ?w:const) ?b:const) _)"),
	When: func(m match) bool {
		w, b := m.Const("w"), m.Const("b")
		return m.Opset() >= 7 && w.Type.IsFloat() && w.Rank() == 2 && w.Len() > 0 && slices.Equal(b.Dims, w.Dims[1:])
	},
	Build: func(m match, g *builder) value {
		rows := m.Value("x")
		if width := m.Const("w").Dims[0]; rows.Rank() != 2 || !rows.Dim(1).Is(width) {
			rows = g.Reshape(rows, -1, width)
		}
		return reshaped(g, g.Op("Gemm", rows, m.Value("w"), m.Value("b")), m.Result().Shape, restAxis(m))
	},
	Example: func(s *sketch) {
		x, width := someInput(s, int(s.Int(2, 3))), s.Int(2, 5)
		product := s.Op("MatMul", s.Unsqueeze(x, 1), s.Weight(x.Dim(-1).N, width))
		finish(s, s.Op("Flatten", s.Op("Add", product, s.Weight(width))))
	},
}

var transposeIntoGemm = rule{
	Name:    "fold-transpose-into-gemm",
	Doc:     "Gemm(Transpose(a), b) => Gemm(a, b) with transA flipped, and likewise for b",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Gemm ?a ?b _)"),
	Build: func(m match, g *builder) value {
		gemm, inputs := m.Root(), m.Inputs(m.Root())
		for i, flag := range []string{"transA", "transB"} {
			if n := m.Producer(inputs[i]); n.Is("Transpose") && !slices.Equal(n.Ints("perm"), []int64{0, 1}) {
				flipped := int64(0)
				if gemm.Int(flag, 0) == 0 {
					flipped = 1
				}
				gemm, inputs[i] = gemm.With(graph.Int(flag, flipped)), m.Input(n, 0)
			}
		}
		if gemm == m.Root() {
			return value{}
		}
		return g.Like(gemm, inputs...)
	},
	Example: func(s *sketch) {
		n := s.Int(2, 5)
		inputs := []value{s.Input(n, n), s.Input(n, n), s.Weight(n)}
		i := s.Int(0, 1)
		inputs[i] = s.Transpose(inputs[i], 1, 0)
		s.Output(s.OpWith("Gemm", build.Attrs{graph.Int("transA", s.Int(0, 1)), graph.Int("transB", s.Int(0, 1))}, inputs...))
	},
}

var padIntoConv = rule{
	Name:    "fold-pad-into-conv",
	Doc:     "Conv(Pad(x, zeros)) => Conv(x) with more padding",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(Conv (Pad:pad ?x ...) ?w ?b?)"),
	Shared:  true,
	Build: func(m match, g *builder) value {
		w, fill, ok := paddedWindow(m)
		if !ok || fill != 0 {
			return value{}
		}
		return g.Like(withPads(m.Root(), w), m.Value("x"), m.Value("w"), m.Value("b"))
	},
	Example: func(s *sketch) {
		x := s.Input(batch(s), 2, -1, s.Int(4, 7))
		padding := build.Pick(s, graph.Ints("pads", s.Int(0, 1), 0, 1, s.Int(0, 1)), graph.Str("auto_pad", "SAME_UPPER"), graph.Str("auto_pad", "VALID"))
		padded := s.Pad(x, 0, 0, s.Int(0, 2), s.Int(0, 2), 0, 0, s.Int(0, 2), s.Int(0, 2))
		s.Output(s.Conv(padded, s.Weight(3, 2, s.Int(1, 3), s.Int(1, 3)), s.Weight(3), padding))
	},
}

var padIntoPool = rule{
	Name:    "fold-pad-into-pool",
	Doc:     "AveragePool(Pad(x, zeros)) and MaxPool(Pad(x, no more than any x)) => the pool with more padding",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(AveragePool|MaxPool (Pad:pad ?x ...))"),
	Build: func(m match, g *builder) value {
		pool := m.Root()
		w, fill, ok := paddedWindow(m)
		if !ok || w.Ceil || !all(w.Dilations, 1) || m.Used(m.Output(pool, 1)) {
			return value{}
		}
		// Every window must hold an element of x.
		for i, pad := range w.Pads {
			if pad >= w.Kernel[i%len(w.Kernel)] {
				return value{}
			}
		}
		if pool.Is("MaxPool") {
			ok = math.IsInf(fill, -1) || fill <= 0 && m.Producer(m.Value("x")).Is("Relu")
		} else {
			own, _ := infer.WindowOf(pool, m.Info)
			ok = m.Opset() >= 7 && fill == 0 && (all(own.Pads, 0) || pool.Int("count_include_pad", 0) != 0)
			pool = pool.With(graph.Int("count_include_pad", 1))
		}
		if !ok {
			return value{}
		}
		return g.Like(withPads(pool, w), m.Value("x"))
	},
	Example: func(s *sketch) {
		x := s.Op("Relu", s.Input(batch(s), 2, s.Int(4, 7), s.Int(4, 7)))
		padded := s.Pad(x, 0, 0, s.Int(0, 2), s.Int(0, 1), 0, 0, s.Int(0, 2), s.Int(0, 1))
		attrs := build.Attrs{graph.Ints("kernel_shape", 3, 2), graph.Ints("strides", s.Int(1, 2), s.Int(1, 2))}
		s.Output(s.OpWith(build.Pick(s, "AveragePool", "MaxPool"), attrs, padded))
	},
}

// paddedWindow is the root's window with what the node "pad" adds, which must
// be a constant, around the spatial axes only.
func paddedWindow(m match) (w infer.Window, fill float64, ok bool) {
	w, windowOK := infer.WindowOf(m.Root(), m.Info)
	pads, padsOK := infer.Pads(m.Node("pad"), m.Info)
	fill, fillOK := infer.PadValue(m.Node("pad"), m.Info)
	rank := len(w.Kernel) + 2
	if !windowOK || !padsOK || !fillOK || len(pads) != 2*rank || slices.Min(pads) < 0 || !all(pads[:2], 0) || !all(pads[rank:rank+2], 0) {
		return w, fill, false
	}
	for i, pad := range slices.Concat(pads[2:rank], pads[rank+2:]) {
		w.Pads[i] += pad
	}
	return w, fill, true
}

func withPads(n *graph.Node, w infer.Window) *graph.Node {
	return n.Without("auto_pad").With(graph.Ints("pads", w.Pads...))
}
