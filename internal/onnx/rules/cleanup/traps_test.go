package cleanup_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/cleanup"
	"github.com/burnish-rl/burnish/internal/onnx/rules/ruletest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func tidy(t *testing.T, m *graph.Model, upTo rewrite.Class) *graph.Model {
	t.Helper()
	engine := rewrite.NewEngine(m, cleanup.Rules)
	engine.Strict = true
	out, _, err := engine.Tidy(t.Context(), m, upTo)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// operators lists the operators of the main graph alphabetically.
func operators(m *graph.Model) string {
	var ops []string
	for _, n := range m.Graph.Nodes {
		ops = append(ops, n.Op)
	}
	slices.Sort(ops)
	return strings.Join(ops, " ")
}

func conv(s *build.Sketch) build.Value {
	return s.Conv(s.Input(1, 3, 4, 4), s.Weight(4, 3, 1, 1), s.Weight(4))
}

func twice(s *build.Sketch, v build.Value) build.Value { return s.Op("Mul", v, s.Scalar(v.Type, 2)) }

func sizeOf(s *build.Sketch, v build.Value, axis int64) build.Value {
	return s.Slice(s.Op("Shape", v), 0, axis, axis+1)
}

func halfScale(weight, scale float64) func(*build.Sketch) {
	return func(s *build.Sketch) {
		w := s.Const(s.Uniform(tensor.Float16, weight/2, weight, 3, 3))
		s.Output(s.Op("Mul", s.Op("MatMul", s.TypedInput(tensor.Float16, 2, 3), w), s.Scalar(tensor.Float16, scale)))
	}
}

func castChain(types ...tensor.Type) func(*build.Sketch) {
	return func(s *build.Sketch) { s.Output(s.Cast(s.Cast(s.TypedInput(types[0], 9), types[1]), types[2])) }
}

// In each of these models something looks like a clean-up and is none.
func TestTrapsStay(t *testing.T) {
	traps := map[string]func(*build.Sketch){
		"the convolution is an output": func(s *build.Sketch) { y := conv(s); s.Output(y, twice(s, y)) },
		"a branch reads the convolution": func(s *build.Sketch) {
			y := conv(s)
			branch := func(name, op string) graph.Attr {
				return graph.Body(name, s.Branch(func(b *build.Sketch) []build.Value { return []build.Value{b.Op(op, y)} }))
			}
			s.Output(twice(s, y), s.OpWith("If", build.Attrs{branch("then_branch", "Neg"), branch("else_branch", "Abs")}, s.TypedInput(tensor.Bool)))
		},
		"a large shared weight": func(s *build.Sketch) {
			w := s.Weight(300, 300)
			s.Output(twice(s, s.Op("MatMul", s.Input(1, 300), w)), s.Op("MatMul", s.Input(1, 300), s.Transpose(w, 1, 0)))
		},
		"a scale along the width": func(s *build.Sketch) { s.Output(s.Op("Mul", conv(s), s.Weight(4))) },
		"a scale that adds axes":  func(s *build.Sketch) { s.Output(s.Op("Mul", conv(s), s.Weight(1, 1, 1, 1, 1))) },
		"a division by zero":      func(s *build.Sketch) { s.Output(s.Op("Div", conv(s), s.Scalar(tensor.Float32, 0))) },
		"a divided constant":      func(s *build.Sketch) { s.Output(s.Op("Div", s.Scalar(tensor.Float32, 2), conv(s))) },
		"float16 overflows":       halfScale(300, 1000),
		"float16 underflows":      halfScale(1e-3, 1e-4),
		"ones that broadcast":     func(s *build.Sketch) { s.Output(s.Op("Mul", s.Input(-1), s.Const(s.Uniform(tensor.Float32, 1, 1, 3)))) },
		"integer divisions": func(s *build.Sketch) {
			s.Output(twice(s, s.Op("Div", s.TypedInput(tensor.Int32, 4), s.Scalar(tensor.Int32, 3))))
		},
		"a large ConstantOfShape": func(s *build.Sketch) { s.Output(s.Op("ConstantOfShape", s.Ints(500, 500))) },
		"a widened weight": func(s *build.Sketch) {
			s.Output(s.Cast(s.Const(s.Uniform(tensor.Float16, 0, 1, 200, 200)), tensor.Float32))
		},
		"a trip through float16":  castChain(tensor.Float32, tensor.Float16, tensor.Float32),
		"a trip through unsigned": castChain(tensor.Int8, tensor.Uint16, tensor.Int32),
		"a trip through bool":     castChain(tensor.Uint8, tensor.Bool, tensor.Uint8),
		"quantize pairs": func(s *build.Sketch) {
			scale, zero := s.Scalar(tensor.Float32, 0.1), s.Scalar(tensor.Int8, 0)
			pair := func(v build.Value) build.Value {
				return s.Op("DequantizeLinear", s.Op("QuantizeLinear", v, scale, zero), scale, zero)
			}
			x := s.Input(4)
			s.Output(s.Op("Add", pair(s.Reshape(pair(x), 4)), pair(s.Weight(4))), pair(x))
		},
		"random twins": func(s *build.Sketch) {
			draw := func() build.Value { return s.OpWith("RandomNormal", build.Attrs{graph.Ints("shape", 3)}) }
			s.Output(s.Op("Sub", draw(), draw()))
		},
		"Dropout in training": func(s *build.Sketch) {
			x, ratio, training := s.Weight(4), s.Scalar(tensor.Float32, 0.5), s.Scalar(tensor.Bool, 1)
			s.Output(s.Op("Sub", s.Op("Dropout", x, ratio, training), s.Op("Dropout", x, ratio, training)))
		},
		"unknown twins": func(s *build.Sketch) { x := s.Weight(3); s.Output(s.Op("Sub", s.Op("Mystery", x), s.Op("Mystery", x))) },
		"Splits into other numbers of parts": func(s *build.Sketch) {
			x, split := s.Input(6), &graph.Node{Op: "Split"}
			s.Output(s.Concat(0, s.Multi(split, 2, x)[0], s.Multi(split, 3, x)[0]))
		},
		"a reversal": func(s *build.Sketch) {
			s.Output(s.SliceAxes(s.Input(5), []int64{-1}, []int64{math.MinInt64}, []int64{0}, []int64{-1}))
		},
		"a Pad that shifts": func(s *build.Sketch) { s.Output(s.Pad(s.Input(5), 1, -1)) },
		"zeros around a MaxPool of any sign": func(s *build.Sketch) {
			s.Output(s.OpWith("MaxPool", build.Attrs{graph.Ints("kernel_shape", 3)}, s.Pad(s.Input(1, 1, 5), 0, 0, 1, 0, 0, 1)))
		},
		"a -1 that would meet an empty batch": func(s *build.Sketch) {
			x := s.Input(-1, -1, 4)
			s.Output(s.Op("Reshape", x, s.Concat(0, s.Op("Mul", s.Slice(s.Op("Shape", x), 0, 0, 2), s.Ints(1, 2)), s.Ints(2))))
		},
		"the last factor of a hard-swish": func(s *build.Sketch) {
			x := s.Input(4)
			gated := s.Op("Mul", x, s.Clip(s.Op("Add", x, s.Scalar(x.Type, 3)), 0, 6))
			s.Output(twice(s, s.Op("Div", gated, s.Scalar(x.Type, 6))))
		},
	}
	for name, draw := range traps {
		t.Run(name, func(t *testing.T) {
			s := build.NewSketch(17, 1)
			draw(s)
			if before, after := operators(s.Model()), operators(tidy(t, s.Model(), rewrite.Fold)); after != before {
				t.Errorf("%s became %s", before, after)
			}
		})
	}
}

