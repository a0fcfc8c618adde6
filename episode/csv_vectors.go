package episode

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// gather lists the items in a role's cells, and reports whether any has a value.
func (l *log) gather(r role) (present bool, err error) {
	l.items, l.origins = l.items[:0], l.origins[:0]
	for _, column := range l.columns.of[r] {
		text := l.table.Cell(column)
		present = present || !sheet.Missing(text)
		if l.items, err = l.table.Items(l.items, text); err != nil {
			return false, l.table.Fault(l.table.Row(), column, "%w", err)
		}
		l.origins = padded(l.origins, len(l.items), column)
	}
	return present, nil
}

// parseItems appends the items in hand, of which there must be width.
func parseItems[T any](l *log, r role, to []T, width int, parse func(string) (T, error)) ([]T, error) {
	for i, item := range l.items {
		v, err := parse(item)
		if err != nil {
			return to, l.table.Fault(l.table.Row(), l.origins[i], "%w", err)
		}
		to = append(to, v)
	}
	if len(l.items) != width || width == 0 {
		return to, l.fault(r, "the %v has %d elements, and should have %d; mend it, or name its columns with --column %v=NAMES", r, len(l.items), max(width, 1), r)
	}
	return to, nil
}

// readVector adds a role's vector, if the row has one. The first sets the width.
func readVector[T any](l *log, r role, to *vectors[T], ref *int32, parse func(string) (T, error)) error {
	present, err := l.gather(r)
	if !present {
		return err
	}
	if bits := strings.Join(l.items, ""); len(l.items) == 1 && (r == roleMask || r == roleNextMask) && strings.Trim(bits, "01") == "" {
		l.items = strings.Split(bits, "")
		l.origins = padded(l.origins, len(l.items), l.origins[0])
	}
	if to.width == 0 {
		to.width = len(l.items)
	}
	if to.values, err = parseItems(l, r, to.values, to.width, parse); err == nil {
		*ref = int32(len(to.values) / to.width)
	}
	return err
}

// inOneCell reports whether a space's elements are written as one text, not as numbers.
func inOneCell(s *env.Space) bool {
	return asText(s) || s.Kind == env.KindText || s.Kind == env.KindDict
}

func (l *log) readObservation(r role, ref *int32) error {
	if len(l.columns.of[r]) == 0 {
		return nil
	}
	space := &l.data.Observation
	read := l.readNumbers
	if space.Kind == "" && l.namesState(r) {
		space.Kind, l.states = env.KindDiscrete, map[string]int64{}
	}
	if l.states != nil {
		read = l.readState
	} else if inOneCell(space) {
		read = l.readText
	}
	present, err := read(r, space)
	switch {
	case err != nil:
		return err
	case !present && r == roleObservation:
		return l.fault(r, "%w; fill it in or remove the row", errNull)
	case present:
		l.observations.add(space, l.scratch)
		l.observed++
		*ref = l.observed
	}
	return nil
}

// namesState reports whether a role has one cell, which holds a name. "45%" and "$3" are none.
func (l *log) namesState(r role) bool {
	of, text := l.columns.of[r], l.cell(r)
	first, _ := utf8.DecodeRuneInString(text)
	return len(of) == 1 && !sheet.Missing(text) && !strings.ContainsAny(text, "[({") && !l.numeric(of[0]) &&
		(unicode.IsLetter(first) || !strings.ContainsFunc(text, unicode.IsDigit))
}

func (l *log) readState(r role, _ *env.Space) (present bool, err error) {
	if sheet.Missing(l.cell(r)) {
		return false, nil
	}
	name := l.text(r)
	if !l.namesState(r) {
		return false, l.fault(r, "%.40q is no name, and the observation in row %d is one; mend one of them", name, l.firstLine())
	}
	if _, known := l.states[name]; !known {
		l.states[strings.Clone(name)] = int64(len(l.states))
	}
	l.scratch.Ints = append(l.scratch.Ints[:0], l.states[name])
	return true, nil
}

func (l *log) firstLine() int {
	if len(l.rows) == 0 {
		return l.table.Row()
	}
	return int(l.rows[0].line)
}

