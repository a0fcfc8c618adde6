package build

import (
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Newer opsets take as inputs what older ones take as attributes. The methods
// here choose the spelling. Axes must not be negative before opset 11.

// End is the Slice bound that means "to the end".
const End = math.MaxInt64

// Reshape gives x constant dimensions, in which 0 copies one and -1 takes the rest.
func (b *Builder) Reshape(x Value, dims ...int64) Value { return b.Op("Reshape", x, b.Ints(dims...)) }

// Transpose permutes axes.
func (b *Builder) Transpose(x Value, perm ...int64) Value {
	return b.OpWith("Transpose", Attrs{graph.Ints("perm", perm...)}, x)
}

// Concat joins values along an axis.
func (b *Builder) Concat(axis int64, parts ...Value) Value {
	return b.OpWith("Concat", Attrs{graph.Int("axis", axis)}, parts...)
}

// Gather selects positions along an axis.
func (b *Builder) Gather(x Value, axis int64, positions Value) Value {
	return b.OpWith("Gather", Attrs{graph.Int("axis", axis)}, x, positions)
}

// Cast converts the element type.
func (b *Builder) Cast(x Value, to tensor.Type) Value {
	return b.OpWith("Cast", Attrs{graph.Int("to", int64(to))}, x)
}

// Squeeze removes axes of size 1.
func (b *Builder) Squeeze(x Value, axes ...int64) Value {
	return b.withAxes("Squeeze", 13, nil, x, axes)
}

// Unsqueeze inserts axes of size 1.
func (b *Builder) Unsqueeze(x Value, axes ...int64) Value {
	return b.withAxes("Unsqueeze", 13, nil, x, axes)
}

// Reduce adds ReduceSum, ReduceMean or another reduction over the given axes.
func (b *Builder) Reduce(op string, x Value, keepDims bool, axes ...int64) Value {
	since, keep := int64(18), int64(0)
	if op == "ReduceSum" {
		since = 13
	}
	if keepDims {
		keep = 1
	}
	return b.withAxes(op, since, Attrs{graph.Int("keepdims", keep)}, x, axes)
}

func (b *Builder) withAxes(op string, inputSince int64, attrs Attrs, x Value, axes []int64) Value {
	if b.Opset >= inputSince {
		return b.OpWith(op, attrs, x, b.Ints(axes...))
	}
	return b.OpWith(op, append(attrs, graph.Ints("axes", axes...)), x)
}

// Slice keeps the positions from start up to end along one axis.
func (b *Builder) Slice(x Value, axis, start, end int64) Value {
	return b.SliceAxes(x, []int64{start}, []int64{end}, []int64{axis}, nil)
}

// SliceAxes is the whole Slice operator. Steps may be nil, and need opset 10.
func (b *Builder) SliceAxes(x Value, starts, ends, axes, steps []int64) Value {
	if b.Opset < 10 {
		return b.OpWith("Slice", Attrs{graph.Ints("starts", starts...), graph.Ints("ends", ends...), graph.Ints("axes", axes...)}, x)
	}
	inputs := []Value{x, b.Ints(starts...), b.Ints(ends...), b.Ints(axes...)}
	if steps != nil {
		inputs = append(inputs, b.Ints(steps...))
	}
	return b.Op("Slice", inputs...)
}

// Split cuts x into parts of the given sizes.
func (b *Builder) Split(x Value, axis int64, sizes ...int64) []Value {
	n := &graph.Node{Op: "Split", Attrs: Attrs{graph.Int("axis", axis)}}
	if b.Opset >= 13 {
		return b.Multi(n, len(sizes), x, b.Ints(sizes...))
	}
	return b.Multi(n.With(graph.Ints("split", sizes...)), len(sizes), x)
}

// Pad adds zeros: first the count before each axis, then the count after each.
func (b *Builder) Pad(x Value, pads ...int64) Value {
	if b.Opset >= 11 {
		return b.Op("Pad", x, b.Ints(pads...))
	}
	return b.OpWith("Pad", Attrs{graph.Ints("pads", pads...)}, x)
}

// Clip bounds a value whose type is known.
func (b *Builder) Clip(x Value, low, high float64) Value {
	if b.Opset >= 11 {
		return b.Op("Clip", x, b.Scalar(x.Type, low), b.Scalar(x.Type, high))
	}
	return b.OpWith("Clip", Attrs{graph.Float("min", low), graph.Float("max", high)}, x)
}

// Conv convolves x with a weight of known shape. The bias may be omitted.
func (b *Builder) Conv(x, weight, bias Value, attrs ...graph.Attr) Value {
	dims, _ := weight.Shape.Sizes()
	n := &graph.Node{Op: "Conv", Attrs: Attrs{graph.Ints("kernel_shape", dims[2:]...)}}
	return b.Like(n.With(attrs...), x, weight, bias)
}
