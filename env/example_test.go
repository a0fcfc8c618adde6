package env_test

import (
	"context"
	"fmt"
	"log"

	"github.com/burnish-rl/burnish/env"
)

// An episode that runs out of time is truncated, and not terminated.
func ExampleTimeLimit() {
	ctx := context.Background()
	e := env.TimeLimit(newCorridor(), 3)
	defer e.Close()

	total := 0.0
	step, err := e.Reset(ctx, env.Start{Seed: 1})
	for err == nil && !step.Done() {
		step, err = e.Step(ctx, env.Action{Index: stay})
		total += step.Reward
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(total, step.Terminated, step.Truncated)
	// Output: -3 false true
}

func ExampleCheck() {
	e := newCorridor()
	e.Spec().Observation.High[0] = 1 // wrong: it has six cells
	fmt.Println(env.Check(context.Background(), e, env.CheckOptions{Seed: 2}))
	// Output: the episode of seed 2: reset: observation: element 0 is 2, above 1
}
