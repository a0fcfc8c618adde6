// Package model holds the networks that learners train: an encoder for the
// observation space, a head for the action space, and the storage, scaling and
// batching of what they read. It knows no algorithm, environment or file.
package model

import (
	"fmt"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// maxElements bounds every size in a space, so that a float32 holds an index
// exactly and no product of two sizes overflows.
const maxElements = 1 << 24

// Spaces is an observation space and an action space, and how a network reads
// them. Nothing in it changes.
type Spaces struct {
	Observation, Action env.Space

	// Parts are the pieces of an observation in order: one, or a dict's leaves.
	Parts []Part
	// Columns is the width of the vector that the parts other than an image or a
	// graph make together.
	Columns int

	image, graph  *Part
	floats, bytes int // stored for each observation
}

// Form says how a Part reaches the network.
type Form int

// The forms.
const (
	Numbers Form = iota // a column for each element
	OneHot              // a column for each choice
	Image               // convolutions
	Graph               // message passing
)

// Part is a space that is not a dict, and its place in an observation.
type Part struct {
	// Path lists the keys that lead to it through dicts.
	Path  []string
	Space env.Space
	Form  Form
	// Column and Size are its columns of the vector. An image has only a Size.
	Column, Size int

	at int // where it is stored, among the bytes or else the floats
}

// NewSpaces returns an input error if no network can read or act in the spaces.
func NewSpaces(observation, action env.Space) (*Spaces, error) {
	s := &Spaces{Observation: observation, Action: action}
	if err := checkAction(&action); err != nil {
		return nil, fault.Inputf("no network can act in the space %s: %w", Describe(&action), err)
	}
	if observation.Kind == "" {
		return nil, fault.Inputf("the steps have no observation to learn from: choose one, as with the option observation")
	}
	if err := s.add(nil, observation); err != nil {
		return nil, fault.Inputf("no network can read the observation %s: %w", Describe(&observation), err)
	}
	return s, nil
}

// Describe gives a space's name, kind and size, for an error.
func Describe(s *env.Space) string {
	if s.Name == "" {
		return s.String()
	}
	return fmt.Sprintf("%q (%s)", s.Name, s.String())
}

func checkAction(a *env.Space) error {
	switch a.Kind {
	case env.KindDiscrete:
		if a.Locations < 0 || a.Locations > maxElements {
			return fmt.Errorf("it has %d locations", a.Locations)
		}
	case env.KindFloats:
	default:
		return fmt.Errorf("actions must be discrete or floats")
	}
	_, err := sizeOf(a)
	return err
}

// sizeOf counts the choices or elements of a space, and checks its labels and bounds against that.
func sizeOf(s *env.Space) (int, error) {
	dims := s.Shape
	switch {
	case s.Kind == env.KindDiscrete:
		dims = []int{s.N}
	case s.Kind == env.KindScalar:
		dims = nil
	case len(dims) == 0:
		return 0, fmt.Errorf("it has no fixed shape")
	}
	size := 1
	for _, d := range dims {
		if d < 1 || d > maxElements/size {
			return 0, fmt.Errorf("it must have from 1 to %d elements", maxElements)
		}
		size *= d
	}
	if n := len(s.Labels); n != 0 && n != size {
		return 0, fmt.Errorf("it has %d labels for %d elements", n, size)
	}
	for _, bounds := range [][]float64{s.Low, s.High} {
		if n := len(bounds); n > 1 && n != size {
			return 0, fmt.Errorf("it has %d bounds for %d elements", n, size)
		}
	}
	return size, nil
}

func (s *Spaces) add(path []string, space env.Space) (err error) {
	p := Part{Path: path, Space: space}
	switch space.Kind {
	case env.KindDict:
		return s.addFields(path, space.Fields)
	case env.KindGraph:
		if g := space.Graph; g == nil || len(g.NodeTypes) == 0 {
			return fmt.Errorf("the graph names no node types")
		}
		if s.graph != nil {
			return fmt.Errorf("a network takes one graph, and this is the second")
		}
		p.Form, s.graph = Graph, &p
		s.Parts = append(s.Parts, p)
		return nil
	case env.KindDiscrete, env.KindScalar, env.KindFloats, env.KindInts, env.KindBytes:
	default:
		return fmt.Errorf("it is %s; choose one made of numbers, an image or a graph", space.String())
	}
	if p.Size, err = sizeOf(&space); err != nil {
		return err
	}
	stored := p.Size
	switch rank := len(space.Shape); {
	case space.Kind == env.KindDiscrete:
		p.Form, stored = OneHot, 1
	case space.Kind != env.KindScalar && (rank == 3 || rank == 2 && space.Kind == env.KindBytes):
		if s.image != nil {
			return fmt.Errorf("a network takes one image, and this is the second: stack them as channels")
		}
		p.Form, s.image = Image, &p
	}
	if p.Form != Image {
		p.Column = s.Columns
		s.Columns += p.Size
	}
	if space.Kind == env.KindBytes {
		p.at, s.bytes = s.bytes, s.bytes+stored
	} else {
		p.at, s.floats = s.floats, s.floats+stored
	}
	s.Parts = append(s.Parts, p)
	if s.Columns > maxElements {
		return fmt.Errorf("it has more than %d elements", maxElements)
	}
	return nil
}

func (s *Spaces) addFields(path []string, fields []env.Space) error {
	if len(fields) == 0 {
		return fmt.Errorf("the dict has no fields")
	}
	for _, field := range fields {
		if err := s.add(append(path[:len(path):len(path)], field.Name), field); err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return nil
}

// Continuous reports whether an action is floats.
func (s *Spaces) Continuous() bool { return s.Action.Kind == env.KindFloats }

// Sited reports whether an action is a rule and then a site.
func (s *Spaces) Sited() bool { return !s.Continuous() && s.Action.Locations > 0 }

// HasImage reports whether an observation holds an image.
func (s *Spaces) HasImage() bool { return s.image != nil }

// HasGraph reports whether an observation holds a graph.
func (s *Spaces) HasGraph() bool { return s.graph != nil }

// ActionSize is the number of floats in a continuous action, and 0 for a discrete one.
func (s *Spaces) ActionSize() int {
	if !s.Continuous() {
		return 0
	}
	size, _ := sizeOf(&s.Action)
	return size
}

// Bounded reports whether actions are continuous, with both bounds on every element.
func (s *Spaces) Bounded() bool {
	for i := range s.ActionSize() {
		if low, high := Bounds(&s.Action, i); low <= -env.Unbounded || high >= env.Unbounded {
			return false
		}
	}
	return s.Continuous()
}

// ImageShape gives the size of the image, for spaces that have one.
func (s *Spaces) ImageShape() (height, width, channels int) {
	shape := s.image.Space.Shape
	return shape[0], shape[1], s.image.Size / (shape[0] * shape[1])
}

// Bounds gives the bounds of element i, with env.Unbounded for a missing one.
func Bounds(s *env.Space, i int) (low, high float64) {
	low, high = -env.Unbounded, env.Unbounded
	if s.Kind == env.KindBytes {
		low, high = 0, 255
	}
	if n := len(s.Low); n > 0 {
		low = max(low, s.Low[min(i, n-1)])
	}
	if n := len(s.High); n > 0 {
		high = min(high, s.High[min(i, n-1)])
	}
	return low, high
}

// In finds the part in an observation.
func (p *Part) In(o env.Observation) (env.Observation, error) {
	for _, key := range p.Path {
		field, ok := o.Dict[key]
		if !ok {
			return field, fmt.Errorf("field %q is missing", key)
		}
		o = field
	}
	return o, nil
}
