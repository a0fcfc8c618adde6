package logbook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// contexts is what the flags and the columns say about the applications or devices.
type contexts struct {
	// columns tell them apart, and wanted has the values asked for in each, or nil for all.
	columns []*column
	wanted  map[*column][]*cell
	// features describe them. A feature that is in wanted describes the one that has no rows.
	features []*column
	// described is the table of --features.
	described *table
}

// findContexts gives their roles to the columns that name and describe the contexts.
func (r *reader) findContexts() error {
	x := &r.contexts
	x.wanted = map[*column][]*cell{}
	for _, text := range r.Contexts {
		name, value, one := r.cut(text)
		c, err := r.find("--context", name)
		if err != nil {
			return err
		}
		if err := r.claim(c, context, "--context"); err != nil {
			return err
		}
		if err := r.usable(c); err != nil {
			return err
		}
		if !slices.Contains(x.columns, c) {
			x.columns = append(x.columns, c)
		}
		if one && value == "" && c.count((*cell).missing) == 0 {
			return r.faultf("--context %q has no value; give one of %s, or --context '%s' for all", text, words.FirstFew(c.spellings(), 6), c.name)
		}
		if one {
			x.wanted[c] = append(x.wanted[c], c.typed(value))
		}
	}
	for _, c := range r.columns {
		if r.namesContexts(c) {
			c.role, x.columns = context, append(x.columns, c)
			r.note("%s was taken for a context, and each design is for all its values; choose with --context '%[1]s=%s', or name it in --params", c.name, c.cells[0].text)
		}
	}
	// Numbers that follow from the names, as a device's cores do, only describe.
	named := slices.DeleteFunc(slices.Clone(x.columns), (*column).allNumbers)
	if len(named) > 0 {
		group, _ := r.groups(named)
		x.columns = slices.DeleteFunc(x.columns, func(c *column) bool { return c.allNumbers() && c.followsFrom(group) })
	}
	r.findFeatures()
	return r.loadFeatures()
}

// namesContexts reports whether a column that no flag names holds applications or devices.
func (r *reader) namesContexts(c *column) bool {
	if c.role != undecided || c.declared || r.offered(c) != nil || c.flaw != nil || !contextName.MatchString(spaced(c.name)) {
		return false
	}
	if r.format != kernelTuner && (c.allNumbers() || !sureContextName.MatchString(spaced(c.name))) {
		return false
	}
	if len(r.contexts.columns) > 0 {
		if group, _ := r.groups(r.contexts.columns); c.followsFrom(group) {
			return false
		}
	}
	n := len(distinct(c.cells))
	return n > 1 && 2*n <= r.rows()
}

func (c *column) allNumbers() bool { return c.count((*cell).number) == len(c.cells) }

func joinedKey(cells []*cell) string {
	var b strings.Builder
	for _, c := range cells {
		b.WriteString(c.key() + "\x00")
	}
	return b.String()
}

func across(columns []*column, row int) []*cell {
	cells := make([]*cell, len(columns))
	for i, c := range columns {
		cells[i] = c.cells[row]
	}
	return cells
}

// groups numbers the rows by their cells in some columns, and returns the first row of each group.
func (t *table) groups(columns []*column) (group, first []int) {
	index := map[string]int{}
	for row := range t.rows() {
		key := joinedKey(across(columns, row))
		if _, seen := index[key]; !seen {
			index[key], first = len(first), append(first, row)
		}
		group = append(group, index[key])
	}
	return group, first
}

// followsFrom reports whether the column has one value within each group.
func (c *column) followsFrom(group []int) bool {
	first := map[int]*cell{}
	for row, cell := range c.cells {
		if other := first[group[row]]; other == nil {
			first[group[row]] = cell
		} else if other != cell && other.key() != cell.key() {
			return false
		}
	}
	return true
}

