package search

import (
	"slices"
	"sort"

	"github.com/burnish-rl/burnish/target"
)

const (
	// alpha is how much worse than the best a state may be and still be explored.
	alpha = 1.05
	// queueLimit bounds the memory of backtracking, since a state can hold many new weights.
	queueLimit = 16
	beamWidth  = 4
)

// frontier holds the cheapest nodes, in rising cost and then in order of arrival.
type frontier struct {
	nodes []node
	limit int
}

func (f *frontier) push(n node) {
	i := sort.Search(len(f.nodes), func(i int) bool { return f.nodes[i].cost.Objective > n.cost.Objective })
	if f.nodes = slices.Insert(f.nodes, i, n); len(f.nodes) > f.limit {
		f.nodes = slices.Delete(f.nodes, f.limit, len(f.nodes))
	}
}

func (f *frontier) pop() node {
	n := f.nodes[0]
	f.nodes = slices.Delete(f.nodes, 0, 1)
	return n
}

// expand evaluates the moves on offer at a node, and adds the new states within alpha of the best.
func (r *run) expand(from node, seen map[target.Digest]bool, into *frontier) {
	r.evaluate(from, r.offer(from), seen, func(_ target.Move, n node, err error) {
		if err == nil && n.cost.Objective < alpha*r.best.cost.Objective {
			r.consider(n)
			into.push(n)
		}
	})
}

// explore runs a search from the start, and again from the best state if that has widened.
func (r *run) explore(search func(from node, seen map[target.Digest]bool)) {
	seen := map[target.Digest]bool{r.start.state.Hash(): true}
	if search(r.start, seen); r.widen() {
		search(r.best, seen)
	}
}

// backtracking is the cost-based search of TASO (Jia et al. 2019, algorithm 2).
func backtracking(r *run) {
	r.explore(func(from node, seen map[target.Digest]bool) {
		queue := &frontier{nodes: []node{from}, limit: queueLimit}
		for len(queue.nodes) > 0 && r.result.Stop == "" {
			if n := queue.pop(); n.cost.Objective < alpha*r.best.cost.Objective {
				r.expand(n, seen, queue)
			}
		}
	})
}

// beam keeps the cheapest few states of each depth, until a depth brings no new best.
func beam(r *run) {
	r.explore(func(from node, seen map[target.Digest]bool) {
		level := &frontier{nodes: []node{from}}
		for r.result.Stop == "" {
			before, next := r.best.cost.Objective, &frontier{limit: beamWidth}
			for len(level.nodes) > 0 && r.result.Stop == "" {
				r.expand(level.pop(), seen, next)
			}
			if level = next; r.best.cost.Objective == before {
				return
			}
		}
	})
}
