package nn

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Masked stands for the logarithm of zero. It is finite, so that a probability
// times its logarithm is 0 and not NaN.
const Masked = -1e9

func (v Var) sumTo(rows, cols int) Var {
	if v.rows == rows && v.cols == cols {
		return v.same()
	}
	n := v.result(rows, cols, sumBack)
	collapse(n.data, v.data, rows, v.rows, false)
	return Var{n}
}

func sumBack(n *node) {
	grad := n.tape.floats.take(len(n.a.data))
	spread(grad, n.grad, n.rows, n.a.rows)
	n.a.receive(grad)
}

// over divides a sum by its count. The mean of nothing is 0.
func (v Var) over(count int) Var { return v.Scale(1 / float32(max(count, 1))) }

// Sum returns the sum of all values, 1×1.
func (v Var) Sum() Var { return v.sumTo(1, 1) }

// Mean returns the mean of all values, 1×1.
func (v Var) Mean() Var { return v.Sum().over(len(v.data)) }

// RowSum returns the sum of each row, as a column.
func (v Var) RowSum() Var { return v.sumTo(v.rows, 1) }

// RowMean returns the mean of each row, as a column.
func (v Var) RowMean() Var { return v.RowSum().over(v.cols) }

// ColSum returns the sum of each column, as a row.
func (v Var) ColSum() Var { return v.sumTo(1, v.cols) }

// ColMean returns the mean of each column, as a row.
func (v Var) ColMean() Var { return v.ColSum().over(v.rows) }

// ArgMax returns the column of each row's first largest legal value, or 0 for
// a row without one. A mask has an entry for every value, true if it is legal;
// nil allows all. NaN counts as largest, so that it is not hidden.
func (v Var) ArgMax(mask []bool) []int32 {
	v.requireMask("ArgMax", mask)
	best := v.tape.ints.take(v.rows)
	for i := range best {
		row, at := v.Row(i), -1
		for j, x := range row {
			if (mask == nil || mask[i*v.cols+j]) && (at < 0 || x > row[at] || x != x) {
				at = j
			}
		}
		best[i] = int32(max(at, 0))
	}
	return best
}

// RowMax returns each row's largest legal value, or 0 for a row without one.
func (v Var) RowMax(mask []bool) Var {
	best := v.ArgMax(mask)
	if mask == nil {
		return v.Pick(best)
	}
	legal := v.tape.bools.take(v.rows)
	for i, j := range best {
		legal[i] = mask[i*v.cols+int(j)]
	}
	return v.Pick(best).Where(legal, v.tape.Scalar(0))
}

// legal returns n's values with -Inf for the masked ones.
func (n *node) legal(op string, mask []bool) []float32 {
	n.requireMask(op, mask)
	n.require(n.cols > 0, op, "a column")
	if mask == nil {
		return n.data
	}
	x := n.tape.floats.take(len(n.data))
	copy(x, n.data)
	fillMasked(x, mask, float32(math.Inf(-1)))
	return x
}

func fillMasked(x []float32, mask []bool, value float32) {
	for i, ok := range mask {
		if !ok {
			x[i] = value
		}
	}
}

// Softmax turns each row into probabilities. Masked entries become 0 and take
// no gradient, whatever they held.
func (v Var) Softmax(mask []bool) Var {
	n := v.like(softmaxBack)
	n.mask = mask
	kernel.Softmax(n.data, v.legal("Softmax", mask), v.cols)
	fillMasked(n.data, mask, 0)
	return Var{n}
}

func softmaxBack(n *node) {
	fillMasked(n.grad, n.mask, 0)
	grad, add := n.a.sink()
	kernel.SoftmaxGrad(grad, n.grad, n.data, n.cols, add)
}

// LogSoftmax turns each row into log-probabilities. Masked entries become
// [Masked] and take no gradient.
func (v Var) LogSoftmax(mask []bool) Var {
	n := v.like(logSoftmaxBack)
	n.mask = mask
	kernel.LogSoftmax(n.data, v.legal("LogSoftmax", mask), v.cols)
	fillMasked(n.data, mask, Masked)
	return Var{n}
}

func logSoftmaxBack(n *node) {
	fillMasked(n.grad, n.mask, 0)
	grad, add := n.a.sink()
	kernel.LogSoftmaxGrad(grad, n.grad, n.data, n.cols, add)
}

// LogSumExp returns log Σ exp over each row's legal values, as a column. A row
// without one gives [Masked].
func (v Var) LogSumExp(mask []bool) Var {
	n := v.result(v.rows, 1, logSumExpBack)
	n.mask, n.saved = mask, v.legal("LogSumExp", mask)
	kernel.LogSumExp(n.data, n.saved)
	if mask != nil {
		for i := range n.data {
			if !slices.Contains(mask[i*v.cols:(i+1)*v.cols], true) {
				n.data[i] = Masked
			}
		}
	}
	return Var{n}
}

func logSumExpBack(n *node) {
	p, outer := n.tape.floats.take(len(n.saved)), n.tape.floats.take(len(n.saved))
	kernel.Softmax(p, n.saved, n.a.cols)
	fillMasked(p, n.mask, 0)
	spread(outer, n.grad, n.rows, n.rows)
	grad, add := n.a.sink()
	kernel.Mul(grad, outer, p, add)
}

// Entropy returns the entropy in nats of each row of logits, as a column.
func (v Var) Entropy(mask []bool) Var {
	logP := v.LogSoftmax(mask)
	return logP.Exp().Mul(logP).RowSum().Neg()
}
