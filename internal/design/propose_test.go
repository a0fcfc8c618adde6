package design

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/design/prime"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/nn"
)

// propose also checks what must hold of every result.
func propose(t *testing.T, d space.Data, o Options) Result {
	t.Helper()
	r, err := Propose(t.Context(), d, o)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for row, p := range d.Points {
		seen[p.Key()] = seen[p.Key()] || o.Targets == nil || slices.Contains(o.Targets, d.ContextOf(row))
	}
	for _, p := range r.Proposals {
		if seen[p.Point.Key()] || !d.Space.Within(p.Point, o.Limits) || !d.Space.Coherent(p.Point) {
			t.Errorf("%v is a repeat, or not allowed", d.Space.Spell(p.Point))
		}
		seen[p.Point.Key()] = true
		e := p.Predicted
		if !(e.Low <= e.Value && e.Value <= e.High) || math.IsInf(e.High-e.Low, 0) || !(p.Feasible >= 0 && p.Feasible <= 1) {
			t.Errorf("%v is predicted as %v, feasible with chance %v", d.Space.Spell(p.Point), e, p.Feasible)
		}
	}
	if f := r.Fit; len(finite([]float64{f.Rank, f.P, f.Error, f.Separation})) < 4 {
		t.Errorf("the fit has rank %v, p %v, error %v and separation %v", f.Rank, f.P, f.Error, f.Separation)
	}
	return r
}

func warned(r Result, text string) bool {
	return slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, text) })
}

// grid has a time of 1000/(a·b²) and a parameter that does nothing.
func grid() madeUp {
	return tabulate(func(v []float64) float64 { return 1000 / (v[0] * v[1] * v[1]) }, stepping("a", 1, 8), stepping("b", 1, 8), words("idle", "x", "y", "z"))
}

func withArea(d space.Data) space.Data {
	d.Results = []space.Result{{Name: "area", Values: table(d.Len(), func(row int) float64 {
		v := valuesOf(d.Space, d.Points[row])
		return v[0] * v[1]
	})}}
	return d
}

func TestFindsTheOptimumAmongIllegalAndFailingDesigns(t *testing.T) {
	for name, whole := range map[string]madeUp{"stencil": stencil(20), "pipeline": pipeline(20)} {
		r := propose(t, whole.sample(250, 1), Options{})
		if score := whole.score(r.Proposals); len(r.Proposals) != 16 || score > 1.25 {
			t.Errorf("%s: the best of %d proposals is %.2f times the optimum", name, len(r.Proposals), score)
		}
		if slices.ContainsFunc(r.Proposals, func(p Proposal) bool { return p.Feasible < leastChance }) {
			t.Errorf("%s: a proposal is hopeless: %v", name, r.Proposals)
		}
		if !r.Fit.Informed || r.Fit.Rank < 0.85 || r.Fit.Separation < 0.9 || len(r.Rules) == 0 || len(r.Warnings) > 0 {
			t.Errorf("%s: rank %.2f, separation %.2f, rules %q, warnings %q", name, r.Fit.Rank, r.Fit.Separation, r.Rules, r.Warnings)
		}
	}
}

func TestRangesAndChancesHoldOnNewDesigns(t *testing.T) {
	whole := pipeline(21)
	rows := seeded(2).Perm(len(whole.points))
	p, err := newProblem(whole.log(rows[:200]), Options{})
	if err != nil {
		t.Fatal(err)
	}
	o, err := p.learn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	unseen := whole.log(rows[200:1200])
	var held, worked, expected float64
	for i, p := range o.describe(unseen.Points) {
		held += indicator(p.Predicted.Low <= unseen.Objective[i] && unseen.Objective[i] <= p.Predicted.High)
		worked, expected = worked+indicator(unseen.Feasible[i]), expected+p.Feasible
	}
	if math.Abs(held/worked-Coverage) > 0.1 || math.Abs(expected/worked-1) > 0.06 {
		t.Errorf("the ranges hold %.2f of the results; %v designs work, and %.0f were expected to", held/worked, worked, expected)
	}
}

