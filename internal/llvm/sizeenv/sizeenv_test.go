package sizeenv

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home/hometest"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/objective"
	"github.com/burnish-rl/burnish/target"
)

func TestMain(m *testing.M) {
	size.WorkerMain()
	hometest.Main(m)
}

const source = `
int sink(int);
static int secret_scale(int x, int k) { return x > 77777 ? sink(x * k) : x + k; }
int secret_sum(int *v, int n) { int s = 0; for (int i = 0; i < n; i++) s += secret_scale(v[i], 3); return s; }
int secret_pair(int a, int b) { return secret_scale(a, b) ^ secret_scale(b, 5); }
`

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, options env.Options) env.Session {
	t.Helper()
	var registry env.Registry
	if err := registry.Register(Entry()); err != nil {
		t.Fatal(err)
	}
	e, err := registry.Make(t.Context(), Name, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e.(env.Session)
}

func reset(t *testing.T, e env.Env, task string) env.Step {
	t.Helper()
	step, err := e.Reset(t.Context(), env.Start{Task: task})
	if err != nil {
		t.Fatal(err)
	}
	return step.Clone()
}

func take(t *testing.T, e env.Env, move target.Move) env.Step {
	t.Helper()
	bare, _ := env.As[*target.Env](e)
	a, legal := bare.Action(move)
	if !legal {
		t.Fatalf("%s is not offered", move)
	}
	step, err := e.Step(t.Context(), a)
	if err != nil || step.Info.Failure != nil {
		t.Fatal(err, step.Info.Failure)
	}
	return step.Clone()
}

func TestItKeepsTheContract(t *testing.T) {
	e := open(t, env.Options{"task": write(t, "f.c", source)})
	if err := env.Check(t.Context(), e, env.CheckOptions{Episodes: 2, Steps: 5}); err != nil {
		t.Error(err)
	}
}

func TestTheRewardIsTheBytesOfARealObject(t *testing.T) {
	path := write(t, "f.c", source)
	e := open(t, env.Options{"flags": "-O2 -c -o never.o --target=thumbv7em-none-eabi"})
	reset(t, e, path)
	step := take(t, e, target.Move{Name: "frame-pointer", Arg: "none"})
	bytesOf := func(data []byte) float64 {
		file, err := object.Read(data)
		if err != nil {
			t.Fatal(err)
		}
		return float64(file.Bytes())
	}
	own, err := toolchain.Run(t.Context(), toolchain.Command{Path: llvmtest.Clang(t).Path, Args: []string{"--target=thumbv7em-none-eabi", "-Oz", "-c", path, "-o", "-"}})
	made, madeErr := e.Observe(t.Context(), "object")
	saved, savedErr := e.Return(t.Context(), "bytes")
	if err := errors.Join(err, madeErr, savedErr); err != nil {
		t.Fatal(err)
	}
	before, after := bytesOf(own.Stdout), bytesOf(made.Bytes)
	if saved <= 0 || saved != before-after || math.Abs(step.Reward-100*saved/before) > 1e-9 {
		t.Errorf("%v bytes became %v, for a return of %v bytes and a reward of %v", before, after, saved, step.Reward)
	}
}

func TestTheGraphShowsEachMoveAndNoSource(t *testing.T) {
	e := open(t, nil)
	before := reset(t, e, write(t, "f.c", source)).Observation.Graph
	move := target.Move{Name: "pass", Site: "secret_sum", Arg: "licm"}
	step := take(t, e, move)
	after, space := step.Observation.Graph, e.Spec().Observation.Graph
	node := int(after.Sites[slices.IndexFunc(after.Sites, func(s env.Site) bool { return s.Move == move.String() })].Nodes[0])
	feature := func(g *env.Graph, name string) float32 {
		return g.NodeFeatures[node*len(space.NodeFeatures)+slices.Index(space.NodeFeatures, name)]
	}
	if feature(before, "has-pass(licm)") != 0 || feature(after, "has-pass(licm)") != 1 || feature(after, "has-pass(gvn)") != 0 {
		t.Error("the function's features do not show the move")
	}
	if feature(after, "loops") != 1 || feature(after, "exported") != 1 || feature(after, "phis-share") == 0 || feature(after, "log-bytes") < 1 {
		t.Errorf("a loop has the features %v", after.NodeFeatures[node*len(space.NodeFeatures):][:len(space.NodeFeatures)])
	}
	legal := 0
	for _, n := range step.Mask.Locations[:len(size.Actions())] {
		legal += n
	}
	if legal != len(after.Sites) || !slices.Contains(after.NodeTypes, int32(slices.Index(space.NodeTypes, "call"))) {
		t.Errorf("%d sites for %d legal actions, and nodes of the types %v", len(after.Sites), legal, after.NodeTypes)
	}
	after.Sites = nil
	if text, _ := json.Marshal(after); strings.Contains(string(text), "secret") {
		t.Errorf("the graph names a function: %s", text)
	}
}

func TestOnlyGainsTakesALossBack(t *testing.T) {
	e := open(t, env.Options{"only-gains": "true", "flags": "--target=thumbv7em-none-eabi"})
	reset(t, e, write(t, "f.c", source))
	gain := take(t, e, target.Move{Name: "frame-pointer", Arg: "none"})
	loss := take(t, e, target.Move{Name: "frame-pointer", Arg: "all"})
	if gain.Reward <= 0 || loss.Reward != 0 || !loss.Info.NoEffect || loss.Info.Metrics["bytes"] != gain.Info.Metrics["bytes"] {
		t.Errorf("earned %v and then %v: %+v", gain.Reward, loss.Reward, loss.Info)
	}
}

func TestInstructionsAreAnotherObjective(t *testing.T) {
	// A move must leave the object no larger than the baseline, so these functions' frames make room first.
	text := source
	for i := range 30 {
		text += fmt.Sprintf("int f%d(int x) { return sink(x) + %[1]d + 1; }\n", i)
	}
	path, inline := write(t, "f.c", text), target.Move{Name: "inline", Site: "secret_scale", Arg: "always"}
	steps := map[string]env.Step{}
	for reward, task := range map[string]string{"percent": "bytes/arm", "instructions": "instructions/arm"} {
		e := open(t, env.Options{"reward": reward, "relabel": "true", "flags": "--target=thumbv7em-none-eabi"})
		if first := reset(t, e, path); objective.Named(first.Info) != task {
			t.Errorf("with the reward %s the task is %q", reward, objective.Named(first.Info))
		}
		// The back end's choices leave the IR's instructions as they are.
		if m := take(t, e, target.Move{Name: "frame-pointer", Arg: "none"}); m.Reward*m.Info.Metrics["reward:instructions/arm"] != 0 || m.Reward*m.Info.Metrics["reward:bytes/arm"] != 0 {
			t.Errorf("%s: a frame pointer earned %v and %v", reward, m.Reward, m.Info.Metrics)
		}
		steps[reward] = take(t, e, inline)
	}
	bytes, count := steps["percent"], steps["instructions"]
	if count.Reward >= 0 || math.Abs(count.Reward-bytes.Info.Metrics["reward:instructions/arm"]) > 1e-9 || math.Abs(bytes.Reward-count.Info.Metrics["reward:bytes/arm"]) > 1e-9 {
		t.Errorf("inlining three calls earned %v with %v, and %v with %v", bytes.Reward, bytes.Info.Metrics, count.Reward, count.Info.Metrics)
	}
	e := open(t, env.Options{"reward": "instructions", "only-gains": "true", "flags": "--target=thumbv7em-none-eabi"})
	reset(t, e, path)
	if step := take(t, e, target.Move{Name: "frame-pointer", Arg: "none"}); !step.Info.NoEffect {
		t.Error("only-gains kept a move that saves bytes and no instruction")
	}
}

func TestAResetSeesAnEditedFile(t *testing.T) {
	path, e := write(t, "f.c", source), open(t, nil)
	long := reset(t, e, path).Info.Metrics["bytes"]
	if err := os.WriteFile(path, []byte("int f(void) { return 1; }"), 0o644); err != nil {
		t.Fatal(err)
	}
	if short := reset(t, e, path).Info.Metrics["bytes"]; short >= long {
		t.Errorf("%v bytes, and %v after the edit", long, short)
	}
}

func TestTasksComeFromCorporaAndCompilationDatabases(t *testing.T) {
	path := write(t, "f.c", "int f(int x) { return x * FACTOR; }")
	entry, _ := json.Marshal([]map[string]string{{"directory": filepath.Dir(path), "file": "f.c", "command": "gcc -O2 -DFACTOR=3 -fconserve-stack -c f.c -o f.o"}})
	e := open(t, env.Options{"keep-open": "1"})
	for _, task := range []string{"builtin-v0/crc", write(t, "compile_commands.json", string(entry))} {
		if step := reset(t, e, task); step.Info.Metrics["bytes"] == 0 {
			t.Errorf("%s: %+v", task, step.Info)
		}
		take(t, e, target.Move{Name: "machine-cse", Arg: "off"})
	}
}

func TestABadTaskIsTheCallersFault(t *testing.T) {
	e := open(t, nil)
	for task, want := range map[string]string{
		write(t, "bad.c", "int f( {"): "does not compile",
		write(t, "slow.ll", "define void @f() noinline optnone {\n ret void\n}\n"): "optnone",
		"missing.c": "missing.c",
	} {
		if _, err := e.Reset(t.Context(), env.Start{Task: task}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", task, err)
		}
	}
}
