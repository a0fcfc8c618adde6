package report

import (
	"cmp"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/burnish-rl/burnish/internal/words"
)

// A page shows at most this many held-out designs, and groups of a parameter's values.
const shownHeld, shownGroups = 800, 16

// designPage is a Design laid out for its template.
type designPage struct {
	*Design
	Subject, Verdict, Within, Outlook     string
	Cards, Reading                        []Setting
	Rows                                  [][]string
	HasBaseline, HasDoubtful, HasLongShot bool

	ProposalsPlot, FitPlot template.HTML
	Effects                []parameterSection
}

type parameterSection struct {
	Name, Range, Influence string
	Plot                   template.HTML
	Groups                 []valueGroup
}

// valueGroup is one value, or a run of them labelled by its first. The bars are percentages of the highest.
type valueGroup struct {
	Label                  string
	Logged, Proposed       int
	LoggedBar, ProposedBar float64
}

// WriteHTML writes a page that needs no other file, no network and no script.
func (r *Design) WriteHTML(w io.Writer) error {
	var d drawer
	p := designPage{
		Design: r, Subject: words.FirstFew(r.Log.Paths, 3), Verdict: r.verdict(), Outlook: r.outlookLine(), Within: wholePercent(r.Coverage), Cards: r.cards(), Reading: r.reading(),
		Rows: r.proposalRows(), HasBaseline: r.baseline() != nil, ProposalsPlot: r.proposalsPlot(&d), FitPlot: r.fitPlot(&d),
	}
	p.HasLongShot = slices.ContainsFunc(r.Proposals, ProposedDesign.longShot)
	varying := r.varying()
	slices.SortStableFunc(varying, func(a, b DesignParameter) int { return cmp.Compare(b.Influence, a.Influence) })
	var predicted []float64
	for _, param := range varying {
		for _, e := range param.Effect {
			predicted = append(predicted, e.Predicted)
			p.HasDoubtful = p.HasDoubtful || param.doubtful(e)
		}
	}
	for _, param := range varying {
		p.Effects = append(p.Effects, parameterSection{param.Name, param.Range(), wholePercent(param.Influence), param.effectPlot(&d, rulerOf(predicted)), param.groups()})
	}
	if d.err != nil {
		return d.err
	}
	return templates().ExecuteTemplate(w, "design.html", p)
}

func (r *Design) cards() (cards []Setting) {
	if best := r.baseline(); best != nil {
		cards = append(cards, Setting{Name: "Best logged", Value: r.amount(best.Value), Help: "of " + words.Count(r.Log.Feasible, "feasible row")})
	}
	if len(r.Proposals) > 0 {
		first := r.Proposals[0]
		cards = append(cards, Setting{Name: "First proposal, predicted", Value: r.amount(first.Predicted.Value), Help: r.span(first.Predicted) + ", " + chanceOf(first.Feasible) + " feasible"})
	}
	return append(cards,
		Setting{Name: "Rank correlation", Value: hundredth(r.Fit.Rank), Help: "on " + words.Count(r.Fit.Designs, "held-out design")},
		Setting{Name: "Typical error", Value: r.typicalError(), Help: "the median, on the same"})
}

func (r *Design) reading() []Setting {
	all := []Setting{
		{Name: "Rows", Value: r.rowsLine()},
		{Name: "Constant", Value: strings.Join(r.constants(), ", ")},
		{Name: "Results, not parameters", Value: strings.Join(r.Log.Results, ", ")},
		{Name: "Not used", Value: strings.Join(r.Log.Unused, ", ")},
		{Name: "Contexts", Value: r.contextsLine()},
		{Name: "Limits", Value: strings.Join(r.Limits, ", ")},
		{Name: "Every logged design has", Value: strings.Join(r.Rules, "; ")},
		{Name: "Method", Value: strings.TrimSuffix(r.Method+", seed "+strconv.FormatUint(r.Seed, 10)+"; "+r.primeLine(), "; ")},
	}
	if r.Candidates > 0 {
		all = append(all, Setting{Name: "Candidates", Value: words.Grouped(r.Candidates)})
	}
	return slices.DeleteFunc(all, func(s Setting) bool { return s.Value == "" })
}

