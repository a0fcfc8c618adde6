package prime

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/fault"
)

func ordered(name string, levels int) space.Param {
	p := space.Param{Name: name}
	for level := range levels {
		p.Values, p.Numbers = append(p.Values, strconv.Itoa(level)), append(p.Numbers, float64(level))
	}
	return p
}

// small has 600 designs: two ordered parameters, one without an order, and a constant.
var small = space.Space{Params: []space.Param{
	ordered("x", 10), ordered("y", 20), {Name: "mode", Values: []string{"a", "b", "c"}}, ordered("fixed", 1),
}}

// latency is least at x = 9, y = 19 and mode b.
func latency(p space.Point, _ int) float64 {
	return 100 * math.Exp(-0.2*float64(p[0])-0.1*float64(p[1])+[]float64{0.6, 0, 0.9}[p[2]])
}

// tooLarge fails wherever the latency would be best.
func tooLarge(p space.Point, _ int) float64 {
	if 2*p[0]+p[1] > 24 {
		return math.NaN()
	}
	return latency(p, 0)
}

// logOf samples rows of small for each of the first contexts. NaN is a failure.
func logOf(rows, contexts int, measure func(space.Point, int) float64) space.Data {
	d, rng := space.Data{Space: small}, rand.New(rand.NewPCG(1, 2))
	for i := range rows * contexts {
		p := small.Random(rng)
		y := measure(p, i%contexts)
		d.Points, d.Objective = append(d.Points, p), append(d.Objective, y)
		d.Feasible, d.Known = append(d.Feasible, !math.IsNaN(y)), append(d.Known, true)
		if contexts > 1 {
			d.Context = append(d.Context, i%contexts)
		}
	}
	return d
}

func fixed(alpha, beta float64, steps int) Config {
	c := Default()
	c.Alphas, c.Betas, c.Steps, c.checkpoints = []float64{alpha}, []float64{beta}, steps, 1
	return c
}

