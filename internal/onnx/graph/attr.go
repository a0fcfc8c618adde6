package graph

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// AttrKind is AttributeProto.AttributeType.
type AttrKind int32

// The kinds that burnish reads. The value of any other kind stays in Extra.
const (
	KindFloat   AttrKind = 1
	KindInt     AttrKind = 2
	KindString  AttrKind = 3
	KindTensor  AttrKind = 4
	KindGraph   AttrKind = 5
	KindFloats  AttrKind = 6
	KindInts    AttrKind = 7
	KindStrings AttrKind = 8
	KindTensors AttrKind = 9
	KindGraphs  AttrKind = 10
)

// Attr is an AttributeProto. A single value is a list of one.
type Attr struct {
	Name    string
	Kind    AttrKind
	Ints    []int64
	Floats  []float32
	Strings []string
	Tensors []Initializer
	Graphs  []*Graph
	Ref     string // in a function's body: the caller's attribute that gives the value
	Extra   []byte
}

// Int makes an integer attribute.
func Int(name string, v int64) Attr { return Attr{Name: name, Kind: KindInt, Ints: []int64{v}} }

// Ints makes an attribute that is a list of integers.
func Ints(name string, v ...int64) Attr {
	return Attr{Name: name, Kind: KindInts, Ints: slices.Clone(v)}
}

// Float makes a floating-point attribute.
func Float(name string, v float64) Attr {
	return Attr{Name: name, Kind: KindFloat, Floats: []float32{float32(v)}}
}

// Str makes a string attribute.
func Str(name, v string) Attr { return Attr{Name: name, Kind: KindString, Strings: []string{v}} }

// Tensor makes a tensor attribute.
func Tensor(name string, t *tensor.Tensor) Attr {
	return Attr{Name: name, Kind: KindTensor, Tensors: []Initializer{{Tensor: t}}}
}

// Body makes a graph attribute.
func Body(name string, g *Graph) Attr { return Attr{Name: name, Kind: KindGraph, Graphs: []*Graph{g}} }

// Attr returns the named attribute, or nil.
func (n *Node) Attr(name string) *Attr {
	for i := range n.Attrs {
		if n.Attrs[i].Name == name {
			return &n.Attrs[i]
		}
	}
	return nil
}

// Int returns an integer attribute, or the default.
func (n *Node) Int(name string, otherwise int64) int64 {
	if a := n.Attr(name); a != nil && len(a.Ints) > 0 {
		return a.Ints[0]
	}
	return otherwise
}

// Ints returns a copy of a list of integers, or nil when it is absent or empty.
func (n *Node) Ints(name string) []int64 {
	if a := n.Attr(name); a != nil && len(a.Ints) > 0 {
		return slices.Clone(a.Ints)
	}
	return nil
}

// Float returns a floating-point attribute, or the default.
func (n *Node) Float(name string, otherwise float64) float64 {
	if a := n.Attr(name); a != nil && len(a.Floats) > 0 {
		return float64(a.Floats[0])
	}
	return otherwise
}

// Str returns a string attribute, or the default.
func (n *Node) Str(name, otherwise string) string {
	if a := n.Attr(name); a != nil && len(a.Strings) > 0 {
		return a.Strings[0]
	}
	return otherwise
}

// Tensor returns a tensor attribute, or nil.
func (n *Node) Tensor(name string) *tensor.Tensor {
	if a := n.Attr(name); a != nil && len(a.Tensors) > 0 {
		return a.Tensors[0].Tensor
	}
	return nil
}

// Body returns a graph attribute, or nil.
func (n *Node) Body(name string) *Graph {
	if a := n.Attr(name); a != nil && len(a.Graphs) > 0 {
		return a.Graphs[0]
	}
	return nil
}

// With returns a copy of the node with these attributes set.
func (n *Node) With(attrs ...Attr) *Node {
	c := n.Clone()
	for _, a := range attrs {
		if old := c.Attr(a.Name); old != nil {
			*old = a
		} else {
			c.Attrs = append(c.Attrs, a)
		}
	}
	return c
}

// Without returns a copy of the node that lacks the named attributes.
func (n *Node) Without(names ...string) *Node {
	c := n.Clone()
	c.Attrs = slices.DeleteFunc(c.Attrs, func(a Attr) bool { return slices.Contains(names, a.Name) })
	return c
}

// Constant returns the value of a Constant node, whichever attribute holds it. It
// is nil for any other node, and for a value that is sparse or malformed.
func (n *Node) Constant() *tensor.Tensor {
	if !n.Is("Constant") || len(n.Attrs) != 1 {
		return nil
	}
	var t *tensor.Tensor
	a := n.Attrs[0]
	switch a.Name {
	case "value":
		return n.Tensor("value")
	case "value_int", "value_ints":
		t = tensor.Vector(a.Ints...)
	case "value_float", "value_floats":
		t = tensor.Zeros(tensor.Float32, int64(len(a.Floats)))
		for i, v := range a.Floats {
			t.SetFloat(i, float64(v))
		}
	case "value_string", "value_strings":
		t = &tensor.Tensor{Type: tensor.String, Dims: []int64{int64(len(a.Strings))}, Strings: a.Strings}
	default:
		return nil
	}
	if strings.HasSuffix(a.Name, "s") {
		return t
	} else if t.Len() != 1 {
		return nil
	}
	return t.Reshape()
}
