package learn

import (
	"math"
	"slices"
)

// rollout is the steps since the policy last changed, and how far learning from them is.
type rollout struct {
	// Slots are in the order of time until learning starts, and then shuffled for each epoch.
	Slots []int32
	// Done counts the gradient steps taken on it.
	Done int
	// Values and Advantages have an element for each slot of the buffer.
	Values, Advantages []float32 `json:"-"`
}

// rollouts learns from each rollout for some epochs, and then forgets it.
type rollouts struct {
	*run
	size, batchSize, epochs int
	lambda                  float32
	knee, lossLimit         float64
	valued                  []int32
}

func newRollouts(r *run) *rollouts {
	size := len(r.Lanes) * r.values.Int("rollout-steps")
	// Each step may end an episode, and so store two states.
	r.memory.capacity = 2*size + 4*len(r.Lanes)
	return &rollouts{
		run: r, size: size, batchSize: r.values.Int("batch-size"), epochs: r.values.Int("epochs"), lambda: r.values.Float("gae-lambda"),
		knee: r.values.float64("reward-knee"), lossLimit: r.values.float64("loss-limit"),
	}
}

// soften keeps the order of rewards. The knee lets small gains be seen beside large
// ones. The limit keeps a rule that loses at most sites in use until its good site is found.
func soften(reward float32, knee, lossLimit float64) float32 {
	x := float64(reward)
	if knee > 0 {
		x = knee * math.Asinh(x/knee)
	}
	if lossLimit > 0 && x < 0 {
		x = lossLimit * math.Tanh(x/lossLimit)
	}
	return float32(x)
}

func (p *rollouts) took(slots []int32) { p.Rollout.Slots = append(p.Rollout.Slots, slots...) }

func (p *rollouts) due() bool {
	n := len(p.Rollout.Slots)
	return p.Rollout.Done > 0 || n >= p.size || n > 0 && p.Step == p.config.Steps
}

func (p *rollouts) fill(b *Batch) int64 {
	o, m := &p.Rollout, p.memory
	if o.Done == 0 {
		p.observe(o.Slots)
		p.estimate(b)
	}
	n := len(o.Slots)
	parts := (n + p.batchSize - 1) / p.batchSize
	part := o.Done % parts
	if part == 0 {
		p.rng.Shuffle(n, func(i, j int) { o.Slots[i], o.Slots[j] = o.Slots[j], o.Slots[i] })
	}
	slots := o.Slots[part*n/parts : (part+1)*n/parts]
	b.gather(m, slots)
	b.LogProbs, b.Advantages, b.Returns = b.LogProbs[:0], b.Advantages[:0], b.Returns[:0]
	for _, slot := range slots {
		b.LogProbs = append(b.LogProbs, m.steps[slot].LogProb)
		b.Advantages = append(b.Advantages, o.Advantages[slot])
		b.Returns = append(b.Returns, o.Advantages[slot]+o.Values[slot])
	}
	if o.Done++; o.Done == parts*p.epochs {
		o.Slots, o.Done = o.Slots[:0], 0
	}
	return p.Step - int64(n)
}

// estimate finds the advantages by GAE (Schulman et al. 2016, eq. 16). The values
// come from a few large passes here, not from a small one at each step.
func (p *rollouts) estimate(b *Batch) {
	o, m := &p.Rollout, p.memory
	n := len(m.steps)
	o.Values, o.Advantages = slices.Grow(o.Values[:0], n)[:n], slices.Grow(o.Advantages[:0], n)[:n]
	p.valued = append(p.valued[:0], o.Slots...)
	for _, slot := range o.Slots {
		if s := &m.steps[slot]; !s.Terminal && m.steps[s.Next].Next == none {
			p.valued = append(p.valued, s.Next)
		}
	}
	for slots := range slices.Chunk(p.valued, p.batchSize) {
		for i, value := range b.look(p.learner.Critics[0], m, slots).Value().Data() {
			o.Values[slots[i]], o.Advantages[slots[i]] = value, 0
		}
	}
	for _, slot := range slices.Backward(o.Slots) {
		s := &m.steps[slot]
		advantage := soften(m.scalers.Reward.Apply(float64(s.Reward)), p.knee, p.lossLimit) - o.Values[slot]
		if !s.Terminal {
			advantage += p.gamma * (o.Values[s.Next] + p.lambda*o.Advantages[s.Next])
		}
		o.Advantages[slot] = advantage
	}
}
