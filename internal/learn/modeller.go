package learn

import (
	"maps"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Modeller is the part of a Learner that fits a world model. Its batches are the Log's Drawn.
type Modeller struct {
	Model *world.Model
	Log   *Log
	// Guide may choose the action in the one state of a batch. Otherwise it is uniform.
	Guide func(*Batch) (_ env.Action, chosen bool)
	// Complete adds what the Log gives to a copy of the model that is about to be saved.
	Complete func(*world.Model)
}

// World makes a world model, whose encoder is the Actor, or copies the one that the run starts from.
func (l *Learner) World(config world.Config) (*Modeller, error) {
	encoder, err := l.Network("actor", l.Architecture(model.StateValue))
	if err != nil {
		return nil, err
	}
	w := &Modeller{Log: &Log{}}
	if l.from != nil && l.from.World != nil {
		w.Model = l.from.World.Copy(encoder, nil)
		w.Model.Sites, w.Model.Span = config.Sites, config.Span
	} else if w.Model, err = world.New(encoder, config, l.rng); err != nil {
		return nil, fault.Inputf("%w", err)
	}
	l.params, l.modeller = append(l.params, w.Model.Params), w
	// Decoupled from the gradient, as in AdamW (Loshchilov and Hutter 2019).
	decay := l.Float("weight-decay") * l.Float("learning-rate")
	l.AfterStep(func() {
		for _, params := range []*nn.Params{encoder.Params, w.Model.Params} {
			for i, data, factor := 0, params.Data(), max(1-decay*l.decay, 0); i < len(data); i++ {
				data[i] *= factor
			}
		}
	})
	return w, nil
}

// wander is explore for a run that fits a world model.
func (r *run) wander(slots []int32, calls []call) {
	m, b := r.memory, r.batch
	for i, slot := range slots {
		if r.spaces.Continuous() {
			calls[i].action = r.spaces.Action.Sample(r.rng, env.Mask{})
			m.scalers.Action.FromEnv(m.action(slot), calls[i].action.Floats)
			continue
		}
		b.States.Gather(m.states, slots[i:i+1], m.scalers)
		action, chosen := r.learner.modeller.Guide(b)
		if !chosen {
			action = b.States.Action(0, model.RandomColumn(&b.States, 0, r.rng))
		}
		m.steps[slot].Column, calls[i].action = b.States.Column(0, action), action
	}
}

// addWorld gives a snapshot the world model that the run fits, or that it trains in.
func (r *run) addWorld(p *policy.Policy) {
	p.Dreamt = r.config.Dreamt
	if fixed := r.config.Algorithm.fixed; fixed != nil {
		p.Settings = maps.Clone(p.Settings)
		maps.DeleteFunc(p.Settings, func(name, _ string) bool { return fixed[name] != "" })
	}
	if feed, fits := r.feed.(*sequences); fits {
		feed.scan()
		p.World = r.learner.modeller.Model.Copy(p.Actor, p.Scalers)
		r.learner.modeller.Complete(p.World)
	}
}
