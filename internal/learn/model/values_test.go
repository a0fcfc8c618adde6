package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/nn"
)

func TestAWideStateIsSharedByItsActions(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 0))
	observation, action := env.Space{Kind: env.KindFloats, Shape: []int{80}}, modeltest.Actions()["continuous"]
	net, scalers := modeltest.Network(t, observation, action, model.ActionValue, rng)
	states, size := model.NewStates(net.Spaces), net.Spaces.ActionSize()
	for slot := range 2 {
		o, mask := modeltest.Draw(observation, action, rng)
		if err := states.Set(slot, o, mask); err != nil {
			t.Fatal(err)
		}
	}
	actions := make([]float32, 6*size)
	for i := range actions {
		actions[i] = rng.Float32()
	}
	// run gives the values, and then the gradients of their sum.
	run := func(slots ...int32) []float32 {
		var b model.Batch
		b.Gather(states, slots, scalers)
		tape := nn.NewTape()
		net.Params.ZeroGrad()
		q, _ := net.Encode(tape, &b).ActionValue(tape.Const(6, size, actions))
		all := slices.Clone(q.Data())
		q.Sum().Backward()
		for _, p := range net.Params.All() {
			all = append(all, p.Grad...)
		}
		return all
	}
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4*(1+math.Abs(float64(b))) }
	if !slices.EqualFunc(run(0, 1), run(0, 0, 0, 1, 1, 1), near) {
		t.Error("the values or their gradients differ from those of repeated states")
	}
}
