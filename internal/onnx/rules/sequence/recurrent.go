package sequence

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The inputs of LSTM, GRU and RNN.
const (
	inSequence = iota
	inWeights
	inRecurrence
	inBias
	inLengths
	inHidden
	inCell
	inPeepholes
)

// smallLayer is the number of units beyond which doubled arithmetic outweighs the overhead of a step.
const smallLayer = 32

var gateCount = map[string]int64{"RNN": 1, "GRU": 3, "LSTM": 4}

var dropZeroState = rewrite.Rule{
	Name:    "drop-zero-state",
	Doc:     "a recurrent layer starts from zeros unasked, so nothing needs to compute them",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(LSTM|GRU|RNN _ ...)"),
	When: func(m match) bool {
		return allZero(m, m.Input(m.Root(), inHidden)) || allZero(m, m.Input(m.Root(), inCell))
	},
	// A constant state costs nothing.
	Promising: func(m match) bool { return m.Input(m.Root(), inHidden).Const == nil },
	Build: func(m match, g *builder) value {
		n, inputs := m.Root(), m.Inputs(m.Root())
		for i := inHidden; i <= inCell && i < len(inputs); i++ {
			if allZero(m, inputs[i]) {
				inputs[i] = value{}
			}
		}
		for i, v := range g.Multi(n, len(n.Outputs), inputs...) {
			g.Replace(m.Output(n, i), v)
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 9)
		x, kind := s.Input(s.Int(1, 4), -1, 3), drawRecurrence(s, "forward", "reverse", "bidirectional")
		s.Output(kind.add(s, x, func(directions, hidden int64) value {
			batch := s.Gather(s.Op("Shape", x), 0, s.Ints(1))
			zeros := s.Op("ConstantOfShape", s.Concat(0, s.Ints(2*directions), batch, s.Ints(hidden)))
			return s.Slice(zeros, 0, 0, directions)
		})...)
	},
}

// allZero reports whether v is present and holds only zeros, whatever its shape.
func allZero(m match, v value) bool {
	zero := func(x float64) bool { return x == 0 }
	for v.Const == nil {
		switch n := m.Producer(v); {
		case n.Is("ConstantOfShape"):
			return n.Attr("value") == nil || n.Tensor("value").All(zero)
		case reshapes(n) || n.Is("Slice", "Gather", "Split", "Expand", "Tile", "Transpose", "Cast"):
			v = m.Input(n, 0)
		default:
			return false
		}
	}
	return v.Const.All(zero)
}

// mergeRecurrences pays because a step of a small layer is nearly all overhead.
var mergeRecurrences = rewrite.Rule{
	Name:    "merge-recurrences",
	Doc:     "two recurrent layers over parts of one tensor are one layer with block-diagonal weights",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(LSTM|GRU|RNN ?x _ ?r:const ...)"),
	When: func(m match) bool {
		other := parallelRecurrence(m)
		if other != nil && other.Outputs[0] != "" {
			m.Claim(m.Output(other, 0))
		}
		return other != nil
	},
	Promising: func(m match) bool { return m.Const("r").Dims[2] <= smallLayer },
	Build:     buildMergedRecurrence,
	Example: func(s *build.Sketch) {
		first, second, batch := s.Int(1, 4), s.Int(1, 4), s.Int(1, 3)
		x, kind := s.Input(batch, -1, first+second), drawRecurrence(s, "forward", "reverse", "bidirectional")
		var state func(directions, hidden int64) value
		if s.Coin() {
			state = func(directions, hidden int64) value { return s.Input(directions, batch, hidden) }
		}
		s.Output(kind.add(s, s.Transpose(s.Slice(x, 2, 0, first), 1, 0, 2), state)...)
		s.Output(kind.add(s, s.Transpose(s.Slice(x, 2, first, build.End), 1, 0, 2), state)...)
	},
}

// parallelRecurrence finds a layer that the root can be merged with, among
// those that read copies of the same tensor.
func parallelRecurrence(m match) *graph.Node {
	const maxNodes = 64
	copies := func(n *graph.Node) bool { return reshapes(n) || n.Is("Transpose", "Slice", "Split", "Gather") }
	source := m.Value("x")
	for depth := 0; depth < maxNodes && copies(m.Producer(source)); depth++ {
		source = m.Input(m.Producer(source), 0)
	}
	values := []value{source}
	for i := 0; i < min(len(values), maxNodes); i++ {
		for _, n := range m.Users(values[i]) {
			if n != m.Root() && n.Is(m.Root().Op) && mergeable(m, m.Root(), n) {
				return n
			}
			if copies(n) {
				for j := range n.Outputs {
					values = append(values, m.Output(n, j))
				}
			}
		}
	}
	return nil
}

