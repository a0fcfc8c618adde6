// Package rollout plays a policy for a number of episodes, to judge it or to log
// them. It learns nothing, and knows no policy's format.
//
// An episode depends only on the seed and its own number, so any number of
// threads gives the same result, and a longer run begins with a shorter one.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/objective"
)

// Agent draws an action with the generator, or given none takes the one that it rates best.
type Agent interface {
	Act(context.Context, env.Observation, env.Mask, *rand.Rand) (env.Action, error)
}

// headed is an Agent that may have a head for each task.
type headed interface{ SetTask(name string) error }

// recurrent is an Agent that may remember the actions that it has chosen since Reset.
type recurrent interface{ Reset() }

func forget(a Agent) {
	if a, ok := a.(recurrent); ok {
		a.Reset()
	}
}

// Player is what one thread plays with. A nil Agent takes legal actions at random.
type Player struct {
	Env   env.Env
	Agent Agent
}

// Config says what to play.
type Config struct {
	// First is the first thread's player, whose environment stays open.
	// More, if set, makes one like it for each further thread.
	First Player
	More  func(context.Context) (Player, error)
	// Tasks are taken in turn. With none, the environment chooses.
	Tasks []string
	// Env is the environment's name, which chooses an agent's head in an episode that names no task.
	Env string

	// Sample makes the agent draw its actions.
	Sample bool
	// Epsilon is the share of an agent's actions that random ones replace.
	Epsilon float64

	// Episodes are numbered from Before, so that one run can go on from another.
	Episodes, Before int
	Seed             uint64
	// Threads is the most episodes to play at once. Zero means one for each core.
	Threads int
	// Log, if set, is the header with which each episode is logged in full.
	Log *episode.Header
	// Trails asks for each episode's Trail, of an environment that has the RecipeObservation.
	Trails bool
}

// Played is one finished episode.
type Played struct {
	Task      string
	Seed      uint64
	Return    float64
	Steps     int
	Truncated bool
	// NoEffect and Failed count steps.
	NoEffect, Failed int
	// Log is nil unless Config.Log is set.
	Log *episode.Episode
	// Trail is zero unless Config.Trails is set.
	Trail Trail
}

// These keep the actions' random numbers apart from those that an environment draws from the same seed.
const (
	episodeStream = iota + 0x726f6c6c
	actionStream
)

// Start returns the start of episode i. Runs with neighbouring seeds share no
// episode, and the seeds stay below 2³², where those of training begin.
func (c *Config) Start(i int) env.Start {
	first := uint32(rand.NewPCG(c.Seed, episodeStream).Uint64())
	s := env.Start{Seed: uint64(first + uint32(i))}
	if len(c.Tasks) > 0 {
		s.Task = c.Tasks[i%len(c.Tasks)]
	}
	return s
}

// play plays episode i to its end.
func (c *Config) play(ctx context.Context, player Player, i int) (p Played, err error) {
	i += c.Before
	start := c.Start(i)
	step, err := player.Env.Reset(ctx, start)
	if err != nil {
		return p, err
	}
	p = Played{Task: step.Info.Task, Seed: start.Seed}
	if p.Task == "" {
		p.Task = start.Task
	}
	if agent, ok := player.Agent.(headed); ok {
		if err := agent.SetTask(cmp.Or(objective.Named(step.Info), p.Task, c.Env)); err != nil {
			return p, err
		}
	}
	if c.Log != nil {
		if p.Log, err = c.Log.Begin(start, step); err != nil {
			return p, fmt.Errorf("episode %d: %w", i, err)
		}
	}
	forget(player.Agent)
	random := rand.New(rand.NewPCG(start.Seed, actionStream))
	for {
		if c.Trails {
			err = p.Trail.follow(ctx, player.Env, step, &p)
		}
		if err == nil && step.Done() {
			break
		} else if err == nil {
			step, err = c.advance(ctx, player, step, random, &p)
		}
		if err != nil {
			return p, fmt.Errorf("episode %d, step %d: %w", i, p.Steps, err)
		}
	}
	p.Truncated = !step.Terminated
	return p, nil
}

var errReward = errors.New("the environment gave a reward that is not a finite number")

// advance takes one step, and adds it to p.
func (c *Config) advance(ctx context.Context, player Player, last env.Step, random *rand.Rand, p *Played) (step env.Step, err error) {
	if err := ctx.Err(); err != nil { // a fast environment need not look
		return step, err
	}
	e := player.Env
	var action env.Action
	switch {
	case player.Agent == nil || c.Epsilon > 0 && random.Float64() < c.Epsilon:
		action = e.Spec().Action.Sample(random, last.Mask)
		forget(player.Agent) // its memory would have a gap
	case c.Sample:
		action, err = player.Agent.Act(ctx, last.Observation, last.Mask, random)
	default:
		action, err = player.Agent.Act(ctx, last.Observation, last.Mask, nil)
	}
	if err != nil {
		return step, err
	}
	if step, err = e.Step(ctx, action); err != nil {
		return step, err
	}
	// A dead end is the end, as it is in training.
	if space := &e.Spec().Action; model.CheckMask(space, step.Mask) == nil && model.Stuck(space, step.Mask) {
		step.Terminated = true
	}
	return step, p.Add(e.Spec(), action, step)
}

// Add counts a step of an environment with this spec, and logs it if the episode has a Log.
func (p *Played) Add(spec *env.Spec, action env.Action, step env.Step) (err error) {
	switch {
	case math.IsNaN(step.Reward) || math.IsInf(step.Reward, 0):
		err = errReward
	case p.Log != nil && spec.Reward == env.Reward{}:
		err = p.Log.AppendUnrewarded(action, step)
	case p.Log != nil:
		err = p.Log.Append(action, step)
	}
	if err != nil {
		return err
	}
	p.Return, p.Steps = p.Return+step.Reward, p.Steps+1
	if step.Info.Failure != nil {
		p.Failed++
	} else if step.Info.NoEffect {
		p.NoEffect++
	}
	return nil
}
