// Package rem is the random ensemble mixture (Kumar 2023, "Reinforcement Learning from
// Static Datasets", equation D.5.1): Q-learning on a new convex mixture of many heads in each batch.
package rem

import (
	"math"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/dqn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Algorithm returns REM and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: "rem", Help: "Q-learning on random mixtures of many heads: off-policy, discrete actions", Build: build,
		Settings: learn.ReplaySettings(append(dqn.Settings(), learn.DR3Setting(), learn.Int("heads", 200, 1, 4096, "last layers that are mixed"))...),
	}
	a.Default("huber", 1)
	a.Default("n-step", 1)
	a.Default("eval-every", 5000)
	return a
}

// ensemble is a network whose last layer is the mean of some heads, so that it acts
// and is saved like any other. Heads are linear: mixing their weights mixes their values.
type ensemble struct {
	net *model.Network
	// weights and biases have a row for each head.
	weights, biases *nn.Param
	// weight and bias are the network's own.
	weight, bias *nn.Param
	params       *nn.Params
}

func build(l *learn.Learner) error {
	if l.Spaces.Continuous() {
		return fault.Inputf("rem needs discrete actions, and these are %v; use cql, iql or sac", &l.Spaces.Action)
	}
	q, err := l.Network("actor", l.Architecture(model.QValues))
	if err != nil {
		return err
	}
	if q.Params.Lookup("head.weight") == nil || len(q.Arch.Tasks) > 1 {
		return fault.Inputf("rem mixes the heads of one task, and the policy of --from has one for each of several; use dqn or cql")
	}
	heads := l.Int("heads")
	online, target := newEnsemble(l, q, heads), newEnsemble(l, l.Target(q), heads)
	target.params.CopyFrom(online.params)
	l.Follow(target.params, online.params)
	l.Critics = []*model.Network{q}
	l.Minimize([]learn.Term{temporalDifference(online, target, l.Float("huber"))}, q.Params, online.params)
	l.AfterStep(func() {
		average(online.weight.Data, online.weights)
		average(online.bias.Data, online.biases)
	})
	return nil
}

// newEnsemble scatters the heads about the network's last layer.
func newEnsemble(l *learn.Learner, net *model.Network, heads int) *ensemble {
	weight := net.Params.Lookup("head.weight")
	e := &ensemble{net: net, params: l.Parameters(), weight: weight, bias: net.Params.Lookup("head.bias")}
	spread := nn.Uniform(float32(1 / math.Sqrt(float64(weight.Rows))))
	e.weights, e.biases = e.params.New("weights", heads, len(weight.Data), spread), e.params.New("biases", heads, weight.Cols, nil)
	center(e.weights, weight.Data)
	center(e.biases, e.bias.Data)
	return e
}

// center shifts the rows of heads so that they have a given mean.
func center(heads *nn.Param, mean []float32) {
	was := make([]float32, len(mean))
	average(was, heads)
	for i := range heads.Data {
		heads.Data[i] += mean[i%heads.Cols] - was[i%heads.Cols]
	}
}

func average(dst []float32, heads *nn.Param) {
	kernel.ColSums(dst, heads.Data, false)
	for i := range dst {
		dst[i] /= float32(heads.Rows)
	}
}

// values is Σ αₖ·Qₖ for each column: the network's own values, and for each rule the mixture's less the mean's.
func (e *ensemble) values(out *learn.Output, states *model.Batch, alpha nn.Var) nn.Var {
	t, rules := alpha.Tape(), e.biases.Cols
	layer := func(heads, mean *nn.Param) nn.Var {
		return alpha.MatMul(t.Use(heads)).Reshape(-1, rules).Sub(t.Use(mean).Detach())
	}
	shift := out.State.MatMul(layer(e.weights, e.weight)).Add(layer(e.biases, e.bias))
	if !e.net.Spaces.Sited() {
		return out.Q().Add(shift)
	}
	places := t.Ints(states.Rows * states.Width)
	for at := range places {
		places[at] = int32(at/states.Width*rules + states.Action(at/states.Width, int32(at%states.Width)).Index)
	}
	return out.Q().Add(shift.Reshape(-1, 1).Gather(places).Reshape(states.Rows, -1))
}

func temporalDifference(online, target *ensemble, huber float32) learn.Term {
	return learn.Term{Name: "td", Loss: func(b *learn.Batch) nn.Var {
		alpha := b.Tape.Zeros(1, online.biases.Rows)
		for data, k := alpha.Data(), 0; k < len(data); k++ {
			data[k] = 1 - b.Rand.Float32()
		}
		alpha = alpha.Div(alpha.Sum())
		backup := b.Backup(func(b *learn.Batch) nn.Var {
			return target.values(b.Next(target.net), &b.NextStates, alpha).RowMax(b.NextStates.Mask)
		})
		taken := online.values(b.Now(online.net), &b.States, alpha).Pick(b.Columns)
		b.Report("q", taken.Detach().Mean().Item())
		return dqn.Loss(taken.Sub(backup), huber)
	}}
}
