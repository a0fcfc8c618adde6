package rulecheck

import (
	"errors"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/ruletest"
)

func TestWhatCannotBeVerifiedIsRefused(t *testing.T) {
	runtime := orttest.Runtime(t)
	for body, want := range map[string]string{
		"(Relu ?x) => ?x if rank(?x) = 2, rank(?x) = 3":                                   "no shapes were found",
		"(Relu ?x) => ?x if rank(?x) = 6":                                                 "no shapes were found",
		"(Sqrt (Sub (Neg (Abs ?x)) 1)) => ?x":                                             "undefined",
		"(Mul (Sqrt ?x) (Sqrt ?x)) => ?x":                                                 "cannot be proved",
		"(Slice{axes=0,starts=0,ends=99999,steps=1} ?x) => ?x":                            "write end",
		"(Slice:s ?x) => ?x if s.starts = 0, s.steps = 1, s.ends > 99999":                 "write end",
		"(GlobalMaxPool ?x) => (MaxPool{kernel_shape=9000,pads=8999} ?x) if rank(?x) = 5": "too large",
		"(Neg (Relu (Relu ?x))) => (Sub 1e9 (Add (Relu ?x) 1e9))":                         "not on ONNX Runtime",
		"(Relu (Relu ?x)) => (Relu (Div (Mul (Mul ?x 1e30) 1e30) (Mul 1e30 1e30)))":       "not on ONNX Runtime",
		"(Add ?a (Mul ?b ?c)) => (Add (Mul ?c ?b) ?a)":                                    "is its pattern again",
		"(Concat:c ?a ?b) => (Concat{axis=c.axis} ?a ?b)":                                 "is its pattern again",
		"(Sub ?a ?b) => (Neg (Sub ?b ?a))":                                                "contains its pattern",
		"(Mul ?x ?y) => (Mul (Mul ?x 1) ?y)":                                              "contains its pattern",
		"(Neg ?x) => (Transpose:swap (Neg (Transpose:swap ?x))) if rank(?x) = 2":          "contains its pattern",
	} {
		if _, err := Verify(t.Context(), runtime, parse(t, "r: "+body)); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestLawsThatEndOrReturnDoNotLoop(t *testing.T) {
	for _, body := range []string{
		"(Sub (Sub ?a ?b) ?c) => (Sub (Sub ?a ?c) ?b)",
		"(Neg ?x) => (Squeeze{axes=0} (Neg (Unsqueeze{axes=0} ?x))) if rank(?x) = 1",
		"(Relu ?x) => (Concat{axis=0} (Relu (Slice{axes=0,starts=0,ends=1} ?x)) (Relu (Slice{axes=0,starts=1,ends=end} ?x))) if dim(?x,0) > 1",
	} {
		if err := Loops(t.Context(), parse(t, "r: "+body)); err != nil {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestCounterexample(t *testing.T) {
	_, err := Verify(t.Context(), nil, parse(t, "r: (MaxPool:p (Neg ?x)) => (Neg (MaxPool:p ?x))"))
	c, ok := errors.AsType[*Counterexample](err)
	if !ok {
		t.Fatal(err)
	}
	want := `it is unsound: the results differ
    ?x           [[[1 -1]]], shape 1x1x2
    p            MaxPool{kernel_shape=[2],strides=[1],pads=[0,0]}
    pattern      [[[1]]], shape 1x1x1
    replacement  [[[-1]]], shape 1x1x1`
	if c.Error() != want {
		t.Errorf("got %v", c)
	}
	if !c.Meets("rank(?x) = 3, p.pads = 0") || c.Meets("p.kernel_shape = 1") || c.Meets("rank(?other) = 3") {
		t.Error("Meets does not describe the counterexample")
	}
}

func TestExamples(t *testing.T) {
	var rules []rewrite.Rule
	all, _ := laws(t, "true.rules")
	for _, law := range all {
		if law.Name == "hard-swish" {
			rules = append(rules, Rule(law))
		}
	}
	ruletest.Run(t, rules)
}

// Whatever parses gets a verdict, without a panic.
func FuzzExact(f *testing.F) {
	all, _ := laws(f, "true.rules")
	for _, law := range all {
		f.Add(law.String())
	}
	f.Fuzz(func(t *testing.T, line string) {
		law, err := rewrite.ParseLaw(line)
		if err != nil {
			return
		}
		if _, err = Exact(law, leastDraws); err != nil && (!errors.Is(err, ErrRefused) || err.Error() == "") {
			t.Fatal(err)
		}
	})
}
