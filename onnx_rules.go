package burnish

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulefile"
	"github.com/burnish-rl/burnish/target"
)

// loadRules verifies the user's rules, and gives the target its table.
func (r *modelRun) loadRules(forTarget *onnx.Options) (err error) {
	if forTarget.Rules == nil {
		forTarget.Rules = onnx.ShippedRules(!r.ONNX.NoGenerated)
	}
	r.own, err = onnx.UsersRules(r.caller, forTarget.Rules, r.ONNX.Rules, rulefile.Options{
		Library: r.ONNX.Library, Binary: r.Worker, Progress: func(int, int) { r.stage("verifying rules") },
	})
	forTarget.Rules = slices.Concat(forTarget.Rules, r.own)
	return err
}

// noteUnknownRules says which of a recipe's moves will be skipped for want of their rule.
func (r *modelRun) noteUnknownRules(replayed *recipe, table []rewrite.Rule) {
	if replayed == nil {
		return
	}
	var unknown []string
	for _, move := range replayed.Moves {
		known := slices.ContainsFunc(table, func(rule rewrite.Rule) bool { return rule.Name == move.Name })
		if !known && move.Name != onnx.CleanUp.Name && !slices.Contains(unknown, move.Name) {
			unknown = append(unknown, move.Name)
		}
	}
	if unknown != nil {
		r.notef("the recipe has moves of rules that are not loaded (%s); if they are your own, give their file with --rules", someNames(unknown))
	}
}

// noteIdleRules says which of the user's rules the search cannot begin with.
func (r *modelRun) noteIdleRules() {
	if len(r.own) == 0 {
		return
	}
	moves, err := onnx.EverySite{State: r.model.Baseline()}.Moves(r.caller)
	if err != nil {
		return // the search meets the same error
	}
	var idle []string
	for _, rule := range r.own {
		offered := slices.ContainsFunc(moves, func(m target.Move) bool { return m.Name == rule.Name })
		if !offered && !slices.Contains(r.ONNX.SkipRules, rule.Name) {
			idle = append(idle, rule.Name)
		}
	}
	if idle != nil {
		r.notef("%d of your %d rules fit nowhere in the cleaned-up model: %s", len(idle), len(r.own), someNames(idle))
	}
}

func someNames(names []string) string {
	const shown = 5
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
