package advice

import (
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/design"
	"github.com/burnish-rl/burnish/internal/design/logbook"
)

// WriteTable writes the proposals for a file of this name, or with "" for a pipe, in the log's dialect.
func (a *Advice) WriteTable(w io.Writer, name string) error {
	d, rows := a.dialect, slices.Clone(a.Table)
	switch d.Marked = d.Marked && name != ""; {
	case strings.EqualFold(filepath.Ext(name), ".tsv"):
		d.Separator = '\t'
	case d.DecimalComma || d.Separator == ';':
		d.Separator = ';'
	default:
		d.Separator = ','
	}
	for i := 1; i < len(rows) && d.DecimalComma; i++ {
		rows[i] = slices.Concat(rows[i][:a.predictions], each(rows[i][a.predictions:], func(number string) string { return strings.Replace(number, ".", ",", 1) }))
	}
	return d.Write(w, rows)
}

// table lays the proposals out as rows for the log, and says from which column on the predictions follow.
func table(log *logbook.Log, result design.Result) (rows [][]string, predictions int) {
	d := log.Data
	var header, context []string
	if len(log.Targets) == 1 {
		header, context = slices.Clone(log.ContextColumns), log.ContextCells[log.Targets[0]]
	}
	for _, p := range d.Space.Params {
		header = append(header, p.Name)
	}
	predicted := func(name string) string {
		if unit := log.Units[name]; unit.Mixed {
			name += " (" + unit.Text + ")"
		}
		return "predicted_" + name
	}
	rows = [][]string{header}
	for i, p := range result.Proposals {
		row := slices.Concat(context, d.Space.Spell(p.Point))
		add := func(name, cell string) {
			if row = append(row, cell); i == 0 {
				for slices.Contains(rows[0], name) {
					name += "_"
				}
				rows[0] = append(rows[0], name)
			}
		}
		addRange := func(name string, e design.Estimate) {
			add(predicted(name), decimal(e.Value, e))
			add(predicted(name)+"_low", decimal(e.Low, e))
			add(predicted(name)+"_high", decimal(e.High, e))
		}
		addRange(d.Name, p.Predicted)
		add("chance_feasible", strconv.FormatFloat(finite(p.Feasible), 'f', 3, 64))
		for _, e := range p.Results {
			addRange(e.Name, e.Estimate)
		}
		for target, e := range p.Each {
			add(predicted(d.Name)+"_"+d.Contexts[log.Targets[target]].Name, decimal(e.Value, e))
		}
		rows = append(rows, row)
	}
	return rows, len(header)
}

// decimal writes five digits, and more if the range is too narrow to show in them.
func decimal(v float64, of design.Estimate) string {
	digits := 5
	if width := of.High - of.Low; width > 0 && math.Abs(v) > 1000*width {
		digits = min(int(math.Log10(math.Abs(v)/width))+3, 15)
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(finite(v), 'g', digits, 64), 64)
	if size := math.Abs(v); size >= 1e15 || size < 1e-5 {
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}
