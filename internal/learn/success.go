package learn

import (
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// SuccessSettings say how an algorithm reads demonstrations (Kumar 2023, section 9.3.2 and table 64).
func SuccessSettings() []Setting {
	return []Setting{
		Int("success-steps", 0, 0, 1<<20, "a logged episode with no known reward is a success, which earns 1 in each of this many last steps; 0 leaves it out"),
		Bool("shift-rewards", true, "if the only logged reward is a success that ends its episode, every other step costs as much instead").Inherited(),
	}
}

// successSteps is the number of an episode's last steps that are labelled, or 0 if it has rewards of its own.
func (l *loader) successSteps(e *episode.Episode) int {
	if !l.config.Algorithm.declares("success-steps") {
		return 0
	}
	for t := range e.Len() {
		if _, known := e.Reward(t); known {
			return 0
		}
	}
	return l.values.Int("success-steps")
}

// shiftRewards lets a new run's rewards be shifted, if the data allow. Critics that are taken over keep their shift.
//
// Where nothing but a success ends an episode, the shift changes no policy's rank, and spreads the values
// over 1/(1 − γ) times the range. Where a failure ends one, it would make that the way to stop paying.
func (r *run) shiftRewards(from *policy.Policy) {
	m, scaler := r.memory, &r.memory.scalers.Reward
	if from != nil && !r.config.Algorithm.OnPolicy && len(from.Critics()) > 0 {
		scaler.Success = from.Scalers.Reward.Success
		return
	}
	if !r.config.Algorithm.declares("shift-rewards") || !r.values.Bool("shift-rewards") || r.gamma == 1 {
		return
	}
	var success float32
	for _, slot := range m.usable {
		s := &m.steps[slot]
		if s.Terminal && success == 0 {
			success = s.Reward
		}
		if s.Terminal && (s.Reward <= 0 || s.Reward != success) || !s.Terminal && s.Reward != 0 {
			return
		}
	}
	scaler.Success = float64(success)
}
