package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A vector is a register of the emitter's width. Operations return a fresh one unless they say otherwise.
type vector = reg.VecVirtual

type instruction func(...operand.Op)

// Predicates of VCMPPS; all are quiet.
const (
	equal       = 0x00
	unordered   = 0x03
	less        = 0x11
	lessOrEqual = 0x12
)

func (e *emitter) vector() vector {
	if e.wide() {
		return e.ZMM()
	}
	return e.YMM()
}

// apply emits an instruction with a fresh destination. Go's assembler lists operands last to first.
func (e *emitter) apply(i instruction, ops ...operand.Op) vector {
	v := e.vector()
	i(append(ops, v)...)
	return v
}

func (e *emitter) zero() vector {
	v := e.vector()
	e.VXORPS(v, v, v)
	return v
}

func (e *emitter) broadcast(m operand.Op) vector { return e.apply(e.VBROADCASTSS, m) }
func (e *emitter) pattern(b uint32) vector       { return e.broadcast(e.bits(b)) }
func (e *emitter) number(x float64) vector       { return e.pattern(math.Float32bits(float32(x))) }

func (e *emitter) add(a, b vector) vector { return e.apply(e.VADDPS, b, a) }
func (e *emitter) sub(a, b vector) vector { return e.apply(e.VSUBPS, b, a) }
func (e *emitter) mul(a, b vector) vector { return e.apply(e.VMULPS, b, a) }
func (e *emitter) div(a, b vector) vector { return e.apply(e.VDIVPS, b, a) }
func (e *emitter) sqrt(x vector) vector   { return e.apply(e.VSQRTPS, x) }
func (e *emitter) copy(x vector) vector   { return e.apply(e.VMOVAPS, x) }
func (e *emitter) neg(x vector) vector    { return e.apply(e.VXORPS, e.pattern(1<<31), x) }
func (e *emitter) abs(x vector) vector    { return e.apply(e.VANDPS, e.pattern(1<<31-1), x) }

// atLeast, atMost and clamp keep a NaN in x: the processor returns the operand that is listed first.
func (e *emitter) atLeast(x, lo vector) vector   { return e.apply(e.VMAXPS, x, lo) }
func (e *emitter) atMost(x, hi vector) vector    { return e.apply(e.VMINPS, x, hi) }
func (e *emitter) clamp(x, lo, hi vector) vector { return e.atMost(e.atLeast(x, lo), hi) }

// addProduct adds a*b to sum, in place.
func (e *emitter) addProduct(sum, a, b vector) vector {
	e.VFMADD231PS(b, a, sum)
	return sum
}

// subProduct subtracts a*b from sum, in place.
func (e *emitter) subProduct(sum, a, b vector) vector {
	e.VFNMADD231PS(b, a, sum)
	return sum
}

// choose is yes in the lanes where a and b satisfy the predicate, and no elsewhere.
func (e *emitter) choose(a vector, predicate uint8, b, yes, no vector) vector {
	if !e.wide() {
		return e.blend(e.apply(e.VCMPPS, operand.U8(predicate), b, a), yes, no)
	}
	k := e.K()
	e.VCMPPS(operand.U8(predicate), b, a, k)
	return e.blend(k, yes, no)
}

func (e *emitter) blend(mask reg.Register, yes, no vector) vector {
	v := e.vector()
	if e.wide() {
		e.VBLENDMPS(yes, no, mask, v)
	} else {
		e.VBLENDVPS(mask, yes, no, v)
	}
	return v
}

// across folds the lanes of x, and leaves the result in all of them.
func (e *emitter) across(fold instruction, x vector) vector {
	if e.wide() {
		x = e.apply(fold, x, e.apply(e.VSHUFF32X4, operand.U8(0x4e), x, x))
		x = e.apply(fold, x, e.apply(e.VSHUFF32X4, operand.U8(0xb1), x, x))
	} else {
		swapped := e.vector()
		e.VPERM2F128(operand.U8(1), x, x, swapped)
		x = e.apply(fold, x, swapped)
	}
	x = e.apply(fold, x, e.apply(e.VPERMILPS, operand.U8(0x4e), x))
	return e.apply(fold, x, e.apply(e.VPERMILPS, operand.U8(0xb1), x))
}

// firstLanes returns the mask of the first n lanes, for n up to all of them.
func (e *emitter) firstLanes(n reg.GPVirtual) reg.Register {
	r := e.GP64()
	if e.wide() {
		k := e.K()
		e.MOVQ(operand.I32(-1), r)
		e.BZHIQ(n, r, r)
		e.KMOVW(r.As32(), k)
		return k
	}
	back := e.clone(n)
	e.NEGQ(back)
	e.LEAQ(e.symbol("masks").Offset(32), r)
	return e.apply(e.VMOVUPS, operand.Mem{Base: r, Index: back, Scale: 4})
}

// read loads a vector. Lanes outside a mask, if there is one, are zero and touch no memory.
func (e *emitter) read(m operand.Mem, mask reg.Register) vector {
	v := e.vector()
	switch {
	case mask == nil:
		e.VMOVUPS(m, v)
	case e.wide():
		e.VMOVUPS_Z(m, mask, v)
	default:
		e.VMASKMOVPS(m, mask, v)
	}
	return v
}

func (e *emitter) write(m operand.Mem, mask reg.Register, v vector) {
	switch {
	case mask == nil:
		e.VMOVUPS(v, m)
	case e.wide():
		e.VMOVUPS(v, mask, m)
	default:
		e.VMASKMOVPS(v, mask, m)
	}
}
