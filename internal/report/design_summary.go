package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

// summarizedDesigns is how many proposals the summary shows.
const summarizedDesigns = 3

// WriteSummary says what was inferred, how far to trust the model, and what the first proposals are.
func (r *Design) WriteSummary(w io.Writer) error {
	subject := words.FirstFew(r.Log.Paths, 2)
	if r.Output != "" {
		subject += " → " + r.Output
	}
	lines := []string{r.rowsLine(), r.columnsLine(), r.contextsLine(), r.choiceLine(), r.fitLine(), r.primeLine()}
	lines = append(lines, aligned(r.overview())...)
	lines = append(lines, r.outlookLine())
	for _, text := range r.Notes {
		lines = append(lines, "note: "+text)
	}
	for _, text := range r.Warnings {
		lines = append(lines, "warning: "+text)
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return writeLines(w, subject+"   "+r.verdict(), lines)
}

// WriteProposals writes every proposal, aligned for a terminal.
func (r *Design) WriteProposals(w io.Writer) error {
	_, err := io.WriteString(w, strings.Join(aligned(r.proposalRows()), "\n")+"\n")
	return err
}

func (r *Design) verdict() string {
	text := words.Count(len(r.Proposals), "design") + " to try"
	if !r.Fit.Informed {
		return text + ", but the model ranks no better than chance"
	}
	if r.Objective.Maximize {
		return text + " for a higher " + shortened(r.Objective.Name, 40)
	}
	return text + " for a lower " + shortened(r.Objective.Name, 40)
}

// outlookLine says how many proposals may beat the log.
func (r *Design) outlookLine() string {
	best := r.baseline()
	if best == nil || !r.Fit.Informed {
		return ""
	}
	likely, possibly, risky := 0, 0, 0
	for _, p := range r.Proposals {
		if p.longShot() {
			risky++
			continue
		}
		margin, most := best.Value-p.Predicted.Value, best.Value-p.Predicted.Low
		if r.Objective.Maximize {
			margin, most = -margin, p.Predicted.High-best.Value
		}
		if margin > 0 {
			likely++
		}
		if most > 0 {
			possibly++
		}
	}
	text := fmt.Sprintf("better than the best logged design: %d of %d by their prediction, %d at the good end of their range", likely, len(r.Proposals), possibly)
	if risky > 0 {
		text += fmt.Sprintf(", not counting %d that will probably fail", risky)
	}
	return text
}

// longShot reports whether a design is more likely to fail than to work.
func (p ProposedDesign) longShot() bool { return p.Feasible < 0.5 }

func totalRows(causes []RowsCause) (rows int) {
	for _, c := range causes {
		rows += c.Rows
	}
	return rows
}

func withCauses(what string, causes []RowsCause) string {
	if len(causes) == 1 {
		return fmt.Sprintf("%s %s (%s)", words.Grouped(causes[0].Rows), what, causes[0].Text)
	}
	var texts []string
	for _, c := range causes {
		texts = append(texts, c.Text+" in "+words.Grouped(c.Rows))
	}
	return fmt.Sprintf("%s %s (%s)", words.Grouped(totalRows(causes)), what, words.FirstFew(texts, 2))
}

func (r *Design) rowsLine() string {
	log := r.Log
	text := "read " + words.Count(log.Rows, "row")
	if log.Format != "table" {
		text += " from " + log.Format
	}
	text += ": " + words.Grouped(log.Feasible) + " feasible"
	if len(log.Failed) > 0 {
		text += ", " + withCauses("failed", log.Failed)
	}
	if len(log.Unfinished) > 0 {
		text += ", " + withCauses("unfinished", log.Unfinished)
	}
	if log.Repeats > 0 {
		text += "; " + words.Count(log.Repeats, "repeat") + " of a design"
	}
	return text
}

func (r *Design) varying() []DesignParameter {
	return slices.DeleteFunc(slices.Clone(r.Parameters), func(p DesignParameter) bool { return p.Scale == ConstantScale })
}

func (r *Design) constants() (all []string) {
	for _, p := range r.Parameters {
		if p.Scale == ConstantScale {
			all = append(all, p.Name+"="+shownValue(p.Values[0]))
		}
	}
	return all
}

// listed writes "label: a, b" for each list that is not empty.
func listed(lists ...[]string) string {
	var parts []string
	for _, list := range lists {
		if len(list) > 1 {
			parts = append(parts, list[0]+": "+words.FirstFew(list[1:], 12))
		}
	}
	return strings.Join(parts, "; ")
}

func labelled(label string, items []string) []string { return append([]string{label}, items...) }

func (r *Design) columnsLine() string {
	return listed(labelled("constant", r.constants()), labelled("results, not parameters", r.Log.Results), labelled("not used", r.Log.Unused))
}

func (r *Design) contextsLine() string {
	c := r.Contexts
	if c == nil {
		return ""
	}
	var targets []string
	for _, name := range c.Targets {
		if !slices.Contains(c.Logged, name) {
			name += " (no rows)"
		}
		targets = append(targets, name)
	}
	text := "for " + strings.Join(c.Columns, ", ") + " " + words.FirstFew(targets, 6)
	if len(targets) > 1 {
		text += " together"
	}
	text += ", learned from " + words.Count(len(c.Logged), "context")
	if len(c.Features) > 0 {
		text += " with the features " + words.FirstFew(c.Features, 6)
	}
	return text
}

func (r *Design) choiceLine() string {
	var parts []string
	if r.Candidates > 0 {
		parts = append(parts, "among "+words.Count(r.Candidates, "candidate"))
	}
	if len(r.Limits) > 0 {
		parts = append(parts, "within "+strings.Join(r.Limits, " and "))
	}
	if len(r.Rules) > 0 {
		parts = append(parts, "knowing that every logged design has "+words.FirstFew(r.Rules, 2))
	}
	if parts == nil {
		return ""
	}
	return "chosen " + strings.Join(parts, ", ")
}

func (r *Design) amount(v float64) string {
	return strings.TrimSpace(r.number(v) + " " + r.Objective.Unit)
}

// number writes a value of the objective, with more digits than usual if the first proposal's range is too narrow for those.
func (r *Design) number(v float64) string {
	if len(r.Proposals) == 0 {
		return Number(v)
	}
	first := r.Proposals[0].Predicted
	width, size := first.High-first.Low, math.Abs(first.Value)
	if width <= 0 || size < 50*width || width >= 2 && size < 1e9 {
		return Number(v)
	}
	text := strconv.FormatFloat(math.Abs(v), 'g', int(min(math.Log10(size/width)+2.5, 12)), 64)
	if v < 0 {
		return "−" + text
	}
	return text
}

func (r *Design) typicalError() string {
	switch {
	case !r.Fit.Relative:
		return strings.TrimSpace(Number(r.Fit.Error) + " " + r.Objective.Unit)
	case r.Fit.Error < 0.0995:
		return fmt.Sprintf("%.1f%%", 100*r.Fit.Error)
	}
	return wholePercent(r.Fit.Error)
}

func (r *Design) fitLine() string {
	text := fmt.Sprintf("on %s: rank correlation %s, typical error %s", words.Count(r.Fit.Designs, "held-out design"), hundredth(r.Fit.Rank), r.typicalError())
	if r.Fit.Separation > 0 {
		text += ", feasibility AUC " + hundredth(r.Fit.Separation)
	}
	return text
}

func hundredth(v float64) string { return strings.Replace(fmt.Sprintf("%.2f", v), "-", "−", 1) }

func (r *Design) primeLine() string {
	if r.Prime == nil {
		return ""
	}
	return fmt.Sprintf("PRIME chose α = %g and β = %g at step %d, where Kendall's τ on the best held-out designs is %s", r.Prime.Alpha, r.Prime.Beta, r.Prime.Step, hundredth(r.Prime.Tau))
}

func shownValue(text string) string {
	if text == "" {
		return "(empty)"
	}
	return shortened(fewDigits(text), 20)
}

// fewDigits rounds a fraction that was drawn at random. The file of proposals has all its digits.
func fewDigits(text string) string {
	if v, err := strconv.ParseFloat(text, 64); err == nil && len(text) > 12 && v != math.Trunc(v) {
		return strconv.FormatFloat(v, 'g', 5, 64)
	}
	return text
}

// Range describes the parameter's values and their order.
func (p DesignParameter) Range() string {
	var values []string
	for _, v := range p.Values {
		values = append(values, shownValue(v))
	}
	text := strings.Join(values, " < ")
	switch ends := values[0] + " to " + values[len(values)-1]; {
	case p.Scale == UnorderedScale:
		text = words.FirstFew(values, 4) + ", no order"
	case p.Continuous:
		text = strings.Join(values[:len(values)-1], ", ") + " to " + values[len(values)-1] + ", continuous"
	case len(values) > 4:
		text = ends + ", " + words.Count(len(values), "value")
	}
	if p.Scale == LogScale {
		text += ", log scale"
	}
	if p.Depends != "" {
		text += ", set by " + p.Depends
	}
	return text
}

// overview has a row for each parameter, and a column for the best logged design and for each of the first proposals.
func (r *Design) overview() [][]string {
	rows := [][]string{{"parameter", "values", "influence"}}
	varying := r.varying()
	for _, p := range varying {
		rows = append(rows, []string{shortened(p.Name, 32), p.Range(), wholePercent(p.Influence)})
	}
	rows = append(rows, []string{shortened(r.Objective.Name, 32), "", ""}, []string{wholePercent(r.Coverage) + " range", "", ""}, []string{"feasible", "", ""})
	add := func(heading string, design map[string]string, below ...string) {
		cells := []string{heading}
		for _, p := range varying {
			cells = append(cells, shownValue(design[p.Name]))
		}
		for i, cell := range append(cells, below...) {
			rows[i] = append(rows[i], cell)
		}
	}
	if best := r.baseline(); best != nil {
		add("best logged", best.Design, r.amount(best.Value), "", "")
	}
	for i, p := range r.Proposals[:min(len(r.Proposals), summarizedDesigns)] {
		add(fmt.Sprint("#", i+1), p.Design, r.amount(p.Predicted.Value), r.span(p.Predicted), chanceOf(p.Feasible))
	}
	return rows
}

// baseline is the best logged design, unless the predictions are means over several contexts.
func (r *Design) baseline() *LoggedDesign {
	if r.Contexts != nil && len(r.Contexts.Targets) > 1 {
		return nil
	}
	return r.Best
}

func (r *Design) span(v Ranged) string {
	if v.Low < 0 {
		return r.number(v.Low) + " to " + r.number(v.High)
	}
	return r.number(v.Low) + "–" + r.number(v.High)
}

// chanceOf never rounds to certainty.
func chanceOf(p float64) string {
	switch {
	case p >= 0.995:
		return ">99%"
	case p < 0.005:
		return "<1%"
	}
	return wholePercent(p)
}

func (r *Design) proposalRows() [][]string {
	varying := r.varying()
	var limited []string
	if len(r.Proposals) > 0 {
		limited = slices.Sorted(maps.Keys(r.Proposals[0].Results))
	}
	rows := [][]string{slices.Concat([]string{"#", shortened(r.Objective.Name, 32), wholePercent(r.Coverage) + " range", "feasible"}, limited)}
	for _, p := range varying {
		rows[0] = append(rows[0], p.Name)
	}
	for i, d := range r.Proposals {
		row := []string{fmt.Sprint(i + 1), r.amount(d.Predicted.Value), r.span(d.Predicted), chanceOf(d.Feasible)}
		for _, name := range limited {
			row = append(row, strings.TrimSpace(Number(d.Results[name].Value)+" "+r.Log.Units[name]))
		}
		for _, p := range varying {
			row = append(row, cmp.Or(fewDigits(d.Design[p.Name]), shownValue("")))
		}
		rows = append(rows, row)
	}
	return rows
}
