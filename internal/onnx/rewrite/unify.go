package rewrite

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// A binding ties a variable to a value's name, or a label to a node.
type binding struct {
	name  string
	value string
	slot  *slot
	term  *Term // of a node
}

// unifier matches a pattern by backtracking. Each step calls next on success,
// so that a rule's own conditions can ask for another order of the inputs.
type unifier struct {
	*editor
	bound []binding
}

func (u *unifier) with(b binding, next func() bool) bool {
	u.bound = append(u.bound, b)
	if next() {
		return true
	}
	u.bound = u.bound[:len(u.bound)-1]
	return false
}

func (u *unifier) find(name string, node bool) *binding {
	for i := range u.bound {
		if b := &u.bound[i]; b.name == name && (b.slot != nil) == node {
			return b
		}
	}
	return nil
}

func (u *unifier) node(t *Term, s *slot, next func() bool) bool {
	n := s.node
	if !t.accepts(n.Op) || !n.Standard() || len(n.Outputs) == 0 {
		return false
	}
	inputs, user := n.Inputs, n
	if t.formal {
		if inputs = u.normal(n).operands; inputs == nil {
			return false
		}
		user = &graph.Node{Inputs: inputs}
	}
	if !t.rest && slices.ContainsFunc(inputs[min(len(t.Args), len(inputs)):], func(name string) bool { return name != "" }) {
		return false
	}
	if t.Swaps() {
		perm := n.Ints("perm")
		if t.formal {
			perm = u.normal(n).Op.Ints("perm")
		}
		if len(perm) < 2 || !slices.Equal(perm, SwapPerm(len(perm))) {
			return false
		}
	} else if t.Name != "" && !t.formal {
		if b := u.find(t.Name, true); b != nil && b.slot.node.Operator() != n.Operator() {
			return false
		}
	}
	return u.with(binding{name: t.Name, slot: s, term: t}, func() bool {
		if u.inputs(t.Args, inputs, user, next) {
			return true
		}
		return len(n.Inputs) == 2 && n.Inputs[0] != n.Inputs[1] &&
			Commutes(n.Op) &&
			u.inputs(t.Args, []string{n.Inputs[1], n.Inputs[0]}, user, next)
	})
}

// Commutes reports whether patterns match an operator's two inputs in either order.
func Commutes(op string) bool {
	return slices.Contains([]string{"Add", "Mul", "Sum", "Max", "Min", "And", "Or", "Xor", "Equal"}, op)
}

// near reports whether a node has, for each node that a term asks for among its
// inputs, a producer of that operator. Most rules fail this, at no allocation.
func (e *editor) near(t *Term, n *graph.Node) bool {
	for _, arg := range t.Args {
		if arg.Kind == OpTerm && !slices.ContainsFunc(n.Inputs, func(name string) bool {
			v := e.values[name]
			return v != nil && v.producer != nil && arg.accepts(v.producer.node.Op)
		}) {
			return false
		}
	}
	return true
}

func (u *unifier) inputs(terms []*Term, names []string, user *graph.Node, next func() bool) bool {
	if len(terms) == 0 {
		return next()
	}
	name := ""
	if len(names) > 0 {
		name, names = names[0], names[1:]
	}
	return u.value(terms[0], name, user, func() bool { return u.inputs(terms[1:], names, user, next) })
}

func (u *unifier) value(t *Term, name string, user *graph.Node, next func() bool) bool {
	if name == "" && !t.Optional {
		return false
	}
	if name != "" && t.Must != "" {
		c := u.info(name).Const
		if c == nil || t.Must == "scalar" && !u.scalar(c, name, user) {
			return false
		}
		if t.Must == "positive" && !(c.Type.Numeric() && c.All(func(v float64) bool { return v > 0 })) {
			return false
		}
		if t.Kind == NumberTerm && !Near(c, t.Number) {
			return false
		}
	}
	switch t.Kind {
	case OpTerm:
		v := u.values[name]
		return v != nil && v.producer != nil && v.producer.node.Outputs[0] == name && u.node(t, v.producer, next)
	case VarTerm:
		if b := u.find(t.Name, false); b != nil {
			return b.value == name && next()
		}
		return u.with(binding{name: t.Name, value: name}, next)
	default:
		return next()
	}
}

// scalar reports whether c is one number, with no more axes than another input of its user.
func (u *unifier) scalar(c *tensor.Tensor, name string, user *graph.Node) bool {
	return c.Len() == 1 && c.Type.Numeric() && (c.Rank() == 0 || slices.ContainsFunc(user.Inputs, func(other string) bool {
		return other != name && u.info(other).Rank() >= c.Rank()
	}))
}

// Near reports whether every element of c is want. A whole number must be
// exact; any other may be off by the rounding of c's type.
func Near(c *tensor.Tensor, want float64) bool {
	slack := 0.0
	if want != math.Trunc(want) && c.Type.IsFloat() {
		slack = 3e-7
		if c.Type.Bits() == 16 {
			slack = 5e-4
		}
		slack *= math.Abs(want)
	}
	return c.All(func(v float64) bool { return v == want || math.Abs(v-want) <= slack })
}
