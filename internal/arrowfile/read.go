package arrowfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
)

// maxDepth is far beyond the nesting of any real observation.
const maxDepth = 64

// field is an array's description, with the number of buffers that it takes.
type field struct {
	Array
	buffers  int
	children []field
}

// Decode returns a file's record batches, each as a struct. They refer to data.
func Decode(data []byte) ([]Array, error) {
	const trailer = 4 + int64(len(magic))
	switch {
	case len(data) == 0:
		return nil, errors.New("it is empty")
	case !bytes.HasPrefix(data, []byte(magic)):
		return nil, errors.New("it is not an Arrow file")
	case len(data) < 24 || !bytes.HasSuffix(data, []byte(magic)):
		return nil, errors.New("it ends before its index, and so was cut short")
	}
	f := &flat{data: data}
	end := int64(len(data)) - trailer
	footer := f.follow(end - f.int(end, 4))
	schema := f.table(footer, footerSchema)
	if f.scalar(schema, schemaEndianness, 2) != 0 {
		f.fail(errors.New("it is big-endian"))
	}
	r := reader{flat: f, budget: int64(len(data))}
	fields := r.fields(schema, schemaFields, 0)
	var batches []Array
	for at, end := f.vector(footer, footerBatches, blockSize); at < end && f.err == nil; at += blockSize {
		batches = append(batches, r.batch(fields, f.int(at, 8), f.int(at+8, 4)))
	}
	if f.err != nil {
		return nil, f.err
	}
	return batches, nil
}

type reader struct {
	*flat
	// budget is the bytes of the file that no field, node or buffer has claimed.
	// Without it, parts that overlap could stand for far more than the file holds.
	budget int64

	body               int64
	node, nodesEnd     int64
	buffer, buffersEnd int64
}

func (r *reader) claim(n int64) {
	if r.budget -= n; r.budget < 0 {
		r.fail(errors.New("its index describes more than the file holds"))
	}
}

func (r *reader) fields(table, slot int64, depth int) (fields []field) {
	if depth > maxDepth {
		r.fail(errors.New("its columns are nested too deeply"))
	}
	for at, end := r.vector(table, slot, 4); at < end && r.err == nil; at += 4 {
		table := r.follow(at)
		start, end := r.vector(table, fieldName, 1)
		r.claim(pairSize + end - start)
		f := field{Array: Array{Name: string(r.bytes(start, end-start))}, buffers: 2}
		if r.slot(table, fieldDictionary) == 0 { // otherwise a batch holds only indices
			f.children = r.fields(table, fieldChildren, depth+1)
			r.describe(&f, r.scalar(table, fieldTypeType, 1), r.table(table, fieldType))
		}
		fields = append(fields, f)
	}
	return fields
}

func (r *reader) describe(f *field, kind, details int64) {
	known := true
	switch kind {
	case typeNull:
		f.buffers = 0
	case typeBool:
		f.Type = Bool
	case typeInt:
		if f.Type = Uint; r.scalar(details, 1, 1) != 0 {
			f.Type = Int
		}
		f.Size = int(r.scalar(details, 0, 4) / 8)
		known = f.Size == 1 || f.Size == 2 || f.Size == 4 || f.Size == 8
	case typeFloat:
		f.Type, f.Size = Float, 2<<uint16(r.scalar(details, 0, 2))
		known = 2 <= f.Size && f.Size <= 8
	case typeUtf8, typeLargeUtf8, typeBinary, typeLargeBinary:
		f.Type, f.Size, f.buffers = Text, 4, 3
		if kind == typeBinary || kind == typeLargeBinary {
			f.Type = Binary
		}
		if kind >= typeLargeBinary {
			f.Size = 8
		}
	case typeFixedList:
		f.Type, f.Size, f.buffers = List, int(r.scalar(details, 0, 4)), 1
		known = f.Size >= 0 && len(f.children) == 1
	case typeStruct:
		f.Type, f.buffers = Struct, 1
	default:
		known = typeNull < kind && kind <= typeLargeList && kind != typeUnion
	}
	if !known {
		r.fail(fmt.Errorf("column %q has a type that is malformed or not supported", f.Name))
	}
}

func (r *reader) batch(fields []field, at, length int64) Array {
	r.body = at + length
	if uint32(r.int(at, 4)) == continuation {
		at += 4
	}
	message := r.follow(at + 4)
	header := r.table(message, messageHeader)
	if r.scalar(message, messageHeaderType, 1) != headerBatch {
		r.fail(errors.New("its index points to something that is no record batch"))
	}
	if r.slot(header, batchCompression) != 0 {
		r.fail(errors.New("it is compressed, which Minari's files are not"))
	}
	r.node, r.nodesEnd = r.vector(header, batchNodes, pairSize)
	r.buffer, r.buffersEnd = r.vector(header, batchBuffers, pairSize)
	batch := Array{Type: Struct, Len: int(r.scalar(header, batchLength, 8)), Children: r.arrays(fields)}
	if r.err == nil && (!batch.consistent() || r.node != r.nodesEnd || r.buffer != r.buffersEnd) {
		r.fail(errors.New("its columns do not match its index"))
	}
	return batch
}

// pair reads the next node or buffer.
func (r *reader) pair(at *int64, end int64) (first, second int64) {
	if *at >= end {
		r.fail(errors.New("its index lacks a column"))
	}
	*at += pairSize
	return r.int(*at-16, 8), r.int(*at-8, 8)
}

func (r *reader) arrays(fields []field) []Array {
	arrays := make([]Array, len(fields))
	for i, f := range fields {
		a := f.Array
		length, nulls := r.pair(&r.node, r.nodesEnd)
		var buffers [3][]byte
		for j := range f.buffers {
			offset, size := r.pair(&r.buffer, r.buffersEnd)
			buffers[j] = r.bytes(r.body+offset, size)
			r.claim(int64(len(buffers[j])))
		}
		r.claim(pairSize)
		if r.err != nil {
			break
		}
		a.Len, a.data, a.Children = int(length), buffers[1], r.arrays(f.children)
		if f.buffers == 3 {
			a.offsets, a.data = buffers[1], buffers[2]
		}
		if nulls != 0 {
			a.valid = buffers[0]
		}
		if r.err == nil && (!a.consistent() || nulls != 0 && a.Type != Other && len(a.valid) == 0) {
			r.fail(fmt.Errorf("column %q does not hold the %d values that it claims", cmp.Or(a.Name, "?"), length))
		}
		arrays[i] = a
	}
	return arrays
}

// consistent reports whether every element can be read. It divides, since a product
// of damaged counts may overflow.
func (a *Array) consistent() bool {
	if a.Len < 0 || len(a.valid) > 0 && a.Len > 8*len(a.valid) {
		return false
	}
	switch a.Type {
	case Bool:
		return a.Len <= 8*len(a.data)
	case Int, Uint, Float:
		return a.Len <= len(a.data)/a.Size
	case Text, Binary:
		if a.Len > 0 && a.Len >= len(a.offsets)/a.Size {
			return false
		}
		for i := range a.Len {
			if start, end := a.offset(i), a.offset(i+1); start < 0 || start > end || end > int64(len(a.data)) {
				return false
			}
		}
	case List:
		elements := a.Children[0].Len
		return a.Size == 0 && elements == 0 || a.Size > 0 && elements%a.Size == 0 && elements/a.Size == a.Len
	case Struct:
		for i := range a.Children {
			if a.Children[i].Len != a.Len {
				return false
			}
		}
	}
	return true
}
