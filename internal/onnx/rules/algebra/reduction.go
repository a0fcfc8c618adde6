package algebra

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/flow"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// axesOf lists the axes that a reduction reduces, of which there is at least one.
func axesOf(m match, n *graph.Node) ([]int64, bool) {
	axes, ok := infer.Axes(n, m.Info)
	return axes, ok && len(axes) > 0
}

func keepsDims(n *graph.Node) bool { return n.Int("keepdims", 1) != 0 }

var meanAsPool = rule{
	Name:    "mean-as-pool",
	Doc:     "ReduceMean over the spatial axes => GlobalAveragePool, which stays in the blocked layout",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(ReduceMean ?x ...)"),
	When: func(m match) bool {
		x := m.Value("x")
		axes, ok := axesOf(m, m.Root())
		// ORT pools over at most three axes, refuses a second axis that turns out empty,
		// and rounds its own way between a DequantizeLinear and a QuantizeLinear.
		return ok && isReal(x) && x.Rank() <= 5 && x.Dim(1).Known() && !m.Producer(x).Is("DequantizeLinear") &&
			slices.Equal(axes, tensor.Span(2, int64(x.Rank())))
	},
	// A mean that drops its axes ends a network, and is a tiny part of it.
	Promising: func(m match) bool {
		return m.Value("x").Rank() == 4 && atLeast(m.Value("x"), worthAPass) && (keepsDims(m.Root()) || m.Only(m.Value("x")) == nil)
	},
	Build: func(m match, g *builder) value {
		y := g.Op("GlobalAveragePool", m.Value("x"))
		if keepsDims(m.Root()) {
			return y
		}
		axes, _ := axesOf(m, m.Root())
		return g.Squeeze(y, axes...)
	},
	Example: func(s *build.Sketch) {
		rank := s.Int(3, 5)
		s.Output(s.Reduce("ReduceMean", s.Input(anyDims(s, rank)...), s.Coin(), tensor.Span(2, rank)...))
	},
}

var poolAsMean = rule{
	Name:    "pool-as-mean",
	Doc:     "GlobalAveragePool => ReduceMean, whose kernel is the faster one outside the blocked layout",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(GlobalAveragePool ?x)"),
	When: func(m match) bool {
		x := m.Value("x")
		return x.Rank() > 2 && isFloat32(x) && !m.Producer(x).Is("DequantizeLinear")
	},
	Promising: func(m match) bool {
		return m.Value("x").Rank() != 4 && atLeast(m.Value("x"), worthAPass)
	},
	Build: func(m match, g *builder) value {
		return g.Reduce("ReduceMean", m.Value("x"), true, tensor.Span(2, int64(m.Value("x").Rank()))...)
	},
	Example: func(s *build.Sketch) { s.Output(s.Op("GlobalAveragePool", s.Input(anyDims(s, s.Int(3, 5))...))) },
}

// middleRun reads a reduction over neighbouring axes of known size that end
// before the last. It returns them, and the sizes from the first of them on.
func middleRun(m match) (axes, sizes []int64, ok bool) {
	x := m.Value("x")
	axes, ok = axesOf(m, m.Root())
	if !ok || !isFloat32(x) || !slices.Equal(axes, tensor.Span(axes[0], axes[0]+int64(len(axes)))) || int(axes[0])+len(axes) == x.Rank() {
		return nil, nil, false
	}
	sizes, ok = x.Shape[axes[0]:].Sizes()
	if len(axes) == 1 && int(axes[0]) == x.Rank()-2 {
		sizes, ok = x.Shape[axes[0] : axes[0]+1].Sizes()
	}
	return axes, sizes, ok && tensor.Count(sizes) > 0 && tensor.Count(sizes[:len(axes)]) <= maxWidened
}

