package learn_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/bc"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/scaledql"
)

// configOf is config for any algorithm.
func configOf(a *learn.Algorithm, makeEnv maker, data []learn.Data, steps int64, text string) learn.Config {
	c := learn.Config{Algorithm: a, MakeEnv: makeEnv, Data: data, Steps: steps, Seed: 7, Threads: 1, Settings: settings{}}
	for field := range strings.FieldsSeq("hidden=16 batch-size=16 " + text) {
		name, value, _ := strings.Cut(field, "=")
		c.Settings[name] = value
	}
	return c
}

// halves shows the same images in all its tasks. "near" pays for naming the half with the lit pixel, and any other task for the opposite.
func halves(tasks ...string) maker {
	return scripted(env.Space{Kind: env.KindBytes, Shape: []int{4, 4, 1}}, twoChoices, func(seed uint64, t int, a env.Action) env.Step {
		task, lit := tasks[seed%uint64(len(tasks))], seed/2%16
		s := env.Step{Observation: env.Observation{Bytes: make([]byte, 16)}, Terminated: t == 1, Info: env.Info{Task: task}}
		s.Observation.Bytes[lit] = 255
		if t == 1 && (a.Index == int(lit/8)) == (task == "near") {
			s.Reward = 1
		}
		return s
	})
}

func returnOn(p *policy.Policy, task string) (mean float64) {
	ctx := context.Background()
	e := must(halves(task)(ctx))
	agent := must(p.Bind(e.Spec().Observation, e.Spec().Action))
	must(0, agent.SetTask(task))
	for seed := range uint64(32) {
		s := must(e.Reset(ctx, env.Start{Seed: seed}))
		mean += must(e.Step(ctx, must(agent.Act(s.Observation, s.Mask, nil)))).Reward / 32
	}
	return mean
}

const smallResNet = "resnet-widths=4 v-min=0 v-max=1 atoms=5 learning-rate=0.01 warm-up=20 eval-every=0 "

func TestEachTaskLearnsItsOwnHead(t *testing.T) {
	// A twentieth of the steps are of the second task.
	data := slices.Concat(logged(halves("near"), 4000, nil), logged(halves("far"), 200, nil))
	for name, c := range map[string]learn.Config{
		"scaled-ql":   configOf(scaledql.Algorithm(), nil, data, 300, smallResNet),
		"with means":  configOf(scaledql.Algorithm(), nil, data, 300, smallResNet+"distributional=false group-size=0 unit-features=false"),
		"online":      configOf(scaledql.Algorithm(), halves("near", "far"), nil, 1200, smallResNet+"eval-every=600"),
		"filtered bc": configOf(bc.Algorithm(), nil, data, 300, "encoder=resnet resnet-widths=4 task-heads=true best-share=0.4 learning-rate=0.01"),
	} {
		p := must(policy.Decode(must(train(t, c).Policy.Encode())))
		for _, task := range []string{"near", "far"} {
			near(t, name+"'s return on "+task, returnOn(p, task), 1, 0.1)
		}
		agent := must(p.Bind(p.Observation(), p.Action()))
		if _, err := agent.Act(env.Observation{Bytes: make([]byte, 16)}, env.Mask{}, nil); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%s acts with no task: %v", name, err)
		}
		if err := agent.SetTask("fat"); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), `no head for the task "fat"`) {
			t.Errorf("%s: got %v for an unknown task", name, err)
		}
	}
	shared := train(t, configOf(scaledql.Algorithm(), nil, data, 100, smallResNet+"task-heads=false")).Policy
	near(t, "the sum of one head's returns", returnOn(shared, "near")+returnOn(shared, "far"), 1, 0)
}

func TestFineTuningKeepsKnownHeadsAndMakesNewOnes(t *testing.T) {
	first := train(t, configOf(scaledql.Algorithm(), nil, logged(halves("near", "far"), 400, nil), 300, smallResNet)).Policy
	tune := func(steps int64, text string) (*policy.Policy, string) {
		c := configOf(scaledql.Algorithm(), nil, logged(halves("new", "near"), 400, nil), steps, text)
		c.From = first
		said := notes(&c)
		return train(t, c).Policy, said.String()
	}
	same := func(p *policy.Policy, name string) bool {
		return slices.Equal(p.Actor.Params.Lookup(name).Data, first.Actor.Params.Lookup(name).Data)
	}
	still, said := tune(1, "learning-rate=0")
	if !slices.Equal(still.Heads(), []string{"new", "near"}) || !same(still, "head:near.weight") || !strings.Contains(said, `that for "far"`) {
		t.Errorf("the heads are %q, and the notes %q", still.Heads(), said)
	}
	if p, _ := tune(1, "learning-rate=0 transfer=encoder"); !same(p, "resnet.stem.weight") || same(p, "hidden.0.weight") || same(p, "head:near.weight") {
		t.Error("--transfer encoder must keep the ResNet alone")
	}
	tuned, _ := tune(150, "learning-rate=0.01")
	near(t, "the return on the new task", returnOn(tuned, "new"), 1, 0.1)
}

// resumes checks that each of a run's checkpoints leads to the same end.
func resumes(t *testing.T, c learn.Config) {
	t.Helper()
	c.Checkpoint, c.CheckpointEvery = filepath.Join(t.TempDir(), "run"), time.Nanosecond
	var files [][]byte
	c.Checkpointed = func(*policy.Policy) { files = append(files, must(os.ReadFile(c.Checkpoint))) }
	want := train(t, c)
	c.Resume, c.Checkpointed, c.CheckpointEvery, c.Threads = true, nil, 0, 2
	for _, file := range [][]byte{files[0], files[len(files)/2]} {
		must(0, os.WriteFile(c.Checkpoint, file, 0o600))
		if got := train(t, c); !bytes.Equal(must(got.Policy.Encode()), must(want.Policy.Encode())) {
			t.Errorf("the policy differs after resuming at step %d", got.ResumedAt)
		}
	}
}

func TestARunWithHeadsResumes(t *testing.T) {
	games := task("arcade-v0", env.Options{"max-steps": "5"})
	c := configOf(scaledql.Algorithm(), games, logged(games, 2, nil), 24, smallResNet+"envs=2 updates-per-step=1 transfer=encoder")
	c.From = train(t, c).Policy
	resumes(t, c)
}

func TestScaledQLRefusesWhatItCannotBuild(t *testing.T) {
	refused(t, configOf(scaledql.Algorithm(), aim(), nil, 1, ""), "scaled-ql needs discrete actions")
	refused(t, configOf(scaledql.Algorithm(), sides(), nil, 1, "resnet-widths=6"), "6 channels, which do not make whole groups of 4")
	c := configOf(scaledql.Algorithm(), counts(), nil, 1, "eval-every=0 transfer=encoder")
	c.From = train(t, c).Policy
	refused(t, c, "--transfer encoder would keep nothing")
}
