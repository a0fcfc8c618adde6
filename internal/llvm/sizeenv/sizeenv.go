// Package sizeenv presents the size target as the environment llvm-size-v0: the
// moves of `burnish optimize FILE.c`, rewarded in bytes of a real object. It knows
// no learner, and leaves episodes to the adapter in package target.
package sizeenv

import (
	"context"
	"errors"
	"math"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/objective"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/target"
)

// Name is the environment's.
const Name = "llvm-size-v0"

// percentReward is the default: bytes would let the largest program outweigh all others.
const percentReward = "percent"

// Entry registers the environment.
func Entry() env.Entry {
	return env.Entry{
		Name: Name,
		Help: "make an object file smaller than clang -Oz does, with the moves of `burnish optimize`",
		Options: []env.Option{
			{Name: "task", Default: corpus.Default, Help: "the program when a reset names none: a URI, a .c, .cpp, .ll or .bc file, or a dataset to draw from"},
			{Name: "observation", Default: size.GraphObservation, Help: "the observation of every step, or none"},
			{Name: "reward", Default: percentReward, Help: "the reward of every step, or none"},
			{Name: "relabel", Default: "false", Help: "each step also tells its reward for the other objective, bytes or instructions, for sharing data"},
			{Name: "clang", Help: "the compiler"},
			{Name: "flags", Help: "compiler flags, quoted as in a shell; -Oz is added"},
			{Name: "only-gains", Default: "false", Help: "take back a move that saves nothing, as a search does, so that it costs a step and no reward"},
			{Name: "max-steps", Default: "32", Help: "the number of actions after which an episode is truncated; 0 is no limit"},
			{Name: "keep-open", Default: "64", Help: "the number of programs whose baseline is remembered"},
			{Name: "worker", Help: "a burnish binary for the workers to run, in place of this program"},
		},
		New: build,
	}
}

// Config gives the spaces and rewards that the environment has by default, and no Load.
func Config() target.EnvConfig {
	return target.EnvConfig{
		Actions: size.Actions(), Locations: size.MostSites, Stop: "stop",
		Observations: size.Observations(), Observation: size.GraphObservation,
		Rewards: []target.Reward{
			{Name: percentReward, Help: "the fall in the object's stored bytes, in percent of those of clang -Oz", Cost: bytes, Scale: hundredth(bytes)},
			{Name: "bytes", Help: "the fall in the object's stored bytes", Cost: bytes},
			{Name: objective.Instructions, Help: "the fall in the IR's instructions, in percent of those after -Oz", Cost: instructions, Scale: hundredth(instructions)},
		},
		Reward: percentReward, Metrics: true, Deterministic: true,
	}
}

// measure is what a reward is the fall in.
type measure = func(context.Context, target.State) (float64, error)

func bytes(ctx context.Context, s target.State) (float64, error) {
	cost, err := s.Cost(ctx)
	return cost.Objective, err
}

func instructions(ctx context.Context, s target.State) (float64, error) {
	n, err := s.(counter).Instructions(ctx)
	return float64(max(n, 1)), err
}

// counter is a state of this environment.
type counter interface {
	target.State
	objective.State
	Instructions(context.Context) (int, error)
}

func hundredth(of measure) measure {
	return func(ctx context.Context, first target.State) (float64, error) {
		whole, err := of(ctx, first)
		return whole / 100, err
	}
}

// RewardScale is the default reward for a fall of 1 in the objective.
func RewardScale(start target.Cost) float64 { return 100 / start.Objective }

// AsEnv turns a search's state into the environment's.
func AsEnv(s target.State) target.State { return size.Player{State: s.(*size.State)} }

func build(ctx context.Context, o env.Options) (env.Env, error) {
	flags, flagsErr := shellquote.Split(o["flags"])
	if flagsErr != nil {
		flagsErr = fault.Inputf("option flags=%q: %w", o["flags"], flagsErr)
	}
	maxSteps, stepsErr := o.Int("max-steps", 0, math.MaxInt32)
	keepOpen, keepErr := o.Int("keep-open", 1, 1<<16)
	onlyGains, gainsErr := o.Bool("only-gains")
	relabel, relabelErr := o.Bool("relabel")
	if err := errors.Join(flagsErr, stepsErr, keepErr, gainsErr, relabelErr); err != nil {
		return nil, err
	}
	lowered, own, others := measure(bytes), objective.Bytes, map[string]string{objective.Instructions: objective.Instructions}
	if o["reward"] == objective.Instructions {
		lowered, own, others = instructions, objective.Instructions, map[string]string{objective.Bytes: percentReward}
	}
	if !relabel {
		others = nil
	}
	programs := newShelf(o, flags, keepOpen)
	programs.commons = proc.CommonsOf(ctx)
	config := Config()
	config.Load, config.Close = programs.load, programs.close
	if onlyGains {
		config.Load = func(ctx context.Context, start env.Start) (target.State, string, error) {
			first, task, err := programs.load(ctx, start)
			if err != nil {
				return nil, "", err
			}
			cost, err := lowered(ctx, first)
			return descent{first.(counter), lowered, cost}, task, err
		}
	}
	if config.Observation = o["observation"]; config.Observation == "none" {
		config.Observation = ""
	}
	if config.Reward = o["reward"]; config.Reward == "none" {
		config.Reward, config.Metrics = "", false
	}
	e, err := target.NewEnv(config)
	if err != nil {
		return nil, err
	}
	return env.TimeLimit(objective.Label(e, own, others), maxSteps), nil
}

// descent is a state at which only the moves that gain apply. An agent that pays
// for its losses learns to prefer moves that do nothing, which is no help to a search.
type descent struct {
	counter
	lowered measure
	cost    float64
}

func (d descent) Apply(ctx context.Context, m target.Move) (target.State, error) {
	next, err := d.counter.Apply(ctx, m)
	if err != nil {
		return nil, err
	}
	after, err := d.lowered(ctx, next)
	if err != nil {
		return nil, err
	}
	if after >= d.cost {
		return nil, target.ErrNotApplicable
	}
	return descent{next.(counter), d.lowered, after}, nil
}
