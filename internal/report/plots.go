package report

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/burnish-rl/burnish/internal/words"
)

// The colours match page.css, and read on its light and its dark background.
var (
	beforeColor = color.NRGBA{0x8b, 0x95, 0xa5, 0xff}
	afterColor  = color.NRGBA{0xd9, 0x77, 0x2b, 0xff}
	axisColor   = color.NRGBA{0x7a, 0x82, 0x8f, 0xff}
)

const plotWidth = 640 // points

func faded(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9.5}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Width, axis.Tick.Width, axis.Tick.Length = 0, 0, 0
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = face, axisColor
		axis.Tick.Label.Font, axis.Tick.Label.Color = face, axisColor
		axis.Label.Padding, axis.Padding = 6, 5
	}
	return p
}

func grid(vertical, horizontal bool) *plotter.Grid {
	g := &plotter.Grid{}
	line := draw.LineStyle{Color: faded(axisColor, 0x40), Width: 0.6}
	if vertical {
		g.Vertical = line
	}
	if horizontal {
		g.Horizontal = line
	}
	return g
}

// ticks marks up to ten round values, at least minStep apart.
func ticks(minStep float64, label func(float64) string) plot.Ticker {
	return plot.TickerFunc(func(low, high float64) (marks []plot.Tick) {
		least := max((high-low)/9, minStep)
		step := math.Pow(10, math.Floor(math.Log10(least)))
		for _, factor := range []float64{1, 2, 5, 10} {
			if step*factor >= least {
				step *= factor
				break
			}
		}
		for i := range 10 {
			if v := (math.Ceil(low/step) + float64(i)) * step; v <= high {
				marks = append(marks, plot.Tick{Value: v, Label: label(v)})
			}
		}
		return marks
	})
}

// frameAxis leaves a margin around what has been added, and sets about as many marks as given at most.
func frameAxis(a *plot.Axis, marks float64) {
	size := max(math.Abs(a.Min), math.Abs(a.Max))
	margin := 0.08 * (a.Max - a.Min)
	if margin <= 1e-6*size { // a constant, but for rounding
		margin = cmp.Or(size/2, 1)
	}
	a.Min, a.Max = a.Min-margin, a.Max+margin
	apart := (a.Max - a.Min) / (marks + 1)
	a.Tick.Marker = ticks(apart, func(v float64) string {
		switch {
		case math.Abs(v) < apart/2:
			return "0"
		case size > 50*apart: // three digits would not tell the marks apart
			return strings.Replace(strconv.FormatFloat(v, 'g', 7, 64), "-", "−", 1)
		}
		return Number(v)
	})
}

func dots(points plotter.XYs, c color.NRGBA, radius vg.Length) *plotter.Scatter {
	return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: c, Radius: radius, Shape: draw.CircleGlyph{}}}
}

func line(points plotter.XYs, c color.NRGBA, width vg.Length) *plotter.Line {
	return &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: width}}
}

// thinned keeps an even sample of at most limit items, so that the page stays small.
func thinned[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	kept := make([]T, limit)
	for i := range kept {
		kept[i] = items[i*len(items)/limit]
	}
	return kept
}

