package workload

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

type (
	dims  = []int64
	attrs = []graph.Attr
	// weight is the dimensions of a constant, where dims are those of an input.
	weight []int64
	// sizes is Groups, M, K, N and Steps.
	sizes = [5]float64
)

// single is a model of one node.
func single(op string, attributes attrs, inputs ...any) (*graph.Model, map[string][]int64) {
	n := &graph.Node{Op: op, Attrs: attributes, Outputs: []string{"y"}}
	if name, ok := strings.CutPrefix(op, "ms."); ok {
		n.Op, n.Domain = name, "com.microsoft"
	}
	g, given := &graph.Graph{Nodes: []*graph.Node{n}, Outputs: []graph.Port{{Name: "y"}}}, map[string][]int64{}
	for i, input := range inputs {
		name := string(rune('a' + i))
		switch d := input.(type) {
		case dims:
			g.Inputs, given[name] = append(g.Inputs, graph.Port{Name: name, Type: tensor.Float32}), d
		case weight:
			g.Initializers = append(g.Initializers, graph.Initializer{Name: name, Tensor: tensor.Zeros(tensor.Float32, d...)})
		default:
			name = ""
		}
		n.Inputs = append(n.Inputs, name)
	}
	return &graph.Model{Opsets: []graph.Opset{{Version: 23}}, Graph: g}, given
}

func products(p *program) (all []sizes, weights float64) {
	for _, l := range p.layers {
		if l.Kind != accel.Vector {
			all = append(all, sizes{l.Groups, l.M, l.K, l.N, l.Steps})
		}
	}
	return all, accel.NewWorkload("", p.layers).Weights
}

