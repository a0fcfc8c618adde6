package infer_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func shape(text string) graph.Shape {
	s := graph.Shape{}
	for word := range strings.FieldsSeq(text) {
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			s = append(s, graph.Fixed(n))
		} else {
			s = append(s, graph.Symbol(word))
		}
	}
	return s
}

func input(s *build.Sketch, dims string) build.Value {
	return s.NamedInput(s.Fresh("x"), tensor.Float32, shape(dims))
}

func sizeOf(s *build.Sketch, x build.Value, axis int64) build.Value {
	return s.Unsqueeze(s.Gather(s.Op("Shape", x), 0, s.Scalar(tensor.Int64, float64(axis))), 0)
}

func last(s *build.Sketch) *graph.Node { return s.Nodes[len(s.Nodes)-1] }

func TestSymbolicShapes(t *testing.T) {
	s := build.NewSketch(17, 1)
	tokens, image := input(s, "b s 768"), input(s, "b 3 h w")
	b, length := sizeOf(s, tokens, 0), sizeOf(s, tokens, 1)
	narrow := s.Slice(s.Cast(s.Op("Shape", tokens), tensor.Int32), 0, 0, 1)
	wanted := s.Concat(0, b, s.Ints(-1, -1))
	ones := s.OpWith("ConstantOfShape", build.Attrs{graph.Tensor("value", tensor.Vector(1))}, s.Op("Shape", wanted))
	expansion := s.Op("Where", s.Op("Equal", wanted, s.Op("Mul", ones, s.Scalar(tensor.Int64, -1))), ones, wanted)
	strided := func(kernel, pad int64) build.Value {
		return s.Conv(image, s.Weight(3, 3, kernel, kernel), build.Value{}, graph.Ints("strides", 2, 2), graph.Ints("pads", pad, pad, pad, pad))
	}
	for name, c := range map[string]struct {
		got  build.Value
		want string
	}{
		"the rest of a reshape": {s.Reshape(s.Reshape(input(s, "b 172 36"), -1, 36), -1, 172, 36), "bx172x36"},
		"sorted products":       {s.Reshape(s.Transpose(image, 3, 2, 1, 0), -1), "3*b*h*w"},
		"attention heads":       {s.Op("Reshape", tokens, s.Concat(0, b, length, s.Ints(-1, 64))), "bxsx12x64"},
		"sizes through int32":   {s.Op("Reshape", input(s, "4 b"), s.Cast(s.Concat(0, narrow, s.Cast(s.Ints(4), tensor.Int32)), tensor.Int64)), "bx4"},
		"PyTorch's expand":      {s.Op("Expand", s.Weight(1, 1, 8), expansion), "bx1x8"},
		"a position table":      {s.Op("Add", tokens, s.Op("Slice", s.Weight(16, 768), s.Ints(0), length)), "bxsx768"},
		"same padding":          {s.Conv(image, s.Weight(8, 3, 3, 3), build.Value{}, graph.Ints("pads", 1, 1, 1, 1)), "bx8xhxw"},
		"equal windows":         {strided(3, 1), strided(1, 0).Shape.String()},
		"repeated broadcasts":   {s.Op("Add", s.Op("Mul", input(s, "n"), input(s, "m")), input(s, "n")), "(m|n)"},
		"a doubled axis":        {s.Concat(1, tokens, tokens), "bx2*sx768"},
		"a slice to the end":    {s.Slice(tokens, 1, 0, 1e9), "bxsx768"},
		"a range":               {s.Op("Range", s.Scalar(tensor.Int64, 0), s.Squeeze(length, 0), s.Scalar(tensor.Int64, 1)), "s"},
		"an uncertain squeeze":  {s.Op("Squeeze", input(s, "b 1")), "any shape"},
		"a mismatch":            {s.Op("Add", input(s, "2"), input(s, "3")), "any shape"},
	} {
		if got := c.got.Shape.String(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if strided(3, 1).Dim(2).Same(strided(3, 0).Dim(2)) {
		t.Error("different windows give the same size")
	}
	if first := s.Slice(tokens, 1, 0, 1).Dim(1); first.Known() {
		t.Errorf("an axis that may be empty has %v first elements", first)
	}
}

func TestSymbolsStayShort(t *testing.T) {
	s := build.NewSketch(17, 1)
	size := sizeOf(s, input(s, "n"), 0)
	for i := range 200 {
		size = s.Op("Mul", size, size)
		if i%20 == 19 {
			size = s.Op("Add", size, s.Ints(1))
		}
		if len(size.Elems[0].Sym) > 200 {
			t.Fatalf("step %d: %s", i, size.Elems[0])
		}
	}
}

func TestSources(t *testing.T) {
	port := func(name, dims string) graph.Port {
		return graph.Port{Name: name, Type: tensor.Float32, Shape: shape(dims)}
	}
	weight := tensor.Zeros(tensor.Float32, 2)
	infos := infer.Sources(&graph.Graph{
		Inputs:       []graph.Port{port("x", "batch ? None n n -1 a*b x[1]"), port("y", "batch ? None n a b"), port("default", "k")},
		Initializers: []graph.Initializer{{Name: "default", Tensor: weight}, {Name: "w", Tensor: weight}},
	}, nil, nil)
	x, y := infos["x"].Shape, infos["y"].Shape
	if !x[0].Same(y[0]) {
		t.Errorf("%v and %v differ in their batch", x, y)
	}
	distinct := slices.Concat(x, y[1:], graph.Shape{infer.Mul(y[4], y[5])})
	for i, d := range distinct {
		if d.Known() || !d.Same(d) || slices.Contains(distinct[:i], d) {
			t.Errorf("dimension %d of %v is not a symbol of its own", i, distinct)
		}
	}
	if v := infos["default"]; v.Const != nil || v.Dim(0).Known() || infos["w"].Const != weight {
		t.Errorf("the overridable initializer is %+v, and the other %+v", v, infos["w"])
	}
}

func returning(name string, nodes ...*graph.Node) *graph.Graph {
	return &graph.Graph{Nodes: nodes, Outputs: []graph.Port{{Name: name, Type: tensor.Float32, Shape: shape("7 7")}}}
}

func branching(condition, output string, then, otherwise *graph.Graph) *graph.Node {
	attrs := build.Attrs{graph.Body("then_branch", then), graph.Body("else_branch", otherwise)}
	return &graph.Node{Op: "If", Inputs: []string{condition}, Outputs: []string{output}, Attrs: attrs}
}

func TestIf(t *testing.T) {
	s := build.NewSketch(17, 1)
	x, flag := input(s, "b 4"), s.TypedInput(tensor.Bool)
	apply := func(op string, v build.Value) *graph.Graph {
		return returning("t", &graph.Node{Op: op, Inputs: []string{v.Name}, Outputs: []string{"t"}})
	}
	run := func(condition build.Value, then, otherwise *graph.Graph) build.Value {
		return s.Add(branching(condition.Name, s.Fresh("y"), then, otherwise))[0]
	}
	y := input(s, "b 4")
	if a, b := run(flag, apply("NonZero", x), apply("NonZero", x)), run(flag, apply("NonZero", y), apply("NonZero", y)); a.Dim(1).Same(b.Dim(1)) {
		t.Errorf("a symbol named after a branch's value leaked: %v and %v", a.Shape, b.Shape)
	}
	if found := s.Op("NonZero", x); !run(flag, apply("Abs", found), apply("Neg", found)).Shape.Same(found.Shape) {
		t.Error("an outer symbol was lost")
	}
	if got := run(flag, apply("Relu", x), apply("Size", x)); got.Shape != nil {
		t.Errorf("branches of two ranks give %v", got.Shape)
	}
	isMatrix := s.Op("Equal", s.Op("Size", s.Op("Shape", x)), s.Scalar(tensor.Int64, 2))
	if got := run(isMatrix, apply("Transpose", x), apply("Relu", x)).Shape.String(); got != "4xb" {
		t.Errorf("the taken branch gives %s", got)
	}
	nested := apply("Relu", x)
	for depth := range 60 {
		name := fmt.Sprint("level", depth)
		nested = returning(name, branching(flag.Name, name, nested, apply("Neg", x)))
	}
	if got := run(flag, nested, nested); !got.Shape.Same(x.Shape) {
		t.Errorf("nested branches give %v", got.Shape)
	}
}

func TestLoopAndScan(t *testing.T) {
	s := build.NewSketch(17, 1)
	x := input(s, "3 4")
	ports := func(names string) (all []graph.Port) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, graph.Port{Name: name, Shape: shape("3 4")})
		}
		return all
	}
	body := func(inputs, outputs, op string) graph.Attr {
		n := &graph.Node{Op: op, Inputs: []string{"v", "v"}, Outputs: []string{"next"}, Attrs: build.Attrs{graph.Int("axis", 0)}}
		return graph.Body("body", &graph.Graph{Inputs: ports(inputs), Outputs: ports(outputs), Nodes: []*graph.Node{n}})
	}
	grown := s.OpWith("Loop", build.Attrs{body("i go v", "go next", "Concat")}, s.TypedInput(tensor.Int64), build.Value{}, x)
	if grown.Type != tensor.Float32 || grown.Dim(0).Known() {
		t.Errorf("a value that grows in a loop is %v %v", grown.Type, grown.Shape)
	}
	scanned := s.OpWith("Scan", build.Attrs{body("v", "next", "Concat"), graph.Int("num_scan_inputs", 1)}, x)
	if got := scanned.Shape.String(); got != "3x8" {
		t.Errorf("the scan gives %s", got)
	}
}

