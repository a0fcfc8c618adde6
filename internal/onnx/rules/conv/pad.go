package conv

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// padChannels fills up the channels of a whole region. The extra channels
// repeat real ones, so they are finite wherever those are, whatever operators
// lie between; the convolutions that read them give them zero weights.
var padChannels = rewrite.Rule{
	Name:      "pad-channels",
	Doc:       "every tensor in a region of convolutions gets whole blocks of channels",
	Class:     rewrite.Hardware,
	Pattern:   rewrite.MustParse("(Conv ...)"),
	Args:      blocks,
	Promising: nativeBlock,
	When: func(m match) bool {
		// A convolution that only writes odd channels is padded by the runtime itself.
		r := raggedRegion(m)
		return slices.ContainsFunc(r.nodes, func(n *graph.Node) bool {
			c, ok := layerOf(m, n)
			return ok && c.inputs()%m.IntArg() != 0 && (!c.dense() || r.member[m.Producer(c.x)])
		})
	},
	Build: func(m match, g *builder) value {
		p := padder{m: m, g: g, block: m.IntArg(), region: raggedRegion(m), padded: map[string]laidOut{}}
		for _, n := range p.nodes {
			old := m.Output(n, 0)
			out := p.rewrite(n)
			if int64(len(out.layout)) == old.Dim(1).N {
				g.Replace(old, out.value)
				continue
			}
			p.padded[old.Name] = out
			if p.leaves(m, old) {
				g.Replace(old, out.arrange(g, tensor.Span(0, old.Dim(1).N)))
			}
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		width := build.Pick[int64](s, 3, 10, 12, 18, 20, 28)
		x := s.Op("Relu", randomConv(s, image(s, s.Int(1, 9)), width, 1))
		y := sameConv(s, x, width, build.Pick(s, width, width, divisor(width)))
		gate := s.Op("Sigmoid", sameConv(s, sameConv(s, s.Op("GlobalAveragePool", y), s.Int(1, 5), 1), width, 1))
		y = s.Op("Add", s.Op("Mul", y, gate), s.Op("Mul", x, s.Weight(width, 1, 1)))
		if s.Coin() {
			y = s.Op("Log", s.Op("Add", s.Op("Abs", y), s.Op("Exp", s.Op("Tanh", x))))
			s.Output(y)
		}
		if s.Coin() {
			y = s.Concat(1, y, sameConv(s, x, s.Int(1, 16), 1))
			y = s.Op("Add", batchNorm(s, y), sameConv(s, x, y.Dim(1).N, 1))
		}
		s.Output(sameConv(s, y, s.Int(1, 16), 1))
	},
}

func featureMap(v value) bool { return v.Rank() == 4 && v.Dim(1).Known() && v.Dim(1).N > 0 }

func raggedRegion(m match) region {
	ragged := func(v value) bool { return featureMap(v) && v.Dim(1).N%m.IntArg() != 0 }
	return grow(m, ragged, func(n *graph.Node) bool {
		out := m.Output(n, 0)
		if !featureMap(out) || !out.Type.IsFloat() {
			return false
		}
		if c, ok := layerOf(m, n); ok {
			spare := roundUp(c.inputs(), m.IntArg()) - c.inputs()
			return featureMap(c.x) && (ragged(c.x) || ragged(out)) &&
				(c.dense() || c.inputs() == c.outputs() && spare%c.weight.Dims[1] == 0)
		}
		return keepsChannels(m, n)
	})
}

// keepsChannels reports whether each output channel of a node depends on one
// channel of each input, in a way that padder knows.
func keepsChannels(m match, n *graph.Node) bool {
	inputs, out := m.Inputs(n), m.Output(n, 0)
	same := func(v value) bool { return featureMap(v) && v.Dim(1) == out.Dim(1) && v.Const == nil }
	switch {
	case n.Is("Concat"):
		axis, _ := infer.Axis(n.Int("axis", 0), 4)
		return axis == 1 && !slices.ContainsFunc(inputs, func(v value) bool { return !featureMap(v) })
	case infer.IsElementwise(n):
		return slices.ContainsFunc(inputs, same) && !slices.ContainsFunc(inputs, func(v value) bool {
			return v.Present() && !same(v) && v.Const == nil && !spreads(v)
		})
	case len(inputs) == 0 || !same(inputs[0]):
		return false
	case n.Is("BatchNormalization", "InstanceNormalization"):
		return !slices.ContainsFunc(inputs[1:], func(v value) bool { return v.Const == nil || v.Rank() != 1 })
	case n.Is("ReduceMean", "ReduceMax"):
		axes, ok := infer.Axes(n, m.Info)
		return ok && !slices.Contains(axes, 1)
	case n.Is("Pad"):
		pads, ok := infer.Pads(n, m.Info)
		return ok && pads[1] == 0 && pads[5] == 0
	case n.Is("Resize", "Upsample"):
		return spatialResize(m, n)
	default:
		return n.Is("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
	}
}

// spreads reports whether an operand broadcasts over the channels of a feature map.
func spreads(v value) bool { return v.Rank() >= 0 && (v.Rank() < 3 || v.Dim(-3).Is(1)) }

// spatialResize reports whether a Resize scales only the axes after the channels, by constants.
func spatialResize(m match, n *graph.Node) bool {
	scales := m.Input(n, 2).Const
	if m.Opset() < 11 {
		scales = m.Input(n, 1).Const
	}
	return scales != nil && scales.Len() > 2 && scales.Float(0) == 1 && scales.Float(1) == 1 && n.Attr("axes") == nil &&
		n.Str("coordinate_transformation_mode", "") != "tf_crop_and_resize" &&
		n.Str("coordinate_transformation_mode", "") != "tf_half_pixel_for_nn"
}

// laidOut is a feature map whose channel i holds channel layout[i] of another.
type laidOut struct {
	value
	layout []int64
}

// filled lists n channels, and then the first ones again up to a whole block.
func filled(n, block int64) []int64 {
	layout := tensor.Span(0, roundUp(n, block))
	for i := range layout {
		layout[i] %= n
	}
	return layout
}

// firsts is a layout with -1 for each repeat of a channel.
func firsts(layout []int64) []int64 {
	seen := map[int64]bool{}
	out := slices.Clone(layout)
	for i, channel := range layout {
		if seen[channel] {
			out[i] = -1
		}
		seen[channel] = true
	}
	return out
}

// arrange returns the feature map in another layout.
func (v laidOut) arrange(g *builder, layout []int64) value {
	if slices.Equal(layout, v.layout) {
		return v.value
	}
	position := map[int64]int64{}
	for i, channel := range firsts(v.layout) {
		position[channel] = int64(i)
	}
	picks := make([]int64, len(layout))
	for i, channel := range layout {
		picks[i] = position[channel]
	}
	return pickChannels(g, v.value, picks)
}

func pickChannels(g *builder, x value, picks []int64) value {
	count := int64(len(picks))
	switch {
	case !slices.Equal(picks, tensor.Span(picks[0], picks[0]+count)):
		return g.Gather(x, 1, g.Ints(picks...))
	case x.Dim(1).Is(count):
		return x
	default:
		return g.Slice(x, 1, picks[0], picks[0]+count)
	}
}

type padder struct {
	region
	m      match
	g      *builder
	block  int64
	padded map[string]laidOut
}

// current returns a value as the region has it so far.
func (p *padder) current(v value) laidOut {
	if known, ok := p.padded[v.Name]; ok {
		return known
	}
	return laidOut{v, tensor.Span(0, v.Dim(1).N)}
}

// whole returns a value with whole blocks, at the cost of a copy if it comes from outside.
func (p *padder) whole(v value) laidOut {
	if _, ok := p.padded[v.Name]; !ok && v.Dim(1).N%p.block != 0 {
		layout := filled(v.Dim(1).N, p.block)
		p.padded[v.Name] = laidOut{p.current(v).arrange(p.g, layout), layout}
	}
	return p.current(v)
}

func (p *padder) rewrite(n *graph.Node) laidOut {
	inputs, out := p.m.Inputs(n), p.m.Output(n, 0)
	if c, ok := layerOf(p.m, n); ok {
		return p.conv(c, out)
	}
	if n.Is("Concat") {
		var layout []int64
		offset := int64(0)
		for i, v := range inputs {
			part := p.whole(v)
			for _, channel := range part.layout {
				layout = append(layout, offset+channel)
			}
			offset += v.Dim(1).N
			inputs[i] = part.value
		}
		return laidOut{p.g.Concat(1, inputs...), layout}
	}

	channels := out.Dim(1)
	lead := slices.IndexFunc(inputs, func(v value) bool { return featureMap(v) && v.Dim(1) == channels && v.Const == nil })
	layout := p.whole(inputs[lead]).layout
	for i, v := range inputs {
		switch {
		case v.Const == nil && featureMap(v) && v.Dim(1) == channels:
			inputs[i] = p.current(v).arrange(p.g, layout)
		case v.Const == nil && featureMap(v):
			inputs[i] = p.current(v).arrange(p.g, []int64{0})
		case n.Is("BatchNormalization", "InstanceNormalization"):
			inputs[i] = p.g.Const(v.Const.Take(0, layout))
		case v.Const != nil && !spreads(v):
			inputs[i] = p.g.Const(v.Const.Take(v.Rank()-3, layout))
		}
	}
	return laidOut{p.g.Like(n, inputs...), layout}
}

func (p *padder) conv(c layer, out value) laidOut {
	layout := filled(c.outputs(), p.block)
	switch {
	case c.dense():
		x := p.current(c.x)
		if c.inputs() > p.block {
			x = p.whole(c.x)
		}
		if !slices.ContainsFunc(p.m.Users(out), func(n *graph.Node) bool { return p.member[n] }) {
			layout = layout[:c.outputs()]
		}
		c.weight = c.weight.Take(1, firsts(x.layout))
		return laidOut{c.pickOutputs(layout).emit(p.g, x.value), layout}
	case c.depthwise():
		x := p.whole(c.x)
		c.Group = int64(len(x.layout))
		return laidOut{c.pickOutputs(x.layout).emit(p.g, x.value), x.layout}
	default:
		c.Group = int64(len(layout)) / c.weight.Dims[1]
		c = c.pickOutputs(layout)
		return laidOut{c.merged(c.mergeFactor(p.block)).emit(p.g, p.current(c.x).arrange(p.g, layout)), layout}
	}
}
