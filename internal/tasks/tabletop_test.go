package tasks

import (
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

// demonstrate plays one task in an environment that rewards another, or the same.
func demonstrate(t *testing.T, options, rewarded, played string, random *rand.Rand) float64 {
	e := open(t, Tabletop+" task="+rewarded+" "+options)
	d, err := NewDemonstrator(Tabletop, e.Spec())
	if err == nil {
		err = d.SetTask(played)
	}
	if err != nil {
		t.Fatal(err)
	}
	return meanReturn(t, e, 50, 1, func(s env.Step) env.Action {
		a, _ := d.Act(t.Context(), s.Observation, s.Mask, random)
		return a
	})
}

func TestTheDemonstratorDoesEveryTaskFromThePicture(t *testing.T) {
	for _, options := range []string{"", "pixels=6", "pixels=32"} {
		for _, task := range errands() {
			exact, noisy := demonstrate(t, options, task, task, nil), demonstrate(t, options, task, task, rand.New(rand.NewPCG(1, 2)))
			if exact < 0.999 || noisy < 0.95 {
				t.Errorf("%s %s: it succeeds in %.2f of the episodes, and with noise in %.2f", task, options, exact, noisy)
			}
		}
	}
}

func TestOnlyTheNamedBlockInTheNamedBinIsRewarded(t *testing.T) {
	for _, played := range []string{"blue-nw", "red-se"} {
		if mean := demonstrate(t, "", "red-nw", played, nil); mean != 0 {
			t.Errorf("doing %s earns %v in red-nw", played, mean)
		}
	}
	if e := open(t, Tabletop); meanReturn(t, e, 500, 1, randomPolicy(e)) > 0.01 {
		t.Error("random actions succeed")
	}
}

func TestABlockMustBeLetGo(t *testing.T) {
	_, bin := errand(0)
	table := tabletop{hand: bin, blocks: [2]spot{bin, {0.5, 0.5}}}
	if reward, ended := table.step(env.Action{Floats: []float32{0, 0, 1}}, nil); reward != 0 || ended {
		t.Error("a block that is held over the bin counts")
	}
	if reward, ended := table.step(env.Action{Floats: []float32{1, 1, -1}}, nil); reward != 1 || !ended {
		t.Error("a block that is dropped in the bin does not count")
	}
}
