package infer

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The kernels here move elements without reading them.

func foldReshape(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	if x := c.value(0); int64(x.Len()) == tensor.Count(dims) {
		return x.Reshape(dims...)
	}
	return nil
}

func foldTranspose(c *call, _ tensor.Type, _ []int64) *tensor.Tensor {
	perm, _ := Perm(c.Node, c.scope)
	return c.value(0).Transpose(perm...)
}

func foldExpand(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	return c.value(0).Expand(dims...)
}

func foldConstantOfShape(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	value := c.Tensor("value")
	switch {
	case value == nil:
		return tensor.Zeros(typ, dims...)
	case value.Len() != 1:
		return nil
	}
	count := int(tensor.Count(dims))
	return &tensor.Tensor{Type: typ, Dims: dims, Raw: slices.Repeat(value.Raw, count), Strings: slices.Repeat(value.Strings, count)}
}

func foldConcat(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	parts := make([]*tensor.Tensor, len(c.args))
	for i := range parts {
		if parts[i] = c.value(i); parts[i] == nil || parts[i].Type != typ {
			return nil
		}
	}
	axis, _ := Axis(c.Int("axis", 0), len(dims))
	return tensor.Concat(axis, parts...)
}

func foldSplit(c *call) []*tensor.Tensor {
	axis, sizes, ok := SplitSizes(c.Node, c.scope)
	if !ok {
		return nil
	}
	x, start := c.value(0), int64(0)
	strides := tensor.Strides(x.Dims)
	parts := make([]*tensor.Tensor, len(sizes))
	for i, size := range sizes {
		dims, _ := c.out[i].Shape.Sizes()
		parts[i] = x.Strided(start*strides[axis], dims, strides)
		start += size
	}
	return parts
}

func foldSlice(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	ranges, ok := Slices(c.Node, c.scope)
	if !ok {
		return nil
	}
	x, offset := c.value(0), int64(0)
	strides := tensor.Strides(x.Dims)
	for _, r := range ranges {
		first, count := r.Clamp(x.Dims[r.Axis])
		if offset += first * strides[r.Axis]; count > 1 {
			strides[r.Axis] *= r.Step
		}
	}
	return x.Strided(offset, dims, strides)
}

func foldTile(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	x := c.value(0)
	var view, strides []int64
	for axis, stride := range tensor.Strides(x.Dims) {
		view, strides = append(view, dims[axis]/x.Dims[axis], x.Dims[axis]), append(strides, 0, stride)
	}
	return x.Strided(0, view, strides).Reshape(dims...)
}

func foldDepthToSpace(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	x, block := c.value(0), c.Int("blocksize", 0)
	if x.Rank() != 4 || int64(x.Len()) != tensor.Count(dims) {
		return nil
	}
	if c.Str("mode", "DCR") == "CRD" {
		return x.Reshape(dims[0], dims[1], block, block, x.Dims[2], x.Dims[3]).Transpose(0, 1, 4, 2, 5, 3).Reshape(dims...)
	}
	return x.Reshape(dims[0], block, block, dims[1], x.Dims[2], x.Dims[3]).Transpose(0, 3, 4, 1, 5, 2).Reshape(dims...)
}

func foldSpaceToDepth(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	x, block := c.value(0), c.Int("blocksize", 0)
	if x.Rank() != 4 || int64(x.Len()) != tensor.Count(dims) || c.Str("mode", "DCR") != "DCR" {
		return nil
	}
	return x.Reshape(dims[0], x.Dims[1], dims[2], block, dims[3], block).Transpose(0, 3, 5, 1, 2, 4).Reshape(dims...)
}

