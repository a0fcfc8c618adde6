package listing

import (
	"context"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// BuiltIn is an exact clean-up that the engine does itself, with no pattern.
type BuiltIn struct {
	Name, Doc string
	model     func() *graph.Model
}

// BuiltIns lists them all.
var BuiltIns = []BuiltIn{
	{rewrite.RemoveUnused, "nodes and weights that no output needs are removed; only --keep prevents it", withUnusedNode},
	{rewrite.InlineFunctions, "the call of a local function becomes the function's body, so that rules can reach into it", withFunction},
}

// Example applies the clean-up to a small model.
func (b BuiltIn) Example(ctx context.Context) (*Example, error) {
	before := b.model()
	after, _, err := rewrite.NewEngine(before, nil).Tidy(ctx, before, rewrite.Exact)
	if err != nil {
		return nil, err
	}
	p := newPrinter()
	return &Example{Before: p.model(before), After: p.model(after)}, nil
}

func withUnusedNode() *graph.Model {
	s := build.NewSketch(opset, 0)
	x := s.Input(2, 3)
	s.Output(s.Op("Relu", x))
	m := s.Model()
	m.Graph.Nodes = append(m.Graph.Nodes, &graph.Node{Op: "Exp", Inputs: []string{m.Graph.Inputs[0].Name}, Outputs: []string{"unused"}})
	return m
}

func withFunction() *graph.Model {
	const domain = "local"
	s := build.NewSketch(opset, 0)
	s.Output(s.Op("Relu", s.Input(2, 3)))
	m := s.Model()
	m.Graph.Nodes[0].Op, m.Graph.Nodes[0].Domain = "Swish", domain
	m.Functions = []*graph.Function{{
		Name: "Swish", Domain: domain, Inputs: []string{"x"}, Outputs: []string{"y"}, Opsets: m.Opsets,
		Nodes: []*graph.Node{
			{Op: "Sigmoid", Inputs: []string{"x"}, Outputs: []string{"gate"}},
			{Op: "Mul", Inputs: []string{"x", "gate"}, Outputs: []string{"y"}},
		},
	}}
	m.Opsets = append(m.Opsets, graph.Opset{Domain: domain, Version: 1})
	return m
}