func TestWhatIsLeft(t *testing.T) {
	for _, c := range []struct {
		name, want string
		draw       func(*build.Sketch)
	}{
		{"a small shared weight is copied", "Conv Conv", func(s *build.Sketch) {
			x, w, b := s.Input(1, 3, 4, 4), s.Weight(4, 3, 1, 1), s.Weight(4)
			s.Output(twice(s, s.Conv(x, w, b)), s.Conv(s.Input(1, 3, 4, 4), w, b))
		}},
		{"reordered gates of a large weight", "MatMul", func(s *build.Sketch) {
			w := s.Weight(512, 128)
			gates := s.Concat(0, s.Slice(w, 0, 0, 128), s.Slice(w, 0, 384, 512), s.Slice(w, 0, 128, 384))
			s.Output(s.Op("MatMul", s.Input(1, 512), s.Unsqueeze(gates, 0)))
		}},
		{"twins that are both outputs", "Identity Relu", func(s *build.Sketch) { x := s.Input(3); s.Output(s.Op("Relu", x), s.Op("Relu", x)) }},
		{"an input that reaches an output", "Identity", func(s *build.Sketch) { s.Output(s.Reshape(s.Op("Identity", s.Input(3)), 3)) }},
		{"a dynamic batch", "Reshape", func(s *build.Sketch) {
			x := s.Input(-1, 2, 3)
			s.Output(s.Op("Reshape", x, s.Concat(0, sizeOf(s, x, 0), s.Ints(-1))))
		}},
		{"an inlined branch whose result a nested one reads", "Identity If Neg", func(s *build.Sketch) {
			x, flag := s.Input(3), s.TypedInput(tensor.Bool)
			choose := func(s *build.Sketch, count int, condition build.Value, body func(*build.Sketch) []build.Value) []build.Value {
				attrs := build.Attrs{graph.Body("then_branch", s.Branch(body)), graph.Body("else_branch", s.Branch(body))}
				return s.Multi(&graph.Node{Op: "If", Attrs: attrs}, count, condition)
			}
			results := choose(s, 2, s.Scalar(tensor.Bool, 1), func(b *build.Sketch) []build.Value {
				y := b.Op("Neg", x)
				return append(choose(b, 1, flag, func(b *build.Sketch) []build.Value { return []build.Value{b.Op("Sin", y)} }), y)
			})
			s.Output(results[0], s.Op("Identity", results[1]))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := build.NewSketch(17, 1)
			c.draw(s)
			after := tidy(t, s.Model(), rewrite.Fold)
			if got := operators(after); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			ruletest.Equivalent(t, s.Model(), after)
		})
	}
}

