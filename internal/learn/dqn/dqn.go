// Package dqn is double deep Q-learning (van Hasselt et al. 2016, "Deep
// Reinforcement Learning with Double Q-learning").
package dqn

import (
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns double DQN and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "dqn", Help: "double deep Q-learning: off-policy, discrete actions", Build: Build,
		Settings: learn.ReplaySettings(append(Settings(), learn.DR3Setting())...),
	}
	a.Default("eval-every", 5000)
	return a
}

// Settings are those that Build reads, besides learn.ReplaySettings.
func Settings() []learn.Setting {
	return append(learn.EpsilonSettings(), HuberSetting())
}

// HuberSetting is the one that Loss takes.
func HuberSetting() learn.Setting {
	return learn.Float("huber", 0, 0, 1e30, "error beyond which the loss is linear; 0 keeps it squared")
}

// Build makes one network, which is the actor and the critic, and its objective.
func Build(l *learn.Learner) error {
	if l.Spaces.Continuous() {
		return fault.Inputf("dqn needs discrete actions, and these are %v; use sac or ppo", &l.Spaces.Action)
	}
	q, err := l.Network("actor", l.Architecture(model.QValues))
	if err != nil {
		return err
	}
	l.Critics = []*model.Network{q}
	l.Minimize([]learn.Term{temporalDifference(q, l.Target(q), l.Float("huber"))}, q.Params)
	return nil
}

// temporalDifference has q choose the next action among the legal ones, and the target network value it.
func temporalDifference(q, target *model.Network, huber float32) learn.Term {
	nextValue := func(b *learn.Batch) nn.Var {
		return b.Next(target).Q().Pick(b.Next(q).Q().ArgMax(b.NextStates.Mask))
	}
	return learn.Term{Name: "td", Loss: func(b *learn.Batch) nn.Var {
		taken := b.Taken(q)
		b.Report("q", taken.Detach().Mean().Item())
		return Loss(taken.Sub(b.Backup(nextValue)), huber)
	}}
}

// Loss is the mean of half the squared errors, which beyond a positive huber grow linearly.
func Loss(errors nn.Var, huber float32) nn.Var {
	if huber > 0 {
		return errors.Huber(huber).Mean()
	}
	return errors.Square().Mean().Scale(0.5)
}
