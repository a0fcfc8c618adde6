package search

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// parts costs 100 for each of its sites, less what the moves there save.
type parts struct {
	sites int
	moves []target.Move
	// limit is the most "risky" moves that may be combined.
	limit int
	// refuse names a move that estimates like and the real cost rejects.
	refuse string
	// unseen is what each "good" move adds to the real cost alone.
	unseen float64
	// screened is called for each batch.
	screened func()
}

func (p parts) sum() float64 {
	cost, risky, seen := float64(100*p.sites), 0, map[target.Move]bool{}
	for _, m := range p.moves {
		if seen[m] {
			continue
		}
		seen[m] = true
		switch seed, _ := strconv.Atoi(m.Arg); m.Name {
		case "global":
			cost -= 7
		case "good":
			cost -= 10
		case "bad":
			cost += 5
		case "risky":
			cost, risky = cost-3, risky+1
		case "shuffle":
			cost += float64(seed%5) - 0.01
		}
	}
	if risky > p.limit {
		return math.Inf(1)
	}
	return cost
}

func (p parts) with(moves ...target.Move) parts {
	p.moves = slices.Concat(p.moves, moves)
	return p
}

func (p parts) Moves(context.Context) ([]target.Move, error) { return nil, nil }
func (p parts) Apply(_ context.Context, m target.Move) (target.State, error) {
	return p.with(m), nil
}

func (p parts) Observe(context.Context, string) (env.Observation, error) {
	return env.Observation{}, errors.ErrUnsupported
}

func (p parts) Hash() target.Digest {
	sum := sha256.Sum256(fmt.Append(nil, p.moves))
	return target.Digest(sum[:])
}

func (p parts) Cost(ctx context.Context) (target.Cost, error) {
	if slices.ContainsFunc(p.moves, func(m target.Move) bool { return m.Name == p.refuse }) {
		return target.Cost{}, errors.New("refused")
	}
	cost := p.sum()
	for _, m := range p.moves {
		if m.Name == "good" {
			cost += p.unseen
		}
	}
	return target.Cost{Objective: cost}, ctx.Err()
}

func (p parts) Screen(ctx context.Context, trials [][]target.Move, evals int) (costs []float64, used int, err error) {
	for _, moves := range trials {
		costs = append(costs, p.with(moves...).sum())
	}
	if err = ctx.Err(); err != nil {
		return nil, 0, err
	}
	if p.screened != nil && evals > 0 {
		p.screened()
	}
	return costs, min(evals, 1), nil
}

func planFor(p parts, kinds ...string) *Plan {
	local := func(context.Context, target.State) (trials [][]target.Move, _ error) {
		for site := range p.sites {
			for _, name := range kinds {
				m := target.Move{Name: name, Site: strconv.Itoa(site)}
				if name == "shuffle" {
					m.Arg = anySeed
				}
				trials = append(trials, []target.Move{m})
			}
		}
		return trials, nil
	}
	global := func(context.Context, target.State) ([][]target.Move, error) {
		return [][]target.Move{{{Name: "bad"}}, {{Name: "global"}}}, nil
	}
	return &Plan{Stages: []Stage{{Trials: global, Method: Sweep}, {Trials: local, Method: Climb}}}
}

func runStaged(ctx context.Context, t *testing.T, p parts, options Options) (*Result, float64) {
	t.Helper()
	result, err := Run(ctx, p, options)
	if err != nil {
		t.Fatal(err)
	}
	replayed := p.with(result.Path.Moves()...)
	if replayed.Hash() != result.Best.Hash() {
		t.Fatalf("the path %v does not lead to the best state", result.Path.Moves())
	}
	return result, replayed.sum()
}

func TestStagedImprovesEverySiteInFewEvaluations(t *testing.T) {
	p := parts{sites: 50}
	result, cost := runStaged(t.Context(), t, p, Options{Plan: planFor(p, "bad", "good")})
	if cost != 50*90-7 || result.Evals > 15 || result.Stop != Exhausted {
		t.Errorf("cost %v after %d evaluations, stopped by %q", cost, result.Evals, result.Stop)
	}
}

func TestStagedKeepsALimitThatOnlyCombinationsBreak(t *testing.T) {
	p := parts{sites: 10, limit: 3}
	if _, cost := runStaged(t.Context(), t, p, Options{Plan: planFor(p, "risky")}); cost != 1000-7-3*3 {
		t.Errorf("cost %v", cost)
	}
}

func TestStagedFallsBackWhenTheRealCostRefuses(t *testing.T) {
	p := parts{sites: 5, refuse: "good"}
	if result, cost := runStaged(t.Context(), t, p, Options{Plan: planFor(p, "good")}); cost != 500-7 || len(result.Failures) != 1 {
		t.Errorf("cost %v, failures %v", cost, result.Failures)
	}
}

func TestARecheckUndoesOnlyAClimbThatReallyLoses(t *testing.T) {
	// With 11, the climb loses 5 of the 7 that came before it, and so still beats the start.
	for unseen, want := range map[float64]int{0: 7, 9: 7, 11: 2} {
		p := parts{sites: 5, unseen: unseen}
		plan := planFor(p, "good")
		last := func(context.Context, target.State) ([][]target.Move, error) {
			return [][]target.Move{{{Name: "global", Arg: "last"}}}, nil
		}
		plan.Stages = append(plan.Stages, Stage{Method: Recheck}, Stage{Trials: last})
		if result, _ := runStaged(t.Context(), t, p, Options{Plan: plan}); len(result.Path) != want {
			t.Errorf("with %v unseen, the path is %v", unseen, result.Path.Moves())
		}
	}
}

func TestStagedKeepsItsEstimatesWhenInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	batches := 0
	p := parts{sites: 5, screened: func() {
		if batches++; batches == 8 {
			cancel()
		}
	}}
	result, cost := runStaged(ctx, t, p, Options{Plan: planFor(p, "good", "shuffle")})
	if result.Stop != Interrupted || cost > 5*90-7 {
		t.Errorf("cost %v, stopped by %q", cost, result.Stop)
	}
}

func TestStagedStartsFromARecipeAndDropsWhatNoLongerGains(t *testing.T) {
	p := parts{sites: 2}
	plan := planFor(p, "bad", "good")
	plan.Start = []target.Move{{Name: "good", Site: "0"}, {Name: "bad", Site: "1"}}
	if result, cost := runStaged(t.Context(), t, p, Options{Plan: plan}); cost != 180-7 || len(result.Path) != 3 {
		t.Errorf("cost %v with %v", cost, result.Path.Moves())
	}
}

func TestStagedIsFixedByItsSeed(t *testing.T) {
	p := parts{sites: 4}
	paths := map[uint64][]target.Move{}
	for _, seed := range []uint64{1, 2, 1} {
		plan := planFor(p, "shuffle")
		plan.Seed = seed
		result, _ := runStaged(t.Context(), t, p, Options{Plan: plan, Evals: 30})
		if earlier, again := paths[seed]; again && !slices.Equal(earlier, result.Path.Moves()) {
			t.Errorf("seed %d gave %v and then %v", seed, earlier, result.Path.Moves())
		}
		if paths[seed] = result.Path.Moves(); result.Stop != Evals {
			t.Errorf("stopped by %q", result.Stop)
		}
	}
	if slices.Equal(paths[1], paths[2]) {
		t.Error("two seeds gave one path")
	}
}
