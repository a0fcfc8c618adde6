package irenv

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/target"
)

// ErrNotLLVM is the error for an environment whose states are not this package's.
var ErrNotLLVM = fault.Inputf("the environment is not one of LLVM's")

// StateOf returns the current state of an environment, beneath any wrappers.
func StateOf(e env.Env) (*State, error) {
	bare, ok := env.As[*target.Env](e)
	if !ok {
		return nil, ErrNotLLVM
	}
	switch s := bare.State().(type) {
	case nil:
		return nil, env.ErrNoEpisode
	case *State:
		return s, nil
	}
	return nil, ErrNotLLVM
}

// Claim is an episode as a results file states it.
type Claim struct {
	Benchmark, CommandLine string
	// Reward is the return, or nil if it is not known.
	Reward *float64
}

// ClaimOf describes an environment's episode so far.
func ClaimOf(ctx context.Context, e env.Env) (Claim, error) {
	s, err := StateOf(e)
	if err != nil {
		return Claim{}, err
	}
	c := Claim{Benchmark: s.Program(), CommandLine: s.CommandLine()}
	if name := ownReward(e); name != "" {
		sum, err := s.Return(ctx, name)
		if err != nil {
			return Claim{}, err
		}
		c.Reward = &sum
	}
	return c, nil
}

// ownReward names the reward of an LLVM environment before any wrapper has mapped it.
func ownReward(e env.Env) string {
	bare, _ := env.As[*target.Env](e)
	return bare.Spec().Reward.Name
}

// Validation is what a replay of a Claim found.
type Validation struct {
	// State is nil if the replay failed, and Return also if the environment has no reward.
	State  *State
	Return *float64

	RewardChecked, BehaviourChecked    bool
	ReplayErr, RewardErr, BehaviourErr error
}

// Validate replays a claim with the compiler and the reward of an environment, whose own
// episode stays as it is, so several goroutines may share it. The error is for an unknown
// program or pass, and for a check that could not be made.
func Validate(ctx context.Context, e env.Env, c Claim) (v Validation, err error) {
	if c.Benchmark == "" || corpus.IsDataset(c.Benchmark) {
		return v, fault.Inputf("the saved state's benchmark is %q; it must name one program", c.Benchmark)
	}
	first, err := firstState(ctx, e, c.Benchmark)
	if err != nil {
		return v, err
	}
	s, err := first.Replay(ctx, c.CommandLine)
	if errors.Is(err, fault.ErrInput) || ctx.Err() != nil {
		return v, errors.Join(err, ctx.Err())
	} else if err != nil {
		return Validation{ReplayErr: err}, nil
	}
	v.State = s
	if name := ownReward(e); name != "" {
		sum, err := s.Return(ctx, name)
		if err != nil {
			return v, err
		}
		v.Return, v.RewardChecked = &sum, c.Reward != nil
		if v.RewardChecked && !SameReturn(sum, *c.Reward) {
			v.RewardErr = fmt.Errorf("the state claims a return of %v in %s, and the replay gives %v", *c.Reward, name, sum)
		}
	}
	if !s.Runnable() {
		return v, nil
	}
	if err = s.CheckBehaviour(ctx); err == nil || errors.Is(err, ErrMiscompiled) {
		v.BehaviourChecked, v.BehaviourErr, err = true, err, nil
	}
	return v, err
}

// SameReturn has CompilerGym's tolerances. Neither NaN nor infinity is within them.
func SameReturn(replayed, claimed float64) bool {
	return math.Abs(replayed-claimed) <= max(1e-5*math.Abs(replayed), 1e-10)
}

// firstState resets a fork. The state stays usable, since e keeps the workers open.
func firstState(ctx context.Context, e env.Env, task string) (*State, error) {
	bare, ok := env.As[*target.Env](e)
	if !ok {
		return nil, ErrNotLLVM
	}
	fork, err := bare.Fork(ctx)
	if err != nil {
		return nil, err
	}
	defer fork.Close()
	if _, err := fork.Reset(ctx, env.Start{Task: task}); err != nil {
		return nil, err
	}
	return StateOf(fork)
}
