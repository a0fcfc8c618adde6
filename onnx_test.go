package burnish

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	toy "github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

func TestMain(m *testing.M) {
	WorkerMain()
	toy.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func decode(t *testing.T, path string) *graph.Model {
	t.Helper()
	m, err := modelfile.Decode(read(t, path))
	must(t, err)
	return m
}

func count(m *graph.Model, op string) int {
	return len(slices.DeleteFunc(slices.Clone(m.Graph.Nodes), func(n *graph.Node) bool { return n.Op != op }))
}

func summary(r *Result) string {
	var text strings.Builder
	if err := r.WriteSummary(&text); err != nil {
		return err.Error()
	}
	return text.String()
}

func says(t *testing.T, r *Result, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(summary(r), phrase) {
			t.Errorf("the summary lacks %q:\n%s", phrase, summary(r))
		}
	}
}

func speed(r *Result) *report.Speed { return r.evidence.(*report.Speed) }

// optimizeWith uses the given rules in place of the real ones. It sets no budget,
// so that a slow machine still has time for every repair.
func optimizeWith(ctx context.Context, t *testing.T, options Options, rules ...rewrite.Rule) *Result {
	t.Helper()
	options.Evals, options.Policy = 50, "none"
	forTarget := options.forTarget()
	forTarget.Rules = rules
	result, err := optimizeModel(ctx, options, forTarget)
	must(t, err)
	return result
}

func TestOptimizeThenReplayThenCompare(t *testing.T) {
	t.Parallel()
	m := toy.Model(1, toy.Idle, toy.Waste, toy.Waste, toy.Absorbed)
	m.Metadata = []graph.Property{{Key: "burnish.cpu", Value: "earlier"}, {Key: "owner", Value: "me"}}
	input := toy.Save(t, m)
	original, dir := read(t, input), filepath.Dir(input)
	recipe, page := filepath.Join(dir, "moves.json"), filepath.Join(dir, "report.html")
	absorb := rewrite.Line(rewrite.Portable, "absorb: (Max ?x (Min ?w ?x)) => ?x", nil)
	rules := []rewrite.Rule{toy.DropIdentity, toy.DropWaste, absorb}
	var last Progress
	r := optimizeWith(t.Context(), t, Options{Input: input, SaveRecipe: recipe, Report: page, Progress: func(p Progress) { last = p }}, rules...)
	says(t, r, "faster", "2 × drop-waste", "; 1 clean-up\n", "outputs match", "no move was left")
	out := decode(t, filepath.Join(dir, "model.opt.onnx"))
	if !r.Improved || count(out, "MatMul") != 0 || !bytes.Equal(read(t, input), original) || last.Evals == 0 || last.Estimate <= 1 {
		t.Fatalf("%+v, %+v", r, last)
	}
	cpus := slices.DeleteFunc(slices.Clone(out.Metadata), func(p graph.Property) bool { return p.Key != "burnish.cpu" })
	if len(cpus) != 1 || cpus[0].Value != speed(r).Machine.CPU || !slices.Contains(out.Metadata, m.Metadata[1]) {
		t.Errorf("metadata: %v", out.Metadata)
	}
	var saved float64
	for _, rule := range speed(r).Rules {
		saved += rule.Saved
	}
	if curve := speed(r).Search.Curve; saved+curve[len(curve)-1].Cost < 0.999 || saved+curve[len(curve)-1].Cost > 1.001 {
		t.Errorf("the rules %v do not add up to the curve %v", speed(r).Rules, curve)
	}
	if len(speed(r).Timings) != 2 || !bytes.Contains(read(t, page), []byte("drop-waste")) {
		t.Errorf("%d timings, or a page without the rule", len(speed(r).Timings))
	}

	// Other weights, a layer fewer, and a recipe that an editor gave a byte order mark.
	must(t, os.WriteFile(recipe, append([]byte("\ufeff"), read(t, recipe)...), 0o600))
	again := optimizeWith(t.Context(), t, Options{Input: toy.Save(t, toy.Model(2, toy.Idle, toy.Waste)), Recipe: recipe}, rules...)
	if says(t, again, "2 moves applied, 1 skipped", "outputs match"); !again.Improved || speed(again).Search != nil {
		t.Error(summary(again))
	}

	both, err := Compare(t.Context(), input, r.Output, Options{Budget: time.Second})
	must(t, err)
	if speed(both).Verification == nil || len(speed(both).Timings) != 2 || both.Output != "" {
		t.Error(summary(both))
	}
}

func TestWithNoGainTheOutputIsTheInput(t *testing.T) {
	t.Parallel()
	input := toy.Save(t, toy.Model(1, toy.Needed))
	r := optimizeWith(t.Context(), t, Options{Input: input}, toy.DropNeeded)
	says(t, r, "original is kept", "drop-needed was ruled out")
	if r.Improved || r.Ratio != 1 || !bytes.Equal(read(t, r.Output), read(t, input)) {
		t.Errorf("%+v", r)
	}
}

