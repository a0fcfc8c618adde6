package kernel

import "math"

// Sum adds up x.
func Sum(x []float32) float32 {
	if vector() {
		return sumVector(x)
	}
	var sum float64
	for _, v := range x {
		sum += float64(v)
	}
	return float32(sum)
}

// Dot adds up a * b.
func Dot(a, b []float32) float32 {
	same(len(a), len(b))
	if vector() {
		return dotVector(a, b)
	}
	var sum float64
	for i, v := range a {
		sum += float64(v * b[i])
	}
	return float32(sum)
}

// SumSquares adds up x * x.
func SumSquares(x []float32) float32 { return Dot(x, x) }

// Max is the greatest value, or -Inf if there is none.
func Max(x []float32) float32 {
	if vector() {
		return maxVector(x)
	}
	top := float32(math.Inf(-1))
	for _, v := range x {
		top = max(top, v)
	}
	return top
}

// Finite reports whether x holds no NaN and no infinity.
func Finite(x []float32) bool {
	if vector() {
		return timesZeroVector(x) == 0
	}
	for _, v := range x {
		if v*0 != 0 {
			return false
		}
	}
	return true
}

// RowSums sums each of the len(dst) rows of x.
func RowSums(dst, x []float32, add bool) {
	cols := divide(len(x), len(dst))
	if vector() {
		rowSumsVector(dst, x, cols, cols, add)
		return
	}
	for i := range dst {
		put(&dst[i], Sum(x[i*cols:][:cols]), add)
	}
}

// ColSums sums each of the len(dst) columns of x.
func ColSums(dst, x []float32, add bool) {
	rows := divide(len(x), len(dst))
	switch {
	case len(dst) == 1:
		put(&dst[0], Sum(x), add)
	case vector():
		colSumsVector(dst, x, rows, add)
	default:
		if !add {
			clear(dst)
		}
		for i := range rows {
			Add(dst, dst, x[i*len(dst):][:len(dst)])
		}
	}
}

// ColDots sums each of the len(dst) columns of the element-wise a * b.
func ColDots(dst, a, b []float32, add bool) {
	same(len(a), len(b))
	rows := divide(len(a), len(dst))
	if vector() {
		colDotsVector(dst, a, b, rows, add)
		return
	}
	if !add {
		clear(dst)
	}
	for i := range rows {
		Mul(dst, a[i*len(dst):][:len(dst)], b[i*len(dst):][:len(dst)], true)
	}
}
