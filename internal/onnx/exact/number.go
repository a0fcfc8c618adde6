// Package exact evaluates ONNX operators without rounding, so that two graphs
// can be compared for equality, not for closeness. It knows nothing of rules.
package exact

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Two primes with p = 2q + 1, and an element of order q modulo p. Exponents of
// that element count modulo q, which makes Exp a homomorphism.
const (
	q     = 2305843009201347173
	p     = 2*q + 1
	euler = 107074278748878096
)

// ulp bounds the relative error of one float64 operation, library functions included.
const ulp = 0x1p-50

// Number is a real number, held twice. Its residues modulo p and q decide
// equality: they obey the field laws and Exp(a+b) = Exp(a)·Exp(b) exactly, and
// take every other transcendental function for one about which nothing is known.
// A float64 with a bound on its error decides order, and is what people read.
//
// The zero Number is 0. A boolean is 0 or 1.
type Number struct {
	modP, modQ  uint64
	near, slack float64
}

var (
	one = Int(1)
	// undefined is the result of x/0 or Sqrt(-1).
	undefined = Number{near: math.NaN()}
	// unknown is a result that overflowed, or that rests on an order too close to call.
	unknown = Number{slack: math.Inf(1)}
)

// Int returns an integer.
func Int(n int64) Number {
	return Number{uint64((n%p + p) % p), uint64((n%q + q) % q), float64(n), math.Abs(float64(n)) * ulp}
}

// Decimal returns the shortest decimal fraction that rounds to v, so 0.1 is one tenth.
func Decimal(v float64) Number {
	if math.IsInf(v, 0) || math.IsNaN(v) {
		return unknown
	}
	if v == math.Trunc(v) && math.Abs(v) < 1e15 {
		return Int(int64(v))
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', -1, 64), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, _ := strconv.ParseInt(whole+fraction, 10, 64)
	shift, _ := strconv.Atoi(exponent)
	ten := Int(10)
	if shift -= len(fraction); shift < 0 {
		ten, shift = tenth, -shift
	}
	n := Int(digits)
	return Number{
		multiply(n.modP, power(ten.modP, uint64(shift), p), p), multiply(n.modQ, power(ten.modQ, uint64(shift), q), q),
		v, math.Abs(v) * ulp,
	}
}

var tenth = Int(10).reciprocal()

// Float is the number, nearly. It is NaN for an undefined one.
func (a Number) Float() float64 { return a.near }

// Rounding32 bounds the error of working the number out in float32.
func (a Number) Rounding32() float64 { return a.slack / ulp * 0x1p-22 }

// Defined reports false for the result of x/0, Sqrt(-1) and the like.
func (a Number) Defined() bool { return !math.IsNaN(a.near) }

// Known reports whether the number is defined and could be worked out.
func (a Number) Known() bool { return a.Defined() && !math.IsInf(a.slack, 1) }

// Equal reports whether two known numbers are the same.
func (a Number) Equal(b Number) bool { return a.modP == b.modP && !a.Apart(b) }

// Apart reports whether two known numbers differ by more than float64's rounding.
// Numbers that are neither Equal nor Apart differ by very little, or are equal
// only by an identity of a transcendental function.
func (a Number) Apart(b Number) bool { return math.Abs(a.near-b.near) > a.slack+b.slack }

func multiply(a, b, modulus uint64) uint64 {
	high, low := bits.Mul64(a, b)
	_, rest := bits.Div64(high, low, modulus)
	return rest
}

func power(base, exponent, modulus uint64) uint64 {
	result := uint64(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result = multiply(result, base, modulus)
		}
		base = multiply(base, base, modulus)
	}
	return result
}

