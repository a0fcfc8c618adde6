package algebra

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxSiblings bounds the readers of one value that a merge looks through.
const maxSiblings = 64

// enlargeKernels is the variant of a merge that also takes layers with other kernel sizes.
const enlargeKernels = "enlarge"

// parallelConvs returns the root's layer and those on the same input that can join it.
func parallelConvs(m match) (layers []layer, outputs []value) {
	root, ok := layerOf(m, m.Root())
	if !ok || root.window.Group != 1 {
		return nil, nil
	}
	users := m.Users(root.x)
	enlarges := false
	for _, n := range users[:min(len(users), maxSiblings)] {
		l, ok := layerOf(m, n)
		if !ok || l.x.Name != root.x.Name || m.Arg != enlargeKernels && l.taps() != root.taps() {
			continue
		}
		if _, ok := l.enlarged(root.window); ok {
			layers, outputs = append(layers, l), append(outputs, m.Output(n, 0))
			enlarges = enlarges || l.taps() != root.taps()
		}
	}
	if len(layers) < 2 || enlarges != (m.Arg == enlargeKernels) {
		return nil, nil
	}
	return layers, outputs
}

var mergeParallelConvs = rule{
	Name:    "merge-parallel-convs",
	Doc:     "Convs of one input => one Conv with all their filters, then Split; smaller kernels may be enlarged with zeros",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Conv _ ?w:const ...)"),
	Args:    []string{"alike", enlargeKernels},
	When: func(m match) bool {
		layers, outputs := parallelConvs(m)
		m.Claim(outputs...)
		return layers != nil
	},
	Promising: func(m match) bool { layers, _ := parallelConvs(m); return stackingSaves(layers) },
	Build: func(m match, g *builder) value {
		layers, outputs := parallelConvs(m)
		joined, _ := stacked(layers)
		act, outputs := sharedActivation(m, outputs)
		for i, part := range g.Split(act.apply(g, joined.write(g)), 1, mapped(layers, layer.filters)...) {
			g.Replace(outputs[i], part)
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		x, stride, act := anyImage(s, s.Int(1, 5)), s.Int(1, 2), anyActivation(s)
		for range s.Int(2, 4) {
			y := anyConv(s, x, s.Int(1, 5), anyKernel(s), stride, 1)
			if s.Int(0, 4) > 0 {
				y = act(y)
			}
			s.Output(y)
		}
	},
}

func joinsChannels(m match, n *graph.Node) bool {
	axis, ok := infer.Axis(n.Int("axis", 0), m.Output(n, 0).Rank())
	return ok && axis == 1
}

// joinedConvs reads the inputs of the root as layers under one activation.
func joinedConvs(m match) (layers []layer, act activation, ok bool) {
	for i, v := range m.Inputs(m.Root()) {
		sum, a := activated(m, v)
		if i == 0 {
			act = a
		}
		l, ok := layerOf(m, m.Producer(sum))
		if !ok || m.Only(v) == nil || !a.same(act) {
			return nil, act, false
		}
		layers = append(layers, l)
	}
	return layers, act, len(layers) > 1
}

var concatOfConvs = rule{
	Name:    "concat-of-convs",
	Doc:     "Concat(f(Conv(x, a)), f(Conv(x, b))) => f(Conv(x, [a; b])), with the smaller kernel enlarged",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Concat ...)"),
	When: func(m match) bool {
		layers, _, ok := joinedConvs(m)
		if ok = ok && joinsChannels(m, m.Root()); ok {
			_, ok = stacked(layers)
		}
		return ok
	},
	Promising: func(m match) bool {
		layers, _, _ := joinedConvs(m)
		return stackingSaves(layers) || allEqual(mapped(layers, layer.taps), layers[0].taps())
	},
	Build: func(m match, g *builder) value {
		layers, act, _ := joinedConvs(m)
		joined, _ := stacked(layers)
		return act.apply(g, joined.write(g))
	},
	Example: func(s *build.Sketch) {
		x, stride, act := anyImage(s, s.Int(1, 5)), s.Int(1, 2), anyActivation(s)
		s.Output(s.Concat(1, mapped(tensor.Span(0, s.Int(2, 3)), func(int64) value {
			return act(anyConv(s, x, s.Int(1, 5), anyKernel(s), stride, 1))
		})...))
	},
}

