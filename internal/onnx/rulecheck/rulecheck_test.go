package rulecheck

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func parse(t testing.TB, line string) *rewrite.Law {
	t.Helper()
	law, err := rewrite.ParseLaw(line)
	if err != nil {
		t.Fatal(err)
	}
	return law
}

// laws reads a file of testdata, with the comment on each line.
func laws(t testing.TB, name string) (laws []*rewrite.Law, comments []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if rule, comment, _ := strings.Cut(line, "#"); strings.TrimSpace(rule) != "" {
			laws, comments = append(laws, parse(t, rule)), append(comments, strings.TrimSpace(comment))
		}
	}
	return laws, comments
}

// ONNX Runtime is also the oracle for the exact evaluator here, so every operator must appear.
func TestTrueLawsPass(t *testing.T) {
	runtime, used := orttest.Runtime(t), map[string]bool{}
	all, _ := laws(t, "true.rules")
	for _, law := range all {
		t.Run(law.Name, func(t *testing.T) {
			if evidence, err := Exact(law, 200); err != nil || evidence.Shapes < 10 {
				t.Fatalf("%+v: %v", evidence, err)
			}
			if err := Loops(t.Context(), law); err != nil {
				t.Error(err)
			}
			if cases, err := Runtime(t.Context(), runtime, law); err != nil || cases < casesPerOpset {
				t.Errorf("%d cases on the runtime: %v", cases, err)
			}
		})
		for _, term := range terms(law) {
			for _, op := range term.Ops {
				used[op] = true
			}
		}
	}
	for _, op := range form.Operators() {
		if !used[op] {
			t.Errorf("no law uses %s", op)
		}
	}
}

func TestPlantedWrongLawsAreRejected(t *testing.T) {
	all, wants := laws(t, "wrong.rules")
	for i, law := range all {
		_, err := Exact(law, 0)
		c, ok := errors.AsType[*Counterexample](err)
		if !ok {
			t.Errorf("%s: got %v, want a counterexample", law.Name, err)
			continue
		}
		c = c.Shrink()
		if !strings.Contains(c.Error(), wants[i]) {
			t.Errorf("%s: want %q in: %v", law.Name, wants[i], c)
		}
		if c.draw.largest > 16 && !strings.HasPrefix(law.Name, "long-") {
			t.Errorf("%s: the counterexample is not small: %v", law.Name, c)
		}
	}
}

func TestLawsThatAreWrongOnlyInACornerAreRejected(t *testing.T) {
	for line, want := range map[string]string{
		"tied-sizes: (MatMul ?a (Concat:j ?b ?c)) => (Concat:j (MatMul ?a ?b) (MatMul ?a ?c)) if rank(?a) >= 2, within(?a, ?b)": "not valid",
		"wide-groups: (Conv:c (Neg ?x) ?w) => (Conv:c{group=1} ?x (Neg ?w)) if dim(?w,1) > 8":                                   "group=2",
		"scaled-notch: (Max (Abs (Sub (Mul ?x 3) 50)) 0.1) => (Abs (Sub (Mul ?x 3) 50))":                                        "results differ",
		"one-point: (Where (Equal (Mul ?x 7) 100) ?y ?x) => ?x if within(?y, ?x)":                                               "14.28571",
	} {
		_, err := Verify(t.Context(), orttest.Runtime(t), parse(t, line))
		if !errors.As(err, new(*Counterexample)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a counterexample with %q", line, err, want)
		}
	}
}
