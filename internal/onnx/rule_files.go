package onnx

import (
	"context"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
	"github.com/burnish-rl/burnish/internal/onnx/rulefile"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
)

// NoOp is the name of the action that ends an episode, which no rule may have.
const NoOp = "no-op"

// ShippedRules returns the written rules, with or without the generated ones.
func ShippedRules(generated bool) []rewrite.Rule {
	if generated {
		return rules.All()
	}
	return rules.Written()
}

// VerifyRules reads and verifies a user's rule files. The entries say which rules are refused.
func VerifyRules(ctx context.Context, paths []string, o rulefile.Options) ([]rulefile.Entry, error) {
	entries, err := rulefile.Read(paths...)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	// `burnish rules NAME` could not show a rule that has the name of a command.
	o.Taken = map[string]string{rewrite.InlineFunctions: "", rewrite.RemoveUnused: "", CleanUp.Name: "", NoOp: "", "verify": "", "generate": ""}
	for _, r := range rules.Written() {
		o.Taken[r.Name] = ""
	}
	for _, r := range rules.Generated() {
		o.Taken[r.Name] = r.Doc
	}
	return entries, rulefile.Verify(ctx, entries, o)
}

// UsersRules returns the rules of a user's files, each once, as moves that may
// follow those of a table. Unless all are verified, the error lists those that are not.
func UsersRules(ctx context.Context, table []rewrite.Rule, paths []string, o rulefile.Options) ([]rewrite.Rule, error) {
	entries, err := VerifyRules(ctx, paths, o)
	if err == nil {
		err = rulefile.Refusal(entries)
	}
	if err != nil {
		return nil, err
	}
	var own []rewrite.Rule
	for _, e := range entries {
		named := func(r rewrite.Rule) bool { return r.Name == e.Law.Name }
		if !slices.ContainsFunc(table, named) && !slices.ContainsFunc(own, named) {
			own = append(own, rulecheck.Rule(e.Law))
		}
	}
	return own, nil
}
