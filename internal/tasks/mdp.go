package tasks

import (
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
)

// MDP is a tabular task with all of its rules in the open, so that a learner's
// values can be compared with the true ones. Its tables must not be changed.
type MDP struct {
	// Outcomes lists, for each state and action, what may follow.
	Outcomes [][][]Outcome
	// Legal has each state's mask, and is nil if all actions always are.
	Legal [][]bool
	// Terminal marks the states that end an episode, whose value is zero.
	Terminal []bool
	// Start is the first state of every episode.
	Start int

	// features has each state's observation. Without it the observation is the state's number.
	features [][]float32
}

// Outcome is one result of an action.
type Outcome struct {
	State               int
	Probability, Reward float64
}

// Tabular returns the rules of an environment, if it is one of the tabular tasks.
func Tabular(e env.Env) (*MDP, bool) {
	if s, ok := env.As[*shell](e); ok {
		if w, ok := s.world.(*tableWorld); ok {
			return w.MDP, true
		}
	}
	return nil, false
}

// Observe returns the observation and mask that the environment shows in a state.
func (m *MDP) Observe(state int) (env.Observation, env.Mask) {
	var s env.Step
	(&tableWorld{m, state}).show(&s)
	return s.Observation, s.Mask
}

// Allows reports whether an action is legal in a state.
func (m *MDP) Allows(state, action int) bool { return m.Legal == nil || m.Legal[state][action] }

// QStar returns the optimal value of each state and action, for a discount below 1
// and no time limit. An illegal action's is -Inf.
func (m *MDP) QStar(discount float64) [][]float64 {
	return m.solve(discount, func(_ int, q []float64) float64 {
		best := math.Inf(-1)
		for _, v := range q {
			best = max(best, v)
		}
		return best
	})
}

// Q is QStar for a policy, given as each state's probabilities of the legal actions.
func (m *MDP) Q(discount float64, policy [][]float64) [][]float64 {
	return m.solve(discount, func(state int, q []float64) (mean float64) {
		for action, v := range q {
			if m.Allows(state, action) {
				mean += policy[state][action] * v
			}
		}
		return mean
	})
}

// solve repeats the Bellman backup until the values are within 1e-10 of its fixed point.
func (m *MDP) solve(discount float64, valueOf func(state int, q []float64) float64) [][]float64 {
	if !(discount >= 0 && discount < 1) {
		panic("tasks: exact values need a discount from 0 to below 1")
	}
	q, values := make([][]float64, len(m.Outcomes)), make([]float64, len(m.Outcomes))
	for state, actions := range m.Outcomes {
		q[state] = make([]float64, len(actions))
	}
	for change := math.Inf(1); change > 1e-10*(1-discount); {
		change = 0
		for state, actions := range m.Outcomes {
			if m.Terminal[state] {
				continue
			}
			for action, outcomes := range actions {
				sum := 0.0
				for _, o := range outcomes {
					sum += o.Probability * (o.Reward + discount*values[o.State])
				}
				if !m.Allows(state, action) {
					sum = math.Inf(-1)
				}
				q[state][action] = sum
			}
			value := valueOf(state, q[state])
			change, values[state] = max(change, math.Abs(value-values[state])), value
		}
	}
	return q
}

// Reachable marks the states that some episode can come to.
func (m *MDP) Reachable() []bool {
	var reachable []bool
	for _, steps := range m.distances() {
		reachable = append(reachable, steps >= 0)
	}
	return reachable
}

// distances returns the fewest steps to each state, and -1 for one that cannot be reached.
func (m *MDP) distances() []int {
	steps := make([]int, len(m.Outcomes))
	for i := range steps {
		steps[i] = -1
	}
	steps[m.Start] = 0
	for queue := []int{m.Start}; len(queue) > 0; queue = queue[1:] {
		for _, outcomes := range m.Outcomes[queue[0]] {
			for _, o := range outcomes {
				if steps[o.State] < 0 {
					steps[o.State], queue = steps[queue[0]]+1, append(queue, o.State)
				}
			}
		}
	}
	return steps
}

type tableWorld struct {
	*MDP
	state int
}

func (w *tableWorld) reset(int, uint64, *rand.Rand) { w.state = w.Start }

func (w *tableWorld) step(a env.Action, random *rand.Rand) (float64, bool) {
	var o Outcome
	left := random.Float64()
	for _, o = range w.Outcomes[w.state][a.Index] {
		if left -= o.Probability; left < 0 {
			break
		}
	}
	w.state = o.State
	return o.Reward, w.Terminal[o.State]
}

func (w *tableWorld) show(s *env.Step) {
	if w.features != nil {
		s.Observation.Floats = w.features[w.state]
	} else {
		s.Observation.Ints = append(s.Observation.Ints[:0], int64(w.state))
	}
	if w.Legal != nil {
		s.Mask.Legal = w.Legal[w.state]
	}
}
