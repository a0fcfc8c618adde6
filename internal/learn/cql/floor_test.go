package cql

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

var box = env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{-1}, High: []float64{1}}

// batchOf has one state, in as many rows as there are returns.
func batchOf(t *testing.T, action env.Space, mask env.Mask, returns []float32) (*model.Spaces, *learn.Batch) {
	t.Helper()
	spaces, err := model.NewSpaces(box, action)
	if err != nil {
		t.Fatal(err)
	}
	states := model.NewStates(spaces)
	if err := states.Set(0, env.Observation{Floats: []float32{0}}, mask); err != nil {
		t.Fatal(err)
	}
	b := &learn.Batch{Tape: nn.NewTape(), Rand: rand.New(rand.NewPCG(1, 2)), Returns: returns, Columns: make([]int32, len(returns))}
	b.States.Gather(states, make([]int32, len(returns)), model.NewScalers(spaces, model.ScaleNone))
	return spaces, b
}

// The values are 0, 1, 3 and 9, of which the first is the logged action's and the last a masked one's.
func TestCalibratedPenaltyOfDiscreteActions(t *testing.T) {
	e := math.Exp
	all, above, previous := 1+e(1)+e(3), 2*e(2)+e(3), 1+e(2)+e(6)
	for name, c := range map[string]struct {
		rho        bool
		floor      float64
		loss       float64
		derivative []float64
	}{
		"a low floor is CQL": {false, -5, math.Log(all), []float64{1/all - 1, e(1) / all, e(3) / all, 0}},
		"two are below":      {false, 2, math.Log(above), []float64{-1, 0, e(3) / above, 0}},
		"all are below":      {false, 4, 4 + math.Log(3), []float64{-1, 0, 0, 0}},
		"rho":                {true, 2, (2 + 2*e(2) + 3*e(6)) / previous, []float64{-1, 0, e(6) / previous, 0}},
		"a running episode":  {false, math.NaN(), 0, []float64{0, 0, 0, 0}},
	} {
		spaces, b := batchOf(t, env.Space{Kind: env.KindDiscrete, N: 4}, env.Mask{Legal: []bool{true, true, true, false}}, []float32{float32(c.floor)})
		critic, _ := model.NewNetwork(spaces, model.Architecture{Head: model.QValues, Activation: "relu"}, nil)
		bias := critic.Params.Lookup("head.bias")
		copy(bias.Data, []float32{0, 1, 3, 9})
		p := Penalty{
			Gap:   func(_ *learn.Batch, pushed, taken nn.Var) nn.Var { return pushed.Sub(taken).Mean() },
			actor: critic, critics: []*model.Network{critic}, targets: []*model.Network{critic.Clone()}, alpha: 1, rho: c.rho, calibrated: true,
		}
		loss := p.loss(b)
		loss.Backward()
		same := func(got float32, want float64) bool { return math.Abs(float64(got)-want) < 1e-4 }
		if !same(loss.Item(), c.loss) || !slices.EqualFunc(bias.Grad, c.derivative, same) {
			t.Errorf("%s: the loss is %v with the gradient %v, want %.4f and %.4f", name, loss.Item(), bias.Grad, c.loss, c.derivative)
		}
	}
}

// The critic is Q(s, a) = 3a. Half of the samples are the policy's, so the floor holds in half of the integral.
func TestCalibratedSamplingEstimatesTheIntegralAndItsGradient(t *testing.T) {
	const floor, pieces = 2.5, 2000
	var integral, moment float64
	for i := range pieces {
		a := (float64(i)+0.5)*2/pieces - 1
		integral, moment = integral+(math.Exp(3*a)+math.Exp(max(3*a, floor)))/pieces, moment+a*math.Exp(3*a)/pieces
		if 3*a > floor {
			moment += a * math.Exp(3*a) / pieces
		}
	}
	for _, picks := range []int{0, 4} {
		spaces, b := batchOf(t, box, env.Mask{}, slices.Repeat([]float32{floor}, 500))
		critic, _ := model.NewNetwork(spaces, model.Architecture{Head: model.ActionValue, Activation: "relu"}, nil)
		p := Penalty{samples: 100, picks: picks, calibrated: true}
		p.actor, _ = model.NewNetwork(spaces, model.Architecture{Head: model.Squashed, Activation: "relu"}, nil)
		slope := critic.Params.Lookup("head.weight")
		slope.Data[1] = 3
		actions, logWeights := p.propose(b)
		pushed := p.sampled(b, critic, actions, logWeights).Mean()
		pushed.Backward()
		if value, gradient := float64(pushed.Item()), float64(slope.Grad[1]); math.Abs(value-math.Log(integral)) > 0.03 || math.Abs(gradient-moment/integral) > 0.03 {
			t.Errorf("%d picks: the estimate is %.3f and its gradient %.3f, want %.3f and %.3f", picks, value, gradient, math.Log(integral), moment/integral)
		}
	}
}
