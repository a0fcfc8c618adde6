package surrogate

import (
	"context"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/nn"
)

const folds = 5

// committee has a forest and a network for each fold of the rows, trained on the other folds.
// They predict new designs together, and each logged one is held out from a pair of them.
type committee struct {
	*encoder
	*binner
	forests  []*forest
	networks []*network

	x    matrix
	fold []int // of each row
	// heldTrees and heldNetwork predict each row.
	heldTrees, heldNetwork []float32
}

// newCommittee needs two rows.
func newCommittee(ctx context.Context, e *encoder, sites []Site, y []float32, l loss, rng *rand.Rand) *committee {
	n := min(folds, len(sites))
	c := &committee{
		encoder: e, binner: newBinner(e, sites, rng), forests: make([]*forest, n), networks: make([]*network, n),
		x: e.encode(sites, 0), fold: rng.Perm(len(sites)), heldTrees: make([]float32, len(y)), heldNetwork: make([]float32, len(y)),
	}
	for i := range c.fold {
		c.fold[i] %= n
	}
	bins, rngs := c.bin(sites), table(2*n, func(int) *rand.Rand { return fork(rng) })
	inParallel(2*n, func(part int) {
		k := part / 2
		train, held := c.split(k)
		if part%2 == 0 {
			c.forests[k] = c.boost(ctx, bins, y, train, l, rngs[part])
			all := c.forests[k].predict(bins, len(y))
			for _, r := range held {
				c.heldTrees[r] = all[r]
			}
			return
		}
		c.networks[k] = trainNetwork(ctx, e.groups, c.x, y, train, l, rngs[part])
		for i, predicted := range c.networks[k].predict(nn.NewTape(), c.x.pick(held)) {
			c.heldNetwork[held[i]] = predicted
		}
	})
	return c
}

func (c *committee) split(fold int) (train, held []int) {
	for r, k := range c.fold {
		if k == fold {
			held = append(held, r)
		} else {
			train = append(train, r)
		}
	}
	return train, held
}

// vote has each member's prediction for each site. x is the sites, encoded.
func (c *committee) vote(sites []Site, x matrix) (trees, networks [][]float32) {
	bins, tape := c.bin(sites), nn.NewTape()
	for k := range c.forests {
		trees = append(trees, c.forests[k].predict(bins, len(sites)))
		networks = append(networks, c.networks[k].predict(tape, x))
	}
	return trees, networks
}

// fitProcess shows a process the given rows, and predicts every row without itself.
func (c *committee) fitProcess(ctx context.Context, y []float32, rows []int, rng *rand.Rand) (p *process, mean, variance []float32) {
	p = priorCovariance(c.groups).tune(ctx, c.x, y, rows, rng).condition(c.x.pick(rows), pick(y, rows))
	mean, variance = make([]float32, len(y)), make([]float32, len(y))
	if len(rows) < len(y) {
		inChunks(len(y), func(from, to int) {
			if ctx.Err() == nil {
				m, v := p.predict(matrix{to - from, c.x.cols, c.x.data[from*c.x.cols : to*c.x.cols]})
				copy(mean[from:], m)
				copy(variance[from:], v)
			}
		})
	}
	m, v := p.leaveOneOut(pick(y, rows))
	for i, r := range rows {
		mean[r], variance[r] = m[i], v[i]
	}
	return p, mean, variance
}

// favouring samples rows with odds that fall with the rank of their keys, and are a tenth for those that lie aside.
// The keys are predictions: a sample chosen by the results themselves would be biased.
func favouring(keys []float64, aside func(row int) bool, count int, rng *rand.Rand) []int {
	keys = Ranks(keys)
	for i, rank := range keys {
		keys[i] = rng.ExpFloat64() * (rank + 0.05)
		if aside != nil && aside(i) {
			keys[i] *= 10
		}
	}
	return ranking(keys)[:min(len(keys), count)]
}
