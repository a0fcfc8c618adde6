package env

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

func (s *Spec) check() error {
	if kind := s.Action.Kind; kind != KindDiscrete && (kind != KindFloats || len(s.Action.Shape) == 0) {
		return fmt.Errorf("the action space is %v, and must be discrete or floats with a shape", s.Action.String())
	}
	if err := s.Action.check(); err != nil {
		return fmt.Errorf("action space: %w", err)
	}
	if s.Observation.Kind != "" {
		if err := s.Observation.check(); err != nil {
			return fmt.Errorf("observation space: %w", err)
		}
	}
	names := make([]string, len(s.Rewards))
	for i, r := range s.Rewards {
		names[i] = r.Name
	}
	return errors.Join(checkNamed(s.Observations), checkDistinct(names))
}

func (s *Space) check() error {
	elements := s.size()
	switch s.Kind {
	case KindDiscrete:
		if elements = s.N; s.N < 1 || s.Locations < 0 {
			return fmt.Errorf("it has %d choices and %d locations", s.N, s.Locations)
		}
	case KindDict:
		return checkNamed(s.Fields)
	case KindGraph:
		if s.Graph == nil {
			return errors.New("it has no GraphSpace")
		}
	case KindScalar, KindFloats, KindInts, KindBytes, KindText:
	default:
		return fmt.Errorf("there is no kind %q", s.Kind)
	}
	if slices.ContainsFunc(s.Shape, func(d int) bool { return d < 1 }) {
		return fmt.Errorf("the shape is %v", s.Shape)
	}
	if len(s.Labels) != 0 && len(s.Labels) != elements {
		return fmt.Errorf("it has %d labels for %d elements", len(s.Labels), elements)
	}
	for _, bounds := range [][]float64{s.Low, s.High} {
		if len(bounds) > 1 && len(bounds) != elements {
			return fmt.Errorf("it has %d bounds for %d elements", len(bounds), elements)
		}
	}
	for i := range max(len(s.Low), len(s.High)) {
		low, high := bound(s.Low, i, -Unbounded), bound(s.High, i, Unbounded)
		if !(low <= high) || math.IsInf(high-low, 0) {
			return fmt.Errorf("element %d is bounded by %v and %v; write infinity as Unbounded", i, low, high)
		}
	}
	return checkDistinct(s.Labels)
}

func checkNamed(spaces []Space) error {
	names := make([]string, len(spaces))
	for i := range spaces {
		names[i] = spaces[i].Name
		if err := spaces[i].check(); err != nil {
			return fmt.Errorf("space %q: %w", names[i], err)
		}
	}
	return checkDistinct(names)
}

func checkDistinct(names []string) error {
	seen := map[string]bool{"": true}
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("the name %q is empty or used twice", name)
		}
		seen[name] = true
	}
	return nil
}
