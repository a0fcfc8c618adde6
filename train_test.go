package burnish_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
)

// lamp is an environment of one's own: a lamp is off or on, and pressing the button of that name earns 1.
type lamp struct{ on int }

func (*lamp) Spec() *env.Spec {
	return &env.Spec{
		Observation:   env.Space{Kind: env.KindFloats, Shape: []int{1}},
		Action:        env.Space{Kind: env.KindDiscrete, N: 2, Labels: []string{"off", "on"}},
		Reward:        env.Reward{Name: "right"},
		Deterministic: true,
	}
}

func (l *lamp) show() env.Step {
	return env.Step{Observation: env.Observation{Floats: []float32{float32(l.on)}}}
}

func (l *lamp) Reset(_ context.Context, start env.Start) (env.Step, error) {
	l.on = int(start.Seed % 2)
	return l.show(), nil
}

func (l *lamp) Step(_ context.Context, a env.Action) (env.Step, error) {
	right := a.Index == l.on
	l.on = 1 - l.on
	step := l.show()
	if right {
		step.Reward = 1
	}
	return step, nil
}

func (*lamp) Close() error { return nil }

var registerLamp = sync.OnceValue(func() error {
	return burnish.Register(env.Entry{
		Name: "lamp-v0", Help: "press the button that names the lamp's state", StepLimit: 10,
		New: func(context.Context, env.Options) (env.Env, error) { return new(lamp), nil },
	})
})

func ExampleTrain() {
	if err := registerLamp(); err != nil {
		log.Fatal(err)
	}
	result, err := burnish.Train(context.Background(), burnish.TrainOptions{
		Algorithm: "ppo", Env: "lamp-v0", Steps: 8000,
		Settings: map[string]string{"hidden": "16", "learning-rate": "0.01", "gamma": "0.5"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("return %.0f after %d steps\n", result.Return, result.Steps)
	// Output: return 10 after 8000 steps
}

func TestTrainStopsAndResumes(t *testing.T) {
	if err := registerLamp(); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := burnish.TrainOptions{
		Algorithm: "dqn", Env: "lamp-v0", Steps: 1500, Settings: map[string]string{"hidden": "8"},
		Output: filepath.Join(dir, "policy"), Checkpoint: filepath.Join(dir, "checkpoint"),
		Progress: func(burnish.TrainProgress) { cancel() },
	}
	result, err := burnish.Train(ctx, o)
	if err != nil || !result.Interrupted || result.Steps >= o.Steps || result.Policy == nil {
		t.Fatalf("got %+v and %v", result, err)
	}
	if _, err := burnish.Train(t.Context(), o); !errors.Is(err, burnish.ErrInput) {
		t.Errorf("a second run over the checkpoint gave %v", err)
	}
	o.Resume = true
	if result, err = burnish.Train(t.Context(), o); err != nil || result.Interrupted || result.Steps != o.Steps || result.Episodes != 150 {
		t.Fatalf("got %+v and %v", result, err)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 || files[0].Name() != "policy" {
		t.Errorf("the run left %v", files)
	}
}

func TestTrainRefusesBadOptions(t *testing.T) {
	for name, spoil := range map[string]func(*burnish.TrainOptions){
		"no algorithm":    func(o *burnish.TrainOptions) { o.Algorithm = "" },
		"no steps":        func(o *burnish.TrainOptions) { o.Steps = 0 },
		"threads":         func(o *burnish.TrainOptions) { o.Threads = -1 },
		"no environment":  func(o *burnish.TrainOptions) { o.Env = "" },
		"unknown setting": func(o *burnish.TrainOptions) { o.Settings = map[string]string{"learning_rate": "1"} },
		"no checkpoint":   func(o *burnish.TrainOptions) { o.Resume = true },
	} {
		o := burnish.TrainOptions{Algorithm: "ppo", Env: "CartPole-v1", Steps: 10}
		spoil(&o)
		if result, err := burnish.Train(t.Context(), o); result != nil || !errors.Is(err, burnish.ErrInput) {
			t.Errorf("%s: got %v and %v", name, result, err)
		}
	}
}
