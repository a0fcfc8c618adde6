package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/nn"
)

// matrix holds values or indices.
type matrix struct {
	Rows   int       `json:"rows"`
	Floats []float32 `json:"floats,omitempty"`
	Ints   []int32   `json:"ints,omitempty"`
}

type batch map[string]matrix

func (b batch) on(t *nn.Tape, name string) nn.Var {
	m := b[name]
	return t.Const(m.Rows, len(m.Floats)/m.Rows, m.Floats)
}

// workload is a network and its data. networks.py has each one's twin.
type workload struct {
	draw func(source) batch
	loss func(*nn.Tape, batch) nn.Var
}

var workloads = map[string]func(*nn.Params) workload{
	"small": func(ps *nn.Params) workload { return mlp(ps, 64, nn.Tanh, 4, 64, 64, 2) },
	"mlp":   func(ps *nn.Params) workload { return mlp(ps, 256, nn.ReLU, 56, 256, 256, 124) },
	"graph": graph,
	"lstm":  lstm,
	"conv":  conv,
}

type trainer struct {
	workload
	params  *nn.Params
	adam    *nn.Adam
	tape    *nn.Tape
	batches []batch
}

func newTrainer(name string) *trainer {
	rng := rand.New(rand.NewPCG(1, 1))
	ps := nn.NewParams(rng)
	t := &trainer{workload: workloads[name](ps), params: ps, tape: nn.NewTape()}
	t.adam = nn.NewAdam(nn.AdamConfig{Rate: nn.ConstantRate(3e-4)}, ps)
	for range 4 {
		t.batches = append(t.batches, t.draw(source{rng}))
	}
	return t
}

func (t *trainer) step() (float32, error) {
	t.tape.Reset()
	loss := t.loss(t.tape, t.batches[int(t.adam.Steps())%len(t.batches)])
	loss.Backward()
	_, err := t.adam.Step()
	return loss.Item(), err
}

type source struct{ *rand.Rand }

func (s source) floats(rows, cols int) matrix {
	m := matrix{Rows: rows, Floats: make([]float32, rows*cols)}
	for i := range m.Floats {
		m.Floats[i] = float32(s.NormFloat64())
	}
	return m
}

// ints draws an index for each row. The rows fall into equal groups, and each
// group draws from its own size indices.
func (s source) ints(rows, groups, size int) matrix {
	m := matrix{Rows: rows, Ints: make([]int32, rows)}
	for i := range m.Ints {
		m.Ints[i] = int32(i*groups/rows*size + s.IntN(size))
	}
	return m
}

// qLoss is DQN's: the Huber loss of the taken action's value.
func qLoss(q nn.Var, b batch) nn.Var {
	return q.Pick(b["actions"].Ints).Sub(b.on(q.Tape(), "targets")).Huber(1).Mean()
}

func transitions(rows, inputs, actions int) func(source) batch {
	return func(s source) batch {
		return batch{"inputs": s.floats(rows, inputs), "actions": s.ints(rows, 1, actions), "targets": s.floats(rows, 1)}
	}
}

func mlp(ps *nn.Params, rows int, act nn.Activation, sizes ...int) workload {
	net := nn.NewMLP(ps, "mlp", sizes, act, nn.FanIn(), nn.FanIn())
	return workload{
		draw: transitions(rows, sizes[0], sizes[len(sizes)-1]),
		loss: func(t *nn.Tape, b batch) nn.Var { return qLoss(net.Forward(b.on(t, "inputs")), b) },
	}
}

func conv(ps *nn.Params) workload {
	first := nn.NewConv(ps, "first", nn.Window{Height: 10, Width: 10, Channels: 3, Kernel: 3, Padding: 1}, 16, nn.ReLU, nn.FanIn())
	second := nn.NewConv(ps, "second", nn.Window{Height: 10, Width: 10, Channels: 16, Kernel: 3}, 32, nn.ReLU, nn.FanIn())
	head := nn.NewMLP(ps, "mlp", []int{8 * 8 * 32, 128, 6}, nn.ReLU, nn.FanIn(), nn.FanIn())
	return workload{
		draw: transitions(64, 10*10*3, 6),
		loss: func(t *nn.Tape, b batch) nn.Var {
			return qLoss(head.Forward(second.Forward(first.Forward(b.on(t, "inputs")))), b)
		},
	}
}

func lstm(ps *nn.Params) workload {
	const steps, sequences, width, hidden = 32, 32, 64, 256
	memory, head := nn.NewLSTM(ps, "lstm", width, hidden), nn.NewLinear(ps, "head", hidden, width, nn.Identity, nn.FanIn())
	return workload{
		draw: func(s source) batch {
			return batch{"inputs": s.floats(steps*sequences, width), "targets": s.floats(steps*sequences, width)}
		},
		loss: func(t *nn.Tape, b batch) nn.Var {
			out, _ := memory.Forward(b.on(t, "inputs"), sequences, nn.State{})
			return head.Forward(out).Sub(b.on(t, "targets")).Square().Mean()
		},
	}
}

// graph passes messages along typed edges, and predicts a value for each graph.
func graph(ps *nn.Params) workload {
	const graphs, nodes, edges, kinds, width = 4, 512, 1024, 32, 64
	type round struct {
		message, update *nn.Linear
		norm            *nn.LayerNorm
	}
	nodeKinds, edgeKinds := nn.NewEmbedding(ps, "nodes", kinds, width, nn.Normal(0.5)), nn.NewEmbedding(ps, "edges", kinds, width, nn.Normal(0.5))
	var rounds [5]round
	for i := range rounds {
		rounds[i] = round{
			nn.NewLinear(ps, fmt.Sprint("message.", i), width, width, nn.Identity, nn.FanIn()),
			nn.NewLinear(ps, fmt.Sprint("update.", i), 2*width, width, nn.ReLU, nn.FanIn()),
			nn.NewLayerNorm(ps, fmt.Sprint("norm.", i), width),
		}
	}
	head := nn.NewMLP(ps, "mlp", []int{width, width, 1}, nn.ReLU, nn.FanIn(), nn.FanIn())
	return workload{
		draw: func(s source) batch {
			return batch{
				"nodes": s.ints(nodes, 1, kinds), "edges": s.ints(edges, 1, kinds),
				"from": s.ints(edges, graphs, nodes/graphs), "to": s.ints(edges, graphs, nodes/graphs),
				"graphs": s.ints(nodes, graphs, 1), "targets": s.floats(graphs, 1),
			}
		},
		loss: func(t *nn.Tape, b batch) nn.Var {
			h, e := nodeKinds.Forward(t, b["nodes"].Ints), edgeKinds.Forward(t, b["edges"].Ints)
			for _, r := range rounds {
				received := r.message.Forward(h).Messages(e, b["from"].Ints, b["to"].Ints, nodes)
				h = r.norm.Forward(h.Add(r.update.Forward(t.Concat(h, received))))
			}
			return head.Forward(h.SegmentMean(b["graphs"].Ints, graphs)).Sub(b.on(t, "targets")).Square().Mean()
		},
	}
}
