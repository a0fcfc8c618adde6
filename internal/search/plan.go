package search

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/target"
)

// Planned is the name of the search that looks ahead in Options.World.
const Planned = "plan"

const (
	// longestSequence bounds the moves that are measured as one.
	longestSequence = 8
	// A sequence that saves less than this share of what was expected is split.
	keptPromise = 0.5
)

// Planning says what the planned search did.
type Planning struct {
	// Sequences counts those of several moves that were measured, and Split those among them that disappointed.
	Sequences, Split int
}

// planner is the state of a planned search.
type planner struct {
	*run
	// at is where moves are tried. It lags behind the best state while a sequence is being split.
	at node
	// costs holds what has been measured. A state that was ruled out has no Objective.
	costs map[target.Digest]target.Cost
	// lost holds the moves that did not gain alone, and unproven those that were taken in a sequence.
	lost, unproven map[target.Move]bool
	// failing holds each rule and argument whose last move alone did not gain.
	failing map[target.Move]bool
	// surprises holds, for each rule and argument, what its moves saved alone beyond the World's gain.
	surprises map[target.Move][]float64
	// streak counts the moves without a forecast that were taken since one of them failed to gain.
	streak int
}

func newPlanner(r *run) *planner {
	return &planner{
		run: r, costs: map[target.Digest]target.Cost{r.start.state.Hash(): r.start.cost},
		lost: map[target.Move]bool{}, unproven: map[target.Move]bool{},
		failing: map[target.Move]bool{}, surprises: map[target.Move][]float64{},
	}
}

// planned measures the sequences that the World expects most of, and when there
// is none, the other moves one by one. What is left of the budget makes up for
// the World's mistakes, so a search that no limit ends is never worse than greedy.
func planned(r *run) {
	p := newPlanner(r)
	for improved := true; improved; {
		improved = p.advance(false) || p.dropOne() || p.advance(true)
	}
	if len(r.best.path) > 0 && !r.stopped() {
		r.restart()
	}
}

// advance tries moves at the best state, and reports whether there is a new one.
// Only if thorough does it try those of failing rules.
func (p *planner) advance(thorough bool) bool {
	p.at = p.best
	from, moves := p.best.state.Hash(), p.moves(p.best)
	if len(moves) == 0 || p.stopped() {
		return false
	}
	imagined := p.imagine(moves)
	for p.best.state.Hash() == from {
		moves = slices.DeleteFunc(moves, func(m target.Move) bool { return p.lost[m] || p.failing[ruleOf(m)] && !thorough })
		if len(moves) == 0 || p.stopped() {
			return false
		}
		p.try(p.choose(imagined, moves), imagined)
	}
	return true
}

// unknowing stands in for a World that has failed.
type unknowing struct{}

func (unknowing) Gain(target.Move) float64     { return math.NaN() }
func (u unknowing) After(target.Move) Imagined { return u }

func (p *planner) imagine(moves []target.Move) Imagined {
	var imagined Imagined = unknowing{}
	if p.advice.err == nil {
		if state, err := p.World.Imagine(p.ctx, p.start.state, p.at.state); err == nil {
			imagined = state
		} else if p.ctx.Err() == nil {
			p.advice.err = err
		}
	}
	for _, m := range moves {
		p.advice.noteOffered(m, imagined.Gain(m))
	}
	return imagined
}

// choose returns the moves to measure next, at least one.
func (p *planner) choose(imagined Imagined, moves []target.Move) sequence {
	unknown := func(m target.Move) bool { return math.IsNaN(imagined.Gain(m)) }
	least := p.MinGain * p.at.cost.Objective / p.start.cost.Objective
	// A target may imply its first move in all others, which would then all seem to gain.
	if p.result.Evals == 0 && unknown(moves[0]) {
		return sequence{{moves[0], least}}
	}
	if best := lookAhead(p.ctx, imagined, moves, longestSequence, least, p.expect); best != nil {
		return best
	}
	// The target's order has the moves that could save most first.
	first := slices.IndexFunc(moves, func(m target.Move) bool { return !(p.expect(m, imagined.Gain(m)) < -least) })
	next := sequence{{moves[max(first, 0)], least}}
	// While the rules that the World does not know keep gaining, more of them are tried at once.
	for _, m := range moves {
		sameRule := func(h hope) bool { return h.move.Name == m.Name }
		if len(next) < min(p.streak, longestSequence) && unknown(next[0].move) && unknown(m) && !slices.ContainsFunc(next, sameRule) {
			next = append(next, hope{m, least})
		}
	}
	return next
}

func ruleOf(m target.Move) target.Move { return target.Move{Name: m.Name, Arg: m.Arg} }

// expect adds a rule's mean surprise to the World's gain, which counts as one surprise of zero.
func (p *planner) expect(m target.Move, gain float64) float64 {
	surprises := p.surprises[ruleOf(m)]
	for _, surprise := range surprises {
		gain += surprise / float64(len(surprises)+1)
	}
	return gain
}

