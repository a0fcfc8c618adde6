package bear

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/nn"
)

// buildDiscrete is the distribution-constrained backup of section 4.3. The support
// can be listed, so the maximum over it is exact and needs no MMD.
func (a *agent) buildDiscrete(l *learn.Learner) {
	margin := float32(math.Log(float64(l.Float("support"))))
	nextValue := func(b *learn.Batch) nn.Var {
		return a.backedUp(b, nn.Var{}).RowMax(support(b.Next(a.behaviour).LogProbs(), margin))
	}
	// The actor learns the best supported action, so that it acts without the other networks.
	best := learn.Term{Name: "policy", Loss: func(b *learn.Batch) nn.Var {
		columns := a.judged(b, nn.Var{}).ArgMax(support(b.Now(a.behaviour).LogProbs(), margin))
		return b.Now(a.actor).LogProbs().Pick(columns).Mean().Neg()
	}}
	l.Minimize([]learn.Term{learn.TD(a.critics, nextValue), a.imitation(), best}, learn.ParamsOf(a.critics...)...).
		Also(a.behaviour.Params).Also(a.actor.Params).At(l.Float("actor-rate"))
}

// support marks the actions whose log-probability is within a margin of the likeliest. An illegal one never is.
func support(logProbs nn.Var, margin float32) []bool {
	width := logProbs.Cols()
	mask := logProbs.Tape().Bools(logProbs.Rows() * width)
	for i := range logProbs.Rows() {
		row := logProbs.Row(i)
		least := slices.Max(row) + margin
		for j, logProb := range row {
			mask[i*width+j] = logProb >= least
		}
	}
	return mask
}
