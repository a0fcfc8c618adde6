package tasks

import (
	"testing"

	"github.com/burnish-rl/burnish/env"
)

// steer follows a shortest route through the cells, and fails the test if the ball is in a wall.
func steer(t *testing.T, rows []string) func(env.Step) env.Action {
	return func(s env.Step) env.Action {
		o := s.Observation.Floats
		here, goal := point{int(o[0]), int(o[1])}, point{int(o[4]), int(o[5])}
		if rows[here.y][here.x] == '#' {
			t.Fatalf("the ball is in a wall at %v", o)
		}
		next := map[point]point{goal: goal}
		for queue := []point{goal}; len(queue) > 0; queue = queue[1:] {
			for _, d := range directions {
				p := queue[0].plus(d)
				if _, seen := next[p]; !seen && rows[p.y][p.x] != '#' {
					next[p], queue = queue[0], append(queue, p)
				}
			}
		}
		to := next[here]
		return env.Action{Floats: []float32{clamp(2*(float32(to.x)+0.5-o[0]), -1, 1), clamp(2*(float32(to.y)+0.5-o[1]), -1, 1)}}
	}
}

func TestEveryGoalCanBeReachedInTime(t *testing.T) {
	for layout, rows := range map[string][]string{"small": smallMaze, "medium": mediumMaze, "large": largeMaze} {
		for _, start := range []string{"fixed", "random"} {
			e, goals := open(t, "point-maze-v0 layout="+layout+" start="+start), map[string]bool{}
			for seed := range uint64(12) {
				sum, last := play(t, e, env.Start{Seed: seed}, 1, steer(t, rows))
				if goals[last.Info.Task] = true; sum != 1 || !last.Terminated {
					t.Errorf("%s maze, %s start, seed %d: earned %v, and ended at %+v", layout, start, seed, sum, last)
				}
			}
			if len(goals) < 3 {
				t.Errorf("the seeds of the %s maze gave only %v", layout, goals)
			}
		}
	}
}

func TestWallsStopTheBall(t *testing.T) {
	sum, last := play(t, open(t, "point-maze-v0"), env.Start{Task: "goal-c"}, 1, func(env.Step) env.Action { return env.Action{Floats: []float32{0, 1}} })
	if y := last.Observation.Floats[1]; sum != 0 || !last.Truncated || y < 1.7 || y > 1.9 {
		t.Errorf("pushing at the wall before the goal earned %v, and ended at %+v", sum, last)
	}
}
