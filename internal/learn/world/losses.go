package world

import (
	"math"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

var logSqrt2Pi = float32(math.Log(2*math.Pi) / 2)

// LatentLoss is −ln Σₖ πₖ N(z′ | z + μₖ, σₖ) (Bishop 1994), for each element of z.
func (p *Pass) LatentLoss() nn.Var {
	k, size := p.model.Gaussians, p.model.Latent
	distance := p.change.RepeatRows(k).Sub(p.changes).Div(p.deviations)
	logDensity := distance.Square().Scale(-0.5).Sub(p.deviations.Log()).Shift(-logSqrt2Pi).RowSum().Reshape(-1, k)
	return p.logits.LogSoftmax(nil).Add(logDensity).LogSumExp(nil).Mean().Scale(-1 / float32(size))
}

// RewardLoss is the squared error between signed logarithms (Hafner et al. 2023), in
// which a rare large loss does not drown the many small gains.
func (p *Pass) RewardLoss() nn.Var {
	truth := p.column(func(s model.Transition) float32 { return model.SignedLog(s.Reward / p.model.RewardUnit) })
	signs := p.reward.Tape().Zeros(len(p.steps), 1)
	for i, r := range p.reward.Data() {
		signs.Data()[i] = float32(math.Copysign(1, float64(r)))
	}
	return p.reward.Mul(signs).Shift(1).Log().Mul(signs).Sub(truth).Square().Mean()
}

// EndLoss is the cross-entropy of termination. An episode that was only cut short has not ended.
func (p *Pass) EndLoss() nn.Var {
	return crossEntropy(p.end, p.column(func(s model.Transition) float32 { return indicator(s.Terminal) })).Mean()
}

// MaskLoss is the cross-entropy of the next mask, summed over the actions and divided by the root of their number.
func (p *Pass) MaskLoss() nn.Var {
	if !p.mask.Valid() {
		return p.z.Tape().Scalar(0)
	}
	// The mask after the end means nothing.
	running := p.column(func(s model.Transition) float32 { return indicator(!s.Terminal) })
	return perAction(crossEntropy(p.mask, p.legal().Gather(p.next)).Mul(running))
}

func perAction(losses nn.Var) nn.Var {
	return losses.Mean().Scale(float32(math.Sqrt(float64(losses.Cols()))))
}

// GroundingLoss is the error of the vector, the image and the mask that are decoded
// from z. That of a vector or an image is a share of its variance.
func (p *Pass) GroundingLoss() nn.Var {
	t, out := p.z.Tape(), p.model.decoder.Forward(p.z)
	loss, at := t.Scalar(0), 0
	vectors, images := p.batch.Inputs()
	for _, input := range [][]float32{vectors, images} {
		if size := len(input) / out.Rows(); size > 0 {
			truth := t.Const(out.Rows(), size, input)
			variance := truth.Sub(truth.ColMean()).Square().Mean().Item()
			loss = loss.Add(out.SliceCols(at, at+size).Sub(truth).Square().Mean().Scale(1 / (variance + 1e-3)))
			at += size
		}
	}
	if p.mask.Valid() {
		loss = loss.Add(crossEntropy(out.SliceCols(at, out.Cols()), p.legal()).Mean())
	}
	return loss
}

// SpreadLoss holds each element of z near a mean of 0 and a deviation of 1, and
// keeps the elements apart, after VICReg (Bardes et al. 2022).
func (p *Pass) SpreadLoss() nn.Var {
	const covarianceWeight, meanWeight = 0.04, 0.1
	mean, size := p.z.ColMean(), float32(p.model.Latent)
	centered := p.z.Sub(mean)
	variances := centered.Square().ColMean()
	covariances := centered.Transpose().MatMul(centered).Scale(1 / float32(p.z.Rows()))
	offDiagonal := covariances.Square().Sum().Sub(variances.Square().Sum()).Scale(1 / size)
	return variances.Shift(1e-4).Sqrt().Shift(-1).Square().Mean().Add(offDiagonal.Scale(covarianceWeight)).Add(mean.Square().Mean().Scale(meanWeight))
}

// Collapse measures the batch's latent states.
func (p *Pass) Collapse() Collapse { return collapseOf(p.z.Detach()) }

func crossEntropy(logits, truth nn.Var) nn.Var { return logits.Softplus().Sub(logits.Mul(truth)) }

func (p *Pass) column(of func(model.Transition) float32) nn.Var {
	x := p.z.Tape().Zeros(len(p.steps), 1)
	for i, step := range p.steps {
		x.Data()[i] = of(step)
	}
	return x
}

// legal has a 1 for each legal action of each state.
func (p *Pass) legal() nn.Var {
	x := p.z.Tape().Zeros(p.batch.Rows, p.model.spaces().Action.N)
	for row := range p.batch.Rows {
		for a, legal, dst := 0, p.batch.Legal(row), x.Row(row); a < len(dst); a++ {
			dst[a] = indicator(legal == nil || legal[a])
		}
	}
	return x
}

func indicator(b bool) float32 {
	if b {
		return 1
	}
	return 0
}
