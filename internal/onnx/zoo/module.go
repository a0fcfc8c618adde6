package zoo

import (
	"path"
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const (
	opset = 17
	seed  = 1
)

type value = build.Value

// module is a place in PyTorch's tree of modules, after which the exporter
// names nodes ("/layer1/layer1.0/conv1/Conv") and parameters ("layer1.0.conv1.weight").
type module struct {
	sketch     *build.Sketch
	uses       map[string]int // of each node name
	nodePrefix string
	dotted     string
}

func newModule() module { return module{sketch: build.NewSketch(opset, seed), uses: map[string]int{}} }

// in returns a descendant, given the name of each generation.
func (m module) in(names ...string) module {
	for _, name := range names {
		m.nodePrefix += "/" + name
		m.dotted += name + "."
	}
	return m
}

// at returns a member of a Sequential.
func (m module) at(index int) module {
	i := strconv.Itoa(index)
	m.nodePrefix += "/" + path.Base(m.nodePrefix) + "." + i
	m.dotted += i + "."
	return m
}

func (m module) op(op string, inputs ...value) value { return m.opWith(op, nil, inputs...) }

func (m module) opWith(op string, attrs build.Attrs, inputs ...value) value {
	base := m.nodePrefix + "/" + op
	n := &graph.Node{Name: base, Op: op, Attrs: attrs}
	if earlier := m.uses[base]; earlier > 0 {
		n.Name += "_" + strconv.Itoa(earlier)
	}
	m.uses[base]++
	n.Outputs = []string{n.Name + "_output_0"}
	for _, v := range inputs {
		n.Inputs = append(n.Inputs, v.Name)
	}
	return m.sketch.Add(n)[0]
}

// param adds a weight that keeps its name in PyTorch.
func (m module) param(name string, t *tensor.Tensor) value { return m.sketch.Named(m.dotted+name, t) }

// folded adds a weight that the exporter computed, and so names after its reader.
func (m module) folded(reader string, t *tensor.Tensor) value {
	return m.sketch.Named(m.sketch.Fresh("onnx::"+reader), t)
}

// output makes the last node's result the model's output.
func (m module) output(name string, classes int64) {
	m.sketch.Nodes[len(m.sketch.Nodes)-1].Outputs[0] = name
	m.sketch.Port(graph.Port{Name: name, Type: tensor.Float32, Shape: graph.Shape{graph.Symbol("batch"), graph.Fixed(classes)}})
}

// The exporter writes every literal as a Constant node.

func (m module) constant(t *tensor.Tensor) value {
	return m.opWith("Constant", build.Attrs{graph.Tensor("value", t)})
}

func (m module) float(v float64) value { return m.constant(tensor.Scalar(tensor.Float32, v)) }
func (m module) int(v int64) value     { return m.constant(tensor.FromInts(tensor.Int64, []int64{v})) }
func (m module) ints(v ...int64) value { return m.constant(tensor.Vector(v...)) }

func (m module) along(op string, axis int64, inputs ...value) value {
	return m.opWith(op, build.Attrs{graph.Int("axis", axis)}, inputs...)
}

func (m module) cast(x value, to tensor.Type) value {
	return m.opWith("Cast", build.Attrs{graph.Int("to", int64(to))}, x)
}

func (m module) transpose(x value, perm ...int64) value {
	return m.opWith("Transpose", build.Attrs{graph.Ints("perm", perm...)}, x)
}

func (m module) reshape(x, shape value) value {
	return m.opWith("Reshape", build.Attrs{graph.Int("allowzero", 0)}, x, shape)
}

// unsqueeze inserts axes one at a time.
func (m module) unsqueeze(x value, axes ...int64) value {
	for _, axis := range axes {
		x = m.op("Unsqueeze", x, m.ints(axis))
	}
	return x
}

// pick is x.select(axis, index).
func (m module) pick(x value, axis, index int64) value {
	return m.along("Gather", axis, x, m.int(index))
}

// size is x.size(axis).
func (m module) size(x value, axis int64) value { return m.pick(m.op("Shape", x), 0, axis) }

// dim is an entry of a shape in Python: a traced scalar, or else a literal.
type dim struct {
	traced  value
	literal int64
}

func traced(v value) dim  { return dim{traced: v} }
func literal(n int64) dim { return dim{literal: n} }

// shape is a tuple of sizes, as given to view or expand.
func (m module) shape(dims ...dim) value {
	parts := make([]value, len(dims))
	for i, d := range dims {
		if d.traced.Present() {
			parts[i] = m.unsqueeze(d.traced, 0)
		} else {
			parts[i] = m.ints(d.literal)
		}
	}
	return m.along("Concat", 0, parts...)
}

// expand is x.expand(dims). ONNX spells "keep this size" as 1 where PyTorch has -1.
func (m module) expand(x value, dims ...dim) value {
	shape := m.reshape(m.shape(dims...), m.ints(-1))
	ones := m.opWith("ConstantOfShape", build.Attrs{graph.Tensor("value", tensor.Vector(1))}, m.op("Shape", shape))
	kept := m.op("Equal", shape, m.op("Mul", ones, m.int(-1)))
	return m.op("Expand", x, m.op("Where", kept, ones, shape))
}