var reduceAsMatMul = rule{
	Name:      "reduce-as-matmul",
	Doc:       "a sum or mean over axes before the last => MatMul with a row of ones",
	Class:     rewrite.Hardware,
	Pattern:   rewrite.MustParse("(ReduceSum|ReduceMean ?x ...)"),
	When:      func(m match) bool { _, _, ok := middleRun(m); return ok && !flow.Rounded(m, m.Result()) },
	Promising: func(m match) bool { return atLeast(m.Value("x"), worthAPass) },
	Build: func(m match, g *builder) value {
		x := m.Value("x")
		axes, sizes, _ := middleRun(m)
		count, rest := tensor.Count(sizes[:len(axes)]), sizes[len(axes):]
		share := 1.0
		if m.Root().Is("ReduceMean") {
			share /= float64(count)
		}
		ones, batch := g.Const(tensor.Scalar(x.Type, share).Expand(1, count)), make([]int64, axes[0])
		var y value
		if len(rest) == 0 {
			y = g.Op("MatMul", ones, x)
		} else {
			y = g.Op("MatMul", ones, g.Reshape(x, slices.Concat(batch, []int64{count, tensor.Count(rest)})...))
			y = g.Reshape(y, slices.Concat(batch, slices.Repeat([]int64{1}, len(axes)), rest)...)
		}
		if keepsDims(m.Root()) {
			return y
		}
		return g.Squeeze(y, axes...)
	},
	Example: func(s *build.Sketch) {
		rank := s.Int(3, 5)
		first := s.Int(1, rank-2)
		axes := tensor.Span(first, s.Int(first+1, rank-1))
		s.Output(s.Reduce(build.Pick(s, "ReduceSum", "ReduceMean"), s.Input(anyDims(s, rank)...), s.Coin(), axes...))
	},
}

// scaledSum is a reduction of scale·x, or of its square.
type scaledSum struct {
	x, scale value
	axes     []int64
	squared  bool
}

func scaledSumOf(m match) (scaledSum, bool) {
	axes, ok := axesOf(m, m.Root())
	sum, n := scaledSum{axes: axes}, private(m, m.Value("terms"))
	if inner, squared := squareOf(m, n); squared {
		sum.squared, n = true, private(m, inner)
	}
	if !ok || !n.Is("Mul") || !isFloat32(m.Result()) {
		return sum, false
	}
	if sum.x, sum.scale = m.Input(n, 0), m.Input(n, 1); sum.scale.Const == nil {
		sum.x, sum.scale = sum.scale, sum.x
	}
	// A scale far from 1 may be there to keep the sum from overflowing.
	moderate := func(c float64) bool { return c*c > 1e-12 && c*c < 1e12 }
	varies := func(axis int64) bool { return sum.scale.Dim(int(axis)-sum.x.Rank()).N > 1 }
	return sum, sum.scale.Const != nil && sum.scale.Const.All(moderate) && keepsShape(sum.scale, sum.x) && !slices.ContainsFunc(axes, varies)
}

var scaleAfterReduction = rule{
	Name:      "scale-after-reduction",
	Doc:       "Σ c·x => c·Σ x and Σ (c·x)² => c²·Σ x², where c is constant along the sum",
	Class:     rewrite.Portable,
	Pattern:   rewrite.MustParse("(ReduceSum|ReduceMean ?terms ...)"),
	When:      func(m match) bool { _, ok := scaledSumOf(m); return ok && !flow.Rounded(m, m.Result()) },
	Promising: func(m match) bool { return atLeast(m.Value("terms"), worthAPass) },
	Build: func(m match, g *builder) value {
		sum, _ := scaledSumOf(m)
		x, scale := sum.x, sum.scale.Const
		if sum.squared {
			x, scale = g.Op("Mul", x, x), scale.Map(func(c float64) float64 { return c * c })
		}
		var dims []int64
		for i, d := range scale.Dims {
			if keepsDims(m.Root()) || !slices.Contains(sum.axes, int64(i+x.Rank()-scale.Rank())) {
				dims = append(dims, d)
			}
		}
		return g.Op("Mul", g.Reduce(m.Root().Op, x, keepsDims(m.Root()), sum.axes...), g.Const(scale.Reshape(dims...)))
	},
	Example: func(s *build.Sketch) {
		x := s.Input(anyDims(s, 4)...)
		terms := either(s, "Mul", x, s.Const(s.Uniform(tensor.Float32, 0.5, 3, x.Dim(2).N, 1)))
		if s.Coin() {
			terms = square(s, terms)
		}
		s.Output(s.Reduce(build.Pick(s, "ReduceSum", "ReduceMean"), terms, s.Coin(), build.Pick(s, []int64{3}, []int64{1}, []int64{1, 3})...))
	},
}