func TestProducts(t *testing.T) {
	scalar := weight{}
	for _, c := range []struct {
		op      string
		attrs   attrs
		inputs  []any
		want    []sizes
		weights float64
	}{
		{"Conv", attrs{graph.Ints("strides", 2, 2)}, []any{dims{2, 3, 9, 9}, weight{8, 3, 3, 3}}, []sizes{{1, 32, 27, 8, 1}}, 216},
		{"Conv", attrs{graph.Int("group", 2)}, []any{dims{1, 8, 10}, weight{6, 4, 5}}, []sizes{{2, 6, 20, 3, 1}}, 120},
		{"ConvInteger", attrs{graph.Int("group", 8)}, []any{dims{1, 8, 5, 5}, weight{8, 1, 3, 3}}, []sizes{{8, 9, 9, 1, 1}}, 72},
		{"QLinearConv", nil, []any{dims{1, 3, 4, 4}, scalar, scalar, weight{5, 3, 1, 1}, scalar, scalar, scalar, scalar}, []sizes{{1, 16, 3, 5, 1}}, 15},
		{"ConvTranspose", attrs{graph.Ints("strides", 2, 2), graph.Int("group", 2)}, []any{dims{1, 8, 5, 5}, weight{8, 3, 2, 2}}, []sizes{{2, 25, 4, 12, 1}}, 96},
		{"Gemm", attrs{graph.Int("transA", 1), graph.Int("transB", 1)}, []any{dims{7, 2}, weight{5, 7}}, []sizes{{1, 2, 7, 5, 1}}, 35},
		{"MatMul", nil, []any{dims{2, 3, 7}, weight{7, 5}}, []sizes{{1, 6, 7, 5, 1}}, 35},
		{"MatMul", nil, []any{weight{5, 7}, dims{2, 7, 3}}, []sizes{{1, 6, 7, 5, 1}}, 35},
		{"MatMul", nil, []any{dims{2, 4, 3, 7}, dims{2, 1, 7, 5}}, []sizes{{2, 12, 7, 5, 1}}, 0},
		{"MatMul", nil, []any{dims{7}, weight{7}}, []sizes{{1, 1, 7, 1, 1}}, 7},
		{"QLinearMatMul", nil, []any{dims{3, 7}, scalar, scalar, weight{7, 5}, scalar, scalar, scalar, scalar}, []sizes{{1, 3, 7, 5, 1}}, 35},
		{"ms.MatMulNBits", attrs{graph.Int("K", 32), graph.Int("N", 5)}, []any{dims{3, 32}, weight{5, 1, 16}, weight{5}}, []sizes{{1, 3, 32, 5, 1}}, 160},
		{"Einsum", attrs{graph.Str("equation", "bqhd,bkhd->bhqk")}, []any{dims{2, 3, 4, 7}, dims{2, 5, 4, 7}}, []sizes{{8, 3, 7, 5, 1}}, 0},
		{"LSTM", attrs{graph.Str("direction", "bidirectional")}, []any{dims{9, 3, 7}, weight{2, 20, 7}, weight{2, 20, 5}}, []sizes{{1, 27, 7, 40, 1}, {2, 3, 5, 20, 9}}, 480},
		{"GRU", attrs{graph.Int("layout", 1)}, []any{dims{3, 9, 7}, weight{1, 15, 7}, weight{1, 15, 5}}, []sizes{{1, 27, 7, 15, 1}, {1, 3, 5, 15, 9}}, 180},
		{"Attention", nil, []any{dims{1, 8, 3, 16}, dims{1, 2, 5, 16}, dims{1, 2, 5, 7}, nil, dims{1, 2, 6, 16}, dims{1, 2, 6, 7}}, []sizes{{2, 12, 16, 11, 1}, {2, 12, 11, 7, 1}}, 0},
		{"Attention", attrs{graph.Int("q_num_heads", 4), graph.Int("kv_num_heads", 4)}, []any{dims{2, 3, 32}, dims{2, 5, 32}, dims{2, 5, 32}}, []sizes{{8, 3, 8, 5, 1}, {8, 3, 5, 8, 1}}, 0},
		{"ms.MultiHeadAttention", attrs{graph.Int("num_heads", 4)}, []any{dims{2, 3, 32}, dims{2, 5, 32}, dims{2, 5, 32}}, []sizes{{8, 3, 8, 5, 1}, {8, 3, 5, 8, 1}}, 0},
		{"ms.Attention", attrs{graph.Int("num_heads", 4)}, []any{dims{2, 3, 32}, weight{32, 96}}, []sizes{{1, 6, 32, 96, 1}, {8, 3, 8, 3, 1}, {8, 3, 3, 8, 1}}, 3072},
	} {
		if got, weights := products(lower(single(c.op, c.attrs, c.inputs...))); !slices.Equal(got, c.want) || weights != c.weights {
			t.Errorf("%s %v: %v with %v weights, want %v with %v", c.op, c.inputs, got, weights, c.want, c.weights)
		}
	}
}

func TestMalformedProductsAreNamedAndNeverCounted(t *testing.T) {
	for op, entry := range operators {
		for _, inputs := range [][]any{{dims{2, 3}}, {dims{2, 3}, weight{5, 7}}, {dims{}, dims{}, dims{}}, {dims{1, 3, 8, 8}, weight{4, 5, 3, 3}, nil, weight{4, 5, 3, 3}}} {
			for _, name := range []string{op, "ms." + op} {
				p := lower(single(name, nil, inputs...))
				if got, _ := products(p); entry.product && (len(got) > 0 || len(p.unsized)+len(p.skipped) != 1) {
					t.Errorf("%s %v became %+v", name, inputs, p)
				}
			}
		}
	}
}

