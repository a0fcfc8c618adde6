package tasks

import (
	"testing"

	"github.com/burnish-rl/burnish/env"
)

// steer is the demonstrator without its noise, and fails the test if the ball is in a wall.
func steer(t *testing.T, e env.Env, rows []string) func(env.Step) env.Action {
	p := newPilot(e.Spec())
	return func(s env.Step) env.Action {
		if o := s.Observation.Floats; rows[int(o[1])][int(o[0])] == '#' {
			t.Fatalf("the ball is in a wall at %v", o)
		}
		a, _ := p.Act(t.Context(), s.Observation, s.Mask, nil)
		return a
	}
}

func TestAStepTellsWhatItEarnsForEveryGoal(t *testing.T) {
	e, passed := open(t, "point-maze-v0"), 0.0
	pilot := steer(t, e, smallMaze)
	// The way to goal-b leads through goal-a.
	_, last := play(t, e, env.Start{Task: "goal-b"}, 1, func(s env.Step) env.Action {
		if passed += s.Info.Metrics["reward:goal-a"]; s.Info.Metrics["terminated:goal-a"] != s.Info.Metrics["reward:goal-a"] || s.Info.Metrics["reward:goal-b"] != 0 {
			t.Errorf("on the way: %v", s.Info.Metrics)
		}
		return pilot(s)
	})
	if m := last.Info.Metrics; passed == 0 || len(m) != 6 || m["reward:goal-b"] != 1 || m["terminated:goal-b"] != 1 || m["terminated:goal-a"]+m["terminated:goal-c"] != 0 {
		t.Errorf("%v steps were at goal-a, and the last has %v", passed, m)
	}
	if _, last = play(t, open(t, "point-maze-v0 relabel=false"), env.Start{}, 1, pilot); len(last.Info.Metrics) > 0 {
		t.Errorf("without relabel: %v", last.Info.Metrics)
	}
}

func TestEveryGoalCanBeReachedInTime(t *testing.T) {
	for layout, rows := range map[string][]string{"small": smallMaze, "medium": mediumMaze, "large": largeMaze} {
		for _, start := range []string{"fixed", "random"} {
			e, goals := open(t, "point-maze-v0 layout="+layout+" start="+start), map[string]bool{}
			for seed := range uint64(12) {
				sum, last := play(t, e, env.Start{Seed: seed}, 1, steer(t, e, rows))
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
