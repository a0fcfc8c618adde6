package kernel

import "math"

// AddRow adds row to every row of x.
func AddRow(dst, x, row []float32) {
	same(len(dst), len(x))
	rows, cols := divide(len(x), len(row)), len(row)
	if vector() {
		addRowVector(dst, x, row, rows, cols)
		return
	}
	for i := 0; i < len(x); i += cols {
		Add(dst[i:i+cols], x[i:i+cols], row)
	}
}

// MulRow multiplies every row of x by row.
func MulRow(dst, x, row []float32, add bool) {
	same(len(dst), len(x))
	rows, cols := divide(len(x), len(row)), len(row)
	if vector() {
		mulRowVector(dst, x, row, rows, cols, add)
		return
	}
	for i := 0; i < len(x); i += cols {
		Mul(dst[i:i+cols], x[i:i+cols], row, add)
	}
}

// AffineRow is x*gain + bias on every row of x.
func AffineRow(dst, x, gain, bias []float32) {
	same(len(dst), len(x))
	same(len(gain), len(bias))
	rows := divide(len(x), len(gain))
	if vector() {
		affineRowVector(dst, x, gain, bias, rows, len(gain))
		return
	}
	MulRow(dst, x, gain, false)
	AddRow(dst, dst, bias)
}

// logSum returns a row's maximum, or 0 if that is infinite, and the log-sum-exp of the row less that.
func logSum(row []float32) (top, rest float32) {
	if top = Max(row); math.IsInf(float64(top), 0) {
		top = 0
	}
	var sum float64
	for _, v := range row {
		sum += float64(exp(v - top))
	}
	return top, float32(math.Log(sum))
}

// LogSumExp reduces each of the len(dst) rows of x.
func LogSumExp(dst, x []float32) {
	cols := divide(len(x), len(dst))
	if vector() {
		logSumExpVector(dst, x, len(dst), cols)
		return
	}
	for i := range dst {
		top, rest := logSum(x[i*cols:][:cols])
		dst[i] = top + rest
	}
}

// LogSoftmax works on rows of cols values. -Inf masks a value; a row that is all masked gives NaN.
func LogSoftmax(dst, x []float32, cols int) {
	same(len(dst), len(x))
	rows := divide(len(x), cols)
	if vector() {
		logSoftmaxVector(dst, x, rows, cols)
		return
	}
	for i := 0; i < len(x); i += cols {
		top, rest := logSum(x[i : i+cols])
		for j := i; j < i+cols; j++ {
			dst[j] = x[j] - top - rest
		}
	}
}

// Softmax is the exponential of LogSoftmax.
func Softmax(dst, x []float32, cols int) {
	same(len(dst), len(x))
	if vector() {
		softmaxVector(dst, x, divide(len(x), cols), cols)
		return
	}
	LogSoftmax(dst, x, cols)
	Exp(dst, dst)
}

// SoftmaxGrad is Softmax's backward pass, from its output y.
func SoftmaxGrad(dx, dy, y []float32, cols int, add bool) {
	same3(len(dx), len(dy), len(y))
	rows := divide(len(y), cols)
	if vector() {
		softmaxGradVector(dx, dy, y, rows, cols, add)
		return
	}
	for i := 0; i < len(y); i += cols {
		mean := Dot(dy[i:i+cols], y[i:i+cols])
		for j := i; j < i+cols; j++ {
			put(&dx[j], y[j]*(dy[j]-mean), add)
		}
	}
}

// LogSoftmaxGrad is LogSoftmax's backward pass, from its output y.
func LogSoftmaxGrad(dx, dy, y []float32, cols int, add bool) {
	same3(len(dx), len(dy), len(y))
	rows := divide(len(y), cols)
	if vector() {
		logSoftmaxGradVector(dx, dy, y, rows, cols, add)
		return
	}
	for i := 0; i < len(y); i += cols {
		total := Sum(dy[i : i+cols])
		for j := i; j < i+cols; j++ {
			put(&dx[j], dy[j]-total*exp(y[j]), add)
		}
	}
}

// Normalize gives each of the len(rstd) rows of x mean 0 and variance 1, and keeps 1/sqrt(variance+eps) in rstd.
func Normalize(y, rstd, x []float32, eps float32) {
	same(len(y), len(x))
	cols := divide(len(x), len(rstd))
	if vector() {
		normalizeVector(y, rstd, x, len(rstd), cols, eps)
		return
	}
	for i := range rstd {
		y, x := y[i*cols:][:cols], x[i*cols:][:cols]
		Affine(y, x, 1, -Sum(x)/float32(cols))
		rstd[i] = 1 / sqrt(SumSquares(y)/float32(cols)+eps)
		Scale(y, y, rstd[i], false)
	}
}

// NormalizeGrad is Normalize's backward pass, from what it wrote.
func NormalizeGrad(dx, dy, y, rstd []float32, add bool) {
	same3(len(dx), len(dy), len(y))
	cols := divide(len(y), len(rstd))
	if vector() {
		normalizeGradVector(dx, dy, y, rstd, len(rstd), cols, add)
		return
	}
	for i, scale := range rstd {
		dx, dy, y := dx[i*cols:][:cols], dy[i*cols:][:cols], y[i*cols:][:cols]
		mean, slope := Sum(dy)/float32(cols), Dot(dy, y)/float32(cols)
		for j := range dx {
			put(&dx[j], scale*(dy[j]-mean-slope*y[j]), add)
		}
	}
}
