package bear

import (
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// buildContinuous is algorithm 3.
func (a *agent) buildContinuous(l *learn.Learner) {
	targetActor, backups := l.Target(a.actor), l.Int("backup-samples")
	nextValue := func(b *learn.Batch) nn.Var {
		actions, _ := b.Next(targetActor).Draw(backups, b.Rand)
		return a.backedUp(b, actions).RowMax(nil)
	}
	l.Minimize([]learn.Term{learn.TD(a.critics, nextValue)}, learn.ParamsOf(a.critics...)...)

	var multiplier *learn.Multiplier
	k := kernel{gaussian: l.Word("kernel") == "gaussian", bandwidth: l.Float("bandwidth"), samples: l.Int("mmd-samples")}
	limit, imitationSteps := l.Float("mmd-limit"), int64(l.Int("imitation-steps"))
	// This is the Lagrangian of equation 4.4.1.
	policy := learn.Term{Name: "policy", Loss: func(b *learn.Batch) nn.Var {
		logged := unsquashed(b.Now(a.behaviour).Repeated(k.samples), b.Rand).Detach()
		mmd := k.mmd(unsquashed(b.Now(a.actor).Repeated(k.samples), b.Rand), logged).Mean()
		b.Report("mmd", mmd.Item())
		multiplier.Excess = mmd.Item() - limit
		constraint := mmd.Shift(-limit).Scale(multiplier.Value())
		if b.Update < imitationSteps {
			return constraint
		}
		actions, _ := b.Now(a.actor).Draw(1, b.Rand)
		return constraint.Sub(a.judged(b, actions).Mean())
	}}
	l.Minimize([]learn.Term{a.imitation(), policy}, a.behaviour.Params).Also(a.actor.Params).At(l.Float("actor-rate"))
	multiplier = l.Multiplier("alpha", 1)
	l.Candidates = l.Int("candidates")
}

// unsquashed draws actions as they are before tanh, whose flat ends would hide their distances (appendix B.4).
func unsquashed(g model.Normal, rng *rand.Rand) nn.Var {
	noise := g.Mean.Tape().Zeros(g.Mean.Rows(), g.Mean.Cols())
	for data, i := noise.Data(), 0; i < len(data); i++ {
		data[i] = float32(rng.NormFloat64())
	}
	return g.Mean.Add(noise.Mul(g.LogStd.Exp()))
}

// kernel compares two sets of samples for each state.
type kernel struct {
	gaussian  bool
	bandwidth float32
	samples   int
}

// mmd has the sampled maximum mean discrepancy of each state, whose samples are consecutive rows.
func (k kernel) mmd(x, y nn.Var) nn.Var {
	t, n := x.Tape(), k.samples
	first, second := t.Ints(x.Rows()*n), t.Ints(x.Rows()*n)
	for i := range x.Rows() {
		for j := range n {
			first[i*n+j], second[i*n+j] = int32(i), int32(i-i%n+j)
		}
	}
	xi, yj := x.Gather(first), y.Gather(second)
	squared := k.of(xi.Sub(x.Gather(second))).Sub(k.of(xi.Sub(yj)).Scale(2)).Add(k.of(y.Gather(first).Sub(yj)))
	// The root has no derivative at zero, and rounding may fall below it.
	return squared.Reshape(-1, n*n).RowMean().ReLU().Shift(1e-6).Sqrt()
}

// of is the kernel's value for each row of differences.
func (k kernel) of(difference nn.Var) nn.Var {
	if k.gaussian {
		return difference.Square().RowSum().Scale(-0.5 / k.bandwidth).Exp()
	}
	return difference.Abs().RowSum().Scale(-1 / k.bandwidth).Exp()
}
