package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// ln 2 in two parts; the first has so few bits that its product with an exponent is exact.
const (
	ln2High = 355.0 / 512
	ln2Low  = math.Ln2 - ln2High
)

// polynomial takes the constant term first.
func (e *emitter) polynomial(x vector, terms ...float64) vector {
	if len(terms) == 1 {
		return e.number(terms[0])
	}
	rest := e.polynomial(x, terms[1:]...)
	return e.addProduct(e.number(terms[0]), rest, x)
}

// exp is 2^(n-1) * 2e^r, with |r| at most ln(2)/2. The lower bound makes the
// first factor zero, so no result is denormal; the upper overflows to +Inf.
func (e *emitter) exp(x vector) vector {
	x = e.clamp(x, e.number(-87.3), e.number(88.9))
	// Adding 1.5*2^23 rounds to an integer, and leaves the biased exponent in the low bits.
	const shift = 3<<22 + 126
	shifted := e.addProduct(e.number(shift), x, e.number(math.Log2E))
	n := e.sub(shifted, e.number(shift))
	r := e.subProduct(e.subProduct(x, n, e.number(ln2High)), n, e.number(ln2Low))
	// A minimax fit, with a relative error of 9e-8.
	p := e.polynomial(r, 2, 2*0.9999997, 2*0.49999148, 2*0.16667637, 2*0.04189812, 2*0.008290293)
	return e.mul(p, e.apply(e.VPSLLD, operand.U8(23), shifted))
}

// log1p is 2 atanh(x/(2+x)), by the given number of terms of its series.
func (e *emitter) log1p(x vector, terms int) vector {
	s := e.div(x, e.add(x, e.number(2)))
	series := make([]float64, terms)
	for i := range series {
		series[i] = 2 / float64(2*i+1)
	}
	return e.mul(s, e.polynomial(e.mul(s, s), series...))
}

// logNormal is the logarithm of a positive normal number: x = 2^n * m, with m between 1/√2 and √2.
func (e *emitter) logNormal(x vector) vector {
	n := e.apply(e.VPSRAD, operand.U8(23), e.apply(e.VPSUBD, e.number(1/math.Sqrt2), x))
	m := e.apply(e.VPSUBD, e.apply(e.VPSLLD, operand.U8(23), n), x)
	return e.addProduct(e.log1p(e.sub(m, e.number(1)), 5), e.apply(e.VCVTDQ2PS, n), e.number(math.Ln2))
}

func (e *emitter) log(x vector) vector {
	smallest, zero := e.number(0x1p-126), e.zero()
	y := e.logNormal(e.mul(x, e.choose(x, less, smallest, e.number(0x1p23), e.number(1))))
	y = e.sub(y, e.choose(x, less, smallest, e.number(23*math.Ln2), zero))
	y = e.choose(x, less, e.number(math.Inf(1)), y, x)
	y = e.choose(x, equal, zero, e.number(math.Inf(-1)), y)
	return e.choose(x, less, zero, e.pattern(0x7fc00000), y)
}

// tanh is a minimax rational fit up to 8.5, with a relative error of 1e-8. It passes 1 before x reaches 10.
func (e *emitter) tanh(x vector) vector {
	x = e.clamp(x, e.number(-10), e.number(10))
	z := e.mul(x, x)
	p := e.polynomial(z, 1, 0.13415852, 0.00353707, 2.129924e-05, 1.4332816e-08)
	q := e.polynomial(z, 1, 0.46749178, 0.02603446, 0.00033537584, 8.171805e-07)
	return e.clamp(e.div(e.mul(x, p), q), e.number(-1), e.number(1))
}

func (e *emitter) sigmoid(x vector) vector {
	y, one := e.exp(e.neg(x)), e.number(1)
	return e.div(one, e.add(one, y))
}

func (e *emitter) softplus(x vector) vector {
	return e.add(e.relu(x), e.log1p(e.exp(e.neg(e.abs(x))), 7))
}

func (e *emitter) relu(x vector) vector { return e.atLeast(x, e.zero()) }

func (e *emitter) reluGrad(dy, y vector) vector {
	zero := e.zero()
	return e.choose(y, lessOrEqual, zero, zero, dy)
}

// The slopes are in terms of the function's value.
func (e *emitter) tanhSlope(y vector) vector    { return e.subProduct(e.number(1), y, y) }
func (e *emitter) sigmoidSlope(y vector) vector { return e.subProduct(e.copy(y), y, y) }
