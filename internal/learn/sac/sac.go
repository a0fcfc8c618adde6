// Package sac is soft actor-critic with a learned temperature (Haarnoja et al. 2018,
// "Soft Actor-Critic Algorithms and Applications"). With discrete actions the
// expectations are sums over the legal ones (Christodoulou 2019).
package sac

import (
	"math"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns SAC and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "sac", Help: "soft actor-critic: off-policy, bounded continuous or discrete actions", Build: build,
		Settings: learn.ReplaySettings(
			learn.Float("temperature", 0.2, 1e-9, 1e9, "weight of the entropy at the start"),
			learn.Bool("learn-temperature", true, "move the temperature so that the entropy meets its target"),
			learn.Float("target-entropy", -1, -100, 100, "entropy to aim at, for each element of a continuous action"),
			learn.Float("entropy-share", 0.5, 0, 1, "entropy to aim at with discrete actions, as a share of a uniform choice's"),
		),
	}
	a.Default("batch-size", 64, learn.For(learn.Graphs, 16), learn.For(learn.Continuous, 128))
	a.Default("updates-per-step", 0.25, learn.For(learn.Continuous, 1))
	a.Default("warm-up", 200)
	a.Default("n-step", 1)
	a.Default("target-every", 1)
	a.Default("tau", 0.01)
	a.Default("rate-decay", 0.5)
	return a
}

// agent holds what the three losses share.
type agent struct {
	actor            *model.Network
	critics, targets [2]*model.Network
	logAlpha         *nn.Param
	continuous       bool
	// entropy is the policy's mean in the latest batch.
	entropy float32
}

func build(l *learn.Learner) (err error) {
	s := &agent{continuous: l.Spaces.Continuous()}
	actorHead, criticHead := model.Categorical, model.QValues
	if s.continuous {
		if !l.Spaces.Bounded() {
			return fault.Inputf("sac needs both bounds of every element of a continuous action; give the space bounds, or use ppo")
		}
		actorHead, criticHead = model.Squashed, model.ActionValue
	}
	if s.actor, err = l.Network("actor", l.Architecture(actorHead)); err != nil {
		return err
	}
	for i, name := range []string{"q1", "q2"} {
		if s.critics[i], err = l.Network(name, l.Architecture(criticHead)); err != nil {
			return err
		}
		s.targets[i] = l.Target(s.critics[i])
	}
	var temperature *nn.Params
	s.logAlpha, temperature = l.Scalar("log_alpha", float32(math.Log(float64(l.Float("temperature")))))

	l.Critics = s.critics[:]
	l.Minimize([]learn.Term{s.criticLoss()}, s.critics[0].Params, s.critics[1].Params)
	l.Minimize([]learn.Term{s.actorLoss()}, s.actor.Params)
	if l.Bool("learn-temperature") {
		l.Minimize([]learn.Term{s.temperatureLoss(l.Float("target-entropy"), l.Float("entropy-share"))}, temperature)
	}
	return nil
}

func (s *agent) alpha() float32 { return float32(math.Exp(float64(s.logAlpha.Data[0]))) }

// softValue is equation 3, V = E[min(Q₁, Q₂) − α·log π], and the entropy E[−log π].
func (s *agent) softValue(b *learn.Batch, policy, q1, q2 *learn.Output) (value, entropy nn.Var) {
	var q nn.Var
	if s.continuous {
		action, logProb := policy.Gaussian().Sample(b.Rand)
		first, _ := q1.ActionValue(action)
		second, _ := q2.ActionValue(action)
		q, entropy = first.Min(second), logProb.Neg()
	} else {
		// An illegal action has a probability of exactly zero.
		probabilities := policy.LogProbs().Exp()
		q, entropy = probabilities.Mul(q1.Q().Min(q2.Q())).RowSum(), probabilities.Mul(policy.LogProbs()).RowSum().Neg()
	}
	return q.Add(entropy.Scale(s.alpha())), entropy
}

// taken is a critic's value of the batch's actions.
func (s *agent) taken(b *learn.Batch, critic *model.Network) nn.Var {
	if s.continuous {
		q, _ := b.Now(critic).ActionValue(b.Const(b.Actions))
		return q
	}
	return b.Now(critic).Q().Pick(b.Columns)
}

// criticLoss is equation 5, for both critics.
func (s *agent) criticLoss() learn.Term {
	nextValue := func(b *learn.Batch) nn.Var {
		value, _ := s.softValue(b, b.Next(s.actor), b.Next(s.targets[0]), b.Next(s.targets[1]))
		return value
	}
	return learn.Term{Name: "td", Loss: func(b *learn.Batch) nn.Var {
		target, q1, q2 := b.Backup(nextValue), s.taken(b, s.critics[0]), s.taken(b, s.critics[1])
		b.Report("q", q1.Detach().Mean().Item())
		return q1.Sub(target).Square().Add(q2.Sub(target).Square()).Mean().Scale(0.5)
	}}
}

// actorLoss is equation 7: the policy raises the soft value.
func (s *agent) actorLoss() learn.Term {
	return learn.Term{Name: "policy", Loss: func(b *learn.Batch) nn.Var {
		value, entropy := s.softValue(b, b.Now(s.actor), b.Now(s.critics[0]), b.Now(s.critics[1]))
		s.entropy = entropy.Detach().Mean().Item()
		b.Report("entropy", s.entropy)
		b.Report("temperature", s.alpha())
		return value.Mean().Neg()
	}}
}

// temperatureLoss is equation 18, in log α so that α stays positive.
func (s *agent) temperatureLoss(perElement, share float32) learn.Term {
	return learn.Term{Name: "temperature", Loss: func(b *learn.Batch) nn.Var {
		target := perElement * float32(s.actor.Spaces.ActionSize())
		if !s.continuous {
			// The log-sum-exp of zeros is the logarithm of the number of legal actions.
			target = share * b.Tape.Zeros(b.States.Rows, b.States.Width).LogSumExp(b.States.Mask).Mean().Item()
		}
		return b.Tape.Use(s.logAlpha).Scale(s.entropy - target)
	}}
}