func TestEffectsShowWhatMatters(t *testing.T) {
	e := propose(t, grid().sample(60, 1), Options{}).Effects
	if math.Abs(e[0].Share-0.2) > 0.1 || e[2].Share > 0.01 || math.Abs(e[0].Share+e[1].Share+e[2].Share-1) > 1e-9 {
		t.Errorf("the shares are %v, %v and %v, want 0.2, 0.8 and 0", e[0].Share, e[1].Share, e[2].Share)
	}
	if ratio := e[1].Objective[3] / e[1].Objective[7]; math.Abs(ratio-4) > 0.8 {
		t.Errorf("doubling b divides the time by %.2f, want 4", ratio)
	}
}

func TestAnyUnitsAndEitherDirection(t *testing.T) {
	for name, c := range map[string]struct {
		value    func(time float64) float64
		maximize bool
	}{
		"speed":          {func(x float64) float64 { return 1e-30 / x }, true},
		"negative":       {func(x float64) float64 { return -1e30 / x }, false},
		"zero and above": {func(x float64) float64 { return math.Floor(200 / x) }, true},
	} {
		d := grid().sample(40, 2)
		for row, time := range d.Objective {
			d.Objective[row] = c.value(time)
		}
		d.Maximize = c.maximize
		first := propose(t, d, Options{Count: 1}).Proposals[0]
		if want := c.value(grid().lookUp(first.Point)); first.Point[0] != 7 || first.Point[1] != 7 || math.Abs(first.Predicted.Value/want-1) > 0.35 {
			t.Errorf("%s: proposed %v at %v, and it is %v", name, first.Point, first.Predicted, want)
		}
	}
}

// Each design is logged five times, so a model that was tested on repeats of its training rows would seem perfect.
func TestNoiseRanksNoBetterThanChance(t *testing.T) {
	const logs = 20
	informed := 0.0
	for seed := range uint64(logs) {
		d, rng := grid().sample(16, seed), seeded(seed+100)
		d.Objective = table(d.Len(), func(int) float64 { return between(rng, 1, 10) })
		d = d.Select(table(5*d.Len(), func(i int) int { return i / 5 }))
		p, err := newProblem(d, Options{Seed: seed, Candidates: d.Points})
		if err != nil {
			t.Fatal(err)
		}
		o, err := p.learn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		f := o.fit()
		if len(f.Held) != 16 || warned(Result{Warnings: o.warnings(Result{Fit: f})}, "no better than chance") == f.Informed {
			t.Fatalf("%d designs were held out, and the warnings contradict p = %v", len(f.Held), f.P)
		}
		informed += indicator(f.Informed)
	}
	if informed > 3 {
		t.Errorf("%v of %d logs of noise were ranked better than chance", informed, logs)
	}
}

func TestLimitsOnParametersAndResults(t *testing.T) {
	d := withArea(grid().sample(70, 3))
	r := propose(t, d, Options{Count: 4, Limits: []space.Limit{
		{Name: "area", Op: space.AtMost, Bound: 24, Text: "area<=24"},
		{Name: "b", Text: "b<=6", Allowed: table(8, func(l int) bool { return l < 6 })},
	}})
	if area := d.Results[0].Values[r.Best]; area > 24 || d.Points[r.Best][1] > 5 {
		t.Errorf("the best row is %v, which breaks a limit", d.Points[r.Best])
	}
	if !slices.ContainsFunc(r.Proposals, func(p Proposal) bool { return p.Point[0] == 3 && p.Point[1] == 5 }) {
		t.Errorf("no proposal is a = 4, b = 6: %v", r.Proposals)
	}
	for _, p := range r.Proposals {
		area := float64((p.Point[0] + 1) * (p.Point[1] + 1))
		if math.Abs(p.Results[0].Value/area-1) > 0.1 || area > 24 || p.Feasible < 0.5 {
			t.Errorf("an area of %v is predicted as %v, and feasible with chance %.2f", area, p.Results[0], p.Feasible)
		}
	}
}

