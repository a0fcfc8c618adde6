package features

import (
	"maps"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// Kernel is one kernel of a run.
type Kernel struct {
	// Origin is the name of a node that the kernel computes, or of that node's output.
	Origin, Op string
	Seconds    float64
	// Blocked is set for a kernel in the runtime's layout of channels in blocks.
	Blocked bool
}

// layoutShare is the share of a run that goes into changing to and from the blocked layout.
func (r Run) layoutShare() (share float32) {
	for _, k := range r.Kernels {
		if strings.HasPrefix(k.Op, "Reorder") && r.Seconds > 0 {
			share += float32(k.Seconds / r.Seconds)
		}
	}
	return share
}

// maxFused is the longest chain of nodes that the runtime fuses behind a Conv or MatMul.
const maxFused = 4

// shareTime writes each node's share of the run, and its rates. A kernel's time goes to the node
// that does its work. If the runtime's name for it leads to none, the nodes of its
// operator share it by their load. What is left, such as the runtime's changes of
// layout, goes to all nodes by their memory traffic.
func (e *Encoding) shareTime() {
	if e.run.Seconds <= 0 {
		return
	}
	named := map[string][]int32{}
	for i, n := range e.nodes {
		named[n.Name] = []int32{int32(i)}
	}
	delete(named, "")
	seconds, rest, nameless := make([]float64, len(e.nodes)), e.run.Seconds, map[string]float64{}
	blocked := make([]bool, len(e.nodes))
	for _, k := range e.run.Kernels {
		op := strings.TrimPrefix(k.Op, "Fused")
		if found := slices.Concat(named[k.Origin], e.makers[k.Origin]); len(found) > 0 {
			i := e.worker(found[0], op, seconds)
			seconds[i], blocked[i] = seconds[i]+k.Seconds, k.Blocked
			rest -= k.Seconds
		} else {
			nameless[op] += k.Seconds
		}
	}
	for _, op := range slices.Sorted(maps.Keys(nameless)) {
		rest -= spread(seconds, nameless[op], func(i int) float64 {
			if n := e.nodes[i]; seconds[i] == 0 && sameWork(n.Node, op) {
				return n.load.MultiplyAdds + n.load.Bytes
			}
			return 0
		})
	}
	spread(seconds, max(rest, 0), func(i int) float64 { return e.nodes[i].load.Bytes })
	for i, s := range seconds {
		share, load := s/e.run.Seconds, e.nodes[i].load
		rate := func(amount float64) float32 { return flag(s > 0) * magnitude(amount/(1e9*s)) }
		copy(e.Graph.NodeFeatures[i*len(e.Graph.NodeFeatures)/len(seconds):], []float32{
			float32(share), magnitude(1e3 * share), rate(load.MultiplyAdds), rate(load.Bytes), flag(blocked[i]),
		})
	}
}

// spread adds an amount to the elements by their weights, and returns it, or 0 if none has weight.
func spread(seconds []float64, amount float64, weight func(int) float64) float64 {
	var total float64
	for i := range seconds {
		total += weight(i)
	}
	if total == 0 {
		return 0
	}
	for i := range seconds {
		seconds[i] += amount * weight(i) / total
	}
	return amount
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
