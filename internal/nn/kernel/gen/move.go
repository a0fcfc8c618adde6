package main

import "github.com/mmcloughlin/avo/operand"

func (e *emitter) moves() {
	e.kernel("moveRows", "dst, src []float32, to, from []int32, rows, cols int, add bool", func() {
		e.eitherWay(func(add bool) {
			e.eachEdge(func(row span, locate locator) {
				dst, src := locate("dst", "to"), locate("src", "from")
				row.groups(4, func(group []cursor) {
					for _, c := range group {
						c.put(dst, c.get(src), add)
					}
				})
			})
		})
	})
	e.kernel("message", "dst, src, edge []float32, to, from []int32, rows, cols int", func() {
		e.eachEdge(func(row span, locate locator) {
			dst, src, edge := locate("dst", "to"), locate("src", "from"), locate("edge", "")
			row.each(func(c cursor) { c.put(dst, e.relu(e.add(c.get(src), c.get(edge))), true) })
		})
	})
	e.kernel("messageGrad", "dSrc, dEdge, dy, src, edge []float32, to, from []int32, rows, cols int", func() {
		e.eachEdge(func(row span, locate locator) {
			dSrc, dEdge, dy, src, edge := locate("dSrc", "from"), locate("dEdge", ""), locate("dy", "to"), locate("src", "from"), locate("edge", "")
			row.each(func(c cursor) {
				g := e.reluGrad(c.get(dy), e.add(c.get(src), c.get(edge)))
				c.put(dSrc, g, true)
				c.put(dEdge, g, true)
			})
		})
	})

	e.kernel("copyBlock", "dst, src []float32, rows, cols, ldd, lds int, add bool", func() {
		dst, src, ldd, lds := e.base("dst"), e.base("src"), e.stride("ldd"), e.stride("lds")
		e.eitherWay(func(add bool) {
			e.repeat(e.integer("rows"), func() {
				e.run(e.clone(dst), e.clone(src), e.integer("cols"), add)
				e.ADDQ(ldd, dst)
				e.ADDQ(lds, src)
			})
		})
	})
	// A run is three int32 values: where it starts in dst and in src, and its length.
	e.kernel("copyRuns", "dst, src []float32, runs *int32, count int, add bool", func() {
		runs := e.integer("runs")
		field := func(i int) word {
			r := e.GP64()
			e.MOVL(operand.Mem{Base: runs, Disp: 4 * i}, r.As32())
			return r
		}
		e.eitherWay(func(add bool) {
			e.repeat(e.integer("count"), func() {
				dst, src := e.base("dst"), e.base("src")
				e.advance(field(0), dst)
				e.advance(field(1), src)
				e.run(dst, src, field(2), add)
				e.ADDQ(operand.U8(12), runs)
			})
		})
	})

	// This transposes a strip of src that is 8 columns wide and 8*blocks rows high.
	e.kernel("transposeStrip", "dst, src *float32, blocks, ldd, lds int", func() {
		dst, src, ldd, lds := e.integer("dst"), e.integer("src"), e.stride("ldd"), e.stride("lds")
		e.repeat(e.integer("blocks"), func() {
			e.transposeBlock(e.rowsAt(dst, ldd, 8), e.rowsAt(src, lds, 8))
			e.ADDQ(operand.U8(32), dst)
			e.LEAQ(operand.Mem{Base: src, Index: lds, Scale: 8}, src)
		})
	})
}

// rowsAt returns the addresses of n rows, with a new register for every three after the first.
func (e *emitter) rowsAt(first, stride word, n int) []operand.Mem {
	rows := []operand.Mem{{Base: first}, {Base: first, Index: stride, Scale: 1}, {Base: first, Index: stride, Scale: 2}}
	if n <= len(rows) {
		return rows[:n]
	}
	next := e.GP64()
	e.LEAQ(rows[2], next)
	e.ADDQ(stride, next)
	return append(rows, e.rowsAt(next, stride, n-3)...)
}

// transposeBlock moves 8×8 values. Loading rows i and i+4 into the halves of one register leaves only shuffles within halves.
func (e *emitter) transposeBlock(dst, src []operand.Mem) {
	shuffle := func(i instruction, ops ...operand.Op) vector {
		v := e.YMM()
		i(append(ops, v)...)
		return v
	}
	for half := range 2 {
		var r [4]vector
		for i := range r {
			r[i] = e.YMM()
			e.VMOVUPS(src[i].Offset(16*half), r[i].AsX())
			e.VINSERTF128(operand.U8(1), src[i+4].Offset(16*half), r[i], r[i])
		}
		for pair, unpack := range []instruction{e.VUNPCKLPS, e.VUNPCKHPS} {
			a, b := shuffle(unpack, r[1], r[0]), shuffle(unpack, r[3], r[2])
			e.VMOVUPS(shuffle(e.VSHUFPS, operand.U8(0x44), b, a), dst[4*half+2*pair])
			e.VMOVUPS(shuffle(e.VSHUFPS, operand.U8(0xee), b, a), dst[4*half+2*pair+1])
		}
	}
}

// A locator returns the address of the current row of a matrix: the one that the index names, or else the next in order.
type locator func(matrix, index string) word

func (e *emitter) eachEdge(body func(row span, locate locator)) {
	row, size, i := e.span(e.integer("cols")), e.stride("cols"), e.counter()
	e.repeat(e.integer("rows"), func() {
		body(row, func(matrix, index string) word {
			p := e.clone(i)
			if index != "" {
				list := e.base(index)
				e.TESTQ(list, list)
				e.unless(e.JE, func() { e.MOVL(operand.Mem{Base: list, Index: i, Scale: 4}, p.As32()) })
			}
			e.IMULQ(size, p)
			e.ADDQ(e.base(matrix), p)
			return p
		})
		e.INCQ(i)
	})
}

// run copies or adds n values, and uses its registers up. Runs are short, and AVX2's masked store is slow, so it steps down in width.
func (e *emitter) run(dst, src, n word, add bool) {
	to, from, done := operand.Mem{Base: dst}, operand.Mem{Base: src}, e.label("done")
	for _, step := range []struct {
		lanes     int
		register  func() vector
		move, sum instruction
	}{{8, e.YMM, e.VMOVUPS, e.VADDPS}, {4, e.XMM, e.VMOVUPS, e.VADDPS}, {1, e.XMM, e.VMOVSS, e.VADDSS}} {
		top, v := e.label("loop"), step.register()
		e.CMPQ(n, operand.U8(step.lanes))
		e.unless(e.JL, func() {
			e.mark(top)
			step.move(from, v)
			if add {
				step.sum(to, v, v)
			}
			step.move(v, to)
			e.ADDQ(operand.U8(4*step.lanes), src)
			e.ADDQ(operand.U8(4*step.lanes), dst)
			e.SUBQ(operand.U8(step.lanes), n)
			e.JE(done)
			e.CMPQ(n, operand.U8(step.lanes))
			e.JGE(top)
		})
	}
	e.mark(done)
}
