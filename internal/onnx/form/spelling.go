package form

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// minOpset is the first in which arithmetic broadcasts as it does today.
const minOpset = 7

// maxIndices bounds the constant indices that count as a parameter of a Gather.
const maxIndices = 4096

// Read returns a node's normal form and its operands. It reports false for a
// node outside the domain on which rules are verified: one with another element
// type, an unknown or large rank, an empty operand, a second output, a parameter
// that is no constant, or an attribute that the normal form cannot hold.
func Read(n *graph.Node, opset int64, scope infer.Scope) (op *graph.Node, operands []string, ok bool) {
	spec, ok := specs[n.Op]
	if !ok || !n.Standard() || n.Overload != "" || opset < minOpset || len(n.Outputs) != 1 {
		return nil, nil, false
	}
	operands = n.Inputs[:min(len(n.Inputs), spec.Most)]
	for len(operands) > 0 && operands[len(operands)-1] == "" {
		operands = operands[:len(operands)-1]
	}
	ranks := make([]int, len(operands))
	for i, name := range operands {
		v := scope(name)
		if ranks[i] = v.Rank(); name == "" || v.Type != spec.Operand(i) || !covered(v.Shape) {
			return nil, nil, false
		}
	}
	if len(operands) < spec.Least || !covered(scope(n.Outputs[0]).Shape) {
		return nil, nil, false
	}
	attrs, others, ok := parameters(n, opset, scope)
	op = (&graph.Node{Op: n.Op}).With(n.Attrs...).With(attrs...)
	if !ok || slices.ContainsFunc(n.Attrs, func(a graph.Attr) bool {
		return a.Ref != "" || spec.Attr(a.Name) == nil && !slices.Contains(others, a.Name)
	}) {
		return nil, nil, false
	}
	op, err := Complete(op, ranks...)
	return op, operands, err == nil
}

func covered(s graph.Shape) bool {
	return s != nil && len(s) <= MaxRank && !slices.Contains(s, graph.Fixed(0))
}

// parameters reads what opsets spell in different ways. It also names the
// attributes outside the normal form that it has accounted for.
func parameters(n *graph.Node, opset int64, scope infer.Scope) (attrs []graph.Attr, others []string, ok bool) {
	one := func(name string, values []int64) []graph.Attr { return []graph.Attr{graph.Ints(name, values...)} }
	switch n.Op {
	case "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "Squeeze", "Unsqueeze":
		axes, ok := infer.Axes(n, scope)
		return one("axes", axes), []string{"noop_with_empty_axes"}, ok && len(axes) > 0
	case "Softmax":
		axes, ok := infer.SoftmaxAxes(n, opset, scope)
		return one("axis", axes), nil, ok
	case "Clip":
		low, high, ok := infer.ClipBounds(n, scope)
		return []graph.Attr{graph.Float("min", unbounded(low)), graph.Float("max", unbounded(high))}, nil,
			ok && low < math.MaxFloat32 && high > -math.MaxFloat32
	case "PRelu":
		return nil, nil, Within(scope(n.Inputs[1]).Shape, scope(n.Inputs[0]).Shape)
	case "Reshape":
		dims, ok := infer.Ints(scope(n.Input(1)))
		return one("shape", dims), []string{"allowzero"}, ok && (n.Int("allowzero", 0) == 0 || !slices.Contains(dims, 0))
	case "Gather":
		v := scope(n.Input(1))
		if v.Const == nil || v.Rank() > 1 || v.Const.Len() > maxIndices {
			return nil, nil, false
		}
		indices, ok := infer.Ints(v)
		if attrs = one("indices", indices); v.Rank() == 0 {
			attrs[0].Kind = graph.KindInt
		}
		return attrs, nil, ok
	case "Pad":
		pads, ok := infer.Pads(n, scope)
		fill, constant := infer.PadValue(n, scope)
		return one("pads", pads), []string{"mode", "value"}, ok && constant && fill == 0
	case "Slice":
		ranges, ok := infer.Slices(n, scope)
		attrs = []graph.Attr{list("axes"), list("starts"), list("ends"), list("steps")}
		for _, r := range ranges {
			for i, v := range []int64{int64(r.Axis), r.Start, r.End, r.Step} {
				attrs[i].Ints = append(attrs[i].Ints, v)
			}
		}
		return attrs, nil, ok
	case "Conv", "ConvTranspose", "MaxPool", "AveragePool":
		w, ok := infer.WindowOf(n, scope)
		if !ok || w.Ceil || n.Is("MaxPool", "AveragePool") && slices.Max(w.Dilations) > 1 {
			return nil, nil, false
		}
		return w.Attrs(), []string{"kernel_shape", "auto_pad", "ceil_mode", "dilations", "storage_order"}, true
	}
	return nil, nil, true
}