// try measures the end of a sequence, and takes it, drops it or tries its halves.
func (p *planner) try(planned sequence, imagined Imagined) {
	to, err := p.reach(p.at, planned.moves())
	if p.result.Stop != "" {
		return
	}
	applied := to.path[len(p.at.path):].Moves()
	if !slices.Contains(applied, planned[0].move) {
		p.lost[planned[0].move] = true
	}
	planned = slices.DeleteFunc(slices.Clone(planned), func(h hope) bool { return !slices.Contains(applied, h.move) })
	gains := err == nil && p.gains(p.at.cost.Objective, to.cost.Objective)
	saved := (p.at.cost.Objective - to.cost.Objective) / p.start.cost.Objective
	if len(planned) > 0 && math.IsNaN(imagined.Gain(planned[0].move)) {
		if p.streak += len(planned); !gains {
			p.streak = 0
		}
	}
	switch len(planned) {
	case 0:
	case 1:
		m := planned[0].move
		// What a rule saved everywhere is no promise for a site that it has left.
		if surprise := saved - imagined.Gain(m); err == nil && (surprise < 0 || surprise > 0 && m.Site != "") {
			p.surprises[ruleOf(m)] = append(p.surprises[ruleOf(m)], surprise)
		}
		if p.lost[m], p.failing[ruleOf(m)], p.unproven[m] = !gains, !gains, false; gains {
			p.at = to
		}
	default:
		p.result.Planning.Sequences++
		for _, m := range applied {
			p.unproven[m] = true
		}
		if gains && saved >= keptPromise*planned.gain() {
			p.at = to
			return
		}
		// If the first half is taken, the second ends where the whole did, and costs no measurement.
		p.result.Planning.Split++
		p.try(planned[:len(planned)/2], imagined)
		p.try(planned[len(planned)/2:], imagined)
	}
}

// dropOne looks on the best path for a move whose loss a sequence has hidden, and
// reports whether leaving it out gave a new best.
func (p *planner) dropOne() bool {
	best := p.best
	for i, step := range slices.Backward(best.path) {
		if !p.unproven[step.Move] || p.stopped() {
			continue
		}
		p.unproven[step.Move] = false
		_, _ = p.reach(p.start, slices.Delete(best.path.Moves(), i, i+1)) // a failure is in the books
		if p.best.state.Hash() != best.state.Hash() {
			p.lost[step.Move] = true
			return true
		}
	}
	return false
}

var errKnownToFail = errors.New("the state was ruled out before")

// reach applies those of the moves that apply, and measures the last state alone.
// The steps before it have no cost.
func (p *planner) reach(from node, moves []target.Move) (to node, err error) {
	to = node{state: from.state, path: slices.Clip(from.path)}
	if p.stopped() {
		return to, target.ErrNotApplicable
	}
	began := time.Now()
	defer func() { p.busy += time.Since(began) }()
	for _, m := range moves {
		next, err := to.state.Apply(p.ctx, m)
		switch {
		case p.stopped():
			return to, target.ErrNotApplicable
		case err == nil && next.Hash() != to.state.Hash():
			to.state, to.path = next, append(to.path, Step{m, p.costs[next.Hash()]})
		case err != nil && !errors.Is(err, target.ErrNotApplicable):
			p.lost[m], p.result.Failures = true, append(p.result.Failures, Failure{m, err})
		}
	}
	applied := to.path[len(from.path):].Moves()
	if len(applied) == 0 {
		return to, target.ErrNotApplicable
	}
	for _, m := range applied {
		p.advice.noteTried(m)
	}
	var known bool
	if to.cost, known = p.costs[to.state.Hash()]; !known {
		if to.cost, err = to.state.Cost(p.ctx); err != nil && p.stopped() {
			return to, err
		}
		p.result.Evals++
		p.costs[to.state.Hash()], to.path[len(to.path)-1].Cost = to.cost, to.cost
		p.Trace.measured(from, applied, to, err)
		defer p.report()
	} else if to.cost.Objective == 0 {
		err = errKnownToFail
	} else if len(applied) == 1 { // the state is known, but not yet what this move saves
		p.Trace.measured(from, applied, to, nil)
	}
	if err == nil {
		p.consider(to)
	} else if len(applied) == 1 {
		p.result.Failures = append(p.result.Failures, Failure{applied[0], err})
	}
	return to, err
}

// restart runs greedy from the start, since an early move may have ruled out a better one.
func (r *run) restart() {
	again, before := *r, r.result.Evals
	again.best, again.result, again.busy, again.Evals = r.start, Result{}, 0, max(r.Evals-before, 0)
	again.Guide, again.Progress = nil, func(p Point) {
		r.result.Evals = before + p.Evals
		r.report()
	}
	greedy(&again)
	r.result.Failures, r.result.Stop = append(r.result.Failures, again.result.Failures...), again.result.Stop
	r.consider(again.best)
}
