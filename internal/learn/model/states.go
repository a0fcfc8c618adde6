package model

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// States keeps observations, unscaled, and their masks in numbered slots: a
// rollout, a replay buffer or a dataset. Bytes stay bytes, other numbers take
// four, a mask takes a bit for each action, and a graph takes its own size.
//
// Goroutines may Set different slots below Len at once.
type States struct {
	spaces *Spaces
	n      int

	floats []float32
	bytes  []byte
	// illegal has a bit for each action, so that an empty slot allows all.
	illegal []byte
	// sites counts the legal locations of each rule, in a space that has them.
	sites  []int32
	graphs []storedGraph
	// tasks ends at the last slot that has ever had another than the first.
	tasks []int32

	maskBytes, rules int // for each slot
}

// NewStates returns storage with no slots.
func NewStates(spaces *Spaces) *States {
	s := &States{spaces: spaces}
	switch {
	case spaces.Sited():
		s.rules = spaces.Action.N
	case !spaces.Continuous():
		s.maskBytes = (spaces.Action.N + 7) / 8
	}
	return s
}

// Len is one more than the highest slot that has been set.
func (s *States) Len() int { return s.n }

// Grow reserves room for n slots in all, and no more than that.
func (s *States) Grow(n int) {
	s.floats = reserve(s.floats, n*s.spaces.floats)
	s.bytes = reserve(s.bytes, n*s.spaces.bytes)
	s.illegal = reserve(s.illegal, n*s.maskBytes)
	s.sites = reserve(s.sites, n*s.rules)
	if s.spaces.HasGraph() {
		s.graphs = reserve(s.graphs, n)
	}
}

func reserve[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s
	}
	return append(make([]T, 0, n), s...)
}

// resize keeps the content, and leaves any elements beyond it as they were.
func resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return slices.Grow(s, n-len(s))[:n]
}

// row is row i of a table with that many columns.
func row[T any](table []T, i, columns int) []T { return table[i*columns : (i+1)*columns] }

func (s *States) reach(slot int) {
	if slot < s.n {
		return
	}
	s.n = slot + 1
	s.floats = resize(s.floats, s.n*s.spaces.floats)
	s.bytes = resize(s.bytes, s.n*s.spaces.bytes)
	s.illegal = resize(s.illegal, s.n*s.maskBytes)
	s.sites = resize(s.sites, s.n*s.rules)
	if s.spaces.HasGraph() {
		s.graphs = resize(s.graphs, s.n)
	}
}

// Set copies an observation and its mask into a slot. A wrong size, NaN or
// infinity is an input error, after which the slot must be set again. A number
// beyond the space's bounds is kept.
func (s *States) Set(slot int, o env.Observation, m env.Mask) error {
	s.reach(slot)
	for i := range s.spaces.Parts {
		p := &s.spaces.Parts[i]
		leaf, err := p.In(o)
		if err != nil {
			return fault.Inputf("the observation does not fit its space: %w", err)
		}
		if err := s.setPart(slot, p, &leaf); err != nil {
			if len(p.Path) > 0 {
				err = fmt.Errorf("field %q: %w", strings.Join(p.Path, "."), err)
			}
			return fault.Inputf("the observation does not fit its space: %w", err)
		}
	}
	return s.setMask(slot, m)
}

func (s *States) setPart(slot int, p *Part, o *env.Observation) error {
	switch p.Space.Kind {
	case env.KindGraph:
		return s.graphs[slot].set(o.Graph, p.Space.Graph, s.rules > 0)
	case env.KindBytes:
		if len(o.Bytes) != p.Size {
			return fmt.Errorf("it has %d bytes, not %d", len(o.Bytes), p.Size)
		}
		copy(row(s.bytes, slot, s.spaces.bytes)[p.at:], o.Bytes)
		return nil
	}
	dst := row(s.floats, slot, s.spaces.floats)[p.at:]
	switch p.Space.Kind {
	case env.KindDiscrete:
		if len(o.Ints) != 1 || o.Ints[0] < 0 || o.Ints[0] >= int64(p.Size) {
			return fmt.Errorf("%v is not one number from 0 to %d", o.Ints, p.Size-1)
		}
		dst[0] = float32(o.Ints[0])
		return nil
	case env.KindInts:
		if len(o.Ints) != p.Size {
			return fmt.Errorf("it has %d integers, not %d", len(o.Ints), p.Size)
		}
		for i, v := range o.Ints {
			dst[i] = float32(v)
		}
		return nil
	case env.KindScalar:
		dst[0] = float32(o.Scalar)
	default:
		if len(o.Floats) != p.Size {
			return fmt.Errorf("it has %d floats, not %d", len(o.Floats), p.Size)
		}
		copy(dst, o.Floats)
	}
	return CheckFinite(dst[:p.Size])
}

