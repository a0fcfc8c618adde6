package learn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/objective"
)

const (
	// largeData is the number of slots from which garbage in proportion to them is worth a collection.
	largeData = 1 << 15
	// collections is how many are made while such data are read.
	collections = 32
)

// loader moves episodes into the buffer, one at a time.
type loader struct {
	*run
	// slots and episodes are the numbers that the datasets claim in all.
	slots, episodes int
	timeLimit       int
	dropLast        bool
	spans           []span
	collected       int
	scratch         model.Batch
}

// span is an episode in the buffer.
type span struct {
	task string
	// from and to bound its part of buffer.usable.
	from, to int32
	// total is the sum of its rewards, or NaN if none is known.
	total float64
}

// load puts the datasets in the buffer.
func (r *run) load(ctx context.Context) error {
	if len(r.config.Data) == 0 {
		return nil
	}
	l := &loader{run: r}
	if r.config.Algorithm.declares("time-limit") {
		l.timeLimit, l.dropLast = r.values.Int("time-limit"), r.values.Bool("drop-last")
	}
	if shares(r.values) {
		r.labels = &labels{told: map[string]*outcomes{}, stuck: map[int32]bool{}, blank: map[int32]bool{}}
	}
	for _, d := range r.config.Data {
		l.slots, l.episodes = l.slots+d.Steps()+d.Len(), l.episodes+d.Len()
	}
	for _, d := range r.config.Data {
		if err := l.loadOne(ctx, d); err != nil {
			return err
		}
	}
	if r.memory.logged = len(r.memory.steps); r.labels != nil {
		return l.settleTasks()
	}
	if r.config.Algorithm.declares("best-share") {
		return l.keepBest(r.values.float64("best-share"))
	}
	return nil
}

func (l *loader) loadOne(ctx context.Context, d Data) error {
	var found survey
	for e, err := range d.Episodes(ctx) {
		if err != nil {
			return err
		}
		l.makeRoom(e.Len() + 1)
		s := span{task: cmp.Or(e.Task, d.Dataset.Env), from: int32(len(l.memory.usable)), total: math.NaN()}
		unknown := found.unknown
		if err := l.logWithTries(e, &found); err != nil {
			return fault.Inputf("%s: episode %d, %w", d.Name, found.episodes, err)
		}
		task, err := l.heads.index(cmp.Or(objective.Logged(e), d.Dataset.Env, filepath.Base(d.Name)))
		if err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
		for t := range e.Len() + 1 {
			l.memory.states.SetTask(len(l.memory.steps)-1-t, task)
		}
		if s.to = int32(len(l.memory.usable)); found.unknown-unknown < e.Len() {
			s.total = e.Return()
		}
		l.spans = append(l.spans, s)
		found.count(e, l.terminated(e))
		// Left alone, the collector would let the episodes that were read grow to the size of the buffer.
		if n := len(l.memory.steps); d.Reader != nil && l.slots >= largeData && n-l.collected >= l.slots/collections {
			l.collected = n
			runtime.GC()
		}
	}
	return l.review(d, &found)
}

// collect follows work that leaves much garbage, which would otherwise grow to the size of a large dataset.
func (r *run) collect() {
	if r.memory != nil && r.memory.logged >= largeData {
		runtime.GC()
	}
}

// release frees the buffer at the end of a run, so that writing its report can use that memory.
func (r *run) release() {
	if m := r.memory; m != nil {
		*m = buffer{logged: m.logged}
		r.collect()
	}
}

// makeRoom reserves all that the datasets claim, so that nothing is copied later,
// unless the episodes so far make that claim implausible.
func (l *loader) makeRoom(slots int) {
	m := l.memory
	need := len(m.steps) + slots
	if need <= cap(m.steps) {
		return
	}
	room := max(min(l.slots, 64*need*l.episodes/(len(l.spans)+1)), need)
	m.reserve(room)
	m.usable = slices.Grow(m.usable, room-len(m.usable))
}

// terminated reports whether no reward exists after an episode.
func (l *loader) terminated(e *episode.Episode) bool { return e.Terminated() && e.Len() != l.timeLimit }

// log adds an episode. A sum of several rewards stops before a step whose reward
// is unknown, and bootstraps there.
func (l *loader) log(e *episode.Episode, found *survey) error {
	m := l.memory
	first := len(m.steps)
	m.firsts = append(m.firsts, int32(first))
	for t := range e.Len() + 1 {
		if err := m.set(first+t, e.Observation(t), e.Mask(t)); err != nil {
			return fmt.Errorf("row %d: %w", t, err)
		}
	}
	successes := l.successSteps(e)
	found.demonstrations += one(successes > 0)
	for t := range e.Len() {
		slot, action := int32(first+t), e.Action(t)
		reward, known := e.Reward(t)
		success := t >= e.Len()-successes
		if successes > 0 {
			reward, known = float64(one(success)), true
		}
		if !known {
			found.unknown++
		}
		switch imitates := l.config.Algorithm.Imitates; {
		case imitates:
			reward = 0
		case !known && l.labels == nil || l.dropLast && !success && t == e.Len()-1 && !l.terminated(e):
			continue
		case !finite(float32(reward)):
			return fmt.Errorf("row %d: the reward %v is too large to learn from", t, reward)
		}
		column := int32(action.Index)
		switch {
		case m.spaces.Continuous():
			m.scalers.Action.FromEnv(m.action(slot), action.Floats)
			found.clip(m.action(slot), action.Floats, &m.scalers.Action)
		case !e.Mask(t).Allows(action):
			found.illegal++
			continue
		case m.spaces.Sited():
			l.scratch.Gather(m.states, []int32{slot}, m.scalers)
			column = l.scratch.Column(0, action)
		}
		stuck := model.Stuck(&m.spaces.Action, e.Mask(t+1))
		terminal := success || t == e.Len()-1 && l.terminated(e) || stuck
		if l.labels != nil && stuck {
			l.labels.stuck[slot] = true
		}
		if l.labels != nil && terminal && filler(e, t+1) {
			l.labels.blank[slot] = true
		}
		if l.labels != nil && !known {
			m.steps[slot] = step{Next: none, Column: column, Terminal: terminal}
			l.labels.unlabelled = append(l.labels.unlabelled, slot)
			found.unlabelled++
			continue
		}
		m.steps[slot] = step{Next: slot + 1, Column: column, Reward: float32(reward), Terminal: terminal}
		m.usable = append(m.usable, slot)
		found.usable++
	}
	if l.labels != nil {
		return l.labels.read(e, first)
	}
	return nil
}

// keepBest leaves usable only the best share of each task's episodes. Of equals it takes the earliest.
func (l *loader) keepBest(share float64) error {
	if share == 1 {
		return nil
	}
	byTask := map[string][]span{}
	for _, s := range l.spans {
		if s.to > s.from && !math.IsNaN(s.total) {
			byTask[s.task] = append(byTask[s.task], s)
		}
	}
	if len(byTask) == 0 {
		return fault.Inputf("--best-share ranks episodes by their returns, and the data have no known reward; leave it out to imitate them all")
	}
	var kept []int32
	episodes := 0
	for _, spans := range byTask {
		slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(b.total, a.total) })
		for _, s := range spans[:max(int(math.Round(share*float64(len(spans)))), 1)] {
			kept, episodes = append(kept, l.memory.usable[s.from:s.to]...), episodes+1
		}
	}
	if episodes == len(l.spans) {
		l.note("--best-share keeps all %d episodes, since it ranks them within each task and keeps at least one", episodes)
	}
	slices.Sort(kept)
	l.memory.usable = kept
	return nil
}
