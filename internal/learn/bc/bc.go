// Package bc is behaviour cloning: the policy that best predicts the logged
// actions. Filtered, it imitates only the episodes with the best returns.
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
			learn.Bool("squash", true, "a new policy's bounded actions end in tanh, as sac's do; =false gives ppo's Gaussian").Only(learn.Continuous),
		}, learn.TargetSettings(), learn.AugmentSettings())...),
	}
	a.Default("batch-size", 128, learn.For(learn.Graphs, 16), learn.For(learn.Images, 64))
	return a
}

// build fits continuous actions so that the policy's own has the least squared error. That is
// a Gaussian's mean, since its deviation is the same in all states.
func build(l *learn.Learner) error {
	head := model.Gaussian
	if l.Spaces.Continuous() && l.Spaces.Bounded() && l.Bool("squash") && !l.StartsFrom(model.Gaussian) || l.StartsFrom(model.Squashed) {
		head = model.Squashed
	}
	actor, err := l.StochasticActor("bc", head)
	if err != nil {
		return err
	}
	terms := []learn.Term{Imitation("imitation", actor)}
	if head == model.Squashed {
		terms = []learn.Term{squaredError(actor), deviation(actor)}
	}
	l.Minimize(terms, actor.Params)
	return l.Augment()
}

// squaredError is measured after tanh. The likelihood would measure it before, where the
// actions at a bound, of which good controllers take many, outweigh all others.
func squaredError(policy *model.Network) learn.Term {
	return learn.Term{Name: "imitation", Loss: func(b *learn.Batch) nn.Var {
		return b.Now(policy).Gaussian().Mode().Sub(b.Const(b.Actions)).Square().Mean()
	}}
}

// deviationWeight leaves the hidden layers to the mean. Adam moves the deviation's own weights at any scale.
const deviationWeight = 0.001

// deviation is the likelihood about a fixed mean, so that samples spread as the logged actions do.
func deviation(policy *model.Network) learn.Term {
	return learn.Term{Name: "deviation", Loss: func(b *learn.Batch) nn.Var {
		g := b.Now(policy).Gaussian()
		g.Mean = g.Mean.Detach()
		return g.LogProb(b.Const(b.Actions)).Mean().Scale(-deviationWeight)
	}}
}

// Imitation is the negative log-likelihood of the logged actions.
func Imitation(name string, policy *model.Network) learn.Term {
	return learn.Term{Name: name, Loss: func(b *learn.Batch) nn.Var { return b.LogLikelihood(policy).Mean().Neg() }}
}
