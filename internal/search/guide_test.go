package search

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/target"
)

// taste is a guide that looks at the move alone.
type taste func(target.Move) float64

func (f taste) Rate(_ context.Context, _ target.State, moves []target.Move) (scores []float64, _ error) {
	for _, m := range moves {
		scores = append(scores, f(m))
	}
	return scores, nil
}

// oracle rates a toy's options by their gain, or with a sign of -1 by their loss.
func oracle(s toy, sign float64) taste {
	return func(m target.Move) float64 {
		i := slices.IndexFunc(s.options, func(o option) bool { return o.move == m })
		return -sign * s.options[i].change
	}
}

// haystack hides three gains, which come to 70, behind 37 losses.
func haystack() toy {
	s := many(37)
	for i := range s.options {
		s.options[i].change = float64(6 + i)
	}
	return start(append(s.options, opt("a", -5), opt("b", -10), opt("c", -15))...)
}

func (r *Result) evalsTo(cost float64) int {
	for _, p := range r.Curve {
		if p.Best <= cost {
			return p.Evals
		}
	}
	return math.MaxInt
}

func TestAGoodGuideReachesTheOptimumSooner(t *testing.T) {
	for _, name := range Names() {
		s := haystack()
		plain, guided := find(t, s, Options{Algorithm: name}), find(t, s, Options{Algorithm: name, Guide: oracle(s, 1)})
		if plain.last() != 70 || guided.last() != 70 || guided.evalsTo(70) > plain.evalsTo(70)/3 {
			t.Errorf("%s reached %v after %d evaluations, and guided %v after %d", name, plain.last(), plain.evalsTo(70), guided.last(), guided.evalsTo(70))
		}
	}
}

func TestABadGuideIsNeverWorseThanTheStartAndItsPruningIsUndone(t *testing.T) {
	for _, name := range Names() {
		s := haystack()
		short := find(t, s, Options{Algorithm: name, Guide: oracle(s, -1), Evals: 10})
		if short.last() != 100 || len(short.Path) > 0 || !slices.Contains(short.Guidance.Pruned, target.Move{Name: "c"}) || len(short.Guidance.Pruned) != 30 {
			t.Errorf("%s in 10 evaluations: %v, %+v", name, short.last(), short.Guidance)
		}
		long := find(t, s, Options{Algorithm: name, Guide: oracle(s, -1)})
		if g := long.Guidance; long.last() != 70 || long.Stop != Exhausted || len(g.Pruned) > 0 || g.Restored != 30 || g.Rated != 40 {
			t.Errorf("%s with no limit: %v, %s, %+v", name, long.last(), long.Stop, g)
		}
	}
}

func TestUnknownMovesKeepTheirPlacesAndTiesAreKept(t *testing.T) {
	moves, _ := many(8).Moves(t.Context())
	nan := math.NaN()
	for _, c := range []struct {
		scores       []float64
		kept, pruned []int
	}{
		{[]float64{nan, 1, 2, nan, 3, 4, 5, nan}, []int{0, 6, 5, 3, 4, 2, 7}, []int{1}},
		{[]float64{1, 1, 1, 1, 1, 1, 1, 1}, []int{0, 1, 2, 3, 4, 5, 6, 7}, nil},
		{slices.Repeat([]float64{nan}, 8), []int{0, 1, 2, 3, 4, 5, 6, 7}, nil},
	} {
		same := func(m target.Move, i int) bool { return m == moves[i] }
		a := advice{moves: map[target.Move]standing{}}
		if kept, pruned := a.sort(moves, c.scores); !slices.EqualFunc(kept, c.kept, same) || !slices.EqualFunc(pruned, c.pruned, same) {
			t.Errorf("%v: kept %v and pruned %v", c.scores, kept, pruned)
		}
	}
}

type brokenGuide struct{ calls *int }

func (g brokenGuide) Rate(context.Context, target.State, []target.Move) ([]float64, error) {
	*g.calls++
	return nil, errors.New("no opinion")
}

func TestAGuideThatFailsLeavesPlainSearch(t *testing.T) {
	calls := 0
	plain, guided := find(t, many(9), Options{}), find(t, many(9), Options{Guide: brokenGuide{&calls}})
	if spell(guided.Path) != spell(plain.Path) || guided.Evals != plain.Evals || guided.Guidance.Err == nil || calls != 1 {
		t.Errorf("took %s after %d calls: %+v", spell(guided.Path), calls, guided.Guidance)
	}
}

func TestAGuideLeadsTheClimbAtEachSite(t *testing.T) {
	p := parts{sites: 6}
	kinds := []string{"bad", "n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8", "n9", "good"}
	liking := func(sign float64) Guide {
		return taste(func(m target.Move) float64 { return sign * map[string]float64{"good": 1, "bad": -1}[m.Name] })
	}
	costAfter := func(evals int, g Guide) float64 {
		_, cost := runStaged(t.Context(), t, p, Options{Plan: planFor(p, kinds...), Evals: evals, Guide: g})
		return cost
	}
	const optimum = 6*90 - 7
	if plain, good, bad := costAfter(7, nil), costAfter(7, liking(1)), costAfter(7, liking(-1)); good != optimum || plain <= good || bad > 600 {
		t.Errorf("in 7 evaluations: plain %v, well guided %v, badly guided %v", plain, good, bad)
	}
	if bad := costAfter(0, liking(-1)); bad != optimum {
		t.Errorf("badly guided, with no limit: %v", bad)
	}
}

func TestAGuideOrdersASweep(t *testing.T) {
	trials := func(context.Context, target.State) ([][]target.Move, error) {
		return [][]target.Move{{{Name: "bad"}}, {{Name: "idle"}}, {{Name: "global"}}}, nil
	}
	guide := taste(func(m target.Move) float64 { return float64(len(m.Name)) })
	options := Options{Plan: &Plan{Stages: []Stage{{Trials: trials}}}, Evals: 1}
	_, plain := runStaged(t.Context(), t, parts{sites: 1}, options)
	options.Guide = guide
	if _, guided := runStaged(t.Context(), t, parts{sites: 1}, options); plain != 100 || guided != 93 {
		t.Errorf("plain %v, guided %v", plain, guided)
	}
}
