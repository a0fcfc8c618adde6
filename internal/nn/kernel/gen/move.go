package main

import "github.com/mmcloughlin/avo/operand"

func (e *emitter) moves() {
	e.kernel("moveRows", "dst, src []float32, to, from []int32, rows, cols int, add bool", func() {
		row, size := e.span(e.integer("cols")), e.stride("cols")
		// A row's number is its place in the index, or i itself where the index is nil.
		locate := func(matrix, index string, i word) word {
			p, list := e.clone(i), e.base(index)
			e.TESTQ(list, list)
			e.unless(e.JE, func() { e.MOVL(operand.Mem{Base: list, Index: i, Scale: 4}, p.As32()) })
			e.IMULQ(size, p)
			e.ADDQ(e.base(matrix), p)
			return p
		}
		e.eitherWay(func(add bool) {
			i := e.counter()
			e.repeat(e.integer("rows"), func() {
				dst, src := locate("dst", "to", i), locate("src", "from", i)
				row.groups(4, func(group []cursor) {
					for _, c := range group {
						c.put(dst, c.get(src), add)
					}
				})
				e.INCQ(i)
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
