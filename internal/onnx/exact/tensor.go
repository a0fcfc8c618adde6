package exact

import (
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Tensor is an array of numbers in row-major order. It never changes once shared.
type Tensor struct {
	Dims   []int64
	Values []Number
}

// Fill returns a tensor whose elements come from next.
func Fill(dims []int64, next func() Number) *Tensor {
	t := &Tensor{Dims: dims, Values: make([]Number, tensor.Count(dims))}
	for i := range t.Values {
		t.Values[i] = next()
	}
	return t
}

// Scalar returns a tensor of rank 0 that holds Decimal(v).
func Scalar(v float64) *Tensor { return &Tensor{Values: []Number{Decimal(v)}} }

// Millionths returns n/1,000,000.
func Millionths(n int64) Number { return Int(n).mul(millionth) }

var millionth = Decimal(1e-6)

// Quotient returns Decimal(a)/Decimal(b).
func Quotient(a, b float64) Number { return Decimal(a).div(Decimal(b)) }

// Random draws elements between -4 and 4, of which hardly two are equal.
func Random(r *rand.Rand, dims ...int64) *Tensor {
	return Fill(dims, func() Number { return Millionths(r.Int64N(8e6) - 4e6) })
}

// Defined reports whether every element is Known.
func (t *Tensor) Defined() bool {
	return !slices.ContainsFunc(t.Values, func(v Number) bool { return !v.Known() })
}

// Fingerprint is a hash of the shape and the elements.
func (t *Tensor) Fingerprint() uint64 {
	sum := mix(uint64(len(t.Dims)) + 1)
	for _, n := range t.Dims {
		sum = mix(sum + uint64(n))
	}
	for _, v := range t.Values {
		if !v.Known() {
			v.modP = p
		}
		sum = mix(sum + v.modP)
	}
	return sum
}

// each visits the positions of a shape in order. The slice is reused.
func each(dims []int64, visit func(at []int64)) {
	at := make([]int64, len(dims))
	for range tensor.Count(dims) {
		visit(at)
		for axis := len(at) - 1; axis >= 0; axis-- {
			if at[axis]++; at[axis] < dims[axis] {
				break
			}
			at[axis] = 0
		}
	}
}

// generate makes a tensor from a function of the position.
func generate(dims []int64, value func(at []int64) Number) *Tensor {
	t := &Tensor{Dims: dims, Values: make([]Number, 0, tensor.Count(dims))}
	each(dims, func(at []int64) { t.Values = append(t.Values, value(at)) })
	return t
}

// at returns the element that broadcasts to a position.
func (t *Tensor) at(position []int64) Number {
	position = position[len(position)-len(t.Dims):]
	offset := int64(0)
	for axis, n := range t.Dims {
		if n > 1 {
			offset = offset*n + position[axis]
		}
	}
	return t.Values[offset]
}

// holds reports whether a position lies inside the tensor.
func (t *Tensor) holds(position []int64) bool {
	for axis, i := range position {
		if i < 0 || i >= t.Dims[axis] {
			return false
		}
	}
	return true
}

func (t *Tensor) reshape(dims []int64) *Tensor { return &Tensor{Dims: dims, Values: t.Values} }

func (t *Tensor) apply(f func(Number) Number) *Tensor {
	out := &Tensor{Dims: t.Dims, Values: make([]Number, len(t.Values))}
	for i, v := range t.Values {
		out.Values[i] = f(v)
	}
	return out
}
