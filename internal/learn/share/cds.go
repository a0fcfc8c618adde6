package share

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// A rule weighs the steps that one task is offered, given what rate says of them and of its own.
type rule func(s *sharer, means, own, offered []float32) (weights []float32)

// rate is the conservative value Q̂(s, a, i) of each row. For the basic rule it is
// Q̂(s, a, i) − E_π Q̂(s, ·, i), which is higher the less the step departs from the policy.
func (s *sharer) rate(b *learn.Batch) []float32 {
	q := learn.Least(s.learner.Critics, b.Taken)
	if s.name == "cds-basic" {
		q = q.Sub(s.policyValue(b))
	}
	return q.Data()
}

func (s *sharer) policyValue(b *learn.Batch) nn.Var {
	actor := s.learner.Actor
	var actions nn.Var
	if actor.Spaces.Continuous() {
		actions, _ = b.Now(actor).Draw(1, b.Rand)
	}
	q := learn.Least(s.learner.Critics, func(critic *model.Network) nn.Var { return b.Now(critic).Values(actions) })
	switch {
	case actions.Valid():
		return q
	case actor.Arch.Head == model.Categorical:
		return b.Now(actor).LogProbs().Exp().Mul(q).RowSum()
	}
	return q.RowMax(b.States.Mask)
}

// basic is equations 7.2.4 and E.3.1: a step is taken if it is no farther from the policy than the task's own are on average.
func (*sharer) basic(_, own, offered []float32) []float32 { return atLeast(offered, mean(own)) }

// percentile is equation 7.2.6: a step is taken if Δ = Q̂(s, a, i) − Pₖ{Q̂ of the task's own} ≥ 0.
func (s *sharer) percentile(_, own, offered []float32) []float32 {
	return atLeast(offered, quantile(own, s.quantile))
}

// weighted is w = σ(Δ/τ), where τ is the running mean of Δ (appendix E.3.1). That is negative while most steps are poor, and its floor then counts.
func (s *sharer) weighted(means, own, offered []float32) []float32 {
	bar := quantile(own, s.quantile)
	follow(means, temperature, mean(offered)-bar)
	tau, weights := max(means[temperature], s.coldest), make([]float32, len(offered))
	for i, q := range offered {
		weights[i] = float32(1 / (1 + math.Exp(float64((bar-q)/tau))))
	}
	return weights
}

func atLeast(values []float32, bar float32) []float32 {
	weights := make([]float32, len(values))
	for i, v := range values {
		if v >= bar {
			weights[i] = 1
		}
	}
	return weights
}

// quantile interpolates between the two nearest values.
func quantile(values []float32, q float32) float32 {
	sorted := slices.Sorted(slices.Values(values))
	at := q * float32(len(sorted)-1)
	low := int(at)
	return sorted[low] + (at-float32(low))*(sorted[min(low+1, len(sorted)-1)]-sorted[low])
}
