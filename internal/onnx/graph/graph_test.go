package graph

import (
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func node(op, output string, inputs ...string) *Node {
	return &Node{Op: op, Inputs: inputs, Outputs: []string{output}}
}

func branching(output, captured string) *Node {
	body := &Graph{Nodes: []*Node{node("Neg", "inner", captured)}, Outputs: []Port{{Name: "inner"}}}
	return node("If", output, "x").With(Body("then_branch", body))
}

func TestSortPutsCapturedValuesFirst(t *testing.T) {
	nodes := []*Node{branching("y", "b"), node("Abs", "b", "a"), node("Relu", "a", "x")}
	got, err := Sort(nodes)
	if err != nil || !slices.Equal(got, []*Node{nodes[2], nodes[1], nodes[0]}) {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestSortNamesACycle(t *testing.T) {
	_, err := Sort([]*Node{branching("y", "b"), node("Abs", "b", "y")})
	if err == nil || !strings.Contains(err.Error(), `its own output "y"`) {
		t.Fatalf("got %v", err)
	}
}

func TestDigest(t *testing.T) {
	base := func() *Graph {
		return &Graph{
			Inputs: []Port{{Name: "x"}}, Outputs: []Port{{Name: "y"}},
			Initializers: []Initializer{{Name: "w", Tensor: tensor.Vector(1)}},
			Nodes:        []*Node{node("Add", "a", "x", "w"), node("Elu", "b", "x"), branching("c", "a"), node("Sub", "y", "c", "b")},
		}
	}
	same := base().Rename(func(name string) string { return strings.NewReplacer("a", "p", "w", "q").Replace(name) })
	same.Nodes[0], same.Nodes[1] = same.Nodes[1], same.Nodes[0]
	if same.Digest() != base().Digest() {
		t.Error("inner names or the order of nodes changed the digest")
	}
	for name, change := range map[string]func(*Graph){
		"weight":    func(g *Graph) { g.Initializers[0].Tensor = tensor.Vector(2) },
		"attribute": func(g *Graph) { g.Nodes[1] = g.Nodes[1].With(Float("alpha", 2)) },
		"capture":   func(g *Graph) { g.Nodes[2] = branching("c", "b") },
		"operands":  func(g *Graph) { g.Nodes[3] = node("Sub", "y", "b", "c") },
		"duplicate": func(g *Graph) { g.Nodes = append(g.Nodes, node("Elu", "d", "x")) },
		"input":     func(g *Graph) { g.Inputs = append(g.Inputs, Port{Name: "w"}) },
	} {
		g := base()
		if change(g); g.Digest() == base().Digest() {
			t.Errorf("another %s left the digest the same", name)
		}
	}
}
