package rulegen

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func pruned(t *testing.T, operators ...string) (paired, kept map[string]candidate) {
	t.Helper()
	symbols, err := alphabet(operators)
	if err != nil {
		t.Fatal(err)
	}
	c, err := enumerate(t.Context(), symbols, DefaultSize)
	if err != nil {
		t.Fatal(err)
	}
	byBody := func(candidates []candidate, err error) map[string]candidate {
		if err != nil {
			t.Fatal(err)
		}
		bodies := map[string]candidate{}
		for _, c := range candidates {
			for _, e := range c.directions() {
				if other, seen := bodies[e.String()]; seen && other.key != c.key {
					t.Errorf("%s is kept twice", e)
				}
				bodies[e.String()] = candidate{equation: e, key: c.key}
			}
		}
		return bodies
	}
	candidates, err := c.pairs(t.Context(), &Counts{})
	paired = byBody(candidates, err)
	return paired, byBody(independent(t.Context(), candidates))
}

func TestPruning(t *testing.T) {
	paired, kept := pruned(t, "Add", "Mul", "Neg", "MatMul")
	const common, consequence, law = "common", "consequence", "law"
	for body, want := range map[string]string{
		"(Add (Add ?a ?b) ?c) => (Add (Add ?a ?c) ?b)":                         law,
		"(Add (Mul ?a ?b) (Mul ?a ?c)) => (Mul (Add ?b ?c) ?a)":                law,
		"(MatMul (MatMul ?a ?b) ?c) => (MatMul ?a (MatMul ?b ?c))":             law,
		"(Neg (Add (Add ?a ?b) ?c)) => (Neg (Add (Add ?a ?c) ?b))":             common, // at the output
		"(MatMul (MatMul (Neg ?a) ?b) ?c) => (MatMul (Neg ?a) (MatMul ?b ?c))": common, // at the inputs
		"(MatMul (MatMul (Neg ?a) ?b) ?c) => (Neg (MatMul (MatMul ?a ?b) ?c))": consequence,
	} {
		got := common
		if _, ok := kept[body]; ok {
			got = law
		} else if _, ok := paired[body]; ok {
			got = consequence
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestWeakestConditions(t *testing.T) {
	_, kept := pruned(t, "Mul", "Add", "GlobalAveragePool")
	for body, want := range map[string]string{
		"(Add (Mul ?a ?b) (Mul ?a ?c)) => (Mul (Add ?b ?c) ?a)": "",
		// It was found with a scalar, and holds of a gate of one value for each channel.
		"(GlobalAveragePool:g (Mul ?a ?b)) => (Mul (GlobalAveragePool:g ?a) ?b)": " if flat(?b, g), rank(?b) <= rank(?a)",
	} {
		e := kept[body].equation
		law, err := weakest("r", body, e.facts(e.spelling()))
		if err != nil || law.String() != "r: "+body+want {
			t.Errorf("got %v, %v; want %s%s", law, err, body, want)
		}
	}
	if law, err := weakest("r", "(Sub ?a ?b) => (Sub ?b ?a)", []condition{{"shape(?a) = shape(?b)", fair}}); !errors.Is(err, errNoConditions) {
		t.Errorf("a false rule gave %v, %v", law, err)
	}
}

// Fewer operators give a part of the shipped set, to the letter. So a change that alters a name or a condition shows here.
func TestShippedRulesAreWhatTheGeneratorWrites(t *testing.T) {
	r, err := Generate(t.Context(), orttest.Runtime(t), Options{Operators: []string{"Neg", "Mul", "GlobalAveragePool"}, Size: 2})
	if err != nil {
		t.Fatal(err)
	}
	var shipped []string
	for _, rule := range rules.Generated() {
		shipped = append(shipped, rule.Name+": "+rule.Doc)
	}
	for _, law := range slices.Concat(r.fresh, r.known) {
		if !slices.Contains(shipped, law.String()) {
			t.Errorf("run `make rules`, since this is not shipped: %s", law)
		}
	}
	if c := r.Counts; c.New < 3 || c.Unwritten >= c.Paying || strings.Contains(string(r.Text()), "(Neg (Neg") {
		t.Errorf("want some new rules, and none that is written; got %+v\n%s", c, r.Text())
	}
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := Options{Operators: []string{"Add", "Mul"}, Size: DefaultSize, Progress: func(int, int) { cancel() }}
	if r, err := Generate(ctx, orttest.Runtime(t), o); r != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", r, err)
	}
}
