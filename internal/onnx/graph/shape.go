package graph

import (
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Dim is an integer that may depend on the model's input: N when Sym is empty,
// and otherwise N times the quantity that Sym stands for.
type Dim struct {
	N   int64
	Sym string
}

// Unknown is a dimension about which nothing is known, not even that it equals itself.
var Unknown = Dim{N: 1, Sym: "?"}

// Fixed returns a dimension of a known size.
func Fixed(n int64) Dim { return Dim{N: n} }

// Symbol returns a dimension that equals every other one of the same name.
func Symbol(name string) Dim { return Dim{N: 1, Sym: name} }

// Known reports whether the size is the same for every input.
func (d Dim) Known() bool { return d.Sym == "" }

// Is reports whether the size is always n.
func (d Dim) Is(n int64) bool { return d.Known() && d.N == n }

// Same reports whether the two are equal for every input.
func (d Dim) Same(o Dim) bool { return d == o && d.Sym != Unknown.Sym }

func (d Dim) String() string {
	switch {
	case d.Known():
		return strconv.FormatInt(d.N, 10)
	case d.N == 1:
		return d.Sym
	default:
		return strconv.FormatInt(d.N, 10) + "*" + d.Sym
	}
}

// Shape lists dimensions. It is nil when the rank is unknown, and empty for a scalar.
type Shape []Dim

// FixedShape returns the shape with these sizes.
func FixedShape(dims ...int64) Shape {
	s := make(Shape, len(dims))
	for i, n := range dims {
		s[i] = Fixed(n)
	}
	return s
}

// Sizes returns the dimensions when all are known.
func (s Shape) Sizes() ([]int64, bool) {
	dims := make([]int64, len(s))
	for i, d := range s {
		if !d.Known() {
			return nil, false
		}
		dims[i] = d.N
	}
	return dims, s != nil
}

// Same reports whether the two shapes are equal for every input.
func (s Shape) Same(o Shape) bool {
	if s == nil || o == nil || len(s) != len(o) {
		return false
	}
	for i := range s {
		if !s[i].Same(o[i]) {
			return false
		}
	}
	return true
}

func (s Shape) String() string {
	if s == nil {
		return "any shape"
	}
	if len(s) == 0 {
		return "scalar"
	}
	parts := make([]string, len(s))
	for i, d := range s {
		parts[i] = d.String()
	}
	return strings.Join(parts, "x")
}

// Info is what is certain about a value, for every input on which the model runs.
type Info struct {
	Type  tensor.Type // Undefined when unknown or no dense tensor
	Shape Shape
	// Const is the value, when it is a constant.
	Const *tensor.Tensor
	// Elems is the content of a short integer or boolean tensor that derives
	// from shapes and constants, or nil.
	Elems []Dim
}

// ConstInfo describes a constant.
func ConstInfo(t *tensor.Tensor) Info {
	return Info{Type: t.Type, Shape: FixedShape(t.Dims...), Const: t}
}

// Rank is the number of dimensions, or -1 when it is unknown.
func (v Info) Rank() int {
	if v.Shape == nil {
		return -1
	}
	return len(v.Shape)
}

// Dim returns a dimension, counting from the end when axis is negative. It is
// Unknown when there is no such axis.
func (v Info) Dim(axis int) Dim {
	if axis < 0 {
		axis += len(v.Shape)
	}
	if axis < 0 || axis >= len(v.Shape) {
		return Unknown
	}
	return v.Shape[axis]
}
