package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/target"
)

// World makes the world model that the policy is, or was trained in, a World of the
// states that a lens shows. It is for one search at a time. Every error, that for a
// nil policy too, is an input error.
func (p *Policy) World(lens *Lens) (World, error) {
	advice := "`burnish train world-model --env " + lens.Env + "`"
	switch {
	case p == nil:
		return nil, fault.Inputf("--search %s looks ahead in a world model; give --policy FILE with one from %s", Planned, advice)
	case p.Model() == nil:
		return nil, fault.Inputf("%s: this is a %s policy, and --search %s needs a world model; make one with %s, or leave out --search", p.Path, p.Algorithm, Planned, advice)
	}
	agent, own, err := p.bind(lens)
	if err != nil {
		return nil, err
	}
	// Without options it has learned the environment's first reward, unless it reads what searches record.
	options, name := cmp.Or(p.Dreamt, p.Policy).EnvOptions, lens.Spec.Reward.Name
	if own.config.Observation != lens.config.Observation || options["observation"] != "" {
		name = own.config.Rewards[0].Name
	}
	name = cmp.Or(options["reward"], name)
	reward := slices.IndexFunc(own.config.Rewards, func(r target.Reward) bool { return r.Name == name })
	if reward < 0 {
		return nil, fault.Inputf("%s: the world model predicts the reward %q, which %s does not have; make one with %s", p.Path, name, lens.Env, advice)
	}
	w := &learnedWorld{agent: agent, lens: own, reward: own.config.Rewards[reward], tried: map[int]bool{}}
	for i, mean := range p.Model().Means {
		if index, found := own.indices[p.Action().Labels[i]]; found {
			w.tried[index] = mean != world.Outcome{}
		}
	}
	return w, nil
}

type learnedWorld struct {
	agent  *policy.Agent
	lens   *Lens
	reward target.Reward
	// tried holds the actions that did anything in training. Of the others the model knows only the name.
	tried map[int]bool
}

// share is the part of the start's cost that a reward of 1 stands for.
func (w *learnedWorld) share(ctx context.Context, start target.State) (float64, error) {
	cost, err := w.reward.Cost(ctx, start)
	if err != nil || w.reward.Scale == nil {
		return 1 / cost, err
	}
	scale, err := w.reward.Scale(ctx, start)
	return scale / cost, err
}

func (w *learnedWorld) Imagine(ctx context.Context, start, state target.State) (Imagined, error) {
	share, err := w.share(ctx, start)
	if err != nil {
		return nil, err
	}
	view, err := w.lens.Show(ctx, state)
	if err != nil {
		return nil, err
	}
	root, err := w.agent.Imagine(view.Observation, view.Mask)
	if err != nil {
		return nil, err
	}
	return dream{learnedWorld: w, view: view, share: share}.of(root), nil
}

// dream is an imagined state, whose moves are at the sites of the real one in view.
type dream struct {
	*learnedWorld
	view  *View
	share float64
	state *world.State
	// places gives the index of each action in state.Moves.
	places map[[2]int]int
}

func (d dream) of(state *world.State) dream {
	d.state, d.places = state, make(map[[2]int]int, len(state.Moves))
	for i, move := range state.Moves {
		d.places[key(move.Action)] = i
	}
	return d
}

func key(a env.Action) [2]int { return [2]int{a.Index, a.Location} }

func (d dream) place(m target.Move) (int, bool) {
	action, legal := d.view.Action(m)
	i, offered := d.places[key(action)]
	return i, legal && offered && d.tried[action.Index]
}

func (d dream) Gain(m target.Move) float64 {
	if i, known := d.place(m); known {
		return d.share * float64(d.state.Moves[i].Reward)
	}
	return math.NaN()
}

func (d dream) After(m target.Move) Imagined {
	i, _ := d.place(m)
	return d.of(d.agent.Dreamer().Step([]*world.State{d.state}, []int{i}, 0, nil)[0])
}
