package tasks

import (
	"context"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/env"
)

// pilot is the demonstrator of the maze. It follows a shortest route through the cells to the goal that it sees.
type pilot struct {
	rows   []string
	action [2]float32
}

// newPilot tells the layout by its width, which bounds the observation.
func newPilot(spec *env.Spec) *pilot {
	p := new(pilot)
	for _, p.rows = range mazes {
		if float64(len(p.rows[0])) == spec.Observation.High[0] {
			break
		}
	}
	return p
}

func (p *pilot) SetTask(string) error { return nil }

// Act adds noise unless random is nil. The action is valid until the next call.
func (p *pilot) Act(_ context.Context, o env.Observation, _ env.Mask, random *rand.Rand) (env.Action, error) {
	here, goal := point{int(o.Floats[0]), int(o.Floats[1])}, point{int(o.Floats[4]), int(o.Floats[5])}
	next := map[point]point{goal: goal}
	for queue := []point{goal}; len(queue) > 0; queue = queue[1:] {
		for _, d := range directions {
			cell := queue[0].plus(d)
			if _, seen := next[cell]; !seen && p.rows[cell.y][cell.x] != '#' {
				next[cell], queue = queue[0], append(queue, cell)
			}
		}
	}
	for axis, to := range [2]int{next[here].x, next[here].y} {
		push := clamp(2*(float64(to)+0.5-float64(o.Floats[axis])), -effort, effort)
		if random != nil {
			push += tremor * random.NormFloat64()
		}
		p.action[axis] = float32(clamp(push, -1, 1))
	}
	return env.Action{Floats: p.action[:]}, nil
}
