package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/target"
)

// Odds is a forecast of what a move does to the cost. Its zero value is a move with no effect.
type Odds struct {
	// Up and Down are the chances that it gains and that it loses.
	Up, Down float64
	// Gain is what a trial is expected to save, since a loss is thrown away. Loss is what is expected
	// to be thrown away. Both are in units of the objective, and NaN for a move that is not known.
	Gain, Loss float64
}

// Oddsmaker is a Guide that knows how much is at stake. The staged search then tries
// several moves as one, and shares its budget among the stages by what they promise.
type Oddsmaker interface {
	Guide
	// Odds forecasts each move at a state, in a search whose start has that cost.
	Odds(ctx context.Context, start target.Cost, state target.State, moves []target.Move) ([]Odds, error)
}

// Mean is what the move is expected to save if it is made untried.
func (o Odds) Mean() float64 { return o.Gain - o.Loss }

// Safe reports whether the move is expected to gain more than so many times what it loses.
func (o Odds) Safe(times float64) bool { return o.Gain > times*o.Loss }

func (o Odds) known() bool { return !math.IsNaN(o.Gain) }

// doubted returns the odds with only a share of the chance to gain.
func (o Odds) doubted(share float64) Odds {
	share = min(share, (1-o.Down)/max(o.Up, tiny))
	o.Up, o.Gain = o.Up*share, o.Gain*share
	return o
}

// likely is the odds of a gain that was measured in a state that has changed since.
func likely(gain float64) Odds { return Odds{Up: 0.7, Down: 0.2, Gain: 0.6 * gain, Loss: 0.15 * gain} }

const tiny = 1e-12

// plus forecasts two moves that are made together. It takes them to be
// independent, and the size of a gain or a loss to be exponentially distributed.
func (o Odds) plus(p Odds) Odds {
	sum := Odds{
		Up: o.Up*(1-p.Down) + p.Up*(1-o.Down) - o.Up*p.Up, Down: o.Down*(1-p.Up) + p.Down*(1-o.Up) - o.Down*p.Down,
		Gain: o.Gain + p.Gain, Loss: o.Loss + p.Loss,
	}
	for _, pair := range [2][2]Odds{{o, p}, {p, o}} {
		gaining, losing := pair[0], pair[1]
		if both := gaining.Up * losing.Down; both > tiny {
			gain, loss := gaining.Gain/gaining.Up, losing.Loss/losing.Down
			prevails := gain / max(gain+loss, tiny)
			cancelled := both * prevails * loss
			sum = Odds{sum.Up + both*prevails, sum.Down + both*(1-prevails), sum.Gain - cancelled, sum.Loss - cancelled}
		}
	}
	return sum
}

// bet is moves that are tried as one, and their odds.
type bet struct {
	moves []target.Move
	Odds
}

// Clash reports whether two moves must not be tried as one, since the second would undo or repeat the first.
type Clash func(a, b target.Move) bool

func (c Clash) among(ours, theirs []target.Move) bool {
	return slices.ContainsFunc(ours, func(a target.Move) bool {
		return slices.ContainsFunc(theirs, func(b target.Move) bool { return a == b || c != nil && c(a, b) })
	})
}

const (
	// largestBundle keeps recipes short, and a gain from being buried under moves that were thought harmless.
	largestBundle = 6
	// crowding is the share of its gain that a bet is taken to lose when it finds no trial of its own.
	crowding = 0.6
)

func byGain(a, b bet) int { return cmp.Compare(b.Gain, a.Gain) }

// bundle shares bets among so many trials, so that the sum of their expected gains is large.
// Moves that seldom have any effect end up together, and one that may lose much stays alone.
// It returns the trials, the best first. Bets that would only spoil them are left out.
func bundle(bets []bet, trials int, clash Clash) []bet {
	slices.SortStableFunc(bets, byGain)
	bundles := pack(bets, trials, 0, clash)
	if len(bets) > trials {
		if thrifty := pack(bets, trials, crowding*bets[trials].Gain, clash); worth(thrifty) > worth(bundles) {
			return thrifty
		}
	}
	return bundles
}

// pack puts each bet in turn where it adds most. A trial of its own costs the rent.
func pack(bets []bet, trials int, rent float64, clash Clash) (bundles []bet) {
	for _, b := range bets {
		best, most := -1, b.Gain/10
		if len(bundles) < trials {
			most = max(most, b.Gain-rent)
		}
		for i, other := range bundles {
			if added := other.plus(b.Odds).Gain - other.Gain; added > most && len(other.moves) < largestBundle && !clash.among(other.moves, b.moves) {
				best, most = i, added
			}
		}
		if best >= 0 {
			bundles[best] = bet{slices.Concat(bundles[best].moves, b.moves), bundles[best].plus(b.Odds)}
		} else if len(bundles) < trials && b.Gain > 0 {
			bundles = append(bundles, b)
		}
	}
	slices.SortStableFunc(bundles, byGain)
	return bundles
}

func worth(bets []bet) (gain float64) {
	for _, b := range bets {
		gain += b.Gain
	}
	return gain
}

// Sure picks the moves that are worth making untried: those expected to gain more than so many times
// what they lose, and to save more than least. The best come first, and none clashes with a better one.
func Sure(moves []target.Move, odds []Odds, times, least float64, clash Clash) (sure []target.Move) {
	var bets []bet
	for i, o := range odds {
		if o.Safe(times) && o.Mean() > least {
			bets = append(bets, bet{moves[i : i+1], o})
		}
	}
	slices.SortStableFunc(bets, func(a, b bet) int { return cmp.Compare(b.Mean(), a.Mean()) })
	for _, b := range bets {
		if !clash.among(sure, b.moves) {
			sure = append(sure, b.moves...)
		}
	}
	return sure
}
