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

// Tasks leave in waves. The first goes soon, so that workers start, and later ones gather more.
const (
	firstWave   = 50 * time.Millisecond
	longestWave = 3 * time.Second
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
	// speedNeeds is empty until a model has asked for it.
	speedNeeds string
}

// lane holds the tasks of one kind that have not left.
type lane struct {
	waiting []parcel
	delay   time.Duration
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
		remote.SizeKind: {delay: firstWave}, remote.SpeedKind: {delay: firstWave},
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
		go c.carry(ctx, l, l.delay)
		l.delay = min(2*l.delay, longestWave)
	}
	c.mu.Unlock()
	return <-p.done
}

// carry submits all that is waiting after a delay.
func (c *courier) carry(ctx context.Context, l *lane, delay time.Duration) {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	c.mu.Lock()
	wave, err := l.waiting, l.err
	l.waiting = nil
	c.mu.Unlock()
	tasks, answered := make([]cluster.Task, len(wave)), make([]bool, len(wave))
	for i, p := range wave {
		tasks[i] = p.task
	}
	if err == nil {
		if err = c.client.Run(ctx, tasks, func(i int, r cluster.Result) error {
			c.reading.Lock()
			defer c.reading.Unlock()
			wave[i].read(r)
			answered[i] = true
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
