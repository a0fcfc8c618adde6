package rewrite_test

import (
	"fmt"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
)

// tower stacks residual blocks of ten nodes, which share some constants and one input.
func tower(nodes int) *graph.Model {
	s := build.NewSketch(17, 1)
	x := s.Input(-1, 6, 8, 8)
	y, three, six := x, s.Scalar(x.Type, 3), s.Scalar(x.Type, 6)
	for range nodes / 10 {
		z := s.Op("Mul", s.Conv(y, s.Weight(6, 6, 1, 1), s.Weight(6)), s.Weight(6, 1, 1))
		z = s.Op("Div", s.Op("Mul", z, s.Clip(s.Op("Add", z, three), 0, 6)), six)
		y = s.Op("Add", y, s.Op("Reshape", s.Op("Identity", z), s.Op("Shape", x)))
	}
	s.Output(y)
	return s.Model()
}

// The time per node should be about the same at both sizes.
func BenchmarkLoadAndMatch(b *testing.B) {
	for _, nodes := range []int{2000, 20000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			data := encode(b, tower(nodes))
			for b.Loop() {
				m, err := modelfile.Decode(data)
				if err != nil {
					b.Fatal(err)
				}
				engine := rewrite.NewEngine(m, rules.All())
				if m, _, err = engine.Tidy(b.Context(), m, rewrite.Fold); err != nil {
					b.Fatal(err)
				}
				if _, err := engine.Offers(b.Context(), m); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
