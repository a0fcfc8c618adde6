package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

const (
	// featureRows is the size of the sample whose features are measured, and so the highest rank.
	featureRows = 512
	// A measurement costs as much as a hundred small gradient steps, so a run has few.
	longRun, measuredInLong, measuredInShort = 10_000, 20, 4
)

// DR3Setting gives an algorithm the regularizer DR3, and measurements of its features.
// Its first objective must train its Critics.
func DR3Setting() Setting {
	return Float("dr3", 0, 0, huge, "weight of DR3, the dot product of a critic's features on the two sides of a backup")
}

// addDR3 adds equation 6.2.6 of Kumar 2023, φ(s, a)ᵀφ(s′, a′), with gradients through both sides.
func (l *Learner) addDR3(weight float32) {
	l.Objectives[0].Add(Term{Name: "dr3", Loss: func(b *Batch) nn.Var {
		var next nn.Var
		if l.Spaces.Continuous() {
			next = b.Fixed(func(b *Batch) nn.Var {
				actions, _ := b.Next(l.Actor).Draw(1, b.Rand)
				return actions
			})
		}
		sum := b.featureDots(l.Critics[0], next)
		for _, critic := range l.Critics[1:] {
			sum = sum.Add(b.featureDots(critic, next))
		}
		return sum.Mean().Scale(weight)
	}})
}

// features are a critic's last hidden layer for the batch's steps. With discrete actions they are the state's.
func (b *Batch) features(critic *model.Network) nn.Var {
	if critic.Arch.Head != model.ActionValue {
		return b.Now(critic).State
	}
	b.Taken(critic)
	return b.Now(critic).takenFeatures
}

// featureDots has a row for each step, which is zero where nothing is backed up.
func (b *Batch) featureDots(critic *model.Network, nextActions nn.Var) nn.Var {
	next := b.Next(critic).State
	if nextActions.Valid() {
		_, next = b.Next(critic).ActionValue(nextActions)
	}
	backedUp := b.Tape.Floats(len(b.Discounts))
	for i, discount := range b.Discounts {
		backedUp[i] = float32(one(discount > 0))
	}
	return b.features(critic).Mul(next).RowSum().Mul(b.Const(backedUp))
}

// measureFeatures reports on the first critic now and then. It uses no chance, so it does not change the run.
func (r *run) measureFeatures() {
	every := max(r.config.Steps/measuredInShort, 1)
	if r.config.Steps >= longRun {
		every = r.config.Steps / measuredInLong
	}
	feed, replays := r.feed.(*replay)
	if !replays || !r.config.Algorithm.declares("dr3") || r.Updates == 0 || r.Step/every == r.Measured/every && r.Step < r.config.Steps {
		return
	}
	b, critic := r.batch, r.learner.Critics[0]
	var rows []float64
	var width int
	for slots := range slices.Chunk(r.memory.spread(featureRows), feed.batchSize) {
		b.reset()
		b.setFixed(true)
		feed.gather(b, slots)
		var next nn.Var
		if r.spaces.Continuous() {
			next = b.Next(r.learner.Actor).Gaussian().Mode()
		}
		for i, dot := range b.featureDots(critic, next).Data() {
			if b.Discounts[i] > 0 {
				b.Report("feature_dot", dot)
			}
		}
		features := b.features(critic)
		for _, x := range features.Data() {
			rows = append(rows, float64(x))
		}
		width = features.Cols()
		if model.CheckFinite(features.Data()) != nil {
			return
		}
	}
	if len(rows) > 0 {
		r.Meter.add("feature_rank", effectiveRank(mat.NewDense(len(rows)/width, width, rows)))
		r.collect()
	}
}

// spread lists up to n usable slots from all over the buffer. Steps of the golden ratio fall in with no episode's length.
func (m *buffer) spread(n int) (slots []int32) {
	all := len(m.usable) + len(m.steps) - m.logged
	for i := range min(n, all) {
		if all > n {
			_, share := math.Modf(float64(i) * math.Phi)
			i = int(share * float64(all))
		}
		if slot, ok := m.pick(i); ok {
			slots = append(slots, slot)
		}
	}
	return slots
}

// effectiveRank is srank (appendix D.1.3): the fewest singular values that make up 99% of their sum.
func effectiveRank(features mat.Matrix) float64 {
	if rows, columns := features.Dims(); rows > columns {
		features = features.T()
	}
	var gram mat.SymDense
	var eigen mat.EigenSym
	if gram.SymOuterK(1, mat.DenseCopyOf(features)); !eigen.Factorize(&gram, false) {
		return math.NaN()
	}
	values, total := eigen.Values(nil), 0.0
	for i, square := range values {
		values[i] = math.Sqrt(max(square, 0))
		total += values[i]
	}
	rank := 0
	for sum := 0.0; sum < 0.99*total; rank++ {
		sum += values[len(values)-1-rank]
	}
	return float64(rank)
}