func (l *log) readText(r role, space *env.Space) (present bool, err error) {
	text := l.text(r)
	if text == "" && r == roleNextObservation {
		return false, nil
	}
	if l.scratch = (env.Observation{}); space.Kind == env.KindDict {
		err = json.Unmarshal([]byte(text), &l.scratch)
	} else {
		l.scratch, err = parseObservation(space, []byte(text))
	}
	if err == nil {
		_, err = checkObservation(space, l.scratch)
	}
	if err != nil {
		return false, l.fault(r, "%w", err)
	}
	return true, nil
}

func (l *log) readNumbers(r role, space *env.Space) (present bool, err error) {
	if present, err = l.gather(r); !present {
		return false, err
	}
	if space.Kind == "" {
		*space, l.inferred = env.Space{Kind: env.KindFloats, Shape: []int{len(l.items)}}, true
	}
	o := &l.scratch
	switch space.Kind {
	case env.KindFloats:
		l.fractional = l.fractional || len(l.items) != 1 || strings.Trim(l.items[0], "0123456789") != ""
		o.Floats, err = parseItems(l, r, o.Floats[:0], width(space), func(text string) (float32, error) {
			v, err := l.single(text)
			return float32(v), err
		})
	case env.KindScalar:
		var values []float64
		if values, err = parseItems(l, r, nil, 1, l.finite); err == nil {
			o.Scalar = values[0]
		}
	case env.KindBytes:
		o.Bytes, err = parseItems(l, r, o.Bytes[:0], width(space), func(text string) (byte, error) {
			n, err := l.whole(text, 0, math.MaxUint8)
			return byte(n), err
		})
	default:
		low, high := int64(math.MinInt64), int64(math.MaxInt64)
		if space.Kind == env.KindDiscrete {
			low, high = 0, int64(space.N-1)
		}
		o.Ints, err = parseItems(l, r, o.Ints[:0], width(space), func(text string) (int64, error) { return l.whole(text, low, high) })
	}
	return true, err
}

// readAction reads numbers or a name. What they stand for is settled after the last row.
func (l *log) readAction(row *logRow) error {
	of, labels := l.columns.of[roleAction], l.data.Action.Labels
	if !slices.ContainsFunc(of, func(i int) bool { return !sheet.Missing(l.table.Cell(i)) && !isNaN(l.table.Cell(i)) }) {
		if text := l.cell(roleAction); text != "" && !isNaN(text) && slices.Contains(labels, text) {
			row.name = l.intern(text)
		}
		return nil
	}
	if text := l.cell(roleLocation); !sheet.Missing(text) {
		n, err := l.count(text)
		if err != nil {
			return l.fault(roleLocation, "%w", err)
		}
		row.location = int32(n)
	}
	if continuous := l.options.Actions == "continuous" || l.data.Action.Kind == env.KindFloats; len(of) == 1 && !continuous {
		text := l.text(roleAction)
		if _, isNumber := l.table.Number(text); !isNumber && (!l.numeric(of[0]) || slices.Contains(labels, text)) {
			row.name = l.intern(text)
			return nil
		}
	}
	row.name = l.intern(l.text(roleActionName))
	return readVector(l, roleAction, &l.actions, &row.action, l.single)
}

// sameObservation allows for logs that round the two differently.
func (l *log) sameObservation(a, b int32) bool {
	space := &l.data.Observation
	x, y := l.observation(a), l.observation(b)
	if space.Kind == env.KindFloats {
		return slices.EqualFunc(x.Floats, y.Floats, func(x, y float32) bool {
			return math.Abs(float64(x-y)) <= 1e-6+1e-5*math.Abs(float64(x))
		})
	}
	if inOneCell(space) {
		return jsonText(x) == jsonText(y)
	}
	return x.Scalar == y.Scalar && slices.Equal(x.Ints, y.Ints) && slices.Equal(x.Bytes, y.Bytes)
}

func (l *log) observation(ref int32) env.Observation {
	if ref == 0 {
		return env.Observation{}
	}
	return l.observations.at(&l.data.Observation, int(ref-1))
}
