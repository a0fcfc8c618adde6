package episode

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Begin starts an episode with a copy of what Reset returned. The episode refers to
// the Header, whose spaces must not change afterwards.
func (h *Header) Begin(start env.Start, first env.Step) (*Episode, error) {
	if err := h.check(); err != nil {
		return nil, fault.Inputf("%w", err)
	}
	e := &Episode{header: h, Task: cmp.Or(first.Info.Task, start.Task), Seed: start.Seed, Seeded: true}
	if err := e.checkStep(0, &first); err != nil {
		return nil, fault.Inputf("%w", err)
	}
	e.show(0, &first, 0)
	return e, nil
}

// Append adds a copy of an action and of the step that it led to. A metric that is
// NaN is absent. It refuses NaN and infinity anywhere else, an action outside the
// space, and a masked one unless the step says Illegal. Observations may exceed
// their bounds, as Gymnasium's do. After an error the episode is as it was.
func (e *Episode) Append(a env.Action, s env.Step) error { return e.add(a, &s, 0) }

// AppendUnrewarded is Append for a step whose reward is not known.
func (e *Episode) AppendUnrewarded(a env.Action, s env.Step) error {
	s.Reward = 0
	return e.add(a, &s, unrewarded)
}

// Annotate attaches text to the latest row, under a name that no metric has.
func (e *Episode) Annotate(name, text string) error {
	if in := e.info(name); in != nil && in.numbers != nil {
		return fault.Inputf("%w", inCell(e.Len(), "infos."+name, errors.New("a metric has this name; choose another")))
	}
	if text != "" {
		in := e.ensureInfo(name)
		in.texts = padded(in.texts, e.Len()+1, "")
		in.texts[e.Len()] = strings.ToValidUTF8(text, "\uFFFD")
	}
	return nil
}

func (e *Episode) add(a env.Action, s *env.Step, f flags) error {
	t := e.Len()
	switch {
	case e.header == nil:
		return fault.Inputf("%w", errNotBegun)
	case e.terminated || e.truncated:
		return fault.Inputf("row %d: the episode has ended; begin another", t)
	}
	if err := cmp.Or(e.checkMove(t, a, s.Reward, s.Info.Illegal), e.checkStep(t+1, s)); err != nil {
		return fault.Inputf("%w", err)
	}
	switch space := &e.header.Action; {
	case space.Kind == env.KindFloats:
		e.controls = append(e.controls, a.Floats...)
	case space.Locations > 0:
		e.choices = append(e.choices, int32(a.Index), int32(a.Location))
	default:
		e.choices = append(e.choices, int32(a.Index))
	}
	e.rewards = append(e.rewards, s.Reward)
	e.terminated, e.truncated = s.Terminated, s.Truncated
	e.show(t+1, s, f)
	return nil
}

// show stores what row t shows.
func (e *Episode) show(t int, s *env.Step, f flags) {
	e.observations.add(&e.header.Observation, s.Observation)
	space := &e.header.Action
	e.legal = addMask(e.legal, s.Mask.Legal, t, space.N, true)
	e.locations = addMask(e.locations, s.Mask.Locations, t, space.N, space.Locations)
	if s.Info.NoEffect {
		f |= noEffect
	}
	if s.Info.Illegal {
		f |= illegal
	}
	e.mark(t, f)
	if s.Info.Failure != nil {
		text := strings.ToValidUTF8(cmp.Or(s.Info.Failure.Error(), "failed"), "\uFFFD")
		e.failures = append(padded(e.failures, t, ""), text)
	}
	for name, value := range s.Info.Metrics {
		if !math.IsNaN(value) {
			in := e.ensureInfo(name)
			in.numbers = append(padded(in.numbers, t, math.NaN()), value)
		}
	}
}

func (e *Episode) mark(t int, f flags) {
	if f != 0 {
		e.flags = padded(e.flags, t+1, 0)
		e.flags[t] |= f
	}
}

// addMask appends row t. Once any row has a mask, those without one allow all.
func addMask[T any](rows, mask []T, t, width int, all T) []T {
	if len(rows) == 0 && len(mask) == 0 {
		return nil
	}
	return padded(append(padded(rows, t*width, all), mask...), (t+1)*width, all)
}

// ensureInfo keeps the infos in the order of their names, whatever a map's order.
func (e *Episode) ensureInfo(name string) *info {
	i, found := slices.BinarySearchFunc(e.infos, name, func(in info, name string) int { return strings.Compare(in.name, name) })
	if !found {
		e.infos = slices.Insert(e.infos, i, info{name: name})
	}
	return &e.infos[i]
}
