package policy

import (
	"fmt"
	"iter"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/world"
)

// Predict measures the policy's world model on episodes in the spaces that the Agent is
// bound to. It leaves out, and counts, the steps whose reward is unknown or whose action
// is masked or new to the model. With no step left, the errors are nil.
func (a *Agent) Predict(episodes iter.Seq2[*episode.Episode, error]) (_ *world.Errors, skipped int, err error) {
	if a.policy.World == nil {
		return nil, 0, errNoModel
	}
	scorer, count := a.policy.World.Scorer(), 0
	for e, err := range episodes {
		if err != nil {
			return nil, 0, err
		}
		var runs [][]model.Transition
		for t := range e.Len() + 1 {
			if err := a.set(t, e.Observation(t), e.Mask(t)); err != nil {
				return nil, 0, fmt.Errorf("episode %d, row %d: %w", count, t, err)
			}
		}
		for t, broken := 0, true; t < e.Len(); t++ {
			step, usable := a.transition(e, t)
			if usable && broken {
				runs = append(runs, nil)
			}
			if broken = !usable; usable {
				runs[len(runs)-1] = append(runs[len(runs)-1], step)
			} else {
				skipped++
			}
		}
		scorer.Add(a.states, runs...)
		count++
	}
	return scorer.Errors(), skipped, nil
}

// transition takes the episode's rows to be in the slots of the same numbers.
func (a *Agent) transition(e *episode.Episode, t int) (step model.Transition, usable bool) {
	action := e.Action(t)
	reward, known := e.Reward(t)
	terminal := t == e.Len()-1 && e.Terminated() || model.Stuck(&a.action, e.Mask(t+1))
	step = model.Transition{Slot: int32(t), Next: int32(t + 1), Reward: float32(reward), Terminal: terminal}
	if a.spaces.Continuous() {
		step.Floats = make([]float32, len(action.Floats))
		a.policy.Scalers.Action.FromEnv(step.Floats, action.Floats)
		return step, known
	}
	if !known || !e.Mask(t).Allows(action) {
		return step, false
	}
	if a.ours != nil {
		action.Index = a.ours[action.Index]
	}
	a.batch.Gather(a.states, []int32{step.Slot}, a.policy.Scalers)
	step.Column = a.batch.Column(0, action)
	return step, step.Column >= 0
}
