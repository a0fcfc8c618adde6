package record

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/target"
)

// builder turns a trace into a tree, in which paths share their prefixes.
type builder struct {
	trace  *search.Trace
	writer *store.TreeWriter
	// nodes have the moves' real sites until finish.
	nodes    []store.Node
	children [][]int
	byMove   map[edge]int
	// visited lists the nodes that the search went on from, or that lead to its result.
	visited []int
	offers  map[target.Move]offer
	keys    map[string]string
	views   int
}

type edge struct {
	parent int
	move   target.Move
}

// offer is the latest store.Offer of a move. An edit elsewhere may renumber its nodes.
type offer struct {
	number int
	nodes  []int32
}

func newBuilder(trace *search.Trace) *builder {
	spec := trace.Lens.Spec
	header := store.Header{Env: trace.Lens.Env, Observation: spec.Observation, Action: spec.Action, Reward: spec.Reward, Scale: trace.Reward(1)}
	last := spec.Action.Labels[spec.Action.N-1]
	if _, isMove := trace.Lens.Index(target.Move{Name: last}); !isMove {
		header.Stop = last
	}
	b := &builder{
		trace: trace, writer: store.NewTreeWriter(header),
		byMove: map[edge]int{}, offers: map[target.Move]offer{}, keys: map[string]string{},
		nodes: []store.Node{{Parent: store.None, Offer: store.None, View: store.None}}, children: [][]int{nil},
	}
	b.measured(0, trace.Start())
	at := 0
	b.visited = []int{0}
	for _, step := range trace.Accepted {
		at = b.child(at, step.Move)
		b.measured(at, step.Cost)
		b.visited = append(b.visited, at)
	}
	b.nodes[at].Result = true
	for _, visit := range trace.Visits {
		at := b.walk(0, visit.Path)
		b.measured(at, visit.Cost)
		b.visited = append(b.visited, at)
		for _, try := range visit.Tries {
			if len(try.Moves) > 0 {
				b.tried(b.walk(at, try.Moves), try)
			}
		}
	}
	// A move that failed once may have worked another time.
	for _, at := range b.visited {
		for ; at > 0; at = b.nodes[at].Parent {
			if b.nodes[at].Effect == store.Failed {
				b.nodes[at].Effect = ""
			}
		}
	}
	return b
}

func (b *builder) child(parent int, move target.Move) int {
	at, known := b.byMove[edge{parent, move}]
	if !known {
		at = len(b.nodes)
		b.byMove[edge{parent, move}], b.children[parent] = at, append(b.children[parent], at)
		b.nodes = append(b.nodes, store.Node{Parent: parent, Move: move, Offer: store.None, View: store.None})
		b.children = append(b.children, nil)
	}
	return at
}