var sumOfConvs = rewrite.MustParse("(Add|Sum (Conv ...) (Conv ...))")

// addends returns the two layers that the root adds, on one window.
func addends(m match) (a, b layer, ok bool) {
	layers, _, ok := joinedConvs(m)
	if ok {
		layers, ok = aligned(layers)
	}
	if !ok {
		return a, b, false
	}
	return layers[0], layers[1], layers[0].filters() == layers[1].filters()
}

var addConvWeights = rule{
	Name:    "add-conv-weights",
	Doc:     "Conv(x, a) + Conv(x, b) => Conv(x, a + b), with the smaller kernel enlarged",
	Class:   rewrite.Portable,
	Pattern: sumOfConvs,
	When:    func(m match) bool { a, b, ok := addends(m); return ok && a.x.Name == b.x.Name },
	Build: func(m match, g *builder) value {
		a, b, _ := addends(m)
		a.weight, a.bias = plus(a.weight, b.weight), plus(a.bias, b.bias)
		return a.write(g)
	},
	Example: func(s *build.Sketch) {
		group, stride := s.Int(1, 3), s.Int(1, 2)
		x, filters := anyImage(s, group*s.Int(1, 3)), group*s.Int(1, 3)
		s.Output(s.Op("Add", anyConv(s, x, filters, anyKernel(s), stride, group), anyConv(s, x, filters, anyKernel(s), stride, group)))
	},
}

var addOfConvs = rule{
	Name:    "add-of-convs",
	Doc:     "Conv(x, a) + Conv(y, b) => Conv(Concat(x, y), [a b])",
	Class:   rewrite.Hardware,
	Pattern: sumOfConvs,
	When: func(m match) bool {
		a, b, ok := addends(m)
		return ok && a.window.Group == 1 && a.x.Rank() > 2 && a.x.Rank() == b.x.Rank() &&
			a.x.Dim(0).Same(b.x.Dim(0)) && a.x.Shape[2:].Same(b.x.Shape[2:])
	},
	// ORT adds inside the second Conv, so the copy pays only when it is much smaller than the sum.
	Promising: func(m match) bool {
		layers, _, _ := joinedConvs(m)
		a, b := layers[0], layers[1]
		return a.x.Name != b.x.Name && a.taps() == b.taps() && 4*(a.weight.Dims[1]+b.weight.Dims[1]) <= a.filters()
	},
	Build: func(m match, g *builder) value {
		a, b, _ := addends(m)
		return layer{g.Concat(1, a.x, b.x), tensor.Concat(1, a.weight, b.weight), plus(a.bias, b.bias), a.window}.write(g)
	},
	Example: func(s *build.Sketch) {
		filters, stride := s.Int(1, 5), s.Int(1, 2)
		branch := func() value { return anyConv(s, s.Input(-1, s.Int(1, 4), -1, 8), filters, anyKernel(s), stride, 1) }
		s.Output(s.Op("Add", branch(), branch()))
	},
}

// channelCounts returns the size of the second axis of each value.
func channelCounts(values []value) ([]int64, bool) {
	counts, ok := graph.Shape(mapped(values, func(v value) graph.Dim { return v.Dim(1) })).Sizes()
	return counts, ok && len(counts) > 1 && slices.Min(counts) > 0
}

