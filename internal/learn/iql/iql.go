// Package iql is implicit Q-learning (Kostrikov et al. 2022, "Offline Reinforcement
// Learning with Implicit Q-Learning"), which never asks for the value of an action outside the data.
package iql

import (
	"math"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Algorithm returns IQL and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "iql", Help: "implicit Q-learning: offline, any actions", Build: build,
		Settings: learn.ReplaySettings(
			learn.Float("expectile", 0.7, 0.01, 0.999, "expectile of the logged actions' values that a state is worth; 0.5 is their mean"),
			learn.Float("advantage-scale", 3, 0, 1e4, "β in exp(β·advantage), the weight of a logged action; 0 imitates all alike"),
			learn.Float("max-weight", 100, 1, 1e30, "bound on that weight"),
			learn.CriticsSetting(), learn.ActorRateSetting(), learn.DR3Setting(),
		),
	}
	a.OfflineDefaults()
	return a
}

type agent struct {
	actor, value *model.Network
	targets      []*model.Network
}

// build has one objective, since no loss needs another's step, and two read the same advantages.
func build(l *learn.Learner) (err error) {
	a := &agent{}
	if a.actor, err = l.StochasticActor("iql", model.Gaussian); err != nil {
		return err
	}
	if a.targets, err = l.Ensemble(); err != nil {
		return err
	}
	if a.value, err = l.Network("value", l.Architecture(model.StateValue)); err != nil {
		return err
	}
	terms := []learn.Term{
		learn.TD(l.Critics, func(b *learn.Batch) nn.Var { return b.Next(a.value).Value() }),
		a.valueLoss(l.Float("expectile")),
		a.actorLoss(l.Float("advantage-scale"), l.Float("max-weight")),
	}
	l.Minimize(terms, learn.ParamsOf(l.Critics...)...).Also(a.value.Params).Also(a.actor.Params).At(l.Float("actor-rate"))
	return nil
}

// advantage is min Q̂ᵢ(s, a) − V(s). Gradients reach V alone.
func (a *agent) advantage(b *learn.Batch) nn.Var {
	return b.Fixed(func(b *learn.Batch) nn.Var { return learn.Least(a.targets, b.Taken) }).Sub(b.Now(a.value).Value())
}

// valueLoss is the expectile regression |τ − 1(u < 0)|·u² on the advantage u.
func (a *agent) valueLoss(expectile float32) learn.Term {
	return learn.Term{Name: "value", Loss: func(b *learn.Batch) nn.Var {
		u := a.advantage(b)
		return u.ReLU().Square().Scale(expectile).Add(u.Neg().ReLU().Square().Scale(1 - expectile)).Mean()
	}}
}

// actorLoss is advantage-weighted regression, −exp(β·u)·log π(a | s).
func (a *agent) actorLoss(beta, maxWeight float32) learn.Term {
	limit := float32(math.Log(float64(maxWeight)))
	return learn.Term{Name: "policy", Loss: func(b *learn.Batch) nn.Var {
		// Weights below e⁻³⁰ would make denormal gradients, which are slow and teach nothing.
		weights := a.advantage(b).Detach().Scale(beta).Clamp(-30, limit).Exp()
		return b.LogLikelihood(a.actor).Mul(weights).Mean().Neg()
	}}
}
