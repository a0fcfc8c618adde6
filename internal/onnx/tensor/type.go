package tensor

import "fmt"

// Type is an element type, numbered as TensorProto.DataType is.
type Type int32

// The element types that burnish computes with. Others pass through as bytes.
const (
	Undefined Type = 0
	Float32   Type = 1
	Uint8     Type = 2
	Int8      Type = 3
	Uint16    Type = 4
	Int16     Type = 5
	Int32     Type = 6
	Int64     Type = 7
	String    Type = 8
	Bool      Type = 9
	Float16   Type = 10
	Float64   Type = 11
	Uint32    Type = 12
	Uint64    Type = 13
	BFloat16  Type = 16
)

var types = []struct {
	name string
	bits int
}{
	{"undefined", 0}, {"float32", 32}, {"uint8", 8}, {"int8", 8}, {"uint16", 16}, {"int16", 16},
	{"int32", 32}, {"int64", 64}, {"string", 0}, {"bool", 8}, {"float16", 16}, {"float64", 64},
	{"uint32", 32}, {"uint64", 64}, {"complex64", 64}, {"complex128", 128}, {"bfloat16", 16},
	{"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8}, {"float8e5m2fnuz", 8},
	{"uint4", 4}, {"int4", 4}, {"float4e2m1", 4}, {"float8e8m0", 8}, {"uint2", 2}, {"int2", 2},
}

// Bits is the size of one element: 0 for strings and for types newer than burnish.
func (t Type) Bits() int {
	if t < 0 || int(t) >= len(types) {
		return 0
	}
	return types[t].bits
}

func (t Type) String() string {
	if t < 0 || int(t) >= len(types) {
		return fmt.Sprintf("type%d", int32(t))
	}
	return types[t].name
}

// IsFloat reports whether t is a floating-point type of 16 bits or more.
func (t Type) IsFloat() bool {
	return t == Float32 || t == Float16 || t == Float64 || t == BFloat16
}

// IsInt reports whether t is an integer type of 8 bits or more.
func (t Type) IsInt() bool {
	return (t >= Uint8 && t <= Int64) || t == Uint32 || t == Uint64
}

// Numeric reports whether Floats and Ints can read tensors of this type.
func (t Type) Numeric() bool { return t.IsFloat() || t.IsInt() || t == Bool }
