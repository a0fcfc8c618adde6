// Package ppo is proximal policy optimization with a clipped objective (Schulman
// et al. 2017, "Proximal Policy Optimization Algorithms").
package ppo

import (
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns PPO and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "ppo", Help: "proximal policy optimization: on-policy, any actions", OnPolicy: true, Build: build,
		Settings: learn.RolloutSettings(
			learn.Float("clip", 0.2, 0, 100, "how far from 1 the ratio of new to old probability still pays", learn.For(learn.Sites, 0.4)),
			learn.Float("value-weight", 0.5, 0, 1000, "weight of the value's squared error"),
			learn.Float("entropy-weight", 0.01, 0, 1000, "weight of the bonus for entropy", learn.For(learn.Continuous, 0), learn.For(learn.Sites, 0.5)),
			learn.Float("log-std", 0, -20, 2, "logarithm of the first standard deviation of continuous actions").Inherited(),
			learn.Bool("shared-encoder", false, "policy and value are two heads of one network",
				learn.For(learn.Images, true), learn.For(learn.Graphs, true)).Inherited(),
		),
	}
	a.Default("envs", 8)
	// A rewrite mostly pays at once, and its steps are few and dear. With a short horizon and
	// much entropy the policy ranks moves by their gain, and is then played greedily.
	a.Default("gamma", 0.99, learn.For(learn.Sites, 0.3))
	a.Default("learning-rate", 0.001, learn.For(learn.Images, 0.002), learn.For(learn.Sites, 0.003))
	a.Default("batch-size", 128, learn.For(learn.Sites, 16), learn.For(learn.Graphs, 32))
	a.Default("max-grad-norm", 0.5)
	a.Default("hidden", "64,64", learn.For(learn.Images, "128"))
	a.Default("activation", "tanh", learn.For(learn.Images, "relu"), learn.For(learn.Graphs, "relu"))
	return a
}

func build(l *learn.Learner) error {
	arch := l.Architecture(model.Categorical)
	if l.Spaces.Continuous() {
		arch.Head, arch.InitialLogStd = model.Gaussian, l.Float("log-std")
	}
	arch.Orthogonal, arch.Value = true, l.Bool("shared-encoder")
	actor, err := l.Network("actor", arch)
	if err != nil {
		return err
	}
	critic, params := actor, []*nn.Params{actor.Params}
	if !actor.Arch.Value {
		arch = l.Architecture(model.StateValue)
		arch.Orthogonal = true
		if critic, err = l.Network("value", arch); err != nil {
			return err
		}
		params = append(params, critic.Params)
	}
	l.Critics = []*model.Network{critic}
	// Equation 9.
	l.Minimize([]learn.Term{
		clipped(actor, l.Float("clip")),
		valueError(critic, l.Float("value-weight")),
		entropyBonus(actor, l.Float("entropy-weight")),
	}, params...)
	return nil
}

// clipped is equation 7, with the advantages of each batch standardized.
func clipped(actor *model.Network, epsilon float32) learn.Term {
	return learn.Term{Name: "policy", Loss: func(b *learn.Batch) nn.Var {
		logRatio := logProb(b, actor).Sub(b.Const(b.LogProbs))
		ratio, advantage := logRatio.Exp(), standardize(b.Const(b.Advantages))
		b.Report("kl", ratio.Detach().Sub(logRatio.Detach()).Mean().Item()-1)
		return ratio.Mul(advantage).Min(ratio.Clamp(1-epsilon, 1+epsilon).Mul(advantage)).Mean().Neg()
	}}
}

func logProb(b *learn.Batch, actor *model.Network) nn.Var {
	if actor.Spaces.Continuous() {
		return b.Now(actor).Gaussian().LogProb(b.Const(b.Actions))
	}
	return b.Now(actor).LogProbs().Pick(b.Columns)
}

func standardize(x nn.Var) nn.Var {
	if x.Rows() == 1 {
		return x
	}
	x = x.Sub(x.Mean())
	return x.Div(x.Square().Mean().Sqrt().Shift(1e-8))
}

func valueError(critic *model.Network, weight float32) learn.Term {
	return learn.Term{Name: "value", Loss: func(b *learn.Batch) nn.Var {
		return b.Now(critic).Value().Sub(b.Const(b.Returns)).Square().Mean().Scale(weight)
	}}
}

func entropyBonus(actor *model.Network, weight float32) learn.Term {
	return learn.Term{Name: "entropy", Loss: func(b *learn.Batch) nn.Var {
		var entropy nn.Var
		if actor.Spaces.Continuous() {
			entropy = b.Now(actor).Gaussian().Entropy().Mean()
		} else {
			entropy = b.States.Entropy(b.Now(actor).LogProbs()).Mean()
		}
		b.Report("entropy", entropy.Item())
		return entropy.Scale(-weight)
	}}
}
