package learn_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/alloctest"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// adding returns an algorithm with one more term in its first objective.
func adding(a *learn.Algorithm, term func(*learn.Learner) learn.Term) *learn.Algorithm {
	return a.Extend(func(l *learn.Learner) error {
		l.Objectives[0].Add(term(l))
		return nil
	})
}

// slowed makes steps take a while, and counts those that begin during another.
func slowed(makeEnv maker, overlaps *atomic.Int64) maker {
	var inside atomic.Int64
	return hook(makeEnv, func() error {
		if inside.Add(1) > 1 {
			overlaps.Add(1)
		}
		time.Sleep(200 * time.Microsecond)
		inside.Add(-1)
		return nil
	})
}

func TestTimedEnvironmentsRunAlone(t *testing.T) {
	var overlaps atomic.Int64
	threads := 0
	timed := func(ctx context.Context) (env.Env, error) {
		e := must(counts()(ctx))
		e.Spec().Deterministic = false
		return hooked{e, func() error { threads = kernel.Threads(); return nil }}, nil
	}
	c := config("ppo", slowed(timed, &overlaps), 200, "")
	c.Threads = 3
	if train(t, c); overlaps.Load() > 0 || threads != 1 {
		t.Errorf("%d steps overlapped, and networks had %d threads", overlaps.Load(), threads)
	}
}

func TestThreadsDoNotChangeThePolicy(t *testing.T) {
	for algorithm := range algorithms {
		// The networks are large enough for their products to be split.
		c := config(algorithm, task("CartPole-v1", nil), 256, "envs=4 hidden=256,256 batch-size=128 rollout-steps=32 epochs=1 updates-per-step=0.02")
		first := train(t, c).Policy

		var overlaps atomic.Int64
		c.Threads, c.MakeEnv = 3, slowed(c.MakeEnv, &overlaps)
		if !bytes.Equal(must(first.Encode()), must(train(t, c).Policy.Encode())) {
			t.Errorf("%s: three threads and slow environments give another policy", algorithm)
		}
		if overlaps.Load() == 0 {
			t.Errorf("%s: slow environments were stepped one at a time", algorithm)
		}
		c.Seed++
		if other := train(t, c).Policy; slices.Equal(other.Actor.Params.Data(), first.Actor.Params.Data()) {
			t.Errorf("%s: another seed gives the same policy", algorithm)
		}
	}
}

// The metrics and the set-up cost the same in a short run and a long one.
func TestSteadyStepsAllocateNothing(t *testing.T) {
	for algorithm, name := range map[string]string{"ppo": "CartPole-v1", "dqn": "CartPole-v1", "c51": "catch-v0", "sac": "Pendulum-v1"} {
		training := func(steps int64) func() {
			c := config(algorithm, task(name, nil), steps, "envs=1 rollout-steps=5 epochs=1 updates-per-step=0.25 batch-size=4")
			return func() { train(t, c) }
		}
		if more := alloctest.Beyond(50, training(2000), training(4000)); more > 0 {
			t.Errorf("%s: 2000 more steps made %d more allocations", algorithm, more)
		}
	}
}

func TestRunTakesExactlyItsSteps(t *testing.T) {
	for algorithm := range algorithms {
		taken, shown := int64(0), learn.Progress{}
		c := config(algorithm, hook(task("CartPole-v1", nil), func() error { taken++; return nil }), 403, "envs=4 rollout-steps=16")
		c.Progress = func(p learn.Progress) { shown = p }
		result := train(t, c)
		last := result.History[len(result.History)-1]
		if taken != 403 || shown != result.Progress || shown.Step != 403 || last.Step != 403 || result.Policy.Steps != 403 {
			t.Errorf("%s: took %d steps, showed %+v, and measured step %d", algorithm, taken, shown, last.Step)
		}
		if last.Values["return"] != shown.Return || last.Values["return"] != last.Values["episode_length"] || shown.Return < 8 {
			t.Errorf("%s: the last metrics are %+v", algorithm, last)
		}
	}
}

func TestDivergenceKeepsTheLastCheckpoint(t *testing.T) {
	faults := map[string]func(q nn.Var) nn.Var{
		`the loss "fault" is NaN`:                         func(q nn.Var) nn.Var { return q.Scale(float32(math.NaN())) },
		`the gradient of "hidden.0.weight" is not finite`: func(q nn.Var) nn.Var { return q.Scale(0).Sqrt() },
	}
	for says, spoil := range faults {
		good := config("dqn", task("CartPole-v1", nil), 200, "")
		good.Checkpoint = filepath.Join(t.TempDir(), "run")
		train(t, good)
		before := must(os.ReadFile(good.Checkpoint))

		good.Resume, good.Steps = true, 400
		bad := good
		bad.Algorithm = adding(good.Algorithm, func(l *learn.Learner) learn.Term {
			return learn.Term{Name: "fault", Loss: func(b *learn.Batch) nn.Var { return spoil(b.Now(l.Actor).Q().Mean()) }}
		})
		result, err := learn.Run(t.Context(), bad)
		if !errors.Is(err, learn.ErrDiverged) || errors.Is(err, fault.ErrInput) || result.Policy != nil ||
			!strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), "of step 200, is "+good.Checkpoint) {
			t.Errorf("got %v", err)
		}
		if !bytes.Equal(before, must(os.ReadFile(good.Checkpoint))) {
			t.Error("the checkpoint changed")
		}
		if kept, err := policy.Load(good.Checkpoint); err != nil || kept.Steps != 200 {
			t.Errorf("the checkpoint does not load as a policy: %v", err)
		}
		train(t, good)
	}
}