func foldPad(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	x, fill, mode := c.value(0), c.value(2), c.Str("mode", "constant")
	pads, ok := Pads(c.Node, c.scope)
	if fill == nil && typ.Numeric() {
		fill = tensor.Scalar(typ, c.Float("value", 0))
	}
	if !ok || fill == nil || fill.Type != typ || fill.Len() != 1 || x.Len() == 0 || !slices.Contains([]string{"constant", "edge", "reflect", "wrap"}, mode) {
		return nil
	}
	for i, pad := range pads {
		size := x.Dims[i%len(dims)]
		// What a mode repeats of an axis that is also cut, or too short, differs between builds of ORT.
		if pad <= -size || pad < 0 && mode != "constant" || pad >= size && (mode == "reflect" || mode == "wrap") {
			return nil
		}
	}
	out := tensor.Zeros(typ, dims...)
	eachIndex(dims, func(at int64, index []int64) bool {
		from := int64(0)
		for axis, size := range x.Dims {
			p := index[axis] - pads[axis]
			switch {
			case p >= 0 && p < size:
			case mode == "edge":
				p = min(max(p, 0), size-1)
			case mode == "wrap":
				p = (p + size) % size
			case mode == "reflect":
				p = min(max(p, -p), 2*(size-1)-p)
			default:
				out.CopyFrom(at, fill, 0, 1)
				return true
			}
			from = from*size + p
		}
		out.CopyFrom(at, x, from, 1)
		return true
	})
	return out
}

func foldTrilu(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	x, rank, k := c.value(0), len(dims), zero
	if c.Input(1) != "" {
		k = c.size(1)
	}
	if rank < 2 || !k.Known() {
		return nil
	}
	out, upper := tensor.Zeros(typ, dims...), c.Int("upper", 1) != 0
	eachIndex(dims, func(at int64, index []int64) bool {
		if diagonal := index[rank-1] - index[rank-2]; diagonal == k.N || (diagonal > k.N) == upper {
			out.CopyFrom(at, x, at, 1)
		}
		return true
	})
	return out
}

func foldEyeLike(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	if len(dims) != 2 || !typ.Numeric() {
		return nil
	}
	out, k := tensor.Zeros(typ, dims...), c.Int("k", 0)
	eachIndex(dims, func(at int64, index []int64) bool {
		if index[1]-index[0] == k {
			out.SetInt(int(at), 1)
		}
		return true
	})
	return out
}

func foldWhere(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	condition, a, b := c.value(0), c.value(1), c.value(2)
	if condition.Type != tensor.Bool || a.Type != b.Type {
		return nil
	}
	out := tensor.Zeros(typ, dims...)
	eachBroadcast(dims, [][]int64{condition.Dims, a.Dims, b.Dims}, func(at int, from []int) {
		if condition.Raw[from[0]] != 0 {
			out.CopyFrom(int64(at), a, int64(from[1]), 1)
		} else {
			out.CopyFrom(int64(at), b, int64(from[2]), 1)
		}
	})
	return out
}

// position reads index i of a list, counting it from the front of an axis of this size.
func position(list *tensor.Tensor, i, size int64) (int64, bool) {
	if list.Type != tensor.Int64 && list.Type != tensor.Int32 {
		return 0, false
	}
	p := list.Int(int(i))
	if p < 0 {
		p += size
	}
	return p, p >= 0 && p < size
}

func foldGather(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	x, list := c.value(0), c.value(1)
	axis, ok := Axis(c.Int("axis", 0), x.Rank())
	if !ok {
		return nil
	}
	positions := make([]int64, list.Len())
	for i := range positions {
		if positions[i], ok = position(list, int64(i), x.Dims[axis]); !ok {
			return nil
		}
	}
	return x.Take(axis, positions).Reshape(dims...)
}

func foldOneHot(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	list, values := c.value(0), c.value(2)
	axis, _ := Axis(c.Int("axis", -1), len(dims))
	if values.Len() != 2 || !list.Type.IsInt() || c.opset < 11 {
		return nil
	}
	out, inner := tensor.Zeros(typ, dims...), tensor.Count(dims[axis+1:])
	eachIndex(dims, func(at int64, index []int64) bool {
		on := int64(0)
		if p := list.Int(int(at/inner/dims[axis]*inner + at%inner)); p == index[axis] || p == index[axis]-dims[axis] {
			on = 1
		}
		out.CopyFrom(at, values, on, 1)
		return true
	})
	return out
}

