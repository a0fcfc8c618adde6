package algebra

import (
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/ruletest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// These rules must survive a later quantization, so they are held to the standard of the exact clean-ups.
func TestRulesForQuantizedModelsChangeNoBit(t *testing.T) {
	ruletest.Run(t, mapped([]rule{preluAsMax, integerConvAsFloat, integerConvAsMatMul, scaleAsDequantize}, func(r rule) rule {
		r.Class = rewrite.Exact
		return r
	}))
}

func TestNearMissesAreLeftAlone(t *testing.T) {
	floats := func(s *build.Sketch, values ...float64) value {
		return s.Const(tensor.FromFloats(tensor.Float32, values, int64(len(values))))
	}
	lookup := func(s *build.Sketch, span []int64, entry float64) value {
		hot := s.Cast(s.Op("Equal", s.TypedInput(tensor.Int64, 4, 1), s.Ints(span...)), tensor.Float32)
		return s.Op("MatMul", hot, s.Const(tensor.Scalar(tensor.Float32, entry).Expand(3, 2)))
	}
	tests := []struct {
		name  string
		rule  rule
		model func(s *build.Sketch, x value) value
	}{
		{"the gate reads another value", recognizeHardSwish, func(s *build.Sketch, x value) value {
			return s.Op("Mul", x, sixfoldRamp(s, s.Op("Neg", x)))
		}},
		{"the ramp does not start from 0", recognizeHardSwish, func(s *build.Sketch, x value) value {
			return s.Op("Mul", x, s.Clip(s.Op("Add", x, number(s, 3)), 1, 6))
		}},
		{"the scalar is the dividend", recognizeHardSigmoid, func(s *build.Sketch, x value) value {
			return s.Op("Div", number(s, 6), sixfoldRamp(s, x))
		}},
		{"the scalar adds axes", recognizeHardSigmoid, func(s *build.Sketch, x value) value {
			return s.Op("Div", sixfoldRamp(s, x), s.Const(tensor.Scalar(tensor.Float32, 6).Reshape(1, 1, 1, 1, 1)))
		}},
		{"another slope", recognizeGelu, func(s *build.Sketch, x value) value {
			return s.Op("Mul", x, s.Op("Add", s.Op("Erf", s.Op("Mul", x, number(s, 0.7))), number(s, 1)))
		}},
		{"the slope widens the input", preluAsLeakyRelu, func(s *build.Sketch, _ value) value {
			return s.Op("PRelu", s.Input(3, 1), floats(s, 0.5, 0.5))
		}},
		{"the root may be NaN", cancelSquaredRoot, func(s *build.Sketch, x value) value { return square(s, s.Op("Sqrt", x)) }},
		{"a divisor is 0", divAsMul, func(s *build.Sketch, x value) value { return s.Op("Div", x, floats(s, 2, 0)) }},
		{"the scale varies along the sum", scaleAfterReduction, func(s *build.Sketch, x value) value {
			return s.Reduce("ReduceSum", s.Op("Mul", x, floats(s, 2, 3)), true, 3)
		}},
		{"the range has a gap", equalMatMulAsGather, func(s *build.Sketch, _ value) value { return lookup(s, []int64{0, 1, 3}, 1) }},
		{"the table is infinite", equalMatMulAsGather, func(s *build.Sketch, _ value) value {
			return lookup(s, []int64{0, 1, 2}, math.Inf(1))
		}},
		{"the bias varies with the position", foldIntoTable, func(s *build.Sketch, _ value) value {
			return s.Op("Add", s.Gather(s.Weight(5, 2), 0, s.TypedInput(tensor.Int64, 5)), s.Weight(5, 2))
		}},
		{"a sum may pass 2^24", integerConvAsFloat, func(s *build.Sketch, _ value) value {
			weight := s.Const(tensor.Scalar(tensor.Uint8, 255).Expand(1, 259, 1, 1))
			return s.Cast(s.Op("ConvInteger", s.TypedInput(tensor.Uint8, 1, 259, 2, 2), weight), tensor.Float32)
		}},
		{"the kernels have other dilations", addConvWeights, func(s *build.Sketch, x value) value {
			dilated := s.Conv(x, s.Weight(2, 4, 3, 3), value{}, graph.Ints("dilations", 2, 2), graph.Ints("pads", 2, 2, 2, 2))
			return s.Op("Add", anyConv(s, x, 2, 3, 1, 1), dilated)
		}},
		{"the activations differ", concatOfConvs, func(s *build.Sketch, x value) value {
			return s.Concat(1, s.Clip(anyConv(s, x, 2, 1, 1, 1), 0, 6), s.Clip(anyConv(s, x, 2, 1, 1, 1), 0, 1))
		}},
		{"the Concat joins rows", poolBeforeConcat, func(s *build.Sketch, x value) value {
			return s.Op("GlobalMaxPool", s.Concat(2, x, s.Op("Neg", x)))
		}},
	}
	for _, test := range tests {
		t.Run(test.rule.Name+": "+test.name, func(t *testing.T) {
			s := build.NewSketch(17, 0)
			s.Output(test.model(s, s.Input(1, 4, 6, 2)))
			if len(ruletest.Variants(t, s.Model(), test.rule)) > 0 {
				t.Error("the rule fired")
			}
		})
	}
}

// A rule that offered its own result again would cost the search an evaluation in every round.
func TestNoRuleOffersItsOwnResult(t *testing.T) {
	for _, r := range slices.Concat(Rules, Merges) {
		s := build.NewSketch(17, 1)
		r.Example(s)
		for _, after := range ruletest.Variants(t, s.Model(), r) {
			offers, err := rewrite.NewEngine(after, []rule{r}).Offers(t.Context(), after)
			if err != nil || len(offers) > 0 {
				t.Errorf("%s: offers %v, error %v", r.Name, offers, err)
			}
		}
	}
}
