package search

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/target"
)

// steering is a climb by an Oddsmaker's forecasts. At each site it shares the moves
// among the evaluations that are left, and tries the most promising bundles first.
// A bundle's move is added to the site's list, or taken out if it is there.
type steering struct {
	*climber
	moves []target.Move
	// odds holds the latest forecast of each move, and doubt what its trials have left of it.
	odds  map[target.Move]Odds
	doubt doubts
	// missed counts the seeds of a move that have not gained since one did.
	missed map[target.Move]int
	// extra holds, for each site, the gains that lost to a better one, and the undoing of moves that won in company.
	extra map[*slope][]bet
	// luck compares each kind's wins at all sites with those that were forecast.
	luck map[kind]*tally
}

type tally struct{ wins, expected float64 }

// expectedBefore is the weight of the forecasts against what a kind does in this input, in wins.
const expectedBefore = 2

// afterChange is what is left of a judged move's chance, once the site's list has changed.
const afterChange = 0.15

// hopeless is the share of the start's cost below which a trial's expected gain is not worth its time.
const hopeless = 1e-6

// steer returns nil if there are no forecasts.
func (c *climber) steer(moves []target.Move) *steering {
	s := &steering{
		climber: c, moves: moves, odds: map[target.Move]Odds{}, doubt: doubts{},
		missed: map[target.Move]int{}, extra: map[*slope][]bet{}, luck: map[kind]*tally{},
	}
	odds := c.odds(c.at, moves)
	if odds == nil {
		return nil
	}
	for i, m := range moves {
		s.odds[m], s.luck[kind{m.Name, m.Arg}] = odds[i], &tally{}
	}
	return s
}

// round tries so many bundles at each site. It reports whether there were any, and whether they could be judged.
func (s *steering) round(stage Stage, base float64, evals int) (found, judged bool) {
	var attempts []attempt
	var bets []bet
	trials := min(s.left(stage), horizon)
	for _, at := range s.slopes {
		bundles := bundle(s.betsAt(at), trials, s.Plan.Clash)
		for _, b := range bundles[:min(len(bundles), evals)] {
			if b.Gain > hopeless*s.start.cost.Objective {
				attempts, bets = append(attempts, s.attemptOf(at, b)), append(bets, b)
			}
		}
	}
	if attempts == nil {
		return false, false
	}
	if !s.judge(attempts, base, evals) {
		return true, false
	}
	best := map[*slope]int{}
	gains := make([]float64, len(attempts))
	for i, a := range attempts {
		gains[i] = a.change - a.cost
		s.learn(a, bets[i], gains[i])
		if k, rival := best[a.slope]; (gains[i] > 0 || gains[i] == 0 && len(a.list) < len(a.moves)) && (!rival || gains[i] > gains[k]) {
			best[a.slope] = i
		}
	}
	var winners []attempt
	for i, a := range attempts {
		if k, won := best[a.slope]; won && k == i {
			winners = append(winners, a)
		} else if gains[i] > 0 && a.added != nil && !s.Plan.Clash.among(a.added, attempts[k].added) {
			s.extra[a.slope] = append(s.extra[a.slope], bet{a.added, likely(gains[i])})
		}
	}
	if winners == nil {
		return true, true
	}
	slices.SortStableFunc(winners, func(a, b attempt) int { return cmp.Compare(a.cost-a.change, b.cost-b.change) })
	s.take(winners)
	for i, a := range attempts {
		if k, won := best[a.slope]; won && k == i && slices.Equal(a.moves, a.list) {
			s.suspect(a, gains[i])
		}
	}
	s.refresh()
	return true, true
}

func (s *steering) betsAt(at *slope) []bet {
	bets := slices.Clone(s.extra[at])
	for _, k := range at.kinds[1:] { // the first is dropping
		m, luck := target.Move{Name: k.name, Site: at.site, Arg: k.arg}, s.luck[k]
		if k.arg == anySeed || !at.fresh[k] && !slices.Contains(at.moves, m) {
			share := s.doubt.of(m) * (luck.wins + expectedBefore) / (luck.expected + expectedBefore)
			bets = appendBets(bets, m, s.odds[m].doubted(share), s.missed[m])
		}
	}
	return bets
}

func (s *steering) attemptOf(at *slope, b bet) attempt {
	a := attempt{slope: at, list: slices.Clone(at.moves)}
	undoes := false
	for _, m := range b.moves {
		if m.Arg == anySeed {
			m.Arg = strconv.Itoa(1 + s.random.IntN(seedRange))
		}
		if i := slices.Index(a.list, m); i >= 0 {
			a.list, undoes = slices.Delete(a.list, i, i+1), true
		} else {
			a.list, a.added = append(a.list, m), append(a.added, m)
		}
	}
	if undoes {
		a.added = nil
	}
	return a
}

// learn lowers the odds of what was tried, and shares the credit for a win by the moves' chances.
func (s *steering) learn(a attempt, b bet, gain float64) {
	s.extra[a.slope] = slices.DeleteFunc(s.extra[a.slope], func(e bet) bool { return slices.Contains(b.moves, e.moves[0]) })
	chances := tiny
	for _, m := range b.moves {
		chances += s.odds[m].Up * s.doubt.of(m)
	}
	for _, m := range b.moves {
		s.advice.noteTried(m)
		k, up := kind{m.Name, m.Arg}, s.odds[m].Up*s.doubt.of(m)
		if luck := s.luck[k]; luck != nil && a.added != nil {
			if luck.expected += up * min(b.Up/chances, 1); gain > 0 {
				luck.wins += up / chances
			}
		}
		switch {
		case m.Arg == anySeed:
			s.missed[m]++
		case len(b.moves) > 1 && gain < 0:
			s.doubt[m] = s.doubt.of(m) * afterCompany
		default:
			s.doubt[m], a.fresh[k] = s.doubt.of(m)*afterChange, true
		}
	}
}

// suspect bets against each move that has won in company, since the others may have hidden its loss.
func (s *steering) suspect(a attempt, gain float64) {
	if len(a.added) < 2 {
		return
	}
	for _, m := range a.added {
		o := s.odds[target.Move{Name: m.Name, Site: m.Site, Arg: kindOf(m).arg}]
		hidden := min(o.Loss/max(o.Down, tiny), gain) / 2
		s.extra[a.slope] = append(s.extra[a.slope], bet{[]target.Move{m}, Odds{o.Down / 2, 0.5, hidden * o.Down / 2, gain / float64(len(a.added))}})
	}
}

// refresh forecasts again, with the moves that have been made. One that is no longer known keeps its odds.
func (s *steering) refresh() {
	state, _ := s.after(s.base, s.all())
	odds, err := s.Guide.(Oddsmaker).Odds(s.screening, s.start.cost, state, s.moves)
	if err != nil || len(odds) != len(s.moves) {
		return
	}
	for i, o := range odds {
		if o.known() {
			s.odds[s.moves[i]] = o
		}
	}
}
