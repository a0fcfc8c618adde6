package conv

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// winograd computes a tile of m outputs of an r-tap filter with m+r-1 products
// instead of m·r: Y = Aᵀ[(G w) ⊙ (Bᵀ x)], along each axis. With the channels
// last, both transforms and the products are one MatMul each. The argument is
// m+r-1; a larger one saves more work, rounds more and stores more weights.
var winograd = rewrite.Rule{
	Name:    "winograd",
	Doc:     "a wide Conv of stride 1 becomes three MatMuls with fewer multiplications",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Conv ...)"),
	Args:    []string{"6", "8", "4"},
	When: func(m match) bool {
		c, ok := layerOf(m, m.Root())
		if !ok || !c.dense() || c.weight.Type != tensor.Float32 || !all(c.Strides, 1) || m.Result().Rank() != c.weight.Rank() {
			return false
		}
		_, fixed := m.Result().Shape[2:].Sizes()
		t, ok := tilingOf(c, m)
		return ok && t.points > 1 && t.points <= 36 && (fixed || m.Opset() >= 11)
	},
	Promising: func(m match) bool {
		t, _ := tilingOf(rootLayer(m), m)
		in, out := t.inputs(), t.outputs()
		// In multiply-adds: fetching a weight costs about 8, and each trip of an activation through memory about 16.
		const fetch, trip = 8, 16
		perTile := t.points * (in*out + (t.points+3*trip)*in + (tensor.Count(t.tile)+2*trip)*out)
		return float64(t.tiles*perTile+fetch*t.points*in*out) < 0.85*float64(t.pixels)*float64(t.weight.Len())
	},
	Build: func(m match, g *builder) value {
		t, _ := tilingOf(rootLayer(m), m)
		if !t.weight.Finite() {
			return value{}
		}
		at, filter, bt := transforms(t.tile, t.Kernel)
		last := int64(t.weight.Rank() - 1)
		x := g.Pad(g.Transpose(t.x, slices.Concat([]int64{0}, tensor.Span(2, last+1), []int64{1})...), t.margins(m.Result())...)
		reads, writes, tiles := t.positions(g, x, m.Result())
		times := func(v value, by int64) value { return g.Op("Mul", v, g.Ints(by)) }
		pixels, points := g.Ints(1), g.Ints(t.points)
		for axis := range t.Kernel {
			pixels = g.Op("Mul", pixels, size(g, x, 1+axis))
		}
		x = g.Gather(reshape(g, x, pixels, g.Ints(t.inputs())), 1, reads)
		x = g.Op("MatMul", g.Const(bt.tensor()), reshape(g, x, points, times(tiles, t.inputs())))
		y := t.products(g, reshape(g, x, points, tiles, g.Ints(t.inputs())), transformFilters(t.weight, filter))
		y = g.Op("MatMul", g.Const(at.tensor()), reshape(g, y, points, times(tiles, t.outputs())))
		y = g.Gather(lastReshape(g, y, times(tiles, tensor.Count(t.tile)), g.Ints(t.outputs())), 1, writes)
		if t.bias != nil {
			y = g.Op("Add", y, g.Const(t.bias))
		}
		return g.Transpose(y, slices.Concat([]int64{0, last}, tensor.Span(1, last))...)
	},
	Example: func(s *build.Sketch) {
		kernel := build.Pick(s, []int64{3, 3}, []int64{3, 3}, []int64{5, 1}, []int64{1, 7}, []int64{5, 5}, []int64{2, 3}, []int64{3})
		dims, pads := []int64{build.Pick[int64](s, -1, 2), s.Int(1, 8)}, make([]int64, 2*len(kernel))
		var dilations []int64
		for axis := range kernel {
			length := build.Pick(s, s.Int(13, 20), 45)
			if s.Opset >= 11 && s.Coin() {
				length = -1
			}
			dims, dilations = append(dims, length), append(dilations, s.Int(1, 2))
			pads[axis], pads[len(kernel)+axis] = s.Int(0, 2), s.Int(1, 2)
		}
		channels := s.Int(1, 8)
		weight := s.Weight(slices.Concat([]int64{channels, dims[1]}, kernel)...)
		s.Output(s.Conv(s.Input(dims...), weight, optionalBias(s, channels), graph.Ints("pads", pads...), graph.Ints("dilations", dilations...)))
	},
}

// tiling is a layer cut into tiles. With a dilation d, a tile takes every d-th
// pixel, and d tiles interleave.
type tiling struct {
	layer
	// tile and patch are the outputs and the inputs of one tile, along each axis.
	tile, patch []int64
	points      int64
	// tiles and pixels count those of an image, at typicalSize where it is dynamic.
	tiles, pixels int64
}

