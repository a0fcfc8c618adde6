package nn

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// ErrNotFinite marks an error about NaN or infinite values.
var ErrNotFinite = errors.New("not finite")

// AdamConfig holds the settings of [Adam].
type AdamConfig struct {
	Rate         Schedule // nil is a constant 0.001
	Beta1, Beta2 float32  // 0 means 0.9 and 0.999
	Epsilon      float32  // 0 means 1e-8
	WeightDecay  float32  // decoupled from the gradient, as in AdamW
	MaxNorm      float32  // limit on the norm of all gradients together; 0 means none
}

// Adam is the optimizer of Kingma and Ba (2015).
type Adam struct {
	config AdamConfig
	steps  int64
	groups []adamGroup
	step   kernel.AdamStep
}

// adamGroup is a set's moments, and the job that goes over it in pieces of adamGrain.
type adamGroup struct {
	*Params
	m, v    []float32
	squares []float32        // of each piece's gradients
	step    *kernel.AdamStep // nil to sum the squares instead
}

// adamGrain is the fewest weights that are worth another thread.
const adamGrain = 8192

func (g *adamGroup) Run(lo, hi int) {
	if g.step != nil {
		kernel.Adam(g.data[lo:hi], g.grad[lo:hi], g.m[lo:hi], g.v[lo:hi], *g.step)
		return
	}
	for ; lo < hi; lo += adamGrain {
		g.squares[lo/adamGrain] = kernel.SumSquares(g.grad[lo:min(lo+adamGrain, hi)])
	}
}

func (g *adamGroup) sweep(step *kernel.AdamStep) {
	g.step = step
	kernel.Parallel(len(g.data), adamGrain, g)
}

// NewAdam returns an optimizer for the given sets, which must be complete. A
// set that is given twice counts once.
func NewAdam(config AdamConfig, sets ...*Params) *Adam {
	if config.Rate == nil {
		config.Rate = ConstantRate(1e-3)
	}
	config.Beta1, config.Beta2 = cmp.Or(config.Beta1, 0.9), cmp.Or(config.Beta2, 0.999)
	config.Epsilon = cmp.Or(config.Epsilon, 1e-8)
	a := &Adam{config: config}
	for i, ps := range sets {
		if !slices.Contains(sets[:i], ps) {
			n := len(ps.data)
			a.groups = append(a.groups, adamGroup{Params: ps, m: make([]float32, n), v: make([]float32, n), squares: make([]float32, n/adamGrain+1)})
		}
	}
	return a
}

// Steps returns the number of updates so far.
func (a *Adam) Steps() int64 { return a.steps }

// Rate returns the learning rate of the next update.
func (a *Adam) Rate() float32 { return a.config.Rate(a.steps) }

// Step updates the weights, zeroes their gradients, and returns the norm that
// these had before clipping. If that is not finite, the error wraps
// [ErrNotFinite], and the weights and moments stay as they were.
func (a *Adam) Step() (norm float32, err error) {
	var squares float64
	for i := range a.groups {
		g := &a.groups[i]
		if len(g.m) != len(g.data) {
			panic("nn: a parameter was added after NewAdam")
		}
		g.sweep(nil)
		squares += float64(kernel.Sum(g.squares))
	}
	norm = float32(math.Sqrt(squares))
	if math.IsNaN(squares) || math.IsInf(squares, 0) {
		return norm, a.discard()
	}
	c := &a.config
	a.step = kernel.AdamStep{
		Rate: a.Rate(), Beta1: c.Beta1, Beta2: c.Beta2, Eps: c.Epsilon, Decay: c.WeightDecay,
		GradScale: 1, Step: int(min(a.steps+1, math.MaxInt32)), ClearGrad: true,
	}
	if c.MaxNorm > 0 && norm > c.MaxNorm {
		a.step.GradScale = c.MaxNorm / norm
	}
	for i := range a.groups {
		a.groups[i].sweep(&a.step)
	}
	a.steps++
	return norm, nil
}

// discard zeroes the gradients, and says which was at fault.
func (a *Adam) discard() error {
	var err error
	for _, g := range a.groups {
		for _, p := range g.all {
			if err == nil && !kernel.Finite(p.Grad) {
				err = fmt.Errorf("the gradient of %q is %w", p.Name, ErrNotFinite)
			}
		}
		g.ZeroGrad()
	}
	return cmp.Or(err, fmt.Errorf("the norm of the gradients is %w", ErrNotFinite))
}

// AdamState is what a checkpoint needs beside the weights. M and V hold the
// first and second moment of every weight, in the order of the parameters.
type AdamState struct {
	Steps int64
	M, V  []float32
}

// State returns a copy of the optimizer's state.
func (a *Adam) State() AdamState {
	s := AdamState{Steps: a.steps}
	for _, g := range a.groups {
		for _, p := range g.all {
			s.M, s.V = append(s.M, p.of(g.m)...), append(s.V, p.of(g.v)...)
		}
	}
	return s
}

// Restore continues from s. On an error it changes nothing.
func (a *Adam) Restore(s AdamState) error {
	weights := 0
	for _, g := range a.groups {
		weights += g.Len()
	}
	switch {
	case len(s.M) != weights || len(s.V) != weights:
		return fmt.Errorf("the optimizer's state has %d and %d moments, and the network has %d weights", len(s.M), len(s.V), weights)
	case !kernel.Finite(s.M) || !kernel.Finite(s.V):
		return fmt.Errorf("the optimizer's moments are %w", ErrNotFinite)
	case s.Steps < 0 || slices.ContainsFunc(s.V, func(v float32) bool { return v < 0 }):
		return errors.New("the optimizer's state has a negative step count or second moment")
	}
	a.steps = s.Steps
	for _, g := range a.groups {
		for _, p := range g.all {
			s.M, s.V = s.M[copy(p.of(g.m), s.M):], s.V[copy(p.of(g.v), s.V):]
		}
	}
	return nil
}
