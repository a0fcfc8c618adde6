package logbook

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/sheet"
	"github.com/burnish-rl/burnish/internal/words"
)

type state int

const (
	worked state = iota
	failed
	unfinished // pruned, running or planned: it says nothing about its design
)

type outcome struct {
	state state
	cause string
}

// verdict reads a word of a status column.
func verdict(text string) (s state, ok bool) {
	text = strings.TrimPrefix(folded(text), "trialstate.")
	switch {
	case workedWord.MatchString(text):
		return worked, true
	case unfinishedWord.MatchString(text):
		return unfinished, true
	}
	return failed, failedWord.MatchString(text)
}

// failure reports whether the cell is a word for one.
func (c *cell) failure() bool {
	if c.hasNumber {
		return false
	}
	s, ok := verdict(c.text)
	return ok && s == failed
}

func (r *reader) readOutcomes() error {
	r.outcomes = make([]outcome, r.rows())
	if err := r.readFlags(); err != nil {
		return err
	}
	c := r.objective
	if !slices.ContainsFunc(c.cells, func(c *cell) bool { _, status := verdict(c.text); return c.numeric || c.missing() || status }) {
		return r.faultAt(0, c, "%q is not a number, nor is any other cell of the objective; name a column of numbers", c.cells[0].text)
	}
	for row, cell := range c.cells {
		if cell.number() || r.outcomes[row].state != worked {
			continue
		}
		s, known := verdict(cell.text)
		if !known && !cell.numeric && mistyped.MatchString(cell.text) && !slices.Contains(r.Failed, cell.text) {
			return r.faultAt(row, c, "%q is not a number like the column's others; correct it, or if it means a failure, give --failed %q", cell.text, cell.text)
		}
		r.mark(row, max(s, failed), c)
	}
	r.markSentinels()
	r.remarkOnEmptyEnd()
	return nil
}

// remarkOnEmptyEnd points out designs that were added to a sheet, and perhaps not yet built.
func (r *reader) remarkOnEmptyEnd() {
	cells := r.objective.cells
	first := slices.IndexFunc(cells, func(c *cell) bool { return c.text == "" })
	if first < 0 || len(cells)-first < 2 || r.format != plain {
		return
	}
	for row := first; row < len(cells); row++ {
		if r.outcomes[row] != (outcome{failed, r.objective.name + " is empty"}) {
			return
		}
	}
	r.note("the last %d rows have no %s, and were taken for failures; if they are still to be tried, write pending there", len(cells)-first, r.objective.name)
}

// readFailedResults fails a design of which another result says so, whichever result is the objective.
func (r *reader) readFailedResults() error {
	if r.Feasible != "" {
		return nil
	}
	ignored := r.rejoined(r.Ignore)
	for _, c := range r.columns {
		if c.role != result || !c.mostlyNumbers() || slices.ContainsFunc(ignored, func(name string) bool { return r.match(name) == c }) {
			continue
		}
		for row, cell := range c.cells {
			if r.outcomes[row].state == worked && cell.failure() {
				r.mark(row, failed, c)
				r.note("a failure in %s was taken for the design's; if it is not, give --ignore '%[1]s'", c.name)
			}
		}
	}
	return r.checkOutcomes()
}

// mistyped matches a cell that was meant as a number, such as 12..5 or ~40.
var mistyped = regexp.MustCompile(`^[~≈=+-]?\s*[.,]?\d`)

// mark gives a row the outcome that a column says. The first cause stays.
func (r *reader) mark(row int, s state, by *column) {
	if s == worked || r.outcomes[row].state != worked {
		return
	}
	text := by.cells[row].text
	if runes := []rune(text); len(runes) > 40 {
		text = string(runes[:39]) + "…"
	} else if text == "" {
		text = "empty"
	}
	r.outcomes[row] = outcome{s, by.name + " is " + text}
}

