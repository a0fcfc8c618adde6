package learn

import "context"

// Transitions are the usable steps of a run's datasets, for what is learned before the loop.
// The Batch holds those of the latest Gather, each one step long.
type Transitions struct {
	*Batch
	// Ended says of each row whether its episode terminated.
	Ended []bool

	feed *replay
}

// Len is the number of steps.
func (t *Transitions) Len() int { return len(t.feed.memory.usable) }

// Gather resets the tape, and fills the batch with some steps, which count from 0.
func (t *Transitions) Gather(steps []int32) {
	p := t.feed
	p.slots, t.Ended = p.slots[:0], t.Ended[:0]
	for _, i := range steps {
		slot := p.memory.usable[i]
		p.slots, t.Ended = append(p.slots, slot), append(t.Ended, p.memory.steps[slot].Terminal)
	}
	t.reset()
	p.gather(t.Batch, p.slots)
}

// Note tells the user something.
func (t *Transitions) Note(format string, args ...any) { t.feed.note(format, args...) }

// Before has a function called once, before the first checkpoint. A resumed run
// does not call it, so all that it learns must be in Parameters.
func (l *Learner) Before(f func(context.Context, *Transitions) error) { l.before = append(l.before, f) }

// Revise has a function change each batch before the objectives read it. It
// may use the tape, and must keep nothing from one batch to the next.
func (l *Learner) Revise(f func(*Batch)) { l.revisions = append(l.revisions, f) }

func (r *run) pretrain(ctx context.Context) error {
	for _, f := range r.learner.before {
		if err := f(ctx, &Transitions{Batch: r.batch, feed: &replay{run: r, nStep: 1}}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Learner) revise(b *Batch) {
	for _, f := range l.revisions {
		b.reset()
		b.setFixed(true)
		f(b)
	}
}
