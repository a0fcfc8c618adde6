package learn

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// emptyLimit is how many episodes in a row may be over before their first action.
const emptyLimit = 1000

// lane is the running episode of one environment.
type lane struct {
	Running bool
	Seed    uint64
	Task    string
	// Slot holds the state that waits for an action.
	Slot               int32
	Length             int
	Return, Discounted float64
	// Moves has the index and location of each action so far, or Floats its
	// elements. With the seed they restore the episode on resuming.
	Moves  []int
	Floats []float32
}

// firstSeed is that of a run's first episode. The next ones count up, which takes
// env.Tasks round its list. All are far above the seeds that people give to eval,
// and exact as a float64.
func firstSeed(seed uint64) uint64 { return (1 + rand.NewPCG(seed, 1).Uint64()%(1<<20)) << 32 }

// act takes one step in each environment. If a call fails or is cancelled, the
// run is left as it was, so that a checkpoint can be written.
func (r *run) act(ctx context.Context) error {
	if err := r.startEpisodes(ctx); err != nil {
		return err
	}
	// A round is partial only at the end of a run, and at the start of its extension.
	first := int(r.Step % int64(len(r.Lanes)))
	lanes := r.Lanes[first:][:min(int64(len(r.Lanes)-first), r.config.Steps-r.Step)]
	r.slots, r.pool.calls = r.slots[:0], r.pool.calls[:0]
	for i := range lanes {
		r.slots, r.pool.calls = append(r.slots, lanes[i].Slot), append(r.pool.calls, call{lane: first + i})
	}
	before := r.source
	if err := r.explore(r.slots, r.pool.calls); err != nil {
		return err
	}
	if c := r.pool.run(ctx); c != nil {
		r.source = before
		return r.envError(&r.Lanes[c.lane], c.err)
	}
	for i := range lanes {
		if err := r.record(&lanes[i], &r.pool.calls[i]); err != nil {
			r.torn = true
			return r.envError(&lanes[i], err)
		}
	}
	r.Step += int64(len(lanes))
	r.feed.took(r.slots)
	return nil
}

func (r *run) envError(l *lane, err error) error {
	task := ""
	if l.Task != "" {
		task = fmt.Sprintf("task %q, ", l.Task)
	}
	return fmt.Errorf("%s, after %d steps of the episode with %sseed %d: %w", cmp.Or(r.config.Env, "the environment"), l.Length, task, l.Seed, err)
}

// startEpisodes resets the idle environments, and passes over episodes that offer no action.
func (r *run) startEpisodes(ctx context.Context) error {
	for range emptyLimit {
		r.pool.calls = r.pool.calls[:0]
		for i := range r.Lanes {
			if !r.Lanes[i].Running {
				r.pool.calls = append(r.pool.calls, call{lane: i, reset: true, seed: r.NextSeed + uint64(len(r.pool.calls))})
			}
		}
		if len(r.pool.calls) == 0 {
			return nil
		}
		if c := r.pool.run(ctx); c != nil {
			return r.envError(&lane{Seed: c.seed}, c.err)
		}
		r.NextSeed += uint64(len(r.pool.calls))
		for i := range r.pool.calls {
			c := &r.pool.calls[i]
			l := &r.Lanes[c.lane]
			*l = lane{Seed: c.seed, Task: c.step.Info.Task, Moves: l.Moves[:0], Floats: l.Floats[:0]}
			err := model.CheckMask(&r.spaces.Action, c.step.Mask)
			if l.Running = err == nil && !c.step.Done() && !model.Stuck(&r.spaces.Action, c.step.Mask); l.Running {
				l.Slot, err = r.memory.add(c.step.Observation, c.step.Mask)
				err = cmp.Or(err, r.beginTask(l.Slot, &c.step))
			}
			if err != nil {
				r.torn = true
				return r.envError(l, err)
			}
		}
	}
	return fault.Inputf("%s began %d episodes in a row with no legal action, so there is nothing to learn", cmp.Or(r.config.Env, "the environment"), emptyLimit)
}

// record stores the outcome of an action. A failed one is a step like any other:
// the environment has stayed where it was, and has set the reward.
func (r *run) record(l *lane, c *call) error {
	m, s := r.memory, &c.step
	if !finite(float32(s.Reward)) {
		return fault.Inputf("the reward is %v", s.Reward)
	}
	next, err := m.add(s.Observation, s.Mask)
	if err != nil {
		return err
	}
	m.states.SetTask(int(next), m.states.Task(int(l.Slot)))
	terminal := s.Terminated || model.Stuck(&r.spaces.Action, s.Mask)
	m.link(l.Slot, next, float32(s.Reward), terminal)

	l.Slot, l.Length, l.Return = next, l.Length+1, l.Return+s.Reward
	if r.normalizeRewards {
		l.Discounted = float64(r.gamma)*l.Discounted + s.Reward
		m.scalers.Reward.Update(l.Discounted)
	}
	if r.spaces.Continuous() {
		l.Floats = append(l.Floats, c.action.Floats...)
	} else {
		l.Moves = append(l.Moves, c.action.Index, c.action.Location)
	}
	if s.Info.Failure != nil {
		if r.Failures++; r.Failures == 1 {
			r.note("an action failed, and training goes on: %v", r.envError(l, s.Info.Failure))
		}
	}
	if terminal || s.Truncated {
		at := r.Episodes % recentEpisodes
		r.Meter.Returns[at], r.Meter.Lengths[at] = l.Return, float64(l.Length)
		if r.Episodes++; r.Ledger != nil {
			r.Ledger.trained(l)
		}
		r.endEpisode(l)
	}
	return nil
}
