package rollout

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
)

// walk lasts 1 to 5 steps, by its seed. The reward is the action's index, and action 1 is masked.
type walk struct {
	spec     env.Spec
	at, end  int
	onStep   func(seed uint64, step *env.Step) error
	seed     uint64
	unclosed *atomic.Int32
}

func (w *walk) Spec() *env.Spec { return &w.spec }
func (w *walk) Close() error    { w.unclosed.Add(-1); return nil }

func (w *walk) show() env.Step {
	return env.Step{Observation: env.Observation{Floats: []float32{float32(w.at)}}, Mask: env.Mask{Legal: []bool{true, false, true, true}}}
}

func (w *walk) Reset(_ context.Context, start env.Start) (env.Step, error) {
	w.at, w.end, w.seed = 0, 1+int(start.Seed%5), start.Seed
	return w.show(), nil
}

func (w *walk) Step(_ context.Context, a env.Action) (step env.Step, err error) {
	if w.at++; a.Index == 1 {
		return step, errors.New("a masked action")
	}
	step = w.show()
	step.Reward, step.Terminated, step.Truncated = float64(a.Index), w.at == w.end && w.end < 5, w.at == 5
	if w.onStep != nil {
		err = w.onStep(w.seed, &step)
	}
	return step, err
}

// lastOrAny takes the last action, or draws it or the first.
type lastOrAny struct{}

func (lastOrAny) Act(_ context.Context, _ env.Observation, _ env.Mask, r *rand.Rand) (env.Action, error) {
	if r == nil {
		return env.Action{Index: 3}, nil
	}
	return env.Action{Index: 3 * r.IntN(2)}, nil
}

// config also returns the number of further players that the run has made. It expects each to be closed.
func config(t *testing.T, agent Agent, onStep func(uint64, *env.Step) error) (Config, *atomic.Int32) {
	var made, unclosed atomic.Int32
	player := func() Player {
		return Player{Agent: agent, Env: &walk{onStep: onStep, unclosed: &unclosed, spec: env.Spec{
			Action: env.Space{Kind: env.KindDiscrete, N: 4}, Observation: env.Space{Kind: env.KindFloats, Shape: []int{1}},
			Reward: env.Reward{Name: "index"}, Deterministic: true,
		}}}
	}
	t.Cleanup(func() {
		if n := unclosed.Load(); n != 0 {
			t.Errorf("%d environments were left open", n)
		}
	})
	return Config{First: player(), Episodes: 60, Seed: 7, Threads: 4, More: func(context.Context) (Player, error) {
		made.Add(1)
		unclosed.Add(1)
		return player(), nil
	}}, &made
}

func slowly(seed uint64, _ *env.Step) error {
	time.Sleep(time.Duration(seed%3) * time.Millisecond)
	return nil
}

func run(ctx context.Context, c Config) (all []Played, err error) {
	err = Run(ctx, c, func(p Played) error {
		all = append(all, p)
		return nil
	})
	return all, err
}

func mustRun(t *testing.T, c Config) []Played {
	t.Helper()
	all, err := run(t.Context(), c)
	if err != nil || len(all) != c.Episodes {
		t.Fatalf("got %d of %d episodes and %v", len(all), c.Episodes, err)
	}
	return all
}

func TestThreadsDoNotChangeTheResult(t *testing.T) {
	c, made := config(t, lastOrAny{}, slowly)
	c.Sample, c.Epsilon, c.Tasks = true, 0.3, []string{"a", "b", "c"}
	together := mustRun(t, c)
	if made.Load() == 0 {
		t.Error("a slow environment was played by one thread")
	}
	c.Threads, c.Episodes = 1, 40
	if alone := mustRun(t, c); !reflect.DeepEqual(alone, together[:40]) {
		t.Errorf("one thread played\n%v\nand four played\n%v", alone, together[:40])
	}
	for i, p := range together {
		if p.Task != c.Tasks[i%3] {
			t.Fatalf("episode %d had the task %q", i, p.Task)
		}
	}
	c.Seed++
	for _, p := range mustRun(t, c) {
		if slices.ContainsFunc(together, func(q Played) bool { return q.Seed == p.Seed }) || p.Seed >= 1<<32 {
			t.Fatalf("the next seed plays the episode %d", p.Seed)
		}
	}
}

