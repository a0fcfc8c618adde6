package conv

import (
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// region is a connected set of nodes that one move rewrites together.
type region struct {
	// nodes is in topological order.
	nodes  []*graph.Node
	member map[*graph.Node]bool
}

// grow collects the nodes that can be reached from the root through values that
// links accepts and nodes that admits accepts, and claims them.
func grow(m match, links func(value) bool, admits func(*graph.Node) bool) region {
	r := region{member: map[*graph.Node]bool{}}
	var found []*graph.Node
	tried := map[*graph.Node]bool{nil: true}
	add := func(n *graph.Node) {
		if !tried[n] {
			tried[n] = true
			if len(n.Outputs) == 1 && admits(n) {
				r.member[n] = true
				found = append(found, n)
			}
		}
	}
	add(m.Root())
	crossed := map[string]bool{"": true}
	for i := 0; i < len(found); i++ {
		result := m.Output(found[i], 0)
		m.Claim(result)
		for _, v := range append(m.Inputs(found[i]), result) {
			if crossed[v.Name] || v.Const != nil || !links(v) {
				continue
			}
			crossed[v.Name] = true
			add(m.Producer(v))
			for _, user := range m.Users(v) {
				add(user)
			}
		}
	}
	// Nodes of a graph cannot form a cycle.
	r.nodes, _ = graph.Sort(found)
	return r
}

// leaves reports whether anything outside the region needs a value.
func (r region) leaves(m match, v value) bool {
	for _, user := range m.Users(v) {
		if !r.member[user] {
			return true
		}
	}
	return m.Escapes(v)
}
