package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// horizon bounds the evaluations that are planned for, since planning takes their square.
const horizon = 48

// odds asks an Oddsmaker, and returns nil if there is none or it fails. A move that
// it does not know gets the mean odds of its kind, or failing that of all.
func (s *stager) odds(state target.State, moves []target.Move) []Odds {
	maker, able := s.Guide.(Oddsmaker)
	if !able || s.advice.err != nil {
		return nil
	}
	odds, err := maker.Odds(s.ctx, s.start.cost, state, moves)
	if err != nil || len(odds) != len(moves) {
		if s.ctx.Err() == nil {
			s.advice.err = err
		}
		return nil
	}
	byKind := map[kind][]Odds{}
	var all []Odds
	for i, o := range odds {
		if s.advice.noteForecast(moves[i], o); o.known() {
			byKind[kindOf(moves[i])], all = append(byKind[kindOf(moves[i])], o), append(all, o)
		}
	}
	usual := meanOdds(all, Odds{Up: 0.1, Down: 0.1, Gain: 1, Loss: 1})
	for i, o := range odds {
		if !o.known() {
			odds[i] = meanOdds(byKind[kindOf(moves[i])], usual)
		}
	}
	return append([]Odds{}, odds...)
}

func meanOdds(all []Odds, otherwise Odds) (mean Odds) {
	if len(all) == 0 {
		return otherwise
	}
	for _, o := range all {
		n := float64(len(all))
		mean = Odds{mean.Up + o.Up/n, mean.Down + o.Down/n, mean.Gain + o.Gain/n, mean.Loss + o.Loss/n}
	}
	return mean
}

// left estimates the evaluations until a stage must end.
func (s *stager) left(stage Stage) int {
	stage.Depth = math.MaxInt16
	evals, _ := s.room(stage)
	return evals
}

// price is what one more evaluation is expected to save in the Climb stage,
// which gets all that the stages before it leave. They stop when they promise less.
func (s *stager) price() float64 {
	i := slices.IndexFunc(s.Plan.Stages, func(stage Stage) bool { return stage.Method == Climb })
	if i < 0 {
		return 0
	}
	if s.prospects == nil {
		moves := slices.Concat(s.trials(s.Plan.Stages[i], s.at)...)
		s.prospects = [][]bet{}
		for k, o := range s.odds(s.at, moves) {
			if k == 0 || moves[k].Site != moves[k-1].Site {
				s.prospects = append(s.prospects, nil)
			}
			at := &s.prospects[len(s.prospects)-1]
			*at = appendBets(*at, moves[k], o, 0)
		}
	}
	left := s.left(s.Plan.Stages[i])
	more := min(left, horizon) + 1
	fewer, saved := max(more-3, 0), 0.0
	for _, bets := range s.prospects {
		saved += worth(bundle(bets, more, s.Plan.Clash)) - worth(bundle(bets, fewer, s.Plan.Clash))
	}
	return max(saved, 0) / float64(more-fewer) * float64(more) / float64(left+1)
}

// So many seeds of one move are planned for, and each that misses lowers the next one's chance at this rate.
const (
	draws   = 6
	redrawn = 0.5
)

// appendBets adds a move, or if it takes a seed, several that promise less and less after so many have missed.
func appendBets(bets []bet, m target.Move, o Odds, missed int) []bet {
	if m.Arg != anySeed {
		return append(bets, bet{[]target.Move{m}, o})
	}
	for draw := range draws {
		bets = append(bets, bet{[]target.Move{m}, o.doubted(1 / (1 + float64(missed+draw)*redrawn))})
	}
	return bets
}

// What is left of a move's chance to gain once it has been judged, and once it has lost together with others.
const (
	afterVerdict = 0.05
	afterCompany = 0.3
)

// doubts holds the share of each move's chance that its trials have left.
type doubts map[target.Move]float64

func (d doubts) of(m target.Move) float64 { return cmp.Or(d[m], 1) }

// note takes a trial's change in cost. One that changed nothing has judged all its moves.
func (d doubts) note(moves []target.Move, change float64) {
	for _, m := range moves {
		if len(moves) > 1 && change > 0 {
			d[m] = d.of(m) * afterCompany
		} else {
			d[m] = d.of(m) * afterVerdict
		}
	}
}

// bundled searches moves that each need an evaluation, by trying several as one.
func (s *stager) bundled(stage Stage) Stop {
	doubt := doubts{}
	var carried []bet
	for {
		evals, stop := s.room(stage)
		if stop != "" {
			return stop
		}
		moves := slices.Concat(s.trials(stage, s.at)...)
		odds := s.odds(s.at, moves)
		if odds == nil {
			return s.sweep(stage)
		}
		bets := slices.Clone(carried)
		for i, m := range moves {
			if share := doubt.of(m) * doubt.of(target.Move{Name: m.Name}); share > afterVerdict {
				bets = append(bets, bet{moves[i : i+1], odds[i].doubted(share)})
			}
		}
		chosen := s.worthwhile(bets, min(s.left(stage), horizon))
		if chosen = chosen[:min(len(chosen), evals)]; len(chosen) == 0 {
			return ""
		}
		before, verdicts := s.verdicts(stage, chosen, evals)
		if len(verdicts) == 0 {
			return s.cutShort()
		}
		for _, v := range verdicts {
			doubt.note(v.moves, -v.Gain)
			carried = slices.DeleteFunc(carried, func(b bet) bool { return s.Plan.Clash.among(b.moves, v.moves) })
		}
		if best := verdicts[0]; best.Gain > 0 {
			s.adopt(best.moves, before-best.Gain)
			if len(best.moves) == 1 { // whose other arguments, and its undoing, have lost to it
				doubt[target.Move{Name: best.moves[0].Name}] = afterCompany
			}
			for _, v := range verdicts[1:] {
				if v.Gain > 0 && !s.Plan.Clash.among(best.moves, v.moves) {
					carried = append(carried, bet{v.moves, likely(v.Gain)})
				}
			}
		}
	}
}

