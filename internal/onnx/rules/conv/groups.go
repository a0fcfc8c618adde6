package conv

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

var widenGroups = rewrite.Rule{
	Name:      "widen-groups",
	Doc:       "small groups of a Conv merge, with block-diagonal weights, until they fill whole blocks",
	Class:     rewrite.Hardware,
	Pattern:   rewrite.MustParse("(Conv ...)"),
	Args:      blocks,
	Promising: nativeBlock,
	When: func(m match) bool {
		c, ok := layerOf(m, m.Root())
		return ok && c.weight.Rank() == 4 && !c.depthwise() && c.mergeFactor(m.IntArg()) > 1
	},
	Build: func(m match, g *builder) value {
		c := rootLayer(m)
		return c.merged(c.mergeFactor(m.IntArg())).emit(g, c.x)
	},
	Example: func(s *build.Sketch) {
		groups := build.Pick[int64](s, 4, 8, 12)
		s.Output(randomConv(s, image(s, groups*build.Pick[int64](s, 2, 4, 6)), groups*build.Pick[int64](s, 2, 4, 8), groups))
	},
}

// maxMerge bounds the factor by which merging multiplies a layer's work.
const maxMerge = 16

// mergeFactor is the fewest groups that together fill whole blocks or are the
// whole layer, or 1 when that takes too many.
func (c layer) mergeFactor(block int64) int64 {
	for k := int64(1); k <= min(c.Group, maxMerge); k++ {
		if c.Group%k == 0 && (k == c.Group || k*c.weight.Dims[1]%block == 0 && k*c.outputs()/c.Group%block == 0) {
			return k
		}
	}
	return 1
}

// merged joins every k groups into one.
func (c layer) merged(k int64) layer {
	dims := slices.Clone(c.weight.Dims)
	dims[1] *= k
	wide := tensor.Zeros(c.weight.Type, dims...)
	filter, perGroup := tensor.Count(c.weight.Dims[1:]), c.outputs()/c.Group
	for o := range c.outputs() {
		wide.CopyFrom((o*k+o/perGroup%k)*filter, c.weight, o*filter, filter)
	}
	c.weight, c.Group = wide, c.Group/k
	return c
}
