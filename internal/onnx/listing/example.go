// Package listing writes a rule's example as short lists of nodes, before and
// after the rewrite, for people to read. It knows no rule and runs no model.
package listing

import (
	"context"
	"errors"
	"fmt"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/target"
)

// Example is a small model before and after a rule, one line for each node. A
// value has the same name on both sides.
type Example struct {
	// Arg is the variant of the rule that is shown.
	Arg    string   `json:"arg,omitempty"`
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// An example is drawn at random, so the smallest of a few draws is shown.
const draws, opset = 8, 17

// Of applies a rule to its own example.
func Of(ctx context.Context, rule rewrite.Rule) (*Example, error) {
	rule.Promising = nil // the listing is the same on every machine
	var best *Example
	for seed := range uint64(draws) {
		sketch := build.NewSketch(opset, seed)
		rule.Example(sketch)
		before := sketch.Model()
		after, arg, err := apply(ctx, rule, before)
		if errors.Is(err, target.ErrNotApplicable) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("the example of %s: %w", rule.Name, err)
		}
		p := newPrinter()
		e := &Example{Arg: arg, Before: p.model(before), After: p.model(after)}
		if best == nil || len(e.Before)+len(e.After) < len(best.Before)+len(best.After) {
			best = e
		}
	}
	if best == nil {
		return nil, fmt.Errorf("%s does not apply to its own example", rule.Name)
	}
	return best, nil
}

// apply rewrites m with the rule's first variant that fires.
func apply(ctx context.Context, rule rewrite.Rule, m *graph.Model) (after *graph.Model, arg string, err error) {
	engine := rewrite.NewEngine(m, []rewrite.Rule{rule})
	if !rule.Class.Searched() {
		after, counts, err := engine.Tidy(ctx, m, rule.Class)
		if err == nil && counts[rule.Name] == 0 {
			err = target.ErrNotApplicable
		}
		return after, "", err
	}
	args := rule.Args
	if args == nil {
		args = []string{""}
	}
	for _, arg = range args {
		after, _, err = engine.Apply(ctx, m, target.Move{Name: rule.Name, Arg: arg})
		if !errors.Is(err, target.ErrNotApplicable) {
			break
		}
	}
	return after, arg, err
}
