package report

import (
	"fmt"
	"html/template"
	"slices"

	"gonum.org/v1/plot/plotter"
)

// regretMetric is the cumulative regret, which has a plot of its own.
const regretMetric = "regret"

// Regret is the return that a run gave up while it learned, against a reference.
type Regret struct {
	// Cumulative is summed over the training episodes, and Mean averaged over their steps.
	Cumulative float64 `json:"cumulative"`
	Mean       float64 `json:"mean"`
	// Reference is the best return, averaged over those episodes. Unless it was Given, it is the best that each task showed.
	Reference float64 `json:"reference"`
	Given     bool    `json:"reference_given"`
	// Evaluated is set if there were two periodic evaluations or more.
	Evaluated *Evaluated `json:"evaluated,omitempty"`
}

// Evaluated is the first and the last mean return of the periodic evaluations, and their regret averaged over the steps between.
type Evaluated struct {
	First float64 `json:"first"`
	Last  float64 `json:"last"`
	Mean  float64 `json:"mean"`
}

func (g *Regret) lines() []string {
	if g == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("regret %s in all, and %s averaged over the steps, against %s", Number(g.Cumulative), Number(g.Mean), g.against())}
	if e := g.Evaluated; e != nil {
		lines = append(lines, fmt.Sprintf("evaluations went from %s to %s, with a mean regret of %s", Number(e.First), Number(e.Last), Number(e.Mean)))
	}
	return lines
}

func (g *Regret) against() string {
	if g.Given {
		return "a best return of " + Number(g.Reference)
	}
	return "the best return seen, " + Number(g.Reference) + "; to compare runs, give --best-return"
}

func (g *Regret) cards() (cards []Setting) {
	if g == nil {
		return nil
	}
	if e := g.Evaluated; e != nil {
		cards = append(cards, Setting{Name: "Last evaluation", Value: Number(e.Last), Help: "the first was " + Number(e.First)})
	}
	return append(cards, Setting{Name: "Mean regret", Value: Number(g.Mean), Help: "over the steps; " + Number(g.Cumulative) + " in all"})
}

// regretSection is a Regret laid out for the page.
type regretSection struct {
	Against, Evaluated string
	Plot               template.HTML
}

func (r *Training) regretSection(cumulative plotter.XYs) (s regretSection, err error) {
	if r.Regret == nil || cumulative == nil {
		return s, nil
	}
	s.Against = r.Regret.against()
	if lines := r.Regret.lines(); len(lines) > 1 {
		s.Evaluated = lines[1]
	}
	p := newPlot()
	p.Add(grid(false, true))
	addCurve(p, slices.Insert(cumulative, 0, plotter.XY{}), 1.8)
	r.frameCurve(p, 9, 5)
	p.X.Label.Text = "steps"
	s.Plot, err = inline(p, 180, "The cumulative regret, by the number of steps")
	return s, err
}
