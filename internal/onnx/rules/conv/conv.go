// Package conv holds the rules that reshape convolutions, and the regions
// around them, so that ONNX Runtime's fast kernels apply.
//
// On x86 the runtime keeps 2-D float convolutions in a blocked channel layout.
// It needs channel counts that fill whole blocks, pays for a reorder at every
// operator that cannot stay in that layout, and reaches its peak only with four
// blocks of output channels in each group.
package conv

import (
	"slices"
	"strconv"

	"github.com/klauspost/cpuid/v2"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Rules lists the rules of the package.
var Rules = []rewrite.Rule{
	padChannels, foldShuffle, widenGroups, pixelsAsChannels, liftTo2D, winograd, subPixel, foldUpsample,
	scaleIntoNext, affineAsDepthwise, upsampleGate, residualGate, poolFirst, resizeLast, compose,
}

type (
	match   = rewrite.Match
	builder = rewrite.Builder
	value   = rewrite.Value
)

// blocks lists the channel blocks of the runtime's builds, as rule arguments.
var blocks = []string{"8", "16"}

// block is the channel block on this processor: 8 with AVX2, 16 with AVX-512 or NEON.
func block() int64 {
	if cpuid.CPU.Has(cpuid.SSE2) && !cpuid.CPU.Has(cpuid.AVX512F) {
		return 8
	}
	return 16
}

// InBlocks gives a rule's argument as a number of this processor's blocks, if it counts channels.
// What has been learned about a move then carries over to a processor with other blocks.
func InBlocks(rule, arg string) (float64, bool) {
	channels, err := strconv.Atoi(arg)
	counts := slices.Contains([]string{padChannels.Name, foldShuffle.Name, widenGroups.Name, pixelsAsChannels.Name}, rule)
	return float64(channels) / float64(block()), counts && err == nil
}

// Block is the channel block on this processor.
func Block() int64 { return block() }

func nativeBlock(m match) bool { return m.IntArg() == block() }

func ceilDiv(n, d int64) int64 { return (n + d - 1) / d }

func roundUp(n, to int64) int64 { return ceilDiv(n, to) * to }

// layer is a Conv whose weights and window are known.
type layer struct {
	infer.Window
	x            value
	weight, bias *tensor.Tensor // bias may be nil
}

func layerOf(m match, n *graph.Node) (layer, bool) {
	if !n.Is("Conv") {
		return layer{}, false
	}
	c := layer{x: m.Input(n, 0), weight: m.Input(n, 1).Const, bias: m.Input(n, 2).Const}
	if c.weight == nil || c.bias == nil && n.Input(2) != "" || c.weight.Rank() < 3 || c.weight.Len() == 0 ||
		c.weight.Type != tensor.Float32 && c.weight.Type != tensor.Float16 {
		return layer{}, false
	}
	var ok bool
	c.Window, ok = infer.WindowOf(n, m.Info)
	return c, ok && c.outputs()%c.Group == 0
}

// rootLayer is layerOf for a root that When has accepted.
func rootLayer(m match) layer {
	c, _ := layerOf(m, m.Root())
	return c
}

func (c layer) inputs() int64  { return c.weight.Dims[1] * c.Group }
func (c layer) outputs() int64 { return c.weight.Dims[0] }
func (c layer) dense() bool    { return c.Group == 1 }
func (c layer) padded() bool   { return !all(c.Pads, 0) }

func (c layer) depthwise() bool {
	return c.Group > 1 && c.weight.Dims[1] == 1 && c.outputs() == c.Group
}

// pointwise reports whether each output pixel depends on the same input pixel alone.
func (c layer) pointwise() bool { return all(c.Kernel, 1) && all(c.Strides, 1) && !c.padded() }

func all(values []int64, want int64) bool {
	return !slices.ContainsFunc(values, func(v int64) bool { return v != want })
}

// pickOutputs gives the layer the listed output channels.
func (c layer) pickOutputs(channels []int64) layer {
	c.weight = c.weight.Take(0, channels)
	if c.bias != nil {
		c.bias = c.bias.Take(0, channels)
	}
	return c
}

func (c layer) emit(g *builder, x value) value {
	c.Kernel = c.weight.Dims[2:]
	return g.OpWith("Conv", c.Attrs(), x, g.Const(c.weight), g.Const(c.bias))
}

// perChannel returns one number for each channel of x, when broadcasting the
// constant against x varies along no other axis and adds none.
func perChannel(constant *tensor.Tensor, x value) ([]float64, bool) {
	channels := x.Dim(1)
	if constant == nil || !channels.Known() || constant.Rank() > x.Rank() || !constant.Finite() {
		return nil, false
	}
	if constant.Len() == 1 {
		return slices.Repeat(constant.Floats(), int(channels.N)), true
	}
	axis := 1 - (x.Rank() - constant.Rank())
	if axis < 0 || constant.Dims[axis] != channels.N || int64(constant.Len()) != channels.N {
		return nil, false
	}
	return constant.Floats(), true
}
