package modelfile

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// everything has each part of the format, and a field from the future in each message.
func everything() *graph.Model {
	future := appendSized(nil, 99<<3|sized, []byte("kept"))
	m := sample(ramp(0, 2, 3))
	g := m.Graph
	words := &tensor.Tensor{Type: tensor.String, Dims: []int64{2}, Strings: []string{"", "é"}}
	branch := &graph.Graph{Name: "b", Nodes: []*graph.Node{node("r = Relu y")}, Outputs: []graph.Port{{Name: "r"}}, Extra: future}
	custom := node("z = Mystery x", graph.Int("i", -1), graph.Float("f", 0.5), graph.Str("s", ""), graph.Ints("is", 1, -2),
		graph.Tensor("t", words), graph.Body("g", branch), graph.Attr{Name: "empty", Kind: graph.KindFloats},
		graph.Attr{Name: "type", Kind: 13, Extra: future})
	custom.Name, custom.Domain, custom.Overload, custom.Extra = "n", "com.example", "o", future
	custom.Inputs = append(custom.Inputs, "")
	g.Nodes = append(g.Nodes, custom)
	g.Initializers[0].Extra, g.Extra, m.Extra = future, future, future
	g.ValueInfo = []graph.Port{{Name: "z", Type: tensor.Bool, Shape: graph.Shape{}}}
	g.Sparse = []graph.Sparse{{Name: "w", Wire: appendSized(nil, sparseValues, tensorWire(tensor.Uint8, nil, func(e *encoder) { e.bytes(tensorRaw, []byte{1}) }))}}
	m.Producer, m.Metadata = "test", []graph.Property{{Key: "k", Value: ""}}
	m.Functions = []*graph.Function{{
		Name: "F", Domain: "local", Overload: "v", Inputs: []string{"a"}, Outputs: []string{"b"}, Params: []string{"p"},
		Defaults: []graph.Attr{graph.Int("q", 2)}, Opsets: m.Opsets, Extra: future,
		Nodes: []*graph.Node{node("b = Elu a", graph.Attr{Name: "alpha", Kind: graph.KindFloat, Ref: "p"})},
	}}
	return m
}

func TestEverythingSurvives(t *testing.T) {
	want := everything()
	got, err := Decode(encode(t, want))
	must(t, err)
	if !bytes.Equal(encode(t, got), encode(t, want)) {
		t.Error("the encoding changed")
	}
	for g := range got.Graph.Graphs() {
		for _, ports := range [][]graph.Port{g.Inputs, g.Outputs, g.ValueInfo} {
			for i := range ports {
				ports[i].Wire = nil
			}
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got.Graph, want.Graph)
	}
}

func TestTypedData(t *testing.T) {
	numbers := func(t tag, values ...int64) func(*encoder) {
		return func(e *encoder) {
			e.number(t, values[0])
			e.message(t.packed(), func() {
				for _, v := range values[1:] {
					e.varint(uint64(v))
				}
			})
		}
	}
	const int4, float8 = 22, 17
	for _, c := range []struct {
		typ  tensor.Type
		n    int64
		data func(*encoder)
		raw  string
	}{
		{tensor.Int8, 2, numbers(tensorInt32s, -1, 2), "\xff\x02"},
		{tensor.Bool, 2, numbers(tensorInt32s, 0, 256), "\x00\x01"},
		{tensor.Float16, 2, numbers(tensorInt32s, 0x3c00, 0xc000), "\x00\x3c\x00\xc0"},
		{float8, 2, numbers(tensorInt32s, 0x38, 0xb8), "\x38\xb8"},
		{int4, 3, numbers(tensorInt32s, 0x21, 0x03), "\x21\x03"},
		{tensor.Int64, 1, numbers(tensorInt64s, -2), "\xfe\xff\xff\xff\xff\xff\xff\xff"},
		{tensor.Uint32, 1, numbers(tensorUint64s, 1<<31), "\x00\x00\x00\x80"},
		{tensor.Float64, 1, func(e *encoder) { e.strings(tensorDoubles.packed(), "12345678") }, "12345678"},
		{tensor.Float32, 2, func(e *encoder) {
			e.varint(uint64(tensorFloats))
			e.rawString("abcd")
			e.strings(tensorFloats.packed(), "efgh")
		}, "abcdefgh"},
		{tensor.Float32, 0, func(*encoder) {}, ""},
		{99, 5, func(e *encoder) { e.strings(tensorRaw, "new") }, "new"},
	} {
		m, err := Decode(encode(t, withTensor(c.typ, []int64{c.n}, c.data)))
		must(t, err)
		if got := m.Graph.Initializers[1].Tensor; string(got.Raw) != c.raw || got.Type != c.typ {
			t.Errorf("%s: got %q, want %q", c.typ, got.Raw, c.raw)
		}
	}
	m, err := Decode(encode(t, withTensor(99, []int64{2}, numbers(tensorInt32s, 5, 6))))
	if must(t, err); !bytes.Contains(encode(t, m), encodeBytes(numbers(tensorInt32s, 5, 6))) {
		t.Error("the typed data of an unknown type is lost")
	}
}

