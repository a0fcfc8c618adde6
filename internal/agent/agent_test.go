package agent_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/peertest"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantInputError(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an input error with %q", err, text)
	}
}

func export(t *testing.T, path, observation, action string, head model.Head) (*policy.Policy, *env.Spec) {
	t.Helper()
	spec := &env.Spec{Observation: modeltest.Observations()[observation], Action: modeltest.Actions()[action]}
	p := &policy.Policy{Env: "test-v0"}
	p.Actor, p.Scalers = modeltest.Network(t, spec.Observation, spec.Action, head, rand.New(rand.NewPCG(101, 0)))
	// Half the spread of the head's outputs keeps continuous actions off their bounds.
	for i, w := 0, p.Actor.Params.Lookup("head.weight").Data; i < len(w); i++ {
		w[i] /= 2
	}
	if err := agent.Export(p, "", path); err != nil {
		t.Fatal(err)
	}
	return p, spec
}

type network struct {
	observation, action string
	head                model.Head
}

// networks has each encoder and each head at least once, and each kind of site.
func networks() []network {
	return []network{
		{"floats", "plain", model.Categorical}, {"counts", "sited", model.Categorical}, {"discrete", "plain", model.QValues},
		{"image", "plain", model.Distributional}, {"grey", "continuous", model.Gaussian}, {"floats", "continuous", model.Squashed},
		{"graph", "sited", model.Categorical}, {"bare", "sited", model.QValues}, {"dict", "sited", model.Distributional},
		{"graph", "continuous", model.Squashed},
	}
}

func TestAnExportedActorTakesTheSameActions(t *testing.T) {
	for _, n := range networks() {
		t.Run(n.observation+"/"+n.action+"/"+string(n.head), func(t *testing.T) {
			path, ctx, rng := filepath.Join(t.TempDir(), "actor"), t.Context(), rand.New(rand.NewPCG(102, 0))
			p, spec := export(t, path, n.observation, n.action, n.head)
			source := must(agent.Open(path))
			defer source.Close()
			theirs := must(source.Bind(ctx, spec, agent.Options{Library: orttest.Library(t)}))
			ours := must(agent.FromPolicy(p).Bind(ctx, spec, agent.Options{}))
			for range 30 {
				o, m := modeltest.Draw(spec.Observation, spec.Action, rng)
				want, got := must(ours.Act(ctx, o, m, nil)), must(theirs.Act(ctx, o, m, nil))
				near := slices.EqualFunc(want.Floats, got.Floats, func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-4 })
				if got.Index != want.Index || got.Location != want.Location || !near {
					t.Fatalf("under %v it takes %v, and the policy %v", m, got, want)
				}
				if drawn := must(theirs.Act(ctx, o, m, rng)); !m.Allows(drawn) {
					t.Fatalf("it drew %v under %v", drawn, m)
				}
			}
		})
	}
}

func TestAnExportedActorChoosesTheSameCandidate(t *testing.T) {
	path, ctx, rng := filepath.Join(t.TempDir(), "actor"), t.Context(), rand.New(rand.NewPCG(103, 0))
	p, spec := export(t, path, "floats", "continuous", model.Squashed)
	likeliest := *p
	p.Networks, p.Candidates = map[string]*model.Network{}, policy.DrawCandidates(5, p.Actor.Spaces.ActionSize())
	for _, name := range []string{"q1", "q2"} {
		p.Networks[name], _ = modeltest.Network(t, spec.Observation, spec.Action, model.ActionValue, rng)
	}
	p = must(policy.Decode(must(p.Encode())))
	must(0, agent.Export(p, "", path))
	source := must(agent.Open(path))
	defer source.Close()
	theirs := must(source.Bind(ctx, spec, agent.Options{Library: orttest.Library(t)}))
	ours, plain, better := must(p.Bind(spec.Observation, spec.Action)), must(likeliest.Bind(spec.Observation, spec.Action)), 0
	for range 30 {
		o, m := modeltest.Draw(spec.Observation, spec.Action, rng)
		want, got := must(ours.Act(o, m, nil)), must(theirs.Act(ctx, o, m, nil))
		values := must(ours.Values([]env.Observation{o, o}, []env.Action{want, must(plain.Act(o, m, nil))}))
		if !slices.EqualFunc(want.Floats, got.Floats, func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-4 }) || values[0] < values[1]-1e-5 {
			t.Fatalf("it takes %v, and the policy %v, whose value and the likeliest action's are %v", got, want, values)
		}
		if values[0] > values[1] {
			better++
		}
	}
	if better == 0 {
		t.Error("no candidate was ever better than the likeliest action")
	}
}

