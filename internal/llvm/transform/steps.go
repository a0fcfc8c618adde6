package transform

import (
	"maps"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
)

// steps runs each function's passes in order, and then its other edits.
func (w *work) steps(steps map[string][]Step) error {
	if len(steps) == 0 {
		return nil
	}
	var open []capi.Value
	queues := map[capi.Value][]Step{}
	for f := range definitions(w.module) {
		if f.HasAttribute("optnone") {
			continue
		}
		open = append(open, f)
		for _, step := range steps[f.Name()] {
			if step.Passes != "" {
				queues[f] = append(queues[f], step)
			}
		}
	}
	if err := w.runQueues(open, queues); err != nil {
		return err
	}
	for _, f := range open {
		for _, step := range steps[f.Name()] {
			w.edit(f, step)
		}
	}
	return nil
}

// runQueues runs a pipeline at a time on all the functions that want it next.
// The C API runs passes on whole modules, but they skip functions marked optnone.
func (w *work) runQueues(open []capi.Value, queues map[capi.Value][]Step) error {
	if len(queues) == 0 {
		return nil
	}
	for _, f := range open {
		f.AddAttribute("optnone")
	}
	for len(queues) > 0 {
		groups := map[string][]capi.Value{}
		for f, queue := range queues {
			key := queue[0].Passes + strings.Join(queue[0].Options, " ")
			groups[key] = append(groups[key], f)
		}
		for _, key := range slices.Sorted(maps.Keys(groups)) {
			step := queues[groups[key][0]][0]
			for _, f := range groups[key] {
				f.RemoveAttribute("optnone")
			}
			if err := w.passes("function("+step.Passes+")", step.Options); err != nil {
				return err
			}
			for _, f := range groups[key] {
				f.AddAttribute("optnone")
				if queues[f] = queues[f][1:]; len(queues[f]) == 0 {
					delete(queues, f)
				}
			}
		}
	}
	for _, f := range open {
		f.RemoveAttribute("optnone")
	}
	return nil
}

// The attributes that not every function may be given.
const (
	FramePointer = "frame-pointer"
	NoTailCalls  = "disable-tail-calls"
)

// findLoopers notes the functions whose tail calls may stand for a loop, if any step needs to know.
func (w *work) findLoopers(steps map[string][]Step) {
	for _, list := range steps {
		if slices.ContainsFunc(list, func(s Step) bool { return s.Key == NoTailCalls }) {
			w.loopers = map[string]bool{}
			functions, _, _ := describeAll(w.module)
			for _, f := range functions {
				w.loopers[f.Name] = f.Recursive || f.Indirect
			}
			return
		}
	}
}

func (w *work) edit(f capi.Value, step Step) {
	switch {
	case step.Key == FramePointer && describe(f).OwnsFrame, step.Key == NoTailCalls && w.loopers[f.Name()]:
	case step.FewestCalls > 0 && describe(f).RealCalls < step.FewestCalls:
	case step.Key != "":
		f.Set(step.Key, step.Value)
	case step.Remove != "":
		f.RemoveAttribute(step.Remove)
	case step.Arrange != 0:
		arrange(f, step.Arrange, step.Seed)
	}
}
