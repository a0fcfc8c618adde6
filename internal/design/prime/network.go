package prime

import (
	"fmt"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn"
)

// shape has the sizes of the network.
type shape struct {
	width, layers, heads, feedForward int
	// Each expert, and the head that weighs them, has two layers of hidden units.
	experts, hidden int
}

// query asks for a design's value in a context.
type query struct {
	point   space.Point
	context int
}

// network is f(x, c) of figure 13: a token for each parameter, transformer
// layers, and experts whose predictions an attention head mixes.
type network struct {
	*encoding
	params *nn.Params

	own, slope, residual *nn.Embedding
	layers               []layer
	gate                 *nn.Linear // nil with one context
	// first holds the first layers of all heads side by side, since one wide product is the faster.
	first   *nn.Linear
	experts []*nn.MLP
	weigh   *nn.MLP
}

// newNetwork leaves the weights at 0 if rng is nil.
func newNetwork(e *encoding, s shape, rng *rand.Rand) *network {
	ps, tokens := nn.NewParams(rng), len(e.tokens)
	n := &network{
		encoding: e,
		params:   ps,
		own:      nn.NewEmbedding(ps, "own", tokens, s.width, nn.Normal(0.5)),
		slope:    nn.NewEmbedding(ps, "slope", tokens, s.width, nn.Normal(0.5)),
		// A level that training never sees keeps a residual of 0, and so follows its parameter's trend.
		residual: nn.NewEmbedding(ps, "residual", len(e.owners), s.width, nil),
		first:    nn.NewLinear(ps, "first", tokens*s.width, (s.experts+1)*s.hidden, nn.ReLU, nn.FanIn()),
	}
	for i := range s.layers {
		n.layers = append(n.layers, newLayer(ps, fmt.Sprint("layer.", i), s))
	}
	if size := len(e.contexts[0].vector); size > 0 {
		n.gate = nn.NewLinear(ps, "gate", size, tokens*s.width, nn.Identity, nil)
	}
	head := func(name string, outputs int) *nn.MLP {
		return nn.NewMLP(ps, name, []int{s.hidden, s.hidden, outputs}, nn.ReLU, nn.FanIn(), nn.FanIn())
	}
	for i := range s.experts {
		n.experts = append(n.experts, head(fmt.Sprint("expert.", i), 1))
	}
	n.weigh = head("weigh", s.experts)
	return n
}

// forward returns a column of standardized costs.
func (n *network) forward(t *nn.Tape, queries []query) nn.Var {
	x := n.embed(t, queries)
	for _, l := range n.layers {
		x = l.forward(x, len(queries))
	}
	x = x.Reshape(len(queries), -1)
	if n.gate != nil {
		c := t.Zeros(len(queries), n.gate.W.Rows)
		for i, q := range queries {
			copy(c.Row(i), n.contexts[q.context].vector)
		}
		x = x.Mul(n.gate.Forward(c).Shift(1))
	}
	x = n.first.Forward(x)
	hidden := x.Cols() / (len(n.experts) + 1)
	predictions := make([]nn.Var, len(n.experts))
	for i, expert := range n.experts {
		predictions[i] = expert.Forward(x.SliceCols(i*hidden, (i+1)*hidden))
	}
	weights := n.weigh.Forward(x.SliceCols(x.Cols()-hidden, x.Cols())).Softmax(nil)
	return t.Concat(predictions...).Mul(weights).RowSum()
}

// embed returns a row for each token of each query.
func (n *network) embed(t *nn.Tape, queries []query) nn.Var {
	trend := n.slope.Forward(t, n.owners).Mul(t.Const(len(n.owners), 1, n.positions))
	knots := n.own.Forward(t, n.owners).Add(trend).Add(t.Use(n.residual.W))

	rows := len(queries) * len(n.tokens)
	below, above, share := t.Ints(rows), t.Ints(rows), t.Zeros(rows, 1)
	between := false
	for i, q := range queries {
		for k, token := range n.tokens {
			row, at := i*len(n.tokens)+k, token.places[q.point[token.param]]
			below[row], above[row], share.Data()[row] = at.below, at.above, at.share
			between = between || at.share > 0
		}
	}
	x := knots.Gather(below)
	if between {
		x = x.Add(knots.Gather(above).Sub(x).Mul(share))
	}
	return x
}

// costs runs the network without gradients, in batches that fit a cache.
func (n *network) costs(t *nn.Tape, queries []query, costs []float64) {
	const batch = 64
	for at := 0; at < len(queries); at += batch {
		t.Reset()
		t.SetGrad(false)
		for i, cost := range n.forward(t, queries[at:min(at+batch, len(queries))]).Data() {
			costs[at+i] = float64(cost)
		}
	}
}

// layer is a transformer layer that normalizes before each branch, and so trains without a warm-up.
type layer struct {
	beforeAttention, beforeMLP *nn.LayerNorm
	attention                  *nn.Attention
	mlp                        *nn.MLP
}

func newLayer(ps *nn.Params, name string, s shape) layer {
	return layer{
		beforeAttention: nn.NewLayerNorm(ps, name+".norm.0", s.width),
		beforeMLP:       nn.NewLayerNorm(ps, name+".norm.1", s.width),
		attention:       nn.NewAttention(ps, name+".attention", s.width, s.heads),
		mlp:             nn.NewMLP(ps, name+".mlp", []int{s.width, s.feedForward, s.width}, nn.ReLU, nn.FanIn(), nn.FanIn()),
	}
}

func (l layer) forward(x nn.Var, batch int) nn.Var {
	normal := l.beforeAttention.Forward(x)
	x = x.Add(l.attention.Forward(normal, normal, batch, nil))
	return x.Add(l.mlp.Forward(l.beforeMLP.Forward(x)))
}
