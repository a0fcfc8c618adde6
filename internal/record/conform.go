package record

import (
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/store"
)

// Conform makes the episodes in other spaces than the runs' own, such as those of a policy that is
// to learn from them. Moves are matched by name, and translate rewrites each observation.
func (x *Export) Conform(observation, action env.Space, translate func(env.Observation) (env.Observation, error)) {
	x.Header.Observation, x.Header.Action, x.translate = observation, action, translate
	if !slices.Contains(action.Labels, x.stop) {
		x.stop = ""
	}
}

// conform rewrites a tree's observations if Conform asked for that, and counts the moves that are no actions.
func (x *Export) conform(tree *store.Tree, counts *Exported) (err error) {
	if x.translate == nil {
		return nil
	}
	for i := range tree.Views {
		if tree.Views[i].Observation, err = x.translate(tree.Views[i].Observation); err != nil {
			return err
		}
	}
	known := map[string]bool{}
	for _, label := range x.Header.Action.Labels {
		known[label] = true
	}
	for _, n := range tree.Nodes[1:] {
		if n.Offer != store.None && !known[tree.Offers[n.Offer].Action] {
			counts.Unknown++
		}
	}
	return nil
}
