// Package tasks holds small environments on which a learner can be checked in
// seconds: classic control, tabular problems whose exact values are known, a
// maze, pixel games and a tabletop. It knows no learner. A step allocates nothing.
package tasks

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Entries lists every small task for a registry.
func Entries() []env.Entry {
	return slices.Concat(controlEntries(), tabularEntries(), latticeEntries(), []env.Entry{mazeEntry(), tabletopEntry()}, gameEntries())
}

// A world is the rules of a task. The shell around it keeps env.Env's contract.
type world interface {
	// reset starts the task with that index. random has just been seeded with seed.
	reset(task int, seed uint64, random *rand.Rand)
	// step takes a legal action.
	step(a env.Action, random *rand.Rand) (reward float64, terminated bool)
	// show writes the observation, and the mask if there is one, reusing their memory.
	show(s *env.Step)
}

// A relabeller is a world that tells what its latest step earned in each of its tasks, as metrics.
type relabeller interface{ relabel() map[string]float64 }

// design is a world with its description.
type design struct {
	world               world
	action, observation env.Space
	reward              env.Reward
	// tasks names the goals or games, if there are several.
	tasks []string
}

// entry adds the options that all tasks share to one that build makes.
func entry(name, help string, limit int, options []env.Option, build func(env.Options) (design, error)) env.Entry {
	options = append(options, env.Option{Name: "max-steps", Default: strconv.Itoa(limit), Help: "actions before an episode is truncated; 0 is no limit"})
	return env.Entry{Name: name, Help: help, Options: options, New: func(_ context.Context, o env.Options) (env.Env, error) {
		limit, err := o.Int("max-steps", 0, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		d, err := build(o)
		if err != nil {
			return nil, err
		}
		s := &shell{name: name, world: d.world, tasks: d.tasks, task: o["task"], source: rand.NewPCG(0, 0)}
		s.random = rand.New(s.source)
		s.spec = env.Spec{Action: d.action, Observation: d.observation, Reward: d.reward, Deterministic: true}
		if s.tasks == nil {
			s.tasks = []string{name}
		}
		if _, err := s.find(env.Start{}); err != nil {
			return nil, err
		}
		return env.TimeLimit(s, limit), nil
	}}
}

// taskOption declares the option that fixes the task of episodes that name none.
func taskOption(what string) env.Option {
	return env.Option{Name: "task", Help: what + " when a reset names none; if empty, the seeds go round them all"}
}

// choice returns the index of an option's value among those that it may have.
func choice(o env.Options, name string, values ...string) (int, error) {
	i := slices.Index(values, o[name])
	if i < 0 {
		return 0, fault.Inputf("option %s=%q: %s", name, o[name], fault.Choices(o[name], values))
	}
	return i, nil
}

type shell struct {
	name  string
	spec  env.Spec
	world world
	tasks []string
	task  string

	source          *rand.PCG
	random          *rand.Rand
	last            env.Step
	running, closed bool
}

func (s *shell) Spec() *env.Spec { return &s.spec }

func (s *shell) Close() error {
	s.closed = true
	return nil
}

func (s *shell) find(start env.Start) (int, error) {
	name := cmp.Or(start.Task, s.task)
	if name == "" {
		return int(start.Seed % uint64(len(s.tasks))), nil
	}
	i := slices.Index(s.tasks, name)
	if i < 0 {
		return 0, fault.Inputf("%s has no task %q: %sit has %s", s.name, name, fault.Suggestion(name, s.tasks), strings.Join(s.tasks, ", "))
	}
	return i, nil
}

func (s *shell) Reset(_ context.Context, start env.Start) (env.Step, error) {
	if s.closed {
		return env.Step{}, env.ErrClosed
	}
	task, err := s.find(start)
	if err != nil {
		return env.Step{}, err
	}
	s.source.Seed(start.Seed, 0x7461736b73)
	s.world.reset(task, start.Seed, s.random)
	s.world.show(&s.last)
	s.last.Reward, s.last.Terminated, s.last.Info = 0, false, env.Info{Task: s.tasks[task]}
	s.running = true
	return s.last, nil
}

func (s *shell) Step(_ context.Context, a env.Action) (env.Step, error) {
	switch {
	case s.closed:
		return env.Step{}, env.ErrClosed
	case !s.running:
		return env.Step{}, env.ErrNoEpisode
	}
	if err := s.spec.Action.CheckAction(a); err != nil {
		return env.Step{}, err
	}
	illegal := !s.last.Mask.Allows(a)
	s.last.Reward, s.last.Info.Illegal, s.last.Info.NoEffect = 0, illegal, illegal
	if !illegal {
		s.last.Reward, s.last.Terminated = s.world.step(a, s.random)
		s.world.show(&s.last)
		s.running = !s.last.Terminated
		if r, ok := s.world.(relabeller); ok {
			s.last.Info.Metrics = r.relabel()
		}
	}
	return s.last, nil
}

func choices(labels ...string) env.Space {
	return env.Space{Kind: env.KindDiscrete, N: len(labels), Labels: labels}
}

// symmetric is a vector whose elements lie within ±high, rounded to float32 as its elements are.
func symmetric(labels []string, high ...float64) env.Space {
	s := env.Space{Kind: env.KindFloats, Shape: []int{len(labels)}, Labels: labels}
	for _, h := range high {
		h = float64(float32(h))
		s.Low, s.High = append(s.Low, -h), append(s.High, h)
	}
	return s
}

func showFloats(s *env.Step, values ...float64) {
	s.Observation.Floats = s.Observation.Floats[:0]
	for _, v := range values {
		s.Observation.Floats = append(s.Observation.Floats, float32(v))
	}
}

func clamp[T cmp.Ordered](v, low, high T) T { return min(max(v, low), high) }
