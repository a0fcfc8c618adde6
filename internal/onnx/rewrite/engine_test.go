package rewrite_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/target"
)

func engineFor(m *graph.Model, class rewrite.Class, lines ...string) *rewrite.Engine {
	var rules []rewrite.Rule
	for _, line := range lines {
		rules = append(rules, rewrite.Line(class, line, nil))
	}
	engine := rewrite.NewEngine(m, rules)
	engine.Strict = true
	return engine
}

// model reads nodes written "Op inputs... > outputs..." on the input x. An If
// has the condition c, and branches that take the sine of its one input.
func model(outputs string, lines ...string) *graph.Model {
	g := &graph.Graph{Name: "main", Inputs: []graph.Port{
		{Name: "x", Type: tensor.Float32, Shape: graph.FixedShape(3)},
		{Name: "c", Type: tensor.Bool, Shape: graph.Shape{}},
	}}
	for name := range strings.FieldsSeq(outputs) {
		g.Outputs = append(g.Outputs, graph.Port{Name: name, Type: tensor.Float32})
	}
	for _, line := range lines {
		n := node(line)
		if n.Op == "If" {
			body := &graph.Graph{Name: "branch", Nodes: []*graph.Node{node("Sin " + n.Inputs[0] + " > inner")}, Outputs: []graph.Port{{Name: "inner"}}}
			n.Inputs, n.Attrs = []string{"c"}, []graph.Attr{graph.Body("then_branch", body), graph.Body("else_branch", body)}
		}
		g.Nodes = append(g.Nodes, n)
	}
	return &graph.Model{IRVersion: 8, Opsets: []graph.Opset{{Version: 17}}, Graph: g}
}

func node(line string) *graph.Node {
	left, right, _ := strings.Cut(line, ">")
	words := strings.Fields(left)
	n := &graph.Node{Op: words[0], Inputs: words[1:], Outputs: strings.Fields(right)}
	if domain, op, ok := strings.Cut(n.Op, "."); ok {
		n.Domain, n.Op = domain, op
	}
	return n
}

