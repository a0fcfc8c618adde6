package rulecheck

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

var (
	word     = regexp.MustCompile(`\??[A-Za-z]\w*|\d+(\.\d+)?`)
	between  = regexp.MustCompile(`, ([a-z][a-z.])`)
	variable = regexp.MustCompile(`\?\w+`)

	lookalikes = map[string]string{
		"Add": "Sub", "Sub": "Add", "Mul": "Div", "Div": "Mul", "Max": "Min", "Min": "Max", "Or": "And", "Sum": "Max",
		"Neg": "Identity", "Relu": "Abs", "Abs": "Relu", "Exp": "Softplus", "Sigmoid": "Tanh", "Cos": "Sin", "Greater": "Less",
		"MatMul": "Mul", "ReduceMax": "ReduceMin", "ReduceSum": "ReduceMean", "GlobalAveragePool": "GlobalMaxPool",
	}
)

// mutants changes a law in one place: an operator, a variable or a number of
// its replacement, or a condition, which is dropped.
func mutants(law *rewrite.Law) (lines []string) {
	left, right, _ := strings.Cut(law.String(), " => ")
	right, conditions, _ := strings.Cut(right, " if ")
	add := func(right, conditions string) {
		lines = append(lines, strings.TrimSuffix(left+" => "+right+" if "+conditions, " if "))
	}
	for _, at := range word.FindAllStringIndex(right, -1) {
		old := right[at[0]:at[1]]
		others := []string{lookalikes[old]}
		if old[0] == '?' {
			others = slices.Compact(slices.Sorted(slices.Values(variable.FindAllString(left, -1))))
		} else if old[0] <= '9' {
			others = []string{old + "1"}
		}
		for _, other := range others {
			if other != "" && other != old {
				add(right[:at[0]]+other+right[at[1]:], conditions)
			}
		}
	}
	// Within a condition, no comma is followed by a space and a word of more than one letter.
	parts := strings.Split(between.ReplaceAllString(conditions, ";$1"), ";")
	for i := range parts {
		if conditions != "" {
			add(right, strings.Join(slices.Delete(slices.Clone(parts), i, i+1), ", "))
		}
	}
	return lines
}

// harmless lists the mutants that are still true.
var harmless = []string{"wide-layer: (MatMul (Neg ?x) ?w:const) => (MatMul ?x (Neg ?w))"}

func TestMutantsAreRejected(t *testing.T) {
	all, _ := laws(t, "true.rules")
	killed := 0
	for _, law := range all {
		for _, line := range mutants(law) {
			mutant, err := rewrite.ParseLaw(line)
			if err != nil || slices.Contains(harmless, line) {
				continue
			}
			if _, err = Exact(mutant, 0); !errors.As(err, new(*Counterexample)) {
				t.Errorf("%s: got %v, want a counterexample", line, err)
			}
			killed++
		}
	}
	if t.Logf("%d mutants", killed); killed < 200 {
		t.Errorf("only %d mutants are well formed", killed)
	}
}
