package learn

// feed decides when a gradient step is due, and on which of the buffer's steps.
type feed interface {
	// took is told of the steps that the environments have just taken.
	took(slots []int32)
	due() bool
	// fill makes the next batch, and returns the step that schedules should be at.
	fill(*Batch) (step int64)
}

// replay draws steps uniformly from the whole buffer.
type replay struct {
	*run
	batchSize, nStep int
	perStep          float64
	slots, later     []int32
}

func newReplay(r *run) *replay {
	r.memory.capacity = max(r.values.Int("buffer-size"), 4*len(r.Lanes))
	r.warmUp = max(int64(r.values.Int("warm-up")-len(r.memory.usable)), 0)
	return &replay{run: r, batchSize: r.values.Int("batch-size"), nStep: r.values.Int("n-step"), perStep: r.values.float64("updates-per-step")}
}

func (p *replay) took(slots []int32) { p.observe(slots) }

func (p *replay) due() bool {
	if !p.online() {
		return p.Step < p.config.Steps
	}
	return float64(p.Updates+1) <= float64(p.Step-p.warmUp)*p.perStep
}

func (p *replay) fill(b *Batch) int64 {
	m := p.memory
	p.slots, p.later, b.Rewards, b.Discounts = p.slots[:0], p.later[:0], b.Rewards[:0], b.Discounts[:0]
	for range p.batchSize {
		slot := p.draw()
		later, reward, discount := m.ahead(slot, p.nStep, p.gamma)
		p.slots, p.later = append(p.slots, slot), append(p.later, later)
		b.Rewards, b.Discounts = append(b.Rewards, reward), append(b.Discounts, discount)
	}
	b.gather(m, p.slots)
	b.NextStates.Gather(m.states, p.later, m.scalers)
	return max(p.Step-1, 0)
}

// draw tries twice on average at worst: an episode has a step for each state but its last.
func (p *replay) draw() int32 {
	m := p.memory
	for {
		i := p.rng.IntN(len(m.usable) + len(m.steps) - m.logged)
		if i < len(m.usable) {
			return m.usable[i]
		}
		if slot := m.logged + i - len(m.usable); m.steps[slot].Next != none {
			return int32(slot)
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