// eachElement calls f with the position in the data that each index of a
// GatherElements or ScatterElements means. It reports false for a bad index.
func (c *call) eachElement(f func(at, target int64) bool) bool {
	x, list := c.value(0), c.value(1)
	axis, ok := Axis(c.Int("axis", 0), x.Rank())
	return ok && list.Rank() == x.Rank() && eachIndex(list.Dims, func(at int64, index []int64) bool {
		target := int64(0)
		for i, size := range x.Dims {
			p, ok := index[i], index[i] < size
			if i == axis {
				p, ok = position(list, at, size)
			}
			if !ok {
				return false
			}
			target = target*size + p
		}
		return f(at, target)
	})
}

// eachRow is eachElement for GatherND and ScatterND, whose indices mean runs of elements.
func (c *call) eachRow(batch int, f func(at, target, run int64) bool) bool {
	x, list := c.value(0), c.value(1)
	last := list.Rank() - 1
	if last < batch || list.Dims[last] < 1 || list.Dims[last] > int64(x.Rank()-batch) || !slices.Equal(x.Dims[:batch], list.Dims[:batch]) {
		return false
	}
	depth := list.Dims[last]
	run, perBatch := tensor.Count(x.Dims[batch+int(depth):]), tensor.Count(list.Dims[batch:last])
	for row := range tensor.Count(list.Dims[:last]) {
		target := row / perBatch
		for i := range depth {
			size := x.Dims[batch+int(i)]
			p, ok := position(list, row*depth+i, size)
			if !ok {
				return false
			}
			target = target*size + p
		}
		if !f(row*run, target*run, run) {
			return false
		}
	}
	return true
}

func foldGatherElements(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	out := tensor.Zeros(typ, dims...)
	if !c.eachElement(func(at, target int64) bool { out.CopyFrom(at, c.value(0), target, 1); return true }) {
		return nil
	}
	return out
}

func foldGatherND(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	out := tensor.Zeros(typ, dims...)
	if !c.eachRow(int(c.Int("batch_dims", 0)), func(at, target, run int64) bool { out.CopyFrom(at, c.value(0), target, run); return true }) {
		return nil
	}
	return out
}

// scatter returns a copy of the data and a function that writes updates into it.
// That refuses a second write to one place, whose outcome the standard leaves open.
func (c *call) scatter() (*tensor.Tensor, func(at, target, run int64) bool) {
	x, updates, reduction := c.value(0), c.value(2), c.Str("reduction", "none")
	out := &tensor.Tensor{Type: x.Type, Dims: x.Dims, Raw: slices.Clone(x.Raw), Strings: slices.Clone(x.Strings)}
	op, reduces := binaries[map[string]string{"add": "Add", "mul": "Mul", "min": "Min", "max": "Max"}[reduction]]
	written := make([]bool, x.Len())
	return out, func(at, target, run int64) bool {
		if updates.Type != x.Type || written[target] || !reduces && reduction != "none" {
			return false
		}
		if !reduces {
			written[target] = true
			out.CopyFrom(target, updates, at, run)
			return true
		}
		for i := range int(run) {
			if !op.apply(out, int(target)+i, out, int(target)+i, updates, int(at)+i) {
				return false
			}
		}
		return true
	}
}

func foldScatterElements(c *call, _ tensor.Type, _ []int64) *tensor.Tensor {
	out, write := c.scatter()
	if !slices.Equal(c.value(1).Dims, c.value(2).Dims) || !c.eachElement(func(at, target int64) bool { return write(at, target, 1) }) {
		return nil
	}
	return out
}

func foldScatterND(c *call, _ tensor.Type, dims []int64) *tensor.Tensor {
	list := c.value(1).Dims
	last := len(list) - 1
	if last < 0 || list[last] > int64(len(dims)) || !slices.Equal(c.value(2).Dims, slices.Concat(list[:last], dims[list[last]:])) {
		return nil
	}
	out, write := c.scatter()
	if !c.eachRow(0, write) {
		return nil
	}
	return out
}
