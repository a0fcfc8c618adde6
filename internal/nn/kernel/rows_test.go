package kernel

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// atEveryShape runs test on matrices of many shapes, replacing and adding.
func atEveryShape(t *testing.T, test func(r *rig, rows, cols int, add bool)) {
	atEveryLevel(t, func(r *rig) {
		heights := []int{0, 1, 4, 7, 17, 41}
		for _, rows := range heights {
			for _, cols := range lengths[1:] {
				for _, add := range []bool{false, true} {
					test(r, rows, cols, add)
					r.release(fmt.Sprintf("%d×%d", rows, cols))
				}
			}
		}
	})
}

// expect runs a kernel on a fresh destination of n values. want adds what the kernel should write.
func (r *rig) expect(name string, n int, add bool, run func(dst []float32), want func(dst []float64)) {
	r.Helper()
	dst := r.random(n)
	expected := start(dst, add)
	want(expected)
	run(dst)
	r.near(name, dst, expected, 2e-5)
}

// cells makes a function for expect from one that is told each cell's index, row and column.
func cells(rows, cols int, f func(dst []float64, at, i, j int)) func([]float64) {
	return func(dst []float64) {
		for at := range rows * cols {
			f(dst, at, at/cols, at%cols)
		}
	}
}

func TestSumsAndBroadcasts(t *testing.T) {
	atEveryShape(t, func(r *rig, rows, cols int, add bool) {
		n := rows * cols
		x, y, gain, bias := r.random(n), r.random(n), r.random(cols), r.random(cols)
		x64, y64, gain64, bias64 := wide(x), wide(y), wide(gain), wide(bias)
		r.expect("RowSums", rows, add, func(dst []float32) { RowSums(dst, x, add) },
			cells(rows, cols, func(dst []float64, at, i, _ int) { dst[i] += x64[at] }))
		r.expect("ColSums", cols, add, func(dst []float32) { ColSums(dst, x, add) },
			cells(rows, cols, func(dst []float64, at, _, j int) { dst[j] += x64[at] }))
		r.expect("ColDots", cols, add, func(dst []float32) { ColDots(dst, x, y, add) },
			cells(rows, cols, func(dst []float64, at, _, j int) { dst[j] += x64[at] * y64[at] }))
		r.expect("AddRow", n, false, func(dst []float32) { AddRow(dst, x, bias) },
			cells(rows, cols, func(dst []float64, at, _, j int) { dst[at] = x64[at] + bias64[j] }))
		r.expect("MulRow", n, add, func(dst []float32) { MulRow(dst, x, gain, add) },
			cells(rows, cols, func(dst []float64, at, _, j int) { dst[at] += x64[at] * gain64[j] }))
		r.expect("AffineRow", n, false, func(dst []float32) { AffineRow(dst, x, gain, bias) },
			cells(rows, cols, func(dst []float64, at, _, j int) { dst[at] = x64[at]*gain64[j] + bias64[j] }))
		r.expect("Transpose", n, false, func(dst []float32) { Transpose(dst, x, rows, cols) },
			cells(rows, cols, func(dst []float64, at, i, j int) { dst[j*rows+i] = x64[at] }))
	})
}

func perRow(rows, cols int, f func(lo, hi int) float64) []float64 {
	values := make([]float64, rows)
	for i := range values {
		values[i] = f(i*cols, (i+1)*cols)
	}
	return values
}

