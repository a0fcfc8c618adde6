package judge

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/tasks"
)

// rule is an Actor that needs no network.
type rule func(env.Observation, env.Mask) env.Action

func (rule) SetTask(string) error { return nil }

func (r rule) Act(_ context.Context, o env.Observation, m env.Mask, _ *rand.Rand) (env.Action, error) {
	return r(o, m), nil
}

func always(a env.Action) rule { return func(env.Observation, env.Mask) env.Action { return a } }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// record logs episodes of a world that is given as its first step and its next ones.
func record(t *testing.T, h episode.Header, episodes int, first func(i int) env.Step, next func(s env.Step, t int) (env.Action, env.Step)) learn.Data {
	d := &episode.Dataset{Header: h}
	for i := range episodes {
		s := first(i)
		e := must(d.Begin(env.Start{}, s))
		for !s.Done() {
			var a env.Action
			a, s = next(s, e.Len())
			if err := e.Append(a, s); err != nil {
				t.Fatal(err)
			}
		}
		d.Episodes = append(d.Episodes, e)
	}
	return learn.Data{Name: "log", Dataset: d}
}

func surveyed(t *testing.T, data learn.Data, gamma float64, steps int) *Log {
	l := must(Read(t.Context(), data, Options{Gamma: gamma, Steps: steps, Threads: 1}))
	if _, _, err := l.Survey(t.Context()); err != nil {
		t.Fatal(err)
	}
	return l
}

// The episodes are cut after 12 steps, so the estimate is right only if it goes on past a time-out.
func TestTheEstimateIsTheExactValueOfATabularPolicy(t *testing.T) {
	const gamma = 0.9
	entry := tasks.Entries()[slices.IndexFunc(tasks.Entries(), func(e env.Entry) bool { return e.Name == "gridworld-v0" })]
	var registry env.Registry
	if err := registry.Register(entry); err != nil {
		t.Fatal(err)
	}
	e := must(registry.Make(t.Context(), entry.Name, env.Options{"size": "3", "walls": "0", "slip": "0.2", "mask": "true", "reward": "dense", "max-steps": "12"}))
	mdp, _ := tasks.Tabular(e)
	spec, rng := e.Spec(), rand.New(rand.NewPCG(1, 1))
	l := surveyed(t, record(t, episode.Header{Observation: spec.Observation, Action: spec.Action}, 500,
		func(i int) env.Step { return must(e.Reset(t.Context(), env.Start{Seed: uint64(i)})) },
		func(s env.Step, _ int) (env.Action, env.Step) {
			a := spec.Action.Sample(rng, s.Mask)
			return a, must(e.Step(t.Context(), a))
		}), gamma, 1200)

	best := mdp.QStar(gamma)
	var verdicts []*Verdict
	for _, choose := range []func(state int) int{
		func(state int) int { return slices.Index(best[state], slices.Max(best[state])) },
		func(state int) int { return slices.Index(mdp.Legal[state], true) },
	} {
		chances := make([][]float64, len(best))
		for state := range chances {
			chances[state] = make([]float64, spec.Action.N)
			chances[state][choose(state)] = 1
		}
		want := mdp.Q(gamma, chances)[mdp.Start][choose(mdp.Start)]
		v := must(l.Judge(t.Context(), rule(func(o env.Observation, _ env.Mask) env.Action { return env.Action{Index: choose(int(o.Ints[0]))} }), nil))
		if got := v.Estimate; math.Abs(got.Value-want) > 0.25 || got.Low > want || got.High < want || !v.Sound() {
			t.Errorf("the exact value is %.3f, and the estimate %+v, with the concerns %v", want, *got, v.Concerns)
		}
		verdicts = append(verdicts, v)
	}
	if Compare(verdicts[0], verdicts[1]) >= 0 {
		t.Error("the optimal policy does not rank first")
	}
}

