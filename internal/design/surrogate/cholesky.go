package surrogate

import (
	"math"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// factor returns the lower triangular L with L·Lᵀ = a, and its inverse. It adds
// as little to the diagonal as rounding demands. gonum does the same in float64,
// but a fit needs hundreds of these, and the vector kernels are several times faster.
func factor(a matrix) (lower, inverse matrix) {
	n := a.rows
	var largest float32 = 1e-12
	for i := range n {
		largest = max(largest, a.data[i*n+i])
	}
	lower, inverse = newMatrix(n, n), newMatrix(n, n)
	scratch := make([]float32, (n/2+1)*(n/2+1))
	for jitter := largest * 1e-6; ; jitter *= 10 {
		copy(lower.data, a.data)
		for i := range n {
			lower.data[i*n+i] += jitter
		}
		if factorBlock(lower.data, inverse.data, scratch, n, n, float64(jitter)/4) {
			break
		}
		if !(jitter < largest*float32(n)) {
			panic("surrogate: a covariance is not finite")
		}
	}
	for i := range n {
		clear(lower.row(i)[i+1:])
	}
	return lower, inverse
}

// factorBlock works on the n×n corner of matrices whose rows are stride apart.
// It fails at a pivot below least.
func factorBlock(a, inv, scratch []float32, n, stride int, least float64) bool {
	if n <= 16 {
		return factorSmall(a, inv, n, stride, least)
	}
	top := n / 2
	rest, below, corner := n-top, top*stride, top*stride+top
	if !factorBlock(a, inv, scratch, top, stride, least) {
		return false
	}
	// L21 = A21·L11⁻ᵀ, and A22 loses L21·L21ᵀ.
	t := scratch[:rest*top]
	kernel.Gemm(kernel.Product{M: rest, N: top, K: top, A: a[below:], LDA: stride, B: inv, LDB: stride, TransB: true, C: t})
	kernel.CopyBlock(a[below:], t, rest, top, stride, top, false)
	kernel.Scale(t, t, -1, false)
	kernel.Gemm(kernel.Product{M: rest, N: rest, K: top, A: a[below:], LDA: stride, B: t, TransB: true, C: a[corner:], LDC: stride, Add: true})
	if !factorBlock(a[corner:], inv[corner:], scratch, rest, stride, least) {
		return false
	}
	// The inverse's corner is -L22⁻¹·L21·L11⁻¹.
	kernel.Gemm(kernel.Product{M: rest, N: top, K: top, A: a[below:], LDA: stride, B: inv, LDB: stride, C: t})
	kernel.Scale(t, t, -1, false)
	kernel.Gemm(kernel.Product{M: rest, N: top, K: rest, A: inv[corner:], LDA: stride, B: t, C: inv[below:], LDC: stride})
	return true
}

func factorSmall(a, inv []float32, n, stride int, least float64) bool {
	for i := range n {
		row := a[i*stride:]
		for j := 0; j <= i; j++ {
			other, sum := a[j*stride:], float64(row[j])
			for k := range j {
				sum -= float64(row[k]) * float64(other[k])
			}
			switch {
			case j < i:
				row[j] = float32(sum / float64(other[j]))
			case sum > least:
				row[j] = float32(math.Sqrt(sum))
			default:
				return false
			}
		}
		for j := range i {
			var sum float32
			for k := j; k < i; k++ {
				sum -= row[k] * inv[k*stride+j]
			}
			inv[i*stride+j] = sum / row[i]
		}
		inv[i*stride+i] = 1 / row[i]
	}
	return true
}

// times is a·b.
func times(a, b matrix) matrix {
	c := newMatrix(a.rows, b.cols)
	kernel.Gemm(kernel.Product{M: a.rows, N: b.cols, K: a.cols, A: a.data, B: b.data, C: c.data})
	return c
}

// addOuter adds a·bᵀ to c.
func addOuter(c, a, b matrix) {
	if len(c.data) > 0 && a.cols > 0 {
		kernel.Gemm(kernel.Product{M: a.rows, N: b.rows, K: a.cols, A: a.data, B: b.data, TransB: true, C: c.data, Add: true})
	}
}

// scaled multiplies each column by its own factor.
func scaled(x matrix, by []float32) matrix {
	out := newMatrix(x.rows, x.cols)
	if x.rows > 0 {
		kernel.MulRow(out.data, x.data, by, false)
	}
	return out
}
