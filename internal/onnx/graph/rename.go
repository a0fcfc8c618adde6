package graph

import "slices"

// Rename returns a copy of g in which every value name, defined or read, in
// nested graphs too, has gone through rename. Claims in ValueInfo follow their values.
func (g *Graph) Rename(rename func(string) string) *Graph {
	names := func(list []string) {
		for i, name := range list {
			if name != "" {
				list[i] = rename(name)
			}
		}
	}
	ports := func(list []Port) []Port {
		list = slices.Clone(list)
		for i, p := range list {
			if name := rename(p.Name); name != p.Name {
				list[i] = Port{Name: name, Type: p.Type, Shape: p.Shape}
			}
		}
		return list
	}
	out := *g
	out.Inputs, out.Outputs, out.ValueInfo = ports(g.Inputs), ports(g.Outputs), ports(g.ValueInfo)
	out.Initializers = slices.Clone(g.Initializers)
	for i := range out.Initializers {
		out.Initializers[i].Name = rename(out.Initializers[i].Name)
	}
	out.Nodes = make([]*Node, len(g.Nodes))
	for i, n := range g.Nodes {
		n = n.MapSubgraphs(func(sub *Graph) *Graph { return sub.Rename(rename) }).Clone()
		names(n.Inputs)
		names(n.Outputs)
		out.Nodes[i] = n
	}
	return &out
}
