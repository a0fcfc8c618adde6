package episode

import (
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/gymspace"
)

// actionColumn says how a file's actions become ours. They are read as observations
// of the space stored, and the numbers in each are then joined into one action.
type actionColumn struct {
	stored env.Space
	gym    *gymspace.Space  // nil in our own datasets
	digits []gymspace.Digit // of a discrete action in Minari's
}

// storedAction is the space in which we write actions.
func storedAction(s *env.Space) env.Space {
	if s.Locations > 0 {
		return env.Space{Kind: env.KindInts, Shape: []int{2}}
	}
	return *s
}

// join fills an episode's actions from the first rows of the column.
func (c *actionColumn) join(e *Episode, from *column, steps int) error {
	space := &e.header.Action
	switch {
	case c.stored.Kind == env.KindFloats:
		e.controls = from.floats[:steps*size(space.Shape)]
		return nil
	case space.Kind == env.KindDiscrete:
		e.choices = make([]int32, 0, steps*min(space.Locations+1, 2))
	}
	var values []float64
	for t := range steps {
		values = flatten(values[:0], &c.stored, from.at(&c.stored, t))
		if space.Kind == env.KindFloats {
			for _, v := range values {
				e.controls = append(e.controls, float32(v))
			}
			continue
		}
		if c.gym != nil {
			index := 0.0
			for i, d := range c.digits {
				v := values[i] - float64(d.Start)
				if v < 0 || v >= float64(d.N) {
					first := d.Start
					if c.stored.Kind == env.KindDiscrete {
						first = c.gym.First()
					}
					return inCell(t, "actions", fmt.Errorf("%w: %.0f is not from %d to %d", env.ErrAction, v+float64(first), first, first+d.N-1))
				}
				index = index*float64(d.N) + v
			}
			values = append(values[:0], index)
		}
		for _, v := range values {
			e.choices = append(e.choices, int32(max(math.MinInt32, min(v, math.MaxInt32))))
		}
	}
	return nil
}

// flatten appends the numbers of an observation.
func flatten(to []float64, s *env.Space, o env.Observation) []float64 {
	if s.Kind == env.KindScalar {
		return append(to, o.Scalar)
	}
	for i := range s.Fields {
		to = flatten(to, &s.Fields[i], o.Dict[s.Fields[i].Name])
	}
	return converted(converted(converted(to, o.Floats), o.Ints), o.Bytes)
}

func converted[To, From float32 | float64 | int | int32 | int64 | byte](to []To, from []From) []To {
	to = slices.Grow(to, len(from))
	for _, v := range from {
		to = append(to, To(v))
	}
	return to
}
