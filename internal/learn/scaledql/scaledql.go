// Package scaledql is Scaled Q-learning (Kumar 2023, "Reinforcement Learning from
// Static Datasets", section 6.3.1 and appendix D.8): CQL with a distributional
// backup, on a ResNet with unit features and a head for each task.
package scaledql

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/c51"
	"github.com/burnish-rl/burnish/internal/learn/cql"
	"github.com/burnish-rl/burnish/internal/learn/dqn"
)

// Algorithm returns Scaled QL and its settings.
func Algorithm() *learn.Algorithm {
	a := c51.Algorithm()
	distributional := a.Build
	a.Name, a.Help = "scaled-ql", "Scaled Q-learning: one ResNet for many tasks, offline or fine-tuned online, discrete actions"
	a.Settings = slices.Concat([]learn.Setting{
		learn.Bool("distributional", true, "learn distributions of returns as c51 does, not their means as dqn does").Inherited(),
		dqn.HuberSetting(),
	}, cql.DiscreteSettings(), a.Settings)
	a.Build = func(l *learn.Learner) error {
		if l.Spaces.Continuous() {
			return fault.Inputf("scaled-ql needs discrete actions, and these are %v; cql takes them, and --encoder resnet --task-heads too", &l.Spaces.Action)
		}
		backup := dqn.Build
		if l.Bool("distributional") {
			backup = distributional
		}
		if err := backup(l); err != nil {
			return err
		}
		if l.Float("alpha") > 0 || l.Bool("lagrange") {
			cql.Add(l)
		}
		return nil
	}
	a.Default("encoder", "resnet")
	a.Default("unit-features", true)
	// The tasks of a compiler are programs, and a policy for those must act on new ones.
	a.Default("task-heads", false, learn.For(learn.Images, true))
	a.Default("hidden", "128,128")
	a.Default("n-step", 3)
	// The thesis has 2e-4, 2000 and an α of 0.05, for runs a thousand times as long as a CPU's.
	a.Default("learning-rate", 0.003)
	a.Default("target-every", 100)
	// Online fine-tuning is plain C51 (appendix D.8.4).
	a.Default("alpha", 0.0, learn.For(learn.DataAlone, 0.2))
	a.Default("v-min", -100.0, learn.For(learn.Images, -20.0), learn.For(learn.Graphs, -2.0), learn.For(learn.Counts, -2.0))
	a.Default("v-max", 100.0, learn.For(learn.Images, 20.0), learn.For(learn.Graphs, 2.0), learn.For(learn.Counts, 2.0))
	return a
}
