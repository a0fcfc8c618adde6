package learn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/combo"
	"github.com/burnish-rl/burnish/internal/nn"
)

const smallModels = "models=3 elites=2 model-hidden=32 model-steps=500 scaling=none unit-rewards=false "

// watched calls a function with each row of each batch that the model made.
func watched(c learn.Config, row func(b *learn.Batch, i int, now, next []float32)) learn.Config {
	c.Algorithm = adding(c.Algorithm, func(*learn.Learner) learn.Term {
		return learn.Term{Name: "watch", Loss: func(b *learn.Batch) nn.Var {
			for i := b.States.Rows / 2; i < b.States.Rows; i++ {
				row(b, i, b.Const(b.States.Vectors()).Row(i), b.Const(b.NextStates.Vectors()).Row(i))
			}
			return b.Tape.Scalar(0)
		}}
	})
	return c
}

// In a corridor of five cells, action 0 steps back and is illegal in the first. The last pays 1, and ends the episode.
func TestRolloutsFollowTheTrueMovesMasksAndEnds(t *testing.T) {
	cell := 0
	corridor := scripted(env.Space{Kind: env.KindDiscrete, N: 5}, twoChoices, func(_ uint64, t int, a env.Action) env.Step {
		if cell += 2*a.Index - 1; t == 0 {
			cell = 0
		}
		return env.Step{
			Observation: env.Observation{Ints: []int64{int64(cell)}}, Mask: env.Mask{Legal: []bool{cell > 0, true}},
			Reward: float64(cell / 4), Terminated: cell == 4,
		}
	})
	rows, wrong, back, continued := 0, 0, 0, 0
	c := configOf(combo.Algorithm(), nil, logged(corridor, 30, nil), 400, smallModels+"model-steps=1200 rollout-policy=uniform horizon=4 learning-rate=0.01 tau=0.1 gamma=0.8 alpha=0.1")
	result := train(t, watched(c, func(b *learn.Batch, i int, now, next []float32) {
		from, to := slices.Index(now, 1), slices.Index(next, 1)
		mayGoBack := b.NextStates.Mask == nil || b.NextStates.Mask[2*i]
		if rows++; to != from+2*int(b.Columns[i])-1 || (b.Discounts[i] == 0) != (to == 4) || mayGoBack != (to > 0) || math.Abs(float64(b.Rewards[i])-float64(to/4)) > 0.1 {
			wrong++
		}
		back += 1 - int(b.Columns[i])
		if i+2 < b.States.Rows && b.Discounts[i] > 0 && slices.Equal(b.Const(b.States.Vectors()).Row(i+2), next) {
			continued++
		}
	}))
	if wrong > rows/30 || back < rows/4 || continued < rows/2 {
		t.Errorf("of %d imagined steps, %d are wrong, %d go back, and %d are continued", rows, wrong, back, continued)
	}
	last := result.History[len(result.History)-1].Values
	for _, name := range []string{"model_error", "model_end_error", "model_mask_error"} {
		if value, ok := last[name]; !ok || value > 0.02 {
			t.Errorf("%s is %v (reported: %v)", name, value, ok)
		}
	}
	for cell := range int64(4) {
		if q := encode(result.Policy, result.Policy.Actor, env.Observation{Ints: []int64{cell}}, env.Mask{}).Q().Data(); cell > 0 && q[1] <= q[0] {
			t.Errorf("in cell %d the values are %v", cell, q)
		}
	}
}

// Half of the next state's variance is the action's, and half is chance.
func TestTheModelLearnsItsOwnNoise(t *testing.T) {
	noisy := scripted(oneFloat, lever, func(seed uint64, t int, a env.Action) env.Step {
		if t == 0 {
			return env.Step{Observation: at(0)}
		}
		push := float64(a.Floats[0]-4) / 2
		return env.Step{Observation: at(float32(push + (float64(seed%2)*2-1)/math.Sqrt(3))), Reward: push, Terminated: true}
	})
	var rows, squares float64
	c := configOf(combo.Algorithm(), nil, logged(noisy, 1500, nil), 300, smallModels+"learning-rate=0.01 actor-rate=0.01 alpha=0.1")
	result := train(t, watched(c, func(b *learn.Batch, i int, _, next []float32) {
		rows, squares = rows+1, squares+math.Pow(float64(next[0]-b.Actions[i]), 2)
	}))
	near(t, "the variance of the model's noise", squares/rows, 1.0/3, 0.07)
	near(t, "the held-out error, over the state and the reward", result.History[0].Values["model_error"], 0.25, 0.05)
	if got := meanReturn(result.Policy, noisy, 4); got < 0.4 {
		t.Errorf("the return is %v, where the data's is 0", got)
	}
}

func TestCOMBOResumesWithItsModel(t *testing.T) {
	for _, name := range []string{"CartPole-v1", "Pendulum-v1"} {
		resumes(t, configOf(combo.Algorithm(), nil, logged(task(name, env.Options{"max-steps": "20"}), 3, nil), 8, smallModels+"model-steps=5 penalized=model"))
	}
}

func TestCOMBORefusesWhatItCannotModel(t *testing.T) {
	refused(t, configOf(combo.Algorithm(), nil, logged(sides(), 9, nil), 1, ""), "use cql or scaled-ql")
	refused(t, configOf(combo.Algorithm(), nil, logged(marked(), 9, nil), 1, ""), "a graph or sites")
	refused(t, configOf(combo.Algorithm(), nil, logged(aim(), 4, nil), 1, ""), "at least 5 steps")
	refused(t, configOf(combo.Algorithm(), aim(), nil, 1, ""), "needs --data")
	refused(t, configOf(combo.Algorithm(), nil, logged(aim(), 9, nil), 1, "penalized=model data-share=1"), "lower --data-share")
}
