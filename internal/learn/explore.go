package learn

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
)

// explorer is what choosing actions needs besides the actor.
type explorer struct {
	// greedy is set for an actor that gives Q-values.
	greedy                                 bool
	epsilonStart, epsilonEnd, epsilonSteps float64

	columns []int32
	floats  []float32
}

func newExplorer(l *Learner, envs int, steps int64) explorer {
	x := explorer{columns: make([]int32, envs), floats: make([]float32, envs*l.Spaces.ActionSize())}
	if head := l.Actor.Arch.Head; head == model.QValues || head == model.Distributional {
		x.greedy, x.epsilonStart, x.epsilonEnd = true, l.float64("epsilon-start"), l.float64("epsilon-end")
		x.epsilonSteps = max(l.float64("epsilon-decay")*float64(steps), 1)
	}
	return x
}

func (x *explorer) epsilon(step int64) float64 {
	return x.epsilonStart + (x.epsilonEnd-x.epsilonStart)*min(float64(step)/x.epsilonSteps, 1)
}

// explore chooses an action in each slot, and writes it there and in the calls.
// During the warm-up of an untrained actor, actions are uniform.
func (r *run) explore(slots []int32, calls []call) error {
	if r.learner.modeller != nil {
		r.wander(slots, calls)
		return nil
	}
	uniform := r.Step < r.warmUp && !r.Pretrained
	if r.spaces.Continuous() {
		return r.exploreFloats(slots, calls, uniform)
	}
	b, m, columns := r.batch, r.memory, r.explorer.columns[:len(slots)]
	out := b.look(r.learner.Actor, m, slots)
	chance := 0.0
	if r.explorer.greedy {
		out.Greedy(columns)
		chance = r.explorer.epsilon(r.Step)
	} else {
		if model.CheckFinite(out.LogProbs().Data()) != nil {
			return diverged("the policy's probabilities are NaN")
		}
		model.SampleColumns(columns, out.LogProbs(), b.States.Mask, r.rng)
	}
	for i, column := range columns {
		s := &m.steps[slots[i]]
		if uniform || chance > 0 && r.rng.Float64() < chance {
			column = model.RandomColumn(&b.States, i, r.rng)
		}
		if !r.explorer.greedy {
			s.LogProb = out.LogProbs().Row(i)[column]
		}
		s.Column, calls[i].action = column, b.States.Action(i, column)
	}
	return nil
}

func (r *run) exploreFloats(slots []int32, calls []call, uniform bool) error {
	m, size := r.memory, r.spaces.ActionSize()
	actions, logProbs := r.batch.look(r.learner.Actor, m, slots).Gaussian().Sample(r.rng)
	if slices.ContainsFunc(actions.Data(), func(x float32) bool { return !finite(x) }) {
		return diverged("the policy's action is NaN or infinite")
	}
	for i, slot := range slots {
		action := m.action(slot)
		copy(action, actions.Row(i))
		for j := 0; uniform && j < size; j++ {
			action[j] = 2*r.rng.Float32() - 1
		}
		m.steps[slot].LogProb = logProbs.Data()[i]
		calls[i].action.Floats = r.explorer.floats[i*size:][:size]
		m.scalers.Action.ToEnv(calls[i].action.Floats, action)
	}
	return nil
}
