package logbook

// fillMerged gives the rows under a merged cell its value, which a spreadsheet saves
// only in the first. Such cells head groups of rows, and so stand in the first columns.
func (r *reader) fillMerged() error {
	if r.format != plain {
		return nil
	}
	var outer []*cell
	for _, c := range r.columns {
		if c == r.objective || !r.merged(c, outer) {
			break
		}
		outer = append(outer[:0], c.cells...)
		for row, cell := range c.cells {
			if cell.text == "" {
				c.cells[row] = c.cells[row-1]
			}
		}
		r.note("the empty cells of %s were taken to repeat the value above, as under merged cells; if they are a setting, write none there", c.name)
	}
	return nil
}

// merged reports whether a column has a value only where a group of rows starts. The
// groups lie within those of the column before, whose cells as they were saved are outer.
func (r *reader) merged(c *column, outer []*cell) bool {
	var above *cell
	groups, single, measured := 0, 0, 0
	for row, cell := range c.cells {
		starts := row == 0 || outer != nil && outer[row].text != ""
		switch {
		case cell.text == "" && starts, cell.text != "" && !starts && cell.key() == above.key():
			return false
		case cell.text != "":
			if above, groups = cell, groups+1; row+1 == r.rows() || c.cells[row+1].text != "" {
				single++
			}
		case r.objective.cells[row].number():
			measured++
		}
	}
	// A result is empty too, but only where the design failed.
	return groups > 1 && 5*single <= groups && measured > groups/2
}
