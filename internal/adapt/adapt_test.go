package adapt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/target"
)

// toy is a target with one state, whose search tries only the move that the policy likes best.
type toy struct {
	// pays is the move that saves a tenth.
	pays string
	// searching is called at each comparison.
	searching func(context.Context)
}

func toyConfig(features []string, moves ...string) target.EnvConfig {
	return target.EnvConfig{
		Actions: moves, Observation: "numbers", Reward: "saved",
		Observations: []env.Space{{Name: "numbers", Kind: env.KindFloats, Shape: []int{len(features)}, Labels: features}},
		Rewards:      []target.Reward{{Name: "saved", Cost: func(context.Context, target.State) (float64, error) { return 1, nil }}},
	}
}

func toyLens(config target.EnvConfig) (*search.Lens, error) {
	return search.NewLens("toy-v0", config, func(s target.State) target.State { return s }, func(target.Cost) float64 { return 1 })
}

func today() target.EnvConfig { return toyConfig([]string{"x", "y", "z"}, "a", "b", "c") }

func (*toy) open(context.Context) (string, error)                  { return "tool 2", nil }
func (*toy) lens() (*search.Lens, error)                           { return toyLens(today()) }
func (*toy) modes() []string                                       { return []string{report.Searching} }
func (k *toy) subject(context.Context, store.Run) (subject, *skip) { return k, nil }

func (*toy) Moves(context.Context) ([]target.Move, error) {
	return []target.Move{{Name: "a"}, {Name: "b"}, {Name: "c"}}, nil
}
func (k *toy) Apply(context.Context, target.Move) (target.State, error) { return k, nil }
func (*toy) Cost(context.Context) (target.Cost, error)                  { return target.Cost{Objective: 10}, nil }
func (*toy) Hash() target.Digest                                        { return target.Digest{1} }
func (*toy) Observe(context.Context, string) (env.Observation, error) {
	return env.Observation{Floats: []float32{1, 1, 1}}, nil
}

func (k *toy) compare(ctx context.Context, c contest) ([]report.Pair, error) {
	if k.searching != nil {
		k.searching(ctx)
	}
	before, err := k.cost(ctx, c.before)
	after, afterErr := k.cost(ctx, c.after)
	return []report.Pair{{Before: before, After: after}}, errors.Join(err, afterErr)
}

func (k *toy) cost(ctx context.Context, p *search.Policy) (float64, error) {
	moves, _ := k.Moves(ctx)
	scores := []float64{1, 0, 0}
	if p != nil {
		lens, _ := k.lens()
		guide, err := p.Guide(lens)
		if err == nil {
			scores, err = guide.Rate(ctx, k, moves)
		}
		if err != nil {
			return 0, err
		}
	}
	if moves[slices.Index(scores, slices.Max(scores))].Name == k.pays {
		return 0.9, nil
	}
	return 1, nil
}

// user has a home, and files that have been searched.
type user struct {
	*testing.T
	toy
	dir   string
	files int
}

func newUser(t *testing.T, files int) *user {
	t.Setenv(home.Env, t.TempDir())
	u := &user{T: t, toy: toy{pays: "b"}, dir: t.TempDir()}
	for range files {
		u.search(today(), "tool 2")
	}
	return u
}

// search records a run on a new file, in which every move of an environment was tried.
func (u *user) search(config target.EnvConfig, tool string) {
	lens, err := toyLens(config)
	check(u.T, err)
	w := store.NewTreeWriter(store.Header{Env: lens.Env, Observation: lens.Spec.Observation, Action: lens.Spec.Action, Reward: lens.Spec.Reward, Scale: -1})
	nodes := []store.Node{{Parent: store.None, Offer: store.None, Cost: 10}}
	for _, name := range config.Actions {
		move := target.Move{Name: name}
		n := store.Node{Move: move, Offer: w.Offer(store.Offer{Action: name, Move: move}), Cost: 11}
		if name == u.pays {
			n.Cost = 9
		}
		nodes = append(nodes, n)
	}
	w.View(store.View{Observation: env.Observation{Floats: slices.Repeat([]float32{1}, len(config.Observations[0].Labels))}, Legal: [][2]int{{0, len(config.Actions)}}})
	tree, err := w.Finish(nodes)
	check(u.T, err)
	u.save(tree, tool)
}

func (u *user) save(tree []byte, tool string) {
	u.files++
	r := searched(u.T, fmt.Sprint(u.dir, "/", u.files, ".c"), fmt.Sprint(u.files)).Run
	r.Target, r.Tool, r.Started = shipped.LLVM, tool, time.Now()
	path, _ := store.EpisodesPath()
	episodes, err := store.OpenEpisodes(path, time.Second)
	check(u.T, err)
	defer episodes.Close()
	check(u.T, episodes.Save(r, tree))
}

func (u *user) run(ctx context.Context, o Options) (*report.Learned, error) {
	o.Steps, o.Jobs = 20, 1
	return runWith(ctx, o, func(string, Options) kind { return &u.toy })
}

// learn expects an outcome, and a summary with some texts.
func (u *user) learn(ctx context.Context, o Options, want report.LessonOutcome, texts ...string) *report.Lesson {
	u.Helper()
	r, err := u.run(ctx, o)
	check(u.T, err)
	var summary strings.Builder
	check(u.T, r.WriteSummary(&summary))
	missing := slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(summary.String(), text) })
	if r.Targets[0].Outcome != want || len(missing) > 0 {
		u.Fatalf("the outcome is %s, want %s and %q:\n%s", r.Targets[0].Outcome, want, missing, &summary)
	}
	return r.Targets[0]
}

func (u *user) adopted() string {
	h, err := shipped.ReadHistory(shipped.LLVM)
	check(u.T, err)
	return h.Path()
}

