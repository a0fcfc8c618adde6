package episode_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
)

func Example() {
	ctx, dir := context.Background(), check(os.MkdirTemp("", "walk"))
	defer os.RemoveAll(dir)

	d := &episode.Dataset{Header: episode.Header{
		Observation: env.Space{Kind: env.KindScalar},
		Action:      env.Space{Kind: env.KindDiscrete, N: 2, Labels: []string{"left", "right"}},
	}}
	e := check(d.Begin(env.Start{Task: "hall"}, env.Step{}))
	if err := e.Append(env.Action{Index: 1}, env.Step{Observation: env.Observation{Scalar: 1}, Reward: 5, Terminated: true}); err != nil {
		log.Fatal(err)
	}
	d.Episodes = append(d.Episodes, e)
	if err := d.Save(ctx, dir); err != nil {
		log.Fatal(err)
	}

	r := check(episode.Open(dir))
	e = check(r.Episode(0))
	fmt.Println(e.Task, r.Action.Labels[e.Action(0).Index], e.Observation(1).Scalar, e.Return())
	// Output: hall right 1 5
}

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
