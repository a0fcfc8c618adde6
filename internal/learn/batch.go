package learn

import (
	"math/rand/v2"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Batch is what a loss term reads: steps, one to a row, and the networks' outputs for them.
type Batch struct {
	Tape *nn.Tape
	// Rand is the run's only source of chance.
	Rand *rand.Rand
	// Update counts the gradient steps before this one.
	Update int64

	// States are those in which the actions were taken.
	States model.Batch
	// Slots and NextSlots are the places of States and NextStates in the buffer. The datasets'
	// rows come first there, in order, and an episode of T steps has T+1.
	Slots, NextSlots []int32
	// Columns are discrete actions, and Actions continuous ones, whose bounds are -1 and 1.
	Columns []int32
	Actions []float32

	// In a batch from the replay buffer, NextStates are up to n steps later. Rewards
	// is the discounted sum on the way, and Discounts weighs the value there: it
	// is zero if the episode terminated, but not if it was only cut short.
	NextStates         model.Batch
	Rewards, Discounts []float32

	// In a batch from a rollout, LogProbs are those of the policy that acted.
	LogProbs, Advantages []float32
	// Returns are the targets of the value there. In a batch from the replay buffer they are the discounted
	// sums of the rewards from each step on, as buffer.settle has them, and NaN while the episode is running.
	Returns []float32

	outputs []*Output
	used    int
	fixed   bool
	meter   *meter
}

// Output is a network's encoding of a batch. Terms that ask for the same share one forward pass.
type Output struct {
	model.Features
	key                     outputKey
	q, logProbs, atomLogits nn.Var
	// taken is the value of the batch's actions, and takenFeatures the layer that gave it.
	taken, takenFeatures nn.Var
}

type outputKey struct {
	net    *model.Network
	states *model.Batch
	fixed  bool
}

// Q has the value of each column.
func (o *Output) Q() nn.Var {
	switch {
	case o.q.Valid():
	case o.key.net.Arch.Head == model.Distributional:
		o.q = o.Means(o.AtomLogits())
	default:
		o.q = o.Features.Q()
	}
	return o.q
}

// AtomLogits has a row of logits for each column of each state.
func (o *Output) AtomLogits() nn.Var {
	if !o.atomLogits.Valid() {
		o.atomLogits = o.Features.AtomLogits()
	}
	return o.atomLogits
}

// LogProbs has the policy's log-probability of each column.
func (o *Output) LogProbs() nn.Var {
	if !o.logProbs.Valid() {
		o.logProbs = o.Features.LogProbs()
	}
	return o.logProbs
}

// Now runs a network on States.
func (b *Batch) Now(net *model.Network) *Output { return b.output(net, &b.States) }

// Next runs a network on NextStates.
func (b *Batch) Next(net *model.Network) *Output { return b.output(net, &b.NextStates) }

func (b *Batch) output(net *model.Network, states *model.Batch) *Output {
	key := outputKey{net, states, b.fixed}
	for _, o := range b.outputs[:b.used] {
		if o.key == key {
			return o
		}
	}
	if b.used == len(b.outputs) {
		b.outputs = append(b.outputs, new(Output))
	}
	o := b.outputs[b.used]
	*o = Output{Features: net.Encode(b.Tape, states), key: key}
	b.used++
	return o
}

// Const makes a constant with a row for each step from one of the batch's slices.
func (b *Batch) Const(values []float32) nn.Var {
	return b.Tape.Const(b.States.Rows, len(values)/b.States.Rows, values)
}

// Fixed computes something that no gradient flows through.
func (b *Batch) Fixed(compute func(*Batch) nn.Var) nn.Var {
	was := b.fixed
	b.setFixed(true)
	defer b.setFixed(was)
	return compute(b).Detach()
}

func (b *Batch) setFixed(fixed bool) {
	b.fixed = fixed
	b.Tape.SetGrad(!fixed)
}

// Backup is the Bellman target r + γⁿ·V(s′), given V on NextStates.
func (b *Batch) Backup(value func(*Batch) nn.Var) nn.Var {
	return b.Fixed(value).Mul(b.Const(b.Discounts)).Add(b.Const(b.Rewards))
}

// Report adds a measurement, whose mean the metrics show. A batch that is no run's has none.
func (b *Batch) Report(name string, value float32) {
	if b.meter != nil {
		b.meter.add(name, float64(value))
	}
}

// reset forgets all that was computed, and keeps the steps.
func (b *Batch) reset() {
	b.Tape.Reset()
	b.used, b.fixed = 0, false
}

// look runs a network on some of the buffer's states, without gradients.
func (b *Batch) look(net *model.Network, m *buffer, slots []int32) *Output {
	b.reset()
	b.setFixed(true)
	b.States.Gather(m.states, slots, m.scalers)
	return b.Now(net)
}

// gather fills in the states and actions of some of the buffer's steps.
func (b *Batch) gather(m *buffer, slots []int32) {
	b.States.Gather(m.states, slots, m.scalers)
	b.Slots, b.Columns, b.Actions = slots, b.Columns[:0], b.Actions[:0]
	for _, slot := range slots {
		b.Columns = append(b.Columns, m.steps[slot].Column)
		b.Actions = append(b.Actions, m.action(slot)...)
	}
}
