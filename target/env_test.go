package target_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

func TestEveryFormKeepsTheContract(t *testing.T) {
	sound := func(c *target.EnvConfig) { c.Actions = moveNames[:crash] }
	for name, change := range map[string]func(*target.EnvConfig){
		"failing moves": func(*target.EnvConfig) {},
		"sound moves":   sound,
		"no stop":       func(c *target.EnvConfig) { c.Stop, c.Actions = "", moveNames[:idle] },
		"no locations":  func(c *target.EnvConfig) { sound(c); c.Locations = 0 },
		"graph":         func(c *target.EnvConfig) { c.Observation, c.Metrics, c.Locations = "graph", true, 2 },
		"scaled":        func(c *target.EnvConfig) { sound(c); c.Reward = "first" },
		"masks failed":  func(c *target.EnvConfig) { c.MaskFailed, c.Observation = true, "graph" },
		"always legal":  func(c *target.EnvConfig) { *c = fixed(nil); sound(c) },
		"bare":          func(c *target.EnvConfig) { *c = target.EnvConfig{Load: c.Load, Actions: moveNames[:idle]} },
	} {
		config := sited(nil)
		change(&config)
		e, _ := begin(t, config)
		restricted, err := env.Restrict(env.TimeLimit(e, 6), "halve", "lower")
		if err != nil {
			t.Fatal(err)
		}
		doubled := env.MapReward(e, env.Reward{Name: "doubled"}, func(r float64) float64 { return 2 * r })
		for i, e := range []env.Env{e, restricted, doubled} {
			if _, ok := e.(env.Session); !ok {
				t.Fatalf("wrapper %d lost the Session", i)
			}
			if err := env.Check(t.Context(), e, env.CheckOptions{Episodes: 20, Steps: 40}); err != nil {
				t.Errorf("%s, wrapper %d: %v", name, i, err)
			}
		}
	}
}

func TestAFailedMoveIsWithdrawnUntilTheStateChanges(t *testing.T) {
	config := sited(nil)
	config.MaskFailed, config.Observation = true, "graph"
	e, _ := begin(t, config)
	expect := func(step env.Step, err error) func(idles, crashes int) {
		return func(idles, crashes int) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			counts, sites := step.Mask.Locations, step.Observation.Graph.Sites
			shown := len(slices.DeleteFunc(slices.Clone(sites), func(s env.Site) bool { return s.Index != crash }))
			if counts[idle] != idles || counts[crash] != crashes || shown != crashes {
				t.Fatalf("mask %v and sites %v, want %d of idle and %d of crash", counts, sites, idles, crashes)
			}
		}
	}
	expect(e.Reset(t.Context(), env.Start{Seed: 1}))(3, 3)
	expect(e.Step(t.Context(), env.Action{Index: crash}))(3, 2)
	if move, _ := e.Move(env.Action{Index: crash}); move.Site != "1" {
		t.Errorf("the first location is now %v", move)
	}
	expect(e.Step(t.Context(), env.Action{Index: idle}))(2, 2)
	expect(e.Step(t.Context(), env.Action{Index: lower}))(3, 3)
	expect(e.Undo(t.Context()))(2, 2)
	expect(e.Undo(t.Context()))(3, 2)
}

func TestSitesAreNumberedUpToTheLimit(t *testing.T) {
	config := sited(nil)
	config.Actions, config.Locations, config.Observation = []string{"halve", "absent", "lower"}, 2, "graph"
	e, _ := begin(t, config)
	step, err := e.Reset(t.Context(), env.Start{Seed: 1}) // 7, 1, 8
	if err != nil || !slices.Equal(step.Mask.Legal, []bool{true, false, true, true}) || !slices.Equal(step.Mask.Locations, []int{2, 0, 2, 2}) {
		t.Fatalf("mask %v: %v", step.Mask, err)
	}
	const want = "[{0 0 halve at 0 [0]} {0 1 halve at 2 [2]} {2 0 lower at 0 [0]} {2 1 lower at 1 [1]}]"
	if got := fmt.Sprint(step.Observation.Graph.Sites); got != want {
		t.Errorf("sites: %s", got)
	}
	for _, site := range step.Observation.Graph.Sites {
		move, _ := e.Move(env.Action{Index: site.Index, Location: site.Location})
		if a, ok := e.Action(move); !ok || move.String() != site.Move || a.Index != site.Index || a.Location != site.Location {
			t.Errorf("%v stands for %v, whose action is %v", site, move, a)
		}
	}
	if _, ok := e.Action(target.Move{Name: "lower", Site: "2"}); ok {
		t.Error("a move past the limit has an action")
	}
	for _, a := range []env.Action{{Index: 1}, {Index: 3}, {Index: 9}, {Location: -1}} {
		if move, ok := e.Move(a); ok {
			t.Errorf("%+v stands for %v", a, move)
		}
	}
}

