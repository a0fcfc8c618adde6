package episode

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

// Header describes what the episodes of a dataset share.
type Header struct {
	// Env and Options name the environment, if it is known.
	Env     string      `json:"env,omitempty"`
	Options env.Options `json:"options,omitempty"`
	// Observation is zero when steps have none.
	Observation env.Space `json:"observation,omitzero"`
	// Action is discrete, or floats with a shape. Its Labels are the moves' names.
	Action env.Space  `json:"action"`
	Reward env.Reward `json:"reward,omitzero"`
	// Metadata is free text about the whole dataset.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// maxElements bounds a row and a count of choices, so that their products with a
// count of rows cannot overflow.
const maxElements = 1 << 28

func (h *Header) check() error {
	if kind := h.Action.Kind; kind != env.KindDiscrete && (kind != env.KindFloats || len(h.Action.Shape) == 0) {
		return fmt.Errorf("the action space is %v, and must be discrete or floats with a shape", &h.Action)
	}
	if err := checkSpace(&h.Action); err != nil {
		return fmt.Errorf("action space: %w", err)
	}
	if h.Observation.Kind == "" {
		return nil
	}
	if err := checkSpace(&h.Observation); err != nil {
		return fmt.Errorf("observation space: %w", err)
	}
	return nil
}

func checkSpace(s *env.Space) error {
	elements := 1
	for _, d := range s.Shape {
		if d < 1 || d > maxElements/elements {
			return fmt.Errorf("the shape %v is empty or too large", s.Shape)
		}
		elements *= d
	}
	switch s.Kind {
	case env.KindDiscrete:
		if elements = s.N; s.N < 1 || s.N > maxElements || s.Locations < 0 || s.Locations > maxElements {
			return fmt.Errorf("it has %d choices and %d locations", s.N, s.Locations)
		}
	case env.KindDict:
		return checkFields(s.Fields)
	case env.KindGraph:
		if s.Graph == nil {
			return errors.New("the graph's types and features are not named")
		}
	case env.KindScalar, env.KindFloats, env.KindInts, env.KindBytes, env.KindText:
	default:
		return fmt.Errorf("there is no kind %q", s.Kind)
	}
	if len(s.Labels) != 0 && len(s.Labels) != elements {
		return fmt.Errorf("it has %d labels for %d elements", len(s.Labels), elements)
	}
	for _, bounds := range [][]float64{s.Low, s.High} {
		if len(bounds) > 1 && len(bounds) != elements {
			return fmt.Errorf("it has %d bounds for %d elements", len(bounds), elements)
		}
		if slices.ContainsFunc(bounds, func(b float64) bool { return !finite(b) }) {
			return errors.New("a bound is not finite; write infinity as env.Unbounded")
		}
	}
	return nil
}

func checkFields(fields []env.Space) error {
	seen := map[string]bool{}
	for i := range fields {
		name := fields[i].Name
		if seen[name] {
			return fmt.Errorf("two fields are named %q", name)
		}
		seen[name] = true
		if err := checkSpace(&fields[i]); err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
	}
	return nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// sameSpace reports whether elements of the two are laid out alike and mean the same.
func sameSpace(a, b *env.Space) bool {
	if a.Kind != b.Kind || a.N != b.N || a.Locations != b.Locations || !slices.Equal(a.Shape, b.Shape) || !slices.Equal(a.Labels, b.Labels) {
		return false
	}
	if a.Kind == env.KindGraph {
		g, h := a.Graph, b.Graph
		return slices.EqualFunc(
			[][]string{g.NodeTypes, g.NodeFeatures, g.EdgeTypes, g.EdgeFeatures, g.Globals},
			[][]string{h.NodeTypes, h.NodeFeatures, h.EdgeTypes, h.EdgeFeatures, h.Globals}, slices.Equal)
	}
	return slices.EqualFunc(a.Fields, b.Fields, func(a, b env.Space) bool { return a.Name == b.Name && sameSpace(&a, &b) })
}

// admit says why an episode cannot be stored under the header, if it cannot.
func (h *Header) admit(e *Episode) error {
	switch {
	case e == nil || e.header == nil:
		return errNotBegun
	case e.Len() == 0:
		return errors.New("it has no steps")
	case !sameSpace(&h.Observation, &e.header.Observation):
		return fmt.Errorf("its observations (%v) differ from the dataset's (%v) in kind, size or labels", &e.header.Observation, &h.Observation)
	case !sameSpace(&h.Action, &e.header.Action):
		return fmt.Errorf("its actions (%v) differ from the dataset's (%v) in kind, size or labels", &e.header.Action, &h.Action)
	case slices.Equal(h.Action.Low, e.header.Action.Low) && slices.Equal(h.Action.High, e.header.Action.High):
		return nil
	}
	for t := range e.Len() {
		if err := h.Action.CheckAction(e.Action(t)); err != nil {
			return inCell(t, "actions", err)
		}
	}
	return nil
}
