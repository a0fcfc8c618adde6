package surrogate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// network is a small perceptron beside a linear term. On logarithms it is a
// piecewise power law, which continues past the logged designs where a tree stays flat.
type network struct {
	gains  []float32 // for each input
	hidden *nn.MLP
	direct *nn.Linear
}

const (
	networkRate  = 0.01
	networkDecay = 1.0
	networkSteps = 500
)

// Small inputs need large weights, so that decay makes a network explain what it can by magnitudes.
var inputGain = [...]float32{magnitude: 1, identity: 1, steps: 0.5, alignment: 0.5}

func (n *network) forward(t *nn.Tape, rows int, row func(int) []float32) nn.Var {
	x := t.Zeros(rows, len(n.gains))
	for i := range rows {
		kernel.Mul(x.Row(i), row(i), n.gains, false)
	}
	return n.hidden.Forward(x).Add(n.direct.Forward(x))
}

func trainNetwork(ctx context.Context, groups []group, x matrix, y []float32, rows []int, l loss, rng *rand.Rand) *network {
	width, batch := 48, min(64, len(rows))
	if len(rows) > 1500 {
		width, batch = 64, 128
	}
	size := math.Sqrt(max(1, float64(len(rows))/160))
	count := int64(networkSteps * min(size, 12))
	params := nn.NewParams(rng)
	n := &network{
		hidden: nn.NewMLP(params, "hidden", []int{x.cols, width, width, 1}, nn.ReLU, nn.FanIn(), nn.FanIn()),
		direct: nn.NewLinear(params, "direct", x.cols, 1, nn.Identity, nil),
	}
	for _, g := range groups {
		n.gains = append(n.gains, slices.Repeat([]float32{inputGain[g.aspect]}, g.to-g.from)...)
	}
	adam := nn.NewAdam(nn.AdamConfig{
		Rate: nn.CosineRate(networkRate, networkRate/20, count), Beta2: 0.99, WeightDecay: float32(networkDecay / size),
	}, params)
	t, rows, next := nn.NewTape(), slices.Clone(rows), len(rows)
	for ; count > 0 && ctx.Err() == nil; count-- {
		if next+batch > len(rows) {
			rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			next = 0
		}
		some := rows[next : next+batch]
		next += batch
		t.Reset()
		out, want := n.forward(t, batch, func(i int) []float32 { return x.row(some[i]) }), t.Const(batch, 1, pick(y, some))
		if l == huber {
			out.Sub(want).Huber(0.3).Mean().Backward()
		} else {
			out.Softplus().Sub(out.Mul(want)).Mean().Backward()
		}
		if _, err := adam.Step(); err != nil {
			break // the weights are still those of the last finite step
		}
	}
	return n
}

func (n *network) predict(t *nn.Tape, x matrix) []float32 {
	t.Reset()
	t.SetGrad(false)
	return slices.Clone(n.forward(t, x.rows, x.row).Data())
}
