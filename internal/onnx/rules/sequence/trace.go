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
		slices.ContainsFunc(settings, func(v value) bool { return v.Present() && v.Const == nil }) ||
		slices.ContainsFunc(n.Outputs, func(name string) bool { return !traceable(m.Named(name)) }) {
		return nil
	}
	return data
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
	numbered := map[string]*tensor.Tensor{}
	for _, v := range copied(t.m, n) {
		numbered[v.Name] = t.trace(v)
	}
	if n.Is("ScatterND") {
		return scatter(numbered[n.Input(0)], t.m.Input(n, 1).Const, numbered[n.Input(2)])
	}
	return infer.Fold(n, t.m.Opset(), func(name string) graph.Info {
		if numbers := numbered[name]; numbers != nil {
			return graph.ConstInfo(numbers)
		}
		return t.m.Info(name)
	}, 8*maxTraced)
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
