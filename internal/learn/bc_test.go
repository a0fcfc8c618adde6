package learn_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// pulls logs one-step episodes that take these positions of the lever in turn.
func pulls(positions ...float32) []learn.Data {
	d := &episode.Dataset{Header: episode.Header{Observation: oneFloat, Action: lever}}
	for _, position := range positions {
		log := must(d.Begin(env.Start{}, env.Step{Observation: at(0)}))
		must(0, log.Append(env.Action{Floats: []float32{position}}, env.Step{Observation: at(0), Terminated: true}))
		d.Episodes = append(d.Episodes, log)
	}
	return []learn.Data{{Name: "log", Dataset: d}}
}

func TestCloningTakesTheMeanActionAlsoAtABound(t *testing.T) {
	for squash, head := range map[string]model.Head{"true": model.Squashed, "false": model.Gaussian} {
		c := offline("bc", pulls(6, 6, 6, 4), 600, "learning-rate=0.03 batch-size=64 squash="+squash)
		p := train(t, c).Policy
		action := must(must(p.Bind(oneFloat, lever)).Act(at(0), env.Mask{}, nil))
		near(t, "the action", float64(action.Floats[0]), 5.5, 0.1)
		c = offline("bc", c.Data, 1, "")
		if c.From = p; p.Actor.Arch.Head != head || train(t, c).Policy.Actor.Arch.Head != head {
			t.Errorf("with squash=%s, the head is not %s before and after fine-tuning", squash, head)
		}
	}
}

func TestCloningSamplesAsWidelyAsTheLog(t *testing.T) {
	p := train(t, offline("bc", pulls(3.8, 4.2), 1000, "learning-rate=0.03 batch-size=64")).Policy
	agent, rng, squares := must(p.Bind(oneFloat, lever)), rand.New(rand.NewPCG(1, 2)), 0.0
	for range 1000 {
		squares += math.Pow(float64(must(agent.Act(at(0), env.Mask{}, rng)).Floats[0]-4), 2)
	}
	near(t, "the deviation", math.Sqrt(squares/1000), 0.2, 0.03)
}
