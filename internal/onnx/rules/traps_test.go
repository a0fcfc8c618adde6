package rules

import (
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/ruletest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

type value = build.Value

func named(name string) rewrite.Rule {
	rules := All()
	return rules[slices.IndexFunc(rules, func(r rewrite.Rule) bool { return r.Name == name })]
}

func number(s *build.Sketch, k float64) value { return s.Scalar(tensor.Float32, k) }

// quantized puts f between a DequantizeLinear and a QuantizeLinear.
func quantized(s *build.Sketch, f func(value) value) value {
	zero := s.Scalar(tensor.Uint8, 128)
	x := s.Op("DequantizeLinear", s.TypedInput(tensor.Uint8, 1, 8, 9, 9), number(s, 0.1), zero)
	return s.Op("QuantizeLinear", f(x), number(s, 0.07), zero)
}

// Each of these rewrites would agree with its original on most random inputs.
func TestRulesDeclineWhereRareInputsDiffer(t *testing.T) {
	for _, c := range []struct {
		rule, why string
		opset     int64
		draw      func(*build.Sketch) value
	}{
		{"div-as-mul", "a multiple of the divisor is rounded down", 13, func(s *build.Sketch) value {
			return s.Op("Floor", s.Reshape(s.Op("Div", s.Input(4, 6), number(s, 41)), -1))
		}},
		{"affine-as-depthwise", "a multiple of the divisor is rounded down", 13, func(s *build.Sketch) value {
			return s.Op("Floor", s.Op("Div", s.Input(1, 4, 6, 6), number(s, 41)))
		}},
		{"pow-as-products", "the power is cut to an integer", 13, func(s *build.Sketch) value {
			return s.Cast(s.Op("Mul", s.Op("Pow", s.Input(4, 6), number(s, -1.5)), number(s, 27)), tensor.Int64)
		}},
		{"reduce-as-matmul", "the mean of equal pixels is cut to an integer", 13, func(s *build.Sketch) value {
			return s.Cast(s.Reduce("ReduceMean", s.Input(1, 41, 6), true, 1), tensor.Uint8)
		}},
		{"scale-after-reduction", "the sum is rounded down", 13, func(s *build.Sketch) value {
			return s.Op("Floor", s.Reduce("ReduceSum", s.Op("Mul", s.Input(2, 10), number(s, 0.1)), true, 1))
		}},
		{"softmax-of-two-as-sigmoid", "one probability goes into a logarithm", 13, func(s *build.Sketch) value {
			return s.Op("Log", s.Slice(s.Op("Softmax", s.Input(4, 2)), 1, 0, 1))
		}},
		{"affine-as-depthwise", "the runtime would quantize the scale", 13, func(s *build.Sketch) value {
			return quantized(s, func(x value) value { return s.Op("Mul", x, s.Weight(8, 1, 1)) })
		}},
		{"fold-scale-into-next-conv", "the runtime would quantize the weights", 13, func(s *build.Sketch) value {
			return quantized(s, func(x value) value { return s.Conv(s.Op("Mul", x, number(s, 2)), s.Weight(8, 8, 1, 1), value{}) })
		}},
		{"fold-scale-into-next-conv", "the weights overflow", 13, func(s *build.Sketch) value {
			weight := s.Const(tensor.Scalar(tensor.Float32, 1e20).Expand(2, 2, 1, 1))
			return s.Conv(s.Op("Mul", s.Input(1, 2, 3, 3), number(s, 1e20)), weight, value{})
		}},
		{"mean-as-pool", "the runtime would pool the integers", 13, func(s *build.Sketch) value {
			return quantized(s, func(x value) value { return s.Reduce("ReduceMean", x, true, 2, 3) })
		}},
		{"pool-as-mean", "the runtime pools the integers", 13, func(s *build.Sketch) value {
			return quantized(s, func(x value) value { return s.Op("GlobalAveragePool", x) })
		}},
		{"mean-as-pool", "no kernel pools four axes", 13, func(s *build.Sketch) value {
			return s.Reduce("ReduceMean", s.Input(1, 2, 2, 2, 2, 2), true, 2, 3, 4, 5)
		}},
		{"mean-as-pool", "the sequence may be empty", 13, func(s *build.Sketch) value {
			return s.Reduce("ReduceMean", s.Input(1, -1, 3), true, 2)
		}},
		{"gather-as-slices", "the batch may be empty", 13, func(s *build.Sketch) value {
			return s.Gather(s.Input(-1, 8, -1), 1, s.Const(tensor.Vector(0, 1, 4, 5).Reshape(2, 2)))
		}},
		{"strided-conv-transpose-as-conv", "a symbolic axis would be sliced", 10, func(s *build.Sketch) value {
			return s.OpWith("ConvTranspose", build.Attrs{graph.Ints("strides", 2), graph.Ints("pads", 1, 1)}, s.Input(1, 2, -1), s.Weight(2, 2, 4))
		}},
		{"select-rows-early", "a symbolic axis would be sliced", 10, func(s *build.Sketch) value {
			return s.Slice(s.Op("Add", s.Input(8, 3), s.Input(-1, 3)), 0, 0, 1)
		}},
		{"unstack-last-axis", "a symbolic axis would be sliced", 10, func(s *build.Sketch) value {
			return s.Reduce("ReduceSum", s.Slice(s.Concat(2, s.Input(2, -1, 1), s.Input(2, -1, 1)), 1, 1, 4), false, 2)
		}},
		{"step-as-gates", "every gate would be rounded to float16", 13, func(s *build.Sketch) value {
			weight := s.Const(s.Uniform(tensor.Float16, -1, 1, 1, 6, 2))
			x := s.TypedInput(tensor.Float16, 1, 1, 2)
			return s.OpWith("GRU", build.Attrs{graph.Int("hidden_size", 2)}, x, weight, weight, value{}, value{}, x)
		}},
		{"transpose-matmul", "a factor is a vector", 13, func(s *build.Sketch) value {
			return s.Transpose(s.Op("MatMul", s.Input(3, 3, 3), s.Weight(3)), 1, 0)
		}},
	} {
		t.Run(c.rule+": "+c.why, func(t *testing.T) {
			s := build.NewSketch(c.opset, 0)
			s.Output(c.draw(s))
			if len(ruletest.Variants(t, s.Model(), named(c.rule))) > 0 {
				t.Error("the rule fired")
			}
		})
	}
}

// A detector's second stage gets an empty batch when the first finds nothing.
func TestRulesThatReshapeTakeAnEmptyBatch(t *testing.T) {
	conv := func(s *build.Sketch, x value) value {
		return s.Conv(x, s.Weight(4, 3, 3, 3), s.Weight(4), graph.Ints("pads", 1, 1, 1, 1))
	}
	for name, layer := range map[string]func(*build.Sketch, value) value{
		"winograd":           conv,
		"pixels-as-channels": conv,
		"strided-conv-transpose-as-conv": func(s *build.Sketch, x value) value {
			return s.OpWith("ConvTranspose", build.Attrs{graph.Ints("strides", 2, 2)}, x, s.Weight(3, 4, 2, 2))
		},
		"integer-conv-as-matmul": func(s *build.Sketch, x value) value {
			q := s.Op("QuantizeLinear", x, number(s, 0.1), s.Scalar(tensor.Uint8, 128))
			sums := s.Op("ConvInteger", q, s.Const(s.Uniform(tensor.Uint8, 0, 255, 4, 3, 1, 1)))
			return s.Op("Mul", s.Cast(sums, tensor.Float32), number(s, 0.01))
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, image := range [][2]int64{{7, 7}, {7, -1}, {-1, -1}} {
				s := build.NewSketch(13, 0)
				s.Output(layer(s, s.Input(-1, 3, image[0], image[1])))
				before := s.Model()
				variants := ruletest.Variants(t, before, named(name))
				if len(variants) == 0 {
					t.Fatalf("image %v: the rule does not fire", image)
				}
				for arg, after := range variants {
					after, _, err := rewrite.NewEngine(after, All()).Tidy(t.Context(), after, rewrite.Fold)
					if err == nil {
						err = agree(t, before, after, s.Rand)
					}
					if err != nil {
						t.Errorf("image %v, argument %q: %v", image, arg, err)
					}
				}
			}
		})
	}
}
