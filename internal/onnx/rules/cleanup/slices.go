package cleanup

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

var mergeSlices = rule{
	Name:    "merge-slices",
	Doc:     "Slice(Slice(x)) => Slice(x)",
	Pattern: rewrite.MustParse("(Slice (Slice:inner ?x ...) ...)"),
	Build: func(m match, g *builder) value {
		ranges, ok := infer.Slices(m.Node("inner"), m.Info)
		outer, outerOK := infer.Slices(m.Root(), m.Info)
		if !ok || !outerOK {
			return value{}
		}
		for _, r := range outer {
			if i := onAxis(ranges, r.Axis); i < 0 {
				ranges = append(ranges, r)
			} else if ranges[i], ok = compose(ranges[i], r, m.Value("x").Dim(r.Axis)); !ok {
				return value{}
			}
		}
		return sliced(g, m.Value("x"), ranges...)
	},
	Example: func(s *sketch) {
		y := s.Input(s.Int(6, 12), s.Int(6, 12), -1)
		for range 2 {
			bound := func() int64 { return build.Pick(s, s.Int(-13, 13), s.Int(-3, 3), math.MinInt64, math.MaxInt64-1) }
			starts, ends, steps := []int64{bound(), s.Int(0, 2)}, []int64{bound(), build.Pick(s, s.Int(5, 30), build.End)}, []int64(nil)
			if s.Opset >= 10 {
				steps = []int64{build.Pick[int64](s, 1, 2, -1, -3), s.Int(1, 2)}
			}
			if (starts[0] > ends[0]) != (steps != nil && steps[0] < 0) {
				starts[0], ends[0] = min(ends[0], 20), starts[0]
			}
			y = s.SliceAxes(y, starts, ends, []int64{build.Pick[int64](s, 0, 0, 1), 2}, steps)
		}
		finish(s, y)
	},
}

var sliceOfConcat = rule{
	Name:    "slice-of-concat",
	Doc:     "Slice(Concat(..., x, ...)) that lies within x => Slice(x)",
	Pattern: rewrite.MustParse("(Slice (Concat:concat ...) ...)"),
	Shared:  true,
	Build: func(m match, g *builder) value {
		ranges, ok := infer.Slices(m.Root(), m.Info)
		axis, axisOK := concatAxis(m, m.Node("concat"))
		i, size := onAxis(ranges, axis), m.Input(m.Root(), 0).Dim(axis)
		if !ok || !axisOK || i < 0 || !size.Known() {
			return value{}
		}
		first, count := ranges[i].Clamp(size.N)
		last := first + (count-1)*ranges[i].Step
		part, offset := partAt(m, m.Node("concat"), axis, first)
		if count == 0 || !part.Present() || last < offset || last >= offset+part.Dim(axis).N {
			return value{}
		}
		ranges[i] = stepping(axis, first-offset, count, ranges[i].Step)
		return sliced(g, part, ranges...)
	},
	Example: func(s *sketch) {
		n, a, b := batch(s), s.Int(1, 4), s.Int(2, 4)
		joined := s.Concat(1, s.Input(n, a), s.Input(n, b), s.Input(n, 2))
		finish(s, s.Slice(joined, 1, a+s.Int(0, 1), build.Pick(s, a+b, -2)))
	},
}

var gatherOfConcat = rule{
	Name:    "gather-of-concat",
	Doc:     "Gather(Concat(..., x, ...), one position within x) => Gather(x)",
	Pattern: rewrite.MustParse("(Gather (Concat:concat ...) ?i:const)"),
	Shared:  true,
	Build: func(m match, g *builder) value {
		joined, i := m.Input(m.Root(), 0), m.Const("i")
		axis, ok := concatAxis(m, m.Node("concat"))
		if own, _ := infer.Axis(m.Root().Int("axis", 0), joined.Rank()); !ok || own != axis || i.Len() != 1 {
			return value{}
		}
		position := i.Int(0)
		if size := joined.Dim(axis); position < 0 && size.Known() {
			position += size.N
		}
		part, offset := partAt(m, m.Node("concat"), axis, position)
		if !part.Present() {
			return value{}
		}
		return g.Like(m.Root(), part, g.Const(tensor.FromInts(i.Type, []int64{position - offset}, i.Dims...)))
	},
	Example: func(s *sketch) {
		n := batch(s)
		joined := s.Concat(1, s.Input(n, s.Int(1, 3)), s.Input(n, s.Int(2, 3)))
		finish(s, s.Gather(joined, 1, s.Scalar(tensor.Int64, float64(s.Int(-3, 2)))))
	},
}

func onAxis(ranges []infer.Range, axis int) int {
	return slices.IndexFunc(ranges, func(r infer.Range) bool { return r.Axis == axis })
}

// sliced adds a Slice, unless it would keep everything.
func sliced(g *builder, x value, ranges ...infer.Range) value {
	var starts, ends, axes, steps []int64
	for _, r := range ranges {
		if !r.Whole(x.Dim(r.Axis)) {
			starts, ends, axes, steps = append(starts, r.Start), append(ends, r.End), append(axes, int64(r.Axis)), append(steps, r.Step)
		}
	}
	if axes == nil {
		return x
	}
	return g.SliceAxes(x, starts, ends, axes, steps)
}

// stepping is the range of count positions from first on.
func stepping(axis int, first, count, step int64) infer.Range {
	switch last := first + (count-1)*step; {
	case count == 0:
		return infer.Range{Axis: axis, Step: 1}
	case count == 1:
		return infer.Range{Axis: axis, Start: first, End: first + 1, Step: 1}
	case step > 0:
		return infer.Range{Axis: axis, Start: first, End: last + 1, Step: step}
	case last == 0: // an end of -1 would count from the back
		return infer.Range{Axis: axis, Start: first, End: math.MinInt64, Step: step}
	default:
		return infer.Range{Axis: axis, Start: first, End: last - 1, Step: step}
	}
}

// compose returns the range that keeps what b keeps of what a keeps of an axis.
func compose(a, b infer.Range, size graph.Dim) (infer.Range, bool) {
	if size.Known() {
		first, count := a.Clamp(size.N)
		skip, count := b.Clamp(count)
		return stepping(a.Axis, first+skip*a.Step, count, a.Step*b.Step), true
	}
	// Of an axis of any size, only bounds that count from the front add up. The
	// limit keeps sums and products from overflowing.
	const limit = 1 << 30
	if min(a.Start, b.Start, b.End) < 0 || min(a.Step, b.Step) < 1 || max(a.Start, b.Start, a.Step, b.Step) > limit {
		return a, false
	}
	if b.End < limit {
		if a.End < 0 {
			return a, false
		}
		a.End = min(a.End, a.Start+b.End*a.Step)
	}
	a.Start, a.Step = a.Start+b.Start*a.Step, a.Step*b.Step
	return a, true
}

func concatAxis(m match, n *graph.Node) (int, bool) {
	return infer.Axis(n.Int("axis", 0), m.Output(n, 0).Rank())
}

// partAt returns the input of a Concat that holds a position, and where it starts.
func partAt(m match, concat *graph.Node, axis int, position int64) (part value, offset int64) {
	for _, part := range m.Inputs(concat) {
		size := part.Dim(axis)
		if !size.Known() || position < 0 {
			break
		}
		if position < offset+size.N {
			return part, offset
		}
		offset += size.N
	}
	return value{}, 0
}
