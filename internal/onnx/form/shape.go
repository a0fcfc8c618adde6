package form

import (
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Shape returns the shape of an operator's result. Where package infer assumes
// that a node is valid, this checks it, and takes an empty result for an error.
func Shape(op *graph.Node, operands ...[]int64) ([]int64, error) {
	_, dims, err := Resolve(op, operands...)
	return dims, err
}

// Resolve is Shape that also returns the operator's normal form.
func Resolve(op *graph.Node, operands ...[]int64) (*graph.Node, []int64, error) {
	ranks := make([]int, len(operands))
	for i, dims := range operands {
		ranks[i] = len(dims)
	}
	op, err := Complete(op, ranks...)
	if err != nil {
		return nil, nil, err
	}
	dims, ok := shape(op, operands)
	if !ok || slices.ContainsFunc(dims, func(n int64) bool { return n < 1 }) {
		return nil, nil, misfit{op, operands}
	}
	return op, dims, nil
}

// misfit is spelled only on request, since a sampler discards most.
type misfit struct {
	op       *graph.Node
	operands [][]int64
}

func (m misfit) Error() string {
	var shapes []string
	for _, dims := range m.operands {
		shapes = append(shapes, graph.FixedShape(dims...).String())
	}
	return fmt.Sprintf("%s cannot take %s", Spell(m.op), strings.Join(shapes, " and "))
}

// Broadcast returns the shape to which all these broadcast.
func Broadcast(shapes ...[]int64) ([]int64, bool) {
	out := []int64{}
	for _, dims := range shapes {
		if extra := len(dims) - len(out); extra > 0 {
			out = slices.Concat(dims[:extra], out)
		}
		tail := out[len(out)-len(dims):]
		for i, n := range dims {
			if n != tail[i] && n != 1 && tail[i] != 1 {
				return nil, false
			}
			tail[i] = max(tail[i], n)
		}
	}
	return out, true
}

// Within reports whether a broadcasts to b for every input.
func Within(a, b graph.Shape) bool {
	if a == nil || b == nil || len(a) > len(b) {
		return false
	}
	for i, d := range a {
		if !d.Is(1) && !d.Same(b[len(b)-len(a)+i]) {
			return false
		}
	}
	return true
}

func within(a, b []int64) bool { return Within(graph.FixedShape(a...), graph.FixedShape(b...)) }

func shape(op *graph.Node, in [][]int64) ([]int64, bool) {
	x, axis := slices.Clone(in[0]), op.Int("axis", 0)
	switch op.Op {
	case "PRelu":
		return x, within(in[1], x)
	case "MatMul":
		return product(x, in[1])
	case "Gemm":
		return gemm(op, in)
	case "Conv", "ConvTranspose":
		return convolution(op, in)
	case "MaxPool", "AveragePool":
		kernel, pads := op.Ints("kernel_shape"), op.Ints("pads")
		for i, pad := range pads {
			if pad >= kernel[i%len(kernel)] {
				return nil, false
			}
		}
		return slide(op, x, kernel), true
	case "GlobalAveragePool", "GlobalMaxPool":
		axes, _ := Axes(op, len(x))
		return reduced(x, axes, true), len(x) > 2
	case "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd":
		return reduced(x, op.Ints("axes"), op.Int("keepdims", 1) == 1), true
	case "Squeeze":
		out := reduced(x, op.Ints("axes"), false)
		return out, tensor.Count(out) == tensor.Count(x)
	case "Unsqueeze":
		for _, axis := range op.Ints("axes") {
			x = slices.Insert(x, int(axis), 1)
		}
	case "Flatten":
		return []int64{tensor.Count(x[:axis]), tensor.Count(x[axis:])}, true
	case "Reshape":
		return reshaped(x, op.Ints("shape"))
	case "Transpose":
		for i, from := range op.Ints("perm") {
			x[i] = in[0][from]
		}
	case "Concat":
		for _, part := range in[1:] {
			if len(part) != len(x) || !slices.Equal(part[:axis], x[:axis]) || !slices.Equal(part[axis+1:], x[axis+1:]) {
				return nil, false
			}
			x[axis] += part[axis]
		}
	case "Slice":
		for _, r := range Ranges(op) {
			_, x[r.Axis] = r.Clamp(x[r.Axis])
		}
	case "Gather":
		indices := op.Attr("indices")
		ok := slices.Min(indices.Ints) >= -x[axis] && slices.Max(indices.Ints) < x[axis]
		if x[axis] = int64(len(indices.Ints)); indices.Kind == graph.KindInt {
			x = reduced(x, []int64{axis}, false)
		}
		return x, ok
	case "Pad":
		for i, pad := range op.Ints("pads") {
			x[i%len(x)] += pad
		}
	default:
		return Broadcast(in...)
	}
	return x, true
}

// Ranges lists the ranges of a Slice in normal form.
func Ranges(op *graph.Node) []infer.Range {
	starts, ends, steps := op.Ints("starts"), op.Ints("ends"), op.Ints("steps")
	var ranges []infer.Range
	for i, axis := range op.Ints("axes") {
		ranges = append(ranges, infer.Range{Axis: int(axis), Start: starts[i], End: ends[i], Step: steps[i]})
	}
	return ranges
}

func reduced(dims, axes []int64, keep bool) []int64 {
	out := []int64{}
	for axis, n := range dims {
		if !slices.Contains(axes, int64(axis)) {
			out = append(out, n)
		} else if keep {
			out = append(out, 1)
		}
	}
	return out
}

func reshaped(x, dims []int64) ([]int64, bool) {
	for i, n := range dims {
		if n == 0 && i < len(x) {
			dims[i] = x[i]
		}
	}
	if rest := slices.Index(dims, -1); rest >= 0 && !slices.Contains(dims, 0) {
		dims[rest] = 1
		dims[rest] = tensor.Count(x) / max(1, tensor.Count(dims))
	}
	return dims, tensor.Count(dims) == tensor.Count(x)
}

// product is the shape of a MatMul, which takes a vector for a row on the left and a column on the right.
func product(a, b []int64) ([]int64, bool) {
	if len(a) == 0 || len(b) == 0 || a[len(a)-1] != b[max(0, len(b)-2)] {
		return nil, false
	}
	out, ok := Broadcast(a[:max(0, len(a)-2)], b[:max(0, len(b)-2)])
	if len(a) > 1 {
		out = append(out, a[len(a)-2])
	}
	if len(b) > 1 {
		out = append(out, b[len(b)-1])
	}
	return out, ok
}

func gemm(op *graph.Node, in [][]int64) ([]int64, bool) {
	a, b, flipA, flipB := in[0], in[1], op.Int("transA", 0), op.Int("transB", 0)
	if len(a) != 2 || len(b) != 2 || a[1-flipA] != b[flipB] {
		return nil, false
	}
	out := []int64{a[flipA], b[1-flipB]}
	return out, len(in) == 2 || within(in[2], out)
}

func convolution(op *graph.Node, in [][]int64) ([]int64, bool) {
	x, w, group := in[0], in[1], op.Int("group", 1)
	if len(w) != len(x) || w[0]%group != 0 {
		return nil, false
	}
	out := slide(op, x, w[2:])
	reads, writes := w[1]*group, w[0]
	if op.Op == "ConvTranspose" {
		reads, writes = writes, reads
	}
	out[1] = writes
	return out, x[1] == reads && (len(in) == 2 || slices.Equal(in[2], out[1:2]))
}

// slide gives x the spatial sizes that a window leaves, and 0 where it does not fit.
func slide(op *graph.Node, x, kernel []int64) []int64 {
	out := slices.Clone(x)
	strides, pads, dilations, extra := op.Ints("strides"), op.Ints("pads"), op.Ints("dilations"), op.Ints("output_padding")
	for i, extent := range kernel {
		if dilations != nil {
			extent = (extent-1)*dilations[i] + 1
		}
		padding := pads[i] + pads[len(kernel)+i]
		switch room := x[2+i] + padding - extent; {
		case extra != nil && extra[i] < strides[i]:
			out[2+i] = (x[2+i]-1)*strides[i] + extra[i] + extent - padding
		case extra == nil && room >= 0:
			out[2+i] = room/strides[i] + 1
		default:
			out[2+i] = 0
		}
	}
	return out
}
