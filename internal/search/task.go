package search

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/objective"
	"github.com/burnish-rl/burnish/target"
)

// chooseTask tells a policy of several tasks which one a search over the state is.
// The machine is not known before the input has been compiled or loaded.
func chooseTask(agent *policy.Agent, state target.State) error {
	own, ok := state.(objective.State)
	if !ok || agent.SetTask(own.Task().String()) == nil {
		return nil
	}
	return fault.Inputf("it has no task %q, which this search is, but only %s; train it on runs of this task too",
		own.Task(), listTasks(agent.Tasks()))
}

// checkTasks refuses a policy whose tasks no search could choose among, as when they are programs.
func (p *Policy) checkTasks() error {
	searched := func(task string) bool {
		name, _, _ := strings.Cut(task, "/")
		return name == objective.Bytes || name == objective.Seconds
	}
	if tasks := p.Heads(); len(tasks) > 1 && !slices.ContainsFunc(tasks, searched) {
		return fault.Inputf("%s: the policy is for the tasks %s, and a search needs one such as bytes/x86-64 or seconds/1-thread; train it on `burnish dataset export`, or give --policy none",
			p.Path, listTasks(tasks))
	}
	return nil
}

func listTasks(tasks []string) string {
	const shown = 6
	if len(tasks) > shown {
		tasks = append(slices.Clone(tasks[:shown]), "others")
	}
	return strings.Join(tasks, ", ")
}
