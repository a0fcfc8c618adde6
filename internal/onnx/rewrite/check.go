package rewrite

import (
	"fmt"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// Check returns the first fault in a model's structure: a value that is read
// before it is defined or is defined twice, two nodes of one name, a weight
// whose bytes do not fill its shape, or an output of another type than declared.
func Check(m *graph.Model) error {
	if err := checkGraph(m.Graph, func(string) bool { return false }); err != nil {
		return err
	}
	infos := infer.Model(m, nil)
	for _, p := range m.Graph.Outputs {
		if got := infos[p.Name]; contradicts(graph.Info{Type: p.Type}, got) {
			return fmt.Errorf("output %q is declared %s but is %s", p.Name, p.Type, got.Type)
		}
	}
	return nil
}

func checkGraph(g *graph.Graph, outer func(string) bool) error {
	defined := map[string]bool{}
	visible := func(name string) bool { return name == "" || defined[name] || outer(name) }
	for _, w := range g.Initializers {
		t := w.Tensor
		if defined[w.Name] {
			return fmt.Errorf("there are two initializers %q", w.Name)
		}
		if bits := t.Type.Bits(); bits > 0 && len(t.Raw) != (t.Len()*bits+7)/8 {
			return fmt.Errorf("initializer %q has %d bytes for the shape %v", w.Name, len(t.Raw), t.Dims)
		}
		defined[w.Name] = true
	}
	for _, p := range g.Inputs {
		defined[p.Name] = true
	}
	for _, s := range g.Sparse {
		defined[s.Name] = true
	}
	nodeNames := map[string]bool{}
	for _, n := range g.Nodes {
		if n.Name != "" && nodeNames[n.Name] {
			return fmt.Errorf("there are two nodes %q", n.Name)
		}
		nodeNames[n.Name] = true
		for _, name := range n.Inputs {
			if !visible(name) {
				return fmt.Errorf("%s reads %q, which is not defined before it", n.Label(), name)
			}
		}
		for _, sub := range n.Subgraphs() {
			if err := checkGraph(sub, visible); err != nil {
				return fmt.Errorf("inside %s: %w", n.Label(), err)
			}
		}
		for _, name := range n.Outputs {
			if name != "" && visible(name) {
				return fmt.Errorf("%s defines %q a second time", n.Label(), name)
			}
			defined[name] = true
		}
	}
	for _, p := range g.Outputs {
		if !visible(p.Name) {
			return fmt.Errorf("output %q is not defined", p.Name)
		}
	}
	return nil
}
