package target_test

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// moment is what an episode should be after a step, worked out without the adapter.
type moment struct {
	values  [3]byte
	path    []target.Move
	taken   int
	stopped bool
}

const actionLimit = 12

func (m moment) done() bool { return m.stopped || m.taken >= actionLimit }

// after returns the next moment and the reward on the way to it.
func (m moment) after(actions []env.Action) (moment, float64) {
	reward := counters{values: m.values}.sum()
	m.path = slices.Clone(m.path)
	for _, a := range actions[:min(len(actions), actionLimit-m.taken)] {
		m.taken++
		if m.stopped = m.stopped || a.Index == stop; m.stopped {
			continue
		}
		var sites []int
		for i, v := range m.values {
			if v > 1 || v == 1 && a.Index != halve {
				sites = append(sites, i)
			}
		}
		if a.Location >= len(sites) {
			reward -= 100
			continue
		}
		switch i := sites[a.Location]; a.Index {
		case lower:
			m.values[i]--
		case halve:
			m.values[i] /= 2
		case crash, breaks:
			continue
		}
		m.path = append(m.path, target.Move{Name: moveNames[a.Index], Site: string(rune('0' + sites[a.Location]))})
	}
	return m, reward - counters{values: m.values}.sum()
}

// Any mix of steps, undos and forks, under a time limit, leaves every branch where it should be.
func TestSessionsFollowTheirModel(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(r *rapid.T) {
		type branch struct {
			env.Session
			history []moment
		}
		inner, _ := begin(t, sited(nil))
		start := []moment{{values: [3]byte{7, 0, 8}}}
		branches := []*branch{{env.TimeLimit(inner, actionLimit).(env.Session), start}}
		pick := func(r *rapid.T) (*branch, moment) {
			b := branches[rapid.IntRange(0, len(branches)-1).Draw(r, "branch")]
			return b, b.history[len(b.history)-1]
		}
		expect := func(r *rapid.T, step env.Step, err error, m moment, reward float64) {
			if err != nil || !slices.Equal(step.Observation.Bytes, m.values[:]) || step.Reward != reward || step.Terminated != m.stopped || step.Done() != m.done() {
				r.Fatalf("got %+v, %v; want %+v and reward %v", step, err, m, reward)
			}
		}
		action := rapid.Custom(func(r *rapid.T) env.Action {
			return env.Action{Index: rapid.IntRange(0, stop).Draw(r, "index"), Location: rapid.IntRange(0, 2).Draw(r, "location")}
		})
		r.Repeat(map[string]func(*rapid.T){
			"steps": func(r *rapid.T) {
				b, now := pick(r)
				actions := rapid.SliceOfN(action, 0, 4).Draw(r, "actions")
				step, err := b.Steps(ctx, actions)
				if now.done() && errors.Is(err, env.ErrNoEpisode) {
					return
				}
				next, reward := now.after(actions)
				expect(r, step, err, next, reward)
				if step.Info.NoEffect != (next.values == now.values) || step.Info.Illegal != (reward < 0) {
					r.Fatalf("info %+v from %+v to %+v", step.Info, now, next)
				}
				b.history = append(slices.Clip(b.history), next)
			},
			"undo": func(r *rapid.T) {
				b, _ := pick(r)
				step, err := b.Undo(ctx)
				if len(b.history) == 1 && errors.Is(err, env.ErrNoUndo) {
					return
				}
				b.history = b.history[:len(b.history)-1]
				expect(r, step, err, b.history[len(b.history)-1], 0)
			},
			"fork": func(r *rapid.T) {
				b, _ := pick(r)
				fork, err := b.Fork(ctx)
				if err != nil {
					r.Fatal(err)
				}
				branches = append(branches, &branch{fork, b.history})
			},
			"reset": func(r *rapid.T) {
				b, _ := pick(r)
				step, err := b.Reset(ctx, env.Start{})
				b.history = start
				expect(r, step, err, start[0], 0)
			},
			"": func(r *rapid.T) {
				for _, b := range branches {
					now := b.history[len(b.history)-1]
					e, _ := env.As[*target.Env](b.Session)
					total, err := b.Return(ctx, "sum")
					if err != nil || total != 15-(counters{values: now.values}).sum() || !slices.Equal(e.Path(), now.path) {
						r.Fatalf("return %v, %v after %v; want %+v", total, err, e.Path(), now)
					}
				}
			},
		})
	})
}
