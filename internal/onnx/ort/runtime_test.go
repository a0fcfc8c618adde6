package ort_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func node(op, inputs, outputs string, attrs ...graph.Attr) *graph.Node {
	return &graph.Node{Op: op, Inputs: strings.Split(inputs, ","), Outputs: strings.Split(outputs, ","), Attrs: attrs}
}

// save writes a model with the input x and the output y, whose type ONNX Runtime infers.
func save(t *testing.T, x tensor.Type, nodes ...*graph.Node) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "modèle.onnx")
	data := must(modelfile.Encode(&graph.Model{
		IRVersion: 8, Opsets: []graph.Opset{{Version: 17}, {Domain: "ai.onnx.ml", Version: 1}},
		Graph: &graph.Graph{Name: "g", Nodes: nodes, Inputs: []graph.Port{{Name: "x", Type: x}}, Outputs: []graph.Port{{Name: "y"}}},
	}))
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// loop saves a model that negates x, x times over.
func loop(t *testing.T) string {
	t.Helper()
	scalar := func(name string, typ tensor.Type) graph.Port {
		return graph.Port{Name: name, Type: typ, Shape: graph.Shape{}}
	}
	body := &graph.Graph{
		Name:    "body",
		Inputs:  []graph.Port{scalar("i", tensor.Int64), scalar("go", tensor.Bool), scalar("a", tensor.Int64)},
		Nodes:   []*graph.Node{node("Identity", "go", "again"), node("Neg", "a", "b")},
		Outputs: []graph.Port{scalar("again", tensor.Bool), scalar("b", tensor.Int64)},
	}
	return save(t, tensor.Int64, node("Loop", "x,,x", "y", graph.Body("body", body)))
}

func count(n float64) ort.Feed { return ort.Feed{"x": tensor.Scalar(tensor.Int64, n)} }

func wantAlive(t *testing.T, s *ort.Session) {
	t.Helper()
	if got := must(s.Run(t.Context(), count(3)))[0].Tensor().Int(0); got != -3 {
		t.Fatalf("got %d, want -3", got)
	}
}

func TestEveryTypeComesBackUnchanged(t *testing.T) {
	r := orttest.Runtime(t)
	texts := &tensor.Tensor{Type: tensor.String, Dims: []int64{3}, Strings: []string{"a", "", "héllo"}}
	for _, typ := range []tensor.Type{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16} {
		inputs := []*tensor.Tensor{tensor.Zeros(typ), tensor.Zeros(typ, 2, 0), texts}
		if typ != tensor.String {
			inputs[2] = tensor.FromInts(typ, []int64{1, 0, 3, 4, 5, 6}, 2, 3)
		}
		path := save(t, typ, node("Identity", "x", "y"))
		for _, x := range inputs {
			out := must(r.Run(t.Context(), path, ort.OptimizeNone, ort.Feed{"x": x}))[0][0]
			if out.Name != "y" || out.Tensor().Digest() != x.Digest() {
				t.Errorf("%v%v came back as %+v", typ, x.Dims, out.Tensor())
			}
		}
	}
}

func TestStructuredOutputsAreFlattened(t *testing.T) {
	r := orttest.Runtime(t)
	zip := node("ZipMap", "x", "y", graph.Ints("classlabels_int64s", 7, 5))
	zip.Domain = "ai.onnx.ml"
	feed := ort.Feed{"x": tensor.FromFloats(tensor.Float32, []float64{1, 2, 3, 4}, 2, 2)}
	for layout, c := range map[string]struct {
		node *graph.Node
		want []float64
	}{
		"sequence(map,map)":       {zip, []float64{5, 7, 2, 1, 5, 7, 4, 3}},
		"sequence(tensor,tensor)": {node("SplitToSequence", "x", "y"), []float64{1, 2, 3, 4}},
		"sequence()":              {node("SequenceEmpty", "", "y"), nil},
		"tensor":                  {node("Optional", "x", "y"), []float64{1, 2, 3, 4}},
	} {
		c.node.Inputs = slices.DeleteFunc(c.node.Inputs, func(name string) bool { return name == "" })
		out := must(r.Run(t.Context(), save(t, tensor.Float32, c.node), ort.OptimizeAll, feed))[0][0]
		var got []float64
		for _, leaf := range out.Tensors {
			got = append(got, leaf.Floats()...)
		}
		if out.Layout != layout || !slices.Equal(got, c.want) {
			t.Errorf("%s gives %s %v, want %s %v", c.node.Op, out.Layout, got, layout, c.want)
		}
	}
}

