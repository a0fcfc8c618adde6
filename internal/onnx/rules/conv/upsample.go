package conv

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// foldUpsample sums the taps that read copies of one pixel. Repeating pixels s
// times and filtering with k taps is a transposed convolution of k+s-1 taps,
// which for k = 3 takes 4/9 of the work.
var foldUpsample = rewrite.Rule{
	Name:    "fold-upsample-into-conv",
	Doc:     "a Conv over a nearest Resize runs on the small image, with the repeated pixels' taps summed",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Conv (Resize|Upsample:resize ?x ...) ...)"),
	When: func(m match) bool {
		c, ok := layerOf(m, m.Root())
		if !ok || c.weight.Rank() != 4 || c.weight.Type != tensor.Float32 || !c.dense() || !all(c.Strides, 1) || !all(c.Dilations, 1) {
			return false
		}
		return repeats(m, m.Node("resize")) != nil && !all(c.Kernel, 1) && m.Value("x").Rank() == 4 &&
			max(c.Pads[0], c.Pads[2]) < c.Kernel[0] && max(c.Pads[1], c.Pads[3]) < c.Kernel[1]
	},
	Build: func(m match, g *builder) value {
		c, by := rootLayer(m), repeats(m, m.Node("resize"))
		kh, kw := c.Kernel[0], c.Kernel[1]
		height, width := kh+by[0]-1, kw+by[1]-1
		sums := make([]float64, c.outputs()*c.inputs()*height*width)
		for i, w := range c.weight.Floats() {
			filter, row, column := int64(i)/(kh*kw), kh-1-int64(i)/kw%kh, kw-1-int64(i)%kw
			for at := range by[0] * by[1] {
				sums[(filter*height+row+at/by[1])*width+column+at%by[1]] += w
			}
		}
		weight := tensor.FromFloats(tensor.Float32, sums, c.outputs(), c.inputs(), height, width).Transpose(1, 0, 2, 3)
		window := infer.Window{
			Kernel: []int64{height, width}, Strides: by,
			Pads: []int64{kh - 1 - c.Pads[0], kw - 1 - c.Pads[1], kh - 1 - c.Pads[2], kw - 1 - c.Pads[3]},
		}
		return phases(g, m.Value("x"), weight, c.bias, window, []int64{0, 0})
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 13)
		attrs := build.Attrs{graph.Str("coordinate_transformation_mode", "asymmetric"), graph.Str("nearest_mode", "floor")}
		if s.Coin() {
			attrs = nil
		}
		scales := s.Const(tensor.FromInts(tensor.Float32, []int64{1, 1, s.Int(1, 4), s.Int(2, 8)}, 4))
		x, channels := s.OpWith("Resize", attrs, image(s, s.Int(1, 9)), value{}, scales), s.Int(1, 9)
		s.Output(s.Conv(x, s.Weight(channels, x.Dim(1).N, s.Int(2, 5), 3), optionalBias(s, channels),
			graph.Ints("pads", s.Int(0, 1), s.Int(0, 2), s.Int(0, 1), s.Int(0, 2))))
	},
}

// repeats returns how often a Resize repeats each row and each column, or nil
// when it does anything else.
func repeats(m match, n *graph.Node) []int64 {
	if !spatialResize(m, n) || n.Str("mode", "nearest") != "nearest" {
		return nil
	}
	scales := m.Input(n, 1).Const
	if m.Opset() >= 11 {
		scales = m.Input(n, 2).Const
		rounding := n.Str("coordinate_transformation_mode", "half_pixel") + " " + n.Str("nearest_mode", "round_prefer_floor")
		if !slices.Contains([]string{"asymmetric floor", "half_pixel round_prefer_floor", "half_pixel round_prefer_ceil"}, rounding) {
			return nil
		}
	}
	// The weights grow with the square of the factor.
	const most = 8
	if scales.Len() != 4 || !scales.All(func(v float64) bool { return v == math.Trunc(v) && v >= 1 && v <= most }) {
		return nil
	}
	return scales.Ints()[2:]
}
