// Package build emits ONNX nodes in the spelling of a given opset, inferring
// the shape of each value as it goes. Rules, their examples and the zoo all
// write graphs with it. It does not know what the nodes will replace.
package build

import (
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Value is a named tensor and what is known of it. The zero Value is an omitted input.
type Value struct {
	Name string
	graph.Info
}

// Present reports whether v is not an omitted input.
func (v Value) Present() bool { return v.Name != "" }

// Attrs is a list of attributes.
type Attrs = []graph.Attr

// Builder collects new nodes and constants.
type Builder struct {
	Opset   int64
	Nodes   []*graph.Node
	Weights []graph.Initializer
	// Fresh returns an unused name that resembles hint.
	Fresh func(hint string) string

	outer infer.Scope
	infos map[string]graph.Info
}

// New returns a builder whose nodes may read the values of outer, which may be nil.
func New(opset int64, outer infer.Scope) *Builder {
	count := 0
	return &Builder{Opset: opset, outer: outer, infos: map[string]graph.Info{}, Fresh: func(hint string) string {
		count++
		return hint + "_" + strconv.Itoa(count)
	}}
}

// Info is the builder's infer.Scope.
func (b *Builder) Info(name string) graph.Info {
	if info, ok := b.infos[name]; ok || b.outer == nil {
		return info
	}
	return b.outer(name)
}

// Declare makes known a value that no node of the builder computes.
func (b *Builder) Declare(name string, info graph.Info) Value {
	b.infos[name] = info
	return Value{name, info}
}

// Named adds a constant under a name of the caller's choice.
func (b *Builder) Named(name string, t *tensor.Tensor) Value {
	b.Weights = append(b.Weights, graph.Initializer{Name: name, Tensor: t})
	return b.Declare(name, graph.ConstInfo(t))
}

// Const adds a constant. A nil tensor gives an omitted input.
func (b *Builder) Const(t *tensor.Tensor) Value {
	if t == nil {
		return Value{}
	}
	return b.Named(b.Fresh("const"), t)
}

// Ints adds a constant int64 vector.
func (b *Builder) Ints(values ...int64) Value { return b.Const(tensor.Vector(values...)) }

// Scalar adds a constant of rank 0.
func (b *Builder) Scalar(typ tensor.Type, v float64) Value { return b.Const(tensor.Scalar(typ, v)) }

// Add appends a finished node and returns its outputs.
func (b *Builder) Add(n *graph.Node) []Value {
	b.Nodes = append(b.Nodes, n)
	outputs := make([]Value, len(n.Outputs))
	for i, info := range infer.Node(n, b.Opset, b.Info) {
		if n.Outputs[i] != "" {
			outputs[i] = b.Declare(n.Outputs[i], info)
		}
	}
	return outputs
}

// Multi adds a node with the operator and attributes of like, and count outputs.
func (b *Builder) Multi(like *graph.Node, count int, inputs ...Value) []Value {
	for len(inputs) > 0 && !inputs[len(inputs)-1].Present() {
		inputs = inputs[:len(inputs)-1]
	}
	n := &graph.Node{Op: like.Op, Domain: like.Domain, Overload: like.Overload, Attrs: like.Attrs, Extra: like.Extra}
	for _, v := range inputs {
		n.Inputs = append(n.Inputs, v.Name)
	}
	n.Name = b.Fresh(like.Op)
	for i := range count {
		n.Outputs = append(n.Outputs, n.Name+"_output_"+strconv.Itoa(i))
	}
	return b.Add(n)
}

// Like adds a node with the operator and attributes of like, and one output.
func (b *Builder) Like(like *graph.Node, inputs ...Value) Value {
	return b.Multi(like, 1, inputs...)[0]
}

// Op adds a standard operator that has no attributes.
func (b *Builder) Op(op string, inputs ...Value) Value { return b.OpWith(op, nil, inputs...) }

// OpWith adds a standard operator with attributes.
func (b *Builder) OpWith(op string, attrs Attrs, inputs ...Value) Value {
	return b.Like(&graph.Node{Op: op, Attrs: attrs}, inputs...)
}
