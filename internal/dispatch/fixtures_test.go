package dispatch

import (
	"context"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/cluster/clustertest"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/home/hometest"
)

func TestMain(m *testing.M) {
	burnish.WorkerMain()
	hometest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func setup(name string, options env.Options, tasks ...string) experiment.Setup {
	return experiment.Setup{Entries: burnish.Envs(), Env: name, Options: options, Tasks: tasks}
}

func collection(s experiment.Setup, policy string, episodes int, dir string) experiment.Graded {
	return experiment.Graded{
		Play:  experiment.Play{Setup: s, Policy: policy, Episodes: episodes, Seed: 7, Dataset: dir},
		Stage: func(string, int, string) func(int, float64) { return nil },
	}
}

// plain are the offers of a worker without a compiler or a runtime, each changed by wrap.
func plain(wrap func(cluster.Handler) cluster.Handler) []cluster.Offer {
	h := host{entries: burnish.Envs()}
	return []cluster.Offer{{Kind: collectKind, Handle: wrap(h.collect)}, {Kind: trainKind, Handle: wrap(h.train)}}
}

func unchanged(h cluster.Handler) cluster.Handler { return h }

func start(t *testing.T, workers int, offers []cluster.Offer) *cluster.Client {
	c := clustertest.Start(t)
	for range workers {
		c.Worker(1, offers...)
	}
	return c.Client()
}

// sameAsLocal collects on the cluster and here, and compares every file.
func sameAsLocal(ctx context.Context, t *testing.T, client *cluster.Client, g experiment.Graded) {
	t.Helper()
	there, here := t.TempDir()+"/log", t.TempDir()+"/log"
	g.Dataset = there
	r, err := Collect(ctx, client, g)
	must(t, err)
	g.Dataset = here
	local, err := g.Run(ctx)
	must(t, err)
	if r.Spread != local.Spread || r.Steps != local.Steps || r.NoEffect != local.NoEffect || r.Truncated != local.Truncated || r.Cluster.Replayed == 0 || len(r.Notes) != len(local.Notes) {
		t.Errorf("on the cluster %+v, and here %+v", r, local)
	}
	must(t, fs.WalkDir(os.DirFS(here), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			sameFile(t, here+"/"+path, there+"/"+path)
		}
		return err
	}))
}

func sameFile(t *testing.T, a, b string) {
	t.Helper()
	x, err := os.ReadFile(a)
	must(t, err)
	y, err := os.ReadFile(b)
	must(t, err)
	if string(x) != string(y) {
		t.Fatalf("%s differs from %s", a, b)
	}
}
