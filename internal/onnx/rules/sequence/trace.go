package sequence

import (
	"slices"
	"sort"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxTraced is the size of the largest tensor that is followed element by element.
const maxTraced = 1 << 16

// movers are the operators that only copy elements.
const movers = "Reshape|Squeeze|Unsqueeze|Flatten|Transpose|Slice|Gather|Split|Concat|Expand|ScatterND"

// traceable reports whether v is a small floating-point tensor of a fixed shape.
func traceable(v value) bool {
	count := infer.Count(v.Shape)
	return v.Type.IsFloat() && v.Rank() > 0 && count.Known() && count.N > 0 && count.N <= maxTraced
}

// dimsOf returns the sizes of a value whose shape is fixed.
func dimsOf(v value) []int64 {
	dims, _ := v.Shape.Sizes()
	return dims
}

// copied lists the inputs from which n copies its outputs. It is nil unless n
// only copies between traceable tensors, and the same way on every run.
func copied(m match, n *graph.Node) []value {
	if n == nil {
		return nil
	}
	inputs := m.Inputs(n)
	var data, settings []value
	switch {
	case n.Is("Concat"):
		data = inputs
	case n.Is("ScatterND") && n.Str("reduction", "none") == "none":
		data, settings = []value{inputs[0], inputs[2]}, inputs[1:2]
	case reshapes(n) || n.Is("Transpose", "Slice", "Gather", "Split", "Expand"):
		data, settings = inputs[:1], inputs[1:]
	}
	if slices.ContainsFunc(data, func(v value) bool { return !traceable(v) }) ||
		slices.ContainsFunc(settings, func(v value) bool { return v.Present() && !fixed(m, v) }) ||
		slices.ContainsFunc(n.Outputs, func(name string) bool { return !traceable(m.Named(name)) }) {
		return nil
	}
	return data
}

// maxSettingNodes bounds the nodes that compute a fixed value.
const maxSettingNodes = 32

// fixed reports whether v derives from constants alone. The clean-ups leave
// large tables of indices unfolded, to keep the file small.
func fixed(m match, v value) bool {
	if v.Const != nil {
		return true
	}
	nodes, complete := ancestors(m, maxSettingNodes, v.Name)
	varies := func(v value) bool { return v.Present() && v.Const == nil && m.Producer(v) == nil }
	return complete && len(nodes) > 0 && infer.Count(v.Shape).Known() &&
		!slices.ContainsFunc(nodes, func(n *graph.Node) bool { return slices.ContainsFunc(m.Inputs(n), varies) })
}

// tracer finds where each element of a tensor was copied from. It numbers the
// elements of the sources, and runs the copying nodes on the numbers.
type tracer struct {
	m match
	// through holds the nodes to look through. Any other value is a source.
	through map[*graph.Node]bool
	sources []value
	// ends holds, for each source, the number after that of its last element.
	ends    []int64
	origins map[string]*tensor.Tensor
}

func newTracer(m match, through []*graph.Node) *tracer {
	t := &tracer{m: m, through: map[*graph.Node]bool{}, origins: map[string]*tensor.Tensor{}}
	for _, n := range through {
		t.through[n] = true
	}
	return t
}

// source returns the index of the source that has an element of this number.
func (t *tracer) source(number int64) int {
	return sort.Search(len(t.ends), func(i int) bool { return number < t.ends[i] })
}

// start returns the number of a source's first element.
func (t *tracer) start(source int) int64 {
	if source == 0 {
		return 0
	}
	return t.ends[source-1]
}

// trace returns a tensor of v's shape that holds the number of each element's origin.
func (t *tracer) trace(v value) *tensor.Tensor {
	if n := t.m.Producer(v); t.origins[v.Name] == nil && t.through[n] {
		for i, out := range t.run(n) {
			t.origins[n.Outputs[i]] = out
		}
	}
	if t.origins[v.Name] == nil {
		start := t.start(len(t.sources))
		end := start + tensor.Count(dimsOf(v))
		t.sources, t.ends = append(t.sources, v), append(t.ends, end)
		t.origins[v.Name] = tensor.FromInts(tensor.Int64, tensor.Span(start, end), dimsOf(v)...)
	}
	return t.origins[v.Name]
}

func (t *tracer) run(n *graph.Node) []*tensor.Tensor {
	const maxBytes = 64 * maxTraced // eight int64 indices for each element
	known := map[string]*tensor.Tensor{}
	scope := func(name string) graph.Info {
		if content := known[name]; content != nil {
			return graph.ConstInfo(content)
		}
		return t.m.Info(name)
	}
	data := copied(t.m, n)
	for _, v := range t.m.Inputs(n) {
		if !v.Type.IsInt() {
			continue
		}
		nodes, _ := ancestors(t.m, maxSettingNodes, v.Name)
		for _, step := range nodes {
			for i, out := range infer.Fold(step, t.m.Opset(), scope, maxBytes) {
				known[step.Outputs[i]] = out
			}
		}
	}
	for _, v := range data {
		known[v.Name] = t.trace(v)
	}
	if !n.Is("ScatterND") {
		return infer.Fold(n, t.m.Opset(), scope, maxBytes)
	}
	if indices := scope(n.Input(1)).Const; indices != nil {
		return scatter(known[n.Input(0)], indices, known[n.Input(2)])
	}
	return nil
}

// scatter computes ScatterND. It returns nil when an index is out of range or
// comes twice, which leaves the result undefined.
func scatter(data, indices, updates *tensor.Tensor) []*tensor.Tensor {
	depth := int(indices.Dims[indices.Rank()-1])
	if depth == 0 || depth > data.Rank() {
		return nil
	}
	strides, block := tensor.Strides(data.Dims), tensor.Count(data.Dims[depth:])
	count := indices.Len() / depth
	if int64(count)*block != int64(updates.Len()) {
		return nil
	}
	out, written := tensor.Zeros(data.Type, data.Dims...), make([]bool, data.Len())
	out.CopyFrom(0, data, 0, int64(data.Len()))
	for i := range count {
		var at int64
		for axis := range depth {
			position, ok := infer.Axis(indices.Int(i*depth+axis), int(data.Dims[axis]))
			if !ok {
				return nil
			}
			at += int64(position) * strides[axis]
		}
		if written[at] {
			return nil
		}
		written[at] = true
		out.CopyFrom(at, updates, int64(i)*block, block)
	}
	return []*tensor.Tensor{out}
}