func TestRefusalAndFailureDiffer(t *testing.T) {
	r := orttest.Runtime(t)
	_, err := r.Open(t.Context(), save(t, tensor.Float32, node("NoSuchOp", "x", "y")), ort.OptimizeAll)
	if !errors.Is(err, ort.ErrRefused) || !strings.Contains(err.Error(), "NoSuchOp") {
		t.Errorf("an unknown operator gives %v", err)
	}
	s := must(r.Open(t.Context(), loop(t), ort.OptimizeAll))
	for name, feed := range map[string]ort.Feed{
		"no input":   nil,
		"wrong type": {"x": tensor.Scalar(tensor.Float32, 1)},
		"short data": {"x": {Type: tensor.Int64, Dims: []int64{1 << 20}, Raw: []byte{1}}},
	} {
		if _, err := s.Run(t.Context(), feed); !errors.Is(err, ort.ErrRun) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	wantAlive(t, s)
}

func TestCrashCostsOneCall(t *testing.T) {
	r := orttest.Runtime(t)
	s := must(r.Open(t.Context(), loop(t), ort.OptimizeAll))
	worker := must(os.FindProcess(r.PID()))
	time.AfterFunc(300*time.Millisecond, func() { _ = worker.Kill() })
	if _, err := s.Run(t.Context(), count(1e15)); !errors.Is(err, ort.ErrCrashed) {
		t.Fatalf("got %v, want a crash", err)
	}
	wantAlive(t, s)
}

func TestHangCostsOneCall(t *testing.T) {
	r := orttest.Start(t, ort.Options{Timeout: 2 * time.Second})
	s := must(r.Open(t.Context(), loop(t), ort.OptimizeAll))
	if _, err := s.Run(t.Context(), count(1e15)); !errors.Is(err, ort.ErrHung) {
		t.Fatalf("got %v, want a hang", err)
	}
	wantAlive(t, s)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.Run(ctx, count(1e15)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the context's error", err)
	}
	wantAlive(t, s)
}

func TestBadSettingsAreTheUsersFault(t *testing.T) {
	library, text := orttest.Library(t), loop(t)
	for want, options := range map[string]ort.Options{
		"cpu; choose one":               {Library: library, Provider: "abacus"},
		"--custom-ops":                  {Library: library, CustomOps: []string{text}},
		"--threads":                     {Library: library, Threads: -1},
		"does not load as ONNX Runtime": {Library: text},
		"holds no ONNX Runtime library": {Library: t.TempDir()},
	} {
		if _, err := ort.Start(t.Context(), options); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
	}
}

func TestInfo(t *testing.T) {
	info := orttest.Start(t, ort.Options{Provider: "CPUExecutionProvider", Threads: 2}).Info()
	if !strings.HasPrefix(info.Version, "1.") || !strings.Contains(info.Build, "Build") || info.CPU == "" ||
		info.Provider != "cpu" || info.Threads != 2 || !slices.Contains(info.Providers, "cpu") {
		t.Errorf("%+v", info)
	}
}

func TestProfileNestsBodies(t *testing.T) {
	r := orttest.Runtime(t)
	p := must(r.Profile(t.Context(), loop(t), ort.SaveChanged))
	samples := must(r.Time(t.Context(), count(3), ort.Plan{MinPasses: 2}, p.Session))
	runs := must(p.End(t.Context()))
	if len(samples[0]) != 2 || len(runs) != 2 {
		t.Fatalf("%d samples and %d runs, want 2 of each", len(samples[0]), len(runs))
	}
	for _, run := range runs {
		k := run.Kernels[0]
		if len(run.Kernels) != 1 || k.Op != "Loop" || k.Outputs != `[{"int64":[]}]` || len(k.Bodies) != 3 ||
			!slices.ContainsFunc(k.Bodies[2].Kernels, func(e ort.Event) bool { return e.Op == "Neg" }) {
			t.Errorf("%+v", run)
		}
	}
	must(os.Stat(p.GraphPath()))
	p.Close()
	if _, err := os.Stat(filepath.Dir(p.GraphPath())); err == nil {
		t.Error("Close leaves the scratch folder")
	}
}
