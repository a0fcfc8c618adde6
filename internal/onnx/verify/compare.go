package verify

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// ErrMismatch is matched by every error that says that a candidate does not
// behave as the original does. Other errors say that nothing could be told.
var ErrMismatch = errors.New("the models differ")

func mismatch(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrMismatch, fmt.Errorf(format, args...))
}

// limits gives the default tolerance for a type, as a share of a tensor's
// largest magnitude, and the absolute error below which nothing counts: kernels
// such as Sigmoid have one, which matters when a whole tensor is near zero.
func limits(typ tensor.Type) (tolerance, floor float64) {
	switch typ {
	case tensor.Float64:
		return 1e-6, 1e-12
	case tensor.Float16, tensor.BFloat16:
		return 1e-2, 1e-4
	default:
		return 1e-3, 5e-7
	}
}

// Difference is the largest difference among some tensors.
type Difference struct {
	// Relative is a share of the tensor's largest magnitude.
	Relative float64 `json:"relative"`
	Tensor   string  `json:"tensor,omitempty"`
	Input    string  `json:"input,omitempty"`
}

func (d *Difference) raise(to Difference) {
	if to.Relative > d.Relative {
		*d = to
	}
}

// gap is how two tensors differ.
type gap struct {
	// broken describes a difference that no tolerance covers.
	broken   string
	absolute float64
	scale    float64 // the largest finite magnitude in the original
}

func measure(want, got *tensor.Tensor) (g gap) {
	switch {
	case want.Type != got.Type || !slices.Equal(want.Dims, got.Dims):
		g.broken = fmt.Sprintf("was %s %s and is %s %s", want.Type, graph.FixedShape(want.Dims...), got.Type, graph.FixedShape(got.Dims...))
	case bytes.Equal(want.Raw, got.Raw) && slices.Equal(want.Strings, got.Strings):
	case !want.Type.IsFloat():
		g.broken = fmt.Sprintf("has other values, and %s values must be exact", want.Type)
	default:
		for i := range want.Len() {
			w, v := want.Float(i), got.Float(i)
			if finite(w) && finite(v) {
				if size := math.Abs(w); size > g.scale {
					g.scale = size
				}
				if off := math.Abs(w - v); off > g.absolute {
					g.absolute = off
				}
			} else if w != v && (!math.IsNaN(w) || !math.IsNaN(v)) {
				g.broken = "has NaN or infinity in other places"
			}
		}
	}
	return g
}

func finite(v float64) bool { return v-v == 0 }

// judge returns the relative difference, and what is wrong if anything is. A
// tolerance of zero means the default for the type.
func (g gap) judge(typ tensor.Type, tolerance float64) (relative float64, problem string) {
	usual, floor := limits(typ)
	if tolerance == 0 {
		tolerance = usual
	}
	switch {
	case g.broken != "":
		return 0, g.broken
	case g.absolute <= floor:
		return 0, ""
	case g.scale == 0:
		return 0, fmt.Sprintf("was all zeros and now reaches %.3g", g.absolute)
	}
	if relative = g.absolute / g.scale; relative > tolerance {
		problem = fmt.Sprintf("differs by %.3g of its largest value, and the tolerance is %g", relative, tolerance)
	}
	return relative, problem
}

// Outputs compares the results of one run of two models, and returns the largest
// difference or an error that matches ErrMismatch. A tolerance of zero means the
// default for each type. For a model that draws random numbers, compare the
// first runs of Seeded models.
func Outputs(want, got []ort.Output, tolerance float64) (largest Difference, err error) {
	if len(want) != len(got) {
		return largest, mismatch("there were %d outputs and are %d", len(want), len(got))
	}
	for i, w := range want {
		if w.Name != got[i].Name || w.Layout != got[i].Layout || len(w.Tensors) != len(got[i].Tensors) {
			return largest, mismatch("output %q changed its name, its place or its structure", w.Name)
		}
		for j, t := range w.Tensors {
			relative, problem := measure(t, got[i].Tensors[j]).judge(t.Type, tolerance)
			largest.raise(Difference{Relative: relative, Tensor: w.Name})
			if problem != "" {
				return largest, mismatch("output %q %s", w.Name, problem)
			}
		}
	}
	return largest, nil
}

func allFinite(outputs []ort.Output) bool {
	for _, o := range outputs {
		for _, t := range o.Tensors {
			if t.Type.IsFloat() && !t.Finite() {
				return false
			}
		}
	}
	return true
}
