package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// tileRows by a panel's vectors, with one row of B and one value of A, fill the registers.
	tileRows = 6
	// A single row needs this many sums to keep two multipliers of latency four busy.
	rowVectors = 8

	// A's value (i, k) is at a[i*ai + k*ak], and ai or ak is 1. Only bias may be nil, and none of m, n and k zero.
	panelParams = "a, b, c, bias *float32, m, n, k, ai, ak, ldb, ldc int, add, relu bool"
)

func (e *emitter) panelVectors() int { return e.registers / 8 }

func (e *emitter) products() {
	// n is at most a panel's width.
	e.kernel("panel", panelParams, func() {
		done := e.label("done")
		for vectors := e.panelVectors(); vectors > 0; vectors-- {
			n := e.integer("n")
			e.SUBQ(operand.U8((vectors-1)*e.lanes), n)
			e.unless(e.JLE, func() {
				e.CMPQ(n, operand.U8(e.lanes))
				e.unless(e.JNE, func() { e.tiles(vectors, nil, done) })
				e.tiles(vectors, e.firstLanes(n), done)
			})
		}
		e.mark(done)
	})

	// m is 1, and n a multiple of 64.
	e.kernel("singleRow", panelParams, func() {
		o, n := e.operands(), e.integer("n")
		for vectors := rowVectors; vectors*e.lanes >= 64; vectors /= 2 {
			width, top := vectors*e.lanes, e.label("loop")
			e.mark(top)
			e.CMPQ(n, operand.U32(width))
			e.unless(e.JL, func() {
				e.tile(o, 1, vectors, nil)
				e.ADDQ(operand.U32(4*width), o.b)
				e.ADDQ(operand.U32(4*width), o.c)
				e.TESTQ(o.bias, o.bias)
				e.unless(e.JE, func() { e.ADDQ(operand.U32(4*width), o.bias) })
				e.SUBQ(operand.U32(width), n)
				e.JMP(top)
			})
		}
	})

	// This copies k rows of one whole panel so that they follow each other.
	e.kernel("packPanel", "dst, b *float32, k, ldb int", func() {
		dst, b, ldb, size := e.integer("dst"), e.integer("b"), e.stride("ldb"), 4*e.lanes
		e.repeat(e.integer("k"), func() {
			for j := range e.panelVectors() {
				e.write(operand.Mem{Base: dst, Disp: j * size}, nil, e.read(operand.Mem{Base: b, Disp: j * size}, nil))
			}
			e.prefetch(e.PREFETCHT1, operand.Mem{Base: b, Disp: e.panelVectors() * size}) // the next panel
			e.ADDQ(ldb, b)
			e.ADDQ(operand.U32(e.panelVectors()*size), dst)
		})
	})
}

// prefetch asks for a panel's width of memory, which need not exist.
func (e *emitter) prefetch(hint func(operand.Op), row operand.Mem) {
	const cacheLine = 64
	for at := 0; at < 4*e.lanes*e.panelVectors(); at += cacheLine {
		hint(row.Offset(at))
	}
}

// operands are a product's pointers, and its strides in bytes.
type operands struct{ a, b, c, bias, ai, ak, ldb, ldc word }

func (e *emitter) operands() operands {
	return operands{
		e.integer("a"), e.integer("b"), e.integer("c"), e.integer("bias"),
		e.stride("ai"), e.stride("ak"), e.stride("ldb"), e.stride("ldc"),
	}
}

// tiles emits the walk down one panel, and then jumps to done. The mask applies to the last vector.
func (e *emitter) tiles(vectors int, mask reg.Register, done operand.LabelRef) {
	o, m, next := e.operands(), e.integer("m"), e.label("next")
	var heights [tileRows + 1]operand.LabelRef
	for rows := 1; rows <= tileRows; rows++ {
		heights[rows] = e.label(fmt.Sprintf("rows%d_", rows))
	}
	e.mark(next)
	e.CMPQ(m, operand.U8(tileRows+2))
	e.JG(heights[tileRows])
	// Seven or eight rows go as four and the rest: a tile of one or two waits on its own sums.
	e.CMPQ(m, operand.U8(tileRows))
	e.JG(heights[4])
	for rows := tileRows; rows > 0; rows-- {
		e.CMPQ(m, operand.U8(rows))
		e.JE(heights[rows])
	}
	e.JMP(done)
	for rows := tileRows; rows > 0; rows-- {
		e.mark(heights[rows])
		e.tile(o, rows, vectors, mask)
		for _, pair := range [][2]word{{o.a, o.ai}, {o.c, o.ldc}} {
			step := e.GP64()
			e.IMUL3Q(operand.U8(rows), pair[1], step)
			e.ADDQ(step, pair[0])
		}
		e.SUBQ(operand.U8(rows), m)
		e.JMP(next)
	}
}

