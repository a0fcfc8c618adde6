package infer

import (
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Load is what one run asks of the machine. It leaves out whatever depends on
// a size that is not known, and counts a loop's body once.
type Load struct {
	MultiplyAdds float64 // in convolutions, matrix products, recurrences and attention
	Bytes        float64 // read and written, as if no two operators were fused
}

// Rough rates of one core. Only their ratios matter.
const (
	multiplyAddsPerSecond = 40e9
	bytesPerSecond        = 20e9
	secondsPerNode        = 1e-6
)

// Guess is the time in seconds of one node with this load, for when no kernel was measured.
func (l Load) Guess() float64 {
	return l.MultiplyAdds/multiplyAddsPerSecond + l.Bytes/bytesPerSecond + secondsPerNode
}

// Workload is the Load of a model.
type Workload struct {
	Total Load
	Nodes []Load // of each node of the main graph, in order
}

// Work estimates the load of a model whose values infos describes, as Model
// does for concrete sizes. An If counts as its heavier branch, unless it is
// known which one runs. A node that computes a constant is free.
func Work(m *graph.Model, infos map[string]graph.Info) Workload {
	return graphWork(m.Graph, m.Opset(), func(name string) graph.Info { return infos[name] }, 0)
}

func graphWork(g *graph.Graph, opset int64, scope Scope, depth int) Workload {
	w := Workload{Nodes: make([]Load, len(g.Nodes))}
	for i, n := range g.Nodes {
		c := &call{Node: n, opset: opset, scope: scope, depth: depth}
		for j := range n.Inputs {
			c.args = append(c.args, scope.input(n, j))
		}
		for _, name := range n.Outputs {
			c.out = append(c.out, scope(name))
		}
		w.Nodes[i] = c.load()
		w.Total.MultiplyAdds += w.Nodes[i].MultiplyAdds
		w.Total.Bytes += w.Nodes[i].Bytes
	}
	return w
}

func (c *call) load() Load {
	bodies := c.Subgraphs()
	if len(bodies) == 0 {
		if len(c.out) == 0 || c.out[0].Const != nil {
			return Load{}
		}
		return Load{c.multiplyAdds(), c.traffic()}
	}
	if condition, ok := Scalar(c.in(0)); ok && c.Is("If") {
		if bodies = []*graph.Graph{c.Body("else_branch")}; condition != 0 {
			bodies[0] = c.Body("then_branch")
		}
	}
	var heaviest Load
	for _, g := range bodies {
		if g == nil || c.depth >= maxDepth {
			continue
		}
		scope := walk(g, c.opset, Sources(g, c.Node, c.scope), c.scope, c.depth+1)
		if l := graphWork(g, c.opset, scope, c.depth+1).Total; l.MultiplyAdds+l.Bytes > heaviest.MultiplyAdds+heaviest.Bytes {
			heaviest = l
		}
	}
	return heaviest
}

// volume multiplies sizes, and is 0 if one is not known.
func volume(dims ...graph.Dim) float64 {
	n := 1.0
	for _, d := range dims {
		if !d.Known() {
			return 0
		}
		n *= float64(d.N)
	}
	return n
}

func elements(v graph.Info) float64 { return volume(Count(v.Shape)) }

func (c *call) multiplyAdds() float64 {
	x, out := c.in(0), elements(c.out[0])
	if !c.Standard() && c.Domain != "com.microsoft" {
		return 0
	}
	switch c.Op {
	case "Conv", "ConvInteger", "QLinearConv", "DeformConv", "FusedConv", "ConvTranspose":
		weight := c.in(weightInput(c.Node))
		if c.Op == "ConvTranspose" {
			out = elements(x)
		}
		if weight.Rank() > 0 {
			return out * volume(weight.Shape[1:]...)
		}
	case "MatMul", "MatMulInteger", "QLinearMatMul", "DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MatMulNBits":
		return out * volume(x.Dim(-1))
	case "Gemm", "FusedGemm":
		return elements(x) * volume(c.out[0].Dim(-1))
	case "LSTM", "GRU", "RNN":
		return volume(x.Dim(0), x.Dim(1)) * (elements(c.in(1)) + elements(c.in(2)))
	case "Einsum":
		if _, all := c.einsum(); all != nil && len(c.args) > 1 {
			return volume(all...)
		}
	case "Attention":
		if c.Standard() {
			return (elements(x) + out) * (volume(c.in(1).Dim(-2)) + volume(c.in(4).Dim(-2)))
		}
	}
	return 0
}

func (c *call) traffic() float64 {
	total := func(values []graph.Info) (bytes float64) {
		for _, v := range values {
			if v.Type != tensor.Undefined {
				bytes += elements(v) * float64(v.Type.Bits()) / 8
			}
		}
		return bytes
	}
	switch {
	case c.Is("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout", "Shape", "Size"):
		return 0 // the runtime passes the buffer on, or never reads it
	case c.Is("Gather", "GatherElements", "GatherND", "Slice") && len(c.args) > 0:
		return 2*total(c.out) + total(c.args[1:]) // only the chosen elements are read
	default:
		return total(c.args) + total(c.out)
	}
}
