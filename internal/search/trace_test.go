package search

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// idling is a toy with one more move, which never applies.
type idling struct{ toy }

func (s idling) Moves(ctx context.Context) ([]target.Move, error) {
	moves, err := s.toy.Moves(ctx)
	return append([]target.Move{{Name: "idle"}}, moves...), err
}

func TestTheTraceHoldsEveryTryAndChangesNoResult(t *testing.T) {
	for _, name := range Names() {
		broken, costly := opt("broken", -50), opt("costly", -50)
		broken.broken, costly.costly = true, true
		s, trace := idling{start(broken, costly, opt("loss", 20), opt("small", -2), opt("big", -10))}, &Trace{}
		plain, _ := Run(t.Context(), s, Options{Algorithm: name})
		traced, err := Run(t.Context(), s, Options{Algorithm: name, Trace: trace})
		if err != nil || spell(traced.Path) != spell(plain.Path) || traced.Evals != plain.Evals {
			t.Fatalf("%s: took %s and not %s: %v", name, spell(traced.Path), spell(plain.Path), err)
		}
		first, effects := trace.Visits[0], map[string]Effect{}
		for _, try := range first.Tries {
			effects[try.Moves[0].Name] = try.Effect
			if failed := try.Effect == Failed; failed != (try.Err != nil) || failed != math.IsNaN(try.Change) {
				t.Errorf("%s: %+v", name, try)
			}
		}
		if first.Cost.Objective != 100 || effects["idle"] != NoEffect || effects["broken"] != Failed || effects["costly"] != Failed || effects["loss"] != Changed {
			t.Errorf("%s: at the start, %v", name, effects)
		}
		evals := 0
		for _, v := range trace.Visits {
			for _, try := range v.Tries {
				if try.Effect == Changed || try.Effect == Failed {
					evals++
				}
				if try.Effect == Failed || try.Effect == NoEffect {
					continue
				}
				end, _, _ := Replay(t.Context(), s, slices.Concat(v.Path, try.Moves))
				if cost, _ := end.Cost(t.Context()); cost.Objective != try.Cost.Objective && try.Cost.Objective > 0 || try.Effect == Changed && try.Change != cost.Objective-v.Cost.Objective {
					t.Errorf("%s: after %v, %+v, but the cost is %v", name, v.Path, try, cost)
				}
			}
		}
		if evals != traced.Evals {
			t.Errorf("%s: %d tries for %d evaluations", name, evals, traced.Evals)
		}
		trace.Accept(t.Context(), []target.Move{{Name: "big"}, {Name: "unknown"}, {Name: "small"}})
		if got := trace.Accepted; spell(got) != "big, small" || got[0].Cost.Objective != 90 || got[1].Cost.Objective != 88 {
			t.Errorf("%s: accepted %v", name, got)
		}
	}
}

func TestTheTraceHoldsAStagedSearchsEstimates(t *testing.T) {
	p, trace := parts{sites: 3}, &Trace{}
	options := Options{Plan: planFor(p, "bad", "risky", "good", "shuffle"), Evals: 20}
	plain, _ := runStaged(t.Context(), t, p, options)
	options.Trace = trace
	if traced, _ := runStaged(t.Context(), t, p, options); spell(traced.Path) != spell(plain.Path) || traced.Evals != plain.Evals {
		t.Fatalf("took %s and not %s", spell(traced.Path), spell(plain.Path))
	}
	seen := map[string]bool{}
	for _, v := range trace.Visits {
		from := p.with(v.Path...)
		for _, try := range v.Tries {
			seen[try.Moves[0].Name] = true
			want := from.with(try.Moves...).sum() - from.sum()
			if !try.Estimated || math.IsInf(want, 0) != (try.Effect == Failed) || math.Abs(try.Change-want) > 1e-9 {
				t.Errorf("after %v: %+v, want a change of %v", v.Path, try, want)
			}
		}
	}
	if len(seen) != 5 {
		t.Errorf("only %v were traced", seen)
	}
}

// counting is a toy whose observation is the number of moves taken.
type counting struct{ toy }

func (s counting) Observe(context.Context, string) (env.Observation, error) {
	return env.Observation{Scalar: float64(len(s.taken))}, nil
}

func TestShowGivesTheEnvironmentsViewAndCostsNothing(t *testing.T) {
	at := func(name, site, arg string) option {
		return option{move: target.Move{Name: name, Site: site, Arg: arg}, change: -5}
	}
	s := start(at("pad", "a", ""), at("pad", "b", ""), at("mix", "a", "0"))
	lens, err := NewLens("toy-v0", target.EnvConfig{
		Actions: []string{"pad", "mix(0)"}, Locations: 4, Stop: "stop", Reward: "objective", Metrics: true,
		Observations: []env.Space{{Name: "taken", Kind: env.KindScalar}}, Observation: "taken",
	}, func(s target.State) target.State { return counting{s.(toy)} }, func(c target.Cost) float64 { return 1 / c.Objective })
	if err != nil {
		t.Fatal(err)
	}
	trace := &Trace{Lens: lens}
	find(t, s, Options{Trace: trace})
	costs := s.costs.Load()
	a, b, mix := s.options[0].move, s.options[1].move, s.options[2].move
	for _, path := range [][]target.Move{{a}, {a, b}, {a, mix}, nil, {a, mix, b}, {b}} {
		if v, err := trace.Show(t.Context(), path); err != nil || int(v.Observation.Scalar) != len(path) {
			t.Errorf("%v: %+v, %v", path, v, err)
		}
	}
	v, _ := trace.Show(t.Context(), nil)
	for move, want := range map[target.Move][2]int{
		b: {0, 1}, {Name: "pad"}: {0, 0}, {Name: "mix", Site: "a", Arg: "77"}: {1, 0}, {Name: "pad", Site: "c"}: {-1}, {Name: "other"}: {-1},
	} {
		if got, legal := v.Action(move); legal != (want[0] >= 0) || legal && [2]int{got.Index, got.Location} != want {
			t.Errorf("%s is %v, %v", move, got, legal)
		}
	}
	if s.costs.Load() != costs || trace.Reward(-5) != 0.05 {
		t.Errorf("showing took %d costs, and a gain of 5 earns %v", s.costs.Load()-costs, trace.Reward(-5))
	}
}
