package learn_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/nn"
)

// warned runs, and checks that the notes have this text, or with "" that there are none.
func warned(t *testing.T, c learn.Config, text string) *learn.Result {
	t.Helper()
	said := notes(&c)
	result := train(t, c)
	if !strings.Contains(said.String(), text) || text == "" && said.Len() > 0 {
		t.Errorf("the notes are %q, want %q", said, text)
	}
	return result
}

// paid logs episodes of one state, whose step t of n pays a reward and ends as end says.
func paid(episodes, n int, reward func(seed uint64, a env.Action) float64, end func(*env.Step)) []learn.Data {
	return logged(scripted(oneFloat, twoChoices, func(seed uint64, t int, a env.Action) env.Step {
		s := env.Step{Observation: at(1)}
		if t > 0 {
			s.Reward = reward(seed, a)
		}
		if t == n {
			end(&s)
		}
		return s
	}), episodes, nil)
}

func terminate(s *env.Step) { s.Terminated = true }
func truncate(s *env.Step)  { s.Truncated = true }

func byAction(scale float64) func(uint64, env.Action) float64 {
	return func(_ uint64, a env.Action) float64 { return scale * float64(a.Index) }
}

func TestTimeOutsMarkedAsTerminal(t *testing.T) {
	c := offline("dqn", paid(20, 10, byAction(1), terminate), 600, exact+"gamma=0.8 batch-size=64")
	p := warned(t, c, "20 of 20 episodes are marked terminal after exactly 10 steps, and none is longer; if those are time-outs, give --time-limit 10").Policy
	near(t, "the value as logged", value(p, at(1), 1), 1/(1-0.8*0.9), 0.3)
	near(t, "the mended value", value(warned(t, with(c, "time-limit", "10"), "").Policy, at(1), 1), 5, 0.1)
	warned(t, offline("dqn", logged(task("CartPole-v1", nil), 100, nil), 1, ""), "")
}

func TestEpisodesWithoutTheirLastObservation(t *testing.T) {
	data := logged(scripted(oneFloat, twoChoices, func(_ uint64, t int, a env.Action) env.Step {
		if t == 4 {
			return env.Step{Observation: at(0), Reward: 100, Truncated: true}
		}
		return env.Step{Observation: at(float32(1 + t%2)), Reward: float64(a.Index)}
	}), 20, nil)
	c := offline("dqn", data, 400, exact)
	warned(t, c, "the last observation of all 20 episodes that were cut short is zero or a repeat, as if it had not been logged; if so, give --drop-last")
	near(t, "the value", value(warned(t, with(c, "drop-last", "true"), "").Policy, at(2), 1), 2, 0.1)
}

func TestOneStepEpisodes(t *testing.T) {
	for _, algorithm := range []string{"cql", "iql", "bear"} {
		near(t, algorithm+"'s value", last(warned(t, offline(algorithm, paid(9, 1, func(uint64, env.Action) float64 { return 1 }, terminate), 300, exact), ""), "q"), 1, 0.1)
	}
	c := offline("cql", paid(9, 1, byAction(1), truncate), 1, "")
	warned(t, c, "each episode is one step that was cut short")
	warned(t, with(c, "gamma", "0"), "")
}

func TestConstantRewards(t *testing.T) {
	warned(t, offline("cql", paid(3, 3, byAction(0), terminate), 5, ""), "every logged reward is 0, so no action earns more than another")
	warned(t, offline("cql", paid(3, 3, func(uint64, env.Action) float64 { return -2 }, truncate), 5, ""), "every logged reward is -2")
}

func TestTheScaleOfRewardsDoesNotMatter(t *testing.T) {
	for _, algorithm := range []string{"cql", "iql", "bear"} {
		var values []float64
		for _, scale := range []float64{1, 1e-20, 1e30} {
			values = append(values, last(warned(t, offline(algorithm, paid(9, 3, byAction(scale), terminate), 50, ""), ""), "q"))
		}
		if values[0] < 0.01 || slices.Max(values)-slices.Min(values) > 1e-4 {
			t.Errorf("%s's values are %v", algorithm, values)
		}
	}
}

func TestHugeRewards(t *testing.T) {
	warned(t, offline("dqn", paid(9, 3, byAction(1e6), terminate), 1, ""), "the logged rewards reach 1e+06, and a network is slow to learn values of that size; give --unit-rewards")
	refused(t, offline("cql", paid(9, 3, byAction(1e39), terminate), 1, ""), "the reward 1e+39 is too large")
	failures := paid(200, 1, func(seed uint64, _ env.Action) float64 { return 1 - 1e9*float64(1/(seed+1)) }, terminate)
	warned(t, offline("cql", failures, 1, ""), "1 of 200 logged rewards, of sizes up to 1e+09, are over 10,000 times all the others")
}

