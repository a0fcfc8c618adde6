package logbook

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/sheet"
	"github.com/burnish-rl/burnish/internal/words"
)

type format string

const (
	plain       format = "table"
	optuna      format = "Optuna"
	rayTune     format = "Ray Tune"
	hyperMapper format = "HyperMapper"
	kernelTuner format = "Kernel Tuner"
)

// table is one or more files, column by column.
type table struct {
	name    string
	format  format
	dialect Dialect
	columns []*column
	places  []place // of each row
	notes   []string
}

type place struct {
	file string
	line int
}

type column struct {
	name  string
	cells []*cell // for each row; equal texts of one file share a cell
	// extra are levels that no row need have: those that a tuner declares, and the candidates'.
	extra []*cell
	// listed are those of --values.
	listed []*cell
	// declared says that the file's format makes it a parameter.
	declared bool
	role     role

	scale
	decimalComma bool
	// flaw is why the column cannot be read, and lack names a file that does not have it.
	flaw error
	lack string
}

type cell struct {
	text string
	// written is the number as it stands, if there is one, and unit what stands beside it.
	written   float64
	unit      string
	hasNumber bool
	pair      bool // 3,4 in a file with decimal points
	absent    bool // the row ended before it
	// value is in the column's unit. It is set if numeric is, and may be NaN or infinite.
	value   float64
	numeric bool
	memo    string // of key
}

func typedCell(text string) *cell {
	c := &cell{text: strings.TrimSpace(text)}
	c.written, c.unit, c.hasNumber = sheet.Quantity(c.text)
	return c
}

func (t *table) rows() int { return len(t.places) }

func (t *table) column(name string) *column {
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return c.name == name }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

func loadAll(paths []string, decimal byte) (*table, error) {
	var all *table
	for _, path := range paths {
		t, err := load(path, decimal)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = t
		} else {
			all.append(t)
		}
	}
	if all == nil {
		return nil, fault.Inputf("no log was given")
	}
	if all.rows() == 0 {
		return nil, all.faultf("too few rows to learn from: there are none")
	}
	for _, c := range all.columns {
		c.measure()
	}
	return all, nil
}

// load reads a file once, so it may be a pipe.
func load(path string, decimal byte) (*table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	defer file.Close()
	raw := bufio.NewReader(file)
	marked := needsMark(raw)
	in, err := sheet.Text(path, raw)
	if err != nil {
		return nil, err
	}
	if start, _ := in.Peek(64); bytes.HasPrefix(bytes.TrimLeft(start, "\uFEFF \t\r\n"), []byte("{")) {
		return loadCache(path, in)
	}
	s, err := sheet.Load(path, in, decimal)
	if err != nil {
		return nil, err
	}
	t := fromSheet(path, s)
	t.dialect = Dialect{Separator: s.Separator, Marked: marked}
	t.joinHeaders()
	t.mergeTwins()
	t.dropAsides()
	t.recognize()
	return t, nil
}

func fromSheet(path string, s *sheet.Table) *table {
	t := &table{name: path, format: plain}
	for _, line := range s.Lines {
		t.places = append(t.places, place{path, line})
	}
	for _, at := range s.Unnamed {
		t.note("column %d of %s has no name, and was left out", at, path)
	}
	absent := &cell{absent: true}
	for i, name := range s.Columns {
		c := &column{name: sheet.Unguard(name), decimalComma: s.DecimalComma(i), cells: make([]*cell, len(s.Rows))}
		seen := map[string]*cell{}
		for row, texts := range s.Rows {
			if i >= len(texts) {
				c.cells[row] = absent
				continue
			}
			if c.cells[row] = seen[texts[i]]; c.cells[row] == nil {
				fresh := &cell{text: strings.TrimSpace(sheet.Unguard(texts[i]))}
				fresh.written, fresh.unit, fresh.hasNumber = s.Quantity(i, fresh.text)
				fresh.pair = s.Pair(i, fresh.text)
				c.cells[row], seen[texts[i]] = fresh, fresh
			}
		}
		if row := s.Ambiguous(i); row >= 0 {
			c.flaw = t.faultAt(row, c, "%q is ambiguous: its comma may be a decimal comma or group thousands; give --decimal comma or --decimal point", c.cells[row].text)
		}
		t.columns = append(t.columns, c)
	}
	return t
}

