package infer

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Each subgraph is walked once, with no search for a fixed point, so that the
// time stays linear however deeply they nest.

// bodyInput describes input i of owner's subgraph as it is in every iteration.
func bodyInput(owner *graph.Node, outer Scope, i int) graph.Info {
	switch {
	case owner.Is("Loop") && i == 0:
		return graph.Info{Type: tensor.Int64}
	case owner.Is("Loop") && i == 1:
		return graph.Info{Type: tensor.Bool}
	case owner.Is("Loop"):
		return graph.Info{Type: outer.input(owner, i).Type}
	case owner.Is("Scan") && scanStates(owner) >= 0:
		x := outer.input(owner, i)
		scanned := i - scanStates(owner)
		if scanned < 0 {
			return graph.Info{Type: x.Type, Shape: x.Shape}
		}
		if axis, ok := Axis(at(owner.Ints("scan_input_axes"), scanned), x.Rank()); ok {
			return graph.Info{Type: x.Type, Shape: join(x.Shape[:axis], x.Shape[axis+1:])}
		}
		return graph.Info{Type: x.Type}
	default:
		return graph.Info{}
	}
}

// at returns element i of a list whose default is all zeros.
func at(values []int64, i int) int64 {
	if i < len(values) {
		return values[i]
	}
	return 0
}

// scanStates counts a Scan's state variables. It is negative for a malformed
// node and for opset 8's, which has one input more than its body.
func scanStates(n *graph.Node) int {
	body, scanned := n.Body("body"), n.Int("num_scan_inputs", 0)
	if body == nil || len(body.Inputs) != len(n.Inputs) || scanned < 1 || scanned > int64(len(n.Inputs)) {
		return -1
	}
	return len(n.Inputs) - int(scanned)
}

// enter describes the outputs of a subgraph in terms that hold outside it. It
// returns nil unless there are count of them.
func (c *call) enter(attr string, count int) []graph.Info {
	g := c.Body(attr)
	if g == nil || len(g.Outputs) != count || c.depth >= maxDepth {
		return nil
	}
	imported := map[string]bool{}
	outer := func(name string) graph.Info {
		if c.scope == nil {
			return graph.Info{}
		}
		info := c.scope(name)
		for _, dims := range [][]graph.Dim{info.Shape, info.Elems} {
			for _, d := range dims {
				if strings.Contains(d.Sym, markLocal) {
					for _, f := range factors(d) {
						imported[f] = true
					}
				}
			}
		}
		return info
	}
	inner := func(f string) bool { return strings.Contains(f, markLocal) && !imported[f] }
	export := func(dims []graph.Dim) []graph.Dim {
		dims = slices.Clone(dims)
		for i, d := range dims {
			if slices.ContainsFunc(factors(d), inner) {
				dims[i] = unknown
			}
		}
		return dims
	}
	scope := walk(g, c.opset, Sources(g, c.Node, outer), outer, c.depth+1)
	outputs := make([]graph.Info, count)
	for i, p := range g.Outputs {
		v := scope(p.Name)
		outputs[i] = graph.Info{Type: v.Type, Shape: export(v.Shape), Const: v.Const, Elems: export(v.Elems)}
	}
	return outputs
}

// common keeps what two lists of the same length agree on.
func common(a, b []graph.Dim) []graph.Dim {
	if a == nil || b == nil || len(a) != len(b) {
		return nil
	}
	out := slices.Clone(a)
	for i := range out {
		if a[i] != b[i] {
			out[i] = unknown
		}
	}
	return out
}

// merge describes a value that is one of two, whose types ONNX requires to be equal.
func merge(a, b graph.Info) graph.Info {
	out := graph.Info{Type: a.Type, Shape: common(a.Shape, b.Shape)}
	switch {
	case a.Type == tensor.Undefined:
		out.Type = b.Type
	case b.Type == tensor.Undefined:
	case a.Type != b.Type:
		return graph.Info{}
	case a.Shape.Same(b.Shape):
		out.Elems = common(Elems(a), Elems(b))
	}
	return out
}

func ifShape(c *call) {
	if condition, ok := Scalar(c.in(0)); ok {
		branch := "else_branch"
		if condition != 0 {
			branch = "then_branch"
		}
		copy(c.out, c.enter(branch, len(c.out)))
		return
	}
	then, otherwise := c.enter("then_branch", len(c.out)), c.enter("else_branch", len(c.out))
	for i := range min(len(then), len(otherwise)) {
		c.out[i] = merge(then[i], otherwise[i])
	}
}

func loopShape(c *call) {
	body, carried := c.enter("body", 1+len(c.out)), len(c.Inputs)-2
	if body == nil || carried < 0 {
		return
	}
	for i, v := range body[1:] {
		if i < carried {
			c.out[i] = merge(c.in(2+i), v)
		} else {
			// After no iteration at all, ORT takes even the rank from what the body declares.
			c.set(i, v.Type, nil)
		}
	}
}

func scanShape(c *call) {
	states := scanStates(c.Node)
	if states < 0 {
		return
	}
	steps := unknown
	if axis, ok := Axis(at(c.Ints("scan_input_axes"), 0), c.in(states).Rank()); ok {
		steps = c.in(states).Shape[axis]
	}
	for i, v := range c.enter("body", len(c.out)) {
		if c.set(i, v.Type, nil); i < states {
			c.out[i] = merge(c.in(i), v)
		} else if axis, ok := Axis(at(c.Ints("scan_output_axes"), i-states), v.Rank()+1); ok {
			c.set(i, v.Type, join(v.Shape[:axis], graph.Shape{steps}, v.Shape[axis:]))
		}
	}
}
