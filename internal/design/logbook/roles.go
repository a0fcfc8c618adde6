package logbook

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/sheet"
	"github.com/burnish-rl/burnish/internal/words"
)

// role is what a column is. The values read as the end of "it is already".
type role string

const (
	undecided role = ""
	objective role = "the objective"
	parameter role = "a parameter"
	result    role = "ignored"
	status    role = "the feasibility column"
	context   role = "a context"
	feature   role = "a feature of the contexts"
	record    role = "a remark" // a row's number, its date, a note
)

// The shares of a column's variance that the parameters explain, at which it counts
// as chosen freely, as suspect, and as a consequence of them.
const (
	freeBelow     = 0.15
	suspectAbove  = 0.3
	followedAbove = 0.6
)

func (r *reader) assignRoles() error {
	declared := slices.ContainsFunc(r.columns, func(c *column) bool { return c.declared })
	var open []*profile
	for _, c := range r.columns {
		if c.role != undecided {
			continue
		}
		switch p := r.profile(c); {
		case len(r.Params) == 0 && c.declared:
			c.role = parameter
		case r.isRecord(p, declared || len(r.Params) > 0):
			c.role = record
		case declared || len(r.Params) > 0:
			c.role = result
		default:
			open = append(open, p)
		}
	}
	r.infer(open)
	r.remarkOnRoles()
	return nil
}

// isRecord reports whether a column only says which row this is, or when or by whom it was made.
func (r *reader) isRecord(p *profile, settled bool) bool {
	n := r.rows()
	switch {
	case p.count(func(c *cell) bool { return c.text != "" }) == 0, 2*p.count(func(c *cell) bool { return !c.hasNumber && date.MatchString(c.text) }) > n:
		return true
	case recordName.MatchString(p.words):
		// Among the candidates' columns it is a choice, unless it tells the rows apart.
		return r.offered(p.column) == nil || 2*p.levels > n
	case counterName.MatchString(p.words) && p.levels > 1 && (p.many || slices.IsSorted(p.level)) && r.offered(p.column) == nil:
		if !p.many && !settled {
			r.note("%s was taken for a count of the rows; if it is a parameter, name all the parameters with --params", p.name)
		}
		return true
	case settled || p.levels < n || n < space.LeastDesigns:
		return false
	case !p.ordered:
		return true
	}
	others := slices.ContainsFunc(r.columns, func(c *column) bool {
		return c != p.column && (c.role == undecided || c.role == parameter) && 2*len(distinct(c.cells)) <= n && len(distinct(c.cells)) > 1
	})
	// A log that is sorted by a result has a rising column too, but not one with a result's name.
	rising := slices.IsSorted(p.level) && !resultName.MatchString(p.words)
	return others && (rising || p.consecutive)
}

// infer parts the parameters from the results. People write the parameters first, so
// a column before the first result is a parameter unless it behaves like a result,
// and a column after it is a result unless it behaves like a parameter.
func (r *reader) infer(open []*profile) {
	var chosen, doubted []*profile
	// Columns with few values and harmless names are the surest, and explain the others.
	sure := slices.DeleteFunc(slices.Clone(open), func(p *profile) bool {
		return p.many || p.levels < 2 || resultName.MatchString(p.words) || r.blankOnFailure(p)
	})
	sorted := len(r.columns) > 4 && slices.IsSortedFunc(r.columns, func(a, b *column) int { return strings.Compare(strings.ToLower(a.name), strings.ToLower(b.name)) })
	after, late := false, false
	for _, c := range r.columns {
		if i := slices.IndexFunc(open, func(p *profile) bool { return p.column == c }); i >= 0 {
			p := open[i]
			others := slices.Clone(chosen)
			if first := len(chosen) == 0 || resultName.MatchString(p.words); !after && (first || p.many) {
				others = append(others, slices.DeleteFunc(slices.Clone(sure), func(o *profile) bool {
					// A later column that explains it alone may as well be its consequence.
					return o == p || o.role != undecided || r.behindResults(o) || !first && r.explained(p, []*profile{o}) > followedAbove
				})...)
			}
			is, doubt := r.judge(p, chosen, others, after, late)
			if c.role = result; is {
				c.role = parameter
			}
			if is && p.levels > 1 {
				chosen, late = append(chosen, p), late || after
			}
			if doubt {
				doubted = append(doubted, p)
			}
			if doubt && after {
				r.remarkOnFlag(p)
			}
		} else if c.role == parameter && len(open) > 0 {
			chosen = append(chosen, r.profile(c))
		}
		after = after || len(chosen) > 0 && !sorted && (c.role == result || c.role == objective)
	}
	doubted = slices.Concat(doubted, r.entangled(chosen, doubted))
	r.remarkOnDoubts(slices.DeleteFunc(doubted, func(p *profile) bool { return p.role == parameter && inSeries(p, chosen) }))
}

// entangled finds the parameters that follow the others, and are not doubted yet. Of a
// choice and its consequence the cells do not tell which is which, so both are found.
func (r *reader) entangled(chosen, doubted []*profile) (found []*profile) {
	for i, p := range chosen {
		if !slices.Contains(doubted, p) && r.offered(p.column) == nil && r.explained(p, slices.Concat(chosen[:i], chosen[i+1:])) > followedAbove {
			found = append(found, p)
		}
	}
	return found
}

