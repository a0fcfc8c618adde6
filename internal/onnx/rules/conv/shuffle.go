package conv

import (
	"cmp"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// foldShuffle takes a region that only moves whole channels. Each convolution
// after it fetches the channels it needs straight from where they are computed,
// in any order, and reorders its weights to match.
var foldShuffle = rewrite.Rule{
	Name:      "fold-channel-shuffle",
	Doc:       "shuffles, splits and joins of channels fold into the weights of the convolutions after them",
	Class:     rewrite.Hardware,
	Pattern:   rewrite.MustParse("(Transpose ?x)"),
	Args:      blocks,
	Promising: nativeBlock,
	When: func(m match) bool {
		t, ok := newTracer(m)
		return ok && len(t.exits()) > 0
	},
	Build: func(m match, g *builder) value {
		t, _ := newTracer(m)
		for _, exit := range t.exits() {
			t.rebuild(g, exit)
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		half, height, width := s.Int(2, 12), s.Int(2, 6), s.Int(2, 6)
		x := sameConv(s, s.Input(build.Pick[int64](s, -1, 1, 2), 3, height, width), 2*half, 1)
		for range s.Int(1, 4) {
			parts := s.Split(x, 1, half, half)
			if s.Coin() {
				parts = []value{s.Slice(x, 1, 0, half), s.Slice(x, 1, half, build.End)}
			}
			x = s.Concat(1, parts[0], s.Op("Relu", sameConv(s, parts[1], half, 1)))
			x = s.Transpose(s.Reshape(x, 0, 2, half, height, width), 0, 2, 1, 3, 4)
			x = s.Reshape(x, 0, 2*half, height, width)
		}
		s.Output(sameConv(s, x, 2*half, build.Pick(s, 1, 2, 2*half)))
	},
}

// tracer follows channels through operators that move them.
type tracer struct {
	m match
	// like is a feature map with the batch, height and width of all that are traced.
	like value
	// origins lists the channels of the feature maps where tracing ended.
	origins []origin
	traced  map[string]*tensor.Tensor
	moved   map[string]bool
}

type origin struct {
	value
	channel int64
}

func newTracer(m match) (*tracer, bool) {
	before := m.Producer(m.Value("x"))
	if !before.Is("Reshape") {
		return nil, false
	}
	t := &tracer{m: m, like: m.Input(before, 0), traced: map[string]*tensor.Tensor{}, moved: map[string]bool{}}
	return t, featureMap(t.like) && t.trace(m.Result()) != nil && t.moved[m.Result().Name]
}

// batchAxes is 1 when the first axis must stay the batch, and 0 when a batch of one can go anywhere.
func (t *tracer) batchAxes() int {
	if t.like.Dim(0).Is(1) {
		return 0
	}
	return 1
}

// channelDims returns the axes of v between the batch and the pixels.
func (t *tracer) channelDims(v value) ([]int64, bool) {
	first := t.batchAxes()
	if first == 1 && !v.Dim(0).Same(t.like.Dim(0)) {
		return nil, false
	}
	pixels := infer.Count(t.like.Shape[2:])
	for end := v.Rank() - 1; end > first; end-- {
		if infer.Count(v.Shape[end:]).Same(pixels) && (v.Rank() != 4 || end <= 2 || !t.isMap(v)) {
			return v.Shape[first:end].Sizes()
		}
	}
	return nil, false
}

func (t *tracer) isMap(v value) bool {
	return featureMap(v) && v.Dim(0).Same(t.like.Dim(0)) && v.Shape[2:].Same(t.like.Shape[2:])
}

// trace returns, in the shape of v's channel axes, where in origins each
// channel comes from. It returns nil when v is not made of whole channels.
func (t *tracer) trace(v value) *tensor.Tensor {
	if known, ok := t.traced[v.Name]; ok {
		return known
	}
	var result *tensor.Tensor
	if dims, ok := t.channelDims(v); ok {
		if result = t.through(t.m.Producer(v), v, dims); result != nil && int64(result.Len()) == tensor.Count(dims) {
			result, t.moved[v.Name] = result.Reshape(dims...), true
		} else if result = nil; t.isMap(v) {
			first := int64(len(t.origins))
			for channel := range v.Dim(1).N {
				t.origins = append(t.origins, origin{v, channel})
			}
			result = tensor.FromInts(tensor.Int64, tensor.Span(first, int64(len(t.origins))), dims...)
		}
	}
	t.traced[v.Name] = result
	return result
}

func (t *tracer) through(n *graph.Node, v value, dims []int64) *tensor.Tensor {
	if !n.Is("Reshape", "Squeeze", "Unsqueeze", "Transpose", "Concat", "Split", "Slice", "Gather") {
		return nil
	}
	x := t.m.Input(n, 0)
	in := t.trace(x)
	if in == nil {
		return nil
	}
	axis, _ := infer.Axis(n.Int("axis", 0), x.Rank())
	var picks []int64
	switch n.Op {
	case "Transpose":
		return t.transpose(n, in)
	case "Concat":
		return t.concat(n, in, axis-t.batchAxes())
	case "Split":
		_, sizes, ok := infer.SplitSizes(n, t.m.Info)
		if !ok {
			return nil
		}
		index, start := slices.Index(n.Outputs, v.Name), int64(0)
		for _, size := range sizes[:index] {
			start += size
		}
		picks = tensor.Span(start, start+sizes[index])
	case "Slice":
		ranges, ok := infer.Slices(n, t.m.Info)
		if !ok || len(ranges) != 1 || !x.Dim(ranges[0].Axis).Known() {
			return nil
		}
		axis = ranges[0].Axis
		first, count := ranges[0].Clamp(x.Dim(axis).N)
		for i := range count {
			picks = append(picks, first+i*ranges[0].Step)
		}
	case "Gather":
		picks, _ = infer.Ints(t.m.Input(n, 1).Info)
	default:
		return in.Reshape(dims...)
	}
	axis -= t.batchAxes()
	if axis < 0 || axis >= in.Rank() || len(picks) == 0 || slices.Min(picks) < 0 || slices.Max(picks) >= in.Dims[axis] {
		return nil
	}
	return in.Take(axis, picks)
}

func (t *tracer) transpose(n *graph.Node, in *tensor.Tensor) *tensor.Tensor {
	perm, ok := infer.Perm(n, t.m.Info)
	if !ok {
		return nil
	}
	var inner []int64
	for i, p := range perm {
		if first := t.batchAxes(); i >= first && i < first+in.Rank() {
			inner = append(inner, p-int64(first))
		} else if p != int64(i) {
			return nil
		}
	}
	return in.Transpose(inner...)
}

func (t *tracer) concat(n *graph.Node, first *tensor.Tensor, axis int) *tensor.Tensor {
	var parts []*tensor.Tensor
	for _, v := range t.m.Inputs(n) {
		part := t.trace(v)
		if part == nil || part.Rank() != first.Rank() || axis < 0 || axis >= part.Rank() {
			return nil
		}
		parts = append(parts, part)
	}
	return tensor.Concat(axis, parts...)
}

// exits claims all that is moved on from the root, and lists the feature maps among it that other operators need.
func (t *tracer) exits() []value {
	var exits []value
	seen := map[string]bool{}
	for pending := []value{t.m.Result()}; len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		t.m.Claim(v)
		for _, user := range t.m.Users(v) {
			for i := range user.Outputs {
				if next := t.m.Output(user, i); !seen[next.Name] && t.moves(user) {
					seen[next.Name] = true
					pending = append(pending, next)
				}
			}
		}
		if t.isMap(v) && (t.m.Escapes(v) || slices.ContainsFunc(t.m.Users(v), func(n *graph.Node) bool { return !t.moves(n) })) {
			exits = append(exits, v)
		}
	}
	return exits
}

func (t *tracer) moves(n *graph.Node) bool {
	return !slices.ContainsFunc(n.Outputs, func(name string) bool { return t.trace(t.m.Named(name)) == nil || !t.moved[name] })
}

// rebuild gathers an exit's channels from their origins.
func (t *tracer) rebuild(g *builder, exit value) {
	from := t.trace(exit).Ints()
	layout := tensor.Span(0, int64(len(from)))
	slices.SortStableFunc(layout, func(a, b int64) int { return cmp.Compare(from[a], from[b]) })
	spare := roundUp(int64(len(from)), t.m.IntArg()) - int64(len(from))
	layout = append(slices.Repeat(layout[:1], int(spare)), layout...)

	var parts []value
	var picks []int64
	for i, channel := range layout {
		o := t.origins[from[channel]]
		picks = append(picks, o.channel)
		if i+1 == len(layout) || t.origins[from[layout[i+1]]].Name != o.Name {
			parts, picks = append(parts, pickChannels(g, o.value, picks)), nil
		}
	}
	gathered := laidOut{parts[0], layout}
	if len(parts) > 1 {
		gathered.value = g.Concat(1, parts...)
	}
	if !t.absorb(g, exit, gathered) {
		g.Replace(exit, gathered.arrange(g, tensor.Span(0, int64(len(from)))))
	}
}

// absorb makes the convolutions that read v read another layout of it, and
// reports whether nothing else needs v.
func (t *tracer) absorb(g *builder, v value, as laidOut) bool {
	absorbed := !t.m.Escapes(v)
	for _, user := range t.m.Users(v) {
		c, ok := layerOf(t.m, user)
		out := t.m.Output(user, 0)
		switch {
		case ok && c.dense():
			c.weight = c.weight.Take(1, firsts(as.layout))
			g.Replace(out, c.emit(g, as.value))
		case ok && c.depthwise():
			c.Group = int64(len(as.layout))
			next := laidOut{c.pickOutputs(as.layout).emit(g, as.value), as.layout}
			if !t.absorb(g, out, next) {
				g.Replace(out, next.arrange(g, tensor.Span(0, c.outputs())))
			}
		default:
			absorbed = absorbed && t.moved[v.Name] && t.moves(user)
		}
	}
	return absorbed
}
