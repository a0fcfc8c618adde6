package algebra

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

var associateMatMuls = rule{
	Name:    "associate-matmuls",
	Doc:     "(x·A)·B => x·(A·B), for constant matrices",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(MatMul (MatMul ?x ?a:const) ?b:const)"),
	When: func(m match) bool {
		return isFloat32(m.Result()) && m.Const("a").Rank() == 2 && m.Const("b").Rank() == 2
	},
	// A low-rank pair is cheaper than its product.
	Promising: func(m match) bool {
		a, b := m.Const("a"), m.Const("b")
		return a.Dims[0]*b.Dims[1] <= int64(a.Len()+b.Len())
	},
	Build: func(m match, g *builder) value {
		return g.Op("MatMul", m.Value("x"), g.Op("MatMul", m.Value("a"), m.Value("b")))
	},
	Example: func(s *build.Sketch) {
		x, inner := anyInput(s), s.Int(1, 9)
		s.Output(s.Op("MatMul", s.Op("MatMul", x, s.Weight(x.Dim(-1).N, inner)), s.Weight(inner, s.Int(1, 9))))
	},
}

var factorMatMuls = rule{
	Name:    "factor-matmuls",
	Doc:     "x·A ± x·B => x·(A ± B), and x·A ± y·A => (x ± y)·A",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Add|Sub (MatMul ?x ?a) (MatMul ?y ?b))"),
	When: func(m match) bool {
		x, a, y, b := m.Value("x"), m.Value("a"), m.Value("y"), m.Value("b")
		return isFloat32(x) && (x.Name == y.Name && a.Shape.Same(b.Shape) || a.Name == b.Name && x.Shape.Same(y.Shape))
	},
	Build: func(m match, g *builder) value {
		x, a, y, b := m.Value("x"), m.Value("a"), m.Value("y"), m.Value("b")
		if x.Name == y.Name {
			return g.Op("MatMul", x, g.Like(m.Root(), a, b))
		}
		return g.Op("MatMul", g.Like(m.Root(), x, y), a)
	},
	Example: func(s *build.Sketch) {
		dims := anyDims(s, s.Int(2, 4))
		x, a := s.Input(dims...), s.Weight(dims[len(dims)-1], s.Int(1, 9))
		y, b := x, a
		if s.Coin() {
			y = s.Input(dims...)
		} else {
			b = s.Weight(a.Const.Dims...)
		}
		s.Output(s.Op(build.Pick(s, "Add", "Sub"), s.Op("MatMul", x, a), s.Op("MatMul", y, b)))
	},
}

// projection is a MatMul or Gemm with constant parameters.
type projection struct {
	weight, bias *tensor.Tensor
	// axis is the one of the weight along which the output's columns lie.
	axis   int
	output value
}

func (p projection) columns() int64 { return p.weight.Dims[p.axis] }

func projectionOf(m match, n *graph.Node) (projection, bool) {
	p := projection{m.Input(n, 1).Const, m.Input(n, 2).Const, 1, m.Output(n, 0)}
	if n.Int("transB", 0) != 0 {
		p.axis = 0
	}
	if p.weight == nil || p.weight.Rank() != 2 || p.output.Rank() < 1 {
		return p, false
	}
	switch {
	case n.Input(2) == "":
		p.bias = tensor.Zeros(p.weight.Type, p.columns())
	case p.bias == nil || p.bias.Rank() == 2 && p.bias.Dims[0] != 1:
		return p, false
	default:
		p.bias = p.bias.Reshape(int64(p.bias.Len())).Expand(p.columns())
	}
	return p, true
}

func parallelProjections(m match) []projection {
	var found []projection
	x, users := m.Value("x"), m.Users(m.Value("x"))
	for _, n := range users[:min(len(users), maxSiblings)] {
		if n.Op == m.Root().Op && n.Input(0) == x.Name && n.Operator() == m.Root().Operator() {
			if p, ok := projectionOf(m, n); ok {
				found = append(found, p)
			}
		}
	}
	return found
}

// narrowProjection is the number of columns under which a product does not fill ORT's kernel.
const narrowProjection = 64

var mergeParallelMatMuls = rule{
	Name:    "merge-parallel-matmuls",
	Doc:     "x·A and x·B => Split(x·[A B]), and Gemms likewise",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(MatMul|Gemm ?x ?w:const ...)"),
	When: func(m match) bool {
		found := parallelProjections(m)
		m.Claim(mapped(found, func(p projection) value { return p.output })...)
		return len(found) > 1
	},
	Promising: func(m match) bool {
		return slices.Max(mapped(parallelProjections(m), projection.columns)) < narrowProjection
	},
	Build: func(m match, g *builder) value {
		found := parallelProjections(m)
		weight := tensor.Concat(found[0].axis, mapped(found, func(p projection) *tensor.Tensor { return p.weight })...)
		var bias *tensor.Tensor
		if m.Root().Is("Gemm") {
			bias = tensor.Concat(0, mapped(found, func(p projection) *tensor.Tensor { return p.bias })...)
		}
		whole := g.Like(m.Root(), m.Value("x"), g.Const(weight), g.Const(bias))
		for i, part := range g.Split(whole, int64(whole.Rank()-1), mapped(found, projection.columns)...) {
			g.Replace(found[i].output, part)
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		x, gemm, transposed := s.Input(anyDims(s, s.Int(2, 3))...), s.Coin(), s.Int(0, 1)
		for range s.Int(2, 4) {
			columns := s.Int(1, 6)
			w := s.Uniform(tensor.Float32, -1, 1, x.Dim(-1).N, columns)
			if !gemm || x.Rank() > 2 {
				s.Output(s.Op("MatMul", x, s.Const(w)))
				continue
			}
			if transposed == 1 {
				w = w.Transpose(1, 0)
			}
			attrs := build.Attrs{graph.Int("transB", transposed), graph.Float("alpha", 0.5), graph.Float("beta", 2)}
			s.Output(s.OpWith("Gemm", attrs, x, s.Const(w), s.Weight(build.Pick(s, []int64{columns}, []int64{1, columns}, []int64{1})...)))
		}
	},
}

var transposeMatMul = func() rule {
	r := rewrite.Line(rewrite.Portable,
		"transpose-matmul: (Transpose:swap (MatMul ?a ?b)) => (MatMul (Transpose:swap ?b) (Transpose:swap ?a)) if rank(?a) >= 2, rank(?b) >= 2",
		func(s *build.Sketch) {
			inner := s.Int(1, 6)
			b := build.Pick(s, []int64{inner, s.Int(1, 6)}, []int64{-1, inner, s.Int(1, 6)})
			s.Output(s.Transpose(s.Op("MatMul", s.Input(-1, s.Int(1, 6), inner), s.Input(b...)), 0, 2, 1))
		})
	// Both new Transposes must vanish: into a constant, or against another.
	r.Promising = func(m match) bool {
		vanishes := func(v value) bool { return v.Const != nil || private(m, v).Is("Transpose") }
		return vanishes(m.Value("a")) && vanishes(m.Value("b"))
	}
	return r
}()
