// Package logbook reads logs of designs as spreadsheets and tuners write them. It
// infers which columns are parameters, their levels and the rows that failed, and
// records each inference so that it can be shown. It knows no model.
package logbook

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// Options are the flags of `burnish design` that say how to read a log. Only Objective is needed.
type Options struct {
	Objective string
	Maximize  bool
	// Params names the parameters, which are otherwise inferred.
	Params []string
	// Ignore names columns that are not parameters.
	Ignore []string
	// Values are COL=A,B,C: all that a parameter may take, logged or not, and for words their order.
	Values []string
	// Feasible is the column that says whether a design worked, as COL or COL=VALUE,VALUE.
	Feasible string
	// Failed are the values of the objective that mean a failure, or "none". They are otherwise inferred.
	Failed []string
	// Contexts are COL=VALUE, or COL for all its values.
	Contexts []string
	// Features is the path of a table with a row of numbers for each context.
	Features string
	// Limits are such as area<=27.
	Limits []string
	// Candidates is the path of a table of the designs that may be proposed.
	Candidates string
	// Decimal is the decimal mark, or 0 to infer it.
	Decimal byte
}

// Log is what was read.
type Log struct {
	Data space.Data
	// Targets are the contexts that one design must serve. It is nil without contexts.
	Targets []int
	Limits  []space.Limit
	// Candidates differ from each other, and are nil if none were given. Some may be in the log.
	Candidates []space.Point

	// ContextColumns tell the contexts apart, and ContextCells has their cells for each context.
	ContextColumns []string
	ContextCells   [][]string

	// Format is the kind of file: "table", "Optuna", "Ray Tune", "HyperMapper" or "Kernel Tuner".
	Format string
	// Dialect is how the first log was saved.
	Dialect Dialect
	// Units has, by name, the unit in which the objective and each result are given, if their cells have one.
	Units map[string]Unit
	// Failures and Unfinished count the rows that failed, and that say nothing, by cause.
	Failures, Unfinished []Cause
	// Unused are the columns that are neither parameters nor results.
	Unused []string
	// Notes are the guesses that the user should check, each with the flag that overrides it.
	Notes []string
}

// Unit is what stands beside a column's numbers.
type Unit struct {
	Text string
	// Mixed says that some cells have another, from which they were converted.
	Mixed bool
}

// Cause is why some rows have no result.
type Cause struct {
	Text string
	Rows int
}

// reader holds one reading's state.
type reader struct {
	Options
	*table
	log Log

	objective  *column
	outcomes   []outcome // for each row
	params     []*column // in the order of the space
	candidates *table
	contexts   contexts
}

// Read reads one or more logs with the same columns. Its errors match fault.ErrInput.
func Read(paths []string, o Options) (*Log, error) {
	t, err := loadAll(paths, o.Decimal)
	if err != nil {
		return nil, err
	}
	r := &reader{Options: o, table: t, log: Log{Units: map[string]Unit{}}}
	for _, step := range []func() error{
		r.findObjective, r.fillMerged, r.findNamed, r.findValues, r.readOutcomes, r.checkOutcomes, r.loadCandidates, r.findContexts,
		r.assignRoles, r.readFailedResults, r.buildSpace, r.buildContexts, r.buildResults, r.checkDesigns, r.readLimits,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.log.Format, r.log.Dialect, r.log.Notes = string(t.format), t.dialect, t.notes
	// Between commas, the decimal comma of a whole number is a guess from pairs such as "3,4".
	r.log.Dialect.DecimalComma = r.objective.decimalComma && t.dialect.Separator != ','
	return &r.log, nil
}

func (r *reader) findObjective() (err error) {
	flag := "--minimize"
	if r.Maximize {
		flag = "--maximize"
	}
	if r.objective, err = r.find(flag, r.Objective); err != nil {
		return err
	}
	r.objective.role = objective
	r.objective.readDurations()
	r.log.Data.Name, r.log.Data.Maximize = r.objective.name, r.Maximize
	r.keepUnit(r.objective)
	return r.usable(r.objective)
}

func (r *reader) keepUnit(c *column) {
	if c.unit != "" {
		r.log.Units[c.name] = Unit{c.unit, c.mixed}
	}
}

// findNamed gives their roles to the columns of --params and --ignore.
func (r *reader) findNamed() error {
	for _, named := range []struct {
		flag  string
		names []string
		role  role
	}{{"--params", r.Params, parameter}, {"--ignore", r.Ignore, result}} {
		for _, name := range r.rejoined(named.names) {
			c, err := r.find(named.flag, name)
			if err != nil {
				return err
			}
			if err := r.claim(c, named.role, named.flag); err != nil {
				return err
			}
		}
	}
	return nil
}

// rejoined mends the names that a flag's list has cut at their commas.
func (t *table) rejoined(parts []string) (names []string) {
	for len(parts) > 0 {
		n := len(parts)
		for n > 1 && (t.match(parts[0]) != nil || t.match(strings.Join(parts[:n], ",")) == nil) {
			n--
		}
		names, parts = append(names, strings.Join(parts[:n], ",")), parts[n:]
	}
	return names
}

func (r *reader) findValues() error {
	for _, text := range r.Values {
		name, list, _ := r.cut(text)
		c, err := r.find("--values", name)
		if err != nil {
			return err
		}
		if err := r.claim(c, parameter, "--values"); err != nil {
			return err
		}
		values, err := csv.NewReader(strings.NewReader(list)).Read()
		if err != nil {
			return r.faultf("--values %q is not a list; write it as --values '%s=A,B,C'", text, c.name)
		}
		for _, value := range values {
			c.listed = append(c.listed, c.typed(value))
		}
		c.measure()
		if at := slices.IndexFunc(c.listed, func(v *cell) bool { return !v.number() && !endless.MatchString(v.key()) }); at >= 0 && c.allNumbers() {
			return r.faultf("--values %q: %q is not a number, as all the log's values are; list each one", text, c.listed[at].text)
		}
	}
	return nil
}

// claim gives a column the role that a flag names.
func (r *reader) claim(c *column, as role, flag string) error {
	if c.role != undecided && c.role != as {
		return r.faultf("%s names %q, which is already %s; a column can be only one thing", flag, c.name, c.role)
	}
	c.role = as
	return nil
}

func (r *reader) checkOutcomes() error {
	r.log.Failures, r.log.Unfinished = r.causes(failed), r.causes(unfinished)
	if slices.ContainsFunc(r.outcomes, func(o outcome) bool { return o.state == worked }) {
		return nil
	}
	var causes []string
	for _, c := range slices.Concat(r.log.Failures, r.log.Unfinished) {
		causes = append(causes, fmt.Sprintf("%s in %d", c.Text, c.Rows))
	}
	return r.faultf("no row is feasible (%s), so there is nothing to learn from; check the objective and --feasible, or log a design that works", words.FirstFew(causes, 4))
}

func (r *reader) checkDesigns() error {
	if err := r.log.Data.Enough(); err != nil {
		return r.faultf("%w", err)
	}
	return nil
}

func (t *table) faultf(format string, args ...any) error {
	return fault.Inputf("%s: %w", t.name, fmt.Errorf(format, args...))
}

// faultAt makes an error about one cell.
func (t *table) faultAt(row int, c *column, format string, args ...any) error {
	at := t.places[row]
	return fault.Inputf("%s: row %d, column %q: %w", at.file, at.line, c.name, fmt.Errorf(format, args...))
}

func (t *table) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}
