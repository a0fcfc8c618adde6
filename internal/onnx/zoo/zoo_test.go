package zoo_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/internal/onnx/zoo"
)

func TestMain(m *testing.M) { orttest.Main(m) }

// references holds PyTorch's count of each model's parameters, and the nodes
// other than Constant in its export (torch 2.16, torchvision 0.29, transformers 5.27).
var references = map[string]struct{ parameters, nodes int }{
	"resnet18":      {11_689_512, 49},
	"resnet50":      {25_557_032, 122},
	"inceptionv3":   {23_834_568, 228}, // without the auxiliary classifier
	"squeezenet1.1": {1_235_496, 65},
	"bert":          {109_483_778, 660},
	"shufflenetv2":  {2_278_604, 600},
	"regnety":       {4_344_144, 217},
	"densenet":      {7_978_856, 372},
	"mobilenetv3":   {5_483_032, 140},
	"vit":           {86_567_656, 634},
}

func TestModels(t *testing.T) {
	runtime := orttest.Runtime(t)
	for _, name := range zoo.Names() {
		t.Run(name, func(t *testing.T) {
			m, want := mustBuild(t, name), references[name]
			if got := parameters(m.Graph); got != want.parameters {
				t.Errorf("%d parameters, want %d", got, want.parameters)
			}
			computing := slices.DeleteFunc(slices.Clone(m.Graph.Nodes), func(n *graph.Node) bool { return n.Is("Constant") })
			if len(computing) != want.nodes {
				t.Errorf("%d nodes, want %d", len(computing), want.nodes)
			}
			if zoo.Describe(name) == "" {
				t.Error("no description")
			}
			checkOutputs(t, runtime, m)
		})
	}
}

// checkOutputs runs two inputs as one batch. Their results must differ by far
// more than burnish's tolerance, or a comparison of outputs would prove nothing.
func checkOutputs(t *testing.T, runtime *ort.Runtime, m *graph.Model) {
	data, err := modelfile.Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	results, err := runtime.Run(t.Context(), path, ort.OptimizeNone, batchOfTwo(m.Graph))
	if err != nil {
		t.Fatal(err)
	}
	out := results[0][0].Tensor()
	classes := m.Graph.Outputs[0].Shape[1].N
	if !slices.Equal(out.Dims, []int64{2, classes}) || !out.Finite() {
		t.Fatalf("output has dimensions %v, finite: %v", out.Dims, out.Finite())
	}
	var largest, apart float64
	for i := range int(classes) {
		a, b := out.Float(i), out.Float(int(classes)+i)
		largest, apart = max(largest, math.Abs(a), math.Abs(b)), max(apart, math.Abs(a-b))
	}
	if largest < 0.1 || largest > 20 || apart < 0.01*largest {
		t.Errorf("the largest output is %g, and two inputs move one by at most %g", largest, apart)
	}
}

func batchOfTwo(g *graph.Graph) ort.Feed {
	random, feed := rand.New(rand.NewPCG(1, 2)), ort.Feed{}
	for _, p := range g.Inputs {
		dims := make([]int64, len(p.Shape))
		for i, d := range p.Shape {
			dims[i] = map[string]int64{"": d.N, "batch": 2, "sequence": 16}[d.Sym]
		}
		x := tensor.Zeros(p.Type, dims...)
		for i := range x.Len() {
			if p.Type == tensor.Int64 {
				x.SetInt(i, random.Int64N(2))
			} else {
				x.SetFloat(i, 2*random.Float64()-1)
			}
		}
		feed[p.Name] = x
	}
	return feed
}

// parameters counts as PyTorch does before the export: a folded BatchNorm had a
// weight beside its bias, and running statistics are no parameters.
func parameters(g *graph.Graph) int {
	count := 0
	for _, w := range g.Initializers {
		switch {
		case strings.Contains(w.Name, ".running_"):
		case strings.HasPrefix(w.Name, "onnx::Conv") && w.Tensor.Rank() == 1:
			count += 2 * w.Tensor.Len()
		default:
			count += w.Tensor.Len()
		}
	}
	return count
}

func TestBuildRepeats(t *testing.T) {
	same := func(a, b graph.Initializer) bool { return a.Name == b.Name && a.Tensor.Digest() == b.Tensor.Digest() }
	for _, name := range []string{"shufflenetv2", "densenet", "vit"} {
		a, b := mustBuild(t, name).Graph, mustBuild(t, name).Graph
		if !slices.EqualFunc(a.Initializers, b.Initializers, same) || !slices.Equal(slices.Collect(a.Defined()), slices.Collect(b.Defined())) {
			t.Errorf("two builds of %s differ", name)
		}
	}
}

func TestUnknownName(t *testing.T) {
	_, err := zoo.Build("resnet19")
	if !errors.Is(err, fault.ErrInput) {
		t.Fatalf("got %v, want an input error", err)
	}
	for _, word := range append(zoo.Names(), `"resnet19"`) {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %s", err, word)
		}
	}
}

func mustBuild(t *testing.T, name string) *graph.Model {
	t.Helper()
	m, err := zoo.Build(name)
	if err != nil {
		t.Fatal(err)
	}
	return m
}
