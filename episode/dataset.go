package episode

// Dataset is a set of episodes in memory.
type Dataset struct {
	Header
	Episodes []*Episode
}

// Steps returns the number of steps in all the episodes.
func (d *Dataset) Steps() (n int) {
	for _, e := range d.Episodes {
		n += e.Len()
	}
	return n
}

const (
	maskName      = "action_mask"
	locationsName = "location_counts"
)
