package rewrite_test

import (
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

var malformedRules = map[string]string{
	"(Relu ?x) => ?x":                        "write it as",
	"r: (Relu ?x)":                           "write it as",
	"r: => ?x":                               "ends too early",
	"r: (Relu ?x => ?x":                      "ends too early",
	"r: (Relu ?x)) => ?x":                    "follows the end",
	"r: ?x => ?x":                            "must start with an operator",
	"r: (relu ?x) => ?x":                     "is no operator",
	"r: () => 1":                             "is no operator",
	"r: (Relu x) => 1":                       "is no variable",
	"r: (Relu ?x:big) => ?x":                 "is no variable",
	"r: (Add ?x NaN) => ?x":                  "is no variable",
	"r: (Concat ... ?x) => ?x":               "must be the last",
	"r: (Relu ?x) => ?y":                     "has no ?y",
	"r: (Relu ?x) => (Neg:n ?x)":             "has no label n",
	"r: (Relu ?x) => (Neg _)":                "stand for nothing",
	"r: (Relu ?x) => (Neg|Abs ?x)":           "needs the label",
	"r:" + strings.Repeat("(A", 99) + "=> 1": "more than 64 terms",
}

func TestMalformedRules(t *testing.T) {
	for line, want := range malformedRules {
		if _, err := rewrite.ParseRule(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

// subject is Mul(0.5, Add(Transpose(x), w)), and Sub(x, x) beside it.
func subject() *build.Sketch {
	s := build.NewSketch(17, 1)
	x := s.Input(2, 3, 3)
	s.Output(s.Op("Mul", s.Scalar(tensor.Float32, 0.5), s.Op("Add", s.Transpose(x, 0, 2, 1), s.Weight(3))), s.Op("Sub", x, x))
	return s
}

func TestMatching(t *testing.T) {
	m := subject().Model()
	for pattern, want := range map[string]int{
		"(* ...)":                       4,
		"(Add|Sub ?a ?b)":               2,
		"(Add|Sub ?a ?a)":               1,
		"(Add ?a)":                      0,
		"(Add ?a ?b ?c)":                0,
		"(Add ?a ?b ?c:const?)":         1,
		"(Add ?w:const _)":              1,
		"(Add _ ?w:scalar)":             0,
		"(Mul (Add ...) 0.5)":           1,
		"(Mul _ 0.51)":                  0,
		"(Add (Transpose:swap ?x) _)":   1,
		"(Mul|Add:f (Mul|Add:f ...) _)": 0,
		"(Mul|Add:f (Mul|Add:g ...) _)": 1,
	} {
		rule := rewrite.Rule{Name: "r", Class: rewrite.Portable, Pattern: rewrite.MustParse(pattern)}
		offers, err := rewrite.NewEngine(m, []rewrite.Rule{rule}).Offers(t.Context(), m)
		if err != nil || len(offers) != want {
			t.Errorf("%s: got %d matches and %v, want %d", pattern, len(offers), err, want)
		}
	}
}

// Whatever parses can be printed and parsed again, and matched without a panic.
func FuzzParseRule(f *testing.F) {
	for line := range malformedRules {
		f.Add(line)
	}
	for line := range malformedLaws {
		f.Add(line)
	}
	f.Add("t: (Transpose:swap (MatMul ?a ?b)) => (MatMul (Transpose:swap ?b) (Transpose:swap ?a))")
	f.Add("m: (Mul|Add:f (* ?x ...) 0.5 ?c:const?) => (Mul:f ?x 2)")
	m := subject().Model()
	f.Fuzz(func(t *testing.T, line string) {
		rule, err := rewrite.ParseRule(line)
		if err != nil {
			return
		}
		if _, err := rewrite.ParseRule(rule.Name + ": " + rule.Doc); err != nil {
			t.Fatal(err)
		}
		rule.Class = rewrite.Portable
		engine := rewrite.NewEngine(m, []rewrite.Rule{rule})
		engine.Strict = true
		if _, err := engine.Offers(t.Context(), m); err != nil {
			t.Fatal(err)
		}
	})
}
