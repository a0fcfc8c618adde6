package tasks

import (
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

func TestALatticeKeepsTheMeanOfAMove(t *testing.T) {
	l := lattice{axis{0, 1, 5, false}, axis{-1, 1, 3, false}}
	m := l.rules(1, func(float64, float64, int) (float64, float64) { return 0.3, -0.1 }, func(x float64) float64 { return x })
	var total, position, speed, reward float64
	for _, o := range m.Outcomes[0][0] {
		x, v := l.at(o.State)
		total, position, speed, reward = total+o.Probability, position+o.Probability*x, speed+o.Probability*v, reward+o.Probability*o.Reward
	}
	if math.Abs(total-1)+math.Abs(position-0.3)+math.Abs(speed+0.1)+math.Abs(reward-0.3) > 1e-12 {
		t.Errorf("the outcomes have probability %v, and a mean position, speed and reward of %v, %v and %v", total, position, speed, reward)
	}
	if points, weights := (axis{0, 4, 4, true}).around(3.75); points != [2]int{3, 0} || weights != [2]float64{0.25, 0.75} {
		t.Errorf("a circle's last gap is between %v, with the weights %v", points, weights)
	}
}

// Neither motor can reach the top without swinging back first.
func TestTheLatticeTasksNeedASwing(t *testing.T) {
	for _, c := range []struct {
		line        string
		full        int
		least, most float64
	}{{"tabular-mountain-car-v0", 2, 0.95, 0.7}, {"tabular-pendulum-v0", 4, 65, 35}} {
		e, m := openTabular(t, c.line)
		best := m.QStar(0.95)
		greedy := func(s env.Step) env.Action {
			q := best[slices.IndexFunc(m.features, func(row []float32) bool { return slices.Equal(row, s.Observation.Floats) })]
			return env.Action{Index: slices.Index(q, slices.Max(q))}
		}
		swinging, pushing := meanReturn(t, e, 40, 1, greedy), meanReturn(t, e, 40, 1, func(env.Step) env.Action { return env.Action{Index: c.full} })
		if swinging < c.least || pushing > c.most {
			t.Errorf("%s: the best policy earns %v, and full force one way %v", c.line, swinging, pushing)
		}
	}
}
