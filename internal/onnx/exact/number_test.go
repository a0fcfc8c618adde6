package exact

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestTheFieldsAreWhatTheyClaim(t *testing.T) {
	if !big.NewInt(p).ProbablyPrime(8) || !big.NewInt(q).ProbablyPrime(8) || power(euler, q, p) != 1 {
		t.Fatal("p and q must be prime, and euler of order q")
	}
}

// Random formulas give the residue of the rational result, and a float within its own bound.
func TestAgainstRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var formula func(depth int) (Number, *big.Rat)
	formula = func(depth int) (Number, *big.Rat) {
		if depth == 0 {
			n := r.Int64N(41) - 20
			return Decimal(float64(n) / 10), big.NewRat(n, 10)
		}
		a, x := formula(depth - 1)
		b, y := formula(depth - 1)
		switch kind := r.IntN(5); {
		case kind == 0 && y.Sign() != 0:
			return a.div(b), x.Quo(x, y)
		case kind == 1:
			return a.mul(b), x.Mul(x, y)
		case kind == 2 && x.Cmp(y) < 0:
			return a.max(b), y
		case kind == 2:
			return a.max(b), x
		}
		return a.sub(b), x.Sub(x, y)
	}
	for range 2000 {
		got, want := formula(4)
		modulus := big.NewInt(p)
		residue := new(big.Int).ModInverse(want.Denom(), modulus)
		residue.Mod(residue.Mul(residue, want.Num()), modulus)
		if near, _ := want.Float64(); !got.Known() || got.modP != residue.Uint64() || math.Abs(got.near-near) > got.slack {
			t.Fatalf("got %+v, want %v", got, want)
		}
	}
}

func TestEdges(t *testing.T) {
	tiny := Decimal(1e30).add(one).sub(Decimal(1e30))
	for name, ok := range map[string]bool{
		"tenths add up":           Decimal(0.1).add(Decimal(0.2)).Equal(Decimal(0.3)),
		"nothing is absorbed":     tiny.Equal(one),
		"a lost sign is unknown":  !tiny.abs().Known() && tiny.abs().Defined(),
		"x/0 is undefined":        !one.div(tiny.sub(one)).Defined(),
		"undefined spreads":       !Int(-1).sqrt().mul(Number{}).Defined(),
		"overflow is unknown":     !Int(1000).exp().Known() && Int(1000).exp().Defined(),
		"Exp is a homomorphism":   half.exp().mul(half.exp()).Equal(one.exp()),
		"a negative root":         !Int(-8).pow(half).Defined(),
		"a whole power of one":    Int(-2).pow(Int(-3)).Equal(Decimal(-0.125)),
		"functions are not alike": one.odd('s', math.Sin).modP != one.odd('e', math.Erf).modP,
	} {
		if !ok {
			t.Error(name)
		}
	}
}
