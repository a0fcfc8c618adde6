package world

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// State is a real or an imagined state. It never changes, so any number of futures may branch from it.
type State struct {
	// Moves are the legal ones, by rule. With continuous actions there are none.
	Moves []Move
	// Reward is that of the step that led here, and End the chance that it ended the episode.
	Reward, End float32
	Ended       bool

	// vector is z and then h.
	vector, cell []float32
	// age counts the steps in the memory.
	age     int
	touched nodeSet
}

// Move is a legal action and what the model expects it to earn.
type Move struct {
	// Action has the location that it had in the real state from which the dream began.
	Action env.Action
	Reward float32

	*site
}

// site is a move as it was in a real state. A latent vector cannot tell sites apart,
// but a site survives edits elsewhere, so a dream carries these along.
type site struct {
	rule      int
	embedding []float32
	// gains and shares have an element for each of nodes.
	nodes         []int32
	gains, shares []float32
}

// left sums the gains and the shares of a site's nodes that are still as they were.
func (s *site) left(touched nodeSet) (gain, share float32, nodes int) {
	for i, node := range s.nodes {
		if !touched.has(node) {
			gain, share, nodes = gain+s.gains[i], share+s.shares[i], nodes+1
		}
	}
	return gain, share, nodes
}

// Dreamer encodes real states and imagines those that follow. It is for one goroutine at a time.
type Dreamer struct {
	model *Model
	tape  *nn.Tape
	// indices gives the Action.Index of each of the model's actions, and -1 for one that is not to be offered.
	indices []int
	// plain has the move of each action, in a discrete space without sites.
	plain []Move
}

// Dreamer makes one whose Moves have these indices in place of the model's own, unless that is nil.
func (m *Model) Dreamer(indices []int) *Dreamer {
	d, sp := &Dreamer{model: m, tape: nn.NewTape(), indices: indices}, m.spaces()
	for rule := 0; !sp.Continuous() && !sp.Sited() && rule < sp.Action.N; rule++ {
		embedding := m.actions.rules.Data[rule*moveWidth:][:moveWidth]
		d.plain = append(d.plain, Move{Action: env.Action{Index: d.index(rule)}, site: &site{rule: rule, embedding: embedding}})
	}
	return d
}

func (d *Dreamer) index(rule int) int {
	if d.indices == nil {
		return rule
	}
	return d.indices[rule]
}

func (d *Dreamer) reset() *nn.Tape {
	d.tape.Reset()
	d.tape.SetGrad(false)
	return d.tape
}

// See encodes the one real state of a batch. Its memory is that of an imagined state, or empty if that is nil.
func (d *Dreamer) See(b *model.Batch, memory *State) *State {
	m := d.model
	seen := m.see(d.reset(), b)
	s := &State{vector: make([]float32, m.Latent+m.Memory), cell: make([]float32, m.Memory)}
	if memory != nil {
		copy(s.vector, memory.vector)
		copy(s.cell, memory.cell)
		s.age = memory.age
	}
	copy(s.vector, seen.z.Data())
	if m.spaces().Sited() {
		s.Moves = d.sites(seen)
	}
	for _, move := range d.plain {
		if legal := b.Legal(0); move.Action.Index >= 0 && (legal == nil || legal[move.rule]) {
			s.Moves = append(s.Moves, move)
		}
	}
	d.appraise([]*State{s})
	return s
}

// sites keeps those of each rule that promise most.
func (d *Dreamer) sites(s seen) (kept []Move) {
	m := d.model
	// In a graph, the locations of an action that acts on no node are all alike.
	choices := slices.DeleteFunc(s.batch.Choices()[0], func(c model.Choice) bool {
		return d.index(c.Action.Index) < 0 || m.gains != nil && len(c.Nodes) == 0 && c.Action.Location > 0
	})
	if len(choices) == 0 {
		return nil
	}
	embeddings, gains, _ := m.embed(s, choices, keep)
	moves, at := make([]Move, len(choices)), 0
	for i, c := range choices {
		own := &site{rule: c.Action.Index, embedding: slices.Clone(embeddings.Row(i)), nodes: slices.Clone(c.Nodes)}
		for _, node := range c.Nodes {
			own.gains, own.shares = append(own.gains, gains.Data()[at]), append(own.shares, m.gains.costShare(s.batch, node))
			at++
		}
		gain, _, _ := own.left(nil)
		moves[i] = Move{env.Action{Index: d.index(own.rule), Location: c.Action.Location}, gain, own}
	}
	slices.SortStableFunc(moves, func(a, b Move) int { return cmp.Or(a.rule-b.rule, cmp.Compare(b.Reward, a.Reward)) })
	for i, move := range moves {
		if i < m.Sites || moves[i-m.Sites].rule != move.rule {
			kept = append(kept, move)
		}
	}
	return kept
}

// appraise predicts the reward of every move of states that are being made.
func (d *Dreamer) appraise(states []*State) {
	m, t, count := d.model, d.tape, 0
	for _, s := range states {
		count += len(s.Moves)
	}
	if count == 0 {
		return
	}
	vectors, embeddings, gains := t.Zeros(len(states), m.Latent+m.Memory), t.Zeros(count, moveWidth), t.Zeros(count, 1)
	owners, hasNodes, at := t.Ints(count), t.Bools(count), 0
	for i, s := range states {
		copy(vectors.Row(i), s.vector)
		for _, move := range s.Moves {
			copy(embeddings.Row(at), move.embedding)
			gains.Data()[at], _, _ = move.left(s.touched)
			owners[at], hasNodes[at] = int32(i), len(move.nodes) > 0
			at++
		}
	}
	rewards := m.rewards(m.context.Forward(vectors).Gather(owners), embeddings, gains, hasNodes).Data()
	for _, s := range states {
		for i := range s.Moves {
			s.Moves[i].Reward, rewards = rewards[0]*m.RewardUnit, rewards[1:]
		}
	}
}

// Steer makes the move of a continuous action in a state.
func (d *Dreamer) Steer(s *State, floats []float32) Move {
	unit := d.reset().Zeros(1, len(floats))
	d.model.Scalers.Action.FromEnv(unit.Data(), floats)
	with := *s
	with.Moves = []Move{{site: &site{embedding: slices.Clone(d.model.actions.floats.Forward(unit).Data())}}}
	d.appraise([]*State{&with})
	return with.Moves[0]
}

// Curious draws one of a state's Moves, which it must have. It likes those that are
// predicted to gain, and those with a large share of the cost, where a mistake matters most.
func (d *Dreamer) Curious(s *State, rng *rand.Rand) (best Move) {
	most := float32(math.Inf(-1))
	for _, move := range s.Moves {
		doubt := float32(1)
		if _, share, _ := move.left(nil); d.model.gains != nil {
			doubt = 0.1 + shareScale*share
		}
		if score := move.Reward/d.model.RewardUnit + doubt*float32(rng.NormFloat64()); best.site == nil || score > most {
			best, most = move, score
		}
	}
	return best
}