// invert is the extended Euclidean algorithm.
func invert(a uint64, modulus int64) uint64 {
	r0, r1, t0, t1 := modulus, int64(a), int64(0), int64(1)
	for r1 != 0 {
		quotient := r0 / r1
		r0, r1, t0, t1 = r1, r0-quotient*r1, t1, t0-quotient*t1
	}
	return uint64((t0 + modulus) % modulus)
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// of settles a result: undefined if an operand is, and otherwise unknown if an
// operand is, or if float64 has lost track of it.
func (a Number) of(x, y Number) Number {
	a.slack += math.Abs(a.near)*ulp + math.SmallestNonzeroFloat64
	switch {
	case !x.Defined() || !y.Defined():
		return undefined
	case !(a.slack+x.slack+y.slack < math.MaxFloat64):
		return unknown
	case a.modP == 0 && math.Abs(a.near) <= a.slack:
		return Number{}
	}
	return a
}

func (a Number) add(b Number) Number {
	return Number{(a.modP + b.modP) % p, (a.modQ + b.modQ) % q, a.near + b.near, a.slack + b.slack}.of(a, b)
}

func (a Number) neg() Number { return Number{(p - a.modP) % p, (q - a.modQ) % q, 0 - a.near, a.slack} }

func (a Number) sub(b Number) Number { return a.add(b.neg()) }

func (a Number) mul(b Number) Number {
	slack := a.slack*math.Abs(b.near) + b.slack*math.Abs(a.near) + a.slack*b.slack
	return Number{multiply(a.modP, b.modP, p), multiply(a.modQ, b.modQ, q), a.near * b.near, slack}.of(a, b)
}

func (a Number) div(b Number) Number { return a.mul(b.reciprocal()) }

func (a Number) reciprocal() Number {
	return a.bySign(func(sign int) Number {
		if sign == 0 {
			return undefined
		}
		size := math.Abs(a.near)
		return Number{invert(a.modP, p), invert(a.modQ, q), 1 / a.near, a.slack / size / (size - a.slack)}.of(a, a)
	})
}

// bySign chooses a result by whether the number is below, at or above zero.
func (a Number) bySign(choose func(sign int) Number) Number {
	switch {
	case !a.Known():
		return a
	case a.near > a.slack:
		return choose(1)
	case a.near < -a.slack:
		return choose(-1)
	case a.modP == 0:
		return choose(0)
	}
	return unknown
}

// pick returns one of three results, by the number's sign.
func (a Number) pick(negative, zero, positive Number) Number {
	return a.bySign(func(sign int) Number { return [...]Number{negative, zero, positive}[sign+1] })
}

func (a Number) max(b Number) Number { return a.sub(b).pick(b, a, a) }

func (a Number) min(b Number) Number { return a.sub(b).pick(a, a, b) }

func (a Number) exp() Number {
	near := math.Exp(a.near)
	n := Number{modP: power(euler, a.modQ, p), near: near, slack: near * math.Expm1(a.slack)}
	if n.modQ = mix(n.modP) % q; n.modP == 1 {
		n.modQ = 1
	}
	return n.of(a, a)
}

// opaque applies a function of which only a bound on the slope near a is known.
func (a Number) opaque(name byte, f func(float64) float64, slope float64) Number {
	digest := mix(a.modP ^ mix(uint64(name)))
	return Number{digest % p, mix(digest) % q, f(a.near), (a.slack + math.Abs(a.near)*ulp) * slope}.of(a, a)
}

// odd is opaque for a function with f(-x) = -f(x) and a slope below 2.
func (a Number) odd(name byte, f func(float64) float64) Number {
	return a.pick(a.neg().opaque(name, f, 2).neg(), Number{}, a.opaque(name, f, 2))
}

func (a Number) abs() Number { return a.pick(a.neg(), a, a) }

func (a Number) sqrt() Number {
	if a.Equal(one) && a.Known() {
		return one
	}
	return a.pick(undefined, Number{}, a.opaque('r', math.Sqrt, 1/math.Sqrt(a.near-a.slack)))
}

func (a Number) log() Number {
	if a.Equal(one) && a.Known() {
		return Number{}
	}
	return a.pick(undefined, undefined, a.opaque('l', math.Log, 1/(a.near-a.slack)))
}

func (a Number) sigmoid() Number { return one.add(a.neg().exp()).reciprocal() }

// maxExponent bounds the whole powers that are multiplied out.
const maxExponent = 64

func (a Number) pow(b Number) Number {
	twice := math.Round(2 * b.near)
	if !b.Known() || math.Abs(twice) > 2*maxExponent || !b.add(b).Equal(Int(int64(twice))) {
		if a.near < 0 && b.Known() && b.Equal(Decimal(math.Round(b.near))) {
			return unknown
		}
		return a.pick(undefined, b.pick(undefined, one, Number{}), a.log().mul(b).exp())
	}
	result := one.of(a, b)
	if int(twice)%2 != 0 {
		result = a.sqrt()
	}
	for range int(math.Abs(twice)) / 2 {
		result = result.mul(a)
	}
	if twice < 0 {
		return result.reciprocal()
	}
	return result
}
