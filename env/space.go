package env

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"unicode/utf8"
)

// Kind is the type of a Space's elements.
type Kind string

// The kinds, each with the field of Observation that holds its elements.
const (
	KindDiscrete Kind = "discrete" // one of N choices, in Ints[0]
	KindScalar   Kind = "scalar"   // Scalar, which holds whole numbers exactly up to 2^53
	KindFloats   Kind = "floats"   // Floats, row by row
	KindInts     Kind = "ints"     // Ints, row by row
	KindBytes    Kind = "bytes"    // Bytes: a file, or with a Shape an image
	KindText     Kind = "text"     // Text, in UTF-8
	KindDict     Kind = "dict"     // Dict
	KindGraph    Kind = "graph"    // Graph
)

// Unbounded stands for infinity in Space.Low and High, which JSON cannot hold.
const Unbounded = math.MaxFloat32

// Space is a set of actions or observations. It is plain data, so that it can be
// saved as JSON beside a policy or a dataset.
type Space struct {
	Name string `json:"name,omitempty"`
	Help string `json:"help,omitempty"`
	Kind Kind   `json:"kind"`

	// N is the number of choices in a discrete space. With Locations, an action
	// is a choice and one of that many places to apply it.
	N         int `json:"n,omitempty"`
	Locations int `json:"locations,omitempty"`

	// Shape is the size of floats, ints or bytes along each axis, and for an image
	// is height, width, channels. Without one, any length will do.
	Shape []int `json:"shape,omitempty"`
	// Low and High are inclusive bounds: none, one for all elements, or one for each.
	Low  []float64 `json:"low,omitempty"`
	High []float64 `json:"high,omitempty"`

	// Labels is empty, or names each choice or element. Stored data should hold
	// labels, since indices may change between versions.
	Labels []string `json:"labels,omitempty"`
	// Fields are the named spaces of a dict.
	Fields []Space `json:"fields,omitempty"`
	// Graph describes a graph.
	Graph *GraphSpace `json:"graph,omitempty"`
}

// GraphSpace names the types of a Graph's nodes and edges, and the columns of its features.
type GraphSpace struct {
	NodeTypes    []string `json:"node_types"`
	NodeFeatures []string `json:"node_features,omitempty"`
	EdgeTypes    []string `json:"edge_types"`
	EdgeFeatures []string `json:"edge_features,omitempty"`
	Globals      []string `json:"globals,omitempty"`
}

// String returns the kind and size, such as "floats 3x4".
func (s *Space) String() string {
	switch {
	case s.Kind == "":
		return "none"
	case s.Kind == KindDiscrete && s.Locations > 0:
		return fmt.Sprintf("discrete %d with %d locations", s.N, s.Locations)
	case s.Kind == KindDiscrete:
		return fmt.Sprintf("discrete %d", s.N)
	case s.Kind == KindDict:
		return fmt.Sprintf("dict of %d", len(s.Fields))
	case len(s.Shape) > 0:
		return string(s.Kind) + " " + strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Shape), "[]"), " ", "x")
	}
	return string(s.Kind)
}

// size is the number of elements that Shape gives, and 1 without one.
func (s *Space) size() int {
	n := 1
	for _, d := range s.Shape {
		n *= d
	}
	return n
}

func bound(bounds []float64, i int, none float64) float64 {
	if len(bounds) == 0 {
		return none
	}
	return bounds[min(i, len(bounds)-1)]
}

// Sample draws a legal action. In a discrete space the index is uniform, and then
// the location. A continuous element is uniform between its bounds, and normal
// where it lacks one. If the mask allows nothing, the result is the zero Action.
func (s *Space) Sample(r *rand.Rand, m Mask) Action {
	if s.Kind == KindFloats {
		return Action{Floats: s.sampleFloats(r)}
	}
	var a Action
	if m.Legal == nil {
		a.Index = r.IntN(s.N)
	} else {
		seen := 0
		for i, legal := range m.Legal {
			if !legal {
				continue
			}
			if seen++; r.IntN(seen) == 0 {
				a.Index = i
			}
		}
	}
	locations := s.Locations
	if m.Locations != nil {
		locations = m.Locations[a.Index]
	}
	if locations > 0 {
		a.Location = r.IntN(locations)
	}
	return a
}

func (s *Space) sampleFloats(r *rand.Rand) []float32 {
	values := make([]float32, s.size())
	for i := range values {
		low, high := bound(s.Low, i, -Unbounded), bound(s.High, i, Unbounded)
		switch {
		case low > -Unbounded && high < Unbounded:
			values[i] = float32(low + (high-low)*r.Float64())
		case low > -Unbounded:
			values[i] = float32(low + math.Abs(r.NormFloat64()))
		case high < Unbounded:
			values[i] = float32(high - math.Abs(r.NormFloat64()))
		default:
			values[i] = float32(r.NormFloat64())
		}
	}
	return values
}

