package space

// Op compares a value with a limit's bound.
type Op string

// The comparisons of a limit.
const (
	AtMost  Op = "<="
	Below   Op = "<"
	AtLeast Op = ">="
	Above   Op = ">"
	Equal   Op = "="
	Unequal Op = "!="
)

// Limit restricts a parameter, which is checked exactly, or a logged result or
// the objective, which must be predicted.
type Limit struct {
	Name  string // the column
	Op    Op
	Bound float64
	// Text is the limit as the user wrote it, for messages.
	Text string
	// Allowed is nil unless Name is a parameter. It then says which levels meet
	// the limit, and Op and Bound are of no further use.
	Allowed []bool
}

// Holds reports whether a value meets the limit. NaN meets none.
func (l Limit) Holds(value float64) bool {
	switch l.Op {
	case AtMost:
		return value <= l.Bound
	case Below:
		return value < l.Bound
	case AtLeast:
		return value >= l.Bound
	case Above:
		return value > l.Bound
	case Equal:
		return value == l.Bound
	}
	return value < l.Bound || value > l.Bound
}

// Within reports whether a point meets those of the limits that are on parameters.
func (s Space) Within(point Point, limits []Limit) bool {
	for _, l := range limits {
		if l.Allowed != nil && !l.Allowed[point[s.Index(l.Name)]] {
			return false
		}
	}
	return true
}
