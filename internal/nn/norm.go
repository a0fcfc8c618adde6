package nn

import (
	"fmt"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// NormEpsilon is added to the variance in [LayerNorm] and [GroupNorm].
const NormEpsilon = 1e-5

// LayerNorm gives each row mean 0 and variance 1, then a gain and a bias for
// each column (Ba et al. 2016).
type LayerNorm struct{ Gain, Bias *Param }

// NewLayerNorm adds name.weight and name.bias to ps.
func NewLayerNorm(ps *Params, name string, dim int) *LayerNorm {
	return &LayerNorm{Gain: ps.New(name+".weight", 1, dim, Constant(1)), Bias: ps.New(name+".bias", 1, dim, nil)}
}

// Forward normalizes every row of x.
func (l *LayerNorm) Forward(x Var) Var {
	x.requireCols(l.Gain.Name, l.Gain.Cols)
	return x.normalize(1).affine(l.Gain, l.Bias)
}

// GroupNorm normalizes each group of neighbouring channels over all pixels of
// an image, then gives each channel a gain and a bias (Wu and He 2018).
type GroupNorm struct {
	Gain, Bias *Param
	Groups     int
}

// NewGroupNorm adds name.weight and name.bias to ps.
func NewGroupNorm(ps *Params, name string, groups, channels int) *GroupNorm {
	if groups < 1 || channels < 1 || channels%groups != 0 {
		panic(fmt.Sprintf("nn: %s cannot split %d channels into %d groups", name, channels, groups))
	}
	l := NewLayerNorm(ps, name, channels)
	return &GroupNorm{Gain: l.Gain, Bias: l.Bias, Groups: groups}
}

// Forward normalizes every row of x, an image with its channels last.
func (g *GroupNorm) Forward(x Var) Var {
	channels := g.Gain.Cols
	x.require(x.cols%channels == 0, g.Gain.Name, "whole pixels")
	pixels := x.cols / channels
	// With channels first, a group's values are consecutive.
	return x.transposeBlocks(pixels, channels).normalize(g.Groups).transposeBlocks(channels, pixels).affine(g.Gain, g.Bias)
}

// normalize cuts each row into equal groups and standardizes them.
func (v Var) normalize(groups int) Var {
	n := v.like(normalizeBack)
	n.i, n.saved = groups, n.tape.floats.take(v.rows*groups)
	n.splitRows(func(n *node, lo, hi int) {
		kernel.Normalize(n.span(n.data, lo, hi), n.saved[lo*n.i:hi*n.i], n.span(n.a.data, lo, hi), NormEpsilon)
	})
	return Var{n}
}

func normalizeBack(n *node) {
	n.splitRows(func(n *node, lo, hi int) {
		grad := n.span(n.grad, lo, hi)
		kernel.NormalizeGrad(grad, grad, n.span(n.data, lo, hi), n.saved[lo*n.i:hi*n.i], false)
	})
	passBack(n)
}

// affine returns v*gain + bias, with both repeated along v's values.
func (v Var) affine(gain, bias *Param) Var {
	b, c := v.tape.Use(gain), v.tape.Use(bias)
	n := v.like(affineBack)
	n.b, n.c = n.also(b.node), n.also(c.node)
	n.splitRows(func(n *node, lo, hi int) {
		kernel.AffineRow(n.span(n.data, lo, hi), n.span(n.a.data, lo, hi), n.b.data, n.c.data)
	})
	return Var{n}
}

func affineBack(n *node) {
	half := n.bands() * n.b.cols
	n.sums = n.tape.floats.take(2 * half)
	n.splitRows(func(n *node, lo, hi int) {
		for band := n.band(); lo < hi; lo += band {
			end := min(lo+band, hi)
			grad := n.span(n.grad, lo, end)
			if n.b.needs {
				kernel.ColDots(n.b.row(n.sums, lo/band), grad, n.span(n.a.data, lo, end), false)
				kernel.ColSums(n.b.row(n.sums, n.bands()+lo/band), grad, false)
			}
			kernel.MulRow(grad, grad, n.b.data, false)
		}
	})
	if n.b.needs {
		kernel.ColSums(n.b.grad, n.sums[:half], true)
		kernel.ColSums(n.c.grad, n.sums[half:], true)
	}
	if n.a.needs {
		passBack(n)
	}
}
