package learn

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
)

// Log is all the steps of a run that fits a world model. It forgets none.
type Log struct {
	States *model.States
	Runs   []Stretch
	// Drawn holds the sequences of the current batch, none of which is held out.
	Drawn [][]model.Transition
	// Updates is the number of gradient steps that the run will have taken at its end.
	Updates int64
}

// Stretch is an episode, or the part of a logged one between steps that cannot be learned from.
type Stretch struct {
	Steps []model.Transition
	// First is set if it begins an episode, and Running while an environment may add to it.
	First, Running, HeldOut bool
}

// SequenceSettings is the table of an algorithm that calls Learner.World, and adds these settings.
func SequenceSettings(own ...Setting) []Setting {
	return slices.Concat(own, []Setting{
		Int("sequence-steps", 16, 1, 1<<12, "steps in a sequence of training, and so the most that the model remembers", For(Graphs, 6), For(Images, 8), For(Counts, 45)),
		Float("updates-per-step", 0.2, 1e-6, 1000, "gradient steps for each real step; most are taken late, when there is more to learn from", For(Graphs, 1.5)),
		Float("held-out", 0.1, 0, 0.5, "share of the episodes that is never learned from, and measures the model").Inherited(),
		Float("weight-decay", 0.05, 0, 100, "shrinks the weights by this much times the learning rate in each gradient step"),
	}, sharedSettings())
}

// Fix takes a setting that the loop reads out of the user's hands.
func (a *Algorithm) Fix(name string, value any) {
	a.Settings = slices.DeleteFunc(slices.Clone(a.Settings), func(s Setting) bool { return s.Name == name })
	fixed := map[string]string{name: format(value)}
	maps.Copy(fixed, a.fixed)
	a.fixed = fixed
}

// sequences draws parts of episodes from all the steps so far.
type sequences struct {
	*run
	log               *Log
	batchSize, length int
	perStep, heldOut  float64

	// places has an element for each slot that has been scanned, and tails one for each Stretch.
	places             []place
	tails              []int32
	running            []int
	episodes, learning int
}

// place is that of a slot's step in the Log. A slot that is no step yet is at the end of its Stretch.
type place struct {
	run, at int32
	known   bool
}

func newSequences(r *run) *sequences {
	v, log := r.values, r.learner.modeller.Log
	p := &sequences{run: r, log: log, batchSize: v.Int("batch-size"), length: v.Int("sequence-steps"), perStep: v.float64("updates-per-step"), heldOut: v.float64("held-out")}
	r.learner.modeller.Model.Scalers = r.memory.scalers
	if log.States, log.Updates = r.memory.states, r.config.Steps; r.online() {
		// Each step may end an episode, and so store two states.
		r.memory.capacity = int(min(2*r.config.Steps+4*int64(len(r.Lanes)), math.MaxInt32))
		log.Updates = int64(math.Ceil(p.perStep * float64(r.config.Steps)))
	}
	return p
}

func (p *sequences) took(slots []int32) { p.observe(slots) }

// due grows with the square of the steps so far, so that the first few are not learned by heart.
func (p *sequences) due() bool {
	p.scan()
	if !p.online() {
		return p.Step < p.config.Steps
	}
	done := float64(p.Step) / float64(p.config.Steps)
	return p.learning > 0 && float64(p.Updates+1) <= done*done*float64(p.log.Updates)
}

// scan brings the Log up to date. The result does not depend on when it is called, so a checkpoint need not hold it.
func (p *sequences) scan() {
	m, scanned := p.memory, len(p.places)
	if scanned == len(m.steps) {
		return
	}
	p.places = append(p.places, make([]place, len(m.steps)-scanned)...)
	p.running = slices.DeleteFunc(p.running, func(run int) bool { return !p.extend(run) })
	for slot := scanned; slot < len(m.steps); slot++ {
		if p.places[slot].known {
			continue
		}
		_, first := slices.BinarySearch(m.firsts, int32(slot))
		s := Stretch{First: first || slot >= m.logged}
		if s.First {
			// Multiples of the golden ratio spread evenly, and keep no time with a round of tasks.
			p.episodes++
			s.HeldOut = math.Mod(float64(p.episodes)*math.Phi, 1) < p.heldOut && (slot >= m.logged || p.learning > 0)
		} else {
			s.HeldOut = p.log.Runs[len(p.log.Runs)-1].HeldOut
		}
		p.log.Runs, p.tails = append(p.log.Runs, s), append(p.tails, int32(slot))
		if p.extend(len(p.tails) - 1) {
			p.running = append(p.running, len(p.tails)-1)
		}
	}
}

// extend adds a Stretch's new steps, and reports whether more may come.
func (p *sequences) extend(run int) bool {
	m, s, slot := p.memory, &p.log.Runs[run], p.tails[run]
	for ; ; slot = m.steps[slot].Next {
		p.places[slot] = place{int32(run), int32(len(s.Steps)), true}
		step := m.steps[slot]
		if step.Next == none {
			break
		}
		s.Steps = append(s.Steps, model.Transition{
			Slot: slot, Next: step.Next, Column: step.Column, Floats: slices.Clone(m.action(slot)), Reward: step.Reward, Terminal: step.Terminal,
		})
		if !s.HeldOut {
			p.learning++
		}
	}
	p.tails[run] = slot
	s.Running = slices.ContainsFunc(p.Lanes, func(l lane) bool { return l.Running && l.Slot == slot })
	return s.Running
}

func (p *sequences) fill(*Batch) int64 {
	p.log.Drawn = p.log.Drawn[:0]
	for steps := 0; steps < p.batchSize; {
		drawn := p.draw(p.rng)
		p.log.Drawn, steps = append(p.log.Drawn, drawn), steps+len(drawn)
	}
	return int64(float64(p.config.Steps) * float64(p.Updates) / float64(p.log.Updates))
}

// draw takes a step uniformly, and a window that has it at any place.
func (p *sequences) draw(rng *rand.Rand) []model.Transition {
	for {
		at := p.places[rng.IntN(len(p.places))]
		if s := &p.log.Runs[at.run]; !s.HeldOut && int(at.at) < len(s.Steps) {
			from := int(at.at) - rng.IntN(p.length)
			return s.Steps[max(from, 0):min(from+p.length, len(s.Steps))]
		}
	}
}