func TestAStepComputesOnlyWhatItShows(t *testing.T) {
	c := new(calls)
	e, _ := begin(t, fixed(c))
	c.expect(t, "cost values")
	take(t, e, lower)
	c.expect(t, "apply cost values")
	for _, index := range []int{idle, decline} {
		if step := take(t, e, index); !step.Info.NoEffect || step.Reward != 0 || step.Info.Failure != nil {
			t.Errorf("%s: %+v", moveNames[index], step)
		}
		c.expect(t, "apply")
	}

	config := fixed(c)
	config.Observation, config.Reward = "", ""
	e, _ = begin(t, config)
	if step := take(t, e, lower); step.Info.NoEffect || step.Reward != 0 {
		t.Errorf("with no reward: %+v", step)
	}
	c.expect(t, "apply")
	for range 2 {
		if total, err := e.Return(t.Context(), "sum"); total != 1 || err != nil {
			t.Errorf("the return is %v, %v", total, err)
		}
	}
	c.expect(t, "cost cost cost")
}

func TestABatchIsObservedOnce(t *testing.T) {
	c := new(calls)
	e, _ := begin(t, fixed(c))
	c.names = nil
	if step := take(t, e, lower, idle, halve); step.Reward != 4 || len(e.Path()) != 3 {
		t.Errorf("reward %v after %v", step.Reward, e.Path())
	}
	c.expect(t, "all cost values")

	e, _ = begin(t, sited(c))
	c.names = nil
	take(t, e, lower, halve)
	c.expect(t, "apply moves apply moves cost values")
}

func TestAFailureCostsOneMove(t *testing.T) {
	for index, cause := range map[int]error{crash: errCrash, breaks: errBroken} {
		for _, config := range []target.EnvConfig{sited(nil), fixed(nil)} {
			e, _ := begin(t, config)
			step := take(t, e, index)
			if !errors.Is(step.Info.Failure, cause) || !step.Info.NoEffect || step.Reward != 0 || step.Done() || step.Observation.Bytes[0] != 7 {
				t.Errorf("%s alone: %+v", moveNames[index], step)
			}
			e, _ = begin(t, config)
			step = take(t, e, lower, index, halve)
			if !errors.Is(step.Info.Failure, cause) || !strings.HasPrefix(step.Info.Failure.Error(), moveNames[index]) || step.Reward != 4 || len(e.Path()) != 2 {
				t.Errorf("%s in a batch: %+v after %v", moveNames[index], step, e.Path())
			}
		}
	}
}

func TestACallThatFailsChangesNothing(t *testing.T) {
	config := fixed(nil)
	config.Actions = []string{"lower", "misspelt"}
	ctx, interrupt := context.WithCancel(t.Context())
	cost := config.Rewards[0].Cost
	config.Rewards[0].Cost = func(ctx context.Context, s target.State) (float64, error) {
		if s.Hash()[0] == 5 {
			interrupt()
		}
		return cost(ctx, s)
	}
	e, _ := begin(t, config)
	take(t, e, 0)
	for i, c := range []struct {
		actions []env.Action
		want    error
	}{
		{[]env.Action{{}, {Index: 2}}, env.ErrAction},
		{[]env.Action{{}, {Index: 1}}, fault.ErrInput},
		{[]env.Action{{}}, context.Canceled}, // while costing
		{[]env.Action{{}}, context.Canceled}, // from the start
	} {
		if _, err := e.Steps(ctx, c.actions); !errors.Is(err, c.want) || len(e.Path()) != 1 || e.State().Hash()[0] != 6 {
			t.Errorf("case %d: %v after %v", i, err, e.Path())
		}
	}
}

