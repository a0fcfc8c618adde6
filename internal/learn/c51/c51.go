// Package c51 learns the distribution of each action's return over fixed atoms
// (Bellemare et al. 2017, "A Distributional Perspective on Reinforcement Learning").
package c51

import (
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns C51 and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "c51", Help: "categorical distributional Q-learning: off-policy, discrete actions", Build: build,
		Settings: learn.ReplaySettings(append(learn.EpsilonSettings(), learn.DR3Setting(),
			learn.Int("atoms", 51, 2, 1024, "returns that are each given a probability").Inherited(),
			learn.Float("v-min", -100, -1e30, 1e30, "lowest discounted return that can be represented, after scaling",
				learn.For(learn.Images, -10), learn.For(learn.Graphs, -2), learn.For(learn.Counts, -2)).Inherited(),
			learn.Float("v-max", 100, -1e30, 1e30, "highest discounted return that can be represented, after scaling",
				learn.For(learn.Images, 10), learn.For(learn.Graphs, 2), learn.For(learn.Counts, 2)).Inherited(),
		)...),
	}
	a.Default("eval-every", 5000)
	return a
}

func build(l *learn.Learner) error {
	if l.Spaces.Continuous() {
		return fault.Inputf("c51 needs discrete actions, and these are %v; use sac or ppo", &l.Spaces.Action)
	}
	arch := l.Architecture(model.Distributional)
	arch.Atoms, arch.VMin, arch.VMax = l.Int("atoms"), l.Float("v-min"), l.Float("v-max")
	if arch.VMin >= arch.VMax {
		return fault.Inputf("--v-min %v must be below --v-max %v", arch.VMin, arch.VMax)
	}
	q, err := l.Network("actor", arch)
	if err != nil {
		return err
	}
	l.Critics = []*model.Network{q}
	l.Minimize([]learn.Term{crossEntropy(q, l.Target(q))}, q.Params)
	return nil
}

// crossEntropy is algorithm 1.
func crossEntropy(q, target *model.Network) learn.Term {
	support := q.Support()
	backup := func(b *learn.Batch) nn.Var {
		next := b.Next(target)
		best := next.Q().ArgMax(b.NextStates.Mask)
		return project(b, distribution(b, next, best).Exp(), support)
	}
	return learn.Term{Name: "cross_entropy", Loss: func(b *learn.Batch) nn.Var {
		logProbs := distribution(b, b.Now(q), b.Columns)
		mean := logProbs.Detach().Exp().Mul(b.Tape.Const(1, len(support), support)).RowSum()
		b.Report("q", mean.Mean().Item())
		return logProbs.Mul(b.Fixed(backup)).RowSum().Mean().Neg()
	}}
}

// distribution has the log-probabilities of the atoms of one column in each row.
func distribution(b *learn.Batch, out *learn.Output, columns []int32) nn.Var {
	atoms, rows := out.AtomLogits(), b.Tape.Ints(len(columns))
	width := atoms.Rows() / len(columns)
	for i, column := range columns {
		rows[i] = int32(i*width) + column
	}
	return atoms.Gather(rows).LogSoftmax(nil)
}

// project is equation 7: each atom z moves to r + γz, and shares its probability between its two new neighbours.
func project(b *learn.Batch, probabilities nn.Var, support []float32) nn.Var {
	last := len(support) - 1
	low, perUnit := support[0], float32(last)/(support[last]-support[0])
	projected := b.Tape.Zeros(probabilities.Rows(), len(support))
	for i, reward := range b.Rewards {
		row := projected.Row(i)
		for j, p := range probabilities.Row(i) {
			at := (reward + b.Discounts[i]*support[j] - low) * perUnit
			switch {
			case at >= float32(last):
				row[last] += p
			case at > 0:
				below := int(at)
				share := at - float32(below)
				row[below] += p * (1 - share)
				row[below+1] += p * share
			default:
				row[0] += p
			}
		}
	}
	return projected
}
