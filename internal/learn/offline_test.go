package learn_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/alloctest"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/tasks"
)

// last is the latest measurement of a name.
func last(result *learn.Result, name string) float64 {
	for _, m := range slices.Backward(result.History) {
		if value, ok := m.Values[name]; ok {
			return value
		}
	}
	return math.NaN()
}

// pointing pays for setting the lever to 3 or 5, as the seed's parity says, which an observation shows.
func pointing(space env.Space, observe func(odd int) env.Observation) maker {
	return scripted(space, lever, func(seed uint64, t int, a env.Action) env.Step {
		s := env.Step{Observation: observe(int(seed % 2)), Terminated: t == 1}
		if t == 1 {
			s.Reward = max(1-math.Pow(float64(a.Floats[0])-float64(3+seed%2*2), 2), 0)
		}
		return s
	})
}

// barred has three actions. The last would pay most, and is legal only in odd episodes.
func barred() maker {
	return scripted(oneFloat, env.Space{Kind: env.KindDiscrete, N: 3}, func(seed uint64, t int, a env.Action) env.Step {
		odd := int(seed % 2)
		s := env.Step{Observation: at(float32(odd)), Mask: env.Mask{Legal: []bool{true, true, odd == 1}}, Terminated: t == 1}
		if t == 1 && a.Index == 1+odd {
			s.Reward = 1
		}
		return s
	})
}

func TestOfflineLearnersBeatARandomLogInEverySpace(t *testing.T) {
	graph := env.Space{Kind: env.KindGraph, Graph: &env.GraphSpace{NodeTypes: []string{"even", "odd"}}}
	for name, makeEnv := range map[string]maker{
		"sites": marked(), "images": sides(), "counts": counts(), "masks": barred(),
		"continuous": pointing(oneFloat, func(odd int) env.Observation { return at(float32(odd)) }),
		"continuous images": pointing(env.Space{Kind: env.KindBytes, Shape: []int{2, 1, 1}}, func(odd int) env.Observation {
			return env.Observation{Bytes: []byte{byte(255 * odd), byte(255 - 255*odd)}}
		}),
		"continuous graphs": pointing(graph, func(odd int) env.Observation {
			return env.Observation{Graph: &env.Graph{NodeTypes: []int32{int32(odd)}}}
		}),
	} {
		data := logged(makeEnv, 600, nil)
		for _, variant := range []string{"bc best-share=0.12", "iql", "bear mmd-limit=0.3", "cql", "cql penalty=rho lagrange=true", "calql", "rem"} {
			t.Run(name+"/"+variant, func(t *testing.T) {
				algorithm, own, _ := strings.Cut(variant, " ")
				c := offline(algorithm, data, 300, quick+"actor-rate=0.005 alpha=0.1 dr3=0.01 heads=5 tau=0.1 target-every=1 imitation-steps=50 action-samples=4 backup-samples=2 gradient-samples=2 "+own)
				if name == "continuous graphs" {
					c.Steps, c.Settings["hidden"], c.Settings["graph-width"] = 500, "32", "4"
				}
				if algorithm == "rem" && strings.HasPrefix(name, "continuous") {
					refused(t, c, "rem needs discrete actions")
					return
				}
				near(t, "the return", meanReturn(train(t, c).Policy, makeEnv, 32), 1, 0.15)
			})
		}
	}
}

// narrow is a log that only ever takes action 0 of two, which costs 1 and leads back to the same state.
func narrow() []learn.Data {
	data := logged(scripted(oneFloat, env.Space{Kind: env.KindDiscrete, N: 1}, func(_ uint64, t int, _ env.Action) env.Step {
		return env.Step{Observation: at(1), Reward: -float64(min(t, 1)), Truncated: t == 5}
	}), 4, nil)
	data[0].Dataset.Action.N = 2
	return data
}

func TestOfflineLearnersKeepToTheLoggedActions(t *testing.T) {
	for algorithm, want := range map[string]int{"dqn": 1, "cql": 0, "bear": 0, "iql": 0, "bc": 0} {
		result := train(t, offline(algorithm, narrow(), 300, exact))
		if got := must(must(result.Policy.Bind(oneFloat, twoChoices)).Act(at(1), env.Mask{}, nil)); got.Index != want {
			t.Errorf("%s takes action %d", algorithm, got.Index)
		}
		if algorithm == "bear" || algorithm == "iql" {
			near(t, algorithm+"'s value of the logged action", last(result, "q"), -2, 0.05)
		}
	}
}

