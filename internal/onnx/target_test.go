package onnx

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	toy "github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/target"
)

func TestMain(m *testing.M) { toy.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, path string, options Options) *Target {
	t.Helper()
	model, err := Open(t.Context(), path, options)
	must(t, err)
	t.Cleanup(func() { must(t, model.Close()) })
	_, err = model.Load(t.Context())
	must(t, err)
	return model
}

func loadToy(t *testing.T, m *graph.Model, rules ...rewrite.Rule) *Target {
	t.Helper()
	return load(t, toy.Save(t, m), Options{Rules: rules})
}

func apply(t *testing.T, s *State, move target.Move) *State {
	t.Helper()
	next, err := s.apply(t.Context(), move)
	must(t, err)
	return next
}

func TestAMoveOnTheBaselineImpliesTheCleanUp(t *testing.T) {
	t.Parallel()
	model := loadToy(t, toy.Model(1, toy.Idle, toy.Waste, toy.Waste), toy.DropIdentity, toy.DropWaste)
	base := model.Baseline()
	moves, err := base.Moves(t.Context())
	must(t, err)
	if len(moves) != 2 || moves[0] != CleanUp || moves[1].Name != "drop-waste" {
		t.Fatalf("moves: %v", moves)
	}
	direct, stepwise := apply(t, base, moves[1]), apply(t, apply(t, base, CleanUp), moves[1])
	if direct.Hash() != stepwise.Hash() || direct.Hash() == base.Hash() || !slices.Equal(direct.Path(), moves) {
		t.Errorf("the paths %v and %v end apart", direct.Path(), stepwise.Path())
	}
	if h := direct.History(); h[0].Fired["drop-identity"] != 1 || h[1].Fired["drop-waste"] != 2 {
		t.Errorf("history: %v", h)
	}
	for _, move := range append(moves, target.Move{Name: "unknown"}) {
		if _, err := direct.Apply(t.Context(), move); !errors.Is(err, target.ErrNotApplicable) {
			t.Errorf("%s again: %v", move, err)
		}
	}

	before, err := base.Cost(t.Context())
	must(t, err)
	after, err := direct.Cost(t.Context())
	must(t, err)
	if before.Metrics[MultiplyAdds] != 8*toy.Rows*toy.Width*toy.Width || after.Metrics[MultiplyAdds] != 0 ||
		after.Metrics[Kernels] != 1 || after.Metrics[MemoryTraffic] != 2*4*toy.Rows*toy.Width || after.Metrics[Time] != after.Objective {
		t.Errorf("before %v, after %v", before, after)
	}
	must(t, model.Verify(t.Context(), base, direct))
	out := filepath.Join(t.TempDir(), "out.onnx")
	must(t, model.Write(t.Context(), direct, out))
	written, err := modelfile.Load(out)
	must(t, err)
	if written.Model.Graph.Digest() != direct.Hash() {
		t.Error("the file holds another graph")
	}
	must(t, written.Close())
}

func TestCostRulesOutWrongAndOvergrownModels(t *testing.T) {
	t.Parallel()
	grow := rewrite.Rule{Name: "grow", Class: rewrite.Portable, Pattern: rewrite.MustParse("(Tanh ?x)"),
		Build: func(m rewrite.Match, g *rewrite.Builder) rewrite.Value {
			zero := g.Reduce("ReduceSum", g.Const(tensor.Zeros(tensor.Float32, 1<<16)), true, 0)
			return g.Op("Tanh", g.Op("Add", m.Value("x"), zero))
		}}
	path := toy.Save(t, toy.Model(1, toy.Needed))
	for growth, want := range map[float64]error{0: nil, 1.5: ErrTooLarge} {
		base := load(t, path, Options{Rules: []rewrite.Rule{toy.DropNeeded, grow}, MaxGrowth: growth}).Baseline()
		if _, err := apply(t, base, target.Move{Name: "grow"}).Cost(t.Context()); !errors.Is(err, want) {
			t.Errorf("with a cap of %v: %v", growth, err)
		}
		if _, err := apply(t, base, target.Move{Name: "drop-needed"}).Cost(t.Context()); !errors.Is(err, verify.ErrMismatch) {
			t.Errorf("a wrong model: %v", err)
		}
	}
}

func TestFoldsThatSpoilTheOutputsAreLeftOut(t *testing.T) {
	t.Parallel()
	fold := toy.DropNeeded
	fold.Class = rewrite.Fold
	model := loadToy(t, toy.Model(1, toy.Idle, toy.Needed, toy.Waste), toy.DropIdentity, fold, toy.DropWaste)
	s := apply(t, model.Baseline(), target.Move{Name: "drop-waste"})
	if !s.Exact() || s.History()[0].Fired["drop-identity"] != 1 {
		t.Errorf("history: %v", s.History())
	}
	must(t, model.Verify(t.Context(), model.Baseline(), s))
}