func TestFold(t *testing.T) {
	s := build.NewSketch(17, 1)
	fold := func(build.Value) []*tensor.Tensor { return infer.Fold(last(s), s.Opset, s.Info, 1<<20) }
	w, half := s.Weight(64, 64), s.Scalar(tensor.Float32, 0.5)
	for name, got := range map[string][]*tensor.Tensor{
		"too large":         fold(s.Op("Expand", w, s.Ints(65, 1, 1))),
		"absurd":            fold(s.Op("ConstantOfShape", s.Ints(1<<40, 1<<40))),
		"random":            fold(s.Op("RandomUniformLike", half)),
		"dropout":           fold(s.Op("Dropout", half)),
		"quantize":          fold(s.Op("QuantizeLinear", half, half)),
		"dequantize":        fold(s.Op("DequantizeLinear", s.Scalar(tensor.Int8, 3), half)),
		"another domain":    fold(s.Like(&graph.Node{Op: "Relu", Domain: "com.example"}, half)),
		"division by zero":  fold(s.Op("Div", s.Ints(1), s.Ints(0))),
		"a cast of NaN":     fold(s.Cast(s.Scalar(tensor.Float32, math.NaN()), tensor.Int64)),
		"an index too high": fold(s.Gather(w, 0, s.Ints(64))),
		"a dynamic shape":   fold(s.Op("Shape", input(s, "b 4"))),
	} {
		if got != nil {
			t.Errorf("%s: folded to %s", name, show(got[0]))
		}
	}
	for name, c := range map[string]struct {
		got  []*tensor.Tensor
		want int64
	}{
		"exact int64":        {fold(s.Op("Add", s.Ints(1<<62), s.Ints(1))), 1<<62 + 1},
		"one rounding":       {fold(s.Cast(s.Ints(1<<60+1<<36+1), tensor.Float32)), 1<<60 + 1<<37},
		"a fixed size":       {fold(s.Op("Size", input(s, "3 4"))), 12},
		"the fixed of a mix": {fold(sizeOf(s, input(s, "b 4"), 1)), 4},
	} {
		if c.got == nil || c.got[0].Int(0) != c.want {
			t.Errorf("%s: got %v, want %d", name, c.got, c.want)
		}
	}
	if flat := fold(s.Reshape(w, -1)); &flat[0].Raw[0] != &w.Const.Raw[0] {
		t.Error("a reshape copied its weight")
	}
}

