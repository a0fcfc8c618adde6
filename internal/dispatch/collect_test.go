package dispatch

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

func TestADatasetIsTheLocalOne(t *testing.T) {
	ctx, client, policy := t.Context(), start(t, 3, plain(unchanged)), t.TempDir()+"/p.safetensors"
	_, _, err := experiment.Train{Setup: setup("CartPole-v1", nil), Algorithm: "ppo", Steps: 200, Files: experiment.Files{Output: policy}}.Run(ctx)
	must(t, err)
	sameAsLocal(ctx, t, client, collection(setup("CartPole-v1", nil), experiment.Random, 131, ""))
	sameAsLocal(ctx, t, client, collection(setup("Pendulum-v1", nil), experiment.Random, 2, ""))
	sameAsLocal(ctx, t, client, collection(setup("point-maze-v0", nil, "goal-a", "goal-c"), experiment.Demonstrator, 5, ""))
	g := collection(setup("CartPole-v1", nil), policy, 5, "")
	g.Actions, g.Epsilon = experiment.Sampled, 0.3
	sameAsLocal(ctx, t, client, g)
}

func TestAnInterruptedSubmitterCollectsNothingAgain(t *testing.T) {
	var mu sync.Mutex
	played := map[string]int{}
	client := start(t, 1, plain(func(h cluster.Handler) cluster.Handler {
		return func(ctx context.Context, job cluster.Job) (cluster.Output, error) {
			mu.Lock()
			played[string(job.Input)]++
			mu.Unlock()
			return h(ctx, job)
		}
	}))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	g := collection(setup("CartPole-v1", nil), experiment.Random, 12, t.TempDir()+"/log")
	stopping := g
	stopping.Stage = func(string, int, string) func(int, float64) {
		return func(done int, _ float64) {
			if done == 5 {
				interrupt()
			}
		}
	}
	_, err := Collect(ctx, client, stopping)
	if _, missing := os.Stat(g.Dataset); !errors.Is(err, context.Canceled) || missing == nil {
		t.Fatalf("error %v, and the dataset: %v", err, missing)
	}
	r, err := Collect(t.Context(), client, g)
	must(t, err)
	mu.Lock()
	defer mu.Unlock()
	if r.Episodes != 12 || r.Cluster.Reused < 5 || len(played) != 12 {
		t.Errorf("%d episodes, %+v, %d tasks", r.Episodes, r.Cluster, len(played))
	}
}

// rewrite changes the episodes of a worker's result.
func rewrite(path string, change func([]log) []log) error {
	var logs []log
	err := readCompressed(path, func(r io.Reader) error {
		for decoder := gob.NewDecoder(r); ; {
			var l log
			if decoder.Decode(&l) != nil {
				return nil
			}
			logs = append(logs, l)
		}
	})
	return errors.Join(err, writeCompressed(path, func(w io.Writer) (err error) {
		encoder := gob.NewEncoder(w)
		for _, l := range change(logs) {
			err = errors.Join(err, encoder.Encode(l))
		}
		return err
	}))
}

func TestAWrongResultIsDiscardedAndComputedAgain(t *testing.T) {
	var fault atomic.Pointer[func([]log) []log]
	client := start(t, 1, plain(func(h cluster.Handler) cluster.Handler {
		return func(ctx context.Context, job cluster.Job) (cluster.Output, error) {
			out, err := h(ctx, job)
			if change := fault.Load(); err == nil && change != nil {
				err = rewrite(out.Files[episodesFile].Path, *change)
			}
			return out, err
		}
	}))
	g := collection(setup("CartPole-v1", nil), experiment.Random, 1, t.TempDir()+"/log")
	for want, change := range map[string]func([]log) []log{
		"it has 0 of 1":    func([]log) []log { return nil },
		"more than 1":      func(l []log) []log { return append(l, l[0]) },
		"its seed is":      func(l []log) []log { l[0].Seed++; return l },
		"it has no end":    func(l []log) []log { l[0].Rows = l[0].Rows[:3]; return l },
		"observations":     func(l []log) []log { l[0].Rows[1].Observation.Floats = []float32{1}; return l },
		"actions":          func(l []log) []log { l[0].Rows[1].Action.Index = 2; return l },
		"not a finite":     func(l []log) []log { l[0].Rows[1].Reward = math.Float64bits(math.NaN()); return l },
		"differs in row 2": func(l []log) []log { l[0].Rows[2].Reward = math.Float64bits(5); return l },
	} {
		fault.Store(&change)
		_, err := Collect(t.Context(), client, g)
		expect(t, err, "the result from worker-1 is discarded")
		expect(t, err, want)
		if _, err := os.Stat(g.Dataset); err == nil {
			t.Fatalf("%s: a dataset was written", want)
		}
	}
	fault.Store(new(func(l []log) []log { l[0].Rows[2].Observation.Floats[0] += 1e-6; return l }))
	if r, err := Collect(t.Context(), client, g); err != nil || len(r.Notes) != 1 {
		t.Errorf("after another rounding: %+v, %v", r, err)
	}
}

