package cql

import (
	"math"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

const maxAlpha = 1e4

// DiscreteSettings are those that Add reads for discrete actions.
func DiscreteSettings() []learn.Setting {
	return []learn.Setting{
		learn.Float("alpha", 1, 0, maxAlpha, "weight of the conservative penalty, or with --lagrange its first value"),
		learn.Word("penalty", []string{"h", "rho"}, "what is pushed down: h is the soft maximum over all actions, rho a mean over the policy's, weighted by exp Q"),
		learn.Bool("lagrange", false, "learn --alpha, so that the gap between those values and the logged action's meets --budget"),
		learn.Float("budget", 1, -1e30, 1e30, "the gap that --lagrange allows"),
		learn.MultiplierRateSetting(),
	}
}

// Settings are those that Add reads for any actions.
func Settings() []learn.Setting {
	settings := DiscreteSettings()
	for i, s := range settings {
		settings[i] = s.Carried()
	}
	return append(settings,
		learn.Int("action-samples", 10, 1, 1024, "continuous actions that are drawn uniformly, and as many from the policy, for each state").Only(learn.Continuous),
		learn.Bool("next-samples", false, "also draw that many from the policy in the next state").Only(learn.Continuous),
		learn.Int("gradient-samples", 4, 0, 1024, "drawn actions that are picked by their weights to estimate the gradient; 0 takes it through all").Only(learn.Continuous),
	)
}

// Penalty is the first term of equation 5.1.3: it lowers the values of the
// actions that a policy would pick, and raises those of the logged ones.
type Penalty struct {
	// Gap makes one number of a critic's pushed-down and logged values, which have a row for each step.
	// It is the mean of their difference, unless it is replaced.
	Gap func(b *learn.Batch, pushed, taken nn.Var) nn.Var

	actor            *model.Network
	critics, targets []*model.Network
	alpha, budget    float32
	multiplier       *learn.Multiplier
	rho, next        bool
	calibrated       bool
	samples, picks   int
}

// Add puts the penalty on a learner's critics, in its first objective.
func Add(l *learn.Learner) *Penalty {
	p := &Penalty{
		Gap:   func(_ *learn.Batch, pushed, taken nn.Var) nn.Var { return pushed.Sub(taken).Mean() },
		actor: l.Actor, critics: l.Critics, alpha: l.Float("alpha"), budget: l.Float("budget"),
		rho: l.Word("penalty") == "rho",
	}
	if l.Spaces.Continuous() {
		p.next, p.samples, p.picks = l.Bool("next-samples"), l.Int("action-samples"), l.Int("gradient-samples")
	}
	for _, critic := range l.Critics {
		p.targets = append(p.targets, l.Target(critic))
	}
	l.Objectives[0].Add(learn.Term{Name: "conservative", Loss: p.loss})
	if l.Bool("lagrange") {
		p.multiplier = l.Multiplier("alpha", max(p.alpha, 1e-6))
		l.Learns("alpha", func() float32 { return min(p.multiplier.Value(), maxAlpha) })
	}
	return p
}

func (p *Penalty) loss(b *learn.Batch) nn.Var {
	var actions, logWeights nn.Var
	if p.actor.Spaces.Continuous() {
		actions, logWeights = p.propose(b)
	}
	sum := b.Tape.Scalar(0)
	for i, critic := range p.critics {
		var pushed nn.Var
		if actions.Valid() {
			pushed = p.sampled(b, critic, actions, logWeights)
		} else {
			pushed = p.exact(b, critic, p.targets[i])
		}
		taken := b.Taken(critic)
		sum = sum.Add(p.Gap(b, p.spare(b, pushed, taken), taken))
	}
	gap, alpha := sum.Item()/float32(len(p.critics)), p.alpha
	b.Report("gap", gap)
	if p.multiplier != nil { // equation C.6.1
		p.multiplier.Excess, alpha = gap-p.budget, p.multiplier.Value()
	}
	return sum.Scale(alpha)
}

// exact is log Σ exp Q over the legal actions (equation 5.1.4). For CQL(ρ) it is the mean
// of Q under μ ∝ ρ·exp Q, where the previous policy ρ is the softmax of the target network.
func (p *Penalty) exact(b *learn.Batch, critic, target *model.Network) nn.Var {
	q := b.Now(critic).Q()
	if p.calibrated {
		p.reportFloors(b, q, q.Detach().Softmax(b.States.Mask))
	}
	pushed := raised(q, p.floors(b, 1))
	if !p.rho {
		return pushed.LogSumExp(b.States.Mask)
	}
	mu := b.Fixed(func(b *learn.Batch) nn.Var { return b.Now(target).Q().Add(q).Softmax(b.States.Mask) })
	return pushed.Mul(mu).RowSum()
}

// propose draws each state's actions, in consecutive rows. Its row of logWeights has
// log 1/(n·density) for each, by which a sum of exp Q estimates the integral (appendix C.6).
// CQL(ρ) draws from the policy alone, and weighs all alike.
func (p *Penalty) propose(b *learn.Batch) (actions, logWeights nn.Var) {
	t, rows, size := b.Tape, b.States.Rows, p.actor.Spaces.ActionSize()
	var densities nn.Var
	actions = b.Fixed(func(b *learn.Batch) nn.Var {
		drawn, logProbs := b.Now(p.actor).Draw(p.samples, b.Rand)
		if drawn, densities = drawn.Reshape(rows, -1), logProbs.Reshape(rows, -1); p.rho {
			densities = t.Zeros(rows, p.samples)
			return drawn
		}
		uniform := t.Zeros(rows, p.samples*size)
		for data, i := uniform.Data(), 0; i < len(data); i++ {
			data[i] = 2*b.Rand.Float32() - 1
		}
		drawn, densities = t.Concat(drawn, uniform), t.Concat(densities, t.Zeros(rows, p.samples).Shift(-float32(size)*math.Ln2))
		if p.next {
			later, logProbs := b.Next(p.actor).Draw(p.samples, b.Rand)
			drawn, densities = t.Concat(drawn, later.Reshape(rows, -1)), t.Concat(densities, logProbs.Reshape(rows, -1))
		}
		return drawn
	})
	return actions.Reshape(-1, size), densities.Shift(float32(math.Log(float64(densities.Cols())))).Neg()
}

// sampled estimates what exact computes. The gradient of either is the mean of ∇Q under
// the softmax of the weighted values, so a few actions picked by that softmax estimate
// it without bias, and the others need no way back.
func (p *Penalty) sampled(b *learn.Batch, critic *model.Network, actions, logWeights nn.Var) nn.Var {
	state, all := b.Now(critic), p.picks == 0 || 2*p.picks > logWeights.Cols()
	was := b.Tape.SetGrad(all)
	q, floors := state.Values(actions), p.floors(b, logWeights.Cols())
	if p.calibrated {
		p.reportFloors(b, q, nn.Var{})
	}
	q = raised(q, floors)
	weighted := q.Add(logWeights)
	mu, value := weighted.Detach().Softmax(nil), weighted.LogSumExp(nil)
	if p.rho {
		value = q.Mul(mu).RowSum()
	}
	if b.Tape.SetGrad(was); all {
		return value
	}
	picks := resample(b, mu, p.picks)
	if p.calibrated {
		floors = floors.Reshape(-1, 1).Gather(picks).Reshape(-1, p.picks)
	}
	picked := raised(state.Values(actions.Gather(picks)), floors).RowMean()
	return picked.Add(value.Sub(picked.Detach()))
}

// resample picks k entries of each row of probabilities, at even steps from one random start, and gives their flat indices.
func resample(b *learn.Batch, probabilities nn.Var, k int) []int32 {
	n := probabilities.Cols()
	picks := b.Tape.Ints(probabilities.Rows() * k)
	for i := range probabilities.Rows() {
		row, start := probabilities.Row(i), b.Rand.Float32()
		at, sum := 0, row[0]
		for j := range k {
			for at < n-1 && sum <= (start+float32(j))/float32(k) {
				at++
				sum += row[at]
			}
			picks[i*k+j] = int32(i*n + at)
		}
	}
	return picks
}
