package policy

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Model is the world model that the policy is or holds, or nil.
func (p *Policy) Model() *world.Model { return p.outer().World }

// outer is the policy whose Actor reads the real observation.
func (p *Policy) outer() *Policy { return cmp.Or(p.Dreamt, p) }

// controller is the policy without the world model that it was trained in.
func (p *Policy) controller() *Policy {
	bare := *p
	bare.Dreamt = nil
	return &bare
}

// bindDreamt binds a policy that was trained in a world model, or any policy to a dream.
func (p *Policy) bindDreamt(observation, action env.Space) (a *Agent, err error) {
	if world.IsDream(observation) {
		if observation.Name != p.Actor.Spaces.Observation.Name {
			return nil, fault.Inputf("the policy%s was not trained in this world model, so it cannot read its latent states", p.origin())
		}
		return p.controller().bind(observation, action)
	}
	if a, err = p.Dreamt.bind(observation, action); err == nil {
		a.controller, err = p.controller().bind(p.Dreamt.World.Spaces())
	}
	return a, err
}

// imagination is the part of an Agent whose policy is a world model. That chooses the
// move with the best predicted reward, unless it has a controller.
type imagination struct {
	dreamer    *world.Dreamer
	controller *Agent
	view       world.View
	// memory is the state that was imagined to follow the last action, once remembers is set.
	memory    *world.State
	remembers bool
}

// Reset begins an episode, in which a policy with a world model remembers what Act
// chooses. Without Reset, and in ActBatch and Scores, its memory is empty, as at the start of each dream.
func (a *Agent) Reset() { a.memory, a.remembers = nil, true }

// Dreamer imagines the states that follow those of Imagine. The policy must have a Model.
func (a *Agent) Dreamer() *world.Dreamer {
	if a.dreamer == nil {
		a.dreamer = a.policy.World.Dreamer(a.theirs)
	}
	return a.dreamer
}

// Imagine encodes a real state, with an empty memory. Its Moves, and those of the
// states that are imagined to follow, have the environment's numbering.
func (a *Agent) Imagine(o env.Observation, m env.Mask) (*world.State, error) {
	return a.imagine(o, m, nil)
}

var errNoModel = fault.Inputf("the policy has no world model; `burnish train world-model` makes one")

func (a *Agent) imagine(o env.Observation, m env.Mask, memory *world.State) (*world.State, error) {
	if a.policy.World == nil {
		return nil, errNoModel
	}
	if err := a.set(0, o, m); err != nil {
		return nil, err
	}
	a.batch.Gather(a.states, []int32{0}, a.policy.Scalers)
	s := a.Dreamer().See(&a.batch, memory)
	if !slices.Contains(a.mask.Legal, true) {
		s.Moves = nil // a batch would offer the first action
	}
	return s, nil
}

// Rate scores each of a state's Moves, as the controller does, or without one by its predicted reward.
func (a *Agent) Rate(s *world.State) ([]float32, error) {
	rates := make([]float32, len(s.Moves))
	for i, move := range s.Moves {
		rates[i] = move.Reward
	}
	if err := model.CheckFinite(rates); err != nil {
		return nil, fault.Inputf("the world model's prediction is not finite (%w): its weights or the observation are too large", err)
	}
	if a.controller == nil || len(rates) == 0 {
		return rates, nil
	}
	scores, err := a.controller.Scores(a.view.Show(a.policy.World, s))
	if err != nil {
		return nil, err
	}
	for i, action := range a.view.Actions {
		rates[i] = scores[action.Index][action.Location]
	}
	return rates, nil
}

func (a *Agent) actThrough(dst []env.Action, observations []env.Observation, masks []env.Mask, rng *rand.Rand) (err error) {
	if len(dst) == 1 && a.remembers {
		var s *world.State
		var move *world.Move
		dst[0], s, move, err = a.choose(observations[0], maskAt(masks, 0), a.memory, rng)
		if a.memory = nil; move != nil {
			a.memory = a.dreamer.Take([]*world.State{s}, []world.Move{*move}, 0, nil)[0]
		}
		return err
	}
	for i, o := range observations {
		if dst[i], _, _, err = a.choose(o, maskAt(masks, i), nil, rng); err != nil && len(dst) > 1 {
			return fmt.Errorf("row %d: %w", i, err)
		}
	}
	return err
}

// choose also returns the encoded state, and the move unless the model does not know it.
func (a *Agent) choose(o env.Observation, m env.Mask, memory *world.State, rng *rand.Rand) (action env.Action, s *world.State, move *world.Move, err error) {
	if s, err = a.imagine(o, m, memory); err != nil {
		return action, nil, nil, err
	}
	switch continuous := a.spaces.Continuous(); {
	case continuous && a.controller == nil:
		err = fault.Inputf("a world model cannot choose continuous actions by itself; train a policy in it with `burnish train dream`")
	case !continuous && len(s.Moves) == 0:
	case a.controller != nil:
		shown, mask := a.view.Show(a.policy.World, s)
		if action, err = a.controller.Act(shown, mask, rng); err == nil && continuous {
			return action, s, new(a.dreamer.Steer(s, action.Floats)), nil
		} else if err == nil {
			move = &s.Moves[a.view.Move(action)]
		}
	default:
		var rates []float32
		if rates, err = a.Rate(s); err == nil {
			move = &s.Moves[slices.Index(rates, slices.Max(rates))]
		}
	}
	if err != nil {
		return env.Action{}, nil, nil, err
	}
	if move != nil {
		action = move.Action
	}
	action, err = a.locate(action, move != nil, m, rng)
	return action, s, move, err
}

// scoresThrough gives a location that a dream leaves out the worst score.
func (a *Agent) scoresThrough(o env.Observation, m env.Mask) ([][]float32, error) {
	s, err := a.Imagine(o, m)
	if err != nil {
		return nil, err
	}
	rates, err := a.Rate(s)
	if err != nil {
		return nil, err
	}
	scores := make([][]float32, a.action.N)
	for i, move := range s.Moves {
		row := &scores[move.Action.Index]
		if *row == nil {
			worst := slices.Min(rates)
			if a.ignoresSites {
				worst = rates[i]
			} else if a.Probabilities() {
				worst = nn.Masked
			}
			*row = slices.Repeat([]float32{worst}, model.LegalSites(&a.action, m, move.Action.Index))
		}
		(*row)[move.Action.Location] = rates[i]
	}
	return scores, nil
}
