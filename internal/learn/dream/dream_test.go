package dream_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/dqn"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/world"
)

func TestEveryPairOfSpacesCanBeDreamt(t *testing.T) {
	for observationName, observation := range modeltest.Observations() {
		for actionName, action := range modeltest.Actions() {
			t.Run(observationName+"/"+actionName, func(t *testing.T) {
				actual := &noise{spec: env.Spec{Observation: observation, Action: action}}
				model := train(t, fitting(func(context.Context) (env.Env, error) { return actual, nil }, 15, "batch-size=4"))
				if err := env.Check(t.Context(), must(model.World.Env(world.Options{Temperature: 1.5, Anywhere: true})), env.CheckOptions{}); err != nil {
					t.Fatal(err)
				}
				meanReturn(t, trainIn(t, model, dream.Controller(), 16, "epochs=1 hidden=4 envs=1"), actual)
			})
		}
	}
}

func TestAControllerThatNeverSawThePoleBalancesIt(t *testing.T) {
	model := train(t, fitting(task("CartPole-v1"), 4000, "batch-size=64 learning-rate=0.004"))
	if e := model.World.HeldOut; e.LatentRMSE > e.LatentRMSEBaseline/3 || e.EndRMSE > e.EndRMSEBaseline {
		t.Errorf("the model predicts no better than the baselines: %+v", e)
	}
	// Random actions last 22 steps.
	if got := meanReturn(t, trainIn(t, model, dream.Controller(), 15000, ""), must(task("CartPole-v1")(t.Context()))); got < 66 {
		t.Errorf("the real return is %v", got)
	}
}

func TestTheGuardKeepsTheEncoderFromCollapsing(t *testing.T) {
	spread := func(guard string) float64 {
		return train(t, fitting(task("catch-v0"), 600, "latent-noise=0.02 reward-weight=2 collapse-guard="+guard)).World.HeldOut.Spread
	}
	if with, without := spread("true"), spread("false"); with < 0.15 || without > 0.02 {
		t.Errorf("z has a spread of %v with the guard, and %v without", with, without)
	}
}

func TestSitesOfAGraph(t *testing.T) {
	model := train(t, fitting(makeQuarry, 500, "updates-per-step=0.6 batch-size=16 guided=0.3 graph-width=8"))
	if e := model.World.HeldOut; e.RewardRMSE > e.RewardRMSEBaseline/3 {
		t.Errorf("the reward's error is %v, and that of each rule's mean %v", e.RewardRMSE, e.RewardRMSEBaseline)
	}
	// The moves have been reordered since, and one is new.
	actual, best := newQuarry("stop", "new", "dig"), 0.0
	for seed := range uint64(10) {
		must(actual.Reset(t.Context(), env.Start{Seed: seed}))
		best += actual.best() / 10
	}
	for name, p := range map[string]*policy.Policy{
		"the model alone": model,
		"dream":           trainIn(t, model, dream.Controller(), 4000, "rollout-steps=16"),
		"dqn":             trainIn(t, model, dqn.Algorithm(), 3000, "hidden=16 graph-rounds=1 graph-width=16 target-every=20 n-step=1 learning-rate=0.003"),
	} {
		if got := meanReturn(t, p, actual); got < 0.8*best {
			t.Errorf("%s gains %v of %v", name, got, best)
		}
	}

	// However a dream goes on, each node pays once.
	agent, first := must(model.Bind(actual.spec.Observation, actual.spec.Action)), must(actual.Reset(t.Context(), env.Start{}))
	var most func(s *world.State, depth int) float32
	most = func(s *world.State, depth int) (sum float32) {
		if depth > 5 {
			t.Fatal("four nodes can be rewritten more than four times")
		}
		for i, move := range s.Moves {
			if move.Action.Index == actual.dig {
				next := agent.Dreamer().Step([]*world.State{s}, []int{i}, 0, nil)[0]
				sum = max(sum, next.Reward+most(next, depth+1))
			}
		}
		return sum
	}
	if got := float64(most(must(agent.Imagine(first.Observation, first.Mask)), 1)); math.Abs(got-actual.best()) > 0.25*actual.best() {
		t.Errorf("the best dream gains %v, and the best real episode %v", got, actual.best())
	}
}

func TestTheTemperatureSpreadsTheNextState(t *testing.T) {
	model := train(t, fitting(task("CartPole-v1"), 100, ""))
	distance := func(temperature float32) (sum float64) {
		cold, e := must(model.World.Env(world.Options{})), must(model.World.Env(world.Options{Temperature: temperature}))
		for seed := range uint64(50) {
			var z [2][]float32
			for i, e := range []env.Env{cold, e} {
				must(e.Reset(t.Context(), env.Start{Seed: seed}))
				z[i] = must(e.Step(t.Context(), env.Action{})).Observation.Floats
			}
			sum += math.Abs(float64(z[0][0] - z[1][0]))
		}
		return sum
	}
	if none, low, high := distance(0), distance(0.1), distance(3); none != 0 || low == 0 || high < 3*low {
		t.Errorf("the distances from the likeliest state are %v, %v and %v", none, low, high)
	}
}

