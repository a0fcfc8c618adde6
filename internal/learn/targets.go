package learn

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
)

// TargetSettings let an algorithm learn a new task from a few episodes, beside many of
// other tasks (Kumar 2023, "Reinforcement Learning from Static Datasets", section 9.3).
func TargetSettings() []Setting {
	return []Setting{
		Int("targets", 0, 0, 1<<16, "how many of the last --data are the target, and the others prior data; 0 makes no difference between them"),
		Float("prior-share", 0.7, 0, 1, "with --targets, the share of the datasets' steps in a batch that are prior data"),
		Float("held-out", 0, 0, 0.5, "with --targets, the share of the target's episodes that is not learned from, and chooses the checkpoint", For(DataAlone, 0.2)),
	}
}

// targets divides the datasets into prior data and the target's.
type targets struct {
	// names are those of the target's datasets.
	names []string
	// prior and own have the usable steps of each task. Without targets all are prior.
	prior, own [][]int32
	priorShare float64
	// heldOut has the steps of each episode that is kept from training.
	heldOut [][]int32
}

// findTargets takes the held-out episodes from the usable steps, and sorts the rest by task.
func (r *run) findTargets() error {
	m, t, data, count := r.memory, &r.targets, r.config.Data, 0
	if r.config.Algorithm.declares("targets") {
		count, t.priorShare = r.values.Int("targets"), r.values.float64("prior-share")
		if err := r.checkTargets(count); err != nil {
			return err
		}
	}
	if count == 0 || len(data) == 0 {
		if len(r.heads.names) > 1 {
			t.prior = m.byTask(m.usable)
		}
		return nil
	}
	episodes := 0
	for i, d := range data {
		if i < len(data)-count {
			episodes += d.Len()
		} else {
			t.names = append(t.names, d.Name)
		}
	}
	r.holdOut(m.firsts[episodes:])
	border, _ := slices.BinarySearch(m.usable, m.firsts[episodes])
	if border == len(m.usable) {
		return fault.Inputf("no step of the target, %s, is left to learn from; give a larger --best-share", t.names[0])
	}
	t.prior, t.own = m.byTask(m.usable[:border]), m.byTask(m.usable[border:])
	r.reviewTargets(border, len(m.usable)-border)
	r.reviewHeldOut()
	return nil
}

func (r *run) checkTargets(count int) error {
	given := func(name string) bool { return r.config.Settings[name] != "" }
	data := len(r.config.Data)
	switch share := r.targets.priorShare; {
	case count > data && given("targets"):
		return fault.Inputf("--targets %d counts the last of the datasets, and there are %d; give --data for each, the target's last", count, data)
	case (count == 0 || data == 0) && (given("prior-share") || given("held-out") && r.values.float64("held-out") > 0):
		r.note("--prior-share and --held-out have no effect on a run with no target; give its --data last, and --targets 1")
	case count == data && given("prior-share") && share > 0:
		r.note("--prior-share %g has no effect, since every dataset is the target's; give the other tasks' --data first", share)
	case count > 0 && count < data && share == 1:
		return fault.Inputf("with --prior-share 1 no step of the target is learned from; give a lower share, such as 0.7")
	}
	return nil
}

// reviewTargets warns of a division that the user can hardly have meant.
func (r *run) reviewTargets(prior, own int) {
	switch name := r.targets.names[0]; {
	case prior == 0 && r.Pretrained:
		r.note("%s is the target and there are no prior data, so the policy may forget what it knew; give the datasets of its training first, if you have them", name)
	case prior > 0 && own > prior:
		r.note("the target, %s, has %d steps and the prior data only %d; the target's --data comes last, and --targets 0 treats all alike", name, own, prior)
	case prior > 0 && !r.heads.on:
		r.note("the policy is not told the task, so it will do the same in the target as in the prior data wherever they look alike; pre-train with --task-input")
	}
}

// holdOut sets aside the last episodes of each task, among those that begin at some slots, and leaves it at least one.
func (r *run) holdOut(firsts []int32) {
	m, t, share := r.memory, &r.targets, r.values.float64("held-out")
	if share == 0 {
		return
	}
	byTask := make([][][]int32, max(len(r.heads.names), 1))
	for i, first := range firsts {
		from, _ := slices.BinarySearch(m.usable, first)
		to := len(m.usable)
		if i+1 < len(firsts) {
			to, _ = slices.BinarySearch(m.usable, firsts[i+1])
		}
		if task := m.states.Task(int(first)); to > from {
			byTask[task] = append(byTask[task], slices.Clone(m.usable[from:to]))
		}
	}
	for _, episodes := range byTask {
		n := len(episodes)
		t.heldOut = append(t.heldOut, episodes[n-min(int(math.Round(share*float64(n))), n/2):]...)
	}
	if len(t.heldOut) == 0 {
		r.note("the target has too few episodes to hold one out, so the result is the last checkpoint; --held-out %g needs %d of a task",
			share, max(int(math.Ceil(0.5/share)), 2))
	}
	kept := slices.Sorted(slices.Values(slices.Concat(t.heldOut...)))
	m.usable = slices.DeleteFunc(m.usable, func(slot int32) bool {
		_, found := slices.BinarySearch(kept, slot)
		return found
	})
}

// byTask has a list for each task that some slots have.
func (m *buffer) byTask(slots []int32) (lists [][]int32) {
	for _, slot := range slots {
		task := int(m.states.Task(int(slot)))
		for len(lists) <= task {
			lists = append(lists, nil)
		}
		lists[task] = append(lists[task], slot)
	}
	return slices.DeleteFunc(lists, func(list []int32) bool { return len(list) == 0 })
}

// balance replaces a dataset's step by one of the prior data or the target, at their shares. Among those it
// draws the task first, so that tasks with short episodes weigh as much as the others (appendix D.8.3).
func (r *run) balance(slot int32) int32 {
	t, tasks := &r.targets, r.targets.prior
	switch {
	case int(slot) >= r.memory.logged || len(t.prior)+len(t.own) < 2:
		return slot
	case len(t.own) > 0 && (len(t.prior) == 0 || r.rng.Float64() >= t.priorShare):
		tasks = t.own
	}
	slots := tasks[r.rng.IntN(len(tasks))]
	return slots[r.rng.IntN(len(slots))]
}
