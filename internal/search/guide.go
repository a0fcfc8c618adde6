package search

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// Guide says which moves to try first. Costs alone decide what is taken, so a
// bad guide can waste evaluations and do no other harm.
type Guide interface {
	// Rate gives each move a score, of which only the order matters: the higher,
	// the more promising. NaN means that the guide does not know the move.
	Rate(ctx context.Context, state target.State, moves []target.Move) ([]float64, error)
}

// Of the moves that a guide knows, one in keptShare escapes pruning, and at least fewestKept.
const (
	keptShare  = 4
	fewestKept = 4
)

// Guidance says what a Guide did. A move counts once, however many states offered it.
type Guidance struct {
	// Rated counts the moves that it knew, and Unknown the others, which kept their places.
	Rated, Unknown int
	// Pruned lists the moves that it put off and that were never tried, sorted.
	Pruned []target.Move
	// Restored counts those that it put off and that were tried later.
	Restored int
	// Err is its first failure. The search then went on in the target's order.
	Err error
}

// advice is the books of a guided search.
type advice struct {
	moves map[target.Move]standing
	// wide is set once the search has gone on to the pruned moves.
	wide bool
	err  error
}

// standing is what has happened to a move.
type standing struct {
	rated, pruned, tried, restored bool
	// forecast is set where no move is put off, but those that promise little may never have their turn.
	forecast bool
}

// rate asks the guide. Where it fails, all moves are unknown.
func (r *run) rate(ctx context.Context, state target.State, moves []target.Move) []float64 {
	a := &r.advice
	var scores []float64
	if a.err == nil && len(moves) > 0 {
		var err error
		if scores, err = r.Guide.Rate(ctx, state, moves); err != nil && ctx.Err() == nil {
			a.err = err
		}
	}
	if len(scores) != len(moves) {
		scores = slices.Repeat([]float64{math.NaN()}, len(moves))
	}
	if ctx.Err() != nil { // the guide was cut short, and none of these will be tried
		return scores
	}
	for i, m := range moves {
		a.noteOffered(m, scores[i])
	}
	return scores
}

func (a *advice) noteOffered(m target.Move, score float64) {
	if a.moves == nil {
		a.moves = map[target.Move]standing{}
	}
	s := a.moves[m]
	s.rated = s.rated || !math.IsNaN(score)
	a.moves[m] = s
}

func (a *advice) noteForecast(m target.Move, o Odds) {
	a.noteOffered(m, o.Gain)
	s := a.moves[m]
	s.forecast = s.rated
	a.moves[m] = s
}

// sort orders the moves that have a score among themselves, and leaves the others
// where the target put them. A move that ties with a kept one is kept.
func (a *advice) sort(moves []target.Move, scores []float64) (kept, pruned []target.Move) {
	var ranked []int
	for i, score := range scores {
		if !math.IsNaN(score) {
			ranked = append(ranked, i)
		}
	}
	if ranked == nil {
		return moves, nil
	}
	slices.SortStableFunc(ranked, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
	least := scores[ranked[min(max(len(ranked)/keptShare, fewestKept), len(ranked))-1]]
	for place, m := range moves {
		score := scores[place]
		if !math.IsNaN(score) {
			m, score, ranked = moves[ranked[0]], scores[ranked[0]], ranked[1:]
		}
		if score < least {
			s := a.moves[m]
			s.pruned = true
			a.moves[m], pruned = s, append(pruned, m)
		} else {
			kept = append(kept, m)
		}
	}
	return kept, pruned
}

func (a *advice) noteTried(m target.Move) {
	if s, offered := a.moves[m]; offered {
		s.tried, s.restored = true, s.restored || s.pruned && !s.tried
		a.moves[m] = s
	}
}

// offer lists the moves to try at a node, in order.
func (r *run) offer(n node) []target.Move {
	moves := r.moves(n)
	if r.Guide == nil {
		return moves
	}
	kept, pruned := r.advice.sort(moves, r.rate(r.ctx, n.state, moves))
	if r.advice.wide {
		return append(kept, pruned...)
	}
	return kept
}

// widen ends the pruning when a search has run out of moves, and reports whether it should go on.
func (r *run) widen() bool {
	a := &r.advice
	if a.wide || !slices.ContainsFunc(slices.Collect(maps.Values(a.moves)), func(s standing) bool { return s.pruned }) || r.stopped() {
		return false
	}
	a.wide = true
	return true
}

func (a *advice) summary() Guidance {
	g := Guidance{Err: a.err}
	for m, s := range a.moves {
		if s.rated {
			g.Rated++
		} else {
			g.Unknown++
		}
		if s.restored {
			g.Restored++
		} else if (s.pruned || s.forecast) && !s.tried {
			g.Pruned = append(g.Pruned, m)
		}
	}
	slices.SortFunc(g.Pruned, func(a, b target.Move) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Arg, b.Arg), cmp.Compare(a.Site, b.Site))
	})
	return g
}
