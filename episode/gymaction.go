package episode

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
)

// maxCombinations bounds a discrete space that is the product of several.
const maxCombinations = 1 << 20

// actionColumn says how a file's actions become ours. They are read as observations
// of the space stored, and the numbers in each are then joined into one action.
type actionColumn struct {
	stored env.Space
	gym    *gymSpace // nil in our own datasets
	digits []digit   // of a discrete action in Minari's
}

// digit is one of the choices that make up a discrete action, the slowest first.
type digit struct{ start, n int64 }

// storedAction is the space in which we write actions.
func storedAction(s *env.Space) env.Space {
	if s.Locations > 0 {
		return env.Space{Kind: env.KindInts, Shape: []int{2}}
	}
	return *s
}

// gymActions joins boxes into one continuous space, and choices into one discrete one.
func gymActions(g *gymSpace) (c actionColumn, s env.Space, err error) {
	if c.stored, err = g.space(); err != nil {
		return c, s, err
	}
	c.gym = g
	if err := c.gather(g, &c.stored, &s); err != nil {
		return c, s, err
	}
	switch {
	case (len(c.digits) > 0) == (len(s.Low) > 0):
		return c, s, errors.New("it must be all boxes or all choices, since an action here is continuous or discrete")
	case c.stored.Kind == env.KindDiscrete || c.stored.Kind == env.KindFloats:
		return c, c.stored, nil
	case len(s.Low) > 0:
		return c, env.Space{Kind: env.KindFloats, Shape: []int{len(s.Low)}, Low: uniform(s.Low), High: uniform(s.High)}, nil
	}
	s = env.Space{Kind: env.KindDiscrete, N: 1}
	for _, d := range c.digits {
		if d.n < 1 || d.n > int64(maxCombinations/s.N) {
			return c, s, fmt.Errorf("its choices have no combination or more than %d, and an action here is one choice", maxCombinations)
		}
		s.N *= int(d.n)
	}
	for i := 0; i < s.N && s.N <= maxLabels; i++ {
		s.Labels = append(s.Labels, c.label(int64(i)))
	}
	return c, s, nil
}

// gather lists the digits, and puts the bounds of boxes in joined.
func (c *actionColumn) gather(g *gymSpace, s, joined *env.Space) error {
	switch g.Type {
	case "Dict", "Tuple":
		for i := range g.fields {
			if err := c.gather(g.fields[i], &s.Fields[i], joined); err != nil {
				return err
			}
		}
	case "Box":
		joined.Low, joined.High = append(joined.Low, g.Low.values...), append(joined.High, g.High.values...)
	case "Discrete":
		c.digits = append(c.digits, digit{0, int64(s.N)})
	case "Text":
		return errors.New("an action cannot be text")
	default:
		if size(s.Shape) > maxLabels {
			return fmt.Errorf("it has %d choices, and an action here is one choice", size(s.Shape))
		}
		for i := range size(s.Shape) {
			low, high := bound(s.Low, i, 0), bound(s.High, i, 0)
			c.digits = append(c.digits, digit{int64(low), int64(high - low + 1)})
		}
	}
	return nil
}

func (c *actionColumn) label(index int64) string {
	parts := make([]string, len(c.digits))
	for i, d := range slices.Backward(c.digits) {
		parts[i], index = strconv.FormatInt(d.start+index%d.n, 10), index/d.n
	}
	return "(" + strings.Join(parts, ", ") + ")"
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
				v := values[i] - float64(d.start)
				if v < 0 || v >= float64(d.n) {
					first := d.start
					if c.stored.Kind == env.KindDiscrete {
						first = int64(c.gym.Start.at(0))
					}
					return inCell(t, "actions", fmt.Errorf("%w: %.0f is not from %d to %d", env.ErrAction, v+float64(first), first, first+d.n-1))
				}
				index = index*float64(d.n) + v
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
