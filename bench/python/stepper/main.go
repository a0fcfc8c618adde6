// Command stepper is the Go side of `make bench-python` and `make soak-python`. Each line of
// standard input is a JSON list of episodes, which it plays and answers with one line.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
)

type episode struct {
	Seed    uint64 `json:"seed"`
	Actions []int  `json:"actions"`
}

// played leaves the resets out of Seconds, and has each episode's last observation.
type played struct {
	Seconds      float64   `json:"seconds"`
	Returns      []float64 `json:"returns"`
	Observations []any     `json:"observations"`
}

func main() {
	burnish.WorkerMain()
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "stepper:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	var options env.Options
	if len(args) != 2 || json.Unmarshal([]byte(args[1]), &options) != nil {
		return errors.New("give an environment's name, and its options as a JSON object")
	}
	e, err := burnish.Make(ctx, args[0], options)
	if err != nil {
		return err
	}
	defer e.Close()
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var episodes []episode
		if err := in.Decode(&episodes); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var result played
		for _, next := range episodes {
			if err := result.play(ctx, e, next); err != nil {
				return err
			}
		}
		if err := out.Encode(result); err != nil {
			return err
		}
	}
}

func (p *played) play(ctx context.Context, e env.Env, next episode) error {
	step, err := e.Reset(ctx, env.Start{Seed: next.Seed})
	if err != nil {
		return err
	}
	start, total := time.Now(), 0.0
	for _, index := range next.Actions {
		if step, err = e.Step(ctx, env.Action{Index: index}); err != nil {
			return err
		}
		total += step.Reward
	}
	p.Seconds += time.Since(start).Seconds()
	p.Returns = append(p.Returns, total)
	if last := step.Clone().Observation; last.Ints != nil {
		p.Observations = append(p.Observations, last.Ints)
	} else {
		p.Observations = append(p.Observations, last.Floats)
	}
	return nil
}
