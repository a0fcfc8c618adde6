package learn

import (
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// none is the slot after a state that no usable step leaves.
const none = -1

// step is what was done in a state.
type step struct {
	// Next is the slot of the state that followed. It is none for the last state of
	// an episode, for one whose action is still to come, and for a logged step that
	// cannot be learned from.
	Next   int32
	Column int32
	// Reward is unscaled, since the scaler may change while the step is kept.
	Reward, LogProb float32
	// Terminal is set if no reward exists after this step.
	Terminal bool
}

// buffer holds rollouts, replayed steps and datasets alike. Each state is stored
// once, the last of an episode too, and steps link them. The slots of datasets
// come first and stay. The rest are a ring, in which a state always outlives the
// step that leads to it.
type buffer struct {
	spaces  *model.Spaces
	scalers *model.Scalers
	states  *model.States
	steps   []step
	actions []float32

	// logged counts the slots of datasets, and usable lists those that can be learned from.
	logged int
	usable []int32
	// firsts has the first slot of each of their episodes.
	firsts []int32
	// returns has the scaled, discounted return from each slot of the datasets.
	returns []float32
	// tries has those of each slot of the datasets, if the algorithm ReadsTries.
	tries map[int32][]Try
	// capacity is the size of the ring, and written the number of states ever put in it.
	capacity int
	written  int64
	// trail is set in a replay buffer.
	trail *trail
}

func newBuffer(spaces *model.Spaces, scalers *model.Scalers) *buffer {
	return &buffer{spaces: spaces, scalers: scalers, states: model.NewStates(spaces)}
}

// reserve makes room for that many slots in all.
func (m *buffer) reserve(slots int) {
	m.states.Grow(slots)
	m.steps = slices.Grow(m.steps, max(slots-len(m.steps), 0))
	m.actions = slices.Grow(m.actions, max(slots*m.spaces.ActionSize()-len(m.actions), 0))
}

// add puts a state in the ring.
func (m *buffer) add(o env.Observation, mask env.Mask) (int32, error) {
	slot := m.logged + int(m.written%int64(m.capacity))
	if m.written++; m.trail != nil {
		m.trail.begin(slot - m.logged)
	}
	return int32(slot), m.set(slot, o, mask)
}

func (m *buffer) set(slot int, o env.Observation, mask env.Mask) error {
	if slot == len(m.steps) {
		m.steps = append(m.steps, step{})
		for range m.spaces.ActionSize() {
			m.actions = append(m.actions, 0)
		}
	}
	m.steps[slot] = step{Next: none}
	return m.states.Set(slot, o, mask)
}

// pick numbers the usable steps of the datasets and then the slots of the ring, not all of which are steps.
func (m *buffer) pick(i int) (slot int32, ok bool) {
	if i < len(m.usable) {
		return m.usable[i], true
	}
	slot = int32(m.logged + i - len(m.usable))
	return slot, m.steps[slot].Next != none
}

// action is the continuous action of a slot, in the network's units.
func (m *buffer) action(slot int32) []float32 {
	size := m.spaces.ActionSize()
	return m.actions[int(slot)*size:][:size]
}