func TestAGuiltyMoveIsDropped(t *testing.T) {
	fold := toy.DropNeeded
	fold.Class = rewrite.Fold
	for _, c := range []struct {
		name, note string
		layer      toy.Layer
		rule       rewrite.Rule
	}{
		{"wrong at the second size", "was dropped", toy.NeededInBatches, toy.DropNeeded},
		{"a wrong clean-up", "only exact clean-ups", toy.NeededInBatches, fold},
		{"slower at the second size", "slower at x=2x", toy.Absorbed, toy.ShiftToBatches},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			input := toy.Save(t, toy.Model(1, toy.Waste, c.layer, toy.Waste, toy.Waste))
			r := optimizeWith(t.Context(), t, Options{Input: input}, toy.DropWaste, c.rule)
			if says(t, r, c.note, "3 × drop-waste"); !r.Improved || count(decode(t, r.Output), "MatMul") != 4 {
				t.Error(summary(r))
			}
		})
	}
}

func TestAnInterruptionWritesTheBestSoFar(t *testing.T) {
	for _, stage := range []string{"choosing inputs", "searching"} {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			searching := stage == "searching"
			progress := func(p Progress) {
				if p.Stage == stage && (!searching || p.Evals > 0) {
					cancel()
				}
			}
			input := toy.Save(t, toy.Model(1, toy.Waste, toy.Waste))
			r := optimizeWith(ctx, t, Options{Input: input, Progress: progress}, toy.DropWaste)
			says(t, r, "interrupted")
			if r.Improved != searching || (speed(r).Verification != nil) != searching || (count(decode(t, r.Output), "MatMul") == 0) != searching {
				t.Error(summary(r))
			}
		})
	}
}

func TestTheSearchOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	var model *onnx.Target
	killed := 0
	// Its site holds most of the time, so it is tried first.
	fatal := rewrite.Rule{Name: "fatal", Class: rewrite.Portable, Pattern: rewrite.MustParse("(MatMul ?x ?w)"),
		Build: func(m rewrite.Match, g *rewrite.Builder) rewrite.Value {
			if killed == 0 {
				killed = model.WorkerPID()
				worker, err := os.FindProcess(killed)
				must(t, err)
				must(t, worker.Kill())
			}
			return g.Op("Neg", g.Op("Neg", g.Like(m.Root(), m.Value("x"), m.Value("w"))))
		}}
	model, err := onnx.Open(t.Context(), toy.Save(t, toy.Model(1, toy.Waste)), onnx.Options{Rules: []rewrite.Rule{fatal, toy.DropWaste}})
	must(t, err)
	defer func() { must(t, model.Close()) }()
	baseline, err := model.Load(t.Context())
	must(t, err)
	found, err := search.Run(t.Context(), baseline, search.Options{Evals: 4})
	must(t, err)
	if killed == 0 || model.WorkerPID() == killed || len(found.Path) == 0 || found.Path[len(found.Path)-1].Cost.Metrics[onnx.MultiplyAdds] != 0 {
		t.Errorf("killed %d, took %v, failures %v", killed, found.Path, found.Failures)
	}
	for _, f := range found.Failures {
		if f.Move.Name != "fatal" || !errors.Is(f.Err, ort.ErrCrashed) {
			t.Errorf("%s: %v", f.Move, f.Err)
		}
	}
}

func TestAModelThatDoesNotRunGetsExactCleanUps(t *testing.T) {
	t.Parallel()
	unknown := func(s *build.Sketch, x build.Value) build.Value { return s.Op("Mystery", x) }
	fold := toy.DropNeeded
	fold.Class = rewrite.Fold
	input := toy.Save(t, toy.Model(1, toy.Idle, toy.Waste, toy.Needed, unknown))
	r := optimizeWith(t.Context(), t, Options{Input: input}, toy.DropIdentity, toy.DropWaste, fold)
	says(t, r, "nothing was timed", "Mystery")
	if out := decode(t, r.Output); count(out, "Identity") != 0 || count(out, "MatMul") != 8 || r.Ratio != 0 {
		t.Error(summary(r))
	}
}