func mergeable(m match, a, b *graph.Node) bool {
	x, y := m.Input(a, inSequence), m.Input(b, inSequence)
	if a.Without("hidden_size").Operator() != b.Without("hidden_size").Operator() || a.Int("layout", 0) != 0 ||
		!x.Dim(0).Same(y.Dim(0)) || !x.Dim(1).Same(y.Dim(1)) || a.Input(inLengths) != b.Input(inLengths) {
		return false
	}
	for _, i := range []int{inWeights, inRecurrence, inBias, inHidden, inCell, inPeepholes} {
		u, v := m.Input(a, i), m.Input(b, i)
		if u.Present() != v.Present() || u.Present() && i != inHidden && i != inCell && (u.Const == nil || v.Const == nil) {
			return false
		}
	}
	feeds := func(from, to *graph.Node) bool {
		const maxNodes = 1 << 14
		nodes, complete := ancestors(m, maxNodes, to.Inputs...)
		return !complete || slices.Contains(nodes, from)
	}
	return !feeds(a, b) && !feeds(b, a)
}

func buildMergedRecurrence(m match, g *builder) value {
	a, b := m.Root(), parallelRecurrence(m)
	ha, hb := m.Input(a, inRecurrence).Const.Dims[2], m.Input(b, inRecurrence).Const.Dims[2]
	inputs := m.Inputs(a)
	for i, u := range inputs {
		switch v := m.Input(b, i); {
		case !u.Present() || i == inLengths:
		case i == inSequence || i == inHidden || i == inCell:
			inputs[i] = g.Concat(2, u, v)
		default:
			inputs[i] = g.Const(sideBySide(u.Const, v.Const, ha, hb))
		}
	}
	for i, both := range g.Multi(a.With(graph.Int("hidden_size", ha+hb)), max(len(a.Outputs), len(b.Outputs)), inputs...) {
		axis := int64(2)
		if i == 0 {
			axis = 3
		}
		parts := g.Split(both, axis, ha, hb)
		g.Replace(m.Output(a, i), parts[0])
		g.Replace(m.Output(b, i), parts[1])
	}
	return value{}
}

// sideBySide joins a weight or bias of two layers with hu and hv units. In each
// gate, the rows of the first are followed by those of the second.
func sideBySide(u, v *tensor.Tensor, hu, hv int64) *tensor.Tensor {
	if u.Rank() == 3 {
		u, v = u.Pad(2, 0, v.Dims[2]), v.Pad(2, u.Dims[2], 0)
	}
	directions, gates, columns := u.Dims[0], u.Dims[1]/hu, tensor.Count(u.Dims[2:])
	both := tensor.Concat(2, u.Reshape(directions, gates, hu, columns), v.Reshape(directions, gates, hv, columns))
	return both.Reshape(append([]int64{directions, gates * (hu + hv)}, u.Dims[2:]...)...)
}

// recurrence is a kind of layer for examples.
type recurrence struct {
	op              string
	attrs           build.Attrs
	directions      int64
	bias, peepholes bool
}

func drawRecurrence(s *build.Sketch, directions ...string) recurrence {
	direction := build.Pick(s, directions...)
	r := recurrence{op: build.Pick(s, "LSTM", "GRU", "RNN"), attrs: build.Attrs{graph.Str("direction", direction)}, directions: 1, bias: s.Coin()}
	if direction == "bidirectional" {
		r.directions = 2
	}
	if r.op == "GRU" {
		r.attrs = append(r.attrs, graph.Int("linear_before_reset", s.Int(0, 1)))
	}
	r.peepholes = r.op == "LSTM" && s.Coin()
	return r
}

// add adds a layer with a random number of units. Its states come from state, which may be nil.
func (r recurrence) add(s *build.Sketch, x value, state func(directions, hidden int64) value) []value {
	hidden, outputs := s.Int(1, 5), 2
	rows := gateCount[r.op] * hidden
	inputs := make([]value, inPeepholes+1)
	copy(inputs, []value{x, s.Weight(r.directions, rows, x.Dim(2).N), s.Weight(r.directions, rows, hidden)})
	if r.bias {
		inputs[inBias] = s.Weight(r.directions, 2*rows)
	}
	if r.peepholes {
		inputs[inPeepholes] = s.Weight(r.directions, 3*hidden)
	}
	if r.op == "LSTM" {
		outputs = 3
	}
	for i := 0; state != nil && i < outputs-1; i++ {
		inputs[inHidden+i] = state(r.directions, hidden)
	}
	n := &graph.Node{Op: r.op, Attrs: r.attrs}
	return s.Multi(n.With(graph.Int("hidden_size", hidden)), outputs, inputs...)
}
