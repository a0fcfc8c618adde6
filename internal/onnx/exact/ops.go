package exact

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Apply evaluates an operator whose parameters are attributes, as in package
// form. The error says that it is not valid on these shapes.
func Apply(op *graph.Node, operands ...*Tensor) (*Tensor, error) {
	shapes := make([][]int64, len(operands))
	for i, t := range operands {
		shapes[i] = t.Dims
	}
	op, dims, err := form.Resolve(op, shapes...)
	if err != nil {
		return nil, err
	}
	x := operands[0]
	if f := binary[op.Op]; f != nil {
		out := combine(dims, f, operands...)
		if op.Op == "Mean" {
			out = out.over(len(operands))
		}
		return out, nil
	}
	if f := unary(op); f != nil {
		return x.apply(f), nil
	}
	switch op.Op {
	case "Where":
		return generate(dims, func(at []int64) Number {
			return x.at(at).pick(undefined, operands[2].at(at), operands[1].at(at))
		}), nil
	case "Softmax":
		powers := x.apply(Number.exp)
		return combine(dims, Number.mul, powers, reduce(powers, op.Ints("axis"), Number.add).apply(Number.reciprocal)), nil
	case "MatMul":
		return product(x, operands[1]).reshape(dims), nil
	case "Gemm":
		return gemm(op, dims, operands), nil
	case "Conv", "ConvTranspose":
		return convolve(op, dims, operands), nil
	case "MaxPool", "AveragePool":
		return pool(op, dims, x), nil
	}
	if f := reductions[op.Op]; f != nil {
		axes, _ := form.Axes(op, len(x.Dims))
		out := reduce(x, axes, f).reshape(dims)
		if op.Is("ReduceMean", "GlobalAveragePool") {
			out = out.over(len(x.Values) / len(out.Values))
		}
		return out, nil
	}
	return move(op, dims, operands), nil
}

var binary = map[string]func(a, b Number) Number{
	"Add": Number.add, "Sum": Number.add, "Mean": Number.add, "Sub": Number.sub,
	"Mul": Number.mul, "Div": Number.div, "Pow": Number.pow,
	"Max": Number.max, "Or": Number.max, "Min": Number.min, "And": Number.min,
	"PRelu":   func(x, slope Number) Number { return x.pick(x.mul(slope), x, x) },
	"Less":    func(a, b Number) Number { return a.sub(b).pick(one, Number{}, Number{}) },
	"Equal":   func(a, b Number) Number { return a.sub(b).pick(Number{}, one, Number{}) },
	"Greater": func(a, b Number) Number { return a.sub(b).pick(Number{}, Number{}, one) },
}

var reductions = map[string]func(a, b Number) Number{
	"ReduceSum": Number.add, "ReduceMean": Number.add, "GlobalAveragePool": Number.add, "ReduceProd": Number.mul,
	"ReduceMax": Number.max, "GlobalMaxPool": Number.max, "ReduceMin": Number.min,
}

var (
	half, sixth = Decimal(0.5), Int(6).reciprocal()

	plain = map[string]func(Number) Number{
		"Neg": Number.neg, "Abs": Number.abs, "Reciprocal": Number.reciprocal, "Not": one.sub,
		"Sqrt": Number.sqrt, "Exp": Number.exp, "Log": Number.log, "Sigmoid": Number.sigmoid,
		"Relu":      func(x Number) Number { return x.pick(Number{}, x, x) },
		"Tanh":      func(x Number) Number { return x.add(x).sigmoid().mul(Int(2)).sub(one) },
		"Softplus":  func(x Number) Number { return x.exp().add(one).log() },
		"Erf":       func(x Number) Number { return x.odd('e', math.Erf) },
		"Sin":       func(x Number) Number { return x.odd('s', math.Sin) },
		"Cos":       func(x Number) Number { return x.abs().opaque('c', math.Cos, 2) },
		"HardSwish": func(x Number) Number { return x.mul(x.mul(sixth).add(half).max(Number{}).min(one)) },
	}
)

func parameter(op *graph.Node, name string) Number {
	return Decimal(form.Decimal(op.Attr(name).Floats[0]))
}