// Each of two steps earns 1 for the first legal action, or the first element of a continuous one.
// The observations do not tell the steps apart, so a policy that always earns 1 is worth 1/(1 − γ/2).
func TestEveryKindOfSpaceIsEvaluated(t *testing.T) {
	const gamma = 0.5
	observations, actions := modeltest.Observations(), modeltest.Actions()
	for _, c := range [][2]string{{"floats", "continuous"}, {"image", "plain"}, {"graph", "sited"}, {"dict", "sited"}} {
		observation, action, rng := observations[c[0]], actions[c[1]], rand.New(rand.NewPCG(2, 2))
		var s env.Step
		s.Observation, s.Mask = modeltest.Draw(observation, action, rng)
		good := action.Sample(rng, s.Mask)
		earned := func(a env.Action) float64 {
			switch {
			case a.Floats != nil:
				low, high := model.Bounds(&action, 0)
				return 1 + float64(a.Floats[0]-good.Floats[0])/(high-low)
			case a.Index == good.Index && a.Location == good.Location:
				return 1
			}
			return 0
		}
		l := surveyed(t, record(t, episode.Header{Observation: observation, Action: action}, 150, func(int) env.Step { return s },
			func(before env.Step, t int) (env.Action, env.Step) {
				a := action.Sample(rng, s.Mask)
				if rng.IntN(2) == 0 {
					a = good
				}
				before.Reward, before.Terminated = earned(a), t == 1
				return a, before
			}), gamma, 160)
		if got, want := must(l.Judge(t.Context(), always(good), nil)).Estimate.Value, 1/(1-gamma/2); math.Abs(got-want) > 0.12 {
			t.Errorf("%v: the estimate is %.3f, not %.3f", c, got, want)
		}
	}
}

var (
	point   = env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{-1}, High: []float64{1}}
	choices = env.Space{Kind: env.KindDiscrete, N: 3}
)

// chain logs 40 episodes of four steps that each earn 1, at random points.
func chain(t *testing.T, action env.Space, terminal bool, act rule) learn.Data {
	rng := rand.New(rand.NewPCG(3, 3))
	state := func(int) env.Step {
		return env.Step{Observation: env.Observation{Floats: []float32{2*rng.Float32() - 1}}}
	}
	return record(t, episode.Header{Observation: point, Action: action}, 40, state, func(before env.Step, t int) (env.Action, env.Step) {
		s := state(0)
		s.Reward, s.Terminated, s.Truncated = 1, t == 3 && terminal, t == 3 && !terminal
		return act(before.Observation, env.Mask{}), s
	})
}

// Over all states, the opposite of the log's policy takes each action as often as the log.
func TestAnActionIsOutsideTheDataByItsState(t *testing.T) {
	follow := func(sign float32, action env.Space) rule {
		return func(o env.Observation, _ env.Mask) env.Action {
			switch x := sign * o.Floats[0]; {
			case action.Kind == env.KindFloats:
				return env.Action{Floats: []float32{x}}
			case x > 0:
				return env.Action{Index: 1}
			}
			return env.Action{}
		}
	}
	for _, action := range []env.Space{point, choices} {
		l := surveyed(t, chain(t, action, true, follow(1, action)), 0.5, 600)
		l.options.Steps = 40
		same, opposite := must(l.Judge(t.Context(), follow(1, action), nil)), must(l.Judge(t.Context(), follow(-1, action), nil))
		if same.Has(Leaves) || !opposite.Has(Leaves) || opposite.Outside < 0.6 || l.behaviour.Breadth > 0.45 || opposite.Sound() {
			t.Errorf("%v: the log's policy is outside in %v of the states, and its opposite in %v; the breadth is %v", &action, same.Outside, opposite.Outside, l.behaviour.Breadth)
		}
	}
}

func TestALogWithoutEndsOrDifferencesGivesNoScore(t *testing.T) {
	first := always(env.Action{})
	l := surveyed(t, chain(t, choices, false, first), 0.5, 16)
	if v := must(l.Judge(t.Context(), first, nil)); !v.Has(Blind) || v.Score != nil {
		t.Errorf("the verdict is %+v", v)
	}
}

