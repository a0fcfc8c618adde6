package learn

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/objective"
)

// mostSharing bounds the tasks that share steps, since each has a table as long as the datasets.
const mostSharing = 64

// nobody owns the steps of a task that has no reward at all, and so is not learned.
const nobody = -1

// labels are what the datasets tell of their steps beyond buffer.usable. A run that shares nothing has none.
type labels struct {
	// told has, for each task that metrics name, the outcomes of the steps under it.
	told map[string]*outcomes
	// unlabelled lists the legal steps whose own reward is not known. Their Next stays none, so that no sum of rewards runs through them.
	unlabelled []int32
	// stuck marks the steps after which no action is legal, and which so end every task.
	stuck map[int32]bool
	// blank marks the ends whose last state seems not to have been logged, so that no task can go on from it.
	blank map[int32]bool
	// owners has each slot's task.
	owners []int32
	// goal lists the columns of an observation's vector that describe the task, and examples has a slot of each task.
	goal     []int
	examples []int32
}

// outcomes has, by slot, a reward and 0 or 1 for the end. Either is NaN if it was not told, or lies beyond the slice.
type outcomes struct{ rewards, ends []float32 }

func toldAt(values []float32, slot int32) (value float32, ok bool) {
	if int(slot) >= len(values) {
		return 0, false
	}
	return values[slot], finite(values[slot])
}

func tell(values []float32, slot int, value float64) []float32 {
	for len(values) < slot {
		values = append(values, float32(math.NaN()))
	}
	return append(values, float32(value))
}

// shares reports whether settings, which need not be complete, ask for sharing.
func shares(v Values) bool { return v["share"] != "" && v["share"] != "none" }

// conditionOnTasks tells the networks of a run that shares which task they are in, unless the user or an earlier policy has chosen how.
func conditionOnTasks(v Values) {
	if shares(v) && v["task-heads"] == "" && v["task-input"] == "" {
		v["task-input"] = "true"
	}
}

// read takes what an episode, whose first slot is given, tells of other tasks.
func (ls *labels) read(e *episode.Episode, first int) error {
	for t := range e.Len() {
		for metric, value := range e.Step(t + 1).Info.Metrics {
			task, isReward := strings.CutPrefix(metric, objective.RewardMetric)
			task, isEnd := strings.CutPrefix(task, objective.EndMetric)
			if !isReward && !isEnd {
				continue
			}
			if ls.told[task] == nil {
				if len(ls.told) == mostSharing {
					return fmt.Errorf("row %d: the data tell the rewards of more than %d tasks, too many to share among", t+1, mostSharing)
				}
				ls.told[task] = new(outcomes)
			}
			switch o := ls.told[task]; {
			case isReward && !finite(float32(value)):
				return fmt.Errorf("row %d: %q is %v, too large to learn from", t+1, metric, value)
			case isReward:
				o.rewards = tell(o.rewards, first+t, value)
			case value != 0 && value != 1:
				return fmt.Errorf("row %d: %q is %v; give 1 where that task ends, and 0 where it does not", t+1, metric, value)
			default:
				o.ends = tell(o.ends, first+t, value)
			}
		}
	}
	return nil
}

// settleTasks follows the reading of the datasets. A task without any reward only gives its steps to the others.
func (l *loader) settleTasks() error {
	m, ls, names := l.memory, l.labels, l.heads.names
	if len(m.usable) == 0 {
		return fault.Inputf("no step of the data has a known reward, and --share needs some to learn from; add a dataset with rewards, or use bc")
	}
	if len(names) > mostSharing {
		return fault.Inputf("the data have %d tasks, such as %q, and at most %d can share steps; to learn them as one task, give --task-input=false",
			len(names), names[0], mostSharing)
	}
	ls.owners = make([]int32, m.logged)
	for slot := range ls.owners {
		ls.owners[slot] = m.states.Task(slot)
	}
	if len(names) > 1 && l.values.Bool("share-goals") {
		l.findGoal()
	}
	numbers := slices.Repeat([]int32{nobody}, max(len(names), 1))
	l.heads.names = nil
	for _, slot := range m.usable {
		if task := ls.owners[slot]; numbers[task] == nobody {
			numbers[task], ls.examples = int32(len(ls.examples)), append(ls.examples, slot)
			if len(names) > 0 {
				l.heads.names = append(l.heads.names, names[task])
			}
		}
	}
	for slot, task := range ls.owners {
		ls.owners[slot] = numbers[task]
		m.states.SetTask(slot, max(numbers[task], 0))
	}
	for task, name := range names {
		if numbers[task] == nobody {
			l.note("the task %q has no step with a known reward, so it is not learned, and only gives its steps to the others", name)
		}
	}
	return nil
}

// findGoal finds the numbers of an observation that never change within a task and differ between tasks.
// A step that kept them would show the task that it is shared with another's goal.
func (l *loader) findGoal() {
	m, ls, width := l.memory, l.labels, l.spaces.Columns
	steady := make([]int, width)
	for i := range steady {
		steady[i] = i
	}
	firsts := make([][]float32, len(l.heads.names))
	seen := slices.Concat(m.usable, ls.unlabelled)
	for _, slot := range seen {
		// The state after an end is passed over, since a log may have filled it with zeros.
		if !m.steps[slot].Terminal && m.steps[slot+1].Next == none {
			seen = append(seen, slot+1)
		}
	}
	for slots := range slices.Chunk(seen, 256) {
		if len(steady) == 0 {
			return
		}
		l.scratch.Gather(m.states, slots, m.scalers)
		for i, slot := range slots {
			row, first := l.scratch.Vectors()[i*width:][:width], &firsts[ls.owners[slot]]
			if *first == nil {
				*first = slices.Clone(row)
			}
			steady = slices.DeleteFunc(steady, func(column int) bool { return row[column] != (*first)[column] })
		}
	}
	firsts = slices.DeleteFunc(firsts, func(row []float32) bool { return row == nil })
	var names []string
	for _, column := range steady {
		if slices.ContainsFunc(firsts, func(row []float32) bool { return row[column] != firsts[0][column] }) {
			ls.goal, names = append(ls.goal, column), append(names, l.columnName(column))
		}
	}
	if len(names) > 0 {
		l.note("the observation's %s depend on the task alone, so a shared step shows those of the task that takes it; --share-goals=false keeps them as logged",
			strings.Join(names[:min(len(names), 6)], ", ")+strings.Repeat(" and others", one(len(names) > 6)))
	}
}

func (l *loader) columnName(column int) string {
	if labels := l.spaces.Observation.Labels; len(labels) == l.spaces.Columns {
		return labels[column]
	}
	return fmt.Sprintf("element %d", column)
}

// unrewarded lists the unlabelled steps, and nothing for a run that does not share.
func (ls *labels) unrewarded() []int32 {
	if ls == nil {
		return nil
	}
	return ls.unlabelled
}

// digest adds to that of the datasets all that sharing reads of them.
func (ls *labels) digest(hash *xxh3.Hasher, tasks []string) {
	if ls == nil {
		return
	}
	for _, task := range tasks {
		if o := ls.told[task]; o != nil {
			digest(hash, o.rewards)
			digest(hash, o.ends)
		}
	}
}
