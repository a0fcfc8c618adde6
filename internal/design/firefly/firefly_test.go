package firefly

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/burnish-rl/burnish/internal/design/space"
)

func grid(params, levels int, ordered bool) space.Space {
	var p space.Param
	for level := range levels {
		p.Values = append(p.Values, strconv.Itoa(level))
		if ordered {
			p.Numbers = append(p.Numbers, float64(level))
		}
	}
	return space.Space{Params: slices.Repeat([]space.Param{p}, params)}
}

func each(cost func(space.Point) float64) Score {
	return func(points []space.Point, costs []float64) {
		for i, p := range points {
			costs[i] = cost(p)
		}
	}
}

// bowl is 0 where parameter k is at level k%10.
func bowl(p space.Point) (sum float64) {
	for k, level := range p {
		sum += math.Abs(float64(level - k%10))
	}
	return sum
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func TestTenParametersGetTheThesisPopulation(t *testing.T) {
	if got := Population(10); got != 23 {
		t.Errorf("ten parameters get %d fireflies, not 23", got)
	}
}

func TestAFireflyMovesTowardTheBrighterOne(t *testing.T) {
	w := NewSwarm(grid(10, 101, true), nil, seeded(1))
	dim, bright := slices.Repeat(space.Point{40}, 10), slices.Repeat(space.Point{60}, 10)
	for _, fly := range w.flies {
		copy(fly, dim)
	}
	copy(w.flies[0], bright)
	score := each(func(p space.Point) float64 { return math.Abs(float64(p[0] - 60)) })
	w.Step(score)
	w.Step(score)
	if !slices.Equal(w.flies[0], bright) {
		t.Errorf("the brightest moved to %v", w.flies[0])
	}
	mean := 0.0
	for _, level := range slices.Concat(w.flies[1:]...) {
		mean += float64(level) / 220
	}
	if want := 40 + 20*math.Exp(-0.4); math.Abs(mean-want) > 3 {
		t.Errorf("the others moved from 40 to %.1f on average, not to %.1f", mean, want)
	}
}

func TestSearchFindsOneDesignInTenBillion(t *testing.T) {
	for _, ordered := range []bool{true, false} {
		for seed := range uint64(3) {
			found, err := Search(t.Context(), grid(10, 10, ordered), each(bowl), Options{Evaluations: 4000}, seeded(seed))
			if err != nil || found[0].Cost != 0 {
				t.Errorf("ordered %v, seed %d: found %v, %v", ordered, seed, found[0], err)
			}
		}
	}
}

func TestSearchKeepsToItsBudgetAndScoresNothingTwice(t *testing.T) {
	for _, free := range []bool{false, true} {
		calls, finite := map[string]int{}, 0
		score := each(func(p space.Point) float64 {
			if calls[p.Key()]++; calls[p.Key()] > 1 {
				t.Errorf("%v was scored twice", p)
			}
			if p[0]%3 > 0 {
				return []float64{math.Inf(1), math.NaN()}[p[0]%2]
			}
			finite++
			return bowl(p)
		})
		found, _ := Search(t.Context(), grid(5, 10, true), score, Options{Evaluations: 500, FreeFailures: free}, seeded(1))
		if spent := map[bool]int{false: len(calls), true: finite}[free]; spent != 500 || len(found) != finite || finite == len(calls) {
			t.Errorf("free failures %v: %d scored, %d finite, %d returned", free, len(calls), finite, len(found))
		}
		for i, f := range found {
			if f.Cost != bowl(f.Point) || i > 0 && f.Cost < found[i-1].Cost {
				t.Fatalf("result %d is %v", i, f)
			}
		}
	}
}

func TestSearchProposesOnlyCoherentDesigns(t *testing.T) {
	s := grid(3, 4, true)
	s.Params[1].When = &space.Condition{Param: 0, Active: []bool{true, false, false, false}}
	// 24 of the 64 points are coherent, so a swarm runs out of them before it has spent 60 evaluations.
	for _, evaluations := range []int{64, 60} {
		found, _ := Search(t.Context(), s, each(bowl), Options{Evaluations: evaluations}, seeded(1))
		if len(found) != 24 || slices.ContainsFunc(found, func(f Found) bool { return !s.Coherent(f.Point) }) {
			t.Errorf("%d evaluations found %v", evaluations, found)
		}
	}
}

func TestSearchKeepsToLimitsThatChanceWouldNeverMeet(t *testing.T) {
	s := grid(12, 10, true)
	limits := []space.Limit{{Name: "area", Op: space.AtMost, Bound: 27}}
	for k := range s.Params {
		s.Params[k].Name = strconv.Itoa(k)
		allowed := make([]bool, 10)
		allowed[7], allowed[8] = true, k < 3
		limits = append(limits, space.Limit{Name: s.Params[k].Name, Allowed: allowed})
	}
	limits = append(limits, space.Limit{Name: "0", Allowed: append(slices.Repeat([]bool{true}, 8), false, false)})
	found, _ := Search(t.Context(), s, each(bowl), Options{Evaluations: 100, Limits: limits}, seeded(1))
	if len(found) != 4 || slices.ContainsFunc(found, func(f Found) bool { return !s.Within(f.Point, limits) }) {
		t.Errorf("found %v", found)
	}
}

func TestASearchWithFreeFailuresEnds(t *testing.T) {
	scored := 0
	score := each(func(space.Point) float64 { scored++; return math.Inf(1) })
	found, err := Search(t.Context(), grid(8, 10, true), score, Options{Evaluations: 30, FreeFailures: true}, seeded(1))
	if err != nil || len(found) > 0 || scored != 30*triesPerEvaluation {
		t.Errorf("found %v among %d: %v", found, scored, err)
	}
}

func TestSearchRepeatsForASeed(t *testing.T) {
	search := func(seed uint64) []Found {
		found, _ := Search(t.Context(), grid(6, 10, true), each(bowl), Options{Evaluations: 200}, seeded(seed))
		return found
	}
	if first := search(1); !reflect.DeepEqual(first, search(1)) || reflect.DeepEqual(first, search(2)) {
		t.Error("the seed alone must decide the result")
	}
}

func TestACancelledSearchReturnsWhatItHas(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	score := each(func(p space.Point) float64 { cancel(); return bowl(p) })
	found, err := Search(ctx, grid(10, 10, true), score, Options{Evaluations: 1000}, seeded(1))
	if !errors.Is(err, context.Canceled) || len(found) != 23 {
		t.Errorf("found %d designs, with the error %v", len(found), err)
	}
}