func train(t *testing.T, d space.Data, c Config) *Model {
	t.Helper()
	m, err := Train(t.Context(), d, c, 1)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func optimize(t *testing.T, m *Model, g Goal) []space.Point {
	t.Helper()
	points, err := m.Optimize(t.Context(), g)
	if err != nil {
		t.Fatal(err)
	}
	return points
}

func TestProposalsBeatALogThatLacksTheBestDesigns(t *testing.T) {
	for _, sign := range []float64{1, -1} {
		for _, inverse := range []bool{false, true} {
			measure := func(p space.Point, _ int) float64 {
				if inverse {
					return sign / latency(p, 0)
				}
				return sign * latency(p, 0)
			}
			d := logOf(150, 1, measure)
			d = d.Select(d.Where(func(row int) bool { return latency(d.Points[row], 0) > 8 }))
			d.Maximize = inverse == (sign > 0)
			m := train(t, d, fixed(0, 0, 200))
			best := math.Inf(1)
			for _, p := range optimize(t, m, Goal{Count: 16}) {
				best = min(best, latency(p, 0))
			}
			if best > 4 {
				t.Errorf("sign %v, inverse %v: the best proposal takes %.1f, the log's 8, and the optimum 2.5", sign, inverse, best)
			}
			probe := space.Point{4, 8, 1, 0}
			if got, want := m.Predict([]space.Point{probe}, 0)[0], measure(probe, 0); math.Abs(got/want-1) > 0.3 {
				t.Errorf("sign %v, inverse %v: predicted %v, not %v", sign, inverse, got, want)
			}
		}
	}
}

func TestTheInfeasibleTermTurnsProposalsAwayFromFailures(t *testing.T) {
	d := logOf(300, 1, tooLarge)
	// One run turns on the last bits of the processor's sums: with the term, from 0 to 6 of its 16 fail.
	failing := func(beta float64, runs uint64) (share float64) {
		for seed := range runs {
			m, err := Train(t.Context(), d, fixed(0, beta, 400), seed+1)
			if err != nil {
				t.Fatal(err)
			}
			for _, p := range optimize(t, m, Goal{Count: 16}) {
				if math.IsNaN(tooLarge(p, 0)) {
					share += 1 / float64(16*runs)
				}
			}
		}
		return share
	}
	if without, with := failing(0, 1), failing(0.3, 3); without < 0.8 || with > 0.4 {
		t.Errorf("%.0f%% of the proposals fail without the term, and %.0f%% with it", 100*without, 100*with)
	}
}

func TestTheNegativeTermLowersWhatTheSurrogatePromises(t *testing.T) {
	d := logOf(150, 1, latency)
	d = d.Select(d.Where(func(row int) bool { return latency(d.Points[row], 0) > 10 }))
	promise := func(alpha float64) float64 {
		m := train(t, d, fixed(alpha, 0, 200))
		return m.Predict(optimize(t, m, Goal{Count: 1}), 0)[0]
	}
	if without, with := promise(0), promise(0.3); without > 8 || with < 10 {
		t.Errorf("the log's best is above 10; the surrogate's is %.1f without the term, and %.1f with it", without, with)
	}
}

// peak is least at x = 2, 4 and 6 in three logged contexts, whose scales differ.
func peak(p space.Point, context int) float64 {
	return math.Pow(10, float64(context)) * math.Exp(math.Pow(float64(p[0]-2-2*context), 2)/10)
}

func TestContexts(t *testing.T) {
	d := logOf(80, 3, peak)
	named := []space.Context{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "new"}}
	described := []space.Context{{Features: []float64{1, 5}}, {Features: []float64{10, 5}}, {Features: []float64{100, 5}}, {Features: []float64{90, 7}}, {}}
	for _, test := range []struct {
		contexts []space.Context
		features []string
		want     map[int][]int // the best x for each set of contexts
	}{
		{named, nil, map[int][]int{2: {0}, 6: {2}, 3: {0, 1}, 4: {3}}},
		{described, []string{"size", "same"}, map[int][]int{2: {0}, 6: {3}, 5: {1, 2}, 4: {4}}},
	} {
		d.Contexts, d.Features = test.contexts, test.features
		m := train(t, d, fixed(0, 0, 500))
		for want, contexts := range test.want {
			if got := optimize(t, m, Goal{Count: 1, Contexts: contexts})[0][0]; got < want-1 || got > want+1 {
				t.Errorf("features %v, contexts %v: x is %d, not %d", test.features, contexts, got, want)
			}
		}
		if got := m.Predict([]space.Point{{6, 3, 0, 0}}, 2)[0]; got < 70 || got > 140 {
			t.Errorf("features %v: predicted %v, not 100", test.features, got)
		}
	}
}

func TestOptimizeKeepsToTheGoal(t *testing.T) {
	m := train(t, logOf(100, 1, latency), fixed(0, 0, 100))
	limits := []space.Limit{{Name: "mode", Allowed: []bool{true, true, false}}}
	allowed := func(p space.Point) bool { return p[0] < 8 }
	candidates := []space.Point{{0, 0, 0, 0}, {9, 19, 1, 0}, {7, 15, 1, 0}, {7, 19, 2, 0}, {7, 15, 1, 0}, {3, 8, 0, 0}}
	got := optimize(t, m, Goal{Count: 16, Candidates: candidates, Limits: limits, Allowed: allowed})
	if want := []space.Point{candidates[2], candidates[5], candidates[0]}; !reflect.DeepEqual(got, want) {
		t.Errorf("among the candidates: %v, not %v", got, want)
	}
	got = optimize(t, m, Goal{Count: 1000, Limits: limits, Allowed: allowed})
	if len(got) != 8*20*2 || slices.ContainsFunc(got, func(p space.Point) bool { return p[0] >= 8 || p[2] == 2 }) {
		t.Errorf("%d designs, of the 320 that are allowed", len(got))
	}
}