// CheckFinite names the first element that is NaN or infinite.
func CheckFinite(values []float32) error {
	const exponent = 0xff << 23
	for i, v := range values {
		if math.Float32bits(v)&exponent == exponent {
			return fmt.Errorf("element %d is %v", i, v)
		}
	}
	return nil
}

// CheckMask returns an input error unless a mask has the size of a discrete space.
func CheckMask(action *env.Space, m env.Mask) error {
	if m.Legal != nil && len(m.Legal) != action.N {
		return fault.Inputf("the mask has %d elements for %d actions", len(m.Legal), action.N)
	}
	if m.Locations != nil && len(m.Locations) != action.N {
		return fault.Inputf("the mask counts the locations of %d actions, not %d", len(m.Locations), action.N)
	}
	return nil
}

// LegalSites counts the legal locations of one action of a discrete space. Without
// locations, that is 1 if the action is legal.
func LegalSites(action *env.Space, m env.Mask, index int) int {
	most := max(action.Locations, 1)
	switch {
	case m.Legal != nil && !m.Legal[index]:
		return 0
	case m.Locations != nil && action.Locations > 0:
		return min(max(m.Locations[index], 0), most)
	}
	return most
}

// Stuck reports whether a mask that fits the space allows no action.
func Stuck(action *env.Space, m env.Mask) bool {
	if action.Kind != env.KindDiscrete {
		return false
	}
	for i := range action.N {
		if LegalSites(action, m, i) > 0 {
			return false
		}
	}
	return true
}

func (s *States) setMask(slot int, m env.Mask) error {
	action := &s.spaces.Action
	if s.spaces.Continuous() {
		return nil
	}
	if err := CheckMask(action, m); err != nil {
		return err
	}
	if s.rules > 0 {
		sites := row(s.sites, slot, s.rules)
		for i := range sites {
			sites[i] = int32(LegalSites(action, m, i))
		}
		return nil
	}
	bits := row(s.illegal, slot, s.maskBytes)
	clear(bits)
	for i, legal := range m.Legal {
		if !legal {
			bits[i/8] |= 1 << (i % 8)
		}
	}
	return nil
}

// Copy sets a slot from one of other storage for the same spaces, or of this.
func (s *States) Copy(slot int, from *States, fromSlot int) {
	s.reach(slot)
	s.SetTask(slot, from.Task(fromSlot))
	copy(row(s.floats, slot, s.spaces.floats), row(from.floats, fromSlot, s.spaces.floats))
	copy(row(s.bytes, slot, s.spaces.bytes), row(from.bytes, fromSlot, s.spaces.bytes))
	copy(row(s.illegal, slot, s.maskBytes), row(from.illegal, fromSlot, s.maskBytes))
	copy(row(s.sites, slot, s.rules), row(from.sites, fromSlot, s.rules))
	if s.spaces.HasGraph() {
		to, g := &s.graphs[slot], &from.graphs[fromSlot]
		to.ints, to.floats = append(to.ints[:0], g.ints...), append(to.floats[:0], g.floats...)
	}
}

// vector writes a slot's unscaled vector.
func (s *States) vector(dst []float32, slot int) {
	for i := range s.spaces.Parts {
		switch p := &s.spaces.Parts[i]; p.Form {
		case Numbers:
			s.numbers(dst[p.Column:p.Column+p.Size], slot, p, 1)
		case OneHot:
			choices := dst[p.Column : p.Column+p.Size]
			clear(choices)
			choices[int(row(s.floats, slot, s.spaces.floats)[p.at])] = 1
		}
	}
}

// numbers writes the elements of one part of a slot, times a factor.
func (s *States) numbers(dst []float32, slot int, p *Part, factor float32) {
	if p.Space.Kind == env.KindBytes {
		kernel.FromBytes(dst, row(s.bytes, slot, s.spaces.bytes)[p.at:][:len(dst)], factor)
		return
	}
	for i, v := range row(s.floats, slot, s.spaces.floats)[p.at:][:len(dst)] {
		dst[i] = v * factor
	}
}
