package irenv

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/proc"
)

const (
	// A worker keeps this many modules or two for each engine, and fewer if they have more instructions than this.
	maxModules      = 32
	maxInstructions = 500_000
	// maxLosses is how often one visit may find its worker killed from outside.
	maxLosses = 10
	// patience is how long a visit lets others go first while it waits for the worker that holds its module.
	patience = time.Second
)

// errLost says that a worker was replaced between two calls.
var errLost = errors.New("the worker was lost")

// refusal is LLVM's complaint about bitcode, or about what a pass made of it.
type refusal string

func (r refusal) Error() string { return string(r) }

// pool brings a module to the end of a path, on the worker that has the least to
// replay. It starts another worker only when all are busy.
type pool struct {
	spec  proc.Spec
	limit time.Duration
	most  int // workers
	// tenants counts the engines that use the pool.
	tenants atomic.Int64

	mu      sync.Mutex
	workers []*worker
	waiting []*waiter // the oldest first
	closed  bool
}

// waiter is a visit that found every worker busy, or that insists on its home.
type waiter struct {
	home    *worker
	insists bool
	since   time.Time
	given   chan *worker
}

// worker is a process and what the pool knows it to hold. All but busy belongs to whoever took it.
type worker struct {
	process *proc.Worker
	busy    bool
	live    map[xxh3.Uint128]live // by the key of a path
	room    int                   // for modules
	clock   int
	free    []int
}

// live is a module in a worker.
type live struct{ id, instructions, used int }

// visit runs what is missing of a path, and shows the module at its end.
func (p *pool) visit(ctx context.Context, clang *toolchain.Clang, to *path, q request) (reply, []byte, error) {
	w, from, err := p.take(ctx, to)
	if err != nil {
		return reply{}, nil, err
	}
	defer p.release(w)
	to.visitor.Store(w)
	w.room = max(maxModules, 2*int(p.tenants.Load()))
	for losses, crashes := 0, 0; ; from = nil {
		r, payload, err := w.advance(ctx, p.limit, clang, from, to, q)
		switch {
		case errors.Is(err, errLost), errors.Is(err, proc.ErrKilled):
			losses++
		case errors.Is(err, proc.ErrCrashed):
			// A second try tells this path's fault from memory that other modules used up or spoiled.
			crashes++
		default:
			return r, payload, err
		}
		if losses == maxLosses || crashes == 2 {
			return reply{}, nil, err
		}
	}
}

// take returns an idle worker, and the longest part of the path that it holds, if any.
func (p *pool) take(ctx context.Context, to *path) (*worker, *path, error) {
	for mayInsist := true; ; mayInsist = false {
		w, wait, err := p.ask(to, mayInsist)
		if err != nil {
			return nil, nil, err
		}
		if wait != nil {
			var overdue <-chan time.Time
			if wait.insists {
				overdue = time.After(patience)
			}
			select {
			case w = <-wait.given:
			case <-overdue:
				p.giveUp(wait)
				continue
			case <-ctx.Done():
				p.giveUp(wait)
				return nil, nil, context.Cause(ctx)
			}
		}
		for from := to; from != nil; from = from.before {
			if _, holds := w.live[from.key]; holds {
				from.visitor.CompareAndSwap(w, nil) // the module is about to move on
				return w, from, nil
			}
		}
		return w, nil, nil
	}
}

// ask returns a worker, or else a place in the queue.
func (p *pool) ask(to *path, mayInsist bool) (*worker, *waiter, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, nil, proc.ErrClosed
	}
	w, from := p.nearest(to)
	insists := mayInsist && from == nil && p.worthWaiting(to)
	if !insists && w == nil && len(p.workers) < p.most {
		w = &worker{process: proc.New(p.spec), live: map[xxh3.Uint128]live{}}
		p.workers = append(p.workers, w)
	}
	if !insists && w != nil {
		w.busy = true
		return w, nil, nil
	}
	wait := &waiter{home: to.home(), insists: insists, since: time.Now(), given: make(chan *worker, 1)}
	p.waiting = append(p.waiting, wait)
	return nil, wait, nil
}