// CheckAction returns an error that matches ErrAction unless the action is in the
// space. It allocates only for an error, so an Env can call it at every step.
func (s *Space) CheckAction(a Action) error {
	var err error
	switch {
	case s.Kind == KindFloats:
		err = checkNumbers(s, a.Floats)
	case a.Floats != nil:
		err = errors.New("it has floats, and the space is discrete")
	case a.Index < 0 || a.Index >= s.N:
		err = fmt.Errorf("index %d is not from 0 to %d", a.Index, s.N-1)
	case a.Location < 0 || a.Location >= max(s.Locations, 1):
		err = fmt.Errorf("location %d is not from 0 to %d", a.Location, max(s.Locations, 1)-1)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrAction, err)
	}
	return nil
}

// CheckObservation says how an observation falls outside the space, if it does.
// NaN and infinity are in no space.
func (s *Space) CheckObservation(o Observation) error {
	switch s.Kind {
	case KindDiscrete:
		if len(o.Ints) != 1 || o.Ints[0] < 0 || o.Ints[0] >= int64(s.N) {
			return fmt.Errorf("%v is not one number from 0 to %d", o.Ints, s.N-1)
		}
	case KindScalar:
		return checkNumbers(s, []float64{o.Scalar})
	case KindFloats:
		return checkNumbers(s, o.Floats)
	case KindInts:
		return checkNumbers(s, o.Ints)
	case KindBytes:
		return checkNumbers(s, o.Bytes)
	case KindText:
		if !utf8.ValidString(o.Text) {
			return errors.New("the text is not UTF-8")
		}
	case KindDict:
		return s.checkDict(o.Dict)
	case KindGraph:
		return s.Graph.check(o.Graph)
	}
	return nil
}

func checkNumbers[T float32 | float64 | int64 | byte](s *Space, values []T) error {
	if len(s.Shape) > 0 && len(values) != s.size() {
		return fmt.Errorf("it has %d elements, and %v has %d", len(values), s.String(), s.size())
	}
	for i, value := range values {
		low, high := bound(s.Low, i, -Unbounded), bound(s.High, i, Unbounded)
		if s.Kind == KindFloats { // a bound such as 0.1 is met by the nearest float32
			low, high = float64(float32(low)), float64(float32(high))
		}
		switch v := float64(value); {
		case math.IsNaN(v) || math.IsInf(v, 0):
			return fmt.Errorf("element %d is %v", i, v)
		case v < low:
			return fmt.Errorf("element %d is %v, below %v", i, value, low)
		case v > high:
			return fmt.Errorf("element %d is %v, above %v", i, value, high)
		}
	}
	return nil
}

func (s *Space) checkDict(dict map[string]Observation) error {
	for i := range s.Fields {
		field := &s.Fields[i]
		o, ok := dict[field.Name]
		if !ok {
			return fmt.Errorf("field %q is missing", field.Name)
		}
		if err := field.CheckObservation(o); err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	if len(dict) != len(s.Fields) {
		return fmt.Errorf("it has %d fields, and the space %d", len(dict), len(s.Fields))
	}
	return nil
}

func (s *GraphSpace) check(g *Graph) error {
	if g == nil {
		return errors.New("there is no graph")
	}
	nodes, edges := len(g.NodeTypes), len(g.From)
	errs := []error{
		checkIndices("NodeTypes", g.NodeTypes, nodes, len(s.NodeTypes)),
		checkIndices("From", g.From, edges, nodes),
		checkIndices("To", g.To, edges, nodes),
		checkIndices("EdgeTypes", g.EdgeTypes, edges, len(s.EdgeTypes)),
		checkFeatures("NodeFeatures", g.NodeFeatures, nodes, len(s.NodeFeatures)),
		checkFeatures("EdgeFeatures", g.EdgeFeatures, edges, len(s.EdgeFeatures)),
		checkFeatures("Globals", g.Globals, 1, len(s.Globals)),
	}
	if len(g.NodeText) != 0 && len(g.NodeText) != nodes {
		errs = append(errs, fmt.Errorf("NodeText has %d elements for %d nodes", len(g.NodeText), nodes))
	}
	for _, site := range g.Sites {
		errs = append(errs, checkIndices("the site of "+site.Move, site.Nodes, len(site.Nodes), nodes))
	}
	return errors.Join(errs...)
}

func checkIndices(name string, indices []int32, length, limit int) error {
	if len(indices) != length {
		return fmt.Errorf("%s has %d elements, not %d", name, len(indices), length)
	}
	for i, index := range indices {
		if index < 0 || int(index) >= limit {
			return fmt.Errorf("%s: element %d is %d, not from 0 to %d", name, i, index, limit-1)
		}
	}
	return nil
}

func checkFeatures(name string, values []float32, rows, columns int) error {
	if err := checkNumbers(&Space{Kind: KindFloats, Shape: []int{rows, columns}}, values); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
