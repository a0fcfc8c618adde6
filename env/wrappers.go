package env

import (
	"cmp"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
)

// TimeLimit truncates each episode after that many actions, unless the last of
// them ends it anyway. Undo gives actions back. A limit of zero or less is none.
func TimeLimit(e Env, actions int) Env {
	return wrap(e, e.Spec(), func() hooks { return hooks{limit: actions} })
}

// Tasks makes a Reset that names no task take the one at Seed modulo their
// number, so that consecutive seeds go round the list.
func Tasks(e Env, tasks ...string) Env {
	tasks = slices.Clone(tasks)
	choose := func(start Start) Start {
		if start.Task == "" && len(tasks) > 0 {
			start.Task = tasks[start.Seed%uint64(len(tasks))]
		}
		return start
	}
	return wrap(e, e.Spec(), func() hooks { return hooks{start: choose} })
}

// MapReward passes each step's reward through f, and describes the result as r.
// Forks share f. Session.Return is not changed.
func MapReward(e Env, r Reward, f func(float64) float64) Env {
	spec := *e.Spec()
	spec.Reward = r
	return wrap(e, &spec, func() hooks { return hooks{reward: f} })
}

// MapObservation replaces each step's observation by one in another space. f
// fills out, which holds its last result so that it can reuse the memory. Forks
// share f, and each has its own out. Session.Observe is not changed.
func MapObservation(e Env, space Space, f func(in Observation, out *Observation)) Env {
	spec := *e.Spec()
	spec.Observation = space
	return wrap(e, &spec, func() hooks {
		var out Observation
		return hooks{step: func(s Step) Step {
			f(s.Observation, &out)
			s.Observation = out
			return s
		}}
	})
}

// Restrict keeps the actions with these labels, and numbers them in this order.
// An episode is terminated when none of them is legal, so include one that stops
// if that can be so from the start.
func Restrict(e Env, labels ...string) (Env, error) {
	spec := *e.Spec()
	if len(labels) == 0 {
		return nil, fault.Inputf("name at least one action to keep")
	}
	kept := make([]int, len(labels))
	for i, label := range labels {
		if kept[i] = slices.Index(spec.Action.Labels, label); kept[i] < 0 {
			return nil, fault.Inputf("there is no action %q; %s`burnish envs NAME` lists an environment's actions", label, fault.Suggestion(label, spec.Action.Labels))
		}
		if slices.Contains(labels[:i], label) {
			return nil, fault.Inputf("the action %q is named twice", label)
		}
	}
	spec.Action.N, spec.Action.Labels = len(labels), slices.Clone(labels)
	return wrap(e, &spec, func() hooks {
		r := &restriction{kept: kept}
		return hooks{action: r.action, step: r.step, requested: r.observation}
	}), nil
}

type restriction struct {
	kept []int // the inner index of each action
	mask Mask
}

func (r *restriction) action(a Action) Action {
	a.Index = r.kept[a.Index]
	return a
}

func (r *restriction) step(s Step) Step {
	r.mask = Mask{pick(r.mask.Legal, s.Mask.Legal, r.kept), pick(r.mask.Locations, s.Mask.Locations, r.kept)}
	s.Mask, s.Observation = r.mask, r.observation(s.Observation)
	if s.Mask.Legal != nil && !slices.Contains(s.Mask.Legal, true) {
		s.Terminated, s.Truncated = true, false
	}
	return s
}

func pick[T any](buffer, from []T, indices []int) []T {
	if from == nil {
		return nil
	}
	buffer = buffer[:0]
	for _, i := range indices {
		buffer = append(buffer, from[i])
	}
	return buffer
}

func (r *restriction) observation(o Observation) Observation {
	if o.Graph == nil || len(o.Graph.Sites) == 0 {
		return o
	}
	g := *o.Graph
	g.Sites = nil
	for _, site := range o.Graph.Sites {
		if site.Index = slices.Index(r.kept, site.Index); site.Index >= 0 {
			g.Sites = append(g.Sites, site)
		}
	}
	slices.SortStableFunc(g.Sites, func(a, b Site) int { return cmp.Compare(a.Index, b.Index) })
	o.Graph = &g
	return o
}