func TestAGainIsAdoptedOnceAndCanBeUndone(t *testing.T) {
	u, ctx := newUser(t, 9), t.Context()
	u.learn(ctx, Options{DryRun: true}, report.Better, "would adopt")
	dir, _ := shipped.Dir(shipped.LLVM)
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("a dry run has left a folder")
	}
	l := u.learn(ctx, Options{}, report.Better, "adopted what it learned: objects are 10.0% smaller than before, on 4 files", "from 5 runs on 5 files", "--undo")
	if l.Policy == "" || l.Policy != u.adopted() {
		t.Fatalf("%q is in use, want %q", u.adopted(), l.Policy)
	}
	u.learn(ctx, Options{}, report.NothingNew)

	u.search(today(), "tool 2")
	if again := u.learn(ctx, Options{}, report.NotBetter, "nothing changed"); again.Before != "learned" || u.adopted() != l.Policy {
		t.Errorf("it went on from %q, and %q is in use", again.Before, u.adopted())
	}
	_, err := Undo("", false, false)
	if check(t, err); u.adopted() != "" {
		t.Errorf("%s is still in use", u.adopted())
	}
	u.learn(ctx, Options{}, report.Better)
}

func TestALogThatMisleadsIsNotAdopted(t *testing.T) {
	u := newUser(t, 8)
	u.pays = "a"
	output := filepath.Join(u.dir, "new.safetensors")
	u.learn(t.Context(), Options{Output: output}, report.NotBetter, "11.1% larger")
	if _, err := search.LoadPolicy(output); err != nil || u.adopted() != "" {
		t.Errorf("the output gives %v, and %q is in use", err, u.adopted())
	}
}

func TestTooFewRunsSaysHowManyMore(t *testing.T) {
	u := newUser(t, 0)
	for needed := 8; needed > 0; needed-- {
		if _, err := u.run(t.Context(), Options{}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), fmt.Sprintf("runs on %d more file", needed)) {
			t.Fatalf("with %d files: %v", u.files, err)
		}
		u.search(today(), "tool 2")
	}
	u.learn(t.Context(), Options{}, report.Better)
}

func TestRunsOfOtherVersionsAreUsedOrCounted(t *testing.T) {
	u := newUser(t, 12)
	u.learn(t.Context(), Options{}, report.Better)
	u.search(toyConfig([]string{"z", "new", "x"}, "gone", "c", "b", "a"), "tool 1")
	u.search(toyConfig([]string{"p", "q"}, "a", "b", "c"), "tool 1")
	u.search(toyConfig([]string{"x", "y", "z"}, "d", "e", "f"), "tool 1")
	u.save([]byte("no tree"), "tool 2")
	for i := range 4 { // so that they are not held back
		check(t, os.Remove(fmt.Sprint(u.dir, "/", u.files-i, ".c")))
	}
	u.learn(t.Context(), Options{}, report.NotBetter, "from 9 runs on 9 files", "1 of the runs came from another version of LLVM",
		"4 files moved", "2 runs from a version whose", "1 damaged run", "1 step with a move that no longer exists")
}

func TestAnUnfinishedTestAdoptsNothing(t *testing.T) {
	u := newUser(t, 18)
	ctx, interrupt := context.WithCancel(t.Context())
	searches := 0
	u.searching = func(context.Context) {
		if searches++; searches == 6 {
			interrupt()
		}
	}
	u.learn(ctx, Options{}, report.LessonInterrupted, "nothing changed")
	u.searching = func(ctx context.Context) { <-ctx.Done() }
	u.learn(t.Context(), Options{Budget: time.Second / 2}, report.OutOfTime, "--budget")
	if u.adopted() != "" {
		t.Errorf("%s is in use", u.adopted())
	}

	u.searching = func(ctx context.Context) {
		if _, err := Undo(shipped.LLVM, true, false); err != nil {
			t.Errorf("with nothing to reset: %v", err)
		}
		if _, err := u.run(ctx, Options{}); err == nil || !strings.Contains(err.Error(), "another `burnish learn`") {
			t.Errorf("a second call gives %v", err)
		}
	}
	u.learn(t.Context(), Options{}, report.Better, "on 6 files")
}

func TestDamageToWhatWasLearnedIsMended(t *testing.T) {
	u := newUser(t, 8)
	l := u.learn(t.Context(), Options{}, report.Better)
	check(t, os.Truncate(l.Policy, 100))
	if l = u.learn(t.Context(), Options{}, report.Better); len(l.Warnings) != 1 || l.Before != "none" {
		t.Errorf("it went on from %q, with the warnings %q", l.Before, l.Warnings)
	}
	_, err := search.LoadPolicy(u.adopted())
	check(t, err)

	check(t, os.Truncate(filepath.Join(filepath.Dir(l.Policy), "inputs.json"), 30))
	if _, err := u.run(t.Context(), Options{}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "remove the folder") {
		t.Errorf("with no account of the inputs that were trained on: %v", err)
	}
}

func TestTheManifestsCanBeFollowed(t *testing.T) {
	for _, target := range shipped.Targets() {
		l := &lesson{kind: kindOf(target, Options{}), report: &report.Lesson{Target: target}}
		t.Setenv(home.Env, t.TempDir())
		check(t, l.readState())
		c, err := l.config()
		check(t, err)
		_, err = c.Algorithm.Check(c.Settings)
		if check(t, err); shipped.Has(target) != (l.start != nil) {
			t.Errorf("%s: the shipped policy does not fit its target", target)
		}
		for name := range l.recipe.settings {
			if _, used := c.Settings[name]; !used {
				t.Errorf("%s: %s has no setting %q", target, c.Algorithm.Name, name)
			}
		}
	}
}
