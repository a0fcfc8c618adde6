package search

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/burnish-rl/burnish/target"
)

func TestOddsAddUpAsDrawsDo(t *testing.T) {
	a, b := Odds{Up: 0.3, Down: 0.2, Gain: 3, Loss: 1}, Odds{Up: 0.1, Down: 0.6, Gain: 2, Loss: 4}
	random := rand.New(rand.NewPCG(1, 0))
	draw := func(o Odds) float64 {
		switch p := random.Float64(); {
		case p < o.Up:
			return random.ExpFloat64() * o.Gain / o.Up
		case p < o.Up+o.Down:
			return -random.ExpFloat64() * o.Loss / o.Down
		}
		return 0
	}
	const n = 200_000
	var want Odds
	for range n {
		if x := draw(a) + draw(b); x > 0 {
			want.Up, want.Gain = want.Up+1.0/n, want.Gain+x/n
		} else if x < 0 {
			want.Down, want.Loss = want.Down+1.0/n, want.Loss-x/n
		}
	}
	got := a.plus(b)
	if math.Abs(got.Up-want.Up) > 0.005 || math.Abs(got.Down-want.Down) > 0.005 || math.Abs(got.Gain-want.Gain) > 0.1 || math.Abs(got.Loss-want.Loss) > 0.1 {
		t.Errorf("got %+v, and draws give %+v", got, want)
	}
}

func TestBundlesKeepRisksAndRivalsApart(t *testing.T) {
	rare, risky := Odds{Up: 0.05, Down: 0.01, Gain: 1, Loss: 0.1}, Odds{Up: 0.2, Down: 0.8, Gain: 2, Loss: 40}
	named := func(name, arg string, o Odds) bet { return bet{[]target.Move{{Name: name, Arg: arg}}, o} }
	bets := []bet{named("a", "1", rare), named("risky", "", risky), named("b", "", rare), named("a", "2", rare), named("c", "", rare)}
	bundles := bundle(bets, 2, func(a, b target.Move) bool { return a.Name == b.Name })
	if want := []target.Move{{Name: "a", Arg: "1"}, {Name: "b"}, {Name: "c"}}; len(bundles) != 2 || !slices.Equal(bundles[0].moves, want) {
		t.Errorf("the bundles are %v", bundles)
	}
}

// bookmaker forecasts by a move's name.
type bookmaker struct {
	odds map[string]Odds
	err  error
}

func (o bookmaker) Rate(context.Context, target.State, []target.Move) ([]float64, error) {
	return nil, o.err
}

func (o bookmaker) Odds(_ context.Context, _ target.Cost, _ target.State, moves []target.Move) (odds []Odds, _ error) {
	for _, m := range moves {
		forecast, known := o.odds[m.Name]
		if !known {
			forecast = Odds{Gain: math.NaN(), Loss: math.NaN()}
		}
		odds = append(odds, forecast)
	}
	return odds, o.err
}

// steeredPlan has one useful move among useless ones for the whole, and two among many at each site.
func steeredPlan(p parts, whole Method) *Plan {
	kinds := []string{"bad"}
	for i := range 12 {
		kinds = append(kinds, "idle"+strconv.Itoa(i))
	}
	plan := planFor(p, append(kinds, "good", "risky")...)
	plan.Stages[0].Method = whole
	return plan
}

var (
	sure     = Odds{Up: 0.8, Down: 0.05, Gain: 8, Loss: 0.2}
	unlikely = Odds{Up: 0.01, Down: 0.9, Gain: 0.01, Loss: 5}
)

func TestForecastsFindInFewEvaluationsWhatPlainSearchMisses(t *testing.T) {
	p := parts{sites: 6, limit: 6}
	guide := bookmaker{odds: map[string]Odds{"good": sure, "risky": sure, "global": {Up: 0.9, Gain: 90}, "bad": unlikely}}
	for i := range 12 {
		guide.odds["idle"+strconv.Itoa(i)] = Odds{Up: 0.001, Gain: 0.001}
	}
	_, plain := runStaged(t.Context(), t, p, Options{Plan: steeredPlan(p, Bundle), Evals: 6})
	for _, method := range []Method{Bundle, Weigh} {
		result, cost := runStaged(t.Context(), t, p, Options{Plan: steeredPlan(p, method), Evals: 6, Guide: guide})
		if best := 600.0 - 7 - 6*13; cost != best || plain <= best || result.Guidance.Rated == 0 {
			t.Errorf("method %d: cost %v, and %v with no guide; %+v", method, cost, plain, result.Guidance)
		}
	}
}

func TestWrongForecastsCostOnlyEvaluations(t *testing.T) {
	p := parts{sites: 4, limit: 1}
	for name, guide := range map[string]bookmaker{
		"wrong":    {odds: map[string]Odds{"bad": sure, "good": unlikely, "risky": sure, "global": unlikely, "idle0": sure}},
		"ignorant": {},
		"failing":  {err: errors.New("damaged")},
	} {
		for _, method := range []Method{Bundle, Weigh, Assume} {
			result, cost := runStaged(t.Context(), t, p, Options{Plan: steeredPlan(p, method), Evals: 80, Guide: guide})
			if cost > 400-4*10-3 || !errors.Is(result.Guidance.Err, guide.err) {
				t.Errorf("%s, method %d: cost %v by %v; %v", name, method, cost, result.Path.Moves(), result.Guidance.Err)
			}
		}
	}
}
