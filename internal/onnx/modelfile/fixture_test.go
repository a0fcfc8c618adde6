package modelfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func load(t testing.TB, path string) *File {
	t.Helper()
	f, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func encode(t testing.TB, m *graph.Model) []byte {
	t.Helper()
	data, err := Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	if Size(m) != int64(len(data)) {
		t.Fatalf("Size is %d, but the encoding has %d bytes", Size(m), len(data))
	}
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an input error that says %q", err, want)
	}
}

// node is written as "y = Add x b".
func node(text string, attrs ...graph.Attr) *graph.Node {
	words := strings.Fields(text)
	return &graph.Node{Outputs: words[:1], Op: words[2], Inputs: words[3:], Attrs: attrs}
}

func ramp(start float64, dims ...int64) *tensor.Tensor {
	t := tensor.Zeros(tensor.Float32, dims...)
	for i := range t.Len() {
		t.SetFloat(i, start+float64(i))
	}
	return t
}

// sample adds a weight to its input.
func sample(w *tensor.Tensor) *graph.Model {
	return &graph.Model{IRVersion: 8, Opsets: []graph.Opset{{Version: 17}}, Graph: &graph.Graph{
		Name:         "main",
		Nodes:        []*graph.Node{node("y = Add x conv1.weight")},
		Inputs:       []graph.Port{{Name: "x", Type: tensor.Float32, Shape: graph.Shape{graph.Symbol("n"), graph.Unknown}}},
		Outputs:      []graph.Port{{Name: "y", Type: tensor.Float32}},
		Initializers: []graph.Initializer{{Name: "conv1.weight", Tensor: w}},
	}}
}

// withTensor returns the sample with one more initializer, "w", that has these data fields.
func withTensor(typ tensor.Type, dims []int64, data func(e *encoder)) *graph.Model {
	m := sample(ramp(0, 1))
	m.Graph.Extra = appendSized(nil, graphInitializer, tensorWire(typ, dims, data))
	return m
}

func tensorWire(typ tensor.Type, dims []int64, data func(e *encoder)) []byte {
	return encodeBytes(func(e *encoder) {
		for _, d := range dims {
			e.number(tensorDims, d)
		}
		e.number(tensorType, int64(typ))
		e.strings(tensorName, "w")
		data(e)
	})
}

func externalAt(pairs ...string) func(*encoder) {
	return func(e *encoder) {
		for pair := range slices.Chunk(pairs, 2) {
			e.property(tensorExternal, pair[0], pair[1])
		}
		e.number(tensorLocation, locationExternal)
	}
}

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, data, 0o600))
	return path
}
