package nn

import (
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Init gives a parameter its first values.
type Init func(p *Param, rng *rand.Rand)

// Constant sets every weight to x.
func Constant(x float32) Init { return func(p *Param, _ *rand.Rand) { kernel.Fill(p.Data, x) } }

// Uniform draws from [-bound, bound).
func Uniform(bound float32) Init {
	return func(p *Param, rng *rand.Rand) {
		for i := range p.Data {
			p.Data[i] = (2*rng.Float32() - 1) * bound
		}
	}
}

// FanIn draws uniformly within 1/sqrt(inputs), as PyTorch's layers do.
func FanIn() Init {
	return func(p *Param, rng *rand.Rand) { Uniform(float32(1/math.Sqrt(float64(p.Rows))))(p, rng) }
}

// Normal draws from a normal distribution around 0.
func Normal(std float32) Init {
	return func(p *Param, rng *rand.Rand) {
		for i := range p.Data {
			p.Data[i] = float32(rng.NormFloat64()) * std
		}
	}
}

// Orthogonal makes the rows or the columns, whichever are fewer, orthogonal
// and of length gain (Saxe et al. 2014).
func Orthogonal(gain float32) Init {
	return func(p *Param, rng *rand.Rand) {
		Normal(1)(p, rng)
		count, size := min(p.Rows, p.Cols), max(p.Rows, p.Cols)
		basis := make([]float32, len(p.Data))
		for i := range count {
			v := basis[i*size:][:size]
			copy(v, p.Data[i*size:])
			// One pass of Gram-Schmidt loses too much in float32.
			for range 2 {
				for j := range i {
					u := basis[j*size:][:size]
					kernel.Scale(v, u, -kernel.Dot(u, v), true)
				}
				kernel.Scale(v, v, float32(1/math.Sqrt(float64(kernel.SumSquares(v)))), false)
			}
		}
		kernel.Scale(basis, basis, gain, false)
		if p.Rows <= p.Cols {
			copy(p.Data, basis)
		} else {
			kernel.Transpose(p.Data, basis, count, size)
		}
	}
}
