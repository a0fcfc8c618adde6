package episode

import "github.com/burnish-rl/burnish/env"

// column holds an episode's observations. Its space says which arrays are in use.
type column struct {
	floats  []float32
	ints    []int64
	bytes   []byte
	ends    []int // where each row of those ends, in a space without a shape
	scalars []float64
	texts   []string
	graphs  []*env.Graph
	fields  []column
}

// size is the number of elements in a shape.
func size(shape []int) int {
	n := 1
	for _, d := range shape {
		n *= d
	}
	return n
}

// width is the number of elements in a row of floats, ints or bytes, or 0 if that varies.
func width(s *env.Space) int {
	switch {
	case s.Kind == env.KindDiscrete:
		return 1
	case len(s.Shape) == 0:
		return 0
	}
	return size(s.Shape)
}

func (c *column) add(s *env.Space, o env.Observation) {
	switch s.Kind {
	case env.KindFloats:
		c.floats = addRow(c, s, c.floats, o.Floats)
	case env.KindInts, env.KindDiscrete:
		c.ints = addRow(c, s, c.ints, o.Ints)
	case env.KindBytes:
		c.bytes = addRow(c, s, c.bytes, o.Bytes)
	case env.KindScalar:
		c.scalars = append(c.scalars, o.Scalar)
	case env.KindText:
		c.texts = append(c.texts, o.Text)
	case env.KindGraph:
		c.graphs = append(c.graphs, env.Observation{Graph: o.Graph}.Clone().Graph)
	case env.KindDict:
		c.fields = padded(c.fields, len(s.Fields), column{})
		for i := range s.Fields {
			c.fields[i].add(&s.Fields[i], o.Dict[s.Fields[i].Name])
		}
	}
}

func addRow[T any](c *column, s *env.Space, values, added []T) []T {
	if width(s) == 0 {
		c.ends = append(c.ends, len(values)+len(added))
	}
	return append(values, added...)
}

func (c *column) at(s *env.Space, t int) (o env.Observation) {
	switch s.Kind {
	case env.KindFloats:
		o.Floats = rowAt(c, s, c.floats, t)
	case env.KindInts, env.KindDiscrete:
		o.Ints = rowAt(c, s, c.ints, t)
	case env.KindBytes:
		o.Bytes = rowAt(c, s, c.bytes, t)
	case env.KindScalar:
		o.Scalar = c.scalars[t]
	case env.KindText:
		o.Text = c.texts[t]
	case env.KindGraph:
		o.Graph = c.graphs[t]
	case env.KindDict:
		o.Dict = make(map[string]env.Observation, len(s.Fields))
		for i := range s.Fields {
			o.Dict[s.Fields[i].Name] = c.fields[i].at(&s.Fields[i], t)
		}
	}
	return o
}

func rowAt[T any](c *column, s *env.Space, values []T, t int) []T {
	if w := width(s); w > 0 {
		return row(values, w, t)
	}
	start, end := 0, c.ends[t]
	if t > 0 {
		start = c.ends[t-1]
	}
	if start == end {
		return nil
	}
	return values[start:end:end]
}
