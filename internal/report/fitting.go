package report

import (
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/burnish-rl/burnish/internal/learn/fqi"
	"github.com/burnish-rl/burnish/internal/words"
)

// Fitting is the evidence of fitted Q-iteration on a tabular task.
type Fitting struct {
	Command string `json:"command"` // "diagnose fqi"
	Version string `json:"version"`
	Environment
	States int     `json:"states"`
	Gamma  float64 `json:"gamma"`
	// Best is the optimal policy's discounted return, of which all returns and errors are shares.
	Best       float64 `json:"best_return"`
	Iterations int     `json:"iterations"`
	Seed       uint64  `json:"seed"`

	Variants    []fqi.Outcome    `json:"variants"`
	Projections []fqi.Projection `json:"projections,omitempty"`

	Seconds     float64 `json:"seconds"`
	Interrupted bool    `json:"interrupted"`
	Report      string  `json:"report,omitempty"`
}

// choices are the columns that describe a variant.
var choices = []struct {
	name string
	of   func(fqi.Variant) string
}{
	{"method", func(v fqi.Variant) string { return string(v.Method) }},
	{"distribution", func(v fqi.Variant) string { return string(v.Distribution) }},
	{"network", func(v fqi.Variant) string { return v.Network }},
	{"samples", func(v fqi.Variant) string {
		if v.Samples == 0 {
			return "all"
		}
		return strconv.Itoa(v.Samples)
	}},
	{"gradient steps", func(v fqi.Variant) string { return strconv.Itoa(v.GradientSteps) }},
	{"early stop", func(v fqi.Variant) string { return string(v.Stop) }},
}

var measures = []struct {
	name string
	of   func(fqi.Measures) float64
}{
	{"return", func(m fqi.Measures) float64 { return m.Return }},
	{"error to Q*", func(m fqi.Measures) float64 { return m.QError }},
	{"training error", func(m fqi.Measures) float64 { return m.TrainingError }},
	{"validation error", func(m fqi.Measures) float64 { return m.ValidationError }},
	{"entropy", func(m fqi.Measures) float64 { return m.Entropy }},
}

// table has a column for each choice in which the variants differ, and describes the others in shared.
func (r *Fitting) table() (rows [][]string, shared string) {
	rows = make([][]string, 1+len(r.Variants))
	var same []string
	for _, c := range choices {
		first := c.of(r.Variants[0].Variant)
		if !slices.ContainsFunc(r.Variants, func(o fqi.Outcome) bool { return c.of(o.Variant) != first }) {
			same = append(same, c.name+" "+first)
			continue
		}
		rows[0] = append(rows[0], c.name)
		for i, o := range r.Variants {
			rows[i+1] = append(rows[i+1], c.of(o.Variant))
		}
	}
	for _, m := range measures {
		rows[0] = append(rows[0], m.name)
		for i, o := range r.Variants {
			rows[i+1] = append(rows[i+1], withSpread(fqi.Column(o.Final, m.of)))
		}
	}
	return rows, strings.Join(same, "; ")
}

func (r *Fitting) projectionTable() [][]string {
	if len(r.Projections) == 0 {
		return nil
	}
	rows := [][]string{{"network fitted to Q*", "return", "error to Q*"}}
	for _, p := range r.Projections {
		rows = append(rows, []string{p.Network, withSpread(p.Returns), withSpread(p.QErrors)})
	}
	return rows
}

func (r *Fitting) subject() string { return strings.Join(append([]string{r.Env}, r.options()...), " ") }

func (r *Fitting) about() string {
	return fmt.Sprintf("%s, discount %g; returns and errors are shares of the best return, %s; means of the last tenth of %s, over %s",
		words.Count(r.States, "state"), r.Gamma, Number(r.Best), words.Count(r.Iterations, "iteration"), words.Count(len(r.Variants[0].Final), "seed"))
}

// WriteJSON writes the study as one JSON object, with its curves.
func (r *Fitting) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// WriteSummary writes a row for each variant, of which there must be one.
func (r *Fitting) WriteSummary(w io.Writer) error {
	rows, shared := r.table()
	lines := append([]string{r.about(), shared}, aligned(rows)...)
	if rows := r.projectionTable(); rows != nil {
		lines = append(lines, aligned(rows)...)
	}
	if r.Interrupted {
		lines = append(lines, "interrupted: these are the variants that had finished")
	}
	return writeLines(w, "fitted Q-iteration on "+r.subject(), append(lines, closingLine(r.Seconds, r.Report)))
}

func closingLine(seconds float64, report string) string {
	if report == "" {
		return Elapsed(seconds) + "; --report FILE.html draws the plots"
	}
	return Elapsed(seconds) + ", report in " + report
}

// fittingGroup is as many variants as have colours of their own.
type fittingGroup struct {
	Rows  [][]string
	Plots []template.HTML
}

// WriteHTML writes a page that needs no other file, no network and no script.
func (r *Fitting) WriteHTML(w io.Writer) error {
	rows, shared := r.table()
	page := struct {
		*Fitting
		Subject, About, Shared string
		Heading                []string
		Groups                 []fittingGroup
		Projected              [][]string
	}{Fitting: r, Subject: r.subject(), About: r.about(), Shared: shared, Heading: rows[0], Projected: r.projectionTable()}
	var d drawer
	rows = rows[1:]
	for group := range slices.Chunk(r.Variants, len(palette)) {
		page.Groups = append(page.Groups, fittingGroup{rows[:len(group)], r.plots(&d, group)})
		rows = rows[len(group):]
	}
	if d.err != nil {
		return d.err
	}
	return templates().ExecuteTemplate(w, "fitting.html", page)
}

func (r *Fitting) plots(d *drawer, group []fqi.Outcome) (plots []template.HTML) {
	iterations := make([]float64, r.Iterations)
	for i := range iterations {
		iterations[i] = float64(i + 1)
	}
	returns, entropy := measures[0], measures[4]
	for _, m := range []int{0, 1, 3} {
		plots = append(plots, d.half("iteration", measures[m].name, func(p *plot.Plot) {
			for i, o := range group {
				p.Add(line(thinned(pairs(iterations, fqi.Column(o.Curve, measures[m].of)), 300), palette[i], 1.3))
			}
		}))
	}
	return append(plots, d.half("entropy of the transitions", "final return", func(p *plot.Plot) {
		for i, o := range group {
			xs, ys := fqi.Column(o.Final, entropy.of), fqi.Column(o.Final, returns.of)
			p.Add(dots(pairs(xs, ys), faded(palette[i], 0x70), 2), dots(plotter.XYs{{X: stat.Mean(xs, nil), Y: stat.Mean(ys, nil)}}, palette[i], 4))
		}
	}))
}
