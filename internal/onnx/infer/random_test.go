package infer_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

var trials = flag.Uint64("trials", 40, "random models for each family of operators")

// trial is a random small model. Its data are all constants, or all inputs with some symbolic sizes.
type trial struct {
	*build.Sketch
	constant bool
	feed     ort.Feed
}

func newTrial(f family, seed uint64) *trial {
	s := &trial{Sketch: build.NewSketch(0, seed), constant: seed%2 == 0, feed: ort.Feed{}}
	s.Opset = s.Int(f.since, 21)
	f.build(s)
	return s
}

func (s *trial) data(typ tensor.Type, dims ...int64) build.Value {
	t := s.Uniform(typ, -9, 9, dims...)
	if typ == tensor.Bool {
		t = s.Uniform(tensor.Int8, 0, 2, dims...)
		t.Type = typ
	}
	if s.constant {
		return s.Const(t)
	}
	name, shape := s.Fresh("x"), graph.FixedShape(dims...)
	for axis, size := range dims {
		if s.Coin() {
			shape[axis] = graph.Symbol(fmt.Sprint(build.Pick(s.Sketch, "a", "b"), size))
		}
	}
	s.feed[name] = t
	return s.NamedInput(name, typ, shape)
}

func (s *trial) floats(dims ...int64) build.Value { return s.data(tensor.Float32, dims...) }

func (s *trial) list(count int, low, high int64) []int64 {
	values := make([]int64, count)
	for i := range values {
		values[i] = s.Int(low, high)
	}
	return values
}

// dims draws a shape of at least this rank, which is sometimes empty.
func (s *trial) dims(rank int64) []int64 {
	return s.list(int(s.Int(rank, 4)), min(s.Int(0, 5), 1), 4)
}

func (s *trial) axis(rank int) int64 {
	if s.Opset < 11 {
		return s.Int(0, int64(rank)-1)
	}
	return s.Int(-int64(rank), int64(rank)-1)
}

func (s *trial) perm(rank int) (perm []int64) {
	for _, axis := range s.Rand.Perm(rank) {
		perm = append(perm, int64(axis))
	}
	return perm
}

func (s *trial) axes(rank int) []int64 {
	axes := s.perm(rank)[:s.Int(1, int64(rank))]
	if s.Opset >= 11 && s.Coin() {
		axes[0] -= int64(rank)
	}
	return axes
}

// partner draws a shape that broadcasts to dims.
func (s *trial) partner(dims []int64) []int64 {
	dims = slices.Clone(dims[s.Int(0, int64(len(dims))):])
	for i := range dims {
		dims[i] = build.Pick(s.Sketch, 1, dims[i], dims[i])
	}
	return dims
}

func (s *trial) pick(words string) string { return build.Pick(s.Sketch, strings.Fields(words)...) }

func (s *trial) number() tensor.Type {
	return build.Pick(s.Sketch, tensor.Float32, tensor.Float32, tensor.Float64, tensor.Float16, tensor.Int64, tensor.Int32)
}

func (s *trial) with(op string, attr graph.Attr, inputs ...build.Value) build.Value {
	return s.OpWith(op, build.Attrs{attr}, inputs...)
}

func (s *trial) window(rank int, dilated bool) ([]int64, build.Attrs) {
	kernel := s.list(rank, 1, 4)
	attrs := build.Attrs{graph.Ints("kernel_shape", kernel...), graph.Ints("strides", s.list(rank, 1, 3)...)}
	if dilated && s.Coin() {
		attrs = append(attrs, graph.Ints("dilations", s.list(rank, 1, 2)...))
	}
	if s.Coin() {
		return kernel, append(attrs, graph.Str("auto_pad", s.pick("SAME_UPPER SAME_LOWER VALID")))
	}
	pads := make([]int64, 2*rank)
	for i := range pads {
		pads[i] = s.Int(0, kernel[i%rank]-1)
	}
	return kernel, append(attrs, graph.Ints("pads", pads...))
}

