package infer_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestMain(m *testing.M) { orttest.Main(m) }

// observe runs a model as it is written, and returns every tensor of its main graph.
func observe(t *testing.T, rt *ort.Runtime, m *graph.Model, feed ort.Feed) (map[string]*tensor.Tensor, error) {
	t.Helper()
	g := *m.Graph
	g.Outputs, g.ValueInfo = nil, nil
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			if name != "" {
				g.Outputs = append(g.Outputs, graph.Port{Name: name})
			}
		}
	}
	data, err := modelfile.Encode(m.WithGraph(&g))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	runs, err := rt.Run(t.Context(), path, ort.OptimizeNone, feed)
	if err != nil {
		return nil, err
	}
	values := maps.Clone(feed)
	for _, out := range runs[0] {
		values[out.Name] = out.Tensor()
	}
	return values, nil
}

// audit checks claims against the values of one run.
type audit struct {
	symbols   map[string]int64
	tolerance float64
}

func (a audit) dims(claimed []graph.Dim, actual []int64) bool {
	if len(claimed) != len(actual) {
		return false
	}
	for i, d := range claimed {
		if d == graph.Unknown || d.Is(actual[i]) {
			continue
		}
		if d.Known() || actual[i]%d.N != 0 {
			return false
		}
		value := actual[i] / d.N
		if old, seen := a.symbols[d.Sym]; seen && old != value {
			return false
		}
		a.symbols[d.Sym] = value
	}
	return true
}

func (a audit) equal(got, want *tensor.Tensor) bool {
	if got.Digest() == want.Digest() {
		return true
	}
	if got.Type != want.Type || !slices.Equal(got.Dims, want.Dims) || !got.Type.IsFloat() {
		return false
	}
	return slices.EqualFunc(got.Floats(), want.Floats(), func(g, w float64) bool {
		return g == w || math.IsNaN(g) && math.IsNaN(w) || math.Abs(g-w) <= a.tolerance*(1+math.Abs(w))
	})
}

func show(t *tensor.Tensor) string {
	if t.Type.Numeric() && t.Len() <= 40 {
		return fmt.Sprint(t.Type, t.Dims, t.Floats())
	}
	return fmt.Sprint(t.Type, t.Dims)
}

// falsehoods lists the claims about a model that the values of a run contradict.
func falsehoods(m *graph.Model, infos map[string]graph.Info, values map[string]*tensor.Tensor, tolerance float64) (found []string) {
	a := audit{map[string]int64{}, tolerance}
	check := func(name, maker string, folded *tensor.Tensor) {
		info, actual := infos[name], values[name]
		switch {
		case actual == nil:
		case info.Type != tensor.Undefined && info.Type != actual.Type,
			info.Shape != nil && !a.dims(info.Shape, actual.Dims),
			info.Elems != nil && !a.dims(info.Elems, actual.Ints()),
			info.Const != nil && !a.equal(info.Const, actual):
			found = append(found, fmt.Sprintf("%s: claimed %v %v %v, but it is %s", maker, info.Type, info.Shape, info.Elems, show(actual)))
		case folded != nil && !a.equal(folded, actual):
			found = append(found, fmt.Sprintf("%s: folded to %s, but it is %s", maker, show(folded), show(actual)))
		}
	}
	for _, p := range m.Graph.Inputs {
		check(p.Name, "input "+p.Name, nil)
	}
	for _, n := range m.Graph.Nodes {
		folded := infer.Fold(n, m.Opset(), func(name string) graph.Info { return infos[name] }, 1<<20)
		folded = append(folded, make([]*tensor.Tensor, len(n.Outputs))...)
		for i, name := range n.Outputs {
			check(name, n.Label(), folded[i])
		}
	}
	for symbol, value := range a.symbols {
		product, complete := int64(1), true
		for factor := range strings.SplitSeq(symbol, "*") {
			v, ok := a.symbols[factor]
			product, complete = product*v, complete && ok
		}
		if complete && product != value {
			found = append(found, fmt.Sprintf("%s is %d, but its factors give %d", symbol, value, product))
		}
	}
	return found
}

type manifestEntry struct {
	File      string
	Shapes    map[string][]int64
	AltShapes map[string][]int64 `json:"alt_shapes"`
	Values    map[string][]any
	AltValues map[string][]any  `json:"alt_values"`
	StandIns  map[string]string `json:"stand_ins"`
}

func (e manifestEntry) feed(m *graph.Model, alt bool) (ort.Feed, map[string][]int64) {
	feed, sizes, random := ort.Feed{}, map[string][]int64{}, build.NewSketch(0, 1)
	for _, p := range m.Graph.Required() {
		dims, values := e.Shapes[p.Name], e.Values[p.Name]
		if alt && e.AltShapes[p.Name] != nil {
			dims = e.AltShapes[p.Name]
		}
		if alt && e.AltValues[p.Name] != nil {
			values = e.AltValues[p.Name]
		}
		for _, d := range p.Shape[len(dims):] {
			dims = append(dims, d.N)
		}
		x := tensor.Zeros(p.Type, dims...)
		for i := range x.Len() {
			switch {
			case p.Type == tensor.String:
				x.Strings[i] = values[0].(string)
			case values != nil:
				if v, ok := values[0].(float64); ok {
					x.SetFloat(i, v)
				}
			default:
				x.SetFloat(i, 1+random.Rand.Float64())
			}
		}
		feed[p.Name], sizes[p.Name] = x, dims
	}
	return feed, sizes
}

func TestClaimsHoldOnSharedModels(t *testing.T) {
	manifests, _ := filepath.Glob("../../../../shared/data/onnx/*/manifest.json")
	if manifests == nil {
		t.Skip("no shared data")
	}
	rt := orttest.Runtime(t)
	for _, path := range manifests {
		var manifest struct{ Models []manifestEntry }
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &manifest)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range manifest.Models {
			if e.StandIns == nil {
				t.Run(e.File, func(t *testing.T) { checkSharedModel(t, rt, filepath.Dir(path), e) })
			}
		}
	}
}

func checkSharedModel(t *testing.T, rt *ort.Runtime, dir string, e manifestEntry) {
	file, err := modelfile.Load(filepath.Join(dir, e.File))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	m := file.Model
	symbolic := infer.Model(m, nil)
	for _, alt := range []bool{false, true} {
		if alt && e.AltShapes == nil {
			continue
		}
		feed, sizes := e.feed(m, alt)
		values, err := observe(t, rt, m, feed)
		if err != nil {
			t.Fatal(err)
		}
		concrete := infer.Model(m, sizes)
		for _, lie := range append(falsehoods(m, symbolic, values, 1e-6), falsehoods(m, concrete, values, 1e-6)...) {
			t.Error(lie)
		}
		// Only a branch or a local function may hide a rank, or a size once the inputs' are given.
		if len(m.Functions) > 0 || m.Graph.NodeCount() > len(m.Graph.Nodes) {
			continue
		}
		for _, n := range m.Graph.Nodes {
			if _, fixed := concrete[n.Outputs[0]].Shape.Sizes(); !fixed || symbolic[n.Outputs[0]].Shape == nil {
				t.Fatalf("%s has shape %v, and %v with sizes", n.Label(), symbolic[n.Outputs[0]].Shape, concrete[n.Outputs[0]].Shape)
			}
		}
	}
}