// worthWaiting reports whether fewer visits stand before the worker that holds a path than another would have to replay.
func (p *pool) worthWaiting(to *path) bool {
	home := to.home()
	if home == nil || !home.busy {
		return false
	}
	ahead := 1
	for _, wait := range p.waiting {
		if wait.home == home {
			ahead++
		}
	}
	return ahead < len(to.since(nil))
}

func (p *pool) giveUp(wait *waiter) {
	p.mu.Lock()
	p.waiting = slices.DeleteFunc(p.waiting, func(other *waiter) bool { return other == wait })
	p.mu.Unlock()
	select {
	case w := <-wait.given:
		p.release(w)
	default:
	}
}

func (p *pool) nearest(to *path) (idle *worker, from *path) {
	for from = to; from != nil; from = from.before {
		for _, w := range p.workers {
			if w.busy {
				continue
			}
			if _, holds := w.live[from.key]; holds {
				return w, from
			}
			idle = cmp.Or(idle, w)
		}
	}
	return idle, nil
}

// release hands a worker to a visit whose module it holds, if one waits. In plain
// order, every worker would come to replay the passes of every episode.
func (p *pool) release(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := slices.IndexFunc(p.waiting, func(wait *waiter) bool {
		return wait.home == w || wait.home == nil || time.Since(wait.since) > patience
	})
	if next < 0 {
		next = slices.IndexFunc(p.waiting, func(wait *waiter) bool { return !wait.insists })
	}
	if next < 0 {
		w.busy = false
		return
	}
	p.waiting[next].given <- w
	p.waiting = slices.Delete(p.waiting, next, next+1)
}

func (p *pool) processes() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	var ids []int
	for _, w := range p.workers {
		if id := w.process.PID(); id != 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	workers := p.workers
	p.mu.Unlock()
	for _, w := range workers {
		w.process.Close()
	}
}

// advance takes the module at from, or else a new one, to the end of the path.
func (w *worker) advance(ctx context.Context, limit time.Duration, clang *toolchain.Clang, from, to *path, q request) (reply, []byte, error) {
	w.clock++
	var input []byte
	if from == nil {
		q.Module, q.Library, q.Major, input = w.clock, clang.Library, clang.Major, to.input
	} else {
		q.Module = w.live[from.key].id
		delete(w.live, from.key)
	}
	for _, step := range to.since(from) {
		q.Passes = append(q.Passes, step.pass)
	}
	for {
		r, payload, err := w.call(ctx, limit, q, input)
		if err != nil || q.View == viewStart {
			return r, payload, err
		}
		if r.Left == 0 {
			w.keep(to.key, live{q.Module, r.Instructions, w.clock})
			return r, payload, nil
		}
		q.Library, input, q.Passes = "", nil, q.Passes[len(q.Passes)-r.Left:]
	}
}

func (w *worker) call(ctx context.Context, limit time.Duration, q request, input []byte) (r reply, payload []byte, err error) {
	q.Free = w.free
	message, err := w.process.Call(ctx, limit, pack(q, input))
	if err == nil {
		payload, err = unpack(message, &r)
	}
	if err == nil && r.Lost {
		err = errLost
	}
	switch {
	case err != nil && w.process.PID() != 0 && !r.Lost: // the call was given up before it began
		w.free = append(w.free, q.Module)
		return r, nil, err
	case err != nil:
		// A process that replaced a lost one may have been given modules since.
		w.free = nil
		for key := range w.live {
			w.evict(key)
		}
		return r, nil, err
	}
	w.free = nil
	switch {
	case r.Broken != "":
		err = fault.Inputf("%s; `burnish doctor` says what to install", r.Broken)
	case r.Refused != "":
		err = refusal(r.Refused)
	}
	return r, payload, err
}

// keep records a module, and lets those go that were used longest ago.
func (w *worker) keep(key xxh3.Uint128, m live) {
	if _, held := w.live[key]; held {
		w.evict(key)
	}
	w.live[key] = m
	total := 0
	for _, m := range w.live {
		total += m.instructions
	}
	for len(w.live) > w.room || len(w.live) > 1 && total > maxInstructions {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(w.live)), func(a, b xxh3.Uint128) int { return w.live[a].used - w.live[b].used })
		total -= w.live[oldest].instructions
		w.evict(oldest)
	}
}

func (w *worker) evict(key xxh3.Uint128) {
	w.free = append(w.free, w.live[key].id)
	delete(w.live, key)
}
