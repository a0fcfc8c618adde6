package rewrite_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// function is my.name, from x to y.
func function(name string, lines ...string) *graph.Function {
	f := &graph.Function{Name: name, Domain: "my", Inputs: []string{"x"}, Outputs: []string{"y"}, Opsets: []graph.Opset{{Version: 17}}}
	for _, line := range lines {
		f.Nodes = append(f.Nodes, node(line))
	}
	return f
}

func inline(t *testing.T, m *graph.Model, functions ...*graph.Function) (*graph.Model, int) {
	t.Helper()
	m.Functions, m.Opsets = functions, append(m.Opsets, graph.Opset{Domain: "my", Version: 1})
	before := encode(t, m)
	out, counts, err := engineFor(m, rewrite.Exact).Tidy(t.Context(), m, rewrite.Exact)
	if err == nil {
		err = rewrite.Check(out)
	}
	if err != nil || !bytes.Equal(before, encode(t, m)) {
		t.Fatalf("got %v, or the old state changed", err)
	}
	return out, counts[rewrite.InlineFunctions]
}

func TestEachCallKeepsItsAttributes(t *testing.T) {
	leaky, outer := function("Leaky", "Neg x > a", "LeakyRelu a > y"), function("Outer", "my.Leaky x > y")
	leaky.Nodes[1].Attrs = []graph.Attr{{Name: "alpha", Kind: graph.KindFloat, Ref: "slope"}}
	leaky.Defaults = []graph.Attr{graph.Float("slope", 0.5)}
	outer.Nodes[0].Attrs, outer.Params = []graph.Attr{{Name: "slope", Kind: graph.KindFloat, Ref: "given"}}, []string{"given"}
	m := model("y", "my.Leaky x > a", "my.Outer a > b", "my.Outer b > y")
	m.Graph.Nodes[0].Attrs, m.Graph.Nodes[1].Attrs = []graph.Attr{graph.Float("slope", 2)}, []graph.Attr{graph.Float("given", 3)}

	out, calls := inline(t, m, leaky, outer)
	var slopes []float64
	for _, n := range out.Graph.Nodes {
		if n.Is("LeakyRelu") {
			slopes = append(slopes, n.Float("alpha", 0))
		}
	}
	const want = "Neg x > _; LeakyRelu _ > a; Neg a > _; LeakyRelu _ > b; Neg b > _; LeakyRelu _ > y"
	if got := listing(out.Graph); got != want || !slices.Equal(slopes, []float64{2, 3, 0.5}) || calls != 5 || len(out.Functions) > 0 {
		t.Errorf("got %s, slopes %v, %d calls, %d functions", got, slopes, calls, len(out.Functions))
	}
}

func TestAFunctionOfAnotherOpsetStaysWithItsCallees(t *testing.T) {
	old := function("Old", "my.New x > y")
	old.Opsets[0].Version = 11
	out, _ := inline(t, model("y", "my.New x > a", "my.Old a > y"), old, function("New", "Neg x > y"))
	if got := listing(out.Graph); got != "Neg x > a; Old a > y" || len(out.Functions) != 2 {
		t.Errorf("got %s and %d functions", got, len(out.Functions))
	}
}

func TestEndlessFunctionsStay(t *testing.T) {
	doubling := []*graph.Function{function("F40", "Neg x > y")}
	for i := range 40 {
		next := fmt.Sprintf("my.F%d", i+1)
		doubling = append(doubling, function(fmt.Sprint("F", i), next+" x > a", next+" a > y"))
	}
	for _, functions := range [][]*graph.Function{{function("F0", "my.G x > y"), function("G", "my.F0 x > y")}, doubling} {
		if out, calls := inline(t, model("y", "my.F0 x > y"), functions...); calls > 0 || !strings.HasPrefix(listing(out.Graph), "F0") {
			t.Errorf("%d calls were inlined", calls)
		}
	}
}
