package learn

import (
	"math"

	"github.com/burnish-rl/burnish/internal/nn"
)

// The range of a Multiplier's logarithm, as in appendix B.4 of Kumar 2023, "Reinforcement Learning from Static Datasets".
const minLogMultiplier, maxLogMultiplier = -5, 10

// Multiplier is a Lagrange multiplier, which dual gradient ascent raises while its constraint is broken.
type Multiplier struct {
	log *nn.Param
	// Excess is how far the constraint is broken. An earlier objective sets it in each gradient step.
	Excess float32
}

// MultiplierRateSetting is the one that a Multiplier reads.
func MultiplierRateSetting() Setting {
	return Float("alpha-rate", 0.001, 1e-12, 1, "the Lagrange multiplier's learning rate at the start")
}

// Multiplier adds the objective of one, which learns at its own rate. The metrics show it by its name.
func (l *Learner) Multiplier(name string, first float32) *Multiplier {
	log, params := l.Scalar("log_"+name, float32(math.Log(float64(first))))
	m, low := &Multiplier{log: log}, min(log.Data[0], minLogMultiplier)
	l.Minimize([]Term{{Name: name, Loss: func(b *Batch) nn.Var {
		b.Report(name, m.Value())
		return b.Tape.Use(log).Scale(-m.Excess)
	}}}, params).At(l.Float("alpha-rate"))
	l.AfterStep(func() { log.Data[0] = min(max(log.Data[0], low), maxLogMultiplier) })
	return m
}

// Value is the multiplier now.
func (m *Multiplier) Value() float32 { return float32(math.Exp(float64(m.log.Data[0]))) }
