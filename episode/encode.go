package episode

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/arrowfile"
)

// The infos that have a meaning to us. A metric or annotation with one of these
// names, or one that starts with "_", is stored with "_" before it.
const (
	maskName      = "action_mask"
	locationsName = "location_counts"
	knownName     = "reward_known"
	noEffectName  = "no_effect"
	illegalName   = "illegal"
	failureName   = "failure"
)

func storedName(name string) string {
	if strings.HasPrefix(name, "_") || slices.Contains([]string{maskName, locationsName, knownName, noEffectName, illegalName, failureName}, name) {
		return "_" + name
	}
	return name
}

// extras lists the optional columns that some episode has. Minari reads all the
// files of a dataset with one schema, so every episode must be given all of them.
type extras struct {
	masks, locations, failures bool
	flags                      flags
	isText                     map[string]bool // for each info
}

// include adds an episode's columns, and reports whether any was new.
func (x *extras) include(e *Episode) (grew bool, err error) {
	for _, in := range e.infos {
		if text, ok := x.isText[in.name]; ok && text != (in.texts != nil) {
			return false, fmt.Errorf("%q is a metric in one episode and text in another; rename one", in.name)
		}
	}
	before, infos := *x, len(x.isText)
	x.masks = x.masks || e.legal != nil
	x.locations = x.locations || e.locations != nil
	x.failures = x.failures || e.failures != nil
	for _, f := range e.flags {
		x.flags |= f &^ unrewarded
	}
	if x.isText == nil {
		x.isText = map[string]bool{}
	}
	for _, in := range e.infos {
		x.isText[in.name] = in.texts != nil
	}
	return x.masks != before.masks || x.locations != before.locations || x.failures != before.failures ||
		x.flags != before.flags || len(x.isText) != infos, nil
}

// encode makes an episode's file. All but the observations and infos end with a row of padding.
func encode(e *Episode, x *extras, a *alphabet) ([]byte, error) {
	rows, space := e.Len()+1, &e.header.Action
	var actions arrowfile.Array
	switch {
	case space.Kind == env.KindFloats:
		n := size(space.Shape)
		actions = arrowfile.Lists(n, arrowfile.Numbers(padded(slices.Clip(e.controls), rows*n, 0)))
	case space.Locations > 0:
		actions = arrowfile.Lists(2, arrowfile.Numbers(append(converted([]int64{}, e.choices), 0, 0)))
	default:
		actions = arrowfile.Numbers(append(converted([]int64{}, e.choices), 0))
	}
	last := func(set bool) arrowfile.Array {
		return arrowfile.Bools(rows, func(t int) bool { return set && t == e.Len()-1 })
	}
	return arrowfile.Encode(arrowfile.Structs(rows,
		e.observations.encode(&e.header.Observation, rows, a).Named("observations"),
		actions.Named("actions"),
		arrowfile.Numbers(append(slices.Clip(e.rewards), 0)).Named("rewards"),
		last(e.terminated).Named("terminations"),
		last(e.truncated || !e.terminated).Named("truncations"),
		encodeInfos(e, x).Named("infos"),
	))
}

func (c *column) encode(s *env.Space, rows int, a *alphabet) arrowfile.Array {
	if asText(s) || s.Kind == env.KindText {
		return arrowfile.Texts(rows, func(t int) string { return a.add(observationText(s, c.at(s, t))) })
	}
	switch s.Kind {
	case env.KindFloats:
		return arrowfile.Lists(width(s), arrowfile.Numbers(c.floats))
	case env.KindInts:
		return arrowfile.Lists(width(s), arrowfile.Numbers(c.ints))
	case env.KindBytes:
		return arrowfile.Lists(width(s), arrowfile.Numbers(c.bytes))
	case env.KindScalar:
		return arrowfile.Lists(1, arrowfile.Numbers(c.scalars))
	case env.KindDiscrete:
		return arrowfile.Numbers(c.ints)
	case env.KindDict:
		fields := make([]arrowfile.Array, len(s.Fields))
		for i := range fields {
			fields[i] = c.fields[i].encode(&s.Fields[i], rows, a).Named(s.Fields[i].Name)
		}
		return arrowfile.Structs(rows, fields...)
	}
	return arrowfile.Numbers(make([]int64, rows)) // there are no observations
}

// observationText writes an element of a text space, or of one that is stored asText.
func observationText(s *env.Space, o env.Observation) string {
	switch s.Kind {
	case env.KindFloats:
		return jsonText(append([]float32{}, o.Floats...))
	case env.KindInts:
		return jsonText(append([]int64{}, o.Ints...))
	case env.KindBytes:
		return base64.StdEncoding.EncodeToString(o.Bytes)
	case env.KindGraph:
		return jsonText(o.Graph)
	}
	return o.Text
}

func encodeInfos(e *Episode, x *extras) arrowfile.Array {
	rows, space := e.Len()+1, &e.header.Action
	fields := []arrowfile.Array{arrowfile.Bools(rows, func(t int) bool { return !e.has(t, unrewarded) }).Named(knownName)}
	addMasks := func(name string, elements arrowfile.Array) {
		masks := arrowfile.Lists(space.N, elements).Named(name)
		masks.Metadata = []string{"shape", strconv.Itoa(space.N)}
		fields = append(fields, masks)
	}
	addTexts := func(name string, texts []string) {
		fields = append(fields, arrowfile.Texts(rows, func(t int) string { return sparse(texts, t) }).Named(name))
	}
	if x.masks {
		legal := make([]int8, rows*space.N) // the type that Gymnasium's sample(mask) takes
		for i := range legal {
			if e.legal == nil || e.legal[i] {
				legal[i] = 1
			}
		}
		addMasks(maskName, arrowfile.Numbers(legal))
	}
	if x.locations {
		addMasks(locationsName, arrowfile.Numbers(padded(converted([]int32{}, e.locations), rows*space.N, int32(space.Locations))))
	}
	if x.flags&noEffect != 0 {
		fields = append(fields, arrowfile.Bools(rows, func(t int) bool { return e.has(t, noEffect) }).Named(noEffectName))
	}
	if x.flags&illegal != 0 {
		fields = append(fields, arrowfile.Bools(rows, func(t int) bool { return e.has(t, illegal) }).Named(illegalName))
	}
	if x.failures {
		addTexts(failureName, e.failures)
	}
	for _, name := range slices.Sorted(maps.Keys(x.isText)) {
		var in info
		if found := e.info(name); found != nil {
			in = *found
		}
		if x.isText[name] {
			addTexts(storedName(name), in.texts)
		} else {
			fields = append(fields, arrowfile.Numbers(padded(slices.Clip(in.numbers), rows, math.NaN())).Named(storedName(name)))
		}
	}
	return arrowfile.Structs(rows, fields...)
}