func TestSortsNodesEverywhere(t *testing.T) {
	backwards := func() []*graph.Node { return []*graph.Node{node("b = Neg a"), node("a = Abs x")} }
	m := sample(ramp(0, 1))
	inner := &graph.Graph{Nodes: append(backwards(), node("c = Neg late")), Outputs: []graph.Port{{Name: "b"}}}
	m.Graph.Nodes = []*graph.Node{node("y = If x", graph.Body("then_branch", inner)), node("late = Relu x")}
	m.Functions = []*graph.Function{{Name: "F", Inputs: []string{"x"}, Nodes: backwards()}}
	got, err := Decode(encode(t, m))
	must(t, err)
	if nodes := got.Graph.Nodes; nodes[0].Op != "Relu" || nodes[1].Subgraphs()[0].Nodes[0].Op != "Abs" || got.Functions[0].Nodes[0].Op != "Abs" {
		t.Error("some nodes are unsorted")
	}
}

func TestIR3ListsInitializersAsInputs(t *testing.T) {
	m := sample(ramp(0, 1))
	m.IRVersion = 3
	inner := &graph.Graph{Initializers: []graph.Initializer{{Name: "k", Tensor: ramp(0, 1)}}, Outputs: []graph.Port{{Name: "k"}}}
	m.Graph.Nodes = append(m.Graph.Nodes, node("z = If x", graph.Body("then_branch", inner)))
	data := encode(t, m)
	got, err := Decode(data)
	must(t, err)
	if sub := got.Graph.Nodes[1].Subgraphs()[0]; len(got.Graph.Inputs) != 1 || len(sub.Initializers) != 0 || !sub.Nodes[0].Is("Constant") {
		t.Errorf("got inputs %v and subgraph %+v", got.Graph.Inputs, sub)
	}
	data[1] = 4 // the IR version
	if got, err = Decode(data); err != nil || len(got.Graph.Inputs) != 2 {
		t.Errorf("the file does not list its initializer: %v", err)
	}
}

func TestLastConstantOfANameCounts(t *testing.T) {
	m := sample(ramp(0, 1))
	for _, v := range []float64{1, 2} {
		m.Graph.Nodes = append(m.Graph.Nodes, node("conv1.weight = Constant", graph.Tensor("value", ramp(v, 1))))
	}
	got, err := Decode(encode(t, m))
	if must(t, err); len(got.Graph.Initializers) != 0 || len(got.Graph.Nodes) != 2 || got.Graph.Nodes[0].Tensor("value").Float(0) != 2 {
		t.Errorf("got %+v", got.Graph)
	}
}

func TestAConstantWithAnInputsNameIsItsDefault(t *testing.T) {
	for version, inputs := range map[int64]int{3: 1, 8: 2} {
		m := sample(ramp(0, 1))
		m.IRVersion = version
		m.Graph.Inputs = append(m.Graph.Inputs, graph.Port{Name: "k", Type: tensor.Float32, Shape: graph.FixedShape()})
		m.Graph.Nodes = append(m.Graph.Nodes, node("k = Constant", graph.Float("value_float", 7)))
		got, err := Decode(encode(t, m))
		must(t, err)
		if w := got.Graph.Initializers; len(got.Graph.Inputs) != inputs || len(got.Graph.Nodes) != 1 || len(w) != 2 || w[1].Name != "k" || w[1].Tensor.Float(0) != 7 {
			t.Errorf("IR version %d: got %+v", version, got.Graph)
		}
	}
}