func TestTheBestFifthIsHeldOutAndChoosesTheCell(t *testing.T) {
	d, c := logOf(200, 1, tooLarge), Default()
	c.Alphas, c.Betas, c.Steps, c.checkpoints = []float64{0, 5}, []float64{0, 5}, 80, 4
	m := train(t, d, c)
	worstHeld, held, designs := 0.0, map[string]example{}, map[string]bool{}
	var examples []example
	var predicted []float64
	for _, h := range m.HeldOut {
		worstHeld = max(worstHeld, d.Objective[h.Row])
		if key := d.Points[h.Row].Key(); held[key].cost == 0 {
			held[key] = example{cost: math.Log(d.Objective[h.Row])}
			examples, predicted = append(examples, held[key]), append(predicted, h.Predicted)
		}
	}
	for _, row := range d.Where(func(row int) bool { return d.Feasible[row] }) {
		key := d.Points[row].Key()
		if designs[key] = true; held[key].cost == 0 && d.Objective[row] < worstHeld*0.999 {
			t.Errorf("row %d is among the best, and was trained on", row)
		}
	}
	if len(held) != len(designs)/5 {
		t.Errorf("%d of %d designs were held out", len(held), len(designs))
	}
	if tau := kendall([][]example{examples}, predicted); math.Abs(tau-m.Chosen.Tau) > 0.05 {
		t.Errorf("the held-out predictions have τ = %v, and the chosen cell %v", tau, m.Chosen.Tau)
	}
	if slices.ContainsFunc(m.Grid, func(cell Cell) bool { return cell.Tau > m.Chosen.Tau }) || m.Chosen.Alpha+m.Chosen.Beta > 0 {
		t.Errorf("chose %v from %v", m.Chosen, m.Grid)
	}
}

func TestACellDependsOnNeitherTheCoresNorTheOtherCells(t *testing.T) {
	d, c := logOf(80, 1, tooLarge), Default()
	c.Alphas, c.Betas, c.Steps = []float64{0.1, 0, 0.1}, []float64{0, 0.1}, 20
	var reports [][2]int
	c.Progress = func(done, total int) { reports = append(reports, [2]int{done, total}) }
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := train(t, d, c)
	if last := reports[len(reports)-1]; last != [2]int{10 + 4*10 + 20, 70} {
		t.Errorf("progress ended at %v", last)
	}
	runtime.GOMAXPROCS(3)
	if three := train(t, d, c); len(one.Grid) != 4 || !slices.Equal(one.Grid, three.Grid) || !slices.Equal(one.Predict(d.Points, 0), three.Predict(d.Points, 0)) {
		t.Errorf("one core gave %v, and three %v", one.Grid, three.Grid)
	}
	c.Alphas, c.Betas = []float64{one.Chosen.Alpha}, []float64{one.Chosen.Beta}
	if alone := train(t, d, c); alone.Chosen != one.Chosen || !slices.Equal(one.Predict(d.Points, 0), alone.Predict(d.Points, 0)) {
		t.Errorf("alone the chosen cell gave %v, not %v", alone.Chosen, one.Chosen)
	}
}

func TestKendall(t *testing.T) {
	costs := func(all ...float64) (examples []example) {
		for _, cost := range all {
			examples = append(examples, example{cost: cost})
		}
		return examples
	}
	for _, test := range []struct {
		contexts  [][]example
		predicted []float64
		want      float64
	}{
		{[][]example{costs(1, 2, 3, 4)}, []float64{1, 3, 2, 4}, 4.0 / 6},
		{[][]example{costs(1, 2, 3)}, []float64{5, 5, 5}, -1},
		{[][]example{costs(1, 1, 3)}, []float64{2, 1, 3}, 1},
		{[][]example{costs(1, 2), costs(3, 4)}, []float64{8, 9, 1, 2}, 1},
		{nil, nil, 0},
	} {
		if got := kendall(test.contexts, test.predicted); got != test.want {
			t.Errorf("%v: τ is %v, not %v", test.predicted, got, test.want)
		}
	}
}

