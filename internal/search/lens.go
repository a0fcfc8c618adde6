package search

import (
	"context"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// Lens presents a search's states as an environment's steps, so that what a search
// records and what a policy is shown have the spaces that learners train on.
type Lens struct {
	// Env is the environment's name, and Spec its description.
	Env  string
	Spec *env.Spec

	config  target.EnvConfig
	scale   func(start target.Cost) float64
	asEnv   func(target.State) target.State
	indices map[string]int
}

// NewLens takes an environment's config, without its Load. The states of an
// environment may offer other moves than a search's: asEnv turns one into the other.
// scale gives the reward for a fall of 1 in the objective.
func NewLens(name string, config target.EnvConfig, asEnv func(target.State) target.State, scale func(start target.Cost) float64) (*Lens, error) {
	l := &Lens{Env: name, config: config, scale: scale, asEnv: asEnv, indices: map[string]int{}}
	described, err := l.open(nil)
	if err != nil {
		return nil, err
	}
	defer described.Close()
	l.Spec = described.Spec()
	for i, action := range config.Actions {
		l.indices[action] = i
	}
	// A view must cost no evaluation.
	l.config.Reward, l.config.Metrics = "", false
	return l, nil
}

func (l *Lens) open(state target.State) (*target.Env, error) {
	config := l.config
	config.Load = func(context.Context, env.Start) (target.State, string, error) { return l.asEnv(state), l.Env, nil }
	return target.NewEnv(config)
}

// View is a state as an environment shows it.
type View struct {
	Observation env.Observation
	Mask        env.Mask
	// Moves holds the move of each legal action, by Index and Location.
	Moves [][]target.Move

	lens *Lens
}

// Show computes a state's view.
func (l *Lens) Show(ctx context.Context, state target.State) (*View, error) {
	e, err := l.open(state)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	step, err := e.Reset(ctx, env.Start{})
	if err != nil {
		return nil, err
	}
	v := &View{Observation: step.Observation, Mask: step.Mask, Moves: make([][]target.Move, len(l.config.Actions)), lens: l}
	for i := range v.Moves {
		for a := (env.Action{Index: i}); ; a.Location++ {
			m, legal := e.Move(a)
			if !legal {
				break
			}
			v.Moves[i] = append(v.Moves[i], m)
		}
	}
	return v, nil
}

// Index finds the action that a move belongs to. A seed belongs to the action of the seed 0.
func (l *Lens) Index(m target.Move) (int, bool) {
	for _, arg := range []string{m.Arg, kindOf(m).arg, ""} {
		if i, found := l.indices[target.Move{Name: m.Name, Arg: arg}.String()]; found {
			return i, true
		}
	}
	return 0, false
}

// Action finds the legal action that stands for a move. A move that acts
// everywhere, where the environment has only single sites, gets the first of them.
func (v *View) Action(m target.Move) (env.Action, bool) {
	i, found := v.lens.Index(m)
	if !found || len(v.Moves[i]) == 0 {
		return env.Action{}, false
	}
	at := slices.IndexFunc(v.Moves[i], func(legal target.Move) bool { return legal.Site == m.Site })
	return env.Action{Index: i, Location: max(at, 0)}, at >= 0 || m.Site == ""
}
