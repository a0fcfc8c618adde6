package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// eachRow emits body for each of the rows of cols values, and moves the matrices' pointers down.
func (e *emitter) eachRow(matrices []word, body func(row span)) {
	row := e.span(e.integer("cols"))
	e.repeat(e.integer("rows"), func() {
		body(row)
		e.advance(row.n, matrices...)
	})
}

// append1 stores the first lane of v, and moves the pointer past it.
func (e *emitter) append1(p word, v vector) {
	e.VMOVSS(v.AsX(), operand.Mem{Base: p})
	e.ADDQ(operand.U8(4), p)
}

func (e *emitter) rows() {
	e.broadcasts()
	e.softmaxes()
	e.norms()
}

func (e *emitter) broadcasts() {
	e.kernel("addRow", "dst, x, row []float32, rows, cols int", func() {
		dst, x, r := e.base("dst"), e.base("x"), e.base("row")
		e.eachRow([]word{dst, x}, func(row span) {
			row.each(func(c cursor) { c.set(dst, e.add(c.get(x), c.get(r))) })
		})
	})
	e.kernel("mulRow", "dst, x, row []float32, rows, cols int, add bool", func() {
		dst, x, r := e.base("dst"), e.base("x"), e.base("row")
		e.eitherWay(func(add bool) {
			e.eachRow([]word{dst, x}, func(row span) {
				row.each(func(c cursor) { c.put(dst, e.mul(c.get(x), c.get(r)), add) })
			})
		})
	})
	e.kernel("affineRow", "dst, x, gain, bias []float32, rows, cols int", func() {
		dst, x, gain, bias := e.base("dst"), e.base("x"), e.base("gain"), e.base("bias")
		e.eachRow([]word{dst, x}, func(row span) {
			row.each(func(c cursor) { c.set(dst, e.addProduct(c.get(bias), c.get(x), c.get(gain))) })
		})
	})
}

// peak is a row's maximum, or 0 if that is infinite. It may miss a NaN, which the sum that follows does not.
func (e *emitter) peak(row span, x word) vector {
	top := e.number(math.Inf(-1))
	row.each(func(c cursor) { e.VMAXPS(c.pad(c.get(x), math.Inf(-1)), top, top) })
	top = e.across(e.VMAXPS, top)
	return e.choose(e.abs(top), less, e.number(math.Inf(1)), top, e.zero())
}

func (e *emitter) logSum(row span, x word, top vector) vector {
	return e.log(row.total(1, func(c cursor, sum vector) { e.accumulate(sum, c.pad(e.exp(e.sub(c.get(x), top)), 0)) }))
}

func (e *emitter) softmaxes() {
	e.kernel("logSumExp", "dst, x []float32, rows, cols int", func() {
		dst, x := e.base("dst"), e.base("x")
		e.eachRow([]word{x}, func(row span) {
			top := e.peak(row, x)
			e.append1(dst, e.add(top, e.logSum(row, x, top)))
		})
	})
	e.kernel("logSoftmax", "dst, x []float32, rows, cols int", func() {
		dst, x := e.base("dst"), e.base("x")
		e.eachRow([]word{dst, x}, func(row span) {
			top := e.peak(row, x)
			log := e.logSum(row, x, top)
			row.each(func(c cursor) { c.set(dst, e.sub(e.sub(c.get(x), top), log)) })
		})
	})
	e.kernel("softmax", "dst, x []float32, rows, cols int", func() {
		dst, x := e.base("dst"), e.base("x")
		e.eachRow([]word{dst, x}, func(row span) {
			// The tail waits in a register: a load straight after a masked store stalls.
			top, tail := e.peak(row, x), e.zero()
			total := row.total(1, func(c cursor, sum vector) {
				y := c.pad(e.exp(e.sub(c.get(x), top)), 0)
				e.accumulate(sum, y)
				if c.mask == nil {
					c.set(dst, y)
				} else {
					e.VMOVAPS(y, tail)
				}
			})
			row.each(func(c cursor) {
				y := tail
				if c.mask == nil {
					y = c.get(dst)
				}
				c.set(dst, e.div(y, total))
			})
		})
	})
	e.rowGrad("softmaxGrad", func(row span, dy, y word) func(dy, y vector) vector {
		mean := row.total(1, func(c cursor, sum vector) { e.addProduct(sum, c.get(dy), c.get(y)) })
		return func(dy, y vector) vector { return e.mul(y, e.sub(dy, mean)) }
	})
	e.rowGrad("logSoftmaxGrad", func(row span, dy, _ word) func(dy, y vector) vector {
		total := row.total(1, func(c cursor, sum vector) { e.accumulate(sum, c.get(dy)) })
		return func(dy, y vector) vector { return e.subProduct(dy, total, e.exp(y)) }
	})
}

// rowGrad emits a backward pass in two sweeps a row: prepare emits the first, and returns the second's formula.
func (e *emitter) rowGrad(name string, prepare func(row span, dy, y word) func(dy, y vector) vector) {
	e.kernel(name, "dx, dy, y []float32, rows, cols int, add bool", func() {
		dx, dy, y := e.base("dx"), e.base("dy"), e.base("y")
		e.eachRow([]word{dx, dy, y}, func(row span) {
			formula := prepare(row, dy, y)
			e.eitherWay(func(add bool) {
				row.each(func(c cursor) { c.put(dx, formula(c.get(dy), c.get(y)), add) })
			})
		})
	})
}

func (e *emitter) float(n word) vector {
	x := e.XMM()
	e.VXORPS(x, x, x)
	e.VCVTSI2SSQ(n, x, x)
	return e.broadcast(x)
}

func (e *emitter) norms() {
	e.kernel("normalize", "y, rstd, x []float32, rows, cols int, eps float32", func() {
		y, rstd, x, n := e.base("y"), e.base("rstd"), e.base("x"), e.float(e.integer("cols"))
		e.eachRow([]word{y, x}, func(row span) {
			mean := e.div(row.total(2, func(c cursor, sum vector) { e.accumulate(sum, c.get(x)) }), n)
			variance := e.div(row.total(2, func(c cursor, sum vector) {
				d := c.pad(e.sub(c.get(x), mean), 0)
				e.addProduct(sum, d, d)
			}), n)
			scale := e.div(e.number(1), e.sqrt(e.add(variance, e.scalar("eps"))))
			e.append1(rstd, scale)
			row.each(func(c cursor) { c.set(y, e.mul(e.sub(c.get(x), mean), scale)) })
		})
	})
	e.kernel("normalizeGrad", "dx, dy, y, rstd []float32, rows, cols int, add bool", func() {
		dx, dy, y, rstd, n := e.base("dx"), e.base("dy"), e.base("y"), e.base("rstd"), e.float(e.integer("cols"))
		e.eachRow([]word{dx, dy, y}, func(row span) {
			mean := e.div(row.total(2, func(c cursor, sum vector) { e.accumulate(sum, c.get(dy)) }), n)
			slope := e.div(row.total(2, func(c cursor, sum vector) { e.addProduct(sum, c.get(dy), c.get(y)) }), n)
			scale := e.broadcast(operand.Mem{Base: rstd})
			e.ADDQ(operand.U8(4), rstd)
			e.eitherWay(func(add bool) {
				row.each(func(c cursor) {
					c.put(dx, e.mul(scale, e.subProduct(e.sub(c.get(dy), mean), slope, c.get(y))), add)
				})
			})
		})
	})
}
