// Package infer derives the types, shapes and constant values of a graph's
// tensors from the meaning of ONNX's operators. It changes no graph, and takes
// no shape from the file but those of the main graph's inputs.
//
// A claim holds for every input on which the model runs, empty ones included,
// provided that dimensions of the same name are equal, that symbolic sizes stay
// below 10⁹, and that no Reshape has a -1 beside a size of 0, which leaves it
// undetermined. Where ONNX Runtime and the standard are known to disagree, it
// claims nothing.
package infer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const (
	minOpset = 7  // older ones broadcast differently
	maxRank  = 64 // of a shape that is tracked
	maxElems = 64 // of a tensor whose content is tracked
	maxDepth = 64 // of subgraphs that are looked into

	// beyond exceeds every symbolic size. Converters from TensorFlow write it for "to the end".
	beyond = 1e9
)

// Scope tells what is known of a name. For a name it lacks, that is nothing.
type Scope func(name string) graph.Info

// call is one node under inference. The shapes in it may be shared, so none is changed in place.
type call struct {
	*graph.Node
	opset int64
	scope Scope
	args  []graph.Info
	out   []graph.Info
	depth int
}

// in describes input i, which may be omitted.
func (c *call) in(i int) graph.Info {
	if i < len(c.args) {
		return c.args[i]
	}
	return graph.Info{}
}

// set describes output i, if the node has it.
func (c *call) set(i int, typ tensor.Type, shape graph.Shape) {
	if i < len(c.out) {
		c.out[i] = graph.Info{Type: typ, Shape: shape}
	}
}

// result describes the first output, whose type is that of the first input.
func (c *call) result(shape graph.Shape) { c.set(0, c.in(0).Type, shape) }

// Node describes each of a node's outputs. It reads inputs and captured values
// from scope, and answers "unknown" for what it cannot prove, malformed nodes included.
func Node(n *graph.Node, opset int64, scope Scope) []graph.Info {
	return describe(n, opset, scope, 0).out
}

func describe(n *graph.Node, opset int64, scope Scope, depth int) *call {
	c := &call{Node: n, opset: opset, scope: scope, out: make([]graph.Info, len(n.Outputs)), depth: depth}
	rule := ruleFor(n, opset)
	if rule == nil || len(c.out) == 0 {
		return c
	}
	c.args = make([]graph.Info, len(n.Inputs))
	for i := range c.args {
		c.args[i] = scope.input(n, i)
	}
	rule(c)
	for i := range c.out {
		c.out[i].Shape = settle(c.out[i].Shape, n.Outputs[i])
	}
	if n.Standard() {
		c.content()
	}
	return c
}

// settle names the unknown dimensions of a value, and drops a shape that no tensor has.
func settle(s graph.Shape, name string) graph.Shape {
	if len(s) > maxRank || slices.ContainsFunc(s, func(d graph.Dim) bool { return d.Known() && d.N < 0 }) {
		return nil
	}
	if name == "" || !slices.ContainsFunc(s, isUnknown) {
		return s
	}
	s = slices.Clone(s)
	for axis, d := range s {
		if isUnknown(d) {
			s[axis] = fresh(name, axis)
		}
	}
	return s
}

// Sources describes the inputs and initializers of a graph. For the body of a
// control-flow node, owner is that node and outer its scope; both are nil for the main graph.
func Sources(g *graph.Graph, owner *graph.Node, outer Scope) map[string]graph.Info {
	infos := make(map[string]graph.Info, len(g.Inputs)+len(g.Initializers)+len(g.Nodes))
	for _, w := range g.Initializers {
		if infos[w.Name] = (graph.Info{}); w.Tensor != nil {
			infos[w.Name] = graph.ConstInfo(w.Tensor)
		}
	}
	for _, s := range g.Sparse {
		infos[s.Name] = graph.Info{}
	}
	for i, p := range g.Inputs {
		if owner == nil {
			infos[p.Name] = declared(p)
		} else {
			infos[p.Name] = bodyInput(owner, outer, i)
		}
	}
	return infos
}

// declared describes an input of the main graph, whose type, rank and sizes ORT enforces.
func declared(p graph.Port) graph.Info {
	if p.Type == tensor.Undefined || len(p.Shape) > maxRank {
		return graph.Info{Type: p.Type}
	}
	shape := slices.Clone(p.Shape)
	for axis, d := range p.Shape {
		repeated := slices.Contains(p.Shape[:axis], d) || slices.Contains(p.Shape[axis+1:], d)
		switch own := p.Name + "[" + strconv.Itoa(axis) + "]"; {
		case d.Known() && d.N >= 0:
		case !d.Known() && !repeated && !isPlaceholder(d.Sym):
			if !isWord(d.Sym) {
				shape[axis] = derive("name " + d.Sym)
			}
		case isWord(p.Name):
			shape[axis] = graph.Symbol(own)
		default:
			shape[axis] = derive("input " + own)
		}
	}
	return graph.Info{Type: p.Type, Shape: shape}
}

// isPlaceholder reports whether a dim_param only says "dynamic", and so equals no other.
func isPlaceholder(name string) bool {
	switch strings.ToLower(strings.Trim(name, " ?*_-<>")) {
	case "", "0", "1", "none", "null", "nil", "unk", "unknown", "undefined", "any", "dyn", "dynamic", "var", "variable":
		return true
	}
	return false
}

// Model describes every value of the main graph. Inputs named in sizes have those dimensions.
func Model(m *graph.Model, sizes map[string][]int64) map[string]graph.Info {
	infos := Sources(m.Graph, nil, nil)
	for _, p := range m.Graph.Inputs {
		if dims, ok := sizes[p.Name]; ok {
			infos[p.Name] = graph.Info{Type: p.Type, Shape: settle(graph.FixedShape(dims...), p.Name)}
		}
	}
	walk(m.Graph, m.Opset(), infos, nil, 0)
	return infos
}

// walk adds the values that the nodes of g compute to infos, and returns the graph's scope.
func walk(g *graph.Graph, opset int64, infos map[string]graph.Info, outer Scope, depth int) Scope {
	scope := func(name string) graph.Info {
		if info, ok := infos[name]; ok || outer == nil {
			return info
		}
		return outer(name)
	}
	for _, n := range g.Nodes {
		for i, info := range describe(n, opset, scope, depth).out {
			if n.Outputs[i] != "" {
				infos[n.Outputs[i]] = info
			}
		}
	}
	return scope
}
