package modelfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxNesting bounds graphs within graphs. Protobuf's own limit of 100 nested
// messages stops ONNX Runtime at 33.
const maxNesting = 40

var errNesting = fmt.Errorf("graphs or types are nested more than %d deep, which ONNX Runtime cannot load", maxNesting)

type decoder struct {
	reader
	external *dataFiles // nil when there is no folder to look in
	irIs3    bool       // or older
	depth    int
	placed   bool // err names its place
}

// within puts the innermost place that has a name before the error, if there is one.
func (d *decoder) within(place func() string) {
	if d.err != nil && !d.placed {
		d.err, d.placed = fmt.Errorf("%s: %w", place(), d.err), true
	}
}

func (d *decoder) model(b []byte) *graph.Model {
	m := &graph.Model{}
	var body []byte
	var functions [][]byte
	for f := range d.fields(b) {
		switch f.tag {
		case modelIR:
			m.IRVersion = int64(f.n)
		case modelProducer:
			m.Producer = string(f.bytes)
		case modelGraph:
			if body == nil {
				body = f.bytes
			} else {
				body = append(body, f.bytes...) // protobuf merges a message that comes twice
			}
		case modelOpset:
			m.Opsets = append(m.Opsets, d.opset(f.bytes))
		case modelMetadata:
			m.Metadata = append(m.Metadata, d.property(f.bytes))
		case modelFunction:
			functions = append(functions, f.bytes)
		case modelTraining:
			m.Extra = appendSized(m.Extra, f.tag, d.inline(f.bytes, trainingMessage, 0))
		default:
			m.Extra = append(m.Extra, f.wire...)
		}
	}
	switch {
	case body == nil:
		d.fail(errors.New("the file holds no graph, so it is cut short or is not an ONNX model"))
	case m.IRVersion <= 0:
		d.fail(errors.New("the model states no IR version, which ONNX Runtime requires; export it again"))
	}
	d.irIs3 = m.IRVersion < 4
	m.Graph = d.graph(body)
	for _, b := range functions {
		m.Functions = append(m.Functions, d.function(b))
	}
	if len(m.Opsets) == 0 {
		d.fail(errors.New("the model imports no operator set, so the file may be cut short; export or download it again"))
	}
	return m
}

func (d *decoder) opset(b []byte) (o graph.Opset) {
	for f := range d.fields(b) {
		switch f.tag {
		case opsetDomain:
			o.Domain = string(f.bytes)
		case opsetVersion:
			o.Version = int64(f.n)
		}
	}
	return o
}

func (d *decoder) property(b []byte) (p graph.Property) {
	for f := range d.fields(b) {
		switch f.tag {
		case entryKey:
			p.Key = string(f.bytes)
		case entryValue:
			p.Value = string(f.bytes)
		}
	}
	return p
}

func (d *decoder) function(b []byte) *graph.Function {
	fn := &graph.Function{}
	if d.err != nil {
		return fn
	}
	for f := range d.fields(b) {
		switch f.tag {
		case functionName:
			fn.Name = string(f.bytes)
		case functionDomain:
			fn.Domain = string(f.bytes)
		case functionOverload:
			fn.Overload = string(f.bytes)
		case functionInput:
			fn.Inputs = append(fn.Inputs, string(f.bytes))
		case functionOutput:
			fn.Outputs = append(fn.Outputs, string(f.bytes))
		case functionParam:
			fn.Params = append(fn.Params, string(f.bytes))
		case functionDefault:
			fn.Defaults = append(fn.Defaults, d.attr(f.bytes))
		case functionNode:
			fn.Nodes = append(fn.Nodes, d.node(f.bytes))
		case functionOpset:
			fn.Opsets = append(fn.Opsets, d.opset(f.bytes))
		default:
			fn.Extra = append(fn.Extra, f.wire...)
		}
	}
	d.within(func() string { return fmt.Sprintf("function %q", fn.Name) })
	return fn
}

