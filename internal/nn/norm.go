package nn

import (
	"fmt"
	"math"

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
	return x.normalize().affine(l.Gain, l.Bias)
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
	n := x.like(groupNormBack)
	n.madeBy(g, g.Gain)
	n.saved = n.tape.floats.take(n.rows * (n.cols + groupRows*channels))
	n.splitRows(groupNormForward)
	return Var{n}
}

// groupRows counts what a GroupNorm keeps for each channel of an image: the inverse
// of its group's deviation, and three values of scratch.
const groupRows = 4

// kept returns image i less its groups' means, and its groupRows.
func (g *GroupNorm) kept(n *node, i int) (centred, inverse, a, b, c []float32) {
	channels := g.Gain.Cols
	s := n.saved[i*(n.cols+groupRows*channels):]
	centred, s = s[:n.cols], s[n.cols:]
	return centred, s[:channels], s[channels : 2*channels], s[2*channels : 3*channels], s[3*channels : 4*channels]
}

// share replaces each channel's value by the sum over its group, times a factor.
func (g *GroupNorm) share(values []float32, factor float32) {
	for size := len(values) / g.Groups; len(values) > 0; values = values[size:] {
		group, sum := values[:size], float32(0)
		for _, v := range group {
			sum += v
		}
		for i := range group {
			group[i] = sum * factor
		}
	}
}

// groupNormForward sums by channel and then by group, so the image is never transposed.
func groupNormForward(n *node, lo, hi int) {
	g := n.layer.(*GroupNorm)
	perValue := float32(g.Groups) / float32(n.cols)
	for i := lo; i < hi; i++ {
		x := n.row(n.a.data, i)
		centred, inverse, a, _, _ := g.kept(n, i)
		kernel.ColSums(a, x, false)
		g.share(a, -perValue)
		kernel.AddRow(centred, x, a)
		kernel.ColDots(a, centred, centred, false)
		g.share(a, perValue)
		for c, variance := range a {
			inverse[c] = 1 / float32(math.Sqrt(float64(variance+NormEpsilon)))
			a[c] = inverse[c] * g.Gain.Data[c]
		}
		kernel.AffineRow(n.row(n.data, i), centred, a, g.Bias.Data)
	}
}

// groupNormBack is dx = r·(γ·dy − mean(γ·dy) − r²·z·mean(γ·dy·z)), for z = x − mean(x) and r = 1/deviation.
func groupNormBack(n *node) {
	g := n.layer.(*GroupNorm)
	half := n.rows * g.Gain.Cols
	n.sums = n.tape.floats.take(2 * half)
	n.splitRows(func(n *node, lo, hi int) {
		g := n.layer.(*GroupNorm)
		channels, perValue := g.Gain.Cols, float32(g.Groups)/float32(n.cols)
		for i := lo; i < hi; i++ {
			grad, dGain, dBias := n.row(n.grad, i), n.sums[i*channels:][:channels], n.sums[(n.rows+i)*channels:][:channels]
			centred, inverse, ofGrad, ofCentred, constant := g.kept(n, i)
			kernel.ColDots(dGain, grad, centred, false)
			kernel.ColSums(dBias, grad, false)
			for c, r := range inverse {
				dGain[c] *= r
				ofGrad[c] = r * g.Gain.Data[c]
				ofCentred[c], constant[c] = r*ofGrad[c]*dGain[c], ofGrad[c]*dBias[c]
			}
			g.share(ofCentred, -perValue)
			g.share(constant, -perValue)
			kernel.AffineRow(grad, grad, ofGrad, constant)
			kernel.MulRow(grad, centred, ofCentred, true)
		}
	})
	if n.trains {
		kernel.ColSums(g.Gain.Grad, n.sums[:half], true)
		kernel.ColSums(g.Bias.Grad, n.sums[half:], true)
	}
	if n.a.needs {
		passBack(n)
	}
}

// normalize standardizes each row.
func (v Var) normalize() Var {
	n := v.like(normalizeBack)
	n.saved = n.tape.floats.take(v.rows)
	n.splitRows(func(n *node, lo, hi int) {
		kernel.Normalize(n.span(n.data, lo, hi), n.saved[lo:hi], n.span(n.a.data, lo, hi), NormEpsilon)
	})
	return Var{n}
}

func normalizeBack(n *node) {
	n.splitRows(func(n *node, lo, hi int) {
		grad := n.span(n.grad, lo, hi)
		kernel.NormalizeGrad(grad, grad, n.span(n.data, lo, hi), n.saved[lo:hi], false)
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