func TestHugeLearningRateDiverges(t *testing.T) {
	for algorithm := range algorithms {
		_, err := learn.Run(t.Context(), config(algorithm, task("CartPole-v1", nil), 2000, "learning-rate=1e30 rollout-steps=8"))
		if !errors.Is(err, learn.ErrDiverged) {
			t.Errorf("%s: got %v", algorithm, err)
		}
	}
}

func TestBadStepsAreNamed(t *testing.T) {
	for says, spoil := range map[string]func(*env.Step){
		"the reward is NaN":                 func(s *env.Step) { s.Reward = math.NaN() },
		"the reward is 1e+300":              func(s *env.Step) { s.Reward = 1e300 },
		"element 0 is +Inf":                 func(s *env.Step) { s.Observation = at(float32(math.Inf(1))) },
		"the mask has 1 elements for 2":     func(s *env.Step) { s.Mask.Legal = []bool{true} },
		"after 1 steps of the episode with": func(s *env.Step) { s.Observation = env.Observation{} },
	} {
		refused(t, config("ppo", twoSteps(twoChoices, spoil), 100, ""), says)
	}
}

func TestEpisodesWithNoMoveArePassedOver(t *testing.T) {
	oneIn := func(n uint64) maker {
		return scripted(oneFloat, twoChoices, func(seed uint64, t int, _ env.Action) env.Step {
			return env.Step{Observation: at(0), Mask: env.Mask{Legal: []bool{seed%n == 1, false}}, Terminated: t == 1}
		})
	}
	if result := train(t, config("dqn", oneIn(3), 50, "eval-every=25")); result.Episodes != 50 {
		t.Errorf("%d episodes", result.Episodes)
	}
	refused(t, config("dqn", oneIn(1), 50, ""), "episodes in a row with no legal action")
}

func TestFailedActionsAreCounted(t *testing.T) {
	c := config("dqn", twoSteps(twoChoices, func(s *env.Step) { s.Info.Failure, s.Truncated = errors.New("it crashed"), true }), 40, "")
	said := notes(&c)
	train(t, c)
	if text := said.String(); strings.Count(text, "it crashed") != 1 || !strings.Contains(text, "20 of 40 actions failed") {
		t.Errorf("the notes are %q", text)
	}
}

func TestBestEvaluationIsKept(t *testing.T) {
	// Rewards fall with time, whatever the policy does.
	var calls, evaluated float64
	seeds := map[uint64]int{}
	fading := scripted(oneFloat, twoChoices, func(seed uint64, t int, _ env.Action) env.Step {
		calls, seeds[seed] = calls+1, seeds[seed]+t
		return env.Step{Observation: at(0), Reward: -calls * float64(t), Terminated: t == 1}
	})
	result := train(t, config("dqn", fading, 250, "eval-every=100 eval-episodes=2"))
	for _, m := range result.History {
		if _, ok := m.Values["eval_return"]; ok {
			evaluated++
		}
	}
	if !result.Chosen || result.BestStep != 100 || result.Policy.Steps != 100 || evaluated != 3 {
		t.Errorf("kept step %d of %v evaluations", result.Policy.Steps, evaluated)
	}
	if len(seeds) != 252 {
		t.Errorf("250 training episodes and 2 of evaluation had %d seeds", len(seeds))
	}
	for seed := range seeds {
		if seed < 1<<32 {
			t.Fatalf("the seed %d is one that eval might use", seed)
		}
	}
}

// An untrained policy's best action is always the same, and its draws are not.
func TestEvaluationCanSample(t *testing.T) {
	paid := scripted(oneFloat, twoChoices, func(_ uint64, t int, a env.Action) env.Step {
		return env.Step{Observation: at(0), Reward: float64(a.Index), Terminated: t == 1}
	})
	c := config("ppo", paid, 8, "learning-rate=0 eval-every=8 eval-episodes=200")
	near(t, "the greedy return's distance from a half", math.Abs(train(t, c).BestReturn-0.5), 0.5, 0)
	c.Sample = true
	near(t, "the sampled return", train(t, c).BestReturn, 0.5, 0.15)
}

func TestFromStartsWithWeightsAndScalers(t *testing.T) {
	for algorithm := range algorithms {
		first := train(t, config(algorithm, counts(), 600, quick+"scaling=auto")).Policy
		saved := must(first.Encode())
		c := config(algorithm, counts(), 100, "learning-rate=0")
		c.From, c.FromName = first, "first"
		delete(c.Settings, "hidden")
		next := train(t, c).Policy
		o := env.Observation{Ints: []int64{3}}
		if value(next, o, 0) != value(first, o, 0) || meanReturn(next, counts(), 8) != 1 || next.Settings["hidden"] != "16" {
			t.Errorf("%s: the policy changed at a learning rate of 0", algorithm)
		}
		if train(t, with(c, "learning-rate", "0.01")); !bytes.Equal(saved, must(first.Encode())) {
			t.Errorf("%s: training changed the caller's policy", algorithm)
		}
		refused(t, with(c, "hidden", "32"), "first was made with --hidden 16, not 32")
		c.MakeEnv = sides()
		refused(t, c, "first does not fit")
	}
	c := config("dqn", counts(), 10, "")
	c.From = train(t, config("ppo", counts(), 10, "")).Policy
	refused(t, c, "trained by ppo, whose categorical head cannot become a q-values one")
}
