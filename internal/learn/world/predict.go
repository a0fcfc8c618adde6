package world

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// seen is a batch of real states as the encoder gives it.
type seen struct {
	batch    *model.Batch
	z, nodes nn.Var
}

func (m *Model) see(t *nn.Tape, b *model.Batch) seen {
	f := m.Encoder.Encode(t, b)
	return seen{b, m.latent.Forward(f.State), f.Nodes()}
}

// keep is the dropout of a model that is not in training.
func keep(x nn.Var) nn.Var { return x }

// embed gives a row for each discrete move, and the gain of each node of their sites, if they have any.
func (m *Model) embed(s seen, choices []model.Choice, drop func(nn.Var) nn.Var) (moves, gains nn.Var, in members) {
	t := s.z.Tape()
	rules, places := t.Ints(len(choices)), t.Zeros(len(choices), model.PlaceFeatures)
	for i, c := range choices {
		rules[i] = int32(c.Action.Index)
		copy(places.Row(i), c.Place)
	}
	moves = t.Use(m.actions.rules).Gather(rules)
	if m.actions.place != nil {
		moves = moves.Add(m.actions.place.Forward(places))
	}
	if in = membersOf(choices); len(in.nodes) > 0 {
		var nodes nn.Var
		nodes, gains = m.gains.forward(s, in, drop)
		mean := m.actions.nodes.Forward(nodes).SegmentMean(in.sites, len(choices))
		moves = moves.Add(mean)
	}
	return moves, gains, in
}

// rewards predicts what moves earn, in reward units, given a row of contextOf for
// each. Where a move has nodes it is their gains, which the context changes by up to a half.
func (m *Model) rewards(context, moves, gains nn.Var, hasNodes []bool) nn.Var {
	out := m.reward.Forward(m.rewardHidden.Forward(context.Add(moves).ReLU()))
	if !slices.Contains(hasNodes, true) {
		return out
	}
	return gains.Mul(out.Tanh().Scale(0.5).Shift(1)).Where(hasNodes, out)
}

func (m *Model) contextOf(z, h nn.Var) nn.Var { return m.context.Forward(z.Tape().Concat(z, h)) }

// standing is what is known of a discrete action before the next mask is predicted.
type standing int32

const (
	masked standing = iota
	// spent is the action just taken, or a rule all of whose sites have been changed.
	spent
	open
	standings
)

// forecast is what follows each of some moves.
type forecast struct {
	// logits has a column for each Gaussian. changes and deviations have a row for each move and Gaussian.
	logits, changes, deviations nn.Var
	// end and mask are logits.
	end, mask nn.Var
}

// leastDeviation keeps the likelihood of a deterministic environment finite. An element of z has a deviation near 1.
const leastDeviation = 0.01

// foresee takes the LSTM's input and output, and for discrete actions the standing of each in every row.
func (m *Model) foresee(x, h nn.Var, before []standing) (f forecast) {
	t, k := x.Tape(), m.Gaussians
	y := m.trunk.Forward(t.Concat(x, h))
	out := m.mixture.Forward(y)
	f.logits, f.end = out.SliceCols(0, k), m.end.Forward(y)
	f.changes = out.SliceCols(k, k+k*m.Latent).Reshape(-1, m.Latent)
	f.deviations = out.SliceCols(k+k*m.Latent, out.Cols()).Reshape(-1, m.Latent).Shift(-1).Softplus().Shift(leastDeviation)
	if m.mask == nil {
		return f
	}
	// Masks mostly stay as they are, so the network learns only the exceptions.
	n := m.spaces().Action.N
	priors, cells := t.Zeros(x.Rows(), n), t.Ints(len(before))
	for i, s := range before {
		priors.Data()[i], cells[i] = [standings]float32{masked: -6, spent: 1, open: 4}[s], int32(i%n)*int32(standings)+int32(s)
	}
	f.mask = m.mask.Forward(y).Add(t.Use(m.persistence).Gather(cells).Reshape(-1, n).Scale(4)).Add(priors)
	return f
}