// spoiled multiplies the rewards of one episode.
type spoiled struct {
	env.Env
	episode, at int
}

func (s *spoiled) Reset(ctx context.Context, start env.Start) (env.Step, error) {
	s.at++
	return s.Env.Reset(ctx, start)
}

func (s *spoiled) Step(ctx context.Context, a env.Action) (env.Step, error) {
	step, err := s.Env.Step(ctx, a)
	if s.at == s.episode {
		step.Reward *= 100
	}
	return step, err
}

func TestHeldOutRewardsAreOnlyScored(t *testing.T) {
	fit := func(episode int) *world.Model {
		e := &spoiled{Env: must(task("CartPole-v1")(t.Context())), episode: episode}
		return train(t, fitting(func(context.Context) (env.Env, error) { return e, nil }, 200, "")).World
	}
	clean, learned, heldOut := fit(0), fit(4), fit(5)
	if !slices.Equal(clean.Params.Data(), heldOut.Params.Data()) || !slices.Equal(clean.Means, heldOut.Means) || heldOut.HeldOut.RewardRMSE < 50 {
		t.Errorf("the fifth episode was learned from, or not scored: %+v", heldOut.HeldOut)
	}
	if slices.Equal(clean.Params.Data(), learned.Params.Data()) {
		t.Error("the fourth episode was not learned from")
	}
}

func TestAResumedRunGivesTheSameModel(t *testing.T) {
	c := fitting(makeQuarry, 120, "updates-per-step=0.3 batch-size=8 guided=0.5 envs=3")
	want := must(train(t, c).Encode())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.Checkpoint, c.Metrics = filepath.Join(t.TempDir(), "c"), func(m learn.Metrics) {
		if m.Step > 70 {
			cancel()
		}
	}
	if !must(learn.Run(ctx, c)).Interrupted {
		t.Fatal("the run was not interrupted")
	}
	if c.Resume = true; !bytes.Equal(must(train(t, c).Encode()), want) {
		t.Error("the model differs from that of an unbroken run")
	}
}

// The samples were written by version 2 of the format, and must never be written again.
func TestStoredFilesStillWork(t *testing.T) {
	model, actual := must(dream.Load("../../../testdata/formats/0.1.0/policy-v2/world.safetensors")), newQuarry("dig", "stop")
	first := must(actual.Reset(t.Context(), env.Start{}))
	agent := must(model.Bind(actual.spec.Observation, actual.spec.Action))
	s := must(agent.Imagine(first.Observation, first.Mask))
	next := agent.Dreamer().Step([]*world.State{s}, []int{0}, 0, nil)[0]
	e := must(model.World.Env(world.Options{}))
	must(e.Reset(t.Context(), env.Start{}))
	got := []float32{next.Reward, next.End, next.Moves[0].Reward, float32(must(e.Step(t.Context(), env.Action{})).Reward)}
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }
	if want := []float32{0.226398, 0.0076741637, 0.17931406, 0.25545102}; !slices.EqualFunc(got, want, near) {
		t.Errorf("got %#v, want %v", got, want)
	}

	dreamt := must(must(policy.Load("../../../testdata/formats/0.1.0/policy-v2/dreamt.safetensors")).Bind(actual.spec.Observation, actual.spec.Action))
	got = slices.Concat(must(dreamt.Scores(first.Observation, first.Mask))...)[:6]
	if want := []float32{-2.6806183, -2.7104933, -1.4699447, -1.4290628, -2.7174046, -1.1103072}; !slices.EqualFunc(got, want, near) {
		t.Errorf("the policy that holds the model scores %#v, want %v", got, want)
	}

	other := trainIn(t, train(t, fitting(makeQuarry, 10, "")), dream.Controller(), 8, "")
	_, err := other.Bind(e.Spec().Observation, e.Spec().Action)
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "not trained in this world model") {
		t.Errorf("a policy of another model binds with %v", err)
	}
}

func TestAPolicyRemembersOnlyAfterReset(t *testing.T) {
	e := must(task("Pendulum-v1")(t.Context()))
	p := trainIn(t, train(t, fitting(task("Pendulum-v1"), 50, "")), dream.Controller(), 8, "")
	agent, s := must(p.Bind(e.Spec().Observation, e.Spec().Action)), must(e.Reset(t.Context(), env.Start{}))
	act := func() float32 { return must(agent.Act(s.Observation, s.Mask, nil)).Floats[0] }
	fresh, again := act(), act()
	agent.Reset()
	first, second := act(), act()
	if agent.Reset(); again != fresh || first != fresh || second == fresh || act() != fresh {
		t.Errorf("the actions are %v and %v, and after Reset %v and %v", fresh, again, first, second)
	}
}