func TestReturnsBeyondTheAtoms(t *testing.T) {
	c := offline("c51", paid(9, 1, byAction(500), terminate), 1, "")
	warned(t, c, "returns span 0 to 500 after scaling, and no value can leave -100 to 100")
	warned(t, with(c, "reward-scale", "0.1"), "")
}

func TestSettingsThatARunNeverReads(t *testing.T) {
	for says, data := range map[string][]learn.Data{
		"--critics has no effect on this run: cql reads it only for continuous actions": paid(9, 3, byAction(1), terminate),
		"--huber has no effect on this run: cql reads it only for discrete actions":     logged(aim(), 9, nil),
	} {
		c := offline("cql", data, 1, "critics=1 huber=1")
		delete(c.Settings, "warm-up")
		var said []string
		c.Note = func(note string) { said = append(said, note) }
		if train(t, c); !slices.Equal(said, []string{says}) {
			t.Errorf("the notes are %q, want %q", said, says)
		}
	}
}

func TestActionsOutsideTheRunsBounds(t *testing.T) {
	within := func(low, high float64) []learn.Data {
		space := env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{low}, High: []float64{high}}
		return logged(twoSteps(space, terminate), 50, nil)
	}
	c := offline("iql", within(2, 7), 20, "offline=true")
	c.MakeEnv = aim()
	c.Algorithm = adding(c.Algorithm, func(*learn.Learner) learn.Term {
		return learn.Term{Name: "check", Loss: func(b *learn.Batch) nn.Var {
			if slices.Max(b.Actions) > 1 {
				t.Fatalf("the actions are %v", b.Actions)
			}
			return b.Tape.Scalar(0)
		}}
	})
	warned(t, c, "of 100 actions lie outside the bounds of this run, [2] to [6], and are clipped")
	c.Data = within(-1, 1)
	refused(t, c, "100 of 100 actions lie outside the bounds of this run, [2] to [6]; give data in those units")

	action := warned(t, offline("iql", append(within(2, 3), within(0, 2.5)...), 1, ""), "").Policy.Action()
	if action.Low[0] != 0 || action.High[0] != 3 {
		t.Errorf("the bounds of two datasets are %v to %v", action.Low, action.High)
	}
}

func TestCloningNeedsNoRewards(t *testing.T) {
	c := offline("bc", logged(sides(), 5, func(int) bool { return true }), 5, "")
	warned(t, c, "")
	refused(t, with(c, "best-share", "0.5"), "the data have no known reward")
	refused(t, offline("cql", c.Data, 5, ""), "bc needs no rewards")
}

// The best episodes of all are those of one task, and the other's best action is another.
func TestEpisodesAreFilteredWithinEachTask(t *testing.T) {
	data := logged(scripted(oneFloat, twoChoices, func(seed uint64, t int, a env.Action) env.Step {
		odd := int(seed % 2)
		s := env.Step{Observation: at(float32(odd)), Info: env.Info{Task: []string{"poor", "rich"}[odd]}, Terminated: t == 1}
		if s.Reward = float64(100 * odd); a.Index == odd {
			s.Reward++
		}
		return s
	}), 80, nil)
	p := train(t, offline("bc", data, 100, quick+"best-share=0.25")).Policy
	for state := range 2 {
		near(t, "the best action's probability", math.Exp(float64(encode(p, p.Actor, at(float32(state)), env.Mask{}).LogProbs().Data()[state])), 1, 0.05)
	}
}

func TestABatchHasTheLoggedReturns(t *testing.T) {
	data := logged(scripted(oneFloat, twoChoices, func(_ uint64, t int, _ env.Action) env.Step {
		return env.Step{Observation: at(float32(t)), Reward: float64(4 * t), Terminated: t == 3}
	}), 1, nil)
	c := offline("dqn", data, 2, "gamma=0.5 reward-scale=2")
	c.Algorithm = adding(c.Algorithm, func(*learn.Learner) learn.Term {
		return learn.Term{Name: "check", Loss: func(b *learn.Batch) nn.Var {
			for i, row := range b.Slots {
				if b.Returns[i] != []float32{22, 28, 24}[row] {
					t.Errorf("row %d has the return %v", row, b.Returns[i])
				}
			}
			return b.Tape.Scalar(0)
		}}
	})
	train(t, c)
}

func TestAStreamedDatasetThatMiscountsItsSteps(t *testing.T) {
	dir := t.TempDir()
	must(0, logged(aim(), 3, nil)[0].Dataset.Save(t.Context(), dir))
	path := filepath.Join(dir, "data", "metadata.json")
	before, after, _ := strings.Cut(string(must(os.ReadFile(path))), `"total_steps":`)
	must(0, os.WriteFile(path, []byte(before+`"total_steps":99999999999`+strings.TrimSpace(after)), 0o644))
	refused(t, offline("bc", []learn.Data{must(learn.OpenData(dir))}, 1, ""), "counts 999999999993 steps, and its 3 episodes have 3")
}
