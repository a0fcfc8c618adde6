package batch

import (
	"context"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/batch/remote"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/internal/search"
)

// Tasks leave in waves, and each costs the cluster a little for as long as it lasts. So a wave waits
// until it is a share of the tasks that are out, which keeps the workers in work and the waves few.
const (
	wavePause = 50 * time.Millisecond
	waveShare = 4
)

// courier takes tasks to a cluster as they become ready.
type courier struct {
	client *cluster.Client
	// scratch holds what waits for a worker, which would not fit in memory.
	scratch *atomicfile.Scratch
	// pool spares each object the start of LLVM. It is nil where there is nothing to share.
	pool *transform.Pool
	// reading makes answers, and so the writes to the store, take turns.
	reading sync.Mutex

	mu     sync.Mutex
	lanes  map[string]*lane
	packed map[*search.Policy]remote.Policy
	// last is true once no more inputs will be begun.
	last bool
	// speedNeeds is empty until a model has asked for it.
	speedNeeds string
}

// lane holds the tasks of one kind that have not left.
type lane struct {
	waiting []parcel
	// out counts those that have left and have no outcome.
	out int
	// err is why the cluster cannot do this kind.
	err error
}

type parcel struct {
	task cluster.Task
	read func(cluster.Result)
	done chan error
}

// haltError is a fault of the cluster, and not of the input that met it.
type haltError struct{ error }

func newCourier(client *cluster.Client, clang *toolchain.Clang, worker string, cores int) (*courier, error) {
	scratch, err := atomicfile.NewScratch("", "burnish-batch-")
	if err != nil {
		return nil, err
	}
	c := &courier{client: client, scratch: scratch, packed: map[*search.Policy]remote.Policy{}, lanes: map[string]*lane{
		remote.SizeKind: {}, remote.SpeedKind: {},
	}}
	if clang != nil && clang.Library != "" {
		c.pool = transform.NewPool(clang, worker, cores)
	}
	return c, nil
}

func (c *courier) close() {
	if c.pool != nil {
		c.pool.Close()
	}
	_ = c.scratch.Close() // the next run removes what is left
}

// halted returns a haltError once the cluster has failed a kind of task.
func (c *courier) halted(kind string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lanes[kind].err
}

func (c *courier) pack(p *search.Policy) (packed remote.Policy, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	packed, known := c.packed[p]
	if !known {
		if packed, err = remote.Pack(p); err == nil {
			c.packed[p] = packed
		}
	}
	return packed, err
}

// send returns once read has been given the task's outcome, or with a haltError.
func (c *courier) send(ctx context.Context, task cluster.Task, read func(cluster.Result)) error {
	p := parcel{task, read, make(chan error, 1)}
	c.mu.Lock()
	l := c.lanes[task.Kind]
	if l.waiting = append(l.waiting, p); len(l.waiting) == 1 {
		go c.carry(ctx, l)
	}
	c.mu.Unlock()
	return <-p.done
}

// hurry says that no more inputs will be begun, so that no wave waits for them.
func (c *courier) hurry() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = true
}

// gather returns the next wave once it is due.
func (c *courier) gather(ctx context.Context, l *lane) (wave []parcel, halted error) {
	for wave == nil {
		time.Sleep(wavePause)
		c.mu.Lock()
		if halted = l.err; c.last || waveShare*len(l.waiting) >= l.out || halted != nil || ctx.Err() != nil {
			wave, l.waiting = l.waiting, nil
			l.out += len(wave)
		}
		c.mu.Unlock()
	}
	return wave, halted
}

// carry submits a wave, and hands out its outcomes.
func (c *courier) carry(ctx context.Context, l *lane) {
	wave, err := c.gather(ctx, l)
	tasks, answered := make([]cluster.Task, len(wave)), make([]bool, len(wave))
	for i, p := range wave {
		tasks[i] = p.task
	}
	if err == nil {
		if err = c.client.Run(ctx, tasks, func(i int, r cluster.Result) error {
			c.reading.Lock()
			defer c.reading.Unlock()
			wave[i].read(r)
			c.mu.Lock()
			answered[i] = true
			l.out--
			c.mu.Unlock()
			wave[i].done <- nil
			return nil
		}); err == nil {
			return
		}
		err = haltError{err}
		c.mu.Lock()
		l.err = err
		c.mu.Unlock()
	}
	for i, p := range wave {
		if !answered[i] {
			p.done <- err
		}
	}
}
