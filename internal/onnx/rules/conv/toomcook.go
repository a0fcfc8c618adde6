package conv

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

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

// transforms returns Aᵀ, G and Bᵀ over all axes at once.
func transforms(tile, kernel []int64) (at, g, bt matrix) {
	at, g, bt = matrix{{1}}, matrix{{1}}, matrix{{1}}
	for axis, taps := range kernel {
		a, f, b := toomCook(int(tile[axis]), int(taps))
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
