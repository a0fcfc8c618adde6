package report

import (
	"cmp"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/burnish-rl/burnish/internal/words"
)

// The metrics that the main plot shows.
const (
	returnMetric = "return"
	evalMetric   = "eval_return"
)

// trainingPage is a Training laid out for its template.
type trainingPage struct {
	*Training
	Subject, Verdict, Time string
	Cards, Files           []Setting
	Remarks, OptionList    []string
	TaskList               string

	ReturnCurve        template.HTML
	Trained, Evaluated bool
	RegretCurve        regretSection
	Curves             []namedCurve
}

type namedCurve struct {
	Name, Last string
	Plot       template.HTML
}

// WriteHTML writes a page that needs no other file, no network and no script.
func (r *Training) WriteHTML(w io.Writer) (err error) {
	p := trainingPage{
		Training: r, Subject: r.subject(), Verdict: r.verdict(), Time: Elapsed(r.Seconds),
		Files: r.files(), OptionList: r.options(), TaskList: words.FirstFew(r.Tasks, 30), Cards: r.cards(),
	}
	for _, remark := range slices.Concat([]string{r.Reason, r.bestLine()}, r.worldLines(), r.Trust.lines(r.Policy), r.Notes) {
		if remark != "" {
			p.Remarks = append(p.Remarks, strings.ReplaceAll(remark, "`", ""))
		}
	}
	series := r.series()
	trained, evaluated := series[returnMetric], series[evalMetric]
	if p.Trained, p.Evaluated = trained != nil, evaluated != nil; p.Trained || p.Evaluated {
		if p.ReturnCurve, err = r.returnPlot(trained, evaluated); err != nil {
			return err
		}
	}
	if p.RegretCurve, err = r.regretSection(series[regretMetric]); err != nil {
		return err
	}
	delete(series, regretMetric)
	delete(series, returnMetric)
	delete(series, evalMetric)
	for _, name := range slices.SortedFunc(maps.Keys(series), lossesFirst) {
		points := series[name]
		c := namedCurve{Name: name, Last: Number(points[len(points)-1].Y)}
		if c.Plot, err = r.metricPlot(points); err != nil {
			return err
		}
		p.Curves = append(p.Curves, c)
	}
	return templates().ExecuteTemplate(w, "training.html", p)
}

func lossesFirst(a, b string) int {
	rank := func(name string) int {
		if strings.HasPrefix(name, "loss") {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
}

func (r *Training) cards() (cards []Setting) {
	cards = r.worldCards()
	if r.Return != nil {
		cards = append(cards, Setting{Name: "Training return", Value: Number(*r.Return), Help: "over the last " + words.Count(min(r.Episodes, recentEpisodes), "episode")})
	}
	if r.Best != nil {
		cards = append(cards, Setting{Name: "Best evaluation", Value: Number(r.Best.Return), Help: "at step " + words.Grouped(r.Best.Step)})
	}
	if c := r.Choice; c != nil {
		cards = append(cards, Setting{Name: "Chosen checkpoint", Value: "step " + words.Grouped(c.Step), Help: c.Measure + " " + Number(c.Score)})
	}
	cards = append(cards, r.Regret.cards()...)
	steps := Setting{Name: "Steps", Value: words.Grouped(r.Steps)}
	if r.Env != "" {
		steps.Help = words.Count(r.Episodes, "episode")
	}
	return append(cards, steps, Setting{Name: "Time", Value: Elapsed(r.Seconds), Help: Number(r.StepsPerSecond) + " steps a second"})
}

// series returns the finite values of each metric by step.
func (r *Training) series() map[string]plotter.XYs {
	series := map[string]plotter.XYs{}
	for _, m := range r.History {
		for name, v := range m.Values {
			if math.Abs(v) <= math.MaxFloat32 {
				series[name] = append(series[name], plotter.XY{X: float64(m.Step), Y: v})
			}
		}
	}
	return series
}

func (r *Training) returnPlot(trained, evaluated plotter.XYs) (template.HTML, error) {
	p := newPlot()
	p.Add(grid(false, true))
	if evaluated != nil {
		p.Add(line(evaluated, faded(beforeColor, 0x80), 1), dots(thinned(evaluated, 200), beforeColor, 2.6))
	}
	addCurve(p, trained, 1.8)
	r.frameCurve(p, 9, 6)
	p.X.Label.Text = "steps"
	return inline(p, 220, "The return, by the number of steps")
}

func (r *Training) metricPlot(points plotter.XYs) (template.HTML, error) {
	p := newPlot()
	p.Add(grid(false, true))
	addCurve(p, points, 1.2)
	r.frameCurve(p, 6, 4)
	return inlineAt(p, plotWidth/2-10, 120, "The metric, by the number of steps")
}

// addCurve draws a line, and marks its points if they are too few to make one out.
func addCurve(p *plot.Plot, points plotter.XYs, width vg.Length) {
	if len(points) > 1 {
		p.Add(line(append(slices.Clone(thinned(points, 600)), points[len(points)-1]), afterColor, width))
	}
	if len(points) > 0 && len(points) < 20 {
		p.Add(dots(points, afterColor, 1.5*width))
	}
}

// frameCurve sets the axes, with about as many marks as given at most.
func (r *Training) frameCurve(p *plot.Plot, across, up float64) {
	p.X.Min, p.X.Max = 0, max(p.X.Max, float64(r.Steps), 1)
	p.X.Tick.Marker = ticks(max(p.X.Max/across, 1), func(v float64) string {
		if v < 1000 {
			return whole(v)
		}
		number, unit, _ := strings.Cut(quantity(v), " ")
		return withoutZeros(number) + " " + unit
	})
	frameAxis(&p.Y, up)
}