var convOfConcat = rule{
	Name:    "conv-of-concat",
	Doc:     "Conv(Concat(x, y), [a b]) => Conv(x, a) + Conv(y, b), which copies nothing",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Conv (Concat:concat ...) ?w:const ...)"),
	When: func(m match) bool {
		l, ok := layerOf(m, m.Root())
		_, known := channelCounts(m.Inputs(m.Node("concat")))
		return ok && known && l.window.Group == 1 && joinsChannels(m, m.Node("concat"))
	},
	// Each further Conv passes over the output once more, which must cost less than the copy did.
	Promising: func(m match) bool {
		w, parts := m.Const("w"), int64(len(m.Node("concat").Inputs))
		return w.Rank() == 4 && (parts-1)*w.Dims[0] <= w.Dims[1] && atLeast(m.Input(m.Root(), 0), worthAPass)
	},
	Build: func(m match, g *builder) value {
		whole, _ := layerOf(m, m.Root())
		var terms []value
		start, bias := int64(0), whole.bias
		for _, x := range m.Inputs(m.Node("concat")) {
			end := start + x.Dim(1).N
			terms = append(terms, layer{x, whole.weight.Slice(1, start, end), bias, whole.window}.write(g))
			start, bias = end, nil
		}
		return chain(g, "Add", terms)
	},
	Example: func(s *build.Sketch) {
		parts := mapped(tensor.Span(0, s.Int(2, 4)), func(int64) value { return s.Input(-1, s.Int(1, 9), -1, 8) })
		s.Output(anyConv(s, s.Concat(1, parts...), s.Int(1, 9), anyKernel(s), s.Int(1, 2), 1))
	},
}

// splitConv keeps the parts in ORT's blocked layout, which a Split leaves.
var splitConv = rule{
	Name:    "split-conv",
	Doc:     "Split(f(Conv(x, [a; b]))) => f(Conv(x, a)), f(Conv(x, b))",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Split ?whole ...)"),
	When: func(m match) bool {
		sum, _ := activated(m, m.Value("whole"))
		l, isLayer := layerOf(m, m.Producer(sum))
		axis, sizes, ok := infer.SplitSizes(m.Root(), m.Info)
		return isLayer && ok && axis == 1 && slices.Min(sizes) > 0 && l.window.Group == 1
	},
	Promising: func(m match) bool {
		_, sizes, _ := infer.SplitSizes(m.Root(), m.Info)
		// Any other reader of the whole needs the parts joined again, which only a Concat does for free.
		rejoined := slices.ContainsFunc(m.Users(m.Value("whole")), func(n *graph.Node) bool { return !n.Is("Split", "Concat", "Shape") })
		unaligned := slices.ContainsFunc(sizes, func(n int64) bool { return n%narrowestBlock != 0 })
		return m.Result().Rank() == 4 && largeResult(m) && !rejoined && !unaligned
	},
	Build: func(m match, g *builder) value {
		sum, act := activated(m, m.Value("whole"))
		whole, _ := layerOf(m, m.Producer(sum))
		_, sizes, _ := infer.SplitSizes(m.Root(), m.Info)
		start, parts := int64(0), make([]value, len(sizes))
		for i, size := range sizes {
			part := layer{whole.x, whole.weight.Slice(0, start, start+size), whole.bias.Slice(0, start, start+size), whole.window}
			parts[i] = act.apply(g, part.write(g))
			g.Replace(m.Output(m.Root(), i), parts[i])
			start += size
		}
		g.Replace(m.Value("whole"), g.Concat(1, parts...))
		return value{}
	},
	Example: func(s *build.Sketch) {
		a, b := s.Int(1, 9), s.Int(1, 9)
		y := anyConv(s, anyImage(s, s.Int(1, 5)), a+b, anyKernel(s), s.Int(1, 2), 1)
		y = build.Pick(s, func() value { return y }, func() value { return anyActivation(s)(y) },
			func() value { return either(s, "Mul", y, s.Op("Sigmoid", y)) })()
		parts := s.Split(y, 1, a, b)
		if s.Coin() {
			parts = []value{s.Concat(1, y, s.Op("Neg", parts[1]))}
		}
		s.Output(parts...)
	},
}