// size computes a vector of one integer from the shape of x.
func (s *trial) size(x build.Value, depth int64) build.Value {
	if depth == 0 {
		if s.Int(0, 2) == 0 {
			return s.Ints(s.Int(-1, 3))
		}
		return s.Gather(s.Op("Shape", x), 0, s.Ints(s.axis(x.Rank())))
	}
	a, b := s.size(x, s.Int(0, depth-1)), s.size(x, s.Int(0, depth-1))
	switch op := s.pick("Add Sub Mul Mul Min Max Div Mod Equal Less GreaterOrEqual Cast Neg Abs"); op {
	case "Div", "Mod":
		return s.Op(op, a, s.Ints(build.Pick[int64](s.Sketch, -2, 1, 2, 3)))
	case "Equal", "Less", "GreaterOrEqual":
		return s.Op("Where", s.Op("Not", s.Op(op, a, b)), a, s.size(x, 0))
	case "Cast":
		return s.Cast(s.Cast(a, build.Pick(s.Sketch, tensor.Int32, tensor.Bool)), tensor.Int64)
	case "Neg", "Abs":
		return s.Op(op, a)
	default:
		return s.Op(op, a, b)
	}
}

// family draws models of related operators. Folds of those with no tolerance are exact.
type family struct {
	since     int64
	tolerance float64
	build     func(s *trial)
}

