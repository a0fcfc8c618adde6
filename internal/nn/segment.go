package nn

import (
	"math"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// segments records an operation that reduces v's rows to count rows.
func (v Var) segments(op string, segment []int32, count int, back func(*node)) *node {
	v.require(len(segment) == v.rows, op, "a segment for every row")
	v.requireIndex(op, segment, count)
	n := v.result(count, v.cols, back)
	n.index = segment
	return n
}

// SegmentSum returns count rows, and adds row i of v to row segment[i].
// Segments may come in any order, and an empty one gives 0.
func (v Var) SegmentSum(segment []int32, count int) Var {
	n := v.segments("SegmentSum", segment, count, segmentSumBack)
	n.tape.clear(n.data)
	n.splitEdges(segment, func(n *node, lo, hi int) { kernel.ScatterAdd(n.data, n.span(n.a.data, lo, hi), n.index[lo:hi], n.cols) })
	return Var{n}
}

func segmentSumBack(n *node) {
	_, n.add = n.a.sink()
	n.split(n.a.rows, n.band(), func(n *node, lo, hi int) {
		kernel.Gather(n.span(n.a.grad, lo, hi), n.grad, n.index[lo:hi], n.cols, n.add)
	})
}

// SegmentMean is [Var.SegmentSum] over the size of each segment.
func (v Var) SegmentMean(segment []int32, count int) Var {
	sum, weight := v.SegmentSum(segment, count), v.tape.Zeros(count, 1)
	for _, s := range segment {
		weight.data[s]++
	}
	for s, size := range weight.data {
		weight.data[s] = 1 / max(size, 1)
	}
	return sum.Mul(weight)
}

// SegmentMax returns each segment's largest value in every column, or 0 for an
// empty segment.
func (v Var) SegmentMax(segment []int32, count int) Var {
	n := v.segments("SegmentMax", segment, count, segmentMaxBack)
	n.target = v.segmentPeaks(n.data, segment, nil)
	return Var{n}
}

func segmentMaxBack(n *node) {
	grad := n.a.sum()
	for i, from := range n.target {
		if from > 0 {
			grad[from-1] += n.grad[i]
		}
	}
}

// segmentPeaks writes the largest legal values to peaks, and returns their
// places in v counted from 1. Both are 0 where there is none.
func (v Var) segmentPeaks(peaks []float32, segment []int32, mask []bool) []int32 {
	clear(peaks)
	places := v.tape.Ints(len(peaks))
	for i, s := range segment {
		peak, place, first := v.row(peaks, int(s)), places[int(s)*v.cols:][:v.cols], i*v.cols
		for j, x := range v.Row(i) {
			if (x > peak[j] || place[j] == 0 || x != x) && (mask == nil || mask[first+j]) {
				peak[j], place[j] = x, int32(first+j+1)
			}
		}
	}
	return places
}

// SegmentLogSumExp returns log Σ exp over each segment's legal values in every
// column, or [Masked] where there is none.
func (v Var) SegmentLogSumExp(segment []int32, count int, mask []bool) Var {
	v.requireMask("SegmentLogSumExp", mask)
	n := v.segments("SegmentLogSumExp", segment, count, segmentLogSumExpBack)
	places := v.segmentPeaks(n.data, segment, mask)
	terms, sums := v.tape.floats.take(len(v.data)), v.tape.Floats(len(n.data))
	kernel.Gather(terms, n.data, segment, v.cols, false)
	kernel.Sub(terms, v.data, terms)
	kernel.Exp(terms, terms)
	fillMasked(terms, mask, 0)
	kernel.ScatterAdd(sums, terms, segment, v.cols)
	for i, sum := range sums {
		if places[i] == 0 {
			n.data[i], sums[i] = Masked, 1
		} else {
			n.data[i] += float32(math.Log(float64(sum)))
		}
	}
	if n.needs {
		n.saved = v.tape.floats.take(len(terms))
		kernel.Gather(n.saved, sums, segment, v.cols, false)
		kernel.Div(n.saved, terms, n.saved, false)
	}
	return Var{n}
}

func segmentLogSumExpBack(n *node) {
	grad := n.tape.floats.take(len(n.saved))
	kernel.Gather(grad, n.grad, n.index, n.cols, false)
	kernel.Mul(grad, grad, n.saved, false)
	n.a.receive(grad)
}

// SegmentLogSoftmax is [Var.LogSoftmax] down each column within each segment.
func (v Var) SegmentLogSoftmax(segment []int32, count int, mask []bool) Var {
	return v.Sub(v.SegmentLogSumExp(segment, count, mask).Gather(segment)).Where(mask, v.tape.Scalar(Masked))
}

// Propagate sends rows along edges: it returns count rows, and adds row from[e]
// of v to row to[e]. It equals Gather(from).SegmentSum(to, count), without the
// row for every edge.
func (v Var) Propagate(from, to []int32, count int) Var {
	n := v.alongEdges("Propagate", from, to, count, propagateBack)
	n.splitEdges(to, func(n *node, lo, hi int) { kernel.Propagate(n.data, n.a.data, n.target[lo:hi], n.index[lo:hi], n.cols) })
	return Var{n}
}

func propagateBack(n *node) {
	n.a.sum()
	n.splitEdges(n.index, func(n *node, lo, hi int) { kernel.Propagate(n.a.grad, n.grad, n.index[lo:hi], n.target[lo:hi], n.cols) })
}

// Messages is [Var.Propagate] with a row of features for each edge. It equals
// Gather(from).Add(edges).ReLU().SegmentSum(to, count), in one pass.
func (v Var) Messages(edges Var, from, to []int32, count int) Var {
	edges.require(edges.rows == len(from) && edges.cols == v.cols, "Messages", "a row like a node's for every edge")
	n := v.alongEdges("Messages", from, to, count, messagesBack)
	n.b = n.also(edges.node)
	n.splitEdges(to, func(n *node, lo, hi int) {
		kernel.Message(n.data, n.a.data, n.span(n.b.data, lo, hi), n.target[lo:hi], n.index[lo:hi], n.cols)
	})
	return Var{n}
}

func messagesBack(n *node) {
	// The kernel writes both gradients, so a constant gets one that is never read.
	n.a.sum()
	n.b.sum()
	run := func(n *node, lo, hi int) {
		kernel.MessageGrad(n.a.grad, n.span(n.b.grad, lo, hi), n.grad, n.a.data, n.span(n.b.data, lo, hi), n.target[lo:hi], n.index[lo:hi], n.cols)
	}
	// If one matrix is both nodes and edges, the cuts do not keep the writes apart.
	if len(n.b.grad) > 0 && &n.a.grad[0] == &n.b.grad[0] {
		run(n, 0, len(n.index))
	} else {
		n.splitEdges(n.index, run)
	}
	for _, operand := range [2]*node{n.a, n.b} {
		if !operand.needs {
			operand.grad = nil
		}
	}
}

// alongEdges records an operation that adds up, from zero, what edges carry.
func (v Var) alongEdges(op string, from, to []int32, count int, back func(*node)) *node {
	v.require(len(from) == len(to), op, "two ends for every edge")
	v.requireIndex(op, from, v.rows)
	v.requireIndex(op, to, count)
	n := v.result(count, v.cols, back)
	n.index, n.target = from, to
	n.tape.clear(n.data)
	return n
}
