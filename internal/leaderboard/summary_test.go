package leaderboard

import (
	"math"
	"testing"
)

func TestSummary(t *testing.T) {
	rows := []Row{{Benchmark: "a", Reward: new(1.0)}, {Benchmark: "a", Reward: new(4.0)}, {Benchmark: "b", Reward: new(4.0)}, {Benchmark: "b", Reward: new(16.0)}}
	near := func(got, want float64) bool { return math.Abs(got-want) < 1e-12 }
	if s := summarize(rows); !near(s.Reward.Geomean, 4) || !near(s.Repeats.Least, 2) || !near(s.Repeats.Most, 8) || s.Programs[1].Reward.Mean != 10 {
		t.Errorf("got %+v, repeats %+v", s, s.Repeats)
	}
	// Two negative rewards must not cancel, and a row without one does not count.
	rows = append(rows, Row{Benchmark: "c", Reward: new(-1.0)}, Row{Benchmark: "c", Reward: new(-1.0)}, Row{Benchmark: "d"})
	if s := summarize(rows); s.Reward.Geomean != 0 || s.Reward.NotPositive != 2 || !near(s.Reward.GeomeanPositive, 4) || s.Reward.Count != 6 || s.Repeats != nil {
		t.Errorf("got %+v", s)
	}
}
