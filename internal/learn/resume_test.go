package learn_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/nn"
)

func sameRun(t *testing.T, got, want *learn.Result) {
	t.Helper()
	if !bytes.Equal(must(got.Policy.Encode()), must(want.Policy.Encode())) {
		t.Error("the policies differ")
	}
	for _, history := range [][]learn.Metrics{got.History, want.History} {
		for i := range history {
			history[i].Seconds = 0
		}
	}
	if !reflect.DeepEqual(got.History, want.History) {
		t.Error("the metrics differ")
	}
}

// Each run is cancelled again and again: inside a round of steps, an evaluation and an epoch.
func TestResumedRunEqualsUninterruptedOne(t *testing.T) {
	const small = "envs=3 rollout-steps=16 epochs=3 buffer-size=90 target-every=7 updates-per-step=0.7 eval-every=150 eval-episodes=1 scaling=auto graph-width=4 "
	cartPole, pendulum := task("CartPole-v1", nil), task("Pendulum-v1", env.Options{"max-steps": "30"})
	mixed := config("dqn", cartPole, 400, small)
	mixed.Data = logged(cartPole, 3, nil)
	swings := logged(pendulum, 2, nil)
	watched := config("cql", pendulum, 300, "offline=true eval-every=100 eval-episodes=1 lagrange=true dr3=0.1 action-samples=2")
	watched.Data = swings
	for name, c := range map[string]learn.Config{
		"ppo": config("ppo", cartPole, 400, small), "continuous ppo": config("ppo", pendulum, 400, small),
		"sac": config("sac", pendulum, 400, small+"eval-every=0"), "c51 on images": config("c51", sides(), 400, small),
		"sac on graphs": config("sac", marked(), 400, small), "dqn with data": mixed, "data alone": offline("c51", mixed.Data, 400, small),
		"rem": offline("rem", mixed.Data, 300, "heads=3"), "iql": offline("iql", swings, 300, ""), "cql with a curve": watched,
		"bear": offline("bear", swings, 300, "imitation-steps=100 backup-samples=2"),
	} {
		t.Run(name, func(t *testing.T) {
			var ctx context.Context
			var cancel context.CancelFunc
			left := -1
			tick := func() error {
				if left--; left == 0 {
					cancel()
					return ctx.Err()
				}
				return nil
			}
			if c.MakeEnv != nil {
				c.MakeEnv = hook(c.MakeEnv, tick)
			}
			c.Algorithm = adding(c.Algorithm, func(*learn.Learner) learn.Term {
				return learn.Term{Name: "tick", Loss: func(b *learn.Batch) nn.Var { _ = tick(); return b.Tape.Scalar(0) }}
			})
			want := train(t, c)

			c.Checkpoint = filepath.Join(t.TempDir(), "run")
			shown, said := 0, notes(&c)
			c.Metrics = func(learn.Metrics) { shown++ }
			for stops := 0; ; stops++ {
				ctx, cancel = context.WithCancel(t.Context())
				left, shown = 53+17*stops, 0
				got, err := learn.Run(ctx, c)
				cancel()
				if err != nil && !errors.Is(err, context.Canceled) {
					t.Fatal(err)
				}
				if c.Resume, c.Settings = true, nil; err == nil && !got.Interrupted {
					if sameRun(t, got, want); stops < 3 || got.ResumedAt == 0 || shown != len(want.History) || said.Len() > 0 {
						t.Errorf("%d stops, the last at %d; %d metrics; notes %q", stops, got.ResumedAt, shown, said)
					}
					return
				}
			}
		})
	}
}

// A kill leaves whichever checkpoint was written last.
func TestEveryCheckpointResumes(t *testing.T) {
	c := config("ppo", task("CartPole-v1", nil), 32, "envs=2 rollout-steps=8 epochs=2")
	c.Checkpoint, c.CheckpointEvery = filepath.Join(t.TempDir(), "run"), time.Nanosecond
	var files [][]byte
	c.Checkpointed = func(*policy.Policy) { files = append(files, must(os.ReadFile(c.Checkpoint))) }
	want := train(t, c)
	if len(files) < 20 {
		t.Fatalf("%d checkpoints", len(files))
	}
	c.Resume, c.Checkpointed, c.CheckpointEvery = true, nil, 0
	for _, file := range files {
		must(0, os.WriteFile(c.Checkpoint, file, 0o600))
		sameRun(t, train(t, c), want)
	}
}

