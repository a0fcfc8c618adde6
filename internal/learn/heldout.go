package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// The scores by which held-out episodes choose a checkpoint, as the metrics name them.
const (
	// Trend is Kendall's τ between the critics' values and the returns still to come, over the pairs of steps
	// within an episode. With one reward at the end it is 1 if the values rise at every step, which is the
	// rule of Kumar 2023, section 9.3.2, and 0 if they rise as often as they fall.
	Trend = "held_out_trend"
	// SquaredError is that of an imitator's continuous actions (appendix G.4.1). The lowest wins.
	SquaredError = "held_out_error"
	// Likelihood is the mean log-probability that an imitator gives the discrete ones.
	Likelihood = "held_out_likelihood"
)

// Choice is the checkpoint that the target's held-out episodes liked best.
type Choice struct {
	// Measure is Trend, SquaredError or Likelihood.
	Measure  string
	Episodes int
	// Step and Score are the chosen checkpoint's, and Last is the score of the latest.
	Step        int64
	Score, Last float64
}

// measureHeldOut scores as many checkpoints as a run has snapshots, and keeps the best, or of
// equals the latest. Where an environment is learned from or chooses the policy, it only measures.
// It uses no chance, so it does not change the run.
func (r *run) measureHeldOut() {
	every := (r.config.Steps + snapshotsInARun - 1) / snapshotsInARun
	if len(r.targets.heldOut) == 0 || r.Step/every == r.Measured/every && r.Step < r.config.Steps {
		return
	}
	measure, score := r.scoreHeldOut()
	r.Meter.add(measure, score)
	if math.IsNaN(score) || math.IsInf(score, 0) || r.online() || r.evalEvery > 0 && r.values.Bool("keep-best") || r.learner.checkWeights() != nil {
		return
	}
	if c := r.Choice; c == nil || score == c.Score || (score < c.Score) == (measure == SquaredError) {
		r.best, r.Choice = r.snapshot(), &Choice{Measure: measure, Episodes: len(r.targets.heldOut), Step: r.Step, Score: score}
	}
	r.Choice.Last = score
}

func (r *run) scoreHeldOut() (measure string, score float64) {
	actor, rate := r.learner.Actor, func(b *Batch) nn.Var { return Least(r.learner.Critics, b.Taken) }
	switch {
	case !r.config.Algorithm.Imitates:
		measure = Trend
	case r.spaces.Continuous():
		measure, rate = SquaredError, func(b *Batch) nn.Var {
			return b.Now(actor).Gaussian().Mode().Sub(b.Const(b.Actions)).Square().RowMean()
		}
	default:
		measure, rate = Likelihood, func(b *Batch) nn.Var { return b.LogLikelihood(actor) }
	}
	var sum, count float64
	for _, slots := range r.targets.heldOut {
		var values []float32
		for part := range slices.Chunk(slots, r.values.Int("batch-size")) {
			r.batch.reset()
			r.batch.setFixed(true)
			r.batch.gather(r.memory, part)
			values = append(values, rate(r.batch).Data()...)
		}
		if model.CheckFinite(values) != nil {
			return measure, math.NaN()
		}
		if measure == Trend {
			agreement, pairs := concordance(values, r.memory.toCome(slots, r.gamma))
			sum, count = sum+agreement, count+pairs
			continue
		}
		for _, x := range values {
			sum, count = sum+float64(x), count+1
		}
	}
	return measure, sum / count
}

// toCome gives the discounted return from each of an episode's usable steps. It takes
// the rewards unscaled, since shifted ones would rise along a failure too.
func (m *buffer) toCome(slots []int32, gamma float32) []float32 {
	returns := make([]float32, len(slots))
	for i, slot := range slices.Backward(slots) {
		s := &m.steps[slot]
		if returns[i] = s.Reward; !s.Terminal && i+1 < len(slots) && slots[i+1] == s.Next {
			returns[i] += gamma * returns[i+1]
		}
	}
	return returns
}

// mostCompared bounds the steps of an episode whose pairs are counted.
const mostCompared = 1000

// concordance counts the pairs whose returns differ, and how many more of them the values put in the same order than in the other.
func concordance(values, returns []float32) (agreement, pairs float64) {
	stride := (len(values) + mostCompared - 1) / mostCompared
	for i := 0; i < len(values); i += stride {
		for j := 0; j < i; j += stride {
			if order := cmp.Compare(returns[i], returns[j]); order != 0 {
				agreement, pairs = agreement+float64(order*cmp.Compare(values[i], values[j])), pairs+1
			}
		}
	}
	return agreement, pairs
}

// reviewHeldOut warns of held-out episodes along which no value should rise or fall.
func (r *run) reviewHeldOut() {
	varies := func(slots []int32) bool {
		returns := r.memory.toCome(slots, r.gamma)
		return slices.Min(returns) < slices.Max(returns)
	}
	if episodes := r.targets.heldOut; len(episodes) > 0 && !r.config.Algorithm.Imitates && !slices.ContainsFunc(episodes, varies) {
		r.note("in the target's %d held-out episodes the return to come never changes, so they cannot choose a checkpoint and the result is the last; --held-out 0 learns from them",
			len(episodes))
	}
}