// The log's levers lie from 2 to 3, and a higher one pays more.
func TestContinuousLearnersKeepToTheLoggedActions(t *testing.T) {
	low := lever
	low.High = []float64{3}
	data := logged(scripted(oneFloat, low, func(_ uint64, t int, a env.Action) env.Step {
		if t == 0 {
			return env.Step{Observation: at(1)}
		}
		return env.Step{Observation: at(1), Reward: float64(a.Floats[0]) - 2, Terminated: true}
	}), 100, nil)
	data[0].Dataset.Action = lever
	for variant, within := range map[string]bool{"sac": false, "bear mmd-limit=2": false, "bear": true, "bear kernel=gaussian": true, "cql": true, "iql": true} {
		algorithm, own, _ := strings.Cut(variant, " ")
		p := train(t, offline(algorithm, data, 600, quick+"alpha=2 alpha-rate=0.05 bandwidth=10 mmd-limit=0.15 imitation-steps=100 candidates=0 actor-rate=0.003 backup-samples=1 "+own)).Policy
		if got := must(must(p.Bind(oneFloat, lever)).Act(at(1), env.Mask{}, nil)).Floats[0]; got < 2.4 || (got < 3.3) != within {
			t.Errorf("%s sets the lever to %.2f", variant, got)
		}
	}
}

// overestimate is the most by which a policy's value of a logged state exceeds what the policy earns from it.
func overestimate(p *policy.Policy, mdp *tasks.MDP, data learn.Data, gamma float64) float64 {
	estimates, greedy := make([]float64, len(mdp.Outcomes)), make([][]float64, len(mdp.Outcomes))
	for state := range greedy {
		o, mask := mdp.Observe(state)
		q := encode(p, p.Actor, o, mask).Q()
		best := q.ArgMax(mask.Legal)[0]
		estimates[state], greedy[state] = float64(q.Data()[best])/p.Scalers.Reward.Factor(), make([]float64, q.Cols())
		greedy[state][best] = 1
	}
	truth, most := mdp.Q(gamma, greedy), math.Inf(-1)
	for _, e := range data.Dataset.Episodes {
		for t := range e.Len() {
			state := e.Observation(t).Ints[0]
			most = max(most, estimates[state]-truth[state][slices.Index(greedy[state], 1)])
		}
	}
	return most
}

// The bound of section 5.1 holds once α outweighs the sampling error. Without the penalty the maximum
// over sampled outcomes is too high, though barely so among the few actions that a mask leaves.
func TestConservativeValuesAreALowerBound(t *testing.T) {
	for name, options := range map[string]env.Options{
		"sparse": {"size": "3", "slip": "0.4", "walls": "0"},
		"masked": {"size": "3", "slip": "0.4", "walls": "0", "mask": "true"},
		"dense":  {"size": "3", "slip": "0.4", "walls": "0", "reward": "dense", "max-steps": "30"},
	} {
		makeEnv := task("gridworld-v0", options)
		mdp, _ := tasks.Tabular(must(makeEnv(t.Context())))
		data := logged(makeEnv, 16, nil)
		over := func(alpha string) float64 {
			c := offline("cql", data, 1000, "gamma=0.8 hidden=32 batch-size=64 learning-rate=0.03 tau=0.1 scaling=none reward-scale=10 alpha="+alpha)
			return overestimate(train(t, c).Policy, mdp, data[0], 0.8)
		}
		if plain, careful := over("0"), over("2"); careful > 0 || plain < 0.03 && name != "masked" {
			t.Errorf("%s: values are up to %.3f too high with the penalty, and %.3f without", name, careful, plain)
		}
	}
}

// No episode both starts at the junction's near end and earns the reward.
func TestOfflineLearnersJoinPiecesOfEpisodes(t *testing.T) {
	// Action 1 moves on along a corridor whose end pays, and action 0 ends the episode with a little.
	corridor := func(start func(seed uint64) int, limit int) maker {
		return scripted(oneFloat, twoChoices, func(seed uint64, t int, a env.Action) env.Step {
			s := env.Step{Observation: at(float32(start(seed) + t)), Truncated: t == limit}
			if t > 0 && a.Index == 0 {
				s.Reward, s.Terminated = 0.2, true
			} else if start(seed)+t == 4 {
				s.Reward, s.Terminated = 1, true
			}
			return s
		})
	}
	data := logged(corridor(func(seed uint64) int { return int(seed % 4) }, 2), 200, nil)
	for algorithm, want := range map[string]float64{"cql": 1, "iql": 1, "bear": 1, "bc": 0.2} {
		p := train(t, offline(algorithm, data, 600, quick+"tau=0.1 actor-rate=0 best-share=0.5")).Policy
		near(t, algorithm+"'s return", meanReturn(p, corridor(func(uint64) int { return 0 }, 9), 1), want, 1e-6)
	}
}