// unary returns nil for an operator that is no function of one element.
func unary(op *graph.Node) func(Number) Number {
	switch op.Op {
	case "LeakyRelu":
		alpha := parameter(op, "alpha")
		return func(x Number) Number { return x.pick(x.mul(alpha), x, x) }
	case "Elu":
		alpha := parameter(op, "alpha")
		return func(x Number) Number { return x.pick(x.exp().sub(one).mul(alpha), x, x) }
	case "HardSigmoid":
		alpha, beta := parameter(op, "alpha"), parameter(op, "beta")
		return func(x Number) Number { return x.mul(alpha).add(beta).max(Number{}).min(one) }
	case "Clip":
		low, high := parameter(op, "min"), parameter(op, "max")
		return func(x Number) Number {
			if low.Known() {
				x = x.max(low)
			}
			if high.Known() {
				x = x.min(high)
			}
			return x
		}
	}
	return plain[op.Op]
}

// combine folds f over operands that broadcast to dims.
func combine(dims []int64, f func(a, b Number) Number, operands ...*Tensor) *Tensor {
	return generate(dims, func(at []int64) Number {
		v := operands[0].at(at)
		for _, t := range operands[1:] {
			v = f(v, t.at(at))
		}
		return v
	})
}

func (t *Tensor) over(count int) *Tensor { return t.apply(Int(int64(count)).reciprocal().mul) }

// reduce folds f along axes, which keep a size of 1.
func reduce(x *Tensor, axes []int64, f func(a, b Number) Number) *Tensor {
	dims, window := slices.Clone(x.Dims), slices.Repeat([]int64{1}, len(x.Dims))
	for _, axis := range axes {
		dims[axis], window[axis] = 1, x.Dims[axis]
	}
	from := make([]int64, len(dims))
	return generate(dims, func(at []int64) (v Number) {
		first := true
		each(window, func(offset []int64) {
			for axis := range from {
				from[axis] = at[axis] + offset[axis]
			}
			if first {
				v, first = x.at(from), false
			} else {
				v = f(v, x.at(from))
			}
		})
		return v
	})
}

// product is MatMul, with a vector left as a row or a column.
func product(a, b *Tensor) *Tensor {
	if len(a.Dims) == 1 {
		a = a.reshape([]int64{1, a.Dims[0]})
	}
	if len(b.Dims) == 1 {
		b = b.reshape([]int64{b.Dims[0], 1})
	}
	batch, _ := form.Broadcast(a.Dims[:len(a.Dims)-2], b.Dims[:len(b.Dims)-2])
	row, column := len(batch), len(batch)+1
	left, right := make([]int64, column+1), make([]int64, column+1)
	return generate(append(batch, a.Dims[len(a.Dims)-2], b.Dims[len(b.Dims)-1]), func(at []int64) (sum Number) {
		copy(left, at)
		copy(right, at)
		for k := range a.Dims[len(a.Dims)-1] {
			left[column], right[row] = k, k
			sum = sum.add(a.at(left).mul(b.at(right)))
		}
		return sum
	})
}

func gemm(op *graph.Node, dims []int64, operands []*Tensor) *Tensor {
	matrix := func(t *Tensor, flag string) *Tensor {
		if op.Int(flag, 0) == 0 {
			return t
		}
		return generate([]int64{t.Dims[1], t.Dims[0]}, func(at []int64) Number { return t.at([]int64{at[1], at[0]}) })
	}
	out := product(matrix(operands[0], "transA"), matrix(operands[1], "transB")).apply(parameter(op, "alpha").mul)
	if len(operands) == 2 {
		return out
	}
	return combine(dims, Number.add, out, operands[2].apply(parameter(op, "beta").mul))
}

