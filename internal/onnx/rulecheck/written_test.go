package rulecheck_test

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
)

// The written rules that are one line, over operators that the verifier knows, pass it.
func TestWrittenLines(t *testing.T) {
	var passed []string
	for _, rule := range rules.Written() {
		if law, err := rewrite.ParseLaw(rule.Name + ": " + rule.Doc); err == nil {
			if _, err := rulecheck.Exact(law, 300); err != nil {
				t.Errorf("%s: %v", law, err)
			}
			passed = append(passed, rule.Name)
		}
	}
	if t.Log(passed); len(passed) < 3 {
		t.Errorf("only %v were checked", passed)
	}
}
