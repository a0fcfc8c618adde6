package policy

import "github.com/burnish-rl/burnish/env"

// Translate gives an observation of the environment's in the policy's own space.
func (a *Agent) Translate(o env.Observation) (env.Observation, error) {
	if a.translate == nil {
		return o, nil
	}
	return a.translate(o)
}
