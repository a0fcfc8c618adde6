package kernel

import "math"

// AdamStep holds the constants of one update.
type AdamStep struct {
	Rate, Beta1, Beta2, Eps float32
	Decay                   float32 // decoupled weight decay: w shrinks by Rate*Decay
	GradScale               float32 // multiplies g first, for clipping; 1 leaves it
	Step                    int     // from 1, for the bias correction
	ClearGrad               bool    // zero g afterwards
}

// Adam updates the weights w and their moments m and v from the gradient g
// (Kingma and Ba 2015). The moments of an idle weight decay to zero without
// passing through the denormals, which some processors handle very slowly.
func Adam(w, g, m, v []float32, s AdamStep) {
	same3(len(w), len(m), len(v))
	same(len(w), len(g))
	// Both bias corrections fold into the rate and epsilon.
	first := 1 - math.Pow(float64(s.Beta1), float64(s.Step))
	second := math.Sqrt(1 - math.Pow(float64(s.Beta2), float64(s.Step)))
	rate, eps, keep := s.Rate*float32(second/first), s.Eps*float32(second), 1-s.Rate*s.Decay
	if vector() {
		adamVector(w, g, m, v, s.GradScale, s.Beta1, s.Beta2, rate, eps, keep, s.ClearGrad)
		return
	}
	for i := range w {
		d := g[i] * s.GradScale
		m[i] = flush(s.Beta1*m[i] + (1-s.Beta1)*d)
		v[i] = flush(s.Beta2*v[i] + (1-s.Beta2)*d*d)
		w[i] = flush(keep*w[i] - rate*(m[i]/(sqrt(v[i])+eps)))
	}
	if s.ClearGrad {
		clear(g)
	}
}

func flush(x float32) float32 {
	const exponent = 0xff << 23
	if math.Float32bits(x)&exponent == 0 {
		return 0
	}
	return x
}
