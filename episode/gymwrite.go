package episode

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/burnish-rl/burnish/env"
)

// alphabet is what Gymnasium's Text space needs to know of the texts in a dataset.
type alphabet struct {
	longest int
	rare    map[rune]bool // beyond printable ASCII
}

func (a *alphabet) add(text string) string {
	a.longest = max(a.longest, utf8.RuneCountInString(text))
	for _, r := range text {
		if r < ' ' || r > '~' {
			if a.rare == nil {
				a.rare = map[rune]bool{}
			}
			a.rare[r] = true
		}
	}
	return text
}

// asText reports whether a space has no like in Minari, so that each of its elements
// is stored as JSON in a Text space.
func asText(s *env.Space) bool {
	switch s.Kind {
	case env.KindFloats, env.KindInts, env.KindBytes:
		return len(s.Shape) == 0
	}
	return s.Kind == env.KindGraph
}

// gymJSON writes a space as minari/serialization.py does. It is not strict JSON,
// since Python spells out Infinity.
func gymJSON(s *env.Space, a *alphabet) string {
	switch {
	case asText(s) || s.Kind == env.KindText:
		runes := slices.Collect(maps.Keys(a.rare))
		for r := ' '; r <= '~'; r++ {
			runes = append(runes, r)
		}
		slices.Sort(runes)
		return fmt.Sprintf(`{"type": "Text", "max_length": %d, "min_length": 0, "charset": %s}`, max(a.longest, 1), jsonText(string(runes)))
	case s.Kind == env.KindDict:
		fields := make([]string, len(s.Fields))
		for i := range s.Fields {
			fields[i] = jsonText(s.Fields[i].Name) + ": " + gymJSON(&s.Fields[i], a)
		}
		return `{"type": "Dict", "subspaces": {` + strings.Join(fields, ", ") + "}}"
	case s.Kind == env.KindDiscrete || s.Kind == "":
		return fmt.Sprintf(`{"type": "Discrete", "dtype": "int64", "start": 0, "n": %d}`, max(s.N, 1))
	}
	dtype := map[env.Kind]string{env.KindScalar: "float64", env.KindFloats: "float32", env.KindInts: "int64", env.KindBytes: "uint8"}[s.Kind]
	bounds := func(values []float64, none float64) []byte {
		return appendNested(nil, s.Shape, 0, func(i int) string { return boundText(s.Kind, bound(values, i, none)) })
	}
	return fmt.Sprintf(`{"type": "Box", "dtype": %q, "shape": %s, "low": %s, "high": %s}`,
		dtype, jsonText(append([]int{}, s.Shape...)), bounds(s.Low, -env.Unbounded), bounds(s.High, env.Unbounded))
}

func gymActionJSON(s *env.Space) string {
	if s.Locations > 0 {
		return fmt.Sprintf(`{"type": "MultiDiscrete", "dtype": "int64", "nvec": [%d, %d], "start": [0, 0]}`, s.N, s.Locations)
	}
	return gymJSON(s, nil)
}

func appendNested(to []byte, shape []int, index int, element func(int) string) []byte {
	if len(shape) == 0 {
		return append(to, element(index)...)
	}
	to = append(to, '[')
	for i := range shape[0] {
		to = append(appendNested(to, shape[1:], index*shape[0]+i, element), ',')
	}
	return append(to[:len(to)-1], ']')
}

func boundText(kind env.Kind, v float64) string {
	switch {
	case kind == env.KindBytes:
		return strconv.Itoa(int(max(0, min(v, 255))))
	case kind == env.KindInts && v >= math.MaxInt64:
		return strconv.FormatInt(math.MaxInt64, 10)
	case kind == env.KindInts:
		return strconv.FormatInt(int64(max(v, math.MinInt64)), 10)
	case v >= env.Unbounded:
		return "Infinity"
	case v <= -env.Unbounded:
		return "-Infinity"
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// jsonText is for values that are known to be finite.
func jsonText(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func bound(bounds []float64, i int, none float64) float64 {
	if len(bounds) == 0 {
		return none
	}
	return bounds[min(i, len(bounds)-1)]
}
