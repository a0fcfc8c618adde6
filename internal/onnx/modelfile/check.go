package modelfile

import (
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxInlined bounds the nodes that a function has once its calls are expanded,
// which ONNX Runtime does on loading.
const maxInlined = 10_000_000

// sortAndCheck puts the nodes of a model that is not yet shared in order, and
// refuses what cannot be a computation.
func sortAndCheck(m *graph.Model) error {
	dropSuperseded(m.Graph)
	defaultsFromConstants(m)
	if err := sortGraph(m.Graph, nil); err != nil {
		return fmt.Errorf("%w; export the model again", err)
	}
	for _, fn := range m.Functions {
		body := &graph.Graph{Nodes: fn.Nodes, Inputs: ports(fn.Inputs), Outputs: ports(fn.Outputs)}
		if err := sortGraph(body, nil); err != nil {
			return fmt.Errorf("function %q: %w; export the model again", fn.Name, err)
		}
		fn.Nodes = body.Nodes
	}
	if err := checkCalls(m.Functions); err != nil {
		return err
	}
	return checkSizes(m.Graph)
}

func ports(names []string) []graph.Port {
	out := make([]graph.Port, len(names))
	for i, name := range names {
		out[i].Name = name
	}
	return out
}

type scope struct {
	names map[string]bool
	outer *scope
}

func (s *scope) has(name string) bool { return s != nil && (s.names[name] || s.outer.has(name)) }

// dropSuperseded keeps the last of the constants that share a name, as ONNX
// Runtime does. It reads Constant nodes after initializers.
func dropSuperseded(g *graph.Graph) {
	named := func(n *graph.Node) bool { return n.Is("Constant") && len(n.Outputs) == 1 }
	last := map[string]*graph.Node{}
	for _, n := range g.Nodes {
		if named(n) {
			last[n.Outputs[0]] = n
		}
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *graph.Node) bool { return named(n) && last[n.Outputs[0]] != n })
	g.Initializers = slices.DeleteFunc(g.Initializers, func(w graph.Initializer) bool { return last[w.Name] != nil })
}

// defaultsFromConstants makes an initializer of each Constant node that has an
// input's name, as ONNX Runtime does. From IR version 4, callers can override it.
func defaultsFromConstants(m *graph.Model) {
	g, inputs, defaults := m.Graph, map[string]bool{}, map[string]bool{}
	for _, p := range g.Inputs {
		inputs[p.Name] = true
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *graph.Node) bool {
		if len(n.Outputs) != 1 || !inputs[n.Outputs[0]] || n.Constant() == nil {
			return false
		}
		g.Initializers = append(g.Initializers, graph.Initializer{Name: n.Outputs[0], Tensor: n.Constant()})
		defaults[n.Outputs[0]] = true
		return true
	})
	if m.IRVersion < 4 {
		g.Inputs = slices.DeleteFunc(g.Inputs, func(p graph.Port) bool { return defaults[p.Name] })
	}
}

func sortGraph(g *graph.Graph, outer *scope) (err error) {
	dropSuperseded(g)
	s := &scope{names: make(map[string]bool, len(g.Nodes)+len(g.Initializers)), outer: outer}
	for _, p := range g.Inputs {
		if s.names[p.Name] {
			return fmt.Errorf("input %q is declared twice", p.Name)
		}
		s.names[p.Name] = true
	}
	for _, w := range g.Initializers {
		s.names[w.Name] = true
	}
	for _, w := range g.Sparse {
		s.names[w.Name] = true
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			if name != "" && s.names[name] {
				return fmt.Errorf("%s defines %q, which is already defined", label(n), name)
			}
			s.names[name] = true
		}
	}
	for _, n := range g.Nodes {
		for _, name := range n.Inputs {
			if name != "" && !s.has(name) {
				return fmt.Errorf("%s reads %q, which nothing defines", label(n), name)
			}
		}
		for _, sub := range n.Subgraphs() {
			if err := sortGraph(sub, s); err != nil {
				return err
			}
		}
	}
	for _, p := range g.Outputs {
		if p.Name == "" || !s.has(p.Name) {
			return fmt.Errorf("nothing defines the output %q", p.Name)
		}
	}
	g.Nodes, err = graph.Sort(g.Nodes)
	return err
}

// checkCalls refuses functions whose expansion never ends or is absurdly large.
func checkCalls(functions []*graph.Function) error {
	type key struct{ domain, name, overload string }
	byKey := map[key]*graph.Function{}
	for _, fn := range functions {
		byKey[key{fn.Domain, fn.Name, fn.Overload}] = fn
	}
	const open, maxCallDepth = -1, 1000
	sizes := map[*graph.Function]int{}
	var expand func(fn *graph.Function, depth int) error
	expand = func(fn *graph.Function, depth int) error {
		if size, seen := sizes[fn]; size == open {
			return fmt.Errorf("function %q calls itself, which ONNX forbids; export the model again", fn.Name)
		} else if seen {
			return nil
		}
		sizes[fn] = open
		size := 0
		for g := range (&graph.Graph{Nodes: fn.Nodes}).Graphs() {
			for _, n := range g.Nodes {
				size++
				if callee := byKey[key{n.Domain, n.Op, n.Overload}]; callee != nil && depth <= maxCallDepth {
					if err := expand(callee, depth+1); err != nil {
						return err
					}
					size += sizes[callee]
				}
				if size > maxInlined || depth > maxCallDepth {
					return fmt.Errorf("function %q nests an absurd number of calls; export the model again", fn.Name)
				}
			}
		}
		sizes[fn] = size
		return nil
	}
	for _, fn := range functions {
		if err := expand(fn, 0); err != nil {
			return err
		}
	}
	return nil
}

// shapeInputs gives, for the operators that make a tensor of a stated shape, the input that states it.
var shapeInputs = map[string]int{"ConstantOfShape": 0, "Expand": 1, "Tile": 1}

// checkSizes refuses the absurd tensors that a few bytes can ask for: inputs,
// and constants that ONNX Runtime would compute on loading.
func checkSizes(g *graph.Graph) error {
	for _, p := range g.Inputs {
		dims := make([]int64, len(p.Shape))
		for i, d := range p.Shape {
			dims[i] = d.N
		}
		if err := checkDims(dims); err != nil {
			return fmt.Errorf("input %q: %w", p.Name, err)
		}
	}
	constants := make(map[string]*tensor.Tensor, len(g.Initializers))
	for _, w := range g.Initializers {
		constants[w.Name] = w.Tensor
	}
	for _, n := range g.Nodes {
		if n.Is("Constant") && len(n.Outputs) == 1 {
			constants[n.Outputs[0]] = n.Constant()
		}
		i, states := shapeInputs[n.Op]
		if shape := constants[n.Input(i)]; states && n.Standard() && shape != nil && shape.Type == tensor.Int64 && shape.Len() <= maxRank {
			dims := shape.Ints()
			for i := range dims {
				dims[i] = max(dims[i], 0)
			}
			if err := checkDims(dims); err != nil {
				return fmt.Errorf("%s: %w", label(n), err)
			}
		}
	}
	return nil
}
