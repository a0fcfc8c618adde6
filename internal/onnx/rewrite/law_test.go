package rewrite_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/target"
)

var malformedLaws = map[string]string{
	"my rule: (Relu ?x) => ?x":                          "no name for a rule",
	"r: (* ?x) => ?x":                                   "match more than can be verified",
	"r: (Concat ?x ...) => ?x":                          "match more than can be verified",
	"r: (Matmul ?x ?y) => ?x":                           `the nearest is "MatMul"`,
	"r: (Add ?x) => ?x":                                 "at least 2 inputs",
	"r: (Reshape ?x ?s) => ?x":                          "go in braces",
	"r: (Relu{axis=1} ?x) => ?x":                        "has no attribute axis",
	"r: (Concat{axis=1 ?x) => ?x":                       "a } is missing",
	"r: (Concat{axis} ?x) => ?x":                        `"=" is missing`,
	"r: (Concat{} ?x) => ?x":                            "a name",
	"r: (Concat{axis=1,axis=2} ?x) => ?x":               "given twice",
	"r: (Concat{axis=dim(?y,0)} ?x) => ?x":              "has no ?y",
	"r: (Transpose:swap{perm=[1,0]} ?x) => ?x":          "already says",
	"r: (ReduceMean:r ?x) => (ReduceSum:r ?x)":          "{axes=r.axes}",
	"r: (Not (Relu ?x)) => ?x":                          "where a bool must stand",
	"r: (Less ?x ?y) => ?x":                             "both as a bool and as a number",
	"r: (Less ?x ?y) => 0":                              "where a bool must",
	"r: (Not|Neg ?x) => ?x":                             "where a bool must stand",
	"r: (Mul ?x 1e39) => ?x":                            "beyond the range",
	"r: (Relu ?x) => ?x if":                             "missing at the end",
	"r: (Relu ?x) => ?x if rank(?x)":                    "one of = != <",
	"r: (Relu ?x) => ?x if rank(x) = 1":                 "a variable",
	"r: (Relu ?x) => ?x if rank(?x) = 1 2":              "a comma",
	"r: (Relu ?x) => ?x if width(?x) = 1":               "one of rank, dim",
	"r: (Relu ?x) => ?x if c.axis = 1":                  "has no label c",
	"r: (Relu:c ?x) => ?x if c.axis = 1":                "has no attribute axis",
	"r: (Relu ?x) => ?x if shape(?x) = [1":              `"]"`,
	"r: (Relu ?x) => ?x if " + strings.Repeat("(", 2e3): "too long",
}

func TestMalformedLaws(t *testing.T) {
	for line, want := range malformedLaws {
		if _, err := rewrite.ParseLaw(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", line, err, want)
		}
	}
}

// applyLaw returns nil when the law does not fire.
func applyLaw(t *testing.T, body string, s *build.Sketch) *graph.Model {
	t.Helper()
	law, err := rewrite.ParseLaw("r: " + body)
	if err != nil {
		t.Fatal(err)
	}
	m := s.Model()
	engine := rewrite.NewEngine(m, []rewrite.Rule{law.Rule()})
	engine.Strict = true
	offers, _ := engine.Offers(t.Context(), m)
	after, _, err := engine.Apply(t.Context(), m, target.Move{Name: "r"})
	if err != nil && !errors.Is(err, target.ErrNotApplicable) || (len(offers) > 0) != (err == nil) {
		t.Fatalf("%s: %d offers, and %v", body, len(offers), err)
	}
	return after
}

func TestConditionsMustBeProved(t *testing.T) {
	n, other := graph.Symbol("n"), graph.Symbol("m")
	s := build.NewSketch(17, 1)
	a := s.NamedInput("a", tensor.Float32, graph.Shape{n, other, graph.Fixed(4)})
	b := s.NamedInput("b", tensor.Float32, graph.Shape{n, graph.Fixed(1), graph.Fixed(4)})
	s.Output(s.Reduce("ReduceSum", s.Op("Sub", a, b), true, -2))
	for condition, want := range map[string]bool{
		"rank(?a) = 3 and rank(?b) == rank(?a)": true,
		"rank(?a) > 3":                          false,
		"dim(?a,0) = dim(?b,0)":                 true,
		"dim(?a,0) = dim(?a,1)":                 false,
		"dim(?a,0) != dim(?a,1)":                false,
		"dim(?a,1) != 1":                        false,
		"dim(?a,0) >= 1":                        false,
		"dim(?a,-1) = 2*(3-1)":                  true,
		"dim(?a,-4) = 1":                        true,
		"dim(?a,3) = 1":                         false,
		"dim(?b,r.axes) = 1":                    true,
		"size(?b) = 4*dim(?a,0)":                true,
		"shape(?a) = shape(?b)":                 false,
		"shape(?a) != shape(?b)":                false,
		"shape(?a) != [1,2]":                    true,
		"shape(?b) = [dim(?a,0),1,4]":           true,
		"within(?b, ?a)":                        true,
		"within(?a, ?b)":                        false,
		"flat(?b, r)":                           true,
		"flat(?a, r)":                           false,
		"apart(r, r)":                           false,
		"r.axes = [1], r.axes = -2":             true,
		"r.keepdims = 0":                        false,
	} {
		if got := applyLaw(t, "(ReduceSum:r (Sub ?a ?b)) => (Neg (ReduceSum:r (Sub ?b ?a))) if "+condition, s) != nil; got != want {
			t.Errorf("%s: fired is %v", condition, got)
		}
	}
}

