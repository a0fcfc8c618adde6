package world

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// latentBound stops a dream that has left all that the model knows from overflowing.
const latentBound = 8

// Step imagines, for each state, the one that follows Moves[moves[i]]. The temperature
// divides the logits of the mixture and multiplies its variances (Ha and Schmidhuber
// 2018). At 0 the likeliest outcome is taken, and rng may be nil.
func (d *Dreamer) Step(states []*State, moves []int, temperature float32, rng *rand.Rand) []*State {
	taken := make([]Move, len(states))
	for i, s := range states {
		taken[i] = s.Moves[moves[i]]
	}
	return d.Take(states, taken, temperature, rng)
}

// Take is Step, given the moves themselves.
func (d *Dreamer) Take(states []*State, taken []Move, temperature float32, rng *rand.Rand) []*State {
	if len(states) == 0 {
		return nil
	}
	m, t, n := d.model, d.reset(), d.model.spaces().Action.N
	inputs := t.Zeros(len(states), m.Latent+moveWidth)
	memory := nn.State{H: t.Zeros(len(states), m.Memory), C: t.Zeros(len(states), m.Memory)}
	next, before := make([]*State, len(states)), make([]standing, len(states)*n)
	for i, s := range states {
		copy(inputs.Row(i), s.vector[:m.Latent])
		copy(inputs.Row(i)[m.Latent:], taken[i].embedding)
		copy(memory.H.Row(i), s.vector[m.Latent:])
		copy(memory.C.Row(i), s.cell)
		next[i] = d.follow(s, taken[i], before[i*n:][:n])
	}
	x := m.input.Forward(inputs)
	memory = m.lstm.Step(x, memory)
	f := m.foresee(x, memory.H, before)

	components := f.logits.ArgMax(nil)
	if temperature > 0 {
		model.SampleColumns(components, f.logits.Scale(1/max(temperature, 1e-6)).LogSoftmax(nil), nil, rng)
	}
	ends, heat := f.end.Sigmoid().Data(), float32(math.Sqrt(float64(temperature)))
	for i, s := range next {
		s.vector, s.cell = slices.Concat(states[i].vector[:m.Latent], memory.H.Row(i)), slices.Clone(memory.C.Row(i))
		if s.age = (states[i].age + 1) % m.Span; s.age == 0 {
			clear(s.vector[m.Latent:])
			clear(s.cell)
		}
		component := i*m.Gaussians + int(components[i])
		for j, change := range f.changes.Row(component) {
			if temperature > 0 {
				change += heat * f.deviations.Row(component)[j] * float32(rng.NormFloat64())
			}
			s.vector[j] = min(max(s.vector[j]+change, -latentBound), latentBound)
		}
		if s.End, s.Ended = ends[i], ends[i] > 0.5; temperature > 0 {
			s.Ended = rng.Float32() < s.End
		}
		if f.mask.Valid() {
			logits := f.mask.Row(i)
			s.Moves = slices.DeleteFunc(s.Moves, func(move Move) bool { return !(logits[move.rule] > 0) || move.Action.Index < 0 })
			s.Ended = s.Ended || len(s.Moves) == 0
		}
	}
	d.appraise(next)
	return next
}

// follow starts the state after a move, with all the moves that the mask may yet allow, and writes each action's standing.
func (d *Dreamer) follow(s *State, taken Move, standings []standing) *State {
	next := &State{Reward: taken.Reward, touched: touching(s.touched, taken.nodes), Moves: make([]Move, 0, max(len(s.Moves), len(d.plain)))}
	for _, move := range s.Moves {
		standings[move.rule] = max(standings[move.rule], spent)
		if !same(move, taken) && next.touched.spares(move.nodes) {
			standings[move.rule], next.Moves = open, append(next.Moves, move)
		}
	}
	if d.plain != nil {
		next.Moves = append(next.Moves[:0], d.plain...)
	}
	return next
}

// same holds across Dreamers, which share the states in which dreams begin.
func same(a, b Move) bool { return a.rule == b.rule && a.Action.Location == b.Action.Location }
