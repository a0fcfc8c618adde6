package algebra

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/flow"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// narrowAxis is the length up to which ORT spends more on starting each row of a broadcast than on its elements.
const narrowAxis = 16

// widened returns dimensions for the constant c under which its rows are as long as x's last two axes.
func widened(c, x value) ([]int64, bool) {
	if x.Const != nil || x.Rank() < 2 || !c.Const.Movable() || !keepsShape(c, x) {
		return nil, false
	}
	rows, ok := x.Shape[x.Rank()-2:].Sizes()
	if !ok || rows[1] < 2 || rows[1] > narrowAxis || rows[0] <= narrowAxis {
		return nil, false
	}
	dims := append(slices.Clone(c.Const.Dims[:max(c.Rank()-2, 0)]), rows...)
	sameRun := !c.Dim(-1).Is(rows[1]) && c.Dim(-2).Is(1)
	return dims, !sameRun && tensor.Count(dims) > int64(c.Const.Len()) && tensor.Count(dims) <= maxWidened
}

// maxWidened bounds the elements that one widened constant adds to the file.
const maxWidened = 1 << 16

func narrowOperands(m match) (constant int, dims []int64, ok bool) {
	for i, c := range m.Inputs(m.Root()) {
		if c.Const != nil {
			dims, ok = widened(c, m.Input(m.Root(), 1-i))
			return i, dims, ok
		}
	}
	return 0, nil, false
}

var widenBroadcast = rule{
	Name:      "widen-broadcast",
	Doc:       "a constant that broadcasts over a very short last axis => the same, repeated to fill longer rows",
	Class:     rewrite.Hardware,
	Pattern:   rewrite.MustParse("(Add|Sub|Mul|Div ?a ?b)"),
	When:      func(m match) bool { _, _, ok := narrowOperands(m); return ok },
	Promising: largeResult,
	Build: func(m match, g *builder) value {
		i, dims, _ := narrowOperands(m)
		inputs := m.Inputs(m.Root())
		inputs[i] = g.Const(inputs[i].Const.Expand(dims...))
		return g.Like(m.Root(), inputs...)
	},
	Example: func(s *build.Sketch) {
		rows, width := s.Int(17, 40), s.Int(2, 4)
		dims := build.Pick(s, []int64{rows, 1}, []int64{width}, []int64{3, 1, width})
		x, c := s.Input(-1, 3, rows, width), s.Const(s.Uniform(tensor.Float32, 1, 2, dims...))
		if s.Coin() {
			s.Output(s.Op("Sub", c, x))
			return
		}
		s.Output(s.Op(build.Pick(s, "Add", "Sub", "Mul", "Div"), x, c))
	},
}

// dropUnitAxis pays because ORT broadcasts row by row, even when a row is one element.
var dropUnitAxis = rule{
	Name:    "drop-unit-axis",
	Doc:     "a broadcast whose last axis is 1 => the same between a Squeeze and an Unsqueeze",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Add|Sub|Mul|Div ?a ?b)"),
	When: func(m match) bool {
		y := m.Result()
		return y.Rank() > 1 && y.Dim(-1).Is(1) && !y.Dim(-2).Is(1) && !m.Value("a").Shape.Same(m.Value("b").Shape)
	},
	Promising: func(m match) bool {
		y := m.Result()
		// Statistics that kept their axis are small, and ORT's fusions of normalizations need them as they are.
		statistic := slices.ContainsFunc(m.Inputs(m.Root()), func(v value) bool { return m.Producer(v).Is("ReduceMean", "Sqrt") })
		return !statistic && atLeast(y, worthAPass/16)
	},
	Build: func(m match, g *builder) value {
		inputs := m.Inputs(m.Root())
		for i, v := range inputs {
			if v.Rank() > 0 {
				inputs[i] = g.Squeeze(v, int64(v.Rank()-1))
			}
		}
		return g.Unsqueeze(g.Like(m.Root(), inputs...), int64(m.Result().Rank()-1))
	},
	Example: func(s *build.Sketch) {
		x := s.Input(append(anyDims(s, 3), 1)...)
		other := build.Pick(s, number(s, 3), s.Weight(x.Dim(1).N, 1, 1), s.Weight(x.Dim(2).N, 1))
		s.Output(either(s, build.Pick(s, "Add", "Sub", "Mul"), x, other))
	},
}

// lanes writes a value as its slices along the last axis, each without that axis.
type lanes func(g *builder) []value

// maxLaneDepth allows for a list that was joined two at a time.
const maxLaneDepth = 24