func TestReadersHideTheOpset(t *testing.T) {
	for _, opset := range []int64{9, 11, 18} {
		s := build.NewSketch(opset, 1)
		x := input(s, "b 1 6")
		node := func(...build.Value) (*graph.Node, infer.Scope) { return last(s), s.Info }
		all := func(results ...any) string { return fmt.Sprint(slices.Clip(results)) }
		for _, c := range [][2]string{
			{all(infer.Axes(node(s.Squeeze(x, 1)))), "[[1] true]"},
			{all(infer.Axes(node(s.Unsqueeze(x, 4, 0)))), "[[0 4] true]"},
			{all(infer.Axes(node(s.Reduce("ReduceMean", x, true, 2)))), "[[2] true]"},
			{all(infer.Axes(node(s.Op("ReduceMax", x)))), "[[0 1 2] true]"},
			{all(infer.Perm(node(s.Op("Transpose", x)))), "[[2 1 0] true]"},
			{all(infer.Slices(node(s.Slice(x, 2, 1, -1)))), "[[{2 1 -1 1}] true]"},
			{all(infer.Pads(node(s.Pad(x, 0, 0, 1, 0, 0, 2)))), "[[0 0 1 0 0 2] true]"},
			{all(infer.PadValue(node())), "[0 true]"},
			{all(infer.SplitSizes(node(s.Split(x, 2, 2, 4)...))), "[2 [2 4] true]"},
			{all(infer.ClipBounds(node(s.Clip(x, 0, 6)))), "[0 6 true]"},
			{all(infer.IsElementwise(last(s)), infer.IsRandom(last(s))), "[true false]"},
		} {
			if c[0] != c[1] {
				t.Errorf("opset %d: got %s, want %s", opset, c[0], c[1])
			}
		}
	}
	if !infer.IsRandom(branching("c", "y", returning("t"), returning("t", &graph.Node{Op: "RandomNormal"}))) {
		t.Error("a random node in a branch went unseen")
	}
}