func (r *reader) findFeatures() {
	x := &r.contexts
	if len(x.columns) == 0 {
		return
	}
	group, first := r.groups(x.columns)
	for _, c := range r.columns {
		follows := c.role == undecided && !c.declared && c.flaw == nil && r.offered(c) == nil && r.rows() >= 3*len(first) &&
			len(distinct(c.cells)) > 1 && c.followsFrom(group)
		switch {
		case c.role == context && c.allNumbers():
			x.features = append(x.features, c)
		case follows && c.allNumbers():
			c.role, x.features = feature, append(x.features, c)
		case follows:
			c.role = record
		}
	}
	// A constant among the features is one on which the contexts agree, and no parameter.
	from := slices.Index(r.columns, x.columns[0])
	for i := from + 1; i < len(r.columns); i++ {
		c := r.columns[i]
		if slices.Contains(x.features, c) {
			for _, between := range r.columns[from:i] {
				between.role = cmp.Or(between.role, record)
			}
		} else if c.role == undecided && (c.declared || len(distinct(c.cells)) > 1) {
			break
		}
	}
}

func (r *reader) loadFeatures() (err error) {
	x := &r.contexts
	if r.Features == "" {
		return nil
	}
	if x.described, err = loadAll([]string{r.Features}, r.Decimal); err != nil {
		return err
	}
	if len(x.columns) == 0 {
		return r.faultf("--features describes contexts, and none is named; give --context COL=VALUE")
	}
	for _, c := range x.described.columns {
		if own := r.match(c.name); own != nil && own.role == undecided && !own.declared {
			own.role = feature
		}
	}
	return nil
}

func (r *reader) buildContexts() error {
	x, d := &r.contexts, &r.log.Data
	if len(x.columns) == 0 {
		return nil
	}
	var first []int
	var cells [][]*cell
	d.Context, first = r.groups(x.columns)
	for _, row := range first {
		cells = append(cells, across(x.columns, row))
	}
	logged := len(cells)
	for _, want := range x.combinations(cells) {
		at := slices.IndexFunc(cells, func(have []*cell) bool { return joinedKey(have) == joinedKey(want) })
		if at < 0 {
			at, cells = len(cells), append(cells, want)
		}
		if !slices.Contains(r.log.Targets, at) {
			r.log.Targets = append(r.log.Targets, at)
		}
	}
	r.log.ContextColumns = names(x.columns)
	for _, own := range cells {
		var texts []string
		for _, c := range own {
			texts = append(texts, c.text)
		}
		r.log.ContextCells, d.Contexts = append(r.log.ContextCells, texts), append(d.Contexts, space.Context{Name: strings.Join(texts, "/")})
	}
	describe := func() error { return r.featuresOfLog(cells, first) }
	if x.described != nil {
		describe = func() error { return r.featuresOfFile(cells, first) }
	}
	if err := describe(); err != nil {
		return err
	}
	for i, c := range d.Contexts[logged:] {
		if c.Features == nil {
			if err := r.checkUnseen(cells[logged+i]); err != nil {
				return err
			}
			r.note("no row is of %s, and nothing describes it, so the designs are those that suit the others; check its spelling, or give --features", c.Name)
		}
	}
	return nil
}

// combinations lists the contexts that the flags ask for. A column without a
// value takes those that the log has beside the others' values, or else all.
func (x *contexts) combinations(logged [][]*cell) (all [][]*cell) {
	patterns := [][]*cell{nil}
	for _, c := range x.columns {
		values := x.wanted[c]
		if values == nil {
			values = []*cell{nil}
		}
		var longer [][]*cell
		for _, pattern := range patterns {
			for _, v := range values {
				longer = append(longer, append(slices.Clone(pattern), v))
			}
		}
		patterns = longer
	}
	for _, pattern := range patterns {
		var found, filled [][]*cell
		for _, have := range logged {
			want := slices.Clone(pattern)
			for i := range want {
				want[i] = cmp.Or(want[i], have[i])
			}
			if filled = append(filled, want); joinedKey(want) == joinedKey(have) {
				found = append(found, have)
			}
		}
		if found == nil {
			found = filled
		}
		all = append(all, found...)
	}
	return all
}

