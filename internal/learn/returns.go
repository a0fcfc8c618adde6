package learn

import (
	"math"
	"slices"
)

// trail is what a replay buffer needs to sum the returns of the environment's episodes.
// Both slices have an element for each slot of the ring.
type trail struct {
	// returns are NaN until the episode has ended.
	returns []float32
	// before is the slot whose step led to this one, or none.
	before []int32
}

// begin notes a new state in the ring.
func (t *trail) begin(at int) {
	if at == len(t.returns) {
		t.returns, t.before = append(t.returns, 0), append(t.before, 0)
	}
	t.returns[at], t.before[at] = float32(math.NaN()), none
}

// returnFrom gives the place of the return from a slot on.
func (m *buffer) returnFrom(slot int32) *float32 {
	if int(slot) < m.logged {
		return &m.returns[slot]
	}
	return &m.trail.returns[int(slot)-m.logged]
}

// link records the outcome of the action in a slot of the ring.
func (m *buffer) link(slot, next int32, reward float32, terminal bool) {
	s := &m.steps[slot]
	s.Next, s.Reward, s.Terminal = next, reward, terminal
	if m.trail != nil {
		m.trail.before[int(next)-m.logged] = slot
	}
}

// previous is the slot whose step led to this one, or none if there is none, or the ring has forgotten it.
func (m *buffer) previous(slot int32) int32 {
	before := slot - 1
	if int(slot) >= m.logged {
		before = m.trail.before[int(slot)-m.logged]
	}
	if before == none || m.steps[before].Next != slot {
		return none
	}
	return before
}

// settle sums the scaled, discounted returns of the steps that led to a last state.
//
// An episode that was cut short is taken to gain nothing more, and if it lost on average, to go on losing
// at that rate. Its bare sum would say that with a cost on every step, the end of a failure is worth as
// much as a goal.
func (m *buffer) settle(end int32, gamma float32) {
	last := m.previous(end)
	if last == none {
		return
	}
	reward := func(slot int32) float32 { return m.scalers.Reward.Apply(float64(m.steps[slot].Reward)) }
	var sum float32
	if !m.steps[last].Terminal {
		total, steps := 0.0, 0.0
		for slot := last; slot != none; slot = m.previous(slot) {
			total, steps = total+float64(reward(slot)), steps+1
		}
		horizon := steps // without a discount, as long again
		if gamma < 1 {
			horizon = 1 / (1 - float64(gamma))
		}
		sum = float32(min(total, 0) / steps * horizon)
	}
	for slot := last; slot != none; slot = m.previous(slot) {
		if m.steps[slot].Terminal {
			sum = 0
		}
		sum = reward(slot) + gamma*sum
		*m.returnFrom(slot) = sum
	}
}

// settleCut settles the datasets' episodes that were cut short, and the stretches before a step that is left out.
func (m *buffer) settleCut(gamma float32) {
	for _, slot := range m.usable {
		if s := &m.steps[slot]; !s.Terminal && m.steps[s.Next].Next == none {
			m.settle(s.Next, gamma)
		}
	}
}

// endEpisode leaves an environment idle, and settles the returns of what it played.
func (r *run) endEpisode(l *lane) {
	if l.Running = false; r.memory.trail != nil {
		r.memory.settle(l.Slot, r.gamma)
	}
}

// restoreTrail rebuilds the links of a restored ring. Returns that the checkpoint lacks stay unknown.
func (m *buffer) restoreTrail(returns []float32) {
	if m.trail == nil {
		return
	}
	ring := m.steps[m.logged:]
	for at := range ring {
		m.trail.begin(at)
	}
	for at, s := range ring {
		if next := int(s.Next) - m.logged; next >= 0 && next < len(ring) {
			m.trail.before[next] = int32(m.logged + at)
		}
	}
	if len(returns) == len(ring) {
		m.trail.returns = slices.Clone(returns)
	}
}
