package generated

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// cost is what some nodes ask of the machine once constants are folded and the runtime has fused what it can.
type cost struct {
	infer.Load
	kernels, seconds float64
}

// beats reports whether c is no slower than old, and clearly less in work, traffic or kernels.
func (c cost) beats(old cost) bool {
	const clearly = 0.9
	return c.seconds < old.seconds &&
		(c.MultiplyAdds < clearly*old.MultiplyAdds || c.Bytes < clearly*old.Bytes || c.kernels < old.kernels)
}

// Saves reports whether one model computes with clearly less effort than another.
func Saves(before, after *graph.Model) bool {
	of := func(m *graph.Model) cost {
		infos := infer.Model(m, nil)
		return costOf(m.Graph.Nodes, m.Opsets, func(name string) graph.Info { return infos[name] }, func(string) *graph.Node { return nil })
	}
	return of(after).beats(of(before))
}

// sparing marks a rule as generated, and offers it only where it saves something.
func sparing(rule rewrite.Rule) rewrite.Rule {
	rule.Generated, rule.Promising = true, promising(rule)
	return rule
}

// promising builds a rule's replacement on the side, and compares it with the matched nodes.
func promising(rule rewrite.Rule) func(rewrite.Match) bool {
	return func(m rewrite.Match) bool {
		g := &rewrite.Builder{Builder: build.New(m.Opset(), m.Info)}
		serial := 0
		g.Fresh = func(string) string { serial++; return "\x00" + strconv.Itoa(serial) }
		if !rule.Build(m, g).Present() {
			return false
		}
		matched := m.Nodes()
		slices.Reverse(matched)
		private := func(name string) *graph.Node {
			if v := m.Named(name); m.Only(v) != nil {
				return m.Producer(v)
			}
			return nil
		}
		opsets := []graph.Opset{{Version: m.Opset()}}
		return costOf(g.Nodes, opsets, g.Info, private).beats(costOf(matched, opsets, m.Info, private))
	}
}

// costOf adds up nodes that are in order. The function private finds the producer of an outer value that has one reader.
func costOf(nodes []*graph.Node, opsets []graph.Opset, scope infer.Scope, private func(string) *graph.Node) (total cost) {
	infos, folded, producers := map[string]graph.Info{}, map[string]bool{"": true}, map[string]*graph.Node{}
	for _, n := range nodes {
		for _, name := range slices.Concat(n.Inputs, n.Outputs) {
			infos[name] = nominal(scope(name))
		}
	}
	varies := func(name string) bool { return !folded[name] && infos[name].Const == nil }
	producer := func(name string) *graph.Node {
		if n := producers[name]; n != nil {
			return n
		}
		return private(name)
	}
	loads := infer.Work(&graph.Model{Opsets: opsets, Graph: &graph.Graph{Nodes: nodes}}, infos).Nodes
	for i, n := range nodes {
		producers[n.Outputs[0]] = n
		operands := slices.DeleteFunc(slices.Clone(n.Inputs), func(name string) bool { return !varies(name) })
		folded[n.Outputs[0]] = len(operands) == 0
		if len(operands) > 0 && !slices.ContainsFunc(operands, func(name string) bool { return fuses(n, producer(name), len(operands)) }) {
			total.MultiplyAdds += loads[i].MultiplyAdds
			total.Bytes += loads[i].Bytes
			total.seconds += loads[i].Guess()
			total.kernels++
		}
	}
	return total
}

// fuses reports whether a clean-up or the runtime merges n, of whose operands so many vary, into the node before it.
func fuses(n, before *graph.Node, varying int) bool {
	switch {
	case n.Is("Relu", "Clip", "Sigmoid", "Tanh"):
		return before.Is("Conv", "Gemm")
	case n.Is("Add") && varying > 1:
		return before.Is("Conv")
	case n.Is("Add", "Sub", "Mul", "Div", "Neg"):
		return varying == 1 && before.Is("Conv", "Gemm", "MatMul")
	}
	return false
}

// nominalSize stands for every dynamic dimension.
const nominalSize = 8

func nominal(v graph.Info) graph.Info {
	v.Shape = slices.Clone(v.Shape)
	for i, d := range v.Shape {
		if !d.Known() {
			factors := strings.Count(d.Sym, "*") + 1
			v.Shape[i] = graph.Fixed(d.N * int64(math.Pow(nominalSize, float64(factors))))
		}
	}
	return v
}
