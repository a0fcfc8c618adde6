package verify

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// dice finds the nodes of one model that draw random numbers.
type dice struct {
	model *graph.Model
	off   map[string]bool // the constants that are false
}

func newDice(m *graph.Model) dice {
	d := dice{m, map[string]bool{}}
	note := func(name string, t *tensor.Tensor) {
		if t != nil && t.Type == tensor.Bool && t.Len() == 1 && t.Int(0) == 0 && !isInput(m.Graph, name) {
			d.off[name] = true
		}
	}
	for g := range m.Graph.Graphs() {
		for _, w := range g.Initializers {
			note(w.Name, w.Tensor)
		}
		for _, n := range g.Nodes {
			if n.Is("Constant") && len(n.Outputs) > 0 {
				note(n.Outputs[0], n.Tensor("value"))
			}
		}
	}
	return d
}

func (d dice) draws(n *graph.Node) bool {
	return len(n.Outputs) > 0 && (n.Is("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Multinomial", "Bernoulli") ||
		n.Is("Dropout") && n.Input(2) != "" && !d.off[n.Input(2)])
}

// within lists the random nodes among these and in their subgraphs.
func (d dice) within(nodes ...*graph.Node) (random []*graph.Node) {
	for g := range (&graph.Graph{Nodes: nodes}).Graphs() {
		for _, n := range g.Nodes {
			if d.draws(n) {
				random = append(random, n)
			}
		}
	}
	return random
}

func (d dice) all() []*graph.Node {
	random := d.within(d.model.Graph.Nodes...)
	for _, fn := range d.model.Functions {
		random = append(random, d.within(fn.Nodes...)...)
	}
	return random
}

// Seeded returns m, which is the original or a version of it, with a seed on
// every random node. In fresh sessions that get the same inputs in the same
// order, all versions then draw the same numbers. A model without random nodes
// is returned as it is.
func Seeded(m, original *graph.Model) *graph.Model {
	pairs := counterparts(m, original)
	if len(pairs) == 0 {
		return m
	}
	var seed func(*graph.Graph) *graph.Graph
	seed = func(g *graph.Graph) *graph.Graph {
		out := *g
		out.Nodes = slices.Clone(g.Nodes)
		for i, n := range g.Nodes {
			twin, random := pairs[n]
			if !random || n.Attr("seed") != nil {
				out.Nodes[i] = n.MapSubgraphs(seed)
				continue
			}
			value := int64(xxh3.HashString(twin.Outputs[0]) >> 41) // exact in a float32
			if out.Nodes[i] = n.With(graph.Float("seed", float64(value))); n.Is("Dropout") {
				out.Nodes[i] = n.With(graph.Int("seed", value))
			}
		}
		return &out
	}
	out := m.WithGraph(seed(m.Graph))
	out.Functions = nil
	for _, fn := range m.Functions {
		seeded := *fn
		seeded.Nodes = seed(&graph.Graph{Nodes: fn.Nodes}).Nodes
		out.Functions = append(out.Functions, &seeded)
	}
	return out
}

// counterparts maps each random node of m to the original's that makes the same
// value, else to the next unclaimed one of its kind, else to itself.
func counterparts(m, original *graph.Model) map[*graph.Node]*graph.Node {
	ours, free := newDice(m).all(), newDice(original).all()
	pairs := map[*graph.Node]*graph.Node{}
	for _, byName := range []bool{true, false} {
		for _, n := range ours {
			i := slices.IndexFunc(free, func(o *graph.Node) bool { return o.Op == n.Op && (!byName || o.Outputs[0] == n.Outputs[0]) })
			switch {
			case pairs[n] != nil:
			case i >= 0:
				pairs[n], free = free[i], slices.Delete(slices.Clone(free), i, i+1)
			case !byName:
				pairs[n] = n
			}
		}
	}
	return pairs
}

// randomSurvives checks what seeding would hide: that every random node on
// which an output depends is still there, and no more or less seeded than it was.
func randomSurvives(original, candidate *graph.Model) error {
	kept := map[*graph.Node]bool{}
	for n, twin := range counterparts(candidate, original) {
		kept[twin] = true
		if a, b := n.Attr("seed"), twin.Attr("seed"); (a == nil) != (b == nil) {
			return mismatch("the seed of %s changed", twin.Label())
		}
	}
	d, live := newDice(original), map[string]bool{}
	for _, p := range original.Graph.Outputs {
		live[p.Name] = true
	}
	for _, n := range slices.Backward(original.Graph.Nodes) {
		// A shape is the same whatever is drawn.
		if n.Is("Shape", "Size") || !slices.ContainsFunc(n.Outputs, func(name string) bool { return live[name] }) {
			continue
		}
		if d.draws(n) && !kept[n] {
			return mismatch("%s, which draws random numbers, is gone", n.Label())
		}
		for _, name := range n.Reads() {
			live[name] = name != ""
		}
	}
	return nil
}