// joinHeaders reads the two header rows of Optuna's trials_dataframe(multi_index=True).
func (t *table) joinHeaders() {
	if number := t.column("number"); number == nil || t.column("params") == nil || t.rows() == 0 || number.cells[0].text != "" {
		return
	}
	for _, c := range t.columns {
		c.name = strings.TrimSuffix(c.name+"_"+c.cells[0].text, "_")
	}
	t.keep(func(row int) bool { return row > 0 })
}

// mergeTwins keeps one of the columns with one name. If they differ, it cannot be used.
func (t *table) mergeTwins() {
	all := t.columns
	t.columns = nil
	for _, c := range all {
		first := t.column(c.name)
		if first == nil {
			t.columns = append(t.columns, c)
		} else if !slices.EqualFunc(first.cells, c.cells, func(a, b *cell) bool { return a.text == b.text }) {
			first.flaw = t.faultf("two columns are named %q, and their cells differ; rename one", c.name)
		}
	}
}

var summaryWord = regexp.MustCompile(`(?i)^(grand )?(total|sum|average|avg|mean|geomean|median|min|minimum|max|maximum|best|std|stdev|count|summe|mittelwert)s?:?$`)

// dropAsides removes the rows that are no designs: units below the header, remarks,
// totals, and the last row of a file that was cut short.
func (t *table) dropAsides() {
	if len(t.columns) < 2 {
		return
	}
	var numeric []*column
	for _, c := range t.columns {
		if 2*c.count(func(c *cell) bool { return c.hasNumber }) > t.rows() {
			numeric = append(numeric, c)
		}
	}
	var lines []string
	t.keep(func(row int) bool {
		if !t.aside(row, numeric) {
			return true
		}
		lines = append(lines, fmt.Sprint(t.places[row].line))
		return false
	})
	if len(lines) == 1 {
		t.note("row %s of %s is no whole design, and was left out", lines[0], t.name)
	} else if len(lines) > 1 {
		t.note("rows %s of %s are no whole designs, and were left out", words.FirstFew(lines, 5), t.name)
	}
}

func (t *table) aside(row int, numeric []*column) bool {
	var first *column
	filled := 0
	for _, c := range slices.Backward(t.columns) {
		if c.cells[row].text != "" {
			first, filled = c, filled+1
		}
	}
	if first == nil {
		return true
	}
	if row == t.rows()-1 && t.cutShort() {
		return true
	}
	lead := first.cells[row]
	if len(numeric) > 1 && !slices.ContainsFunc(numeric, func(c *column) bool { return c.cells[row].hasNumber }) && (row == 0 || filled == 1) &&
		first.count(func(c *cell) bool { return c.text == lead.text }) <= 2 {
		return true
	}
	// A level may be called max too, but then not only in the last rows.
	if row < t.rows()-8 || !summaryWord.MatchString(lead.text) || first.count(func(c *cell) bool { return c.text == lead.text }) > 1 {
		return false
	}
	return row == t.rows()-1 || t.aside(row+1, numeric)
}

func (c *column) count(test func(*cell) bool) (n int) {
	for _, cell := range c.cells {
		if test(cell) {
			n++
		}
	}
	return n
}

// cutShort reports whether the last row is the only one that ends early, and not because it failed.
func (t *table) cutShort() bool {
	last := t.rows() - 1
	return slices.IndexFunc(t.columns[len(t.columns)-1].cells, func(c *cell) bool { return c.absent }) == last &&
		!slices.ContainsFunc(t.columns, func(c *column) bool { return c.cells[last].failure() })
}

