package workload

import (
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// program is the layers of a graph, and the account of what they lack.
type program struct {
	layers           []accel.Layer
	skipped, unsized map[string]int
	lostProduct      bool // one is among the unsized
	// These count the Ifs and Loops whose course the data decides.
	openBranches, openLoops int
}

func (p *program) notes() (lines []string) {
	if p.openBranches > 0 {
		lines = append(lines, fmt.Sprintf("%d × If depends on the data, and counts as its heavier branch", p.openBranches))
	}
	if p.openLoops > 0 {
		lines = append(lines, fmt.Sprintf("%d × Loop or Scan has no fixed length, and counts as one turn", p.openLoops))
	}
	return lines
}

// value is a tensor as the accelerator sees it.
type value struct {
	graph.Info
	// varies is set if it depends on the inputs' values. A compiler works out all others beforehand.
	varies bool
	// by is the frame whose layer of this index writes it, or nil.
	by    *frame
	layer int
}

// elements is -1 if the size is not known.
func (v value) elements() float64 { return volume(v.Shape) }

func volume(shape graph.Shape) float64 {
	dims, known := shape.Sizes()
	if !known {
		return -1
	}
	n := 1.0
	for _, d := range dims {
		n *= float64(d)
	}
	return n
}

// frame lowers one graph, the main one or the body of a branch or loop.
type frame struct {
	program
	opset  int64
	outer  *frame
	values map[string]value
}

func newFrame(g *graph.Graph, opset int64, outer *frame) *frame {
	f := &frame{opset: opset, outer: outer, values: map[string]value{}}
	f.skipped, f.unsized = map[string]int{}, map[string]int{}
	for _, w := range g.Initializers {
		if w.Tensor != nil {
			f.values[w.Name] = value{Info: graph.ConstInfo(w.Tensor)}
		}
	}
	return f
}

func (f *frame) value(name string) value {
	if v, ok := f.values[name]; ok || f.outer == nil {
		return v
	}
	return f.outer.value(name)
}

func (f *frame) info(name string) graph.Info { return f.value(name).Info }

// lower turns a model into layers. A weight that a caller could override counts as fixed.
func lower(m *graph.Model, sizes map[string][]int64) *program {
	f := newFrame(m.Graph, m.Opset(), nil)
	arriving, leaving := 0.0, 0.0
	for _, p := range m.Graph.Required() {
		v := value{varies: true}
		if dims, ok := sizes[p.Name]; ok {
			v.Info = graph.Info{Type: p.Type, Shape: graph.FixedShape(dims...)}
			arriving += v.elements()
		}
		f.values[p.Name] = v
	}
	for _, v := range f.run(m.Graph) {
		if v.varies {
			leaving += max(v.elements(), 0)
		}
	}
	if len(f.layers) > 0 {
		first, last := &f.layers[0], &f.layers[len(f.layers)-1]
		first.External += arriving / first.Steps
		last.External += leaving / last.Steps
	}
	return &f.program
}

// run lowers a graph whose inputs the frame has, and returns its outputs.
func (f *frame) run(g *graph.Graph) (outputs []value) {
	declared := map[string]graph.Port{}
	for _, p := range slices.Concat(g.ValueInfo, g.Outputs) {
		declared[p.Name] = p
	}
	for _, n := range g.Nodes {
		for i, v := range f.node(n) {
			// The file's word is better than none: it lets the layers after an unknown operator count.
			if p := declared[n.Outputs[i]]; v.elements() < 0 && volume(p.Shape) > 0 && (v.Shape == nil || len(v.Shape) == len(p.Shape)) {
				v.Info = graph.Info{Type: p.Type, Shape: p.Shape}
			}
			if n.Outputs[i] != "" {
				f.values[n.Outputs[i]] = v
			}
		}
	}
	for _, p := range g.Outputs {
		outputs = append(outputs, f.value(p.Name))
	}
	return outputs
}

// node returns a value for each of the node's outputs.
func (f *frame) node(n *graph.Node) []value {
	c := &call{Node: n, frame: f, out: make([]value, len(n.Outputs))}
	switch {
	case len(n.Outputs) == 0:
		return nil
	case n.Is("If") && n.Body("then_branch") != nil && n.Body("else_branch") != nil:
		c.branch()
		return c.out
	case n.Is("Loop", "Scan") && n.Body("body") != nil:
		c.loop()
		return c.out
	}
	varies := infer.IsRandom(n) || slices.ContainsFunc(n.Reads(), func(name string) bool { return f.value(name).varies })
	for i, info := range infer.Node(n, f.opset, f.info) {
		c.out[i] = value{Info: info, varies: varies && info.Const == nil && !n.Is("Shape", "Size")}
	}
	if c.out[0].varies {
		c.lower()
	}
	return c.out
}

// absorb appends a body that runs so many times.
func (f *frame) absorb(body *frame, times float64) {
	if times == 0 {
		return
	}
	for _, l := range body.layers {
		l.Steps *= times
		f.layers = append(f.layers, l)
	}
	for op, count := range body.skipped {
		f.skipped[op] += count
	}
	for op, count := range body.unsized {
		f.unsized[op] += count
	}
	f.lostProduct = f.lostProduct || body.lostProduct
	f.openBranches += body.openBranches
	f.openLoops += body.openLoops
}

func (f *frame) work() (total float64) {
	for _, l := range f.layers {
		total += l.Steps * (l.Groups*l.M*l.K*l.N + l.Ops)
	}
	return total
}

func (c *call) branch() {
	names := []string{"then_branch", "else_branch"}
	condition, known := infer.Scalar(c.in(0).Info)
	switch {
	case !known:
		c.frame.openBranches++
	case condition != 0:
		names = names[:1]
	default:
		names = names[1:]
	}
	var taken *frame
	for _, name := range names {
		body := newFrame(c.Body(name), c.frame.opset, c.frame)
		if outputs := body.run(c.Body(name)); taken == nil || body.work() > taken.work() {
			taken = body
			copy(c.out, outputs)
		}
	}
	c.frame.absorb(taken, 1)
	for i, v := range c.out {
		if !known {
			c.out[i] = unsettled(v)
		}
	}
}

// unsettled keeps only a value's type and shape.
func unsettled(v value) value {
	return value{Info: graph.Info{Type: v.Type, Shape: v.Shape}, varies: true}
}

// loop counts the first turn of a Loop or a Scan as often as the body runs at most.
func (c *call) loop() {
	g := c.Body("body")
	body, sources := newFrame(g, c.frame.opset, c.frame), infer.Sources(g, c.Node, c.frame.info)
	for i, p := range g.Inputs {
		v := value{Info: sources[p.Name]}
		if c.Is("Loop") {
			if v.Shape = (graph.Shape{}); i >= 2 {
				v = c.in(i)
			}
		}
		body.values[p.Name] = unsettled(v)
	}
	outputs := body.run(g)
	turns, known := c.turns(body)
	if !known {
		turns = 1
		c.frame.openLoops++
	}
	c.frame.absorb(body, turns)
	for i, info := range infer.Node(c.Node, c.frame.opset, c.frame.info) {
		v := value{Info: info}
		if c.Is("Loop") && i+1 < len(outputs) {
			if v = outputs[i+1]; i >= len(c.Inputs)-2 && v.Shape != nil {
				v.Shape = append(graph.FixedShape(int64(turns)), v.Shape...)
			}
		}
		c.out[i] = unsettled(v)
	}
}

// endless is a trip count that only says "until the condition fails", as exporters write a while loop.
const endless = 1<<31 - 1

func (c *call) turns(body *frame) (float64, bool) {
	if c.Is("Loop") {
		count, known := infer.Scalar(c.in(0).Info)
		return max(count, 0), known && count < endless
	}
	last := len(c.Inputs) - 1
	if inputs := c.Body("body").Inputs; last >= 0 && len(inputs) == len(c.Inputs) {
		whole, slice := c.in(last).elements(), body.value(inputs[last].Name).elements()
		return whole / slice, whole >= 0 && slice > 0
	}
	return 0, false
}
