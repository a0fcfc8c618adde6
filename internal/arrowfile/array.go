// Package arrowfile reads and writes the part of Arrow's IPC file format that Minari
// uses: uncompressed numbers, booleans, strings, fixed-size lists and structs. It
// knows nothing of episodes.
//
// It stands in for apache/arrow-go, which adds 10 MB to the binary and a millisecond
// to every start of "burnish cc", and allocates whatever a damaged schema asks for.
// Here every count is checked against the bytes that hold it.
package arrowfile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/x448/float16"
)

// Type is what an Array holds.
type Type uint8

// The types. Other is any whose values this package does not read.
const (
	Other Type = iota
	Bool
	Int
	Uint
	Float
	Text
	Binary
	List // of fixed size
	Struct
)

// Array is a column, or a part of one.
type Array struct {
	Name string
	Type Type
	Len  int
	// Size is the bytes in a number or in an offset of text, or the elements in a list.
	Size int
	// Children are a struct's fields, or the one array of all a list's elements.
	Children []Array
	// Metadata is written as the field's, as keys and values in turn. It is not read.
	Metadata []string

	valid, offsets, data []byte
}

// Number is a type that any numeric array can be read as.
type Number interface {
	float32 | float64 | int | int8 | int32 | int64 | uint8
}

// Numbers makes an array of the values' own type.
func Numbers[T float32 | float64 | int8 | int32 | int64 | uint8](values []T) Array {
	var zero T
	a := Array{Type: Int, Len: len(values), Size: binary.Size(zero)}
	switch any(zero).(type) {
	case float32, float64:
		a.Type = Float
	case uint8:
		a.Type = Uint
	}
	a.data, _ = binary.Append(nil, binary.LittleEndian, values) // fails only for types without a size
	return a
}

// Bools makes an array of n booleans.
func Bools(n int, at func(int) bool) Array {
	a := Array{Type: Bool, Len: n, data: make([]byte, (n+7)/8)}
	for i := range n {
		if at(i) {
			a.data[i/8] |= 1 << (i % 8)
		}
	}
	return a
}

// Texts makes an array of n strings, which must be UTF-8.
func Texts(n int, at func(int) string) Array {
	a := Array{Type: Text, Len: n, Size: 4, offsets: make([]byte, 4, 4*n+4)}
	for i := range n {
		a.data = append(a.data, at(i)...)
		a.offsets = binary.LittleEndian.AppendUint32(a.offsets, uint32(len(a.data)))
	}
	return a
}

// Lists groups elements into rows of one size.
func Lists(size int, elements Array) Array {
	return Array{Type: List, Len: elements.Len / size, Size: size, Children: []Array{elements.Named("item")}}
}

// Structs joins named arrays of n rows.
func Structs(n int, fields ...Array) Array { return Array{Type: Struct, Len: n, Children: fields} }

// Named returns the array under a name.
func (a Array) Named(name string) Array {
	a.Name = name
	return a
}

// Field returns a struct's field, or nil.
func (a *Array) Field(name string) *Array {
	for i := range a.Children {
		if a.Type == Struct && a.Children[i].Name == name {
			return &a.Children[i]
		}
	}
	return nil
}

// Numeric reports whether Append can read the array.
func (a *Array) Numeric() bool { return Bool <= a.Type && a.Type <= Float }

// Null reports whether element i has no value.
func (a *Array) Null(i int) bool { return len(a.valid) > 0 && !bit(a.valid, i) }

// FirstNull returns the first element without a value, or -1.
func (a *Array) FirstNull() int {
	for i := 0; i < a.Len && len(a.valid) > 0; i++ {
		if a.Null(i) {
			return i
		}
	}
	return -1
}

// Bytes returns element i of a Text or Binary array, without a copy.
func (a *Array) Bytes(i int) []byte { return a.data[a.offset(i):a.offset(i+1)] }

func (a *Array) offset(i int) int64 {
	if a.Size == 8 {
		return int64(binary.LittleEndian.Uint64(a.offsets[8*i:]))
	}
	return int64(int32(binary.LittleEndian.Uint32(a.offsets[4*i:])))
}

func bit(bits []byte, i int) bool { return bits[i/8]>>(i%8)&1 != 0 }

// Append converts the elements of a Numeric array, and appends them.
func Append[T Number](to []T, a *Array) []T {
	start := len(to)
	to = slices.Grow(to, a.Len)[:start+a.Len]
	out, le := to[start:], binary.LittleEndian
	if bytes, ok := any(out).([]uint8); ok && a.Type == Uint && a.Size == 1 {
		copy(bytes, a.data)
		return to
	}
	for i := range out {
		var bits uint64
		switch a.Size {
		case 0:
			bits = uint64(a.data[i/8] >> (i % 8) & 1)
		case 1:
			bits = uint64(a.data[i])
		case 2:
			bits = uint64(le.Uint16(a.data[2*i:]))
		case 4:
			bits = uint64(le.Uint32(a.data[4*i:]))
		default:
			bits = le.Uint64(a.data[8*i:])
		}
		switch unused := 64 - 8*a.Size; {
		case a.Type == Int:
			out[i] = T(int64(bits) << unused >> unused)
		case a.Type != Float:
			out[i] = T(bits)
		case a.Size == 4:
			out[i] = T(math.Float32frombits(uint32(bits)))
		case a.Size == 8:
			out[i] = T(math.Float64frombits(bits))
		default:
			out[i] = T(float16.Frombits(uint16(bits)).Float32())
		}
	}
	return to
}
