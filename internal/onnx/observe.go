package onnx

import (
	"context"
	"encoding/json"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/features"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/target"
)

// The names of the observations.
const (
	GraphObservation     = "graph"
	operatorsObservation = "operators"
	recipeObservation    = "recipe"
)

// Observations describes what Observe computes.
func Observations() []env.Space {
	types := features.NodeTypes()
	return []env.Space{
		{
			Name: GraphObservation, Help: "operators with their shapes and costs, and the nodes at each location",
			Kind: env.KindGraph, Graph: features.Space(),
		},
		{
			Name: operatorsObservation, Help: "the number of nodes of each type",
			Kind: env.KindInts, Shape: []int{len(types)}, Low: []float64{0}, Labels: types,
		},
		{Name: recipeObservation, Help: "the moves so far, for `burnish optimize --recipe` to verify, time and write", Kind: env.KindText},
	}
}

// Observe implements target.State. It shows the baseline cleaned up, since that
// is the model on which its moves act.
func (s *State) Observe(ctx context.Context, space string) (o env.Observation, err error) {
	tidy, err := s.tidied(ctx)
	if err != nil {
		return o, err
	}
	switch space {
	case GraphObservation:
		o.Graph, err = tidy.encode(ctx)
	case operatorsObservation:
		o.Ints = features.Count(tidy.model)
	case recipeObservation:
		var text []byte
		text, err = json.MarshalIndent(struct {
			Version int           `json:"version"`
			Target  string        `json:"target"`
			Moves   []target.Move `json:"moves"`
		}{1, "onnx", s.Path()}, "", "  ")
		o.Text = string(text) + "\n"
	default:
		err = fault.Inputf("an ONNX model has no observation %q", space)
	}
	return o, err
}

// locations lists moves in the order in which an environment numbers them.
func locations(offers []rewrite.Offer, singleSites bool) (moves []target.Move) {
	order, sites := byRule(offers)
	for _, everywhere := range order {
		if len(sites[everywhere]) > 1 && !singleSites {
			moves = append(moves, everywhere)
		}
		for _, o := range sites[everywhere] {
			moves = append(moves, o.Move)
		}
	}
	return moves
}

func (s *State) encode(ctx context.Context) (*env.Graph, error) {
	t := s.target
	e := s.estimate(ctx, 0)
	if e.err != nil {
		return nil, e.err
	}
	offers, err := t.offers(ctx, s.model)
	if err != nil {
		return nil, err
	}
	run := features.Run{Sizes: feed.Dims(t.plan.Timing[0].Feed()), Seconds: e.seconds(), Kernels: e.kernelsOf(s.model)}
	first, err := t.baseline.tidied(ctx)
	if err != nil {
		return nil, err
	}
	if start := first.estimate(ctx, 0); start.err == nil {
		run.FirstSeconds = start.seconds()
	}
	encoding := features.Encode(s.model, run)
	g := encoding.Graph
	order, sites := byRule(offers)
	for _, everywhere := range order {
		var all []string
		for _, o := range sites[everywhere] {
			g.Sites = append(g.Sites, env.Site{Move: o.Move.String(), Nodes: encoding.Nodes(o.Values)})
			all = append(all, o.Values...)
		}
		g.Sites = append(g.Sites, env.Site{Move: everywhere.String(), Nodes: encoding.Nodes(all)})
	}
	return g, nil
}
