package model

import (
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Transition is a step between two slots of some States.
type Transition struct {
	Slot, Next int32
	// Column is a discrete action, and Floats a continuous one in a network's units.
	Column int32
	Floats []float32
	// Reward is unscaled.
	Reward   float32
	Terminal bool
}

// Choice is a legal pair of rule and site.
type Choice struct {
	Action env.Action
	// Place has PlaceFeatures numbers, and Nodes the site's rows of Features.Nodes.
	Place []float32
	Nodes []int32
}

// PlaceFeatures is the length of Choice.Place.
const PlaceFeatures = placeFeatures

// Choices lists each row's columns, in a space with sites. They share the batch's memory.
func (b *Batch) Choices() [][]Choice {
	p := &b.pairs
	all := make([]Choice, len(p.rows))
	for i := range all {
		all[i] = Choice{Action: env.Action{Index: int(p.rules[i]), Location: int(p.locations[i])}, Place: row(p.places, i, placeFeatures)}
	}
	for first, end := 0, 0; first < len(p.members); first = end {
		for end < len(p.members) && p.members[end] == p.members[first] {
			end++
		}
		all[p.members[first]].Nodes = p.nodes[first:end]
	}
	rows, rules := make([][]Choice, b.Rows), b.spaces.Action.N
	for i := range rows {
		rows[i] = all[p.starts[i*rules]:p.starts[(i+1)*rules]]
	}
	return rows
}

// Legal says which of a row's discrete actions are legal at any location. The
// result shares the batch's memory, and is nil if all are.
func (b *Batch) Legal(batchRow int) []bool {
	switch {
	case b.spaces.Sited():
		return row(b.pairs.legalRules, batchRow, b.spaces.Action.N)
	case b.Mask != nil:
		return row(b.Mask, batchRow, b.Width)
	}
	return nil
}

// Inputs gives the scaled vectors and images, row after row. Either may be empty.
func (b *Batch) Inputs() (vectors, images []float32) { return b.vector, b.image }

// NodeInputs gives the row of the batch that each node belongs to, and the nodes' features after SignedLog.
func (b *Batch) NodeInputs() (rows []int32, features []float32) {
	return b.graph.nodeRows, b.graph.nodeFeatures
}

// Nodes has the last state of each node of the batch's graphs.
func (f Features) Nodes() nn.Var { return f.nodes }

// GraphSpace describes the observation's graph, for spaces that have one.
func (s *Spaces) GraphSpace() *env.GraphSpace { return s.graph.Space.Graph }

// Index gives the action that a column stands for in a slot, without its location.
func (s *States) Index(slot, column int32) int {
	for rule, count := range row(s.sites, int(slot), s.rules) {
		if column -= count; column < 0 {
			return rule
		}
	}
	return int(column)
}
