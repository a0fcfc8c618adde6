package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/nn"
)

// toldCritic has all of PTR's parts, and a batch of one picture under each of its two tasks.
func toldCritic(t *testing.T) (*model.Network, *model.Batch) {
	rng := rand.New(rand.NewPCG(1, 2))
	spaces, err := model.NewSpaces(modeltest.Observations()["image"], modeltest.Actions()["continuous"])
	if err != nil {
		t.Fatal(err)
	}
	net, err := model.NewNetwork(spaces, model.Architecture{
		Head: model.ActionValue, Hidden: []int{8, 8}, Activation: "tanh", Tasks: []string{"a", "b"}, TaskInput: true, ActionLayers: true,
		ResNet: &model.ResNet{Stem: model.DefaultStem(spaces, 4), Widths: []int{4}, Blocks: 1, GroupSize: 2, Maps: 3},
	}, rng)
	if err != nil {
		t.Fatal(err)
	}
	states, batch := model.NewStates(spaces), new(model.Batch)
	o, m := modeltest.Draw(spaces.Observation, spaces.Action, rng)
	for slot := range 2 {
		if err := states.Set(slot, o, m); err != nil {
			t.Fatal(err)
		}
		states.SetTask(slot, int32(slot))
	}
	batch.Gather(states, []int32{0, 1}, model.NewScalers(spaces, model.ScaleAuto))
	return net, batch
}

func rate(net *model.Network, batch *model.Batch, actions ...float32) nn.Var {
	tape := nn.NewTape()
	q, _ := net.Encode(tape, batch).ActionValue(tape.Const(len(actions)/2, 2, actions))
	return q
}

func TestSeveralActionsShareOneEncoding(t *testing.T) {
	net, batch := toldCritic(t)
	first, second := rate(net, batch, 1, 0, 1, 0).Data(), rate(net, batch, 0, -1, 0, -1).Data()
	want, got := []float32{first[0], second[0], first[1], second[1]}, rate(net, batch, 1, 0, 0, -1, 1, 0, 0, -1).Data()
	if !slices.EqualFunc(got, want, func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-5 }) || first[0] == first[1] {
		t.Errorf("together the values are %v, and one at a time %v; the tasks must differ", got, want)
	}
}

func TestEveryLayerReadsTheAction(t *testing.T) {
	for _, reader := range []string{"hidden.0", "hidden.1", "head", "none"} {
		net, batch := toldCritic(t)
		for _, layer := range []string{"hidden.0", "hidden.1", "head"} {
			if w := net.Params.Lookup(layer + ".weight"); layer != reader {
				clear(w.Data[len(w.Data)-2*w.Cols:])
			}
		}
		if q := rate(net, batch, 1, 0, 0, -1, 1, 0, 0, -1).Data(); (math.Abs(float64(q[0]-q[1])) < 1e-6) != (reader == "none") {
			t.Errorf("where only %s has weights for the action, two actions have the values %v", reader, q[:2])
		}
	}
}

func TestANewTaskStartsAmongTheKnownOnes(t *testing.T) {
	net, _ := toldCritic(t)
	later, err := net.Transfer([]string{"c", "a"}, true, false, rand.New(rand.NewPCG(3, 4)))
	if err != nil {
		t.Fatal(err)
	}
	row := func(n *model.Network, task string) []float32 { return n.Params.Lookup("task:" + task + ".weight").Data }
	if !slices.Equal(row(later, "a"), row(net, "a")) || row(later, "c")[0] != (row(net, "a")[0]+row(net, "b")[0])/2 {
		t.Errorf("the rows of a and b were %v and %v; those of a and c are %v and %v", row(net, "a"), row(net, "b"), row(later, "a"), row(later, "c"))
	}
}

func TestAShiftedValueReadsAsAReturn(t *testing.T) {
	scaler, gamma := model.RewardScaler{Scale: 10, Success: 2}, 0.9
	learned := float64(scaler.Apply(0)) + gamma*float64(scaler.Apply(0)) + gamma*gamma*float64(scaler.Apply(2))
	if got := scaler.Return(learned, gamma); math.Abs(got-2*gamma*gamma) > 1e-6 {
		t.Errorf("a reward of 2 after two steps is worth %v", got)
	}
}
