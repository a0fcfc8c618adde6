package modelfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxMessage is the most that protobuf's C++ parser reads.
const maxMessage = math.MaxInt32

// Encode returns the model as one protobuf message, with all weights inside.
func Encode(m *graph.Model) ([]byte, error) {
	if size := Size(m); size > maxMessage {
		return nil, tooLarge(size)
	}
	return encodeBytes(func(e *encoder) { e.model(m) }), nil
}

// Size is the length that Encode's result has, or would have without the 2 GB
// limit. It reads no weights.
func Size(m *graph.Model) int64 {
	var e encoder
	e.model(m)
	return e.count
}

func tooLarge(size int64) error {
	return fmt.Errorf("the model takes %d bytes in one message, and protobuf allows 2 GB", size)
}

func encodeBytes(body func(*encoder)) []byte {
	var e encoder
	body(&e)
	out := bytes.NewBuffer(make([]byte, 0, e.count))
	e.w = out
	body(&e)
	return out.Bytes()
}

// extent is a place in an external data file.
type extent struct {
	location string
	offset   int64
}

// placer says where a weight is stored, if not in the model. It gives the same answer each time.
type placer func(*tensor.Tensor) (extent, bool)

// stream writes a model with its weights where place puts them.
func stream(w io.Writer, m *graph.Model, place placer) error {
	e := encoder{place: place}
	if e.model(m); e.count > maxMessage {
		return tooLarge(e.count)
	}
	e.w = w
	e.model(m)
	return e.err
}

// An encoder goes over a model twice, because a message's length precedes it:
// first with no writer, to note the lengths, and then to write.
type encoder struct {
	w       io.Writer
	err     error
	count   int64
	lengths []int64 // of the messages, in the order in which they begin
	place   placer
	irIs3   bool // or older
	scratch [binary.MaxVarintLen64]byte
}

func (e *encoder) raw(b []byte) {
	if e.w == nil {
		e.count += int64(len(b))
	} else if e.err == nil && len(b) > 0 {
		_, e.err = e.w.Write(b)
	}
}

func (e *encoder) rawString(s string) {
	if e.w == nil {
		e.count += int64(len(s))
	} else if e.err == nil {
		_, e.err = io.WriteString(e.w, s)
	}
}

func (e *encoder) varint(v uint64) { e.raw(protowire.AppendVarint(e.scratch[:0], v)) }

// number writes a varint field, or the start of a sized field of that length.
func (e *encoder) number(t tag, v int64) {
	e.varint(uint64(t))
	e.varint(uint64(v))
}

func (e *encoder) bytes(t tag, b []byte) {
	e.number(t, int64(len(b)))
	e.raw(b)
}

func (e *encoder) strings(t tag, values ...string) {
	for _, s := range values {
		e.number(t, int64(len(s)))
		e.rawString(s)
	}
}

func (e *encoder) optional(t tag, s string) {
	if s != "" {
		e.strings(t, s)
	}
}

func (e *encoder) message(t tag, body func()) {
	if e.w != nil {
		e.number(t, e.lengths[0])
		e.lengths = e.lengths[1:]
		body()
		return
	}
	i, start := len(e.lengths), e.count
	e.lengths = append(e.lengths, 0)
	body()
	e.lengths[i] = e.count - start
	e.number(t, e.lengths[i])
}

func (e *encoder) model(m *graph.Model) {
	e.irIs3 = m.IRVersion < 4
	e.number(modelIR, m.IRVersion)
	e.optional(modelProducer, m.Producer)
	// With the operator sets last, a file that is cut between fields never loads.
	e.raw(m.Extra)
	e.message(modelGraph, func() { e.graph(m.Graph, true) })
	for _, p := range m.Metadata {
		e.property(modelMetadata, p.Key, p.Value)
	}
	// ONNX Runtime does not look for external data on behalf of a function.
	place := e.place
	e.place = nil
	for _, fn := range m.Functions {
		e.message(modelFunction, func() { e.function(fn) })
	}
	e.place = place
	e.opsets(modelOpset, m.Opsets)
}

func (e *encoder) opsets(t tag, opsets []graph.Opset) {
	for _, o := range opsets {
		e.message(t, func() {
			e.strings(opsetDomain, o.Domain)
			e.number(opsetVersion, o.Version)
		})
	}
}

func (e *encoder) property(t tag, key, value string) {
	e.message(t, func() {
		e.strings(entryKey, key)
		e.strings(entryValue, value)
	})
}

func (e *encoder) function(fn *graph.Function) {
	e.strings(functionName, fn.Name)
	e.strings(functionInput, fn.Inputs...)
	e.strings(functionOutput, fn.Outputs...)
	e.strings(functionParam, fn.Params...)
	for _, n := range fn.Nodes {
		e.node(functionNode, n)
	}
	e.opsets(functionOpset, fn.Opsets)
	e.strings(functionDomain, fn.Domain)
	for i := range fn.Defaults {
		e.message(functionDefault, func() { e.attr(&fn.Defaults[i], false) })
	}
	e.optional(functionOverload, fn.Overload)
	e.raw(fn.Extra)
}

