// Package episode holds logged episodes, and reads and writes datasets of them in
// Minari's Arrow layout and as CSV. It knows no target and no learner.
//
// An episode of T steps has T+1 rows. Row t holds what the environment showed
// before action t, and row T what it showed last. An error that the data caused
// matches burnish.ErrInput, and names the episode, the row and the column.
package episode

import (
	"errors"
	"math"

	"github.com/burnish-rl/burnish/env"
)

// Episode is one run of an environment, in flat arrays. Header.Begin makes one.
// What its methods return shares that memory and must not be changed. They panic
// for a row that does not exist, and are safe for concurrent use unless they add to it.
type Episode struct {
	// Task names the program, model or goal.
	Task string
	// Seed is the one given to Reset, if Seeded. Logs from elsewhere may have none.
	Seed   uint64
	Seeded bool
	// Metadata is free text about the whole episode.
	Metadata map[string]string

	header       *Header
	observations column
	choices      []int32   // discrete actions: an index, or an index and a location, for each step
	controls     []float32 // continuous actions
	rewards      []float64
	legal        []bool // empty, or a mask for each row
	locations    []int  // likewise

	// These stop at the last row that has something to say.
	flags    []flags
	failures []string
	infos    []info

	terminated, truncated bool
}

// flags tell how the step that led to a row went.
type flags uint8

const (
	unrewarded flags = 1 << iota
	noEffect
	illegal
)

// info is a metric, which has numbers, or an annotation, which has texts.
type info struct {
	name    string
	numbers []float64 // NaN where absent
	texts   []string
}

// Len returns the number of steps, T.
func (e *Episode) Len() int { return len(e.rewards) }

// Terminated reports whether the last step ended the task, so that no later reward
// exists. Otherwise a learner bootstraps from the last observation.
func (e *Episode) Terminated() bool { return e.terminated }

// Truncated reports whether the episode was cut short after its last step.
func (e *Episode) Truncated() bool { return e.truncated }

// Observation returns that of row t, from 0 to Len. It allocates only for a dict.
func (e *Episode) Observation(t int) env.Observation {
	return e.observations.at(&e.header.Observation, t)
}

// Mask says which actions were legal in row t, from 0 to Len.
func (e *Episode) Mask(t int) (m env.Mask) {
	if n := e.header.Action.N; e.legal != nil {
		m.Legal = row(e.legal, n, t)
	}
	if n := e.header.Action.N; e.locations != nil {
		m.Locations = row(e.locations, n, t)
	}
	return m
}

// Action returns action t, from 0 to Len-1.
func (e *Episode) Action(t int) env.Action {
	switch space := &e.header.Action; {
	case space.Kind == env.KindFloats:
		return env.Action{Floats: row(e.controls, size(space.Shape), t)}
	case space.Locations > 0:
		return env.Action{Index: int(e.choices[2*t]), Location: int(e.choices[2*t+1])}
	}
	return env.Action{Index: int(e.choices[t])}
}

// Reward returns what action t earned. One that is not known is 0.
func (e *Episode) Reward(t int) (reward float64, known bool) {
	return e.rewards[t], !e.has(t+1, unrewarded)
}

// Return is the sum of the known rewards.
func (e *Episode) Return() (sum float64) {
	for _, r := range e.rewards {
		sum += r
	}
	return sum
}

// Metric returns one of the Info.Metrics of row t, if that row has it.
func (e *Episode) Metric(name string, t int) (value float64, ok bool) {
	if in := e.info(name); in != nil && t < len(in.numbers) && !math.IsNaN(in.numbers[t]) {
		return in.numbers[t], true
	}
	return 0, false
}

// Annotation returns the text that Annotate gave row t, or "".
func (e *Episode) Annotation(name string, t int) string {
	if in := e.info(name); in != nil {
		return sparse(in.texts, t)
	}
	return ""
}

// Step returns row t as the environment showed it: for 0 what Reset returned, and
// otherwise what action t-1 did. Only the text of a Failure is kept.
func (e *Episode) Step(t int) env.Step {
	s := env.Step{Observation: e.Observation(t), Mask: e.Mask(t)}
	s.Info = env.Info{Task: e.Task, NoEffect: e.has(t, noEffect), Illegal: e.has(t, illegal)}
	if t > 0 {
		s.Reward = e.rewards[t-1]
	}
	if t == e.Len() {
		s.Terminated, s.Truncated = e.terminated, e.truncated
	}
	if text := sparse(e.failures, t); text != "" {
		s.Info.Failure = errors.New(text)
	}
	for _, in := range e.infos {
		if t < len(in.numbers) && !math.IsNaN(in.numbers[t]) {
			if s.Info.Metrics == nil {
				s.Info.Metrics = map[string]float64{}
			}
			s.Info.Metrics[in.name] = in.numbers[t]
		}
	}
	return s
}

func (e *Episode) has(t int, f flags) bool { return sparse(e.flags, t)&f != 0 }

func (e *Episode) info(name string) *info {
	for i := range e.infos {
		if e.infos[i].name == name {
			return &e.infos[i]
		}
	}
	return nil
}

// row has no spare capacity, so that a caller's append cannot reach the next one.
func row[T any](values []T, width, t int) []T {
	return values[t*width : (t+1)*width : (t+1)*width]
}

func sparse[T any](values []T, t int) (value T) {
	if t < len(values) {
		return values[t]
	}
	return value
}

// padded lengthens values to at least n elements.
func padded[T any](values []T, n int, filler T) []T {
	for len(values) < n {
		values = append(values, filler)
	}
	return values
}
