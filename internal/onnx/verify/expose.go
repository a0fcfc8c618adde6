package verify

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// A site is a graph that can be looked into: "" for the main graph, and for a
// branch of an If the path that leads to it. The bodies of loops and functions are none.
type site string

var branchNames = []string{"then_branch", "else_branch"}

func (s site) branch(n *graph.Node, name string) site {
	return site(fmt.Sprintf("%s/%q.%s", s, n.Outputs[0], name))
}

func isIf(n *graph.Node) bool {
	return n.Is("If") && len(n.Outputs) > 0 && n.Body(branchNames[0]) != nil && n.Body(branchNames[1]) != nil
}

// A tap names a value to look at. With no name it asks whether the site was entered.
type tap struct {
	site site
	name string
}

// tapped is a model that has taps as further outputs.
type tapped struct {
	model   *graph.Model
	outputs map[tap]string
}

// exposer passes values out of branches as flat float32 lists, for which the
// other branch gives an empty one.
type exposer struct {
	wanted map[site][]tap
	count  int
}

func expose(m *graph.Model, taps []tap) tapped {
	e := exposer{wanted: map[site][]tap{}}
	for _, t := range taps {
		e.wanted[t.site] = append(e.wanted[t.site], t)
	}
	g, exports := e.graph(m.Graph, "")
	out := tapped{m.WithGraph(g), map[tap]string{}}
	listed := map[string]bool{}
	for _, p := range g.Outputs {
		listed[p.Name] = true
	}
	for _, x := range exports {
		if out.outputs[x.tap] = x.name; !listed[x.name] {
			g.Outputs = append(g.Outputs, graph.Port{Name: x.name})
		}
	}
	return out
}

type export struct {
	tap  tap
	name string
}

// graph returns a copy of g, and the names that the taps in and below it have there.
func (e *exposer) graph(g *graph.Graph, at site) (*graph.Graph, []export) {
	out := *g
	out.Nodes, out.Outputs = slices.Clone(g.Nodes), slices.Clone(g.Outputs)
	var exports []export
	for i, n := range g.Nodes {
		if !isIf(n) {
			continue
		}
		var bodies [2]*graph.Graph
		var inner [2][]export
		for side, name := range branchNames {
			bodies[side], inner[side] = e.graph(n.Body(name), at.branch(n, name))
		}
		n = n.With(graph.Body(branchNames[0], bodies[0]), graph.Body(branchNames[1], bodies[1]))
		for side, list := range inner {
			for _, x := range list {
				bodies[side].Outputs = append(bodies[side].Outputs, graph.Port{Name: x.name, Type: tensor.Float32})
				empty := e.constant(bodies[1-side], tensor.Zeros(tensor.Float32, 0))
				bodies[1-side].Outputs = append(bodies[1-side].Outputs, graph.Port{Name: e.flatten(bodies[1-side], empty), Type: tensor.Float32})
				x.name = e.fresh()
				n.Outputs, exports = append(n.Outputs, x.name), append(exports, x)
			}
		}
		out.Nodes[i] = n
	}
	for _, t := range e.wanted[at] {
		name := t.name
		if name == "" {
			name = e.constant(&out, tensor.Zeros(tensor.Float32, 1))
		}
		if at != "" {
			name = e.flatten(&out, e.cast(&out, name, tensor.Float32))
		}
		exports = append(exports, export{t, name})
	}
	return &out, exports
}

// flatten computes its target shape, which hides the length from shape
// inference: before opset 11, both branches must give the same.
func (e *exposer) flatten(g *graph.Graph, name string) string {
	shape := e.constant(g, tensor.FromFloats(tensor.Float32, []float64{-1}, 1))
	return e.add(g, "Reshape", nil, name, e.cast(g, shape, tensor.Int64))
}

func (e *exposer) cast(g *graph.Graph, name string, to tensor.Type) string {
	return e.add(g, "Cast", []graph.Attr{graph.Int("to", int64(to))}, name)
}

func (e *exposer) fresh() string {
	e.count++
	return "burnish.tap." + strconv.Itoa(e.count)
}

func (e *exposer) add(g *graph.Graph, op string, attrs []graph.Attr, inputs ...string) string {
	name := e.fresh()
	g.Nodes = append(g.Nodes, &graph.Node{Op: op, Attrs: attrs, Inputs: inputs, Outputs: []string{name}})
	return name
}

func (e *exposer) constant(g *graph.Graph, t *tensor.Tensor) string {
	return e.add(g, "Constant", []graph.Attr{graph.Tensor("value", t)})
}

// read returns the taps that a run reached.
func (t tapped) read(outputs []ort.Output) map[tap]*tensor.Tensor {
	byName := make(map[string]*tensor.Tensor, len(outputs))
	for _, o := range outputs {
		byName[o.Name] = o.Tensor()
	}
	values := map[tap]*tensor.Tensor{}
	for at, name := range t.outputs {
		if v := byName[name]; v != nil && (at.site == "" || v.Len() > 0) {
			values[at] = v
		}
	}
	return values
}
