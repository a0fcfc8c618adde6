package learn

import "math"

// arrivals tells the ends that belong to one task, as at its goal, from those that would end any, such as a fall.
// Taken as an end of another task, an arrival would cut every route of that task which leads through the goal.
type arrivals struct {
	// usual is the most that a step of each task has earned without ending it, or −∞.
	usual []float32
	slots map[int32]bool
}

// findArrivals takes an end for an arrival if it earns more than usual. One with no known
// reward is an arrival if all of its task's other ends are.
func findArrivals(m *buffer, ls *labels, tasks int) arrivals {
	a, never := arrivals{usual: make([]float32, tasks), slots: map[int32]bool{}}, float32(math.Inf(-1))
	for task := range a.usual {
		a.usual[task] = never
	}
	for _, slot := range m.usable {
		if s, task := &m.steps[slot], ls.owners[slot]; !s.Terminal {
			a.usual[task] = max(a.usual[task], s.Reward)
		}
	}
	mark := func(slot int32) {
		if !ls.stuck[slot] && !ls.blank[slot] {
			a.slots[slot] = true
		}
	}
	arrives, fails := make([]bool, tasks), make([]bool, tasks)
	for _, slot := range m.usable {
		switch s, task := &m.steps[slot], ls.owners[slot]; {
		case !s.Terminal:
		case s.Reward > a.usual[task] && a.usual[task] > never:
			arrives[task] = true
			mark(slot)
		default:
			fails[task] = true
		}
	}
	for _, slot := range ls.unlabelled {
		if task := ls.owners[slot]; m.steps[slot].Terminal && task != nobody && arrives[task] && !fails[task] {
			mark(slot)
		}
	}
	return a
}