func convolve(op *graph.Node, dims []int64, operands []*Tensor) *Tensor {
	x, w, group, transposed := operands[0], operands[1], op.Int("group", 1), op.Op == "ConvTranspose"
	strides, pads, dilations := op.Ints("strides"), op.Ints("pads"), op.Ints("dilations")
	reads, writes := x.Dims[1]/group, dims[1]/group
	from, tap := make([]int64, len(dims)), make([]int64, len(dims))
	return generate(dims, func(at []int64) (sum Number) {
		each(w.Dims[2:], func(offset []int64) {
			from[0], from[1] = at[0], 0
			for i, k := range offset {
				if from[2+i] = at[2+i]*strides[i] + k*dilations[i] - pads[i]; transposed {
					spread := at[2+i] + pads[i] - k*dilations[i]
					if from[2+i] = spread / strides[i]; spread%strides[i] != 0 {
						return
					}
				}
			}
			if !x.holds(from) {
				return
			}
			copy(tap[2:], offset)
			for c := range reads {
				from[1] = at[1]/writes*reads + c
				if tap[0], tap[1] = at[1], c; transposed {
					tap[0], tap[1] = from[1], at[1]%writes
				}
				sum = sum.add(x.at(from).mul(w.at(tap)))
			}
		})
		if len(operands) == 3 {
			sum = sum.add(operands[2].Values[at[1]])
		}
		return sum
	})
}

func pool(op *graph.Node, dims []int64, x *Tensor) *Tensor {
	kernel, strides, pads := op.Ints("kernel_shape"), op.Ints("strides"), op.Ints("pads")
	from, shares := make([]int64, len(dims)), map[int64]Number{}
	f := Number.add
	if op.Op == "MaxPool" {
		f = Number.max
	}
	return generate(dims, func(at []int64) (v Number) {
		count := int64(0)
		copy(from, at)
		each(kernel, func(offset []int64) {
			for i, k := range offset {
				from[2+i] = at[2+i]*strides[i] + k - pads[i]
			}
			if !x.holds(from) {
				return
			}
			if count++; count == 1 {
				v = x.at(from)
			} else {
				v = f(v, x.at(from))
			}
		})
		if op.Op == "MaxPool" {
			return v
		}
		if op.Int("count_include_pad", 0) == 1 {
			count = tensor.Count(kernel)
		}
		if _, ok := shares[count]; !ok {
			shares[count] = Int(count).reciprocal()
		}
		return v.mul(shares[count])
	})
}

// move evaluates the operators that only rearrange elements.
func move(op *graph.Node, dims []int64, operands []*Tensor) *Tensor {
	x, axis := operands[0], op.Int("axis", 0)
	from := make([]int64, len(x.Dims))
	// gather reads x at the position to which source moves a copy of the result's.
	gather := func(dims []int64, source func(at []int64)) *Tensor {
		return generate(dims, func(at []int64) Number {
			copy(from, at)
			if source(at); !x.holds(from) {
				return Number{}
			}
			return x.at(from)
		})
	}
	switch op.Op {
	case "Transpose":
		perm := op.Ints("perm")
		return gather(dims, func(at []int64) {
			for i, axis := range perm {
				from[axis] = at[i]
			}
		})
	case "Pad":
		pads := op.Ints("pads")
		return gather(dims, func([]int64) {
			for i := range from {
				from[i] -= pads[i]
			}
		})
	case "Slice":
		ranges := form.Ranges(op)
		return gather(dims, func(at []int64) {
			for _, r := range ranges {
				first, _ := r.Clamp(x.Dims[r.Axis])
				from[r.Axis] = first + at[r.Axis]*r.Step
			}
		})
	case "Gather":
		indices, kept := op.Ints("indices"), slices.Clone(x.Dims)
		kept[axis] = int64(len(indices))
		return gather(kept, func(at []int64) { from[axis] = (indices[at[axis]] + x.Dims[axis]) % x.Dims[axis] }).reshape(dims)
	case "Concat":
		return generate(dims, func(at []int64) Number {
			copy(from, at)
			part := 0
			for ; from[axis] >= operands[part].Dims[axis]; part++ {
				from[axis] -= operands[part].Dims[axis]
			}
			return operands[part].at(from)
		})
	}
	return x.reshape(dims)
}

// Transcendental reports whether an operator's results may be equal without being Equal.
func Transcendental(op string) bool {
	return slices.Contains([]string{"Sqrt", "Pow", "Exp", "Log", "Erf", "Sin", "Cos", "Tanh", "Sigmoid", "Softplus", "Softmax", "Elu"}, op)
}
