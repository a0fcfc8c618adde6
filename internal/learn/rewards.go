package learn

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
)

// Logged describes the usable steps of a run's datasets.
type Logged struct {
	Steps int
	// LowReturn and HighReturn bound the discounted returns from those steps on, after scaling.
	LowReturn, HighReturn float32
}

// scaleRewards sets the scale of a new run's rewards from the data, or warns of one that will not do.
func (r *run) scaleRewards(fresh bool) {
	m := r.memory
	if len(m.usable) == 0 || r.config.Algorithm.Imitates {
		return
	}
	low, high, squares, ends := math.Inf(1), math.Inf(-1), 0.0, false
	for _, slot := range m.usable {
		reward := float64(m.steps[slot].Reward)
		low, high, squares, ends = min(low, reward), max(high, reward), squares+reward*reward, ends || m.steps[slot].Terminal
	}
	size, largest, scaler := math.Sqrt(squares/float64(len(m.usable))), max(-low, high), &m.scalers.Reward
	if fresh && size > 0 && r.values.Bool("unit-rewards") {
		scaler.Scale /= size
	}
	if low == high && (low == 0 || !ends) && !r.online() {
		r.note("every logged reward is %g, so no action earns more than another and the policy can at best imitate; check the rewards and the ends of episodes", low)
	}
	if scaler.Clip > 0 {
		return
	}
	if size*scaler.Factor() > 1e4 {
		r.note("the logged rewards reach %.3g, and a network is slow to learn values of that size; give --unit-rewards, as cql and iql do, or a smaller --reward-scale", largest)
	} else if few := m.outliers(largest); few > 0 {
		r.note("%d of %d logged rewards, of sizes up to %.3g, are over 10,000 times all the others and will drown them; if they stand for failures, log a milder one",
			few, len(m.usable), largest)
	}
}

// outliers counts the rewards near the largest, if they are rare and all others are negligible beside them but not zero.
func (m *buffer) outliers(largest float64) (few int) {
	others := 0
	for _, slot := range m.usable {
		switch size := math.Abs(float64(m.steps[slot].Reward)); {
		case size > largest/1e4:
			few++
		case size > largest/1e30:
			others++
		}
	}
	if 100*few > others {
		return 0
	}
	return few
}

// sumReturns finds the discounted return from each logged step, as far as the log knows its rewards.
func (r *run) sumReturns() Logged {
	m := r.memory
	if len(m.usable) == 0 || r.config.Algorithm.Imitates {
		return Logged{Steps: len(m.usable)}
	}
	m.returns = make([]float32, m.logged)
	logged := Logged{Steps: len(m.usable), LowReturn: math.MaxFloat32, HighReturn: -math.MaxFloat32}
	for _, slot := range slices.Backward(m.usable) {
		s := &m.steps[slot]
		sum := m.scalers.Reward.Apply(float64(s.Reward))
		if !s.Terminal {
			sum += r.gamma * m.returns[s.Next]
		}
		m.returns[slot], logged.LowReturn, logged.HighReturn = sum, min(logged.LowReturn, sum), max(logged.HighReturn, sum)
	}
	m.settleCut(r.gamma)
	return logged
}

// checkAtoms warns of logged returns that a distribution cannot hold, and so cannot tell apart.
func (r *run) checkAtoms() {
	l := r.learner
	if l.Actor == nil || l.Actor.Arch.Head != model.Distributional || l.Logged.Steps == 0 {
		return
	}
	if arch := l.Actor.Arch; l.Logged.LowReturn < arch.VMin || l.Logged.HighReturn > arch.VMax {
		r.note("the logged discounted returns span %.3g to %.3g after scaling, and no value can leave %g to %g; give a wider --v-min and --v-max, or a smaller --reward-scale",
			l.Logged.LowReturn, l.Logged.HighReturn, arch.VMin, arch.VMax)
	}
}
