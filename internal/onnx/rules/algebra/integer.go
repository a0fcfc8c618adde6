package algebra

import (
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The next quantization turns a change in the last bit into a whole step, so
// the rules here change no bit of a result.

// perTensor reports whether a zero point or scale is omitted or one number.
func perTensor(v value) bool {
	return !v.Present() || v.Rank() == 0 || v.Rank() == 1 && v.Dim(0).Is(1)
}

// sumsStayExact reports whether float32 holds every partial sum of the
// convolution, in whatever order its terms are added.
func sumsStayExact(weight, zero *tensor.Tensor) bool {
	offset := 0.0
	if zero != nil {
		offset = zero.Float(0)
	}
	const largestInput = math.MaxUint8 // after its zero point is taken off
	taps, sum := int(tensor.Count(weight.Dims[1:])), 0.0
	for i := range weight.Len() {
		if i%taps == 0 {
			sum = 0
		}
		if sum += math.Abs(weight.Float(i) - offset); sum*largestInput > exactIntegers {
			return false
		}
	}
	return true
}

var integerConvAsFloat = rule{
	Name:    "integer-conv-as-float",
	Doc:     "Cast(ConvInteger(x, w)) => Conv(x - zero, w - zero) in float32, where no sum can pass 2²⁴",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Cast (ConvInteger:conv ?x ?w:const ?xZero? ?wZero:const?))"),
	When: func(m match) bool {
		return isFloat32(m.Result()) && m.Const("w").Rank() > 2 && perTensor(m.Value("xZero")) && perTensor(m.Value("wZero")) &&
			sumsStayExact(m.Const("w"), m.Const("wZero"))
	},
	// ORT runs one small integer product per group, and has a depthwise kernel only for floats.
	Promising: func(m match) bool { return m.Node("conv").Int("group", 1) > 1 && m.Const("w").Rank() == 4 },
	Build: func(m match, g *builder) value {
		conv, x, w := m.Node("conv"), m.Value("x"), m.Value("w")
		channels, extra := w.Const.Dims[0], int64(0)
		// The blocked kernel needs aligned channels, and bytes are cheap to pad. Pad takes them from opset 11.
		if conv.Int("group", 1) == channels && w.Dim(1).Is(1) && channels > 1 && g.Opset >= 11 {
			extra = -channels & (channelAlignment - 1)
		}
		if extra > 0 {
			pads := make([]int64, 2*w.Rank())
			pads[w.Rank()+1] = extra
			conv, x, w = conv.With(graph.Int("group", channels+extra)), g.Pad(x, pads...), g.Const(w.Const.Pad(0, 0, extra))
		}
		// The file keeps the weights as bytes; ORT converts them when it loads the model.
		w = g.Cast(w, tensor.Float32)
		if zero := m.Const("wZero"); zero != nil {
			w = g.Op("Sub", w, g.Scalar(tensor.Float32, zero.Float(0)))
		}
		y := g.OpWith("Conv", conv.Attrs, g.Op("DequantizeLinear", x, g.Scalar(tensor.Float32, 1), m.Value("xZero")), w)
		if extra > 0 {
			return g.Slice(y, 1, 0, channels)
		}
		return y
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 11)
		group, in, out, kernel := s.Int(1, 9), int64(1), int64(1), s.Int(1, 3)
		if s.Coin() {
			in, out = s.Int(1, 3), s.Int(1, 3)
		}
		s.Output(quantizedConv(s, s.Input(-1, group*in, build.Pick[int64](s, -1, 8), 9), []int64{group * out, in, kernel, kernel},
			graph.Int("group", group), graph.Ints("strides", s.Int(1, 2), 1), graph.Ints("dilations", 1, s.Int(1, 2)),
			graph.Ints("pads", s.Int(0, 1), 1, 0, s.Int(0, 2))))
	},
}

