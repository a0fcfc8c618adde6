package learn

import "math"

// even is the value of --offline-share that draws from the datasets and the new steps as from one buffer.
const even = "even"

// offlineShareSetting is the mixing ratio of Kumar 2023, "Reinforcement Learning from Static Datasets", appendix F.5.2.
func offlineShareSetting() Setting {
	return Float("offline-share", 0, 0, 1, "share of a batch that comes from --data, the rest being new steps; even gives every step the same chance",
		For(FineTuning, 0.5)).Or(even).Only(Online)
}

// mixture divides a batch between the datasets and the environment's steps.
type mixture struct {
	// fixed is set if there are both, and the datasets have a given share.
	fixed bool
	share float64
}

func (r *run) newMixture() mixture {
	return mixture{
		fixed: r.online() && len(r.memory.usable) > 0 && r.values.Word("offline-share") != even,
		share: r.values.float64("offline-share"),
	}
}

// newRows is the number of a batch's rows that are the environment's. It is rounded at random, so that a
// small batch has the share on average. While there are fewer new steps than rows for them, the datasets
// fill in, since half a batch of copies of one step would drag every value towards it.
func (p *replay) newRows() int {
	rows := int(math.Floor((1-p.mix.share)*float64(p.batchSize) + p.rng.Float64()))
	if p.mix.share == 0 {
		return p.batchSize
	}
	return int(min(int64(rows), p.Step))
}

// drawMixed puts the datasets' steps first.
func (p *replay) drawMixed() {
	m := p.memory
	for range p.batchSize - p.newRows() {
		p.slots = append(p.slots, p.balance(m.usable[p.rng.IntN(len(m.usable))]))
	}
	for len(p.slots) < p.batchSize {
		if slot, ok := m.pick(len(m.usable) + p.rng.IntN(len(m.steps)-m.logged)); ok {
			p.slots = append(p.slots, slot)
		}
	}
}

// reportMixture measures the share that the datasets have in the latest batch.
func (p *replay) reportMixture(b *Batch) {
	if m := p.memory; p.online() && m.logged > 0 {
		logged := 0
		for _, slot := range p.slots {
			logged += one(int(slot) < m.logged)
		}
		b.Report("offline_share", float32(logged)/float32(len(p.slots)))
	}
}
