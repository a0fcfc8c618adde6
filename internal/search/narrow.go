package search

import (
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// narrow looks on the best path for a move that acts everywhere and loses at
// some of its sites, and reports whether leaving those out gave a new best.
// It passes over the moves in done, and adds those that it looks at.
func (r *run) narrow(done map[target.Move]bool) bool {
	from, path := r.start, r.best.path
	for i, step := range path {
		if step.Move.Site == "" && !done[step.Move] {
			done[step.Move] = true
			if sites, mixed := r.gainingSites(from, step.Move); mixed {
				before := r.best.cost.Objective
				r.consider(r.follow(from, append(sites, path[i+1:].Moves()...)))
				if r.best.cost.Objective < before {
					return true
				}
			}
		}
		if r.result.Stop != "" || !slices.ContainsFunc(path[i+1:], func(s Step) bool { return s.Move.Site == "" && !done[s.Move] }) {
			break
		}
		state, err := from.state.Apply(r.ctx, step.Move)
		if err != nil {
			r.stopped()
			break
		}
		from = node{state, step.Cost, path[:i+1]}
	}
	return false
}

// gainingSites tries a move at each of its sites alone. It returns those that
// gain, and whether the others lose enough to matter.
func (r *run) gainingSites(from node, everywhere target.Move) (gaining []target.Move, mixed bool) {
	sites := slices.DeleteFunc(r.moves(from), func(m target.Move) bool {
		return m.Name != everywhere.Name || m.Arg != everywhere.Arg || m.Site == ""
	})
	var lost float64
	r.evaluate(from, sites, nil, func(m target.Move, n node, err error) {
		if change := n.cost.Objective - from.cost.Objective; err == nil && change < 0 {
			gaining = append(gaining, m)
		} else if err == nil {
			lost += change
		}
	})
	return gaining, r.gains(r.best.cost.Objective, r.best.cost.Objective-lost)
}

// follow takes each of the moves that can be taken, whether or not it gains.
func (r *run) follow(from node, moves []target.Move) node {
	for _, move := range moves {
		r.evaluate(from, []target.Move{move}, nil, func(_ target.Move, n node, err error) {
			if err == nil {
				from = n
			}
		})
	}
	return from
}
