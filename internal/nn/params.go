package nn

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Param is a named matrix of weights. Adding another to its set may move Data
// and Grad, so keep the Param and not its slices.
type Param struct {
	Name       string
	Rows, Cols int
	Data, Grad []float32

	set   *Params
	start int
}

// of returns p's part of a buffer that is laid out like its set's.
func (p *Param) of(buffer []float32) []float32 {
	end := p.start + p.Rows*p.Cols
	return buffer[p.start:end:end]
}

// Params holds a network's weights in one buffer and their gradients in
// another, so that an update or a copy is a single loop. Each parameter starts
// on a cache line.
type Params struct {
	rng        *rand.Rand
	all        []*Param
	data, grad []float32
}

// NewParams returns an empty set whose initializers draw from rng. With a nil
// rng they are skipped, for weights that are about to be loaded or copied.
func NewParams(rng *rand.Rand) *Params { return &Params{rng: rng} }

// New adds a parameter. A nil init leaves it at 0.
func (ps *Params) New(name string, rows, cols int, init Init) *Param {
	if ps.Lookup(name) != nil {
		panic(fmt.Sprintf("nn: two parameters are named %q", name))
	}
	if rows < 0 || cols < 0 {
		panic(fmt.Sprintf("nn: parameter %q cannot be %dx%d", name, rows, cols))
	}
	p := &Param{Name: name, Rows: rows, Cols: cols, set: ps, start: len(ps.data)}
	ps.all = append(ps.all, p)
	ps.data = append(ps.data, make([]float32, wholeLines(rows*cols))...)
	ps.grad = append(ps.grad, make([]float32, wholeLines(rows*cols))...)
	for _, q := range ps.all {
		q.Data, q.Grad = q.of(ps.data), q.of(ps.grad)
	}
	if init != nil && ps.rng != nil {
		init(p, ps.rng)
	}
	return p
}

// All returns the parameters in the order in which they were added.
func (ps *Params) All() []*Param { return ps.all }

// Lookup returns the parameter of that name, or nil.
func (ps *Params) Lookup(name string) *Param {
	for _, p := range ps.all {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Len returns the number of weights.
func (ps *Params) Len() (n int) {
	for _, p := range ps.all {
		n += len(p.Data)
	}
	return n
}

// Data returns the whole buffer. Zeros between parameters make it longer than
// [Params.Len]: store parameters by name.
func (ps *Params) Data() []float32 { return ps.data }

// ZeroGrad discards the gradients.
func (ps *Params) ZeroGrad() { clear(ps.grad) }

// CopyFrom takes the weights of src, which must have the same shapes.
func (ps *Params) CopyFrom(src *Params) {
	ps.requireLike(src)
	copy(ps.data, src.data)
}

// Polyak moves the weights the fraction tau of the way to those of src.
func (ps *Params) Polyak(src *Params, tau float32) {
	ps.requireLike(src)
	kernel.Lerp(ps.data, src.data, tau)
}

func (ps *Params) requireLike(other *Params) {
	if !slices.EqualFunc(ps.all, other.all, func(a, b *Param) bool { return a.Rows == b.Rows && a.Cols == b.Cols }) {
		panic("nn: the two sets of parameters differ in shape")
	}
}

// Load copies every parameter from what find returns for its name. If one is
// missing, of the wrong size or not finite, it changes nothing.
func (ps *Params) Load(find func(name string) (data []float32, ok bool)) error {
	found := make([][]float32, len(ps.all))
	for i, p := range ps.all {
		data, ok := find(p.Name)
		switch {
		case !ok:
			return fmt.Errorf("the weights %q are missing", p.Name)
		case len(data) != len(p.Data):
			return fmt.Errorf("the weights %q have %d values, and the network needs %dx%d", p.Name, len(data), p.Rows, p.Cols)
		case !kernel.Finite(data):
			return fmt.Errorf("the weights %q are %w", p.Name, ErrNotFinite)
		}
		found[i] = data
	}
	for i, p := range ps.all {
		copy(p.Data, found[i])
	}
	return nil
}
