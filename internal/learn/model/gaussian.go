package model

import (
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/nn"
)

// Normal is a distribution of continuous actions for each row, in the units of
// ActionScaler. Its elements are independent.
type Normal struct {
	// Mean and LogStd describe it before any squashing. A Gaussian head's LogStd is one row for all.
	Mean, LogStd nn.Var
	squashed     bool
}

// MinLogStd and MaxLogStd are the range of a Squashed head's LogStd, as in SAC's authors' code.
const (
	MinLogStd = -20
	MaxLogStd = 2
)

// logSqrt2Pi is ln √(2π).
const logSqrt2Pi = 0.9189385332046727

// Gaussian applies a Gaussian or Squashed head.
func (f Features) Gaussian() Normal {
	out := f.net.head.forward(f.State, f.batch)
	if f.net.logStd != nil {
		return Normal{Mean: out, LogStd: out.Tape().Use(f.net.logStd)}
	}
	size := out.Cols() / 2
	return Normal{Mean: out.SliceCols(0, size), LogStd: out.SliceCols(size, 2*size).Clamp(MinLogStd, MaxLogStd), squashed: true}
}

// Mode gives the action without noise.
func (g Normal) Mode() nn.Var {
	if g.squashed {
		return g.Mean.Tanh()
	}
	return g.Mean
}

// Sample draws an action for each row, and gives its log-density. Gradients pass through both.
func (g Normal) Sample(rng *rand.Rand) (action, logProb nn.Var) {
	noise := g.Mean.Tape().Zeros(g.Mean.Rows(), g.Mean.Cols())
	for data, i := noise.Data(), 0; i < len(data); i++ {
		data[i] = float32(rng.NormFloat64())
	}
	action = g.Mean.Add(noise.Mul(g.LogStd.Exp()))
	logProb = g.logDensity(noise, action)
	if g.squashed {
		action = action.Tanh()
	}
	return action, logProb
}

// LogProb gives the log-density of one given action for each row. No gradient passes to the actions.
func (g Normal) LogProb(action nn.Var) nn.Var {
	u := action.Detach()
	if g.squashed {
		// Logged actions often lie on a bound, where atanh is infinite.
		const edge = 1 - 1e-6
		u = action.Tape().Zeros(action.Rows(), action.Cols())
		data := u.Data()
		for i, a := range action.Data() {
			data[i] = float32(math.Atanh(min(max(float64(a), -edge), edge)))
		}
	}
	return g.logDensity(u.Sub(g.Mean).Mul(g.LogStd.Neg().Exp()), u)
}

// logDensity takes the action before squashing, u, and the same in standard deviations, z.
func (g Normal) logDensity(z, u nn.Var) nn.Var {
	each := z.Square().Scale(-0.5).Sub(g.LogStd).Shift(-logSqrt2Pi)
	if g.squashed {
		// Haarnoja et al. 2018, eq. 21, with ln(1 - tanh² u) = 2(ln 2 - u - softplus(-2u)).
		each = each.Add(u.Add(u.Scale(-2).Softplus()).Shift(-math.Ln2).Scale(2))
	}
	return each.RowSum()
}

// Entropy gives each row's entropy before any squashing.
func (g Normal) Entropy() nn.Var {
	return g.Mean.Tape().Zeros(g.Mean.Rows(), 1).Add(g.LogStd.Shift(0.5 + logSqrt2Pi).RowSum())
}
