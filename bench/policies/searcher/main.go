// Command searcher runs the searches of `burnish optimize` on one ONNX model, without
// the checks that follow them, and prints JSON.
//
//	searcher search MODEL [flags] METHOD...   each method's best states, all costed by one meter
//	searcher cost MODEL [flags] RECIPES.json  the estimated time of each list of moves
//
// A method is a search's name, and after "=" a policy's file if one guides it. Two more are
// greedy with a policy read in another way: "values" takes Q-values for forecasts, and
// "list" reads from a forecast only how often a move gains and loses.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"time"

	"github.com/burnish-rl/burnish/bench/internal/oneshot"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

type job struct {
	model   string
	options onnx.Options
	evals   int
	budget  time.Duration
	record  bool
	words   []string
	began   time.Time
}

func main() { oneshot.Main("searcher", run) }

func run(ctx context.Context, args []string) (any, error) {
	commands := map[string]func(job, context.Context, *onnx.Target) (any, error){"search": job.searchAll, "cost": job.cost}
	if len(args) < 3 || commands[args[0]] == nil {
		return nil, errors.New("give search or cost, a model, and methods or a file of recipes")
	}
	j, flags := job{model: args[1], began: time.Now()}, flag.NewFlagSet(args[0], flag.ExitOnError)
	feed := &j.options.Feed
	flags.Func("shape", "an input's size, as NAME=1x3x224x224", func(s string) error { feed.Shapes = append(feed.Shapes, s); return nil })
	flags.Uint64Var(&feed.Seed, "seed", 0, "draws the inputs")
	flags.IntVar(&j.evals, "evals", 0, "the most evaluations of a method")
	flags.DurationVar(&j.budget, "budget", 0, "the time of a method, loading left out")
	flags.BoolVar(&j.record, "record", false, "put each search in the store")
	flags.BoolVar(&j.options.Remember, "remember", false, "keep the costs of states between runs")
	if err := flags.Parse(args[2:]); err != nil {
		return nil, err
	}
	j.words = flags.Args()
	t, err := onnx.Open(ctx, j.model, j.options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if _, err := t.Load(ctx); err != nil {
		return nil, err
	}
	if _, err := t.Baseline().Cost(ctx); err != nil {
		return nil, err
	}
	return commands[args[0]](j, ctx, t)
}

// cost gives each recipe's time as a share of the original's, and 1 for one that is ruled out.
func (j job) cost(ctx context.Context, t *onnx.Target) (any, error) {
	if len(j.words) != 1 {
		return nil, errors.New("give one file of recipes")
	}
	var recipes [][]target.Move
	text, err := os.ReadFile(j.words[0])
	if err == nil {
		err = json.Unmarshal(text, &recipes)
	}
	if err != nil {
		return nil, err
	}
	start, err := t.Baseline().Cost(ctx)
	if err != nil {
		return nil, err
	}
	costs := make([]float64, len(recipes))
	for i, moves := range recipes {
		state, _, err := search.Replay(ctx, t.Baseline(), moves)
		if err != nil {
			return nil, err
		}
		costs[i] = 1
		if cost, err := state.Cost(ctx); err == nil {
			costs[i] = cost.Objective / start.Objective
		}
	}
	return costs, nil
}
