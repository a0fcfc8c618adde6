package actor

import (
	"maps"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// opset is the first with LayerNormalization.
const opset = 17

// illegal is the score of a masked action.
const illegal = -1e9

type value = build.Value

// exporter emits one Network.
type exporter struct {
	*build.Sketch
	n *Network
	// batch is the first axis of inputs and outputs. A graph comes alone.
	batch graph.Dim
	// nodes is the last state of a graph's nodes.
	nodes value
}

// Export returns the network as an ONNX file.
func Export(n *Network) ([]byte, error) {
	e := &exporter{Sketch: build.NewSketch(opset, 0), n: n, batch: graph.Symbol("batch")}
	if n.Graph != nil {
		e.batch = graph.Fixed(1)
	}
	var parts []value
	if len(n.Vector) > 0 {
		parts = append(parts, e.vector())
	}
	if n.Image != nil {
		parts = append(parts, e.image())
	}
	if n.Graph != nil {
		parts = append(parts, e.graph())
	}
	state := e.hidden(e.join(parts...))
	switch out := e.dense(n.Head, state); {
	case n.Candidates != nil:
		e.continuous(e.choose(parts[0], out))
	case n.Squash:
		e.continuous(e.Op("Tanh", e.Slice(out, 1, 0, int64(len(n.Center)))))
	case n.Action.Kind == env.KindFloats:
		e.continuous(out)
	case n.Sites != nil:
		e.sited(state, out)
	default:
		e.discrete(out)
	}
	m := e.Model()
	m.Graph.Name = "actor"
	for _, key := range slices.Sorted(maps.Keys(n.Metadata)) {
		m.Metadata = append(m.Metadata, graph.Property{Key: key, Value: strings.ToValidUTF8(n.Metadata[key], "\uFFFD")})
	}
	return modelfile.Encode(m)
}

func int64s(values []int) (converted []int64) {
	for _, v := range values {
		converted = append(converted, int64(v))
	}
	return converted
}

func floatTensor(values []float32, dims ...int64) *tensor.Tensor {
	t := tensor.Zeros(tensor.Float32, dims...)
	for i, v := range values {
		t.SetFloat(i, float64(v))
	}
	return t
}

func (e *exporter) floats(values []float32) value {
	return e.Const(floatTensor(values, int64(len(values))))
}

func (e *exporter) matrix(m Matrix) value {
	return e.Const(floatTensor(m.Data, int64(m.Rows), int64(m.Columns)))
}

func (e *exporter) number(x float32) value { return e.Scalar(tensor.Float32, float64(x)) }

func (e *exporter) batched(dims ...int64) graph.Shape {
	return append(graph.Shape{e.batch}, graph.FixedShape(dims...)...)
}

func (e *exporter) output(name string, v value, typ tensor.Type, shape graph.Shape) {
	e.Add(&graph.Node{Name: name, Op: "Identity", Inputs: []string{v.Name}, Outputs: []string{name}})
	e.Port(graph.Port{Name: name, Type: typ, Shape: shape})
}

func (e *exporter) join(parts ...value) value {
	if len(parts) == 1 {
		return parts[0]
	}
	return e.Concat(1, parts...)
}

func (e *exporter) activate(d Dense, x value) value {
	if d.Activation == "" {
		return x
	}
	return e.Op(d.Activation, x)
}

func (e *exporter) dense(d Dense, x value) value {
	return e.activate(d, e.Op("Add", e.Op("MatMul", x, e.matrix(d.Weight)), e.floats(d.Bias.Data)))
}

func (e *exporter) log1p(x value) value { return e.Op("Log", e.Op("Add", x, e.number(1))) }

func (e *exporter) signedLog(x value) value {
	return e.Op("Mul", e.Op("Sign", x), e.log1p(e.Op("Abs", x)))
}

func (e *exporter) between(x value, low, high []float32) value {
	return e.Op("Min", e.Op("Max", x, e.floats(low)), e.floats(high))
}

// name is that of the field's input.
func (f Field) name() string { return strings.Join(append([]string{observationName}, f.Path...), ".") }

// input declares a field in the type that its environment gives it, and casts it to float32.
func (e *exporter) input(f Field) value {
	typ, shape := tensor.Float32, int64s(f.Space.Shape)
	switch f.Space.Kind {
	case env.KindDiscrete:
		typ, shape = tensor.Int64, nil
	case env.KindScalar:
		shape = nil
	case env.KindInts:
		typ = tensor.Int64
	case env.KindBytes:
		typ = tensor.Uint8
	}
	x := e.NamedInput(f.name(), typ, e.batched(shape...))
	if typ != tensor.Float32 {
		x = e.Cast(x, tensor.Float32)
	}
	return x
}

func (e *exporter) flatten(x value) value {
	return e.OpWith("Flatten", build.Attrs{graph.Int("axis", 1)}, x)
}

func (e *exporter) vector() value {
	var parts []value
	for _, f := range e.n.Vector {
		x := e.flatten(e.input(f))
		if n := int64(f.Space.N); f.Space.Kind == env.KindDiscrete {
			x = e.Cast(e.Op("Equal", x, e.Const(tensor.FromInts(tensor.Float32, tensor.Span(0, n), n))), tensor.Float32)
		}
		parts = append(parts, x)
	}
	x := e.join(parts...)
	if len(e.n.Columns) == 0 {
		return x
	}
	logs := tensor.Zeros(tensor.Bool, int64(len(e.n.Columns)))
	var center, factor, low, high []float32
	for i, c := range e.n.Columns {
		if c.Log {
			logs.Raw[i] = 1
		}
		center, factor, low, high = append(center, c.Center), append(factor, c.Factor), append(low, -c.Limit), append(high, c.Limit)
	}
	if slices.Contains(logs.Raw, 1) {
		x = e.Op("Where", e.Const(logs), e.signedLog(x), x)
	}
	return e.between(e.Op("Mul", e.Op("Sub", x, e.floats(center)), e.floats(factor)), low, high)
}

func (e *exporter) image() value {
	image := e.n.Image
	x := e.Op("Mul", e.input(image.Field), e.number(image.Factor))
	if len(image.Space.Shape) == 2 {
		x = e.Unsqueeze(x, 3)
	}
	x = e.Transpose(x, 0, 3, 1, 2)
	for _, c := range image.Layers {
		x = e.convolution(c, x)
	}
	if image.ResNet != nil {
		return e.resNet(image.ResNet, x)
	}
	return e.flatten(e.Transpose(x, 0, 2, 3, 1))
}

func (e *exporter) convolution(c Convolution, x value) value {
	k, s, p := int64(c.Kernel), int64(c.Stride), int64(c.Padding)
	weight := floatTensor(c.Weight.Data, k, k, int64(c.Weight.Rows)/(k*k), int64(c.Weight.Columns)).Transpose(3, 2, 0, 1)
	return e.activate(c.Dense, e.Conv(x, e.Const(weight), e.floats(c.Bias.Data), graph.Ints("strides", s, s), graph.Ints("pads", p, p, p, p)))
}

func (e *exporter) hidden(x value) value {
	for i, layer := range e.n.Hidden {
		x = e.dense(Dense{Weight: layer.Weight, Bias: layer.Bias}, x)
		if norm := e.n.HiddenNorm; i == 0 && norm.Gain.Rows > 0 {
			x = e.Op("LayerNormalization", x, e.floats(norm.Gain.Data), e.floats(norm.Bias.Data))
		}
		x = e.activate(layer, x)
	}
	if e.n.UnitFeatures {
		x = e.Op("Div", x, e.Op("Sqrt", e.Op("Add", e.Reduce("ReduceSum", e.Op("Mul", x, x), true, 1), e.number(1e-8))))
	}
	return x
}

func (e *exporter) continuous(out value) {
	n := e.n
	action := e.between(e.Op("Add", e.Op("Mul", out, e.floats(n.Radius)), e.floats(n.Center)), n.Low, n.High)
	shape := int64s(n.Action.Shape)
	e.output(actionName, e.Reshape(action, append([]int64{0}, shape...)...), tensor.Float32, e.batched(shape...))
}

func (e *exporter) argMax(x value) value {
	return e.OpWith("ArgMax", build.Attrs{graph.Int("axis", -1), graph.Int("keepdims", 0)}, x)
}

// mean turns logits of the support, along the last axis, into the expected return.
func (e *exporter) mean(logits value) value {
	return e.Op("MatMul", e.Op("Softmax", logits), e.floats(e.n.Support))
}

// scoresName says what a discrete actor's scores are.
func (n *Network) scoresName() string {
	if n.QValues {
		return "q_values"
	}
	return "logits"
}

func (e *exporter) discrete(scores value) {
	actions := int64(e.n.Action.N)
	if e.n.Support != nil {
		scores = e.mean(e.Reshape(scores, 0, actions, int64(len(e.n.Support))))
	}
	scores = e.Op("Where", e.NamedInput(maskName, tensor.Bool, e.batched(actions)), scores, e.number(illegal))
	e.output(actionName, e.argMax(scores), tensor.Int64, e.batched())
	e.output(e.n.scoresName(), scores, tensor.Float32, e.batched(actions))
}
