package share_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/cql"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/share"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var unknown = math.NaN()

type metrics = map[string]float64

// move is a logged step. Its observation is a place and a goal, and its action one of two.
type move struct {
	to     float32
	action int
	reward float64
	ends   bool
	tells  metrics
}

type log struct{ *episode.Dataset }

func newLog() log {
	return log{&episode.Dataset{Header: episode.Header{
		Observation: env.Space{Kind: env.KindFloats, Shape: []int{2}, Labels: []string{"place", "goal"}}, Action: env.Space{Kind: env.KindDiscrete, N: 2},
	}}}
}

func seen(place float32, task string) env.Observation {
	return env.Observation{Floats: []float32{place, float32(len(task))}}
}

// add logs an episode. The goal that it shows is the length of its task's name.
func (l log) add(task string, from float32, moves ...move) log {
	e := must(l.Begin(env.Start{Task: task}, env.Step{Observation: seen(from, task)}))
	for _, m := range moves {
		step, add := env.Step{Observation: seen(m.to, task), Reward: m.reward, Terminated: m.ends, Info: env.Info{Metrics: m.tells}}, e.Append
		if math.IsNaN(m.reward) {
			add = e.AppendUnrewarded
		}
		must(0, add(env.Action{Index: m.action}, step))
	}
	l.Episodes = append(l.Episodes, e)
	return l
}

func (l log) data() []learn.Data { return []learn.Data{{Name: "log", Dataset: l.Dataset}} }

// config is a small run on unscaled numbers, with settings written as "a=1 b=2".
func config(a *learn.Algorithm, data []learn.Data, steps int64, text string) learn.Config {
	c := learn.Config{Algorithm: share.Offer(a)[0], Data: data, Steps: steps, Seed: 3, Threads: 1, Settings: map[string]string{}}
	for field := range strings.FieldsSeq("hidden=16 batch-size=32 scaling=none unit-rewards=false gamma=0.5 learning-rate=0.01 tau=0.1 " + text) {
		name, value, _ := strings.Cut(field, "=")
		c.Settings[name] = value
	}
	return c
}

// row is a step as the loss terms get it.
type row struct {
	task                      string
	place, goal, to, nextGoal float32
	action                    int32
	reward, discount, sum     float32
}

// watch trains CQL, and gives the share of its batches' rows that each step had in the second half, and the notes.
func watch(t *testing.T, l log, steps int64, text string) (shares map[row]float64, notes string) {
	t.Helper()
	return watchFrom(t, nil, l, steps, text)
}

func watchFrom(t *testing.T, from *policy.Policy, l log, steps int64, text string) (shares map[row]float64, notes string) {
	t.Helper()
	shares = map[row]float64{}
	c := config(cql.Algorithm().Extend(func(l *learn.Learner) error {
		l.Revise(func(b *learn.Batch) {
			for i := 0; 2*b.Update >= steps && i < b.States.Rows; i++ {
				now, next := b.States.Vectors()[2*i:], b.NextStates.Vectors()[2*i:]
				r := row{"", now[0], now[1], next[0], next[1], b.Columns[i], b.Rewards[i], b.Discounts[i], b.Returns[i]}
				if tasks := l.Actor.Arch.Tasks; len(tasks) > 0 && b.States.Tasks[i] == b.NextStates.Tasks[i] {
					r.task = tasks[b.States.Tasks[i]]
				}
				shares[r] += 2 / float64(steps) / float64(b.States.Rows)
			}
		})
		return nil
	}), l.data(), steps, text)
	c.From, c.Note = from, func(note string) { notes += note + "\n" }
	if _, err := learn.Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	return shares, notes
}

// expect checks that the batches held these steps and no others, at about these shares.
func expect(t *testing.T, got, want map[row]float64) {
	t.Helper()
	for r, share := range got {
		if _, wanted := want[r]; !wanted {
			t.Errorf("%.3f of the rows are %+v", share, r)
		}
	}
	for r, share := range want {
		if got[r] == 0 || math.Abs(got[r]-share) > 0.03 {
			t.Errorf("%.3f of the rows are %+v, want %.3f", got[r], r, share)
		}
	}
}

func refused(t *testing.T, c learn.Config, says string) {
	t.Helper()
	if _, err := learn.Run(t.Context(), c); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an input error that says %q", err, says)
	}
}