func TestEnvironmentErrorLeavesACheckpoint(t *testing.T) {
	c := config("dqn", task("CartPole-v1", nil), 200, "envs=2")
	want, sound, calls := train(t, c), c.MakeEnv, 0
	c.Checkpoint, c.MakeEnv = filepath.Join(t.TempDir(), "run"), hook(sound, func() error {
		if calls++; calls == 102 {
			return errors.New("the worker died")
		}
		return nil
	})
	if _, err := learn.Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), "the worker died; the last good checkpoint, of step 100,") {
		t.Fatalf("got %v", err)
	}
	c.Resume, c.MakeEnv = true, sound
	sameRun(t, train(t, c), want)
}

func TestEpisodeThatDoesNotRepeatIsReplaced(t *testing.T) {
	var clock float32
	c := config("ppo", scripted(oneFloat, twoChoices, func(uint64, int, env.Action) env.Step {
		clock++
		return env.Step{Observation: at(clock)}
	}), 10, "envs=2")
	c.Checkpoint = filepath.Join(t.TempDir(), "run")
	train(t, c)
	c.Resume, c.Steps = true, 25
	said := notes(&c)
	if result := train(t, c); result.Step != 25 || !strings.Contains(said.String(), "2 running episodes did not repeat") {
		t.Errorf("reached step %d, with the notes %q", result.Step, said)
	}
}

func TestResumingSomethingElseIsRefused(t *testing.T) {
	base := config("dqn", task("CartPole-v1", nil), 50, "")
	base.Env, base.Checkpoint, base.Resume = "CartPole-v1", filepath.Join(t.TempDir(), "run"), true
	refused(t, base, "there is no checkpoint")
	base.Resume = false
	trained := train(t, base).Policy
	base.Resume = true
	good := must(os.ReadFile(base.Checkpoint))
	for says, change := range map[string]func(*learn.Config){
		"--gamma 0.99, not 0.9;":            func(c *learn.Config) { *c = with(*c, "gamma", "0.9") },
		`the algorithm "dqn", not c51`:      func(c *learn.Config) { c.Algorithm = algorithms["c51"]() },
		"the seed 7, not 8":                 func(c *learn.Config) { c.Seed++ },
		`"CartPole-v1", not "Acrobot-v1"`:   func(c *learn.Config) { c.Env = "Acrobot-v1" },
		`the options [], not ["max-steps=9`: func(c *learn.Config) { c.EnvOptions = settings{"max-steps": "9"} },
		"on other tasks":                    func(c *learn.Config) { c.Tasks = []string{"a"} },
		"steps 0, not 9":                    func(c *learn.Config) { c.StepLimit = 9 },
		"does not fit":                      func(c *learn.Config) { c.MakeEnv = counts() },
		"on other data":                     func(c *learn.Config) { c.Data = logged(c.MakeEnv, 1, nil) },
		"is already at step 50":             func(c *learn.Config) { c.Steps = 49 },
	} {
		c := base
		change(&c)
		refused(t, c, says)
	}
	if !bytes.Equal(good, must(os.ReadFile(base.Checkpoint))) {
		t.Error("a refusal changed the checkpoint")
	}

	flipped, newer := bytes.Clone(good), must(safetensors.Decode(good))
	flipped[len(flipped)-100] ^= 1
	newer.Metadata["version"] = "2"
	for _, bad := range []struct {
		file []byte
		says string
	}{
		{nil, "cannot be read"}, {good[:len(good)/2], "cannot be read"}, {flipped, "cannot be read"}, {[]byte("some text"), "cannot be read"},
		{newer.Encode(), "version 2, from a newer burnish"}, {must(trained.Encode()), "is not a checkpoint"},
	} {
		must(0, os.WriteFile(base.Checkpoint, bad.file, 0o600))
		if refused(t, base, bad.says); !bytes.Equal(bad.file, must(os.ReadFile(base.Checkpoint))) {
			t.Error("a refusal changed the file")
		}
	}
}

func TestStoredCheckpointResumes(t *testing.T) {
	c := config("sac", task("Pendulum-v1", nil), 60, "")
	c.Env, c.Settings, c.Checkpoint, c.Resume = "Pendulum-v1", nil, filepath.Join(t.TempDir(), "run"), true
	must(0, os.WriteFile(c.Checkpoint, must(os.ReadFile("../../testdata/formats/0.1.0/checkpoint-v1/sac.checkpoint")), 0o600))
	if result := train(t, c); result.ResumedAt != 12 || result.Step != 60 || result.Settings["hidden"] != "2" {
		t.Errorf("got %+v", result)
	}
}