func TestLawsKeepToTheVerifiedDomain(t *testing.T) {
	const law = "(Neg (Abs|MaxPool|Reshape|Pad|Softmax:f ?x)) => (Sub 0 (Abs|MaxPool|Reshape|Pad|Softmax:f ?x))"
	type value = build.Value
	pool := func(attr graph.Attr) func(*build.Sketch) value {
		return func(s *build.Sketch) value {
			return s.OpWith("MaxPool", build.Attrs{graph.Ints("kernel_shape", 2), graph.Ints("strides", 2), attr}, s.Input(1, 2, 5))
		}
	}
	for name, c := range map[string]struct {
		fires bool
		inner func(*build.Sketch) value
	}{
		"float32":      {true, func(s *build.Sketch) value { return s.Op("Abs", s.Input(-1, 2)) }},
		"int64":        {false, func(s *build.Sketch) value { return s.Op("Abs", s.TypedInput(tensor.Int64, 2)) }},
		"float16":      {false, func(s *build.Sketch) value { return s.Op("Abs", s.TypedInput(tensor.Float16, 2)) }},
		"rank 6":       {false, func(s *build.Sketch) value { return s.Op("Abs", s.Input(1, 1, 1, 1, 1, 2)) }},
		"unknown rank": {false, func(s *build.Sketch) value { return s.Op("Abs", s.NamedInput("x", tensor.Float32, nil)) }},
		"empty":        {false, func(s *build.Sketch) value { return s.Op("Abs", s.Input(2, 0)) }},
		"auto_pad":     {true, pool(graph.Str("auto_pad", "SAME_UPPER"))},
		"ceil_mode":    {false, pool(graph.Int("ceil_mode", 1))},
		"dilated pool": {false, pool(graph.Ints("dilations", 2))},
		"unknown":      {false, pool(graph.Int("novelty", 1))},
		"fixed shape":  {true, func(s *build.Sketch) value { return s.Reshape(s.Input(2, 3), -1) }},
		"given shape":  {false, func(s *build.Sketch) value { return s.Op("Reshape", s.Input(2, 3), s.TypedInput(tensor.Int64, 1)) }},
		"cropping pad": {false, func(s *build.Sketch) value { return s.Pad(s.Input(3), -1, 0) }},
		"reflection": {false, func(s *build.Sketch) value {
			return s.OpWith("Pad", build.Attrs{graph.Str("mode", "reflect")}, s.Input(3), s.Ints(1, 1))
		}},
		"softmax of the last axis": {true, func(s *build.Sketch) value { return s.Op("Softmax", s.Input(2, 3)) }},
		"softmax of two axes":      {false, func(s *build.Sketch) value { return s.Op("Softmax", s.Input(2, 3, 4)) }},
	} {
		s := build.NewSketch(11, 1)
		s.Output(s.Op("Neg", c.inner(s)))
		if got := applyLaw(t, law, s) != nil; got != c.fires {
			t.Errorf("%s: fired is %v", name, got)
		}
	}
}

func TestLawsSpellForTheModelsOpset(t *testing.T) {
	for opset, inputs := range map[int64]int{11: 1, 18: 2} {
		s := build.NewSketch(opset, 1)
		s.Output(s.Op("GlobalAveragePool", s.Input(1, 2, 3, 4)))
		after := applyLaw(t, "(GlobalAveragePool ?x) => (ReduceMean{axes=[-2,-1]} ?x) if rank(?x) = 4", s)
		if n := after.Graph.Nodes[0]; n.Op != "ReduceMean" || len(n.Inputs) != inputs {
			t.Errorf("opset %d: got %+v", opset, n)
		}
		if fired := applyLaw(t, "(GlobalAveragePool ?x) => (HardSwish (GlobalMaxPool ?x))", s) != nil; fired != (opset >= 14) {
			t.Errorf("opset %d: a HardSwish was written: %v", opset, fired)
		}
	}
}
