package generated

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestMain(m *testing.M) { orttest.Main(m) }

// The generator checks each rule on far more shapes, and every one on the runtime, as `make rules` does again.
func TestEveryRuleVerifies(t *testing.T) {
	const draws, oneIn = 40, 16
	runtime := orttest.Runtime(t)
	for i, law := range laws(text) {
		_, err := rulecheck.Exact(law, draws)
		if err == nil && i%oneIn == 0 {
			_, err = rulecheck.Runtime(t.Context(), runtime, law)
		}
		if err != nil {
			t.Errorf("%s: %v", law, err)
		}
	}
}

// spellings lists a term in every order of its commutative operands, without labels.
func spellings(t *rewrite.Term) []string {
	if t.Kind == rewrite.VarTerm && t.Name == "bias" {
		return []string{""}
	} else if t.Kind == rewrite.VarTerm {
		return []string{" ?" + t.Name}
	}
	head := strings.Join(t.Ops, "|")
	if t.Name == "swap" {
		head += ":swap"
	}
	for _, stated := range t.Stated {
		head += strconv.Itoa(int(stated.Value.Number))
	}
	orders := [][]*rewrite.Term{t.Args}
	if rewrite.Commutes(t.Ops[0]) {
		orders = append(orders, []*rewrite.Term{t.Args[1], t.Args[0]})
	}
	var all []string
	for _, args := range orders {
		texts := []string{"(" + head}
		for _, arg := range args {
			var longer []string
			for _, start := range texts {
				for _, s := range spellings(arg) {
					longer = append(longer, start+s)
				}
			}
			texts = longer
		}
		for _, s := range texts {
			all = append(all, s+")")
		}
	}
	return all
}

var (
	variable = regexp.MustCompile(`\?\w+`)
	digestOf = regexp.MustCompile(`-([0-9a-f]{4})(-back)?(-biased)?$`)
)

// canonical is the same for two rules that differ only in names and commutation.
func canonical(left, right *rewrite.Term) string {
	var texts []string
	for _, l := range spellings(left) {
		for _, r := range spellings(right) {
			var names []string
			texts = append(texts, variable.ReplaceAllStringFunc(l+"="+r, func(name string) string {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
				return strconv.Itoa(slices.Index(names, name))
			}))
		}
	}
	return slices.Min(texts)
}

func TestRulesAreDistinct(t *testing.T) {
	const floor = 130
	fresh, _, found := bytes.Cut(text, []byte("# These widen or invert a written rule."))
	if !found {
		t.Fatal("the file does not set apart the rules that resemble written ones")
	}
	names, bodies, equivalences := map[string]bool{}, map[string]string{}, map[string]bool{}
	for _, law := range laws(text) {
		body := canonical(law.Pattern, law.Replacement)
		if names[law.Name] || bodies[body] != "" {
			t.Errorf("%s repeats a name, or the rule %s", law, bodies[body])
		}
		if slices.Contains(spellings(law.Pattern), spellings(law.Replacement)[0]) {
			t.Errorf("%s only commutes", law)
		}
		names[law.Name], bodies[body] = true, law.Name
	}
	// A rule is of an earlier one's equivalence if it is its inverse, or if its name says so.
	count := 0
	for _, law := range laws(fresh) {
		body, digest := min(canonical(law.Pattern, law.Replacement), canonical(law.Replacement, law.Pattern)), digestOf.FindStringSubmatch(law.Name)[1]
		if !equivalences[body] && !equivalences[digest] {
			count++
		}
		equivalences[body], equivalences[digest] = true, true
	}
	if t.Logf("%d rules, %d new equivalences", len(names), count); count < floor {
		t.Errorf("want at least %d", floor)
	}
}

