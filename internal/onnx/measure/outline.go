package measure

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/internal/store"
)

// outline is what bears on speed in a graph that ONNX Runtime saved. The file is
// read here and not by modelfile because its weights are missing or unwanted.
type outline struct {
	steps  []*step // in the order of execution
	byName map[string]*step
}

// step is a node. It has no names of tensors and no values of weights.
type step struct {
	name, op string
	// signature covers the operator, the attributes and the constant inputs.
	signature store.Key
	// context adds the signatures of the steps that feed this one. Equal
	// contexts nearly always mean equal shapes, which only a run reveals.
	context store.Key
	bodies  []*outline
}

// Field numbers of onnx.proto.
const (
	modelGraph                                                    = 7
	graphNode, graphInitializer                                   = 1, 5
	nodeInput, nodeOutput, nodeName, nodeOp, nodeAttr, nodeDomain = 1, 2, 3, 4, 5, 7
	attrName, attrTensor, attrGraph, attrDoc                      = 1, 5, 6, 13
	tensorDims, tensorType, tensorFloats, tensorInt32s            = 1, 2, 4, 5
	tensorInt64s, tensorName, tensorRaw                           = 7, 8, 9
)

// fields yields each field's number and content: a varint stays encoded, so a
// packed list and a repeated field read alike. It stops at malformed data.
func fields(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, n := protowire.ConsumeTag(rest)
			if n < 0 {
				return
			}
			size := protowire.ConsumeFieldValue(number, kind, rest[n:])
			if size < 0 {
				return
			}
			content := rest[n : n+size]
			if kind == protowire.BytesType {
				content, _ = protowire.ConsumeBytes(content)
			}
			if rest = rest[n+size:]; !yield(number, content) {
				return
			}
		}
	}
}

func field(message []byte, want protowire.Number) (content []byte) {
	for number, part := range fields(message) {
		if number == want {
			content = append(content, part...)
		}
	}
	return content
}

func digest(format string, args ...any) store.Key {
	return xxh3.Hash128(fmt.Appendf(nil, format, args...)).Bytes()
}

// readOutline returns nil when the file holds no graph.
func readOutline(model []byte) *outline {
	for number, content := range fields(model) {
		if number == modelGraph {
			return readGraph(content, nil)
		}
	}
	return nil
}

// scope holds the values that a graph defines.
type scope struct {
	constants map[string][]byte // TensorProtos
	producers map[string]*step
	outer     *scope
}

func (s *scope) find(name string) ([]byte, *step) {
	for ; s != nil; s = s.outer {
		if constant, producer := s.constants[name], s.producers[name]; constant != nil || producer != nil {
			return constant, producer
		}
	}
	return nil, nil
}

func readGraph(message []byte, outer *scope) *outline {
	s := &scope{constants: map[string][]byte{}, producers: map[string]*step{}, outer: outer}
	for number, content := range fields(message) {
		if number == graphInitializer {
			s.constants[string(field(content, tensorName))] = content
		}
	}
	o := &outline{byName: map[string]*step{}}
	for number, content := range fields(message) {
		if number == graphNode {
			st := readStep(content, s)
			o.steps, o.byName[st.name] = append(o.steps, st), st
		}
	}
	return o
}

func readStep(message []byte, s *scope) *step {
	st := &step{name: string(field(message, nodeName)), op: string(field(message, nodeOp))}
	var inputs, attrs []string
	var sources []byte
	for number, content := range fields(message) {
		switch number {
		case nodeInput:
			constant, producer := s.find(string(content))
			switch {
			case constant != nil:
				inputs = append(inputs, describeConstant(constant, st.op == "Pow" && len(inputs) == 1))
			case len(content) == 0:
				inputs = append(inputs, "omitted")
			default:
				inputs = append(inputs, "computed")
			}
			if producer != nil {
				sources = append(sources, producer.signature[:]...)
			}
		case nodeOutput:
			s.producers[string(content)] = st
		case nodeAttr:
			attrs = append(attrs, st.readAttr(content, s))
		}
	}
	slices.Sort(attrs)
	st.signature = digest("%q %q %q %q", field(message, nodeDomain), st.op, attrs, inputs)
	st.context = digest("%s %s", st.signature[:], sources)
	return st
}

func (st *step) readAttr(message []byte, s *scope) string {
	var text []byte
	for number, content := range fields(message) {
		switch number {
		case attrGraph: // a body's kernels count for themselves
			st.bodies = append(st.bodies, readGraph(content, s))
		case attrTensor:
			text = append(text, describeConstant(content, false)...)
		case attrDoc:
		default:
			text = protowire.AppendBytes(protowire.AppendTag(text, number, protowire.BytesType), content)
		}
	}
	return string(text)
}

// maxSetting is the most bytes that a list of axes, pads or steps takes.
const maxSetting = 128

// describeConstant gives a constant's type and shape, and its values where they
// choose what the kernel does: short lists of int64, and whatever isSetting marks.
func describeConstant(message []byte, isSetting bool) string {
	var typ, dims, values []byte
	for number, content := range fields(message) {
		switch number {
		case tensorType:
			typ = content
		case tensorDims:
			dims = append(dims, content...)
		case tensorRaw, tensorFloats, tensorInt32s, tensorInt64s:
			values = content
		}
	}
	code, _ := protowire.ConsumeVarint(typ)
	if isSetting = isSetting || tensor.Type(code) == tensor.Int64; !isSetting || len(values) > maxSetting {
		values = nil
	}
	return fmt.Sprintf("%x %x %x", typ, dims, values)
}

// all visits the steps of the graph and of its bodies.
func (o *outline) all(visit func(*step)) {
	for _, st := range o.steps {
		visit(st)
		for _, body := range st.bodies {
			body.all(visit)
		}
	}
}

// matches reports whether the events are the outline's steps, in order. Order
// is all that identifies a node without a name.
func (o *outline) matches(events []ort.Event) bool {
	return slices.EqualFunc(o.steps, events, func(st *step, e ort.Event) bool {
		return st.op == e.Op && (st.name == e.Node || (st.name == "" && strings.HasPrefix(e.Node, e.Op)))
	})
}

// align returns the step of each event, or nil, from whichever graph was run.
func align(graphs []*outline, events []ort.Event) []*step {
	for _, o := range graphs {
		if o.matches(events) {
			return o.steps
		}
	}
	steps := make([]*step, len(events))
	for i, e := range events {
		for _, o := range graphs {
			if st := o.byName[e.Node]; st != nil && st.op == e.Op {
				steps[i] = st
			}
		}
	}
	return steps
}