// inSeries reports whether a column of few values is one of three or more whose names differ only in a
// number, such as the unroll factors of loops. In the log of a search those move together, yet each was chosen.
func inSeries(p *profile, chosen []*profile) bool {
	stem, members := digit.ReplaceAllString(p.name, ""), 0
	for _, other := range chosen {
		if digit.ReplaceAllString(other.name, "") == stem {
			members++
		}
	}
	return members >= 3 && !p.many && !resultName.MatchString(p.words)
}

// remarkOnFlag points out a column of true and false among the results, if no other says which designs worked.
func (r *reader) remarkOnFlag(p *profile) {
	flags := p.count(func(c *cell) bool { _, ok := sheet.Bool(c.text); return ok })
	if p.levels == 2 && flags == r.rows() && !slices.ContainsFunc(r.columns, func(c *column) bool { return c.role == status }) {
		r.note("if %s says whether a design worked, give --feasible '%[1]s'", p.name)
	}
}

func (r *reader) remarkOnDoubts(doubted []*profile) {
	slices.SortFunc(doubted, func(a, b *profile) int { return slices.Index(r.columns, a.column) - slices.Index(r.columns, b.column) })
	var taken, left []string
	for _, p := range doubted {
		if p.role == parameter {
			taken = append(taken, p.name)
		} else {
			left = append(left, p.name)
		}
	}
	if len(taken) > 0 {
		r.note("taken for parameters, but may be results: %s; if so, give --ignore", strings.Join(taken, ", "))
	}
	if len(left) > 0 {
		r.note("taken for results, but may be parameters: %s; if so, name all the parameters with --params", strings.Join(left, ", "))
	}
}

// behindResults reports whether a column stands after an objective that is not the first thing in the table.
func (r *reader) behindResults(p *profile) bool {
	at := slices.Index(r.columns, r.objective)
	return slices.Index(r.columns, p.column) > at && slices.ContainsFunc(r.columns[:at], func(c *column) bool { return c.role == parameter })
}

// judge says whether a column is a parameter, and whether the user should check that.
// Of the columns before it, chosen are parameters, and late says that one stands after a result.
func (r *reader) judge(p *profile, chosen, others []*profile, after, late bool) (is, doubt bool) {
	named := resultName.MatchString(p.words)
	switch {
	case r.blankOnFailure(p):
		return false, !named && !after
	case r.offered(p.column) != nil && r.offered(r.objective) == nil && !named:
		return true, false
	case p.levels == 1:
		return !after || late && !named, false
	case named && p.many:
		return false, !after && len(chosen) == 0 && r.explained(p, others) < freeBelow
	}
	explained := r.explained(p, others)
	if !after {
		// A number of many values that ends a list of simple choices may be a measurement that nothing here explains.
		odd := p.many && len(chosen) > 1 && !slices.ContainsFunc(chosen, func(o *profile) bool { return o.many })
		if r.derived(p, chosen) || (named || odd) && explained > suspectAbove || p.many && explained > followedAbove {
			return false, !named
		}
		return true, named && p.ordered && p.levels > 2 || odd || p.many && explained > suspectAbove || r.functionOf(p, chosen, r.rows())
	}
	if named || p.many && !late || r.derived(p, chosen) {
		return false, p.many && !named && explained < freeBelow
	}
	if !p.ordered && 2*p.count((*cell).missing) > r.rows() {
		return false, true // words in a few rows are remarks
	}
	if explained < freeBelow || !p.many && r.splits(p, chosen) {
		return true, true
	}
	return false, !p.many
}

// blankOnFailure reports whether a column has nothing in the rows that failed, and something in the others.
func (r *reader) blankOnFailure(p *profile) bool {
	var rows, blank [3]int
	for row, c := range p.cells {
		s := r.outcomes[row].state
		rows[s]++
		if c.missing() || c.numeric && (c.value == 0 || c.value == -1 || !finite(c.value)) && p.levels > 3 || s == failed && c.failure() {
			blank[s]++
		}
	}
	return rows[failed] > 0 && blank[failed] == rows[failed] && 10*blank[worked] <= rows[worked] && (rows[failed] >= 3 || p.many)
}

func (r *reader) remarkOnRoles() {
	for _, c := range r.columns {
		if c.role == parameter && len(r.Params) == 0 && contextName.MatchString(spaced(c.name)) && !c.declared {
			if values := c.spellings(); len(values) > 1 {
				r.note("%s was taken for a parameter; if it is not yours to choose, give --context '%[1]s=%s', or --context '%[1]s' for all its values", c.name, values[0])
			}
		}
	}
	if c := r.column("training_iteration"); c != nil && r.format == rayTune {
		last := 0.0
		for _, cell := range c.cells {
			if cell.number() {
				last = max(last, cell.value)
			}
		}
		if early := c.count(func(c *cell) bool { return c.number() && c.value < last }); early > 0 {
			r.note("%s ended before iteration %.0f, and their values were taken as final; if a scheduler stopped them, give --feasible training_iteration=%.0f", words.Count(early, "trial"), last, last)
		}
	}
}
