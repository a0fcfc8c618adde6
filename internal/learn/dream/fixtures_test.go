package dream_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/internal/tasks"
)

type maker = func(context.Context) (env.Env, error)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// config takes settings as "a=1 b=2".
func config(a *learn.Algorithm, makeEnv maker, steps int64, text string) learn.Config {
	c := learn.Config{Algorithm: a, MakeEnv: makeEnv, Steps: steps, Seed: 1, Threads: 1, Settings: map[string]string{}}
	for field := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(field, "=")
		c.Settings[name] = value
	}
	return c
}

// train returns the policy as it comes back from its file.
func train(t *testing.T, c learn.Config) *policy.Policy {
	t.Helper()
	result, err := learn.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return must(policy.Decode(must(result.Policy.Encode())))
}

func fitting(makeEnv maker, steps int64, text string) learn.Config {
	return config(dream.WorldModel(), makeEnv, steps, "units=16 gaussians=2 batch-size=32 hidden=32 "+text)
}

func trainIn(t *testing.T, model *policy.Policy, a *learn.Algorithm, steps int64, text string) *policy.Policy {
	t.Helper()
	c := config(a, func(context.Context) (env.Env, error) {
		return model.World.Env(world.Options{Temperature: 1, Anywhere: true})
	}, steps, text)
	c.Dreamt = model
	return train(t, c)
}

func task(name string) maker {
	var r env.Registry
	for _, e := range tasks.Entries() {
		must(0, r.Register(e))
	}
	return func(ctx context.Context) (env.Env, error) { return r.Make(ctx, name, nil) }
}

// meanReturn plays ten episodes, and fails at an action that is not legal.
func meanReturn(t *testing.T, p *policy.Policy, e env.Env) (mean float64) {
	t.Helper()
	agent := must(p.Bind(e.Spec().Observation, e.Spec().Action))
	for seed := range uint64(10) {
		agent.Reset()
		for s := must(e.Reset(t.Context(), env.Start{Seed: seed})); !s.Done(); mean += s.Reward / 10 {
			action := must(agent.Act(s.Observation, s.Mask, nil))
			if err := e.Spec().Action.CheckAction(action); err != nil || !s.Mask.Allows(action) {
				t.Fatalf("the action %+v is not legal: %v", action, err)
			}
			s = must(e.Step(t.Context(), action))
		}
	}
	return mean
}

// noise shows random elements of its spaces for five steps.
type noise struct {
	spec  env.Spec
	rng   *rand.Rand
	steps int
}

func (n *noise) Spec() *env.Spec { return &n.spec }
func (n *noise) Close() error    { return nil }

func (n *noise) Reset(ctx context.Context, start env.Start) (env.Step, error) {
	n.rng, n.steps = rand.New(rand.NewPCG(start.Seed, 0)), -1
	return n.Step(ctx, env.Action{})
}

func (n *noise) Step(context.Context, env.Action) (s env.Step, _ error) {
	n.steps++
	s.Observation, s.Mask = modeltest.Draw(n.spec.Observation, n.spec.Action, n.rng)
	s.Reward, s.Truncated = n.rng.Float64(), n.steps == 5
	return s, nil
}

// quarry is a graph of four nodes, each of which can be rewritten once. That gains its
// share of the cost if the node is good, and loses as much if not. Location 0 acts at every node.
type quarry struct {
	spec        env.Spec
	dig, stop   int
	share, sign [4]float32
	left        []int32
}

func newQuarry(labels ...string) *quarry {
	q := &quarry{spec: env.Spec{
		Deterministic: true, Action: env.Space{Kind: env.KindDiscrete, N: len(labels), Locations: 5, Labels: labels},
		Observation: env.Space{Kind: env.KindGraph, Graph: &env.GraphSpace{
			NodeTypes: []string{"node"}, EdgeTypes: []string{"edge"}, NodeFeatures: []string{"time-share", "good"},
		}},
	}}
	for i, label := range labels {
		switch label {
		case "dig":
			q.dig = i
		case "stop":
			q.stop = i
		}
	}
	return q
}

func makeQuarry(context.Context) (env.Env, error) { return newQuarry("dig", "stop"), nil }

func (q *quarry) Spec() *env.Spec { return &q.spec }
func (q *quarry) Close() error    { return nil }

func (q *quarry) Reset(_ context.Context, start env.Start) (env.Step, error) {
	rng := rand.New(rand.NewPCG(start.Seed, 0))
	for i, place := range rng.Perm(4) {
		q.share[i], q.sign[i] = 0.1+0.2*rng.Float32(), float32(place%2*2-1)
	}
	q.left = []int32{0, 1, 2, 3}
	return q.show(), nil
}

// best is the return of digging at the good nodes alone.
func (q *quarry) best() (sum float64) {
	for i, share := range q.share {
		sum += float64(max(share*q.sign[i], 0))
	}
	return sum
}

func (q *quarry) Step(_ context.Context, a env.Action) (env.Step, error) {
	var left []int32
	var reward float32
	for i, node := range q.left {
		if a.Index == q.dig && (a.Location == 0 || a.Location == i+1) {
			reward += q.share[node] * q.sign[node]
		} else {
			left = append(left, node)
		}
	}
	q.left = left
	s := q.show()
	s.Reward, s.Terminated = float64(reward), a.Index == q.stop
	return s, nil
}

func (q *quarry) show() env.Step {
	g, n := &env.Graph{NodeTypes: make([]int32, 4)}, q.spec.Action.N
	for i, share := range q.share {
		g.NodeFeatures = append(g.NodeFeatures, share, q.sign[i])
	}
	mask := env.Mask{Legal: make([]bool, n), Locations: make([]int, n)}
	if len(q.left) > 0 {
		g.Sites = []env.Site{{Index: q.dig, Move: "dig", Nodes: q.left}}
	}
	for i, node := range q.left {
		g.Sites = append(g.Sites, env.Site{Index: q.dig, Location: i + 1, Move: fmt.Sprint("dig at ", node), Nodes: []int32{node}})
	}
	mask.Legal[q.dig], mask.Locations[q.dig] = len(g.Sites) > 0, len(g.Sites)
	mask.Legal[q.stop], mask.Locations[q.stop] = true, 5
	return env.Step{Observation: env.Observation{Graph: g}, Mask: mask}
}
