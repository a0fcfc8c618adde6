package sequence

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// plainRecurrence reports whether a layer has constant weights, and none of the
// rare inputs and attributes that change its formula.
func plainRecurrence(m match, n *graph.Node) bool {
	for _, name := range []string{"activations", "activation_alpha", "activation_beta", "clip"} {
		if n.Attr(name) != nil {
			return false
		}
	}
	bias := m.Input(n, inBias)
	return n.Int("layout", 0) == 0 && n.Int("input_forget", 0) == 0 && n.Input(inLengths) == "" && n.Input(inPeepholes) == "" &&
		m.Input(n, inWeights).Const != nil && m.Input(n, inRecurrence).Const != nil && (!bias.Present() || bias.Const != nil)
}

// bidirectionalAsForward halves the number of steps, which in a small layer are nearly all overhead.
var bidirectionalAsForward = rewrite.Rule{
	Name:    "bidirectional-as-forward",
	Doc:     "a bidirectional layer is one forward layer with block-diagonal weights over the sequence beside its reverse",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(LSTM|GRU|RNN ?x ?w:const ?r:const ...)"),
	When: func(m match) bool {
		// Slice goes backwards from opset 10 on, but there the runtime mistakes its size.
		return m.Root().Str("direction", "") == "bidirectional" && plainRecurrence(m, m.Root()) &&
			(m.Opset() > 10 || m.Value("x").Dim(0).Known())
	},
	Promising: func(m match) bool { return m.Const("r").Dims[2] <= smallLayer/2 },
	Build: func(m match, g *builder) value {
		n, hidden := m.Root(), m.Const("r").Dims[2]
		inputs := m.Inputs(n)
		for i, v := range inputs {
			switch {
			case !v.Present():
			case i == inSequence:
				inputs[i] = g.Concat(2, v, reversed(g, v))
			case i == inHidden || i == inCell:
				inputs[i] = g.Concat(2, g.Split(v, 0, 1, 1)...)
			default:
				inputs[i] = g.Const(sideBySide(v.Const.Slice(0, 0, 1), v.Const.Slice(0, 1, 2), hidden, hidden))
			}
		}
		for i, both := range g.Multi(n.Without("direction").With(graph.Int("hidden_size", 2*hidden)), len(n.Outputs), inputs...) {
			if i == 0 {
				parts := g.Split(both, 3, hidden, hidden)
				g.Replace(m.Output(n, i), g.Concat(1, parts[0], reversed(g, parts[1])))
			} else {
				g.Replace(m.Output(n, i), g.Concat(0, g.Split(both, 2, hidden, hidden)...))
			}
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		steps, batch := s.Int(1, 6), s.Int(1, 3)
		if s.Opset > 10 && s.Coin() {
			steps = -1
		}
		kind := drawRecurrence(s, "bidirectional")
		kind.peepholes = false
		var state func(directions, hidden int64) value
		if s.Coin() {
			state = func(directions, hidden int64) value { return s.Input(directions, batch, hidden) }
		}
		s.Output(kind.add(s, s.Input(steps, batch, s.Int(1, 5)), state)...)
	},
}

// reversed turns the first axis around.
func reversed(g *builder, x value) value {
	if !x.Dim(0).Known() {
		return g.SliceAxes(x, []int64{-1}, []int64{-math.MaxInt64}, []int64{0}, []int64{-1})
	}
	positions := tensor.Span(0, x.Dim(0).N)
	slices.Reverse(positions)
	return g.Gather(x, 0, g.Ints(positions...))
}

// stepAsGates pays where the layer's kernel spends longer on setting up, and on
// its loop over the batch, than plain operators do on the arithmetic.
var stepAsGates = rewrite.Rule{
	Name:    "step-as-gates",
	Doc:     "a GRU or LSTM over a single step is written as Gemms and gates",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(LSTM|GRU ?x ?w:const ?r:const _ _ ?h ...)"),
	When: func(m match) bool {
		n, x := m.Root(), m.Value("x")
		// In float16 every gate would be rounded, where the layer rounds only its result.
		return x.Type == tensor.Float32 && x.Dim(0).Is(1) && m.Const("r").Dims[0] == 1 && plainRecurrence(m, n) &&
			(n.Is("GRU") || n.Input(inCell) != "")
	},
	Build: func(m match, g *builder) value {
		n, x, h := m.Root(), g.Squeeze(m.Value("x"), 0), g.Squeeze(m.Value("h"), 0)
		c := cell{g, m.Const("w"), m.Const("r"), m.Input(n, inBias).Const}
		if n.Is("GRU") {
			h = c.gru(x, h, n.Int("linear_before_reset", 0) != 0)
		} else {
			var memory value
			h, memory = c.lstm(x, h, g.Squeeze(m.Input(n, inCell), 0))
			g.Replace(m.Output(n, 2), g.Unsqueeze(memory, 0))
		}
		g.Replace(m.Output(n, 0), g.Unsqueeze(h, 0, 1))
		g.Replace(m.Output(n, 1), g.Unsqueeze(h, 0))
		return value{}
	},
	Example: func(s *build.Sketch) {
		kind := drawRecurrence(s, "forward", "reverse")
		for kind.op == "RNN" || kind.peepholes {
			kind = drawRecurrence(s, "forward", "reverse")
		}
		s.Output(kind.add(s, s.Input(1, -1, s.Int(1, 5)), func(_, hidden int64) value { return s.Input(1, -1, hidden) })...)
	},
}

// cell writes one step of a layer that has one direction. Its bias may be nil.
type cell struct {
	*builder
	w, r, bias *tensor.Tensor
}

// gate returns a gate's matrices and biases for the input and for the state.
func (c cell) gate(i int64) (w, r, wb, rb *tensor.Tensor) {
	hidden, bias := c.r.Dims[2], c.bias
	if bias == nil {
		bias = tensor.Zeros(c.r.Type, 1, 2*c.r.Dims[1])
	}
	rows := func(t *tensor.Tensor, i int64) *tensor.Tensor {
		return t.Slice(1, i*hidden, (i+1)*hidden).Reshape(append([]int64{hidden}, t.Dims[2:]...)...)
	}
	return rows(c.w, i), rows(c.r, i), rows(bias, i), rows(bias, i+c.r.Dims[1]/hidden)
}

func (c cell) linear(x value, w, bias *tensor.Tensor) value {
	return c.Op("Gemm", x, c.Const(w.Transpose(1, 0)), c.Const(bias))
}

// activate computes a gate from the input and the state side by side.
func (c cell) activate(op string, both value, gate int64) value {
	w, r, wb, rb := c.gate(gate)
	sum := wb.Floats()
	for i := range sum {
		sum[i] += rb.Float(i)
	}
	return c.Op(op, c.linear(both, tensor.Concat(1, w, r), tensor.FromFloats(wb.Type, sum, wb.Dims...)))
}

func (c cell) gru(x, h value, linearBeforeReset bool) value {
	both := c.Concat(1, x, h)
	update, reset := c.activate("Sigmoid", both, 0), c.activate("Sigmoid", both, 1)
	var fresh value
	if w, r, wb, rb := c.gate(2); linearBeforeReset {
		fresh = c.Op("Tanh", c.Op("Add", c.linear(x, w, wb), c.Op("Mul", reset, c.linear(h, r, rb))))
	} else {
		fresh = c.activate("Tanh", c.Concat(1, x, c.Op("Mul", reset, h)), 2)
	}
	return c.Op("Add", fresh, c.Op("Mul", update, c.Op("Sub", h, fresh)))
}

func (c cell) lstm(x, h, memory value) (value, value) {
	both := c.Concat(1, x, h)
	input, output, forget := c.activate("Sigmoid", both, 0), c.activate("Sigmoid", both, 1), c.activate("Sigmoid", both, 2)
	memory = c.Op("Add", c.Op("Mul", forget, memory), c.Op("Mul", input, c.activate("Tanh", both, 3)))
	return c.Op("Mul", output, c.Op("Tanh", memory)), memory
}
