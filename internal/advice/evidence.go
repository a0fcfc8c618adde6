package advice

import (
	"math"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/design"
	"github.com/burnish-rl/burnish/internal/design/logbook"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/version"
)

func (q Request) evidence(log *logbook.Log, result design.Result) *report.Design {
	d := log.Data
	r := &report.Design{
		Command: "design", Version: version.String(), Method: string(result.Method), Seed: q.Propose.Seed,
		Objective: report.DesignObjective{Name: d.Name, Maximize: d.Maximize, Unit: log.Units[d.Name].Text},
		Log:       q.logRead(log), Contexts: contexts(log), Candidates: len(log.Candidates),
		Limits:   each(log.Limits, func(l space.Limit) string { return l.Text }),
		Coverage: design.Coverage, Fit: fit(result.Fit),
		Rules: list(result.Rules), Notes: list(log.Notes), Warnings: list(result.Warnings),
	}
	for i := range d.Space.Params {
		r.Parameters = append(r.Parameters, parameter(d, result, i))
	}
	if row := result.Best; row >= 0 {
		r.Best = &report.LoggedDesign{Design: spelled(d.Space, d.Points[row]), Value: d.Objective[row]}
		if d.Context != nil {
			r.Best.Context = d.Contexts[d.Context[row]].Name
		}
	}
	r.Proposals = each(result.Proposals, func(p design.Proposal) report.ProposedDesign {
		proposed := report.ProposedDesign{
			Design: spelled(d.Space, p.Point), Predicted: ranged(p.Predicted), Feasible: finite(p.Feasible),
			Contexts: map[string]report.Ranged{}, Results: map[string]report.Ranged{},
			Breaks: each(p.Breaks, func(rule int) string { return result.Rules[rule] }),
		}
		for i, e := range p.Each {
			proposed.Contexts[d.Contexts[log.Targets[i]].Name] = ranged(e)
		}
		for _, e := range p.Results {
			proposed.Results[e.Name] = ranged(e.Estimate)
		}
		return proposed
	})
	if result.Method == design.Prime {
		c := result.Chosen
		r.Prime = &report.PrimeChoice{Alpha: c.Alpha, Beta: c.Beta, Step: c.Step, Tau: finite(c.Tau)}
	}
	return r
}

// each maps a list, and never returns nil, which JSON would write as null.
func each[A, B any](items []A, f func(A) B) []B {
	mapped := make([]B, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

func list(items []string) []string { return append([]string{}, items...) }

// finite makes a number that JSON can hold.
func finite(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return max(-math.MaxFloat64, min(v, math.MaxFloat64))
}

func ranged(e design.Estimate) report.Ranged {
	return report.Ranged{Value: finite(e.Value), Low: finite(e.Low), High: finite(e.High)}
}

func spelled(s space.Space, point space.Point) map[string]string {
	cells := map[string]string{}
	for i, text := range s.Spell(point) {
		cells[s.Params[i].Name] = text
	}
	return cells
}

func (q Request) logRead(log *logbook.Log) report.DesignLog {
	d := log.Data
	cause := func(c logbook.Cause) report.RowsCause { return report.RowsCause(c) }
	designs := map[string]bool{}
	for row, point := range d.Points {
		designs[strconv.Itoa(d.ContextOf(row))+":"+point.Key()] = true
	}
	units := map[string]string{}
	for name, unit := range log.Units {
		units[name] = unit.Text
	}
	return report.DesignLog{
		Paths: q.Logs, Format: log.Format, Rows: d.Len(), Repeats: d.Len() - len(designs),
		Feasible: len(d.Where(func(row int) bool { return d.Feasible[row] })),
		Failed:   each(log.Failures, cause), Unfinished: each(log.Unfinished, cause),
		Results: each(d.Results, func(r space.Result) string { return r.Name }), Unused: list(log.Unused), Units: units,
	}
}

func contexts(log *logbook.Log) *report.DesignContexts {
	d := log.Data
	if d.Context == nil {
		return nil
	}
	return &report.DesignContexts{
		Columns: log.ContextColumns, Features: list(d.Features),
		Logged:  each(d.Contexts[:slices.Max(d.Context)+1], func(c space.Context) string { return c.Name }),
		Targets: each(log.Targets, func(i int) string { return d.Contexts[i].Name }),
	}
}

func parameter(d space.Data, result design.Result, i int) report.DesignParameter {
	p, effect := d.Space.Params[i], result.Effects[i]
	shown := report.DesignParameter{Name: p.Name, Scale: report.LinearScale, Values: p.Values, Continuous: p.Real, Influence: finite(effect.Share), Effect: []report.LevelEffect{}, Numbers: map[string]float64{}}
	switch {
	case p.Levels() == 1:
		shown.Scale = report.ConstantScale
	case !p.Ordered():
		shown.Scale = report.UnorderedScale
	case p.Log:
		shown.Scale = report.LogScale
	}
	if last := p.Values[p.Levels()-1]; p.Real && p.Unset {
		shown.Values = []string{p.Values[0], p.Values[1], last}
	} else if p.Real {
		shown.Values = []string{p.Values[0], last}
	}
	if p.When != nil {
		shown.Depends = d.Space.Params[p.When.Param].Name
	}
	positions := p.Positions()
	for at, level := range effect.Levels {
		shown.Effect = append(shown.Effect, report.LevelEffect{Value: p.Values[level], Predicted: finite(effect.Objective[at]), Feasible: finite(effect.Feasible[at]), Position: positions[level]})
	}
	for level, text := range p.Values {
		shown.Uses = append(shown.Uses, report.LevelUse{Value: text, Position: positions[level]})
	}
	for _, point := range d.Points {
		shown.Uses[point[i]].Logged++
	}
	for _, proposal := range result.Proposals {
		level := proposal.Point[i]
		if shown.Uses[level].Proposed++; p.Ordered() {
			shown.Numbers[p.Values[level]] = p.Numbers[level]
		}
	}
	return shown
}

func fit(f design.Fit) report.DesignFit {
	shown := report.DesignFit{
		Designs: len(f.Held), Rank: finite(f.Rank), P: finite(f.P), Informed: f.Informed,
		Error: finite(f.Error), Relative: f.Relative, Separation: finite(f.Separation),
	}
	within := 0
	for _, h := range f.Held {
		shown.Actual, shown.Predicted = append(shown.Actual, finite(h.Actual)), append(shown.Predicted, finite(h.Predicted.Value))
		if h.Predicted.Low <= h.Actual && h.Actual <= h.Predicted.High {
			within++
		}
	}
	shown.Covered = float64(within) / float64(max(len(f.Held), 1))
	return shown
}