func TestOnlySavingsAreOffered(t *testing.T) {
	const scaleFirst, poolFirst = "r: (GlobalAveragePool (Mul ?a ?b)) => (Mul (GlobalAveragePool ?a) ?b)", "r: (MaxPool:q (Relu ?a)) => (Relu (MaxPool:q ?a))"
	const regroup = "r: (Mul (Mul ?a ?b) ?c) => (Mul ?a (Mul ?b ?c))"
	image := func(s *build.Sketch) build.Value { return s.Input(-1, 8, 32, 32) }
	conv := func(s *build.Sketch) build.Value { return s.Conv(image(s), s.Weight(8, 8, 1, 1), s.Weight(8)) }
	scaled := func(source func(*build.Sketch) build.Value) func(*build.Sketch) build.Value {
		return func(s *build.Sketch) build.Value {
			return s.Op("GlobalAveragePool", s.Op("Mul", source(s), s.Scalar(tensor.Float32, 3)))
		}
	}
	pooled := func(source func(*build.Sketch) build.Value) func(*build.Sketch) build.Value {
		return func(s *build.Sketch) build.Value {
			return s.OpWith("MaxPool", build.Attrs{graph.Ints("kernel_shape", 2, 2), graph.Ints("strides", 2, 2)}, s.Op("Relu", source(s)))
		}
	}
	product := func(factor func(*build.Sketch) build.Value) func(*build.Sketch) build.Value {
		return func(s *build.Sketch) build.Value { return s.Op("Mul", s.Op("Mul", image(s), factor(s)), factor(s)) }
	}
	for name, c := range map[string]struct {
		line  string
		draw  func(*build.Sketch) build.Value
		wants bool
	}{
		"a scale moves to a smaller tensor": {scaleFirst, scaled(image), true},
		"a scale that folds into a Conv":    {scaleFirst, scaled(conv), false},
		"a Relu moves to a smaller tensor":  {poolFirst, pooled(image), true},
		"a Relu that is fused into a Conv":  {poolFirst, pooled(conv), false},
		"the small factor comes first": {regroup, func(s *build.Sketch) build.Value {
			return s.Op("Mul", s.Op("Mul", s.Input(8, 1, 1), image(s)), s.Input(8, 1, 1))
		}, true},
		"three factors of one size":          {regroup, product(image), false},
		"two small factors":                  {regroup, product(func(s *build.Sketch) build.Value { return s.Input(8, 1, 1) }), true},
		"two constants of the result's size": {regroup, product(func(s *build.Sketch) build.Value { return s.Weight(8, 32, 32) }), true},
	} {
		rule := laws([]byte(c.line))[0].Rule()
		s := build.NewSketch(17, 0)
		s.Output(c.draw(s))
		offers := func() int {
			list, err := rewrite.NewEngine(s.Model(), []rewrite.Rule{rule}).Offers(t.Context(), s.Model())
			if err != nil {
				t.Fatal(err)
			}
			return len(list)
		}
		if offers() != 1 {
			t.Errorf("%s: the rule does not match", name)
		}
		if rule = sparing(rule); (offers() == 1) != c.wants {
			t.Errorf("%s: offered is %v", name, !c.wants)
		}
	}
}

func TestArithmeticThatIsThereForItsRoundingStays(t *testing.T) {
	for name, c := range map[string]struct {
		draw  func(s *build.Sketch, x, y build.Value) build.Value
		stays bool
	}{
		"a plain cancellation": {func(s *build.Sketch, x, y build.Value) build.Value {
			return s.Op("Relu", s.Op("Sub", s.Op("Add", x, y), x))
		}, false},
		"rounding to whole numbers": {func(s *build.Sketch, x, y build.Value) build.Value {
			big := func(sign float64) build.Value { return s.Scalar(tensor.Float32, sign*3*(1<<22)) }
			return s.Op("Add", s.Op("Add", s.Op("Add", x, y), big(1)), big(-1))
		}, true},
		"what a sum lost": {func(s *build.Sketch, x, y build.Value) build.Value {
			return s.Op("Sub", s.Op("Sub", s.Op("Add", x, y), x), y)
		}, true},
	} {
		s := build.NewSketch(17, 0)
		s.Output(c.draw(s, s.Input(64, 64), s.Input(64, 64)))
		rules := slices.Clone(Rules())
		for i := range rules {
			rules[i].Promising = nil
		}
		offers, err := rewrite.NewEngine(s.Model(), rules).Offers(t.Context(), s.Model())
		if err != nil || (len(offers) == 0) != c.stays {
			t.Errorf("%s: the offers are %v, and the error %v", name, offers, err)
		}
	}
}
