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
	a := cql.Backbone("ptr", "pre-training on many tasks, then a new one from some ten episodes, then online; discrete or bounded continuous actions")
	a = a.Extend(build, slices.Concat(
		learn.TargetSettings(), learn.SuccessSettings(), learn.AugmentSettings(), cql.Settings(),
		[]learn.Setting{learn.ActionLayersSetting(), learn.Bool("calibrate", true, "push no value below the return that followed its state, as calql does")},
	)...)
	a.Default("task-input", true)
	a.Default("encoder", "resnet")
	a.Default("spatial-maps", 8)
	a.Default("hidden", "128,128", learn.For(learn.Images, "64,64"))
	a.Default("targets", 0, learn.For(learn.FineTuning, 1))
	a.Default("success-steps", 0, learn.For(learn.Continuous, 3))
	return a
}

func build(l *learn.Learner) error {
	if penalty := cql.Add(l); l.Bool("calibrate") {
		penalty.Calibrate()
	}
	return l.Augment()
}