func TestAwkwardLogsTrain(t *testing.T) {
	pruned := logOf(30, 1, tooLarge)
	pruned.Known = pruned.Feasible
	failedContext := logOf(20, 2, func(p space.Point, c int) float64 { return []float64{math.NaN(), latency(p, 0)}[c] })
	failedContext.Contexts = make([]space.Context, 2)
	for name, d := range map[string]space.Data{
		"one row":                logOf(1, 1, latency),
		"a constant":             logOf(30, 1, func(space.Point, int) float64 { return 0 }),
		"huge values":            logOf(30, 1, func(p space.Point, _ int) float64 { return 1e200 * float64(p[0]-5) }),
		"pruned rows":            pruned,
		"a context that is lost": failedContext,
	} {
		m := train(t, d, fixed(0.1, 0.1, 4))
		if y := m.Predict(d.Points[:1], 0)[0]; math.IsNaN(y) || math.IsInf(y, 0) || len(optimize(t, m, Goal{Count: 3})) != 3 {
			t.Errorf("%s: predicted %v", name, y)
		}
		if m.Chosen.Beta != 0 {
			t.Errorf("%s: β is %v, with no failure to learn from", name, m.Chosen.Beta)
		}
	}
}

func TestTheThesisSizesTrain(t *testing.T) {
	c := Thesis()
	c.Alphas, c.Betas, c.Steps = c.Alphas[1:2], c.Betas[1:2], 1
	if m := train(t, logOf(40, 1, tooLarge), c); m.Chosen.Step != 1 || m.net.first.W.Rows != 3*64 {
		t.Errorf("chose %v, with an embedding of %d values", m.Chosen, m.net.first.W.Rows)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	d, none := logOf(20, 1, latency), fixed(0, 0, 1)
	none.Betas = nil
	for _, c := range []Config{fixed(-1, 0, 1), fixed(0, math.NaN(), 1), fixed(math.Inf(1), 0, 1), fixed(0, 0, -1), none} {
		if _, err := Train(t.Context(), d, c, 1); !errors.Is(err, fault.ErrInput) {
			t.Errorf("α %v, β %v and %d steps: %v", c.Alphas, c.Betas, c.Steps, err)
		}
	}
	d = logOf(20, 1, func(space.Point, int) float64 { return math.NaN() })
	if _, err := Train(t.Context(), d, Default(), 1); !errors.Is(err, fault.ErrInput) {
		t.Errorf("without a feasible row: %v", err)
	}
}

func TestTrainingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, last := fixed(0.1, 0, 20), 0
	c.Progress = func(done, _ int) {
		if last = done; done == 15 {
			cancel()
		}
	}
	if _, err := Train(ctx, logOf(40, 1, latency), c, 1); !errors.Is(err, context.Canceled) || last != 15 {
		t.Errorf("stopped after step %d with %v", last, err)
	}
}

func TestTheFinalModelHasSeenTheHeldOutRows(t *testing.T) {
	// No trend leads to the designs of this pocket, and all of them are held out.
	d := logOf(150, 1, func(p space.Point, _ int) float64 {
		if p[0] == 4 {
			return 1
		}
		return 100 + float64(p[1])
	})
	m := train(t, d, fixed(0, 0, 150))
	held := m.HeldOut[0]
	if final := m.Predict(d.Points[held.Row:][:1], 0)[0]; held.Predicted < 50 || final > 3 {
		t.Errorf("a design that takes 1 is predicted at %.1f while held out, and at %.1f in the end", held.Predicted, final)
	}
}

func TestOptimizeGoesOnWhereFewDesignsAreAllowed(t *testing.T) {
	d := logOf(30, 1, latency)
	d.Space = space.Space{Params: slices.Clone(small.Params)}
	d.Space.Params[3] = ordered("wide", 5000)
	// One design in 10,000 is allowed, so the first search finds about two.
	rare := func(p space.Point) bool { return (p[0]*7919+p[1]*104729+p[2]*31+p[3]*1299709)%10007 == 0 }
	got := optimize(t, train(t, d, fixed(0, 0, 2)), Goal{Count: 16, Allowed: rare})
	if len(got) != 16 || slices.ContainsFunc(got, func(p space.Point) bool { return !rare(p) }) {
		t.Errorf("found %v", got)
	}
}
