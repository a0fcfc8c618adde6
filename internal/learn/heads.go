package learn

import (
	"cmp"
	"context"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/objective"
)

// taskProbes is how many episodes are started to find the tasks of an environment that was given no list.
const taskProbes = 64

// heads are the tasks of a run whose networks have a last layer for each, or are told the task as an input.
type heads struct {
	on bool
	// setting is the one that turned them on.
	setting string
	names   []string
}

// chooseHeads reads the settings that tell tasks apart.
func (r *run) chooseHeads() error {
	for _, name := range []string{"task-heads", "task-input"} {
		switch {
		case !r.config.Algorithm.declares(name) || !r.values.Bool(name):
		case r.heads.on:
			return fault.Inputf("--task-heads and --task-input are two ways to tell tasks apart, and this run has both; give --task-heads=false or --task-input=false")
		default:
			r.heads.on, r.heads.setting = true, name
		}
	}
	return nil
}

// index finds a task, and adds it if it is new. Without heads every task is the first.
func (h *heads) index(name string) (int32, error) {
	i := slices.Index(h.names, name)
	switch {
	case !h.on || i >= 0:
		return int32(max(i, 0)), nil
	case len(h.names) == model.MaxTasks:
		return 0, fault.Inputf("there are more than %d tasks, too many to tell apart; give --%s=false", model.MaxTasks, h.setting)
	}
	h.names = append(h.names, name)
	return int32(len(h.names) - 1), nil
}

// taskOf names the task of one of the environment's episodes.
func (r *run) taskOf(s *env.Step) string {
	return cmp.Or(objective.Named(s.Info), r.config.Env, "environment")
}

// findHeads adds the environment's tasks to those of the datasets.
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
	switch {
	case len(lost) > 0 && from.Actor.Arch.TaskInput:
		r.note("the new policy lacks %d of the tasks of %s, such as %q, since this run has no steps of them", len(lost), fromName, lost[0])
	case len(lost) > 0:
		r.note("the new policy lacks %d of the heads of %s, such as that for %q, since this run changes the layers under them and has no steps of their tasks",
			len(lost), fromName, lost[0])
	}
	return nil
}

// beginTask gives the first state of an environment's episode its head.
func (r *run) beginTask(slot int32, s *env.Step) error {
	task, err := r.learner.Actor.Arch.Task(r.taskOf(s))
	if err != nil {
		return fault.Inputf("the task %q was in none of the first %d episodes, so it has no head; name every task with --task, or give --%s=false", r.taskOf(s), taskProbes, r.heads.setting)
	}
	r.memory.states.SetTask(int(slot), task)
	return nil
}
