// Package features turns an ONNX graph into numbers for a learner. It knows no
// rule and runs no model: times are given to it.
package features

import (
	"strings"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// The node types that are no operator, and the edge types.
const (
	inputNode, otherNode = 0, 1
	dataEdge, bodyEdge   = 0, 1
)

// operators have a node type of their own. Policies depend on the order, so add only at the end.
const operators = `
	Conv ConvTranspose ConvInteger QLinearConv MatMul MatMulInteger QLinearMatMul Gemm Einsum LSTM GRU RNN Attention
	MaxPool AveragePool GlobalAveragePool GlobalMaxPool Resize Upsample
	BatchNormalization InstanceNormalization LayerNormalization GroupNormalization LRN Softmax LogSoftmax
	Relu LeakyRelu PRelu Clip Sigmoid HardSigmoid HardSwish Tanh Erf Gelu Softplus
	Add Sub Mul Div Pow Sum Max Min Neg Abs Sqrt Reciprocal Exp Log Floor
	Equal Less Greater And Or Not Where Cast QuantizeLinear DequantizeLinear DynamicQuantizeLinear
	ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL2 ArgMax TopK
	Reshape Flatten Squeeze Unsqueeze Transpose Concat Split Slice Pad Expand Tile DepthToSpace SpaceToDepth
	Gather GatherElements GatherND ScatterND Shape Constant ConstantOfShape Range Identity Dropout If Loop Scan`

// NodeTypes names the node types. Those after the first two are operators.
func NodeTypes() []string { return append([]string{"input", "other"}, strings.Fields(operators)...) }

var typeByName = sync.OnceValue(func() map[string]int32 {
	types := map[string]int32{}
	for i, name := range NodeTypes() {
		if i > otherNode {
			types[name] = int32(i)
		}
	}
	return types
})

func typeOf(n *graph.Node) int32 {
	if t, listed := typeByName()[n.Op]; listed && n.Standard() {
		return t
	}
	return otherNode
}

// Space describes the graphs that Encode makes. A feature named log-x is log10(1 + x).
func Space() *env.GraphSpace {
	return &env.GraphSpace{
		NodeTypes: NodeTypes(),
		NodeFeatures: []string{
			"time-share", "log-time-permille", "log-multiply-adds-per-ns", "log-bytes-per-ns", "blocked-layout",
			"log-multiply-adds", "log-memory-traffic", "log-weights", "is-output",
			"shape-known", "rank", "log-dim-0", "log-dim-1", "log-dim-2", "log-dims-rest", "log-last-dim", "dim-1-alignment",
			"is-float", "element-bytes", "log-kernel-size", "log-stride", "log-groups",
			"log-input-dim-1", "input-dim-1-alignment", "log-input-volume",
		},
		EdgeTypes:    []string{"data", "body"},
		EdgeFeatures: []string{"log-position", "log-bytes"},
		Globals: []string{
			"log-microseconds", "log-multiply-adds", "log-memory-traffic", "log-kernels", "log-nodes", "layout-change-share", "time-saved",
		},
	}
}

// Count counts the nodes of each type, those in subgraphs included.
func Count(m *graph.Model) []int64 {
	counts := make([]int64, len(typeByName())+otherNode+1)
	for g := range m.Graph.Graphs() {
		counts[inputNode] += int64(len(g.Required()))
		for _, n := range g.Nodes {
			counts[typeOf(n)]++
		}
	}
	return counts
}
