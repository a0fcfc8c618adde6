// Package share lets the tasks of an offline Q-learner learn from each other's steps, and
// from steps that have no reward (Kumar 2023, "Reinforcement Learning from Static
// Datasets", chapter 7, and appendices E.3.1 and E.11.1). It is a step on each batch,
// and knows no learner's loss.
package share

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/learn"
)

// method is a rule for which steps to take, and one for those whose reward is not known.
type method struct {
	name       string
	weigh      rule
	unlabelled bool
	predicts   bool
}

var methods = []method{
	{name: "all"},
	{name: "cds-basic", weigh: (*sharer).basic},
	{name: "cds-percentile", weigh: (*sharer).percentile},
	{name: "cds", weigh: (*sharer).weighted},
	{name: "uds", unlabelled: true},
	{name: "cds-uds", weigh: (*sharer).weighted, unlabelled: true},
	{name: "predict", unlabelled: true, predicts: true},
}

func settings() []learn.Setting {
	names := []string{"none"}
	for _, m := range methods {
		names = append(names, m.name)
	}
	return append([]learn.Setting{
		learn.Word("share", names, "which steps of other tasks, or without a reward, a task learns from: none, all, cds-basic, cds-percentile, cds, uds, cds-uds or predict"),
	}, learn.AllOnly(learn.Sharing,
		learn.Float("share-percentile", 50, 0, 100, "k: CDS holds a step's value against this percentile of the task's own steps'"),
		learn.Float("share-temperature", 0.1, 1e-9, 1e30, "the least that the temperature of CDS's weights falls to"),
		learn.Bool("share-goals", true, "a shared step shows the new task's values of the numbers that depend on the task alone"),
		learn.Float("min-reward", 0, -1e30, 1e30, "UDS's reward for an unlabelled step, unless its task has a lower one"),
		learn.Int("reward-steps", 2000, 1, 1<<30, "gradient steps of the network of --share predict, before the first of --steps"),
	)...)
}

// Offer gives --share to those of the algorithms that learn Q-values from logged steps.
func Offer(algorithms ...*learn.Algorithm) []*learn.Algorithm {
	for i, a := range algorithms {
		has := func(name string) bool {
			return slices.ContainsFunc(a.Settings, func(s learn.Setting) bool { return s.Name == name })
		}
		if has("dr3") { // which likewise needs Critics, and a replay buffer
			algorithms[i] = a.Extend(build)
			algorithms[i].Settings = append(algorithms[i].Settings, settings()...)
		}
	}
	return algorithms
}

// decay is that of the running means of each task.
const decay = 0.995

// The running means, which are the columns of sharer.means, and how many batches each has seen.
const (
	temperature = iota
	meanWeight
	batches
	columns
)

type sharer struct {
	method
	learner           *learn.Learner
	quantile, coldest float32
	predictor         *predictor
	// means has a row for each task.
	means []float32
}

func build(l *learn.Learner) error {
	i := slices.IndexFunc(methods, func(m method) bool { return m.name == l.Word("share") })
	if i < 0 {
		return nil
	}
	s := &sharer{method: methods[i], learner: l, quantile: l.Float("share-percentile") / 100, coldest: l.Float("share-temperature")}
	x, err := l.Exchange(s.unlabelled, l.Float("min-reward"), s.choose)
	if err != nil {
		return err
	}
	s.means = l.Parameters().New("sharing", x.Tasks(), columns, nil).Data
	if s.predicts && x.Unlabelled() {
		s.predictor, err = newPredictor(l, x)
	}
	return err
}

// choose swaps rows of a batch for shared steps. The thesis fills half of a batch with them,
// and multiplies their losses by a weight w. Taking one with the chance w/(1 + mean w) gives
// the same expected loss up to a factor, for every loss term alike, and wastes no row on a small weight.
func (s *sharer) choose(x *learn.Exchange, b *learn.Batch) {
	offer, rows := x.Offer(b), len(b.Slots)
	if s.predictor != nil {
		s.predictor.label(offer)
	}
	var own, offered []float32
	if s.weigh != nil {
		own, offered = s.rate(b), s.rate(&offer.Batch)
	}
	taken, count := b.Tape.Bools(rows), 0
	for task := range x.Tasks() {
		at := b.Tape.Ints(rows)[:0]
		for row, t := range b.States.Tasks {
			if int(t) == task && offer.Open[row] {
				at = append(at, int32(row))
			}
		}
		if len(at) == 0 {
			continue
		}
		means := s.means[task*columns:][:columns]
		means[batches]++
		weights := slices.Repeat([]float32{1}, len(at))
		if s.weigh != nil {
			weights = s.weigh(s, means, pick(own, at), pick(offered, at))
			b.Report("share_weight", mean(weights))
		}
		follow(means, meanWeight, mean(weights))
		for i, row := range at {
			if taken[row] = b.Rand.Float32()*(1+means[meanWeight]) < weights[i]; taken[row] {
				count++
			}
		}
	}
	b.Report("shared", float32(count)/float32(rows))
	x.Take(b, offer, taken)
}

// follow moves one of a task's running means. The first batches count alike, so that it needs no first value.
func follow(means []float32, which int, value float32) {
	means[which] += max(1-decay, 1/means[batches]) * (value - means[which])
}

func pick(values []float32, rows []int32) []float32 {
	picked := make([]float32, len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}

func mean(values []float32) (sum float32) {
	for _, v := range values {
		sum += v
	}
	return sum / float32(len(values))
}
