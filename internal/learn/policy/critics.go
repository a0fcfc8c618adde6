package policy

import (
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

func (a *Agent) critics() (critics []*model.Network) {
	for _, n := range a.policy.Networks {
		if n.Arch.Head == model.ActionValue {
			critics = append(critics, n)
		}
	}
	return critics
}

// HasCritics reports whether the policy can rate continuous actions.
func (a *Agent) HasCritics() bool { return len(a.critics()) > 0 }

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
	var least nn.Var
	for _, critic := range a.critics() {
		q, _ := critic.Encode(a.tape, &a.batch).ActionValue(unit)
		if least.Valid() {
			q = q.Min(least)
		}
		least = q
	}
	least, err := finiteOutput(least)
	return slices.Clone(least.Data()), err
}
