package sequence

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/ruletest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestNearMissesAreLeftAlone(t *testing.T) {
	softmax := func(s *build.Sketch, axis int64) value {
		return s.OpWith("Softmax", build.Attrs{graph.Int("axis", axis)}, s.Input(2, 6, 6))
	}
	gru := recurrence{op: "GRU", directions: 1}
	for _, c := range []struct {
		name  string
		rule  rewrite.Rule
		opset int64
		draw  func(*build.Sketch) value
	}{
		{"an old Softmax mixes all later axes", selectRowsEarly, 11, func(s *build.Sketch) value {
			return s.Slice(softmax(s, 1), 2, 0, 1)
		}},
		{"a Reshape mixes the rows", selectRowsEarly, 13, func(s *build.Sketch) value {
			return s.Slice(s.Reshape(s.Input(2, 4, 3), 3, 4, 2), 1, 0, 1)
		}},
		{"an operand may be broadcast", selectRowsEarly, 13, func(s *build.Sketch) value {
			other := s.NamedInput("other", tensor.Float32, graph.Shape{graph.Symbol("rows")})
			return s.Slice(s.Op("Add", s.Input(8), other), 0, 2, 3)
		}},
		{"all rows are an output too", selectRowsEarly, 13, func(s *build.Sketch) value {
			p := softmax(s, 2)
			s.Output(p)
			return s.Slice(p, 1, 0, 1)
		}},
		{"the Softmax is over columns", guardAfterMatMul, 13, func(s *build.Sketch) value {
			p := softmax(s, 1)
			return s.Op("MatMul", s.Op("Where", s.Op("IsNaN", p), s.Scalar(p.Type, 0), p), s.Input(6, 3))
		}},
		{"one layer starts from the other's state", mergeRecurrences, 13, func(s *build.Sketch) value {
			x := s.Input(3, 2, 4)
			first := gru.add(s, x, func(_, hidden int64) value { return s.Input(1, 2, hidden) })
			return gru.add(s, x, func(_, hidden int64) value {
				return s.Op("MatMul", first[1], s.Weight(first[1].Dim(2).N, hidden))
			})[0]
		}},
		{"a scatter adds", shortenMovement, 16, func(s *build.Sketch) value {
			return s.OpWith("ScatterND", build.Attrs{graph.Str("reduction", "add")}, s.Input(2, 8), s.Const(tensor.Vector(1).Reshape(1, 1)), s.Input(1, 8))
		}},
		{"a scatter writes a place twice", shortenMovement, 16, func(s *build.Sketch) value {
			return s.Op("ScatterND", s.Input(2, 8), s.Const(tensor.Vector(1, 1).Reshape(2, 1)), s.Input(2, 8))
		}},
		{"both branches can run", dropFailingBranch, 13, func(s *build.Sketch) value {
			x := s.Input(4)
			row := s.Branch(func(b *build.Sketch) []value { return []value{b.Unsqueeze(x, 0)} })
			vector := s.Branch(func(b *build.Sketch) []value { return []value{b.Op("Identity", x)} })
			y := s.OpWith("If", build.Attrs{graph.Body("then_branch", row), graph.Body("else_branch", vector)}, s.TypedInput(tensor.Bool, 1))
			return s.Op("Gemm", y, s.Weight(4, 2))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := build.NewSketch(c.opset, 1)
			s.Output(c.draw(s))
			if len(ruletest.Variants(t, s.Model(), c.rule)) > 0 {
				t.Errorf("%s fires", c.rule.Name)
			}
		})
	}
}

func TestOnlyKeysAndValuesSeeEveryToken(t *testing.T) {
	for seed := range uint64(8) {
		s := build.NewSketch(13+4*int64(seed%2), seed)
		s.Output(s.Gather(encoderLayer(s), 1, s.Ints(0)))
		after := ruletest.Variants(t, s.Model(), selectRowsEarly)[""]
		infos, full := infer.Model(after, nil), 0
		for _, n := range after.Graph.Nodes {
			if n.Is("MatMul", "Gemm") && !infos[n.Outputs[0]].Dim(-2).Is(1) {
				full++
			}
		}
		if full != 2 {
			t.Errorf("seed %d: %d products have more than one row, want 2", seed, full)
		}
	}
}
