package rewrite

import (
	"context"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// InlineFunctions is the name under which Tidy counts the calls of model-local
// functions that it replaced with their bodies.
const InlineFunctions = "inline-functions"

// A few nested functions can stand for more nodes than memory holds, so a model
// that passes either limit keeps its calls.
const (
	maxInlinedNodes = 1 << 18
	maxCallDepth    = 64
)

type functionKey struct{ domain, name, overload string }

func callee(n *graph.Node) functionKey { return functionKey{n.Domain, n.Op, n.Overload} }

type inliner struct {
	fresh     func(hint string) string
	functions map[functionKey]*graph.Function
	calls     int
}

// inlineFunctions replaces the calls of local functions with their bodies, and
// drops the functions that nothing calls any more.
func (e *Engine) inlineFunctions(m *graph.Model) (*graph.Model, int) {
	in := &inliner{functions: map[functionKey]*graph.Function{}}
	opsets := slices.Clone(m.Opsets)
	for _, f := range m.Functions {
		// ORT runs its own kernel, not the function, for an operator that it knows.
		reserved := slices.Contains([]string{"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}, f.Domain)
		if merged, ok := mergeOpsets(opsets, f.Opsets); ok && !reserved {
			opsets, in.functions[functionKey{f.Domain, f.Name, f.Overload}] = merged, f
		}
	}
	if e.KeepFunctions || len(in.functions) == 0 || in.size(m.Graph.Nodes, map[functionKey]int{}, 0) > maxInlinedNodes {
		return m, 0
	}
	in.fresh = e.newPass(context.Background(), m, nil).fresh
	out := m.WithGraph(in.graph(m.Graph))
	out.Opsets, out.Functions = opsets, called(out.Graph, m.Functions)
	return out, in.calls
}

// mergeOpsets adds a function's imports to a model's, unless a version differs.
func mergeOpsets(model, function []graph.Opset) ([]graph.Opset, bool) {
	standard := func(o graph.Opset) bool { return o.Domain == "" || o.Domain == "ai.onnx" }
	for _, o := range function {
		i := slices.IndexFunc(model, func(p graph.Opset) bool { return p.Domain == o.Domain || standard(p) && standard(o) })
		if i < 0 {
			model = append(model, o)
		} else if model[i].Version != o.Version {
			return nil, false
		}
	}
	return model, true
}

// size counts the nodes that inlining would leave. Recursion, and whatever
// else cannot be inlined safely, counts as too many.
func (in *inliner) size(nodes []*graph.Node, sizes map[functionKey]int, depth int) (total int) {
	const tooMany = maxInlinedNodes + 1
	for _, n := range nodes {
		total++
		f := in.functions[callee(n)]
		for _, sub := range n.Subgraphs() {
			if f != nil || depth > 0 && len(sub.Sparse) > 0 {
				return tooMany
			}
			total += in.size(sub.Nodes, sizes, depth)
		}
		if f != nil {
			holdsGraph := slices.ContainsFunc(f.Defaults, func(a graph.Attr) bool { return len(a.Graphs) > 0 })
			if holdsGraph || depth == maxCallDepth || len(n.Inputs) > len(f.Inputs) || len(n.Outputs) > len(f.Outputs) {
				return tooMany
			}
			if _, seen := sizes[callee(n)]; !seen {
				sizes[callee(n)] = tooMany
				sizes[callee(n)] = in.size(f.Nodes, sizes, depth+1)
			}
			total += sizes[callee(n)]
		}
		if total >= tooMany {
			return tooMany
		}
	}
	return total
}

func (in *inliner) graph(g *graph.Graph) *graph.Graph {
	out := *g
	out.Nodes = in.expand(nil, g.Nodes)
	if slices.Equal(out.Nodes, g.Nodes) {
		return g
	}
	return &out
}

func (in *inliner) expand(out, nodes []*graph.Node) []*graph.Node {
	for _, n := range nodes {
		if f := in.functions[callee(n)]; f != nil {
			in.calls++
			out = in.expand(out, in.instantiate(f, n))
		} else {
			out = append(out, n.MapSubgraphs(in.graph))
		}
	}
	return out
}

// instantiate returns a function's nodes with the inputs, outputs and attributes of a call.
func (in *inliner) instantiate(f *graph.Function, call *graph.Node) []*graph.Node {
	names := map[string]string{}
	for i, name := range f.Inputs {
		names[name] = call.Input(i)
	}
	var aliases []*graph.Node
	for i, name := range call.Outputs {
		if source, taken := names[f.Outputs[i]]; name != "" && taken {
			aliases = append(aliases, &graph.Node{Op: "Identity", Inputs: []string{source}, Outputs: []string{name}})
		} else if name != "" {
			names[f.Outputs[i]] = name
		}
	}
	body := (&graph.Graph{Nodes: f.Nodes}).Rename(func(name string) string {
		if _, ok := names[name]; !ok {
			names[name] = in.fresh("local")
		}
		return names[name]
	})
	caller := (&graph.Node{Attrs: f.Defaults}).With(call.Attrs...)
	// Rename copied every node and list of attributes, so they may be changed.
	for g := range body.Graphs() {
		for _, n := range g.Nodes {
			n.Name, n.Attrs = in.fresh(n.Op), resolve(n.Attrs, caller)
		}
	}
	return append(body.Nodes, aliases...)
}

// resolve gives each reference the caller's value, and drops one that has none.
func resolve(attrs []graph.Attr, caller *graph.Node) (resolved []graph.Attr) {
	for _, a := range attrs {
		if a.Ref == "" {
			resolved = append(resolved, a)
		} else if given := caller.Attr(a.Ref); given != nil {
			resolved = append(resolved, *given)
			resolved[len(resolved)-1].Name = a.Name
		}
	}
	return resolved
}

// called keeps the functions that a graph needs, directly or through each other.
func called(g *graph.Graph, functions []*graph.Function) []*graph.Function {
	unused := map[functionKey]*graph.Function{}
	for _, f := range functions {
		unused[functionKey{f.Domain, f.Name, f.Overload}] = f
	}
	for pending := []*graph.Graph{g}; len(pending) > 0; pending = pending[1:] {
		for sub := range pending[0].Graphs() {
			for _, n := range sub.Nodes {
				if f := unused[callee(n)]; f != nil {
					delete(unused, callee(n))
					pending = append(pending, &graph.Graph{Nodes: f.Nodes})
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(functions), func(f *graph.Function) bool {
		return unused[functionKey{f.Domain, f.Name, f.Overload}] != nil
	})
}