func (d *decoder) graph(b []byte) *graph.Graph {
	g := &graph.Graph{}
	if d.depth++; d.depth > maxNesting {
		d.fail(errNesting)
	}
	defer func() { d.depth-- }()
	weights := map[string]int{}
	for f := range d.fields(b) {
		switch f.tag {
		case graphName:
			g.Name = string(f.bytes)
		case graphNode:
			g.Nodes = append(g.Nodes, d.node(f.bytes))
		case graphInitializer:
			w := d.tensor(f.bytes)
			d.within(func() string { return fmt.Sprintf("initializer %q", w.Name) })
			if i, twice := weights[w.Name]; twice {
				g.Initializers[i] = w // ONNX Runtime uses the last
			} else {
				weights[w.Name] = len(g.Initializers)
				g.Initializers = append(g.Initializers, w)
			}
		case graphSparse:
			name := string(find(find(f.bytes, sparseValues), tensorName))
			g.Sparse = append(g.Sparse, graph.Sparse{Name: name, Wire: d.inline(f.bytes, sparseMessage, 0)})
			d.within(func() string { return fmt.Sprintf("sparse initializer %q", name) })
		case graphInput:
			g.Inputs = append(g.Inputs, d.port(f.bytes))
		case graphOutput:
			g.Outputs = append(g.Outputs, d.port(f.bytes))
		case graphValueInfo:
			g.ValueInfo = append(g.ValueInfo, d.port(f.bytes))
		default:
			g.Extra = append(g.Extra, f.wire...)
		}
	}
	if d.irIs3 {
		g.Inputs = slices.DeleteFunc(g.Inputs, func(p graph.Port) bool {
			_, isWeight := weights[p.Name]
			return isWeight
		})
	}
	return g
}

func (d *decoder) node(b []byte) *graph.Node {
	n := &graph.Node{}
	for f := range d.fields(b) {
		switch f.tag {
		case nodeInput:
			n.Inputs = append(n.Inputs, string(f.bytes))
		case nodeOutput:
			n.Outputs = append(n.Outputs, string(f.bytes))
		case nodeName:
			n.Name = string(f.bytes)
		case nodeOp:
			n.Op = string(f.bytes)
		case nodeDomain:
			n.Domain = string(f.bytes)
		case nodeOverload:
			n.Overload = string(f.bytes)
		case nodeAttr:
			n.Attrs = append(n.Attrs, d.attr(f.bytes))
		default:
			n.Extra = append(n.Extra, f.wire...)
		}
	}
	if n.Op == "" {
		d.fail(errors.New("it names no operator; export the model again"))
	}
	d.within(func() string { return label(n) })
	return n
}

// valueTags gives the field that holds the value of each kind of attribute.
var valueTags = map[graph.AttrKind]tag{
	graph.KindFloat: attrFloat, graph.KindInt: attrInt, graph.KindString: attrString,
	graph.KindTensor: attrTensor, graph.KindGraph: attrGraph, graph.KindFloats: attrFloats,
	graph.KindInts: attrInts, graph.KindStrings: attrStrings, graph.KindTensors: attrTensors,
	graph.KindGraphs: attrGraphs,
}

// kindOf reads an attribute's type, which the oldest files leave to be told from its value.
func (d *decoder) kindOf(b []byte) (kind graph.AttrKind) {
	for f := range d.fields(b) {
		if f.tag == attrKind {
			kind = graph.AttrKind(f.n)
		}
	}
	for k := graph.KindFloat; kind == 0 && k <= graph.KindGraphs; k++ {
		if find(b, valueTags[k]) != nil || find(b, valueTags[k].packed()) != nil {
			kind = k
		}
	}
	return kind
}

