package learn

import (
	"fmt"
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// CriticsSetting is the size of an Ensemble.
func CriticsSetting() Setting {
	return Int("critics", 2, 1, 64, "Q-networks in the ensemble").Inherited()
}

// Ensemble makes the Critics "q1", "q2" and so on for either kind of action, and returns their targets.
func (l *Learner) Ensemble() (targets []*model.Network, err error) {
	head := model.QValues
	if l.Spaces.Continuous() {
		head = model.ActionValue
	}
	for i := range l.Int("critics") {
		critic, err := l.Network(fmt.Sprintf("q%d", i+1), l.Architecture(head))
		if err != nil {
			return nil, err
		}
		l.Critics, targets = append(l.Critics, critic), append(targets, l.Target(critic))
	}
	return targets, nil
}

// StochasticActor makes an actor of probabilities, or one of continuous actions with the given head.
func (l *Learner) StochasticActor(algorithm string, continuous model.Head) (*model.Network, error) {
	head := model.Categorical
	if l.Spaces.Continuous() {
		head = continuous
	}
	if head == model.Squashed && !l.Spaces.Bounded() {
		return nil, fault.Inputf("%s needs both bounds of every element of a continuous action; give the space bounds, or use ppo or iql", algorithm)
	}
	return l.Network("actor", l.Architecture(head))
}

// ParamsOf lists the parameters of some networks.
func ParamsOf(nets ...*model.Network) (params []*nn.Params) {
	for _, net := range nets {
		params = append(params, net.Params)
	}
	return params
}

// Taken is a critic's value of the batch's actions. Terms share one forward pass.
func (b *Batch) Taken(critic *model.Network) nn.Var {
	o := b.Now(critic)
	switch {
	case o.taken.Valid():
	case critic.Arch.Head == model.ActionValue:
		o.taken, o.takenFeatures = o.ActionValue(b.Const(b.Actions))
	default:
		o.taken, o.takenFeatures = o.Q().Pick(b.Columns), o.State
	}
	return o.taken
}

// LogLikelihood is the log-probability, or the log-density, that a policy gives the batch's actions.
func (b *Batch) LogLikelihood(actor *model.Network) nn.Var {
	if actor.Spaces.Continuous() {
		return b.Now(actor).Gaussian().LogProb(b.Const(b.Actions))
	}
	return b.Now(actor).LogProbs().Pick(b.Columns)
}

// Values has a row for each state: the values of all its columns, or with
// continuous actions those of its consecutive rows of actions.
func (o *Output) Values(actions nn.Var) nn.Var {
	if !actions.Valid() {
		return o.Q()
	}
	q, _ := o.ActionValue(actions)
	return q.Reshape(o.State.Rows(), -1)
}

// Repeated is a policy's distribution of continuous actions, with k consecutive rows for each state.
func (o *Output) Repeated(k int) model.Normal {
	g := o.Gaussian()
	if k > 1 {
		if g.LogStd.Rows() == g.Mean.Rows() {
			g.LogStd = g.LogStd.RepeatRows(k)
		}
		g.Mean = g.Mean.RepeatRows(k)
	}
	return g
}

// Draw samples k continuous actions for each state, in consecutive rows.
func (o *Output) Draw(k int, rng *rand.Rand) (actions, logProbs nn.Var) {
	return o.Repeated(k).Sample(rng)
}

// Least is the smallest of the values that some networks give.
func Least(nets []*model.Network, value func(*model.Network) nn.Var) nn.Var {
	least := value(nets[0])
	for _, net := range nets[1:] {
		least = least.Min(value(net))
	}
	return least
}

// TD is the temporal-difference error ½(Q(s, a) − r − γ·V(s′))², summed over the critics.
func TD(critics []*model.Network, nextValue func(*Batch) nn.Var) Term {
	return Term{Name: "td", Loss: func(b *Batch) nn.Var {
		target := b.Backup(nextValue)
		b.Report("q", b.Taken(critics[0]).Detach().Mean().Item())
		sum := b.Taken(critics[0]).Sub(target).Square()
		for _, critic := range critics[1:] {
			sum = sum.Add(b.Taken(critic).Sub(target).Square())
		}
		return sum.Mean().Scale(0.5)
	}}
}
