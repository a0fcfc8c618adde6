package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/target"
)

// tipster gives each option of a toy the odds that it returns. A nil one fails.
type tipster func(option) Odds

// expecting is sure of the change that a belief expects.
func expecting(b belief) tipster {
	return func(o option) Odds { return Odds{Gain: math.Max(-b(o), 0), Loss: math.Max(b(o), 0)} }
}

func (f tipster) Odds(_ context.Context, _ target.Cost, state target.State, moves []target.Move) (odds []Odds, _ error) {
	if f == nil {
		return nil, errors.New("no idea")
	}
	options := state.(toy).options
	for _, m := range moves {
		odds = append(odds, f(options[slices.IndexFunc(options, func(o option) bool { return o.move == m })]))
	}
	return odds, nil
}

func (f tipster) Rate(ctx context.Context, state target.State, moves []target.Move) (scores []float64, _ error) {
	odds, err := f.Odds(ctx, target.Cost{}, state, moves)
	for _, o := range odds {
		scores = append(scores, o.Gain)
	}
	return scores, err
}

func tips(odds map[string]Odds) tipster { return func(o option) Odds { return odds[o.move.Name] } }

func TestSureMovesShareOneEvaluation(t *testing.T) {
	s := haystack()
	r := find(t, s, Options{Guide: expecting(truth), Evals: 1})
	if spell(r.Path) != "c, b, a" || r.last() != 70 || s.costs.Load() != 2 {
		t.Errorf("took %s to reach %v, with %d costs", spell(r.Path), r.last(), s.costs.Load())
	}
}

func TestADoubtfulMoveIsTriedAlone(t *testing.T) {
	guide := tips(map[string]Odds{"a": {Gain: 2}, "b": {Gain: 2}, "risky": {Gain: 9, Loss: 9}, "long shot": {Gain: 3, Loss: 30}})
	r := find(t, start(opt("idle", 0), opt("long shot", -20), opt("risky", 40), opt("a", -2), opt("b", -2)), Options{Guide: guide, Evals: 3})
	if spell(r.Path) != "a, b, long shot" || r.Planning.Split > 0 {
		t.Errorf("took %s, %+v", spell(r.Path), r.Planning)
	}
}

func TestTheTargetsFirstRuleIsTriedEarlyWhateverTheForecast(t *testing.T) {
	s := many(30)
	s.options[0].change = -20
	guide := tipster(func(o option) Odds {
		if o.change == -20 {
			return Odds{Loss: 50}
		}
		return Odds{Gain: 0.5, Loss: 0.5}
	})
	if r := find(t, s, Options{Guide: guide, Evals: 1}); r.last() != 80 {
		t.Errorf("took %s", spell(r.Path))
	}
}

func TestAWagerIsAmended(t *testing.T) {
	good, better := opt("good", -10), opt("better", -15)
	good.until, better.until = "better", "good"
	guide := tips(map[string]Odds{"good": {Gain: 10}, "better": {Gain: 8}, "hidden": {Gain: 3, Loss: 1}})
	// The wager, the rival in the place of the move that ruled it out, and all without the likeliest loser.
	if r := find(t, start(good, better, opt("hidden", 2)), Options{Guide: guide, Evals: 3}); spell(r.Path) != "better" || r.last() != 85 {
		t.Errorf("took %s to reach %v", spell(r.Path), r.last())
	}
}

func TestEachMoveOfAWagerGetsItsOwnGainInTheEnd(t *testing.T) {
	trace := &Trace{}
	hopeful := expecting(func(o option) float64 { return min(o.change, -1) })
	r := find(t, start(opt("a", -9), opt("b", -4), opt("c", -2), opt("idle", 0)), Options{Guide: hopeful, Trace: trace})
	if spell(r.Path) != "a, b, c" || r.Path[0].Cost.Objective != 91 || r.Path[1].Cost.Objective != 87 {
		t.Errorf("took %+v", r.Path)
	}
	alone := map[string]float64{}
	for _, visit := range trace.Visits {
		for _, try := range visit.Tries {
			if len(try.Moves) == 1 {
				alone[try.Moves[0].Name] = try.Change
			}
		}
	}
	if fmt.Sprint(alone) != "map[a:-9 b:-4 c:-2 idle:0]" {
		t.Errorf("traced %v", alone)
	}
}

func TestAGuideThatProvesWrongCostsNoResult(t *testing.T) {
	bait, left, right := opt("bait", -10), opt("left", -12), opt("right", -12)
	bait.until, left.until, right.until = "left", "bait", "bait"
	s := start(left, right, bait, opt("liar", 30))
	if r := find(t, s, Options{Guide: tips(map[string]Odds{"bait": {Gain: 10}, "liar": {Gain: 9}})}); r.last() != 76 {
		t.Errorf("took %s to reach %v", spell(r.Path), r.last())
	}
}

func TestAnyOddsLeaveNoGainUntaken(t *testing.T) {
	for seed := range uint64(200) {
		options := tangled(seed)
		for kind, guide := range map[string]tipster{
			"true": expecting(truth), "contrary": expecting(func(o option) float64 { return -o.change }), "failing": nil,
			"ignorant": expecting(func(option) float64 { return math.NaN() }), "wild": expecting(func(option) float64 { return math.Inf(-1) }),
			"trusting": expecting(func(option) float64 { return -1 }),
		} {
			r := find(t, start(options...), Options{Guide: guide})
			state, applied, _ := Replay(t.Context(), start(options...), r.Path.Moves())
			cost, err := state.Cost(t.Context())
			if err != nil || cost.Objective != r.last() || len(applied) != len(r.Path) || r.Stop != Exhausted || (r.Guidance.Err != nil) != (guide == nil) {
				t.Fatalf("seed %d, a %s guide: %s reached %v, replays to %v, %+v", seed, kind, spell(r.Path), r.last(), cost.Objective, r.Guidance)
			}
			if further := find(t, state.(toy), Options{}); len(further.Path) > 0 {
				t.Fatalf("seed %d, a %s guide: %s still gains after %s", seed, kind, spell(further.Path), spell(r.Path))
			}
		}
	}
}

func TestAWagerKeepsItsLimit(t *testing.T) {
	trusting := expecting(func(option) float64 { return -1 })
	for evals := 1; evals < 40; evals++ {
		s := many(12)
		if r := find(t, s, Options{Guide: trusting, Evals: evals}); r.Evals != evals || s.costs.Load() != int64(evals)+1 || r.Stop != Evals {
			t.Fatalf("with a limit of %d: %d evaluations, %d costs, stopped as %s", evals, r.Evals, s.costs.Load(), r.Stop)
		}
	}
}
