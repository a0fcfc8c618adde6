package gymspace

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

// MaxElements bounds a row and a count of choices, so that their products with a
// count of rows cannot overflow.
const MaxElements = 1 << 28

// Check says why a space is malformed, or too large to be stored.
func Check(s *env.Space) error {
	elements := 1
	for _, d := range s.Shape {
		if d < 1 || d > MaxElements/elements {
			return fmt.Errorf("the shape %v is empty or too large", s.Shape)
		}
		elements *= d
	}
	switch s.Kind {
	case env.KindDiscrete:
		if elements = s.N; s.N < 1 || s.N > MaxElements || s.Locations < 0 || s.Locations > MaxElements {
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
		if slices.ContainsFunc(bounds, func(b float64) bool { return math.IsNaN(b) || math.IsInf(b, 0) }) {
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
		if err := Check(&fields[i]); err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
	}
	return nil
}
