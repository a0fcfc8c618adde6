// Package kernel holds the float32 loops under package nn. It knows nothing of
// tensors or tapes.
//
// Matrices are row-major. Results come first. Slices of one call have matching
// lengths, or it panics. An element-wise result may be one of its operands.
// With add set, a result is added to its destination instead of replacing it.
// NaN propagates, and nothing allocates.
package kernel

import "math"

// Product is C = A·B, with A M×K, B K×N and C M×N.
type Product struct {
	M, N, K        int
	A, B, C        []float32
	LDA, LDB, LDC  int       // distance between stored rows; 0 means dense
	TransA, TransB bool      // A is stored K×M; B is stored N×K
	Add            bool      // add to C instead of replacing it
	Bias           []float32 // N values added to every row, or nil
	ReLU           bool      // applied last
}

// Gemm computes p, on several threads if it is large.
func Gemm(p Product) {
	ai, ak, bk, bj := or(p.LDA, p.K), 1, or(p.LDB, p.N), 1
	if p.TransA {
		ai, ak = 1, or(p.LDA, p.M)
	}
	if p.TransB {
		bk, bj = 1, or(p.LDB, p.K)
	}
	for i := range p.M {
		c := p.C[i*or(p.LDC, p.N):][:p.N]
		if !p.Add {
			clear(c)
		}
		if p.Bias != nil {
			Add(c, c, p.Bias)
		}
		for k := range p.K {
			a := p.A[i*ai+k*ak]
			for j := range c {
				c[j] += a * p.B[k*bk+j*bj]
			}
		}
		if p.ReLU {
			ReLU(c, c)
		}
	}
}

func or(a, b int) int {
	if a != 0 {
		return a
	}
	return b
}

// Level names the instructions in use: avx512, avx2 or portable.
func Level() string { return "portable" }

// SetThreads sets how many threads one call may use; 0 restores GOMAXPROCS.
func SetThreads(n int) {}

// Threads returns how many threads one call may use.
func Threads() int { return 1 }

// Job is work that can be done in independent ranges. A pointer to a long-lived struct makes one without allocating.
type Job interface{ Run(lo, hi int) }

// Parallel runs job over [0, n) in ranges that start at multiples of grain.
func Parallel(n, grain int, job Job) { job.Run(0, n) }

func each(dst []float32, add bool, f func(i int) float32) {
	for i := range dst {
		if add {
			dst[i] += f(i)
		} else {
			dst[i] = f(i)
		}
	}
}

func apply(dst, x []float32, f func(float64) float64) {
	for i := range dst {
		dst[i] = float32(f(float64(x[i])))
	}
}

func sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }
func tanh(x float32) float32    { return float32(math.Tanh(float64(x))) }

func Add(dst, a, b []float32)           { each(dst, false, func(i int) float32 { return a[i] + b[i] }) }
func Sub(dst, a, b []float32)           { each(dst, false, func(i int) float32 { return a[i] - b[i] }) }
func Mul(dst, a, b []float32, add bool) { each(dst, add, func(i int) float32 { return a[i] * b[i] }) }
func Div(dst, a, b []float32, add bool) { each(dst, add, func(i int) float32 { return a[i] / b[i] }) }
func Scale(dst, x []float32, alpha float32, add bool) {
	each(dst, add, func(i int) float32 { return alpha * x[i] })
}
func Affine(dst, x []float32, alpha, beta float32) {
	each(dst, false, func(i int) float32 { return alpha*x[i] + beta })
}
func Fill(dst []float32, v float32) { each(dst, false, func(int) float32 { return v }) }
func Clamp(dst, x []float32, lo, hi float32) {
	each(dst, false, func(i int) float32 { return min(max(x[i], lo), hi) })
}

// Lerp moves dst the fraction tau of the way to x.
func Lerp(dst, x []float32, tau float32) {
	each(dst, true, func(i int) float32 { return tau * (x[i] - dst[i]) })
}
func FromBytes(dst []float32, x []byte, scale float32) {
	each(dst, false, func(i int) float32 { return scale * float32(x[i]) })
}
func ReLU(dst, x []float32)    { each(dst, false, func(i int) float32 { return max(x[i], 0) }) }
func Tanh(dst, x []float32)    { apply(dst, x, math.Tanh) }
func Sigmoid(dst, x []float32) { each(dst, false, func(i int) float32 { return sigmoid(x[i]) }) }
func Exp(dst, x []float32)     { apply(dst, x, math.Exp) }
func Log(dst, x []float32)     { apply(dst, x, math.Log) }
func Sqrt(dst, x []float32)    { apply(dst, x, math.Sqrt) }
func Softplus(dst, x []float32) {
	apply(dst, x, func(v float64) float64 { return max(v, 0) + math.Log1p(math.Exp(-math.Abs(v))) })
}

