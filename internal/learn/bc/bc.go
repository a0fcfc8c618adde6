// Package bc is behaviour cloning: the policy under which the logged actions are
// likeliest. Filtered, it imitates only the episodes with the best returns.
package bc

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns behaviour cloning and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "bc", Help: "behaviour cloning: imitates a dataset or its best episodes, any actions", Imitates: true, Build: build,
		Settings: learn.ImitationSettings(slices.Concat([]learn.Setting{
			learn.Float("best-share", 1, 1e-9, 1, "share of each task's episodes, the best by return, that is imitated"),
		}, learn.TargetSettings(), learn.AugmentSettings())...),
	}
	a.Default("batch-size", 128, learn.For(learn.Graphs, 16), learn.For(learn.Images, 64))
	return a
}

// build takes a Gaussian whose deviation is the same in all states, so that its mean has the least squared error.
func build(l *learn.Learner) error {
	actor, err := l.StochasticActor("bc", model.Gaussian)
	if err != nil {
		return err
	}
	l.Minimize([]learn.Term{Imitation("imitation", actor)}, actor.Params)
	return l.Augment()
}

// Imitation is the negative log-likelihood of the logged actions.
func Imitation(name string, policy *model.Network) learn.Term {
	return learn.Term{Name: name, Loss: func(b *learn.Batch) nn.Var { return b.LogLikelihood(policy).Mean().Neg() }}
}