func TestReturnsGoOnPastATimeOut(t *testing.T) {
	for _, c := range []struct {
		terminal  bool
		timeLimit int
		want      float64
		possible  Range
	}{{true, 0, 1.875, Range{1, 2}}, {false, 0, 2, Range{2, 2}}, {true, 4, 2, Range{2, 2}}} {
		l := must(Read(t.Context(), chain(t, choices, c.terminal, always(env.Action{})), Options{Gamma: 0.5, TimeLimit: c.timeLimit}))
		if l.Returns[0] != 4 || l.Discounted[0] != c.want || l.possible(0.5) != c.possible {
			t.Errorf("%+v: the return is %v, discounted %v, and %v is possible", c, l.Returns[0], l.Discounted[0], l.possible(0.5))
		}
	}
}

// With the policy's discount of 0.9 the rewards allow values up to 10, whatever the log's is.
func TestQValuesAreHeldAgainstWhatTheRewardsAllow(t *testing.T) {
	first := always(env.Action{})
	l := must(Read(t.Context(), chain(t, choices, true, first), Options{Gamma: 0.5}))
	spaces := must(model.NewSpaces(point, choices))
	for _, c := range []struct {
		output float32
		scaler model.RewardScaler
		want   []Concern
	}{
		{9, model.RewardScaler{Scale: 1}, nil},
		{30, model.RewardScaler{Scale: 1}, []Concern{Diverged}},
		{30, model.RewardScaler{Scale: 10}, nil},
		{3, model.RewardScaler{Scale: 0.1}, []Concern{Diverged}},
		{-5, model.RewardScaler{Scale: 1}, []Concern{Sunk}},
		{30, model.RewardScaler{Scale: 1, Clip: 0.5}, nil},
	} {
		q := must(model.NewNetwork(spaces, model.Architecture{Head: model.QValues, Activation: "relu"}, nil))
		copy(q.Params.Lookup("head.bias").Data, []float32{c.output, 0, 0})
		p := &policy.Policy{Actor: q, Scalers: model.NewScalers(spaces, model.ScaleNone), Settings: map[string]string{"gamma": "0.9"}}
		p.Scalers.Reward = c.scaler
		v := must(l.Glance(t.Context(), first, p))
		if want := float64(c.output) / c.scaler.Scale; !slices.Equal(v.Concerns, c.want) || math.Abs(v.Values.Chosen-want) > 1e-6 || math.Abs(v.Values.Seen.High-3.439) > 1e-9 {
			t.Errorf("%+v: the concerns are %v, the mean value %v, and the returns %v", c, v.Concerns, v.Values.Chosen, v.Values.Seen)
		}
	}
}

// The figures are those of BC and CQL on random CartPole episodes, where CQL lasts ten times as long.
func TestAnUnsettledEstimateRanksButIsNotSound(t *testing.T) {
	l := &Log{Summary: Summary{Discounted: []float64{8, 20, 58}}, behaviour: &behaviour{}}
	weighed := func(value, low, high float64, concerns ...Concern) *Verdict {
		v := &Verdict{Concerns: concerns, Estimate: &Estimate{Value: value, Range: Range{low, high}, Course: []float64{value}}}
		l.weigh(v)
		return v
	}
	high, firm, low := weighed(68, 28, 100), weighed(22, 19, 25), weighed(15, 1, 70)
	guess, diverged := weighed(80, 1, 100, Leaves), weighed(90, 28, 100, Diverged)
	if !high.Has(Unsettled) || high.Sound() || !firm.Sound() || !low.Has(Unsettled) {
		t.Errorf("the concerns are %v, %v and %v", high.Concerns, firm.Concerns, low.Concerns)
	}
	got := []*Verdict{diverged, guess, low, firm, high}
	if slices.SortFunc(got, Compare); !slices.Equal(got, []*Verdict{high, firm, low, guess, diverged}) {
		for rank, v := range got {
			t.Errorf("%d: an estimate of %v, with the concerns %v", rank+1, v.Estimate.Value, v.Concerns)
		}
	}
}

func TestRanking(t *testing.T) {
	want := []*Verdict{
		{Score: new(-3.0), Outside: 0.5}, {Score: new(-8.0)}, {Concerns: []Concern{Unsettled}, Outside: 0.1},
		{Concerns: []Concern{Unsettled}, Outside: 0.9}, {Concerns: []Concern{Diverged}},
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, Compare); !slices.Equal(got, want) {
		t.Errorf("the order is %v, not %v", got, want)
	}
}
