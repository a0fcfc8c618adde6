package learn_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

// marked is one choice of a rule and a site in a graph of changing size. Rule 1 at the marked node pays.
func marked() maker {
	graph := env.Space{Kind: env.KindGraph, Graph: &env.GraphSpace{NodeTypes: []string{"plain", "marked"}, EdgeTypes: []string{"next"}}}
	return scripted(graph, env.Space{Kind: env.KindDiscrete, N: 3, Locations: 8}, func(seed uint64, t int, a env.Action) env.Step {
		rng := rand.New(rand.NewPCG(seed, 0))
		nodes := 2 + rng.IntN(3)
		mark := rng.IntN(nodes)
		g := &env.Graph{NodeTypes: make([]int32, nodes), From: []int32{0}, To: []int32{1}, EdgeTypes: []int32{0}}
		g.NodeTypes[mark] = 1
		for site := range 2 * nodes {
			g.Sites = append(g.Sites, env.Site{Index: site / nodes, Location: site % nodes, Nodes: []int32{int32(site % nodes)}})
		}
		s := env.Step{Observation: env.Observation{Graph: g}, Mask: env.Mask{Legal: []bool{true, true, false}, Locations: []int{nodes, nodes, 0}}}
		if s.Terminated = t == 1; s.Terminated && a.Index == 1 && a.Location == mark {
			s.Reward = 1
		}
		return s
	})
}

// sides pays for naming the half of an image in which a pixel is lit.
func sides() maker {
	return scripted(env.Space{Kind: env.KindBytes, Shape: []int{4, 4, 1}}, twoChoices, func(seed uint64, t int, a env.Action) env.Step {
		s := env.Step{Observation: env.Observation{Bytes: make([]byte, 16)}, Terminated: t == 1}
		s.Observation.Bytes[seed%16] = 255
		if t == 1 && a.Index == int(seed%16/8) {
			s.Reward = 1
		}
		return s
	})
}

// counts pays for saying whether a count is in the millions.
func counts() maker {
	space := env.Space{Kind: env.KindInts, Shape: []int{1}, Low: []float64{0}}
	return scripted(space, twoChoices, func(seed uint64, t int, a env.Action) env.Step {
		s := env.Step{Observation: env.Observation{Ints: []int64{int64(seed%7 + seed%2*5e6)}}, Terminated: t == 1}
		if t == 1 && a.Index == int(seed%2) {
			s.Reward = 1
		}
		return s
	})
}

// aim pays 1 for setting the lever to 3 or 5, as the observation says, and less for a miss.
func aim() maker {
	return scripted(oneFloat, lever, func(seed uint64, t int, a env.Action) env.Step {
		s := env.Step{Observation: at(float32(seed % 2)), Terminated: t == 1}
		if t == 1 {
			s.Reward = 1 - math.Pow(float64(a.Floats[0])-float64(3+seed%2*2), 2)
		}
		return s
	})
}

const quick = "learning-rate=0.01 updates-per-step=0.5 rollout-steps=8 epochs=4 v-min=0 v-max=1 atoms=5 graph-width=8 graph-rounds=1 temperature=0.05 "

func TestEveryAlgorithmLearnsInEverySpace(t *testing.T) {
	for name, makeEnv := range map[string]maker{"sites": marked(), "images": sides(), "counts": counts(), "continuous": aim()} {
		for algorithm := range algorithms {
			t.Run(name+"/"+algorithm, func(t *testing.T) {
				c := config(algorithm, makeEnv, 1500, quick)
				if name == "continuous" && (algorithm == "dqn" || algorithm == "c51") {
					refused(t, c, algorithm+" needs discrete actions, and these are floats 1; use sac or ppo")
					return
				}
				near(t, "the return", meanReturn(train(t, c).Policy, makeEnv, 32), 1, 0.1)
			})
		}
	}
}

func TestSpacesThatDoNotFit(t *testing.T) {
	refused(t, config("sac", scripted(oneFloat, oneFloat, nil), 10, ""), "sac needs both bounds")
	c := config("ppo", scripted(env.Space{Kind: env.KindText}, twoChoices, nil), 10, "")
	c.Env = "prose-v0"
	refused(t, c, "prose-v0: ")
}

// The run is a tenth of the benchmark's, and the bar is far below what it reaches.
func TestDefaultsLearnCartPole(t *testing.T) {
	c := config("ppo", task("CartPole-v1", nil), 20_000, "")
	c.Settings = nil
	if got := meanReturn(train(t, c).Policy, c.MakeEnv, 5); got < 200 {
		t.Errorf("the return is %.0f", got)
	}
}