func (r *reader) causes(s state) (causes []Cause) {
	rows := map[string]int{}
	for _, o := range r.outcomes {
		if o.state == s {
			rows[o.cause]++
		}
	}
	for _, text := range byUse(rows) {
		causes = append(causes, Cause{text, rows[text]})
	}
	return causes
}

// readFlags applies the column of --feasible, or else every column that reads as a status.
func (r *reader) readFlags() error {
	if r.Feasible != "" {
		if err := r.readNamedFlag(); err != nil {
			return err
		}
	}
	for _, c := range r.columns {
		// A tuner's own status holds beside --feasible: a pruned trial has no result.
		if c.role != undecided || c.declared || r.Feasible != "" && (r.format == plain || c.name != "state" && c.name != "__error__") {
			continue
		}
		if states := c.statuses(false); states != nil {
			c.role = status
			r.apply(c, states)
			if c.allNumbers() && neutralName.MatchString(spaced(c.name)) {
				r.note("%s of 0 was taken for a failure; if it is an exit status, give --feasible '%[1]s=0'", c.name)
			}
		}
	}
	return nil
}

func (r *reader) apply(c *column, states map[*cell]state) {
	for row, cell := range c.cells {
		r.mark(row, states[cell], c)
	}
}

func (r *reader) readNamedFlag() error {
	name, values, listed := r.cut(r.Feasible)
	c, err := r.find("--feasible", name)
	if err != nil {
		return err
	}
	if c == r.objective && !listed {
		return nil // its cells are read for failures anyway
	}
	if err := r.claim(c, status, "--feasible"); err != nil {
		return err
	}
	if err := r.usable(c); err != nil {
		return err
	}
	states := c.statuses(true)
	if listed {
		good := map[string]bool{}
		for text := range strings.SplitSeq(values, ",") {
			good[c.typed(text).key()] = true
		}
		states = map[*cell]state{}
		for _, cell := range c.cells {
			if s, _ := verdict(cell.text); !good[cell.key()] {
				states[cell] = max(s, failed)
			}
		}
	}
	if states == nil {
		return r.faultf("which values of %q mean that a design worked? It has %s; name them, as in --feasible '%s=VALUE,VALUE'", c.name, words.FirstFew(c.spellings(), 6), c.name)
	}
	r.apply(c, states)
	return nil
}

// cut splits COL=VALUE, in which either part may hold "=" too.
func (t *table) cut(text string) (name, value string, found bool) {
	if t.match(text) != nil {
		return text, "", false
	}
	for i, c := range text {
		if c == '=' && t.match(text[:i]) != nil {
			return text[:i], text[i+1:], true
		}
	}
	return strings.Cut(text, "=")
}

// statuses reads a column as a status, or returns nil if it is none. A column of
// true and false needs a name that says so, unless the user named it.
func (c *column) statuses(named bool) map[*cell]state {
	name := spaced(toolPrefix.ReplaceAllString(c.name, ""))
	exitCode, negative := exitCodeName.MatchString(name), failureName.MatchString(name)
	named = named || exitCode || negative || statusName.MatchString(name)
	states, have := map[*cell]state{}, map[state]bool{}
	var blanks []*cell
	strange := false
	for _, cell := range c.cells {
		if _, seen := states[cell]; seen {
			continue
		}
		truth, isBool := sheet.Bool(cell.text)
		s, isWord := verdict(cell.text)
		switch {
		case cell.missing():
			states[cell], blanks = worked, append(blanks, cell)
			continue
		case exitCode && cell.numeric:
			truth = cell.value == 0
			fallthrough
		case isBool && named:
			if s = failed; truth != (negative && !exitCode) {
				s = worked
			}
		case cell.numeric, !isWord && !named:
			return nil
		case !isWord:
			strange = true
		}
		states[cell], have[s] = s, true
	}
	// Unknown words are failures only beside a word for success, or as the messages of an error column.
	if strange && !have[worked] && (!negative || len(blanks) == 0) || !named && (!have[failed] || !have[worked] && len(blanks) == 0) {
		return nil
	}
	for _, blank := range blanks {
		switch {
		case negative && !exitCode || !have[worked]:
		case have[failed]:
			states[blank] = unfinished
		default:
			states[blank] = failed
		}
	}
	return states
}

