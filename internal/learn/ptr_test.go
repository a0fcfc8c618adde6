package learn_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/bc"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/ptr"
	"github.com/burnish-rl/burnish/internal/nn"
)

const tinyPTR = "resnet-widths=4 spatial-maps=4 learning-rate=0.01 "

// corridor takes five steps whatever is done, shows how many are past, and pays a prize at the end.
func corridor(name string, prize float64) maker {
	return scripted(oneFloat, lever, func(_ uint64, t int, _ env.Action) env.Step {
		s := env.Step{Observation: at(float32(t)), Terminated: t == 5, Info: env.Info{Task: name}}
		if s.Terminated {
			s.Reward = prize
		}
		return s
	})
}

// observedPTR is PTR with a function that sees every batch as the losses do.
func observedPTR(see func(*learn.Batch)) *learn.Algorithm {
	return ptr.Algorithm().Extend(func(l *learn.Learner) error {
		l.Objectives[0].Add(learn.Term{Name: "watch", Loss: func(b *learn.Batch) nn.Var {
			see(b)
			return b.Tape.Scalar(0)
		}})
		return nil
	})
}

func TestPTRLearnsANewTaskAndKeepsTheOld(t *testing.T) {
	prior := logged(halves("near"), 400, nil)
	first := train(t, configOf(ptr.Algorithm(), nil, prior, 200, tinyPTR)).Policy
	c := configOf(ptr.Algorithm(), nil, slices.Concat(prior, logged(halves("far"), 200, nil)), 400, "learning-rate=0.01 held-out=0")
	c.From = first
	p := must(policy.Decode(must(train(t, c).Policy.Encode())))
	for _, task := range []string{"near", "far"} {
		near(t, "the return on "+task, returnOn(p, task), 1, 0.1)
	}
	if err := must(p.Bind(p.Observation(), p.Action())).SetTask("fat"); err == nil || !strings.Contains(err.Error(), `has not learned the task "fat"`) {
		t.Errorf("got %v for an unknown task", err)
	}
}

func TestBatchesMixPriorAndTargetAndLackHeldOutSteps(t *testing.T) {
	data := slices.Concat(logged(corridor("a", 1), 90, nil), logged(corridor("b", 1), 10, nil), logged(corridor("new", 1), 10, nil))
	var rows [3]float64
	var last int32
	a := observedPTR(func(b *learn.Batch) {
		for _, task := range b.States.Tasks {
			rows[task] += 1.0 / (200 * 16)
		}
		last = max(last, slices.Max(b.Slots))
	})
	train(t, configOf(a, nil, data, 200, "targets=1 prior-share=0.8 held-out=0.3 action-samples=1"))
	for task, want := range []float64{0.4, 0.4, 0.2} {
		near(t, "a task's share", rows[task], want, 0.03)
	}
	// An episode has six slots, and the last begins no step.
	if want := int32(107*6 - 2); last != want {
		t.Errorf("the last slot that was learned from is %d, want %d", last, want)
	}
}

func TestHeldOutEpisodesChooseTheCheckpoint(t *testing.T) {
	data := slices.Concat(logged(corridor("old", 1), 20, nil), logged(corridor("new", 1), 10, nil))
	for measure, c := range map[string]learn.Config{
		learn.Trend:        configOf(ptr.Algorithm(), nil, data, 200, "targets=1 learning-rate=0.01 tau=0.1 action-samples=2"),
		learn.SquaredError: configOf(bc.Algorithm(), nil, data, 200, "targets=1 task-input=true learning-rate=0.05"),
		learn.Likelihood:   configOf(bc.Algorithm(), nil, logged(halves("far"), 20, nil), 200, "targets=1 learning-rate=0.05"),
	} {
		r := train(t, c)
		best, step := math.Inf(-1), int64(0)
		for _, m := range r.History {
			score, measured := m.Values[measure]
			if measure == learn.SquaredError {
				score = -score
			}
			if measured && score >= best {
				best, step = score, m.Step
			}
		}
		if r.Choice == nil || r.Choice.Measure != measure || r.Choice.Step != step || r.Policy.Steps != step || r.Chosen {
			t.Fatalf("%s is best at step %d; the choice is %+v, and the policy of step %d", measure, step, r.Choice, r.Policy.Steps)
		}
		// Values that are right rise all along, and an imitator of random actions overfits.
		if measure == learn.Trend && r.Choice.Score != 1 || measure == learn.Likelihood && step == c.Steps {
			t.Errorf("the choice is %+v", r.Choice)
		}
	}
}

