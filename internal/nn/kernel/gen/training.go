package main

import "github.com/mmcloughlin/avo/operand"

func (e *emitter) training() {
	e.kernel("lstmCell", "h, c, gates, cPrev []float32, rows, cols int", func() {
		h, cell, gates, prev := e.base("h"), e.base("c"), e.base("gates"), e.base("cPrev")
		e.eachRow([]word{h, cell, prev}, func(row span) {
			i, f, g, o := e.quarters(gates, row.n)
			// Short loops keep more vectors in flight than one long chain would.
			for _, gate := range []word{i, f, o} {
				row.each(func(c cursor) { c.set(gate, e.sigmoid(c.get(gate))) })
			}
			row.each(func(c cursor) {
				candidate := e.tanh(c.get(g))
				c.set(g, candidate)
				c.set(cell, e.addProduct(e.mul(c.get(f), c.get(prev)), c.get(i), candidate))
			})
			row.each(func(c cursor) { c.set(h, e.mul(e.tanh(c.get(cell)), c.get(o))) })
			e.LEAQ(operand.Mem{Base: o, Index: row.n, Scale: 4}, gates)
		})
	})

	e.kernel("lstmCellGrad", "dGates, dc, dh, gates, c, cPrev []float32, rows, cols int", func() {
		// There are too few registers for twelve pointers, so a gate's is worked out where it is used.
		dGates, dc, dh, gates, cell, prev := e.base("dGates"), e.base("dc"), e.base("dh"), e.base("gates"), e.base("c"), e.base("cPrev")
		e.eachRow([]word{dc, dh, cell, prev}, func(row span) {
			row.each(func(c cursor) {
				t := e.tanh(c.get(cell))
				var gate [4]vector
				p := e.clone(gates)
				for k := range gate {
					gate[k] = c.get(p)
					e.advance(row.n, p)
				}
				i, f, g, o := gate[0], gate[1], gate[2], gate[3]
				dOut := c.get(dh)
				d := e.addProduct(c.get(dc), e.mul(dOut, o), e.tanhSlope(t))
				grads := []vector{
					e.mul(e.mul(d, g), e.sigmoidSlope(i)),
					e.mul(e.mul(d, c.get(prev)), e.sigmoidSlope(f)),
					e.mul(e.mul(d, i), e.tanhSlope(g)),
					e.mul(e.mul(dOut, t), e.sigmoidSlope(o)),
				}
				c.set(dc, e.mul(d, f))
				p = e.clone(dGates)
				for _, grad := range grads {
					c.set(p, grad)
					e.advance(row.n, p)
				}
			})
			for range 4 {
				e.advance(row.n, gates, dGates)
			}
		})
	})

	e.kernel("adam", "w, grad, m, v []float32, scale, beta1, beta2, rate, eps, keep float32, clearGrad bool", func() {
		w, grad, m, v := e.base("w"), e.base("grad"), e.base("m"), e.base("v")
		scale, beta1, beta2 := e.scalar("scale"), e.scalar("beta1"), e.scalar("beta2")
		rest1, rest2 := e.sub(e.number(1), beta1), e.sub(e.number(1), beta2)
		rate, eps, keep := e.scalar("rate"), e.scalar("eps"), e.scalar("keep")
		e.withoutDenormals(func() {
			e.span(e.length("w")).each(func(c cursor) {
				g := e.mul(c.get(grad), scale)
				mean := e.addProduct(e.mul(c.get(m), beta1), rest1, g)
				square := e.addProduct(e.mul(c.get(v), beta2), e.mul(rest2, g), g)
				moved := e.subProduct(e.mul(c.get(w), keep), rate, e.div(mean, e.add(e.sqrt(square), eps)))
				c.set(m, mean)
				c.set(v, square)
				c.set(w, moved)
				e.when("clearGrad", func() { c.set(grad, e.zero()) })
			})
		})
	})
}

// quarters returns the starts of four runs of n values.
func (e *emitter) quarters(first, n word) (a, b, c, d word) {
	after := func(p word) word {
		next := e.clone(p)
		e.advance(n, next)
		return next
	}
	b = after(first)
	c = after(b)
	return first, b, c, after(c)
}

// withoutDenormals emits body with denormal operands and results read as zero.
// Go never preempts assembly, so no other code runs in that mode.
func (e *emitter) withoutDenormals(body func()) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	saved, mode, r := e.AllocLocal(4), e.AllocLocal(4), e.GP32()
	e.VSTMXCSR(saved)
	e.MOVL(saved, r)
	e.ORL(operand.U32(flushToZero|denormalsAreZero), r)
	e.MOVL(r, mode)
	e.VLDMXCSR(mode)
	body()
	e.VLDMXCSR(saved)
}
