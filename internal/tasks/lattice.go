package tasks

import (
	"math"

	"github.com/burnish-rl/burnish/env"
)

// latticeEntries are control problems made tabular, as in appendix A.1 of Kumar (2023).
func latticeEntries() []env.Entry {
	size := env.Option{Name: "size", Default: "24", Help: "positions that are told apart; there is one more speed"}
	return []env.Entry{
		entry("tabular-pendulum-v0", "swing a pendulum up, on a lattice of angles and speeds", 100, []env.Option{size}, newTabularPendulum),
		entry("tabular-mountain-car-v0", "rock a car out of a valley, on a lattice of positions and speeds", 100, []env.Option{size}, newTabularCar),
	}
}

// axis is evenly spaced points from low to high. On a circular one, high is low again.
type axis struct {
	low, high float64
	points    int
	circular  bool
}

func (a axis) spacing() float64 {
	if a.circular {
		return (a.high - a.low) / float64(a.points)
	}
	return (a.high - a.low) / float64(a.points-1)
}

func (a axis) at(i int) float64 { return a.low + float64(i)*a.spacing() }

// around gives the points on both sides of x, and the weights under which their mean is x.
func (a axis) around(x float64) (points [2]int, weights [2]float64) {
	place := (clamp(x, a.low, a.high) - a.low) / a.spacing()
	below := min(int(place), a.points-1)
	above := min(below+1, a.points-1)
	if a.circular {
		above = (below + 1) % a.points
	}
	rest := min(place-float64(below), 1)
	return [2]int{below, above}, [2]float64{1 - rest, rest}
}

// lattice is a state for each position and speed.
type lattice struct{ position, speed axis }

func (l lattice) at(state int) (position, speed float64) {
	return l.position.at(state / l.speed.points), l.speed.at(state % l.speed.points)
}

func (l lattice) nearest(position, speed float64) int {
	index := func(a axis, x float64) int { return int(math.Round((x - a.low) / a.spacing())) }
	return index(l.position, position)*l.speed.points + index(l.speed, speed)
}

// rules lands each move on one of the four states around its end, by chance. Rounding
// to the nearest would erase every push that is smaller than the spacing.
func (l lattice) rules(actions int, move func(position, speed float64, action int) (float64, float64), reward func(position float64) float64) *MDP {
	states := l.position.points * l.speed.points
	m := &MDP{Outcomes: make([][][]Outcome, states), Terminal: make([]bool, states)}
	for state := range states {
		position, speed := l.at(state)
		for action := range actions {
			x, v := move(position, speed, action)
			xs, xWeights := l.position.around(x)
			vs, vWeights := l.speed.around(v)
			var outcomes []Outcome
			for corner := range 4 {
				i, j := corner/2, corner%2
				if p := xWeights[i] * vWeights[j]; p > 0 {
					outcomes = append(outcomes, Outcome{State: xs[i]*l.speed.points + vs[j], Probability: p, Reward: reward(l.position.at(xs[i]))})
				}
			}
			m.Outcomes[state] = append(m.Outcomes[state], outcomes)
		}
	}
	return m
}

// newTabularPendulum takes two of Pendulum-v1's steps at a time, and starts hanging at rest.
func newTabularPendulum(o env.Options) (design, error) {
	size, err := o.Int("size", 8, 128)
	if err != nil {
		return design{}, err
	}
	l := lattice{axis{-math.Pi, math.Pi, size, true}, axis{-pendulumSpeed, pendulumSpeed, size + 1, false}}
	m := l.rules(5, func(angle, spin float64, action int) (float64, float64) {
		p := pendulum{angle, spin}
		for range 2 {
			p.step(env.Action{Floats: []float32{float32(action - 2)}}, nil)
		}
		return wrapAngle(p.angle), p.spin
	}, func(angle float64) float64 { return (1 + math.Cos(angle)) / 2 })
	m.Start = l.nearest(-math.Pi, 0)
	action := choices("torque-2", "torque-1", "torque0", "torque+1", "torque+2")
	d := tabulate(m, action, env.Reward{Name: "height, from 0 hanging to 1 upright"}, 3, func(state int, row []float32) {
		angle, spin := l.at(state)
		row[0], row[1], row[2] = float32(math.Cos(angle)), float32(math.Sin(angle)), float32(spin/pendulumSpeed)
	})
	d.observation = symmetric([]string{"cos", "sin", "angular-velocity"}, 1, 1, 1)
	return d, nil
}

// newTabularCar is the mountain car of Moore (1990) with Gymnasium's constants, five steps at a time.
func newTabularCar(o env.Options) (design, error) {
	const left, right, goal, topSpeed, push, gravity = -1.2, 0.6, 0.5, 0.07, 0.001, 0.0025
	size, err := o.Int("size", 8, 128)
	if err != nil {
		return design{}, err
	}
	l := lattice{axis{left, right, size, false}, axis{-topSpeed, topSpeed, size + 1, false}}
	m := l.rules(3, func(x, v float64, action int) (float64, float64) {
		for range 5 {
			v = clamp(v+push*float64(action-1)-gravity*math.Cos(3*x), -topSpeed, topSpeed)
			if x += v; x < left {
				x, v = left, 0
			}
		}
		return x, v
	}, func(x float64) float64 {
		if x >= goal {
			return 1
		}
		return 0
	})
	m.Start = l.nearest(-0.5, 0)
	d := tabulate(m, choices("left", "coast", "right"), goalReward, 2, func(state int, row []float32) {
		x, v := l.at(state)
		m.Terminal[state] = x >= goal
		row[0], row[1] = float32((2*x-left-right)/(right-left)), float32(v/topSpeed)
	})
	d.observation = symmetric([]string{"position", "velocity"}, 1, 1)
	return d, nil
}
