package ort

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The values of enum ONNXType that a model's output can have.
const (
	kindTensor   = 1
	kindSequence = 2
	kindMap      = 3
)

const layoutTensor = "tensor"

// newValue copies a tensor into an OrtValue, aligned as the kernels like it.
func (l *library) newValue(name string, t *tensor.Tensor) (value uintptr) {
	if !whole(t) {
		l.fail(fmt.Errorf("input %q: the data does not fill %v%v", name, t.Type, t.Dims))
	}
	l.do(createTensorAsOrtValue, l.allocator, uintptr(unsafe.Pointer(unsafe.SliceData(t.Dims))), uintptr(t.Rank()),
		uintptr(t.Type), uintptr(unsafe.Pointer(&value)))
	if t.Type != tensor.String {
		copy(l.data(value, len(t.Raw)), t.Raw)
		return value
	}
	texts := make([]*byte, len(t.Strings))
	for i, s := range t.Strings {
		if strings.ContainsRune(s, 0) {
			l.fail(fmt.Errorf("input %q: the C API cannot pass a string that holds a zero byte", name))
		}
		texts[i] = cString(s)
	}
	l.do(fillStringTensor, value, uintptr(unsafe.Pointer(unsafe.SliceData(texts))), uintptr(len(texts)))
	return value
}

func whole(t *tensor.Tensor) bool {
	if slices.ContainsFunc(t.Dims, func(d int64) bool { return d < 0 }) {
		return false
	}
	if t.Type == tensor.String {
		return len(t.Strings) == t.Len()
	}
	return t.Type.Bits() > 0 && len(t.Raw) == byteSize(t)
}

func byteSize(t *tensor.Tensor) int { return (t.Len()*t.Type.Bits() + 7) / 8 }

// data views a tensor's own memory.
func (l *library) data(value uintptr, size int) []byte {
	var p *byte
	if size > 0 {
		l.do(getTensorMutableData, value, uintptr(unsafe.Pointer(&p)))
	}
	if p == nil {
		return nil
	}
	return unsafe.Slice(p, size)
}

// flatten appends the tensors in a value to leaves and returns its layout.
func (l *library) flatten(value uintptr, leaves *[]*tensor.Tensor) string {
	var present, kind int32
	if value != 0 {
		l.do(hasValue, value, uintptr(unsafe.Pointer(&present)))
	}
	if present == 0 {
		return "none"
	}
	l.do(getValueType, value, uintptr(unsafe.Pointer(&kind)))
	switch kind {
	case kindTensor:
		*leaves = append(*leaves, l.readTensor(value))
		return layoutTensor
	case kindSequence:
		return "sequence(" + strings.Join(l.flattenParts(value, leaves), ",") + ")"
	case kindMap:
		l.flattenParts(value, leaves)
		return "map"
	default:
		l.fail(errors.New("a sparse or opaque output cannot be read"))
		return ""
	}
}

func (l *library) flattenParts(value uintptr, leaves *[]*tensor.Tensor) []string {
	var count uintptr
	l.do(getValueCount, value, uintptr(unsafe.Pointer(&count)))
	layouts := make([]string, count)
	for i := range count {
		var part uintptr
		l.do(getValue, value, i, l.allocator, uintptr(unsafe.Pointer(&part)))
		layouts[i] = l.flatten(part, leaves)
		l.release(releaseValue, part)
	}
	return layouts
}

func (l *library) readTensor(value uintptr) *tensor.Tensor {
	var info, rank uintptr
	t := new(tensor.Tensor)
	l.do(getTensorTypeAndShape, value, uintptr(unsafe.Pointer(&info)))
	defer l.release(releaseTensorTypeAndShapeInfo, info)
	l.do(getTensorElementType, info, uintptr(unsafe.Pointer(&t.Type)))
	l.do(getDimensionsCount, info, uintptr(unsafe.Pointer(&rank)))
	t.Dims = make([]int64, rank)
	l.do(getDimensions, info, uintptr(unsafe.Pointer(unsafe.SliceData(t.Dims))), rank)
	switch {
	case t.Type == tensor.String:
		t.Strings = l.readStrings(value, t.Len())
	case t.Type.Bits() == 0:
		l.fail(fmt.Errorf("an output of %v cannot be read", t.Type))
	default:
		t.Raw = slices.Clone(l.data(value, byteSize(t)))
	}
	return t
}

func (l *library) readStrings(value uintptr, count int) []string {
	if count == 0 {
		return nil
	}
	var size uintptr
	l.do(getStringTensorDataLength, value, uintptr(unsafe.Pointer(&size)))
	text, offsets := make([]byte, size+1), make([]uintptr, count+1)
	l.do(getStringTensorContent, value, uintptr(unsafe.Pointer(&text[0])), size, uintptr(unsafe.Pointer(&offsets[0])), uintptr(count))
	offsets[count] = size
	texts := make([]string, count)
	for i := range texts {
		texts[i] = string(text[offsets[i]:offsets[i+1]])
	}
	return texts
}
