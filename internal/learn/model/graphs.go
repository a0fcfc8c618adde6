package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/env"
)

// storedGraph is a graph in two allocations.
type storedGraph struct {
	// ints holds the numbers of nodes and edges; the nodes' types and hashed
	// texts; the edges' sources, targets and types; and then for each site its
	// rule, location, number of nodes and nodes.
	ints []int32
	// floats holds the nodes' features, the edges' and the globals, after SignedLog.
	floats []float32
}

// HashText numbers a node's text, and gives 0 for none. It is part of the policy format.
func HashText(text string) int32 {
	if text == "" {
		return 0
	}
	return int32(xxh3.HashString(text) >> 33)
}

func (s *storedGraph) set(g *env.Graph, space *env.GraphSpace, sited bool) error {
	if err := CheckGraph(g, space); err != nil {
		return err
	}
	size := 2 + 2*len(g.NodeTypes) + 3*len(g.From)
	sites := g.Sites
	if !sited {
		sites = nil
	}
	for _, site := range sites {
		size += 3 + len(site.Nodes)
	}
	ints := append(slices.Grow(s.ints[:0], size), int32(len(g.NodeTypes)), int32(len(g.From)))
	ints = append(ints, g.NodeTypes...)
	for i := range g.NodeTypes {
		var hash int32
		if len(g.NodeText) > 0 {
			hash = HashText(g.NodeText[i])
		}
		ints = append(ints, hash)
	}
	ints = append(append(append(ints, g.From...), g.To...), g.EdgeTypes...)
	for _, site := range sites {
		ints = append(append(ints, int32(site.Index), int32(site.Location), int32(len(site.Nodes))), site.Nodes...)
	}
	floats := slices.Grow(s.floats[:0], len(g.NodeFeatures)+len(g.EdgeFeatures)+len(g.Globals))
	floats = append(append(append(floats, g.NodeFeatures...), g.EdgeFeatures...), g.Globals...)
	for i, v := range floats {
		floats[i] = SignedLog(v)
	}
	s.ints, s.floats = ints, floats
	return nil
}

func (s *storedGraph) features(space *env.GraphSpace) (nodes, edges, globals []float32) {
	nodesEnd := int(s.ints[0]) * len(space.NodeFeatures)
	edgesEnd := nodesEnd + int(s.ints[1])*len(space.EdgeFeatures)
	return s.floats[:nodesEnd], s.floats[nodesEnd:edgesEnd], s.floats[edgesEnd:]
}

// CheckGraph says how a graph falls outside its space. Unlike
// env.Space.CheckObservation, it allocates only for an error.
func CheckGraph(g *env.Graph, space *env.GraphSpace) error {
	if g == nil {
		return errors.New("there is no graph")
	}
	nodes, edges := len(g.NodeTypes), len(g.From)
	ok := indices(g.NodeTypes, nodes, len(space.NodeTypes)) && indices(g.EdgeTypes, edges, len(space.EdgeTypes)) &&
		indices(g.From, edges, nodes) && indices(g.To, edges, nodes) &&
		features(g.NodeFeatures, nodes*len(space.NodeFeatures)) && features(g.EdgeFeatures, edges*len(space.EdgeFeatures)) &&
		features(g.Globals, len(space.Globals)) && (len(g.NodeText) == 0 || len(g.NodeText) == nodes)
	for _, site := range g.Sites {
		ok = ok && indices(site.Nodes, len(site.Nodes), nodes)
	}
	if ok {
		return nil
	}
	whole := env.Space{Kind: env.KindGraph, Graph: space}
	return fmt.Errorf("in the graph, %w", whole.CheckObservation(env.Observation{Graph: g}))
}

func indices(values []int32, length, limit int) bool {
	return len(values) == length && !slices.ContainsFunc(values, func(v int32) bool { return v < 0 || int(v) >= limit })
}

func features(values []float32, length int) bool {
	return len(values) == length && CheckFinite(values) == nil
}

// graphBatch is several graphs as one, whose parts are not connected.
type graphBatch struct {
	nodeTypes, nodeTexts []int32
	// nodeRows gives the row of the batch that each node belongs to.
	nodeRows            []int32
	from, to, edgeTypes []int32

	nodeFeatures, edgeFeatures, globals []float32
	// scaledNodes is nodeFeatures after the GraphScaler, which changes the others in place.
	scaledNodes []float32
	// sizes has two numbers for each graph, from its counts of nodes and edges.
	sizes []float32
}

func (b *graphBatch) reset() {
	for _, ints := range [...]*[]int32{&b.nodeTypes, &b.nodeTexts, &b.nodeRows, &b.from, &b.to, &b.edgeTypes} {
		*ints = (*ints)[:0]
	}
	for _, floats := range [...]*[]float32{&b.nodeFeatures, &b.edgeFeatures, &b.globals, &b.sizes} {
		*floats = (*floats)[:0]
	}
}

// add appends a graph, and returns its sites and the number of its first node.
func (b *graphBatch) add(g *storedGraph, space *env.GraphSpace, batchRow int) (sites []int32, first int32) {
	first = int32(len(b.nodeTypes))
	if len(g.ints) == 0 { // a slot that was never set
		b.globals = append(b.globals, make([]float32, len(space.Globals))...)
		b.sizes = append(b.sizes, 0, 0)
		return nil, first
	}
	nodes, edges, ints := int(g.ints[0]), int(g.ints[1]), g.ints[2:]
	b.nodeTypes = append(b.nodeTypes, ints[:nodes]...)
	b.nodeTexts = append(b.nodeTexts, ints[nodes:2*nodes]...)
	for range nodes {
		b.nodeRows = append(b.nodeRows, int32(batchRow))
	}
	ints = ints[2*nodes:]
	for e := range edges {
		b.from, b.to = append(b.from, first+ints[e]), append(b.to, first+ints[edges+e])
	}
	b.edgeTypes = append(b.edgeTypes, ints[2*edges:3*edges]...)

	ofNodes, ofEdges, globals := g.features(space)
	b.nodeFeatures, b.edgeFeatures, b.globals = append(b.nodeFeatures, ofNodes...), append(b.edgeFeatures, ofEdges...), append(b.globals, globals...)
	b.sizes = append(b.sizes, logCount(nodes), logCount(edges))
	return ints[3*edges:], first
}

// CountScale brings the logarithm of a count of nodes or sites near to 1.
const CountScale = 0.25

func logCount(n int) float32 { return CountScale * SignedLog(float32(n)) }