func TestNegativeDimensionIsUnknown(t *testing.T) {
	m := sample(ramp(0, 1))
	m.Graph.Inputs[0].Shape = graph.FixedShape(-1, 3)
	got, err := Decode(encode(t, m))
	if must(t, err); !slices.Equal(got.Graph.Inputs[0].Shape, graph.Shape{graph.Unknown, graph.Fixed(3)}) {
		t.Errorf("got %v", got.Graph.Inputs[0].Shape)
	}
}

func TestRefusesOtherFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	whole := encode(t, sample(ramp(0, 100)))
	for content, want := range map[string]string{
		"":                     "cut.onnx: the file is empty",
		string(whole[:300]):    `cut.onnx: the file ends inside initializer "conv1.weight"`,
		"hello, world\n":       "not an ONNX model",
		"\n<!DOCTYPE html>":    "HTML page",
		"PK\x03\x04....":       "zip archive",
		"PK\x03\x04data.pkl":   "PyTorch",
		"\x1f\x8b\x08":         "gzip",
		"\x14\x00\x00\x00ORTM": ".ort format",
		"\x08\x01\x00\x00\x00\x00\x00\x00{\"w\":{}}":   "safetensors",
		"version https://git-lfs.github.com/spec/v1\n": "Git LFS pointer",
	} {
		_, err := Load(write(t, "cut.onnx", []byte(content)))
		refused(t, err, want)
	}
	for path, want := range map[string]string{".": "is a folder", "absent.onnx": "absent.onnx: cannot be read: no such file"} {
		_, err := Load(path)
		refused(t, err, want)
	}
	whole = encode(t, everything())
	for n := range whole {
		if _, err := Decode(whole[:n]); err == nil {
			t.Errorf("the first %d of %d bytes load", n, len(whole))
		}
	}
}

func TestRefusesBadGraphs(t *testing.T) {
	nodes := func(nodes ...*graph.Node) *graph.Model {
		m := sample(tensor.Vector(1e6, 1e6, 1e6))
		m.Graph.Nodes = nodes
		return m
	}
	nested := node("y = Relu x")
	for range 200 {
		nested = node("y = If x", graph.Body("then_branch", &graph.Graph{Nodes: []*graph.Node{nested}}))
	}
	hugeInput, recursive, doubling := sample(ramp(0, 1)), sample(ramp(0, 1)), sample(ramp(0, 1))
	hugeInput.Graph.Inputs[0].Shape = graph.FixedShape(1<<32, 1<<32)
	recursive.Functions = []*graph.Function{{Name: "F", Nodes: []*graph.Node{node("a = F")}}}
	for i := range 60 {
		doubling.Functions = append(doubling.Functions, &graph.Function{
			Name: fmt.Sprint("F", i), Nodes: []*graph.Node{node(fmt.Sprint("a = F", i+1)), node(fmt.Sprint("b = F", i+1))},
		})
	}
	raw := func(e *encoder) { e.strings(tensorRaw, "1234") }
	for want, m := range map[string]*graph.Model{
		"cycle":                          nodes(node("y = Neg a"), node("a = Neg y")),
		`reads "ghost"`:                  nodes(node("y = Neg ghost")),
		`"y", which is already defined`:  nodes(node("y = Neg x"), node("y = Abs x")),
		`nothing defines the output "y"`: nodes(),
		"nested more than":               nodes(nested),
		`makes "y": its dimensions`:      nodes(node("y = ConstantOfShape conv1.weight")),
		`input "x": its dimensions`:      hugeInput,
		"calls itself":                   recursive,
		"absurd number of calls":         doubling,
		"takes 8 bytes":                  withTensor(tensor.Float32, []int64{2}, raw),
		"takes 1000000000 values":        withTensor(tensor.Int64, []int64{1e9}, func(*encoder) {}),
		"are absurd":                     withTensor(tensor.Float32, []int64{0, 1 << 62, 4}, raw),
		"negative":                       withTensor(tensor.Float32, []int64{-1}, raw),
		"more than 64 dimensions":        withTensor(tensor.Float32, slices.Repeat([]int64{1}, 100), raw),
	} {
		_, err := Decode(encode(t, m))
		refused(t, err, want)
	}
}

