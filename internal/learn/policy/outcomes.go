package policy

import (
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// Distributions is Scores for a Distributional head. The row of a move has, for
// each of its locations in turn, the probabilities of all the atoms.
func (a *Agent) Distributions(o env.Observation, m env.Mask) ([][]float32, error) {
	arch := &a.policy.Actor.Arch
	if arch.Head != model.Distributional || a.policy.World != nil {
		return nil, fault.Inputf("the policy has a %s head, which gives no distribution of rewards", arch.Head)
	}
	f, err := a.encode([]env.Observation{o}, []env.Mask{m})
	if err != nil {
		return nil, err
	}
	all, err := finiteOutput(f.AtomLogits().Softmax(nil))
	if err != nil {
		return nil, err
	}
	rows := make([][]float32, a.action.N)
	for ours, sites := range a.mask.Locations {
		if sites == 0 {
			continue
		}
		first := all.Data()[int(a.batch.Column(0, env.Action{Index: ours}))*arch.Atoms:]
		if a.ignoresSites {
			rows[a.theirIndex(ours)] = slices.Repeat(first[:arch.Atoms], sites)
		} else {
			rows[a.theirIndex(ours)] = slices.Clone(first[:sites*arch.Atoms])
		}
	}
	return rows, nil
}
