package dispatch

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn"
)

type settings = map[string]string

func TestAPolicyIsTheLocalOne(t *testing.T) {
	ctx, client, dir := t.Context(), start(t, 1, plain(unchanged)), t.TempDir()+"/"
	log := func(name, dataset string) {
		_, err := collection(setup(name, nil), experiment.Random, 12, dir+dataset).Run(ctx)
		must(t, err)
	}
	same := func(run experiment.Train) {
		t.Helper()
		run.Seed, run.Output = 3, dir+run.Algorithm
		_, _, err := run.Run(ctx)
		must(t, err)
		run.Files = experiment.Beside(dir + "there")
		r, err := Train(ctx, client, run)
		must(t, err)
		sameFile(t, dir+run.Algorithm, run.Output)
		if metrics, _ := os.ReadFile(r.Metrics); r.Worker == "" || len(metrics) == 0 || r.Report == "" || len(r.Settings) == 0 {
			t.Errorf("%+v", r)
		}
	}
	log("CartPole-v1", "log")
	same(experiment.Train{Algorithm: "cql", Data: []string{dir + "log"}, Steps: 20, Settings: settings{"hidden": "8"}})
	same(experiment.Train{Algorithm: "dqn", Setup: setup("CartPole-v1", nil), From: dir + "cql", Steps: 100, Settings: settings{"warm-up": "50"}})
	same(experiment.Train{Algorithm: "world-model", Data: []string{dir + "log"}, Steps: 2})
	same(experiment.Train{Algorithm: "dream", From: dir + "world-model", Steps: 64, Settings: settings{"temperature": "1.2"}})
	log("world:"+dir+"world-model", "dreamt")
	same(experiment.Train{Algorithm: "bc", Data: []string{dir + "dreamt"}, Steps: 5})
	must(t, os.WriteFile(dir+"log.csv", []byte("obs_0,obs_1,action,reward,done\n0.5,1,0,1,0\n0.2,1,1,0,0\n0.1,2,0,1,1\n"), 0o600))
	same(experiment.Train{Algorithm: "iql", Data: []string{dir + "log.csv"}, Steps: 5})

	r, err := Train(ctx, client, experiment.Train{
		Algorithm: "dqn", Data: []string{dir + "log"}, Steps: 5, Settings: settings{"reward-scale": "1e30"}, Files: experiment.Files{Output: dir + "nan"},
	})
	if !errors.Is(err, learn.ErrDiverged) || r == nil || r.Policy != "" {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestAWrongPolicyIsNotWritten(t *testing.T) {
	var forged atomic.Pointer[[]byte]
	client := start(t, 1, plain(func(h cluster.Handler) cluster.Handler {
		return func(ctx context.Context, job cluster.Job) (cluster.Output, error) {
			out, err := h(ctx, job)
			if err == nil {
				out.Files[policyFile] = cluster.File{Data: *forged.Load()}
			}
			return out, err
		}
	}))
	run := experiment.Train{Algorithm: "ppo", Setup: setup("CartPole-v1", nil), Steps: 64}
	encode := func(change func(*experiment.Train)) []byte {
		other := run
		change(&other)
		_, p, err := other.Run(t.Context())
		must(t, err)
		data, err := p.Encode()
		must(t, err)
		return data
	}
	right := encode(func(*experiment.Train) {})
	for want, data := range map[string][]byte{
		"other observations": encode(func(o *experiment.Train) { o.Env = "Acrobot-v1" }),
		"its seed is 1":      encode(func(o *experiment.Train) { o.Seed = 1 }),
		"its --gamma":        encode(func(o *experiment.Train) { o.Settings = settings{"gamma": "0.5"} }),
		"checksum":           append(right[:len(right)-4:len(right)-4], 0, 0, 0xc0, 0x7f),
		"fails the check":    right[:len(right)/2],
	} {
		forged.Store(&data)
		run.Output = t.TempDir() + "/p"
		_, err := Train(t.Context(), client, run)
		expect(t, err, want)
		if _, err := os.Stat(run.Output); err == nil {
			t.Errorf("%s: the policy was written", want)
		}
	}
}