func TestAMillionShortEpisodesAreAFewHundredTasks(t *testing.T) {
	for _, c := range []struct{ episodes, least, most int }{{1_000_000, 64, 200}, {10, 10, 10}, {1e9, mostTasks, mostTasks}} {
		g := collection(setup("CartPole-v1", nil), experiment.Random, c.episodes, t.TempDir()+"/log")
		p, err := pack(t.Context(), g.Setup)
		must(t, err)
		defer p.close()
		planned := errors.New("planned")
		g.Elsewhere = func(ctx context.Context, policy string, config rollout.Config, _ func(rollout.Played) error) error {
			stretches, _, err := (&collector{parcel: p}).plan(ctx, policy, config)
			must(t, err)
			next := 0
			for _, s := range stretches {
				if s.Before == next {
					next += s.Episodes
				}
			}
			if next != c.episodes || len(stretches) < c.least || len(stretches) > c.most {
				t.Errorf("%d tasks cover %d of %d episodes", len(stretches), next, c.episodes)
			}
			return planned
		}
		_, err = g.Run(t.Context())
		expect(t, err, "planned")
	}
}

func TestProgramsGoToWorkersWithTheSameLLVM(t *testing.T) {
	t.Setenv(toolchain.ClangEnv, llvmtest.Clang(t).Path)
	ctx, dir := t.Context(), t.TempDir()
	for name, text := range map[string]string{
		"k.h": "#define K 3", "own.c": "#include <k.h>\nint f(int x) { int s = 0; while (x--) s += x * K; return s; }",
		"reads.c": `__asm__(".incbin \"` + dir + `/k.h\"");`, "foreign.ll": "target triple = \"mips-unknown-linux\"\nmodule asm \"nop\"\n",
	} {
		must(t, os.WriteFile(dir+"/"+name, []byte(text), 0o600))
	}
	g := collection(setup("llvm-ir-ic-v0", env.Options{"flags": "-I" + dir}, dir+"/own.c"), experiment.Random, 2, dir+"/log")
	g.EpisodeSteps = 5
	_, err := Collect(ctx, start(t, 1, plain(unchanged)), g)
	expect(t, err, "clang version")

	client := start(t, 1, Offers(ctx, burnish.Envs(), nil))
	sameAsLocal(ctx, t, client, g)
	for want, s := range map[string]experiment.Setup{
		"may not pass the compiler flag":  setup("llvm-ic-v0", g.Options),
		"may not set the option runnable": setup("llvm-ic-v0", env.Options{"runnable": "true"}),
		"times programs":                  setup("llvm-ic-v0", env.Options{"observation": "Runtime"}),
		"from source":                     setup("llvm-size-v0", nil, dir+"/own.c"),
		"could read a file":               setup("llvm-ic-v0", nil, dir+"/reads.c"),
		"for another target":              setup("llvm-ic-v0", nil, dir+"/foreign.ll"),
	} {
		_, err := pack(ctx, s)
		expect(t, err, want)
	}
}

func TestTimingsAreTakenAloneAndLabelled(t *testing.T) {
	t.Setenv(ort.LibraryEnv, orttest.Library(t))
	ctx, dir := t.Context(), t.TempDir()
	g := collection(setup("onnx-v0", env.Options{"max-steps": "1", "generated": "false"}, onnxtest.Save(t, onnxtest.Model(1, onnxtest.Needed))), experiment.Random, 1, dir+"/log")
	p, err := pack(ctx, g.Setup)
	must(t, err)
	defer p.close()
	if task := p.task(collectKind, "", nil, nil); !task.Alone || task.Needs == "" {
		t.Errorf("%+v", task)
	}
	client := start(t, 1, Offers(ctx, burnish.Envs(), nil))
	_, err = Collect(ctx, client, g)
	must(t, err)
	d, err := episode.Open(g.Dataset)
	must(t, err)
	if e, err := d.Episode(0); err != nil || e.Metadata[timedBy] != "worker-1" || e.Task != g.Tasks[0] {
		t.Errorf("%+v, %v", e, err)
	}
	g.Quality = "expert"
	_, err = Collect(ctx, client, g)
	expect(t, err, "would compare the workers' timings")
}