func TestBadCallsChangeNothing(t *testing.T) {
	input := toy.Save(t, toy.Model(1, toy.Waste))
	dir := filepath.Dir(input)
	at := func(name string) string { return filepath.Join(dir, name) }
	recipe := func(content string) string {
		path := filepath.Join(t.TempDir(), "recipe.json")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	good := recipe(`{"version": 1, "target": "ONNX", "moves": []}`)
	for _, c := range []struct {
		want    string
		options Options
	}{
		{"model.onnx", Options{Output: input}},
		{"model.onnx", Options{Report: input}},
		{"missing", Options{Output: at("missing/out.onnx")}},
		{"missing", Options{SaveRecipe: at("missing/moves.json")}},
		{"two outputs", Options{Report: at("model.opt.onnx")}},
		{"same file", Options{Recipe: good, Output: good}},
		{"greedy, backtracking, beam", Options{Search: "annealing"}},
		{"--budget", Options{Budget: -1}},
		{"--shape", Options{ONNX: ONNXOptions{Shapes: []string{"x=1x2"}}}},
		{"cannot be read", Options{Recipe: at("absent.json")}},
		{"upgrade burnish", Options{Recipe: recipe(`{"version": 2, "moves": {}}`)}},
		{"line 2: this is not JSON", Options{Recipe: recipe("{\n,")}},
		{"line 1: a recipe has no number there", Options{Recipe: recipe(`{"version": 1, "moves": [3]}`)}},
		{`needs "version"`, Options{Recipe: recipe(`{}`)}},
		{`move 1 has no "name"`, Options{Recipe: recipe(`{"version": 1, "moves": [{}]}`)}},
		{`is for "llvm"`, Options{Recipe: recipe(`{"version": 1, "target": "llvm", "moves": []}`)}},
	} {
		c.options.Input = input
		if _, err := Optimize(t.Context(), c.options); !errors.Is(err, ErrInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Fatalf("%q left %v", c.want, entries)
		}
	}
}

func TestCompareReportsAMismatch(t *testing.T) {
	t.Parallel()
	r, err := Compare(t.Context(), toy.Save(t, toy.Model(1, toy.Needed)), toy.Save(t, toy.Model(2, toy.Needed)), Options{})
	if !errors.Is(err, ErrMismatch) || errors.Is(err, ErrInput) || r == nil || speed(r).Outcome != report.Different || speed(r).Reason == "" {
		t.Fatalf("%+v: %v", r, err)
	}
}

func TestCompareDoesNotTrustTheInnerNamesOfAStranger(t *testing.T) {
	t.Parallel()
	// The wasted tensors have the same names and other values.
	r, err := Compare(t.Context(), toy.Save(t, toy.Model(1, toy.Waste)), toy.Save(t, toy.Model(2, toy.Waste)), Options{Budget: time.Second})
	must(t, err)
	says(t, r, "outputs match")
}

func TestTheScheduleLeavesTimeForTheChecks(t *testing.T) {
	for _, load := range []time.Duration{time.Millisecond, time.Second, 4 * time.Second} {
		s := schedule{began: time.Now(), budget: time.Minute, pace: onnx.Pace{Load: load, Runs: []time.Duration{load / 5, load / 5}, Checks: 12}}
		reserve := s.budget - s.searchEnd().Sub(s.began)
		if least := s.leastVerify() + s.leastTiming(); reserve+s.budget/4 < least || reserve > max(least, s.budget/2) {
			t.Errorf("a model that loads in %v has %v for checks that need %v", load, reserve, least)
		}
	}
	slow := schedule{began: time.Now().Add(-30 * time.Second), budget: time.Minute, pace: onnx.Pace{Load: 8 * time.Second, Runs: []time.Duration{time.Second}}}
	if slow.budget = slow.ample(); time.Until(slow.searchEnd()) < 5*slow.pace.Load {
		t.Errorf("the suggested budget of %v leaves no time to search", slow.budget)
	}
	if s := (schedule{began: time.Now()}); !s.searchEnd().IsZero() || !s.affords(0) {
		t.Error("a run without a budget has a deadline")
	}
}

func TestALargeGainIsTimedAgainAfterAnInterruption(t *testing.T) {
	pace := onnx.Pace{Load: 50 * time.Millisecond, Runs: []time.Duration{20 * time.Millisecond}}
	s := schedule{began: time.Now(), budget: time.Minute, pace: pace, hurried: time.Now().Add(-hurriedLimit)}
	if large, small := s.secondTiming(2), s.secondTiming(1.03); large < 4*hurriedCheck || small != 0 {
		t.Errorf("a large gain gets %v and a small one %v", large, small)
	}
	if s.hurried = (time.Time{}); s.secondTiming(1.03) <= s.wantedTiming() {
		t.Error("with time to spare, a small gain gets no longer timing")
	}
}

func TestAReplayedCleanUpThatChangesNothingIsSkipped(t *testing.T) {
	t.Parallel()
	recipe := filepath.Join(t.TempDir(), "moves.json")
	must(t, writeRecipe(recipe, onnxTarget, []target.Move{onnx.CleanUp}))
	r := optimizeWith(t.Context(), t, Options{Input: toy.Save(t, toy.Model(1, toy.Needed)), Recipe: recipe}, toy.DropIdentity)
	says(t, r, "0 moves applied, 1 skipped", "changes nothing")
}

func TestSharedCases(t *testing.T) {
	paths, _ := filepath.Glob("../shared/data/onnx/cases/*.onnx")
	if len(paths) == 0 {
		t.Skip("no shared data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r, err := Optimize(t.Context(), Options{Input: path, Output: filepath.Join(t.TempDir(), "out.onnx"), Budget: 2 * time.Second})
			must(t, err)
			if untimed := speed(r).Outcome == report.Untimed; untimed != strings.Contains(path, "custom_op") || r.Improved != (speed(r).Verification != nil) {
				t.Error(summary(r))
			}
			out, err := modelfile.Load(r.Output)
			must(t, err)
			must(t, rewrite.Check(out.Model))
			must(t, out.Close())
		})
	}
}