// samplesPlot draws each model's samples as a strip of dots, with a bar at the median.
func samplesPlot(t Timing, beforeName, afterName string) (template.HTML, error) {
	all := slices.Sorted(slices.Values(slices.Concat(t.BeforeSamples, t.AfterSamples)))
	if len(all) == 0 || all[0] <= 0 {
		return "", nil
	}
	// A few runs that the system interrupted would squeeze the rest into a corner.
	slower := max(t.Before, t.After)
	limit := 1.08 * max(slower, min(all[(len(all)-1)*98/100], 2*slower))

	p := newPlot()
	p.Add(grid(true, false))
	strip := func(y float64, samples []float64, median float64, c color.NRGBA) {
		var points plotter.XYs
		for i, seconds := range thinned(samples, 250) {
			_, spread := math.Modf(float64(i) * math.Phi)
			if seconds <= limit {
				points = append(points, plotter.XY{X: seconds, Y: y + 0.56*(spread-0.5)})
			}
		}
		p.Add(dots(points, faded(c, 0x66), 2), line(plotter.XYs{{X: median, Y: y - 0.42}, {X: median, Y: y + 0.42}}, c, 2.2))
	}
	strip(1, t.BeforeSamples, t.Before, beforeColor)
	strip(0, t.AfterSamples, t.After, afterColor)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, limit, -0.5, 1.5
	p.X.Tick.Marker = ticks(0, roundDuration)
	p.Y.Tick.Marker = plot.ConstantTicks{{Value: 1, Label: beforeName}, {Value: 0, Label: afterName}}
	return inline(p, 92, "Each timed run of both models")
}

// roundDuration is duration without trailing zeros.
func roundDuration(seconds float64) string {
	number, unit, _ := strings.Cut(words.Duration(seconds), " ")
	if number = withoutZeros(number); number == "0" {
		return number
	}
	return number + " " + unit
}

func withoutZeros(number string) string {
	if strings.Contains(number, ".") {
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number
}

// improvements returns the points at which a search found a new best.
func (s *Search) improvements() (points []Point) {
	best := 1.0
	for _, p := range s.Curve {
		if p.Cost > 0 && p.Cost < best {
			points, best = append(points, p), p.Cost
		}
	}
	return points
}

// curvePlot draws the best cost so far against the number of candidates.
func curvePlot(steps []Point, evals int, objective string) (template.HTML, error) {
	if len(steps) == 0 {
		return "", nil
	}
	best := plotter.XYs{{X: 0, Y: 100}}
	for _, step := range steps {
		best = append(best, plotter.XY{X: float64(step.Eval), Y: 100 * step.Cost})
	}
	end := best[len(best)-1]
	end.X = max(end.X, float64(evals), 1)
	curve := line(append(best, end), afterColor, 1.8)
	curve.StepStyle = plotter.PostStep

	p := newPlot()
	p.Add(grid(false, true), curve, dots(thinned(best[1:], 200), afterColor, 3))
	margin := max(0.08*(100-end.Y), 2)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, end.X, max(end.Y-margin, 0), 100+margin
	p.X.Label.Text = "candidates evaluated"
	p.X.Tick.Marker = ticks(1, whole)
	p.Y.Tick.Marker = ticks(1, func(v float64) string { return whole(v) + "%" })
	return inline(p, 180, "The best "+objective+" so far, by the number of candidates")
}

var (
	tag         = regexp.MustCompile(`<[^>]*>`)
	longDecimal = regexp.MustCompile(`(\.\d\d)\d+`)
)

// inline returns a plot as an svg element that scales with the page.
func inline(p *plot.Plot, height vg.Length, description string) (template.HTML, error) {
	return inlineAt(p, plotWidth, height, description)
}

func inlineAt(p *plot.Plot, width, height vg.Length, description string) (template.HTML, error) {
	canvas := vgsvg.New(width, height)
	p.Draw(draw.Crop(draw.New(canvas), 2, -8, 4, -2)) // room for a wider font than the one measured
	var document bytes.Buffer
	if _, err := canvas.WriteTo(&document); err != nil {
		return "", fmt.Errorf("drawing a plot: %w", err)
	}
	_, body, _ := strings.Cut(document.String(), "<svg")
	_, body, _ = strings.Cut(body, ">")
	body = tag.ReplaceAllStringFunc(body, func(t string) string { return longDecimal.ReplaceAllString(t, "$1") }) // a label keeps its digits
	return template.HTML(fmt.Sprintf(`<svg viewBox="0 0 %.0f %.0f" role="img" aria-label=%s>%s`,
		width, height, strconv.Quote(description), body)), nil
}