func TestExternalData(t *testing.T) {
	t.Chdir(t.TempDir())
	here, _ := os.Getwd()
	write(t, "m/sub/w.bin", []byte("....abcdefgh"))
	write(t, "m/pointer.bin", []byte("version https://git-lfs.github.com/spec/v1\n"))
	write(t, "outside.bin", make([]byte, 8))
	must(t, os.Symlink("../outside.bin", "m/link.bin"))
	must(t, os.Symlink("..", "m/up"))
	model := func(pairs ...string) []byte {
		return encode(t, withTensor(tensor.Float32, []int64{2}, externalAt(pairs...)))
	}

	f := load(t, write(t, "m/m.onnx", model("location", "sub/w.bin", "offset", "4")))
	if got := f.Model.Graph.Initializers[1].Tensor.Raw; string(got) != "abcdefgh" || len(f.DataFiles) != 1 {
		t.Errorf("got %q from %v", got, f.DataFiles)
	}
	for entries, want := range map[string]string{
		"absent.bin":                           `initializer "w": its external data "absent.bin" is missing`,
		"../outside.bin":                       "outside the model's folder",
		here + "/outside.bin":                  "outside the model's folder",
		"link.bin":                             "leaves the model's folder",
		"up/outside.bin":                       "leaves the model's folder",
		"sub":                                  "is a folder",
		"pointer.bin":                          "Git LFS pointer",
		"sub/w.bin|offset|5":                   "which has only 12",
		"sub/w.bin|offset|-1":                  "no count of bytes",
		"sub/w.bin|length|4":                   "takes 8 bytes",
		"sub/w.bin|offset|9223372036854775807": "which has only 12",
	} {
		_, err := Load(write(t, "m/m.onnx", model(strings.Split("location|"+entries, "|")...)))
		refused(t, err, want)
	}

	write(t, "hub/blobs/1", model("location", "model.onnx_data"))
	write(t, "hub/blobs/2", []byte("abcdefgh"))
	must(t, os.MkdirAll("hub/snapshots/main", 0o700))
	must(t, os.Symlink("../../blobs/1", "hub/snapshots/main/model.onnx"))
	must(t, os.Symlink("../../blobs/2", "hub/snapshots/main/model.onnx_data"))
	load(t, "hub/snapshots/main/model.onnx")
}

func TestExternalDataInEveryPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "w.bin", []byte("abcdefgh"))
	outside := tensorWire(tensor.Float32, []int64{2}, externalAt("location", "w.bin"))
	sparse := appendSized(nil, sparseValues, outside)
	constant := node("c = Constant", graph.Attr{Name: "value", Kind: graph.KindTensor, Extra: appendSized(nil, attrTensor, outside)})
	inner := &graph.Graph{Extra: appendSized(nil, graphInitializer, outside)}
	m := sample(ramp(0, 1))
	m.Graph.Nodes = append(m.Graph.Nodes, constant, node("z = If x", graph.Body("then_branch", inner)),
		node("s = Constant", graph.Attr{Name: "sparse_value", Kind: 11, Extra: appendSized(nil, attrSparse, sparse)}))
	m.Graph.Sparse = []graph.Sparse{{Wire: sparse}}
	m.Functions = []*graph.Function{{Name: "F", Nodes: []*graph.Node{constant}}}
	m.Extra = appendSized(nil, modelTraining, appendSized(nil, 1<<3|sized, inner.Extra))
	data := encode(t, load(t, write(t, "m.onnx", encode(t, m))).Model)
	if n := bytes.Count(data, []byte("abcdefgh")); n != 6 || bytes.Contains(data, []byte("w.bin")) {
		t.Errorf("%d of 6 tensors were read", n)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, everything()))
	f.Add(encode(f, withTensor(tensor.Int8, []int64{1}, func(e *encoder) { e.number(tensorInt32s, 1) })))
	for _, path := range sharedModels(f, "cases") {
		data, _ := os.ReadFile(path)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data)
		if err != nil {
			refused(t, err, "")
			return
		}
		again, err := Decode(encode(t, m))
		if must(t, err); !bytes.Equal(encode(t, again), encode(t, m)) {
			t.Error("a second round trip changes the model")
		}
	})
}
