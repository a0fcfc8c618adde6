package verify

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestMain(m *testing.M) { orttest.Main(m) }

// verifier plans inputs for a model on the real runtime.
func verifier(t *testing.T, m *graph.Model, options Options) (*Verifier, *feed.Plan) {
	t.Helper()
	runtime := orttest.Runtime(t)
	pool, err := modelfile.NewPool(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = pool.Close() })
	path, release, err := pool.Put(m)
	must(t, err)
	defer release()
	session, err := runtime.Open(t.Context(), path, ort.OptimizeAll)
	must(t, err)
	defer session.Close()
	planner, err := feed.New(m, feed.Options{})
	must(t, err)
	plan, err := planner.Plan(t.Context(), func(f feed.Feed) error {
		_, err := session.Run(t.Context(), f)
		return err
	})
	must(t, err)
	return New(runtime, pool, m, plan, options), plan
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func accepts(t *testing.T, v *Verifier, candidate *graph.Model) *Result {
	t.Helper()
	r, err := v.Verify(t.Context(), candidate, 0)
	must(t, err)
	return r
}

func rejects(t *testing.T, v *Verifier, candidate *graph.Model, because string) {
	t.Helper()
	_, err := v.Verify(t.Context(), candidate, 1) // the essential cases must suffice
	if !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), because) {
		t.Errorf("got %v, want a mismatch that says %q", err, because)
	}
}

// node is written as "y = Add x b".
func node(text string, attrs ...graph.Attr) *graph.Node {
	words := strings.Fields(text)
	at := slices.Index(words, "=")
	return &graph.Node{Outputs: words[:at], Op: words[at+1], Inputs: words[at+2:], Attrs: attrs}
}

func constant(name string, t *tensor.Tensor) *graph.Node {
	return node(name+" = Constant", graph.Tensor("value", t))
}

func scalar(name string, v float64) *graph.Node {
	return constant(name, tensor.Scalar(tensor.Float32, v))
}

func floats(name string, dims ...graph.Dim) graph.Port {
	return graph.Port{Name: name, Type: tensor.Float32, Shape: dims}
}

// body returns the last node's output.
func body(nodes ...*graph.Node) *graph.Graph {
	return &graph.Graph{Name: "g", Nodes: nodes, Outputs: []graph.Port{floats(nodes[len(nodes)-1].Outputs[0])}}
}

func choose(text string, then, otherwise *graph.Graph) *graph.Node {
	return node(text, graph.Body("then_branch", then), graph.Body("else_branch", otherwise))
}

var matrix = floats("x", graph.Symbol("batch"), graph.Fixed(64))

func model(nodes ...*graph.Node) *graph.Model {
	g := body(nodes...)
	g.Inputs = []graph.Port{matrix}
	return &graph.Model{IRVersion: 8, Opsets: []graph.Opset{{Version: 17}}, Graph: g}
}
