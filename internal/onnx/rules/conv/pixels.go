package conv

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// pixelsAsChannels trades arithmetic for full vectors: a tile of output pixels
// is computed at once, by shifted copies of each filter in one larger kernel.
// The argument is the number of output channels to reach in each group.
var pixelsAsChannels = rewrite.Rule{
	Name:    "pixels-as-channels",
	Doc:     "a Conv with few output channels computes a tile of pixels as channels",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Conv ...)"),
	Args:    []string{"32", "16", "64"},
	When: func(m match) bool {
		c, ok := layerOf(m, m.Root())
		return ok && c.weight.Rank() == 4 && !c.depthwise() && all(c.Dilations, 1) && m.Result().Rank() == 4 &&
			2*c.outputs()/c.Group <= m.IntArg() && tensor.Count(c.Kernel) > 1
	},
	Promising: func(m match) bool {
		c := rootLayer(m)
		tile, waste := c.bestTile(m.Result(), m.IntArg())
		return (m.IntArg() == 2*block() || m.IntArg() == 4*block()) && waste < 0.7*float64(tile[0]*tile[1])
	},
	Build: func(m match, g *builder) value {
		c := rootLayer(m)
		tile, _ := c.bestTile(m.Result(), m.IntArg())
		x, tiled := c.x, c.tiled(tile, m.Result())
		// The runtime computes the pixels that touch the padding one at a time.
		if !all([]int64{tiled.Pads[1], tiled.Pads[3]}, 0) {
			x = g.Pad(x, 0, 0, 0, tiled.Pads[1], 0, 0, 0, tiled.Pads[3])
			tiled.Pads[1], tiled.Pads[3] = 0, 0
		}
		y := spread(g, tiled.emit(g, x), c.outputs(), tile)
		for axis, count := range tile {
			if size := m.Result().Dim(2 + axis); count > 1 && (!size.Known() || size.N%count != 0) {
				y = crop(g, y, int64(2+axis), c.outputSize(g, m.Result(), axis))
			}
		}
		return y
	},
	Example: func(s *build.Sketch) {
		groups := build.Pick[int64](s, 1, 1, 2)
		x := image(s, groups*s.Int(2, 9))
		if s.Opset < 10 {
			x = s.Op("Add", s.Input(1, x.Dim(1).N, 13, 14), s.Scalar(tensor.Float32, 1))
		}
		s.Output(s.Conv(x, s.Weight(groups*s.Int(1, 8), x.Dim(1).N/groups, s.Int(1, 5), s.Int(2, 7)), value{},
			graph.Int("group", groups), graph.Ints("strides", s.Int(1, 2), s.Int(1, 3)),
			graph.Ints("pads", s.Int(0, 2), s.Int(0, 3), s.Int(0, 2), s.Int(0, 3))))
		s.Output(randomConv(s, x, groups, groups))
	},
}

// bestTile chooses the height and width of the tile that multiplies the work
// the least, and returns that factor too.
func (c layer) bestTile(out value, channels int64) (best [2]int64, least float64) {
	pixels := channels / (c.outputs() / c.Group)
	least = math.Inf(1)
	for height := int64(1); height <= pixels; height++ {
		if pixels%height != 0 {
			continue
		}
		tile, waste := [2]int64{height, pixels / height}, 1.0
		for axis, count := range tile {
			waste *= float64(c.Kernel[axis]+(count-1)*c.Strides[axis]) / float64(c.Kernel[axis])
			if size := out.Dim(2 + axis); size.Known() && size.N > 0 {
				waste *= float64(roundUp(size.N, count)) / float64(size.N)
			}
		}
		// On a tie, whole rows are cheaper to put back than single pixels.
		if waste <= least {
			best, least = tile, waste
		}
	}
	return best, least
}