func TestAnExportedResNetHasItsTasksHead(t *testing.T) {
	// The last has PTR's parts: spatial maps, and the task as an input.
	for _, groupSize := range []int{0, 2, 1} {
		ctx, path, rng := t.Context(), filepath.Join(t.TempDir(), "actor"), rand.New(rand.NewPCG(103, 0))
		spec := &env.Spec{Observation: modeltest.Observations()["image"], Action: modeltest.Actions()["continuous"]}
		spaces := must(model.NewSpaces(spec.Observation, spec.Action))
		arch := model.DefaultArchitecture(spaces, model.Squashed)
		arch.UnitFeatures, arch.Tasks = true, []string{"catch", "snake"}
		arch.ResNet = &model.ResNet{Stem: model.DefaultStem(spaces, 4), Widths: []int{4, 6}, Blocks: 2, GroupSize: groupSize, Pool: groupSize == 0}
		unknown := `no head for the task "snak"`
		if groupSize == 1 {
			arch.TaskInput, arch.ResNet.Maps, unknown = true, 3, `has not learned the task "snak"`
		}
		p := &policy.Policy{Actor: must(model.NewNetwork(spaces, arch, rng)), Scalers: model.NewScalers(spaces, model.ScaleAuto)}
		for _, param := range p.Actor.Params.All() {
			for i := range param.Data {
				param.Data[i] += 0.1 * float32(rng.NormFloat64())
			}
		}
		wantInputError(t, agent.Export(p, "", path), "--task NAME")
		wantInputError(t, agent.Export(p, "snak", path), unknown)
		if err := agent.Export(p, "snake", path); err != nil {
			t.Fatal(err)
		}
		source := must(agent.Open(path))
		theirs := must(source.Bind(ctx, spec, agent.Options{Library: orttest.Library(t)}))
		ours := must(agent.FromPolicy(p).Bind(ctx, spec, agent.Options{}))
		for _, task := range arch.Tasks {
			o, m := modeltest.Draw(spec.Observation, spec.Action, rng)
			if err := ours.SetTask(task); err != nil {
				t.Fatal(err)
			}
			want, got := must(ours.Act(ctx, o, m, nil)), must(theirs.Act(ctx, o, m, nil))
			if near := slices.EqualFunc(want.Floats, got.Floats, func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-4 }); near != (task == "snake") {
				t.Errorf("with groups of %d, the actor for snake takes %v, and the policy %v for %s", groupSize, got, want, task)
			}
		}
		source.Close()
	}
}

func TestPythonChecksAndBatchesAnExportedActor(t *testing.T) {
	dir := t.TempDir()
	for _, n := range networks() {
		export(t, filepath.Join(dir, n.observation+"-"+n.action+".onnx"), n.observation, n.action, n.head)
	}
	out := peertest.Run(t, "-c", `
import glob, os, sys
import numpy as np, onnx, onnxruntime
os.chdir(sys.argv[1])
for path in glob.glob("*.onnx"):
    onnx.checker.check_model(path, full_check=True)
def run(path, **feed):
    session = onnxruntime.InferenceSession(path)
    whole = session.run(None, feed)
    last = session.run(None, {name: value[-1:] for name, value in feed.items()})
    assert np.allclose(whole[0][-1], last[0][0], atol=1e-5)
    print(*(f"{o.name} {v.dtype} {v.shape}" for o, v in zip(session.get_outputs(), whole)), sep=", ")
    return whole[0].tolist()
rng = np.random.default_rng(0)
assert run("image-plain.onnx", observation=rng.integers(0, 256, (4, 6, 5, 3), np.uint8), mask=np.eye(4, dtype=bool)) == [0, 1, 2, 3]
run("floats-continuous.onnx", observation=rng.random((5, 3), np.float32))
run("counts-sited.onnx", observation=rng.integers(0, 99, (2, 4)), site_counts=np.array([[0, 9, 0, 1], [2, 0, 3, 1]]))`, dir)
	want := "action int64 (4,), q_values float32 (4, 4)\naction float32 (5, 2)\naction int64 (2,), location int64 (2,), logits float32 (2, 4, 9)\n"
	if string(out) != want {
		t.Errorf("got\n%s", out)
	}
}

func TestAnExportedActorRefusesOtherLabels(t *testing.T) {
	path := filepath.Join(t.TempDir(), "actor.onnx")
	_, spec := export(t, path, "counts", "plain", model.Categorical)
	slices.Reverse(spec.Action.Labels)
	_, err := must(agent.Open(path)).Bind(t.Context(), spec, agent.Options{})
	wantInputError(t, err, `exported for other actions, those of "test-v0"`)
}

func TestFilesAreToldByContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file.onnx")
	p, _ := export(t, path, "floats", "plain", model.Categorical)
	onnx, own := must(os.ReadFile(path)), must(p.Encode())
	for text, data := range map[string][]byte{
		"":                         own,
		"the file is empty":        {},
		"cut short":                own[:len(own)/2],
		"the file ends":            onnx[:len(onnx)/2],
		"export the actor as ONNX": []byte("PK\x03\x04 a Stable-Baselines3 model"),
		"neither a burnish policy": []byte("{\"version\": 1}\n"),
	} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if source, err := agent.Open(path); text != "" {
			wantInputError(t, err, text)
		} else if err != nil || source.Policy == nil {
			t.Errorf("a policy under another name: %v", err)
		}
	}
	_, err := agent.Open(t.TempDir())
	wantInputError(t, err, "is a folder")
}
