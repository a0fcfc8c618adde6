package features

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func encode(t *testing.T, m *graph.Model, run Run) *Encoding {
	t.Helper()
	e, space := Encode(m, run), env.Space{Kind: env.KindGraph, Graph: Space()}
	if err := space.CheckObservation(env.Observation{Graph: e.Graph}); err != nil {
		t.Fatal(err)
	}
	counts := make([]int64, len(NodeTypes()))
	for _, typ := range e.Graph.NodeTypes {
		counts[typ]++
	}
	if !slices.Equal(counts, Count(m)) {
		t.Errorf("the graph has %v of each type, and Count says %v", counts, Count(m))
	}
	return e
}

func edges(g *env.Graph) (list []string) {
	name := func(node int32) string { return NodeTypes()[g.NodeTypes[node]] }
	for i := range g.From {
		list = append(list, fmt.Sprintf("%s %s %s", name(g.From[i]), Space().EdgeTypes[g.EdgeTypes[i]], name(g.To[i])))
	}
	return list
}

func TestAConvolutionsFeatures(t *testing.T) {
	s := build.NewSketch(17, 1)
	x := s.NamedInput("x", tensor.Float32, append(graph.Shape{graph.Symbol("n")}, graph.FixedShape(6, 11, 9)...))
	y := s.OpWith("Conv", build.Attrs{graph.Ints("strides", 2, 2), graph.Int("group", 2)}, x, s.Weight(24, 3, 3, 3), s.Weight(24))
	s.Output(y)
	m := s.Model()
	g := encode(t, m, Run{
		Sizes: map[string][]int64{"x": {7, 6, 11, 9}}, Seconds: 999e-6, FirstSeconds: 1998e-6, Kernels: make([]Kernel, 9),
	}).Graph
	if got := edges(g); !slices.Equal(got, []string{"input data Conv"}) {
		t.Fatalf("edges: %v", got)
	}
	const in, out, weights = 7 * 6 * 11 * 9, 7 * 24 * 5 * 4, 24*27 + 24
	log := func(x float64) float64 { return math.Log10(1 + x) }
	compare := func(names []string, got []float32, want map[string]float64) {
		for i, name := range names {
			if w, listed := want[name]; !listed || math.Abs(float64(got[i])-w) > 1e-5 {
				t.Errorf("%s is %v, want %v", name, got[i], w)
			}
		}
	}
	compare(Space().NodeFeatures, g.NodeFeatures[len(Space().NodeFeatures):], map[string]float64{
		"time-share": 1, "log-multiply-adds": log(out * 27), "log-memory-traffic": log(4 * (in + out + weights)), "log-weights": log(weights),
		"is-output": 1, "shape-known": 1, "rank": 4, "log-dim-0": log(7), "log-dim-1": log(24), "log-dim-2": log(5), "log-dims-rest": log(4),
		"log-last-dim": log(4), "dim-1-alignment": 0.5, "is-float": 1, "element-bytes": 4,
		"log-kernel-size": log(9), "log-stride": log(4), "log-groups": log(2),
		"log-time-permille": log(1000), "log-multiply-adds-per-ns": log(out * 27 / 999e3), "log-bytes-per-ns": log(4 * (in + out + weights) / 999e3),
		"blocked-layout": 0, "log-input-dim-1": log(6), "input-dim-1-alignment": 1.0 / 6, "log-input-volume": log(in),
	})
	compare(Space().EdgeFeatures, g.EdgeFeatures, map[string]float64{"log-position": 0, "log-bytes": log(4 * in)})
	compare(Space().Globals, g.Globals, map[string]float64{
		"log-microseconds": 3, "log-multiply-adds": log(out * 27), "log-memory-traffic": log(4 * (in + out + weights)), "log-kernels": 1, "log-nodes": log(2),
		"layout-change-share": 0, "time-saved": 0.5,
	})
}

func TestAFusedKernelsTimeGoesToItsConvolution(t *testing.T) {
	s := build.NewSketch(17, 1)
	first := s.Op("Conv", s.Input(1, 4, 4, 4), s.Weight(4, 4, 1, 1))
	relu := s.Op("Relu", s.Op("Add", first, s.Op("Conv", first, s.Weight(4, 4, 1, 1))))
	s.Output(s.Op("Tanh", relu))
	m := s.Model()
	m.Graph.Nodes[4].Name = "last"
	for unplaced, want := range map[float64][]float64{0: {0, 0.1, 0.6, 0, 0, 0.3}, 10: nil} {
		g := encode(t, m, Run{Seconds: 10 + unplaced, Kernels: []Kernel{
			{"renamed", "Conv", 1, false}, {m.Graph.Nodes[3].Outputs[0], "FusedConv", 6, true},
			{"last", "Tanh", 3, false}, {"Reorder", "ReorderOutput", unplaced, false},
		}}).Graph
		layout, blocked := slices.Index(Space().Globals, "layout-change-share"), slices.Index(Space().NodeFeatures, "blocked-layout")
		if g.Globals[layout] != float32(unplaced/(10+unplaced)) || g.NodeFeatures[2*len(Space().NodeFeatures)+blocked] != 1 {
			t.Errorf("globals %v, features %v", g.Globals, g.NodeFeatures)
		}
		total := 0.0
		for i := range g.NodeTypes {
			share := float64(g.NodeFeatures[i*len(Space().NodeFeatures)])
			if total += share; want != nil && math.Abs(share-want[i]) > 1e-6 {
				t.Errorf("node %d has %v of the time, want %v", i, share, want[i])
			}
		}
		if math.Abs(total-1) > 1e-6 {
			t.Errorf("the shares add up to %v", total)
		}
	}
}

func TestBranchesThatShareANameStayApart(t *testing.T) {
	branch := func(op, domain string) *graph.Graph {
		return &graph.Graph{
			Nodes: []*graph.Node{
				{Op: op, Domain: domain, Inputs: []string{"x"}, Outputs: []string{"t"}},
				{Op: "Neg", Inputs: []string{"t"}, Outputs: []string{"r"}},
			},
			Outputs: []graph.Port{{Name: "r"}},
		}
	}
	m := &graph.Model{Opsets: []graph.Opset{{Version: 17}}, Graph: &graph.Graph{
		Inputs: []graph.Port{{Name: "x", Type: tensor.Float32, Shape: graph.FixedShape(1<<40, 1<<40, 1<<40, 1<<40)}, {Name: "c", Type: tensor.Bool}},
		Nodes: []*graph.Node{{Op: "If", Inputs: []string{"c"}, Outputs: []string{"y"}, Attrs: []graph.Attr{
			graph.Body("then_branch", branch("Relu", "")), graph.Body("else_branch", branch("Relu", "com.example")),
		}}},
		Outputs: []graph.Port{{Name: "y"}},
	}}
	e := encode(t, m, Run{})
	want := []string{"input data Relu", "Relu data Neg", "input data other", "other data Neg", "input data If", "Neg body If", "Neg body If"}
	if got := edges(e.Graph); !slices.Equal(got, want) {
		t.Errorf("edges: %v", got)
	}
	if got := e.Nodes([]string{"y", "t", "t", "absent"}); !slices.Equal(got, []int32{2, 4, 6}) {
		t.Errorf("the nodes of t and y are %v", got)
	}
}
