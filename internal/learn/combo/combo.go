// Package combo is conservative offline model-based policy optimization (Kumar 2023,
// "Reinforcement Learning from Static Datasets", section 5.2.3 and appendix C.8):
// CQL on batches that mix logged steps with short rollouts of a learned model.
package combo

import (
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/cql"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns COMBO and its settings.
func Algorithm() *learn.Algorithm {
	a := cql.Backbone("combo", "conservative model-based policy optimization: offline, vectors, discrete or bounded continuous actions")
	return a.Extend(build, slices.Concat(cql.Settings(), []learn.Setting{
		learn.Float("data-share", 0.5, 0.01, 1, "share of a batch that is logged steps, f; the rest are the model's"),
		learn.Int("horizon", 5, 1, 1000, "most steps in a rollout of the model"),
		learn.Word("rollout-policy", []string{"actor", "uniform"}, "what acts in the model, μ: the actor, or uniform actions"),
		learn.Word("penalized", []string{"mixed", "model"}, "the states whose values are pushed down, ρ: the mixed batch's, or the model's alone"),
		learn.Int("models", 7, 1, 64, "dynamics models in the ensemble"),
		learn.Int("elites", 5, 1, 64, "models with the least held-out error, which make the rollouts"),
		learn.Sizes("model-hidden", "128,128,128", "widths of a dynamics model's hidden layers"),
		learn.Int("model-steps", 2000, 1, 1<<30, "gradient steps of each dynamics model, before the first of --steps"),
	})...)
}

func build(l *learn.Learner) error {
	switch {
	case l.Spaces.HasImage():
		return fault.Inputf("combo models observations that are vectors, and these hold an image; use cql or scaled-ql")
	case l.Spaces.HasGraph() || l.Spaces.Sited():
		return fault.Inputf("combo models vectors and plain actions, and these have a graph or sites; use cql, or world-model and then dream")
	}
	size := l.Int("batch-size")
	logged := max(int(math.Round(float64(l.Float("data-share"))*float64(size))), 1)
	firstPenalized := 0
	if l.Word("penalized") == "model" {
		firstPenalized = logged
	}
	if firstPenalized == size {
		return fault.Inputf("--penalized model needs steps of the model, and a batch of %d has none; lower --data-share", size)
	}
	// Equation C.8.3: the soft maximum falls on the states of ρ, and the logged steps alone are raised.
	cql.Add(l).Gap = func(_ *learn.Batch, pushed, taken nn.Var) nn.Var {
		return pushed.SliceRows(firstPenalized, size).Mean().Sub(taken.SliceRows(0, logged).Mean())
	}

	dynamics := newEnsemble(l)
	l.Before(func(ctx context.Context, data *learn.Transitions) error {
		return dynamics.fit(ctx, data, l.Int("model-steps"))
	})
	r := &rollouts{
		ensemble: dynamics, actor: l.Actor, logged: logged,
		horizon: l.Int("horizon"), uniform: l.Word("rollout-policy") == "uniform", gamma: l.Float("gamma"),
	}
	l.Revise(r.mix)
	return nil
}
