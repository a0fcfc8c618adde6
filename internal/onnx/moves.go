package onnx

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/measure"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/algebra"
	"github.com/burnish-rl/burnish/target"
)

// A site with at least hotShare of the time is tried as early as a move that acts
// everywhere. One with less than coldShare is rewritten only by such a move. A
// generated rule seldom pays, so it is tried last, and only on generatedShare or more.
const (
	hotShare       = 0.1
	coldShare      = 0.003
	generatedShare = 0.02
)

// Moves implements target.State. Those of the baseline are its clean-up and the
// moves of the cleaned-up model.
func (s *State) Moves(ctx context.Context) ([]target.Move, error) {
	return s.moves(ctx, s.target.options.EverySite)
}

// EverySite lists a state's moves as if its target had the option of that name.
type EverySite struct{ *State }

// Moves implements target.State.
func (s EverySite) Moves(ctx context.Context) ([]target.Move, error) { return s.moves(ctx, true) }

func (s *State) moves(ctx context.Context, everySite bool) ([]target.Move, error) {
	tidy, err := s.tidied(ctx)
	if err != nil {
		return nil, err
	}
	var moves []target.Move
	if !s.tidy && tidy.Changed() {
		moves = append(moves, CleanUp)
	}
	t := s.target
	if t.plan == nil {
		return moves, nil
	}
	offers, err := t.offers(ctx, tidy.model)
	if err != nil || len(offers) == 0 {
		return moves, err
	}
	if everySite {
		return append(moves, locations(offers, t.options.SingleSites)...), nil
	}
	var measured measure.Cost
	if e := t.known(tidy.Hash()); e != nil {
		measured = e.measured
	}
	shares := timeShares(tidy.model, feed.Dims(t.plan.Timing[0].Feed()), measured)
	return append(moves, rank(offers, t.rules, shares)...), nil
}

type offered struct {
	model  *graph.Model
	offers []rewrite.Offer
}

// offers remembers its last answer, because Observe follows Moves on the same model.
func (t *Target) offers(ctx context.Context, m *graph.Model) ([]rewrite.Offer, error) {
	if last := t.lastOffers.Load(); last != nil && last.model == m {
		return last.offers, nil
	}
	offers, err := t.engine.Offers(ctx, m)
	if err == nil {
		t.lastOffers.Store(&offered{m, offers})
	}
	return offers, err
}

// byRule groups offers under the move that acts at all their sites.
func byRule(offers []rewrite.Offer) (order []target.Move, sites map[target.Move][]rewrite.Offer) {
	sites = map[target.Move][]rewrite.Offer{}
	for _, o := range offers {
		everywhere := target.Move{Name: o.Move.Name, Arg: o.Move.Arg}
		if sites[everywhere] == nil {
			order = append(order, everywhere)
		}
		sites[everywhere] = append(sites[everywhere], o)
	}
	return order, sites
}

// rank turns offers into moves, the most promising first.
func rank(offers []rewrite.Offer, table []rewrite.Rule, shares map[string]float64) []target.Move {
	type ranked struct {
		move    target.Move
		tier    int
		promise float64
	}
	var list []ranked
	places := map[string]int{} // of the rules that are not generated
	for _, r := range table {
		if !r.Generated {
			place := len(places)
			places[r.Name] = place
		}
	}
	add := func(move target.Move, share float64, early bool) {
		place, written := places[move.Name]
		if !written {
			if early && share >= generatedShare {
				list = append(list, ranked{move: move, tier: 4, promise: share})
			}
			return
		}
		// The last rule of the table counts half as much as the first.
		r := ranked{move: move, promise: share * (1 - 0.5*float64(place)/float64(len(places)))}
		if !early {
			r.tier += 2
		}
		if slices.ContainsFunc(algebra.Merges, func(r rewrite.Rule) bool { return r.Name == move.Name }) {
			r.tier++
		}
		list = append(list, r)
	}
	order, sites := byRule(offers)
	for _, everywhere := range order {
		several := len(sites[everywhere]) > 1
		if several {
			add(everywhere, shareOf(shares, sites[everywhere]...), true)
		}
		for _, o := range sites[everywhere] {
			if share := shareOf(shares, o); share >= coldShare || !several {
				add(o.Move, share, share >= hotShare || !several)
			}
		}
	}
	slices.SortStableFunc(list, func(a, b ranked) int { return cmp.Or(a.tier-b.tier, cmp.Compare(b.promise, a.promise)) })
	moves := make([]target.Move, len(list))
	for i, r := range list {
		moves[i] = r.move
	}
	return moves
}

func shareOf(shares map[string]float64, offers ...rewrite.Offer) (total float64) {
	counted := map[string]bool{}
	for _, o := range offers {
		for _, name := range o.Values {
			if !counted[name] {
				counted[name] = true
				total += shares[name]
			}
		}
	}
	return total
}

// origin is the name of a kernel's node, or of its output when it is in the blocked
// layout. ONNX Runtime adds to that name when it fuses.
func origin(k measure.Kernel) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(k.Node, "fused "), "_nchwc")
	return name
}

// timeShares estimates each node's share of a run, by the name of its first output. The shares
// only order moves, and may add up to nearly 2: a fused kernel's time goes to the node that it is
// named after, and the other nodes of its chain still get a share by their load.
func timeShares(m *graph.Model, sizes map[string][]int64, measured measure.Cost) map[string]float64 {
	byKernel := map[string]float64{}
	for _, k := range measured.Kernels {
		byKernel[origin(k)] += k.Seconds / measured.Seconds
	}
	delete(byKernel, "")

	loads := infer.Work(m, infer.Model(m, sizes)).Nodes
	var total float64
	for _, l := range loads {
		total += l.Guess()
	}
	shares := map[string]float64{}
	for i, owner := range m.Graph.Nodes {
		within := &graph.Graph{Nodes: []*graph.Node{owner}}
		each := loads[i].Guess() / total / float64(within.NodeCount())
		for g := range within.Graphs() {
			for _, n := range g.Nodes {
				if len(n.Outputs) > 0 {
					shares[n.Outputs[0]] = cmp.Or(byKernel[n.Name], byKernel[n.Outputs[0]], each)
				}
			}
		}
	}
	return shares
}
