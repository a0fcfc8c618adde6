package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// sweep tries each of a stage's trials once, and takes those that gain. It returns why it stopped early.
func (s *stager) sweep(stage Stage) Stop {
	tried := map[target.Move]bool{}
	for {
		evals, stop := s.room(stage)
		if stop != "" {
			return stop
		}
		trials := slices.DeleteFunc(s.trials(stage, s.at), func(moves []target.Move) bool { return len(moves) == 0 || tried[moves[0]] })
		if len(trials) == 0 {
			return ""
		}
		trials = s.orderTrials(trials)
		costs := s.judge(stage, append([][]target.Move{nil}, trials...), evals)
		if costs == nil {
			return s.cutShort()
		}
		var winners []int
		for i, cost := range costs[1:] {
			if !math.IsNaN(cost) {
				s.advice.noteTried(trials[i][0])
			}
			if cost < costs[0] {
				winners = append(winners, i)
			} else if !math.IsNaN(cost) {
				tried[trials[i][0]] = true
			}
		}
		slices.SortStableFunc(winners, func(a, b int) int { return cmp.Compare(costs[1+a], costs[1+b]) })
		var ranked [][]target.Move
		for _, i := range winners {
			ranked = append(ranked, trials[i])
		}
		if ranked == nil {
			continue
		}
		// A winner that is not taken is tried again at the next state, unless it was the best.
		tried[ranked[0][0]] = true
		if stage.Method == Exact {
			s.offset = 0
			s.adopt(ranked[0], costs[1+winners[0]])
			continue
		}
		s.combine(ranked, costs[0])
	}
}

func (s *stager) trials(stage Stage, at target.State) [][]target.Move {
	ctx := s.screening
	if stage.Method.exact() {
		ctx = s.ctx
	}
	trials, err := stage.Trials(ctx, at)
	if err != nil && ctx.Err() == nil {
		s.result.Failures = append(s.result.Failures, Failure{Err: err})
	}
	return trials
}

// orderTrials puts single moves in the guide's order. The pruned ones come last,
// where they are tried only if the stage has room left, or can share an evaluation.
func (s *stager) orderTrials(trials [][]target.Move) [][]target.Move {
	if s.Guide == nil || slices.ContainsFunc(trials, func(moves []target.Move) bool { return len(moves) > 1 }) {
		return trials
	}
	moves := slices.Concat(trials...)
	kept, pruned := s.advice.sort(moves, s.rate(s.ctx, s.at, moves))
	return slices.Collect(slices.Chunk(append(kept, pruned...), 1))
}

// cutShort says why a batch gave no answer.
func (s *stager) cutShort() Stop {
	if s.screening.Err() != nil {
		return Budget
	}
	return ""
}

// judge returns the costs of trials, of which the first is empty and so stands for the state itself.
func (s *stager) judge(stage Stage, trials [][]target.Move, evals int) []float64 {
	if stage.Method == Exact {
		// The deadline must not cost all that the estimates have found.
		ctx := s.ctx
		if _, known := s.measured[s.at.Hash()]; !known {
			ctx = context.WithoutCancel(ctx)
		}
		return s.measure(ctx, trials, evals)
	}
	costs := s.screen(s.at, trials, evals)
	if costs != nil {
		s.anchor(costs[0])
		s.traceEstimates(trials[1:], costs[0], costs[1:])
	}
	return costs
}

func (s *stager) traceEstimates(trials [][]target.Move, before float64, costs []float64) {
	if s.Trace == nil {
		return
	}
	path := s.path.Moves()
	for i, cost := range costs {
		s.Trace.estimated(s.at, path, trials[i], before, cost)
	}
}

// anchor ties estimates to costs, at the first state that has both.
func (s *stager) anchor(estimate float64) {
	if !s.anchored && !math.IsInf(estimate, 0) && !math.IsNaN(estimate) {
		s.anchored, s.offset, s.estimate = true, s.estimate+s.offset-estimate, estimate
	}
}

// combine takes as many of the winners, the best first, as gain together.
func (s *stager) combine(ranked [][]target.Move, before float64) {
	taken := map[choice]bool{}
	ranked = slices.DeleteFunc(ranked, func(moves []target.Move) bool {
		rival := taken[choiceOf(moves[0])]
		taken[choiceOf(moves[0])] = true
		return rival
	})
	// An estimate that is already known costs nothing, and spares trying the rest together.
	options := [][]target.Move{ranked[0]}
	costs := s.screen(s.at, options, 0)
	if len(ranked) > 2 || costs != nil && math.IsNaN(costs[0]) {
		options = [][]target.Move{slices.Concat(ranked...), slices.Concat(ranked[:(len(ranked)+1)/2]...), ranked[0]}
		options = slices.CompactFunc(options, slices.Equal)
		if costs = s.screen(s.at, options, 2); costs != nil {
			together := len(options) - 1 // the last is the best alone, which has been traced
			s.traceEstimates(options[:together], before, costs[:together])
		}
	}
	best := -1
	for i, cost := range costs {
		if cost < before {
			best, before = i, cost
		}
	}
	if best >= 0 {
		s.adopt(options[best], before)
	}
}
