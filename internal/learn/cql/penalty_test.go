package cql

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// The critic is Q(s, a) = 3a, for which log ∫ exp Q is log(2·sinh(3)/3), and its derivative by the 3 is coth 3 − 1/3.
func TestSamplingEstimatesTheIntegralAndItsGradient(t *testing.T) {
	box := env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{-1}, High: []float64{1}}
	spaces, err := model.NewSpaces(box, box)
	if err != nil {
		t.Fatal(err)
	}
	states := model.NewStates(spaces)
	if err := states.Set(0, env.Observation{Floats: []float32{0}}, env.Mask{}); err != nil {
		t.Fatal(err)
	}
	for _, p := range []Penalty{{samples: 100}, {samples: 100, picks: 2}, {samples: 100, picks: 2, next: true}} {
		critic, _ := model.NewNetwork(spaces, model.Architecture{Head: model.ActionValue, Activation: "relu"}, nil)
		p.actor, _ = model.NewNetwork(spaces, model.Architecture{Head: model.Squashed, Activation: "relu"}, nil)
		slope := critic.Params.Lookup("head.weight")
		slope.Data[1] = 3
		b := &learn.Batch{Tape: nn.NewTape(), Rand: rand.New(rand.NewPCG(1, 2))}
		b.States.Gather(states, make([]int32, 500), model.NewScalers(spaces, model.ScaleNone))
		b.NextStates = b.States
		actions, logWeights := p.propose(b)
		pushed := p.sampled(b, critic, actions, logWeights).Mean()
		pushed.Backward()
		if value, gradient := float64(pushed.Item()), float64(slope.Grad[1]); math.Abs(value-math.Log(2*math.Sinh(3)/3)) > 0.03 || math.Abs(gradient-(1/math.Tanh(3)-1.0/3)) > 0.03 {
			t.Errorf("%d picks, next %t: the estimate is %.3f, and its gradient %.3f", p.picks, p.next, value, gradient)
		}
	}
}