var families = map[string]family{
	"arithmetic": {13, 0, func(s *trial) {
		dims, typ := s.dims(0), s.number()
		s.Op(s.pick("Add Sub Mul Div Mod Min Max Equal Less GreaterOrEqual"), s.data(typ, s.partner(dims)...), s.data(typ, s.partner(dims)...))
	}},
	"unary": {13, 0, func(s *trial) {
		s.Op(s.pick("Neg Abs Relu Sign Floor Ceil Round Reciprocal Sqrt"), s.data(s.number(), s.dims(0)...))
	}},
	"rounded": {13, 1e-5, func(s *trial) {
		x := s.floats(s.dims(0)...)
		s.Op(s.pick("Exp Log Erf Tanh Sin Cos Sigmoid"), x)
		s.Op("Pow", x, s.Scalar(build.Pick(s.Sketch, tensor.Float32, tensor.Int64), float64(s.Int(-4, 6))/2))
	}},
	"cast": {9, 0, func(s *trial) {
		s.Cast(s.data(s.number(), s.dims(0)...), build.Pick(s.Sketch, s.number(), tensor.Bool, tensor.Int8, tensor.Uint8))
	}},
	"where": {9, 0, func(s *trial) {
		dims := s.dims(0)
		s.Op("Where", s.data(tensor.Bool, s.partner(dims)...), s.Clip(s.floats(s.partner(dims)...), -2, 3), s.floats(s.partner(dims)...))
	}},
	"reduce": {7, 1e-5, func(s *trial) {
		x := s.data(build.Pick(s.Sketch, tensor.Float32, tensor.Int32), s.dims(1)...)
		op := "Reduce" + s.pick("Sum Mean Prod Min Max L1 L2 SumSquare")
		s.Reduce(op, x, s.Coin(), s.axes(x.Rank())...)
		s.with(op, graph.Int("keepdims", s.Int(0, 1)), x)
	}},
	"rank": {11, 0, func(s *trial) {
		x := s.floats(s.list(3, 2, 4)...)
		s.OpWith("ArgMax", build.Attrs{graph.Int("axis", s.axis(3)), graph.Int("keepdims", s.Int(0, 1))}, x)
		s.Multi(&graph.Node{Op: "TopK", Attrs: build.Attrs{graph.Int("axis", s.axis(3))}}, 2, x, s.Ints(s.Int(0, 2)))
		s.Multi(&graph.Node{Op: "Unique"}, 4, x)
		s.Op("NonZero", x)
		s.Op("CumSum", x, s.Scalar(tensor.Int64, float64(s.axis(3))))
	}},
	"product": {12, 1e-4, func(s *trial) {
		batch, k := s.list(2, 1, 3), s.Int(1, 4)
		a, b := s.floats(append(s.partner(slices.Concat(batch, []int64{3})), k)...), s.floats(k)
		if s.Coin() {
			b = s.floats(append(s.partner(batch), k, 2)...)
		}
		s.Op("MatMul", a, b)
		s.with("Einsum", graph.Str("equation", s.pick("...ij,...jk->...ik ...kj,...jB bij,cjk->kb")), s.floats(2, 3, k), s.floats(s.Int(1, 2), k, 5))
	}},
	"conv": {7, 0, func(s *trial) {
		rank := int(s.Int(1, 2))
		kernel, attrs := s.window(rank, true)
		op, x := s.pick("Conv ConvTranspose"), s.floats(append([]int64{s.Int(0, 2), 4}, s.list(rank, 1, 9)...)...)
		if op == "ConvTranspose" && s.Coin() {
			attrs = append(attrs, graph.Ints("output_padding", s.list(rank, 0, 1)...))
		}
		s.OpWith(op, append(attrs, graph.Int("group", 2)), x, s.Weight(append([]int64{4, 2}, kernel...)...))
	}},
	"pool": {10, 0, func(s *trial) {
		rank, op := int(s.Int(1, 2)), s.pick("MaxPool AveragePool")
		x := s.floats(append([]int64{1, 2}, s.list(rank, 1, 9)...)...)
		for range 2 {
			_, attrs := s.window(rank, op == "MaxPool" || s.Opset >= 19)
			s.OpWith(op, append(attrs, graph.Int("ceil_mode", s.Int(0, 1))), x)
		}
	}},
	"resize": {9, 0, func(s *trial) {
		x := s.floats(1, 2, s.Int(1, 10), s.Int(1, 10))
		scales := s.Const(tensor.FromFloats(tensor.Float32, []float64{1, 1, float64(s.Int(1, 3)), float64(s.Int(5, 30)) / 10}, 4))
		none := s.Const(tensor.Zeros(tensor.Float32, 0))
		switch {
		case s.Opset == 9:
			s.Op("Upsample", x, scales)
		case s.Opset == 10:
			s.Op("Resize", x, scales)
		case s.Coin():
			s.Op("Resize", x, none, scales)
		default:
			s.Op("Resize", x, none, none, s.Concat(0, s.Slice(s.Op("Shape", x), 0, 0, 2), s.Ints(s.list(2, 1, 9)...)))
		}
	}},
	"recurrent": {7, 0, func(s *trial) {
		op, direction, ways := s.pick("LSTM GRU RNN"), s.pick("forward reverse bidirectional"), int64(1)
		if direction == "bidirectional" {
			ways = 2
		}
		gates := map[string]int64{"LSTM": 4, "GRU": 3, "RNN": 1}[op]
		n := &graph.Node{Op: op, Attrs: build.Attrs{graph.Int("hidden_size", 5), graph.Str("direction", direction)}}
		s.Multi(n, 2, s.floats(s.Int(1, 4), s.Int(1, 3), 6), s.Weight(ways, 5*gates, 6), s.Weight(ways, 5*gates, 5))
	}},
	"spectrum": {17, 0, func(s *trial) {
		x, sides := s.floats(2, s.Int(8, 20), 1), graph.Int("onesided", s.Int(0, 1))
		s.with("STFT", sides, x, s.Scalar(tensor.Int64, float64(s.Int(1, 4))), s.Op("HannWindow", s.Scalar(tensor.Int64, float64(s.Int(3, 8)))))
		s.with("DFT", sides, x)
	}},
	"slice": {7, 0, func(s *trial) {
		x := s.floats(s.dims(1)...)
		axes := s.axes(x.Rank())
		var starts, ends, steps []int64
		bound := func() int64 {
			return build.Pick(s.Sketch, s.Int(-6, 6), s.Int(-2, 2), 0, math.MaxInt64, math.MinInt64, math.MaxInt32)
		}
		for range axes {
			starts, ends, steps = append(starts, bound()), append(ends, bound()), append(steps, build.Pick[int64](s.Sketch, 1, 1, 1, -1, 2, -3))
		}
		s.SliceAxes(x, starts, ends, axes, steps)
	}},
	"pad": {7, 0, func(s *trial) {
		x := s.floats(s.dims(1)...)
		pads, mode := s.list(2*x.Rank(), s.Int(-1, 0), s.Int(1, 2)), graph.Str("mode", s.pick("constant constant edge reflect wrap"))
		if s.Opset < 11 {
			s.OpWith("Pad", build.Attrs{mode, graph.Ints("pads", pads...), graph.Float("value", 2)}, x)
		} else {
			s.with("Pad", mode, x, s.Ints(pads...), s.Scalar(tensor.Float32, 2))
		}
	}},
	"rearrange": {8, 0, func(s *trial) {
		dims := s.dims(1)
		x := s.data(build.Pick(s.Sketch, tensor.Float32, tensor.Int64), dims...)
		s.Transpose(x, s.perm(len(dims))...)
		s.Op("Tile", x, s.Ints(s.list(len(dims), s.Int(0, 1), 2)...))
		s.Concat(s.axis(len(dims)), x, s.data(x.Type, dims...), x)
		s.Op("Expand", s.floats(s.partner(dims)...), s.Op("Shape", x))
		s.with("Flatten", graph.Int("axis", s.axis(len(dims))), s.floats(dims...))
		axes := s.axes(len(dims))
		s.Squeeze(s.Unsqueeze(x, axes...), axes...)
		s.Op("Squeeze", x)
	}},
	"split": {7, 0, func(s *trial) {
		x, parts := s.floats(s.Int(4, 9), 6), s.Int(1, 3)
		s.Split(x, 1, parts, 0, 6-parts)
		n := &graph.Node{Op: "Split"}
		if s.Opset >= 18 {
			n = n.With(graph.Int("num_outputs", parts))
		}
		s.Multi(n, int(parts), x)
	}},
	"blocks": {14, 0, func(s *trial) {
		x := s.floats(2, 8, 2, 4)
		s.OpWith("DepthToSpace", build.Attrs{graph.Int("blocksize", 2), graph.Str("mode", s.pick("DCR CRD"))}, x)
		s.with("SpaceToDepth", graph.Int("blocksize", 2), x)
		s.with("Trilu", graph.Int("upper", s.Int(0, 1)), x, s.Scalar(tensor.Int64, float64(s.Int(-3, 3))))
	}},
	"index": {13, 0, func(s *trial) {
		x, axis := s.floats(3, 4, 3), graph.Int("axis", s.axis(3))
		positions := func(dims ...int64) build.Value { return s.Const(s.Uniform(tensor.Int64, -3, 3, dims...)) }
		s.with("Gather", axis, x, positions(s.dims(0)...))
		s.with("GatherElements", axis, x, positions(2, 3, 1))
		s.with("GatherND", graph.Int("batch_dims", s.Int(0, 1)), x, positions(3, 2, s.Int(1, 2)))
		s.with("ScatterElements", axis, x, positions(2, 1, 2), s.floats(2, 1, 2))
		s.Op("ScatterND", x, positions(2, 2), s.floats(2, 3))
		s.with("OneHot", axis, positions(2, 3), s.Scalar(tensor.Int64, 4), s.Ints(2, 7))
	}},
	"range": {11, 0, func(s *trial) {
		typ := build.Pick(s.Sketch, tensor.Float32, tensor.Float64, tensor.Int64)
		tenths := func(low, high int64) build.Value { return s.Scalar(typ, float64(s.Int(low, high))/10) }
		s.Op("Range", tenths(-50, 10), tenths(-10, 90), build.Pick(s.Sketch, tenths(1, 30), tenths(10, 30), tenths(-30, -10)))
	}},
	"reshape": {14, 0, func(s *trial) {
		x := s.floats(s.list(3, 0, 2+s.Int(0, 1))...)
		var target []build.Value
		for _, axis := range s.perm(3) {
			size := s.Gather(s.Op("Shape", x), 0, s.Ints(axis))
			if last := len(target) - 1; last >= 0 && s.Int(0, 3) == 0 {
				target[last] = s.Op("Mul", target[last], size)
			} else {
				target = append(target, size)
			}
		}
		if s.Coin() {
			target[s.Rand.IntN(len(target))] = build.Pick(s.Sketch, s.Ints(-1), s.Ints(-1), s.Ints(0), s.size(x, 1))
		}
		s.with("Reshape", graph.Int("allowzero", s.Int(0, 2)/2), x, s.Concat(0, target...))
	}},
	"sizes": {13, 0, func(s *trial) {
		x := s.floats(s.dims(1)...)
		a, b := s.size(x, 2), s.size(x, 2)
		s.Op("Range", s.Scalar(tensor.Int64, 0), s.Squeeze(a, 0), s.Scalar(tensor.Int64, 1))
		s.Op("Slice", s.floats(s.Int(0, 4)), build.Pick(s.Sketch, s.Ints(0), a), b)
		s.Op("ConstantOfShape", s.Op("Abs", s.Concat(0, a, b)))
		s.Reduce("ReduceProd", s.Op("Shape", x), false, 0)
	}},
	"branch": {13, 0, func(s *trial) {
		x := s.floats(s.Int(1, 3), s.Int(1, 3))
		branch := func(name string) graph.Attr {
			return graph.Body(name, s.Branch(func(b *build.Sketch) []build.Value {
				return []build.Value{b.Op(s.pick("Relu Transpose Identity"), x), b.Op("NonZero", b.Op(s.pick("Relu Neg"), x))}
			}))
		}
		s.Multi(&graph.Node{Op: "If", Attrs: build.Attrs{branch("then_branch"), branch("else_branch")}}, 2, s.data(tensor.Bool))
	}},
}

