package infer_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// TestMalformedNodes damages valid nodes. Nothing may panic, and a fold must have the shape that is claimed.
func TestMalformedNodes(t *testing.T) {
	var pool []*trial
	for _, name := range slices.Sorted(maps.Keys(families)) {
		for seed := range uint64(20) {
			pool = append(pool, newTrial(families[name], seed))
		}
	}
	r := &trial{Sketch: build.NewSketch(0, 1)}
	wild := func() int64 {
		return build.Pick(r.Sketch, r.Int(-2, 4), r.Int(-2, 4), r.Int(0, 2), 1<<31, 1<<40, math.MaxInt64, math.MinInt64)
	}
	wilds := func() []int64 { return []int64{wild(), wild(), wild(), wild()}[:r.Int(0, 4)] }
	operators := infer.Operators()
	for range *trials * 4000 {
		s := build.Pick(r.Sketch, pool...)
		n, swapped := build.Pick(r.Sketch, s.Nodes...).Clone(), map[string]graph.Info{}
		for range r.Int(1, 3) {
			input := n.Input(r.Rand.IntN(len(n.Inputs) + 1))
			switch r.Int(0, 8) {
			case 0, 1:
				op := build.Pick(r.Sketch, operators...)
				n.Domain, n.Op = op[0], op[1]
			case 2:
				n.Inputs = append(n.Inputs[:r.Rand.IntN(len(n.Inputs)+1)], []string{input, "", input}[r.Int(0, 3):]...)
			case 3:
				n.Outputs = []string{"a", "", "c", "d", "e"}[:r.Int(0, 5)]
			case 4:
				name := r.pick("axis axes perm pads strides dilations kernel_shape blocksize batch_dims split to group num_outputs start end k")
				n = n.With(graph.Ints(name, wilds()...))
			case 5:
				swapped[input] = graph.ConstInfo(tensor.Vector(wilds()...))
			case 6:
				swapped[input] = graph.ConstInfo(tensor.Zeros(tensor.Type(r.Int(1, 27)), r.list(int(r.Int(0, 4)), 0, 3)...))
			case 7:
				swapped[input] = graph.Info{Type: tensor.Int64, Shape: graph.FixedShape(r.Int(0, 3), 1<<40, 1<<40)[:r.Int(0, 3)]}
			default:
				swapped[input] = graph.Info{}
			}
		}
		interrogate(t, n, r.Int(7, 24), func(name string) graph.Info {
			if info, ok := swapped[name]; ok {
				return info
			}
			return s.Info(name)
		})
	}
}

func interrogate(t *testing.T, n *graph.Node, opset int64, scope infer.Scope) {
	infos := infer.Node(n, opset, scope)
	for i, folded := range infer.Fold(n, opset, scope, 1<<12) {
		if !graph.FixedShape(folded.Dims...).Same(infos[i].Shape) || folded.Type != infos[i].Type || len(folded.Raw) > 1<<12 {
			t.Fatalf("%+v: folded to %s, but claimed %v %v", n, show(folded), infos[i].Type, infos[i].Shape)
		}
	}
	for _, info := range infos {
		if info.Elems != nil && !infer.Count(info.Shape).Is(int64(len(info.Elems))) {
			t.Fatalf("%+v: %d elements in shape %v", n, len(info.Elems), info.Shape)
		}
	}
	infer.Axes(n, scope)
	infer.SoftmaxAxes(n, opset, scope)
	infer.Perm(n, scope)
	infer.Slices(n, scope)
	infer.Pads(n, scope)
	infer.SplitSizes(n, scope)
	infer.WindowOf(n, scope)
	known := map[string]graph.Info{}
	for _, name := range n.Inputs {
		known[name] = scope(name)
	}
	infer.Work(&graph.Model{Graph: &graph.Graph{Nodes: []*graph.Node{n}}}, known)
}
