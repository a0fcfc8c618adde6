package onnx

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
)

func (o Options) check() error {
	if !(o.Tolerance >= 0) || math.IsInf(o.Tolerance, 0) {
		return fault.Inputf("--tolerance %v: give a positive share of an output's largest value, such as 1e-3", o.Tolerance)
	}
	if o.MaxGrowth != 0 && !(o.MaxGrowth >= 1) {
		return fault.Inputf("--max-growth %v: give the largest size of the output over that of the input, at least 1", o.MaxGrowth)
	}
	return nil
}

func (o Options) selectRules() ([]rewrite.Rule, error) {
	all := slices.Clone(o.Rules)
	if all == nil {
		all = rules.All()
	}
	names := []string{rewrite.InlineFunctions}
	for _, r := range all {
		names = append(names, r.Name)
	}
	for _, name := range o.SkipRules {
		if name == rewrite.RemoveUnused || name == CleanUp.Name {
			return nil, fault.Inputf("--skip-rule %q: this one always runs; skip other rules by name, or protect a tensor with --keep", name)
		}
		if !slices.Contains(names, name) {
			return nil, fault.Inputf("--skip-rule %q: there is no such rule; %s`burnish rules` lists them all", name, fault.Suggestion(name, names))
		}
	}
	return slices.DeleteFunc(all, func(r rewrite.Rule) bool {
		return o.Portable && r.Class == rewrite.Hardware || slices.Contains(o.SkipRules, r.Name)
	}), nil
}

func checkKeep(model string, g *graph.Graph, keep []string) error {
	if len(keep) == 0 {
		return nil
	}
	var names []string
	for sub := range g.Graphs() {
		names = slices.AppendSeq(names, sub.Defined())
	}
	for _, name := range keep {
		if !slices.Contains(names, name) {
			return fault.Inputf("--keep %q: %s has no such tensor; %sname a node's output, not the node", name, model, fault.Suggestion(name, names))
		}
	}
	return nil
}
