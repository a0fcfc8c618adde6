package features

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// Run is what was measured of one run of a model.
type Run struct {
	// Sizes are the dimensions of the inputs.
	Sizes   map[string][]int64
	Seconds float64
	// FirstSeconds is the time of the model before any move, or 0 if that is not known.
	FirstSeconds float64
	Kernels      []Kernel
}

// Encoding is a model as a graph of operators and inputs. A weight is no node,
// but a feature of those that read it. The nodes of a subgraph are nodes like
// any other, with an edge from each of its results to its If, Loop or Scan.
type Encoding struct {
	Graph *env.Graph

	model *graph.Model
	run   Run
	nodes []node
	// makers is a list because the two branches of an If may use the same names.
	makers map[string][]int32
}

// Encode describes a model.
func Encode(m *graph.Model, run Run) *Encoding {
	e := &Encoding{Graph: &env.Graph{}, model: m, run: run, makers: map[string][]int32{}}
	main := scope{infer.Model(m, run.Sizes), map[string]int32{}}
	total := e.addGraph(m.Graph, main)
	e.shareTime()
	e.Graph.Globals = []float32{
		magnitude(1e6 * run.Seconds), magnitude(total.MultiplyAdds), magnitude(total.Bytes),
		magnitude(float64(len(run.Kernels))), magnitude(float64(len(e.Graph.NodeTypes))),
		run.layoutShare(), run.saved(),
	}
	return e
}

func (r Run) saved() float32 {
	if r.FirstSeconds <= 0 {
		return 0
	}
	return float32(1 - r.Seconds/r.FirstSeconds)
}

