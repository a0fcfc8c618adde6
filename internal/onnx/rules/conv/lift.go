package conv

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// liftTo2D gives a region of 1-D convolutions a height of 1, since only 2-D ones have blocked kernels.
var liftTo2D = rewrite.Rule{
	Name:    "conv-1d-as-2d",
	Doc:     "a region of 1-D convolutions becomes 2-D, with a height of 1",
	Class:   rewrite.Hardware,
	Pattern: rewrite.MustParse("(Conv ...)"),
	When:    func(m match) bool { return len(lineRegion(m).nodes) > 0 },
	Build: func(m match, g *builder) value {
		r := lineRegion(m)
		lifted := map[string]value{}
		lift := func(v value) value {
			if _, ok := lifted[v.Name]; !ok {
				lifted[v.Name] = v
				if v.Rank() >= 2 {
					lifted[v.Name] = g.Unsqueeze(v, int64(v.Rank()-1))
				}
			}
			return lifted[v.Name]
		}
		for _, n := range r.nodes {
			old := m.Output(n, 0)
			if c, ok := layerOf(m, n); ok {
				c.weight = c.weight.Reshape(c.outputs(), c.weight.Dims[1], 1, c.Kernel[0])
				c.Strides, c.Dilations = []int64{1, c.Strides[0]}, []int64{1, c.Dilations[0]}
				c.Pads = []int64{0, c.Pads[0], 0, c.Pads[1]}
				lifted[old.Name] = c.emit(g, lift(c.x))
			} else {
				inputs := m.Inputs(n)
				for i, v := range inputs {
					inputs[i] = lift(v)
				}
				lifted[old.Name] = g.Like(n, inputs...)
			}
			if r.leaves(m, old) {
				g.Replace(old, g.Squeeze(lifted[old.Name], 2))
			}
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		width, dilation := s.Int(1, 16), s.Int(1, 3)
		x := s.Input(build.Pick[int64](s, -1, 1), s.Int(1, 16), build.Pick[int64](s, -1, 20))
		x = s.Conv(x, s.Weight(width, x.Dim(1).N, s.Int(1, 5)), optionalBias(s, width), graph.Ints("strides", s.Int(1, 2)))
		y := s.Op("LeakyRelu", s.Op("Mul", x, s.Weight(width, 1)))
		y = s.Conv(y, s.Weight(width, width, 3), optionalBias(s, width), graph.Ints("dilations", dilation), graph.Ints("pads", dilation, dilation))
		s.Output(s.Op("Add", x, y))
		if s.Coin() {
			s.Output(y)
		}
	},
}

func lineRegion(m match) region {
	line := func(v value) bool { return v.Rank() == 3 && v.Type.IsFloat() }
	return grow(m, line, func(n *graph.Node) bool {
		if c, ok := layerOf(m, n); ok {
			return c.weight.Rank() == 3 && line(c.x)
		}
		return infer.IsElementwise(n) && line(m.Output(n, 0)) &&
			!slices.ContainsFunc(m.Inputs(n), func(v value) bool { return v.Present() && v.Rank() < 0 })
	})
}
