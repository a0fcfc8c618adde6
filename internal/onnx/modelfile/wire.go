package modelfile

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// A tag is a field's number and wire type. Switching on both sends a field of
// an unexpected wire type to Extra, as protobuf does with unknown fields.
type tag uint64

const (
	varint  = tag(protowire.VarintType)
	fixed32 = tag(protowire.Fixed32Type)
	fixed64 = tag(protowire.Fixed64Type)
	sized   = tag(protowire.BytesType)
)

// The fields of onnx-ml.proto that burnish interprets. A repeated number has
// the wire type of one element; see tag.packed.
const (
	modelIR       = 1<<3 | varint
	modelProducer = 2<<3 | sized
	modelGraph    = 7<<3 | sized
	modelOpset    = 8<<3 | sized
	modelMetadata = 14<<3 | sized
	modelTraining = 20<<3 | sized
	modelFunction = 25<<3 | sized

	opsetDomain  = 1<<3 | sized
	opsetVersion = 2<<3 | varint

	entryKey   = 1<<3 | sized
	entryValue = 2<<3 | sized

	functionName     = 1<<3 | sized
	functionInput    = 4<<3 | sized
	functionOutput   = 5<<3 | sized
	functionParam    = 6<<3 | sized
	functionNode     = 7<<3 | sized
	functionOpset    = 9<<3 | sized
	functionDomain   = 10<<3 | sized
	functionDefault  = 11<<3 | sized
	functionOverload = 13<<3 | sized

	graphNode        = 1<<3 | sized
	graphName        = 2<<3 | sized
	graphInitializer = 5<<3 | sized
	graphInput       = 11<<3 | sized
	graphOutput      = 12<<3 | sized
	graphValueInfo   = 13<<3 | sized
	graphSparse      = 15<<3 | sized

	nodeInput    = 1<<3 | sized
	nodeOutput   = 2<<3 | sized
	nodeName     = 3<<3 | sized
	nodeOp       = 4<<3 | sized
	nodeAttr     = 5<<3 | sized
	nodeDomain   = 7<<3 | sized
	nodeOverload = 8<<3 | sized

	attrName    = 1<<3 | sized
	attrFloat   = 2<<3 | fixed32
	attrInt     = 3<<3 | varint
	attrString  = 4<<3 | sized
	attrTensor  = 5<<3 | sized
	attrGraph   = 6<<3 | sized
	attrFloats  = 7<<3 | fixed32
	attrInts    = 8<<3 | varint
	attrStrings = 9<<3 | sized
	attrTensors = 10<<3 | sized
	attrGraphs  = 11<<3 | sized
	attrKind    = 20<<3 | varint
	attrRef     = 21<<3 | sized
	attrSparse  = 22<<3 | sized
	attrSparses = 23<<3 | sized

	tensorDims     = 1<<3 | varint
	tensorType     = 2<<3 | varint
	tensorFloats   = 4<<3 | fixed32
	tensorInt32s   = 5<<3 | varint
	tensorStrings  = 6<<3 | sized
	tensorInt64s   = 7<<3 | varint
	tensorName     = 8<<3 | sized
	tensorRaw      = 9<<3 | sized
	tensorDoubles  = 10<<3 | fixed64
	tensorUint64s  = 11<<3 | varint
	tensorExternal = 13<<3 | sized
	tensorLocation = 14<<3 | varint

	sparseValues  = 1<<3 | sized
	sparseIndices = 2<<3 | sized
	sparseDims    = 3<<3 | varint

	portName   = 1<<3 | sized
	portType   = 2<<3 | sized
	typeTensor = 1<<3 | sized
	denseType  = 1<<3 | varint
	denseShape = 2<<3 | sized
	shapeDim   = 1<<3 | sized
	dimValue   = 1<<3 | varint
	dimParam   = 2<<3 | sized
)

// locationExternal is TensorProto.EXTERNAL.
const locationExternal = 1

// packed is the tag under which a repeated number comes as one run of bytes.
func (t tag) packed() tag { return t&^7 | sized }

// field is one field of a message. Its slices are views of the message.
type field struct {
	tag   tag
	n     uint64 // the value of a varint
	bytes []byte // the value as it is stored, without a length prefix
	wire  []byte // the whole field
}

var errDamaged = errors.New("the file is damaged here; export or download it again")

// next reads the first field of b. When b ends inside a sized field, the result
// has the tag and the bytes that are there, and ok is false.
func next(b []byte) (f field, ok bool) {
	number, typ, at := protowire.ConsumeTag(b)
	if at < 0 {
		return f, false
	}
	f.tag = tag(protowire.EncodeTag(number, typ))
	var size int
	switch typ {
	case protowire.VarintType:
		f.n, size = protowire.ConsumeVarint(b[at:])
	case protowire.BytesType:
		length, prefix := protowire.ConsumeVarint(b[at:])
		if prefix < 0 {
			return f, false
		}
		if at += prefix; length > uint64(len(b)-at) {
			f.bytes = b[at:]
			return f, false
		}
		size = int(length)
	default:
		size = protowire.ConsumeFieldValue(number, typ, b[at:])
	}
	if size < 0 {
		return f, false
	}
	end := at + size
	f.bytes, f.wire = b[at:end:end], b[:end:end]
	return f, true
}

// reader remembers the first error, after which it yields no more fields.
type reader struct{ err error }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) fields(b []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := b; len(rest) > 0 && r.err == nil; {
			f, ok := next(rest)
			if !ok {
				r.fail(errDamaged)
				return
			}
			if !yield(f) {
				return
			}
			rest = rest[len(f.wire):]
		}
	}
}

// varints yields the numbers of a repeated field, packed or not.
func (r *reader) varints(f field) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for rest := f.bytes; len(rest) > 0; {
			v, size := protowire.ConsumeVarint(rest)
			if size < 0 {
				r.fail(errDamaged)
				return
			}
			if !yield(int64(v)) {
				return
			}
			rest = rest[size:]
		}
	}
}

// find returns the first field with this tag in a message that may be cut short.
func find(b []byte, t tag) []byte {
	for {
		f, ok := next(b)
		if !ok {
			return nil
		}
		if f.tag == t {
			return f.bytes
		}
		b = b[len(f.wire):]
	}
}

func appendSized(b []byte, t tag, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendVarint(b, uint64(t)), value)
}
