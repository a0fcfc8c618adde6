package model

import (
	"math"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/nn"
)

// siteScorer gives each legal pair of rule and site what it adds to its rule's
// outputs. It reads the state, the rule and the site's place; and the mean of the
// site's nodes, or without a graph an embedding of the location's number.
type siteScorer struct {
	state, place, nodes, out *nn.Linear
	rules, locations         *nn.Param
}

func newSiteScorer(b *builder, spaces *Spaces, arch *Architecture, stateWidth, outputs int, gain float32) *siteScorer {
	width := arch.GraphWidth
	s := &siteScorer{state: b.linear("sites.state", stateWidth, width, nn.Identity, 1)}
	if !arch.RulesAlike {
		s.rules = b.table("sites.rules", spaces.Action.N, width, 0.5)
	}
	s.place = b.linear("sites.place", placeFeatures, width, nn.Identity, 1)
	s.out = b.linear("sites.out", width, outputs, nn.Identity, gain)
	if spaces.HasGraph() {
		s.nodes = b.linear("sites.nodes", width, width, nn.Identity, 1)
	} else {
		s.locations = b.table("sites.locations", spaces.Action.Locations, width, 0.5)
	}
	return s
}

// forward keeps few values with a row for each pair, of which one state may have thousands.
func (s *siteScorer) forward(f Features) nn.Var {
	t, p := f.State.Tape(), &f.batch.pairs
	count := len(p.rows)
	own := s.place.Forward(t.Const(count, placeFeatures, p.places))
	if s.nodes != nil {
		shares := t.Floats(count)
		for _, pair := range p.members {
			shares[pair]++
		}
		for i, n := range shares {
			shares[i] = 1 / max(n, 1)
		}
		own = own.Add(s.nodes.Forward(f.nodes).Propagate(p.nodes, p.members, count).Mul(t.Const(count, 1, shares)))
	} else {
		numbers := t.Ints(count)
		for i, location := range p.locations {
			numbers[i] = min(location, int32(s.locations.Rows-1))
		}
		own = own.Add(t.Use(s.locations).Gather(numbers))
	}
	if s.rules == nil {
		return s.out.Forward(s.state.Forward(f.State).Gather(p.rows).Add(own).ReLU())
	}
	// What a pair shares with the others of its row and rule is a message to it.
	groups := s.state.Forward(f.State).RepeatRows(s.rules.Rows).Reshape(f.batch.Rows, -1).Add(t.Use(s.rules).Reshape(1, -1))
	pairs := t.Ints(count)
	for i := range pairs {
		pairs[i] = int32(i)
	}
	return s.out.Forward(groups.Reshape(-1, s.rules.Cols).Messages(own, p.groups, pairs, count))
}

// outputs gives the head's numbers for each action: Rows × (Width · each).
func (f Features) outputs(each int) nn.Var {
	out := f.net.head.forward(f.State, f.batch)
	if f.net.sites == nil {
		return out
	}
	p := &f.batch.pairs
	shared := p.groups
	if f.net.Arch.RulesAlike {
		shared = p.rows
	}
	pairs := out.Reshape(-1, each).Gather(shared).Add(f.net.sites.forward(f))
	return pairs.Gather(p.columns).Reshape(f.batch.Rows, -1)
}

// LogProbs gives a Categorical head's log-probability of each column, and
// nn.Masked for an illegal one.
//
// With sites it is log p(rule) + log p(site | rule). The second is a softmax of the
// rule's sites. The first is a softmax of each rule's own logit plus the
// log-mean-exp of its sites' logits: a rule gains by having a good site, and not by
// having many. Their sum is one softmax over all pairs.
func (f Features) LogProbs() nn.Var {
	logits := f.outputs(1)
	if f.net.sites != nil {
		logits = logits.Sub(f.batch.logSiteCounts(logits.Tape()))
	}
	return logits.LogSoftmax(f.batch.Mask)
}

// Entropy gives each row's entropy, from LogProbs. With sites it leaves out what a
// rule would gain merely by having many, so that a bonus favours no rule.
func (b *Batch) Entropy(logProbs nn.Var) nn.Var {
	entropy := logProbs.Entropy(b.Mask)
	if !b.spaces.Sited() {
		return entropy
	}
	return entropy.Sub(logProbs.Softmax(b.Mask).Mul(b.logSiteCounts(logProbs.Tape())).RowSum())
}

// logSiteCounts gives, for each column, the logarithm of the number of its rule's sites.
func (b *Batch) logSiteCounts(t *nn.Tape) nn.Var {
	counts := t.Zeros(b.Rows, b.Width)
	for i := range b.Rows {
		starts, dst := b.ruleStarts(i), counts.Row(i)
		for rule := range len(starts) - 1 {
			if sites := dst[starts[rule]-starts[0] : starts[rule+1]-starts[0]]; len(sites) > 1 {
				log := float32(math.Log(float64(len(sites))))
				for l := range sites {
					sites[l] = log
				}
			}
		}
	}
	return counts
}

// Q gives the value of each column, from a QValues head or as the mean of a
// Distributional one. That of an illegal column means nothing.
func (f Features) Q() nn.Var {
	if f.net.Arch.Head != Distributional {
		return f.outputs(1)
	}
	return f.Means(f.AtomLogits())
}

// AtomLogits gives a Distributional head's logit of each return in Support.
// Row i·Width + column is for that action in row i of the batch.
func (f Features) AtomLogits() nn.Var {
	atoms := f.net.Arch.Atoms
	return f.outputs(atoms).Reshape(-1, atoms)
}

// Means is Q, given the AtomLogits.
func (f Features) Means(logits nn.Var) nn.Var {
	support := logits.Tape().Const(logits.Cols(), 1, f.net.support)
	return logits.Softmax(nil).MatMul(support).Reshape(f.batch.Rows, -1)
}

// Scores is LogProbs or Q, whichever a discrete head has.
func (f Features) Scores() nn.Var {
	if f.net.Arch.Head == Categorical {
		return f.LogProbs()
	}
	return f.Q()
}

// Greedy writes each row's best legal column.
func (f Features) Greedy(dst []int32) { f.Best(dst, f.Scores()) }

// Best is Greedy, given the Scores. A Categorical head with sites takes the
// likeliest rule, and then its likeliest site.
func (f Features) Best(dst []int32, scores nn.Var) {
	if f.net.sites == nil || f.net.Arch.Head != Categorical {
		copy(dst, scores.ArgMax(f.batch.Mask))
		return
	}
	for i := range f.batch.Rows {
		starts, logProbs, most := f.batch.ruleStarts(i), scores.Row(i), -1.0
		dst[i] = 0
		for rule := range len(starts) - 1 {
			first, end := starts[rule]-starts[0], starts[rule+1]-starts[0]
			best, sum := first, 0.0
			for column := first; column < end; column++ {
				sum += math.Exp(float64(logProbs[column]))
				if logProbs[column] > logProbs[best] {
					best = column
				}
			}
			if first < end && sum > most {
				dst[i], most = best, sum
			}
		}
	}
}

// SampleColumns draws a legal column for each row of log-probabilities.
func SampleColumns(dst []int32, logProbs nn.Var, mask []bool, rng *rand.Rand) {
	width := logProbs.Cols()
	for i := range logProbs.Rows() {
		left := rng.Float64()
		for column, logProb := range logProbs.Row(i) {
			if mask != nil && !mask[i*width+column] {
				continue
			}
			// Whatever rounding or NaN leaves over falls to the last legal column.
			dst[i] = int32(column)
			if left -= math.Exp(float64(logProb)); left < 0 {
				break
			}
		}
	}
}