// unbounded takes the largest float32, which old opsets have as Clip's default, for infinity.
func unbounded(v float64) float64 {
	if math.Abs(v) >= math.MaxFloat32 {
		return v * math.Inf(1)
	}
	return v
}

// Write adds an operator in normal form, as the builder's opset spells it. It
// returns the zero Value when that opset has no spelling for it.
func Write(b *build.Builder, op *graph.Node, operands ...build.Value) build.Value {
	x := operands[0]
	if b.Opset < max(minOpset, specs[op.Op].since) {
		return build.Value{}
	}
	switch op.Op {
	case "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd":
		return b.Reduce(op.Op, x, op.Int("keepdims", 1) == 1, op.Ints("axes")...)
	case "Squeeze":
		return b.Squeeze(x, op.Ints("axes")...)
	case "Unsqueeze":
		return b.Unsqueeze(x, op.Ints("axes")...)
	case "Reshape":
		return b.Reshape(x, op.Ints("shape")...)
	case "Pad":
		return b.Pad(x, op.Ints("pads")...)
	case "Clip":
		return writeClip(b, op, x)
	case "Slice":
		return writeSlice(b, op, x)
	case "Gather":
		indices := tensor.Vector(op.Ints("indices")...)
		if op.Attr("indices").Kind == graph.KindInt {
			indices = indices.Reshape()
		}
		return b.Gather(x, op.Int("axis", 0), b.Const(indices))
	case "Softmax":
		if b.Opset < 13 && op.Int("axis", 0) != int64(x.Rank()-1) {
			return build.Value{}
		}
	case "Gemm":
		if b.Opset < 11 && len(operands) == 2 {
			return build.Value{}
		}
	case "Conv", "ConvTranspose":
		if kernel, ok := operands[1].Shape[min(2, len(operands[1].Shape)):].Sizes(); ok {
			op = op.With(graph.Ints("kernel_shape", kernel...))
		}
	}
	return b.OpWith(op.Op, op.Attrs, operands...)
}

func writeClip(b *build.Builder, op *graph.Node, x build.Value) build.Value {
	// ONNX Runtime refuses crossed bounds when they are attributes.
	if b.Opset < 11 && op.Float("min", 0) > op.Float("max", 0) {
		return build.Value{}
	}
	var attrs []graph.Attr
	inputs := []build.Value{x, {}, {}}
	for i, a := range op.Attrs {
		switch bound := float64(a.Floats[0]); {
		case math.IsInf(bound, 0):
		case b.Opset < 11:
			attrs = append(attrs, a)
		default:
			inputs[1+i] = b.Scalar(x.Type, bound)
		}
	}
	return b.OpWith("Clip", attrs, inputs...)
}

func writeSlice(b *build.Builder, op *graph.Node, x build.Value) build.Value {
	ends, steps := op.Ints("ends"), op.Ints("steps")
	for i, end := range ends {
		if end == End {
			ends[i] = build.End
		}
	}
	if slices.Max(steps) == 1 {
		steps = nil
	} else if b.Opset < 10 {
		return build.Value{}
	}
	return b.SliceAxes(x, op.Ints("starts"), ends, op.Ints("axes"), steps)
}
