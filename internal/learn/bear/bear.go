// Package bear is bootstrapping error accumulation reduction (Kumar 2023, "Reinforcement
// Learning from Static Datasets", section 4.4 and appendix B.4): Q-learning whose
// policy and backups keep to the support of the policy that wrote the log.
package bear

import (
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/bc"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/sac"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns BEAR and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "bear", Help: "Q-learning within the support of the data: offline, discrete or bounded continuous actions", Build: build,
		Settings: learn.ReplaySettings(
			learn.Word("kernel", []string{"laplacian", "gaussian"}, "the MMD's kernel: laplacian is exp(-|x-y|/σ), gaussian exp(-|x-y|²/2σ²)").Only(learn.Continuous),
			learn.Float("bandwidth", 20, 1e-3, 1e6, "σ of the laplacian kernel, and σ² of the gaussian one").Only(learn.Continuous),
			learn.Int("mmd-samples", 4, 1, 64, "actions that the MMD draws from the policy, and as many from the behaviour model").Only(learn.Continuous),
			learn.Float("mmd-limit", 0.05, 0, 2, "the MMD that the Lagrange multiplier holds the policy to").Only(learn.Continuous),
			learn.MultiplierRateSetting().Only(learn.Continuous),
			learn.Int("imitation-steps", 1000, 0, 1<<30, "first gradient steps, in which a continuous policy lowers the MMD alone").Only(learn.Continuous),
			learn.Float("min-share", 0.75, 0, 1, "λ: weight of the ensemble's least value in a backup, beside its greatest"),
			learn.Word("improve", []string{"min", "mean"}, "the value of the ensemble that the policy raises: min or mean"),
			learn.Float("support", 0.3, 1e-9, 1, "a discrete action is in the support if its logged probability is at least this share of the likeliest's").Only(learn.Discrete),
			learn.Int("candidates", 10, 0, 1024, "continuous actions that the trained policy draws, to take the one its critics value most; 0 takes its likeliest",
				learn.For(learn.Images, 0), learn.For(learn.Graphs, 0)).Only(learn.Continuous),
			sac.BackupSamplesSetting(), learn.CriticsSetting(), learn.ActorRateSetting(), learn.DR3Setting(),
		),
	}
	a.OfflineDefaults()
	a.Default("actor-rate", 3e-4)
	return a
}

// agent holds what the losses of both kinds of action share.
type agent struct {
	actor, behaviour *model.Network
	critics, targets []*model.Network
	minShare         float32
	mean             bool
}

func build(l *learn.Learner) (err error) {
	a := &agent{minShare: l.Float("min-share"), mean: l.Word("improve") == "mean"}
	if a.actor, err = l.StochasticActor("bear", model.Squashed); err != nil {
		return err
	}
	if a.behaviour, err = l.Network("behaviour", l.Architecture(a.actor.Arch.Head)); err != nil {
		return err
	}
	if a.targets, err = l.Ensemble(); err != nil {
		return err
	}
	if a.critics = l.Critics; l.Spaces.Continuous() {
		a.buildContinuous(l)
	} else {
		a.buildDiscrete(l)
	}
	return nil
}

// imitation fits the behaviour model.
func (a *agent) imitation() learn.Term { return bc.Imitation("behaviour", a.behaviour) }

// backedUp is λ·min Q̂ⱼ + (1 − λ)·max Q̂ⱼ in the next states (algorithm 3, line 7), for each action.
func (a *agent) backedUp(b *learn.Batch, actions nn.Var) nn.Var {
	least := b.Next(a.targets[0]).Values(actions)
	most := least
	for _, target := range a.targets[1:] {
		q := b.Next(target).Values(actions)
		least, most = least.Min(q), most.Max(q)
	}
	return least.Scale(a.minShare).Add(most.Scale(1 - a.minShare))
}

// judged is the value of each action that the policy raises.
func (a *agent) judged(b *learn.Batch, actions nn.Var) nn.Var {
	value := func(critic *model.Network) nn.Var { return b.Now(critic).Values(actions) }
	if !a.mean {
		return learn.Least(a.critics, value)
	}
	sum := value(a.critics[0])
	for _, critic := range a.critics[1:] {
		sum = sum.Add(value(critic))
	}
	return sum.Scale(1 / float32(len(a.critics)))
}