func TestOnlyAnExportersHabitIsFrozen(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		listed, left int
		keep         bool
	}{{4, 0, false}, {4, 4, true}, {3, 3, false}} {
		m := toy.Model(1, toy.Needed)
		for _, w := range m.Graph.Initializers[:c.listed] {
			m.Graph.Inputs = append(m.Graph.Inputs, graph.Port{Name: w.Name, Type: w.Tensor.Type, Shape: graph.FixedShape(w.Tensor.Dims...)})
		}
		model := load(t, toy.Save(t, m), Options{Rules: []rewrite.Rule{}, KeepInputs: c.keep})
		s := apply(t, model.Baseline(), CleanUp)
		if left := len(s.model.Graph.Inputs) - 1; left != c.left {
			t.Errorf("%+v: %d weights are still inputs", c, left)
		}
		must(t, model.Verify(t.Context(), model.Baseline(), s))
	}
}

func TestMovesAreRankedByPromise(t *testing.T) {
	offer := func(name, site string) rewrite.Offer {
		return rewrite.Offer{Move: target.Move{Name: name, Site: site}, Values: []string{site, site}}
	}
	shares := map[string]float64{"hot": 0.4, "warm": 0.06, "mild": 0.03, "cold": 0.001}
	offers := []rewrite.Offer{offer("a", "mild"), offer("a", "cold"), offer("b", "warm"), offer("b", "hot"), offer("c", "cold")}
	var got []string
	for _, move := range rank(offers, []rewrite.Rule{{Name: "a"}, {Name: "b"}, {Name: "c"}}, shares) {
		got = append(got, move.String())
	}
	if want := []string{"b", "b at hot", "a", "c at cold", "b at warm", "a at mild"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOptionsAreCheckedAgainstTheModel(t *testing.T) {
	m := toy.Model(1, toy.Idle, toy.Waste)
	path, idle := toy.Save(t, m), m.Graph.Nodes[0].Outputs[0]
	rules := []rewrite.Rule{toy.DropIdentity, toy.DropWaste}
	for want, options := range map[string]Options{
		"always runs":                   {Rules: rules, SkipRules: []string{rewrite.RemoveUnused}},
		`the nearest is "drop-waste"`:   {Rules: rules, SkipRules: []string{"drop-wsate"}},
		`the nearest is "` + idle + `"`: {Keep: []string{idle + "x"}},
		"--max-growth":                  {MaxGrowth: 0.5},
		"--tolerance":                   {Tolerance: -1},
	} {
		if _, err := Open(t.Context(), path, options); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, options := range []Options{{Portable: true}, {SkipRules: []string{"drop-waste"}}} {
		options.Rules, options.Keep = rules, []string{idle}
		moves, err := load(t, path, options).Baseline().Moves(t.Context())
		if err != nil || len(moves) > 0 {
			t.Errorf("moves %v, error %v", moves, err)
		}
	}
}

func TestAMissingRuntimePointsAtSetup(t *testing.T) {
	for _, name := range []string{ort.LibraryEnv, "PATH", "VIRTUAL_ENV", "CONDA_PREFIX"} {
		t.Setenv(name, "")
	}
	t.Setenv(home.Env, t.TempDir())
	model, err := Open(t.Context(), toy.Save(t, toy.Model(1)), Options{})
	must(t, err)
	if _, err := model.Load(t.Context()); !errors.Is(err, ort.ErrNotFound) || !strings.Contains(err.Error(), "burnish setup") {
		t.Errorf("got %v", err)
	}
	must(t, model.Close())
}

func TestRandomOutputsDoNotRuleOutACandidate(t *testing.T) {
	t.Parallel()
	noise := func(s *build.Sketch, x build.Value) build.Value { return s.Op("Add", x, s.Op("RandomNormalLike", x)) }
	model := loadToy(t, toy.Model(1, toy.Waste, noise), toy.DropWaste)
	_, err := apply(t, model.Baseline(), target.Move{Name: "drop-waste"}).Cost(t.Context())
	must(t, err)
}

// A search keeps a model this small unchanged, so here each move is forced.
func TestEveryMoveKeepsTheSharedCasesRight(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/data/onnx/cases/*.onnx")
	if len(paths) == 0 {
		t.Skip("no shared data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			var options Options
			if strings.Contains(path, "qdq_int8") {
				options.Tolerance = 0.02 // as its manifest entry says
			}
			model := load(t, path, options)
			if custom := strings.Contains(path, "custom_op"); custom != (model.Unrunnable() != nil) {
				t.Fatalf("unrunnable: %v", model.Unrunnable())
			}
			moves, err := model.Baseline().Moves(t.Context())
			must(t, err)
			for _, move := range moves {
				s := apply(t, model.Baseline(), move)
				must(t, rewrite.Check(s.model))
				c, err := model.Stage(t.Context(), s, filepath.Join(t.TempDir(), "out.onnx"))
				must(t, err)
				if _, err := c.Verify(t.Context(), time.Second); err != nil {
					t.Errorf("%s: %v", move, err)
				}
				c.Close()
			}
		})
	}
}
