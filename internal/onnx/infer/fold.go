package infer

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Fold computes the outputs of a node from constant inputs, or from shapes that
// are fixed. It returns nil when it cannot, or when the result would exceed
// maxBytes. Results of Pow, transcendental functions, float reductions and
// matrix products match ORT's to rounding, and all others exactly.
func Fold(n *graph.Node, opset int64, scope Scope, maxBytes int64) []*tensor.Tensor {
	c := describe(n, opset, scope, 0)
	if len(c.out) == 0 || !n.Standard() {
		return nil
	}
	const stringHeader = 16 // bytes
	var known []*tensor.Tensor
	room := maxBytes
	for _, v := range c.out {
		count, ok := elementCount(v.Shape)
		size := (count*int64(v.Type.Bits()) + 7) / 8
		if v.Type == tensor.String {
			size = count * stringHeader
		}
		if !ok || size > room {
			return nil
		}
		if room -= size; v.Const != nil {
			known = append(known, v.Const)
		}
	}
	if len(known) < len(c.out) {
		known = c.evaluate()
	}
	for _, t := range known {
		for _, s := range t.Strings {
			if room -= int64(len(s)); room < 0 {
				return nil
			}
		}
	}
	return known
}

// kernel computes an operator's output, or returns nil. The output has the
// type and dims given and is not empty, and the inputs that the operator
// requires are constants that fit its shape rule.
type kernel struct {
	required int // leading inputs
	run      func(c *call, typ tensor.Type, dims []int64) *tensor.Tensor
}

var kernels = func() map[string]kernel {
	table := byName(map[string]kernel{
		"Reshape Flatten Squeeze Unsqueeze": {1, foldReshape},

		"Cast CastLike":           {1, foldCast},
		"Clip":                    {1, foldClip},
		"Concat":                  {1, foldConcat},
		"ConstantOfShape":         {1, foldConstantOfShape},
		"CumSum":                  {2, foldCumSum},
		"DepthToSpace":            {1, foldDepthToSpace},
		"Expand":                  {2, foldExpand},
		"EyeLike":                 {1, foldEyeLike},
		"Gather":                  {2, foldGather},
		"GatherElements":          {2, foldGatherElements},
		"GatherND":                {2, foldGatherND},
		"MatMul":                  {2, foldMatMul},
		"OneHot":                  {3, foldOneHot},
		"Pad":                     {1, foldPad},
		"Range":                   {3, foldRange},
		"Scatter ScatterElements": {3, foldScatterElements},
		"ScatterND":               {3, foldScatterND},
		"Slice":                   {1, foldSlice},
		"SpaceToDepth":            {1, foldSpaceToDepth},
		"Split":                   {1, nil},
		"Tile":                    {2, foldTile},
		"Transpose":               {1, foldTranspose},
		"Trilu":                   {1, foldTrilu},
		"Where":                   {3, foldWhere},

		"Equal Less LessOrEqual Greater GreaterOrEqual":       {2, foldCompare},
		"ReduceSum ReduceMean ReduceProd ReduceMin ReduceMax": {1, foldReduce},
		"ReduceL1 ReduceL2 ReduceSumSquare":                   {1, foldReduce},
	})
	for op := range unaries {
		table[op] = kernel{1, foldUnary}
	}
	for op := range binaries {
		table[op] = kernel{1, foldBinary}
	}
	return table
}()

// evaluate computes the outputs, whose shapes are fixed and of a size that the
// caller accepts. It returns nil when it cannot.
func (c *call) evaluate() []*tensor.Tensor {
	for i, v := range c.args {
		typeOnly := c.Op == "CastLike" && i == 1
		if c.Inputs[i] != "" && !typeOnly && (v.Const == nil || !v.Const.Movable()) {
			return nil
		}
	}
	k, ok := kernels[c.Op]
	typ := c.out[0].Type
	if !ok || len(c.args) < k.required || slices.Contains(c.Inputs[:k.required], "") || typ != tensor.String && typ.Bits() < 8 {
		return nil
	}
	if c.Op == "Split" {
		return foldSplit(c)
	}
	dims, _ := c.out[0].Shape.Sizes()
	if len(c.out) > 1 {
		return nil
	}
	if tensor.Count(dims) == 0 {
		return []*tensor.Tensor{tensor.Zeros(typ, dims...)}
	}
	if t := k.run(c, typ, dims); t != nil {
		return []*tensor.Tensor{t}
	}
	return nil
}

// value returns constant input i, or nil when it is omitted.
func (c *call) value(i int) *tensor.Tensor { return c.in(i).Const }

// eachIndex calls f with every index into dims, in row-major order, until it returns false.
func eachIndex(dims []int64, f func(at int64, index []int64) bool) bool {
	index := make([]int64, len(dims))
	for at := range tensor.Count(dims) {
		if !f(at, index) {
			return false
		}
		for axis := len(dims) - 1; axis >= 0; axis-- {
			if index[axis]++; index[axis] < dims[axis] {
				break
			}
			index[axis] = 0
		}
	}
	return true
}

// eachBroadcast calls f for every element of an array, with the position that
// it comes from in each of the arrays that broadcast to it.
func eachBroadcast(dims []int64, from [][]int64, f func(at int, sources []int)) {
	rank := len(dims)
	work := make([]int, len(from)*(rank+1)+rank)
	sources, index, steps := work[:len(from)], work[len(from):len(from)+rank], work[len(from)+rank:]
	for i, own := range from {
		step := 1
		for back := 1; back <= len(own); back++ {
			if size := int(own[len(own)-back]); size != 1 {
				steps[i*rank+rank-back] = step
				step *= size
			}
		}
	}
	for at := range int(tensor.Count(dims)) {
		f(at, sources)
		for axis := rank - 1; axis >= 0; axis-- {
			move := 1
			if index[axis]++; index[axis] == int(dims[axis]) {
				move, index[axis] = 1-index[axis], 0
			}
			for i := range sources {
				sources[i] += move * steps[i*rank+axis]
			}
			if index[axis] > 0 {
				break
			}
		}
	}
}
