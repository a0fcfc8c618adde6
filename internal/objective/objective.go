// Package objective says which task an episode is of, and how a step tells what
// it would have earned in another. In a compiler the task is an objective and a
// machine, not the program. It knows no target and no learner.
//
// Both travel as metrics, so that every dataset, CSV file and client carries them.
package objective

import (
	"fmt"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
)

// These begin the names of metrics, and a task's name follows.
const (
	// TaskMetric is 1 in an episode's first row, and names its task in place of Info.Task.
	TaskMetric = "task:"
	// RewardMetric is what the step that led to a row earns in that task.
	RewardMetric = "reward:"
	// EndMetric is 1 if that step ends that task, and 0 if it does not.
	EndMetric = "terminated:"
)

// What the compiler targets lower.
const (
	Bytes        = "bytes"
	Instructions = "instructions"
	Seconds      = "seconds"
)

// Task is what is lowered, and for which machine.
type Task struct{ Objective, Machine string }

// String is the task's name, such as bytes/x86-64.
func (t Task) String() string { return t.Objective + "/" + t.Machine }

// Threads names the machine of a timing. The processor is left out, so that a policy carries over to another.
func Threads(n int) string {
	if n == 1 {
		return "1-thread"
	}
	return fmt.Sprintf("%d-threads", n)
}

// State is a target.State that knows the task of a search over it.
type State interface{ Task() Task }

// Named is the task of the episode that begins with this step.
func Named(first env.Info) string {
	name := ""
	for metric, value := range first.Metrics {
		// Of several the least counts, since a map has no order.
		if task, ok := strings.CutPrefix(metric, TaskMetric); ok && value == 1 && task != "" && (name == "" || task < name) {
			name = task
		}
	}
	if name == "" {
		return first.Task
	}
	return name
}

// Logged is the task of a logged episode.
func Logged(e *episode.Episode) string { return Named(e.Step(0).Info) }
