package search

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// option is a move of a toy game. Taking one uses up its name at its site.
type option struct {
	move   target.Move
	change float64
	// after must have been taken first, and once until is taken the option is gone.
	after, until string
	// bonus is added to change when the option named by with is taken too.
	with           string
	bonus          float64
	broken, costly bool
}

func opt(name string, change float64) option {
	return option{move: target.Move{Name: name}, change: change}
}

type game struct {
	options []option
	costs   atomic.Int64
	onCost  func(context.Context, int64) error
}

// toy costs 100 plus the changes of the options that it has taken.
type toy struct {
	*game
	taken []int
}

func start(options ...option) toy { return toy{game: &game{options: options}} }

func (s toy) has(name string) bool {
	return slices.ContainsFunc(s.taken, func(i int) bool { return s.options[i].move.Name == name })
}

func (s toy) legal(o option) bool {
	used := slices.ContainsFunc(s.taken, func(i int) bool {
		m := s.options[i].move
		return m.Name == o.move.Name && (m.Site == o.move.Site || m.Site == "" || o.move.Site == "")
	})
	return !used && (o.after == "" || s.has(o.after)) && !s.has(o.until)
}

func (s toy) Moves(context.Context) (moves []target.Move, _ error) {
	for _, o := range s.options {
		if s.legal(o) {
			moves = append(moves, o.move)
		}
	}
	return moves, nil
}

func (s toy) Apply(_ context.Context, move target.Move) (target.State, error) {
	i := slices.IndexFunc(s.options, func(o option) bool { return o.move == move })
	if i < 0 || !s.legal(s.options[i]) {
		return nil, target.ErrNotApplicable
	}
	if s.options[i].broken {
		return nil, errors.New("broken")
	}
	return toy{s.game, slices.Sorted(slices.Values(append(slices.Clone(s.taken), i)))}, nil
}

func (s toy) Cost(ctx context.Context) (target.Cost, error) {
	if count := s.costs.Add(1); s.onCost != nil {
		if err := s.onCost(ctx, count); err != nil {
			return target.Cost{}, err
		}
	}
	cost := 100.0
	for _, i := range s.taken {
		o := s.options[i]
		if o.costly {
			return target.Cost{}, errors.New("crashed")
		}
		if cost += o.change; s.has(o.with) {
			cost += o.bonus
		}
	}
	return target.Cost{Objective: cost}, nil
}

func (toy) Observe(context.Context, string) (env.Observation, error) {
	return env.Observation{}, errors.ErrUnsupported
}

func (s toy) Hash() target.Digest { return md5.Sum(fmt.Append(nil, s.taken)) }

func find(t *testing.T, s toy, options Options) *Result {
	t.Helper()
	r, err := Run(t.Context(), s, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *Result) last() float64 { return r.Curve[len(r.Curve)-1].Best }

func spell(p Path) string {
	var names []string
	for _, move := range p.Moves() {
		names = append(names, move.String())
	}
	return strings.Join(names, ", ")
}

// many has count options, of which every third saves 1 and the others lose 6.
func many(count int) toy {
	var options []option
	for i := range count {
		options = append(options, opt(fmt.Sprint("m", i), []float64{-1, 6, 6}[i%3]))
	}
	return start(options...)
}

func TestEverySearchSurvivesBadMovesAndFindsTheGains(t *testing.T) {
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			broken, costly, later := opt("broken", -50), opt("costly", -50), opt("later", -7)
			broken.broken, costly.costly, later.after = true, true, "big"
			r := find(t, start(broken, opt("small", -2), costly, opt("loss", 20), opt("big", -10), later), Options{Algorithm: name})
			if got := spell(r.Path); got != "big, later, small" && got != "big, small, later" || r.Stop != Exhausted {
				t.Fatalf("took %s and stopped as %s", got, r.Stop)
			}
			if r.Start.Objective != 100 || r.Path[0].Cost.Objective != 90 || r.Path[2].Cost.Objective != 81 || r.last() != 81 {
				t.Errorf("start %v, path %v, curve %v", r.Start, r.Path, r.Curve)
			}
			if len(r.Failures) < 2 || r.Failures[0].Move.Name != "broken" || r.Failures[1].Move.Name != "costly" {
				t.Errorf("failures: %v", r.Failures)
			}
			if len(r.Earlier) < 2 || len(r.Earlier[0]) != 2 {
				t.Errorf("earlier bests: %v", r.Earlier)
			}
			state, applied, err := Replay(t.Context(), start(opt("big", -10), opt("small", -2)), r.Path.Moves())
			if err != nil || len(applied) != 2 || !state.(toy).has("small") {
				t.Errorf("the replay applied %v: %v", applied, err)
			}
		})
	}
}

func TestOnlyBacktrackingClimbs(t *testing.T) {
	for hill, want := range map[float64][]float64{4: {100, 74, 100}, 6: {100, 100, 100}} {
		down := opt("down", -30)
		down.after = "up"
		for i, name := range Names() {
			if r := find(t, start(opt("up", hill), down), Options{Algorithm: name}); r.last() != want[i] {
				t.Errorf("over a hill of %v, %s reached %v, want %v", hill, name, r.last(), want[i])
			}
		}
	}
}

func TestBeamOutlivesABadFirstChoice(t *testing.T) {
	bait, modest, prize := opt("bait", -10), opt("modest", -8), opt("prize", -20)
	bait.until, modest.until, prize.after = "modest", "bait", "modest"
	for name, want := range map[string]float64{"greedy": 90, "beam": 72} {
		if r := find(t, start(bait, modest, prize), Options{Algorithm: name}); r.last() != want {
			t.Errorf("%s reached %v, want %v", name, r.last(), want)
		}
	}
}