func TestWrongCallsSayWhatIsWrong(t *testing.T) {
	ctx := t.Context()
	e, err := target.NewEnv(sited(nil))
	if err != nil {
		t.Fatal(err)
	}
	all := func() []error {
		_, step := e.Step(ctx, env.Action{Index: 99})
		_, undo := e.Undo(ctx)
		_, observe := e.Observe(ctx, "value")
		_, reward := e.Return(ctx, "Sum")
		return []error{step, undo, observe, reward}
	}
	expect := func(want ...string) {
		t.Helper()
		for i, err := range all() {
			if want := want[min(i, len(want)-1)]; !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	expect("reset the environment")
	if _, err := e.Reset(ctx, env.Start{}); err != nil {
		t.Fatal(err)
	}
	expect("index 99 is not from 0 to 6", "no step to undo", `the nearest is "values"; choose from values, graph`, `the nearest is "sum"`)
	if err := e.Close(); err != nil || e.State() != nil {
		t.Fatal(err)
	}
	expect("closed")
}

func TestBadConfigsAreRefused(t *testing.T) {
	constant := func(x float64) func(context.Context, target.State) (float64, error) {
		return func(context.Context, target.State) (float64, error) { return x, nil }
	}
	for want, spoil := range map[string]func(*target.EnvConfig){
		"needs Load and Actions":    func(c *target.EnvConfig) { c.Actions = nil },
		"cannot have 3 Locations":   func(c *target.EnvConfig) { c.AlwaysLegal = true },
		`two actions named "idle"`:  func(c *target.EnvConfig) { c.Stop = "idle" },
		`no observation "pixels"`:   func(c *target.EnvConfig) { c.Observation = "pixels" },
		`no reward "size"`:          func(c *target.EnvConfig) { c.Reward = "size" },
		`"first" has no Cost`:       func(c *target.EnvConfig) { c.Rewards[1].Cost = nil },
		`scale of the reward "sum"`: func(c *target.EnvConfig) { c.Rewards[0].Scale = constant(0) },
		`reward "sum" is NaN`:       func(c *target.EnvConfig) { c.Rewards[0].Cost = constant(math.NaN()) },
		"has no legal move":         func(c *target.EnvConfig) { c.Actions, c.Stop = []string{"absent"}, "" },
	} {
		config := sited(nil)
		spoil(&config)
		e, err := target.NewEnv(config)
		if err == nil {
			_, err = e.Reset(t.Context(), env.Start{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheLastForkFreesWhatAllShared(t *testing.T) {
	c, config := new(calls), sited(nil)
	config.Release = func(target.State) { c.note("release") }
	config.Close = func() error { c.note("close"); return errCrash }
	e, _ := begin(t, config)
	if _, err := e.Reset(t.Context(), env.Start{Task: "broken"}); !errors.Is(err, errBroken) {
		t.Fatalf("a reset on a broken state: %v", err)
	}
	c.expect(t, "release")
	fork, forkErr := e.Fork(t.Context())
	_, resetErr := e.Reset(t.Context(), env.Start{})
	if err := errors.Join(forkErr, resetErr); err != nil {
		t.Fatal(err)
	}
	c.expect(t, "")
	if err := errors.Join(e.Close(), e.Close()); err != nil {
		t.Fatal(err)
	}
	c.expect(t, "release")
	take(t, fork, lower)
	if err := fork.Close(); !errors.Is(err, errCrash) {
		t.Errorf("the last Close: %v", err)
	}
	c.expect(t, "release close")
}

func TestForksStepInParallel(t *testing.T) {
	e, _ := begin(t, sited(nil))
	var group sync.WaitGroup
	for steps := range 7 {
		fork, err := e.Fork(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		group.Go(func() {
			_, stepErr := fork.Steps(t.Context(), make([]env.Action, steps))
			total, returnErr := fork.Return(t.Context(), "first")
			if err := errors.Join(stepErr, returnErr, fork.Close()); err != nil || total != float64(steps)/7 {
				t.Errorf("%d steps returned %v, %v", steps, total, err)
			}
		})
	}
	group.Wait()
}

func BenchmarkStep(b *testing.B) {
	config := fixed(nil)
	config.Rewards[0].Cost = config.Rewards[1].Cost
	inner, _ := begin(b, config)
	e, ctx := env.TimeLimit(inner, 7), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		step, err := e.Step(ctx, env.Action{Index: lower})
		if step.Done() {
			_, err = e.Reset(ctx, env.Start{})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// faulty is a Session with one thing wrong.
type faulty struct {
	env.Session
	fault string
}

func (f faulty) Fork(ctx context.Context) (env.Session, error) {
	if f.fault == "fork" {
		return f, nil
	}
	fork, err := f.Session.Fork(ctx)
	return faulty{fork, f.fault}, err
}

func (f faulty) Undo(ctx context.Context) (env.Step, error) {
	step, err := f.Session.Undo(ctx)
	if f.fault == "undo" {
		step.Observation.Bytes = make([]byte, 3)
	}
	return step, err
}

func (f faulty) Steps(ctx context.Context, actions []env.Action) (env.Step, error) {
	if f.fault == "steps" {
		actions = actions[1:]
	}
	return f.Session.Steps(ctx, actions)
}

func (f faulty) Return(ctx context.Context, name string) (float64, error) {
	total, err := f.Session.Return(ctx, name)
	if f.fault == "return" {
		total++
	}
	return total, err
}

func TestCheckFindsEachBrokenSession(t *testing.T) {
	for fault, want := range map[string]string{
		"fork": "closed", "undo": "undo: the observations differ", "steps": "all actions in one step", "return": "return of sum",
	} {
		config := fixed(nil)
		config.Actions = moveNames[:1]
		e, _ := begin(t, config)
		if err := env.Check(t.Context(), faulty{e, fault}, env.CheckOptions{Steps: 3}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fault, err, want)
		}
	}
}
