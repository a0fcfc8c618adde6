package learn

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// widest is the first of the datasets with the most actions, since a log may never show the last ones.
func widest(data []Data) Data {
	return slices.MaxFunc(data, func(a, b Data) int { return a.Dataset.Action.N - b.Dataset.Action.N })
}

// spacesOfData takes the widest dataset's spaces. Where a log gives no bounds for
// continuous actions, they are those of the actions in the data.
func (r *run) spacesOfData() (*model.Spaces, error) {
	first := widest(r.config.Data)
	spaces, err := model.NewSpaces(first.Dataset.Observation, first.Dataset.Action)
	if err != nil {
		return nil, fault.Inputf("%s: %w", first.Name, err)
	}
	if !spaces.Continuous() || spaces.Bounded() {
		return spaces, nil
	}
	if err := checkData(r.config.Data, spaces, first.Name); err != nil {
		return nil, err
	}
	action, size := spaces.Action, spaces.ActionSize()
	action.Low, action.High = slices.Repeat([]float64{math.Inf(1)}, size), slices.Repeat([]float64{math.Inf(-1)}, size)
	for _, d := range r.config.Data {
		for _, e := range d.Dataset.Episodes {
			for t := range e.Len() {
				for i, x := range e.Action(t).Floats {
					action.Low[i], action.High[i] = min(action.Low[i], float64(x)), max(action.High[i], float64(x))
				}
			}
		}
	}
	r.note("%s gives no bounds for its actions, so the policy keeps to those in the data: %.4g to %.4g", first.Name, action.Low, action.High)
	return model.NewSpaces(spaces.Observation, action)
}

// checkData compares each dataset with the spaces of the run, which are those of owner.
func checkData(data []Data, spaces *model.Spaces, owner string) error {
	for _, d := range data {
		if d.Dataset.Steps() == 0 {
			return fault.Inputf("%s is empty: it has no steps to learn from", d.Name)
		}
		if unlike := differ(&d.Dataset.Observation, &spaces.Observation); unlike != "" {
			return fault.Inputf("%s does not fit %s: its observations %s", d.Name, owner, unlike)
		}
		if unlike := differ(&d.Dataset.Action, &spaces.Action); unlike != "" {
			return fault.Inputf("%s does not fit %s: its actions %s", d.Name, owner, unlike)
		}
	}
	return nil
}

// differ says how a dataset's space is unlike the run's. Bounds do not count, and a
// log without labels may never show the last of the choices.
func differ(have, want *env.Space) string {
	fewer := have.Labels == nil && have.N < want.N
	if have.Kind != want.Kind || have.N != want.N && !fewer || (have.Locations > 0) != (want.Locations > 0) ||
		have.Locations > want.Locations || !slices.Equal(have.Shape, want.Shape) || len(have.Fields) != len(want.Fields) {
		return fmt.Sprintf("are %v, not %v", have, want)
	}
	if have.Kind == env.KindDiscrete && have.Labels != nil && want.Labels != nil {
		if unlike := differentLabels(have.Labels, want.Labels); unlike != "" {
			return unlike
		}
	}
	// A log may name its columns in its own way, but not swap the names.
	for i, label := range have.Labels[:min(len(have.Labels), len(want.Labels))] {
		if label != want.Labels[i] && slices.Contains(want.Labels, label) {
			return differentLabels(have.Labels[i:], want.Labels[i:])
		}
	}
	if g, w := have.Graph, want.Graph; g != nil && w != nil {
		return differentLabels(
			slices.Concat(g.NodeTypes, g.NodeFeatures, g.EdgeTypes, g.EdgeFeatures, g.Globals),
			slices.Concat(w.NodeTypes, w.NodeFeatures, w.EdgeTypes, w.EdgeFeatures, w.Globals))
	}
	for i := range want.Fields {
		name := want.Fields[i].Name
		j := slices.IndexFunc(have.Fields, func(f env.Space) bool { return f.Name == name })
		if j < 0 {
			return fmt.Sprintf("lack the field %q", name)
		}
		if unlike := differ(&have.Fields[j], &want.Fields[i]); unlike != "" {
			return fmt.Sprintf("in the field %q %s", name, unlike)
		}
	}
	return ""
}

func differentLabels(have, want []string) string {
	for i := range min(len(have), len(want)) {
		if have[i] != want[i] {
			return fmt.Sprintf("have %q in the place of %q", have[i], want[i])
		}
	}
	if len(have) != len(want) {
		return fmt.Sprintf("have %d labels, not %d", len(have), len(want))
	}
	return ""
}

// load puts the datasets in the buffer.
func (r *run) load(ctx context.Context) error {
	m, slots := r.memory, 0
	for _, d := range r.config.Data {
		slots += d.Dataset.Steps() + len(d.Dataset.Episodes)
	}
	m.reserve(slots)
	var scratch model.Batch
	for _, d := range r.config.Data {
		before, unknown := len(m.usable), 0
		for i, e := range d.Dataset.Episodes {
			if err := ctx.Err(); err != nil {
				return err
			}
			n, err := m.log(e, &scratch)
			if err != nil {
				return fault.Inputf("%s: episode %d, %w", d.Name, i, err)
			}
			unknown += n
		}
		steps, usable := d.Dataset.Steps(), len(m.usable)-before
		if usable == 0 {
			return fault.Inputf("%s has no step with a known reward and a legal action, so %s cannot learn from it", d.Name, r.config.Algorithm.Name)
		}
		if d.Elsewhere != "" {
			r.note("%s was logged %s, so its rewards and transitions may not be this environment's", d.Name, d.Elsewhere)
		}
		if unknown > 0 {
			r.note("%s: %d of %d steps have no known reward, and are left out", d.Name, unknown, steps)
		}
		if illegal := steps - usable - unknown; illegal > 0 {
			r.note("%s: %d of %d steps take a masked action, and are left out", d.Name, illegal, steps)
		}
	}
	m.logged = len(m.steps)
	return nil
}

// log adds an episode, and counts its steps whose reward is unknown. A sum of
// several rewards stops before such a step, and bootstraps there.
func (m *buffer) log(e *episode.Episode, scratch *model.Batch) (unknown int, err error) {
	first := len(m.steps)
	for t := range e.Len() + 1 {
		if err := m.set(first+t, e.Observation(t), e.Mask(t)); err != nil {
			return 0, fmt.Errorf("row %d: %w", t, err)
		}
	}
	for t := range e.Len() {
		slot, action := int32(first+t), e.Action(t)
		reward, known := e.Reward(t)
		if !known {
			unknown++
			continue
		}
		if !finite(float32(reward)) {
			return 0, fmt.Errorf("row %d: the reward %v is too large to learn from", t, reward)
		}
		column := int32(action.Index)
		switch {
		case m.spaces.Continuous():
			m.scalers.Action.FromEnv(m.action(slot), action.Floats)
		case !e.Mask(t).Allows(action):
			continue
		case m.spaces.Sited():
			scratch.Gather(m.states, []int32{slot}, m.scalers)
			column = scratch.Column(0, action)
		}
		terminal := t == e.Len()-1 && e.Terminated() || model.Stuck(&m.spaces.Action, e.Mask(t+1))
		m.steps[slot] = step{Next: slot + 1, Column: column, Reward: float32(reward), Terminal: terminal}
		m.usable = append(m.usable, slot)
	}
	return unknown, nil
}