func TestDemonstrationsAreLabelledAndShifted(t *testing.T) {
	rewardsAt := func(data []learn.Data, text string) (rewards, discounts [5]float32, said string) {
		c := configOf(observedPTR(func(b *learn.Batch) {
			for i, slot := range b.Slots {
				rewards[slot%6], discounts[slot%6] = b.Rewards[i], b.Discounts[i]
			}
		}), nil, data, 5, "unit-rewards=false reward-scale=10 gamma=0.5 "+text)
		all := notes(&c)
		train(t, c)
		return rewards, discounts, all.String()
	}
	bare := logged(corridor("a", 1), 4, func(int) bool { return true })
	rewards, discounts, said := rewardsAt(bare, "")
	if rewards != [5]float32{-10, -10} || discounts != [5]float32{0.5, 0.5} || !strings.Contains(said, "succeed in their last 3 steps") {
		t.Errorf("without rewards: got %v, discounts %v, notes %q", rewards, discounts, said)
	}
	refused(t, configOf(ptr.Algorithm(), nil, bare, 1, "success-steps=0"), "no step with a known reward")

	paid := logged(corridor("a", 2), 4, nil)
	if rewards, _, _ := rewardsAt(paid, ""); rewards != [5]float32{-20, -20, -20, -20, 0} {
		t.Errorf("with a success: got %v", rewards)
	}
	if rewards, _, _ := rewardsAt(paid, "shift-rewards=false"); rewards != [5]float32{4: 20} {
		t.Errorf("without the shift: got %v", rewards)
	}
	if rewards, _, _ := rewardsAt(slices.Concat(paid, logged(corridor("a", 0), 4, nil)), ""); rewards[0] != 0 {
		t.Errorf("a failure ends some episodes, and yet the rewards are shifted: %v", rewards)
	}
}

func TestAugmentationMovesAndDimsImages(t *testing.T) {
	corner := scripted(env.Space{Kind: env.KindBytes, Shape: []int{4, 4, 1}}, twoChoices, func(_ uint64, t int, _ env.Action) env.Step {
		s := env.Step{Observation: env.Observation{Bytes: make([]byte, 16)}, Terminated: t == 1}
		s.Observation.Bytes[2*4+2] = 255
		return s
	})
	places, low, high := map[int]bool{}, float32(1), float32(1)
	a := observedPTR(func(b *learn.Batch) {
		_, images := b.States.Inputs()
		for image := range slices.Chunk(images, 16) {
			lit := slices.Max(image)
			places[slices.Index(image, lit)], low, high = true, min(low, lit), max(high, lit)
		}
	})
	data := logged(corner, 4, nil)
	train(t, configOf(a, nil, data, 20, tinyPTR+"crop=1 jitter=0.25"))
	if len(places) != 9 || places[0] || low < 0.75 || low > 0.8 || high < 1.2 || high > 1.25 {
		t.Errorf("the pixel was at %v, and from %v to %v", places, low, high)
	}
	refused(t, configOf(a, nil, data, 1, "crop=3"), "give at most 2")
}

func TestPTRGoesOnOnlineAndResumes(t *testing.T) {
	table := func(name string) maker { return task("tabletop-v0", env.Options{"task": name, "max-steps": "4"}) }
	prior := slices.Concat(logged(table("red-nw"), 4, nil), logged(table("blue-ne"), 4, nil))
	data, small := slices.Concat(prior, logged(table("red-ne"), 5, nil)), "batch-size=4 action-samples=2 crop=1 "
	first := train(t, configOf(ptr.Algorithm(), nil, prior, 2, tinyPTR+small)).Policy
	online := configOf(ptr.Algorithm(), table("red-ne"), data, 10, small+"warm-up=0 eval-episodes=1")
	online.From = first
	resumes(t, online)

	offline := configOf(ptr.Algorithm(), nil, slices.Concat(logged(corridor("old", 1), 6, nil), logged(corridor("new", 1), 5, nil)), 20, "targets=1")
	resumes(t, offline)
}

func TestTargetsThatMakeNoSense(t *testing.T) {
	one, many := logged(corridor("new", 1), 2, nil), logged(corridor("old", 1), 20, nil)
	both := slices.Concat(many, one)
	refused(t, configOf(ptr.Algorithm(), nil, both, 1, "targets=3"), "there are 2")
	refused(t, configOf(ptr.Algorithm(), nil, both, 1, "targets=1 prior-share=1"), "no step of the target")
	refused(t, configOf(ptr.Algorithm(), nil, one, 1, "task-heads=true"), "two ways to tell tasks apart")
	run := func(text string, data ...[]learn.Data) learn.Config {
		return configOf(ptr.Algorithm(), nil, slices.Concat(data...), 1, text)
	}
	failures := logged(corridor("new", 0), 5, nil)
	tuning := run("", many, failures)
	tuning.From = train(t, run("", many)).Policy
	for says, c := range map[string]learn.Config{
		"--held-out 0.2 needs 3":         run("targets=1", both),
		"the target's --data comes last": run("targets=1", one, many),
		"never changes":                  run("targets=1", many, failures),
		"a run with no target":           run("prior-share=0.5", both),
		"every dataset is the target's":  run("targets=1 prior-share=0.5", one),
		"other rewards or ends":          tuning,
	} {
		said := notes(&c)
		if train(t, c); !strings.Contains(said.String(), says) {
			t.Errorf("the notes are %q, and lack %q", said, says)
		}
	}
}
