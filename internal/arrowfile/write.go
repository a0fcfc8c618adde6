package arrowfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Encode returns a file of one record batch, whose columns are the fields of a struct.
func Encode(batch Array) ([]byte, error) {
	var l layout
	for i := range batch.Children {
		if err := l.add(&batch.Children[i]); err != nil {
			return nil, fmt.Errorf("column %q: %w", batch.Children[i].Name, err)
		}
	}
	b := flatbuffers.NewBuilder(1024)
	file := append(make([]byte, 0, l.size+4096), magic+"\x00\x00"...)
	file = appendMessage(file, b, headerSchema, buildSchema(b, &batch), 0)

	start := len(file)
	nodes, buffers := buildStructs(b, l.nodes, pairSize), buildStructs(b, l.places, pairSize)
	b.StartObject(batchBuffers + 1)
	b.PrependInt64Slot(batchLength, int64(batch.Len), 0)
	b.PrependUOffsetTSlot(batchNodes, nodes, 0)
	b.PrependUOffsetTSlot(batchBuffers, buffers, 0)
	file = appendMessage(file, b, headerBatch, b.EndObject(), l.size)
	block := []int{start, len(file) - start, l.size}
	for _, buffer := range l.buffers {
		file = appendPadded(file, buffer)
	}
	file = binary.LittleEndian.AppendUint64(file, continuation) // a message of length 0 ends the stream

	schema, blocks := buildSchema(b, &batch), buildStructs(b, block, blockSize)
	b.StartObject(footerBatches + 1)
	b.PrependInt16Slot(footerVersion, versionV5, 0)
	b.PrependUOffsetTSlot(footerSchema, schema, 0)
	b.PrependUOffsetTSlot(footerBatches, blocks, 0)
	b.Finish(b.EndObject())
	file = append(file, b.FinishedBytes()...)
	file = binary.LittleEndian.AppendUint32(file, uint32(len(b.FinishedBytes())))
	return append(file, magic...), nil
}

// layout lists a batch's arrays and buffers in the order of its body.
type layout struct {
	nodes, places []int
	buffers       [][]byte
	size          int
}

func (l *layout) add(a *Array) error {
	l.nodes = append(l.nodes, a.Len, 0)
	l.place(nil) // nothing is null
	switch a.Type {
	case Text:
		if len(a.data) > math.MaxInt32 {
			return fmt.Errorf("it holds %d bytes of text, and Arrow's limit is 2 GiB", len(a.data))
		}
		l.place(a.offsets)
		l.place(a.data)
	case List, Struct:
		for i := range a.Children {
			if err := l.add(&a.Children[i]); err != nil {
				return err
			}
		}
	default:
		l.place(a.data)
	}
	return nil
}

func (l *layout) place(buffer []byte) {
	l.places = append(l.places, l.size, len(buffer))
	l.buffers = append(l.buffers, buffer)
	l.size += aligned(len(buffer))
}

func aligned(n int) int { return (n + 7) &^ 7 }

func appendPadded(file, data []byte) []byte {
	return append(append(file, data...), make([]byte, aligned(len(data))-len(data))...)
}

// appendMessage leaves the builder ready for the next message.
func appendMessage(file []byte, b *flatbuffers.Builder, kind byte, header flatbuffers.UOffsetT, body int) []byte {
	b.StartObject(messageBody + 1)
	b.PrependInt16Slot(messageVersion, versionV5, 0)
	b.PrependByteSlot(messageHeaderType, kind, 0)
	b.PrependUOffsetTSlot(messageHeader, header, 0)
	b.PrependInt64Slot(messageBody, int64(body), 0)
	b.Finish(b.EndObject())
	defer b.Reset()
	file = binary.LittleEndian.AppendUint32(file, continuation)
	file = binary.LittleEndian.AppendUint32(file, uint32(aligned(len(b.FinishedBytes()))))
	return appendPadded(file, b.FinishedBytes())
}

// buildStructs writes a vector of structs whose members all take eight bytes.
func buildStructs(b *flatbuffers.Builder, members []int, size int) flatbuffers.UOffsetT {
	n := 8 * len(members) / size
	b.StartVector(size, n, 8)
	for _, member := range slices.Backward(members) {
		b.PrependInt64(int64(member))
	}
	return b.EndVector(n)
}

func buildTables(b *flatbuffers.Builder, tables []flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	b.StartVector(4, len(tables), 4)
	for _, table := range slices.Backward(tables) {
		b.PrependUOffsetT(table)
	}
	return b.EndVector(len(tables))
}

func buildSchema(b *flatbuffers.Builder, batch *Array) flatbuffers.UOffsetT {
	fields := buildFields(b, batch.Children)
	b.StartObject(schemaFields + 1)
	b.PrependUOffsetTSlot(schemaFields, fields, 0)
	return b.EndObject()
}

func buildFields(b *flatbuffers.Builder, arrays []Array) flatbuffers.UOffsetT {
	fields := make([]flatbuffers.UOffsetT, len(arrays))
	for i := range arrays {
		a := &arrays[i]
		name, children, metadata := b.CreateString(a.Name), buildFields(b, a.Children), buildMetadata(b, a.Metadata)
		kind, details := buildType(b, a)
		b.StartObject(fieldMetadata + 1)
		b.PrependUOffsetTSlot(fieldName, name, 0)
		b.PrependUOffsetTSlot(fieldType, details, 0)
		b.PrependUOffsetTSlot(fieldChildren, children, 0)
		b.PrependUOffsetTSlot(fieldMetadata, metadata, 0)
		b.PrependBoolSlot(fieldNullable, true, false) // as in Minari's files, so that it can add episodes to ours
		b.PrependByteSlot(fieldTypeType, kind, 0)
		fields[i] = b.EndObject()
	}
	return buildTables(b, fields)
}

func buildMetadata(b *flatbuffers.Builder, metadata []string) flatbuffers.UOffsetT {
	if len(metadata) == 0 {
		return 0
	}
	var pairs []flatbuffers.UOffsetT
	for pair := range slices.Chunk(metadata, 2) {
		key, value := b.CreateString(pair[0]), b.CreateString(pair[1])
		b.StartObject(2)
		b.PrependUOffsetTSlot(0, key, 0)
		b.PrependUOffsetTSlot(1, value, 0)
		pairs = append(pairs, b.EndObject())
	}
	return buildTables(b, pairs)
}

func buildType(b *flatbuffers.Builder, a *Array) (kind byte, details flatbuffers.UOffsetT) {
	b.StartObject(2)
	switch a.Type {
	case Int, Uint:
		kind = typeInt
		b.PrependInt32Slot(0, int32(8*a.Size), 0)
		b.PrependBoolSlot(1, a.Type == Int, false)
	case Float:
		kind = typeFloat
		b.PrependInt16Slot(0, int16(bits.TrailingZeros(uint(a.Size))-1), 0) // half, single, double
	case List:
		kind = typeFixedList
		b.PrependInt32Slot(0, int32(a.Size), 0)
	case Bool:
		kind = typeBool
	case Text:
		kind = typeUtf8
	default:
		kind = typeStruct
	}
	return kind, b.EndObject()
}
