package model

import (
	"fmt"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/nn"
)

// graphEncoder is a graph network (Battaglia et al. 2018) whose messages run both
// ways along each edge.
type graphEncoder struct {
	space            *env.GraphSpace
	nodes            itemEncoder
	texts            *nn.Param
	forth, backwards itemEncoder // an edge, as each direction sees it
	globals          *nn.Linear
	rounds           []round
}

// itemEncoder embeds the types and features of nodes or edges.
type itemEncoder struct {
	types    *nn.Param
	features *nn.Linear
}

// round is one passing of messages.
type round struct {
	forth, backwards, broadcast, update, gather *nn.Linear
	edges                                       *nn.Linear // nil without EdgeStates
	norm                                        *nn.LayerNorm
}

// graphPools counts the summaries of a graph: its global state, and the mean and the maximum of its nodes.
const graphPools = 3

func newGraphEncoder(b *builder, space *env.GraphSpace, arch *Architecture) *graphEncoder {
	w := arch.GraphWidth
	item := func(name string, types, features []string) (e itemEncoder) {
		e.types = b.table(name+".types", max(len(types), 1), w, 0.5)
		if len(features) > 0 {
			e.features = b.linear(name+".features", len(features), w, nn.Identity, 1)
		}
		return e
	}
	g := &graphEncoder{
		space:     space,
		nodes:     item("graph.nodes", space.NodeTypes, space.NodeFeatures),
		forth:     item("graph.forth", space.EdgeTypes, space.EdgeFeatures),
		backwards: item("graph.back", space.EdgeTypes, space.EdgeFeatures),
		globals:   b.linear("graph.globals", len(space.Globals)+2, w, nn.ReLU, 1),
	}
	if arch.TextBuckets > 0 {
		g.texts = b.table("graph.texts", arch.TextBuckets, w, 0.5)
	}
	for i := range arch.Rounds {
		name := fmt.Sprintf("graph.round.%d.", i)
		g.rounds = append(g.rounds, round{
			forth:     b.linear(name+"forth", w, w, nn.Identity, 1),
			backwards: b.linear(name+"back", w, w, nn.Identity, 1),
			broadcast: b.linear(name+"broadcast", w, w, nn.Identity, 0.5),
			update:    b.linear(name+"update", 3*w, w, nn.Identity, 1),
			gather:    b.linear(name+"gather", 2*w, w, nn.ReLU, 0.5),
			norm:      nn.NewLayerNorm(b.params, name+"norm", w),
		})
		if arch.EdgeStates {
			g.rounds[i].edges = b.linear(name+"edges", w, w, nn.Identity, 0.25)
		}
	}
	return g
}

func (e *itemEncoder) forward(t *nn.Tape, types []int32, features []float32, columns int) nn.Var {
	x := t.Use(e.types).Gather(types)
	if e.features != nil {
		x = x.Add(e.features.Forward(t.Const(len(types), columns, features)))
	}
	return x
}

// forward gives a row for each node, and one for each graph.
func (g *graphEncoder) forward(t *nn.Tape, b *graphBatch, graphs int) (nodes, pooled nn.Var) {
	count := len(b.nodeTypes)
	nodes = g.nodes.forward(t, b.nodeTypes, b.scaledNodes, len(g.space.NodeFeatures))
	if g.texts != nil {
		buckets := t.Ints(count)
		for i, hash := range b.nodeTexts {
			buckets[i] = hash % int32(g.texts.Rows)
		}
		nodes = nodes.Add(t.Use(g.texts).Gather(buckets))
	}
	forth := g.forth.forward(t, b.edgeTypes, b.edgeFeatures, len(g.space.EdgeFeatures))
	backwards := g.backwards.forward(t, b.edgeTypes, b.edgeFeatures, len(g.space.EdgeFeatures))
	var given nn.Var
	if columns := len(g.space.Globals); columns > 0 {
		given = t.Const(graphs, columns, b.globals)
	}
	global := g.globals.Forward(join(given, t.Const(graphs, 2, b.sizes)))

	for _, r := range g.rounds {
		asSource, asTarget, whole := r.forth.Forward(nodes), r.backwards.Forward(nodes), r.broadcast.Forward(global).Gather(b.nodeRows)
		if r.edges != nil {
			// An edge reads its two ends, the globals and itself.
			change := r.edges.Forward(asSource.Add(whole).Gather(b.from).Add(asTarget.Gather(b.to)).Add(forth).ReLU())
			forth, backwards = forth.Add(change), backwards.Add(change)
		}
		// Sums let a node count its neighbours, and the norm keeps a hub's state in range.
		received, returned := asSource.Messages(forth, b.from, b.to, count), asTarget.Messages(backwards, b.to, b.from, count)
		change := r.update.Forward(t.Concat(nodes, received, returned)).Add(whole)
		nodes = r.norm.Forward(nodes.Add(change.ReLU()))
		global = global.Add(r.gather.Forward(t.Concat(global, nodes.SegmentMean(b.nodeRows, graphs))))
	}
	return nodes, t.Concat(global, nodes.SegmentMean(b.nodeRows, graphs), nodes.SegmentMax(b.nodeRows, graphs))
}
