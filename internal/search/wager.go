package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

const (
	// A move is made without a trial of its own if it is expected to gain sureTimes what it loses.
	sureTimes = 2
	// longestWager bounds the moves that are measured as one.
	longestWager = 16
	// leastHope is the share of the cost that a trial must be expected to save, to come before greedy's own.
	leastHope = 0.001
	// Forecasts are means of a long tail, so a wager is held only to this share of them.
	promised = 0.5
	// doubt is the share of its expected gain that a move keeps once its rule has lost,
	// or once another move has taken its place.
	doubt = 0.3
	// A guide can be sure and wrong, so the target's order counts too: a trial of its nth rule
	// is expected to save this share of the cost over n, beyond the forecast.
	hunch = 0.02
	// A correction that saves this share of the cost shows that the guide misjudges the input.
	misjudged = 0.02
)

// gambler is the state of a greedy search whose guide gives odds.
type gambler struct {
	*planner
	guide Oddsmaker
	// amendments are the changes to the best path that have not been tried.
	amendments []amendment
	// lostAt has the best state at which each move was last tried alone.
	lostAt map[target.Move]target.Digest
	// hunches has what the first move of each rule is expected to save by its place alone.
	hunches  map[target.Move]float64
	mistaken bool
}

// amendment leaves a move out of a path, or with rivals puts it ahead of the first of them.
type amendment struct {
	move   target.Move
	rivals []target.Move
	gain   float64
}

// wager opens with the moves that the guide is sure of, all in one evaluation, and goes on with
// whichever trial is expected to save most. Greedy then tries all that is left. If the guide was
// wrong, an early move may have ruled out a better one, so plain greedy runs from the start too.
func wager(r *run, guide Oddsmaker) {
	g := &gambler{planner: newPlanner(r), guide: guide, lostAt: map[target.Move]target.Digest{}}
	for g.round() {
	}
	g.audit()
	if r.result.Stop != "" {
		return
	}
	before := r.best.cost.Objective
	g.rest().finish()
	if g.note(before); (g.mistaken || r.result.Planning.Split > 0) && len(r.best.path) > 0 && !r.stopped() {
		r.restart()
	}
}

func (g *gambler) note(before float64) {
	g.mistaken = g.mistaken || g.best.cost.Objective < (1-misjudged)*before
}

// round makes trials at the best state, and reports whether there is a new one.
func (g *gambler) round() bool {
	from := g.best
	moves := g.moves(from)
	if len(moves) == 0 && len(g.amendments) == 0 || g.stopped() {
		return false
	}
	bets := g.forecast(moves)
	for g.best.state.Hash() == from.state.Hash() {
		g.at, bets = from, slices.DeleteFunc(bets, func(b bet) bool { return g.lost[b.moves[0]] })
		next, gain := g.choose(bets)
		slices.SortStableFunc(g.amendments, func(a, b amendment) int { return cmp.Compare(b.gain, a.gain) })
		switch least := leastHope * from.cost.Objective; {
		case g.stopped():
			return false
		case len(g.amendments) > 0 && g.amendments[0].gain > max(gain, least):
			g.amend()
		case gain < least:
			return false
		default:
			g.try(next, unknowing{})
			if g.lostAt[next[0].move] = from.state.Hash(); g.best.state.Hash() != from.state.Hash() {
				g.reconsider(bets, g.best.path[len(from.path):].Moves())
			}
		}
	}
	return true
}

// forecast gives a bet of one move for each. Where the guide fails, all are unknown.
func (g *gambler) forecast(moves []target.Move) []bet {
	var odds []Odds
	if g.advice.err == nil && len(moves) > 0 {
		var err error
		if odds, err = g.guide.Odds(g.ctx, g.start.cost, g.best.state, moves); err != nil && g.ctx.Err() == nil {
			g.advice.err = err
		}
	}
	bets := make([]bet, len(moves))
	rules := map[target.Move]bool{}
	g.hunches = map[target.Move]float64{}
	for i, m := range moves {
		if !rules[ruleOf(m)] && !g.lost[m] {
			g.hunches[m] = hunch * g.best.cost.Objective / float64(len(rules)+1)
		}
		rules[ruleOf(m)] = true
		if bets[i] = (bet{moves[i : i+1], Odds{Gain: math.NaN()}}); len(odds) == len(moves) && !math.IsInf(odds[i].Mean(), 0) {
			bets[i].Odds = odds[i]
		}
		g.advice.noteOffered(m, bets[i].Mean())
	}
	return bets
}

