package learn_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/bc"
	"github.com/burnish-rl/burnish/internal/learn/bear"
	"github.com/burnish-rl/burnish/internal/learn/c51"
	"github.com/burnish-rl/burnish/internal/learn/calql"
	"github.com/burnish-rl/burnish/internal/learn/cql"
	"github.com/burnish-rl/burnish/internal/learn/dqn"
	"github.com/burnish-rl/burnish/internal/learn/iql"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/ppo"
	"github.com/burnish-rl/burnish/internal/learn/rem"
	"github.com/burnish-rl/burnish/internal/learn/sac"
	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/tasks"
)

type (
	maker    = func(context.Context) (env.Env, error)
	settings = map[string]string
)

// algorithms are those that are meant for an environment.
var algorithms = map[string]func() *learn.Algorithm{"ppo": ppo.Algorithm, "dqn": dqn.Algorithm, "c51": c51.Algorithm, "sac": sac.Algorithm}

var offlineAlgorithms = map[string]func() *learn.Algorithm{"bc": bc.Algorithm, "iql": iql.Algorithm, "bear": bear.Algorithm, "cql": cql.Algorithm, "calql": calql.Algorithm, "rem": rem.Algorithm}

// config gives a run with small networks. Of the settings, written as "a=1 b=2",
// it keeps those that the algorithm has.
func config(algorithm string, makeEnv maker, steps int64, text string) learn.Config {
	declare := algorithms[algorithm]
	if declare == nil {
		declare = offlineAlgorithms[algorithm]
	}
	c := learn.Config{Algorithm: declare(), MakeEnv: makeEnv, Steps: steps, Seed: 7, Threads: 1, Settings: settings{}}
	for field := range strings.FieldsSeq("hidden=16 batch-size=16 warm-up=20 eval-every=0 " + text) {
		name, value, _ := strings.Cut(field, "=")
		if _, err := c.Algorithm.Check(settings{name: value}); err == nil || !strings.Contains(err.Error(), "has no setting") {
			c.Settings[name] = value
		}
	}
	return c
}

func with(c learn.Config, name, value string) learn.Config {
	c.Settings = maps.Clone(c.Settings)
	c.Settings[name] = value
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func train(t *testing.T, c learn.Config) *learn.Result {
	t.Helper()
	result, err := learn.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// refused checks that a run ends with an input error that says this.
func refused(t *testing.T, c learn.Config, says string) {
	t.Helper()
	if _, err := learn.Run(t.Context(), c); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an input error that says %q", err, says)
	}
}

// notes collects the warnings of a run, but for those of unread settings, which config gives to all runs alike.
func notes(c *learn.Config) *strings.Builder {
	var all strings.Builder
	c.Note = func(note string) {
		if !strings.Contains(note, "has no effect on this run") {
			all.WriteString(note + "\n")
		}
	}
	return &all
}

func task(name string, options env.Options) maker {
	var r env.Registry
	for _, e := range tasks.Entries() {
		must(0, r.Register(e))
	}
	return func(ctx context.Context) (env.Env, error) { return r.Make(ctx, name, options) }
}

// script is an environment given as a function of the seed, the number of actions so far, and the last of them.
type script struct {
	spec env.Spec
	show func(seed uint64, t int, a env.Action) env.Step
	seed uint64
	t    int
	last env.Step
}

func scripted(observation, action env.Space, show func(seed uint64, t int, a env.Action) env.Step) maker {
	return func(context.Context) (env.Env, error) {
		return &script{spec: env.Spec{Observation: observation, Action: action, Deterministic: true}, show: show}, nil
	}
}

func (s *script) Spec() *env.Spec { return &s.spec }
func (s *script) Close() error    { return nil }

func (s *script) Reset(_ context.Context, start env.Start) (env.Step, error) {
	s.seed, s.t, s.last = start.Seed, 0, s.show(start.Seed, 0, env.Action{})
	return s.last, nil
}

// Step is stricter than the contract: a learner must never take a masked action.
func (s *script) Step(_ context.Context, a env.Action) (env.Step, error) {
	if s.last.Done() || !s.last.Mask.Allows(a) {
		return env.Step{}, errors.New("the action is masked, or the episode is over")
	}
	if err := s.spec.Action.CheckAction(a); err != nil {
		return env.Step{}, err
	}
	s.t++
	s.last = s.show(s.seed, s.t, a)
	return s.last, nil
}

// hooked calls a function before each step of an environment. An error from it fails the step.
type hooked struct {
	env.Env
	before func() error
}

func hook(makeEnv maker, before func() error) maker {
	return func(ctx context.Context) (env.Env, error) { return hooked{must(makeEnv(ctx)), before}, nil }
}

func (h hooked) Step(ctx context.Context, a env.Action) (env.Step, error) {
	if err := h.before(); err != nil {
		return env.Step{}, err
	}
	return h.Env.Step(ctx, a)
}

var (
	oneFloat   = env.Space{Kind: env.KindFloats, Shape: []int{1}}
	twoChoices = env.Space{Kind: env.KindDiscrete, N: 2}
	lever      = env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{2}, High: []float64{6}}
)

