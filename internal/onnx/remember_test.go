package onnx

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	toy "github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/target"
)

func TestRememberedCostsNeedNoRuntime(t *testing.T) {
	m := toy.Model(77, toy.Waste, toy.Needed)
	options := Options{Rules: []rewrite.Rule{toy.DropWaste, toy.DropNeeded}, Remember: true}
	after := func(model *Target, rule rewrite.Rule) target.State {
		next, err := model.Baseline().Apply(t.Context(), target.Move{Name: rule.Name})
		must(t, err)
		return next
	}
	seen := func(model *Target) (map[string]float64, []float32) {
		s := after(model, toy.DropWaste)
		cost, err := s.Cost(t.Context())
		must(t, err)
		o, err := s.Observe(t.Context(), GraphObservation)
		must(t, err)
		return cost.Metrics, o.Graph.NodeFeatures
	}
	refuses := func(model *Target) {
		if _, err := after(model, toy.DropNeeded).Cost(t.Context()); !errors.Is(err, verify.ErrMismatch) {
			t.Errorf("a wrong rule: %v", err)
		}
	}
	metrics, features := seen(load(t, toy.Save(t, m), options))
	// This one recalls the baseline, and so has yet to run it for its outputs.
	refuses(load(t, toy.Save(t, m), options))

	renamed := *m.Graph
	renamed.Nodes = slices.Clone(m.Graph.Nodes)
	for i, n := range renamed.Nodes {
		renamed.Nodes[i] = n.Clone()
		renamed.Nodes[i].Name = "other " + n.Outputs[0]
	}
	stopped := func(m *graph.Model, options Options) *Target {
		model := load(t, toy.Save(t, m), options)
		must(t, model.runtime.Close())
		return model
	}
	again := stopped(m.WithGraph(&renamed), options)
	if gotMetrics, gotFeatures := seen(again); !maps.Equal(gotMetrics, metrics) || !slices.Equal(gotFeatures, features) {
		t.Errorf("recalled %v and %v, measured %v and %v", gotMetrics, gotFeatures, metrics, features)
	}
	refuses(again)

	for name, change := range map[string]func(*Options){
		"inputs":    func(o *Options) { o.Feed.Shapes = []string{"x=2x64x128"} },
		"threads":   func(o *Options) { o.Runtime.Threads = 2 },
		"tolerance": func(o *Options) { o.Tolerance = 0.5 },
	} {
		other := options
		if change(&other); stopped(m, other).Baseline().recall(0, &estimate{}) {
			t.Errorf("a cost was recalled for other %s", name)
		}
	}
}