// listing writes a graph's nodes as model reads them, with _ for a new name.
func listing(g *graph.Graph) string {
	var lines []string
	for _, n := range g.Nodes {
		words := slices.Concat([]string{n.Op}, slices.Compact(n.Clone().Reads()), []string{">"}, n.Outputs)
		for i, word := range words {
			if strings.HasPrefix(word, "burnish_") {
				words[i] = "_"
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}

func encode(t testing.TB, m *graph.Model) []byte {
	t.Helper()
	data, err := modelfile.Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestBookkeeping(t *testing.T) {
	for _, c := range []struct{ name, outputs, keep, nodes, want string }{
		{"users are rewired", "y", "", "Neg x > a; Neg a > b; Cos b > y", "Cos x > y"},
		{"a new node takes the old name", "y", "", "Neg x > a; Abs a > b; Cos b > y", "Abs x > b; Cos b > y"},
		{"an output keeps its name", "y", "", "Cos x > a; Neg a > b; Neg b > y", "Cos x > y"},
		{"an input keeps its name", "y", "", "Neg x > a; Neg a > y", "Identity x > y"},
		{"two outputs stay two", "a y", "", "Cos x > a; Identity a > y", "Cos x > a; Identity a > y"},
		{"an inner output stops the rule", "a y", "", "Neg x > a; Abs a > y", "Neg x > a; Abs a > y"},
		{"another user stops the rule", "y", "", "Neg x > a; Abs a > b; Add a b > y", "Neg x > a; Abs a > b; Add a b > y"},
		{"a capture stops the rule", "y z", "", "Neg x > a; Abs a > y; If a > z", "Neg x > a; Abs a > y; If c a > z"},
		{"a captured value keeps its name", "y", "", "Cos x > a; Identity a > b; If b > y", "Cos x > b; If c b > y"},
		{"a kept value stops the rule", "y", "a", "Neg x > a; Abs a > y", "Neg x > a; Abs a > y"},
		{"a kept value stays unused", "y", "a", "Cos x > a; Sin x > b; Tan x > y", "Cos x > a; Tan x > y"},
		{"a dead If frees what it captured", "y", "", "Cos x > a; If a > b; Tan x > y", "Tan x > y"},
		{"other domains are left alone", "y", "", "my.Log x > a; my.Identity x > y", "Log x > a; Identity x > y"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := model(c.outputs, strings.Split(c.nodes, ";")...)
			before := encode(t, m)
			engine := engineFor(m, rewrite.Exact, "a: (Neg (Neg ?x)) => ?x", "b: (Abs (Neg ?x)) => (Abs ?x)", "c: (Identity ?x) => ?x")
			engine.Keep = strings.Fields(c.keep)
			out, _, err := engine.Tidy(t.Context(), m, rewrite.Exact)
			if err != nil {
				t.Fatal(err)
			}
			if got := listing(out.Graph); got != c.want {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
			if !bytes.Equal(before, encode(t, m)) {
				t.Error("the old state changed")
			}
		})
	}
}

func TestSharedRuleLeavesInnerNodes(t *testing.T) {
	m := model("a y", "Neg x > a", "Abs a > y")
	rule := rewrite.Line(rewrite.Exact, "r: (Abs (Neg ?x)) => (Abs ?x)", nil)
	rule.Shared = true
	out, _, err := rewrite.NewEngine(m, []rewrite.Rule{rule}).Tidy(t.Context(), m, rewrite.Exact)
	if err != nil || listing(out.Graph) != "Neg x > a; Abs x > y" || out.Graph.Nodes[0] != m.Graph.Nodes[0] {
		t.Errorf("got %s and %v, or a copy of the unchanged node", listing(out.Graph), err)
	}
}

func TestRulesReachBranches(t *testing.T) {
	m := model("y", "If x > y")
	out, counts, err := engineFor(m, rewrite.Exact, "r: (Sin ?x) => (Cos ?x)").Tidy(t.Context(), m, rewrite.Exact)
	if err != nil || counts["r"] != 2 || listing(out.Graph.Nodes[0].Body("else_branch")) != "Cos x > inner" {
		t.Errorf("got %v and %v", counts, err)
	}
}

func TestLoopsAreNamed(t *testing.T) {
	m := model("y", "Sin x > y")
	_, _, err := engineFor(m, rewrite.Exact, "there: (Sin ?x) => (Cos ?x)", "back: (Cos ?x) => (Sin ?x)").Tidy(t.Context(), m, rewrite.Exact)
	if err == nil || !strings.Contains(err.Error(), "without end: back, there") {
		t.Errorf("got %v", err)
	}
}

func TestTidyStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m := model("y", "Sin x > y")
	if _, _, err := engineFor(m, rewrite.Exact).Tidy(ctx, m, rewrite.Exact); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherShapeIsRefused(t *testing.T) {
	m := model("y", "Sin x > y")
	if out, _, err := engineFor(m, rewrite.Exact, "r: (Sin ?x) => 0").Tidy(t.Context(), m, rewrite.Exact); err != nil || out != m {
		t.Errorf("got %s and %v", listing(out.Graph), err)
	}
}

func TestMovesApplyAtTheirSite(t *testing.T) {
	s := build.NewSketch(17, 1)
	s.Output(s.Op("Sin", s.Input(2)), s.Op("Sin", s.Input(3)), s.Op("Sin", s.Input(2)))
	m := s.Model()
	engine := engineFor(m, rewrite.Portable, "r: (Sin ?x) => (Cos ?x)")
	offers, err := engine.Offers(t.Context(), m)
	if err != nil || len(offers) != 2 || offers[0].Matches != 2 {
		t.Fatalf("got %v and %v", offers, err)
	}
	out, count, err := engine.Apply(t.Context(), m, offers[0].Move)
	if err != nil || count != 2 || out.Graph.Nodes[1].Op != "Sin" {
		t.Fatalf("got %d rewrites and %v", count, err)
	}
	if _, _, err := engine.Apply(t.Context(), out, offers[0].Move); !errors.Is(err, target.ErrNotApplicable) {
		t.Errorf("the second time, got %v", err)
	}
}

func TestCheckFindsPlantedFaults(t *testing.T) {
	with := func(plant func(*graph.Graph)) *graph.Model {
		m := model("y", "Neg x > a", "Neg a > y")
		plant(m.Graph)
		return m
	}
	if err := rewrite.Check(with(func(*graph.Graph) {})); err != nil {
		t.Fatal(err)
	}
	short := graph.Initializer{Name: "w", Tensor: &tensor.Tensor{Type: tensor.Float32, Dims: []int64{2}, Raw: make([]byte, 4)}}
	whole := graph.Initializer{Name: "w", Tensor: tensor.Vector(1)}
	for want, m := range map[string]*graph.Model{
		`reads "a", which is not defined`: model("y", "Neg a > y", "Neg x > a"),
		`defines "y" a second time`:       model("y", "Neg x > y", "Abs x > y"),
		`defines "inner" a second time`:   model("y", "Neg x > inner", "If x > y"),
		`reads "gone"`:                    model("y", "If gone > y"),
		`output "z" is not defined`:       model("z", "Neg x > y"),
		"declared float32 but is bool":    model("y", "IsNaN x > y"),
		"two nodes":                       with(func(g *graph.Graph) { g.Nodes[0].Name, g.Nodes[1].Name = "n", "n" }),
		"has 4 bytes":                     with(func(g *graph.Graph) { g.Initializers = []graph.Initializer{short} }),
		"two initializers":                with(func(g *graph.Graph) { g.Initializers = []graph.Initializer{whole, whole} }),
	} {
		if err := rewrite.Check(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
