package batch

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/batch/remote"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/cluster/clustertest"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/store"
)

func start(t *testing.T, workers int, find func(context.Context) ([]cluster.Offer, error)) (client *cluster.Client, stop func()) {
	t.Helper()
	t.Setenv(cluster.LockDirEnv, t.TempDir())
	offers, err := find(t.Context())
	must(t, err)
	c := clustertest.Start(t)
	for range workers {
		stop = c.Worker(1, offers...)
	}
	return c.Client(), stop
}

func storedRuns(t *testing.T) []store.Run {
	t.Helper()
	path, err := store.EpisodesPath()
	must(t, err)
	episodes, err := store.ReadEpisodes(path)
	must(t, err)
	defer episodes.Close()
	runs, err := episodes.Runs()
	must(t, err)
	return runs
}

// firmware needs no header, and has the inline assembly that such code has.
const firmware = `
extern void put(int);
static void send(const char *text) { while (*text) put(*text++); }
void greet(int n) { asm volatile("cpsid i"); for (int i = 0; i < n; i++) send("hello"); send("bye"); }
int mask(void) { int m; asm volatile("mrs %0, primask" : "=r"(m)); put(m); return m + 1; }
`

func TestObjectsAreTheSameWithNoWorkerOneOrTwo(t *testing.T) {
	policy, err := shipped.File(shipped.LLVM)
	must(t, err)
	enter(t, "a.c", program(t, "sorts.c"), "b.c", firmware, "own.safetensors", string(policy), "db.json", `[
		{"directory": ".", "file": "a.c", "command": "clang -g -c a.c"},
		{"directory": ".", "file": "b.c", "command": "clang --target=thumbv7em-none-eabi -ffreestanding -c b.c"}]`)
	run := func(folder string, client *cluster.Client) *report.Batch {
		s, err := Run(t.Context(), Options{
			Inputs: []string{"db.json"}, Cluster: client,
			Each: burnish.Options{Output: folder, Evals: 6, Seed: 3, Policy: "own.safetensors", Record: folder == "one"},
		})
		must(t, err)
		return s
	}
	here := run("here", nil)
	one, stop := start(t, 1, remote.SizeOffers)
	two, _ := start(t, 2, remote.SizeOffers)
	runs := []*report.Batch{run("one", one), run("two", two)}
	stop()
	runs = append(runs, run("one", one))
	for i, s := range runs {
		for j, f := range s.Files {
			if f.Worker == nil || f.Worker.Reused != (i == 2) || f.Outcome != report.Smaller || read(t, f.Output) != read(t, here.Files[j].Output) {
				t.Errorf("run %d gave %+v by %+v, and this machine %+v", i, f, f.Worker, here.Files[j])
			}
		}
	}
	if stored := storedRuns(t); len(stored) != 2 || stored[0].Digest == "" || stored[0].Policy == "" {
		t.Errorf("the store has %+v", stored)
	}
}

func TestWhatCannotBeSentIsSearchedHere(t *testing.T) {
	enter(t, "blob", "bytes", "a.c", `asm(".incbin \"blob\"");`, "db.json", `[
		{"directory": ".", "file": "a.c", "command": "clang -c a.c"},
		{"directory": ".", "file": "a.c", "command": "clang -fsplit-stack -c a.c"}]`)
	client, _ := start(t, 1, remote.SizeOffers)
	s, err := Run(t.Context(), Options{Inputs: []string{"db.json"}, Cluster: client, Each: burnish.Options{Evals: 1}})
	must(t, err)
	for i, want := range []string{"its inline assembly has incbin", "a worker takes no -fsplit-stack"} {
		if f := s.Files[i]; f.Worker != nil || !strings.Contains(strings.Join(f.Notes, "\n"), "not sent to the cluster: "+want) || !strings.Contains(read(t, f.Output), "bytes") {
			t.Errorf("got %+v, want %q", f, want)
		}
	}
}

// answering is a worker that has what find finds, and gives every task the same answer.
func answering(find func(context.Context) ([]cluster.Offer, error), found string) func(context.Context) ([]cluster.Offer, error) {
	return func(ctx context.Context) ([]cluster.Offer, error) {
		offers, err := find(ctx)
		for i := range offers {
			offers[i].Handle = func(context.Context, cluster.Job) (cluster.Output, error) {
				return cluster.Output{Value: json.RawMessage(`{"found": ` + found + `}`)}, nil
			}
		}
		return offers, err
	}
}

func summary(t *testing.T, r *burnish.Result) string {
	var text strings.Builder
	must(t, r.WriteSummary(&text))
	return text.String()
}

func TestAWorkersRecipeIsNotTrusted(t *testing.T) {
	enter(t, "a.c", "int next(int x) { return x + 1; }")
	for found, want := range map[string]string{
		`{"recipes": [[{"name": "pass", "arg": "attributor"}]]}`:   "its answer is malformed",
		`{"recipes": [[{"name": "frame-pointer", "arg": "all"}]]}`: "no gain",
	} {
		client, _ := start(t, 1, answering(remote.SizeOffers, found))
		r, err := One(t.Context(), burnish.Options{Input: "a.c", Evals: 1}, client)
		must(t, err)
		if text := summary(t, r); r.Improved || !strings.Contains(text, want) {
			t.Errorf("%s: want %q in\n%s", found, want, text)
		}
	}
}

func TestAModelIsSearchedThereAndTimedHere(t *testing.T) {
	enter(t)
	wasteful := onnxtest.Model(1, onnxtest.Waste)
	must(t, modelfile.Save(t.Context(), wasteful, "net.onnx", nil))
	client, _ := start(t, 1, remote.SpeedOffers)
	r, err := One(t.Context(), burnish.Options{Input: "net.onnx", Evals: 3, Record: true}, client)
	must(t, err)
	if text := summary(t, r); !r.Improved || !strings.Contains(text, "searched by worker") || !strings.Contains(text, "outputs match") {
		t.Errorf("got\n%s", text)
	}
	if _, err := os.Stat("net.opt.onnx"); err != nil {
		t.Error(err)
	}
	if stored := storedRuns(t); len(stored) != 1 || stored[0].Input != resolved("net.onnx") {
		t.Errorf("the store has %+v", stored)
	}
}