func (d *decoder) attr(b []byte) graph.Attr {
	a := graph.Attr{Kind: d.kindOf(b)}
	value := valueTags[a.Kind]
	for f := range d.fields(b) {
		switch {
		case f.tag == attrName:
			a.Name = string(f.bytes)
		case f.tag == attrKind:
		case f.tag == attrRef && len(f.bytes) > 0:
			a.Ref = string(f.bytes)
		case f.tag == attrSparse || f.tag == attrSparses:
			a.Extra = appendSized(a.Extra, f.tag, d.inline(f.bytes, sparseMessage, 0))
		case f.tag == value || a.Kind >= graph.KindFloats && f.tag == value.packed():
			if a.Kind < graph.KindFloats {
				a.Floats, a.Ints, a.Strings, a.Tensors, a.Graphs = nil, nil, nil, nil, nil // the last one counts
			}
			d.attrValue(&a, f)
		default:
			a.Extra = append(a.Extra, f.wire...)
		}
	}
	if a.Name == "" {
		d.fail(errors.New("an attribute has no name; export the model again"))
	}
	// Writers that follow proto3 leave out a zero.
	switch {
	case a.Ref != "":
	case a.Kind == graph.KindInt && a.Ints == nil:
		a.Ints = []int64{0}
	case a.Kind == graph.KindFloat && a.Floats == nil:
		a.Floats = []float32{0}
	case a.Kind == graph.KindString && a.Strings == nil:
		a.Strings = []string{""}
	}
	return a
}

func (d *decoder) attrValue(a *graph.Attr, f field) {
	switch a.Kind {
	case graph.KindFloat, graph.KindFloats:
		if len(f.bytes)%4 != 0 {
			d.fail(errDamaged)
			return
		}
		for b := range slices.Chunk(f.bytes, 4) {
			a.Floats = append(a.Floats, math.Float32frombits(binary.LittleEndian.Uint32(b)))
		}
	case graph.KindInt, graph.KindInts:
		a.Ints = slices.AppendSeq(a.Ints, d.varints(f))
	case graph.KindString, graph.KindStrings:
		a.Strings = append(a.Strings, string(f.bytes))
	case graph.KindTensor, graph.KindTensors:
		a.Tensors = append(a.Tensors, d.tensor(f.bytes))
	case graph.KindGraph, graph.KindGraphs:
		a.Graphs = append(a.Graphs, d.graph(f.bytes))
	}
}

func (d *decoder) port(b []byte) graph.Port {
	p := graph.Port{Wire: slices.Clone(b)}
	for f := range d.fields(b) {
		switch f.tag {
		case portName:
			p.Name = string(f.bytes)
		case portType:
			d.containerType(f.bytes, 0)
			d.denseType(find(f.bytes, typeTensor), &p)
		}
	}
	d.within(func() string { return fmt.Sprintf("the declaration of %q", p.Name) })
	return p
}

// elementTags maps the sequence, map and optional fields of a TypeProto to the
// field of theirs that is a TypeProto again.
var elementTags = map[tag]tag{4<<3 | sized: 1<<3 | sized, 5<<3 | sized: 2<<3 | sized, 9<<3 | sized: 1<<3 | sized}

func (d *decoder) containerType(b []byte, depth int) {
	if depth > 2*maxNesting {
		d.fail(errNesting)
	}
	for f := range d.fields(b) {
		if element, ok := elementTags[f.tag]; ok {
			d.containerType(find(f.bytes, element), depth+1)
		}
	}
}

func (d *decoder) denseType(b []byte, p *graph.Port) {
	for f := range d.fields(b) {
		switch f.tag {
		case denseType:
			p.Type = tensor.Type(f.n)
		case denseShape:
			p.Shape = graph.Shape{}
			for dim := range d.fields(f.bytes) {
				if dim.tag == shapeDim {
					p.Shape = append(p.Shape, d.dim(dim.bytes))
				}
				if len(p.Shape) > maxRank {
					d.fail(errRank)
				}
			}
		}
	}
}

func (d *decoder) dim(b []byte) graph.Dim {
	dim := graph.Unknown
	for f := range d.fields(b) {
		switch {
		case f.tag == dimValue && int64(f.n) >= 0:
			dim = graph.Fixed(int64(f.n))
		case f.tag == dimParam && len(f.bytes) > 0:
			dim = graph.Symbol(string(f.bytes))
		}
	}
	return dim
}
