package fqi

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// approximator holds a value for each pair.
type approximator interface {
	values() []float64
	// fit lowers the weighted squared error. With an oracle, it ends with the values that this rated highest on the way.
	fit(weights, targets []float64, steps int, oracle func(q []float64) float64) error
}

func (t *Task) approximator(v Variant, rng *rand.Rand) (approximator, error) {
	widths, err := v.widths()
	if err != nil || widths == nil {
		return table(t.zeros()), err
	}
	n := &network{Task: t, tape: nn.NewTape(), scalers: model.NewScalers(t.spaces, model.ScaleNone)}
	if n.net, err = model.NewNetwork(t.spaces, model.Architecture{Head: model.QValues, Hidden: widths, Activation: "relu"}, rng); err != nil {
		return nil, err
	}
	n.unit = slices.Max(t.optimal)
	n.adam = nn.NewAdam(nn.AdamConfig{Rate: nn.ConstantRate(learningRate), Epsilon: 1e-8}, n.net.Params)
	n.all.Gather(t.states, t.live, n.scalers)
	return n, nil
}

type table []float64

func (t table) values() []float64 { return slices.Clone(t) }

func (t table) fit(weights, targets []float64, _ int, _ func([]float64) float64) error {
	for pair, w := range weights {
		if w > 0 {
			t[pair] = targets[pair]
		}
	}
	return nil
}

const (
	learningRate = 2e-3
	// looks is the most times that an oracle is asked in one fit.
	looks = 8
)

type network struct {
	*Task
	net     *model.Network
	adam    *nn.Adam
	tape    *nn.Tape
	scalers *model.Scalers
	// unit is the value that an output of 1 stands for, so that one learning rate suits every task.
	unit float64
	// all has the live states, and some those with any weight in a fit.
	all, some model.Batch
}

func (n *network) values() []float64 {
	n.tape.Reset()
	n.tape.SetGrad(false)
	q, out := n.zeros(), n.net.Encode(n.tape, &n.all).Q()
	for row, state := range n.live {
		for action, x := range out.Row(row) {
			q[int(state)*n.actions+action] = n.unit * float64(x)
		}
	}
	return q
}

func (n *network) fit(weights, targets []float64, steps int, oracle func([]float64) float64) error {
	w, y := n.gather(weights, targets)
	var best *model.Network
	for step, highest := 1, math.Inf(-1); step <= steps; step++ {
		n.tape.Reset()
		n.tape.SetGrad(true)
		miss := n.net.Encode(n.tape, &n.some).Q().Sub(n.tape.Const(n.some.Rows, n.actions, y))
		miss.Square().Mul(n.tape.Const(n.some.Rows, n.actions, w)).Sum().Backward()
		if _, err := n.adam.Step(); err != nil {
			return err
		}
		if oracle == nil || step*looks/steps == (step-1)*looks/steps {
			continue
		}
		if rating := oracle(n.values()); rating >= highest {
			best, highest = n.net.Clone(), rating
		}
	}
	if best != nil {
		n.net.Params.CopyFrom(best.Params)
	}
	return nil
}

// gather fills some, and returns its weights and targets in the network's units.
func (n *network) gather(weights, targets []float64) (w, y []float32) {
	// A smaller weight would be a denormal number in the gradients, which are slow.
	const least = 1e-12
	var slots []int32
	for _, state := range n.live {
		first := int(state) * n.actions
		if slices.Max(weights[first:][:n.actions]) < least {
			continue
		}
		slots = append(slots, state)
		for pair := first; pair < first+n.actions; pair++ {
			w, y = append(w, float32(weights[pair])), append(y, float32(targets[pair]/n.unit))
		}
	}
	n.some.Gather(n.states, slots, n.scalers)
	return w, y
}
