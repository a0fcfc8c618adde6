package logbook

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
)

func (r *reader) loadCandidates() (err error) {
	if r.Candidates == "" {
		return nil
	}
	if r.candidates, err = load(r.Candidates, r.Decimal); err != nil {
		return err
	}
	r.notes = append(r.notes, r.candidates.notes...)
	if r.candidates.rows() == 0 {
		return r.candidates.faultf("there are no candidates below the header; add a row for each design that may be proposed")
	}
	return nil
}

// offered returns the candidates' column for one of the log's, or nil.
func (r *reader) offered(c *column) *column {
	if r.candidates == nil {
		return nil
	}
	for _, own := range r.candidates.columns {
		if r.match(own.name) == c {
			return own
		}
	}
	return r.candidates.match(c.name)
}

// matchCandidates gives each parameter the candidates' cells, whose values become levels too.
func (r *reader) matchCandidates() error {
	if r.candidates == nil {
		return nil
	}
	for _, c := range r.params {
		own := r.offered(c)
		switch {
		case own == nil && len(distinct(c.cells)) == 1:
			c.extra = slices.Repeat(c.cells[:1], r.candidates.rows())
			continue
		case own == nil:
			return r.candidates.faultf("there is no column %q, which is a parameter of the log; %sadd it, or if it is no parameter, give --ignore %q",
				c.name, fault.Suggestion(c.name, names(r.candidates.columns)), c.name)
		case own.flaw != nil:
			return own.flaw
		}
		if row := slices.IndexFunc(own.cells, func(c *cell) bool { return c.absent }); row >= 0 {
			return r.candidates.faultAt(row, own, "the row ends before this parameter; complete or remove it")
		}
		c.extra = own.cells
		c.measure()
		if err := r.alike(c, own); err != nil {
			return err
		}
	}
	return nil
}

// alike refuses a candidate's word where the log has only numbers, since nothing can be predicted of it.
func (r *reader) alike(c, own *column) error {
	if c.count((*cell).number) < r.rows() {
		return nil
	}
	if row := slices.IndexFunc(own.cells, func(c *cell) bool { return !c.number() }); row >= 0 {
		return r.candidates.faultAt(row, own, "%q is not a number, as all the log's values are; correct it or remove the row", own.cells[row].text)
	}
	return nil
}
