// Package ptr is pre-training for robots (Kumar 2023, "Reinforcement Learning from Static
// Datasets", section 9.3 and appendices G.4 and G.6): CQL on many tasks, which goes on with a
// few episodes of a new task mixed into its batches, and then with that task's environment.
package ptr

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/cql"
)

// Algorithm returns PTR and its settings.
func Algorithm() *learn.Algorithm {
	a := cql.Backbone("ptr", "many tasks offline, then a new one from some ten episodes, then online; discrete or bounded continuous actions")
	a = a.Extend(build, slices.Concat(
		learn.TargetSettings(), learn.SuccessSettings(), learn.AugmentSettings(), cql.Settings(),
		[]learn.Setting{
			learn.ActionLayersSetting(),
			learn.Bool("calibrate", true, "push no value below the return that followed its state, as calql does", learn.For(learn.DataAlone, false)),
		},
	)...)
	a.Default("task-input", true)
	a.Default("targets", 0, learn.For(learn.FineTuning, 1))
	a.Default("encoder", "resnet")
	a.Default("spatial-maps", 8)
	a.Default("hidden", "128,128", learn.For(learn.Images, "96,96"))
	// The thesis has 3e-4 and a τ of 0.005, for runs far longer than a CPU's.
	a.Default("learning-rate", 0.003, learn.For(learn.FineTuning, 0.001))
	a.Default("tau", 0.05)

	// Continuous actions are taken to be a robot's, and the data to be demonstrations. The penalty then
	// makes exp Q a density of their actions, which a fixed temperature below 1 has the actor sharpen.
	continuous := func(name string, otherwise, value any) {
		a.Default(name, otherwise, learn.For(learn.Continuous, value))
	}
	continuous("success-steps", 0, 3)
	continuous("gamma", 0.99, 0.96)
	continuous("reward-scale", 1.0, 0.3)
	continuous("alpha", 1.0, 5.0)
	a.Default("temperature", 0.5)
	a.Default("learn-temperature", false)
	a.Default("action-samples", 4)
	a.Default("gradient-samples", 0)
	return a
}

func build(l *learn.Learner) error {
	if penalty := cql.Add(l); l.Bool("calibrate") {
		penalty.Calibrate()
	}
	return l.Augment()
}
