// Command runner lets one method optimize one ONNX model for the XFlowRL benchmark,
// and prints one JSON object.
//
//	runner search MODEL [flags]   a search of burnish optimize
//	runner play MODEL [flags]     a policy, or random actions, in onnx-v0
//	runner steps MODEL [flags]    the seconds of each random step of an environment
//	runner write MODEL [flags] RECIPE...   the model of each recipe
//
// burnish optimize verifies and times its result, and falls back on the original if
// it loses. This does neither, so that the judge sees what each method itself chose.
package main

import (
	"context"
	"errors"
	"flag"
	"time"

	"github.com/burnish-rl/burnish/bench/internal/oneshot"
	"github.com/burnish-rl/burnish/target"
)

type job struct {
	model, search, policy, env string
	shapes, recipes            []string
	evals, episodes            int
	budget                     time.Duration
	seed                       uint64
	began                      time.Time
}

// outcome is what a method found.
type outcome struct {
	// Bests holds each state that was the best so far, by the estimate of its time.
	Bests []found `json:"bests"`
	// First is the best state of an agent's first episode, and Last the one it ended in.
	First *found `json:"first,omitempty"`
	Last  *found `json:"last,omitempty"`
	// Metrics has those of each state that an agent measured.
	Metrics []map[string]float64 `json:"metrics,omitempty"`
	Evals   int                  `json:"evals"`
	Seconds float64              `json:"seconds"`
	Stop    string               `json:"stop,omitempty"`
}

type found struct {
	Evals int `json:"evals"`
	// Seconds is set in an agent's states only.
	Seconds float64       `json:"seconds,omitempty"`
	Moves   []target.Move `json:"moves"`
	// Cost is an estimate, as a share of the first state's.
	Cost float64 `json:"cost"`
}

func main() { oneshot.Main("runner", run) }

func run(ctx context.Context, args []string) (any, error) {
	commands := map[string]func(job, context.Context) (any, error){"search": job.runSearch, "play": job.play, "steps": job.timeSteps, "write": job.write}
	if len(args) < 2 || commands[args[0]] == nil {
		return nil, errors.New("give search, play, steps or write, and a model")
	}
	j, flags := job{model: args[1], began: time.Now()}, flag.NewFlagSet(args[0], flag.ExitOnError)
	flags.Func("shape", "an input's size, as NAME=1x3x224x224", func(s string) error { j.shapes = append(j.shapes, s); return nil })
	flags.StringVar(&j.search, "search", "", "the search's name")
	flags.StringVar(&j.policy, "policy", "", "a policy or a world model")
	flags.StringVar(&j.env, "env", "", "the environment whose steps are timed")
	flags.IntVar(&j.evals, "evals", 0, "the most evaluations, or the number of steps to time")
	flags.IntVar(&j.episodes, "episodes", 1, "the most episodes")
	flags.DurationVar(&j.budget, "budget", 0, "the time of a search, loading left out")
	flags.Uint64Var(&j.seed, "seed", 0, "fixes random actions")
	if err := flags.Parse(args[2:]); err != nil {
		return nil, err
	}
	j.recipes = flags.Args()
	return commands[args[0]](j, ctx)
}