// ReLUGrad takes the output y, as TanhGrad and SigmoidGrad do.
func ReLUGrad(dx, dy, y []float32, add bool) {
	each(dx, add, func(i int) float32 {
		if y[i] <= 0 {
			return 0
		}
		return dy[i]
	})
}
func TanhGrad(dx, dy, y []float32, add bool) {
	each(dx, add, func(i int) float32 { return dy[i] * (1 - y[i]*y[i]) })
}
func SigmoidGrad(dx, dy, y []float32, add bool) {
	each(dx, add, func(i int) float32 { return dy[i] * y[i] * (1 - y[i]) })
}

// SoftplusGrad takes the input x.
func SoftplusGrad(dx, dy, x []float32, add bool) {
	each(dx, add, func(i int) float32 { return dy[i] * sigmoid(x[i]) })
}

func Sum(x []float32) (s float32) {
	for _, v := range x {
		s += v
	}
	return s
}
func Dot(a, b []float32) (s float32) {
	for i, v := range a {
		s += v * b[i]
	}
	return s
}
func SumSquares(x []float32) float32 { return Dot(x, x) }
func Max(x []float32) float32 {
	m := float32(math.Inf(-1))
	for _, v := range x {
		m = max(m, v)
	}
	return m
}
func Finite(x []float32) bool {
	for _, v := range x {
		if v-v != 0 {
			return false
		}
	}
	return true
}

// RowSums sums each of the len(dst) rows of x.
func RowSums(dst, x []float32, add bool) {
	each(dst, add, func(i int) float32 { n := len(x) / len(dst); return Sum(x[i*n:][:n]) })
}

// ColSums sums each of the len(dst) columns of x.
func ColSums(dst, x []float32, add bool) {
	if !add {
		clear(dst)
	}
	for i, v := range x {
		dst[i%len(dst)] += v
	}
}

// ColDots sums each of the len(dst) columns of the element-wise a*b.
func ColDots(dst, a, b []float32, add bool) {
	if !add {
		clear(dst)
	}
	for i, v := range a {
		dst[i%len(dst)] += v * b[i]
	}
}

// AddRow adds row to every row of x.
func AddRow(dst, x, row []float32) {
	each(dst, false, func(i int) float32 { return x[i] + row[i%len(row)] })
}

// MulRow multiplies every row of x by row.
func MulRow(dst, x, row []float32, add bool) {
	each(dst, add, func(i int) float32 { return x[i] * row[i%len(row)] })
}

// AffineRow is x*gain + bias on every row of x.
func AffineRow(dst, x, gain, bias []float32) {
	each(dst, false, func(i int) float32 { return x[i]*gain[i%len(gain)] + bias[i%len(gain)] })
}

// LogSumExp reduces each of the len(dst) rows of x.
func LogSumExp(dst, x []float32) {
	for i := range dst {
		n := len(x) / len(dst)
		row := x[i*n:][:n]
		m, s := Max(row), 0.0
		for _, v := range row {
			s += math.Exp(float64(v - m))
		}
		dst[i] = m + float32(math.Log(s))
	}
}

// LogSoftmax works on rows of cols values; -Inf marks a masked value.
func LogSoftmax(dst, x []float32, cols int) {
	for i := 0; i < len(x); i += cols {
		var s [1]float32
		LogSumExp(s[:], x[i:i+cols])
		Affine(dst[i:i+cols], x[i:i+cols], 1, -s[0])
	}
}
func Softmax(dst, x []float32, cols int) { LogSoftmax(dst, x, cols); Exp(dst, dst) }

// SoftmaxGrad takes the output y, as LogSoftmaxGrad does.
func SoftmaxGrad(dx, dy, y []float32, cols int, add bool) {
	for r := 0; r < len(y); r += cols {
		s := Dot(dy[r:r+cols], y[r:r+cols])
		each(dx[r:r+cols], add, func(i int) float32 { return y[r+i] * (dy[r+i] - s) })
	}
}
func LogSoftmaxGrad(dx, dy, y []float32, cols int, add bool) {
	for r := 0; r < len(y); r += cols {
		s := Sum(dy[r : r+cols])
		each(dx[r:r+cols], add, func(i int) float32 { return dy[r+i] - s*float32(math.Exp(float64(y[r+i]))) })
	}
}

