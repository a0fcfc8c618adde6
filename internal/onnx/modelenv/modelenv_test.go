package modelenv

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx"
	onnxbuild "github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/features"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	toy "github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/target"
)

func TestMain(m *testing.M) { toy.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var toyRules = []rewrite.Rule{toy.DropIdentity, toy.DropWaste, toy.DropNeeded}

const dropWaste, dropNeeded, noOp = 0, 1, 2

func open(t *testing.T, table []rewrite.Rule, options env.Options) env.Session {
	t.Helper()
	all := env.Options{}
	for _, o := range Entry().Options {
		all[o.Name] = o.Default
	}
	maps.Copy(all, options)
	e, err := build(all, table)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })
	return e.(env.Session)
}

func reset(t *testing.T, e env.Env, task string) env.Step {
	t.Helper()
	step, err := e.Reset(t.Context(), env.Start{Task: task})
	must(t, err)
	return step
}

func take(t *testing.T, e env.Env, index, location int) env.Step {
	t.Helper()
	step, err := e.Step(t.Context(), env.Action{Index: index, Location: location})
	must(t, err)
	return step
}

// turnedWaste is Waste on a tensor of another shape, which makes it another site.
func turnedWaste(s *onnxbuild.Sketch, x onnxbuild.Value) onnxbuild.Value {
	flat := toy.Waste(s, s.Op("Reshape", x, s.Ints(-1, toy.Width)))
	return s.Op("Reshape", flat, s.Ints(-1, toy.Rows, toy.Width))
}

