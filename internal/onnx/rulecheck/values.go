package rulecheck

import (
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/exact"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// A spread is a way of drawing elements.
type spread int

const (
	generic  spread = iota // between -2 and 2
	positive               // for Sqrt and Log
	negative
	whole     // few integers, so that there are ties and zeros
	wide      // many orders of magnitude
	critical  // at, between and around the law's own numbers
	mixed     // another of the above for each variable
	quotients // of two critical values
)

// values holds a tensor for each leaf that is not omitted.
type values map[string]*exact.Tensor

func (s *sampler) values(d *draw, how spread) values {
	v := values{}
	for _, l := range s.leaves {
		own := how
		if how == mixed {
			own = spread(s.IntN(int(mixed)))
		}
		if dims := d.dims[l.key]; dims != nil {
			v[l.key] = exact.Fill(dims, func() exact.Number { return s.element(l, own) })
		}
	}
	return v
}

func (s *sampler) element(l *leaf, how spread) exact.Number {
	switch {
	case l.Kind == rewrite.NumberTerm:
		return exact.Decimal(l.Number)
	case l.typ == tensor.Bool:
		return exact.Int(s.Int64N(2))
	}
	sign := pick[int64](s, -1, 1)
	if l.above || how == positive {
		sign = 1
	} else if how == negative {
		sign = -1
	}
	switch how {
	case whole:
		if n := s.Int64N(4); n > 0 || !l.above {
			return exact.Int(sign * n)
		}
	case wide:
		exponent := pick(s, s.IntN(3), s.IntN(9)-4, s.IntN(25)-12, s.IntN(73)-36)
		return exact.Decimal(float64(sign*(1+s.Int64N(9))) * math.Pow10(exponent))
	case critical:
		if v := s.critical(); v > 0 || !l.above {
			return exact.Decimal(v)
		}
	case quotients:
		if a, b := s.critical(), s.critical(); b != 0 && (a/b > 0 || !l.above) {
			return exact.Quotient(a, b)
		}
	}
	return exact.Millionths(sign * (1 + s.Int64N(2e6)))
}

// critical draws where a piecewise law may change pieces. HardSwish does at ±3.
func (s *sampler) critical() float64 {
	point := func() float64 {
		v := pick(s, 0.0, 1, 3)
		if len(s.numbers) > 0 && s.chance(0.8) {
			v = pick(s, s.numbers...)
		}
		if v != 0 && s.chance(0.1) {
			v = 1 / v
		}
		return v * pick(s, 1.0, 1, 1, -1)
	}
	a, b := point(), point()
	return pick(s, a, a, a+(b-a)*s.Float64(), a*2, a+b, a*b, a*(1+1e-9), a*(1-1e-9))
}
