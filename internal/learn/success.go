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
func (r *run) shiftRewards(from *policy.Policy, fresh bool) {
	a, m, scaler := r.config.Algorithm, r.memory, &r.memory.scalers.Reward
	switch {
	case a.Imitates:
		return
	case fresh && from != nil && !a.OnPolicy && len(from.Critics()) > 0:
		scaler.Success = from.Scalers.Reward.Success
	case fresh && a.declares("shift-rewards") && r.values.Bool("shift-rewards") && r.gamma < 1:
		scaler.Success, _ = m.onlySuccess()
	}
	if scaler.Success == 0 {
		return
	}
	if success, only := m.onlySuccess(); !only || success != 0 && success != scaler.Success {
		r.note("the policy has learned that each step costs %g until a success, and these data have other rewards or ends, which it will seek to stop paying; pre-train with --shift-rewards=false",
			scaler.Success)
	}
}

// onlySuccess reports whether all episodes that end do so with the same positive reward, and no other step has one.
func (m *buffer) onlySuccess() (reward float64, only bool) {
	var success float32
	for _, slot := range m.usable {
		s := &m.steps[slot]
		if s.Terminal && success == 0 {
			success = s.Reward
		}
		if s.Terminal && (s.Reward <= 0 || s.Reward != success) || !s.Terminal && s.Reward != 0 {
			return 0, false
		}
	}
	return float64(success), true
}