func TestAnEpisodeAsTheThesisGivesIt(t *testing.T) {
	t.Parallel()
	path := toy.Save(t, toy.Model(1, toy.Idle, toy.Waste, turnedWaste, toy.Needed))
	e := open(t, toyRules, env.Options{"task": path, "alpha": "0.5", "beta": "2", "everywhere": "false"})
	if labels := e.Spec().Action.Labels; !slices.Equal(labels, []string{"drop-waste", "drop-needed", "no-op"}) {
		t.Fatalf("actions: %v", labels)
	}
	first := reset(t, e, "")
	g := first.Observation.Graph
	if !slices.Equal(first.Mask.Locations, []int{2, 1, 200}) || len(g.Sites) != 3 || first.Info.Task != path {
		t.Fatalf("mask %v, sites %v, task %s", first.Mask, g.Sites, first.Info.Task)
	}
	var matched []string
	for _, node := range g.Sites[1].Nodes {
		matched = append(matched, features.NodeTypes()[g.NodeTypes[node]])
	}
	if !slices.Equal(matched, []string{"Mul", "Add"}) || g.Sites[0].Nodes[1] >= g.Sites[1].Nodes[0] {
		t.Errorf("the second site holds %v; sites: %v", matched, g.Sites)
	}
	if slices.Contains(g.NodeTypes, int32(slices.Index(features.NodeTypes(), "Identity"))) {
		t.Error("the first state was not cleaned up")
	}

	if step := take(t, e, dropWaste, 2); step.Reward != -100 || !step.Info.Illegal || step.Done() {
		t.Errorf("a masked location: %+v", step.Info)
	}
	if step := take(t, e, dropNeeded, 0); step.Info.Failure == nil || step.Reward != 0 || !step.Info.NoEffect || step.Mask.Legal[dropNeeded] {
		t.Errorf("a rule that changes the outputs: %+v", step.Info)
	}
	step := take(t, e, dropWaste, 1)
	fall := func(metric string) float64 { return first.Info.Metrics[metric] - step.Info.Metrics[metric] }
	if step.Reward <= 0 || fall(onnx.MultiplyAdds) != 4*toy.Rows*toy.Width*toy.Width || fall(onnx.Kernels) <= 0 || step.Mask.Locations[dropWaste] != 1 {
		t.Errorf("dropping a third of the work: reward %v, metrics %v, mask %v", step.Reward, step.Info.Metrics, step.Mask)
	}
	for name, want := range map[string]float64{
		"time":            1e3 * fall(onnx.Time),
		"time-and-memory": 0.5*1e3*fall(onnx.Time) + 2*fall(onnx.MemoryTraffic)/1e6,
		"time-share":      fall(onnx.Time) / first.Info.Metrics[onnx.Time],
	} {
		got, err := e.Return(t.Context(), name)
		if must(t, err); math.Abs(got-want) > 1e-9 || name == "time" && got != step.Reward {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	if step := take(t, e, noOp, 199); !step.Terminated || step.Reward != 0 {
		t.Errorf("no-op: %+v", step.Info)
	}
	must(t, env.Check(t.Context(), e, env.CheckOptions{Episodes: 8}))
}

func TestLimitsAndAModelWithNoMove(t *testing.T) {
	t.Parallel()
	e := open(t, toyRules, env.Options{"task": toy.Save(t, toy.Model(1, toy.Waste, turnedWaste)), "locations": "1", "max-steps": "2", "everywhere": "false"})
	if step := reset(t, e, ""); step.Mask.Locations[dropWaste] != 1 || len(step.Observation.Graph.Sites) != 1 {
		t.Errorf("two sites under a limit of one: %v", step.Mask)
	}
	take(t, e, dropWaste, 0)
	if step := take(t, e, dropWaste, 0); !step.Truncated || step.Terminated || step.Info.NoEffect {
		t.Errorf("the site past the limit, as the last action: %+v", step.Info)
	}
	if step := reset(t, e, toy.Save(t, toy.Model(1))); !slices.Equal(step.Mask.Legal, []bool{false, false, true}) {
		t.Errorf("with nothing to rewrite: %v", step.Mask)
	}
}

func TestTheFirstOfSeveralLocationsIsEverywhere(t *testing.T) {
	t.Parallel()
	e := open(t, toyRules, env.Options{"task": toy.Save(t, toy.Model(1, toy.Waste, turnedWaste, toy.Needed))})
	first := reset(t, e, "")
	sites := first.Observation.Graph.Sites
	if !slices.Equal(first.Mask.Locations, []int{3, 1, 200}) || sites[0].Move != "drop-waste" ||
		!slices.Equal(sites[0].Nodes, slices.Concat(sites[1].Nodes, sites[2].Nodes)) {
		t.Fatalf("mask %v, sites %v", first.Mask, sites)
	}
	if step := take(t, e, dropWaste, 0); step.Mask.Legal[dropWaste] || step.Reward <= 0 {
		t.Errorf("after the move at both sites: mask %v, reward %v", step.Mask, step.Reward)
	}
}

func TestATaskCarriesItsInputs(t *testing.T) {
	t.Parallel()
	for task, want := range map[string][]string{
		"my model.onnx": {"my model.onnx", ""},
		"a--b.onnx --shape x=1x2  --shape=mask 0=3":      {"a--b.onnx", "", "x=1x2", "mask 0=3"},
		`"a b.onnx"	--inputs 'my in.npz' --shape x=1x2 `: {"a b.onnx", "my in.npz", "x=1x2"},
	} {
		parsed, err := ParseTask(task)
		if got := append([]string{parsed.Model, parsed.Inputs}, parsed.Shapes...); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", task, got, err)
		}
	}
	path := toy.Save(t, toy.Model(1, toy.Waste))
	e := open(t, toyRules, nil)
	three, five := reset(t, e, path+" --shape x=3x64x128"), reset(t, e, path+" --shape x=5x64x128")
	if a, b := three.Info.Metrics[onnx.MultiplyAdds], five.Info.Metrics[onnx.MultiplyAdds]; 5*a != 3*b {
		t.Errorf("%v multiply-adds for a batch of 3, and %v for one of 5", a, b)
	}
	for flags, want := range map[string]string{
		" --shape": "no value after --shape", " --shape --inputs a": "no value after --shape", " --threads 2": "only --shape and --inputs", " --shape y=1": `"y=1"`,
	} {
		if _, err := e.Reset(t.Context(), env.Start{Task: path + flags}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

func TestShapesAreThoseOfTheDefaultModel(t *testing.T) {
	t.Parallel()
	m := toy.Model(1, toy.Waste)
	e := open(t, toyRules, env.Options{"task": toy.Save(t, m), "shape": "x=3,64,128", "observation": "none", "reward": "none"})
	named, other := reset(t, e, ""), reset(t, e, toy.Save(t, m))
	if a, b := named.Info.Metrics[onnx.MultiplyAdds], other.Info.Metrics[onnx.MultiplyAdds]; a != 3*b || named.Observation.Graph != nil {
		t.Errorf("%v multiply-adds for a batch of 3, and %v for the default", a, b)
	}
}

func TestABadModelLeavesTheEpisodeAlone(t *testing.T) {
	t.Parallel()
	s := onnxbuild.NewSketch(17, 1)
	s.Add(&graph.Node{Op: "Mystery", Inputs: []string{s.Input(2).Name}, Outputs: []string{"y"}})
	s.Port(graph.Port{Name: "y", Type: tensor.Float32})
	e := open(t, toyRules, nil)
	reset(t, e, toy.Save(t, toy.Model(1, toy.Waste)))
	for task, want := range map[string]string{toy.Save(t, s.Model()): "cannot be run", "absent.onnx": "absent.onnx", "zoo:alexnet": "give one of"} {
		if _, err := e.Reset(t.Context(), env.Start{Task: task}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", task, err, want)
		}
	}
	if step := take(t, e, dropWaste, 0); step.Reward <= 0 {
		t.Errorf("the reward is %v", step.Reward)
	}
}

func TestOnlyUnusedModelsAreClosed(t *testing.T) {
	t.Parallel()
	s := &shelf{options: onnx.Options{Rules: toyRules}, spare: 1}
	t.Cleanup(func() { must(t, s.close()) })
	var paths []string
	var firsts []target.State
	for i := range 3 {
		paths = append(paths, toy.Save(t, toy.Model(uint64(i))))
	}
	for _, i := range []int{0, 1, 2, 0} {
		first, err := s.load(t.Context(), Task{Model: paths[i]})
		must(t, err)
		firsts = append(firsts, first)
	}
	for n, want := range [][]int{{1, 2, 0}, {1, 2, 0}, {2, 0}, {0}} {
		s.release(firsts[n])
		if !slices.EqualFunc(s.models, want, func(m *model, i int) bool { return m.target.Files()[0] == paths[i] }) {
			t.Fatalf("%d models are open after %d releases, want %v", len(s.models), n+1, want)
		}
	}
}

func TestAKilledWorkerCostsAtMostOneMove(t *testing.T) {
	t.Parallel()
	s := &shelf{options: onnx.Options{Rules: toyRules}}
	load := func(ctx context.Context, start env.Start) (target.State, string, error) {
		first, err := s.load(ctx, Task{Model: start.Task})
		return first, start.Task, err
	}
	e, err := target.NewEnv(target.EnvConfig{Load: load, Close: s.close, Actions: actions(toyRules, false), Reward: "objective"})
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })
	path := toy.Save(t, toy.Model(1, toy.Waste))
	reset(t, e, path)
	worker, err := os.FindProcess(s.models[0].target.WorkerPID())
	must(t, err)
	must(t, worker.Kill())
	if step := take(t, e, dropWaste, 0); step.Info.Failure != nil && step.Done() {
		t.Errorf("the crash ended the episode: %+v", step.Info)
	}
	reset(t, e, path)
	if step := take(t, e, dropWaste, 0); step.Reward <= 0 {
		t.Errorf("in the next episode: reward %v, info %+v", step.Reward, step.Info)
	}
}

func TestEachVariantOfARuleIsAnAction(t *testing.T) {
	all, portable := actions(rules.All(), false), actions(rules.All(), true)
	if !slices.Contains(all, "pad-channels(16)") || slices.Contains(all, "pad-channels") || slices.Contains(all, "drop-identity") {
		t.Errorf("actions: %v", all)
	}
	if len(portable) == 0 || slices.Contains(portable, "pad-channels(16)") {
		t.Errorf("portable actions: %v", portable)
	}
}

func TestSharedModelsKeepTheContract(t *testing.T) {
	t.Parallel()
	const dir = "../../../../shared/data/onnx"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("no shared data")
	}
	e := open(t, rules.All(), env.Options{"keep-open": "0"})
	for _, name := range []string{"cases/nested_if", "cases/local_functions", "real/ppocr_cls", "real/sklearn_titanic"} {
		if err := env.Check(t.Context(), e, env.CheckOptions{Task: filepath.Join(dir, name+".onnx"), Episodes: 2, Steps: 3}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
