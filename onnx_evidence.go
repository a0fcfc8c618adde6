package burnish

import (
	"context"
	"maps"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/internal/report"
)

// describe records the figures of both models. Load time and memory need time and a fresh worker each.
func (r *modelRun) describe(ctx context.Context, after *onnx.Candidate, path string, weigh bool) {
	r.stage("measuring memory")
	weigh = weigh && !r.interrupted() && r.clock.left() > r.clock.footprints()
	figures := func(c *onnx.Candidate, path string) report.Model {
		d := c.Describe(ctx, weigh)
		return report.Model{
			Path: path, Bytes: c.Bytes, Nodes: d.Nodes, LoadSeconds: d.Footprint.Load.Seconds(), MemoryBytes: d.Footprint.Resident,
			Kernels: d.Kernels, MultiplyAdds: d.MultiplyAdds, TrafficBytes: d.TrafficBytes, OperatorSeconds: d.ByOp,
		}
	}
	e := &r.evidence
	e.Before = figures(r.model.Original(), r.Input)
	if after.State.Changed() {
		e.After = figures(after, path)
	} else {
		e.After = e.Before
		e.After.Path, e.After.Bytes = path, after.Bytes
	}
	e.Notes = append(e.Notes, after.Notes...)
}

func (r *modelRun) recordTimings(timings onnx.Timings) {
	r.evidence.Timings = nil
	for i, t := range timings {
		r.evidence.Timings = append(r.evidence.Timings, report.Timing{
			Sizes: r.model.Plan().Timing[i].Sizes, Before: t.Baseline, After: t.Candidate, Speedup: t.Ratio, Low: t.Low, High: t.High,
			BeforeSamples: t.BaselineSamples, AfterSamples: t.CandidateSamples,
		})
	}
}

func (r *modelRun) recordVerification(v *verify.Result) {
	if v == nil {
		return
	}
	out := &report.Verification{
		Inputs: v.Inputs, Shapes: v.Shapes, Outputs: v.Outputs, Tensors: v.Tensors, Tolerance: r.ONNX.Tolerance,
		Largest: report.Difference(v.Largest), LargestInner: report.Difference(v.LargestInner), Random: v.Random, Notes: v.Notes,
	}
	for _, b := range v.Branches {
		out.Branches = append(out.Branches, report.Branch{If: b.If, Side: b.Side, Exercised: b.Exercised})
	}
	r.evidence.Verification = out
}

// contributions credits each move's change in cost to its rule. The clean-ups
// that follow a move are counted under their own names, and save nothing themselves.
func contributions(s *onnx.State) (rules []report.Rule) {
	row := func(name string) *report.Rule {
		i := slices.IndexFunc(rules, func(r report.Rule) bool { return r.Name == name })
		if i < 0 {
			i, rules = len(rules), append(rules, report.Rule{Name: name})
		}
		return &rules[i]
	}
	savings := s.Savings()
	for i, step := range s.History() {
		row(step.Move.Name).Saved += savings[i]
		if step.Move.Name == onnx.CleanUp.Name {
			row(step.Move.Name).Count++
		}
		for _, name := range slices.Sorted(maps.Keys(step.Fired)) {
			row(name).Count += step.Fired[name]
			row(name).CleanUp = name != step.Move.Name
		}
	}
	return rules
}
