package policy

import (
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/nn"
)

// HasCritics reports whether the policy can rate continuous actions.
func (a *Agent) HasCritics() bool { return len(a.policy.Critics()) > 0 }

// Values gives the least of the critics' Q-values for each observation and its continuous action.
func (a *Agent) Values(observations []env.Observation, actions []env.Action) ([]float32, error) {
	if !a.HasCritics() {
		return nil, fault.Inputf("the policy has no critic of continuous actions")
	}
	if len(actions) == 0 || len(actions) != len(observations) {
		return nil, fault.Inputf("there are %d observations and %d actions", len(observations), len(actions))
	}
	for i, action := range actions {
		if err := a.action.CheckAction(action); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
	}
	if _, err := a.encode(observations, nil); err != nil {
		return nil, err
	}
	unit := a.tape.Zeros(len(actions), len(actions[0].Floats))
	for i, action := range actions {
		a.policy.Scalers.Action.FromEnv(unit.Row(i), action.Floats)
	}
	least, err := finiteOutput(a.leastValue(unit))
	return slices.Clone(least.Data()), err
}

// leastValue rates actions in the states of the latest batch, which may each have several.
func (a *Agent) leastValue(unit nn.Var) (least nn.Var) {
	for _, critic := range a.policy.Critics() {
		q, _ := critic.Encode(a.tape, &a.batch).ActionValue(unit)
		if least.Valid() {
			q = q.Min(least)
		}
		least = q
	}
	return least
}
