package nn_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/internal/nn"
)

// A network learns exclusive or.
func Example() {
	inputs, labels := []float32{0, 0, 0, 1, 1, 0, 1, 1}, []int32{0, 1, 1, 0}
	params := nn.NewParams(rand.New(rand.NewPCG(1, 1)))
	net := nn.NewMLP(params, "xor", []int{2, 16, 2}, nn.Tanh, nn.Orthogonal(1), nn.Orthogonal(0.01))
	adam := nn.NewAdam(nn.AdamConfig{Rate: nn.LinearRate(0.05, 0, 200), MaxNorm: 1}, params)
	tape := nn.NewTape()
	for range 200 {
		tape.Reset()
		logits := net.Forward(tape.Const(4, 2, inputs))
		logits.LogSoftmax(nil).Pick(labels).Mean().Neg().Backward()
		if _, err := adam.Step(); err != nil {
			fmt.Println(err)
			return
		}
	}
	tape.SetGrad(false)
	fmt.Println(net.Forward(tape.Const(4, 2, inputs)).ArgMax(nil))
	// Output: [0 1 1 0]
}

// BenchmarkAct is one observation through a small actor, where overhead counts most.
func BenchmarkAct(b *testing.B) {
	params := nn.NewParams(rand.New(rand.NewPCG(1, 1)))
	net := nn.NewMLP(params, "actor", []int{4, 64, 64, 2}, nn.Tanh, nn.FanIn(), nn.FanIn())
	tape, observation := nn.NewTape(), []float32{1, 2, 3, 4}
	for b.Loop() {
		tape.Reset()
		tape.SetGrad(false)
		net.Forward(tape.Const(1, 4, observation)).Softmax(nil)
	}
}