func TestExplicitWindowComputesTheSame(t *testing.T) {
	rt, compared := orttest.Runtime(t), uint64(0)
	for seed := range 4 * *trials {
		s := &trial{Sketch: build.NewSketch(19, seed), feed: ort.Feed{}}
		kernel, attrs := s.window(2, true)
		op, inputs := s.pick("Conv MaxPool AveragePool"), []build.Value{s.floats(1, 2, s.Int(4, 9), s.Int(4, 9))}
		if op == "Conv" {
			inputs = append(inputs, s.Weight(3, 2, kernel[0], kernel[1]))
		} else {
			attrs = append(attrs, graph.Int("ceil_mode", s.Int(0, 1)))
		}
		original := s.OpWith(op, attrs, inputs...)
		w, ok := infer.WindowOf(last(s.Sketch), s.Info)
		if !ok {
			continue
		}
		explicit := s.OpWith(op, w.Attrs(), inputs...)
		if values, err := observe(t, rt, s.Model(), s.feed); err == nil {
			if compared++; !(audit{tolerance: 1e-5}).equal(values[explicit.Name], values[original.Name]) {
				t.Errorf("seed %d: %+v is not the window of %s %v", seed, w, op, attrs)
			}
		}
	}
	if compared < *trials {
		t.Errorf("only %d windows were compared", compared)
	}
}

func TestWork(t *testing.T) {
	s := build.NewSketch(17, 1)
	x := input(s, "b 4 8 8")
	y := s.Conv(x, s.Weight(6, 2, 3, 3), build.Value{}, graph.Int("group", 2))
	s.Op("MatMul", s.Reshape(y, -1, 216), s.Weight(216, 10))
	m := s.Model()
	want := infer.Workload{
		Total: infer.Load{MultiplyAdds: 12096, Bytes: 14656},
		Nodes: []infer.Load{{MultiplyAdds: 2 * 216 * 18, Bytes: 4 * (512 + 108 + 432)}, {}, {MultiplyAdds: 2 * 216 * 10, Bytes: 4 * (432 + 2160 + 20)}},
	}
	if got := infer.Work(m, infer.Model(m, map[string][]int64{x.Name: {2, 4, 8, 8}})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
