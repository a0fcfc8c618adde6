package learn

// feed decides when a gradient step is due, and on which of the buffer's steps.
type feed interface {
	// took is told of the steps that the environments have just taken.
	took(slots []int32)
	due() bool
	// fill makes the next batch, and returns the step that schedules should be at.
	fill(*Batch) (step int64)
}

// replay draws steps uniformly from the whole buffer, or from each part of a mixture.
type replay struct {
	*run
	batchSize, nStep int
	perStep          float64
	mix              mixture
	slots            []int32
}

func newReplay(r *run) *replay {
	p := &replay{run: r, batchSize: r.values.Int("batch-size")}
	if r.config.Algorithm.Imitates {
		return p
	}
	r.memory.capacity = max(r.values.Int("buffer-size"), 4*len(r.Lanes))
	r.memory.trail, p.mix, r.warmUp = &trail{}, r.newMixture(), int64(r.values.Int("warm-up"))
	if !p.mix.fixed || p.mix.share > 0 {
		r.warmUp = max(r.warmUp-int64(len(r.memory.usable)), 0)
	}
	r.tau, r.targetEvery = r.values.Float("tau"), int64(r.values.Int("target-every"))
	p.nStep, p.perStep = r.values.Int("n-step"), r.values.float64("updates-per-step")
	return p
}

func (p *replay) took(slots []int32) { p.observe(slots) }

func (p *replay) due() bool {
	if !p.online() {
		return p.Step < p.config.Steps
	}
	return float64(p.Updates+1) <= float64(p.Step-p.warmUp)*p.perStep
}

func (p *replay) fill(b *Batch) int64 {
	if p.slots = p.slots[:0]; p.mix.fixed {
		p.drawMixed()
	}
	for len(p.slots) < p.batchSize {
		p.slots = append(p.slots, p.draw())
	}
	p.reportMixture(b)
	p.gather(b, p.slots)
	return max(p.Step-1, 0)
}

// gather makes a batch of the steps that leave some slots.
func (p *replay) gather(b *Batch, slots []int32) {
	m := p.memory
	b.gather(m, slots)
	if p.config.Algorithm.Imitates {
		return
	}
	b.NextSlots, b.Rewards, b.Discounts, b.Returns = b.NextSlots[:0], b.Rewards[:0], b.Discounts[:0], b.Returns[:0]
	for _, slot := range slots {
		later, reward, discount := m.ahead(slot, p.nStep, p.gamma)
		sum := *m.returnFrom(slot)
		b.NextSlots, b.Rewards, b.Discounts, b.Returns = append(b.NextSlots, later), append(b.Rewards, reward), append(b.Discounts, discount), append(b.Returns, sum)
	}
	b.NextStates.Gather(m.states, b.NextSlots, m.scalers)
}

// draw tries twice on average at worst: an episode has a step for each state but its last.
func (p *replay) draw() int32 {
	m := p.memory
	for {
		if slot, ok := m.pick(p.rng.IntN(len(m.usable) + len(m.steps) - m.logged)); ok {
			return p.balance(slot)
		}
	}
}

// ahead follows up to n steps, and returns where they end, their discounted
// rewards, and the discount of the value there.
func (m *buffer) ahead(slot int32, n int, gamma float32) (end int32, reward, discount float32) {
	discount = 1
	for ; n > 0 && m.steps[slot].Next != none; n-- {
		s := &m.steps[slot]
		reward += discount * m.scalers.Reward.Apply(float64(s.Reward))
		if slot, discount = s.Next, discount*gamma; s.Terminal {
			return slot, reward, 0
		}
	}
	return slot, reward, discount
}
