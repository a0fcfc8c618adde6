package verify

import (
	"errors"
	"math"
	"path/filepath"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestReportsWhatWasCompared(t *testing.T) {
	v, _ := verifier(t, model(scalar("c", 3), node("h = Div x c"), node("y = Tanh h")), Options{})
	candidate := model(scalar("r", 1.00005/3), node("h = Mul x r"), node("y = Tanh h"))
	r := accepts(t, v, candidate)
	if r.Inputs < 6 || len(r.Shapes) != 2 || r.Tensors != 1 || r.Largest.Tensor != "y" || math.Abs(r.LargestInner.Relative-5e-5) > 1e-6 {
		t.Errorf("got %+v", r)
	}
	hurried, err := v.Verify(t.Context(), candidate, 1)
	if must(t, err); hurried.Inputs != 2 || len(hurried.Shapes) != 2 {
		t.Errorf("with no time got %+v, want both sizes and no more", hurried)
	}
	v.options.Tolerance = 1e-5
	rejects(t, v, candidate, "the tolerance is 1e-05")
}

func TestRunsTheWrittenFile(t *testing.T) {
	original := model(node("y = Relu x"))
	v, _ := verifier(t, original, Options{})
	path := filepath.Join(t.TempDir(), "other.onnx")
	must(t, modelfile.Save(t.Context(), model(node("y = Abs x")), path, nil))
	if _, err := v.VerifyFile(t.Context(), original, path, 0); !errors.Is(err, ErrMismatch) {
		t.Errorf("got %v", err)
	}
	rejects(t, v, model(node("y = Mystery x")), "the new model fails")
}

func saturated(op string) []*graph.Node {
	return []*graph.Node{scalar("big", 40), node("h = " + op + " x"), node("shifted = Add h big"), node("s = Sigmoid shifted")}
}

func TestCatchesErrorBehindSaturation(t *testing.T) {
	v, _ := verifier(t, model(saturated("Relu")...), Options{})
	rejects(t, v, model(saturated("Abs")...), `inner tensor "h"`)
	v.options.OutputsOnly = true
	accepts(t, v, model(saturated("Abs")...))
}

func TestCatchesErrorInOneBranch(t *testing.T) {
	conditions := map[string][]*graph.Node{
		"flag":  {node("go = Identity flag")},
		"mode":  {constant("k", tensor.Scalar(tensor.Int64, 42)), node("go = Equal mode k")},
		"shape": {node("n = Shape x", graph.Int("end", 1)), constant("k", tensor.Vector(7)), node("go = Less n k")},
		"data":  {node("top = ReduceMax x", graph.Int("keepdims", 0)), scalar("k", 0), node("go = Greater top k")},
	}
	for name, condition := range conditions {
		t.Run(name, func(t *testing.T) {
			build := func(otherwise ...*graph.Node) *graph.Model {
				m := model(append(condition[:len(condition):len(condition)], choose("y = If go", body(node("a = Neg x")), body(otherwise...)))...)
				m.Graph.Inputs = append(m.Graph.Inputs,
					graph.Port{Name: "flag", Type: tensor.Bool, Shape: graph.Shape{}}, graph.Port{Name: "mode", Type: tensor.Int64, Shape: graph.Shape{}})
				return m
			}
			v, _ := verifier(t, build(node("b = Relu x")), Options{})
			if r := accepts(t, v, build(scalar("z", 0), node("b = Max x z"))); r.Exercised() != 2 || r.Tensors != 1 {
				t.Errorf("got %+v", r)
			}
			rejects(t, v, build(node("b = Abs x")), `output "y"`)
			v, _ = verifier(t, build(saturated("Relu")...), Options{})
			rejects(t, v, build(saturated("Abs")...), `inner tensor "h"`)
		})
	}
}

func TestReportsUnreachableBranch(t *testing.T) {
	for _, opset := range []int64{9, 17} {
		m := model(constant("go", tensor.Scalar(tensor.Bool, 1)), choose("y = If go", body(node("a = Neg x")), body(node("b = Abs x"))))
		m.Opsets[0].Version = opset
		v, _ := verifier(t, m, Options{})
		r := accepts(t, v, m.WithGraph(model(node("a = Neg x"), node("y = Identity a")).Graph))
		if len(r.Branches) != 2 || !r.Branches[0].Exercised || r.Branches[1].Exercised {
			t.Errorf("opset %d: got %+v", opset, r.Branches)
		}
	}
}

func TestCatchesErrorAtSecondSize(t *testing.T) {
	mean := func(axes ...int64) *graph.Model {
		return model(node("m = ReduceMean x", graph.Ints("axes", axes...)), node("y = Sub x m"))
	}
	v, _ := verifier(t, mean(1), Options{})
	rejects(t, v, mean(0, 1), "x=2x64")
}

func TestRoundingIsNoMismatch(t *testing.T) {
	t.Run("a tensor that is all noise", func(t *testing.T) {
		build := func(last ...*graph.Node) *graph.Model {
			nodes := append([]*graph.Node{scalar("c", 777.7), scalar("r", 1/777.7), node("big = Mul x c"), node("huge = Mul big c")}, last...)
			return model(append(nodes, node("y = Add big noise"))...)
		}
		v, _ := verifier(t, build(node("back = Div huge c"), node("noise = Sub back big")), Options{})
		if r := accepts(t, v, build(node("again = Mul huge r"), node("noise = Sub again big"))); r.Tensors != 1 {
			t.Errorf("got %+v", r)
		}
	})
	t.Run("overflow on wide values", func(t *testing.T) {
		v, _ := verifier(t, model(node("e = Exp x"), node("y = Log e")), Options{})
		accepts(t, v, model(node("y = Identity x")))
	})
	t.Run("a few flips after rounding", func(t *testing.T) {
		build := func(factor float64, round string) *graph.Model {
			return model(scalar("c", factor), scalar("tiny", 1e-9), node("h = Mul x c"), node("f = "+round+" h"), node("g = Mul f tiny"), node("y = Add x g"))
		}
		v, _ := verifier(t, build(100, "Floor"), Options{})
		accepts(t, v, build(100.05, "Round"))
		rejects(t, v, build(100.05, "Sign"), `inner tensor "f"`)
	})
}

func TestRandomNodes(t *testing.T) {
	a, b := node("a = RandomNormalLike x"), node("b = RandomNormalLike x")
	rest := []*graph.Node{scalar("ratio", 0.5), constant("on", tensor.Scalar(tensor.Bool, 1)), node("y = Dropout d ratio on")}
	build := func(nodes ...*graph.Node) *graph.Model { return model(append(nodes, rest...)...) }
	original := build(a, b, node("d = Sub a b"))
	v, _ := verifier(t, original, Options{})
	if r := accepts(t, v, build(b, node("renamed = RandomNormalLike x"), node("n = Neg b"), node("d = Add renamed n"))); !r.Random || r.Tensors != 1 {
		t.Errorf("got %+v", r)
	}
	rejects(t, v, build(a, node("d = Sub a a")), "is gone")
	rejects(t, v, build(a, b.With(graph.Float("seed", 1)), node("d = Sub a b")), "seed")
	rejects(t, v, build(a, b, node("d = Add a b")), `output "y"`)
}

func TestOverridableInitializer(t *testing.T) {
	build := func(listed bool, nodes ...*graph.Node) *graph.Model {
		m := model(nodes...)
		m.Graph.Initializers = []graph.Initializer{{Name: "gain", Tensor: tensor.Scalar(tensor.Float32, 2)}}
		if listed {
			m.Graph.Inputs = append(m.Graph.Inputs, graph.Port{Name: "gain", Type: tensor.Float32, Shape: graph.Shape{}})
		}
		return m
	}
	v, _ := verifier(t, build(true, node("y = Mul x gain")), Options{})
	accepts(t, v, build(true, node("y = Mul gain x")))
	rejects(t, v, build(true, node("y = Add x x")), "overridden")
	rejects(t, v, build(false, node("y = Add x x")), "no longer be overridden")
	v.options.MayFreeze = true
	accepts(t, v, build(false, node("y = Add x x")))
}

func TestInterface(t *testing.T) {
	build := func() *graph.Model {
		m := model(node("z = Abs x"), node("y = Relu x"))
		m.Graph.Outputs = []graph.Port{floats("y", matrix.Shape...), floats("z", graph.Symbol("whatever"), graph.Unknown)}
		m.Metadata = []graph.Property{{Key: "k", Value: "v"}}
		return m
	}
	changes := map[string]func(m *graph.Model){
		"frozen batch":  func(m *graph.Model) { m.Graph.Inputs[0].Shape = graph.FixedShape(1, 64) },
		"input type":    func(m *graph.Model) { m.Graph.Inputs[0].Type = tensor.Float16 },
		"new input":     func(m *graph.Model) { m.Graph.Inputs = append(m.Graph.Inputs, floats("w")) },
		"output order":  func(m *graph.Model) { m.Graph.Outputs[0], m.Graph.Outputs[1] = m.Graph.Outputs[1], m.Graph.Outputs[0] },
		"output symbol": func(m *graph.Model) { m.Graph.Outputs[0].Shape = graph.Shape{graph.Unknown, graph.Fixed(64)} },
		"metadata":      func(m *graph.Model) { m.Metadata[0].Value = "w" },
	}
	for name, change := range changes {
		m := build()
		if change(m); !errors.Is(Interface(build(), m, false), ErrMismatch) {
			t.Errorf("%s goes unnoticed", name)
		}
	}
	refined := build()
	refined.Graph.Outputs[1].Shape = matrix.Shape
	refined.Metadata = append(refined.Metadata, graph.Property{Key: "more"})
	must(t, Interface(build(), refined, false))
}

func TestOutputs(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		typ       tensor.Type
		want, got []float64
		same      bool
	}{
		{tensor.Float32, []float64{100, 0}, []float64{100, 0.09}, true},
		{tensor.Float32, []float64{100, 0}, []float64{100, 0.11}, false},
		{tensor.Float16, []float64{100, 0}, []float64{100, 0.9}, true},
		{tensor.Float64, []float64{100, 0}, []float64{100, 0.001}, false},
		{tensor.Float32, []float64{1e-9}, []float64{4e-7}, true},
		{tensor.Float32, []float64{0}, []float64{1e-5}, false},
		{tensor.Float32, []float64{nan, inf, 1}, []float64{nan, inf, 1.0001}, true},
		{tensor.Float32, []float64{inf, 1}, []float64{inf, 2}, false},
		{tensor.Float32, []float64{nan}, []float64{0}, false},
		{tensor.Float32, []float64{1}, []float64{nan}, false},
		{tensor.Float32, []float64{inf}, []float64{-inf}, false},
		{tensor.Float32, []float64{1}, []float64{1, 1}, false},
		{tensor.Int64, []float64{1e9}, []float64{1e9 + 1}, false},
	} {
		output := func(values []float64) []ort.Output {
			return []ort.Output{{Name: "y", Layout: "tensor", Tensors: []*tensor.Tensor{tensor.FromFloats(c.typ, values, int64(len(values)))}}}
		}
		if _, err := Outputs(output(c.want), output(c.got), 0); (err == nil) != c.same {
			t.Errorf("%s %v and %v: got %v", c.typ, c.want, c.got, err)
		}
	}
}

func TestSampleIsEvenAndBounded(t *testing.T) {
	regions := make([]region, 100)
	for i := range regions {
		regions[i] = region{ours: tap{name: string(rune(i))}, bytes: 10}
	}
	picked := sample(regions, 100)
	if len(picked) != 10 || picked[0] != regions[9] || picked[9] != regions[99] {
		t.Errorf("got %v", picked)
	}
}