// tiled returns the layer whose output channels are (channel, row in tile, column in tile).
func (c layer) tiled(tile [2]int64, out value) layer {
	pixels := tile[0] * tile[1]
	kh, kw := c.Kernel[0], c.Kernel[1]
	height, width := kh+(tile[0]-1)*c.Strides[0], kw+(tile[1]-1)*c.Strides[1]
	depth := c.weight.Dims[1]
	weight := tensor.Zeros(c.weight.Type, c.outputs()*pixels, depth, height, width)
	channels := tensor.Span(0, c.outputs()*pixels)
	for o := range channels {
		source, dy, dx := int64(o)/pixels, int64(o)%pixels/tile[1], int64(o)%tile[1]
		channels[o] = source
		for row := range depth * kh {
			at := ((int64(o)*depth+row/kh)*height+dy*c.Strides[0]+row%kh)*width + dx*c.Strides[1]
			weight.CopyFrom(at, c.weight, (source*depth*kh+row)*kw, kw)
		}
	}
	c = c.pickOutputs(channels)
	c.weight, c.Pads, c.Strides = weight, slices.Clone(c.Pads), slices.Clone(c.Strides)
	for axis, count := range tile {
		spare := count - 1
		if size := out.Dim(2 + axis); size.Known() {
			spare = roundUp(size.N, count) - size.N
		}
		c.Pads[2+axis] += spare * c.Strides[axis]
		c.Strides[axis] *= count
	}
	return c
}

// size returns one dimension of x as a vector of one element.
func size(g *builder, x value, axis int) value {
	if d := x.Dim(axis); d.Known() {
		return g.Ints(d.N)
	}
	return g.Gather(g.Op("Shape", x), 0, g.Ints(int64(axis)))
}

// outputSize returns the layer's output size along a spatial axis, from its input alone.
func (c layer) outputSize(g *builder, out value, axis int) value {
	if d := out.Dim(2 + axis); d.Known() {
		return g.Ints(d.N)
	}
	slack := c.Pads[axis] + c.Pads[len(c.Kernel)+axis] - c.Extent(axis) + c.Strides[axis]
	return g.Op("Div", g.Op("Add", size(g, c.x, 2+axis), g.Ints(slack)), g.Ints(c.Strides[axis]))
}

// crop keeps the first count positions along an axis. It gives the zero Value
// where the opset cannot say that.
func crop(g *builder, x value, axis int64, count value) value {
	switch {
	case !x.Present() || count.Const == nil && g.Opset < 10:
		return value{}
	case count.Const != nil:
		return g.Slice(x, axis, 0, count.Const.Int(0))
	default:
		return g.Op("Slice", x, g.Ints(0), count, g.Ints(axis))
	}
}

// reshape keeps the batch of x and gives it these other sizes, none of which is 0.
func reshape(g *builder, x value, dims ...value) value {
	// The runtime turns one computed size into -1, which it cannot work out in an
	// empty batch. It leaves the target alone when the batch is the -1.
	batch := g.Ints(0)
	if opensBatch(x, dims) {
		batch = g.Ints(-1)
	}
	return g.Op("Reshape", x, g.Concat(0, append([]value{batch}, dims...)...))
}

func opensBatch(x value, dims []value) bool {
	return !x.Dim(0).Known() && slices.ContainsFunc(dims, func(d value) bool { return d.Const == nil })
}

// lastReshape is reshape for a value that the rest of the model reads. The
// runtime needs its rank to keep later operators in the blocked layout, and
// learns that only from a constant target, which here drops a spare axis.
func lastReshape(g *builder, x value, dims ...value) value {
	if !opensBatch(x, dims) {
		return reshape(g, x, dims...)
	}
	target := make([]int64, 1+len(dims))
	for i, d := range dims {
		if d.Const != nil {
			target[1+i] = d.Const.Int(0)
		}
	}
	return g.Reshape(reshape(g, x, append(dims, g.Ints(1))...), target...)
}

// spread moves tiles of pixels from the channels back into the image. It moves
// one axis at a time, for which the runtime has a fast Transpose.
func spread(g *builder, y value, channels int64, tile [2]int64) value {
	rows, columns := size(g, y, 2), size(g, y, 3)
	width := g.Op("Mul", columns, g.Ints(tile[1]))
	if tile[1] > 1 {
		y = g.Transpose(reshape(g, y, g.Ints(channels*tile[0], tile[1]), g.Op("Mul", rows, columns)), 0, 1, 3, 2)
	}
	if tile[0] > 1 {
		y = g.Transpose(reshape(g, y, g.Ints(channels, tile[0]), rows, width), 0, 1, 3, 2, 4)
	}
	return lastReshape(g, y, g.Ints(channels), g.Op("Mul", rows, g.Ints(tile[0])), width)
}
