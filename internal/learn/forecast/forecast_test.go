package forecast

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

var header = episode.Header{
	Observation: env.Space{Kind: env.KindGraph, Graph: &env.GraphSpace{
		NodeTypes: []string{"part"}, NodeFeatures: []string{learn.StakeFeature, "sign", "constant"}, EdgeTypes: []string{"joins"},
	}},
	Action: env.Space{Kind: env.KindDiscrete, N: 2, Locations: 2, Labels: []string{"follow", "gamble"}},
}

// show has two parts, each the site of both actions.
func show(stakes, signs [2]float32, constant float32) env.Step {
	g := &env.Graph{NodeTypes: []int32{0, 0}, NodeFeatures: []float32{stakes[0], signs[0], constant, stakes[1], signs[1], constant}}
	for index := range 2 {
		for part := range 2 {
			g.Sites = append(g.Sites, env.Site{Index: index, Location: part, Nodes: []int32{int32(part)}})
		}
	}
	return env.Step{Observation: env.Observation{Graph: g}, Mask: env.Mask{Legal: []bool{true, true}, Locations: []int{2, 2}}}
}

// logs has states in which "follow" earns a part's stake with its sign, and "gamble" two stakes with a random one.
func logs(t *testing.T, more string) learn.Data {
	random, d := rand.New(rand.NewPCG(1, 0)), &episode.Dataset{Header: header}
	sign := func() float32 { return float32(2*random.IntN(2) - 1) }
	for range 200 {
		stakes, signs := [2]float32{0.1 + random.Float32(), 0.1 + random.Float32()}, [2]float32{sign(), sign()}
		var tries []byte
		for part, stake := range stakes {
			tries = learn.AppendTry(tries, env.Action{Location: part}, float64(stake*signs[part]), false)
			tries = learn.AppendTry(tries, env.Action{Index: 1, Location: part}, float64(2*stake*sign()), false)
		}
		step := show(stakes, signs, 0)
		e, err := header.Begin(env.Start{}, step)
		if err != nil {
			t.Fatal(err)
		}
		step.Terminated = true
		if err := errors.Join(e.Append(env.Action{}, step), e.Annotate(learn.TriesAnnotation, string(tries)+more)); err != nil {
			t.Fatal(err)
		}
		d.Episodes = append(d.Episodes, e)
	}
	return learn.Data{Name: "logs", Dataset: d}
}

// forecasts trains, and returns for each action and part the mean reward and the mean gain, in stakes.
func forecasts(t *testing.T, steps int64, settings map[string]string, constant float32) (means, gains [2][2]float64) {
	result, err := learn.Run(t.Context(), learn.Config{Algorithm: Algorithm(), Settings: settings, Steps: steps, Threads: 1, Data: []learn.Data{logs(t, "")}})
	if err != nil {
		t.Fatal(err)
	}
	return outlook(t, result.Policy, constant)
}

func outlook(t *testing.T, p *policy.Policy, constant float32) (means, gains [2][2]float64) {
	agent, err := p.Bind(header.Observation, header.Action)
	if err != nil || !Made(p) {
		t.Fatal(err)
	}
	step := show([2]float32{0.5, 0.9}, [2]float32{1, -1}, constant)
	rows, err := agent.Distributions(step.Observation, step.Mask)
	if err != nil {
		t.Fatal(err)
	}
	for index, row := range rows {
		for i, p := range row {
			reward := Outcomes()[i%atoms]
			means[index][i/atoms] += float64(p) * reward
			gains[index][i/atoms] += float64(p) * max(reward, 0)
		}
	}
	return means, gains
}

func near(t *testing.T, what string, got, want [2][2]float64) {
	t.Helper()
	for i := range 4 {
		if math.Abs(got[i/2][i%2]-want[i/2][i%2]) > 0.35 {
			t.Fatalf("the %s are %.2f, want about %v", what, got, want)
		}
	}
}

func TestForecastsTellASureGainFromAGamble(t *testing.T) {
	// The feature that never varied in the logs does now.
	means, gains := forecasts(t, 300, map[string]string{"graph-width": "16"}, 50)
	near(t, "means", means, [2][2]float64{{1, -1}, {0, 0}})
	near(t, "gains", gains, [2][2]float64{{1, 0}, {1, 1}})
}

func TestABlindForecastIsTheSameEverywhere(t *testing.T) {
	means, gains := forecasts(t, 3, map[string]string{"blind": "true"}, 0)
	near(t, "gains", gains, [2][2]float64{{0.5, 0.5}, {1, 1}})
	if means[0][0] != means[0][1] {
		t.Errorf("the means are %v", means)
	}
}

func TestMalformedTriesAreRefused(t *testing.T) {
	for _, word := range []string{" 0:0", " 0:x:1", " 0:0:NaN", " 0:0:1e99"} {
		_, err := learn.Run(t.Context(), learn.Config{Algorithm: Algorithm(), Steps: 1, Data: []learn.Data{logs(t, word)}})
		if !errors.Is(err, fault.ErrInput) {
			t.Errorf("%q gave %v", word, err)
		}
	}
}

// The sample has no weights for each rule, so it says the same of both actions.
func TestAStoredForecastSaysTheSame(t *testing.T) {
	p, err := policy.Load("../../../testdata/formats/0.1.0/policy-v3/forecast.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	means, gains := outlook(t, p, 0)
	got := []float64{means[0][0], means[1][1], gains[1][0], gains[0][1]}
	if want := []float64{0.3918, -0.6259, 0.9742, 0.4183}; !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-3 }) {
		t.Errorf("got %.4f, want %v", got, want)
	}
}