func TestAnEnvironmentThatMeasuresTimePlaysAlone(t *testing.T) {
	c, made := config(t, nil, slowly)
	c.First.Env.Spec().Deterministic = false
	if mustRun(t, c); made.Load() != 0 {
		t.Errorf("%d more environments were made", made.Load())
	}
}

func TestActions(t *testing.T) {
	for _, test := range []struct {
		name          string
		agent         Agent
		sample        bool
		epsilon, want float64
	}{
		{"greedy", lastOrAny{}, false, 0, 3},
		{"sampled", lastOrAny{}, true, 0, 1.5},
		{"random", nil, false, 0, 5.0 / 3},
		{"mixed", lastOrAny{}, false, 0.25, 0.75*3 + 0.25*5/3},
	} {
		c, _ := config(t, test.agent, nil)
		c.Sample, c.Epsilon, c.Episodes = test.sample, test.epsilon, 3000
		sum, steps := 0.0, 0
		for _, p := range mustRun(t, c) {
			sum, steps = sum+p.Return, steps+p.Steps
		}
		if got := sum / float64(steps); math.Abs(got-test.want) > 0.05 {
			t.Errorf("%s: the mean action is %.3f, want %.3f", test.name, got, test.want)
		}
	}
}

func TestLogHoldsTheWholeEpisode(t *testing.T) {
	c, _ := config(t, nil, nil)
	spec := c.First.Env.Spec()
	c.Log, c.Tasks, c.Episodes = &episode.Header{Observation: spec.Observation, Action: spec.Action}, []string{"goal"}, 10
	for _, p := range mustRun(t, c) {
		e := p.Log
		if e.Len() != p.Steps || e.Return() != p.Return || e.Task != "goal" || e.Seed != p.Seed || e.Truncated() != (p.Steps == 5) || p.Truncated != e.Truncated() {
			t.Errorf("the log of %+v is %+v", p, e)
		}
		if last := e.Observation(p.Steps).Floats[0]; int(last) != p.Steps || e.Mask(0).Legal[1] {
			t.Errorf("the last observation of %d steps is %v, and the first mask %v", p.Steps, last, e.Mask(0))
		}
	}
	spec.Reward = env.Reward{}
	if _, known := mustRun(t, c)[0].Log.Reward(0); known {
		t.Error("an environment without a reward logged one")
	}
}

func TestAStopKeepsWhatWasFinished(t *testing.T) {
	errBroken := errors.New("broken")
	for _, want := range []error{context.Canceled, errBroken, errReward} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var ended atomic.Int32
		c, _ := config(t, nil, func(seed uint64, step *env.Step) error {
			_ = slowly(seed, step)
			switch {
			case ended.Load() < 40 && step.Done():
				ended.Add(1)
			case ended.Load() < 40:
			case errors.Is(want, errReward):
				step.Reward = math.NaN()
			case errors.Is(want, errBroken):
				return errBroken
			default:
				cancel()
				return ctx.Err()
			}
			return nil
		})
		c.Episodes = 1000
		if all, err := run(ctx, c); !errors.Is(err, want) || len(all) != int(ended.Load()) {
			t.Errorf("got %d of %d finished episodes and %v, want %v", len(all), ended.Load(), err, want)
		}
	}
}

func TestKeepIsNotCalledAfterItFails(t *testing.T) {
	c, _ := config(t, nil, nil)
	errFull, calls := errors.New("full"), 0
	if err := Run(t.Context(), c, func(Played) error { calls++; return errFull }); !errors.Is(err, errFull) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	t.Setenv("GOTRACEBACK", "")
	c, _ := config(t, nil, func(uint64, *env.Step) error { panic("a bug") })
	defer func() {
		if cause, _ := recover().(string); !strings.Contains(cause, "a bug") {
			t.Errorf("recovered %q", cause)
		}
	}()
	_, _ = run(t.Context(), c)
}

func TestADeadEndEndsTheEpisode(t *testing.T) {
	for _, agent := range []Agent{nil, lastOrAny{}} {
		c, _ := config(t, agent, func(_ uint64, step *env.Step) error {
			step.Mask.Legal = make([]bool, 4)
			return nil
		})
		for _, p := range mustRun(t, c) {
			if p.Steps != 1 || p.Truncated {
				t.Fatalf("got %+v, want an episode that terminates after one step", p)
			}
		}
	}
}
