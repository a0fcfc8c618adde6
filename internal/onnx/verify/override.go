package verify

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxOverrideBytes bounds the copies of weights for a model that lists them all as inputs.
const maxOverrideBytes = 64 << 20

// overridable returns the initializers that a caller may replace.
func overridable(g *graph.Graph) map[string]*tensor.Tensor {
	listed := map[string]bool{}
	for _, p := range g.Inputs {
		listed[p.Name] = true
	}
	defaults := map[string]*tensor.Tensor{}
	for _, w := range g.Initializers {
		if listed[w.Name] {
			defaults[w.Name] = w.Tensor
		}
	}
	return defaults
}

// sharedDefaults lists the floating-point and boolean inputs with a default that
// both models offer. Integers and the scales of a Resize decide shapes, and are left alone.
func sharedDefaults(original, candidate *graph.Graph) (names []string) {
	ours, theirs := overridable(original), overridable(candidate)
	for g := range original.Graphs() {
		for _, n := range g.Nodes {
			for i, name := range n.Inputs {
				if i > 0 && n.Is("Resize", "Upsample") {
					delete(ours, name)
				}
			}
		}
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		t := ours[name]
		if theirs[name] != nil && (t.Type.IsFloat() || t.Type == tensor.Bool) && size+len(t.Raw) <= maxOverrideBytes {
			names, size = append(names, name), size+len(t.Raw)
		}
	}
	return names
}

// overridden returns a case that also replaces the named defaults.
func overridden(c feed.Case, g *graph.Graph, names []string) feed.Case {
	defaults, base := overridable(g), c.Feed
	c.Label += ", with overridden initializers"
	c.Feed = func() feed.Feed {
		f := maps.Clone(base())
		rng := rand.New(rand.NewPCG(1, 1))
		for _, name := range names {
			change := func(v float64) float64 { return v*(0.8+0.4*rng.Float64()) + 0.01 }
			if defaults[name].Type == tensor.Bool {
				change = func(v float64) float64 { return 1 - v }
			}
			f[name] = defaults[name].Map(change)
		}
		return f
	}
	return c
}
