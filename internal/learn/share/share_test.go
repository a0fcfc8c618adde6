package share_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/bear"
	"github.com/burnish-rl/burnish/internal/learn/c51"
	"github.com/burnish-rl/burnish/internal/learn/calql"
	"github.com/burnish-rl/burnish/internal/learn/cql"
	"github.com/burnish-rl/burnish/internal/learn/iql"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

var methods = []string{"all", "cds-basic", "cds-percentile", "cds", "uds", "cds-uds", "predict"}

// corridor has the task "a", which ends at place 1, and "bb", which goes on through it to place 2.
func corridor(told bool) log {
	tell := func(m metrics) metrics {
		if !told {
			return nil
		}
		return m
	}
	return newLog().
		add("a", 0, move{1, 0, 1, true, tell(metrics{"reward:bb": 0, "terminated:bb": 0})}).
		add("bb", 0, move{1, 1, 0, false, tell(metrics{"reward:a": 1, "terminated:a": 1})}, move{2, 1, 4, true, tell(metrics{"reward:a": 0, "terminated:a": 0})})
}

func TestASharedStepHasTheRewardEndAndGoalOfItsNewTask(t *testing.T) {
	got, notes := watch(t, corridor(true), 200, "share=all")
	expect(t, got, map[row]float64{
		{"a", 0, 1, 1, 1, 0, 1, 0, 1}: 0.25, {"a", 0, 1, 1, 1, 1, 1, 0, 1}: 0.125, {"a", 1, 1, 2, 1, 1, 0, 0.5, 0}: 0.125,
		{"bb", 0, 2, 1, 2, 1, 0, 0.5, 2}: 0.125, {"bb", 1, 2, 2, 2, 1, 4, 0, 4}: 0.125, {"bb", 0, 2, 1, 2, 0, 0, 0.5, 0}: 0.25,
	})
	if !strings.Contains(notes, "observation's goal depend") {
		t.Errorf("the notes are %q", notes)
	}
	if got, _ = watch(t, corridor(true), 20, "share=all share-goals=false"); got[row{"bb", 0, 1, 1, 1, 0, 0, 0.5, 0}] == 0 {
		t.Errorf("the goal was not kept: %v", got)
	}
	if got, _ = watch(t, corridor(true), 20, "task-input=true"); len(got) != 3 {
		t.Errorf("without sharing the steps are %v", got)
	}
}

