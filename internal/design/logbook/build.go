package logbook

import (
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// buildSpace makes the parameters, the points of the log and those of the candidates.
func (r *reader) buildSpace() error {
	for _, c := range r.columns {
		if c.role != parameter {
			continue
		}
		if err := r.usable(c); err != nil {
			return err
		}
		if row := slices.IndexFunc(c.cells, func(c *cell) bool { return c.absent }); row >= 0 {
			return r.faultAt(row, c, "the row ends before this parameter; complete or remove it")
		}
		r.params = append(r.params, c)
	}
	if !slices.ContainsFunc(r.params, func(c *column) bool { return len(distinct(c.cells)) > 1 }) {
		if r.rows() < space.LeastDesigns {
			return r.faultf("too few rows to learn from: %s; log at least %d designs", words.Count(r.rows(), "row"), space.LeastDesigns)
		}
		return r.faultf("no column looks like a parameter that varies; name them with --params, from %s", words.FirstFew(names(r.columns), 24))
	}
	if err := r.matchCandidates(); err != nil {
		return err
	}
	r.dropSlips()
	r.encode()
	if r.dropPartial() {
		r.encode()
	}
	d := &r.log.Data
	for row, o := range r.outcomes {
		v := math.NaN()
		if o.state == worked {
			v = r.objective.cells[row].value
		}
		d.Objective, d.Feasible, d.Known = append(d.Objective, v), append(d.Feasible, o.state == worked), append(d.Known, o.state != unfinished)
	}
	for _, c := range r.params {
		r.remarkOnTypos(c)
	}
	return nil
}

func (r *reader) encode() {
	d := &r.log.Data
	d.Space.Params, d.Points = nil, points(r.rows(), len(r.params))
	var offered []space.Point
	if r.candidates != nil {
		offered = points(r.candidates.rows(), len(r.params))
	}
	for i, c := range r.params {
		p, index := c.param(r.candidates == nil)
		d.Space.Params = append(d.Space.Params, p)
		known := map[*cell]int{}
		set := func(points []space.Point, cells []*cell) {
			for row, point := range points {
				level, ok := known[cells[row]]
				if !ok {
					level = index[cells[row].key()]
					known[cells[row]] = level
				}
				point[i] = level
			}
		}
		set(d.Points, c.cells)
		set(offered, c.extra)
	}
	seen := map[string]bool{}
	r.log.Candidates = slices.DeleteFunc(offered, func(p space.Point) bool {
		repeated := seen[p.Key()]
		seen[p.Key()] = true
		return repeated
	})
	for i := range d.Space.Params {
		d.Space.Params[i].When = r.condition(i)
	}
}

func points(n, size int) []space.Point {
	all, levels := make([]space.Point, n), make([]int, n*size)
	for i := range all {
		all[i] = levels[i*size : (i+1)*size : (i+1)*size]
	}
	return all
}

// partial reports whether a row may lack parameters because its trial ended before they were drawn.
func (r *reader) partial(row int) bool {
	return r.outcomes[row].state == unfinished || r.outcomes[row].state == failed && r.format == optuna
}

// condition finds the parameter that decides whether another is empty, if one does.
func (r *reader) condition(child int) (best *space.Condition) {
	d := r.log.Data
	params := d.Space.Params
	if p := params[child]; !p.Unset || p.Levels() < 2 || !typedCell(p.Values[0]).missing() {
		return nil
	}
	cost := func(parent int) int {
		if params[parent].Unset {
			return params[parent].Levels() + 1000
		}
		return params[parent].Levels()
	}
	for parent, p := range params {
		above := parent
		for above != child && params[above].When != nil {
			above = params[above].When.Param
		}
		if above == child || p.Real || best != nil && cost(parent) >= cost(best.Param) {
			continue
		}
		if active := r.decides(parent, child); active != nil {
			best = &space.Condition{Param: parent, Active: active}
		}
	}
	return best
}

// decides returns the parent's levels at which the child has a value, if there is no exception and that is no accident.
func (r *reader) decides(parent, child int) []bool {
	d := r.log.Data
	n := d.Space.Params[parent].Levels()
	set, unset, empty := make([]int, n), make([]int, n), 0
	for row, point := range slices.Concat(d.Points, r.log.Candidates) {
		if point[child] > 0 {
			set[point[parent]]++
		} else if row >= d.Len() || !r.partial(row) {
			unset[point[parent]]++
			empty++
		}
	}
	share := float64(empty) / float64(d.Len()+len(r.log.Candidates))
	active, accident := make([]bool, n), 1.0
	for level := range active {
		if set[level] > 0 && unset[level] > 0 {
			return nil
		}
		active[level] = unset[level] == 0
		accident *= math.Pow(share, float64(unset[level]+set[level])) + math.Pow(1-share, float64(unset[level]+set[level]))
		if unset[level]+set[level] == 0 {
			accident /= 2
		}
	}
	// In a tuner's export an empty cell has no other meaning, so less evidence will do.
	if empty == 0 || accident > 1e-3 && (r.format == plain || accident > 0.2) {
		return nil
	}
	return active
}

// dropPartial removes the trials that ended before all their parameters were drawn.
func (r *reader) dropPartial() bool {
	d := r.log.Data
	setting := make([]bool, len(r.params)) // whether the empty cell is a setting
	for row, point := range d.Points {
		for i, level := range point {
			setting[i] = setting[i] || level == 0 && !r.partial(row)
		}
	}
	before := r.rows()
	r.keepRows(func(row int) bool {
		for i, c := range r.params {
			if c.cells[row].text == "" && !setting[i] {
				return false
			}
		}
		return d.Space.Coherent(d.Points[row])
	})
	if r.rows() < before {
		r.note("left out: %s that ended before every parameter had a value", words.Count(before-r.rows(), "trial"))
	}
	return r.rows() < before
}

// dropSlips leaves out a row in which a number of a parameter is missing or spoilt.
// An empty cell that is a setting of its own is commoner, or a tuner or a flag vouches for it.
func (r *reader) dropSlips() {
	for _, c := range r.params {
		vouched := map[string]bool{}
		for _, cell := range slices.Concat(c.extra, c.listed) {
			vouched[cell.key()] = true
		}
		slip := func(c *cell) bool {
			return !vouched[c.key()] && (c.missing() || !c.numeric && (strings.HasPrefix(c.text, "#") || digit.MatchString(c.text)))
		}
		others := r.rows() - c.count((*cell).number)
		row := slices.IndexFunc(c.cells, slip)
		if c.declared || row < 0 || others > max(2, r.rows()/200) || 10*others > r.rows() {
			continue
		}
		r.note("%s is %q in row %d of %s, among numbers, so such rows were left out; if that is a setting, list it with --values",
			c.name, c.cells[row].text, r.places[row].line, r.places[row].file)
		r.keepRows(func(row int) bool { return !slip(c.cells[row]) })
	}
}

func (r *reader) keepRows(test func(row int) bool) {
	r.outcomes = pick(r.outcomes, r.keep(test))
	r.log.Failures, r.log.Unfinished = r.causes(failed), r.causes(unfinished)
}

// remarkOnTypos points out a word that stands once, a letter away from a common one.
func (r *reader) remarkOnTypos(c *column) {
	uses := map[string]int{}
	for _, cell := range c.cells {
		if !cell.hasNumber {
			uses[cell.key()]++
		}
	}
	words := byUse(uses)
	for _, common := range words {
		for _, rare := range words {
			if uses[common] < 4 {
				return
			}
			if uses[rare] == 1 && len(rare) > 2 && fault.EditDistance(rare, common) == 1 && digit.ReplaceAllString(rare, "") != digit.ReplaceAllString(common, "") {
				row := slices.IndexFunc(c.cells, func(c *cell) bool { return c.key() == rare })
				r.note("%s is %q only in row %d of %s; that was taken for a value of its own, and not for %q", c.name, c.cells[row].text, r.places[row].line, r.places[row].file, common)
			}
		}
	}
}

// buildResults keeps the other columns of numbers.
func (r *reader) buildResults() error {
	for _, c := range r.columns {
		if c.role == result && c.flaw == nil && c.mostlyNumbers() {
			r.log.Data.Results = append(r.log.Data.Results, space.Result{Name: c.name, Values: r.measurements(c)})
			r.keepUnit(c)
		} else if c.role == result || c.role == record {
			r.log.Unused = append(r.log.Unused, c.name)
		}
	}
	return nil
}

// mostlyNumbers reports whether the column has numbers, and at most a few different words in their place.
func (c *column) mostlyNumbers() bool {
	numbers, words := 0, 0
	for _, l := range distinct(c.cells) {
		if _, status := verdict(l.text); l.number() {
			numbers++
		} else if !l.missing() && !l.numeric && !status {
			words++
		}
	}
	return numbers > words
}

func (r *reader) measurements(c *column) []float64 {
	values := make([]float64, r.rows())
	var measured []float64
	for row, cell := range c.cells {
		// A tool that failed often reports 0 or -1 for all that it did not measure.
		if s := r.outcomes[row].state; !cell.number() || s == unfinished || s == failed && cell.value <= 0 {
			values[row] = math.NaN()
		} else {
			values[row], measured = cell.value, append(measured, cell.value)
		}
	}
	marks := sentinels(measured, false)
	for row, v := range values {
		if v != 0 && slices.Contains(marks, v) {
			values[row] = math.NaN()
		}
	}
	return values
}