func TestSoftmax(t *testing.T) {
	atEveryShape(t, func(r *rig, rows, cols int, add bool) {
		n := rows * cols
		x, dy := r.random(n), r.random(n)
		// Far enough from zero that a missing or wrong maximum shows.
		Affine(x, x, 3, []float32{-200, 200}[r.rng.IntN(2)])
		if rows > 4 && cols > 1 {
			x[r.rng.IntN(cols)], x[cols+r.rng.IntN(cols)] = -inf, nan
		}
		x64, dy64 := wide(x), wide(dy)
		logSums := perRow(rows, cols, func(lo, hi int) float64 { return floats.LogSumExp(x64[lo:hi]) })
		p, logP := r.random(n), r.random(n)
		r.expect("LogSumExp", rows, false, func(dst []float32) { LogSumExp(dst, x) }, func(dst []float64) { copy(dst, logSums) })
		r.expect("LogSoftmax", n, false, func(dst []float32) { LogSoftmax(dst, x, cols); copy(logP, dst) },
			cells(rows, cols, func(dst []float64, at, i, _ int) { dst[at] = x64[at] - logSums[i] }))
		r.expect("Softmax in place", n, false, func(dst []float32) { copy(dst, x); Softmax(dst, dst, cols); copy(p, dst) },
			cells(rows, cols, func(dst []float64, at, i, _ int) { dst[at] = math.Exp(x64[at] - logSums[i]) }))

		p64 := wide(p)
		means := perRow(rows, cols, func(lo, hi int) float64 { return floats.Dot(dy64[lo:hi], p64[lo:hi]) })
		totals := perRow(rows, cols, func(lo, hi int) float64 { return floats.Sum(dy64[lo:hi]) })
		r.expect("SoftmaxGrad", n, add, func(dst []float32) { SoftmaxGrad(dst, dy, p, cols, add) },
			cells(rows, cols, func(dst []float64, at, i, _ int) { dst[at] += p64[at] * (dy64[at] - means[i]) }))
		r.expect("LogSoftmaxGrad", n, add, func(dst []float32) { LogSoftmaxGrad(dst, dy, logP, cols, add) },
			cells(rows, cols, func(dst []float64, at, i, _ int) { dst[at] += dy64[at] - p64[at]*totals[i] }))
	})
}

func TestLogSumExpOfInfiniteRows(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		got := make([]float32, 3)
		LogSumExp(got, []float32{-inf, -inf, 1, inf, -inf, 2})
		r.near("LogSumExp", got, []float64{math.Inf(-1), math.Inf(1), 2}, 0)
	})
}

func TestNormalize(t *testing.T) {
	atEveryShape(t, func(r *rig, rows, cols int, add bool) {
		n := rows * cols
		x, dy, y, rstd := r.random(n), r.random(n), r.random(n), r.random(rows)
		Affine(x, x, 1, 5)
		x64, dy64 := wide(x), wide(dy)
		means := perRow(rows, cols, func(lo, hi int) float64 { return stat.Mean(x64[lo:hi], nil) })
		scales := perRow(rows, cols, func(lo, hi int) float64 { return 1 / math.Sqrt(stat.Moment(2, x64[lo:hi], nil)+0.25) })
		r.expect("Normalize", n, false, func(dst []float32) { Normalize(dst, rstd, x, 0.25); copy(y, dst) },
			cells(rows, cols, func(dst []float64, at, i, _ int) { dst[at] = (x64[at] - means[i]) * scales[i] }))
		r.near("rstd", rstd, scales, 1e-5)

		y64 := wide(y)
		totals := perRow(rows, cols, func(lo, hi int) float64 { return floats.Sum(dy64[lo:hi]) })
		dots := perRow(rows, cols, func(lo, hi int) float64 { return floats.Dot(dy64[lo:hi], y64[lo:hi]) })
		r.expect("NormalizeGrad", n, add, func(dst []float32) { NormalizeGrad(dst, dy, y, rstd, add) },
			cells(rows, cols, func(dst []float64, at, i, _ int) {
				dst[at] += scales[i] * (dy64[at] - (totals[i]+dots[i]*y64[at])/float64(cols))
			}))
	})
}