// worthwhile bundles bets into the number of trials, up to a limit, that promises most beyond their price.
func (s *stager) worthwhile(bets []bet, limit int) (chosen []bet) {
	price, most := s.price(), 0.0
	for trials := 1; trials <= min(limit, len(bets)); trials++ {
		bundles := bundle(bets, trials, s.Plan.Clash)
		if profit := worth(bundles) - price*float64(len(bundles)); profit > most {
			chosen, most = bundles, profit
		}
	}
	return chosen
}

// verdicts screens bets. It returns the state's own estimate, and those that were
// judged, the best first, each with what it saved as its Gain.
func (s *stager) verdicts(stage Stage, bets []bet, evals int) (before float64, judged []bet) {
	trials := [][]target.Move{nil}
	for _, b := range bets {
		trials = append(trials, b.moves)
	}
	costs := s.judge(stage, trials, evals)
	if costs == nil || math.IsNaN(costs[0]) || math.IsInf(costs[0], 0) {
		return 0, nil
	}
	for i, b := range bets {
		if cost := costs[1+i]; !math.IsNaN(cost) {
			judged = append(judged, bet{b.moves, Odds{Gain: costs[0] - cost}})
			for _, m := range b.moves {
				s.advice.noteTried(m)
			}
		}
	}
	slices.SortStableFunc(judged, byGain)
	return costs[0], judged
}

// firstShare is a guess of how many moves share an evaluation, until one has shown it.
const firstShare = 6

// weighed searches moves that can share an evaluation. Taking the winners costs
// one too, so it goes on from the same state for as long as trials promise their price.
func (s *stager) weighed(stage Stage) Stop {
	tried, sharing := map[target.Move]bool{}, firstShare
	isTried := func(b bet) bool { return tried[b.moves[0]] }
	for {
		if _, stop := s.room(stage); stop != "" {
			return stop
		}
		moves := slices.Concat(s.trials(stage, s.at)...)
		odds := s.odds(s.at, moves)
		if odds == nil {
			return s.sweep(stage)
		}
		var bets, winners []bet
		for i := range moves {
			bets = append(bets, bet{moves[i : i+1], odds[i]})
		}
		slices.SortStableFunc(bets, byGain)
		var before float64
		for bets = slices.DeleteFunc(bets, isTried); len(bets) > 0; bets = slices.DeleteFunc(bets, isTried) {
			evals, _ := s.room(stage)
			price := s.price()
			if winners == nil {
				price *= 1.5 // for the evaluation that takes them
			}
			for evals > 0 && worth(bets[min((evals-1)*sharing, len(bets)):min(evals*sharing, len(bets))]) <= price {
				evals--
			}
			if evals == 0 {
				break
			}
			var judged []bet
			if before, judged = s.verdicts(stage, bets, evals); judged == nil {
				return s.cutShort()
			}
			for _, v := range judged {
				if tried[v.moves[0]] = true; v.Gain > 0 {
					winners = append(winners, v)
				}
			}
			// Those that are left are mostly those that could not share.
			sharing = max(min(len(judged)/evals/2, firstShare), 1)
		}
		if winners == nil {
			return ""
		}
		s.takeWinners(winners, bets, before)
	}
}

// untriedSafety is how many times its expected loss a move must promise, to be taken with the winners untried.
const untriedSafety = 2

// takeWinners takes them all, with the sure ones among the untried bets, unless that does worse than the best alone.
func (s *stager) takeWinners(winners, untried []bet, before float64) {
	slices.SortStableFunc(winners, byGain)
	var ranked [][]target.Move
	var all []target.Move
	for _, b := range winners {
		if !s.Plan.Clash.among(all, b.moves) {
			ranked, all = append(ranked, b.moves), append(all, b.moves...)
		}
	}
	for _, b := range untried {
		if b.Safe(untriedSafety) && !s.Plan.Clash.among(all, b.moves) {
			all = append(all, b.moves...)
		}
	}
	if costs := s.screen(s.at, [][]target.Move{all}, 1); costs != nil && costs[0] <= before-winners[0].Gain {
		s.adopt(all, costs[0])
	} else if costs != nil {
		s.combine(ranked[:(len(ranked)+1)/2], before)
	}
}

// assume builds the state with the sure moves of an Exact stage already made, which spares building it without them.
func (s *stager) assume(stage Stage) Stop {
	moves := slices.Concat(s.trials(stage, s.at)...)
	sure := Sure(moves, s.odds(s.at, moves), 1, 0, s.Plan.Clash)
	if _, stop := s.room(stage); sure != nil && stop != Interrupted {
		if cost := s.measure(context.WithoutCancel(s.ctx), [][]target.Move{sure}, 1)[0]; cost < s.start.cost.Objective {
			s.offset = 0
			s.adopt(sure, cost)
		}
	}
	stage.Method = Exact
	return s.sweep(stage)
}
