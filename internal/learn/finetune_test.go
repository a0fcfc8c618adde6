package learn_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
)

// watching calls a function with each batch.
func watching(c learn.Config, see func(*learn.Batch)) learn.Config {
	c.Algorithm = adding(c.Algorithm, func(*learn.Learner) learn.Term {
		return learn.Term{Name: "watch", Loss: func(b *learn.Batch) nn.Var { see(b); return b.Tape.Scalar(0) }}
	})
	return c
}

// tuning goes on from a policy in an environment.
func tuning(algorithm string, from *policy.Policy, makeEnv maker, data []learn.Data, steps int64, text string) learn.Config {
	c := config(algorithm, makeEnv, steps, text)
	c.From, c.Data = must(policy.Decode(must(from.Encode()))), data
	return c
}

// threeSteps shows the number of steps so far, and pays the same for each.
func threeSteps(reward float64, end func(*env.Step)) maker {
	return scripted(oneFloat, twoChoices, func(_ uint64, t int, _ env.Action) env.Step {
		s := env.Step{Observation: at(float32(t)), Reward: reward * float64(min(t, 1))}
		if t == 3 {
			end(&s)
		}
		return s
	})
}

func TestReturnsOfLoggedAndNewEpisodes(t *testing.T) {
	for name, c := range map[string]struct {
		makeEnv maker
		want    []float32
	}{
		"gains":            {threeSteps(1, terminate), []float32{3.5, 3, 2}},
		"gains, cut short": {threeSteps(1, truncate), []float32{3.5, 3, 2}},
		"costs":            {threeSteps(-1, terminate), []float32{-3.5, -3, -2}},
		"costs, cut short": {threeSteps(-1, truncate), []float32{-4, -4, -4}},
	} {
		// The ring is so small that it forgets the start of an episode before its end.
		run := config("calql", c.makeEnv, 120, "gamma=0.5 reward-scale=2 unit-rewards=false scaling=none envs=2 buffer-size=11 updates-per-step=1 offline-share=0.25")
		run.Data = logged(c.makeEnv, 2, nil)
		ended, running := 0, 0
		train(t, watching(run, func(b *learn.Batch) {
			for i, got := range b.Returns {
				step, isNew := int(b.States.Vectors()[i]), b.Slots[i] >= 8
				switch {
				case isNew && step < 2 && math.IsNaN(float64(got)):
					running++
				case got != c.want[step]:
					t.Fatalf("%s: the return from step %d in slot %d is %v, want %v", name, step, b.Slots[i], got, c.want[step])
				case isNew:
					ended++
				}
			}
		}))
		if ended == 0 || running == 0 {
			t.Errorf("%s: %d rows were of new episodes that had ended, and %d of running ones", name, ended, running)
		}
	}
}

func TestBatchesHaveTheGivenShareOfLoggedSteps(t *testing.T) {
	makeEnv := threeSteps(1, terminate)
	data := logged(makeEnv, 1000, nil)
	for algorithm, share := range map[string]float64{"calql": 0.5, "dqn": 0.1, "c51": 0, "sac": 0.3, "iql": 1, "bear": 0.7, "rem": 0.9} {
		c := config(algorithm, makeEnv, 100, "heads=2 atoms=3 updates-per-step=2 offline-share="+strconv.FormatFloat(share, 'g', -1, 64))
		c.Data = data
		var counts []float64
		result := train(t, watching(c, func(b *learn.Batch) {
			counts = append(counts, float64(len(slices.DeleteFunc(slices.Clone(b.Slots), func(slot int32) bool { return slot >= 4000 }))))
		}))
		// Datasets that no batch has do not shorten the warm-up.
		if want := map[bool]int{false: 200, true: 160}[share == 0]; len(counts) != want || share > 0 && counts[0] < 15 {
			t.Errorf("%s: %d gradient steps, want %d; the first has %v logged rows", algorithm, len(counts), want, counts[0])
		}
		mean := 0.0
		for _, n := range counts[40:] {
			near(t, algorithm+"'s logged rows", n, 16*share, 0.99)
			mean += n / 16 / float64(len(counts)-40)
		}
		near(t, algorithm+"'s share", mean, share, 0.01)
		near(t, algorithm+"'s reported share", last(result, "offline_share"), share, 1.0/16)
	}
	c := config("calql", makeEnv, 100, "")
	c.Data = data
	near(t, "the share of an even draw", last(train(t, c), "offline_share"), 0.97, 0.1)
}

