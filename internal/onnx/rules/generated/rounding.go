package generated

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// careful keeps a rule away from arithmetic that is there for its rounding error, such as
// (x + c) - c and compensated sums. The rules are laws of real numbers, in which that error is 0.
func careful(rule rewrite.Rule) rewrite.Rule {
	holds := rule.When
	rule.When = func(m rewrite.Match) bool {
		if holds != nil && !holds(m) {
			return false
		}
		near := slices.Concat(m.Nodes(), m.Users(m.Result()))
		for _, n := range m.Nodes() {
			for _, s := range summands(m, n) {
				near = append(near, m.Producer(s.Value))
			}
		}
		return !slices.ContainsFunc(near, func(n *graph.Node) bool { return rounds(m, n) })
	}
	return rule
}

type summand struct {
	rewrite.Value
	sign float64
}

// summands is empty for a node that is no sum or difference, and for nil.
func summands(m rewrite.Match, n *graph.Node) []summand {
	if n == nil || !n.Is("Add", "Sub") || len(n.Inputs) != 2 {
		return nil
	}
	second := summand{m.Input(n, 1), 1}
	if n.Is("Sub") {
		second.sign = -1
	}
	return []summand{{m.Input(n, 0), 1}, second}
}

func (s summand) cancels(other summand) bool {
	if a, b := s.Const, other.Const; a != nil && b != nil && a.Len() == 1 && b.Len() == 1 {
		return s.sign*a.Float(0) == -other.sign*b.Float(0)
	}
	return s.Name == other.Name && s.sign == -other.sign
}

// rounds reports whether a node takes back what was just added, where that is a
// constant or the result is then compared with the other summand.
func rounds(m rewrite.Match, n *graph.Node) bool {
	outer := summands(m, n)
	for i, sum := range outer {
		inner := summands(m, m.Producer(sum.Value))
		for j, added := range inner {
			if added.sign *= sum.sign; !added.cancels(outer[1-i]) {
				continue
			}
			compares := func(user *graph.Node) bool {
				return user.Is("Add", "Sub") && slices.Contains(user.Inputs, inner[1-j].Name)
			}
			if added.Const != nil || slices.ContainsFunc(m.Users(m.Output(n, 0)), compares) {
				return true
			}
		}
	}
	return false
}
