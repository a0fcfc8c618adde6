package learn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// widest is the first of the datasets with the most actions, since a log may never show the last ones.
func widest(data []Data) Data {
	return slices.MaxFunc(data, func(a, b Data) int { return a.Dataset.Action.N - b.Dataset.Action.N })
}

// spacesOfData takes the widest dataset's spaces, with bounds that hold the continuous actions of all.
func (r *run) spacesOfData(ctx context.Context) (*model.Spaces, error) {
	first := widest(r.config.Data)
	spaces, err := model.NewSpaces(first.Dataset.Observation, first.Dataset.Action)
	if err != nil {
		return nil, fault.Inputf("%s: %w", first.Name, err)
	}
	if err := checkData(r.config.Data, spaces, first.Name); err != nil || !spaces.Continuous() || spaces.Bounded() && len(r.config.Data) == 1 {
		return spaces, err
	}
	action, size := spaces.Action, spaces.ActionSize()
	action.Low, action.High = slices.Repeat([]float64{math.Inf(1)}, size), slices.Repeat([]float64{math.Inf(-1)}, size)
	unbounded := ""
	for _, d := range r.config.Data {
		bounded, err := widen(ctx, &action, d)
		if err != nil {
			return nil, err
		}
		if !bounded {
			unbounded = cmp.Or(unbounded, d.Name)
		}
	}
	if unbounded != "" {
		r.note("%s gives no bounds for its actions, so the policy keeps to those in the data: %.4g to %.4g", unbounded, action.Low, action.High)
	}
	return model.NewSpaces(spaces.Observation, action)
}

// widen moves a space's bounds out to those of a dataset, or where it has none, to its actions.
func widen(ctx context.Context, action *env.Space, d Data) (bounded bool, err error) {
	own := model.Spaces{Action: d.Dataset.Action}
	if own.Bounded() {
		for i := range action.Low {
			low, high := model.Bounds(&own.Action, i)
			action.Low[i], action.High[i] = min(action.Low[i], low), max(action.High[i], high)
		}
		return true, nil
	}
	for e, err := range d.Episodes(ctx) {
		if err != nil {
			return false, err
		}
		for t := range e.Len() {
			for i, x := range e.Action(t).Floats {
				action.Low[i], action.High[i] = min(action.Low[i], float64(x)), max(action.High[i], float64(x))
			}
		}
	}
	return false, nil
}

// checkData compares each dataset with the spaces of the run, which are those of owner.
func checkData(data []Data, spaces *model.Spaces, owner string) error {
	for _, d := range data {
		if d.Steps() == 0 {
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
