package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/nn"
)

func offline(algorithm string, data []learn.Data, steps int64, text string) learn.Config {
	c := config(algorithm, nil, steps, text)
	c.Data = data
	return c
}

func TestLearningFromDataAlone(t *testing.T) {
	for algorithm, makeEnv := range map[string]maker{"dqn": marked(), "c51": sides(), "sac": aim()} {
		result := train(t, offline(algorithm, logged(makeEnv, 300, nil), 600, quick))
		near(t, algorithm+"'s return", meanReturn(result.Policy, makeEnv, 32), 1, 0.1)
		if last := result.History[len(result.History)-1]; last.Updates != 600 || len(result.History) != 200 {
			t.Errorf("%s: %d metrics, the last %+v", algorithm, len(result.History), last)
		}
	}
}

// The environment never shows state 5, and the ring is overwritten many times.
func TestDataStaysInTheBuffer(t *testing.T) {
	paying := func(state float32, reward float64) maker {
		return scripted(oneFloat, twoChoices, func(_ uint64, t int, _ env.Action) env.Step {
			return env.Step{Observation: at(state), Reward: reward * float64(t), Terminated: t == 1}
		})
	}
	c := config("dqn", paying(-1, 1), 600, exact+"buffer-size=20")
	c.Data = logged(paying(5, 3), 10, nil)
	p := train(t, c).Policy
	near(t, "the logged state's value", value(p, at(5), 0), 3, 0.1)
	near(t, "the played state's value", value(p, at(-1), 0), 1, 0.1)
}

func TestUnknownRewardsAreNotZero(t *testing.T) {
	steady := scripted(oneFloat, twoChoices, func(_ uint64, t int, _ env.Action) env.Step {
		return env.Step{Observation: at(1), Reward: float64(min(t, 1)), Truncated: t == 6}
	})
	c := offline("dqn", logged(steady, 10, func(t int) bool { return t%3 == 1 }), 600, exact+"n-step=3")
	said := notes(&c)
	near(t, "the value", value(train(t, c).Policy, at(1), 0), 2, 0.05)
	if want := "log: 20 of 60 steps have no known reward"; !strings.Contains(said.String(), want) {
		t.Errorf("the notes are %q", said)
	}
	refused(t, offline("dqn", logged(steady, 2, func(int) bool { return true }), 10, ""), "log has no step with a known reward")
}

func TestActionBoundsComeFromTheData(t *testing.T) {
	data := logged(aim(), 100, nil)
	data[0].Dataset.Action.Low, data[0].Dataset.Action.High = nil, nil
	action := train(t, offline("sac", data, 1, "")).Policy.Action()
	near(t, "the low bound", action.Low[0], 2.1, 0.1)
	near(t, "the high bound", action.High[0], 5.9, 0.1)
}

func TestDataThatDoesNotFit(t *testing.T) {
	data := logged(counts(), 3, nil)
	refused(t, offline("ppo", data, 10, ""), "ppo learns only from steps that its current policy takes")
	refused(t, offline("ppo", nil, 10, ""), "ppo needs an environment")
	refused(t, offline("dqn", nil, 10, ""), "give --env, --data or both")
	refused(t, offline("dqn", data, 0, ""), "--steps 0")
	refused(t, offline("dqn", logged(counts(), 0, nil), 10, ""), "log is empty")
	refused(t, offline("dqn", append(logged(sides(), 1, nil), data...), 10, ""), "its observations are ints 1, not bytes 4x4x1")

	named := func(labels ...string) maker {
		return twoSteps(env.Space{Kind: env.KindDiscrete, N: 2, Labels: labels}, func(s *env.Step) { s.Terminated = true })
	}
	c := config("dqn", named("left", "right"), 10, "")
	c.Data = logged(named("right", "left"), 1, nil)
	refused(t, c, `log does not fit the environment: its actions have "right" in the place of "left"`)

	cartPole := task("CartPole-v1", nil)
	logs := append(logged(cartPole, 1, nil), logged(cartPole, 1, nil)...)
	logs[0].Dataset.Observation.Labels, logs[1].Dataset.Observation.Labels = strings.Fields("a b c d"), strings.Fields("a c b d")
	refused(t, offline("dqn", logs, 10, ""), `its observations have "c" in the place of "b"`)
	logs[1].Dataset.Observation.Labels = strings.Fields("w x y z")
	train(t, offline("dqn", logs, 10, ""))
}

// conservative is the example of docs/learners.md: the penalty of CQL(H) (Kumar et al. 2020, eq. 4).
func conservative(l *learn.Learner) learn.Term {
	return learn.Term{Name: "conservative", Loss: func(b *learn.Batch) nn.Var {
		q := b.Now(l.Critics[0]).Q()
		return q.LogSumExp(b.States.Mask).Sub(q.Pick(b.Columns)).Mean()
	}}
}

func TestATermExtendsAnAlgorithm(t *testing.T) {
	// The log only ever takes action 0, which costs 1.
	data := logged(scripted(oneFloat, env.Space{Kind: env.KindDiscrete, N: 1}, func(_ uint64, t int, _ env.Action) env.Step {
		return env.Step{Observation: at(1), Reward: -float64(t), Terminated: t == 1}
	}), 10, nil)
	data[0].Dataset.Action.N = 2
	c := offline("dqn", data, 300, exact)
	gap := func() (float64, string) {
		result := train(t, c)
		return value(result.Policy, at(1), 0) - value(result.Policy, at(1), 1), fmt.Sprint(result.History[0].Values)
	}
	plain, _ := gap()
	c.Algorithm = adding(c.Algorithm, conservative)
	if careful, metrics := gap(); plain > 0 || careful < 1 || !strings.Contains(metrics, "loss/conservative") {
		t.Errorf("the logged action leads by %.2f, and by %.2f with the term; the metrics are %s", plain, careful, metrics)
	}
}