// ruler places an objective's values on an axis: by their logarithm if they span a wide range.
type ruler struct {
	log       bool
	low, high float64
}

func rulerOf(values []float64) ruler {
	if len(values) == 0 {
		return ruler{high: 1}
	}
	low, high := slices.Min(values), slices.Max(values)
	u := ruler{log: low > 0 && high > 8*low}
	u.low, u.high = u.at(low), u.at(high)
	return u
}

func (u ruler) at(v float64) float64 {
	if bound(&v); u.log {
		return math.Log10(max(v, math.SmallestNonzeroFloat32))
	}
	return v
}

func (u ruler) frame(a *plot.Axis) {
	a.Min, a.Max = u.low, u.high
	if frameAxis(a, 4); !u.log {
		return
	}
	decades := a.Max - a.Min
	factors, stride := []float64{1}, math.Ceil(decades/5)
	if decades < 1.8 {
		factors = []float64{1, 2, 5}
	} else if decades < 3 {
		factors = []float64{1, 3}
	}
	var marks plot.ConstantTicks
	for power := math.Floor(a.Min); power <= a.Max; power += stride {
		for _, factor := range factors {
			if v := factor * math.Pow(10, power); u.at(v) >= a.Min && u.at(v) <= a.Max {
				marks = append(marks, plot.Tick{Value: u.at(v), Label: Number(v)})
			}
		}
	}
	a.Tick.Marker = marks
}

// svg keeps the first error. The description must hold no text of the user's.
func (d *drawer) svg(p *plot.Plot, width, height vg.Length, description string) template.HTML {
	svg, err := inlineAt(p, width, height, description)
	d.err = cmp.Or(d.err, err)
	return svg
}

// proposalsPlot draws each prediction with its range, and a line at the best logged result.
func (r *Design) proposalsPlot(d *drawer) template.HTML {
	shown := r.Proposals[:min(len(r.Proposals), 64)]
	var values []float64
	for _, proposal := range shown {
		values = append(values, proposal.Predicted.Low, proposal.Predicted.High)
	}
	best := r.baseline()
	if best != nil {
		values = append(values, best.Value)
	}
	u, p, end := rulerOf(values), newPlot(), float64(len(shown))+0.5
	p.Add(grid(false, true))
	if best != nil {
		p.Add(dashed(plotter.XYs{{X: 0.5, Y: u.at(best.Value)}, {X: end, Y: u.at(best.Value)}}))
	}
	for i, proposal := range shown {
		x, v, tint := float64(i+1), proposal.Predicted, afterColor
		if proposal.longShot() {
			tint = beforeColor
		}
		p.Add(line(plotter.XYs{{X: x, Y: u.at(v.Low)}, {X: x, Y: u.at(v.High)}}, faded(tint, 0x70), 3), dots(plotter.XYs{{X: x, Y: u.at(v.Value)}}, tint, 3.2))
	}
	u.frame(&p.Y)
	p.X.Min, p.X.Max, p.X.Tick.Marker, p.X.Label.Text = 0.5, end, ticks(1, whole), "proposal"
	return d.svg(p, plotWidth, 170, "The prediction for each proposal, with its range")
}

func (r *Design) fitPlot(d *drawer) template.HTML {
	if len(r.Fit.Actual) == 0 {
		return ""
	}
	actual, predicted := thinned(r.Fit.Actual, shownHeld), thinned(r.Fit.Predicted, shownHeld)
	u, p := rulerOf(slices.Concat(actual, predicted)), newPlot()
	points := make(plotter.XYs, len(actual))
	for i := range points {
		points[i] = plotter.XY{X: u.at(actual[i]), Y: u.at(predicted[i])}
	}
	p.Add(grid(true, true), dashed(plotter.XYs{{X: u.low, Y: u.low}, {X: u.high, Y: u.high}}), dots(points, faded(palette[1], 0xa0), 2.2))
	u.frame(&p.X)
	u.frame(&p.Y)
	p.X.Label.Text, p.Y.Label.Text = "logged", "predicted"
	return d.svg(p, plotWidth/2+40, 270, "The prediction for each held-out design, by its logged result")
}

