package learn_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/tasks"
)

// exact leaves values in the environment's units, with nothing added for entropy.
const exact = "gamma=0.5 learning-rate=0.01 rate-decay=1 updates-per-step=1 target-every=10 tau=1 v-min=-1 v-max=4 " +
	"temperature=1e-6 learn-temperature=false normalize-rewards=false rollout-steps=4 epochs=4 max-grad-norm=0 scaling=log "

// twoSteps pays nothing for leaving state 0, and 1 for staying in state 1, until end says so.
func twoSteps(action env.Space, end func(*env.Step)) maker {
	return scripted(oneFloat, action, func(_ uint64, t int, _ env.Action) env.Step {
		s := env.Step{Observation: at(float32(min(t, 1)))}
		if t == 2 {
			s.Reward = 1
			end(&s)
		}
		return s
	})
}

func TestTimeOutIsNotTerminal(t *testing.T) {
	ends := []struct {
		name string
		end  func(*env.Step)
		want float64
	}{
		// Bootstrapping from the next episode's first state would give 4/3.
		{"truncated", func(s *env.Step) { s.Truncated = true }, 2},
		{"terminated", func(s *env.Step) { s.Terminated = true }, 1},
		{"both", func(s *env.Step) { s.Terminated, s.Truncated = true, true }, 1},
		{"no legal move", func(s *env.Step) { s.Mask.Legal = []bool{false, false} }, 1},
	}
	for _, e := range ends {
		check := func(name, algorithm string, action env.Space, alone bool) {
			t.Run(e.name+"/"+name, func(t *testing.T) {
				c := config(algorithm, twoSteps(action, e.end), 800, exact+"n-step=3")
				if alone {
					c.Data, c.MakeEnv = logged(c.MakeEnv, 20, nil), nil
				}
				p := train(t, c).Policy
				near(t, "the value of state 1", value(p, at(1), 0), e.want, 0.1)
				near(t, "the value of state 0", value(p, at(0), 0), e.want/2, 0.1)
			})
		}
		for algorithm := range algorithms {
			check(algorithm, algorithm, twoChoices, false)
		}
		if e.name != "no legal move" {
			check("continuous sac", "sac", lever, false)
			check("dqn on data", "dqn", twoChoices, true)
		}
	}
}

// Both states look alike and allow one action each. A target that ignored the mask would reach 2.
func TestTargetsKeepToTheMask(t *testing.T) {
	forced := scripted(oneFloat, twoChoices, func(_ uint64, t int, a env.Action) env.Step {
		return env.Step{Observation: at(1), Mask: env.Mask{Legal: []bool{t > 0, t == 0}}, Reward: float64(a.Index), Terminated: t == 2}
	})
	for _, algorithm := range []string{"dqn", "c51", "sac"} {
		near(t, algorithm+"'s value", value(train(t, config(algorithm, forced, 600, exact+"n-step=1")).Policy, at(1), 1), 1, 0.1)
	}
}

// With no update of the target networks, only a sum of n rewards can carry the last one back.
func TestNStepReturns(t *testing.T) {
	line := scripted(env.Space{Kind: env.KindDiscrete, N: 4}, twoChoices, func(_ uint64, t int, _ env.Action) env.Step {
		return env.Step{Observation: env.Observation{Ints: []int64{int64(t)}}, Reward: float64(t / 3 * 12), Terminated: t == 3}
	})
	for n, want := range map[int]float64{2: 0, 3: 3} {
		p := train(t, config("dqn", line, 600, exact+fmt.Sprint("target-every=1e6 n-step=", n))).Policy
		near(t, fmt.Sprint("the first value with n = ", n), value(p, env.Observation{Ints: []int64{0}}, 0), want, 0.2)
	}
}

func TestValuesReachQStar(t *testing.T) {
	grid := task("gridworld-v0", env.Options{"size": "4", "walls": "0", "slip": "0", "mask": "true", "max-steps": "20"})
	rules, _ := tasks.Tabular(must(grid(t.Context())))
	for _, algorithm := range []string{"dqn", "c51"} {
		c := config(algorithm, grid, 6000, "gamma=0.8 hidden=64 batch-size=32 learning-rate=0.005 updates-per-step=0.5 "+
			"target-every=50 n-step=1 epsilon-end=1 v-min=0 v-max=1 atoms=21")
		p, worst := train(t, c).Policy, 0.0
		for state, values := range rules.QStar(0.8) {
			o, _ := rules.Observe(state)
			for action, want := range values {
				if !rules.Terminal[state] && rules.Allows(state, action) {
					worst = max(worst, math.Abs(value(p, o, action)-want))
				}
			}
		}
		near(t, algorithm+"'s largest error", worst, 0, 0.02)
	}
}
