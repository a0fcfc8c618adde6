package episode

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gymspace"
)

// inferSpaces settles the spaces that were not given, and how a row becomes an action.
func (l *log) inferSpaces() error {
	h := &l.data.Header
	if !slices.ContainsFunc(l.rows, func(r logRow) bool { return r.acts() }) {
		return fault.Inputf("%s: column %s has no values, so the log has no steps", l.path, l.columns.list(l.columns.of[roleAction]))
	}
	if l.inferred && !l.fractional && slices.Max(l.observations.floats) < gymspace.MaxLabels {
		h.Observation = env.Space{Kind: env.KindDiscrete, N: int(slices.Max(l.observations.floats)) + 1}
		l.observations = column{ints: converted([]int64{}, l.observations.floats)}
	}
	if l.states != nil {
		l.numberStates(&h.Observation)
	}
	l.choose = l.chooseKnown
	if h.Action.Kind == "" {
		if err := l.inferActions(&h.Action); err != nil {
			return err
		}
		if h.Action.Kind == env.KindDiscrete && len(l.columns.of[roleLocation]) > 0 {
			for i := range l.rows {
				h.Action.Locations = max(h.Action.Locations, int(l.rows[i].location)+1)
			}
			h.Action.Locations = max(h.Action.Locations, slices.Max(append(l.locations.values, 0)))
		}
		bounds := ""
		if h.Action.Kind == env.KindFloats {
			bounds = fmt.Sprintf(" from %v to %v", h.Action.Low, h.Action.High)
		}
		l.note("The log suggests observations of %v and actions of %v%s. --env gives an environment's own spaces.", &h.Observation, &h.Action, bounds)
	}
	return nil
}

// numberStates puts named observations in alphabetical order, so that two logs of the same states agree.
func (l *log) numberStates(space *env.Space) {
	space.N, space.Labels = len(l.states), slices.Sorted(maps.Keys(l.states))
	sorted := make([]int64, space.N)
	for i, name := range space.Labels {
		sorted[l.states[name]] = int64(i)
	}
	for i, state := range l.observations.ints {
		l.observations.ints[i] = sorted[state]
	}
}

// chooseKnown goes by the name where there is one, since indices may have changed.
func (l *log) chooseKnown(row *logRow) (env.Action, error) {
	space, values := &l.data.Action, l.actions.at(row.action)
	a := env.Action{Location: int(row.location)}
	switch name := l.texts[row.name]; {
	case space.Kind == env.KindFloats:
		return env.Action{Floats: converted([]float32{}, values)}, nil
	case name != "" && (len(space.Labels) > 0 || values == nil):
		if a.Index = slices.Index(space.Labels, name); a.Index >= 0 {
			if edited := l.options.Header.Action.Kind == "" && len(values) == 1 && values[0] != float64(a.Index); edited {
				return a, fmt.Errorf("it is %v, and the action named %.40q is %d; change both", values[0], name, a.Index)
			}
			return a, nil
		}
		if values == nil || l.exported {
			return a, fmt.Errorf("no action is named %.40q; %swrite its name or its index", name, fault.Suggestion(name, space.Labels))
		}
	}
	if len(values) != 1 || values[0] != math.Trunc(values[0]) || math.Abs(values[0]) > gymspace.MaxElements {
		return a, fmt.Errorf("%v is not one of the %d discrete actions; write its name or its index", values, space.N)
	}
	a.Index = int(values[0])
	return a, nil
}

