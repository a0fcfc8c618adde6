package build

import (
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Sketch builds a whole model whose weights, and if it likes its shapes and
// attributes, are drawn from a seed.
type Sketch struct {
	*Builder
	Rand *rand.Rand

	inputs, outputs []graph.Port
}

// NewSketch starts an empty model. Its Opset may be changed until the first node is added.
func NewSketch(opset int64, seed uint64) *Sketch {
	return &Sketch{Builder: New(opset, nil), Rand: rand.New(rand.NewPCG(seed, 0))}
}

// Int draws an integer from low to high, both included.
func (s *Sketch) Int(low, high int64) int64 { return low + s.Rand.Int64N(high-low+1) }

// Coin draws true or false.
func (s *Sketch) Coin() bool { return s.Rand.IntN(2) == 0 }

// Pick draws one of the choices.
func Pick[T any](s *Sketch, choices ...T) T { return choices[s.Rand.IntN(len(choices))] }

// Input adds a float32 input. A dimension of -1 is dynamic; those on the same axis of all inputs are equal.
func (s *Sketch) Input(dims ...int64) Value { return s.TypedInput(tensor.Float32, dims...) }

// TypedInput is Input for any element type.
func (s *Sketch) TypedInput(typ tensor.Type, dims ...int64) Value {
	shape := graph.FixedShape(dims...)
	for axis, n := range dims {
		if n < 0 {
			shape[axis] = graph.Symbol("d" + string(rune('0'+axis)))
		}
	}
	return s.NamedInput(s.Fresh("x"), typ, shape)
}

// NamedInput adds an input as it is given.
func (s *Sketch) NamedInput(name string, typ tensor.Type, shape graph.Shape) Value {
	s.inputs = append(s.inputs, graph.Port{Name: name, Type: typ, Shape: shape})
	return s.Declare(name, graph.Info{Type: typ, Shape: shape})
}

// Uniform draws a tensor with elements from low up to high.
func (s *Sketch) Uniform(typ tensor.Type, low, high float64, dims ...int64) *tensor.Tensor {
	t := tensor.Zeros(typ, dims...)
	for i := range t.Len() {
		t.SetFloat(i, low+(high-low)*s.Rand.Float64())
	}
	return t
}

// Weight adds a random float32 constant, scaled so that a sum over all axes but
// the first keeps the size of its input.
func (s *Sketch) Weight(dims ...int64) Value {
	bound := math.Sqrt(3 / float64(tensor.Count(dims[min(1, len(dims)):])))
	return s.Const(s.Uniform(tensor.Float32, -bound, bound, dims...))
}

// Output makes values outputs of the model, declared with the sizes that are known.
func (s *Sketch) Output(values ...Value) {
	for _, v := range values {
		var shape graph.Shape
		if v.Shape != nil {
			shape = make(graph.Shape, len(v.Shape))
		}
		for i, d := range v.Shape {
			if shape[i] = d; !d.Known() {
				shape[i] = graph.Unknown
			}
		}
		s.Port(graph.Port{Name: v.Name, Type: v.Type, Shape: shape})
	}
}

// Port adds an output as it is given.
func (s *Sketch) Port(p graph.Port) { s.outputs = append(s.outputs, p) }

// Branch builds a subgraph that may read the sketch's values and returns what body does.
func (s *Sketch) Branch(body func(*Sketch) []Value) *graph.Graph {
	inner := &Sketch{Builder: New(s.Opset, s.Info), Rand: s.Rand}
	inner.Fresh = s.Fresh
	inner.Output(body(inner)...)
	return inner.graph(s.Fresh("branch"))
}

func (s *Sketch) graph(name string) *graph.Graph {
	return &graph.Graph{Name: name, Nodes: s.Nodes, Inputs: s.inputs, Outputs: s.outputs, Initializers: s.Weights}
}

// Model returns what has been built.
func (s *Sketch) Model() *graph.Model {
	return &graph.Model{IRVersion: 8, Opsets: []graph.Opset{{Version: s.Opset}}, Producer: "burnish", Graph: s.graph("main")}
}
