package conv

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/flow"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// affine is scale·x + shift, with one scale and one shift for each channel.
type affine struct {
	x            value
	scale, shift []float64
}

// affineOf reads a BatchNormalization, or arithmetic with a constant, on float32 channels.
func affineOf(m match, n *graph.Node) (affine, bool) {
	if !n.Is("Mul", "Div", "Add", "Sub", "BatchNormalization") || len(n.Inputs) < 2 || len(n.Outputs) != 1 {
		return affine{}, false
	}
	x, constant := m.Input(n, 0), m.Input(n, 1)
	if x.Const != nil && n.Is("Mul", "Add") {
		x, constant = constant, x
	}
	if x.Type != tensor.Float32 || x.Rank() < 3 || !x.Dim(1).Known() || constant.Const == nil {
		return affine{}, false
	}
	channels := int(x.Dim(1).N)
	a := affine{x, slices.Repeat([]float64{1}, channels), make([]float64, channels)}
	if n.Op == "BatchNormalization" {
		stats := m.Inputs(n)[1:]
		if len(stats) != 4 || n.Int("training_mode", 0) != 0 ||
			slices.ContainsFunc(stats, func(v value) bool { return v.Const == nil || v.Rank() != 1 || v.Const.Len() != channels }) {
			return affine{}, false
		}
		for i := range channels {
			a.scale[i] = stats[0].Const.Float(i) / math.Sqrt(stats[3].Const.Float(i)+n.Float("epsilon", 1e-5))
			a.shift[i] = stats[1].Const.Float(i) - a.scale[i]*stats[2].Const.Float(i)
		}
	} else {
		values, ok := perChannel(constant.Const, x)
		if !ok {
			return affine{}, false
		}
		for i, v := range values {
			switch n.Op {
			case "Mul":
				a.scale[i] = v
			case "Div":
				a.scale[i] = 1 / v
			case "Add":
				a.shift[i] = v
			default:
				a.shift[i] = -v
			}
		}
	}
	return a, !slices.ContainsFunc(slices.Concat(a.scale, a.shift), func(v float64) bool { return !(math.Abs(v) < math.MaxFloat32) })
}

func (a affine) shifts() bool {
	return slices.ContainsFunc(a.shift, func(v float64) bool { return v != 0 })
}

// biases returns a layer's bias, with zeros where it has none.
func (c layer) biases() []float64 {
	if c.bias == nil {
		return make([]float64, c.outputs())
	}
	return c.bias.Floats()
}

// scaleIntoNext is W*(s·x + b) = (W·s)*x + W*b. The padding would lack b, so a shift needs a Conv without any.
var scaleIntoNext = rewrite.Rule{
	Name:    "fold-scale-into-next-conv",
	Doc:     "a constant scale or shift folds into the Conv that reads it",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Conv (Mul|Div|Add|Sub|BatchNormalization:before ...) ...)"),
	When: func(m match) bool {
		c, isConv := layerOf(m, m.Root())
		a, isAffine := affineOf(m, m.Node("before"))
		return isConv && isAffine && (!a.shifts() || !c.padded()) && !m.Producer(a.x).Is("DequantizeLinear")
	},
	Build: func(m match, g *builder) value {
		c := rootLayer(m)
		a, _ := affineOf(m, m.Node("before"))
		weights, bias := c.weight.Floats(), c.biases()
		taps, depth, perGroup := int(tensor.Count(c.Kernel)), int(c.weight.Dims[1]), int(c.outputs()/c.Group)
		for i, w := range weights {
			out := i / taps / depth
			in := out/perGroup*depth + i/taps%depth
			weights[i] = w * a.scale[in]
			bias[out] += w * a.shift[in]
		}
		c.weight, c.bias = tensor.FromFloats(tensor.Float32, weights, c.weight.Dims...), tensor.FromFloats(tensor.Float32, bias, c.outputs())
		if !c.weight.Finite() || !c.bias.Finite() {
			return value{}
		}
		return c.emit(g, a.x)
	},
	Example: func(s *build.Sketch) {
		groups := s.Int(1, 3)
		x := image(s, groups*s.Int(1, 4))
		s.Output(randomConv(s, s.Op(build.Pick(s, "Mul", "Div"), x, s.Const(s.Uniform(tensor.Float32, 0.5, 2, x.Dim(1).N, 1, 1))), 2*groups, groups))
		s.Output(s.Conv(randomAffine(s, x), s.Weight(groups, x.Dim(1).N/groups, 2, 3), optionalBias(s, groups), graph.Int("group", groups)))
	},
}

// affineAsDepthwise keeps a lone scale or shift in the blocked layout. The
// clean-ups then fold those after it into the new Conv, and the runtime an activation.
var affineAsDepthwise = rewrite.Rule{
	Name:    "affine-as-depthwise",
	Doc:     "a lone scale, shift or BatchNormalization becomes a 1×1 depthwise Conv",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Mul|Div|Add|Sub|BatchNormalization ...)"),
	When: func(m match) bool {
		a, ok := affineOf(m, m.Root())
		source := m.Producer(a.x)
		// The runtime quantizes the float weights of a Conv between a DequantizeLinear and a QuantizeLinear.
		return ok && a.x.Rank() == 4 && len(a.scale) > 1 && (!source.Is("Conv") || m.Only(a.x) == nil) &&
			!source.Is("DequantizeLinear") && !flow.Rounded(m, m.Result())
	},
	Promising: func(m match) bool { return m.Result().Dim(1).N%4 == 0 && nearConv(m, m.Result(), 4) },
	Build: func(m match, g *builder) value {
		a, _ := affineOf(m, m.Root())
		channels := int64(len(a.scale))
		return g.Conv(a.x, g.Const(tensor.FromFloats(tensor.Float32, a.scale, channels, 1, 1, 1)),
			g.Const(tensor.FromFloats(tensor.Float32, a.shift, channels)), graph.Int("group", channels))
	},
	Example: func(s *build.Sketch) { s.Output(s.Op("Relu", randomAffine(s, image(s, s.Int(2, 20))))) },
}

