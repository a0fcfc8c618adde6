// Package infer derives the types, shapes and constant values of a graph's
// tensors from the meaning of ONNX's operators. It changes no graph.
package infer

import (
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Scope tells what is known of a name. For a name it lacks, that is nothing.
type Scope func(name string) graph.Info

// Node describes each of a node's outputs. It reads inputs and captured values
// from scope, and answers "unknown" for what it cannot prove, malformed nodes included.
func Node(n *graph.Node, opset int64, scope Scope) []graph.Info {
	return make([]graph.Info, len(n.Outputs))
}

// Fold computes the outputs of a node from constant inputs. It returns nil when
// it cannot, or when the result would exceed maxBytes.
func Fold(n *graph.Node, opset int64, scope Scope, maxBytes int64) []*tensor.Tensor { return nil }

// Sources describes the inputs and initializers of a graph. For the body of a
// control-flow node, owner is that node and outer its scope; both are nil for the main graph.
func Sources(g *graph.Graph, owner *graph.Node, outer Scope) map[string]graph.Info { return nil }

// Model describes every value of the main graph. Inputs named in sizes have those dimensions.
func Model(m *graph.Model, sizes map[string][]int64) map[string]graph.Info { return nil }
