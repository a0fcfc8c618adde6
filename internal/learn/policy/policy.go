// Package policy is what a learner leaves: a network, its scalers and the names of
// its moves, in one safetensors file, and the means to act with it in an
// environment whose moves may have changed since. It knows no algorithm.
package policy

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/world"
)

// Policy is a trained actor, and an account of its training.
type Policy struct {
	Algorithm string
	// Env and EnvOptions name the environment of its training, if there was one.
	Env        string
	EnvOptions map[string]string
	Tasks      []string
	// StepLimit is the length at which its episodes were cut, or 0.
	StepLimit int
	// Settings are the hyperparameters, as their flags take them.
	Settings map[string]string
	// Learned has the last values of those that training moved, such as the temperature, for a run that goes on from here.
	Learned map[string]float32
	Steps   int64
	Seed    uint64

	Actor   *model.Network
	Scalers *model.Scalers
	// Networks holds any others for the same spaces, such as critics, by name.
	Networks map[string]*model.Network
	// Candidates, if any, has a row for each continuous action of which the policy takes the one that its
	// critics value most: how far it lies from the actor's mean, in standard deviations.
	Candidates []float32

	// World is set in a world model, whose Actor is its encoder.
	World *world.Model
	// Dreamt is the world model in which the Actor was trained, and through which it sees the real environment.
	Dreamt *Policy
}

// Observation is the space that the policy reads. Its Name is what to request of a target.
func (p *Policy) Observation() env.Space { return p.outer().Actor.Spaces.Observation }

// Action is the space that the policy acts in.
func (p *Policy) Action() env.Space { return p.outer().Actor.Spaces.Action }

// Fits returns an input error unless the spaces are the policy's own, element for
// element, as further training needs. Bind is more lenient.
func (p *Policy) Fits(observation, action env.Space) error {
	if p.Dreamt != nil && !world.IsDream(observation) {
		return fault.Inputf("the policy was trained in a world model, and can go on only there: give --env world:FILE")
	}
	p = p.controller()
	a, err := p.Bind(observation, action)
	switch {
	case err != nil:
		return err
	case len(a.Unknown)+len(a.Missing) > 0:
		return fault.Inputf("the policy is for other actions: it lacks %s, and the environment lacks %s", some(a.Unknown), some(a.Missing))
	case a.theirs != nil || (action.Locations > 0) != p.Actor.Spaces.Sited():
		return fault.Inputf("the policy is for the same actions in another order, or with other locations")
	case !p.Actor.Spaces.HasGraph() && action.Locations != p.Action().Locations:
		return fault.Inputf("the policy is for %d locations, and the environment has %d", p.Action().Locations, action.Locations)
	}
	theirs, err := model.NewSpaces(observation, action)
	if err != nil {
		return err
	}
	samePlace := func(a, b model.Part) bool { return slices.Equal(a.Path, b.Path) }
	if a.translate != nil || !slices.EqualFunc(p.Actor.Spaces.Parts, theirs.Parts, samePlace) {
		return fault.Inputf("the policy is for an observation with other features, or the same in another order")
	}
	return nil
}

// some shows the first few of a list of names.
func some(names []string) string {
	const shown = 3
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > shown:
		return fmt.Sprintf("%q and %d more", names[:shown], len(names)-shown)
	}
	return fmt.Sprintf("%q", names)
}

func (p *Policy) check() error {
	if err := p.checkWorld(); err != nil {
		return err
	}
	if !p.Actor.Arch.Head.Acts() && p.World == nil {
		return fmt.Errorf("a %s head chooses no action", p.Actor.Arch.Head)
	}
	for name, n := range p.Networks {
		if name == actorName || n.Spaces != p.Actor.Spaces && !reflect.DeepEqual(n.Spaces, p.Actor.Spaces) {
			return fmt.Errorf("network %q has the actor's name, or other spaces", name)
		}
	}
	for name, n := range p.Networks {
		if len(n.Arch.Tasks) > 0 && !slices.Equal(n.Arch.Tasks, p.Heads()) {
			return fmt.Errorf("network %q has heads for other tasks than the actor", name)
		}
	}
	if err := p.checkCandidates(); err != nil {
		return err
	}
	return p.Scalers.Check(p.Actor.Spaces)
}
