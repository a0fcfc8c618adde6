package features

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

// Site is where a move acts.
type Site struct {
	// Move is the name that the site has in the observation.
	Move string
	// Kind is an index among the kinds that MoveSpace was given.
	Kind int32
	// Values names what the matched nodes compute.
	Values  []string
	Matches int
	// Parts counts the sites just before it that this one stands for.
	Parts int
}

// The node types of Moves that are no kind of move. The kinds follow them.
const (
	wholeModel = 0
	// OtherKind is the Kind of a move that is none of those listed.
	OtherKind = -1
	firstKind = 2
)

// The features of a move that are no mean over its nodes.
var siteTotals = []string{
	"stake", "everywhere", "log-matches", "log-nodes", "node-share",
	"time-share", "log-time-permille", "log-nanoseconds-per-node", "multiply-add-share", "traffic-share",
	"log-neighbours-permille", "neighbours-blocked", "convolution-share", "product-share", "movement-share",
}

// The features of Space that a move has the mean of. Channels are left out: what
// counts is how they fill the processor's blocks, which siteBlocks has.
var siteMeans = []string{
	"log-multiply-adds-per-ns", "log-bytes-per-ns", "blocked-layout", "log-multiply-adds", "log-memory-traffic", "log-weights",
	"rank", "log-dim-0", "log-dim-2", "log-dims-rest", "log-last-dim", "is-float", "element-bytes",
	"log-kernel-size", "log-stride", "log-groups", "log-input-volume",
}

var siteBlocks = []string{"log-blocks", "block-fill", "whole-blocks", "log-input-blocks", "input-block-fill", "group-block-fill"}

// MoveSpace describes the graphs that Moves makes, for these kinds of move.
func MoveSpace(kinds []string) *env.GraphSpace {
	return &env.GraphSpace{
		NodeTypes:    append([]string{"model", "other"}, kinds...),
		NodeFeatures: slices.Concat(siteTotals, siteMeans, siteBlocks),
		EdgeTypes:    []string{"part"},
		Globals:      []string{"log-microseconds", "layout-change-share"},
	}
}

// Moves describes a model by what can be done to it: a node for the whole model, and one for
// each site, with an edge to the move that acts at all of its rule's. It is small, and
// says little that could tell one model from another. block is the runtime's block of channels.
func (e *Encoding) Moves(sites []Site, block int64) *env.Graph {
	s := newSummary(e, block)
	g := &env.Graph{Globals: []float32{magnitude(1e6 * e.run.Seconds), e.run.layoutShare()}}
	all := make([]int32, len(e.nodes))
	for i := range all {
		all[i] = int32(i)
	}
	g.NodeTypes, g.NodeFeatures = []int32{wholeModel}, s.describe(nil, Site{}, all)
	for _, site := range sites {
		at := int32(len(g.NodeTypes))
		g.NodeTypes, g.NodeFeatures = append(g.NodeTypes, firstKind+site.Kind), s.describe(g.NodeFeatures, site, e.Nodes(site.Values))
		g.Sites = append(g.Sites, env.Site{Move: site.Move, Nodes: []int32{at}})
		for part := at - int32(site.Parts); part < at; part++ {
			g.From, g.To, g.EdgeTypes = append(g.From, part), append(g.To, at), append(g.EdgeTypes, 0)
		}
	}
	return g
}

// summary holds what all sites of a model are described from.
type summary struct {
	*Encoding
	block                 int64
	width, blocked        int
	means                 []int // columns of Space
	neighbours            [][]int32
	multiplyAdds, traffic float64
}

func newSummary(e *Encoding, block int64) *summary {
	names := Space().NodeFeatures
	s := &summary{Encoding: e, block: block, width: len(names), blocked: slices.Index(names, "blocked-layout"), neighbours: make([][]int32, len(e.nodes))}
	for _, name := range siteMeans {
		s.means = append(s.means, slices.Index(names, name))
	}
	for i, n := range e.nodes {
		s.multiplyAdds, s.traffic = s.multiplyAdds+n.load.MultiplyAdds, s.traffic+n.load.Bytes
		for _, source := range n.sources {
			s.neighbours[i], s.neighbours[source] = append(s.neighbours[i], source), append(s.neighbours[source], int32(i))
		}
	}
	return s
}

