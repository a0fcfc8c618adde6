package fqi

import (
	"math"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// Distribution weighs the pairs of state and action (section 3.3.1).
type Distribution string

// The distributions. That of a policy is its discounted visits from the start.
const (
	Uniform Distribution = "uniform"
	// OnPolicy is that of the current values' ε-greedy policy, and Optimal that of Q*'s.
	OnPolicy Distribution = "on-policy"
	Optimal  Distribution = "optimal"
	// Random is that of the policy that takes every legal action alike.
	Random Distribution = "random"
	// Prioritized is in proportion to the Bellman error (Schaul et al. 2016).
	Prioritized Distribution = "prioritized"
	// Replay is the mean of OnPolicy over all iterations so far, and Recent over the last ten.
	Replay Distribution = "replay"
	Recent Distribution = "replay10"
)

// Distributions lists them all.
var Distributions = []Distribution{Uniform, Prioritized, Replay, Recent, Random, OnPolicy, Optimal}

const (
	// exploration is the ε of a policy that gathers transitions.
	exploration = 0.1
	// recentPolicies is the number that Recent mixes.
	recentPolicies = 10
)

// weigher gives a distribution's weights, one iteration after the other.
type weigher struct {
	*Task
	distribution Distribution
	// earlier holds the visits that Replay and Recent mix.
	earlier [][]float64
}

func (w *weigher) next(q, backup, visited []float64) []float64 {
	weights := w.zeros()
	switch w.distribution {
	case Uniform:
		return w.uniform
	case OnPolicy:
		return visited
	case Optimal:
		return w.visits(w.optimal, exploration)
	case Random:
		return w.visits(q, 1)
	case Prioritized:
		for pair, u := range w.uniform {
			weights[pair] = u * (math.Abs(backup[pair]-q[pair]) + 1e-9*w.Best)
		}
	case Replay, Recent:
		if w.earlier = append(w.earlier, visited); w.distribution == Recent {
			w.earlier = w.earlier[max(len(w.earlier)-recentPolicies, 0):]
		}
		for _, visits := range w.earlier {
			floats.Add(weights, visits)
		}
		if w.distribution == Replay {
			w.earlier = [][]float64{append([]float64(nil), weights...)}
		}
	}
	return normalize(weights)
}

// tally holds transitions as the number of times that each pair had each of its outcomes.
type tally struct {
	*Task
	counts [][]float64
}

func (t *Task) newTally() tally { return tally{t, make([][]float64, len(t.uniform))} }

func (t tally) draw(weights []float64, samples int, rng *rand.Rand) {
	sums := floats.CumSum(t.zeros(), weights)
	for range samples {
		x := rng.Float64() * sums[len(sums)-1]
		pair := sort.Search(len(sums)-1, func(i int) bool { return sums[i] > x })
		outcomes, which := t.outcomes(pair), 0
		for left := rng.Float64(); which < len(outcomes)-1 && left >= outcomes[which].Probability; which++ {
			left -= outcomes[which].Probability
		}
		if t.counts[pair] == nil {
			t.counts[pair] = make([]float64, len(outcomes))
		}
		t.counts[pair][which]++
	}
}

// regression gives each pair's share of the transitions, and its mean target. The
// squared error on those has the same gradient as that on the transitions themselves.
func (t tally) regression(q []float64) (weights, targets []float64) {
	values := t.stateValues(q)
	weights, targets = t.zeros(), t.zeros()
	for pair, counts := range t.counts {
		weights[pair] = floats.Sum(counts)
		for i, n := range counts {
			o := t.outcomes(pair)[i]
			targets[pair] += n / weights[pair] * (o.Reward + t.gamma*values[o.State])
		}
	}
	return normalize(weights), targets
}