func TestCalibrationKeepsValuesOnTheScaleOfTheReturns(t *testing.T) {
	// The log never takes the third action, whose value the penalty alone decides.
	data := logged(threeSteps(1, terminate), 30, nil)
	data[0].Dataset.Action.N = 3
	lowest := func(algorithm string) (float64, *learn.Result) {
		result := train(t, offline(algorithm, data, 500, exact+"alpha=5 unit-rewards=false"))
		return value(result.Policy, at(0), 2), result
	}
	plain, _ := lowest("cql")
	calibrated, result := lowest("calql")
	if plain > -1 || calibrated < plain+2 {
		t.Errorf("an action outside the data is worth %.2f to cql and %.2f to calql, and the data earn 1.75", plain, calibrated)
	}
	near(t, "the mean floor", last(result, "floor"), (1.75+1.5+1)/3, 0.15)
	if first, end := result.History[0].Values["bounded"], last(result, "bounded"); first < 0.9 || end > 0.5 {
		t.Errorf("the bounded share went from %.2f to %.2f", first, end)
	}
}

// No action of the log earns over 0.5, and the best earns 1.
func TestFineTuningFindsWhatTheLogLacks(t *testing.T) {
	best := func(action env.Space) maker {
		return scripted(oneFloat, action, func(_ uint64, t int, a env.Action) env.Step {
			s := env.Step{Observation: at(1), Terminated: t == 1}
			if t == 1 {
				if s.Reward = float64(a.Index) / 2; a.Floats != nil {
					s.Reward = (float64(a.Floats[0]) - 2) / 4
				}
			}
			return s
		})
	}
	low, three := lever, env.Space{Kind: env.KindDiscrete, N: 3}
	low.High = []float64{4}
	for name, spaces := range map[string][2]env.Space{"discrete": {twoChoices, three}, "continuous": {low, lever}} {
		data := logged(best(spaces[0]), 100, nil)
		data[0].Dataset.Action = spaces[1]
		const text = quick + "action-samples=2 scaling=none "
		first := train(t, offline("calql", data, 300, text+"alpha=2")).Policy
		result := train(t, tuning("calql", first, best(spaces[1]), data, 1500, text+"alpha=0.01 eval-every=500 eval-episodes=1 best-return=1"))
		if g := result.Regret; g.First > 0.5 || g.Last < 0.7 || g.Mean > 0.4 || g.Evaluations != 4 {
			t.Errorf("%s: %+v", name, g)
		}
	}
}

func TestFineTuningStartsWhereThePolicyStopped(t *testing.T) {
	makeEnv := pointing(oneFloat, func(odd int) env.Observation { return at(float32(odd)) })
	data := logged(makeEnv, 300, nil)
	first := train(t, offline("calql", data, 400, quick+"gamma=0.7 alpha=0.3 lagrange=true budget=2 backup=max backup-samples=2 action-samples=2")).Policy
	c := tuning("calql", first, makeEnv, nil, 30, "warm-up=1000")
	result := warned(t, c, "without --data, calql learns from the new steps alone")
	if !slices.Equal(result.Policy.Networks["q2"].Params.Data(), first.Networks["q2"].Params.Data()) || result.Policy.Scalers.Reward != first.Scalers.Reward {
		t.Error("the critic or the scale of its rewards is another")
	}
	if result.Return < 0.7 {
		t.Errorf("the warm-up earned %.2f, as random actions would", result.Return)
	}
	for name, was := range map[string]float32{"temperature": 0.05, "alpha": 0.3} {
		if learned := first.Learned[name]; learned == was || math.Abs(float64(result.Settings.Float(name)/learned-1)) > 1e-3 {
			t.Errorf("--%s is %s, and the policy learned %v", name, result.Settings[name], learned)
		}
	}
	if v := result.Settings; v["gamma"] != "0.7" || v["budget"] != "2" || v["backup"] != "max" || v["offline-share"] != "0.5" {
		t.Errorf("the settings are %v", v)
	}
	if v := warned(t, with(with(c, "gamma", "0.9"), "alpha", "4"), "learned its values with --gamma 0.7").Settings; v["gamma"] != "0.9" || v["alpha"] != "4" {
		t.Errorf("the flags did not count: %v", v)
	}
}

func TestFaultsInFineTuning(t *testing.T) {
	makeEnv := threeSteps(1, terminate)
	c := config("calql", makeEnv, 30, "")
	refused(t, with(c, "offline-share", "0.5"), "there are none; give --data")
	refused(t, with(c, "offline-share", "-1"), "give a number from 0 to 1, or even")
	refused(t, with(c, "best-return", "NaN"), "or seen")
	warned(t, with(c, "best-return", "-1"), "the regret is negative")
	c.Data = logged(makeEnv, 3, nil)
	warned(t, with(c, "offline-share", "1"), "no step of the environment is learned from")
	imitation := train(t, offline("bc", c.Data, 1, "")).Policy
	warned(t, tuning("sac", imitation, makeEnv, c.Data, 5, ""), "has no critic that sac can take over")
	refused(t, tuning("calql", imitation, makeEnv, c.Data, 5, ""), "was trained by bc")
}

