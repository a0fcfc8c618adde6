// Package graph is the in-memory form of an ONNX model. Models, graphs, nodes
// and tensors never change once shared: a rewrite makes a new graph that points
// to the same unchanged nodes and weights. The package knows neither what an
// operator means nor how a file is laid out.
//
// A name means the same tensor in every version of a model. A rewrite that
// computes something else gives it a new name, so any name that two versions
// share can be compared between them.
//
// The Extra fields hold, in protobuf wire format, whatever burnish does not
// interpret (doc strings, metadata, fields of newer ONNX versions), so that it
// is written back as it came.
package graph

import (
	"iter"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Model is a ModelProto.
type Model struct {
	IRVersion int64
	Opsets    []Opset
	Producer  string
	Metadata  []Property
	Graph     *Graph
	Functions []*Function
	Extra     []byte
}

// Opset is an imported operator set.
type Opset struct {
	Domain  string
	Version int64
}

// Property is an entry of a model's metadata_props.
type Property struct{ Key, Value string }

// Function is a model-local function.
type Function struct {
	Name, Domain, Overload string
	Inputs, Outputs        []string
	Params                 []string // attributes without a default
	Defaults               []Attr
	Nodes                  []*Node
	Opsets                 []Opset
	Extra                  []byte
}

// Graph is a GraphProto with its nodes in topological order.
//
// An initializer that is also among Inputs can be overridden by the caller, so
// it is no constant. Before IR version 4 every initializer had to be listed as
// an input and none could be overridden: such entries are not in Inputs.
type Graph struct {
	Name         string
	Nodes        []*Node
	Inputs       []Port
	Outputs      []Port
	Initializers []Initializer
	Sparse       []Sparse
	ValueInfo    []Port // the file's claims about other values; kept, never trusted
	Extra        []byte
}

// Initializer is a named weight.
type Initializer struct {
	Name   string
	Tensor *tensor.Tensor
	Extra  []byte
}

// Sparse is a sparse initializer: a name that is defined, with an opaque value.
type Sparse struct {
	Name string
	Wire []byte // the SparseTensorProto
}

// Port is a ValueInfoProto: the declared name and type of a value.
type Port struct {
	Name string
	// Type is the element type, or Undefined when the value is no dense tensor
	// or has no declared type.
	Type tensor.Type
	// Shape is nil when the rank is not declared. A symbol is the file's
	// dim_param, and a dimension with neither a name nor a size is Unknown.
	Shape Shape
	// Wire is the whole message as the file had it. When set, it is what gets
	// written; a changed port must clear it.
	Wire []byte
}

// Node is a NodeProto. An empty name among Inputs or Outputs is an omitted one.
type Node struct {
	Name     string
	Op       string
	Domain   string
	Overload string
	Inputs   []string
	Outputs  []string
	Attrs    []Attr
	Extra    []byte
}

// Opset is the version of the default operator set, or 0 when none is imported.
func (m *Model) Opset() int64 {
	for _, o := range m.Opsets {
		if o.Domain == "" || o.Domain == "ai.onnx" {
			return o.Version
		}
	}
	return 0
}

// WithGraph returns the model with another main graph.
func (m *Model) WithGraph(g *Graph) *Model {
	out := *m
	out.Graph = g
	return &out
}

// Required lists the inputs that a caller must feed.
func (g *Graph) Required() []Port {
	defaults := make(map[string]bool, len(g.Initializers))
	for _, w := range g.Initializers {
		defaults[w.Name] = true
	}
	for _, s := range g.Sparse {
		defaults[s.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(g.Inputs), func(p Port) bool { return defaults[p.Name] })
}

// Graphs yields g and every graph nested in it, outer ones first.
func (g *Graph) Graphs() iter.Seq[*Graph] {
	return func(yield func(*Graph) bool) { g.walk(yield) }
}

func (g *Graph) walk(yield func(*Graph) bool) bool {
	if !yield(g) {
		return false
	}
	for _, n := range g.Nodes {
		for _, sub := range n.Subgraphs() {
			if !sub.walk(yield) {
				return false
			}
		}
	}
	return true
}

// NodeCount counts the nodes of g and of the graphs nested in it.
func (g *Graph) NodeCount() int {
	count := 0
	for sub := range g.Graphs() {
		count += len(sub.Nodes)
	}
	return count
}

// Defined yields the names that g itself defines. An overridable initializer comes twice.
func (g *Graph) Defined() iter.Seq[string] {
	return func(yield func(string) bool) {
		more := true
		emit := func(name string) { more = more && (name == "" || yield(name)) }
		for _, p := range g.Inputs {
			emit(p.Name)
		}
		for _, w := range g.Initializers {
			emit(w.Name)
		}
		for _, s := range g.Sparse {
			emit(s.Name)
		}
		for _, n := range g.Nodes {
			for _, name := range n.Outputs {
				emit(name)
			}
		}
	}
}

// Free lists the names that g reads from the graphs around it.
func (g *Graph) Free() []string {
	seen := map[string]bool{"": true}
	for name := range g.Defined() {
		seen[name] = true
	}
	var free []string
	read := func(name string) {
		if !seen[name] {
			seen[name] = true
			free = append(free, name)
		}
	}
	for _, n := range g.Nodes {
		for _, name := range n.Reads() {
			read(name)
		}
	}
	for _, p := range g.Outputs {
		read(p.Name)
	}
	return free
}

// Standard reports whether the node is in the default ONNX domain.
func (n *Node) Standard() bool { return n.Domain == "" || n.Domain == "ai.onnx" }

// Is reports whether n is one of the named standard operators. A nil node is none.
func (n *Node) Is(ops ...string) bool { return n != nil && n.Standard() && slices.Contains(ops, n.Op) }

// Input returns the name of input i, or "" when it is omitted.
func (n *Node) Input(i int) string {
	if i < len(n.Inputs) {
		return n.Inputs[i]
	}
	return ""
}

// Subgraphs lists the graphs in the node's attributes.
func (n *Node) Subgraphs() []*Graph {
	var graphs []*Graph
	for i := range n.Attrs {
		graphs = append(graphs, n.Attrs[i].Graphs...)
	}
	return graphs
}

// Captures lists the outer names that the node's subgraphs read.
func (n *Node) Captures() []string {
	var names []string
	for _, g := range n.Subgraphs() {
		names = append(names, g.Free()...)
	}
	return names
}

// Reads lists the node's inputs and then its captures. The result is read-only.
func (n *Node) Reads() []string { return append(slices.Clip(n.Inputs), n.Captures()...) }

// Clone returns a copy whose inputs, outputs and list of attributes may be changed.
func (n *Node) Clone() *Node {
	c := *n
	c.Inputs, c.Outputs, c.Attrs = slices.Clone(n.Inputs), slices.Clone(n.Outputs), slices.Clone(n.Attrs)
	return &c
}

// MapSubgraphs returns the node with f applied to each of its subgraphs: n
// itself when f changes none.
func (n *Node) MapSubgraphs(f func(*Graph) *Graph) *Node {
	out := n
	for i := range n.Attrs {
		for j, g := range n.Attrs[i].Graphs {
			if mapped := f(g); mapped != g {
				if out == n {
					out = n.Clone()
				}
				out.Attrs[i].Graphs = slices.Clone(out.Attrs[i].Graphs)
				out.Attrs[i].Graphs[j] = mapped
			}
		}
	}
	return out
}
