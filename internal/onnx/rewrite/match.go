package rewrite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Match is a place where a pattern fits, and a rule's view of the graph around it.
type Match struct {
	// Arg is the variant of the rule that is being tried.
	Arg string

	u    *unifier
	rule *Rule
}

// Opset is the version of the model's default operator set.
func (m Match) Opset() int64 { return m.u.opset }

// IntArg is Arg as a number.
func (m Match) IntArg() int64 {
	n, _ := strconv.ParseInt(m.Arg, 10, 64)
	return n
}

// Root is the node that the outermost operator of the pattern matched.
func (m Match) Root() *graph.Node { return m.u.bound[0].slot.node }

// Result is the first output of the root.
func (m Match) Result() Value { return m.Output(m.Root(), 0) }

// Node returns the node with a label.
func (m Match) Node(label string) *graph.Node { return m.u.find(label, true).slot.node }

// Nodes lists the matched nodes, the root first.
func (m Match) Nodes() (nodes []*graph.Node) {
	for _, b := range m.u.bound {
		if b.slot != nil {
			nodes = append(nodes, b.slot.node)
		}
	}
	return nodes
}

// Value returns what a variable matched: the zero Value for an omitted input.
func (m Match) Value(variable string) Value { return m.Named(m.u.find(variable, false).value) }

// Const returns the constant that a variable matched, or nil.
func (m Match) Const(variable string) *tensor.Tensor { return m.Value(variable).Const }

// Scalar returns the number that a :scalar variable matched.
func (m Match) Scalar(variable string) float64 { return m.Const(variable).Float(0) }

// Info is the infer.Scope of the graph being rewritten.
func (m Match) Info(name string) graph.Info { return m.u.info(name) }

// Named returns any value in scope.
func (m Match) Named(name string) Value {
	if name == "" {
		return Value{}
	}
	return Value{Name: name, Info: m.u.info(name)}
}

// Input returns input i of any node.
func (m Match) Input(n *graph.Node, i int) Value { return m.Named(n.Input(i)) }

// Inputs returns all inputs of any node.
func (m Match) Inputs(n *graph.Node) []Value {
	values := make([]Value, len(n.Inputs))
	for i := range values {
		values[i] = m.Input(n, i)
	}
	return values
}

// Output returns output i of any node.
func (m Match) Output(n *graph.Node, i int) Value {
	if i >= len(n.Outputs) {
		return Value{}
	}
	return m.Named(n.Outputs[i])
}

// Producer returns the node that computes v, or nil when none in this graph does.
func (m Match) Producer(v Value) *graph.Node {
	if entry := m.u.values[v.Name]; entry != nil && entry.producer != nil {
		return entry.producer.node
	}
	return nil
}

// Users lists the nodes of this graph that have v as an input, each once.
//
// A rule needs this only to find more to rewrite. Whatever it leaves alone
// stays correct, because an old node lives for as long as anything reads it.
func (m Match) Users(v Value) []*graph.Node {
	var nodes []*graph.Node
	for _, s := range m.u.readers(v.Name) {
		nodes = append(nodes, s.node)
	}
	return nodes
}

// Used reports whether anything needs v: a node, a subgraph or the caller.
func (m Match) Used(v Value) bool {
	entry := m.u.values[v.Name]
	return entry != nil && entry.reads+entry.pins > 0
}

// Escapes reports whether something other than Users needs v, so that it is
// computed whatever becomes of them.
func (m Match) Escapes(v Value) bool {
	entry := m.u.values[v.Name]
	return entry == nil || entry.pins > 0 || entry.outer
}

// Only returns the one node that needs v, or nil.
func (m Match) Only(v Value) *graph.Node {
	if m.Escapes(v) || m.u.values[v.Name].reads > maxTerms {
		return nil
	}
	if users := m.u.readers(v.Name); len(users) == 1 {
		return users[0].node
	}
	return nil
}

// Claim marks values as part of this match. A rule over a region claims it all,
// and the engine then tries that rule on none of the region's other nodes.
func (m Match) Claim(values ...Value) {
	for _, v := range values {
		m.u.claimed[claim{m.rule, m.Arg, v.Name}] = true
		m.u.covered = append(m.u.covered, v.Name)
	}
}

// Twin returns an earlier node that applies the root's operator to the same
// values or to equal constants, or nil. Random operators have twins too.
func (m Match) Twin() *graph.Node {
	root := m.u.bound[0].slot
	var key strings.Builder
	key.WriteString(root.node.Operator())
	for _, name := range root.node.Inputs {
		key.WriteString(strconv.Quote(m.Canonical(m.Named(name)).Name))
	}
	twin := m.u.twins[key.String()]
	if twin == nil || twin == root || twin.dead {
		m.u.twins[key.String()] = root
		return nil
	}
	return twin.node
}

// Alike returns an earlier value that holds the same sizes as the root's result,
// however it is computed, or the zero Value.
func (m Match) Alike() Value {
	root, v := m.u.bound[0].slot, m.Result()
	if v.Elems == nil || !graph.Shape(v.Elems).Same(v.Elems) {
		return Value{}
	}
	key := fmt.Sprintf("%d %s %q", v.Type, v.Shape, v.Elems)
	first := m.u.twins[key]
	if first == nil || first == root || first.dead {
		m.u.twins[key] = root
		return Value{}
	}
	return m.Output(first.node, 0)
}

// Canonical returns the first constant seen in this graph that equals v, or v itself.
func (m Match) Canonical(v Value) Value {
	if v.Const == nil {
		return v
	}
	digest := v.Const.Digest()
	if first, ok := m.u.constants[digest]; ok && m.u.values[first] != nil && m.u.values[first].weight != nil {
		return m.Named(first)
	}
	if entry := m.u.values[v.Name]; entry != nil && entry.weight != nil {
		m.u.constants[digest] = v.Name
	}
	return v
}

// exclusive reports whether the inner nodes of the match die with its root.
func (m Match) exclusive() bool {
	matched := func(s *slot) bool {
		return slices.ContainsFunc(m.u.bound, func(b binding) bool { return b.slot == s })
	}
	for _, b := range m.u.bound[1:] {
		if b.slot == nil {
			continue
		}
		for _, name := range b.slot.node.Outputs {
			v := m.u.values[name]
			if v != nil && (v.pins > 0 || v.reads > maxTerms ||
				slices.ContainsFunc(m.u.readers(name), func(s *slot) bool { return !matched(s) })) {
				return false
			}
		}
	}
	return true
}

// site describes the match by operators and sizes alone, so that it is the same
// in another export of the model. Matches that look alike share a site.
func (m Match) site() string {
	var site strings.Builder
	for _, b := range m.u.bound {
		if b.slot == nil {
			continue
		}
		site.WriteString(b.slot.node.Op)
		for _, v := range m.Inputs(b.slot.node) {
			if b.slot.node.Is("Conv", "ConvTranspose", "ConvInteger", "MatMul", "Gemm") && v.Const != nil && v.Rank() > 1 {
				site.WriteString("[" + v.Shape.String() + "]")
			}
		}
		site.WriteByte(' ')
	}
	shape := slices.Clone(m.Result().Shape)
	for i, d := range shape {
		if !d.Known() {
			shape[i] = graph.Unknown
		}
	}
	return site.String() + shape.String()
}