// lanesOf reads v as a stack on the last axis that has since only been joined,
// sliced, transposed or squared along the others. It returns nil for anything else.
func lanesOf(m match, v value, depth int) lanes {
	n, last := private(m, v), v.Rank()-1
	if n == nil || depth > maxLaneDepth || last < 1 {
		return nil
	}
	_, isSquare := squareOf(m, n)
	var each func(g *builder, parts []value) value
	inputs := m.Inputs(n)
	switch {
	case n.Is("Concat"):
		axis, _ := infer.Axis(n.Int("axis", 0), v.Rank())
		if axis == last {
			return stackedLanes(inputs, last)
		}
		each = func(g *builder, parts []value) value { return g.Concat(int64(axis), parts...) }
	case n.Is("Slice"):
		inputs, each = inputs[:1], laneSlice(m, n)
	case n.Is("Transpose"):
		if perm, ok := infer.Perm(n, m.Info); ok && perm[last] == int64(last) {
			each = func(g *builder, parts []value) value { return g.Transpose(parts[0], perm[:last]...) }
		}
	case isSquare:
		inputs, each = inputs[:1], func(g *builder, parts []value) value { return g.Op("Mul", parts[0], parts[0]) }
	}
	if each == nil {
		return nil
	}
	sources := make([]lanes, len(inputs))
	for i, in := range inputs {
		// A repeated input would be read once per path to it, which doubles at each level.
		if slices.Index(n.Inputs, in.Name) != i {
			return nil
		}
		if sources[i] = lanesOf(m, in, depth+1); sources[i] == nil {
			return nil
		}
	}
	return func(g *builder) []value {
		byLane := make([][]value, v.Dim(-1).N)
		for _, source := range sources {
			for i, part := range source(g) {
				byLane[i] = append(byLane[i], part)
			}
		}
		return mapped(byLane, func(parts []value) value { return each(g, parts) })
	}
}

func stackedLanes(parts []value, last int) lanes {
	if len(parts) > narrowAxis || slices.ContainsFunc(parts, func(p value) bool { return !p.Dim(-1).Is(1) }) {
		return nil
	}
	return func(g *builder) []value {
		return mapped(parts, func(p value) value { return g.Squeeze(p, int64(last)) })
	}
}

// laneSlice applies a Slice that keeps the whole last axis to one lane.
func laneSlice(m match, n *graph.Node) func(*builder, []value) value {
	x := m.Input(n, 0)
	ranges, ok := infer.Slices(n, m.Info)
	ranges = slices.DeleteFunc(ranges, func(r infer.Range) bool { return r.Whole(x.Dim(r.Axis)) })
	if !ok || slices.ContainsFunc(ranges, func(r infer.Range) bool {
		return r.Axis == x.Rank()-1 || r.Step != 1 || !flow.CanSlice(m.Opset(), x.Dim(r.Axis))
	}) {
		return nil
	}
	return func(g *builder, parts []value) value {
		lane := parts[0]
		for _, r := range ranges {
			lane = g.Slice(lane, int64(r.Axis), r.Start, r.End)
		}
		return lane
	}
}

// unstackLastAxis pays because ORT copies a stack on the last axis one element at a time.
var unstackLastAxis = rule{
	Name:    "unstack-last-axis",
	Doc:     "values stacked on a short last axis, then summed over it or transposed => the same work on each value",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(ReduceSum|Transpose ?x ...)"),
	When: func(m match) bool {
		last := int64(m.Value("x").Rank() - 1)
		var fits bool
		if m.Root().Is("Transpose") {
			perm, ok := infer.Perm(m.Root(), m.Info)
			fits = ok && last > 0 && perm[last] != last
		} else {
			axes, _ := axesOf(m, m.Root())
			fits = isFloat32(m.Result()) && slices.Equal(axes, []int64{last})
		}
		return fits && lanesOf(m, m.Value("x"), 0) != nil
	},
	Promising: func(m match) bool { return atLeast(m.Value("x"), worthAPass) },
	Build: func(m match, g *builder) value {
		parts, last := lanesOf(m, m.Value("x"), 0)(g), int64(m.Value("x").Rank()-1)
		if m.Root().Is("ReduceSum") {
			sum := chain(g, "Add", parts)
			if keepsDims(m.Root()) {
				return g.Unsqueeze(sum, last)
			}
			return sum
		}
		perm, _ := infer.Perm(m.Root(), m.Info)
		axis := slices.Index(perm, last)
		others := slices.Delete(perm, axis, axis+1)
		return g.Concat(int64(axis), mapped(parts, func(p value) value {
			if !slices.IsSorted(others) {
				p = g.Transpose(p, others...)
			}
			return g.Unsqueeze(p, int64(axis))
		})...)
	},
	Example: func(s *build.Sketch) {
		count, height := s.Int(2, 4), s.Int(2, 5)
		stack := func() value {
			width := s.Int(3, 6)
			return s.Concat(3, mapped(tensor.Span(0, count), func(int64) value { return s.Input(-1, height, width, 1) })...)
		}
		x := s.Slice(s.Concat(2, stack(), stack()), 2, -s.Int(2, 5), build.End)
		if s.Coin() {
			x = s.Transpose(x, 0, 2, 1, 3)
		}
		if s.Coin() {
			s.Output(s.Reduce("ReduceSum", square(s, x), s.Coin(), 3))
			return
		}
		s.Output(s.Transpose(x, build.Pick(s, []int64{0, 3, 1, 2}, []int64{0, 3, 2, 1}, []int64{3, 0, 1, 2})...))
	},
}

func mapped[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}
