package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// World predicts what moves would do, and measures nothing.
type World interface {
	// Imagine starts from a state that has been measured. Gains are shares of the cost of start.
	Imagine(ctx context.Context, start, state target.State) (Imagined, error)
}

// Imagined is a state of a World. It never changes.
type Imagined interface {
	// Gain is the share of the cost that a move is expected to save. It is NaN
	// for a move that the World does not know, or takes to be illegal here.
	Gain(target.Move) float64
	// After needs a move that has a Gain.
	After(target.Move) Imagined
}

// hope is a move and the share of the cost that it is expected to save.
type hope struct {
	move target.Move
	gain float64
}

type sequence []hope

func (s sequence) gain() (total float64) {
	for _, h := range s {
		total += h.gain
	}
	return total
}

func (s sequence) moves() []target.Move {
	moves := make([]target.Move, len(s))
	for i, h := range s {
		moves[i] = h.move
	}
	return moves
}

// excludes reports whether the sequence has acted where a move of the same rule would.
func (s sequence) excludes(m target.Move) bool {
	return slices.ContainsFunc(s, func(h hope) bool {
		return h.move.Name == m.Name && (h.move.Site == m.Site || h.move.Site == "" || m.Site == "")
	})
}

// permutes reports whether two sequences of one length have the same moves.
func (s sequence) permutes(other sequence) bool {
	moves := other.moves()
	return !slices.ContainsFunc(s, func(h hope) bool { return !slices.Contains(moves, h.move) })
}

// lookAhead is a beam search in imagination. It returns the sequence of at most
// depth moves that is expected to gain most, each of them more than least.
// expect corrects the World's gain for a move.
func lookAhead(ctx context.Context, root Imagined, moves []target.Move, depth int, least float64, expect func(target.Move, float64) float64) (best sequence) {
	type branch struct {
		sequence
		// before is the state before the last move, so that only the branches that are kept cost a step.
		before Imagined
	}
	level := []branch{{before: root}}
	for ; depth > 0 && len(level) > 0 && ctx.Err() == nil; depth-- {
		var next []branch
		for _, b := range level {
			state := b.before
			if n := len(b.sequence); n > 0 {
				state = state.After(b.sequence[n-1].move)
			}
			for _, m := range moves {
				if gain := expect(m, state.Gain(m)); gain > least && !math.IsInf(gain, 0) && !b.excludes(m) {
					next = append(next, branch{append(slices.Clip(b.sequence), hope{m, gain}), state})
				}
			}
		}
		// Rounding must not decide between orders of the same moves: the first has the best move first.
		slices.SortStableFunc(next, func(a, b branch) int { return cmp.Compare(float32(b.gain()), float32(a.gain())) })
		level = nil
		for _, b := range next {
			if len(level) < beamWidth && !slices.ContainsFunc(level, func(kept branch) bool { return kept.permutes(b.sequence) }) {
				level = append(level, b)
			}
		}
		// In a near tie the shorter sequence wins: one move everywhere, and not one at each site.
		if len(level) > 0 && level[0].gain() > best.gain()+least {
			best = level[0].sequence
		}
	}
	return best
}