func TestRegret(t *testing.T) {
	// Training episodes of the tasks a and b come in turn. They take 1, 2, 3 and 4 steps, and earn 1, 10, 4 and 6. Evaluations earn 2 in a.
	makeEnv := func() maker {
		episode := -1
		return scripted(oneFloat, twoChoices, func(seed uint64, t int, _ env.Action) env.Step {
			if seed&(1<<31) != 0 {
				return env.Step{Observation: at(0), Reward: float64(2 * t), Terminated: t == 1, Info: env.Info{Task: "a"}}
			}
			if t == 0 {
				episode++
			}
			s := env.Step{Observation: at(0), Info: env.Info{Task: []string{"a", "b"}[episode%2]}}
			if s.Terminated = t == episode+1; s.Terminated {
				s.Reward = []float64{1, 10, 4, 6}[episode]
			}
			return s
		})
	}
	plain := train(t, config("dqn", makeEnv(), 10, ""))
	if plain.Regret != nil {
		t.Errorf("a run from scratch has no reference, but the regret %+v", plain.Regret)
	}
	lucky := paid(1, 1, func(uint64, env.Action) float64 { return 5 }, terminate)
	lucky[0].Dataset.Episodes[0].Task = "a"
	foreign := slices.Clone(lucky)
	foreign[0].Elsewhere = "in another"
	seen := learn.Regret{Cumulative: 3 + 4, Mean: (3 + 4*4) / 10.0, Reference: 7, Evaluations: 3, First: 2, Last: 2, Evaluated: 2}
	for name, c := range map[string]struct {
		text string
		data []learn.Data
		want learn.Regret
	}{
		"given":            {"best-return=10", nil, learn.Regret{Cumulative: 19, Mean: (9 + 6*3 + 4*4) / 10.0, Reference: 10, Given: true, Evaluations: 3, First: 2, Last: 2, Evaluated: 8}},
		"seen":             {"", nil, seen},
		"logged":           {"", lucky, learn.Regret{Cumulative: 4 + 1 + 4, Mean: (4 + 3 + 4*4) / 10.0, Reference: 7.5, Evaluations: 3, First: 2, Last: 2, Evaluated: 3}},
		"logged elsewhere": {"", foreign, seen},
	} {
		// The fifth episode is still running at the end.
		result := train(t, tuning("dqn", plain.Policy, makeEnv(), c.data, 12, "eval-every=6 eval-episodes=2 "+c.text))
		if *result.Regret != c.want || last(result, "regret") != c.want.Cumulative || last(result, "mean_regret") != c.want.Mean {
			t.Errorf("%s: got %+v, and %v in the metrics; want %+v", name, *result.Regret, last(result, "regret"), c.want)
		}
	}
}

func TestFineTuningResumesFromEveryCheckpoint(t *testing.T) {
	for name, makeEnv := range map[string]maker{"continuous": task("Pendulum-v1", env.Options{"max-steps": "5"}), "discrete": task("CartPole-v1", env.Options{"max-steps": "5"})} {
		t.Run(name, func(t *testing.T) {
			const text = "action-samples=4 lagrange=true batch-size=5 envs=2 buffer-size=13 updates-per-step=0.7 eval-every=8 eval-episodes=1"
			data := logged(makeEnv, 5, nil)
			c := tuning("calql", train(t, offline("calql", data, 10, text)).Policy, makeEnv, data, 24, text)
			c.Checkpoint, c.CheckpointEvery = filepath.Join(t.TempDir(), "run"), time.Nanosecond
			var files [][]byte
			c.Checkpointed = func(*policy.Policy) { files = append(files, must(os.ReadFile(c.Checkpoint))) }
			want := train(t, c)
			c.Resume, c.Checkpointed, c.CheckpointEvery = true, nil, 0
			said := notes(&c)
			for i := 0; i < len(files); i += 3 {
				must(0, os.WriteFile(c.Checkpoint, files[i], 0o600))
				got := train(t, c)
				if sameRun(t, got, want); *got.Regret != *want.Regret {
					t.Errorf("from checkpoint %d the regret is %+v, not %+v", i, *got.Regret, *want.Regret)
				}
			}
			if len(files) < 40 || strings.TrimSpace(said.String()) != "" {
				t.Errorf("%d checkpoints; notes %q", len(files), said)
			}
		})
	}
}
