package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/target"
)

// belief is a World of a toy, which expects each option's change to be what it returns.
type belief func(option) float64

func truth(o option) float64 { return o.change }

func (b belief) Imagine(_ context.Context, _, state target.State) (Imagined, error) {
	if b == nil {
		return nil, errors.New("no idea")
	}
	return fancy{state.(toy), b}, nil
}

type fancy struct {
	toy
	belief belief
}

func (f fancy) Gain(m target.Move) float64 {
	if i := slices.IndexFunc(f.options, func(o option) bool { return o.move == m && f.legal(o) }); i >= 0 {
		return -f.belief(f.options[i]) / 100
	}
	return math.NaN()
}

func (f fancy) After(m target.Move) Imagined {
	i := slices.IndexFunc(f.options, func(o option) bool { return o.move == m })
	return fancy{toy{f.game, append(slices.Clone(f.taken), i)}, f.belief}
}

func plan(t *testing.T, s toy, b belief, evals int) *Result {
	t.Helper()
	return find(t, s, Options{Algorithm: Planned, World: b, Evals: evals})
}

func TestAPlanMeasuresOnlyTheEndsOfItsSequences(t *testing.T) {
	s := many(48)
	r := plan(t, s, truth, 2)
	if r.last() != 84 || s.costs.Load() != 3 || r.Stop != Evals || r.Planning != (Planning{Sequences: 2}) {
		t.Errorf("reached %v with %d costs, stopped as %s, %+v", r.last(), s.costs.Load(), r.Stop, r.Planning)
	}
}

func TestAPlanLooksPastTheBestFirstMove(t *testing.T) {
	bait, left, right := opt("bait", -10), opt("part", -8), opt("part", -7)
	left.move.Site, right.move.Site = "left", "right"
	bait.until, left.until, right.until = "part", "bait", "bait"
	if r := plan(t, start(bait, left, right), truth, 1); spell(r.Path) != "part at left, part at right" {
		t.Errorf("took %s", spell(r.Path))
	}
}

func TestADisappointingSequenceIsSplit(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		liar := opt("liar", 30)
		liar.costly = crashes
		hopeful := func(o option) float64 { return min(o.change, -1) }
		// The whole, its first half, and the first of the second half. The rest is known by then.
		r := plan(t, start(opt("a", -9), opt("b", -8), opt("c", -7), liar), hopeful, 3)
		if spell(r.Path) != "a, b, c" || r.last() != 76 {
			t.Errorf("took %s to reach %v", spell(r.Path), r.last())
		}
		r = plan(t, start(opt("a", -9), liar), hopeful, 0)
		if blamed := len(r.Failures) > 0 && r.Failures[0].Move == liar.move; blamed != crashes {
			t.Errorf("failures: %v", r.Failures)
		}
	}
}

func TestALossThatASequenceHidIsDropped(t *testing.T) {
	r := plan(t, start(opt("big", -20), opt("hidden", 3)), func(o option) float64 { return min(o.change, -1) }, 2)
	if spell(r.Path) != "big" || r.last() != 80 {
		t.Errorf("took %s to reach %v", spell(r.Path), r.last())
	}
}

func TestASurpriseCorrectsTheRulesOtherSites(t *testing.T) {
	options := []option{opt("known", 0), opt("idle", 0), opt("other", 0)}
	for i := range 6 {
		options = append(options, option{move: target.Move{Name: "rule", Site: fmt.Sprint(i)}, change: -4})
	}
	// Three moves that do nothing, one site alone, and then the other five together.
	if r := plan(t, start(options...), func(option) float64 { return 0 }, 5); r.last() != 76 {
		t.Errorf("took %s to reach %v", spell(r.Path), r.last())
	}
}

// tangled draws ten options that exclude, need and change one another.
func tangled(seed uint64) []option {
	rng := rand.New(rand.NewPCG(seed, 0))
	name := func() string { return fmt.Sprint("m", rng.IntN(20)) }
	var options []option
	for i := range 10 {
		o := opt(fmt.Sprint("m", i), 4*rng.NormFloat64())
		o.until, o.with, o.bonus, o.broken, o.costly = name(), name(), 2*rng.NormFloat64(), rng.IntN(10) == 0, rng.IntN(10) == 0
		if rng.IntN(4) == 0 {
			o.after = name()
		}
		options = append(options, o)
	}
	return options
}

