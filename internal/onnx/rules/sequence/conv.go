package sequence

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// convTransposeAsConv pays because the runtime has blocked kernels and fusions for Conv alone.
var convTransposeAsConv = rewrite.Rule{
	Name:    "conv-transpose-as-conv",
	Doc:     "a ConvTranspose of stride 1 is a Conv with the mirrored kernel",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(ConvTranspose ?x ?w:const ?b?)"),
	When: func(m match) bool {
		_, ok := mirroredWindow(m)
		return ok
	},
	Build: func(m match, g *builder) value {
		window, _ := mirroredWindow(m)
		w := m.Const("w")
		in, out, taps := w.Dims[0]/window.Group, w.Dims[1], tensor.Count(window.Kernel)
		backwards := tensor.Span(0, taps)
		slices.Reverse(backwards)
		w = w.Reshape(window.Group, in, out, taps).Transpose(0, 2, 1, 3).Take(3, backwards).
			Reshape(append([]int64{window.Group * out, in}, window.Kernel...)...)
		return g.OpWith("Conv", window.Attrs(), m.Value("x"), g.Const(w), m.Value("b"))
	},
	Example: func(s *build.Sketch) {
		group, in, out := s.Int(1, 3), s.Int(1, 3), s.Int(1, 3)
		x, w := []int64{-1, group * in}, []int64{group * in, out}
		var dilations, before, after []int64
		for range s.Int(1, 3) {
			kernel, dilation := s.Int(1, 3), s.Int(1, 2)
			x, w, dilations = append(x, build.Pick[int64](s, -1, 9)), append(w, kernel), append(dilations, dilation)
			before, after = append(before, s.Int(0, (kernel-1)*dilation)), append(after, s.Int(0, (kernel-1)*dilation))
		}
		attrs := build.Attrs{graph.Int("group", group), graph.Ints("dilations", dilations...), graph.Ints("pads", append(before, after...)...)}
		s.Output(s.OpWith("ConvTranspose", attrs, s.Input(x...), s.Weight(w...), build.Pick(s, value{}, s.Weight(group*out))))
	},
}

// mirroredWindow returns the window of the Conv that equals the root.
func mirroredWindow(m match) (infer.Window, bool) {
	window, ok := infer.WindowOf(m.Root(), m.Info)
	if !ok || slices.Max(window.Strides) > 1 || m.Root().Attr("output_shape") != nil ||
		slices.ContainsFunc(m.Root().Ints("output_padding"), func(n int64) bool { return n != 0 }) {
		return window, false
	}
	window.Pads = slices.Clone(window.Pads)
	for i, pad := range window.Pads {
		window.Pads[i] = window.Extent(i%len(window.Kernel)) - 1 - pad
	}
	return window, slices.Min(window.Pads) >= 0
}

// foldUnfoldIntoConv undoes PyTorch's Unfold, which is exported as Gathers of single elements.
var foldUnfoldIntoConv = rewrite.Rule{
	Name:    "fold-unfold-into-conv",
	Doc:     "a pointwise Conv over shifted copies of a tensor's channels is a wider Conv over the tensor",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Conv ?x ?w:const ?b?)"),
	When: func(m match) bool {
		_, _, taps := unfolded(m)
		return taps != nil
	},
	Build: func(m match, g *builder) value {
		x, kernel, taps := unfolded(m)
		w := m.Const("w")
		wide := tensor.Zeros(w.Type, append([]int64{w.Dims[0], x.Shape[1].N}, kernel...)...)
		row := wide.Len() / int(w.Dims[0])
		for i := range w.Len() {
			at := i/len(taps)*row + int(taps[i%len(taps)])
			wide.SetFloat(at, wide.Float(at)+w.Float(i))
		}
		return g.Conv(x, g.Const(wide), m.Value("b"))
	},
	Example: func(s *build.Sketch) {
		batch, channels, height, width, kh, kw := s.Int(1, 2), s.Int(1, 4), s.Int(1, 4), s.Int(2, 6), s.Int(1, 3), s.Int(2, 3)
		windows := func(kernel, size int64) value {
			positions := tensor.Zeros(tensor.Int64, kernel, size)
			for i := range kernel * size {
				positions.SetInt(int(i), i/size+i%size)
			}
			return s.Const(positions)
		}
		x := s.Input(batch, channels, height+kh-1, width+kw-1)
		x = s.Gather(x, 2, windows(kh, height))
		if s.Coin() {
			x = s.Gather(x, 4, windows(kw, width))
		} else {
			var shifted []value
			for k := range kw {
				shifted = append(shifted, s.Slice(x, 4, k, k+width))
			}
			x = s.Reshape(s.Concat(4, shifted...), batch, channels, kh, height, kw, width)
		}
		x = s.Reshape(s.Transpose(x, 0, 1, 2, 4, 3, 5), batch, channels*kh*kw, height, width)
		s.Output(s.Conv(x, s.Weight(5, channels*kh*kw, 1, 1), build.Pick(s, value{}, s.Weight(5))))
	},
}