// graph meets the rule of IR version 3 that every initializer is an input. A
// subgraph's inputs are fixed by its operator, so it gets Constant nodes.
func (e *encoder) graph(g *graph.Graph, main bool) {
	weights := g.Initializers
	if e.irIs3 && !main {
		for _, w := range weights {
			value := graph.Attr{Name: "value", Kind: graph.KindTensor, Tensors: []graph.Initializer{w}}
			e.node(graphNode, &graph.Node{Op: "Constant", Outputs: []string{w.Name}, Attrs: []graph.Attr{value}})
		}
		weights = nil
	}
	for _, n := range g.Nodes {
		e.node(graphNode, n)
	}
	e.optional(graphName, g.Name)
	for _, w := range weights {
		e.message(graphInitializer, func() { e.tensor(w, true) })
	}
	e.ports(graphInput, g.Inputs...)
	if e.irIs3 {
		listed := make(map[string]bool, len(g.Inputs))
		for _, p := range g.Inputs {
			listed[p.Name] = true
		}
		for _, w := range weights {
			if !listed[w.Name] {
				e.ports(graphInput, graph.Port{Name: w.Name, Type: w.Tensor.Type, Shape: graph.FixedShape(w.Tensor.Dims...)})
			}
		}
	}
	e.ports(graphOutput, g.Outputs...)
	e.ports(graphValueInfo, g.ValueInfo...)
	for _, s := range g.Sparse {
		e.bytes(graphSparse, s.Wire)
	}
	e.raw(g.Extra)
}

func (e *encoder) node(t tag, n *graph.Node) {
	e.message(t, func() {
		e.strings(nodeInput, n.Inputs...)
		e.strings(nodeOutput, n.Outputs...)
		e.optional(nodeName, n.Name)
		e.strings(nodeOp, n.Op)
		for i := range n.Attrs {
			// Other operators' kernels read their tensor attributes from the model only.
			e.message(nodeAttr, func() { e.attr(&n.Attrs[i], n.Is("Constant")) })
		}
		e.optional(nodeDomain, n.Domain)
		e.optional(nodeOverload, n.Overload)
		e.raw(n.Extra)
	})
}

func (e *encoder) attr(a *graph.Attr, movable bool) {
	e.strings(attrName, a.Name)
	value := valueTags[a.Kind]
	for _, v := range a.Floats {
		e.varint(uint64(value))
		e.raw(binary.LittleEndian.AppendUint32(e.scratch[:0], math.Float32bits(v)))
	}
	for _, v := range a.Ints {
		e.number(value, v)
	}
	e.strings(value, a.Strings...)
	for _, w := range a.Tensors {
		e.message(value, func() { e.tensor(w, movable) })
	}
	for _, g := range a.Graphs {
		e.message(value, func() { e.graph(g, false) })
	}
	e.number(attrKind, int64(a.Kind))
	e.raw(a.Extra)
	e.optional(attrRef, a.Ref)
}

func (e *encoder) tensor(w graph.Initializer, movable bool) {
	t := w.Tensor
	for _, d := range t.Dims {
		e.number(tensorDims, d)
	}
	e.number(tensorType, int64(t.Type))
	e.optional(tensorName, w.Name)
	e.raw(w.Extra)
	if movable && e.place != nil {
		if at, ok := e.place(t); ok {
			e.property(tensorExternal, "location", at.location)
			e.property(tensorExternal, "offset", strconv.FormatInt(at.offset, 10))
			e.property(tensorExternal, "length", strconv.Itoa(len(t.Raw)))
			e.number(tensorLocation, locationExternal)
			return
		}
	}
	switch {
	case t.Type == tensor.String:
		e.strings(tensorStrings, t.Strings...)
	case opaque(t) && len(t.Raw) == 0 && len(t.Strings) > 0:
		e.rawString(t.Strings[0])
	default:
		e.bytes(tensorRaw, t.Raw)
	}
}

func (e *encoder) ports(t tag, ports ...graph.Port) {
	for _, p := range ports {
		if p.Wire != nil {
			e.bytes(t, p.Wire)
			continue
		}
		e.message(t, func() {
			e.strings(portName, p.Name)
			if p.Type != tensor.Undefined {
				e.message(portType, func() { e.message(typeTensor, func() { e.denseType(p) }) })
			}
		})
	}
}

func (e *encoder) denseType(p graph.Port) {
	e.number(denseType, int64(p.Type))
	if p.Shape == nil {
		return
	}
	e.message(denseShape, func() {
		for _, d := range p.Shape {
			e.message(shapeDim, func() {
				if d.Known() {
					e.number(dimValue, d.N)
				} else if d.N == 1 && d != graph.Unknown {
					e.strings(dimParam, d.Sym)
				}
			})
		}
	})
}