func TestLagrangeMeetsTheBudget(t *testing.T) {
	data := logged(barred(), 100, nil)
	for _, budget := range []string{"1", "1.3"} {
		result := train(t, offline("cql", data, 1000, "batch-size=64 learning-rate=0.01 reward-scale=3 lagrange=true alpha-rate=0.03 budget="+budget))
		gap := 0.0
		for _, m := range result.History[150:] {
			gap += m.Values["gap"] / 50
		}
		near(t, "the gap", gap, map[string]float64{"1": 1, "1.3": 1.3}[budget], 0.05)
	}
}

func TestDR3LowersTheDotProductsOfFeatures(t *testing.T) {
	cartPole, pendulum := logged(task("CartPole-v1", nil), 5, nil), logged(task("Pendulum-v1", nil), 1, nil)
	for algorithm, data := range map[string][]learn.Data{"dqn": cartPole, "c51": cartPole, "rem": cartPole, "cql": cartPole, "sac": pendulum, "iql": pendulum, "bear": pendulum} {
		c := offline(algorithm, data, 100, "learning-rate=0.01 heads=5 atoms=5 backup-samples=1")
		plain, regularized := train(t, c), train(t, with(c, "dr3", "1"))
		if a, b := last(plain, "feature_dot"), last(regularized, "feature_dot"); !(b < a/3) {
			t.Errorf("%s: the dot product is %.3f with DR3, and %.3f without", algorithm, b, a)
		}
		if rank := last(plain, "feature_rank"); !(rank >= 3 && rank <= 16) {
			t.Errorf("%s: 16 features have the rank %v", algorithm, rank)
		}
	}
}

func TestAnEnvironmentOnlyDrawsTheCurveOfAnOfflineRun(t *testing.T) {
	for _, algorithm := range []string{"bc", "cql"} {
		c := offline(algorithm, logged(sides(), 50, nil), 100, "")
		alone := train(t, c)
		c = offline(algorithm, c.Data, 100, "offline=true eval-episodes=2")
		c.MakeEnv = sides()
		watched, points := train(t, c), 0
		for _, m := range watched.History {
			if _, ok := m.Values["eval_return"]; ok {
				points++
			}
		}
		if !slices.Equal(alone.Policy.Actor.Params.Data(), watched.Policy.Actor.Params.Data()) || watched.Chosen || points != 10 {
			t.Errorf("%s: the environment changed the policy, or its curve has %d points", algorithm, points)
		}
		if !train(t, with(c, "keep-best", "true")).Chosen {
			t.Errorf("%s: the best policy was not kept", algorithm)
		}
		if algorithm != "bc" {
			warned(t, with(c, "offline", "false"), "also learns from new steps in the environment; give --offline")
		}
		c.Data = nil
		refused(t, c, "an environment only evaluates it: give --data")
	}
}

func TestOfflineStepsAllocateNothing(t *testing.T) {
	cartPole, pendulum := logged(task("CartPole-v1", nil), 5, nil), logged(task("Pendulum-v1", nil), 1, nil)
	for algorithm, data := range map[string][]learn.Data{"bc": pendulum, "iql": pendulum, "bear": pendulum, "cql": pendulum, "calql": pendulum, "rem": cartPole} {
		training := func(steps int64) func() {
			c := offline(algorithm, data, steps, "batch-size=2 dr3=0.1 lagrange=true heads=2 imitation-steps=0")
			return func() { train(t, c) }
		}
		if more := alloctest.Beyond(50, training(400), training(600)); more > 0 {
			t.Errorf("%s: 200 more steps made %d more allocations", algorithm, more)
		}
	}
}

func TestAStreamedDatasetGivesTheSamePolicy(t *testing.T) {
	data, dir := logged(aim(), 5, nil), t.TempDir()
	must(0, data[0].Dataset.Save(t.Context(), dir))
	held, streamed := offline("iql", data, 20, ""), offline("iql", []learn.Data{must(learn.OpenData(dir))}, 20, "")
	if !bytes.Equal(must(train(t, held).Policy.Encode()), must(train(t, streamed).Policy.Encode())) {
		t.Error("the policies differ")
	}
}