// quantizedConv draws a convolution as dynamic quantization writes it.
func quantizedConv(s *build.Sketch, x value, dims []int64, attrs ...graph.Attr) value {
	q := s.Multi(&graph.Node{Op: "DynamicQuantizeLinear"}, 3, x)
	wZero := build.Pick(s, nil, tensor.Scalar(tensor.Uint8, float64(s.Int(100, 150))))
	sums := s.OpWith("ConvInteger", attrs, q[0], s.Const(s.Uniform(tensor.Uint8, 0, 255, dims...)), q[2], s.Const(wZero))
	return either(s, "Mul", s.Cast(sums, tensor.Float32), s.Op("Mul", q[1], s.Scalar(tensor.Float32, 0.01)))
}

var integerConvAsMatMul = rule{
	Name:    "integer-conv-as-matmul",
	Doc:     "scale·Cast(1×1 ConvInteger) => scale·Cast(MatMulInteger), which ORT fuses into one kernel",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Mul (Cast (ConvInteger:conv ?x ?w:const ?xZero? ?wZero:const?)) ?scale)"),
	When: func(m match) bool {
		w, ok := infer.WindowOf(m.Node("conv"), m.Info)
		// With one signed operand, x86 kernels may saturate, and differently when the two change places.
		unsigned := m.Value("x").Type == tensor.Uint8 && m.Value("w").Type == tensor.Uint8
		return ok && pointwise(w) && unsigned && isFloat32(m.Result()) && m.Value("x").Rank() == m.Const("w").Rank() &&
			perTensor(m.Value("scale")) && perTensor(m.Value("xZero")) && perTensor(m.Value("wZero"))
	},
	Promising: largeResult,
	Build: func(m match, g *builder) value {
		x, w := m.Value("x"), m.Const("w")
		product := func(flat value) value {
			sums := g.Op("MatMulInteger", g.Const(w.Reshape(w.Dims[:2]...)), flat, m.Value("wZero"), m.Value("xZero"))
			return g.Op("Mul", g.Cast(sums, tensor.Float32), m.Value("scale"))
		}
		if size, ok := x.Shape[2:].Sizes(); ok {
			return g.Reshape(product(g.Reshape(x, 0, 0, tensor.Count(size))), append([]int64{0, 0}, size...)...)
		}
		// In an empty batch, only the batch itself can be the -1.
		size := g.Slice(g.Op("Shape", x), 0, 2, build.End)
		flat := g.Op("Reshape", x, g.Concat(0, g.Ints(-1, w.Dims[1]), g.Reduce("ReduceProd", size, true, 0)))
		return g.Op("Reshape", product(flat), g.Concat(0, g.Ints(-1, w.Dims[0]), size))
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 11)
		in := s.Int(1, 20)
		s.Output(quantizedConv(s, s.Input(-1, in, build.Pick[int64](s, -1, 1, 5), s.Int(1, 7)), []int64{s.Int(1, 20), in, 1, 1}))
	},
}

// pointwise reports whether a convolution only mixes the channels of each position.
func pointwise(w infer.Window) bool {
	return w.Group == 1 && allEqual(w.Kernel, 1) && allEqual(w.Strides, 1) && allEqual(w.Pads, 0)
}

func allEqual(values []int64, want int64) bool {
	for _, v := range values {
		if v != want {
			return false
		}
	}
	return true
}

var scaleAsDequantize = rule{
	Name:    "scale-as-dequantize",
	Doc:     "scale·Cast(ConvInteger) => DequantizeLinear(ConvInteger, scale), one pass in place of two",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Mul (Cast ?sums) ?scale)"),
	When: func(m match) bool {
		return isFloat32(m.Result()) && m.Producer(m.Value("sums")).Is("ConvInteger") && perTensor(m.Value("scale"))
	},
	// A grouped one gains more from integer-conv-as-float, which needs the Cast.
	Promising: func(m match) bool { return largeResult(m) && m.Producer(m.Value("sums")).Int("group", 1) == 1 },
	Build: func(m match, g *builder) value {
		return g.Op("DequantizeLinear", m.Value("sums"), m.Value("scale"))
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 11)
		in := s.Int(1, 8)
		s.Output(quantizedConv(s, s.Input(-1, in, -1, 6), []int64{s.Int(1, 8), in, 3, s.Int(1, 3)}))
	},
}