func (s *summary) row(node int32) []float32 {
	return s.Graph.NodeFeatures[int(node)*s.width:][:s.width]
}

func (s *summary) share(node int32) float64 { return float64(s.row(node)[0]) }

// A site's stake is the unit of its forecasts. A good rewrite saves about siteStake of the site's time.
// It can change the layout or the fusion of the nodes beside it, so some of theirs is at stake too.
// leastStake is about the noise of an estimate, which a tiny site would otherwise magnify.
const siteStake, neighbourStake, leastStake = 0.3, 0.075, 0.01

// leastWeight lets the nodes of a site count alike when none has taken time.
const leastWeight = 1e-6

// describe appends a site's features.
func (s *summary) describe(dst []float32, site Site, nodes []int32) []float32 {
	var share, weights, multiplyAdds, traffic, convolutions, products, movement float64
	means := make([]float64, len(siteMeans)+len(siteBlocks))
	for _, i := range nodes {
		n, weight := &s.nodes[i], s.share(i)+leastWeight
		share, weights = share+s.share(i), weights+weight
		multiplyAdds, traffic = multiplyAdds+n.load.MultiplyAdds, traffic+n.load.Bytes
		switch {
		case n.Is("Conv", "ConvTranspose", "ConvInteger", "QLinearConv"):
			convolutions += weight
		case n.load.MultiplyAdds > 0:
			products += weight
		case n.Is("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose", "Concat", "Split", "Slice", "Gather", "Pad", "Expand", "Tile", "ScatterND"):
			movement += weight
		}
		for j, column := range s.means {
			means[j] += weight * float64(s.row(i)[column])
		}
		for j, value := range s.blocks(n) {
			means[len(siteMeans)+j] += weight * float64(value)
		}
	}
	around, blocked := s.around(nodes)
	count := float64(len(nodes))
	stake := (siteStake*share + neighbourStake*around + leastStake) * (1 - float64(s.run.saved()))
	dst = append(dst,
		float32(stake), flag(site.Parts > 0), magnitude(float64(site.Matches)), magnitude(count), ratio(count, float64(len(s.nodes))),
		float32(share), magnitude(1e3*share), magnitude(1e9*s.run.Seconds*float64(ratio(share, count))), ratio(multiplyAdds, s.multiplyAdds), ratio(traffic, s.traffic),
		magnitude(1e3*around), blocked, ratio(convolutions, weights), ratio(products, weights), ratio(movement, weights),
	)
	for _, sum := range means {
		dst = append(dst, ratio(sum, weights))
	}
	return dst
}

// around gives the time of the nodes that touch a site, and how much of it is in the blocked layout.
func (s *summary) around(nodes []int32) (share float64, blocked float32) {
	var beside []int32
	for _, i := range nodes {
		beside = append(beside, s.neighbours[i]...)
	}
	slices.Sort(beside)
	var inBlocks float64
	for _, i := range slices.Compact(beside) {
		if _, inside := slices.BinarySearch(nodes, i); !inside {
			share, inBlocks = share+s.share(i), inBlocks+s.share(i)*float64(s.row(i)[s.blocked])
		}
	}
	return share, ratio(inBlocks, share)
}

// blocks gives a node's siteBlocks.
func (s *summary) blocks(n *node) [6]float32 {
	block := float64(s.block)
	fill := func(channels float64) float32 { return ratio(channels, block*math.Ceil(channels/block)) }
	in, out, groups := float64(channels(n.in)), float64(channels(n.out)), float64(n.Int("group", 1))
	inGroup := out
	if groups > 1 && groups < out { // a depthwise Conv has its blocks across groups
		inGroup = out / groups
	}
	return [...]float32{magnitude(8 * out / block), fill(out), flag(fill(out) == 1 && fill(in) == 1), magnitude(8 * in / block), fill(in), fill(inGroup)}
}

// ratio is 0 where it would not be finite.
func ratio(part, whole float64) float32 {
	if r := float32(part / whole); math.Abs(float64(r)) <= math.MaxFloat32 {
		return r
	}
	return 0
}