// checkUnseen refuses a context that is a slip of the finger away from a logged one. A4000 is no slip for A6000.
func (r *reader) checkUnseen(cells []*cell) error {
	for i, c := range r.contexts.columns {
		given, values := strings.ToLower(cells[i].text), c.spellings()
		if slices.ContainsFunc(values, func(v string) bool { return strings.EqualFold(v, given) }) {
			continue
		}
		for _, value := range values {
			v := strings.ToLower(value)
			shape := func(s string) string { return digit.ReplaceAllString(s, "0") }
			if len(v) > 2 && fault.EditDistance(v, given) <= 1+len(v)/8 && shape(v) != shape(given) || spaced(v) == spaced(given) {
				return r.faultf("no row has %s=%s; the nearest is %q; if it is a new one, describe it with --features, or design for all with --context '%[1]s'", c.name, cells[i].text, value)
			}
		}
	}
	return nil
}

// featuresOfLog takes the features from the log's columns, and for a context without rows from the flags.
func (r *reader) featuresOfLog(cells [][]*cell, first []int) error {
	x, d := &r.contexts, &r.log.Data
	features, unseen := x.features, len(cells)-len(first)
	if given := slices.DeleteFunc(slices.Clone(features), func(c *column) bool { return x.wanted[c] == nil }); unseen > 0 && len(given) > 0 {
		if features = given; len(given) < len(x.features) {
			r.note("only the features that --context gives are used: %s, of %s", words.FirstFew(names(given), 8), words.FirstFew(names(x.features), 8))
		}
	}
	for _, c := range features {
		d.Features = append(d.Features, c.name)
		at, given := slices.Index(x.columns, c), x.wanted[c]
		if at < 0 && given != nil && (len(given) > 1 || unseen > 1) {
			return r.faultf("--context can give %s for only one new context; describe several in a table, with --features", c.name)
		}
		for i := range cells {
			var value *cell
			switch {
			case i < len(first):
				value = c.cells[first[i]]
			case at >= 0:
				value = cells[i][at]
			case given != nil:
				value = given[0]
			default:
				continue
			}
			if !value.number() {
				return r.faultf("--context %s=%s: the log has only numbers in that column; give a number", c.name, value.text)
			}
			if at < 0 && given != nil && unseen == 0 && slices.Contains(r.log.Targets, i) && value.key() != given[0].key() {
				return r.faultf("--context %s=%s: the rows of %s have %s there; name the context alone, or give a new one a new name", c.name, given[0].text, d.Contexts[i].Name, value.text)
			}
			d.Contexts[i].Features = append(d.Contexts[i].Features, value.value)
		}
	}
	return nil
}

// featuresOfFile takes the features from the table of --features, and from the log for a context that it lacks.
func (r *reader) featuresOfFile(cells [][]*cell, first []int) error {
	x, d := &r.contexts, &r.log.Data
	t := x.described
	var keys []*column
	for _, c := range x.columns {
		key, err := t.find("the context", c.name)
		if err != nil {
			return err
		}
		keys = append(keys, key)
	}
	rows := map[string]int{}
	for row := range t.rows() {
		key := joinedKey(across(keys, row))
		if earlier, ok := rows[key]; ok {
			return t.faultAt(row, keys[0], "row %d describes the same context; remove one", t.places[earlier].line)
		}
		rows[key] = row
	}
	for _, c := range t.columns {
		if slices.Contains(keys, c) && !c.allNumbers() || !c.mostlyNumbers() {
			continue
		}
		if c.flaw != nil {
			return c.flaw
		}
		d.Features = append(d.Features, c.name)
		own := r.match(c.name)
		for i := range cells {
			row, described := rows[joinedKey(cells[i])]
			var value cell
			switch {
			case described && !c.cells[row].number():
				return t.faultAt(row, c, "%q is not a number; fill it in, or remove the column", c.cells[row].text)
			case described:
				value = *c.cells[row]
			case i < len(first) && own != nil && own.cells[first[i]].number():
				value = *own.cells[first[i]]
				c.convert(&value)
			default:
				return t.faultf("no row describes %q; %sadd one with its %s", d.Contexts[i].Name, fault.Suggestion(d.Contexts[i].Name, keys[0].spellings()), c.name)
			}
			d.Contexts[i].Features = append(d.Contexts[i].Features, value.value)
		}
	}
	if len(d.Features) == 0 {
		return t.faultf("no column has numbers; add the features that describe each context")
	}
	return nil
}
