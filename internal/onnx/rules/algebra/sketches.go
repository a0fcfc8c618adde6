package algebra

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The parts that the rules' examples share.

// anyDims draws dimensions, of which the first may be dynamic.
func anyDims(s *build.Sketch, rank int64) []int64 {
	dims := []int64{build.Pick[int64](s, -1, 1, 2)}
	for range rank - 1 {
		dims = append(dims, s.Int(2, 7))
	}
	return dims
}

func anyInput(s *build.Sketch) value { return s.Input(anyDims(s, s.Int(2, 4))...) }

// number adds a float32 scalar of rank 0 or 1.
func number(s *build.Sketch, k float64) value {
	if s.Coin() {
		return s.Scalar(tensor.Float32, k)
	}
	return s.Const(tensor.FromFloats(tensor.Float32, []float64{k}, 1))
}

// either applies a commutative operator in a random order.
func either(s *build.Sketch, op string, a, b value) value {
	if s.Coin() {
		a, b = b, a
	}
	return s.Op(op, a, b)
}

func square(s *build.Sketch, x value) value {
	if s.Coin() {
		return s.Op("Mul", x, x)
	}
	return s.Op("Pow", x, number(s, 2))
}