func TestElementwiseWorkJoinsTheLayerBeforeIt(t *testing.T) {
	s := build.NewSketch(17, 0)
	x := s.NamedInput("x", tensor.Float32, graph.FixedShape(4, 8))
	w := s.Op("Transpose", s.Op("Neg", s.Weight(8, 8)))
	s.Output(s.Op("Softmax", s.Op("Add", s.Op("Relu", s.Reshape(s.Op("MatMul", x, w), 4, 8)), x)))
	got := lower(s.Model(), map[string][]int64{"x": {4, 8}}).layers
	for i := range got {
		got[i].Name = ""
	}
	want := []accel.Layer{
		{Kind: accel.Dense, Groups: 1, M: 4, K: 8, N: 8, Weights: true, Input: 32, Side: 32, Output: 32, External: 32, Ops: 64, Steps: 1},
		{Input: 32, Output: 32, External: 32, Ops: 96, Steps: 1},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestBranchesAndLoops(t *testing.T) {
	node := func(op, output string, inputs ...string) *graph.Node {
		return &graph.Node{Op: op, Inputs: inputs, Outputs: []string{output}}
	}
	ports := func(names ...string) (all []graph.Port) {
		for _, name := range names {
			all = append(all, graph.Port{Name: name, Type: tensor.Float32})
		}
		return all
	}
	branches := attrs{
		graph.Body("then_branch", &graph.Graph{Nodes: []*graph.Node{node("Relu", "t", "x")}, Outputs: ports("t")}),
		graph.Body("else_branch", &graph.Graph{Nodes: []*graph.Node{node("MatMul", "e", "x", "w")}, Outputs: ports("e")}),
	}
	step := []*graph.Node{node("MatMul", "next", "state", "w")}
	loop := graph.Body("body", &graph.Graph{Inputs: ports("i", "go", "state"), Nodes: step, Outputs: ports("go", "next")})
	scan := graph.Body("body", &graph.Graph{Inputs: ports("state"), Nodes: step, Outputs: ports("next")})
	once := sizes{1, 4, 8, 8, 1}
	for name, c := range map[string]struct {
		node  *graph.Node
		want  []sizes
		notes int
	}{
		"a known branch": {node("If", "h", "five").With(branches...), []sizes{once}, 0},
		"an open branch": {node("If", "h", "flag").With(branches...), []sizes{once, once}, 1},
		"a counted loop": {node("Loop", "h", "five", "", "x").With(loop), []sizes{{1, 4, 8, 8, 5}, once}, 0},
		"an open loop":   {node("Loop", "h", "", "flag", "x").With(loop), []sizes{once, once}, 1},
		"a scan":         {node("Scan", "h", "x").With(scan, graph.Int("num_scan_inputs", 1)), []sizes{{1, 1, 8, 8, 4}, once}, 0},
	} {
		g := &graph.Graph{
			Inputs: ports("x", "flag"), Nodes: []*graph.Node{c.node, node("MatMul", "y", "h", "w")}, Outputs: ports("y"),
			Initializers: []graph.Initializer{{Name: "w", Tensor: tensor.Zeros(tensor.Float32, 8, 8)}, {Name: "five", Tensor: tensor.Scalar(tensor.Int64, 5)}},
		}
		p := lower(&graph.Model{Opsets: []graph.Opset{{Version: 17}}, Graph: g}, map[string][]int64{"x": {4, 8}, "flag": {}})
		if got, _ := products(p); !slices.Equal(got, c.want) || len(p.notes()) != c.notes {
			t.Errorf("%s: %v with the notes %q, want %v", name, got, p.notes(), c.want)
		}
	}
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	m, given := single("MatMul", nil, dims{4, 8}, weight{8, 8})
	m.Graph.Nodes = append(m.Graph.Nodes,
		&graph.Node{Op: "Conv", Domain: "com.example", Inputs: []string{"y"}, Outputs: []string{"z"}},
		&graph.Node{Op: "MatMul", Inputs: []string{"z", "b"}, Outputs: []string{"out"}})
	p := lower(m, given)
	if !maps.Equal(p.skipped, map[string]int{"com.example.Conv": 1}) || !maps.Equal(p.unsized, map[string]int{"MatMul": 1}) {
		t.Errorf("skipped %v, unsized %v", p.skipped, p.unsized)
	}
	m.Graph.ValueInfo = []graph.Port{{Name: "z", Type: tensor.Float32, Shape: graph.FixedShape(4, 8)}}
	if got, _ := products(lower(m, given)); len(got) != 2 {
		t.Errorf("with a declared shape, the products are %v", got)
	}
}

func save(t *testing.T, path, input string) string {
	s := build.NewSketch(17, 0)
	s.Output(s.Op("MatMul", s.NamedInput(input, tensor.Float32, graph.Shape{graph.Symbol("batch"), graph.Fixed(8)}), s.Weight(8, 2)))
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), modelfile.Save(t.Context(), s.Model(), path, nil)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestShapesReachTheirModels(t *testing.T) {
	t.Chdir(t.TempDir())
	sources := []string{save(t, "a.onnx", "x"), save(t, "one/model.onnx", "x"), save(t, "two/model.onnx", "a:0")}
	for flags, want := range map[string]string{
		"":                             "x=1x8? x=1x8? a:0=1x8?",
		"x=3x8":                        "x=3x8 x=3x8 a:0=1x8?",
		"3x8":                          "x=3x8 x=3x8 a:0=3x8",
		"a:x=3x8 a:0=5x8":              "x=3x8 x=1x8? a:0=5x8",
		"a:3x8 one/model.onnx:x=4x8":   "x=3x8 x=4x8 a:0=1x8?",
		"y=3x8":                        `--shape "y=3x8": no model has that input; their inputs are ["a:0" "x"]`,
		"x=3x8 x=4x8":                  `a.onnx: --shape gives input "x" two sizes`,
		"two/model.onnx:a:0=1x9 x=1x8": `two/model.onnx: --shape "a:0=1x9": axis 1 of input "a:0" is fixed at 8`,
	} {
		models, err := Load(t.Context(), sources, strings.Fields(flags))
		if err != nil {
			if !errors.Is(err, fault.ErrInput) || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("%q: %v, want %s", flags, err, want)
			}
			continue
		}
		var got []string
		for _, m := range models {
			got = append(got, m.Sizes+map[bool]string{true: "?"}[m.Guessed])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: %q, want %s", flags, got, want)
		}
	}
}

func TestTheZooHasTorchvisionsCounts(t *testing.T) {
	models, err := Load(t.Context(), []string{"zoo:squeezenet1.1", "zoo:mobilenetv3"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range [][4]float64{{26, 0, 0, 349}, {47, 15, 2, 216}} {
		m := models[i]
		if got := [4]float64{float64(m.Convolutions), float64(m.Depthwise), float64(m.Products), float64(int(m.MultiplyAdds / 1e6))}; got != want || len(m.Skipped)+len(m.Unsized) > 0 {
			t.Errorf("%s has %v layers and millions of multiply-adds, want %v; %q", m.Name, got, want, m.Warnings())
		}
	}
}

// infer.Work counts by other formulas, and is what optimize reports.
func TestRealModelsKeepAllTheirWork(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/data/onnx/real/*.onnx")
	if len(paths) == 0 {
		t.Skip("../shared is not there")
	}
	for _, path := range paths {
		file, err := modelfile.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		p, given, err := trace(t.Context(), file.Model, nil)
		if err != nil {
			t.Fatal(err)
		}
		got, want := accel.NewWorkload("", p.layers).MultiplyAdds, infer.Work(file.Model, infer.Model(file.Model, given)).Total.MultiplyAdds
		// Work loses the sizes after an If that the data decides.
		if got != want && (p.openBranches == 0 || got < want) || want > 0 && len(p.skipped)+len(p.unsized) > 0 {
			t.Errorf("%s: %v multiply-adds, want %v; skipped %v, unsized %v", path, got, want, p.skipped, p.unsized)
		}
		if err := file.Close(); err != nil {
			t.Error(err)
		}
	}
}
