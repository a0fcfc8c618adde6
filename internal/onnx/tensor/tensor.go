// Package tensor holds immutable dense tensors in ONNX's storage layout. It
// knows nothing of graphs, files or runtimes.
package tensor

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/x448/float16"
	"github.com/zeebo/xxh3"
)

// Tensor is a row-major array. Nothing changes it once it is shared, and Raw
// may be a read-only, unaligned view of a model file.
type Tensor struct {
	Type    Type
	Dims    []int64
	Raw     []byte   // little-endian elements, as TensorProto.raw_data packs them
	Strings []string // the elements, when Type is String

	once   sync.Once
	digest [16]byte
}

// Count is the number of elements in an array with these dimensions.
func Count(dims []int64) int64 {
	n := int64(1)
	for _, d := range dims {
		n *= d
	}
	return n
}

// Len is the number of elements.
func (t *Tensor) Len() int { return int(Count(t.Dims)) }

// Rank is the number of dimensions.
func (t *Tensor) Rank() int { return len(t.Dims) }

// Digest identifies the type, dimensions and content. It is computed once.
func (t *Tensor) Digest() [16]byte {
	t.once.Do(func() {
		head := binary.AppendVarint(nil, int64(t.Type))
		head = binary.AppendVarint(head, int64(len(t.Dims)))
		for _, d := range t.Dims {
			head = binary.AppendVarint(head, d)
		}
		for _, s := range t.Strings {
			head = append(binary.AppendVarint(head, int64(len(s))), s...)
		}
		body := xxh3.Hash128(t.Raw).Bytes()
		t.digest = xxh3.Hash128(append(head, body[:]...)).Bytes()
	})
	return t.digest
}

// Zeros returns a tensor of zeros. Its maker may fill it before sharing it.
func Zeros(typ Type, dims ...int64) *Tensor {
	t := &Tensor{Type: typ, Dims: slices.Clone(dims)}
	if typ == String {
		t.Strings = make([]string, Count(dims))
	} else {
		t.Raw = make([]byte, (Count(dims)*int64(typ.Bits())+7)/8)
	}
	return t
}

// FromFloats rounds values to a numeric type. With no dims it is a scalar.
func FromFloats(typ Type, values []float64, dims ...int64) *Tensor {
	t := Zeros(typ, dims...)
	for i, v := range values {
		t.SetFloat(i, v)
	}
	return t
}

// FromInts converts values to a numeric type. With no dims it is a scalar.
func FromInts(typ Type, values []int64, dims ...int64) *Tensor {
	t := Zeros(typ, dims...)
	for i, v := range values {
		t.SetInt(i, v)
	}
	return t
}

// Scalar returns a tensor of rank 0.
func Scalar(typ Type, v float64) *Tensor { return FromFloats(typ, []float64{v}) }

// Vector returns an int64 tensor of rank 1.
func Vector(values ...int64) *Tensor { return FromInts(Int64, values, int64(len(values))) }

// Floats copies out the elements of a numeric tensor.
func (t *Tensor) Floats() []float64 {
	out := make([]float64, t.Len())
	for i := range out {
		out[i] = t.Float(i)
	}
	return out
}

// Ints copies out the elements of a numeric tensor, truncating fractions.
func (t *Tensor) Ints() []int64 {
	out := make([]int64, t.Len())
	for i := range out {
		out[i] = t.Int(i)
	}
	return out
}

var le = binary.LittleEndian

// Float returns element i of a numeric tensor.
func (t *Tensor) Float(i int) float64 {
	switch t.Type {
	case Float32:
		return float64(math.Float32frombits(le.Uint32(t.Raw[4*i:])))
	case Float64:
		return math.Float64frombits(le.Uint64(t.Raw[8*i:]))
	case Float16:
		return float64(float16.Frombits(le.Uint16(t.Raw[2*i:])).Float32())
	case BFloat16:
		return float64(math.Float32frombits(uint32(le.Uint16(t.Raw[2*i:])) << 16))
	case Uint64:
		return float64(le.Uint64(t.Raw[8*i:]))
	default:
		return float64(t.Int(i))
	}
}

// Int returns element i of a numeric tensor, truncating a fraction.
func (t *Tensor) Int(i int) int64 {
	switch t.Type {
	case Int64, Uint64:
		return int64(le.Uint64(t.Raw[8*i:]))
	case Int32:
		return int64(int32(le.Uint32(t.Raw[4*i:])))
	case Uint32:
		return int64(le.Uint32(t.Raw[4*i:]))
	case Int16:
		return int64(int16(le.Uint16(t.Raw[2*i:])))
	case Uint16:
		return int64(le.Uint16(t.Raw[2*i:]))
	case Int8:
		return int64(int8(t.Raw[i]))
	case Uint8, Bool:
		return int64(t.Raw[i])
	case Float32, Float64, Float16, BFloat16:
		return int64(t.Float(i))
	default:
		panic("tensor: no numbers in a " + t.Type.String() + " tensor")
	}
}

// SetFloat stores element i of a tensor that is not yet shared.
func (t *Tensor) SetFloat(i int, v float64) {
	switch t.Type {
	case Float32:
		le.PutUint32(t.Raw[4*i:], math.Float32bits(float32(v)))
	case Float64:
		le.PutUint64(t.Raw[8*i:], math.Float64bits(v))
	case Float16:
		le.PutUint16(t.Raw[2*i:], float16.Fromfloat32(float32(v)).Bits())
	case BFloat16:
		bits := math.Float32bits(float32(v))
		if !math.IsNaN(v) {
			bits += 0x7fff + bits>>16&1 // to nearest, ties to even
		}
		le.PutUint16(t.Raw[2*i:], uint16(bits>>16))
	case Bool:
		t.Raw[i] = 0
		if v != 0 {
			t.Raw[i] = 1
		}
	default:
		t.SetInt(i, int64(v))
	}
}

// SetInt stores element i of a tensor that is not yet shared. It wraps as C does.
func (t *Tensor) SetInt(i int, v int64) {
	switch t.Type {
	case Int64, Uint64:
		le.PutUint64(t.Raw[8*i:], uint64(v))
	case Int32, Uint32:
		le.PutUint32(t.Raw[4*i:], uint32(v))
	case Int16, Uint16:
		le.PutUint16(t.Raw[2*i:], uint16(v))
	case Int8, Uint8:
		t.Raw[i] = byte(v)
	case Float32, Float64, Float16, BFloat16, Bool:
		t.SetFloat(i, float64(v))
	default:
		panic("tensor: no numbers in a " + t.Type.String() + " tensor")
	}
}

// All reports whether t is numeric and every element satisfies ok.
func (t *Tensor) All(ok func(float64) bool) bool {
	if !t.Type.Numeric() {
		return false
	}
	for i := range t.Len() {
		if !ok(t.Float(i)) {
			return false
		}
	}
	return true
}

// Finite reports whether t is numeric and holds no NaN and no infinity.
func (t *Tensor) Finite() bool { return t.All(func(v float64) bool { return v-v == 0 }) }

// Map applies f to every element of a numeric tensor.
func (t *Tensor) Map(f func(float64) float64) *Tensor {
	out := Zeros(t.Type, t.Dims...)
	for i := range t.Len() {
		out.SetFloat(i, f(t.Float(i)))
	}
	return out
}
