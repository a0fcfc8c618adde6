package onnx

import (
	"fmt"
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
			return nil, fault.Inputf("--skip-rule %q: there is no such rule; %s`burnish rules` lists them all", name, suggestion(name, names))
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
			return fault.Inputf("--keep %q: %s has no such tensor; %sname a node's output, not the node", name, model, suggestion(name, names))
		}
	}
	return nil
}

// suggestion returns a clause that offers the nearest name, or "" when none is near.
func suggestion(name string, names []string) string {
	nearest, least := "", len(name)/2+1
	for _, other := range names {
		if max(len(name)-len(other), len(other)-len(name)) >= least {
			continue
		}
		if d := editDistance(name, other); d < least {
			nearest, least = other, d
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("the nearest is %q; ", nearest)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			row[j+1], diagonal = min(diagonal, row[j]+1, row[j+1]+1), row[j+1]
		}
	}
	return row[len(b)]
}
