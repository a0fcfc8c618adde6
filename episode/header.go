package episode

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/gymspace"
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

func (h *Header) check() error {
	if kind := h.Action.Kind; kind != env.KindDiscrete && (kind != env.KindFloats || len(h.Action.Shape) == 0) {
		return fmt.Errorf("the action space is %v, and must be discrete or floats with a shape", &h.Action)
	}
	if err := gymspace.Check(&h.Action); err != nil {
		return fmt.Errorf("action space: %w", err)
	}
	if h.Observation.Kind == "" {
		return nil
	}
	if err := gymspace.Check(&h.Observation); err != nil {
		return fmt.Errorf("observation space: %w", err)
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
