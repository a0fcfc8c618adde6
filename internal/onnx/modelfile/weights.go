package modelfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const (
	maxRank = 64 // as in NumPy
	// maxElements is 64 GiB of float32 in a single tensor.
	maxElements = 1 << 34
)

var errRank = fmt.Errorf("it has more than %d dimensions, which is absurd; export the model again", maxRank)

// checkDims refuses dimensions that no real tensor has. It ignores zeros, so
// that no product of the others overflows.
func checkDims(dims []int64) error {
	count := int64(1)
	for _, d := range dims {
		if d < 0 {
			return fmt.Errorf("its dimensions %v include a negative one; export the model again", dims)
		}
		if d > maxElements/count {
			return fmt.Errorf("its dimensions %v are absurd: that is more than %d elements; export the model again", dims, int64(maxElements))
		}
		count *= max(d, 1)
	}
	return nil
}

func (d *decoder) dims(dims []int64, f field) []int64 {
	for n := range d.varints(f) {
		if dims = append(dims, n); len(dims) > maxRank {
			d.fail(errRank)
			break
		}
	}
	return dims
}

// byteSize is the length of raw_data for a type of known size.
func byteSize(t *tensor.Tensor) int64 { return (tensor.Count(t.Dims)*int64(t.Type.Bits()) + 7) / 8 }

// opaque reports whether t has a type newer than burnish. If its data came in
// typed fields, Strings holds them in wire format, where Digest sees them.
func opaque(t *tensor.Tensor) bool { return t.Type != tensor.String && t.Type.Bits() == 0 }

func (d *decoder) tensor(b []byte) graph.Initializer {
	t := &tensor.Tensor{}
	w := graph.Initializer{Tensor: t}
	var entries []graph.Property
	var external bool
	for f := range d.fields(b) {
		switch f.tag {
		case tensorDims, tensorDims.packed():
			t.Dims = d.dims(t.Dims, f)
		case tensorType:
			t.Type = tensor.Type(f.n)
		case tensorName:
			w.Name = string(f.bytes)
		case tensorRaw:
			t.Raw = f.bytes
		case tensorExternal:
			entries = append(entries, d.property(f.bytes))
		case tensorLocation:
			external = f.n == locationExternal
		default:
			if !typedData(f.tag) {
				w.Extra = append(w.Extra, f.wire...)
			}
		}
	}
	if t.Type <= tensor.Undefined {
		d.fail(errors.New("it has no element type; export the model again"))
	}
	if d.fail(checkDims(t.Dims)); d.err != nil {
		w.Name = string(find(b, tensorName))
		return w
	}
	switch {
	case t.Type == tensor.String:
		t.Raw, t.Strings = nil, d.strings(b, t)
	case external:
		raw, err := d.external.read(entries, t)
		t.Raw = raw
		d.fail(err)
	case opaque(t):
		var wire []byte
		for f := range d.fields(b) {
			if typedData(f.tag) {
				wire = append(wire, f.wire...)
			}
		}
		if wire != nil {
			t.Strings = []string{string(wire)}
		}
	case len(t.Raw) == 0:
		t.Raw = d.numbers(b, t)
	case int64(len(t.Raw)) != byteSize(t):
		d.fail(mismatch(t, byteSize(t), int64(len(t.Raw)), "bytes"))
	}
	return w
}

func mismatch(t *tensor.Tensor, want, got int64, unit string) error {
	return fmt.Errorf("%s data of dimensions %v takes %d %s, but the file has %d; export the model again", t.Type, t.Dims, want, unit, got)
}

func typedData(t tag) bool {
	for _, data := range [...]tag{tensorFloats, tensorInt32s, tensorStrings, tensorInt64s, tensorDoubles, tensorUint64s} {
		if t == data || t == data.packed() {
			return true
		}
	}
	return false
}