func at(x float32) env.Observation { return env.Observation{Floats: []float32{x}} }

// encode runs one of a policy's networks on one state.
func encode(p *policy.Policy, net *model.Network, o env.Observation, mask env.Mask) model.Features {
	states, batch := model.NewStates(net.Spaces), new(model.Batch)
	must(0, states.Set(0, o, mask))
	batch.Gather(states, []int32{0}, p.Scalers)
	return net.Encode(nn.NewTape(), batch)
}

// value is what a policy's critic thinks of an action. For PPO it is the state's value.
func value(p *policy.Policy, o env.Observation, action int) float64 {
	switch {
	case p.Algorithm == "ppo":
		return float64(encode(p, p.Networks["value"], o, env.Mask{}).Value().Item())
	case p.Algorithm != "sac":
		return float64(encode(p, p.Actor, o, env.Mask{}).Q().Data()[action])
	}
	f := encode(p, p.Networks["q1"], o, env.Mask{})
	if !p.Actor.Spaces.Continuous() {
		return float64(f.Q().Data()[action])
	}
	q, _ := f.ActionValue(f.State.Tape().Zeros(1, 1))
	return float64(q.Item())
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.3f, want %.3f ± %g", what, got, want, tolerance)
	}
}

// meanReturn plays the greedy policy.
func meanReturn(p *policy.Policy, makeEnv maker, episodes int) (mean float64) {
	ctx := context.Background()
	e := must(makeEnv(ctx))
	agent := must(p.Bind(e.Spec().Observation, e.Spec().Action))
	for seed := range episodes {
		for s := must(e.Reset(ctx, env.Start{Seed: uint64(seed)})); !s.Done(); {
			s = must(e.Step(ctx, must(agent.Act(s.Observation, s.Mask, nil))))
			mean += s.Reward / float64(episodes)
		}
	}
	return mean
}

// logged plays at random. The reward of step t is unknown if hide, which may be nil, says so.
func logged(makeEnv maker, episodes int, hide func(t int) bool) []learn.Data {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 2))
	e := must(makeEnv(ctx))
	d := &episode.Dataset{Header: episode.Header{Observation: e.Spec().Observation, Action: e.Spec().Action}}
	for seed := range episodes {
		start := env.Start{Seed: uint64(seed)}
		s := must(e.Reset(ctx, start))
		log := must(d.Begin(start, s))
		for t := 0; !s.Done(); t++ {
			a := d.Action.Sample(rng, s.Mask)
			if s = must(e.Step(ctx, a)); hide != nil && hide(t) {
				must(0, log.AppendUnrewarded(a, s))
			} else {
				must(0, log.Append(a, s))
			}
		}
		d.Episodes = append(d.Episodes, log)
	}
	return []learn.Data{{Name: "log", Dataset: d}}
}