// keep removes the rows that fail a test.
func (t *table) keep(test func(row int) bool) (kept []int) {
	for row := range t.places {
		if test(row) {
			kept = append(kept, row)
		}
	}
	t.places = pick(t.places, kept)
	for _, c := range t.columns {
		c.cells = pick(c.cells, kept)
	}
	return kept
}

func pick[T any](all []T, rows []int) []T {
	some := make([]T, len(rows))
	for i, row := range rows {
		some[i] = all[row]
	}
	return some
}

// recognize tells the tuners' exports by their columns.
func (t *table) recognize() {
	declare := func(as format, prefix string, signs ...string) {
		if !slices.ContainsFunc(signs, func(name string) bool { return name == "" || t.column(name) != nil }) {
			return
		}
		for _, c := range t.columns {
			if strings.HasPrefix(c.name, prefix) {
				t.format, c.declared = as, true
			}
		}
	}
	declare(optuna, "params_", "number", "state", "value", "values_0")
	declare(rayTune, "config/", "")
	declare(rayTune, "config.", "trial_id", "training_iteration")
	if t.format == plain && t.column("Valid") != nil && t.columns[len(t.columns)-1].name == "Timestamp" {
		t.format = hyperMapper
	}
}

// append adds another file's rows, matching the columns by name.
func (t *table) append(other *table) {
	empty := &cell{}
	for _, c := range other.columns {
		own := t.column(c.name)
		if own == nil {
			own = &column{name: c.name, lack: t.name, cells: slices.Repeat([]*cell{empty}, t.rows())}
			t.columns = append(t.columns, own)
		}
		own.cells, own.extra, own.declared = append(own.cells, c.cells...), append(own.extra, c.extra...), own.declared || c.declared
		if own.flaw == nil {
			own.flaw = c.flaw
		}
	}
	for _, c := range t.columns {
		if len(c.cells) < t.rows()+other.rows() {
			c.cells, c.lack = append(c.cells, slices.Repeat([]*cell{empty}, other.rows())...), other.name
		}
	}
	t.name += ", " + other.name
	t.places, t.notes = append(t.places, other.places...), append(t.notes, other.notes...)
}

// usable returns why a column cannot be the objective, a parameter or a context.
func (t *table) usable(c *column) error {
	// An Optuna study has no column for a conditional parameter that it never drew.
	if c.lack != "" && (!c.declared || t.format != optuna) {
		return fault.Inputf("%s: there is no column %q, which the other logs have; add it, or leave it out with --ignore", c.lack, c.name)
	}
	return c.flaw
}

var (
	toolPrefix = regexp.MustCompile(`^(params_|config[/.]|values?_|user_attrs_)`)
	unitSuffix = regexp.MustCompile(`\s*[(\[].*[)\]]$`)
)

// folded is a name without case, and with one kind of space.
func folded(name string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(name, "_", " "))), " ")
}

// match finds the one column that a name means: as it is, or but for case, a tuner's prefix or a unit.
func (t *table) match(name string) *column {
	if c := t.column(strings.TrimSpace(name)); c != nil {
		return c
	}
	for _, optional := range []*regexp.Regexp{nil, toolPrefix, unitSuffix} {
		var found []*column
		for _, c := range t.columns {
			short := c.name
			if optional != nil {
				short = optional.ReplaceAllString(short, "")
			}
			if folded(short) == folded(name) {
				found = append(found, c)
			}
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return nil
}

// find is match for a name that a flag gave.
func (t *table) find(flag, name string) (*column, error) {
	if c := t.match(name); c != nil {
		return c, nil
	}
	all := names(t.columns)
	hint := fault.Suggestion(name, all)
	for _, c := range t.columns {
		if short := unitSuffix.ReplaceAllString(toolPrefix.ReplaceAllString(c.name, ""), ""); hint == "" && fault.Suggestion(name, []string{short}) != "" {
			hint = fault.Suggestion(c.name, all)
		}
	}
	return nil, t.faultf("there is no column %q for %s; %sthe columns are %s", name, flag, hint, words.FirstFew(all, 24))
}

func names(columns []*column) []string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = c.name
	}
	return all
}
