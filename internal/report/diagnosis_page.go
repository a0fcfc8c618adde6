package report

import (
	"cmp"
	"html/template"
	"io"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/burnish-rl/burnish/internal/learn/judge"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// A page shows at most this many policies in full, discrete actions, and elements of a continuous one.
const shownPolicies, shownActions, shownElements = 4, 24, 8

// diagnosisPage is a Diagnosis laid out for its template.
type diagnosisPage struct {
	*Diagnosis
	Subject, Verdict, Tone, ReturnsLine string
	Cards                               []Setting
	Remarks                             []string

	Ranking      [][]string
	RankingPlot  template.HTML
	ReturnPlots  []template.HTML
	Shown        []shownPolicy
	Shares       []actionShare
	MoreActions  int
	ElementPlots []namedCurve
}

type shownPolicy struct {
	*Judged
	ValuesPlot, CoursePlot template.HTML
}

// actionShare has the shares of the steps in which an action is legal, is logged, and is the first policy's.
type actionShare struct {
	Name                  string
	Legal, Logged, Chosen float64
	// LoggedBar and ChosenBar are percentages of the widest bar.
	LoggedBar, ChosenBar float64
}

// WriteHTML writes a page that needs no other file, no network and no script.
func (r *Diagnosis) WriteHTML(w io.Writer) error {
	var d drawer
	p := diagnosisPage{
		Diagnosis: r, Subject: r.subject(), Verdict: r.verdict(), ReturnsLine: r.returnsLine(), Cards: r.cards(),
		Remarks: slices.Concat(r.Data.Faults, r.remarks()), ReturnPlots: r.returnPlots(&d), ElementPlots: r.elementPlots(&d),
	}
	if len(r.Policies) > 0 && r.Policies[0].Has(judge.Diverged, judge.Leaves, judge.Unsettled) {
		p.Tone = "diverged"
	}
	if len(r.Policies) > 1 {
		p.Ranking, p.RankingPlot = r.ranking(), r.rankingPlot(&d)
	}
	for _, j := range r.Policies[:min(len(r.Policies), shownPolicies)] {
		p.Shown = append(p.Shown, shownPolicy{j, valuesPlot(&d, j.Values), r.coursePlot(&d, j.estimate())})
	}
	if p.Shares = r.shares(); len(p.Shares) > shownActions {
		p.Shares, p.MoreActions = p.Shares[:shownActions], len(p.Shares)-shownActions
	}
	if d.err != nil {
		return d.err
	}
	return templates().ExecuteTemplate(w, "diagnosis.html", p)
}

func (r *Diagnosis) cards() (cards []Setting) {
	d := &r.Data
	if len(r.Policies) > 0 && r.Policies[0].estimate() != nil {
		e := r.Policies[0].estimate()
		cards = append(cards, Setting{Name: "Estimated return", Value: Number(e.Value), Help: between(e.Range) + ", discounted"})
	}
	if d.Return.Episodes > 0 {
		cards = append(cards, Setting{Name: "The log’s return", Value: Number(d.DiscountedReturn.Mean), Help: Number(d.Return.Mean) + " without discount"})
	}
	if len(r.Policies) > 0 {
		cards = append(cards, Setting{Name: "Outside the data", Value: wholePercent(r.Policies[0].Outside), Help: "of its actions"})
	}
	return append(cards, Setting{Name: "Coverage", Value: wholePercent(d.Coverage.Breadth), Help: "of the actions in a state"})
}

func (r *Diagnosis) returnPlots(d *drawer) []template.HTML {
	if r.Data.Return.Episodes == 0 {
		return nil
	}
	returns, discounted := r.Data.Return, r.Data.DiscountedReturn
	return []template.HTML{
		d.half("return", "% of episodes", func(p *plot.Plot) { p.Add(histogram(r.Data.Returns, returns.Least, returns.Most, beforeColor)) }),
		d.half("discounted return", "% of episodes", func(p *plot.Plot) {
			p.Add(histogram(r.Data.Discounted, discounted.Least, discounted.Most, beforeColor))
			if len(r.Policies) > 0 && r.Policies[0].estimate() != nil {
				e, top := r.Policies[0].estimate(), p.Y.Max
				p.Add(line(plotter.XYs{{X: e.Value}, {X: e.Value, Y: top}}, afterColor, 1.8), line(plotter.XYs{{X: e.Low, Y: top / 2}, {X: e.High, Y: top / 2}}, afterColor, 1.2))
			}
		}),
	}
}

func dashed(points plotter.XYs) *plotter.Line {
	l := line(points, axisColor, 1)
	l.Dashes = []vg.Length{4, 3}
	return l
}

// valuesPlot draws Q-values against the returns that followed, and the line on which they would be equal.
func valuesPlot(d *drawer, v *judge.Values) template.HTML {
	if v == nil {
		return ""
	}
	return d.half("discounted return that followed", "Q-value of the logged action", func(p *plot.Plot) {
		points := pairs(v.Returns, v.Qs)
		slices.SortFunc(points, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		low, high := widened(v.Seen.Low, v.Seen.High)
		p.Add(dots(thinned(points, 400), faded(afterColor, 0x60), 1.6), dashed(plotter.XYs{{X: low, Y: low}, {X: high, Y: high}}))
		if p.Y.Max > v.Possible.High {
			p.Add(line(plotter.XYs{{X: low, Y: v.Possible.High}, {X: high, Y: v.Possible.High}}, palette[4], 1.2))
		}
	})
}

func (r *Diagnosis) coursePlot(d *drawer, e *judge.Estimate) template.HTML {
	if e == nil {
		return ""
	}
	steps := float64(r.Steps)
	return d.half("gradient steps of the evaluation", "estimate", func(p *plot.Plot) {
		at := make([]float64, len(e.Course))
		for i := range at {
			at[i] = steps * float64(i+1) / float64(len(at))
		}
		addCurve(p, pairs(at, e.Course), 1.4)
		p.Add(line(plotter.XYs{{X: steps, Y: e.Low}, {X: steps, Y: e.High}}, afterColor, 1.2))
		r.addOwnReturn(p, 0, steps)
	})
}

func (r *Diagnosis) addOwnReturn(p *plot.Plot, from, to float64) {
	if own := r.Data.DiscountedReturn; own.Episodes > 0 {
		p.Add(dashed(plotter.XYs{{X: from, Y: own.Mean}, {X: to, Y: own.Mean}}))
	}
}

// rankingPlot draws each estimate with its range: by the step for the snapshots of a run, and otherwise by rank.
func (r *Diagnosis) rankingPlot(d *drawer) template.HTML {
	steps, alike := map[int64]bool{}, true
	for _, j := range r.Policies {
		steps[j.Steps], alike = true, alike && j.Algorithm == r.Policies[0].Algorithm
	}
	across, byStep := "rank", alike && len(steps) == len(r.Policies)
	if byStep {
		across = "steps of training"
	}
	if !slices.ContainsFunc(r.Policies, func(j *Judged) bool { return j.estimate() != nil }) {
		return ""
	}
	return d.draw(plotWidth, across, "estimated return", func(p *plot.Plot) {
		for rank, j := range r.Policies {
			x, c := float64(rank+1), afterColor
			if byStep {
				x = float64(j.Steps)
			}
			if !j.Sound() {
				c = beforeColor
			}
			if e := j.estimate(); e != nil {
				p.Add(line(plotter.XYs{{X: x, Y: e.Low}, {X: x, Y: e.High}}, c, 1.2), dots(plotter.XYs{{X: x, Y: e.Value}}, c, 3))
			}
		}
		if r.addOwnReturn(p, p.X.Min, p.X.Max); !byStep {
			p.X.Tick.Marker = plot.ConstantTicks(ticks(1, whole).Ticks(1, float64(len(r.Policies))))
		}
	})
}

// shares lists the discrete actions that are ever legal, those that the log or the policy takes most first.
func (r *Diagnosis) shares() (shares []actionShare) {
	d, widest := &r.Data, 0.0
	for i, legal := range d.Legal {
		s := actionShare{Name: shortened(d.actionName(i), 60), Legal: float64(legal) / float64(d.Steps), Logged: float64(d.Taken[i]) / float64(d.Steps)}
		if len(r.Policies) > 0 {
			s.Chosen = float64(r.Policies[0].Taken[i]) / float64(d.Steps)
		}
		if widest = max(widest, s.Logged, s.Chosen); legal > 0 {
			shares = append(shares, s)
		}
	}
	for i := range shares {
		shares[i].LoggedBar, shares[i].ChosenBar = 100*shares[i].Logged/widest, 100*shares[i].Chosen/widest
	}
	slices.SortStableFunc(shares, func(a, b actionShare) int { return cmp.Compare(max(b.Logged, b.Chosen), max(a.Logged, a.Chosen)) })
	return shares
}

// elementPlots draws the log's and the first policy's values of each element of a continuous action.
func (r *Diagnosis) elementPlots(d *drawer) (plots []namedCurve) {
	if len(r.Data.Actions) == 0 {
		return nil
	}
	var theirs [][]float32
	if len(r.Policies) > 0 {
		theirs = r.Policies[0].Verdict.Actions
	}
	spaces := model.Spaces{Action: r.Data.action}
	for i := range min(len(r.Data.Actions[0]), shownElements) {
		logged, chosen := element(r.Data.Actions, i), element(theirs, i)
		low, high := model.Bounds(&spaces.Action, i)
		if all := slices.Concat(logged, chosen); !spaces.Bounded() {
			low, high = floats.Min(all), floats.Max(all)
		}
		plots = append(plots, namedCurve{Name: shortened(r.Data.actionName(i), 60), Plot: d.half("value", "% of steps", func(p *plot.Plot) {
			if p.Add(histogram(logged, low, high, beforeColor)); chosen != nil {
				p.Add(histogram(chosen, low, high, afterColor))
			}
		})})
	}
	return plots
}

func element(actions [][]float32, i int) (values []float64) {
	for _, a := range actions {
		values = append(values, float64(a[i]))
	}
	return values
}
