package search

import (
	"errors"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// lookahead is how many more moves are tried, after one that gains, before the
// best is taken. Taking it early spares the many moves that it makes illegal.
const lookahead = 4

// choice is a rule at a site. Its arguments are alternatives.
type choice struct{ name, site string }

func choiceOf(m target.Move) choice { return choice{m.Name, m.Site} }

// trial is what a move did when it was last evaluated.
type trial struct {
	// saved is the fall in cost, which other moves change little.
	saved  float64
	wins   bool
	failed bool
	// at is the number of times that the best state had changed.
	at int
}

// lazy is the state of a greedy search.
type lazy struct {
	*run
	trials map[target.Move]trial
	taken  int
	// choices holds the legal moves at the best state, in the order of the guide or else of the target.
	choices [][]target.Move
	// leader is the best of the moves evaluated at the best state, and the only
	// other state that is kept.
	leader *node
	// ledSince is the count of evaluations when the best state got its first leader.
	ledSince int
}

// greedy takes the best move again and again. Most moves are independent, so as
// in CELF (Leskovec et al. 2007) an old gain stands in for the present one, and
// only the move that then looks best is evaluated anew.
func greedy(r *run) {
	if guide, ok := r.Guide.(Oddsmaker); ok {
		wager(r, guide)
	} else {
		newLazy(r).finish()
	}
}

func newLazy(r *run) *lazy { return &lazy{run: r, trials: map[target.Move]trial{}} }

func (g *lazy) finish() {
	narrowed := map[target.Move]bool{}
	for g.descend(); g.result.Stop == ""; g.descend() {
		if g.narrow(narrowed) {
			g.taken++
		} else if !g.widen() {
			return
		}
	}
}

func (g *lazy) descend() {
	g.list()
	for {
		if next := g.next(); next != nil && !g.stopped() {
			g.try(next)
		} else if !g.take() {
			return
		}
	}
}

func (g *lazy) list() {
	g.choices = nil
	index := map[choice]int{}
	for _, m := range g.offer(g.best) {
		i, ok := index[choiceOf(m)]
		if !ok {
			i, index[choiceOf(m)] = len(g.choices), len(g.choices)
			g.choices = append(g.choices, nil)
		}
		g.choices[i] = append(g.choices[i], m)
	}
}

// next returns the moves to evaluate now, or nil when it is time to take the leader.
func (g *lazy) next() []target.Move {
	var untried, losers [][]target.Move
	var top []target.Move // the winner of an earlier state that saved most
	var topSaved float64
	winners := 0
	for _, variants := range g.choices {
		var fresh, stale []target.Move
		var saved float64
		current := false
		for _, m := range variants {
			switch t, tried := g.trials[m]; {
			case !tried:
				fresh = append(fresh, m)
			case t.at == g.taken:
				current = true
				if t.wins {
					winners++
				}
			case !t.failed:
				stale = append(stale, m)
				if t.wins {
					saved = max(saved, t.saved)
				}
			}
		}
		switch {
		case current:
		case saved > 0:
			if winners++; saved > topSaved {
				top, topSaved = append(stale, fresh...), saved
			}
		case fresh != nil:
			untried = append(untried, append(fresh, stale...))
		case stale != nil:
			losers = append(losers, stale)
		}
	}
	switch {
	case top != nil && (g.leader == nil || topSaved > g.best.cost.Objective-g.leader.cost.Objective):
		return top
	case top != nil:
		return nil
	case g.leader == nil && untried == nil:
		return g.batch(losers)
	case g.leader == nil:
		return g.batch(untried)
	// A target may imply its first move in all others, which would then all seem to gain.
	case g.ledSince == 1:
		return nil
	// Each winner needs one more evaluation before it can be taken.
	case g.result.Evals-g.ledSince < lookahead && untried != nil && g.affords(2*(winners+len(untried[0]))):
		return g.batch(untried)
	}
	return nil
}

// batch joins the first choices until there is work for every evaluator.
func (g *lazy) batch(choices [][]target.Move) (moves []target.Move) {
	for i := 0; i < len(choices) && len(moves) < g.Parallelism; i++ {
		moves = append(moves, choices[i]...)
	}
	return moves
}

func (g *lazy) try(moves []target.Move) {
	g.evaluate(g.best, moves, nil, func(m target.Move, n node, err error) {
		t := trial{at: g.taken, failed: err != nil && !errors.Is(err, target.ErrNotApplicable)}
		if err == nil {
			t.saved, t.wins = g.best.cost.Objective-n.cost.Objective, g.gains(g.best.cost.Objective, n.cost.Objective)
		}
		g.trials[m] = t
		if g.leader == nil {
			g.ledSince = g.result.Evals
		}
		// In a near tie the target's order decides.
		if t.wins && (g.leader == nil || g.gains(g.leader.cost.Objective, n.cost.Objective)) {
			g.leader = &n
		}
	})
}

// take moves to the leader, and reports whether the search goes on.
func (g *lazy) take() bool {
	if g.leader == nil {
		return false
	}
	move := g.leader.path[len(g.leader.path)-1].Move
	g.consider(*g.leader)
	g.leader = nil
	g.taken++
	if g.result.Stop != "" {
		return false
	}
	// If the move is legal again it has new matches, and the other variants have lost theirs.
	i := slices.IndexFunc(g.choices, func(c []target.Move) bool { return choiceOf(c[0]) == choiceOf(move) })
	for _, m := range g.choices[i] {
		if !g.trials[m].failed {
			delete(g.trials, m)
		}
	}
	g.list()
	return true
}
