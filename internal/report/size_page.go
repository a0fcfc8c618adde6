package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

// sizePage is a Size laid out for its template.
type sizePage struct {
	*Size
	frame
	Parts, Changed []sizeRow

	Behaviour, Moved string
	WarningLines     []string
}

// sizeRow gives its bars' widths in percent of the column.
type sizeRow struct {
	Name, Remark            string
	Before, After, Change   int
	BeforeWidth, AfterWidth float64
}

// WriteHTML writes a page that needs no other file, no network and no script.
func (r *Size) WriteHTML(w io.Writer) error {
	r = r.finite()
	f, err := r.frame("estimated size")
	if err != nil {
		return err
	}
	f.Verdict, f.Figures, f.Explanation, f.Remarks = r.verdict(), r.figures(), r.Reason, r.notes()
	if r.DriverOnly {
		f.Remarks = append(f.Remarks, r.compiled())
	}
	exact := func(v float64) string { return words.Grouped(int(v)) + " B" }
	f.Cards.add("Stored bytes", "", float64(r.Before.Bytes), float64(r.After.Bytes), exact)
	f.Cards.add("Code", "", float64(r.Before.Code), float64(r.After.Code), exact)
	f.Cards.add("Unwind tables", "", float64(r.Before.Unwind), float64(r.After.Unwind), exact)
	f.Cards.add("Deepest stack", "", float64(r.Before.Stack), float64(r.After.Stack), exact)

	p := sizePage{Size: r, frame: f, Changed: r.functionRows(), Behaviour: r.behaviour(), Moved: r.moved()}
	for _, part := range r.parts() {
		p.Parts = append(p.Parts, sizeRow{Name: part.Name, Before: part.Before, After: part.After, Change: part.After - part.Before})
	}
	scale(p.Parts)
	if r.Warnings != "" {
		p.WarningLines = strings.Split(strings.TrimRight(r.Warnings, "\n"), "\n")
	}
	return templates().ExecuteTemplate(w, "size.html", p)
}

// functionRows lists the functions that changed most either way, and sums the rest in a last row.
func (r *Size) functionRows() (rows []sizeRow) {
	const shown = 15
	for _, f := range r.Functions {
		row := sizeRow{Name: shortened(f.Name, 120), Before: f.Before, After: f.After, Change: f.Change()}
		if f.After == 0 {
			row.Remark = "gone"
		} else if f.Before == 0 {
			row.Remark = "new"
		}
		rows = append(rows, row)
	}
	var others []sizeRow
	if len(rows) > shown+1 {
		slices.SortStableFunc(rows, func(a, b sizeRow) int { return cmp.Compare(max(b.Change, -b.Change), max(a.Change, -a.Change)) })
		rows, others = rows[:shown], rows[shown:]
	}
	slices.SortStableFunc(rows, func(a, b sizeRow) int { return cmp.Compare(a.Change, b.Change) })
	scale(rows)
	if others == nil {
		return rows
	}
	rest := sizeRow{Remark: words.Count(len(others), "other")}
	for _, row := range others {
		rest.Before, rest.After, rest.Change = rest.Before+row.Before, rest.After+row.After, rest.Change+row.Change
	}
	return append(rows, rest)
}

func scale(rows []sizeRow) {
	largest := 1
	for _, row := range rows {
		largest = max(largest, row.Before, row.After)
	}
	for i, row := range rows {
		rows[i].BeforeWidth, rows[i].AfterWidth = 100*float64(row.Before)/float64(largest), 100*float64(row.After)/float64(largest)
	}
}
