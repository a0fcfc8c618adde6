package rewrite

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// Builder collects a rule's new nodes. Nothing reaches the graph until the rule
// returns, and nodes that nothing reads are dropped.
type Builder struct {
	*build.Builder

	keep     []string
	replaced [][2]Value
}

// Replace makes everything that needs old use the equal value with, which must
// not be computed from old.
func (g *Builder) Replace(old, with Value) {
	if old.Present() && with.Present() && old.Name != with.Name {
		g.replaced = append(g.replaced, [2]Value{old, with})
	}
}

// Inline copies in the nodes of a subgraph that has no inputs and no sparse
// initializers, under new names, and returns its outputs. They are zero Values,
// with which the rule declines, when the user wants one of its names kept.
func (g *Builder) Inline(body *graph.Graph) []Value {
	names := map[string]string{}
	for name := range body.Defined() {
		if slices.Contains(g.keep, name) {
			return make([]Value, len(body.Outputs))
		}
		names[name] = g.Fresh("inlined")
	}
	body = body.Rename(func(name string) string {
		if fresh, ok := names[name]; ok {
			return fresh
		}
		return name
	})
	for _, w := range body.Initializers {
		g.Named(w.Name, w.Tensor)
	}
	for _, n := range body.Nodes {
		n.Name = g.Fresh(n.Op)
		g.Add(n)
	}
	outputs := make([]Value, len(body.Outputs))
	for i, p := range body.Outputs {
		outputs[i] = Value{Name: p.Name, Info: g.Info(p.Name)}
	}
	return outputs
}

// contradicts reports whether two descriptions cannot be of the same tensor.
func contradicts(a, b graph.Info) bool {
	if a.Type != 0 && b.Type != 0 && a.Type != b.Type {
		return true
	}
	if a.Shape == nil || b.Shape == nil {
		return false
	}
	if len(a.Shape) != len(b.Shape) {
		return true
	}
	for i, d := range a.Shape {
		if o := b.Shape[i]; d.Known() && o.Known() && d.N != o.N {
			return true
		}
	}
	return false
}
