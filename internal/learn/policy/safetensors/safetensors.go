// Package safetensors reads and writes the safetensors format: a length, a JSON
// header, and the tensors' bytes. Every file that it writes has a checksum in its
// metadata, and equal content gives equal bytes. It knows no network.
package safetensors

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	metadataKey = "__metadata__"
	checksumKey = "checksum"
	// maxHeader is the limit of the format's own library.
	maxHeader = 100_000_000
)

// File is the content of a file.
type File struct {
	// Metadata must not have the key "checksum".
	Metadata map[string]string
	Tensors  []Tensor
}

// Tensor is a named array, row by row and little-endian.
type Tensor struct {
	Name string
	// DType is the format's name for the element type, such as "F32" or "U8".
	DType string
	Shape []int
	Data  []byte
}

// Floats returns a tensor with a copy of the values. Without a shape it is a vector.
func Floats(name string, values []float32, shape ...int) Tensor {
	if shape == nil {
		shape = []int{len(values)}
	}
	data := make([]byte, 4*len(values))
	for i, v := range values {
		binary.LittleEndian.PutUint32(data[4*i:], math.Float32bits(v))
	}
	return Tensor{name, "F32", shape, data}
}

// Bytes returns a vector of bytes that shares data.
func Bytes(name string, data []byte) Tensor { return Tensor{name, "U8", []int{len(data)}, data} }

// Floats copies out the elements of an F32 tensor, and gives nil for any other.
func (t Tensor) Floats() []float32 {
	if t.DType != "F32" {
		return nil
	}
	values := make([]float32, len(t.Data)/4)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(t.Data[4*i:]))
	}
	return values
}

// elementSize is 0 for a type that is not known.
func elementSize(dtype string) int {
	switch dtype {
	case "F64", "I64", "U64":
		return 8
	case "F32", "I32", "U32":
		return 4
	case "F16", "BF16", "I16", "U16":
		return 2
	case "U8", "I8", "BOOL":
		return 1
	}
	return 0
}

func (t Tensor) check() error {
	size := elementSize(t.DType)
	if size == 0 {
		return fmt.Errorf("tensor %q has the unknown type %q", t.Name, t.DType)
	}
	product := float64(size) // exact for any size that fits in memory, and it cannot wrap
	for _, d := range t.Shape {
		product *= float64(d)
	}
	if product != float64(len(t.Data)) || slices.ContainsFunc(t.Shape, func(d int) bool { return d < 0 }) {
		return fmt.Errorf("tensor %q has %d bytes for the shape %v of %s", t.Name, len(t.Data), t.Shape, t.DType)
	}
	return nil
}

// Lookup finds a tensor by name.
func (f *File) Lookup(name string) (Tensor, bool) {
	i := slices.IndexFunc(f.Tensors, func(t Tensor) bool { return t.Name == name })
	if i < 0 {
		return Tensor{}, false
	}
	return f.Tensors[i], true
}

// ordered puts wide elements first, so that every tensor is aligned.
func (f *File) ordered() []Tensor {
	return slices.SortedFunc(slices.Values(f.Tensors), func(a, b Tensor) int {
		return cmp.Or(elementSize(b.DType)-elementSize(a.DType), cmp.Compare(a.Name, b.Name))
	})
}

// checksum covers the content and not its layout, so it survives a rewrite by another library.
func (f *File) checksum() string {
	h := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(f.Metadata)) {
		fmt.Fprintf(h, "%d:%s%d:%s", len(key), key, len(f.Metadata[key]), f.Metadata[key])
	}
	for _, t := range f.ordered() {
		fmt.Fprintf(h, "%d:%s%s%v", len(t.Name), t.Name, t.DType, t.Shape)
		h.Write(t.Data)
	}
	return "sha256:" + hex.EncodeToString(h.Sum(nil))
}