func TestALimitAtALoggedValueDoesNotReachTheNext(t *testing.T) {
	for op, want := range map[space.Op][2]float64{space.AtMost: {20, 20.5}, space.Below: {19.5, 20}} {
		b := bound{values: []float64{8, 16, 20, 32}, limits: []space.Limit{{Op: op, Bound: 20}}}
		b.scale = scaleOf(b.values, false)
		if _, high := b.interval(); !(want[0] < b.scale.from(high) && b.scale.from(high) < want[1]) {
			t.Errorf("%s 20 is cut at %v", op, b.scale.from(high))
		}
	}
}

func TestInfersTheLimitThatFailedRowsExceed(t *testing.T) {
	d := withArea(grid().sample(110, 3))
	for row, area := range d.Results[0].Values {
		if area > 24 {
			d.Feasible[row], d.Objective[row] = false, math.NaN()
		}
	}
	r := propose(t, d, Options{Count: 3})
	if !warned(r, `"area" above 24`) || r.Proposals[0].Feasible < 0.8 {
		t.Errorf("proposed %v, with warnings %q", r.Proposals, r.Warnings)
	}
	twice := d
	twice.Results = append(slices.Clone(d.Results), space.Result{Name: "power", Values: d.Results[0].Values})
	if b := ceiling(twice); b != nil {
		t.Errorf("blamed %s, though another result explains as much", b.name)
	}
	rng := seeded(1)
	for row := range d.Points {
		d.Results[0].Values[row] *= between(rng, 1, 30)
	}
	if b := ceiling(d); b != nil {
		t.Errorf("took %s for the cause of failure", b.limits[0].Text)
	}
}

func TestPlaceholdersOfFailedRowsAreNoResults(t *testing.T) {
	d := space.Data{Known: slices.Repeat([]bool{true}, 5), Feasible: []bool{true, false, false, false, false}}
	for _, c := range [][2][]float64{{{5, 0, -1, 40, 50}, {5, 40, 50}}, {{5, 999, 999, 999, 50}, {5, 50}}} {
		if got := finite(measured(d, c[0])); !slices.Equal(got, c[1]) {
			t.Errorf("%v leaves %v, want %v", c[0], got, c[1])
		}
	}
}

func TestCandidatesAndUnfinishedRows(t *testing.T) {
	whole := grid()
	rows := seeded(4).Perm(len(whole.points))
	d := whole.log(rows[:20])
	d.Known[0], d.Feasible[0], d.Objective[0] = false, false, math.NaN()
	fresh := whole.log(rows[20:23]).Points
	r := propose(t, d, Options{Candidates: slices.Concat(d.Points, fresh, fresh)})
	if len(r.Proposals) != 3 || !warned(r, "Only 3 designs") || r.Fit.Separation != 0 {
		t.Errorf("%d proposals, separation %v, warnings %q", len(r.Proposals), r.Fit.Separation, r.Warnings)
	}
}

func TestTheShortestLogGivesMoreThanOneRound(t *testing.T) {
	d := grid().sample(space.LeastDesigns, 5)
	for row := 3; row < d.Len(); row++ {
		d.Feasible[row], d.Objective[row] = false, math.NaN()
	}
	if r := propose(t, d, Options{Count: 150}); len(r.Proposals) != 150 || r.Fit.Informed {
		t.Errorf("%d proposals, with p = %v", len(r.Proposals), r.Fit.P)
	}
}

