// Package sac is soft actor-critic with a learned temperature (Haarnoja et al. 2018,
// "Soft Actor-Critic Algorithms and Applications"). With discrete actions the
// expectations are sums over the legal ones (Christodoulou 2019).
package sac

import (
	"math"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns SAC and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "sac", Help: "soft actor-critic: off-policy, bounded continuous or discrete actions",
		Settings: learn.ReplaySettings(append(Settings(), learn.DR3Setting(),
			learn.Float("entropy-share", 0.5, 0, 1, "entropy to aim at with discrete actions, as a share of a uniform choice's").Only(learn.Discrete))...),
	}
	a.Build = func(l *learn.Learner) error { return Build(l, a.Name) }
	a.Default("batch-size", 64, learn.For(learn.Graphs, 16), learn.For(learn.Continuous, 128))
	a.Default("updates-per-step", 0.25, learn.For(learn.Continuous, 1))
	a.Default("warm-up", 200)
	a.Default("n-step", 1)
	a.Default("target-every", 1)
	a.Default("tau", 0.01)
	a.Default("rate-decay", 0.5)
	return a
}

// Settings are those that Build reads for continuous actions, besides learn.ReplaySettings.
func Settings() []learn.Setting {
	return []learn.Setting{
		learn.CriticsSetting(), learn.ActorRateSetting(),
		learn.Float("temperature", 0.2, 1e-9, 1e9, "weight of the entropy at the start").Carried(),
		learn.Bool("learn-temperature", true, "move the temperature so that the entropy meets its target"),
		learn.Float("temperature-rate", 0, 0, 1e30, "the temperature's learning rate at the start; 0 for --learning-rate"),
		learn.Float("target-entropy", -1, -100, 100, "entropy to aim at, for each element of a continuous action").Only(learn.Continuous),
		learn.Word("backup", []string{"soft", "mode", "max"},
			"a continuous action's target: soft samples one and adds the entropy, mode takes the likeliest, max the best of --backup-samples").Only(learn.Continuous),
		BackupSamplesSetting(),
	}
}

// BackupSamplesSetting is the number of actions that a backup takes the best of.
func BackupSamplesSetting() learn.Setting {
	return learn.Int("backup-samples", 10, 1, 1024, "continuous actions that a backup takes the best of").Only(learn.Continuous)
}

// agent holds what the three losses share.
type agent struct {
	actor            *model.Network
	critics, targets []*model.Network
	logAlpha         *nn.Param
	continuous       bool
	// entropy is the policy's mean in the latest batch.
	entropy float32
}

// Build makes the networks, and the objectives of the critics, the actor and the temperature, in that order.
// The algorithm's name is for messages.
func Build(l *learn.Learner, algorithm string) (err error) {
	s := &agent{continuous: l.Spaces.Continuous()}
	if s.actor, err = l.StochasticActor(algorithm, model.Squashed); err != nil {
		return err
	}
	if s.targets, err = l.Ensemble(); err != nil {
		return err
	}
	var temperature *nn.Params
	s.logAlpha, temperature = l.Scalar("log_alpha", float32(math.Log(float64(l.Float("temperature")))))
	s.critics = l.Critics
	l.Learns("temperature", func() float32 { return max(s.alpha(), 1e-9) })

	l.Minimize([]learn.Term{learn.TD(s.critics, s.nextValue(l.Word("backup"), l.Int("backup-samples")))}, learn.ParamsOf(s.critics...)...)
	l.Minimize([]learn.Term{s.actorLoss()}, s.actor.Params).At(l.Float("actor-rate"))
	if l.Bool("learn-temperature") {
		var share float32
		if !s.continuous {
			share = l.Float("entropy-share")
		}
		l.Minimize([]learn.Term{s.temperatureLoss(l.Float("target-entropy"), share)}, temperature).At(l.Float("temperature-rate"))
	}
	return nil
}

func (s *agent) alpha() float32 { return float32(math.Exp(float64(s.logAlpha.Data[0]))) }

// softValue is equation 3, V = E[min Qᵢ − α·log π], and the entropy E[−log π], in the states that run reads.
func (s *agent) softValue(b *learn.Batch, run func(*model.Network) *learn.Output, critics []*model.Network) (value, entropy nn.Var) {
	var action nn.Var
	policy := run(s.actor)
	if s.continuous {
		action, entropy = policy.Draw(1, b.Rand)
	}
	q := learn.Least(critics, func(critic *model.Network) nn.Var { return run(critic).Values(action) })
	if !s.continuous {
		// An illegal action has a probability of exactly zero.
		probabilities := policy.LogProbs().Exp()
		q, entropy = probabilities.Mul(q).RowSum(), probabilities.Mul(policy.LogProbs()).RowSum()
	}
	entropy = entropy.Neg()
	return q.Add(entropy.Scale(s.alpha())), entropy
}

// nextValue is V(s′) in equation 5. The backups without entropy are those of CQL (Kumar 2023, appendix C.6).
func (s *agent) nextValue(backup string, samples int) func(*learn.Batch) nn.Var {
	return func(b *learn.Batch) nn.Var {
		var actions nn.Var
		switch {
		case backup == "soft" || !s.continuous:
			value, _ := s.softValue(b, b.Next, s.targets)
			return value
		case backup == "mode":
			actions = b.Next(s.actor).Gaussian().Mode()
		default:
			actions, _ = b.Next(s.actor).Draw(samples, b.Rand)
		}
		return learn.Least(s.targets, func(target *model.Network) nn.Var { return b.Next(target).Values(actions) }).RowMax(nil)
	}
}

// actorLoss is equation 7: the policy raises the soft value.
func (s *agent) actorLoss() learn.Term {
	return learn.Term{Name: "policy", Loss: func(b *learn.Batch) nn.Var {
		value, entropy := s.softValue(b, b.Now, s.critics)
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