// entry is a tensor in the header.
type entry struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// WriteTo writes the file.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	// JSON replaces bytes that are not UTF-8, and the checksum must be of what is read back.
	whole := &File{Metadata: map[string]string{}, Tensors: f.ordered()}
	for key, value := range f.Metadata {
		whole.Metadata[string([]rune(key))] = string([]rune(value))
	}
	if _, taken := whole.Metadata[checksumKey]; taken {
		return 0, fmt.Errorf("the metadata key %q is reserved", checksumKey)
	}
	whole.Metadata[checksumKey] = whole.checksum()
	fields, at := map[string]any{metadataKey: whole.Metadata}, int64(0)
	for _, t := range whole.Tensors {
		if err := t.check(); err != nil {
			return 0, err
		}
		if _, taken := fields[t.Name]; taken {
			return 0, fmt.Errorf("two tensors are named %q", t.Name)
		}
		fields[t.Name] = entry{t.DType, append([]int{}, t.Shape...), [2]int64{at, at + int64(len(t.Data))}}
		at += int64(len(t.Data))
	}
	header, err := json.Marshal(fields)
	if err != nil {
		return 0, err
	}
	header = append(header, "        "[:-len(header)&7]...)
	if len(header) > maxHeader {
		return 0, fmt.Errorf("the header has %d bytes, and the format allows %d", len(header), maxHeader)
	}
	n, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...))
	written := int64(n)
	for i := 0; i < len(whole.Tensors) && err == nil; i++ {
		n, err = w.Write(whole.Tensors[i].Data)
		written += int64(n)
	}
	return written, err
}

// Encode returns the bytes that WriteTo writes. It panics if the File is malformed.
func (f *File) Encode() []byte {
	var b bytes.Buffer
	if _, err := f.WriteTo(&b); err != nil {
		panic(err)
	}
	return b.Bytes()
}

// Is reports whether a file that starts with these bytes, nine or more, looks like safetensors.
func Is(head []byte) bool {
	return len(head) > 8 && head[8] == '{' && binary.LittleEndian.Uint64(head) <= maxHeader
}

// header splits a file into the fields of its header and the tensors' bytes.
func header(data []byte) (fields map[string]json.RawMessage, body []byte, err error) {
	switch {
	case len(data) == 0:
		return nil, nil, errors.New("the file is empty")
	case !Is(data):
		return nil, nil, errors.New("it is not a safetensors file")
	}
	end := 8 + int(binary.LittleEndian.Uint64(data))
	if end > len(data) {
		return nil, nil, fmt.Errorf("the file is cut short: it ends inside its header, after %d bytes", len(data))
	}
	if err := json.Unmarshal(data[8:end], &fields); err != nil {
		return nil, nil, fmt.Errorf("the file is damaged: in its header, %w", err)
	}
	return fields, data[end:], nil
}

// Metadata reads a file's metadata and checks nothing else, so that a reader can
// tell a foreign or newer file from a damaged one. Errors are input errors.
func Metadata(data []byte) (map[string]string, error) {
	fields, _, err := header(data)
	if err != nil {
		return nil, fault.Inputf("%w", err)
	}
	var metadata map[string]string
	if raw, ok := fields[metadataKey]; ok {
		if err := json.Unmarshal(raw, &metadata); err != nil {
			return nil, fault.Inputf("the file is damaged: in its metadata, %w", err)
		}
	}
	return metadata, nil
}

// Decode reads a file that WriteTo wrote, and verifies its checksum. The tensors
// share data. Errors are input errors, and do not name the file.
func Decode(data []byte) (*File, error) {
	metadata, err := Metadata(data)
	if err != nil {
		return nil, err
	}
	fields, body, _ := header(data)
	delete(fields, metadataKey)
	f, size := &File{Metadata: metadata}, 0
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		t, err := decodeTensor(name, fields[name], body)
		if err != nil {
			return nil, fault.Inputf("%w", err)
		}
		f.Tensors, size = append(f.Tensors, t), size+len(t.Data)
	}
	if size != len(body) {
		return nil, fault.Inputf("the file is damaged: its tensors have %d bytes, and it holds %d", size, len(body))
	}
	want, ok := metadata[checksumKey]
	delete(metadata, checksumKey)
	switch {
	case !ok:
		return nil, fault.Inputf("the file has no checksum: burnish did not write it, or it is damaged")
	case want != f.checksum():
		return nil, fault.Inputf("the file is damaged: its content does not match its checksum")
	}
	return f, nil
}

func decodeTensor(name string, raw json.RawMessage, body []byte) (Tensor, error) {
	var e entry
	if err := json.Unmarshal(raw, &e); err != nil {
		return Tensor{}, fmt.Errorf("the file is damaged: in the header of tensor %q, %w", name, err)
	}
	begin, end := e.Offsets[0], e.Offsets[1]
	switch {
	case begin < 0 || end < begin:
		return Tensor{}, fmt.Errorf("the file is damaged: tensor %q runs from byte %d to %d", name, begin, end)
	case end > int64(len(body)):
		return Tensor{}, fmt.Errorf("the file is cut short: it ends before the end of tensor %q", name)
	}
	t := Tensor{name, e.DType, e.Shape, body[begin:end:end]}
	if err := t.check(); err != nil {
		return t, fmt.Errorf("the file is damaged: %w", err)
	}
	return t, nil
}
