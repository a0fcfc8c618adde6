package fqi

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/tasks"
)

// Task is a tabular environment and its solution. A slice of values or weights has an
// element for each pair of state and action, at state·actions + action. Goroutines may share it.
type Task struct {
	// States and Pairs count those in which an episode can act.
	States, Pairs int
	// Best is the optimal policy's discounted return.
	Best float64

	mdp     *tasks.MDP
	gamma   float64
	actions int
	// live lists the states that can be reached and are not terminal.
	live []int32
	// uniform is zero for a pair that no episode can take, and so is optimal, which is Q*.
	uniform, optimal []float64

	spaces *model.Spaces
	states *model.States
}

// NewTask returns an input error unless the environment is tabular. gamma lies above 0 and below 1.
func NewTask(name string, e env.Env, gamma float64) (t *Task, err error) {
	m, ok := tasks.Tabular(e)
	if !ok {
		return nil, fault.Inputf("the true values of %s are not known; give gridworld-v0, cliffwalk-v0, sparse-graph-v0, tabular-pendulum-v0 or tabular-mountain-car-v0", name)
	}
	spec := e.Spec()
	t = &Task{mdp: m, gamma: gamma, actions: spec.Action.N}
	if t.spaces, err = model.NewSpaces(spec.Observation, spec.Action); err != nil {
		return nil, err
	}
	t.states, t.uniform, t.optimal = model.NewStates(t.spaces), t.zeros(), t.zeros()
	best, reachable := m.QStar(gamma), m.Reachable()
	for state := range m.Outcomes {
		observation, mask := m.Observe(state)
		if err := t.states.Set(state, observation, mask); err != nil {
			return nil, err
		}
		if !reachable[state] || m.Terminal[state] {
			continue
		}
		t.live = append(t.live, int32(state))
		for action, q := range best[state] {
			if m.Allows(state, action) {
				t.uniform[state*t.actions+action], t.optimal[state*t.actions+action] = 1, q
				t.Pairs++
			}
		}
	}
	normalize(t.uniform)
	// Below this, the solver's tolerance would show in the shares.
	const least = 1e-8
	if t.States, t.Best = len(t.live), slices.Max(best[m.Start]); t.Best < least {
		return nil, fault.Inputf("the goal of %s is so far that a discount of %g leaves nothing of it; give a higher --gamma, or a smaller task", name, gamma)
	}
	return t, nil
}

func (t *Task) zeros() []float64 { return make([]float64, len(t.mdp.Outcomes)*t.actions) }

func (t *Task) outcomes(pair int) []tasks.Outcome {
	return t.mdp.Outcomes[pair/t.actions][pair%t.actions]
}

// stateValues is max Q over the legal actions, and zero where an episode ends.
func (t *Task) stateValues(q []float64) []float64 {
	values := make([]float64, len(t.mdp.Outcomes))
	for _, state := range t.live {
		values[state] = math.Inf(-1)
		for pair := int(state) * t.actions; pair < int(state+1)*t.actions; pair++ {
			if t.uniform[pair] > 0 {
				values[state] = max(values[state], q[pair])
			}
		}
	}
	return values
}

// backup is the Bellman operator, E[r + γ·max Q(s′, ·)].
func (t *Task) backup(q []float64) []float64 {
	values, next := t.stateValues(q), t.zeros()
	for pair := range next {
		for _, o := range t.outcomes(pair) {
			next[pair] += o.Probability * (o.Reward + t.gamma*values[o.State])
		}
	}
	return next
}

// policy gives the chance of each action when acting ε-greedily. The best share theirs equally.
func (t *Task) policy(q []float64, epsilon float64) []float64 {
	const tie = 1e-9
	values, chances := t.stateValues(q), t.zeros()
	best := make([]float64, t.actions)
	for _, state := range t.live {
		first := int(state) * t.actions
		legal := chances[first:][:t.actions]
		copy(legal, t.uniform[first:])
		for action := range best {
			if best[action] = 0; legal[action] > 0 && q[first+action] >= values[state]-tie*math.Abs(values[state]) {
				best[action] = 1
			}
		}
		normalize(legal)
		normalize(best)
		for action := range legal {
			legal[action] = epsilon*legal[action] + (1-epsilon)*best[action]
		}
	}
	return chances
}

// occupancy is the discounted number of times that an ε-greedy policy takes each pair.
func (t *Task) occupancy(q []float64, epsilon float64) []float64 {
	// What is left at this discount changes a return by about a thousandth of the best.
	faded := 1e-3 * min(t.Best, 1)
	chances, counts := t.policy(q, epsilon), t.zeros()
	here, next := make([]float64, len(t.mdp.Outcomes)), make([]float64, len(t.mdp.Outcomes))
	here[t.mdp.Start] = 1
	for discount := 1.0; discount > faded; discount *= t.gamma {
		for state, mass := range here {
			for action := 0; mass > 0 && action < t.actions; action++ {
				pair := state*t.actions + action
				if taken := mass * chances[pair]; taken > 0 {
					counts[pair] += discount * taken
					for _, o := range t.mdp.Outcomes[state][action] {
						next[o.State] += taken * o.Probability
					}
				}
			}
		}
		here, next = next, here
		clear(next)
	}
	return counts
}

func (t *Task) visits(q []float64, epsilon float64) []float64 {
	return normalize(t.occupancy(q, epsilon))
}

func (t *Task) greedyReturn(q []float64) (sum float64) {
	for pair, count := range t.occupancy(q, 0) {
		for _, o := range t.outcomes(pair) {
			sum += count * o.Probability * o.Reward
		}
	}
	return sum
}

func (t *Task) entropy(weights []float64) (sum float64) {
	for _, w := range weights {
		if w > 0 {
			sum -= w * math.Log(w)
		}
	}
	return sum / math.Log(float64(max(t.Pairs, 2)))
}

// normalize makes weights sum to 1, unless all are zero, and returns them.
func normalize(weights []float64) []float64 {
	sum := 0.0
	for _, w := range weights {
		sum += w
	}
	for i := 0; sum > 0 && i < len(weights); i++ {
		weights[i] /= sum
	}
	return weights
}
