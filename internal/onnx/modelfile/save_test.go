package modelfile

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// externalOriginal makes a fresh folder the current one, with in.onnx and its w.bin.
func externalOriginal(t *testing.T) *File {
	t.Chdir(t.TempDir())
	write(t, "w.bin", ramp(0, 500).Raw)
	return load(t, write(t, "in.onnx", encode(t, withTensor(tensor.Float32, []int64{500}, externalAt("location", "w.bin")))))
}

func files(pattern string) []string {
	names, _ := filepath.Glob(pattern)
	return names
}

func holds(t *testing.T, path string, want *graph.Model) {
	t.Helper()
	if !bytes.Equal(encode(t, load(t, path).Model), encode(t, want)) {
		t.Errorf("%s holds another model", path)
	}
}

func TestStageTouchesNothingUntilCommit(t *testing.T) {
	in := externalOriginal(t)
	first, second := sample(ramp(1, 500)), sample(ramp(2, 500))
	must(t, Save(t.Context(), first, "out.onnx", in))
	before := files("*")
	staged, err := Stage(t.Context(), second, "out.onnx", in)
	must(t, err)
	holds(t, staged.Path, second)
	if got := load(t, staged.Path); got.Size != staged.Size || len(got.DataFiles) != 1 {
		t.Errorf("staged %d bytes, loaded %d from %v", staged.Size, got.Size, got.Paths())
	}
	staged.Abort()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if Save(ctx, second, "out.onnx", in) == nil {
		t.Error("a cancelled save succeeds")
	}
	refused(t, Save(t.Context(), second, "w.bin", in), "same file")
	refused(t, Save(t.Context(), second, "./in.onnx", in), "same file")
	if holds(t, "out.onnx", first); !slices.Equal(files("*"), before) {
		t.Errorf("the folder held %v and holds %v", before, files("*"))
	}
}

func TestStaleDataGoesOnlyWhenUnused(t *testing.T) {
	in := externalOriginal(t)
	stranger := write(t, "out.onnx.000000000000.data", nil)
	for _, start := range []float64{1, 1, 2} {
		must(t, Save(t.Context(), sample(ramp(start, 500)), "out.onnx", in))
		if holds(t, "out.onnx", sample(ramp(start, 500))); len(files("*.data")) != 2 || files("*.data")[0] != stranger {
			t.Errorf("the data files are %v", files("*.data"))
		}
	}
	earlier, _ := os.ReadFile("out.onnx")
	write(t, "out.bak", earlier)
	must(t, Save(t.Context(), sample(ramp(3, 500)), "out.onnx", in))
	holds(t, "out.bak", sample(ramp(2, 500)))
}

func TestDataIsAlignedAndShapesStayInside(t *testing.T) {
	in := externalOriginal(t)
	m, big, shape := sample(ramp(0, 101)), ramp(7, 5000), tensor.Vector(tensor.Span(0, 100)...)
	m.Graph.Nodes = append(m.Graph.Nodes, node("big = Constant", graph.Tensor("value", big)), node("sizes = Constant", graph.Tensor("value", shape)))
	m.Graph.Nodes = slices.Insert(m.Graph.Nodes, 0, node("odd = Constant", graph.Tensor("value", ramp(3, 77))))
	must(t, Save(t.Context(), m, "out.onnx", in))
	holds(t, "out.onnx", m)
	data, _ := os.ReadFile(files("*.data")[0])
	if at := bytes.Index(data, big.Raw); at != pageSize || bytes.Contains(data, shape.Raw) {
		t.Errorf("the weight is at %d, or the shape is outside", at)
	}
}

func TestCopy(t *testing.T) {
	in := externalOriginal(t)
	content := encode(t, withTensor(tensor.Int8, nil, func(e *encoder) { e.number(tensorInt32s, 1) }))
	for _, f := range []*File{in, load(t, write(t, "plain.onnx", content))} {
		out := filepath.Join(t.TempDir(), "out.onnx")
		staged, err := f.StageCopy(t.Context(), out)
		must(t, err)
		must(t, staged.Commit())
		holds(t, out, f.Model)
		if got, _ := os.ReadFile(out); f != in && !bytes.Equal(got, content) {
			t.Error("the copy has other bytes")
		}
	}
}

// The data file is sparse, and the weights are alike, so that little is written.
func TestModelOverTwoGigabytes(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Truncate(write(t, "w.bin", nil), 5<<30))
	f := load(t, write(t, "in.onnx", encode(t, withTensor(tensor.Float32, []int64{1 << 30}, externalAt("location", "w.bin", "offset", "1073741824")))))
	if _, err := Encode(f.Model); err == nil || Size(f.Model) < 4<<30 {
		t.Errorf("a model of %d bytes encodes with %v", Size(f.Model), err)
	}
	m, w := sample(ramp(0, 1)), ramp(0, 1<<20)
	for i := range 600 {
		m.Graph.Initializers = append(m.Graph.Initializers, graph.Initializer{Name: string(rune('A' + 100 + i)), Tensor: w})
	}
	must(t, Save(t.Context(), m, "out.onnx", nil))
	if got := load(t, "out.onnx"); Size(got.Model) != Size(m) || len(got.DataFiles) != 1 {
		t.Errorf("got %d bytes from %v", Size(got.Model), got.Paths())
	}
}

func TestPoolSharesAndBoundsWeights(t *testing.T) {
	pool, err := NewPool(t.TempDir())
	must(t, err)
	pool.slack = 100_000
	put := func(start float64) (string, func()) {
		path, release, err := pool.Put(sample(ramp(start, 10_000)))
		must(t, err)
		holds(t, path, sample(ramp(start, 10_000)))
		return path, release
	}
	held, _ := put(0)
	put(0)
	if got := files(filepath.Join(pool.Dir(), "*.data")); len(got) != 1 {
		t.Errorf("one weight is stored as %v", got)
	}
	for i := range 20 {
		_, release := put(float64(i + 1))
		release()
	}
	holds(t, held, sample(ramp(0, 10_000)))
	if got := files(filepath.Join(pool.Dir(), "*.*[ax]")); len(got) != 5 {
		t.Errorf("the pool holds %v, want two models and three weights", got)
	}
	if must(t, pool.Close()); len(files(pool.Dir())) > 0 {
		t.Error("the folder stays")
	}
}