func TestNoWorldMakesAPlanWorseThanGreedy(t *testing.T) {
	for seed := range uint64(200) {
		options := tangled(seed)
		want := find(t, start(options...), Options{}).last()
		for kind, b := range map[string]belief{
			"true": truth, "contrary": func(o option) float64 { return -o.change }, "failing": nil,
			"ignorant": func(option) float64 { return math.NaN() }, "wild": func(option) float64 { return math.Inf(-1) },
		} {
			r := plan(t, start(options...), b, 0)
			state, applied, _ := Replay(t.Context(), start(options...), r.Path.Moves())
			cost, err := state.Cost(t.Context())
			if r.last()*(1-DefaultMinGain) > want || r.Stop != Exhausted || err != nil || cost.Objective != r.last() || len(applied) != len(r.Path) {
				t.Fatalf("seed %d, a %s world: %s reached %v and replays to %v; greedy reached %v", seed, kind, spell(r.Path), r.last(), cost.Objective, want)
			}
			if (r.Guidance.Err != nil) != (b == nil) || len(r.Curve) != len(r.Earlier)+2+min(len(r.Path), 1) {
				t.Fatalf("seed %d, a %s world: %v, %d points for %d earlier bests", seed, kind, r.Guidance.Err, len(r.Curve), len(r.Earlier))
			}
		}
	}
}

func TestAPlanKeepsItsLimits(t *testing.T) {
	contrary := belief(func(o option) float64 { return -o.change })
	for evals := 1; evals < 40; evals++ {
		s := many(12)
		if r := plan(t, s, contrary, evals); r.Evals != evals || s.costs.Load() != int64(evals)+1 || r.Stop != Evals {
			t.Fatalf("with a limit of %d: %d evaluations, %d costs, stopped as %s", evals, r.Evals, s.costs.Load(), r.Stop)
		}
	}
	for _, want := range []Stop{Budget, Interrupted} {
		ctx, cancel := context.WithCancel(t.Context())
		s := many(48)
		s.onCost = func(ctx context.Context, count int64) error {
			if count < 3 {
				return nil
			}
			if want == Interrupted {
				cancel()
			}
			<-ctx.Done()
			return ctx.Err()
		}
		r, err := Run(ctx, s, Options{Algorithm: Planned, World: belief(truth), Deadline: time.Now().Add(300 * time.Millisecond)})
		cancel()
		if err != nil || r.Stop != want || r.last() != 92 || r.Evals != 1 || len(r.Failures) > 0 {
			t.Errorf("%s: %+v, %v", want, r, err)
		}
	}
}

func TestASequenceIsTracedAsOneTry(t *testing.T) {
	trace := &Trace{}
	find(t, start(opt("a", -3), opt("b", -2)), Options{Algorithm: Planned, World: belief(truth), Evals: 1, Trace: trace})
	if tries := trace.Visits[0].Tries; len(tries) != 1 || len(tries[0].Moves) != 2 || tries[0].Change != -5 {
		t.Errorf("traced %+v", tries)
	}
}

func TestARuleThatHasLostWaitsForTheOthers(t *testing.T) {
	var options []option
	for i := range 6 {
		options = append(options, option{move: target.Move{Name: "idle", Site: fmt.Sprint(i)}})
	}
	unsure := func(o option) float64 { return map[string]float64{"feared": 5, "new": math.NaN()}[o.move.Name] }
	if r := plan(t, start(append(options, opt("feared", -9), opt("new", -4))...), unsure, 3); spell(r.Path) != "new, feared" {
		t.Errorf("took %s", spell(r.Path))
	}
}

func TestUnknownRulesThatKeepGainingAreTriedTogether(t *testing.T) {
	var options []option
	for i := range 8 {
		options = append(options, opt(fmt.Sprint("m", i), -2))
	}
	if r := plan(t, start(options...), func(option) float64 { return math.NaN() }, 4); r.last() != 84 {
		t.Errorf("took %s to reach %v", spell(r.Path), r.last())
	}
}