// nearConv reports whether a Conv or a pool reads v within a few elementwise steps.
func nearConv(m match, v value, steps int) bool {
	return steps > 0 && slices.ContainsFunc(m.Users(v), func(n *graph.Node) bool {
		return n.Is("Conv", "GlobalAveragePool", "AveragePool", "MaxPool") ||
			(infer.IsElementwise(n) || n.Is("Concat")) && nearConv(m, m.Output(n, 0), steps-1)
	})
}

// poolFirst holds because the weights of an average sum to one, which they do not where it counts padding.
var poolFirst = rewrite.Rule{
	Name:    "pool-before-conv",
	Doc:     "an average pool moves ahead of the 1×1 Conv that feeds it",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(AveragePool|GlobalAveragePool (Conv:conv ...))"),
	When: func(m match) bool {
		c, ok := layerOf(m, m.Node("conv"))
		if pool := m.Root(); pool.Int("count_include_pad", 0) != 0 {
			window, known := infer.WindowOf(pool, m.Info)
			ok = ok && known && all(window.Pads, 0) && !window.Ceil
		}
		return ok && c.pointwise()
	},
	Build: func(m match, g *builder) value {
		c, _ := layerOf(m, m.Node("conv"))
		return c.emit(g, g.Like(m.Root(), c.x))
	},
	Example: func(s *build.Sketch) {
		y := pointwiseConv(s, image(s, s.Int(1, 9)), s.Int(1, 9))
		if s.Coin() {
			s.Output(s.Op("GlobalAveragePool", y))
			return
		}
		pad := s.Int(0, 1)
		s.Output(s.OpWith("AveragePool", build.Attrs{
			graph.Ints("kernel_shape", s.Int(2, 3), 2), graph.Ints("strides", 2, s.Int(1, 2)),
			graph.Ints("pads", pad, 0, pad, pad), graph.Int("count_include_pad", s.Int(0, 1-pad)),
		}, y))
	},
}

var resizeLast = rewrite.Rule{
	Name:    "conv-before-resize",
	Doc:     "a 1×1 Conv moves ahead of the nearest or linear Resize that feeds it",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Conv (Resize|Upsample:resize ?x ...) ...)"),
	When: func(m match) bool {
		c, ok := layerOf(m, m.Root())
		resize := m.Node("resize")
		return ok && c.pointwise() && spatialResize(m, resize) && resize.Str("mode", "nearest") != "cubic"
	},
	Build: func(m match, g *builder) value {
		inputs := m.Inputs(m.Node("resize"))
		inputs[0] = rootLayer(m).emit(g, inputs[0])
		return g.Like(m.Node("resize"), inputs...)
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 13)
		scales := s.Const(tensor.FromFloats(tensor.Float32, []float64{1, 1, float64(s.Int(1, 3)), 2}, 4))
		y := s.OpWith("Resize", build.Attrs{graph.Str("mode", build.Pick(s, "nearest", "linear"))}, image(s, s.Int(1, 9)), value{}, scales)
		s.Output(pointwiseConv(s, y, s.Int(1, 9)))
	},
}

// compose is V*(W*x + b) + c = (V·W)*x + V·b + c, for a pointwise V.
var compose = rewrite.Rule{
	Name:    "compose-convs",
	Doc:     "a Conv and the 1×1 Conv straight after it become one",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Conv (Conv:first ...) ...)"),
	When: func(m match) bool {
		first, ok1 := layerOf(m, m.Node("first"))
		second, ok2 := layerOf(m, m.Root())
		return ok1 && ok2 && first.dense() && second.dense() && second.pointwise() && first.weight.Type == tensor.Float32
	},
	Promising: func(m match) bool {
		first, _ := layerOf(m, m.Node("first"))
		second := rootLayer(m)
		return 4*second.outputs()*tensor.Count(first.weight.Dims[1:]) <= 5*int64(first.weight.Len()+second.weight.Len())
	},
	Build: func(m match, g *builder) value {
		c, _ := layerOf(m, m.Node("first"))
		second := rootLayer(m)
		filter, middle := int(tensor.Count(c.weight.Dims[1:])), int(c.outputs())
		inner, innerBias := c.weight.Floats(), c.biases()
		weights, bias := make([]float64, int(second.outputs())*filter), second.biases()
		for i, v := range second.weight.Floats() {
			row := weights[i/middle*filter:]
			for j, w := range inner[i%middle*filter:][:filter] {
				row[j] += v * w
			}
			bias[i/middle] += v * innerBias[i%middle]
		}
		c.weight = tensor.FromFloats(tensor.Float32, weights, slices.Concat([]int64{second.outputs()}, c.weight.Dims[1:])...)
		c.bias = tensor.FromFloats(tensor.Float32, bias, second.outputs())
		return c.emit(g, c.x)
	},
	Example: func(s *build.Sketch) {
		s.Output(pointwiseConv(s, randomConv(s, image(s, s.Int(1, 9)), s.Int(1, 9), 1), s.Int(1, 9)))
	},
}
