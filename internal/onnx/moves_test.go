package onnx

import (
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/target"
)

func TestGeneratedRulesComeLastAndOnlyWhereTimeGoes(t *testing.T) {
	table := []rewrite.Rule{{Name: "written"}, {Name: "hot", Generated: true}, {Name: "cold", Generated: true}}
	shares := map[string]float64{"a": 0.001, "b": 0.5, "c": 0.05, "d": 0.01}
	offer := func(rule, site string) rewrite.Offer {
		return rewrite.Offer{Move: target.Move{Name: rule, Site: site}, Values: []string{site}}
	}
	got := rank([]rewrite.Offer{offer("written", "a"), offer("hot", "b"), offer("hot", "c"), offer("cold", "d")}, table, shares)
	want := []target.Move{{Name: "written", Site: "a"}, {Name: "hot"}, {Name: "hot", Site: "b"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
