// Package modeltest gives tests one space of each form, and random elements of
// them. Only tests import it.
package modeltest

import (
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// Observations returns a space of each form, by name.
func Observations() map[string]env.Space {
	graph := env.Space{Name: "graph", Kind: env.KindGraph, Graph: &env.GraphSpace{
		NodeTypes: []string{"input", "other", "add"}, NodeFeatures: []string{"size", "rank", "time"},
		EdgeTypes: []string{"data", "body"}, EdgeFeatures: []string{"position"}, Globals: []string{"cost"},
	}}
	image := env.Space{Name: "image", Kind: env.KindBytes, Shape: []int{6, 5, 3}}
	counts := env.Space{Name: "counts", Kind: env.KindInts, Shape: []int{4}, Low: []float64{0}, Labels: []string{"adds", "calls", "loads", "phis"}}
	return map[string]env.Space{
		"floats":   {Name: "floats", Kind: env.KindFloats, Shape: []int{3}},
		"discrete": {Name: "discrete", Kind: env.KindDiscrete, N: 5},
		"grey":     {Name: "grey", Kind: env.KindBytes, Shape: []int{20, 18}},
		"bare":     {Name: "bare", Kind: env.KindGraph, Graph: &env.GraphSpace{NodeTypes: []string{"node"}, EdgeTypes: []string{"edge"}}},
		"counts":   counts, "image": image, "graph": graph,
		"dict": {Name: "dict", Kind: env.KindDict, Fields: []env.Space{
			{Name: "room", Kind: env.KindDiscrete, N: 3}, image, graph,
			{Name: "memory", Kind: env.KindBytes, Shape: []int{2}},
			{Name: "inner", Kind: env.KindDict, Fields: []env.Space{counts, {Name: "size", Kind: env.KindScalar, Low: []float64{0}}}},
		}},
	}
}

// Actions returns a space of each form, by name.
func Actions() map[string]env.Space {
	labels := []string{"fuse", "fold", "split", "stop"}
	return map[string]env.Space{
		"plain":      {Kind: env.KindDiscrete, N: 4, Labels: labels},
		"sited":      {Kind: env.KindDiscrete, N: 4, Labels: labels, Locations: 3},
		"continuous": {Kind: env.KindFloats, Shape: []int{2}, Low: []float64{-2, 0}, High: []float64{2, 10}},
	}
}

// Heads lists those that choose actions in the space.
func Heads(action env.Space) []model.Head {
	if action.Kind == env.KindFloats {
		return []model.Head{model.Gaussian, model.Squashed}
	}
	return []model.Head{model.Categorical, model.QValues, model.Distributional}
}

// Network returns a small network with random weights, and scalers that have seen some observations.
func Network(t testing.TB, observation, action env.Space, head model.Head, rng *rand.Rand) (*model.Network, *model.Scalers) {
	t.Helper()
	spaces, err := model.NewSpaces(observation, action)
	if err != nil {
		t.Fatal(err)
	}
	arch := model.DefaultArchitecture(spaces, head)
	arch.Hidden, arch.Activation, arch.Rounds = []int{12}, "tanh", min(arch.Rounds, 2)
	arch.GraphWidth, arch.TextBuckets, arch.Atoms = min(arch.GraphWidth, 8), min(arch.TextBuckets, 7), min(arch.Atoms, 5)
	net, err := model.NewNetwork(spaces, arch, rng)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range net.Params.All() {
		for i := range p.Data {
			p.Data[i] += 0.05 * float32(rng.NormFloat64()) // no bias stays zero, and no gain one
		}
	}
	scalers := model.NewScalers(spaces, model.ScaleAuto)
	scalers.Observation.Update(States(t, spaces, 16, rng))
	return net, scalers
}

// States fills n slots at random, and lists them.
func States(t testing.TB, spaces *model.Spaces, n int, rng *rand.Rand) (states *model.States, slots []int32) {
	t.Helper()
	states = model.NewStates(spaces)
	for i := range n {
		o, m := Draw(spaces.Observation, spaces.Action, rng)
		if err := states.Set(i, o, m); err != nil {
			t.Fatal(err)
		}
		slots = append(slots, int32(i))
	}
	return states, slots
}

// Draw returns an observation, and a mask that allows at least one action.
func Draw(observation, action env.Space, rng *rand.Rand) (env.Observation, env.Mask) {
	var m env.Mask
	if action.Kind == env.KindDiscrete {
		counts, sure := make([]int, action.N), rng.IntN(action.N)
		for i := range counts {
			if i == sure || rng.IntN(3) > 0 {
				counts[i] = 1 + rng.IntN(max(action.Locations, 1))
			}
			m.Legal = append(m.Legal, counts[i] > 0)
		}
		if action.Locations > 0 {
			m.Locations = counts
		}
	}
	return draw(observation, m, rng), m
}

func floats(n int, rng *rand.Rand) (values []float32) {
	for range n {
		values = append(values, 1+2*float32(rng.NormFloat64()))
	}
	return values
}

func draw(s env.Space, m env.Mask, rng *rand.Rand) (o env.Observation) {
	size := 1
	for _, d := range s.Shape {
		size *= d
	}
	switch s.Kind {
	case env.KindDiscrete:
		o.Ints = []int64{rng.Int64N(int64(s.N))}
	case env.KindScalar:
		o.Scalar = float64(rng.IntN(5000))
	case env.KindFloats:
		o.Floats = floats(size, rng)
	case env.KindInts:
		for range size {
			o.Ints = append(o.Ints, rng.Int64N(1<<rng.IntN(20)))
		}
	case env.KindBytes:
		for range size {
			o.Bytes = append(o.Bytes, byte(rng.IntN(256)))
		}
	case env.KindDict:
		o.Dict = map[string]env.Observation{}
		for _, field := range s.Fields {
			o.Dict[field.Name] = draw(field, m, rng)
		}
	case env.KindGraph:
		o.Graph = drawGraph(s.Graph, m, rng)
	}
	return o
}

// drawGraph gives some graphs no edge, and some legal actions no site.
func drawGraph(s *env.GraphSpace, m env.Mask, rng *rand.Rand) *env.Graph {
	nodes, edges := 1+rng.IntN(6), 3*rng.IntN(4)
	below := func(limit, n int) (values []int32) {
		for range n {
			values = append(values, rng.Int32N(int32(limit)))
		}
		return values
	}
	g := &env.Graph{
		NodeTypes: below(len(s.NodeTypes), nodes), NodeFeatures: floats(nodes*len(s.NodeFeatures), rng),
		From: below(nodes, edges), To: below(nodes, edges), EdgeTypes: below(len(s.EdgeTypes), edges),
		EdgeFeatures: floats(edges*len(s.EdgeFeatures), rng), Globals: floats(len(s.Globals), rng),
	}
	for _, text := range below(3, nodes) {
		g.NodeText = append(g.NodeText, []string{"", "load", "br"}[text])
	}
	for index, count := range m.Locations {
		for location := range count {
			if n := rng.IntN(4); n > 0 {
				g.Sites = append(g.Sites, env.Site{Index: index, Location: location, Nodes: below(nodes, n)})
			}
		}
	}
	return g
}
