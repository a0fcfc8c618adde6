// Package flow holds the conditions that rules of several packages share: what
// becomes of a small error in a value, and where the runtime misjudges a size.
// It knows no rule.
package flow

import (
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Rounded reports whether v soon meets an operator that can turn a change in the
// last bit into a whole step. Random inputs almost never lie on such a step,
// but pixels and counts do: 41·(1/41) is below 1 in float32.
func Rounded(m rewrite.Match, v rewrite.Value) bool {
	return reaches(m, v, func(n *graph.Node, _ rewrite.Value) bool {
		return n.Is("Floor", "Ceil", "Round", "Mod", "Equal") || n.Is("Cast") && tensor.Type(n.Int("to", 0)).IsInt()
	})
}

// Magnified reports whether v soon meets an operator for which 0 and a tiny number are far apart.
func Magnified(m rewrite.Match, v rewrite.Value) bool {
	return reaches(m, v, func(n *graph.Node, in rewrite.Value) bool {
		return n.Is("Log", "Reciprocal", "Pow") || n.Is("Div") && n.Input(1) == in.Name
	})
}

// maxReach bounds the values that one question looks at.
const maxReach = 32

// reaches follows v through copies and plain arithmetic to a node that found accepts.
func reaches(m rewrite.Match, v rewrite.Value, found func(n *graph.Node, in rewrite.Value) bool) bool {
	values, seen := []rewrite.Value{v}, map[*graph.Node]bool{}
	for i := 0; i < min(len(values), maxReach); i++ {
		for _, n := range m.Users(values[i]) {
			if found(n, values[i]) {
				return true
			}
			if seen[n] || !n.Is("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Relu", "Clip", "Min", "Max", "Where", "Cast", "Identity",
				"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Concat", "Gather", "GatherElements", "GatherND") {
				continue
			}
			seen[n] = true
			for j := range n.Outputs {
				values = append(values, m.Output(n, j))
			}
		}
	}
	return false
}

// CanSlice reports whether a Slice with constant bounds may cut an axis of this
// size. In opset 10 the runtime believes that it keeps a symbolic size, and
// then shares buffers wrongly.
func CanSlice(opset int64, size graph.Dim) bool { return opset != 10 || size.Known() }