// typicalSize stands for a dynamic axis of an image in estimates, and its square for that of a line.
const typicalSize = 48

func tilingOf(c layer, m match) (tiling, bool) {
	t := tiling{layer: c, tiles: 1, pixels: 1}
	for axis, taps := range c.Kernel {
		length := int64(typicalSize)
		if d := m.Result().Dim(2 + axis); d.Known() {
			length = d.N
		} else if len(c.Kernel) == 1 {
			length *= typicalSize
		}
		tile := m.IntArg() - taps + 1
		if taps == 1 {
			tile = 1
		} else if tile < 2 {
			return t, false
		}
		t.tile, t.patch = append(t.tile, tile), append(t.patch, tile+taps-1)
		t.tiles *= ceilDiv(length, tile*c.Dilations[axis]) * c.Dilations[axis]
		t.pixels *= length
	}
	t.points = tensor.Count(t.patch)
	return t, t.pixels > 0 && t.pixels <= 1<<24
}

// margins is the padding, channels last, that gives the last tiles their inputs.
func (t tiling) margins(out value) []int64 {
	axes := len(t.Kernel)
	after := slices.Clone(t.Pads[axes:])
	for axis := range after {
		span := t.tile[axis] * t.Dilations[axis]
		if d := out.Dim(2 + axis); d.Known() {
			after[axis] += roundUp(d.N, span) - d.N
		} else {
			after[axis] += span - 1
		}
	}
	return slices.Concat([]int64{0}, t.Pads[:axes], []int64{0, 0}, after, []int64{0})
}

// positions computes, in the graph, the pixel of the padded image x for each
// (point, tile), the row among (place in tile, tile) for each output pixel, and
// the number of tiles. With fixed sizes all three are constants.
func (t tiling) positions(g *builder, x, out value) (reads, writes, tiles value) {
	axes := len(t.Kernel)
	mul := func(v value, by int64) value { return g.Op("Mul", v, g.Ints(by)) }
	div := func(v value, by int64) value { return g.Op("Div", v, g.Ints(by)) }
	mod := func(v value, by int64) value { return g.Op("Sub", v, mul(div(v, by), by)) }
	// upTo counts from zero along one of rank axes.
	upTo := func(count value, axis, rank int) value {
		dims := slices.Repeat([]int64{1}, rank)
		dims[axis] = -1
		if count.Const != nil {
			return g.Reshape(g.Ints(tensor.Span(0, count.Const.Int(0))...), dims...)
		}
		return g.Reshape(g.Op("Range", g.Scalar(tensor.Int64, 0), g.Squeeze(count, 0), g.Scalar(tensor.Int64, 1)), dims...)
	}
	reads, tiles = g.Ints(0), g.Ints(1)
	place, tile := g.Ints(0), g.Ints(0)
	for axis, dilation := range t.Dilations {
		span := t.tile[axis] * dilation
		length := t.outputSize(g, out, axis)
		count := mul(div(g.Op("Add", length, g.Ints(span-1)), span), dilation)
		index := upTo(count, axes+axis, 2*axes)
		start := g.Op("Add", mul(div(index, dilation), span), mod(index, dilation))
		at := g.Op("Add", mul(upTo(g.Ints(t.patch[axis]), axis, 2*axes), dilation), start)
		reads = g.Op("Add", g.Op("Mul", reads, size(g, x, 1+axis)), at)

		pixel := upTo(length, axis, axes)
		place = g.Op("Add", mul(place, t.tile[axis]), div(mod(pixel, span), dilation))
		tile = g.Op("Add", g.Op("Mul", tile, count), g.Op("Add", mul(div(pixel, span), dilation), mod(pixel, dilation)))
		tiles = g.Op("Mul", tiles, count)
	}
	return g.Reshape(reads, -1), g.Op("Add", g.Op("Mul", place, tiles), tile), tiles
}

// fewTiles is the number below which packing the weights in every run costs
// more than taking the activations apart.
const fewTiles = 100

// products multiplies each point's tiles by its own matrix. The runtime packs
// only 2-D weights ahead of time, so few tiles get a MatMul for each point.
func (t tiling) products(g *builder, x value, filters *tensor.Tensor) value {
	if t.tiles >= fewTiles {
		return g.Op("MatMul", x, g.Const(filters))
	}
	parts := g.Split(x, 1, slices.Repeat([]int64{1}, int(t.points))...)
	for i, part := range parts {
		parts[i] = g.Op("MatMul", part, g.Const(filters.Slice(0, int64(i), int64(i+1)).Reshape(filters.Dims[1:]...)))
	}
	return g.Concat(1, parts...)
}
