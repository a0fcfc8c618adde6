package conv

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/flow"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// subPixel computes each phase r of a stride s as a channel: y[s·t + r] = Σⱼ x[t-j]·w[s·j + r].
var subPixel = rewrite.Rule{
	Name:    "strided-conv-transpose-as-conv",
	Doc:     "a strided ConvTranspose becomes a Conv whose channels are the pixels in between",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(ConvTranspose ?x ?w:const ?b:const?)"),
	When: func(m match) bool {
		w, ok := infer.WindowOf(m.Root(), m.Info)
		weight := m.Const("w")
		return ok && weight.Type.IsFloat() && weight.Len() > 0 && len(w.Kernel) <= 2 && m.Value("x").Rank() == weight.Rank() &&
			w.Group == 1 && all(w.Dilations, 1) && !all(w.Strides, 1) && tensor.Count(w.Strides) <= 1024
	},
	Build: func(m match, g *builder) value {
		w, _ := infer.WindowOf(m.Root(), m.Info)
		x, weight, extra := m.Value("x"), m.Const("w"), m.Root().Ints("output_padding")
		if extra == nil {
			extra = make([]int64, len(w.Kernel))
		}
		return phases(g, x, weight, m.Const("b"), w, extra)
	},
	Example: func(s *build.Sketch) {
		if s.Opset == 10 {
			s.Opset = 11
		}
		axes, in, out := int(s.Int(1, 2)), s.Int(1, 9), s.Int(1, 9)
		dims, weight := []int64{build.Pick[int64](s, -1, 1), in}, []int64{in, out}
		var strides, extra, pads []int64
		for axis := range axes {
			dims, weight = append(dims, build.Pick(s, -1, s.Int(4, 9))), append(weight, s.Int(1, 6))
			strides = append(strides, s.Int(2-int64(axis), 4))
			extra, pads = append(extra, s.Int(0, strides[axis]-1)), append(pads, s.Int(0, 1), s.Int(0, 2))
		}
		attrs := build.Attrs{graph.Ints("strides", strides...), graph.Ints("output_padding", extra...), graph.Ints("pads", pads...)}
		s.Output(s.OpWith("ConvTranspose", attrs, s.Input(dims...), s.Weight(weight...), optionalBias(s, out)))
	},
}

// phases emits a transposed convolution over one or two axes, with extra as its
// output_padding. It gives the zero Value when that reaches past the kernel.
func phases(g *builder, x value, weight, bias *tensor.Tensor, w infer.Window, extra []int64) value {
	line := len(w.Kernel) == 1
	if line {
		x, extra = g.Unsqueeze(x, 2), []int64{0, extra[0]}
		w.Kernel, w.Strides, w.Pads = []int64{1, w.Kernel[0]}, []int64{1, w.Strides[0]}, []int64{0, w.Pads[0], 0, w.Pads[1]}
	}
	in, out, tile := weight.Dims[0], weight.Dims[1], [2]int64(w.Strides)
	weight = weight.Reshape(in, out, w.Kernel[0], w.Kernel[1])

	c := layer{Window: infer.Window{Strides: []int64{1, 1}, Dilations: []int64{1, 1}, Pads: make([]int64, 4), Group: 1}}
	var taps [2]int64
	var trims [4]int64
	for axis, stride := range tile {
		taps[axis] = ceilDiv(w.Kernel[axis], stride)
		var order []int64
		for i := range taps[axis] * stride {
			if order = append(order, (taps[axis]-1-i%taps[axis])*stride+i/taps[axis]); order[i] >= w.Kernel[axis] {
				order[i] = -1
			}
		}
		weight = weight.Take(2+axis, order)
		// Whole tiles of the output's margins are left out by padding less.
		for side, trim := range []int64{w.Pads[axis], w.Pads[2+axis] + taps[axis]*stride - w.Kernel[axis] - extra[axis]} {
			whole := min((trim+stride)/stride-1, taps[axis]-1)
			c.Pads[2*side+axis], trims[2*side+axis] = taps[axis]-1-whole, trim-whole*stride
		}
	}
	if slices.Min(trims[:]) < 0 {
		return value{}
	}
	c.weight = weight.Reshape(in, out, tile[0], taps[0], tile[1], taps[1]).Transpose(1, 2, 4, 0, 3, 5).
		Reshape(out*tile[0]*tile[1], in, taps[0], taps[1])
	if bias != nil {
		c.bias = bias.Reshape(out, 1).Expand(out, tile[0]*tile[1]).Reshape(c.outputs())
	}
	y := spread(g, c.emit(g, x), out, tile)
	for axis := range int64(2) {
		start, end := trims[axis], -trims[2+axis]
		if end == 0 {
			end = build.End
		}
		if start != 0 || end != build.End {
			if !flow.CanSlice(g.Opset, x.Dim(2+int(axis))) {
				return value{}
			}
			y = g.Slice(y, 2+axis, start, end)
		}
	}
	if line {
		return g.Squeeze(y, 2)
	}
	return y
}