// choose returns the moves to measure next, and what that is expected to save.
func (g *gambler) choose(bets []bet) (next sequence, gain float64) {
	// A target may imply its first move in all others, which would then all seem to gain.
	if g.result.Evals == 0 && len(bets) > 0 && !bets[0].known() {
		return sequence{{move: bets[0].moves[0]}}, math.Inf(1)
	}
	var sure []bet
	for _, b := range bets {
		if g.failing[ruleOf(b.moves[0])] {
			b.Gain *= doubt
		}
		hoped := g.hunches[b.moves[0]]
		if b.known() {
			hoped += b.Gain
		}
		if b.Safe(sureTimes) && b.Mean() > g.MinGain*g.best.cost.Objective {
			sure = append(sure, b)
		} else if hoped > gain {
			next, gain = sequence{{move: b.moves[0]}}, hoped
		}
	}
	if sure == nil {
		return next, gain
	}
	slices.SortStableFunc(sure, func(a, b bet) int { return cmp.Compare(b.Mean(), a.Mean()) })
	next = nil
	for _, b := range sure {
		if len(next) < longestWager && !next.excludes(b.moves[0]) {
			next = append(next, hope{b.moves[0], promised * b.Mean() / g.start.cost.Objective})
		}
	}
	return next, math.Inf(1)
}

// reconsider notes how the moves that were just taken may be wrong: one may lose
// unseen among the others, or they may have ruled out a better rule or argument.
func (g *gambler) reconsider(bets []bet, taken []target.Move) {
	open := map[target.Move]bool{}
	for _, m := range slices.Concat(taken, g.moves(g.best)) {
		open[ruleOf(m)] = true
	}
	bets = slices.DeleteFunc(slices.Clone(bets), func(b bet) bool { return !b.known() })
	slices.SortStableFunc(bets, byGain)
	for _, b := range bets {
		switch m := b.moves[0]; {
		case g.unproven[m] && slices.Contains(taken, m):
			g.amendments = append(g.amendments, amendment{move: m, gain: b.Loss})
		case !open[ruleOf(m)] && !g.lost[m]:
			open[ruleOf(m)], g.amendments = true, append(g.amendments, amendment{m, taken, doubt * b.Gain})
		}
	}
}

// amend tries the first amendment.
func (g *gambler) amend() {
	a, best := g.amendments[0], g.best
	g.amendments = g.amendments[1:]
	moves := best.path.Moves()
	if at := slices.IndexFunc(moves, func(m target.Move) bool { return slices.Contains(a.rivals, m) }); at >= 0 {
		moves = slices.Insert(moves, at, a.move)
	} else if at := slices.Index(moves, a.move); at >= 0 && a.rivals == nil {
		moves = slices.Delete(moves, at, at+1)
	} else {
		return
	}
	_, _ = g.reach(g.start, moves) // a failure is in the books
	if g.note(best.cost.Objective); a.rivals == nil && g.best.state.Hash() != best.state.Hash() {
		g.lost[a.move] = true
	}
}

// audit measures each state on the best path, so that every move is credited and
// recorded with its own gain. Those that save nothing are left out if that costs nothing.
func (g *gambler) audit() {
	for walked := (target.Digest{}); walked != g.best.state.Hash(); {
		best, from := g.best, g.start
		if walked = best.state.Hash(); !slices.ContainsFunc(best.path, func(s Step) bool { return g.unproven[s.Move] || s.Cost.Objective == 0 }) {
			return
		}
		var useful []target.Move
		for _, m := range best.path.Moves() {
			to, err := g.reach(from, []target.Move{m})
			if g.result.Stop != "" {
				return
			}
			// The first move may be implied in the others.
			if err != nil || len(from.path) == 0 || !(to.cost.Objective >= from.cost.Objective) || from.cost.Objective == 0 {
				useful = append(useful, m)
			}
			from = to
		}
		if g.best.state.Hash() == from.state.Hash() {
			g.best = from
		}
		if len(useful) < len(best.path) {
			if to, err := g.reach(g.start, useful); err == nil && to.cost.Objective <= g.best.cost.Objective {
				g.best = to
			}
		}
		g.note(best.cost.Objective)
	}
}

// rest returns a greedy search that knows which moves have lost.
func (g *gambler) rest() *lazy {
	rest := newLazy(g.run)
	for m, lost := range g.lost {
		if lost && g.lostAt[m] == g.best.state.Hash() {
			rest.trials[m] = trial{at: rest.taken}
		} else if lost {
			rest.trials[m] = trial{at: rest.taken - 1}
		}
	}
	for _, f := range g.result.Failures {
		rest.trials[f.Move] = trial{at: rest.taken - 1, failed: true}
	}
	return rest
}