// unfolded finds the tensor whose windows the root's input lists as channels.
// For each of those channels, taps gives its place in a filter over that tensor.
func unfolded(m match) (source value, kernel, taps []int64) {
	x := m.Value("x")
	window, ok := infer.WindowOf(m.Root(), m.Info)
	if !ok || !traceable(x) || window.Group != 1 || slices.Max(window.Kernel) > 1 || slices.Max(window.Strides) > 1 || slices.Max(window.Pads) > 0 {
		return value{}, nil, nil
	}
	const maxChain = 32
	var chain []*graph.Node
	for source = x; len(chain) < maxChain && !m.Escapes(source); {
		nodes, from := copiedFromOne(m, source)
		if nodes == nil {
			break
		}
		if chain, source = append(chain, nodes...), from; source.Rank() != x.Rank() {
			continue
		}
		t := newTracer(m, chain)
		if origins := t.trace(x); len(t.sources) == 1 && t.isSource(source) {
			if kernel, taps = filterTaps(dimsOf(source), origins); taps != nil {
				for _, n := range chain {
					m.Claim(m.Output(n, 0))
				}
				return source, kernel, taps
			}
		}
	}
	return value{}, nil, nil
}

// copiedFromOne steps back from v over one copying node, or over a Concat of
// copies of one value, and returns those nodes and that value.
func copiedFromOne(m match, v value) (nodes []*graph.Node, from value) {
	nodes = []*graph.Node{m.Producer(v)}
	parts := copied(m, nodes[0])
	if len(parts) == 1 {
		return nodes, parts[0]
	}
	for _, part := range parts {
		sources := copied(m, m.Producer(part))
		if len(sources) != 1 || from.Present() && sources[0].Name != from.Name {
			return nil, value{}
		}
		nodes, from = append(nodes, m.Producer(part)), sources[0]
	}
	if !from.Present() {
		return nil, value{}
	}
	return nodes, from
}

// filterTaps checks that each channel of a tensor with these origins is one
// channel of a source of shape dims, shifted, and that they fill a whole filter.
func filterTaps(dims []int64, origins *tensor.Tensor) (kernel, taps []int64) {
	out := origins.Dims
	for axis := 2; axis < len(dims); axis++ {
		kernel = append(kernel, dims[axis]-out[axis]+1)
	}
	if dims[0] != out[0] || slices.Min(kernel) < 1 || slices.Max(kernel) == 1 || dims[1]*tensor.Count(kernel) != out[1] {
		return nil, nil
	}
	strides := tensor.Strides(dims)
	numbered := tensor.FromInts(origins.Type, tensor.Span(0, tensor.Count(dims)), dims...)
	corners := numbered.Strided(0, append([]int64{dims[1]}, kernel...), strides[1:]).Ints()
	for channel := range out[1] {
		got := origins.Slice(1, channel, channel+1)
		tap, found := slices.BinarySearch(corners, got.Int(0))
		if !found || !slices.Equal(got.Raw, numbered.Strided(corners[tap], got.Dims, strides).Raw) {
			return nil, nil
		}
		taps = append(taps, int64(tap))
	}
	return kernel, taps
}
