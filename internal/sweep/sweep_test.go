package sweep

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/cluster/clustertest"
	"github.com/burnish-rl/burnish/internal/dispatch"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home/hometest"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/tasks"
)

func TestMain(m *testing.M) {
	burnish.WorkerMain()
	hometest.Main(m)
}

func threeSeeds(dir string) *Sweep {
	return &Sweep{Axes: []Axis{{Seed, []string{"1", "2", "3"}}}, Train: experiment.Train{
		Setup: experiment.Setup{Entries: tasks.Entries(), Env: "CartPole-v1"}, Algorithm: "ppo", Steps: 600, Files: experiment.Beside(dir),
	}}
}

func TestAClusterGivesTheLocalSweepAndOneFailureStopsNoOther(t *testing.T) {
	ctx, here, there := t.Context(), t.TempDir(), t.TempDir()
	local, err := threeSeeds(here).Run(ctx)
	if err != nil {
		t.Fatal(err)
	}
	c, offers := clustertest.Start(t), dispatch.Offers(ctx, tasks.Entries(), nil)
	for i, offer := range offers {
		offers[i].Handle = func(ctx context.Context, job cluster.Job) (cluster.Output, error) {
			if strings.HasSuffix(job.Label, "seed-2") {
				return cluster.Output{}, fault.Inputf("not this one")
			}
			return offer.Handle(ctx, job)
		}
	}
	c.Worker(2, offers...)
	s := threeSeeds(there)
	s.Cluster = c.Client()
	r, err := s.Run(ctx)
	if err == nil || r == nil || r.Finished != 2 || !strings.Contains(r.Runs[1].Reason, "not this one") {
		t.Fatalf("%+v, %v", r, err)
	}
	if r, err = threeSeeds(there).Run(ctx); err != nil || r.Earlier != 2 || r.Runs[0].Worker == "" {
		t.Fatalf("finishing it here: %+v, %v", r, err)
	}
	for i, run := range r.Runs {
		if *run.Score != *local.Runs[i].Score || record.DigestOf(there+"/"+run.Policy) != record.DigestOf(here+"/"+run.Policy) {
			t.Errorf("%+v, and here %+v", run, local.Runs[i])
		}
	}
	played, err := experiment.Play{Setup: s.Setup, Policy: here + "/" + r.Runs[0].Policy, Episodes: r.ScoreEpisodes}.Run(ctx)
	if err != nil || played.Mean != *r.Runs[0].Score {
		t.Errorf("eval gives %+v, %v", played, err)
	}
}

func TestAFolderHasOneSweepAtATimeAndADamagedCheckpointFailsOneRun(t *testing.T) {
	dir := t.TempDir()
	first := threeSeeds(dir)
	var second error
	first.Follow = func(int, int, float64) {
		if second == nil {
			_, second = threeSeeds(dir).Run(t.Context())
			_ = os.WriteFile(dir+"/seed-3.checkpoint", []byte("torn"), 0o600)
		}
	}
	r, _ := first.Run(t.Context())
	if second == nil || !strings.Contains(second.Error(), "another sweep is running") {
		t.Errorf("the second sweep: %v", second)
	}
	if r == nil || r.Finished != 2 || r.Runs[2].Outcome != report.Failed || !strings.Contains(r.Runs[2].Reason, "remove its checkpoint") {
		t.Errorf("%+v", r)
	}
}
