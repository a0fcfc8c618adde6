// Package gymspace says which of our spaces stands for a Gymnasium space. Datasets and
// running environments both ask here, so what is learned from one fits the other.
// It reads spaces in the JSON of Minari's metadata, and knows no file and no process.
package gymspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
)

// MaxLabels is the most choices that are named by their values.
const MaxLabels = 1 << 12

// Space is a Gymnasium space, as minari/serialization.py writes it.
type Space struct {
	Type      string
	Dtype     string
	Shape     []int
	Low, High numbers
	N, Nvec   numbers
	Start     numbers
	Subspaces json.RawMessage

	names  []string // of a Dict or Tuple
	Fields []*Space `json:"-"`
}

// numbers is a JSON number, or nested lists of them.
type numbers struct {
	values []float64
	shape  []int
}

func (n *numbers) UnmarshalJSON(data []byte) error {
	depth, closed := 0, math.MaxInt // closed is the least depth at which a list has ended
	start := -1
	for i, c := range append(data[:len(data):len(data)], ' ') {
		if !strings.ContainsRune("[], \t\r\n", rune(c)) {
			if start < 0 {
				start = i
			}
			continue
		}
		if start >= 0 {
			v, err := parseBound(string(data[start:i]))
			if err != nil {
				return err
			}
			n.values, start = append(n.values, v), -1
		}
		switch {
		case c == '[':
			if depth++; depth > len(n.shape) {
				n.shape = append(n.shape, 1)
			}
		case c == ']':
			closed = min(closed, depth)
			depth--
		case c == ',' && depth < closed:
			n.shape[depth-1]++
		}
	}
	return nil
}

func parseBound(text string) (float64, error) {
	switch text {
	case "false":
		return 0, nil
	case "true":
		return 1, nil
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return max(-env.Unbounded, min(v, env.Unbounded)), nil
}

// at gives one value to all elements, and 0 when there is none.
func (n *numbers) at(i int) float64 {
	if len(n.values) == 0 {
		return 0
	}
	return n.values[min(i, len(n.values)-1)]
}

// StrictJSON rewrites the Infinity and NaN that Python's json module writes.
func StrictJSON(data []byte) []byte {
	out, quoted := make([]byte, 0, len(data)), false
	for i := 0; i < len(data); i++ {
		switch c, rest := data[i], data[i:min(i+8, len(data))]; {
		case quoted && c == '\\' && len(rest) > 1:
			out, i = append(out, rest[:2]...), i+1
		case !quoted && string(rest) == "Infinity":
			out, i = append(out, "1e999"...), i+7
		case !quoted && c == 'N' && strings.HasPrefix(string(rest), "NaN"):
			out, i = append(out, "null"...), i+2
		default:
			out, quoted = append(out, c), quoted != (c == '"')
		}
	}
	return out
}

// Parse reads a space, and returns with it the nearest of ours.
func Parse(data []byte) (*Space, env.Space, error) {
	g, err := parse(StrictJSON(data), 0)
	if err != nil {
		return nil, env.Space{}, err
	}
	s, err := g.space()
	return g, s, err
}

// First is the lowest value of a Discrete space, which ours number from 0.
func (g *Space) First() int64 { return int64(g.Start.at(0)) }

func parse(data []byte, depth int) (*Space, error) {
	g := new(Space)
	if err := json.Unmarshal(data, g); err != nil {
		return nil, err
	}
	var parts []json.RawMessage
	switch {
	case depth > 32:
		return nil, errors.New("it is nested too deeply")
	case g.Type == "Tuple":
		if err := json.Unmarshal(g.Subspaces, &parts); err != nil {
			return nil, err
		}
		for i := range parts {
			g.names = append(g.names, strconv.Itoa(i))
		}
	case g.Type == "Dict":
		var named map[string]json.RawMessage
		if err := json.Unmarshal(g.Subspaces, &named); err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(named)) {
			g.names, parts = append(g.names, name), append(parts, named[name])
		}
	}
	for _, part := range parts {
		field, err := parse(part, depth+1)
		if err != nil {
			return nil, err
		}
		g.Fields = append(g.Fields, field)
	}
	return g, nil
}

// space returns the nearest of our spaces. A Tuple is a dict with the keys "0", "1"...
func (g *Space) space() (s env.Space, err error) {
	switch g.Type {
	case "Box":
		s, err = g.box()
	case "Discrete":
		s = env.Space{Kind: env.KindDiscrete, N: int(min(g.N.at(0), MaxElements+1))}
		for i := 0; i < s.N && g.Start.at(0) != 0 && s.N <= MaxLabels; i++ {
			s.Labels = append(s.Labels, strconv.Itoa(int(g.Start.at(0))+i))
		}
	case "MultiDiscrete":
		s = env.Space{Kind: env.KindInts, Shape: atLeastOne(g.Nvec.shape)}
		for i, n := range g.Nvec.values {
			s.Low, s.High = append(s.Low, g.Start.at(i)), append(s.High, g.Start.at(i)+n-1)
		}
	case "MultiBinary":
		s = env.Space{Kind: env.KindInts, Low: []float64{0}, High: []float64{1}}
		for _, n := range g.N.values {
			s.Shape = append(s.Shape, int(min(n, MaxElements+1)))
		}
		s.Shape = atLeastOne(s.Shape)
	case "Text":
		s.Kind = env.KindText
	case "Dict", "Tuple":
		s = env.Space{Kind: env.KindDict, Fields: make([]env.Space, len(g.Fields))}
		for i, field := range g.Fields {
			if s.Fields[i], err = field.space(); err != nil {
				return s, fmt.Errorf("field %q: %w", g.names[i], err)
			}
			s.Fields[i].Name = g.names[i]
		}
	default:
		err = fmt.Errorf("there is no space of type %q", g.Type)
	}
	if err != nil {
		return s, err
	}
	return s, Check(&s)
}

func (g *Space) box() (env.Space, error) {
	s := env.Space{Shape: atLeastOne(g.Shape), Low: Uniform(g.Low.values), High: Uniform(g.High.values)}
	if n := size(g.Shape); len(g.Low.values) != n || len(g.High.values) != n {
		return s, fmt.Errorf("its bounds do not have the shape %v", g.Shape)
	}
	switch dtype := strings.TrimRight(g.Dtype, "0123456789"); {
	case dtype == "float" && len(g.Shape) == 0:
		s.Kind, s.Shape = env.KindScalar, nil
	case dtype == "float":
		s.Kind = env.KindFloats
	case g.Dtype == "uint8":
		s.Kind = env.KindBytes
	case dtype == "int" || dtype == "uint" || dtype == "bool":
		s.Kind = env.KindInts
	default:
		return s, fmt.Errorf("a Box of %q cannot be read", g.Dtype)
	}
	return s, nil
}

func atLeastOne(shape []int) []int {
	if len(shape) == 0 {
		return []int{1}
	}
	return shape
}

// Uniform shortens bounds that are all the same.
func Uniform(bounds []float64) []float64 {
	if len(bounds) > 1 && slices.Min(bounds) == slices.Max(bounds) {
		return []float64{bounds[0]}
	}
	return bounds
}

func size(shape []int) int {
	n := 1
	for _, d := range shape {
		n *= d
	}
	return n
}
