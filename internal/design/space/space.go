// Package space describes what a design may be, and what a log says about the
// designs that were tried. It knows neither files nor models.
package space

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
)

// Param is one choice of a design. Every parameter has finitely many levels.
type Param struct {
	Name string
	// Values spells each level as the log does, in order.
	Values []string
	// Numbers has each level's value, finite and strictly rising. Sizes are in the
	// smallest unit that the log uses, and words such as low and high have their
	// rank. It is nil if the levels have no order.
	Numbers []float64
	// Log says that ratios matter and not differences. No number is then negative, but one may be 0.
	Log bool
	// Real says that the parameter is continuous: its levels are the logged
	// values and a grid between them, so there may be thousands.
	Real bool
	// Unset says that level 0 is the empty cell, or a word such as auto among numbers:
	// a setting of its own. Its number, if any, only places it below the others.
	Unset bool
	// When is nil unless another parameter decides whether this one is unset.
	When *Condition
}

// Condition says that a parameter has a value at some levels of another, and at no others.
type Condition struct {
	Param  int    // the deciding parameter
	Active []bool // for each of its levels
}

// Levels is the number of values that the parameter takes.
func (p Param) Levels() int { return len(p.Values) }

// Ordered reports whether the levels have an order.
func (p Param) Ordered() bool { return p.Numbers != nil }

// Positions places the levels between 0 and 1 on the parameter's own scale.
// Levels without an order are evenly spaced.
func (p Param) Positions() []float64 {
	at := make([]float64, p.Levels())
	if len(at) < 2 {
		return at
	}
	for i := len(at) - 1; i >= 0; i-- {
		switch {
		case !p.Ordered():
			at[i] = float64(i)
		case !p.Log:
			at[i] = p.Numbers[i]
		case p.Numbers[i] > 0:
			at[i] = math.Log2(p.Numbers[i])
		default:
			// Zero and the empty cell lie one halving below their neighbour.
			at[i] = at[i+1] - 1
		}
	}
	low, width := at[0], at[len(at)-1]-at[0]
	for i := range at {
		at[i] = (at[i] - low) / width
	}
	return at
}

// Point is a design: the index of a level for each parameter.
type Point []int

// Key is equal for equal points, for use in maps.
func (p Point) Key() string {
	key := make([]byte, 0, 2*len(p))
	for _, level := range p {
		key = binary.AppendUvarint(key, uint64(level))
	}
	return string(key)
}

// Space is the product of its parameters' levels. A constant parameter has one level.
type Space struct {
	Params []Param
}

// Index finds a parameter by name, or returns -1.
func (s Space) Index(name string) int {
	return slices.IndexFunc(s.Params, func(p Param) bool { return p.Name == name })
}

// Size is the number of points in the product, which may exceed any integer.
func (s Space) Size() float64 {
	size := 1.0
	for _, p := range s.Params {
		size *= float64(p.Levels())
	}
	return size
}

// Spell writes a point as the log would.
func (s Space) Spell(point Point) []string {
	cells := make([]string, len(point))
	for i, level := range point {
		cells[i] = s.Params[i].Values[level]
	}
	return cells
}

// Coherent reports whether each conditional parameter has a value exactly where its condition holds.
func (s Space) Coherent(point Point) bool {
	for i, p := range s.Params {
		if p.When != nil && p.When.Active[point[p.When.Param]] != (point[i] > 0) {
			return false
		}
	}
	return true
}

// Settle makes a point coherent, in place. A parameter that needs a value gets a random one.
func (s Space) Settle(point Point, rng *rand.Rand) {
	// Conditions form no cycle, so each pass settles one more link of a chain.
	for pass := 0; pass < len(s.Params) && !s.Coherent(point); pass++ {
		for i, p := range s.Params {
			switch {
			case p.When == nil:
			case !p.When.Active[point[p.When.Param]]:
				point[i] = 0
			case point[i] == 0:
				point[i] = 1 + rng.IntN(p.Levels()-1)
			}
		}
	}
}

// Random draws a coherent point, with each level as likely as the next.
func (s Space) Random(rng *rand.Rand) Point {
	point := make(Point, len(s.Params))
	for i, p := range s.Params {
		point[i] = rng.IntN(p.Levels())
	}
	s.Settle(point, rng)
	return point
}
