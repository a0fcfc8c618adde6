package world

import (
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// gainHead predicts what a rule earns at one node of a graph. A site earns the sum
// over its nodes, so what single sites teach holds for a move that acts at all of
// them, and a dream can pay for each node once.
//
// A gain is a rate times the node's share of the cost, plus another times its share
// of the nodes. The rates of a rule that was never tried stay zero.
type gainHead struct {
	nodes, hidden *nn.Linear
	rules, rates  *nn.Param
	// share is the node feature that holds its share of the cost, or -1.
	share, features int
}

// shareScale brings the share of a site that matters near to 1.
const shareScale = 10

func newGainHead(ps *nn.Params, encoder *model.Network) *gainHead {
	features, rules := encoder.Spaces.GraphSpace().NodeFeatures, encoder.Spaces.Action.N
	return &gainHead{
		nodes:    nn.NewLinear(ps, "gain.nodes", encoder.Arch.GraphWidth+len(features), moveWidth, nn.Identity, nn.FanIn()),
		hidden:   nn.NewLinear(ps, "gain.hidden", moveWidth, moveWidth, nn.ReLU, nn.FanIn()),
		rules:    ps.New("gain.rules", rules, moveWidth, nn.Normal(0.1)),
		rates:    ps.New("gain.rates", rules, 2*moveWidth, nil),
		share:    slices.IndexFunc(features, func(name string) bool { return strings.HasSuffix(name, "-share") }),
		features: len(features),
	}
}

// members lists the nodes of some sites, one site after another.
type members struct{ sites, rules, nodes []int32 }

func membersOf(choices []model.Choice) (m members) {
	for i, c := range choices {
		for _, node := range c.Nodes {
			m.sites, m.rules, m.nodes = append(m.sites, int32(i)), append(m.rules, int32(c.Action.Index)), append(m.nodes, node)
		}
	}
	return m
}

// costShare is a node's share of its graph's cost, or 0 in a graph that gives none.
func (g *gainHead) costShare(b *model.Batch, node int32) float32 {
	if g.share < 0 {
		return 0
	}
	_, features := b.NodeInputs()
	return float32(math.Expm1(float64(features[int(node)*g.features+g.share])))
}

// forward gives each member's embedding, and its gain in reward units.
func (g *gainHead) forward(s seen, m members, drop func(nn.Var) nn.Var) (embedded, gains nn.Var) {
	t, count := s.z.Tape(), len(m.nodes)
	rows, features := s.batch.NodeInputs()
	x := s.nodes.Gather(m.nodes)
	if g.features > 0 {
		x = t.Concat(x, t.Const(len(rows), g.features, features).Gather(m.nodes))
	}
	sizes := t.Floats(s.batch.Rows)
	for _, row := range rows {
		sizes[row]++
	}
	ofCost, ofNodes := t.Zeros(count, 1), t.Zeros(count, 1)
	for i, node := range m.nodes {
		ofCost.Data()[i], ofNodes.Data()[i] = shareScale*g.costShare(s.batch, node), shareScale/sizes[rows[node]]
	}
	embedded = g.nodes.Forward(x).Add(t.Use(g.rules).Gather(m.rules)).ReLU()
	rates := t.Use(g.rates).Gather(m.rules)
	weights := rates.SliceCols(0, moveWidth).Mul(ofCost).Add(rates.SliceCols(moveWidth, 2*moveWidth).Mul(ofNodes))
	return embedded, drop(g.hidden.Forward(embedded)).Mul(weights).RowSum()
}
