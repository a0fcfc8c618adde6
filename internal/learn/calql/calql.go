// Package calql is calibrated Q-learning (Kumar 2023, "Reinforcement Learning from Static
// Datasets", section 8.5 and appendix F.1): CQL that pushes no value of the policy's below the
// return that the data earned, so that the critic is on the true scale when fine-tuning begins.
package calql

import (
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/cql"
)

// Algorithm returns Cal-QL and its settings, which are CQL's.
func Algorithm() *learn.Algorithm {
	a := cql.Backbone("calql", "calibrated Q-learning: offline, then fine-tuned online; discrete or bounded continuous actions")
	// The first evaluation is of the policy that the run starts from, so the result plays those episodes no worse.
	a.Default("eval-every", 0, learn.For(learn.DataAlone, 0), learn.For(learn.FineTuning, 5000))
	return a.Extend(func(l *learn.Learner) error {
		cql.Add(l).Calibrate()
		return nil
	}, cql.Settings()...)
}
