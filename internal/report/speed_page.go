package report

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

// speedPage is a Speed laid out for its template.
type speedPage struct {
	*Speed
	frame
	// Sides names the two models, and TimedSide the second one of the timings.
	Sides       [2]string
	TimedSide   string
	Sections    []timingSection
	Operators   []operatorRow
	RuleRows    []ruleRow
	Counts      figures
	RuntimeName string

	Checked, BranchesChecked string
}

type timingSection struct {
	Timing
	Plot template.HTML
}

// operatorRow and ruleRow give their bars' places in percent of the column.
type operatorRow struct {
	Name                    string
	Before, After           float64
	BeforeWidth, AfterWidth float64
}

type ruleRow struct {
	Rule
	Change      float64
	Left, Width float64
}

// WriteHTML writes a page that needs no other file, no network and no script.
func (r *Speed) WriteHTML(w io.Writer) error {
	r = r.finite()
	f, err := r.frame("estimated time")
	if err != nil {
		return err
	}
	f.Verdict, f.Explanation, f.Remarks = r.verdict(), r.explanation(), r.remarks()
	if frozen := r.frozen(); frozen != "" {
		f.Remarks = slices.Insert(f.Remarks, 0, frozen)
	}
	p := speedPage{
		Speed: r, frame: f, Sides: [2]string{"Original", "Optimized"}, Operators: r.operatorRows(), RuleRows: r.ruleRows(),
		Counts: r.counts(), RuntimeName: r.Machine.runtime(), Checked: r.Verification.sentence(), BranchesChecked: r.Verification.branches(),
	}
	if r.Command == "compare" {
		p.Sides = [2]string{"First", "Second"}
	} else if r.Outcome != Faster {
		p.Sides[1] = "Output"
	}
	if p.TimedSide = p.Sides[1]; r.keptOriginal() {
		p.TimedSide = "Best candidate"
	}
	if r.decisive() {
		p.Figures = r.Timings[0].figures()
		p.Cards.add("Time per run", "", r.Timings[0].Before, r.Timings[0].After, words.Duration)
	}
	p.Cards = append(p.Cards, r.weights()...)
	for _, t := range r.Timings {
		plot, err := samplesPlot(t, p.Sides[0], p.TimedSide)
		if err != nil {
			return err
		}
		p.Sections = append(p.Sections, timingSection{t, plot})
	}
	return templates().ExecuteTemplate(w, "speed.html", p)
}

func (r *Speed) counts() (list figures) {
	a, b := r.Before, r.After
	list.add("Nodes in the file", "", float64(a.Nodes), float64(b.Nodes), whole)
	list.add("Kernels run", "", float64(a.Kernels), float64(b.Kernels), whole)
	list.add("Multiply-adds", "", a.MultiplyAdds, b.MultiplyAdds, quantity)
	list.add("Memory traffic", "", a.TrafficBytes, b.TrafficBytes, byteSize)
	return list
}

func whole(v float64) string { return fmt.Sprintf("%.0f", v) }

// operatorRows lists the slowest operators, and sums the rest in a last row.
func (r *Speed) operatorRows() []operatorRow {
	const shown = 12
	before, after := r.Before.OperatorSeconds, r.After.OperatorSeconds
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(max(before[b], after[b]), max(before[a], after[a])), strings.Compare(a, b))
	})
	var rows []operatorRow
	for _, name := range slices.Compact(names) {
		rows = append(rows, operatorRow{Name: shortened(name, 40), Before: before[name], After: after[name]})
	}
	if len(rows) > shown+1 {
		rest := operatorRow{Name: words.Count(len(rows)-shown, "other")}
		for _, row := range rows[shown:] {
			rest.Before, rest.After = rest.Before+row.Before, rest.After+row.After
		}
		rows = append(rows[:shown], rest)
	}
	longest := 0.0
	for _, row := range rows {
		longest = max(longest, row.Before, row.After)
	}
	if longest == 0 {
		return nil
	}
	for i := range rows {
		rows[i].BeforeWidth, rows[i].AfterWidth = 100*rows[i].Before/longest, 100*rows[i].After/longest
	}
	return rows
}

// ruleRows draws savings to the right of a common zero, and losses to its left.
func (r *Speed) ruleRows() (rows []ruleRow) {
	low, high := 0.0, 0.01 // so that noise alone does not fill the column
	for _, rule := range r.Rules {
		low, high = min(low, rule.Saved), max(high, rule.Saved)
	}
	scale := 100 / (high - low)
	for _, rule := range r.rulesBySaving() {
		if rule.Name == allCleanUps {
			rule.Name, rule.Count = "the first clean-ups, together", 0
		}
		rows = append(rows, ruleRow{rule, -rule.Saved, scale * (min(rule.Saved, 0) - low), scale * max(rule.Saved, -rule.Saved)})
	}
	return rows
}
