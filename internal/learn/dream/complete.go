package dream

import (
	"io"
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/world"
)

// These bound the real states in a model's file. Half of each is for those that began an episode.
const mostStarts, mostStartBytes = 2048, 16 << 20

// complete fills in all of a model that comes from its data and not from gradients.
func complete(m *world.Model, log *learn.Log) {
	var firsts, later []int32
	longest, cut := 1, false
	m.RealSteps = 0
	for _, run := range log.Runs {
		n := len(run.Steps)
		m.RealSteps, longest = m.RealSteps+n, max(longest, n)
		cut = cut || n > 0 && !run.Running && !run.Steps[n-1].Terminal
		for i := 0; i < n && !run.HeldOut; i++ {
			if i == 0 && run.First {
				firsts = append(firsts, run.Steps[i].Slot)
			} else {
				later = append(later, run.Steps[i].Slot)
			}
		}
	}
	// Where no episode was cut short, a good policy may last far longer than a random one.
	if m.Horizon = longest; !cut {
		m.Horizon = 4 * longest
	}
	m.Starts = model.NewStates(m.Encoder.Spaces)
	if len(firsts) == 0 {
		firsts, later = later, nil
	}
	addStarts(m, log, firsts)
	m.Firsts = m.Starts.Len()
	addStarts(m, log, later)
	m.Means = means(m, log)
	m.HeldOut = score(m, log)
}

// addStarts takes as many of the slots as fit, in an order that depends on their number alone.
func addStarts(m *world.Model, log *learn.Log, slots []int32) {
	one, bytes := model.NewStates(m.Encoder.Spaces), int64(0)
	for n, i := range rand.New(rand.NewPCG(0, 0)).Perm(len(slots)) {
		if n == mostStarts/2 || bytes > mostStartBytes/2 {
			return
		}
		one.Copy(0, log.States, int(slots[i]))
		size, _ := one.WriteTo(io.Discard) // which takes anything
		bytes += size
		m.Starts.Copy(m.Starts.Len(), one, 0)
	}
}

// rewardUnit is the mean size of the rewards that are not zero.
func rewardUnit(log *learn.Log) float32 {
	sum, count := 0.0, 0
	for step := range learned(log) {
		if step.Reward != 0 {
			sum, count = sum+math.Abs(float64(step.Reward)), count+1
		}
	}
	if count == 0 {
		return 1
	}
	return max(float32(sum/float64(count)), 1e-30)
}

// means gives the mean outcome of each action, at all its locations together.
func means(m *world.Model, log *learn.Log) []world.Outcome {
	spaces := m.Encoder.Spaces
	sums := make([]struct{ reward, end, count float64 }, max(spaces.Action.N, 1))
	for step := range learned(log) {
		sum := &sums[log.States.Index(step.Slot, step.Column)]
		if sum.reward, sum.count = sum.reward+float64(step.Reward), sum.count+1; step.Terminal {
			sum.end++
		}
	}
	outcomes := make([]world.Outcome, len(sums))
	for i, sum := range sums {
		outcomes[i] = world.Outcome{Reward: float32(sum.reward / max(sum.count, 1)), End: float32(sum.end / max(sum.count, 1))}
	}
	return outcomes
}

func score(m *world.Model, log *learn.Log) *world.Errors {
	scorer := m.Scorer()
	var episode [][]model.Transition
	for _, run := range log.Runs {
		if run.First {
			scorer.Add(log.States, episode...)
			episode = nil
		}
		if run.HeldOut && len(run.Steps) > 0 {
			episode = append(episode, run.Steps)
		}
	}
	scorer.Add(log.States, episode...)
	return scorer.Errors()
}