// doubtful reports whether designs with a value work less than half as often as with the best one.
func (p DesignParameter) doubtful(e LevelEffect) bool {
	return slices.ContainsFunc(p.Effect, func(other LevelEffect) bool { return other.Feasible > 2*e.Feasible })
}

// label is a value, short enough for an axis.
func label(text string, limit int) string {
	if v, err := strconv.ParseFloat(text, 64); err == nil && len(text) > 6 {
		if math.Abs(v) >= 1e5 {
			return strings.ReplaceAll(quantity(v), " ", "")
		}
		return Number(v)
	}
	return shortened(words.Plain(shownValue(text)), limit)
}

// effectPlot has the values as its labels, which the SVG writer escapes.
func (p DesignParameter) effectPlot(d *drawer, u ruler) template.HTML {
	if len(p.Effect) == 0 {
		return ""
	}
	const letters = 44 // that fit along the axis
	var points, doubtful plotter.XYs
	var marks plot.ConstantTicks
	free := math.Inf(-1)
	for _, e := range p.Effect {
		point := plotter.XY{X: e.Position, Y: u.at(e.Predicted)}
		if points = append(points, point); p.doubtful(e) {
			doubtful = append(doubtful, point)
		}
		text := label(e.Value, max(letters/len(p.Effect)-2, 7))
		if half := float64(len([]rune(text))+2) / letters / 2; e.Position-half >= free {
			marks, free = append(marks, plot.Tick{Value: e.Position, Label: text}), e.Position+half
		}
	}
	chart := newPlot()
	chart.Add(grid(false, true))
	if p.Scale != UnorderedScale {
		chart.Add(line(points, palette[1], 1.6))
	}
	chart.Add(dots(points, palette[1], 2.8), dots(doubtful, palette[4], 3))
	u.frame(&chart.Y)
	chart.X.Min, chart.X.Max, chart.X.Tick.Marker = -0.1, 1.1, marks
	return d.svg(chart, plotWidth/2-10, 130, "The typical prediction at each value of a parameter")
}

// groups counts the rows and the proposals at each value, or in equal parts of the scale if there are many.
func (p DesignParameter) groups() []valueGroup {
	groups := make([]valueGroup, min(len(p.Uses), shownGroups))
	logged, proposed := 0, 0
	for i, use := range p.Uses {
		if len(p.Uses) > shownGroups {
			i = min(int(use.Position*shownGroups), shownGroups-1)
		}
		g := &groups[i]
		if g.Label == "" {
			g.Label = label(use.Value, max(80/len(groups), 7))
		}
		g.Logged, g.Proposed = g.Logged+use.Logged, g.Proposed+use.Proposed
		logged, proposed = logged+use.Logged, proposed+use.Proposed
	}
	most := 0.0
	for i := range groups {
		g := &groups[i]
		g.LoggedBar, g.ProposedBar = float64(g.Logged)/float64(max(logged, 1)), float64(g.Proposed)/float64(max(proposed, 1))
		most = max(most, g.LoggedBar, g.ProposedBar)
	}
	crowded := slices.ContainsFunc(groups, func(g valueGroup) bool { return len(groups)*len([]rune(g.Label)) > 90 })
	for i := range groups {
		if crowded && i%2 == 1 && p.Scale != UnorderedScale {
			groups[i].Label = ""
		}
		groups[i].LoggedBar *= 100 / most
		groups[i].ProposedBar *= 100 / most
	}
	return groups
}
