package feed

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// port takes dimensions as "batch,3,?".
func port(name string, typ tensor.Type, dims string) graph.Port {
	p := graph.Port{Name: name, Type: typ, Shape: graph.Shape{}}
	for d := range strings.FieldsFuncSeq(dims, func(r rune) bool { return r == ',' }) {
		if n, err := strconv.ParseInt(d, 10, 64); err == nil {
			p.Shape = append(p.Shape, graph.Fixed(n))
		} else {
			p.Shape = append(p.Shape, graph.Symbol(d))
		}
	}
	return p
}

func floats(name, dims string) graph.Port { return port(name, tensor.Float32, dims) }
func ints(name, dims string) graph.Port   { return port(name, tensor.Int64, dims) }

func model(inputs ...graph.Port) *graph.Model {
	return &graph.Model{Graph: &graph.Graph{Inputs: inputs}}
}

func plan(t *testing.T, m *graph.Model, options Options, accepts func(Feed) bool) (*Plan, error) {
	p, err := New(m, options)
	if err != nil {
		return nil, err
	}
	return p.Plan(t.Context(), func(f Feed) error {
		if accepts != nil && !accepts(f) {
			return errors.New("no good")
		}
		return nil
	})
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an input error that says %q", err, want)
	}
}

func TestTimingSizes(t *testing.T) {
	image := model(floats("x", "?,3,?,?"))
	text := model(ints("ids", "b,n"), ints("mask", "b,n"))
	for _, c := range []struct {
		m       *graph.Model
		shapes  []string
		accepts func(Feed) bool
		want    string
	}{
		{model(floats("x", "1,4")), nil, nil, "x=1x4"},
		{image, nil, nil, "x=1x3x224x224; x=2x3x160x192"},
		{image, nil, func(f Feed) bool { return f["x"].Dims[0] == 1 }, "x=1x3x224x224; x=1x3x160x192"},
		{image, nil, func(f Feed) bool { return f["x"].Dims[2] == 48 }, "x=1x3x48x320; x=2x3x48x256"},
		{image, nil, func(f Feed) bool { return f["x"].Len() == 3*224*224 }, "x=1x3x224x224"},
		{image, []string{"1x3x640x640"}, nil, "x=1x3x640x640; x=2x3x480x544"},
		{image, []string{"x=(1, 3, 8, 8)", "x=4X3X8X8", "[2,3,9,9]"}, nil, "x=1x3x8x8; x=4x3x8x8; x=2x3x9x9"},
		{model(floats("x", "N,?,?,3")), nil, nil, "x=1x224x224x3; x=2x160x192x3"},
		{model(floats("x", "None,3,None,None")), nil, nil, "x=1x3x224x224; x=2x3x160x192"},
		{model(floats("a=b:0", "?"), ints("k", "")), []string{"a=b:0=5", "k=", "a=b:0=7"}, nil, "a=b:0=5 k=scalar; a=b:0=7 k=scalar"},
		{text, nil, nil, "ids=1x128 mask=1x128; ids=2x77 mask=2x77"},
		{text, []string{"ids=4x16", "mask=4x16", "ids=1x9"}, nil, "ids=4x16 mask=4x16; ids=1x9 mask=1x9"},
		{model(floats("a", "s0"), floats("b", "2*s0 + 1")), []string{"a=3", "a=4"}, nil, "a=3 b=7; a=4 b=9"},
		{
			model(ints("ids", "batch,seq"), floats("past.0.key", "batch,2,past_seq,4"), ints("mask", "batch,past_seq + 1")), nil, nil,
			"ids=1x128 past.0.key=1x2x32x4 mask=1x160; ids=2x77 past.0.key=2x2x19x4 mask=2x96",
		},
		{model(graph.Port{Name: "x", Type: tensor.Float32}), nil, func(f Feed) bool { return f["x"].Rank() == 4 }, "x=1x3x224x224; x=2x3x160x192"},
	} {
		p, err := plan(t, c.m, Options{Shapes: c.shapes}, c.accepts)
		if err != nil {
			t.Errorf("%s: %v", c.want, err)
			continue
		}
		var got []string
		for _, timing := range p.Timing {
			got = append(got, timing.Sizes)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestBadShapes(t *testing.T) {
	m := model(floats("x", "batch,3,?"), floats("y", "batch"))
	for flag, want := range map[string]string{
		"z=1":                       `no input "z"; the model's inputs are "x" (float32, batch x 3 x ?), "y"`,
		"1x3x4":                     "names no input",
		"x=1x3":                     "has 3 dimensions, not 2",
		"x=1x4x4":                   "fixed at 3, not 4",
		"x=1x3xW":                   `"W" is not a size`,
		"y=-1":                      "is not a size",
		"y=0":                       "nothing to compute",
		"x=4000000000x3x4000000000": "the limit is 2 GiB",
		"y=99999999999999999999":    "absurdly large",
		"x=1x3x13":                  "does not run at x=1x3x13 y=1: no good",
	} {
		_, err := plan(t, m, Options{Shapes: []string{flag}}, func(f Feed) bool { return f["x"].Dims[2] != 13 })
		refused(t, err, want)
	}
	for _, shapes := range [][]string{nil, {"y=2"}} {
		_, err := plan(t, m, Options{Shapes: shapes}, func(Feed) bool { return false })
		if !errors.Is(err, ErrUnrunnable) || errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "no good") {
			t.Errorf("got %v", err)
		}
	}
}

func TestEachSwitchSettingGetsItsOwnSize(t *testing.T) {
	m := model(floats("input", "?,?"), floats("state", "2,?,128"), ints("sr", ""))
	m.Graph.Initializers = []graph.Initializer{{Name: "k", Tensor: tensor.Scalar(tensor.Int64, 16000)}}
	m.Graph.Nodes = []*graph.Node{{Op: "Equal", Inputs: []string{"sr", "k"}, Outputs: []string{"c"}}, {Op: "If", Inputs: []string{"c"}}}
	accepts := func(f Feed) bool {
		return f["input"].Dims[0] == f["state"].Dims[1] && f["input"].Dims[1] == f["sr"].Int(0)*36/1000
	}
	p, err := plan(t, m, Options{}, accepts)
	if err != nil {
		t.Fatal(err)
	}
	slow := slices.IndexFunc(p.Checks, func(c Case) bool { return c.Feed()["sr"].Int(0) == 8000 && accepts(c.Feed()) })
	if len(p.Timing) != 2 || p.Timing[0].Feed()["sr"].Int(0) != 16000 || slow < 0 {
		t.Errorf("got %+v", p)
	}
}

func TestValuesSuitTheirConsumers(t *testing.T) {
	m := model(ints("ids", "b,n"), ints("attention_mask", "b,n"), ints("token_type_ids", "b,n"), ints("lengths", "b"),
		port("city", tensor.String, "b,1"), floats("scales", "3"), floats("x", "b,64"))
	m.Graph.Initializers = []graph.Initializer{{Name: "table", Tensor: tensor.Zeros(tensor.Float32, 50, 2)}}
	m.Graph.Nodes = []*graph.Node{
		{Op: "Cast", Inputs: []string{"ids"}, Outputs: []string{"narrow"}},
		{Op: "Gather", Inputs: []string{"table", "narrow"}},
		{Op: "OneHotEncoder", Domain: "ai.onnx.ml", Inputs: []string{"city"}, Attrs: []graph.Attr{{Name: "cats_strings", Strings: []string{"Oslo", "Lima"}}}},
	}
	p, err := plan(t, m, Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[[16]byte]bool{}
	for _, c := range p.Checks {
		f := c.Feed()
		ids, mask := f["ids"].Ints(), f["attention_mask"].Ints()
		if slices.Max(ids) > 49 || slices.Max(ids) < 25 || slices.Min(ids) < 0 || slices.Max(f["token_type_ids"].Ints()) > 1 ||
			slices.Contains(mask[:f["ids"].Dims[1]/2], 0) || slices.Max(f["lengths"].Ints()) != f["ids"].Dims[1] ||
			len(f["city"].Strings[0]) != 4 || !f["scales"].All(func(v float64) bool { return v > 0.5 && v < 1.5 }) {
			t.Errorf("%s at %s has unsuitable values", c.Label, c.Sizes)
		}
		if c.Feed()["ids"].Digest() != f["ids"].Digest() {
			t.Errorf("%s is not reproducible", c.Label)
		}
		seen[f["x"].Digest()] = true
	}
	if len(seen) < 8 {
		t.Errorf("only %d distinct inputs", len(seen))
	}
}
