package search

import (
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/forecast"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/target"
)

// Met reports whether a global of the policy's graphs was ever above zero in its training.
func (p *Policy) Met(global string) bool {
	space, scaler := p.Observation().Graph, p.Scalers.Observation.Graph
	if space == nil || scaler == nil {
		return false
	}
	i := slices.Index(space.Globals, global)
	return i >= 0 && i < len(scaler.Globals.Columns) && scaler.Globals.Columns[i].Mean > 0
}

// oddsGuide reads a policy of the forecast learner. It remembers one state, as a policyGuide does.
type oddsGuide struct {
	agent *policy.Agent
	lens  *Lens
	state target.Digest
	// odds are in units of the reward.
	odds map[siteAction]Odds
}

// Rate gives the expected gain of a trial.
func (g *oddsGuide) Rate(ctx context.Context, state target.State, moves []target.Move) ([]float64, error) {
	odds, err := g.inUnits(ctx, 1, state, moves)
	scores := make([]float64, len(odds))
	for i, o := range odds {
		scores[i] = o.Gain
	}
	return scores, err
}

func (g *oddsGuide) Odds(ctx context.Context, start target.Cost, state target.State, moves []target.Move) ([]Odds, error) {
	return g.inUnits(ctx, g.lens.scale(start), state, moves)
}

func (g *oddsGuide) inUnits(ctx context.Context, unit float64, state target.State, moves []target.Move) ([]Odds, error) {
	if g.odds == nil || state.Hash() != g.state {
		if err := g.look(ctx, state); err != nil {
			return nil, err
		}
	}
	odds := slices.Repeat([]Odds{{Gain: math.NaN(), Loss: math.NaN()}}, len(moves))
	for i, m := range moves {
		if index, found := g.lens.Index(m); found {
			if o, rated := g.odds[siteAction{index, m.Site}]; rated {
				odds[i] = Odds{o.Up, o.Down, o.Gain / unit, o.Loss / unit}
			}
		}
	}
	return odds, nil
}

func (g *oddsGuide) look(ctx context.Context, state target.State) error {
	if err := chooseTask(g.agent, state); err != nil {
		return err
	}
	view, err := g.lens.Show(ctx, state)
	if err != nil {
		return err
	}
	rows, err := g.agent.Distributions(view.Observation, view.Mask)
	if err != nil {
		return err
	}
	spec := g.lens.Spec
	space := spec.Observation
	if i := slices.IndexFunc(spec.Observations, func(s env.Space) bool { return s.Name == g.lens.config.Observation }); i >= 0 {
		space = spec.Observations[i]
	}
	outcomes, stake := forecast.Outcomes(), learn.Stakes(&space, view.Observation)
	g.state, g.odds = state.Hash(), map[siteAction]Odds{}
	for index, moves := range view.Moves {
		for location := range len(rows[index]) / len(outcomes) {
			var o Odds
			unit := float64(stake(env.Action{Index: index, Location: location}))
			for atom, reward := range outcomes {
				if p := float64(rows[index][location*len(outcomes)+atom]); reward > 0 {
					o.Up, o.Gain = o.Up+p, o.Gain+p*reward*unit
				} else if reward < 0 {
					o.Down, o.Loss = o.Down+p, o.Loss-p*reward*unit
				}
			}
			g.odds[siteAction{index, moves[location].Site}] = o
		}
	}
	return nil
}