func TestSearchesAVastSpaceTheSameOnAnyNumberOfCores(t *testing.T) {
	sp := space.Space{Params: []space.Param{words("mode", "off", "on"), numbers("depth", 0, 1, 2, 3)}}
	sp.Params[1].Unset, sp.Params[1].When = true, &space.Condition{Param: 0, Active: []bool{false, true}}
	for _, name := range []string{"p", "q", "r", "s"} {
		p := stepping(name, 0.001, 1000)
		p.Real = true
		sp.Params = append(sp.Params, p)
	}
	cost := func(p space.Point) float64 {
		sum := 1 + 0.1*float64(3-p[1])
		for i, x := range valuesOf(sp, p)[2:] {
			sum += 2 * math.Pow(x-0.2*float64(i+1), 2)
		}
		return sum
	}
	whole, rng := madeUp{space: sp}, seeded(6)
	whole.points = table(90, func(int) space.Point { return sp.Random(rng) })
	whole.results = table(90, func(i int) float64 { return cost(whole.points[i]) })
	d := whole.sample(90, 0)

	defer nn.SetThreads(0)
	nn.SetThreads(1)
	r := propose(t, d, Options{})
	if best := slices.Min(table(16, func(i int) float64 { return cost(r.Proposals[i].Point) })); best > 1.04 {
		t.Errorf("the best proposal costs %.3f and the best row %.3f, where 1 is possible", best, slices.Min(d.Objective))
	}
	nn.SetThreads(3)
	if !reflect.DeepEqual(r, propose(t, d, Options{})) {
		t.Error("three threads give another result than one")
	}
}

func TestRefusesWhatCannotBeLearnedOrMet(t *testing.T) {
	log := func(edit func(d space.Data, row int)) space.Data {
		d := withArea(grid().sample(20, 7))
		for row := range d.Points {
			edit(d, row)
		}
		return d
	}
	failFrom := func(first int) space.Data {
		return log(func(d space.Data, row int) {
			if row >= first {
				d.Feasible[row], d.Objective[row] = false, math.NaN()
			}
		})
	}
	good := failFrom(20)
	limit := func(l ...space.Limit) Options { return Options{Limits: l} }
	for want, c := range map[string]struct {
		data    space.Data
		options Options
	}{
		"20 different designs, 0 of them":        {data: failFrom(0)},
		"1 of them feasible":                     {data: failFrom(1)},
		"is 5 in every feasible row":             {data: log(func(d space.Data, row int) { d.Objective[row] = 5 })},
		": 0 different designs":                  {data: good.Select(nil)},
		": 3 different designs":                  {data: good.Select(table(30, func(i int) int { return i % 3 }))},
		"every candidate is already":             {good, Options{Candidates: good.Points}},
		"every combination":                      {data: grid().sample(192, 0)},
		"nothing meets a>9":                      {good, limit(space.Limit{Name: "a", Text: "a>9", Allowed: make([]bool, 8)})},
		"nothing meets area<0.01":                {good, limit(space.Limit{Name: "area", Op: space.Below, Bound: 0.01, Text: "area<0.01"})},
		"nothing meets area=11":                  {good, limit(space.Limit{Name: "area", Op: space.Equal, Bound: 11, Text: "area=11"})},
		"nothing meets time<0":                   {good, limit(space.Limit{Name: "time", Op: space.Below, Text: "time<0"})},
		`no finished row has a value for "area"`: {log(func(d space.Data, row int) { d.Results[0].Values[row] = math.NaN() }), limit(space.Limit{Name: "area", Op: space.AtMost})},
		`no method "best"`:                       {good, Options{Method: "best"}},
		"cannot propose -1":                      {good, Options{Count: -1}},
	} {
		if _, err := Propose(t.Context(), c.data, c.options); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input that says %q", err, want)
		}
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	for stage := range 3 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Propose(ctx, pipeline(1).sample(30, 1), Options{Progress: func(_ string, done, _ int) {
			if done == stage {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("stage %d: got %v", stage, err)
		}
	}
}

func TestPrimeChoosesWithinTheLimits(t *testing.T) {
	config := prime.Default()
	config.Alphas, config.Betas, config.Steps = []float64{0.1}, []float64{0}, 40
	r := propose(t, withArea(grid().sample(50, 8)), Options{
		Method: Prime, Prime: config, Count: 4, Limits: []space.Limit{{Name: "area", Op: space.AtMost, Bound: 22}},
	})
	if r.Method != Prime || r.Chosen.Alpha != 0.1 || len(r.Proposals) != 4 {
		t.Errorf("%s chose %+v and %d designs", r.Method, r.Chosen, len(r.Proposals))
	}
	for _, p := range r.Proposals {
		if (p.Point[0]+1)*(p.Point[1]+1) > 22 {
			t.Errorf("%v is too large", p.Point)
		}
	}
}