func TestExactRulesDoNotRound(t *testing.T) {
	s := build.NewSketch(17, 1)
	s.Output(s.Op("Add", twice(s, conv(s)), s.Op("Neg", s.Op("Exp", s.Weight(4)))))
	if got := operators(tidy(t, s.Model(), rewrite.Exact)); got != "Add Conv Exp Mul Neg" {
		t.Errorf("got %s", got)
	}
}

// Random chains of the operators that the rules rewrite meet them in orders that no example has.
func TestRandomChains(t *testing.T) {
	for seed := range uint64(60) {
		s := build.NewSketch([]int64{11, 13, 18}[seed%3], seed)
		values := []build.Value{s.Input(build.Pick[int64](s, -1, 3), 6, build.Pick[int64](s, -1, 1, 5))}
		for range 14 {
			y := values[max(0, len(values)-int(build.Pick[int64](s, 1, 1, 1, 1, 2)))]
			if next := randomStep(s, y); next.Rank() > 0 && next.Rank() < 6 && !slices.Contains(next.Shape, graph.Fixed(0)) {
				values = append(values, next)
			}
		}
		s.Output(values[len(values)-1], values[len(values)/2])
		if !t.Run("", func(t *testing.T) { ruletest.Equivalent(t, s.Model(), tidy(t, s.Model(), rewrite.Fold)) }) {
			t.Fatalf("seed %d", seed)
		}
	}
}

func randomStep(s *build.Sketch, y build.Value) build.Value {
	axis := s.Int(0, int64(y.Rank()-1))
	size := y.Dim(int(axis))
	switch choice := s.Int(0, 11); {
	case choice < 2:
		perm := tensor.Span(0, int64(y.Rank()))
		perm[0], perm[axis] = perm[axis], perm[0]
		return s.Transpose(y, perm...)
	case choice < 4 && size.Known():
		return s.SliceAxes(y, []int64{s.Int(-7, 7)}, []int64{build.Pick(s, s.Int(-7, 7), math.MinInt64)}, []int64{axis}, []int64{build.Pick[int64](s, 1, 2, -1, -2)})
	case choice == 4:
		return s.Unsqueeze(y, axis)
	case choice == 5:
		return s.OpWith("Flatten", build.Attrs{graph.Int("axis", axis)}, y)
	case choice == 6:
		return s.Concat(axis, y, s.Op("Neg", y))
	case choice == 7:
		return s.Gather(y, axis, s.Scalar(tensor.Int64, float64(s.Int(-1, 0))))
	case choice == 8:
		return s.Op("Reshape", s.Op("Relu", s.Reshape(y, -1)), s.Op("Shape", y))
	default:
		return s.Op(build.Pick(s, "Add", "Sub", "Mul", "Div"), y, s.Scalar(y.Type, build.Pick(s, 1, 0.5, -3)))
	}
}

func TestKeptNameInsideAKnownBranchSurvives(t *testing.T) {
	s := build.NewSketch(17, 0)
	x := s.Input(3)
	var inner build.Value
	then := s.Branch(func(b *build.Sketch) []build.Value {
		inner = b.Op("Exp", x)
		return []build.Value{b.Op("Tanh", inner)}
	})
	otherwise := s.Branch(func(b *build.Sketch) []build.Value { return []build.Value{b.Op("Abs", x)} })
	s.Output(s.OpWith("If", build.Attrs{graph.Body("then_branch", then), graph.Body("else_branch", otherwise)}, s.Scalar(tensor.Bool, 1)))
	if got := operators(tidy(t, s.Model(), rewrite.Exact)); got != "Exp Tanh" {
		t.Fatalf("with nothing kept, the graph has %s", got)
	}
	engine := rewrite.NewEngine(s.Model(), cleanup.Rules)
	engine.Keep = []string{inner.Name}
	out, _, err := engine.Tidy(t.Context(), s.Model(), rewrite.Exact)
	if err != nil {
		t.Fatal(err)
	}
	for g := range out.Graph.Graphs() {
		if slices.Contains(slices.Collect(g.Defined()), inner.Name) {
			return
		}
	}
	t.Errorf("%s is gone", inner.Name)
}
