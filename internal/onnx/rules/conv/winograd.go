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
		if !ok || !c.dense() || c.weight.Type != tensor.Float32 || !all(c.Strides, 1) || !all(c.Dilations, 1) {
			return false
		}
		t, ok := tilingOf(c, m.IntArg())
		return ok && t.points() > 1 && t.points() <= 36
	},
	Promising: func(m match) bool {
		c := rootLayer(m)
		t, _ := tilingOf(c, m.IntArg())
		in, out := c.inputs(), c.outputs()
		// In multiply-adds: fetching a weight costs about 8, and each trip of an activation through memory about 16.
		const fetch, trip = 8, 16
		direct := tensor.Count(t.outputs) * int64(c.weight.Len())
		perTile := t.points() * (in*out + (t.points()+3*trip)*in + (tensor.Count(t.tile)+2*trip)*out)
		return float64(tensor.Count(t.tiles)*perTile+fetch*t.points()*in*out) < 0.85*float64(direct)
	},
	Build: func(m match, g *builder) value {
		c := rootLayer(m)
		if !c.weight.Finite() {
			return value{}
		}
		t, _ := tilingOf(c, m.IntArg())
		in, out, tiles := c.inputs(), c.outputs(), tensor.Count(t.tiles)
		at, filter, bt := t.transforms(c.Kernel)
		spatial := tensor.Span(2, int64(c.weight.Rank()))

		x := g.Transpose(c.x, slices.Concat([]int64{0}, spatial, []int64{1})...)
		x = g.Reshape(x, 0, tensor.Count(t.inputs), in)
		reads := t.reads(c.Pads)
		if slices.Contains(reads, tensor.Count(t.inputs)) {
			x = g.Pad(x, 0, 0, 0, 0, 1, 0)
		}
		x = g.Reshape(g.Gather(x, 1, g.Ints(reads...)), 0, t.points(), tiles*in)
		x = g.Reshape(g.Op("MatMul", g.Const(bt.tensor()), x), 0, t.points(), tiles, in)
		y := g.Reshape(products(g, x, transformFilters(c.weight, filter), tiles), 0, t.points(), tiles*out)
		y = g.Reshape(g.Op("MatMul", g.Const(at.tensor()), y), 0, tensor.Count(t.tile)*tiles, out)
		y = g.Reshape(g.Gather(y, 1, g.Ints(t.writes()...)), slices.Concat([]int64{0}, t.outputs, []int64{out})...)
		if c.bias != nil {
			y = g.Op("Add", y, g.Const(c.bias))
		}
		last := int64(c.weight.Rank() - 1)
		return g.Transpose(y, slices.Concat([]int64{0, last}, tensor.Span(1, last))...)
	},
	Example: func(s *build.Sketch) {
		kernel := build.Pick(s, []int64{3, 3}, []int64{3, 3}, []int64{5, 1}, []int64{1, 7}, []int64{5, 5}, []int64{2, 3}, []int64{3})
		dims, pads := []int64{build.Pick[int64](s, -1, 2), s.Int(1, 8)}, make([]int64, 2*len(kernel))
		for axis := range kernel {
			dims = append(dims, build.Pick(s, s.Int(7, 14), 45))
			pads[axis], pads[len(kernel)+axis] = s.Int(0, 2), s.Int(0, 2)
		}
		channels := s.Int(1, 8)
		weight := s.Weight(slices.Concat([]int64{channels, dims[1]}, kernel)...)
		s.Output(s.Conv(s.Input(dims...), weight, optionalBias(s, channels), graph.Ints("pads", pads...)))
	},
}

// fewTiles is the number below which packing the weights in every run costs
// more than taking the activations apart.
const fewTiles = 100

// products multiplies each point's tiles by its own matrix. The runtime packs
// only 2-D weights ahead of time, so few tiles get a MatMul for each point.
func products(g *builder, x value, filters *tensor.Tensor, tiles int64) value {
	if tiles >= fewTiles {
		return g.Op("MatMul", x, g.Const(filters))
	}
	parts := g.Split(x, 1, slices.Repeat([]int64{1}, int(filters.Dims[0]))...)
	for i, part := range parts {
		parts[i] = g.Op("MatMul", part, g.Const(filters.Slice(0, int64(i), int64(i+1)).Reshape(filters.Dims[1:]...)))
	}
	return g.Concat(1, parts...)
}

// tiling gives, for each spatial axis, the sizes of the input and the output,
// of a tile of each, and the number of tiles.
type tiling struct{ inputs, outputs, patch, tile, tiles []int64 }

func tilingOf(c layer, points int64) (t tiling, ok bool) {
	if c.x.Rank() != c.weight.Rank() {
		return t, false
	}
	// The tables of positions grow with the image.
	const maxPixels = 1 << 18
	if t.inputs, ok = c.x.Shape[2:].Sizes(); !ok || tensor.Count(t.inputs) > maxPixels {
		return t, false
	}
	for axis, taps := range c.Kernel {
		size := t.inputs[axis] + c.Pads[axis] + c.Pads[len(c.Kernel)+axis] - taps + 1
		tile := points - taps + 1
		if taps == 1 {
			tile = 1
		} else if tile < 2 {
			return t, false
		}
		if size < 1 || size > maxPixels || t.inputs[axis] < 1 {
			return t, false
		}
		t.outputs, t.patch = append(t.outputs, size), append(t.patch, tile+taps-1)
		t.tile, t.tiles = append(t.tile, tile), append(t.tiles, ceilDiv(size, tile))
	}
	return t, true
}

