package infer

import (
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The operators here slide a window over spatial axes, or resample them.

// positions counts the places of the window along an axis of this size.
func (w Window) positions(axis int, size graph.Dim, same bool) graph.Dim {
	stride, before := w.Strides[axis], w.Pads[axis]
	slack := before + w.Pads[len(w.Kernel)+axis] - w.Extent(axis)
	ceil := w.Ceil && !same
	if same {
		slack = -1
	}
	switch {
	case same && w.Dilations[axis] > 1:
		return unknown // ORT leaves dilations out of the padding
	case size.Known():
		room, ok := checkedAdd(size.N, slack)
		if !ok || room < 0 || room > math.MaxInt64/2 {
			return unknown
		}
		count := room/stride + 1
		if ceil {
			// A last window that would start in the padding is dropped.
			if count = (room+stride-1)/stride + 1; (count-1)*stride >= size.N+before {
				count--
			}
		}
		return graph.Fixed(count)
	case ceil && (stride > 1 || slack >= before):
		return derive("ceil window", size, graph.Fixed(slack), graph.Fixed(stride), graph.Fixed(before))
	case stride == 1 && slack == -1:
		return size
	default:
		return derive("window", size, graph.Fixed(slack), graph.Fixed(stride))
	}
}

// windowed returns the output's shape, given how to compute each spatial size.
func (c *call) windowed(weight graph.Info, channels graph.Dim, size func(Window, int, graph.Dim, bool) graph.Dim) graph.Shape {
	x := c.in(0)
	w, ok := declaredWindow(c.Node, weight)
	rank := max(x.Rank(), weight.Rank())
	if ok && rank < 0 {
		rank = 2 + len(w.Kernel)
	}
	if rank < 3 || ok && rank != 2+len(w.Kernel) {
		return nil
	}
	out := filled(rank, unknown)
	out[0], out[1] = x.Dim(0), channels
	if same := padsSame(c.Node); ok {
		for i := range w.Kernel {
			out[2+i] = size(w, i, x.Dim(2+i), same)
		}
	}
	return out
}

func convShape(c *call) {
	weight := c.in(weightInput(c.Node))
	typ := c.sharedType(0)
	switch c.Op {
	case "ConvInteger":
		typ = tensor.Int32
	case "QLinearConv":
		typ = c.in(7).Type
	}
	c.set(0, typ, c.windowed(weight, weight.Dim(0), Window.positions))
}

func convTransposeShape(c *call) {
	weight, given := c.in(1), c.Ints("output_shape")
	channels := Mul(weight.Dim(1), graph.Fixed(c.Int("group", 1)))
	c.set(0, c.sharedType(0), c.windowed(weight, channels, func(w Window, axis int, size graph.Dim, same bool) graph.Dim {
		rank, stride := len(w.Kernel), w.Strides[axis]
		extra, ok := bounded(c.Node, "output_padding", rank, 0)
		switch {
		case len(given) == rank:
			return graph.Fixed(given[axis])
		case given != nil || !ok:
			return unknown
		}
		grow := w.Extent(axis) + extra[axis] - stride - w.Pads[axis] - w.Pads[rank+axis]
		if same {
			if grow < 0 || extra[axis] > 0 {
				return unknown // ORT and the standard differ
			}
			grow = 0
		}
		return Add(Mul(size, graph.Fixed(stride)), graph.Fixed(grow))
	}))
}

func poolShape(c *call) {
	shape := c.windowed(graph.Info{}, c.in(0).Dim(1), Window.positions)
	c.result(shape)
	c.set(1, tensor.Int64, shape)
}

func globalPoolShape(c *call) {
	x := c.in(0)
	if c.result(nil); x.Rank() >= 2 {
		c.result(join(x.Shape[:2], filled(x.Rank()-2, one)))
	}
}

func maxUnpoolShape(c *call) {
	if c.Input(2) != "" {
		c.result(c.sizes(2))
		return
	}
	c.result(c.windowed(graph.Info{}, c.in(0).Dim(1), func(w Window, axis int, size graph.Dim, _ bool) graph.Dim {
		grow := w.Kernel[axis] - w.Strides[axis] - w.Pads[axis] - w.Pads[len(w.Kernel)+axis]
		return Add(Mul(size, graph.Fixed(w.Strides[axis])), graph.Fixed(grow))
	}))
}

func col2ImShape(c *call) {
	x, image := c.in(0), c.sizes(1)
	if c.result(nil); image != nil {
		c.result(join(graph.Shape{x.Dim(0), div(x.Dim(1), Count(c.sizes(2)))}, image))
	}
}

func resizeShape(c *call) {
	scalesInput := 2
	if c.Op == "Upsample" || c.opset < 11 {
		scalesInput = 1
	}
	var scales []float64
	if a := c.Attr("scales"); a != nil && len(a.Floats) <= maxRank {
		for _, s := range a.Floats {
			scales = append(scales, float64(s))
		}
	} else if t := c.in(scalesInput).Const; t != nil && t.Type == tensor.Float32 && t.Len() <= maxRank {
		scales = t.Floats()
	}
	sizes := c.sizes(3)
	switch {
	case len(sizes) > 0 && c.Str("keep_aspect_ratio_policy", "stretch") == "stretch":
		c.result(c.withSizes(len(sizes), func(i int, _ graph.Dim) graph.Dim { return sizes[i] }))
	case len(sizes) > 0 || c.Str("coordinate_transformation_mode", "") == "tf_crop_and_resize":
		c.result(c.withSizes(0, nil))
	default:
		c.result(c.withSizes(len(scales), func(i int, old graph.Dim) graph.Dim { return scaled(old, scales[i]) }))
	}
}

func scaled(size graph.Dim, scale float64) graph.Dim {
	switch product := float64(size.N) * scale; {
	case scale == 1:
		return size
	case !(scale > 0 && product < 1<<24):
		return unknown
	case size.Known():
		// ORT multiplies in float32, which may round up to the next integer.
		if int64(product) != int64(float32(product)) {
			return unknown
		}
		return graph.Fixed(int64(product))
	case product == math.Trunc(product):
		return Mul(graph.Dim{N: 1, Sym: size.Sym}, graph.Fixed(int64(product)))
	default:
		return derive("scale", size, graph.Fixed(int64(math.Float64bits(scale))))
	}
}

func gridSampleShape(c *call) {
	x, grid := c.in(0), c.in(1)
	if c.result(nil); grid.Rank() >= 3 {
		c.result(join(graph.Shape{either(x.Dim(0), grid.Dim(0)), x.Dim(1)}, grid.Shape[1:grid.Rank()-1]))
	}
}

func affineGridShape(c *call) {
	size := c.sizes(1)
	if c.result(nil); len(size) >= 4 {
		c.result(join(size[:1], size[2:], graph.FixedShape(int64(len(size)-2))))
	}
}

func roiAlignShape(c *call) {
	c.result(graph.Shape{c.in(1).Dim(0), c.in(0).Dim(1), graph.Fixed(c.Int("output_height", 1)), graph.Fixed(c.Int("output_width", 1))})
}

func maxRoiPoolShape(c *call) {
	if pooled := c.Ints("pooled_shape"); len(pooled) == 2 {
		c.result(join(graph.Shape{c.in(1).Dim(0), c.in(0).Dim(1)}, graph.FixedShape(pooled...)))
	}
}
