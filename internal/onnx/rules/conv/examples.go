package conv

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The parts from which the rules draw their examples.

func image(s *build.Sketch, channels int64) value {
	return s.Input(build.Pick[int64](s, -1, 1, 2), channels, build.Pick(s, -1, s.Int(9, 14)), build.Pick(s, -1, s.Int(9, 14)))
}

func optionalBias(s *build.Sketch, channels int64) value {
	if s.Coin() {
		return value{}
	}
	return s.Weight(channels)
}

func randomConv(s *build.Sketch, x value, channels, groups int64) value {
	return s.Conv(x, s.Weight(channels, x.Dim(1).N/groups, s.Int(1, 3), s.Int(1, 3)), optionalBias(s, channels),
		graph.Int("group", groups), graph.Ints("strides", s.Int(1, 2), s.Int(1, 2)), graph.Ints("dilations", s.Int(1, 2), 1),
		graph.Ints("pads", s.Int(0, 1), s.Int(0, 1), s.Int(0, 1), s.Int(0, 1)))
}

// sameConv keeps the height and the width.
func sameConv(s *build.Sketch, x value, channels, groups int64) value {
	pad := s.Int(0, 1)
	return s.Conv(x, s.Weight(channels, x.Dim(1).N/groups, 2*pad+1, 2*pad+1), optionalBias(s, channels),
		graph.Int("group", groups), graph.Ints("pads", pad, pad, pad, pad))
}

func pointwiseConv(s *build.Sketch, x value, channels int64) value {
	return s.Conv(x, s.Weight(channels, x.Dim(1).N, 1, 1), optionalBias(s, channels))
}

func batchNorm(s *build.Sketch, x value) value {
	channels := x.Dim(1).N
	return s.Op("BatchNormalization", x, s.Weight(channels), s.Weight(channels), s.Weight(channels),
		s.Const(s.Uniform(tensor.Float32, 0.5, 2, channels)))
}

func randomAffine(s *build.Sketch, x value) value {
	if s.Int(0, 2) == 0 {
		return batchNorm(s, x)
	}
	dims := build.Pick(s, nil, []int64{1}, []int64{x.Dim(1).N, 1, 1}, []int64{1, x.Dim(1).N, 1, 1})
	return s.Op(build.Pick(s, "Mul", "Div", "Add", "Sub"), x, s.Const(s.Uniform(tensor.Float32, 0.5, 2, dims...)))
}

// divisor is a number of groups that leaves at least two channels in each.
func divisor(channels int64) int64 {
	if channels%2 == 0 {
		return channels / 2
	}
	return 1
}
