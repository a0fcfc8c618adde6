package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/nn"
)

// MaxTasks bounds the tasks that have a head of their own.
const MaxTasks = 1024

// Task returns the index of a task's head. A network with one head has it for
// every task. With several, an unknown name is an input error.
func (a *Architecture) Task(name string) (int32, error) {
	i := slices.Index(a.Tasks, name)
	if i >= 0 || len(a.Tasks) <= 1 {
		return int32(max(i, 0)), nil
	}
	const shown = 12
	known := fmt.Sprintf("%q", a.Tasks[:min(len(a.Tasks), shown)])
	if len(a.Tasks) > shown {
		known += fmt.Sprintf(" and %d more", len(a.Tasks)-shown)
	}
	switch {
	case a.TaskInput && name == "":
		return 0, fault.Inputf("the policy must be told which of the tasks %s to do, and no task is named; choose one", known)
	case a.TaskInput:
		return 0, fault.Inputf("the policy has not learned the task %q; %sit knows %s, and `burnish train --from` teaches it another",
			name, fault.Suggestion(name, a.Tasks), known)
	case name == "":
		return 0, fault.Inputf("the policy has a head for each of the tasks %s, and no task is named; choose one", known)
	}
	return 0, fault.Inputf("the policy has no head for the task %q; %sit has heads for %s, and `burnish train --from` makes one for another",
		name, fault.Suggestion(name, a.Tasks), known)
}

func (a *Architecture) checkTasks() error {
	if len(a.Tasks) > MaxTasks {
		return fmt.Errorf("it has heads for %d tasks, and may have up to %d", len(a.Tasks), MaxTasks)
	}
	for i, task := range a.Tasks {
		if task == "" || slices.Contains(a.Tasks[:i], task) {
			return fmt.Errorf("the name of task %d, %q, is empty or repeated", i+1, task)
		}
	}
	return nil
}

// SetTask says which head reads a slot that has been set. Until then it is the first.
// Unlike Set, it is for one goroutine at a time.
func (s *States) SetTask(slot int, task int32) {
	if slot >= len(s.tasks) {
		if task == 0 {
			return
		}
		s.tasks = append(s.tasks, make([]int32, slot+1-len(s.tasks))...)
	}
	s.tasks[slot] = task
}

// Task is the index that SetTask gave a slot.
func (s *States) Task(slot int) int32 {
	if slot >= len(s.tasks) {
		return 0
	}
	return s.tasks[slot]
}

// heads is a last layer for each task, or one for all.
type heads []*nn.Linear

// taskMark comes between a head's name and its task's, in the names of parameters.
const taskMark = ":"

// HeadName is the name of a task's last layer, given that of a network without tasks.
func (a *Architecture) HeadName(name string, task int32) string {
	if len(a.Tasks) == 0 || a.TaskInput {
		return name
	}
	return name + taskMark + a.Tasks[task]
}

func (b *builder) heads(arch *Architecture, name string, in, out int, gain float32) (h heads) {
	if arch.TaskInput {
		return heads{b.linear(name, in, out, nn.Identity, gain)}
	}
	for task := range int32(max(len(arch.Tasks), 1)) {
		h = append(h, b.linear(arch.HeadName(name, task), in, out, nn.Identity, gain))
	}
	return h
}

// forward passes each row through its task's layer alone. x has the same number of consecutive rows for each of the batch's.
func (h heads) forward(x nn.Var, b *Batch) nn.Var {
	if len(h) == 1 || b.Rows == 0 {
		return h[0].Forward(x)
	}
	if first := b.Tasks[0]; slices.Min(b.Tasks) == slices.Max(b.Tasks) {
		return h[first].Forward(x)
	}
	t, each := x.Tape(), x.Rows()/b.Rows
	sorted, places := t.Ints(x.Rows())[:0], t.Ints(x.Rows())
	parts := make([]nn.Var, 0, 16)
	for task, layer := range h {
		from := len(sorted)
		for row := range places {
			if int(b.Tasks[row/each]) == task {
				places[row], sorted = int32(len(sorted)), append(sorted, int32(row))
			}
		}
		if len(sorted) > from {
			parts = append(parts, layer.Forward(x.Gather(sorted[from:])))
		}
	}
	return t.Stack(parts...).Gather(places)
}

// Transfer returns a network of the same shape with heads for these tasks. It has n's
// weights, and new ones from rng for a task that n lacks; a head that n has for all
// tasks is copied to each. With encoderOnly the hidden layers and all heads are new.
// With taskInput the tasks are an input instead, and a new one starts at the mean of the known ones.
func (n *Network) Transfer(tasks []string, taskInput, encoderOnly bool, rng *rand.Rand) (*Network, error) {
	if !encoderOnly && slices.Equal(tasks, n.Arch.Tasks) && taskInput == n.Arch.TaskInput {
		return n.Clone(), nil
	}
	arch := n.Arch
	arch.Tasks, arch.TaskInput = tasks, taskInput
	c, err := NewNetwork(n.Spaces, arch, rng)
	if err != nil {
		return nil, err
	}
	for i := 0; !encoderOnly && i < len(c.identifier); i++ {
		n.identifier.mean(c.identifier[i].Data)
	}
	for _, p := range c.Params.All() {
		name := p.Name
		if layer, _, ofTask := strings.Cut(name, taskMark); ofTask && len(n.Arch.Tasks) == 0 {
			name = layer + name[strings.LastIndexByte(name, '.'):]
		}
		part, _, _ := strings.Cut(name, ".")
		if old := n.Params.Lookup(name); old != nil && (!encoderOnly || part == "conv" || part == "resnet" || part == "graph") {
			copy(p.Data, old.Data)
		}
	}
	return c, nil
}