func TestIndexedRows(t *testing.T) {
	atEveryShape(t, func(r *rig, rows, cols int, add bool) {
		const nodes = 5
		to, from := make([]int32, rows), make([]int32, rows)
		for i := range rows {
			to[i], from[i] = r.rng.Int32N(nodes), r.rng.Int32N(nodes)
		}
		table, list := r.random(nodes*cols), r.random(rows*cols)
		r.expect("Gather", rows*cols, add, func(dst []float32) { Gather(dst, table, from, cols, add) },
			cells(rows, cols, func(dst []float64, at, i, j int) { dst[at] += float64(table[int(from[i])*cols+j]) }))
		r.expect("ScatterAdd", nodes*cols, true, func(dst []float32) { ScatterAdd(dst, list, to, cols) },
			cells(rows, cols, func(dst []float64, at, i, j int) { dst[int(to[i])*cols+j] += float64(list[at]) }))
		r.expect("Propagate", nodes*cols, true, func(dst []float32) { Propagate(dst, table, to, from, cols) },
			cells(rows, cols, func(dst []float64, _, i, j int) { dst[int(to[i])*cols+j] += float64(table[int(from[i])*cols+j]) }))

		dy, dEdge := r.random(nodes*cols), r.random(rows*cols)
		wantEdge := wide(dEdge)
		r.expect("Message", nodes*cols, true, func(dst []float32) { Message(dst, table, list, to, from, cols) },
			cells(rows, cols, func(dst []float64, at, i, j int) {
				dst[int(to[i])*cols+j] += float64(max(0, table[int(from[i])*cols+j]+list[at]))
			}))
		r.expect("MessageGrad", nodes*cols, true, func(dst []float32) { MessageGrad(dst, dEdge, dy, table, list, to, from, cols) },
			cells(rows, cols, func(dst []float64, at, i, j int) {
				if source, g := int(from[i])*cols+j, float64(dy[int(to[i])*cols+j]); table[source]+list[at] > 0 {
					dst[source] += g
					wantEdge[at] += g
				}
			}))
		r.near("the edges' gradient", dEdge, wantEdge, 1e-6)
	})
}

func TestBlocksAndRuns(t *testing.T) {
	atEveryShape(t, func(r *rig, rows, cols int, add bool) {
		ldd, lds := cols+r.rng.IntN(3), cols+r.rng.IntN(3)
		src := r.random(max(0, (rows-1)*lds+cols))
		runs := []Run{{}}
		for i := range rows {
			runs = append(runs, Run{Dst: int32(i * ldd), Src: int32(i * lds), N: int32(cols)})
		}
		for name, run := range map[string]func([]float32){
			"CopyBlock": func(dst []float32) { CopyBlock(dst, src, rows, cols, ldd, lds, add) },
			"CopyRuns":  func(dst []float32) { CopyRuns(dst, src, runs, add) },
		} {
			// The gaps between rows must keep their values.
			r.expect(name, max(0, (rows-1)*ldd+cols), true, run, cells(rows, cols, func(dst []float64, _, i, j int) {
				if !add {
					dst[i*ldd+j] = 0
				}
				dst[i*ldd+j] += float64(src[i*lds+j])
			}))
		}
	})
}

// lstm64 takes the pre-activations i, f, g and o, and the previous cell.
func lstm64(x [5]float64) (h, c float64) {
	c = sigmoid64(x[1])*x[4] + sigmoid64(x[0])*math.Tanh(x[2])
	return sigmoid64(x[3]) * math.Tanh(c), c
}

func TestLSTMCell(t *testing.T) {
	atEveryShape(t, func(r *rig, rows, hidden int, inPlace bool) {
		rows = min(rows, 3)
		n := rows * hidden
		h, c, prev, dh, dc, gates, dGates := r.random(n), r.random(n), r.random(n), r.random(n), r.random(n), r.random(4*n), r.random(4*n)
		if inPlace {
			dGates = gates
		}
		wantH, wantC, wantDC, wantDGates := wide(h), wide(c), wide(dc), wide(dGates)
		for at := range n {
			gate := func(k int) int { return (at/hidden*4+k)*hidden + at%hidden }
			x := [5]float64(wide([]float32{gates[gate(0)], gates[gate(1)], gates[gate(2)], gates[gate(3)], prev[at]}))
			wantH[at], wantC[at] = lstm64(x)
			slope := func(k int) float64 {
				const step = 1e-7
				moved := x
				moved[k] += step
				h, c := lstm64(moved)
				return ((h-wantH[at])*float64(dh[at]) + (c-wantC[at])*float64(dc[at])) / step
			}
			for k := range 4 {
				wantDGates[gate(k)] = slope(k)
			}
			wantDC[at] = slope(4)
		}
		LSTMCell(h, c, gates, prev, hidden)
		r.near("h", h, wantH, 2e-6)
		r.near("c", c, wantC, 2e-6)
		LSTMCellGrad(dGates, dc, dh, gates, c, prev, hidden)
		r.near("gradient of the gates", dGates, wantDGates, 5e-6)
		r.near("gradient of the cell", dc, wantDC, 5e-6)
	})
}