func (d *decoder) strings(b []byte, t *tensor.Tensor) (elements []string) {
	for f := range d.fields(b) {
		if f.tag == tensorStrings {
			elements = append(elements, string(f.bytes))
		}
	}
	if len(elements) != t.Len() {
		d.fail(mismatch(t, int64(t.Len()), int64(len(elements)), "values"))
	}
	return elements
}

// storage gives the typed field for an element type, and how many bytes of
// raw_data each of its entries stands for. Types narrower than a byte come
// packed, one byte to an entry.
func storage(typ tensor.Type) (t tag, width int64) {
	const complexFloat, complexDouble = 14, 15
	switch typ {
	case tensor.Float32, complexFloat:
		return tensorFloats, 4
	case tensor.Float64, complexDouble:
		return tensorDoubles, 8
	case tensor.Int64:
		return tensorInt64s, 8
	case tensor.Uint32, tensor.Uint64:
		return tensorUint64s, int64(typ.Bits() / 8)
	default:
		return tensorInt32s, int64(max(typ.Bits()/8, 1))
	}
}

// numbers converts typed fields to raw_data. It counts before it allocates.
func (d *decoder) numbers(b []byte, t *tensor.Tensor) []byte {
	data, width := storage(t.Type)
	var size int64
	var last []byte
	for f := range d.fields(b) {
		if f.tag != data && f.tag != data.packed() {
			continue
		}
		if data&7 != varint {
			size, last = size+int64(len(f.bytes)), f.bytes
			continue
		}
		for range d.varints(f) {
			size += width
		}
	}
	if size != byteSize(t) {
		d.fail(mismatch(t, byteSize(t)/width, size/width, "values"))
		return nil
	}
	if int64(len(last)) == size {
		return last
	}
	raw := make([]byte, 0, size+8)
	for f := range d.fields(b) {
		if f.tag != data && f.tag != data.packed() {
			continue
		}
		if data&7 != varint {
			raw = append(raw, f.bytes...)
			continue
		}
		for v := range d.varints(f) {
			if t.Type == tensor.Bool && v != 0 {
				v = 1
			}
			raw = binary.LittleEndian.AppendUint64(raw, uint64(v))[:len(raw)+int(width)]
		}
	}
	return raw[:len(raw):len(raw)]
}

// A message names a kind of protobuf message that can hold tensors.
type message int

const (
	trainingMessage message = iota + 1
	graphMessage
	nodeMessage
	attrMessage
	sparseMessage
	tensorMessage
)

var children = map[message]map[tag]message{
	trainingMessage: {1<<3 | sized: graphMessage, 2<<3 | sized: graphMessage},
	graphMessage:    {graphNode: nodeMessage, graphInitializer: tensorMessage, graphSparse: sparseMessage},
	nodeMessage:     {nodeAttr: attrMessage},
	attrMessage: {
		attrTensor: tensorMessage, attrTensors: tensorMessage, attrGraph: graphMessage,
		attrGraphs: graphMessage, attrSparse: sparseMessage, attrSparses: sparseMessage,
	},
	sparseMessage: {sparseValues: tensorMessage, sparseIndices: tensorMessage},
}

// inline copies a message that burnish does not interpret, with its external
// data brought inside, so that the copy is valid in any folder.
func (d *decoder) inline(b []byte, kind message, depth int) (out []byte) {
	if depth > 3*maxNesting {
		d.fail(errNesting)
	}
	if kind == tensorMessage {
		w := d.tensor(b)
		if d.err != nil || find(b, tensorExternal) == nil {
			return b
		}
		return encodeBytes(func(e *encoder) { e.tensor(w, false) })
	}
	var dims []int64
	for f := range d.fields(b) {
		if child := children[kind][f.tag]; child != 0 {
			out = appendSized(out, f.tag, d.inline(f.bytes, child, depth+1))
			continue
		}
		if kind == sparseMessage && f.tag.packed() == sparseDims.packed() {
			dims = d.dims(dims, f)
		}
		out = append(out, f.wire...)
	}
	d.fail(checkDims(dims)) // ONNX Runtime makes sparse weights dense
	return out
}
