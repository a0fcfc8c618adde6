package model_test

import (
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

func TestRulesThatAreAlikeDifferOnlyByTheirNodes(t *testing.T) {
	spaces := spacesOf(t, "graph", "sited")
	g := &env.Graph{
		NodeTypes: []int32{0, 1}, NodeFeatures: make([]float32, 6), Globals: []float32{0},
		Sites: []env.Site{{Index: 0, Nodes: []int32{0}}, {Index: 1, Nodes: []int32{0}}, {Index: 2, Nodes: []int32{1}}},
	}
	b := batchOf(t, spaces, env.Observation{Graph: g}, env.Mask{Locations: []int{1, 1, 1, 0}}, 2)
	arch := model.DefaultArchitecture(spaces, model.QValues)
	for _, arch.RulesAlike = range []bool{true, false} {
		net, err := model.NewNetwork(spaces, arch, seeded())
		if err != nil {
			t.Fatal(err)
		}
		if q := net.Encode(nn.NewTape(), b).Q().Row(1); (q[0] == q[1]) != arch.RulesAlike || q[0] == q[2] {
			t.Errorf("with RulesAlike %v the values are %v", arch.RulesAlike, q)
		}
	}
	arch.RulesAlike = true
	_, err := model.NewNetwork(spacesOf(t, "floats", "sited"), arch, nil)
	wantInputError(t, err, "no graph with sites")
}
