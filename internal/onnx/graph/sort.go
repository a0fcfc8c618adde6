package graph

import "fmt"

// Label names a node for a message.
func (n *Node) Label() string {
	switch {
	case n.Name != "":
		return fmt.Sprintf("%s node %q", n.Op, n.Name)
	case len(n.Outputs) > 0:
		return fmt.Sprintf("the %s node that makes %q", n.Op, n.Outputs[0])
	default:
		return "a " + n.Op + " node"
	}
}

// Sort returns the nodes in topological order, and keeps an order that already is one.
func Sort(nodes []*Node) ([]*Node, error) {
	producer := make(map[string]int, len(nodes))
	for i, n := range nodes {
		for _, name := range n.Outputs {
			producer[name] = i
		}
	}
	delete(producer, "")

	const open, done = 1, 2
	type frame struct {
		node  int
		reads []string
	}
	mark := make([]uint8, len(nodes))
	sorted := make([]*Node, 0, len(nodes))
	var stack []frame
	push := func(i int) {
		mark[i] = open
		stack = append(stack, frame{i, nodes[i].Reads()})
	}
	for root := range nodes {
		if mark[root] == 0 {
			push(root)
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if len(top.reads) == 0 {
				mark[top.node] = done
				sorted = append(sorted, nodes[top.node])
				stack = stack[:len(stack)-1]
				continue
			}
			name := top.reads[0]
			top.reads = top.reads[1:]
			switch i, ok := producer[name]; {
			case ok && mark[i] == open:
				return nil, fmt.Errorf("the graph has a cycle: %s depends on its own output %q", nodes[i].Label(), name)
			case ok && mark[i] == 0:
				push(i)
			}
		}
	}
	return sorted, nil
}
