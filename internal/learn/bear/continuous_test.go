package bear

import (
	"math"
	"testing"

	"github.com/burnish-rl/burnish/internal/nn"
)

// The first state's samples are {(0,0), (0,0)} and {(0,0), (1,2)}, and the second's are equal.
func TestMMD(t *testing.T) {
	for gaussian, between := range map[bool]float64{false: math.Exp(-3.0 / 4), true: math.Exp(-5.0 / 8)} {
		tape := nn.NewTape()
		x, y := tape.Const(4, 2, []float32{0, 0, 0, 0, 5, 6, 7, 8}), tape.Const(4, 2, []float32{0, 0, 1, 2, 7, 8, 5, 6})
		got, want := kernel{gaussian, 4, 2}.mmd(x, y).Data(), math.Sqrt((1-between)/2)
		if math.Abs(float64(got[0])-want) > 1e-4 || got[1] > 2e-3 {
			t.Errorf("gaussian %t: got %v, want %.4f and 0", gaussian, got, want)
		}
	}
}