func TestEqualStatesAreCostedOnce(t *testing.T) {
	if r := find(t, start(opt("a", -1), opt("b", -1), opt("c", -1)), Options{Algorithm: "backtracking"}); r.Evals != 7 {
		t.Errorf("%d evaluations of 7 states", r.Evals)
	}
}

func TestGreedyIsLazy(t *testing.T) {
	// Sweeping all moves before each of the 30 that are taken would need over 2000.
	if r := find(t, many(90), Options{}); r.last() != 70 || r.Evals > 2*90 {
		t.Errorf("reached %v in %d evaluations", r.last(), r.Evals)
	}
	if r := find(t, many(90), Options{Evals: 12}); len(r.Path) < 3 || r.Evals != 12 || r.Stop != Evals {
		t.Errorf("took %s in %d evaluations and stopped as %s", spell(r.Path), r.Evals, r.Stop)
	}
}

func TestGreedyTriesEveryVariantFirst(t *testing.T) {
	var options []option
	for i, change := range []float64{-1, -2, 3, -1, -2, -1, -3, -9} {
		options = append(options, option{move: target.Move{Name: "pad", Site: "s", Arg: fmt.Sprint(i)}, change: change})
	}
	if r := find(t, start(options...), Options{}); spell(r.Path) != "pad(7) at s" {
		t.Errorf("took %s", spell(r.Path))
	}
}

func TestGreedyRetriesLosersLastAndOnlyAfterAChange(t *testing.T) {
	late := opt("late", 5)
	late.with, late.bonus = "first", -15
	r := find(t, start(late, opt("first", -3), opt("second", -2), opt("never", 9)), Options{})
	if spell(r.Path) != "first, second, late" {
		t.Errorf("took %s", spell(r.Path))
	}
	if r := find(t, start(opt("loss", 1), opt("tiny", -0.2)), Options{}); r.Evals != 2 || len(r.Path) != 0 || len(r.Best.(toy).taken) != 0 {
		t.Errorf("took %q in %d evaluations", spell(r.Path), r.Evals)
	}
}

func TestGreedyNarrowsAMoveToTheSitesThatGain(t *testing.T) {
	at := func(site string, change float64) option {
		return option{move: target.Move{Name: "pad", Site: site}, change: change}
	}
	s := start(opt("pad", -5), opt("other", -2), at("a", -4), at("b", 3), at("c", -4))
	if r := find(t, s, Options{}); spell(r.Path) != "pad at a, pad at c, other" || r.last() != 90 || r.Stop != Exhausted {
		t.Errorf("took %s to reach %v, and stopped as %s", spell(r.Path), r.last(), r.Stop)
	}
}

func TestParallelResultsComeInMoveOrder(t *testing.T) {
	for _, name := range Names() {
		var paths []string
		for round := range int64(3) {
			s := many(12)
			s.onCost = func(_ context.Context, count int64) error {
				time.Sleep(time.Duration((count+round)%3) * 200 * time.Microsecond)
				return nil
			}
			r := find(t, s, Options{Algorithm: name, Parallelism: 4, Evals: 22})
			if paths = append(paths, spell(r.Path)); r.Evals > 22 || len(r.Path) == 0 {
				t.Errorf("%s took %q in %d evaluations", name, spell(r.Path), r.Evals)
			}
		}
		if len(slices.Compact(paths)) != 1 {
			t.Errorf("%s: paths differ: %q", name, paths)
		}
	}
}

func TestLimitsKeepTheBestSoFar(t *testing.T) {
	for _, name := range Names() {
		for _, want := range []Stop{Budget, Interrupted} {
			ctx, cancel := context.WithCancel(t.Context())
			s, reports := many(30), 0
			s.onCost = func(ctx context.Context, count int64) error {
				if count < 4 {
					return nil
				}
				if want == Interrupted {
					cancel()
				}
				<-ctx.Done()
				return ctx.Err()
			}
			r, err := Run(ctx, s, Options{Algorithm: name, Deadline: time.Now().Add(300 * time.Millisecond), Progress: func(Point) { reports++ }})
			cancel()
			if err != nil || r.Stop != want || spell(r.Path) != "m0" || r.Evals != 2 || len(r.Failures) > 0 || reports < 2 {
				t.Errorf("%s, %s: %+v, %d reports, %v", name, want, r, reports, err)
			}
		}
	}
}

func TestTheFrontierIsBounded(t *testing.T) {
	f := frontier{limit: 2}
	for _, cost := range []float64{3, 1, 4, 2} {
		f.push(node{cost: target.Cost{Objective: cost}})
	}
	if a, b := f.pop(), f.pop(); a.cost.Objective != 1 || b.cost.Objective != 2 || len(f.nodes) != 0 {
		t.Errorf("popped %v and %v, and %d are left", a.cost, b.cost, len(f.nodes))
	}
}

func TestUnknownAlgorithm(t *testing.T) {
	if _, err := Run(t.Context(), start(), Options{Algorithm: "annealing"}); err == nil || !strings.Contains(err.Error(), "beam") {
		t.Errorf("got %v", err)
	}
}

func TestAPanicInAParallelEvaluationReachesTheCaller(t *testing.T) {
	t.Setenv("GOTRACEBACK", "")
	defer func() {
		if cause := recover(); cause != "a bug" {
			t.Errorf("got %v", cause)
		}
	}()
	s := many(3)
	s.onCost = func(_ context.Context, count int64) error {
		if count == 4 {
			panic("a bug")
		}
		return nil
	}
	find(t, s, Options{Parallelism: 3})
}