func TestUDSGivesTheLeastReward(t *testing.T) {
	got, _ := watch(t, corridor(false), 200, "share=uds")
	expect(t, got, map[row]float64{
		{"a", 0, 1, 1, 1, 0, 1, 0, 1}: 0.25, {"a", 0, 1, 1, 1, 1, 0, 0.5, 0}: 0.125, {"a", 1, 1, 2, 1, 1, 0, 0.5, 0}: 0.125,
		{"bb", 0, 2, 1, 2, 1, 0, 0.5, 2}: 0.125, {"bb", 1, 2, 2, 2, 1, 4, 0, 4}: 0.125, {"bb", 0, 2, 1, 2, 0, 0, 0, 0}: 0.25,
	})
	// Where steps cost, zero would be the best reward, and another task's end a way out.
	costs := newLog().add("a", 0, move{1, 0, -3, true, nil}).add("bb", 5, move{6, 1, -1, false, nil}, move{7, 1, -1, true, nil})
	got, notes := watch(t, costs, 200, "share=uds")
	expect(t, got, map[row]float64{
		{"a", 0, 1, 1, 1, 0, -3, 0, -3}: 0.25, {"a", 5, 1, 6, 1, 1, -3, 0.5, -6}: 0.25,
		{"bb", 5, 2, 6, 2, 1, -1, 0.5, -1.5}: 0.25, {"bb", 6, 2, 7, 2, 1, -1, 0, -1}: 0.25,
	})
	if !strings.Contains(notes, "down to -3") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestAnArrivalEndsOnlyItsOwnTask(t *testing.T) {
	walk := move{4, 0, 0, false, nil}
	for name, c := range map[string]struct {
		last, other move
		discount    float32
	}{
		"an arrival":                         {move{5, 1, 1, true, nil}, walk, 0.5},
		"an arrival beside a fall":           {move{5, 1, 1, true, nil}, move{8, 0, 0, true, nil}, 0.5},
		"one that earns the other nothing":   {move{5, 1, 1, true, metrics{"reward:bb": 0}}, walk, 0.5},
		"one that is the other's too":        {move{5, 1, 1, true, metrics{"reward:bb": 1}}, walk, 0},
		"one that is told to end the other":  {move{5, 1, 1, true, metrics{"terminated:bb": 1}}, walk, 0},
		"one whose last state is a repeat":   {move{4, 1, 1, true, nil}, walk, 0},
		"a fall":                             {move{5, 1, 0, true, nil}, move{8, 0, 1, true, nil}, 0},
		"no reward, in a task that arrives":  {move{5, 1, unknown, true, nil}, move{8, 0, 1, true, nil}, 0.5},
		"no reward, in a task that can fall": {move{5, 1, unknown, true, nil}, move{8, 0, 0, true, nil}, 0},
	} {
		l := newLog().add("a", 3, walk, c.last).add("a", 7, c.other).add("bb", 0, move{1, 0, 0, false, nil}, move{2, 0, 1, true, nil})
		got, _ := watch(t, l, 20, "share=uds")
		var discounts []float32
		for r := range got {
			if r.task == "bb" && r.place == 4 {
				discounts = append(discounts, r.discount)
			}
		}
		if len(discounts) != 1 || discounts[0] != c.discount {
			t.Errorf("%s: the other task discounts what follows by %v, want %v", name, discounts, c.discount)
		}
	}
}

func TestUnmeasuredStepsOfOneTaskAreUnlabelledData(t *testing.T) {
	l := newLog().add("a", 0, move{1, 0, -2, false, nil}, move{2, 1, unknown, true, nil})
	// A sum of several rewards still stops before the step that has none.
	got, _ := watch(t, l, 200, "share=uds min-reward=-5 n-step=3")
	expect(t, got, map[row]float64{{"a", 0, 1, 1, 1, 0, -2, 0.5, -4}: 0.5, {"a", 1, 1, 2, 1, 1, -5, 0, -5}: 0.5})

	// A task with no reward at all gives its steps, and is not one of the policy's.
	l = newLog().add("ccc", 7, move{8, 1, unknown, false, nil}).add("a", 0, move{1, 0, 1, true, nil})
	got, notes := watch(t, l, 200, "share=uds")
	expect(t, got, map[row]float64{{"a", 0, 1, 1, 1, 0, 1, 0, 1}: 0.5, {"a", 7, 1, 8, 1, 1, 0, 0.5, 0}: 0.5})
	if !strings.Contains(notes, `"ccc" has no step with a known reward`) {
		t.Errorf("the notes are %q", notes)
	}
}

// In the task "a" the own step earns 1. Of the two that it is offered, one earns 3 and the other -1.
func TestCDSPrefersStepsOfHighValue(t *testing.T) {
	l := newLog().add("a", 0, move{9, 0, 1, true, nil}).
		add("bb", 1, move{9, 0, 0, true, metrics{"reward:a": 3}}).add("bb", 1, move{9, 1, 0, true, metrics{"reward:a": -1}})
	good, bad := row{"a", 1, 2, 9, 2, 0, 3, 0, 3}, row{"a", 1, 2, 9, 2, 1, -1, 0, -1}
	// With weights w on half of the loss, a step has w/2 over 1 + mean w of its task's half of the rows. Δ is ±2, and τ at its floor.
	high := 1 / (1 + math.Exp(-1))
	for method, weights := range map[string][2]float64{"all": {1, 1}, "cds": {high, 1 - high}} {
		got, _ := watch(t, l, 1200, "alpha=0 share-temperature=2 share-goals=false share="+method)
		for i, r := range []row{good, bad} {
			if want := weights[i] / 4 / (1 + (weights[0]+weights[1])/2); math.Abs(got[r]-want) > 0.015 {
				t.Errorf("%s: %.3f of the rows are %+v, want %.3f", method, got[r], r, want)
			}
		}
	}
	// A hard rule never learns the value of a step that it refuses, so these go on from a run that knows them.
	first := must(learn.Run(t.Context(), config(cql.Algorithm(), l.data(), 400, "alpha=0 share-goals=false share=all"))).Policy
	for _, method := range []string{"cds-percentile", "cds-basic"} {
		got, _ := watchFrom(t, first, l, 200, "learning-rate=0 share-goals=false share="+method)
		if math.Abs(got[good]-1.0/6) > 0.02 || got[bad] > 0 {
			t.Errorf("%s: the good step has %.3f of the rows, and the bad one %.3f", method, got[good], got[bad])
		}
	}
}

func TestPredictedRewardsStandInForUnknownOnes(t *testing.T) {
	l := newLog().add("a", 0, move{1, 0, 2, true, nil}).add("a", 0, move{1, 1, -1, true, nil}).add("a", 0, move{5, 0, unknown, true, nil})
	got, _ := watch(t, l, 20, "share=predict reward-steps=400")
	guesses := 0
	for r := range got {
		if r.to == 5 {
			if guesses++; math.Abs(float64(r.reward)-2) > 0.05 {
				t.Errorf("the guess is %v, want 2", r.reward)
			}
		}
	}
	if guesses != 1 || len(got) != 3 {
		t.Errorf("the steps are %v", got)
	}
}

// The task "a" has logged only the end of its way, and "bb" the choice at the start that leads there.
func TestSharingJoinsTheStepsOfTwoTasks(t *testing.T) {
	none := metrics{"reward:a": 0}
	for want := range 2 {
		l := newLog().add("a", 1, move{3, 0, 1, true, metrics{"reward:bb": 0}}).add("a", -1, move{3, 0, 0, true, metrics{"reward:bb": 1}}).
			add("bb", 0, move{1, want, 0, false, none}).add("bb", 0, move{-1, 1 - want, 0, false, none})
		for _, method := range []string{"all", "cds", "uds", "cds-uds", "predict"} {
			p := must(learn.Run(t.Context(), config(cql.Algorithm(), l.data(), 500, "hidden=32 alpha=0.05 gamma=0.9 reward-steps=100 share-temperature=1 share="+method))).Policy
			agent := must(p.Bind(p.Observation(), p.Action()))
			for task, action := range map[string]int{"a": want, "bb": 1 - want} {
				must(0, agent.SetTask(task))
				if got := must(agent.Act(seen(0, task), env.Mask{}, nil)); got.Index != action {
					t.Errorf("%s: in the task %s it takes %d, want %d", method, task, got.Index, action)
				}
			}
		}
	}
}

// drawn is a log of two tasks at random, in which some rewards are told and some are not known.
func drawn(observation, action env.Space) []learn.Data {
	d, rng := &episode.Dataset{Header: episode.Header{Observation: observation, Action: action}}, rand.New(rand.NewPCG(1, 1))
	show := func() (s env.Step) {
		s.Observation, s.Mask = modeltest.Draw(observation, action, rng)
		return s
	}
	for i := range 6 {
		last := show()
		e := must(d.Begin(env.Start{Task: fmt.Sprint("task", i%2)}, last))
		for t := range 3 {
			a, add := action.Sample(rng, last.Mask), e.Append
			if last = show(); t == 0 {
				add = e.AppendUnrewarded
			} else if t == 1 {
				last.Info.Metrics = metrics{fmt.Sprint("reward:task", 1-i%2): rng.Float64()}
			}
			last.Reward = rng.Float64()
			must(0, add(a, last))
		}
		d.Episodes = append(d.Episodes, e)
	}
	return []learn.Data{{Name: "log", Dataset: d}}
}

func TestEveryMethodRunsInEverySpace(t *testing.T) {
	run := func(what string, a *learn.Algorithm, data []learn.Data, method string) {
		result, err := learn.Run(t.Context(), config(a, data, 3, "batch-size=16 hidden=4 graph-width=4 graph-rounds=1 reward-steps=2 share="+method))
		if err != nil {
			t.Fatalf("%s, %s, %s: %v", what, a.Name, method, err)
		}
		if _, measured := result.History[0].Values["shared"]; !measured || len(result.Policy.Heads()) != 2 {
			t.Errorf("%s, %s, %s: the tasks are %q, and the metrics %v", what, a.Name, method, result.Policy.Heads(), result.History[0].Values)
		}
	}
	for actions, action := range modeltest.Actions() {
		if action.Kind == env.KindFloats && action.Low == nil {
			continue // CQL needs bounds
		}
		for observations, observation := range modeltest.Observations() {
			for _, method := range []string{"cds-basic", "cds-uds", "predict"} {
				run(observations+" and "+actions, cql.Algorithm(), drawn(observation, action), method)
			}
		}
		algorithms := []func() *learn.Algorithm{iql.Algorithm, bear.Algorithm, calql.Algorithm, c51.Algorithm}
		if action.Kind == env.KindFloats {
			algorithms = algorithms[:3]
		}
		for _, declare := range algorithms {
			for _, method := range methods {
				run(actions, declare(), drawn(newLog().Observation, action), method)
			}
		}
	}
}

func TestARunThatSharesResumes(t *testing.T) {
	for _, method := range []string{"cds-uds", "predict"} {
		c := config(cql.Algorithm(), corridor(false).data(), 10, "reward-steps=5 share="+method)
		c.Checkpoint, c.CheckpointEvery = filepath.Join(t.TempDir(), "run"), time.Nanosecond
		var files [][]byte
		c.Checkpointed = func(*policy.Policy) { files = append(files, must(os.ReadFile(c.Checkpoint))) }
		want := must(must(learn.Run(t.Context(), c)).Policy.Encode())
		c.Resume, c.Checkpointed = true, nil
		must(0, os.WriteFile(c.Checkpoint, files[len(files)/2], 0o600))
		if got := must(learn.Run(t.Context(), c)); got.ResumedAt == 0 || !bytes.Equal(must(got.Policy.Encode()), want) {
			t.Errorf("%s: the policy differs after resuming at step %d", method, got.ResumedAt)
		}
		c.Data = corridor(true).data()
		refused(t, c, "other data")
	}
}

func TestBadInput(t *testing.T) {
	many := newLog()
	for i := range 65 {
		many.add(fmt.Sprint(i), 0, move{1, 0, 1, true, nil})
	}
	one := func(m move) log { return newLog().add("a", 0, m).add("bb", 0, move{1, 0, 1, true, nil}) }
	for says, l := range map[string]log{
		`as the metric "reward:a", and the data have none; log it, or give --share uds`: corridor(false),
		`they have it for "b", which is no episode's task`:                              one(move{1, 0, 1, true, metrics{"reward:b": 1}}),
		`episode 0, row 1: "terminated:bb" is 2; give 1`:                                one(move{1, 0, 1, true, metrics{"terminated:bb": 2}}),
		`"reward:bb" is 1e+300, too large`:                                              one(move{1, 0, 1, true, metrics{"reward:bb": 1e300}}),
		"no step of the data has a known reward":                                        newLog().add("a", 0, move{1, 0, unknown, true, nil}),
		"--share uds learns from the 1 without one":                                     newLog().add("a", 0, move{1, 0, 1, false, nil}, move{1, 0, unknown, true, nil}),
		"the data have 65 tasks":                                                        many,
	} {
		refused(t, config(cql.Algorithm(), l.data(), 1, "share=cds"), says)
	}
	refused(t, config(cql.Algorithm(), many.data(), 1, "share=some"), "one of none, "+strings.Join(methods, ", "))
	plain := must(learn.Run(t.Context(), config(cql.Algorithm(), corridor(true).data(), 1, ""))).Policy
	if _, notes := watchFrom(t, plain, corridor(true), 2, "share=cds"); !strings.Contains(notes, "must have been trained with one of them") {
		t.Errorf("from a policy that is not told the task, the notes are %q", notes)
	}
	for says, text := range map[string]string{"nothing to share": "share=uds task-input=false", "--min-reward has no effect": "min-reward=-1"} {
		if _, notes := watch(t, many, 2, text); !strings.Contains(notes, says) {
			t.Errorf("with %s the notes are %q", text, notes)
		}
	}
}
