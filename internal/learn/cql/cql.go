// Package cql is conservative Q-learning (Kumar 2023, "Reinforcement Learning from
// Static Datasets", section 5.1 and appendix C.6): a penalty on the critics of DQN
// for discrete actions, and on those of SAC for continuous ones.
package cql

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/dqn"
	"github.com/burnish-rl/burnish/internal/learn/sac"
)

// Algorithm returns CQL and its settings.
func Algorithm() *learn.Algorithm {
	a := Backbone("cql", "conservative Q-learning: offline, discrete or bounded continuous actions")
	return a.Extend(func(l *learn.Learner) error {
		Add(l)
		return nil
	}, Settings()...)
}

// Backbone is CQL without its penalty: DQN or SAC, with defaults for fixed data.
func Backbone(name, help string) *learn.Algorithm {
	a := &learn.Algorithm{
		Name: name, Help: help,
		Settings: learn.ReplaySettings(slices.Concat(
			[]learn.Setting{learn.DR3Setting()}, learn.AllOnly(learn.Continuous, sac.Settings()...),
			learn.EpsilonSettings(), []learn.Setting{dqn.HuberSetting().Only(learn.Discrete)},
		)...),
		Build: func(l *learn.Learner) error {
			if l.Spaces.Continuous() {
				return sac.Build(l, name)
			}
			return dqn.Build(l)
		},
	}
	a.OfflineDefaults()
	a.Default("backup", "mode")
	a.Carry("backup")
	a.Default("tau", 0.005, learn.For(learn.Continuous, 0.01))
	return a
}
