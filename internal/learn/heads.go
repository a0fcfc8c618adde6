package learn

import (
	"cmp"
	"context"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// taskProbes is how many episodes are started to find the tasks of an environment that was given no list.
const taskProbes = 64

// heads are the tasks of a run whose networks have a last layer for each.
type heads struct {
	on    bool
	names []string
	// usable has each task's part of buffer.usable, if there are several tasks.
	usable [][]int32
}

// index finds a task, and adds it if it is new. Without heads every task is the first.
func (h *heads) index(name string) (int32, error) {
	i := slices.Index(h.names, name)
	switch {
	case !h.on || i >= 0:
		return int32(max(i, 0)), nil
	case len(h.names) == model.MaxTasks:
		return 0, fault.Inputf("there are more than %d tasks, too many for a head each; give --task-heads=false", model.MaxTasks)
	}
	h.names = append(h.names, name)
	return int32(len(h.names) - 1), nil
}

// taskOf names the task of one of the environment's episodes.
func (r *run) taskOf(s *env.Step) string { return cmp.Or(s.Info.Task, r.config.Env, "environment") }

// findHeads adds the environment's tasks to those of the datasets, and sorts the datasets' steps by task.
func (r *run) findHeads(ctx context.Context) error {
	h := &r.heads
	for i := 0; h.on && r.online() && i < cmp.Or(len(r.config.Tasks), taskProbes); i++ {
		l := lane{Seed: firstSeed(r.config.Seed) + uint64(i)}
		s, err := r.pool.envs[0].Reset(ctx, env.Start{Seed: l.Seed})
		if err == nil {
			_, err = h.index(r.taskOf(&s))
		}
		if err != nil {
			return r.envError(&l, err)
		}
	}
	if m := r.memory; len(h.names) > 1 {
		h.usable = make([][]int32, len(h.names))
		for _, slot := range m.usable {
			task := m.states.Task(int(slot))
			h.usable[task] = append(h.usable[task], slot)
		}
		h.usable = slices.DeleteFunc(h.usable, func(slots []int32) bool { return len(slots) == 0 })
	}
	return nil
}

// compareHeads tells of the heads that a run leaves behind. A resumed run must have the same.
func (r *run) compareHeads(from *policy.Policy, fromName string) error {
	if from == nil {
		return nil
	}
	if r.config.Resume && !slices.Equal(from.Heads(), r.heads.names) {
		return fault.Inputf("%s is of a run on other tasks; resume with the same command, or give --restart", fromName)
	}
	lost := slices.DeleteFunc(slices.Clone(from.Heads()), func(name string) bool { return slices.Contains(r.heads.names, name) })
	if len(lost) > 0 {
		r.note("the new policy lacks %d of the heads of %s, such as that for %q, since this run changes the layers under them and has no steps of their tasks",
			len(lost), fromName, lost[0])
	}
	return nil
}

// beginTask gives the first state of an environment's episode its head.
func (r *run) beginTask(slot int32, s *env.Step) error {
	task, err := r.learner.Actor.Arch.Task(r.taskOf(s))
	if err != nil {
		return fault.Inputf("the task %q was in none of the first %d episodes, so it has no head; name every task with --task, or give --task-heads=false", r.taskOf(s), taskProbes)
	}
	r.memory.states.SetTask(int(slot), task)
	return nil
}

// balance replaces a dataset's step by one of a task that is drawn first, so that tasks
// with short episodes weigh as much as the others (Kumar 2023, appendix D.8.3).
func (r *run) balance(slot int32) int32 {
	if len(r.heads.usable) < 2 || int(slot) >= r.memory.logged {
		return slot
	}
	slots := r.heads.usable[r.rng.IntN(len(r.heads.usable))]
	return slots[r.rng.IntN(len(slots))]
}
