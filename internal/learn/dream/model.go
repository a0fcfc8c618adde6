// Package dream has the two stages of training inside a world model (Parker 2021,
// section 3.4): fitting the model to real steps, and training a controller in it.
package dream

import (
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/internal/nn"
)

// ModelName is that of the WorldModel algorithm.
const ModelName = "world-model"

// WorldModel returns the algorithm that fits a world model, and its settings.
func WorldModel() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: ModelName, Help: "an MDN-RNN that predicts the next latent state, reward, end and masks, to train or plan in", Build: buildModel,
		Settings: learn.SequenceSettings(
			learn.Int("gaussians", 8, 1, world.MaxGaussians, "Gaussians in the mixture over the next latent state").Inherited(),
			learn.Int("units", 256, 1, world.MaxMemory, "units of the LSTM, whose output is h").Inherited(),
			learn.Int("latent", 8, 1, world.MaxLatent, "size of the latent state z", learn.For(learn.Images, 32), learn.For(learn.Graphs, 16), learn.For(learn.Counts, 32)).Inherited(),
			learn.Int("sites", 12, 1, world.MaxSites, "most locations of one rule that a dream keeps"),
			learn.Float("guided", 0, 0, 1, "share of the real steps that follow the model's best guess, with noise; the others are random"),
			learn.Bool("collapse-guard", true, "keep the encoder from collapsing: no gradient to the target, a term for z's spread, and a decoder"),
			learn.Float("reward-weight", 2, 0, 1000, "weight of the reward's error", learn.For(learn.Images, 10)),
			learn.Float("latent-noise", 0.02, 0, 10, "deviation of the noise on z, which teaches the model to undo a dream's drift", learn.For(learn.Images, 0.1)),
			learn.Float("dropout", 0, 0, 0.9, "share of the heads' inputs that is dropped in training", learn.For(learn.Graphs, 0.1), learn.For(learn.Counts, 0.1)),
		),
	}
	a.Default("learning-rate", 0.002)
	a.Default("batch-size", 128, learn.For(learn.Graphs, 24))
	a.Default("hidden", "64", learn.For(learn.Images, "128"), learn.For(learn.Counts, "128"))
	a.Default("graph-rounds", 2)
	for name, value := range map[string]any{
		"gamma": 1, "reward-scale": 1, "reward-clip": 0, "unit-rewards": false, "eval-every": 0, "eval-episodes": 1, "keep-best": false,
	} {
		a.Fix(name, value)
	}
	return a
}

// heldOutChecks is the number of points on the curves of the held-out errors.
const heldOutChecks = 20

// fitter is a run's model, and its predictions for the current batch.
type fitter struct {
	*learn.Modeller
	how  world.Training
	pass *world.Pass
}

func buildModel(l *learn.Learner) error {
	guided := l.Float("guided")
	if guided > 0 && l.Spaces.Continuous() {
		return fault.Inputf("--guided chooses among discrete actions, and these are continuous; leave it out")
	}
	modeller, err := l.World(world.Config{
		Latent: l.Int("latent"), Memory: l.Int("units"), Gaussians: l.Int("gaussians"), Sites: l.Int("sites"), Span: l.Int("sequence-steps"),
		RewardUnit: 1, Horizon: 1,
	})
	if err != nil {
		return err
	}
	f := &fitter{Modeller: modeller, how: world.Training{Unguarded: !l.Bool("collapse-guard"), Noise: l.Float("latent-noise"), Dropout: l.Float("dropout")}}
	f.Complete = func(m *world.Model) { complete(m, f.Log) }
	dreamer := f.Model.Dreamer(nil)
	f.Guide = func(b *learn.Batch) (env.Action, bool) {
		if guided == 0 || b.Rand.Float32() >= guided {
			return env.Action{}, false
		}
		return dreamer.Curious(dreamer.See(&b.States, nil), b.Rand).Action, true
	}

	term := func(name string, loss func(*world.Pass) nn.Var, weight float32) learn.Term {
		return learn.Term{Name: name, Loss: func(*learn.Batch) nn.Var { return loss(f.pass).Scale(weight) }}
	}
	terms := []learn.Term{
		// The first term makes the pass that all share.
		{Name: "latent", Loss: func(b *learn.Batch) nn.Var { return f.run(b).LatentLoss() }},
		term("reward", (*world.Pass).RewardLoss, l.Float("reward-weight")),
		term("end", (*world.Pass).EndLoss, endWeight),
	}
	if !l.Spaces.Continuous() {
		terms = append(terms, term("mask", (*world.Pass).MaskLoss, 1))
	}
	if !f.how.Unguarded {
		terms = append(terms, term("grounding", (*world.Pass).GroundingLoss, groundingWeight), term("spread", (*world.Pass).SpreadLoss, 1))
	}
	l.Minimize(terms, l.Actor.Params, f.Model.Params)
	return nil
}

// These losses are small beside the latent state's once they are half learned.
const endWeight, groundingWeight = 4, 4

func (f *fitter) run(b *learn.Batch) *world.Pass {
	m := f.Model
	m.RewardUnit, f.how.Rand = rewardUnit(f.Log), b.Rand
	if (b.Update+1)%max(f.Log.Updates/heldOutChecks, 1) == 0 {
		m.Means = means(m, f.Log)
		report(b, score(m, f.Log))
	}
	f.pass = m.Run(b.Tape, &b.States, f.Log.States, f.Log.Drawn, f.how)
	collapse := f.pass.Collapse()
	b.Report("latent_spread", float32(collapse.Spread))
	b.Report("latent_rank", float32(collapse.Rank))
	return f.pass
}

func report(b *learn.Batch, e *world.Errors) {
	if e == nil {
		return
	}
	b.Report("held_out/reward_rmse", float32(e.RewardRMSE))
	b.Report("held_out/reward_rmse_baseline", float32(e.RewardRMSEBaseline))
	b.Report("held_out/end_rmse", float32(e.EndRMSE))
	b.Report("held_out/mask_wrong", float32(e.MaskWrong))
	b.Report("held_out/latent_rmse", float32(e.LatentRMSE))
}

// learned goes through the steps that are not held out.
func learned(log *learn.Log) func(func(*model.Transition) bool) {
	return func(yield func(*model.Transition) bool) {
		for i := range log.Runs {
			for j := 0; !log.Runs[i].HeldOut && j < len(log.Runs[i].Steps); j++ {
				if !yield(&log.Runs[i].Steps[j]) {
					return
				}
			}
		}
	}
}
