package model

import (
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

func TestAGraphsFeaturesAreStandardized(t *testing.T) {
	space := &env.GraphSpace{NodeTypes: []string{"op"}, NodeFeatures: []string{"size", "constant"}, Globals: []string{"time"}}
	spaces, err := NewSpaces(env.Space{Kind: env.KindGraph, Graph: space}, env.Space{Kind: env.KindDiscrete, N: 2})
	if err != nil {
		t.Fatal(err)
	}
	raw := func(logged float64) float32 { return float32(math.Expm1(logged)) }
	states := NewStates(spaces)
	for slot, features := range [][]float32{{raw(1), 0, raw(5), 0}, {raw(7), raw(0.2), raw(3), 0}} {
		g := &env.Graph{NodeTypes: []int32{0, 0}, NodeFeatures: features, Globals: []float32{9}}
		if err := states.Set(slot, env.Observation{Graph: g}, env.Mask{}); err != nil {
			t.Fatal(err)
		}
	}
	scalers := NewScalers(spaces, ScaleAuto)
	scalers.Observation.Update(states, []int32{0})
	frozen := scalers.Clone()
	scalers.Observation.Update(states, []int32{1})
	var b Batch
	b.Gather(states, []int32{1}, frozen)
	for i, c := range []struct{ got, want []float32 }{
		{b.graph.scaledNodes, []float32{2, 0.2 / leastDeviation, 0, 0}},
		{b.graph.nodeFeatures, []float32{7, 0.2, 3, 0}},
		{b.graph.globals, []float32{0}},
		{frozen.Observation.Graph.Nodes.Usual(), []float32{raw(3), 0}},
	} {
		if !slices.EqualFunc(c.got, c.want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }) {
			t.Errorf("%d: got %v, want %v", i, c.got, c.want)
		}
	}
	frozen.Observation.Graph.Nodes.Columns = make([]Moments, 3)
	if scalers.Check(spaces) != nil || frozen.Check(spaces) == nil {
		t.Errorf("a scaler that fits: %v; one with a column too many: %v", scalers.Check(spaces), frozen.Check(spaces))
	}
}