// Normalize gives each of the len(rstd) rows of x mean 0 and variance 1, and keeps 1/sqrt(variance+eps) in rstd.
func Normalize(y, rstd, x []float32, eps float32) {
	for r := range rstd {
		n := len(x) / len(rstd)
		row := y[r*n:][:n]
		Affine(row, x[r*n:][:n], 1, -Sum(x[r*n:][:n])/float32(n))
		rstd[r] = float32(1 / math.Sqrt(float64(SumSquares(row)/float32(n)+eps)))
		Scale(row, row, rstd[r], false)
	}
}

// NormalizeGrad takes what Normalize wrote.
func NormalizeGrad(dx, dy, y, rstd []float32, add bool) {
	for r := range rstd {
		n := len(y) / len(rstd)
		dy, y := dy[r*n:][:n], y[r*n:][:n]
		a, b := Sum(dy)/float32(n), Dot(dy, y)/float32(n)
		each(dx[r*n:][:n], add, func(i int) float32 { return rstd[r] * (dy[i] - a - b*y[i]) })
	}
}

// LSTMCell advances rows of hidden units. A row of gates holds the i, f, g and o pre-activations, and is replaced by their activations.
func LSTMCell(h, c, gates, cPrev []float32, hidden int) {
	for k := range h {
		g := gates[k/hidden*4*hidden+k%hidden:]
		g[0], g[hidden], g[2*hidden], g[3*hidden] = sigmoid(g[0]), sigmoid(g[hidden]), tanh(g[2*hidden]), sigmoid(g[3*hidden])
		c[k] = g[hidden]*cPrev[k] + g[0]*g[2*hidden]
		h[k] = g[3*hidden] * tanh(c[k])
	}
}

// LSTMCellGrad writes the pre-activations' gradient to dGates, which may be gates, and turns dc from the gradient of c into that of cPrev.
func LSTMCellGrad(dGates, dc, dh, gates, c, cPrev []float32, hidden int) {
	for k := range dh {
		at := k/hidden*4*hidden + k%hidden
		i, f, g, o := gates[at], gates[at+hidden], gates[at+2*hidden], gates[at+3*hidden]
		t := tanh(c[k])
		d := dc[k] + dh[k]*o*(1-t*t)
		dGates[at], dGates[at+hidden], dGates[at+2*hidden], dGates[at+3*hidden] = d*g*i*(1-i), d*cPrev[k]*f*(1-f), d*i*(1-g*g), dh[k]*t*o*(1-o)
		dc[k] = d * f
	}
}

// Gather makes row i of dst row index[i] of src.
func Gather(dst, src []float32, index []int32, cols int, add bool) {
	for i, j := range index {
		Scale(dst[i*cols:][:cols], src[int(j)*cols:][:cols], 1, add)
	}
}

// ScatterAdd adds row i of src to row index[i] of dst.
func ScatterAdd(dst, src []float32, index []int32, cols int) {
	for i, j := range index {
		Scale(dst[int(j)*cols:][:cols], src[i*cols:][:cols], 1, true)
	}
}

// Transpose writes the rows×cols matrix src to dst as cols×rows.
func Transpose(dst, src []float32, rows, cols int) {
	each(dst, false, func(i int) float32 { return src[i%rows*cols+i/rows] })
}

// AdamStep holds the constants of one update.
type AdamStep struct {
	Rate, Beta1, Beta2, Eps float32
	Decay                   float32 // decoupled weight decay: w shrinks by Rate*Decay
	GradScale               float32 // multiplies g first, for clipping; 1 leaves it
	Step                    int     // from 1, for the bias correction
	ClearGrad               bool    // zero g afterwards
}

// Adam updates the weights w and their moments m and v from the gradient g.
func Adam(w, g, m, v []float32, s AdamStep) {
	c1 := float32(1 - math.Pow(float64(s.Beta1), float64(s.Step)))
	c2 := float32(1 - math.Pow(float64(s.Beta2), float64(s.Step)))
	for i := range w {
		d := g[i] * s.GradScale
		m[i] = s.Beta1*m[i] + (1-s.Beta1)*d
		v[i] = s.Beta2*v[i] + (1-s.Beta2)*d*d
		w[i] -= s.Rate * (s.Decay*w[i] + m[i]/c1/(float32(math.Sqrt(float64(v[i]/c2)))+s.Eps))
	}
	if s.ClearGrad {
		clear(g)
	}
}
