package burnish

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/proc"
)

// llvmEnvs are CompilerGym's environments. They differ only in the defaults of two options.
func llvmEnvs() []env.Entry {
	const instructions, bytes = "IrInstructionCountOz", "ObjectTextSizeOz"
	return []env.Entry{
		llvmEnv("llvm-v0", "none", "none", "choose LLVM's passes one at a time, as in CompilerGym"),
		llvmEnv("llvm-ic-v0", "none", instructions, "llvm-v0, rewarded for fewer instructions"),
		llvmEnv("llvm-autophase-ic-v0", "Autophase", instructions, "llvm-ic-v0, observing Autophase's 56 features"),
		llvmEnv("llvm-ir-ic-v0", "Ir", instructions, "llvm-ic-v0, observing the IR as text"),
		llvmEnv("llvm-codesize-v0", "none", bytes, "llvm-v0, rewarded for a smaller object file"),
		llvmEnv("llvm-autophase-codesize-v0", "Autophase", bytes, "llvm-codesize-v0, observing Autophase's 56 features"),
		llvmEnv("llvm-ir-codesize-v0", "Ir", bytes, "llvm-codesize-v0, observing the IR as text"),
	}
}

func llvmEnv(name, observation, reward, help string) env.Entry {
	return env.Entry{
		Name: name, Help: help, New: newLLVMEnv,
		StepLimit: 45, // no action ends an episode
		Options: []env.Option{
			{Name: "task", Default: corpus.Default, Help: "the program when a reset names none: a URI, a .c, .cpp, .ll or .bc file, or a dataset to draw from"},
			{Name: "observation", Default: observation, Help: "the observation of every step, or none"},
			{Name: "reward", Default: reward, Help: "the reward of every step, or none"},
			{Name: "clang", Help: "the compiler, whose libLLVM runs the passes"},
			{Name: "flags", Help: "compiler flags for sources, quoted as in a shell"},
			{Name: "runnable", Default: "false", Help: "your own files are whole programs, which may be linked and run"},
			{Name: "link-flags", Help: "the flags that link such a program"},
			{Name: "args", Help: "the arguments that it is run with, in an empty folder"},
			{Name: "runs", Default: "1", Help: "the number of runs that Runtime times"},
			{Name: "warmups", Default: "0", Help: "the number of runs before those"},
			{Name: "pass-limit", Default: irenv.DefaultLimit.String(), Help: "the time after which a pass is given up"},
			{Name: "cache", Default: "true", Help: "remember the results of steps that have been taken before"},
			{Name: "worker", Help: "a burnish binary for the workers to run, in place of this program"},
		},
	}
}

func newLLVMEnv(ctx context.Context, o env.Options) (env.Env, error) {
	var errs []error
	words := func(name string) []string {
		list, err := shellquote.Split(o[name])
		if err != nil {
			errs = append(errs, fault.Inputf("option %s=%q: %w", name, o[name], err))
		}
		return list
	}
	chosen := func(name string) string {
		if o[name] == "none" {
			return ""
		}
		return o[name]
	}
	runs, runsErr := o.Int("runs", 1, math.MaxInt16)
	warmups, warmupsErr := o.Int("warmups", 0, math.MaxInt16)
	cache, cacheErr := o.Bool("cache")
	runnable, runnableErr := o.Bool("runnable")
	limit, err := time.ParseDuration(o["pass-limit"])
	if err != nil || limit <= 0 {
		errs = append(errs, fault.Inputf("option pass-limit=%q: give a time such as 30s", o["pass-limit"]))
	}
	options := irenv.Options{
		Clang: o["clang"], Worker: o["worker"], Task: o["task"], Flags: words("flags"),
		Runs: runs, Warmups: warmups, Limit: limit, NoCache: !cache, Commons: proc.CommonsOf(ctx),
	}
	if run := (corpus.Run{LinkFlags: words("link-flags"), Args: words("args")}); runnable || len(run.LinkFlags)+len(run.Args) > 0 {
		options.Run = &run
	}
	if err := errors.Join(append(errs, runsErr, warmupsErr, cacheErr, runnableErr)...); err != nil {
		return nil, err
	}
	engine := irenv.New(options)
	e, err := engine.Env(chosen("observation"), chosen("reward"))
	if err != nil {
		_ = engine.Close()
		return nil, err
	}
	return e, nil
}

// WriteBitcode writes the current module of an LLVM environment to a file, whole or not at all.
// It refuses the file that the episode started from.
func WriteBitcode(ctx context.Context, e env.Env, path string) error {
	s, err := irenv.StateOf(e)
	if err != nil {
		return err
	}
	return s.WriteBitcode(ctx, path)
}

// LLVMState is an episode of an LLVM environment, in the columns of CompilerGym's result files.
type LLVMState struct {
	Benchmark string `json:"benchmark"`
	// CommandLine is the observation of that name, or CompilerGym's "opt -sroa -gvn input.bc -o output.bc".
	CommandLine string `json:"commandline"`
	// Reward is the sum of the environment's reward, before any env.MapReward, or nil if it has none.
	Reward *float64 `json:"reward"`
}

// SaveLLVMState describes the episode of an LLVM environment so far.
func SaveLLVMState(ctx context.Context, e env.Env) (LLVMState, error) {
	claim, err := irenv.ClaimOf(ctx, e)
	return LLVMState(claim), err
}

// LLVMValidation says what ValidateLLVMState checked, and what it found. A state is valid if no error is set.
type LLVMValidation struct {
	// RewardChecked needs a reward in both the state and the environment, and
	// BehaviourChecked a program that can run. Both need the replay to succeed.
	RewardChecked, BehaviourChecked    bool
	ReplayErr, RewardErr, BehaviourErr error
}

// Err joins the errors.
func (v LLVMValidation) Err() error { return errors.Join(v.ReplayErr, v.RewardErr, v.BehaviourErr) }

// ValidateLLVMState replays a saved state with the compiler and the reward of an LLVM
// environment, whose own episode stays as it is. It compares the reward, and the
// program's output with that before any pass. The error is for a state that names
// an unknown program or pass, and for a check that could not be made.
func ValidateLLVMState(ctx context.Context, e env.Env, saved LLVMState) (v LLVMValidation, err error) {
	found, err := irenv.Validate(ctx, e, irenv.Claim(saved))
	return LLVMValidation{found.RewardChecked, found.BehaviourChecked, found.ReplayErr, found.RewardErr, found.BehaviourErr}, err
}