func (t tiling) points() int64 { return tensor.Count(t.patch) }

// coordinate is the position along one axis of a flat index.
func coordinate(index int64, dims []int64, axis int) int64 {
	return index / tensor.Count(dims[axis+1:]) % dims[axis]
}

// reads lists the input pixel for each point of a patch and each tile. The
// pixel after the last stands for the padding.
func (t tiling) reads(pads []int64) []int64 {
	var pixels []int64
	for point := range t.points() {
		for tile := range tensor.Count(t.tiles) {
			pixel := int64(0)
			for axis, size := range t.inputs {
				at := coordinate(tile, t.tiles, axis)*t.tile[axis] + coordinate(point, t.patch, axis) - pads[axis]
				if at < 0 || at >= size {
					pixel = tensor.Count(t.inputs)
					break
				}
				pixel = pixel*size + at
			}
			pixels = append(pixels, pixel)
		}
	}
	return pixels
}

// writes lists where each output pixel lies among (place in tile, tile).
func (t tiling) writes() []int64 {
	rows := make([]int64, tensor.Count(t.outputs))
	for pixel := range rows {
		var place, tile int64
		for axis := range t.outputs {
			at := coordinate(int64(pixel), t.outputs, axis)
			place, tile = place*t.tile[axis]+at%t.tile[axis], tile*t.tiles[axis]+at/t.tile[axis]
		}
		rows[pixel] = place*tensor.Count(t.tiles) + tile
	}
	return rows
}

type matrix [][]float64

func (a matrix) tensor() *tensor.Tensor {
	return tensor.FromFloats(tensor.Float32, slices.Concat(a...), int64(len(a)), int64(len(a[0])))
}

func (a matrix) kronecker(b matrix) (product matrix) {
	for _, outer := range a {
		for _, inner := range b {
			var row []float64
			for _, u := range outer {
				for _, v := range inner {
					row = append(row, u*v)
				}
			}
			product = append(product, row)
		}
	}
	return product
}

func (t tiling) transforms(kernel []int64) (at, g, bt matrix) {
	at, g, bt = matrix{{1}}, matrix{{1}}, matrix{{1}}
	for axis, taps := range kernel {
		a, f, b := toomCook(int(t.tile[axis]), int(taps))
		at, g, bt = at.kronecker(a), g.kronecker(f), bt.kronecker(b)
	}
	return at, g, bt
}

// toomCook returns Aᵀ, G and Bᵀ for m outputs of r taps. They evaluate and
// interpolate polynomials at small points and at infinity.
func toomCook(m, r int) (at, g, bt matrix) {
	points := []float64{0, 1, -1, 2, -0.5, 0.5, -2}[:m+r-2]
	// roots returns the coefficients of the product of (x - p) over the points but one.
	roots := func(skip int) []float64 {
		poly := make([]float64, len(points)+1)
		poly[0] = 1
		for j, p := range points {
			for k := len(points); k >= 0 && j != skip; k-- {
				if poly[k] *= -p; k > 0 {
					poly[k] += poly[k-1]
				}
			}
		}
		return poly
	}
	powers := func(p, scale float64, count int) []float64 {
		row := make([]float64, count)
		for k := range row {
			row[k], scale = scale, scale*p
		}
		return row
	}
	at = make(matrix, m)
	for i, p := range points {
		denominator := 1.0
		for j, q := range points {
			if j != i {
				denominator *= p - q
			}
		}
		g, bt = append(g, powers(p, 1/denominator, r)), append(bt, roots(i))
		for k, v := range powers(p, 1, m) {
			at[k] = append(at[k], v)
		}
	}
	g, bt = append(g, make([]float64, r)), append(bt, roots(-1))
	for k := range at {
		at[k] = append(at[k], 0)
	}
	g[len(points)][r-1], at[m-1][len(points)] = 1, 1
	return at, g, bt
}

// transformFilters returns G·w for every filter, as (point, input channel, output channel).
func transformFilters(weight *tensor.Tensor, g matrix) *tensor.Tensor {
	out, in, taps := weight.Dims[0], weight.Dims[1], int64(len(g[0]))
	byTap := weight.Reshape(out, in, taps).Transpose(2, 1, 0).Floats()
	result := tensor.Zeros(tensor.Float32, int64(len(g)), in, out)
	sums := make([]float64, in*out)
	for point, row := range g {
		clear(sums)
		for tap, factor := range row {
			if factor != 0 {
				for i, w := range byTap[tap*len(sums):][:len(sums)] {
					sums[i] += factor * w
				}
			}
		}
		for i, v := range sums {
			result.SetFloat(point*len(sums)+i, v)
		}
	}
	return result
}
