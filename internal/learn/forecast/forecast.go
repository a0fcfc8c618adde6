// Package forecast learns the distribution of each move's immediate reward, from all that a
// search tried in a state at once. A search keeps a gain and throws a loss away, so a trial is
// worth the mean of the gains alone, while a move that is made untried is worth the mean of all.
package forecast

import (
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Name is the algorithm's, by which a search knows how to read the policy.
const Name = "forecast"

// Algorithm returns the learner and its settings.
func Algorithm() *learn.Algorithm {
	a := &learn.Algorithm{
		Name: Name, Help: "forecasts what each move saves at once, to steer a search: offline, discrete actions",
		Imitates: true, ReadsTries: true, Build: build,
		Settings: learn.ImitationSettings(
			learn.Float("weight-decay", 1e-4, 0, 1e30, "weight of the penalty that pulls each forecast to its move's usual one"),
			learn.Bool("blind", false, "read no observation, so that the policy is a fixed list of the moves that help most"),
		),
	}
	a.Default("learning-rate", 0.004)
	a.Default("batch-size", 128, learn.For(learn.Graphs, 16))
	a.Default("hidden", "64", learn.For(learn.Graphs, "16"))
	a.Default("graph-rounds", 1)
	a.Default("graph-width", 48)
	return a
}

// gateDeviation spreads the embeddings of the rules. All rules share the last layer at a site, and
// can differ only by the units that their embeddings switch on, which small ones would take long to do.
const gateDeviation = 1.5

func build(l *learn.Learner) error {
	if l.Spaces.Continuous() {
		return fault.Inputf("forecast needs discrete actions, and these are %v; use cql or iql", &l.Spaces.Action)
	}
	if len(l.Tries()) == 0 {
		return fault.Inputf("the data have no step with a known reward, so there is nothing to forecast; bc needs no rewards")
	}
	arch := l.Architecture(model.Distributional)
	arch.Atoms, arch.VMin, arch.VMax, arch.EdgeStates, arch.TextBuckets = atoms, -reach, reach, false, 0
	net, err := l.Network("actor", arch)
	if err != nil {
		return err
	}
	if net.Arch.Atoms != atoms || net.Arch.VMin != -reach || net.Arch.VMax != reach {
		return fault.Inputf("the policy to start from has a distribution of returns, not forecasts; leave out --from")
	}
	data := weigh(l.Tries(), l.Spaces.Action.N, !l.Pretrained())
	if l.Bool("blind") {
		clear(net.Params.Data())
		data.setUsual(net)
		l.Minimize([]learn.Term{data.crossEntropy(net)}, l.Parameters()) // the counts are the optimum already
		return nil
	}
	if !l.Continues() {
		begin(net)
		data.setUsual(net)
	}
	l.Minimize([]learn.Term{data.crossEntropy(net), decay(net, l.Float("weight-decay"))}, net.Params)
	return nil
}

// begin makes a new network start from no opinion. A feature that never varies in
// the data then keeps no weight, and cannot upset a forecast when it does vary.
func begin(net *model.Network) {
	for _, p := range net.Params.All() {
		switch p.Name {
		case "graph.nodes.features.weight", "graph.globals.weight":
			clear(p.Data)
		case "graph.globals.bias":
			for i := range p.Data {
				p.Data[i] = 0.1 // so that ReLU passes a gradient
			}
		case "sites.rules.weight":
			for i := range p.Data {
				p.Data[i] *= gateDeviation / 0.5
			}
		}
	}
}

// decay is half the sum of the squared weights. It spares the biases, which hold the usual forecasts, and the embeddings.
func decay(net *model.Network, weight float32) learn.Term {
	return learn.Term{Name: "decay", Loss: func(b *learn.Batch) nn.Var {
		sum := b.Tape.Scalar(0)
		for _, p := range net.Params.All() {
			if p.Rows > 1 && p.Name != "sites.rules.weight" {
				sum = sum.Add(b.Tape.Use(p).Square().Sum())
			}
		}
		return sum.Scale(weight / 2)
	}}
}
