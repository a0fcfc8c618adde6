package build

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// Ticket tells the other calls of a build that this one may want cores, so that they leave it some.
type Ticket struct {
	build *Build
	place *flock.Flock
}

// Queue takes a ticket. The sooner a call does so, the more evenly cores are shared.
func (b *Build) Queue() (*Ticket, error) {
	for n := 0; ; n++ {
		path, err := b.file("queue-" + strconv.Itoa(n))
		if err != nil {
			return nil, err
		}
		place := flock.New(path)
		if taken, err := place.TryLock(); err != nil {
			return nil, err
		} else if taken {
			return &Ticket{b, place}, nil
		}
	}
}

// Close gives the ticket up.
func (t *Ticket) Close() { _ = t.place.Close() }

// holders counts the tickets that are held, this one included.
func (t *Ticket) holders() (n int) {
	dir := filepath.Dir(t.place.Path())
	for i := 0; ; i++ {
		place := flock.New(filepath.Join(dir, "queue-"+strconv.Itoa(i)), flock.SetFlag(os.O_RDWR))
		free, err := place.TryRLock()
		if err != nil {
			return max(n, 1)
		}
		if !free {
			n++
		}
		_ = place.Close()
	}
}

// Cores waits for one of the build's limit cores, and takes more up to an even share among the tickets.
func (t *Ticket) Cores(ctx context.Context, limit int) (n int, release func(), err error) {
	var held []*flock.Flock
	release = func() {
		for _, core := range held {
			_ = core.Close()
		}
	}
	for {
		holders := t.holders()
		for i := 0; i < limit && len(held) < (limit+holders-1)/holders; i++ {
			core := flock.New(filepath.Join(filepath.Dir(t.place.Path()), "core-"+strconv.Itoa(i)))
			if taken, err := core.TryLock(); err != nil {
				release()
				return 0, nil, err
			} else if taken {
				held = append(held, core)
			}
		}
		if len(held) > 0 {
			return len(held), release, nil
		}
		select {
		case <-ctx.Done():
			return 0, nil, context.Cause(ctx)
		case <-time.After(poll):
		}
	}
}
