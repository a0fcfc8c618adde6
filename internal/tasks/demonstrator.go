package tasks

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	// effort is the size of a Demonstrator's actions, short of the bounds so that its noise is seldom clipped.
	effort = 0.75
	// tremor is the standard deviation of that noise.
	tremor = 0.25
)

// Demonstrator is a script that does the tasks of Tabletop. It sees only the picture, as a learner does.
type Demonstrator struct {
	camera
	task   int
	action [3]float32
}

// Script is a policy that was programmed, not learned.
type Script interface {
	SetTask(name string) error
	Act(context.Context, env.Observation, env.Mask, *rand.Rand) (env.Action, error)
}

// NewDemonstrator returns the script of Tabletop or of the maze, and an input error for any other environment.
func NewDemonstrator(name string, spec *env.Spec) (Script, error) {
	if name == mazeName {
		return newPilot(spec), nil
	}
	if name != Tabletop {
		return nil, fault.Inputf("only %s and %s have a demonstrator; for %s, `burnish collect --quality expert` trains a teacher and logs its episodes", Tabletop, mazeName, name)
	}
	return &Demonstrator{camera: newCamera(spec.Observation.Shape[0])}, nil
}

// SetTask says which block goes to which bin.
func (d *Demonstrator) SetTask(name string) error {
	task := slices.Index(errands(), name)
	if task < 0 {
		return fault.Inputf("the demonstrator does not know the task %q", name)
	}
	d.task = task
	return nil
}

// Act adds noise unless random is nil. The action is valid until the next call.
func (d *Demonstrator) Act(_ context.Context, o env.Observation, _ env.Mask, random *rand.Rand) (env.Action, error) {
	block, bin := errand(d.task)
	hand, shade := d.find(o.Bytes, handChannel)
	goal, _ := d.find(o.Bytes, blockKinds[block].channel)
	holding, distance := shade > emptyShade*1.1, hand.distance(goal)
	closed := !holding && distance < effort*handSpeed+handReach/2
	if holding && distance < handReach/10 {
		goal, closed = bin, hand.distance(bin) > binRadius*2/3
	}
	gain := min(1/handSpeed, effort/hand.distance(goal))
	wanted := [3]float64{gain * (goal.x - hand.x), gain * (goal.y - hand.y), -effort}
	if closed {
		wanted[2] = effort
	}
	for i, x := range wanted {
		if random != nil {
			x += tremor * random.NormFloat64()
		}
		d.action[i] = float32(clamp(x, -1, 1))
	}
	return env.Action{Floats: d.action[:]}, nil
}