func (b *builder) walk(at int, moves []target.Move) int {
	for _, move := range moves {
		at = b.child(at, move)
	}
	return at
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (b *builder) measured(at int, cost target.Cost) {
	if n := &b.nodes[at]; cost.Objective > 0 && finite(cost.Objective) {
		n.Cost, n.Metrics = cost.Objective, map[string]float64{}
		for name, value := range cost.Metrics {
			if finite(value) {
				n.Metrics[name] = value
			}
		}
	}
}

// tried keeps the best evidence about a move: of itself alone before that of a group, and measured before estimated.
func (b *builder) tried(at int, try search.Try) {
	b.measured(at, try.Cost)
	n := &b.nodes[at]
	switch try.Effect {
	case search.Failed:
		n.Effect = store.Failed
	case search.NoEffect:
		n.Effect = store.NoEffect
	case search.Repeated:
		if n.Span == 0 {
			n.Effect = store.Repeated
		}
	default:
		n.Effect = ""
	}
	if span := len(try.Moves); finite(try.Change) && (n.Span == 0 || span < n.Span || span == n.Span && !try.Estimated) {
		n.Change, n.Span, n.Estimated = try.Change, span, try.Estimated
	}
}

// observe shows as many states as the allowance pays for: those that moves were tried
// from, and then the ends of tries, in turn the largest gain and one at random.
func (b *builder) observe(ctx context.Context, a allowance) {
	ctx, cancel := context.WithTimeout(ctx, a.visits)
	defer cancel()
	// The result's path can be long, and must not use up the time of the states that have many tries.
	slices.SortStableFunc(b.visited, func(x, y int) int { return min(len(b.children[y]), 2) - min(len(b.children[x]), 2) })
	var ends []int
	for _, at := range b.visited {
		if ctx.Err() != nil || b.writer.Len() > a.bytes {
			return
		}
		if b.nodes[at].View == store.None && b.show(ctx, at) {
			ends = append(ends, b.children[at]...)
		}
	}
	// A state without a cost could not be shown without measuring it.
	ends = slices.DeleteFunc(ends, func(at int) bool {
		n := &b.nodes[at]
		return n.View != store.None || n.Offer == store.None || n.Effect == store.Failed || n.Effect == store.NoEffect || n.Span == 0
	})
	slices.SortStableFunc(ends, func(x, y int) int { return cmp.Compare(b.nodes[x].Change, b.nodes[y].Change) })
	began := time.Now()
	for i, drawn := range rand.New(rand.NewPCG(0, 0)).Perm(len(ends)) {
		for _, at := range []int{ends[i], ends[drawn]} {
			if ctx.Err() != nil || time.Since(began) >= a.ends || b.writer.Len() > a.bytes {
				return
			}
			if b.nodes[at].View == store.None {
				b.show(ctx, at)
			}
		}
	}
}

// show stores a node's view, and finds the legal move of each child in it.
func (b *builder) show(ctx context.Context, at int) bool {
	var path []target.Move
	for n := at; n > 0; n = b.nodes[n].Parent {
		path = append(path, b.nodes[n].Move)
	}
	slices.Reverse(path)
	view, err := b.trace.Show(ctx, path)
	if err != nil {
		return false
	}
	stored := store.View{Observation: numbersOf(view.Observation)}
	var sites []env.Site
	if g := view.Observation.Graph; g != nil {
		sites = g.Sites
	}
	for index, moves := range view.Moves {
		for location, move := range moves {
			var nodes []int32
			for len(sites) > 0 && sites[0].Index == index && sites[0].Location == location {
				nodes, sites = sites[0].Nodes, sites[1:]
			}
			number := b.offer(index, move, nodes)
			if last := len(stored.Legal) - 1; last >= 0 && stored.Legal[last][1] == number {
				stored.Legal[last][1]++
			} else {
				stored.Legal = append(stored.Legal, [2]int{number, number + 1})
			}
		}
	}
	b.nodes[at].View = b.writer.View(stored)
	b.views++
	for _, child := range b.children[at] {
		if a, legal := view.Action(b.nodes[child].Move); legal {
			b.nodes[child].Offer = b.offers[view.Moves[a.Index][a.Location]].number
		}
	}
	return true
}

// numbersOf drops whatever in an observation could quote the input.
func numbersOf(o env.Observation) env.Observation {
	kept := env.Observation{Scalar: o.Scalar, Floats: o.Floats, Ints: o.Ints}
	if o.Graph != nil {
		g := *o.Graph
		g.NodeText, g.Sites = nil, nil
		kept.Graph = &g
	}
	return kept
}

func (b *builder) offer(index int, move target.Move, nodes []int32) int {
	o, known := b.offers[move]
	if !known || !slices.Equal(o.nodes, nodes) {
		o = offer{b.writer.Offer(store.Offer{Action: b.trace.Lens.Spec.Action.Labels[index], Move: b.private(move), Nodes: nodes}), nodes}
		b.offers[move] = o
	}
	return o.number
}

func (b *builder) private(move target.Move) target.Move {
	key, known := b.keys[move.Site]
	if !known {
		key = SiteKey(move.Site)
		b.keys[move.Site] = key
	}
	move.Site = key
	return move
}

// finish returns the stored tree, and fills in what a Run says of it.
func (b *builder) finish(about *store.Run) ([]byte, error) {
	for i := range b.nodes {
		n := &b.nodes[i]
		n.Move = b.private(n.Move)
		if unchanged := n.Effect == store.Failed || n.Effect == store.NoEffect; unchanged && n.View == store.None {
			n.View = b.nodes[n.Parent].View
		}
		if n.Effect == store.Failed {
			about.Failures++
		}
		if n.Result {
			about.After = n.Cost
		}
	}
	about.Before = b.nodes[0].Cost
	about.Episodes, about.Steps, about.Observed = len(store.Ends(b.nodes)), len(b.nodes)-1, b.views
	return b.writer.Finish(b.nodes)
}
