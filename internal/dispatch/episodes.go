package dispatch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
)

// log is an episode on its way from a worker. A task's are one stream of gobs, where a dataset
// would have two files for each. Both ends have one version, so the format needs none.
type log struct {
	Task string
	Seed uint64
	// Rows has what Reset returned, and then each step.
	Rows []row
}

type row struct {
	// Action led to the row.
	Action      env.Action
	Observation env.Observation
	Mask        env.Mask
	// Reward is a float's bits, since gob drops the sign of a zero.
	Reward                                   uint64
	Terminated, Truncated, NoEffect, Illegal bool
	Failure                                  string
	Metrics                                  map[string]float64
}

func rowOf(a env.Action, s env.Step) row {
	r := row{a, s.Observation, s.Mask, math.Float64bits(s.Reward), s.Terminated, s.Truncated, s.Info.NoEffect, s.Info.Illegal, "", s.Info.Metrics}
	if s.Info.Failure != nil {
		r.Failure = s.Info.Failure.Error()
	}
	return r
}

func (r row) step(task string) env.Step {
	s := env.Step{Observation: r.Observation, Mask: r.Mask, Reward: math.Float64frombits(r.Reward), Terminated: r.Terminated, Truncated: r.Truncated}
	if s.Info = (env.Info{Task: task, NoEffect: r.NoEffect, Illegal: r.Illegal, Metrics: r.Metrics}); r.Failure != "" {
		s.Info.Failure = errors.New(r.Failure)
	}
	return s
}

func logOf(e *episode.Episode) log {
	l := log{Task: e.Task, Seed: e.Seed, Rows: make([]row, 1, e.Len()+1)}
	l.Rows[0] = rowOf(env.Action{}, e.Step(0))
	for t := range e.Len() {
		l.Rows = append(l.Rows, rowOf(e.Action(t), e.Step(t+1)))
	}
	return l
}

// played logs the episode anew, which checks every row against the spaces.
func (l log) played(c *rollout.Config, number int) (p rollout.Played, err error) {
	start := c.Start(number)
	switch {
	case l.Seed != start.Seed:
		return p, fmt.Errorf("its seed is %d, not %d", l.Seed, start.Seed)
	case len(l.Rows) < 2 || !l.Rows[len(l.Rows)-1].step("").Done():
		return p, errors.New("it has no end")
	}
	p = rollout.Played{Task: l.Task, Seed: l.Seed, Truncated: !l.Rows[len(l.Rows)-1].Terminated}
	if p.Log, err = c.Log.Begin(start, l.Rows[0].step(l.Task)); err != nil {
		return p, err
	}
	for _, r := range l.Rows[1:] {
		if err := p.Add(c.First.Env.Spec(), r.Action, r.step(l.Task)); err != nil {
			return p, err
		}
	}
	return p, nil
}

// readLogs hands over the episodes of a file, which must be those of the stretch and no more.
// What is wrong with the file is the first error, and what each returns is the second.
func readLogs(path string, c *rollout.Config, s stretch, each func(number int, p rollout.Played) error) (wrong, failed error) {
	wrong = readCompressed(path, func(r io.Reader) error {
		decoder := gob.NewDecoder(r)
		for i := 0; failed == nil; i++ {
			var l log
			switch err := decoder.Decode(&l); {
			case errors.Is(err, io.EOF) && i == s.Episodes:
				return nil
			case errors.Is(err, io.EOF):
				return fmt.Errorf("it has %d of %d episodes", i, s.Episodes)
			case err != nil:
				return fmt.Errorf("it cannot be read: %w", err)
			case i == s.Episodes:
				return fmt.Errorf("it has more than %d episodes", s.Episodes)
			}
			p, err := l.played(c, s.Before+i)
			if err != nil {
				return fmt.Errorf("episode %d: %w", s.Before+i, err)
			}
			failed = each(s.Before+i, p)
		}
		return nil
	})
	return wrong, failed
}

// rounding is the relative difference between two floats that processors of two kinds may cause.
const rounding = 1e-4

// firstDifference returns the first row in which two episodes differ by more than the tolerance, or -1.
// A failure's text may hold a path, and a metric a time, so neither counts.
func firstDifference(a, b *episode.Episode, tolerance float64) int {
	if a.Task != b.Task {
		return 0
	}
	near := func(x, y float64) bool { return math.Abs(x-y) <= tolerance*(1+math.Abs(x)) }
	nearAll := func(x, y []float32) bool {
		return slices.EqualFunc(x, y, func(x, y float32) bool { return near(float64(x), float64(y)) })
	}
	var alike func(x, y env.Observation) bool
	alike = func(x, y env.Observation) bool {
		for name, field := range x.Dict {
			if !alike(field, y.Dict[name]) {
				return false
			}
		}
		return near(x.Scalar, y.Scalar) && nearAll(x.Floats, y.Floats) && slices.Equal(x.Ints, y.Ints) &&
			slices.Equal(x.Bytes, y.Bytes) && x.Text == y.Text && sameGraph(x.Graph, y.Graph)
	}
	for t := range min(a.Len(), b.Len()) + 1 {
		x, y := a.Step(t), b.Step(t)
		same := alike(x.Observation, y.Observation) && near(x.Reward, y.Reward) && x.Terminated == y.Terminated && x.Truncated == y.Truncated &&
			slices.Equal(x.Mask.Legal, y.Mask.Legal) && slices.Equal(x.Mask.Locations, y.Mask.Locations) && (x.Info.Failure == nil) == (y.Info.Failure == nil)
		if t > 0 {
			m, n := a.Action(t-1), b.Action(t-1)
			same = same && m.Index == n.Index && m.Location == n.Location && nearAll(m.Floats, n.Floats)
		}
		if !same {
			return t
		}
	}
	return -1
}

// sameGraph takes an empty list for none, as gob does.
func sameGraph(a, b *env.Graph) bool {
	if a == nil || b == nil {
		return a == b
	}
	x, y := reflect.ValueOf(*a), reflect.ValueOf(*b)
	for i := range x.NumField() {
		if x.Field(i).Len()+y.Field(i).Len() > 0 && !reflect.DeepEqual(x.Field(i).Interface(), y.Field(i).Interface()) {
			return false
		}
	}
	return true
}
