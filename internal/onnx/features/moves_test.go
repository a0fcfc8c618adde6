package features

import (
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx/build"
)

// twoConvs has a Conv with a quarter of the time, whose channels fill one and a half blocks, and one with the rest.
func twoConvs(t *testing.T, block int64) *env.Graph {
	t.Helper()
	s := build.NewSketch(17, 1)
	first := s.Op("Conv", s.Input(1, block, 5, 5), s.Weight(3*block/2, block, 1, 1))
	second := s.Op("Conv", first, s.Weight(2*block, 3*block/2, 1, 1))
	s.Output(second)
	run := Run{Seconds: 4e-3, Kernels: []Kernel{{first.Name, "Conv", 1e-3, false}, {second.Name, "Conv", 3e-3, true}}}
	g := encode(t, s.Model(), run).Moves([]Site{
		{Move: "pad at one", Values: []string{first.Name}, Matches: 1}, {Move: "pad at two", Values: []string{second.Name}, Matches: 1},
		{Move: "pad", Values: []string{first.Name, second.Name}, Matches: 2, Parts: 2}, {Move: "new", Kind: OtherKind},
	}, block)
	space := env.Space{Kind: env.KindGraph, Graph: MoveSpace([]string{"pad"})}
	if err := space.CheckObservation(env.Observation{Graph: g}); err != nil {
		t.Fatal(err)
	}
	return g
}

func TestMovesReadAlikeOnEveryVectorWidth(t *testing.T) {
	names := MoveSpace(nil).NodeFeatures
	for _, block := range []int64{8, 16} {
		g := twoConvs(t, block)
		if !slices.Equal(g.NodeTypes, []int32{0, 2, 2, 2, 1}) || !slices.Equal(g.From, []int32{1, 2}) || !slices.Equal(g.To, []int32{3, 3}) {
			t.Errorf("types %v, edges from %v to %v", g.NodeTypes, g.From, g.To)
		}
		for name, want := range map[string][4]float64{
			"time-share": {0.25, 0.75, 1, 0}, "everywhere": {0, 0, 1, 0}, "block-fill": {0.75, 1, 0.9375, 0}, "input-block-fill": {1, 0.75, 0.8125, 0},
			"blocked-layout": {0, 1, 0.75, 0}, "neighbours-blocked": {1, 0, 0, 0}, "convolution-share": {1, 1, 1, 0},
			"stake": {0.14125, 0.25375, 0.31, leastStake},
		} {
			for i, site := range g.Sites {
				if got := g.NodeFeatures[int(site.Nodes[0])*len(names)+slices.Index(names, name)]; !(math.Abs(float64(got)-want[i]) < 1e-4) {
					t.Errorf("with blocks of %d, %s of %q is %v, want %v", block, name, site.Move, got, want[i])
				}
			}
		}
	}
}