func (l *log) inferActions(space *env.Space) error {
	names, first := map[string]bool{}, [2]*logRow{} // the first rows with a number and with only a name
	named := 0
	for i := range l.rows {
		switch row := &l.rows[i]; {
		case row.action == 0 && row.name > 0:
			if names[l.texts[row.name]], named = true, named+1; first[1] == nil {
				first[1] = row
			}
		case row.action > 0 && first[0] == nil:
			first[0] = row
		}
	}
	values := l.actions.values
	whole := !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })
	switch discrete := l.options.Actions == "discrete"; {
	case named > 0 && len(values) > 0 && !discrete:
		if named > len(values) {
			return l.faultAt(first[0], roleAction, "the action is a number, and most are names; mend it, or take it as a name with --actions discrete")
		}
		return l.faultAt(first[1], roleAction, "%.40q is not a number, and most actions are; mend it, or take all as names with --actions discrete", l.texts[first[1].name])
	case named == 0 && !discrete && (!whole || l.actions.width > 1 || l.options.Actions == "continuous"):
		*space = continuousSpace(&l.actions)
		return nil
	case named == 0 && whole && l.actions.width == 1 && slices.Min(values) >= 0:
		if most := slices.Max(values); most < gymspace.MaxLabels || discrete && most < gymspace.MaxElements {
			*space = env.Space{Kind: env.KindDiscrete, N: max(int(most)+1, 2)}
			if l.masks.width > 1 {
				space.N = l.masks.width
			}
			space.Labels = l.pairedLabels(space.N)
			return nil
		}
		i := slices.IndexFunc(l.rows, func(r logRow) bool { return r.action > 0 && l.actions.at(r.action)[0] >= gymspace.MaxLabels })
		return l.faultAt(&l.rows[i], roleAction, "%v is a very large index; mend it, or say what it is with --actions discrete or --actions continuous", l.actions.at(l.rows[i].action)[0])
	}
	return l.enumerate(space, slices.Sorted(maps.Keys(names)))
}

// pairedLabels returns the names that stand beside the indices, if each has its own.
func (l *log) pairedLabels(n int) []string {
	labels, index := map[int]int32{}, map[int32]int{}
	for _, row := range l.rows {
		if row.name > 0 {
			i := int(l.actions.at(row.action)[0])
			if j, ok := index[row.name]; i >= n || ok && j != i || labels[i] != 0 && labels[i] != row.name {
				return nil
			}
			labels[i], index[row.name] = row.name, i
		}
	}
	if len(labels) != n {
		return nil
	}
	names := make([]string, n)
	for i, name := range labels {
		names[i] = l.texts[name]
	}
	return names
}

// enumerate makes a choice of each value and name that occurs.
func (l *log) enumerate(space *env.Space, names []string) error {
	if l.masks.width > 0 {
		return fault.Inputf("%s: the masks need actions that are indices from 0; give the order of the actions with --env", l.path)
	}
	var values [][]float64
	if l.actions.width > 0 {
		values = slices.CompactFunc(slices.SortedFunc(slices.Chunk(l.actions.values, l.actions.width), slices.Compare), slices.Equal)
	}
	*space = env.Space{Kind: env.KindDiscrete, N: len(values) + len(names)}
	for _, v := range values {
		label := fmt.Sprint(v)
		if len(v) == 1 {
			label = label[1 : len(label)-1]
		}
		space.Labels = append(space.Labels, label)
	}
	space.Labels = append(space.Labels, names...)
	l.note("The actions are numbered in this order: %.60q.", space.Labels[:min(space.N, 20)])
	l.choose = func(row *logRow) (env.Action, error) {
		i, _ := slices.BinarySearchFunc(values, l.actions.at(row.action), slices.Compare)
		if row.action == 0 {
			i, _ = slices.BinarySearch(names, l.texts[row.name])
			i += len(values)
		}
		return env.Action{Index: i, Location: int(row.location)}, nil
	}
	return nil
}

// continuousSpace has round bounds, which are symmetric unless no value is negative.
func continuousSpace(v *vectors[float64]) env.Space {
	low, high := make([]float64, v.width), make([]float64, v.width)
	for i, value := range v.values {
		low[i%v.width], high[i%v.width] = min(low[i%v.width], value), max(high[i%v.width], math.Abs(value))
	}
	for i := range high {
		if high[i] = roundUp(high[i]); low[i] < 0 {
			low[i] = -high[i]
		}
	}
	return env.Space{Kind: env.KindFloats, Shape: []int{v.width}, Low: gymspace.Uniform(low), High: gymspace.Uniform(high)}
}

// roundUp returns the least number of two digits that is not below v as a float32.
func roundUp(v float64) float64 {
	if float32(v) == 0 {
		return 1
	}
	exponent := int(math.Floor(math.Log10(v))) - 1
	for digits := 10; ; digits++ {
		if round, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", digits, exponent), 64); float32(round) >= float32(v) {
			return min(round, env.Unbounded)
		}
	}
}
