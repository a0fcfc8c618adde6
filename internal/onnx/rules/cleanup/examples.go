package cleanup

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The functions here draw the parts that the rules' examples share.

// someDims draws sizes from 2 to 5.
func someDims(s *sketch, rank int) []int64 {
	dims := make([]int64, rank)
	for i := range dims {
		dims[i] = s.Int(2, 5)
	}
	return dims
}

// batch draws a first dimension, which may be dynamic.
func batch(s *sketch) int64 { return build.Pick[int64](s, -1, 1, 2) }

// someInput adds an input whose first dimension may be dynamic.
func someInput(s *sketch, rank int) value {
	return s.Input(append([]int64{batch(s)}, someDims(s, rank-1)...)...)
}

// factors adds a constant that is safe to divide by.
func factors(s *sketch, dims ...int64) value {
	return s.Const(s.Uniform(tensor.Float32, 0.5, 2, dims...))
}

// finish makes v an inner value, as most are in a real model.
func finish(s *sketch, v value) { s.Output(s.Op("Abs", v)) }

// perChannel draws the dimensions of a constant that varies at most along one axis of v.
func perChannel(s *sketch, v value, axis int) []int64 {
	if s.Int(0, 2) == 0 {
		return nil
	}
	dims := []int64{v.Dim(axis).N}
	for range v.Rank() - 1 - axis {
		dims = append(dims, 1)
	}
	return dims
}

// someLayer adds one of the given layers with constant weights, and returns its output and channel axis.
func someLayer(s *sketch, ops ...string) (value, int) {
	group, in, out := s.Int(1, 2), s.Int(1, 3), s.Int(2, 4)
	var bias value
	if s.Coin() || s.Opset < 11 {
		bias = s.Weight(group * out)
	}
	spatial := someDims(s, int(s.Int(1, 2)))
	kernel := []int64{s.Int(1, 2), s.Int(1, 2)}[:len(spatial)]
	switch op := build.Pick(s, ops...); op {
	case "Conv", "ConvTranspose":
		dims := []int64{group * out, in}
		if op == "ConvTranspose" {
			dims = []int64{group * in, out}
		}
		x := s.Input(append([]int64{batch(s), group * in}, spatial...)...)
		return s.OpWith(op, build.Attrs{graph.Int("group", group)}, x, s.Weight(append(dims, kernel...)...), bias), 1
	case "Gemm":
		transposed := s.Int(0, 1)
		dims := [][]int64{{in, group * out}, {group * out, in}}[transposed]
		attrs := build.Attrs{graph.Int("transB", transposed), graph.Float("alpha", build.Pick(s, 1, 0.5)), graph.Float("beta", build.Pick(s, 1, 1.5))}
		return s.OpWith(op, attrs, s.Input(batch(s), in), s.Weight(dims...), bias), 1
	default:
		x := someInput(s, int(s.Int(2, 4)))
		return s.Op(op, x, s.Weight(x.Dim(-1).N, out)), x.Rank() - 1
	}
}
