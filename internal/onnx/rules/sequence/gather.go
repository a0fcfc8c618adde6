package sequence

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// gatherAsSlices pays on inner axes, where Gather works out an address for each element.
var gatherAsSlices = rewrite.Rule{
	Name:    "gather-as-slices",
	Doc:     "a Gather of a few runs of neighbouring positions is a Concat of Slices",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Gather ?x ?positions:const)"),
	When: func(m match) bool {
		_, runs, shape := gatheredRuns(m)
		return runs != nil && shape != nil
	},
	Promising: func(m match) bool {
		axis, runs, _ := gatheredRuns(m)
		x := m.Value("x")
		// A dynamic size counts as 1.
		blocks, length := infer.Count(x.Shape[:axis]).N*int64(m.Const("positions").Len()), infer.Count(x.Shape[axis+1:])
		return length.Known() && length.N < 8 && blocks*blockTime > int64(len(runs))*(sliceTime+nodeTime)
	},
	Build: func(m match, g *builder) value {
		axis, runs, shape := gatheredRuns(m)
		parts := make([]value, len(runs))
		for i, run := range runs {
			parts[i] = g.Slice(m.Value("x"), int64(axis), run[0], run[1])
		}
		return g.Reshape(g.Concat(int64(axis), parts...), shape...)
	},
	Example: func(s *build.Sketch) {
		size, frames, length := s.Int(8, 12), s.Int(1, 4), s.Int(2, 5)
		var positions []int64
		for range frames {
			start := s.Int(0, size-length) - size*s.Int(0, 1)
			positions = append(positions, tensor.Span(start, start+length)...)
		}
		table, last := tensor.Vector(positions...), build.Pick[int64](s, -1, 1, 2)
		if s.Coin() {
			table, last = table.Reshape(frames, length), max(last, 1)
		}
		s.Output(s.Gather(s.Input(-1, size, last), 1, s.Const(table)))
	},
}

// gatheredRuns returns the root's axis, the start and end of each run that it
// picks, and the target that gives their Concat the root's shape.
func gatheredRuns(m match) (axis int, runs [][2]int64, shape []int64) {
	const maxRuns = 16
	x, positions := m.Value("x"), m.Const("positions")
	axis, ok := infer.Axis(m.Root().Int("axis", 0), x.Rank())
	if !ok || !x.Dim(axis).Known() || positions.Len() < 2 {
		return 0, nil, nil
	}
	for i := range positions.Len() {
		position, inside := infer.Axis(positions.Int(i), int(x.Dim(axis).N))
		switch at := int64(position); {
		case inside && len(runs) > 0 && runs[len(runs)-1][1] == at:
			runs[len(runs)-1][1]++
		case inside && len(runs) < maxRuns:
			runs = append(runs, [2]int64{at, at + 1})
		default:
			return 0, nil, nil
		}
	}
	flat := slices.Concat(x.Shape[:axis], graph.FixedShape(int64(positions.Len())), x.Shape[axis+1:])
	return axis, runs, reshapeTarget(flat, m.Result().Shape)
}