// tile emits one block of C, held in registers. Every value is summed in the
// order of k, so it does not depend on the shape of the tile that it falls in.
func (e *emitter) tile(o operands, rows, vectors int, mask reg.Register) {
	sums := e.zeros(rows * vectors)
	column := func(row operand.Mem, j int) (operand.Mem, reg.Register) {
		if j < vectors-1 {
			return row.Offset(4 * e.lanes * j), nil
		}
		return row.Offset(4 * e.lanes * j), mask
	}
	// step adds the product of one column of A and one row of B.
	step := func(a []operand.Mem, b operand.Mem) {
		row := make([]vector, vectors)
		for i := range rows {
			x := e.broadcast(a[i])
			for j := range row {
				if i == 0 {
					row[j] = e.read(column(b, j))
				}
				e.addProduct(sums[i*vectors+j], x, row[j])
			}
		}
	}

	first, b, k := e.clone(o.a), e.clone(o.b), e.integer("k")
	if rows >= 4 && vectors == e.panelVectors() && mask == nil {
		for _, row := range e.rowsAt(o.c, o.ldc, rows) {
			e.prefetch(e.PREFETCHT0, row)
		}
		e.unrolled(o, rows, first, b, k, step)
	}
	a := e.rowsAt(first, o.ai, rows)
	e.repeat(k, func() {
		step(a, operand.Mem{Base: b})
		e.movePointers(a, o.ak)
		e.ADDQ(o.ldb, b)
	})

	c := e.rowsAt(o.c, o.ldc, rows)
	e.TESTQ(o.bias, o.bias)
	e.unless(e.JE, func() {
		for j := range vectors {
			bias := e.read(column(operand.Mem{Base: o.bias}, j))
			for i := range rows {
				e.accumulate(sums[i*vectors+j], bias)
			}
		}
	})
	e.when("add", func() {
		for i, sum := range sums {
			e.accumulate(sum, e.read(column(c[i/vectors], i%vectors)))
		}
	})
	e.when("relu", func() {
		zero := e.zero()
		for _, sum := range sums {
			e.VMAXPS(sum, zero, sum)
		}
	})
	for i, sum := range sums {
		at, mask := column(c[i/vectors], i%vectors)
		e.write(at, mask, sum)
	}
}

// movePointers moves on the registers behind the result of rowsAt.
func (e *emitter) movePointers(rows []operand.Mem, by operand.Op) {
	for i := 0; i < len(rows); i += 3 {
		e.ADDQ(by, rows[i].Base)
	}
}

// unrolled takes k down to less than four, four steps at a time. One of A's
// strides is always a single value, which saves most of the address arithmetic.
func (e *emitter) unrolled(o operands, rows int, first, b, k word, step func(a []operand.Mem, b operand.Mem)) {
	loop := func(column func(i int) []operand.Mem, afterPair, afterAll func()) {
		top := e.label("loop")
		e.mark(top)
		for i := range 4 {
			step(column(i), e.rowsAt(b, o.ldb, 2)[i%2])
			if i%2 == 1 {
				e.LEAQ(operand.Mem{Base: b, Index: o.ldb, Scale: 2}, b)
				afterPair()
			}
		}
		afterAll()
		e.SUBQ(operand.U8(4), k)
		e.CMPQ(k, operand.U8(4))
		e.JGE(top)
	}
	done := e.label("done")
	e.CMPQ(k, operand.U8(4))
	e.JL(done)
	e.CMPQ(o.ak, operand.U8(4))
	e.unless(e.JNE, func() {
		a := e.rowsAt(first, o.ai, rows)
		loop(func(i int) []operand.Mem {
			column := slices.Clone(a)
			for r := range column {
				column[r].Disp = 4 * i
			}
			return column
		}, func() {}, func() { e.movePointers(a, operand.U8(16)) })
		e.JMP(done)
	})
	loop(func(i int) (column []operand.Mem) {
		for r := range rows {
			column = append(column, e.rowsAt(first, o.ak, 2)[i%2].Offset(4*r))
		}
		return column
	}, func() { e.LEAQ(operand.Mem{Base: first, Index: o.ak, Scale: 2}, first) }, func() {})
	e.mark(done)
}
