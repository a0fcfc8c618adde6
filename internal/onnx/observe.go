package onnx

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/features"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/internal/onnx/rules/conv"
	"github.com/burnish-rl/burnish/target"
)

// The names of the observations.
const (
	GraphObservation     = "graph"
	MovesObservation     = "moves"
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
			Name: MovesObservation, Help: "a node for each legal move, with the time and the shapes at its site",
			Kind: env.KindGraph, Graph: features.MoveSpace(moveKinds()),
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
	case GraphObservation, MovesObservation:
		o.Graph, err = tidy.encode(ctx, space)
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

func (s *State) encode(ctx context.Context, space string) (*env.Graph, error) {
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
	encoding, sites := features.Encode(s.model, run), sitesOf(offers)
	if space == MovesObservation {
		return encoding.Moves(sites, conv.Block()), nil
	}
	g := encoding.Graph
	for _, site := range sites {
		g.Sites = append(g.Sites, env.Site{Move: site.Move, Nodes: encoding.Nodes(site.Values)})
	}
	return g, nil
}

// sitesOf lists each rule's sites, and after several the move that acts at all of them.
func sitesOf(offers []rewrite.Offer) (sites []features.Site) {
	order, byMove := byRule(offers)
	for _, everywhere := range order {
		all := features.Site{Move: everywhere.String(), Kind: kindOf(everywhere), Parts: len(byMove[everywhere])}
		for _, o := range byMove[everywhere] {
			sites = append(sites, features.Site{Move: o.Move.String(), Kind: all.Kind, Values: o.Values, Matches: o.Matches})
			all.Values, all.Matches = append(all.Values, o.Values...), all.Matches+o.Matches
		}
		if all.Parts > 1 {
			sites = append(sites, all)
		}
	}
	return sites
}

// moveKinds names the written rules and their variants, alike on every processor.
var moveKinds = sync.OnceValue(func() (kinds []string) {
	for _, r := range rules.Written() {
		_, counted := conv.InBlocks(r.Name, "1")
		switch {
		case !r.Class.Searched():
		case counted:
			for _, blocks := range []float64{1, 2, 4} {
				kinds = append(kinds, inBlocks(r.Name, blocks))
			}
		case r.Args == nil:
			kinds = append(kinds, r.Name)
		default:
			for _, arg := range r.Args {
				kinds = append(kinds, target.Move{Name: r.Name, Arg: arg}.String())
			}
		}
	}
	return kinds
})

func inBlocks(rule string, blocks float64) string { return fmt.Sprintf("%s(%g×block)", rule, blocks) }

// kindOf is features.OtherKind for a generated rule, or a user's.
func kindOf(everywhere target.Move) int32 {
	name := everywhere.String()
	if blocks, counted := conv.InBlocks(everywhere.Name, everywhere.Arg); counted {
		name = inBlocks(everywhere.Name, blocks)
	}
	if i := slices.Index(moveKinds(), name); i >= 0 {
		return int32(i)
	}
	return features.OtherKind
}