// Nodes lists, in order, the nodes that compute the named values.
func (e *Encoding) Nodes(values []string) []int32 {
	var nodes []int32
	for _, name := range values {
		nodes = append(nodes, e.makers[name]...)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// scope holds the values that a graph can read.
type scope struct {
	infos map[string]graph.Info
	nodes map[string]int32
}

func (s scope) info(name string) graph.Info { return s.infos[name] }

func (s scope) enter(body *graph.Graph, owner *graph.Node, opset int64) scope {
	inner := scope{maps.Clone(s.infos), maps.Clone(s.nodes)}
	for name, info := range infer.Sources(body, owner, s.info) {
		inner.infos[name] = info
		delete(inner.nodes, name)
	}
	for _, n := range body.Nodes {
		for i, info := range infer.Node(n, opset, inner.info) {
			if n.Outputs[i] != "" {
				inner.infos[n.Outputs[i]] = info
			}
		}
	}
	return inner
}

func (e *Encoding) addGraph(g *graph.Graph, s scope) infer.Load {
	results := map[string]bool{}
	for _, p := range g.Outputs {
		results[p.Name] = true
	}
	for _, p := range g.Required() {
		s.nodes[p.Name] = e.addNode(inputNode, node{Node: &graph.Node{}, out: s.infos[p.Name], result: results[p.Name]})
	}
	work := infer.Work(e.model.WithGraph(g), s.infos)
	for i, n := range g.Nodes {
		e.addOperator(node{Node: n, load: work.Nodes[i], result: slices.ContainsFunc(n.Outputs, func(name string) bool { return results[name] })}, s)
	}
	return work.Total
}

func (e *Encoding) addOperator(n node, s scope) {
	// Bodies come first, so that every edge leads to a later node.
	bodies := n.Subgraphs()
	scopes := make([]scope, len(bodies))
	for i, body := range bodies {
		scopes[i] = s.enter(body, n.Node, e.model.Opset())
		e.addGraph(body, scopes[i])
	}
	if len(n.Outputs) > 0 {
		n.out = s.infos[n.Outputs[0]]
	}
	n.in = s.infos[n.Input(0)]
	for _, name := range n.Inputs {
		if source, computed := s.nodes[name]; computed {
			n.sources = append(n.sources, source)
		} else if name != "" {
			n.weights += volume(s.infos[name].Shape)
		}
	}
	if n.kernel = product(n.Ints("kernel_shape")); n.Is("Conv", "ConvTranspose") && s.infos[n.Input(1)].Rank() > 2 {
		n.kernel = volume(s.infos[n.Input(1)].Shape[2:])
	}
	index := e.addNode(typeOf(n.Node), n)
	for position, name := range n.Inputs {
		e.addEdge(s, name, index, dataEdge, position)
	}
	for i, body := range bodies {
		for position, p := range body.Outputs {
			e.addEdge(scopes[i], p.Name, index, bodyEdge, position)
		}
	}
	for _, name := range n.Outputs {
		if name != "" {
			s.nodes[name], e.makers[name] = index, append(e.makers[name], index)
		}
	}
}

// node is what the features of a node are made from.
type node struct {
	*graph.Node
	in, out         graph.Info // the first of each
	load            infer.Load
	weights, kernel float64
	sources         []int32
	result          bool
}

// maxAlignment is the log of a channel count that suits the widest vectors.
const maxAlignment = 6

// channels is the size of the second axis, or 0 if that is not known.
func channels(v graph.Info) int64 {
	if d := v.Dim(1); d.Known() {
		return max(d.N, 0)
	}
	return 0
}

func alignment(v graph.Info) float32 {
	if channels(v) == 0 {
		return 0
	}
	return float32(min(bits.TrailingZeros64(uint64(channels(v))), maxAlignment)) / maxAlignment
}

func (e *Encoding) addNode(typ int32, n node) int32 {
	g, shape := e.Graph, n.out.Shape
	_, known := shape.Sizes()
	dims := func(from, to int) float32 {
		if from < 0 || from >= len(shape) {
			return 0
		}
		return magnitude(volume(shape[from:to]))
	}
	e.nodes, g.NodeTypes = append(e.nodes, n), append(g.NodeTypes, typ)
	g.NodeFeatures = append(g.NodeFeatures,
		0, 0, 0, 0, 0, // see shareTime
		magnitude(n.load.MultiplyAdds), magnitude(n.load.Bytes), magnitude(n.weights), flag(n.result),
		flag(known), float32(len(shape)), dims(0, 1), dims(1, 2), dims(2, 3), dims(3, len(shape)), dims(len(shape)-1, len(shape)), alignment(n.out),
		flag(n.out.Type.IsFloat()), elementBytes(n.out), magnitude(n.kernel), magnitude(product(n.Ints("strides"))), magnitude(float64(n.Int("group", 1))),
		magnitude(float64(channels(n.in))), alignment(n.in), magnitude(volume(n.in.Shape)),
	)
	return int32(len(g.NodeTypes) - 1)
}

func (e *Encoding) addEdge(s scope, value string, to, typ int32, position int) {
	from, computed := s.nodes[value]
	if !computed {
		return
	}
	g, info := e.Graph, s.infos[value]
	g.From, g.To, g.EdgeTypes = append(g.From, from), append(g.To, to), append(g.EdgeTypes, typ)
	g.EdgeFeatures = append(g.EdgeFeatures, magnitude(float64(position)), magnitude(volume(info.Shape)*float64(elementBytes(info))))
}

// magnitude is finite whatever a file claims.
func magnitude(x float64) float32 {
	if !(x > 0) {
		return 0
	}
	return float32(math.Log10(1 + min(x, math.MaxFloat32)))
}

func flag(b bool) float32 {
	if b {
		return 1
	}
	return 0
}

func elementBytes(v graph.Info) float32 { return float32(v.Type.Bits()) / 8 }

// volume is 0 when a size is not known.
func volume(shape graph.Shape) float64 {
	sizes, known := shape.Sizes()
	if !known {
		return 0
	}
	return product(sizes)
}

func product(sizes []int64) float64 {
	n := 1.0
	for _, size := range sizes {
		n *= float64(size)
	}
	return n
}
