package target_test

import (
	"context"
	"crypto/md5"
	"fmt"
	"log"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// text is a state that gets cheaper as pairs of equal letters are cancelled.
type text string

func (t text) Moves(context.Context) (moves []target.Move, _ error) {
	for c := 'a'; c <= 'z'; c++ {
		if strings.Contains(string(t), string(c)+string(c)) {
			moves = append(moves, target.Move{Name: "cancel", Site: string(c)})
		}
	}
	return moves, nil
}

func (t text) Apply(_ context.Context, m target.Move) (target.State, error) {
	before, after, found := strings.Cut(string(t), m.Site+m.Site)
	if !found {
		return nil, target.ErrNotApplicable
	}
	return text(before + after), nil
}

func (t text) Cost(context.Context) (target.Cost, error) {
	return target.Cost{Objective: float64(len(t) + 1)}, nil
}

func (t text) Observe(context.Context, string) (env.Observation, error) {
	return env.Observation{Text: string(t)}, nil
}

func (t text) Hash() target.Digest { return md5.Sum([]byte(t)) }

// Five methods and a description make an environment with masks, fork and undo.
func ExampleNewEnv() {
	ctx := context.Background()
	e, err := target.NewEnv(target.EnvConfig{
		Load: func(_ context.Context, start env.Start) (target.State, string, error) {
			return text(start.Task), start.Task, nil
		},
		Actions: []string{"cancel"}, Locations: 26,
		Observations: []env.Space{{Name: "text", Kind: env.KindText}}, Observation: "text",
		Reward: "objective",
	})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	step, err := e.Reset(ctx, env.Start{Task: "abbaccd"})
	for err == nil && !step.Done() {
		choices := step.Mask.Locations[0]
		step, err = e.Step(ctx, env.Action{Index: 0, Location: choices - 1})
		fmt.Println(choices, strconv.Quote(step.Observation.Text), step.Reward)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(e.Path())
	// Output:
	// 2 "abbad" 0.25
	// 1 "aad" 0.25
	// 1 "d" 0.25
	// [cancel at c cancel at b cancel at a]
}
