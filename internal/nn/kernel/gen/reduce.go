package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

func (e *emitter) reductions() {
	e.reduction("sum", "x []float32", func() vector {
		x := e.base("x")
		return e.span(e.length("x")).total(4, func(c cursor, sum vector) { e.accumulate(sum, c.get(x)) })
	})
	e.reduction("dot", "a, b []float32", func() vector {
		a, b := e.base("a"), e.base("b")
		return e.span(e.length("a")).total(4, func(c cursor, sum vector) { e.addProduct(sum, c.get(a), c.get(b)) })
	})
	// Zero times every value sums to zero if all are finite, and to NaN if not.
	e.reduction("timesZero", "x []float32", func() vector {
		x, zero := e.base("x"), e.zero()
		return e.span(e.length("x")).total(4, func(c cursor, sum vector) { e.addProduct(sum, c.get(x), zero) })
	})
	e.reduction("max", "x []float32", func() vector {
		x, top, nan := e.base("x"), e.number(math.Inf(-1)), e.zero()
		e.span(e.length("x")).each(func(c cursor) {
			v := c.pad(c.get(x), math.Inf(-1))
			e.VMAXPS(v, top, top)
			e.VORPS(e.choose(v, unordered, v, v, e.zero()), nan, nan)
		})
		return e.add(e.across(e.VMAXPS, top), e.across(e.VORPS, nan))
	})

	e.kernel("colSums", "dst, a []float32, rows int, add bool", func() {
		e.columns([]word{e.base("a")}, func(sum vector, x []vector) { e.accumulate(sum, x[0]) })
	})
	e.kernel("colDots", "dst, a, b []float32, rows int, add bool", func() {
		e.columns([]word{e.base("a"), e.base("b")}, func(sum vector, x []vector) { e.addProduct(sum, x[0], x[1]) })
	})

	e.kernel("rowSums", "dst, x []float32, cols, ld int, add bool", func() {
		e.rowTotals(func(c cursor, rows []word, sums []vector) {
			for i, row := range rows {
				e.accumulate(sums[i], c.get(row))
			}
		})
	})
	e.kernel("rowDots", "dst, x, v []float32, cols, ld int, add bool", func() {
		v := e.base("v")
		e.rowTotals(func(c cursor, rows []word, sums []vector) {
			weights := c.get(v)
			for i, row := range rows {
				e.addProduct(sums[i], c.get(row), weights)
			}
		})
	})
}

// columns sums down the columns of the matrices, into dst.
func (e *emitter) columns(matrices []word, step func(sum vector, x []vector)) {
	s, dst := e.span(e.length("dst")), e.base("dst")
	s.groups(4, func(group []cursor) {
		sums, rows := e.zeros(len(group)), make([]word, len(matrices))
		for i, m := range matrices {
			rows[i] = e.clone(m)
		}
		e.repeat(e.integer("rows"), func() {
			for i, c := range group {
				var x []vector
				for _, row := range rows {
					x = append(x, c.get(row))
				}
				step(sums[i], x)
			}
			e.advance(s.n, rows...)
		})
		e.eitherWay(func(add bool) {
			for i, c := range group {
				c.put(dst, sums[i], add)
			}
		})
	})
}

// rowTotals reduces each row of x to one value of dst. Four rows share the
// sideways additions; a row left over is added up in the same order.
func (e *emitter) rowTotals(step func(c cursor, rows []word, sums []vector)) {
	s, dst, x, ld := e.span(e.integer("cols")), e.base("dst"), e.base("x"), e.stride("ld")
	block := func(n int, move instruction) {
		rows, sums := make([]word, n), e.zeros(n)
		for i := range rows {
			rows[i] = e.clone(x)
			e.ADDQ(ld, x)
		}
		s.each(func(c cursor) { step(c, rows, sums) })
		totals := e.fourTotals(sums)
		e.when("add", func() {
			old := e.XMM()
			move(operand.Mem{Base: dst}, old)
			e.VADDPS(old, totals, totals)
		})
		move(totals, operand.Mem{Base: dst})
		e.ADDQ(operand.U8(4*n), dst)
	}
	fours := e.length("dst")
	e.SHRQ(operand.U8(2), fours)
	e.repeat(fours, func() { block(4, e.VMOVUPS) })
	ones := e.length("dst")
	e.ANDQ(operand.U8(3), ones)
	e.repeat(ones, func() { block(1, e.VMOVSS) })
}

// fourTotals returns the totals of four vectors, or of one four times, in an XMM register.
func (e *emitter) fourTotals(sums []vector) vector {
	halves := make([]operand.Op, len(sums))
	for i, sum := range sums {
		halves[i] = sum
		if e.wide() {
			halves[i] = e.YMM()
			e.VEXTRACTF32X8(operand.U8(1), sum, halves[i])
			e.VADDPS(sum.AsY(), halves[i], halves[i])
		}
	}
	left, right, totals := e.YMM(), e.YMM(), e.XMM()
	e.VHADDPS(halves[1%len(sums)], halves[0], left)
	e.VHADDPS(halves[3%len(sums)], halves[2%len(sums)], right)
	e.VHADDPS(right, left, left)
	e.VEXTRACTF128(operand.U8(1), left, totals)
	e.VADDPS(left.AsX(), totals, totals)
	return totals
}
