package forecast

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// weighed is the tries of each state, and what they add up to.
type weighed struct {
	tries map[int32][]learn.Try
	// stake is the mean of the tries' stakes, and each that of their number in a state.
	stake, each float32
	// counts has the weight of each move's outcomes, totals their sums, and pooled the frequencies of all moves' outcomes.
	counts, totals []float32
	pooled         [atoms]float32
	// prior is the weight with which pooled is added to each move's own outcomes.
	prior float32
}

const (
	// heaviest keeps a tiny input from outweighing the others.
	heaviest = 4
	// priorTries is the prior of a new policy. A few lucky tries must not make a move look sure.
	priorTries = 5
	// rarest is the least frequency of an outcome, which keeps its logarithm finite.
	rarest = 1e-4
)

// weigh uses no prior for a policy that has one of its own.
func weigh(tries map[int32][]learn.Try, moves int, isNew bool) *weighed {
	var all []learn.Try
	for _, slot := range slices.Sorted(maps.Keys(tries)) {
		all = append(all, tries[slot]...)
	}
	var stakes float64
	for _, try := range all {
		stakes += float64(try.Stake)
	}
	w := &weighed{
		tries: tries, stake: float32(stakes / float64(len(all))), each: float32(len(all)) / float32(len(tries)),
		counts: make([]float32, moves*atoms), totals: make([]float32, moves),
	}
	if isNew {
		w.prior = priorTries
	}
	for _, try := range all {
		spread(w.counts[try.Action.Index*atoms:][:atoms], try, w.weight(try))
		spread(w.pooled[:], try, 1/float32(len(all)))
		w.totals[try.Action.Index] += w.weight(try)
	}
	return w
}

// weight grows with the stake, as a wrong forecast's cost does.
func (w *weighed) weight(try learn.Try) float32 { return min(try.Stake/w.stake, heaviest) }

// setUsual makes each move's forecast the frequencies of its outcomes.
func (w *weighed) setUsual(net *model.Network) {
	logits := make([]float32, len(w.counts))
	for i, count := range w.counts {
		frequency := (count + priorTries*w.pooled[i%atoms]) / (w.totals[i/atoms] + priorTries)
		logits[i] = float32(math.Log(max(float64(frequency), rarest)))
	}
	for _, p := range net.Params.All() {
		if strings.HasPrefix(p.Name, "head") && strings.HasSuffix(p.Name, ".bias") && len(p.Data) == len(logits) {
			copy(p.Data, logits)
		}
	}
}

// target writes a try's outcome, with its share of the prior.
func (w *weighed) target(row []float32, try learn.Try) {
	weight := w.weight(try)
	spread(row, try, weight)
	for i, frequency := range w.pooled {
		row[i] += frequency * w.prior * weight / w.totals[try.Action.Index]
	}
}

// crossEntropy is the negative log-likelihood of every try of the batch's states.
func (w *weighed) crossEntropy(net *model.Network) learn.Term {
	return learn.Term{Name: "cross_entropy", Loss: func(b *learn.Batch) nn.Var {
		count := 0
		for _, slot := range b.Slots {
			count += len(w.tries[slot])
		}
		rows, targets, at := b.Tape.Ints(max(count, 1)), b.Tape.Zeros(max(count, 1), atoms), 0
		for i, slot := range b.Slots {
			for _, try := range w.tries[slot] {
				rows[at] = int32(i*b.States.Width) + try.Column
				w.target(targets.Row(at), try)
				at++
			}
		}
		return b.Now(net).AtomLogits().Gather(rows).LogSoftmax(nil).Mul(targets).Sum().Scale(-1 / (w.each * float32(len(b.Slots))))
	}}
}
