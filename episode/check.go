package episode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

var errNotBegun = errors.New("the episode was not made by Header.Begin")

// cellError is a fault at one place of an episode. Columns have Minari's names.
type cellError struct {
	row    int
	column string
	cause  error
}

func inCell(row int, column string, cause error) error { return &cellError{row, column, cause} }

func (c *cellError) Error() string {
	return fmt.Sprintf("row %d, column %q: %v", c.row, c.column, c.cause)
}

func (c *cellError) Unwrap() error { return c.cause }

// check holds an episode that was read from a file to the rules of Append.
func (e *Episode) check() error {
	for t := range e.Len() + 1 {
		if err := e.checkView(t, e.Observation(t), e.Mask(t)); err != nil {
			return err
		}
		if t < e.Len() {
			if err := e.checkMove(t, e.Action(t), e.rewards[t], e.has(t+1, illegal)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Episode) checkStep(t int, s *env.Step) error {
	for name := range s.Info.Metrics {
		if in := e.info(name); in != nil && in.texts != nil {
			return inCell(t, "infos."+name, errors.New("an annotation has this name; choose another"))
		}
	}
	return e.checkView(t, s.Observation, s.Mask)
}

func (e *Episode) checkView(t int, o env.Observation, m env.Mask) error {
	if path, err := checkObservation(&e.header.Observation, o); err != nil {
		return inCell(t, "observations"+path, err)
	}
	space := &e.header.Action
	if len(m.Legal) != 0 && len(m.Legal) != space.N {
		return inCell(t, "infos."+maskName, fmt.Errorf("it has %d elements, and the actions are %v", len(m.Legal), space))
	}
	if len(m.Locations) != 0 && (len(m.Locations) != space.N || space.Locations == 0) {
		return inCell(t, "infos."+locationsName, fmt.Errorf("it has %d elements, and the actions are %v", len(m.Locations), space))
	}
	for i, n := range m.Locations {
		if n < 0 || n > space.Locations {
			return inCell(t, fmt.Sprintf("infos.%s[%d]", locationsName, i), fmt.Errorf("%d is not from 0 to %d", n, space.Locations))
		}
	}
	return nil
}

// checkMove judges action t by the mask of row t, which is stored already.
func (e *Episode) checkMove(t int, a env.Action, reward float64, refused bool) error {
	if err := e.header.Action.CheckAction(a); err != nil {
		return inCell(t, "actions", err)
	}
	mask := e.Mask(t)
	if mask.Legal != nil && !slices.Contains(mask.Legal, true) {
		return inCell(t, "infos."+maskName, errors.New("no action is legal, although the episode goes on"))
	}
	if !refused && !mask.Allows(a) {
		return inCell(t, "actions", fmt.Errorf("the mask forbids action %s, and the step is not marked as illegal", describe(&e.header.Action, a)))
	}
	if !finite(reward) {
		return inCell(t, "rewards", notFinite(reward))
	}
	return nil
}

func describe(s *env.Space, a env.Action) string {
	text := fmt.Sprint(a.Index)
	if len(s.Labels) > 0 {
		text = fmt.Sprintf("%q", s.Labels[a.Index])
	}
	if s.Locations > 0 {
		text += fmt.Sprintf(" at location %d", a.Location)
	}
	return text
}

func notFinite(v float64) error {
	return fmt.Errorf("the value is %v, which nothing can learn from; mend it or leave the episode out", v)
}

// checkObservation is Space.CheckObservation without the bounds. It also returns
// the place of the fault, such as ".goal[2]".
func checkObservation(s *env.Space, o env.Observation) (path string, err error) {
	length := 0
	switch s.Kind {
	case env.KindFloats:
		length = len(o.Floats)
		for i, v := range o.Floats {
			if !finite(float64(v)) {
				return fmt.Sprintf("[%d]", i), notFinite(float64(v))
			}
		}
	case env.KindInts:
		length = len(o.Ints)
	case env.KindBytes:
		length = len(o.Bytes)
	case env.KindScalar:
		if !finite(o.Scalar) {
			return "", notFinite(o.Scalar)
		}
		return "", nil
	case env.KindDict:
		for i := range s.Fields {
			field, ok := o.Dict[s.Fields[i].Name]
			if !ok {
				return "." + s.Fields[i].Name, errors.New("it is missing")
			}
			if path, err := checkObservation(&s.Fields[i], field); err != nil {
				return "." + s.Fields[i].Name + path, err
			}
		}
		return "", nil
	default:
		return "", s.CheckObservation(o)
	}
	if w := width(s); w > 0 && length != w {
		return "", fmt.Errorf("it has %d elements, and %v has %d", length, s, w)
	}
	return "", nil
}
