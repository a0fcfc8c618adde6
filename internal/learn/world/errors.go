package world

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Errors says how well a model predicts one step ahead, beside a baseline that needs no model.
type Errors struct {
	Episodes int `json:"episodes"`
	Steps    int `json:"steps"`

	// The baseline of the reward and the end is each action's mean in training, and 0 for one that was never taken.
	RewardRMSE         float64 `json:"reward_rmse"`
	RewardRMSEBaseline float64 `json:"reward_rmse_baseline"`
	RewardMAE          float64 `json:"reward_mae"`
	RewardMAEBaseline  float64 `json:"reward_mae_baseline"`
	EndRMSE            float64 `json:"end_rmse"`
	EndRMSEBaseline    float64 `json:"end_rmse_baseline"`
	// The baseline of the mask and the latent state is that nothing changes. MaskWrong counts actions in a step.
	MaskWrong          float64 `json:"mask_wrong"`
	MaskWrongBaseline  float64 `json:"mask_wrong_baseline"`
	LatentRMSE         float64 `json:"latent_rmse"`
	LatentRMSEBaseline float64 `json:"latent_rmse_baseline"`
	Collapse
}

// Collapse says how far latent states differ. A collapsed encoder has a Spread near 0, or a Rank near 1.
type Collapse struct {
	// Spread is the root of the elements' mean variance, and Rank the number of
	// directions that share it: (Σλ)² / Σλ² over the covariance's eigenvalues.
	Spread float64 `json:"latent_spread"`
	Rank   float64 `json:"latent_rank"`
}

func collapseOf(z nn.Var) (c Collapse) {
	centered := z.Sub(z.ColMean())
	variance := float64(centered.Square().Mean().Item())
	if c.Spread = math.Sqrt(variance); c.Spread > 1e-12 {
		unit := centered.Scale(float32(1 / math.Sqrt(variance*float64(z.Rows()*z.Cols()))))
		c.Rank = 1 / float64(unit.Transpose().MatMul(unit).Square().Sum().Item())
	}
	return c
}

// mostLatents bounds the numbers that are kept to measure collapse.
const mostLatents = 1 << 20

// Scorer measures a model on episodes.
type Scorer struct {
	model   *Model
	tape    *nn.Tape
	batch   model.Batch
	sums    Errors
	running int
	latents []float32
}

// Scorer returns one that has seen no episode.
func (m *Model) Scorer() *Scorer { return &Scorer{model: m, tape: nn.NewTape()} }

// Add takes one episode, as its unbroken runs of steps.
func (s *Scorer) Add(states *model.States, runs ...[]model.Transition) {
	s.sums.Episodes += min(len(runs), 1)
	for _, run := range runs {
		for part := range slices.Chunk(run, s.model.Span) {
			s.tape.Reset()
			s.tape.SetGrad(false)
			p := s.model.Run(s.tape, &s.batch, states, [][]model.Transition{part}, Training{})
			if s.running += s.sums.add(p); len(s.latents) < mostLatents {
				s.latents = append(s.latents, p.z.Data()...)
			}
		}
	}
}

// Errors gives those of all the episodes so far, or nil if they had no step.
func (s *Scorer) Errors() *Errors {
	e, running := s.sums, s.running
	if e.Steps == 0 {
		return nil
	}
	for _, x := range []*float64{&e.RewardRMSE, &e.RewardRMSEBaseline, &e.EndRMSE, &e.EndRMSEBaseline, &e.LatentRMSE, &e.LatentRMSEBaseline} {
		*x = math.Sqrt(*x / float64(e.Steps))
	}
	e.RewardMAE, e.RewardMAEBaseline = e.RewardMAE/float64(e.Steps), e.RewardMAEBaseline/float64(e.Steps)
	e.MaskWrong, e.MaskWrongBaseline = e.MaskWrong/float64(max(running, 1)), e.MaskWrongBaseline/float64(max(running, 1))
	e.Collapse = collapseOf(s.tape.Const(len(s.latents)/s.model.Latent, s.model.Latent, s.latents))
	return &e
}

// add sums the errors of a pass, and counts its steps that have a next mask.
func (e *Errors) add(p *Pass) (running int) {
	m, square := p.model, func(x float32) float64 { return float64(x) * float64(x) }
	weighted := p.changes.Mul(p.logits.Softmax(nil).Reshape(-1, 1))
	owners := make([]int32, weighted.Rows())
	for i := range owners {
		owners[i] = int32(i / m.Gaussians)
	}
	e.LatentRMSE += float64(weighted.SegmentSum(owners, len(p.steps)).Sub(p.change).Square().RowMean().Sum().Item())
	e.LatentRMSEBaseline += float64(p.change.Square().RowMean().Sum().Item())
	ends := p.end.Sigmoid().Data()
	for i, step := range p.steps {
		var mean Outcome
		if len(m.Means) > 0 {
			mean = m.Means[p.rules[i]]
		}
		ours, theirs := square(p.reward.Data()[i]*m.RewardUnit-step.Reward), square(mean.Reward-step.Reward)
		e.RewardRMSE, e.RewardRMSEBaseline = e.RewardRMSE+ours, e.RewardRMSEBaseline+theirs
		e.RewardMAE, e.RewardMAEBaseline = e.RewardMAE+math.Sqrt(ours), e.RewardMAEBaseline+math.Sqrt(theirs)
		e.EndRMSE += square(ends[i] - indicator(step.Terminal))
		e.EndRMSEBaseline += square(mean.End - indicator(step.Terminal))
		if e.Steps++; step.Terminal || !p.mask.Valid() {
			continue
		}
		running++
		now, next := p.batch.Legal(int(p.now[i])), p.batch.Legal(int(p.next[i]))
		for a, logit := range p.mask.Row(i) {
			truth := next == nil || next[a]
			e.MaskWrong += float64(indicator(logit > 0 != truth))
			e.MaskWrongBaseline += float64(indicator((now == nil || now[a]) != truth))
		}
	}
	return running
}
