package world

import (
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Training says how a Pass differs from plain prediction.
type Training struct {
	// Unguarded lets the prediction's gradient reach its own target, the next latent state.
	Unguarded bool
	// Noise is the deviation of what is added to z, so that the model learns to undo a dream's drift.
	Noise, Dropout float32
	Rand           *rand.Rand
}

// predictiveShare is how much of the prediction's gradient reaches a guarded encoder.
const predictiveShare = 0.1

// Pass is a model's predictions for sequences of real steps, with a row for each
// step. Each sequence starts with an empty memory, as a dream does.
type Pass struct {
	model *Model
	seen
	forecast
	steps []model.Transition
	// now and next are the steps' rows in the batch of states.
	now, next []int32
	rules     []int
	// change is what truly happened to z, and reward is predicted, in reward units.
	change, reward nn.Var
}

// Run predicts sequences of steps between states. It gathers those in b.
func (m *Model) Run(t *nn.Tape, b *model.Batch, states *model.States, sequences [][]model.Transition, how Training) *Pass {
	p := &Pass{model: m}
	var slots []int32
	for _, sequence := range sequences {
		slots = append(slots, sequence[0].Slot)
		for _, step := range sequence {
			p.steps, p.now, p.next = append(p.steps, step), append(p.now, int32(len(slots)-1)), append(p.next, int32(len(slots)))
			slots = append(slots, step.Next)
		}
	}
	b.Gather(states, slots, m.Scalers)
	p.seen = m.see(t, b)

	z := p.z.Gather(p.now)
	if how.Noise > 0 {
		z = z.Add(how.random(z, func() float32 { return how.Noise * float32(how.Rand.NormFloat64()) }))
	}
	p.change = p.z.Gather(p.next).Sub(z)
	input := z
	if !how.Unguarded {
		p.change, input = p.change.Detach(), z.Scale(predictiveShare).Add(z.Detach().Scale(1-predictiveShare))
	}
	moves, gains, hasNodes, before := p.taken(how.drop)
	x := m.input.Forward(t.Concat(input, moves))
	earlier, h := m.remember(x, sequences)
	p.reward = m.rewards(how.drop(m.contextOf(z, earlier)), moves, gains, hasNodes)
	p.forecast = m.foresee(x, how.drop(h), before)
	return p
}

func (how Training) random(like nn.Var, draw func() float32) nn.Var {
	x := like.Tape().Zeros(like.Rows(), like.Cols())
	for data, i := x.Data(), 0; i < len(data); i++ {
		data[i] = draw()
	}
	return x
}

func (how Training) drop(x nn.Var) nn.Var {
	if how.Dropout == 0 {
		return x
	}
	return x.Mul(how.random(x, func() float32 {
		if how.Rand.Float32() < how.Dropout {
			return 0
		}
		return 1 / (1 - how.Dropout)
	}))
}

// remember runs the LSTM over the steps of sequences of any lengths, and gives its state before and after each.
func (m *Model) remember(x nn.Var, sequences [][]model.Transition) (before, after nn.Var) {
	t, count := x.Tape(), len(sequences)
	longest := len(slices.MaxFunc(sequences, func(a, b []model.Transition) int { return len(a) - len(b) }))
	padded, places, step := t.Ints(longest*count), t.Ints(x.Rows()), 0
	for i, sequence := range sequences {
		for at := range sequence {
			padded[at*count+i], places[step] = int32(step), int32(at*count+i)
			step++
		}
	}
	out, _ := m.lstm.Forward(x.Gather(padded), count, nn.State{})
	return t.Stack(t.Zeros(count, m.Memory), out).Gather(places), out.Gather(places)
}

// taken embeds the steps' actions.
func (p *Pass) taken(drop func(nn.Var) nn.Var) (moves, gains nn.Var, hasNodes []bool, before []standing) {
	m, t, sp := p.model, p.z.Tape(), p.model.spaces()
	p.rules = make([]int, len(p.steps))
	if sp.Continuous() {
		floats := t.Zeros(len(p.steps), sp.ActionSize())
		for i, step := range p.steps {
			copy(floats.Row(i), step.Floats)
		}
		return m.actions.floats.Forward(floats), gains, nil, nil
	}
	var offered [][]model.Choice
	if sp.Sited() {
		offered = p.batch.Choices()
	}
	choices := make([]model.Choice, len(p.steps))
	before = make([]standing, len(p.steps)*sp.Action.N)
	for i, step := range p.steps {
		own := before[i*sp.Action.N:][:sp.Action.N]
		if sp.Sited() {
			choices[i] = offered[p.now[i]][step.Column]
			siteStandings(own, offered[p.now[i]], choices[i])
		} else {
			choices[i].Action = env.Action{Index: int(step.Column)}
			for a, legal := 0, p.batch.Legal(int(p.now[i])); a < len(own); a++ {
				if legal == nil || legal[a] {
					own[a] = open
				}
			}
			own[step.Column] = spent
		}
		p.rules[i], hasNodes = choices[i].Action.Index, append(hasNodes, len(choices[i].Nodes) > 0)
	}
	moves, gains, in := m.embed(p.seen, choices, drop)
	if gains.Valid() {
		gains = gains.SegmentSum(in.sites, len(choices))
	}
	return moves, gains, hasNodes, before
}

// siteStandings is for real states what Dreamer.follow is for imagined ones.
func siteStandings(dst []standing, offered []model.Choice, taken model.Choice) {
	touched := touching(nil, taken.Nodes)
	for _, c := range offered {
		rule := c.Action.Index
		if dst[rule] == open {
			continue
		}
		same := rule == taken.Action.Index && c.Action.Location == taken.Action.Location
		if dst[rule] = spent; !same && touched.spares(c.Nodes) {
			dst[rule] = open
		}
	}
}

// nodeSet has a bit for each node that imagined moves have changed.
type nodeSet []uint64

func (s nodeSet) has(node int32) bool { return int(node/64) < len(s) && s[node/64]>>(node%64)&1 != 0 }

// spares reports whether a site has a node outside the set, or none at all.
func (s nodeSet) spares(nodes []int32) bool {
	return len(nodes) == 0 || slices.ContainsFunc(nodes, func(node int32) bool { return !s.has(node) })
}

// touching returns a new set with more nodes.
func touching(s nodeSet, nodes []int32) nodeSet {
	s = slices.Clone(s)
	for _, node := range nodes {
		for int(node/64) >= len(s) {
			s = append(s, 0)
		}
		s[node/64] |= 1 << (node % 64)
	}
	return s
}
