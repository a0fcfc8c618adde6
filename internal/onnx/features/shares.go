package features

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// Kernel is one kernel of a run.
type Kernel struct {
	// Origin is the name of a node that the kernel computes, or of that node's output.
	Origin, Op string
	Seconds    float64
}

// maxFused is the longest chain of nodes that the runtime fuses behind a Conv or MatMul.
const maxFused = 4

// shareTime writes each node's share of the run. A kernel's time goes to the node
// that does its work, and time that has no node, such as the runtime's changes of
// layout, to all nodes by their memory traffic.
func (e *Encoding) shareTime() {
	if e.run.Seconds <= 0 {
		return
	}
	named := map[string]int32{}
	var traffic float64
	for i, n := range e.nodes {
		if traffic += n.load.Bytes; n.Name != "" {
			named[n.Name] = int32(i)
		}
	}
	seconds, rest := make([]float64, len(e.nodes)), e.run.Seconds
	for _, k := range e.run.Kernels {
		candidates := e.makers[k.Origin]
		if i, ok := named[k.Origin]; ok {
			candidates = []int32{i}
		}
		if len(candidates) > 0 {
			seconds[e.worker(candidates[0], strings.TrimPrefix(k.Op, "Fused"), seconds)] += k.Seconds
			rest -= k.Seconds
		}
	}
	width := len(e.Graph.NodeFeatures) / max(len(e.nodes), 1)
	for i, n := range e.nodes {
		if rest > 0 && traffic > 0 {
			seconds[i] += rest * n.load.Bytes / traffic
		}
		e.Graph.NodeFeatures[i*width] = float32(seconds[i] / e.run.Seconds)
	}
}

// worker finds the nearest node at or before last that applies op and has no time
// yet, since a fused kernel is named after the end of its chain. Otherwise it is last.
func (e *Encoding) worker(last int32, op string, seconds []float64) int32 {
	level := []int32{last}
	for range maxFused + 1 {
		var before []int32
		for _, i := range level {
			if n := e.nodes[i]; seconds[i] == 0 && sameWork(n.Node, op) {
				return i
			} else if seconds[i] == 0 {
				before = append(before, n.sources...)
			}
		}
		slices.Sort(before)
		level = slices.Compact(before)
		slices.Reverse(level)
	}
	return last
}

func sameWork(n *graph.Node, op string) bool { return n.Op == op || n.Op == "MatMul" && op == "Gemm" }