func describe(m *graph.Model, infos map[string]graph.Info, values map[string]*tensor.Tensor) string {
	var text strings.Builder
	for _, n := range m.Graph.Nodes {
		fmt.Fprint(&text, "\n", n.Name)
		for _, a := range n.Attrs {
			fmt.Fprint(&text, " ", a.Name, a.Ints, a.Strings)
		}
		for _, name := range n.Inputs {
			if fmt.Fprint(&text, " | ", infos[name].Shape); infos[name].Const != nil {
				fmt.Fprint(&text, " ", show(infos[name].Const))
			} else if values[name] != nil {
				fmt.Fprint(&text, " ", values[name].Dims)
			}
		}
	}
	return text.String()
}

// undetermined reports whether a Reshape had a -1 beside a size of 0.
func undetermined(m *graph.Model, values map[string]*tensor.Tensor) bool {
	return slices.ContainsFunc(m.Graph.Nodes, func(n *graph.Node) bool {
		if !n.Is("Reshape") {
			return false
		}
		rest := slices.Index(values[n.Inputs[1]].Ints(), -1)
		return rest >= 0 && slices.Contains(slices.Delete(slices.Clone(values[n.Outputs[0]].Dims), rest, rest+1), 0)
	})
}

func TestClaimsHoldOnRandomModels(t *testing.T) {
	rt := orttest.Runtime(t)
	for _, name := range slices.Sorted(maps.Keys(families)) {
		t.Run(name, func(t *testing.T) {
			var ran, ranked uint64
			var refusal error
			for seed := range *trials {
				s := newTrial(families[name], seed)
				m := s.Model()
				values, err := observe(t, rt, m, s.feed)
				if err != nil {
					refusal = err
					continue
				}
				if undetermined(m, values) {
					continue
				}
				infos := infer.Model(m, nil)
				if lies := falsehoods(m, infos, values, families[name].tolerance); lies != nil {
					t.Errorf("seed %d, opset %d: %s%s", seed, s.Opset, lies[0], describe(m, infos, values))
				}
				if ran++; infos[m.Graph.Nodes[len(m.Graph.Nodes)-1].Outputs[0]].Shape != nil {
					ranked++
				}
			}
			if ran < *trials/4 || ranked < ran/2 {
				t.Errorf("of %d models %d ran, and %d got a rank; the last error: %v", *trials, ran, ranked, refusal)
			}
		})
	}
}