// markSentinels fails the rows whose objective is a number that stands for a failure.
func (r *reader) markSentinels() {
	c := r.objective
	var marks []float64
	for _, text := range r.Failed {
		if cell := c.typed(text); cell.numeric {
			marks = append(marks, cell.value)
		}
	}
	if len(r.Failed) == 0 {
		var values []float64
		for row, cell := range c.cells {
			if r.outcomes[row].state == worked {
				values = append(values, cell.value)
			}
		}
		marks = sentinels(values, positiveName.MatchString(spaced(c.name)))
		for _, v := range marks {
			r.note("%s of %s was taken for a failure; if it is a result, give --failed none", c.name, strconv.FormatFloat(v, 'g', -1, 64))
		}
		if !r.Maximize && len(values) > 0 && slices.Min(values) == 0 && slices.Max(values) > 0 && !slices.Contains(marks, 0) {
			r.note("%s of 0 was taken for a result; if it means a failure, give --failed 0", c.name)
		}
	}
	for row, cell := range c.cells {
		if cell.numeric && slices.Contains(marks, cell.value) {
			r.mark(row, failed, c)
		}
	}
}

// sentinels finds the values that a program wrote in place of a result: a stock
// number far beyond the others, or 0 or -1 among positive ones. If positive is
// set, the quantity cannot be 0.
func sentinels(all []float64, positive bool) (marks []float64) {
	rows := map[float64]int{}
	for _, v := range all {
		rows[v]++
	}
	values := slices.SortedFunc(maps.Keys(rows), func(a, b float64) int {
		return cmp.Or(cmp.Compare(math.Abs(a), math.Abs(b)), cmp.Compare(a, b))
	})
	for n := len(values); n > 2; n-- {
		// Several stock numbers may lie close together, as 1e20 and 2e20 do.
		next := n - 2
		for next > 1 && stockGap(math.Abs(values[next]), 1) < math.Inf(1) && n-next <= 3 {
			next--
		}
		if v := values[n-1]; math.Abs(v) < stockGap(math.Abs(v), rows[v])*math.Abs(values[next]) {
			break
		}
		marks, values = append(marks, values[n-1]), values[:n-1]
	}
	slices.Sort(values)
	if len(values) > 2 && values[0] < 0 && values[1] >= 0 {
		counts := values[1] == 0 && values[2] == 1 && !positive
		if v := -values[0]; v == 1 && !counts || nines(v) && v >= 99 {
			marks, values = append(marks, values[0]), values[1:]
		}
	}
	if len(values) > 2 && values[0] == 0 {
		// A true 0 lies about as far from the next value as that does from its neighbours.
		last := min(len(values)-1, 6)
		if gap := (values[last] - values[1]) / float64(last-1); positive || values[1] > 4*gap {
			marks = append(marks, 0)
		}
	}
	return marks
}

// stockGap is how many times larger than any result a number must be to pass for a sentinel.
func stockGap(v float64, rows int) float64 {
	digits := fmt.Sprintf("%e", v)
	switch {
	case v >= 999 && nines(v), v == math.MaxInt32, v == math.MaxUint32, v == math.MaxInt64, v == math.MaxUint64:
		return 1.5
	case v >= 1000 && strings.HasPrefix(digits, "1.000000e") && rows > 1:
		return 20
	case v >= 1000 && strings.HasPrefix(digits, "1.000000e"):
		return 1000
	case v >= 1e15 && (strings.Contains(digits, "00000e") || v > 1e38):
		return 1e6
	}
	return math.Inf(1)
}

func nines(v float64) bool { return strings.Trim(strconv.FormatFloat(v, 'f', -1, 64), "9.") == "" }
