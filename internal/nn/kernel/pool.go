package kernel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

var threads atomic.Int64

// SetThreads sets how many threads one call may use; 0 restores GOMAXPROCS.
func SetThreads(n int) { threads.Store(int64(n)) }

// Threads returns how many threads one call may use.
func Threads() int {
	if n := threads.Load(); n > 0 {
		return int(n)
	}
	return runtime.GOMAXPROCS(0)
}

// Parts is work in independent, numbered pieces. A pointer to a long-lived struct makes one without allocating.
type Parts interface{ Run(part int) }

// Split runs parts 0 to parts-1 of job on at most the given number of threads;
// 0 means Threads(). The caller takes any part that no worker has begun, and
// all of them if the workers are busy with another call, so calls may nest.
// A part's panic is raised in the caller.
func Split(threads, parts int, job Parts) {
	if threads <= 0 {
		threads = Threads()
	}
	if threads = min(threads, parts); threads > 1 && pool.busy.TryLock() {
		pool.run(threads, parts, job)
		return
	}
	for part := range parts {
		job.Run(part)
	}
}

// Job is work that can be done in independent ranges.
type Job interface{ Run(lo, hi int) }

// Parallel runs job over [0, n), in one range for each thread. Ranges start at multiples of grain.
func Parallel(n, grain int, job Job) {
	grain = max(grain, 1)
	parts := 1
	if n >= 2*grain {
		parts = min(Threads(), n/grain)
	}
	if parts == 1 {
		job.Run(0, n)
		return
	}
	r := spareRanges.Get().(*ranges)
	*r = ranges{job, n, ceilDiv(n, parts*grain) * grain}
	Split(parts, ceilDiv(n, r.size), r)
	r.job = nil
	spareRanges.Put(r)
}

type ranges struct {
	job     Job
	n, size int
}

var spareRanges = sync.Pool{New: func() any { return new(ranges) }}

func (r *ranges) Run(part int) { r.job.Run(part*r.size, min((part+1)*r.size, r.n)) }

// patience is how long a thread spins before it sleeps. It spans the gaps
// between a step's layers, and is about what waking a thread would take.
const patience = 100 * time.Microsecond

// A waiter spins on a condition, and then sleeps until it is woken.
type waiter struct {
	asleep atomic.Bool
	bell   chan struct{}
}

func (w *waiter) await(ready func() bool) {
	for start := time.Now(); time.Since(start) < patience; {
		for range 32 {
			if ready() {
				return
			}
			pause()
		}
	}
	for !ready() {
		w.asleep.Store(true)
		// Whoever clears asleep first decides whether the bell rings.
		if !ready() || !w.asleep.Swap(false) {
			<-w.bell
		}
	}
}

// wake is called after the condition has been made true.
func (w *waiter) wake() {
	if w.asleep.Load() && w.asleep.Swap(false) {
		w.bell <- struct{}{}
	}
}

func newWaiter() *waiter { return &waiter{bell: make(chan struct{}, 1)} }

// workers start on first use and never end.
type workers struct {
	busy    sync.Mutex // held by the one caller being served
	caller  *waiter
	helpers []*waiter

	// A thread reads these only while it holds a part, which keeps the caller from returning.
	job   Parts
	parts int

	// offer holds the number of helpers invited, above the number of parts not yet taken.
	offer   atomic.Uint64
	pending atomic.Int64
	failure atomic.Pointer[partPanic]
}

var pool workers

type partPanic struct {
	value any
	stack []byte
}

func (p *partPanic) Error() string { return fmt.Sprintf("%v\n\n%s", p.value, p.stack) }

func (w *workers) run(threads, parts int, job Parts) {
	defer w.busy.Unlock()
	// A helper without a processor would only spin in the caller's way.
	invited := min(threads, runtime.GOMAXPROCS(0)) - 1
	if w.caller == nil {
		w.caller = newWaiter()
	}
	for len(w.helpers) < invited {
		helper := newWaiter()
		go w.help(len(w.helpers), helper)
		w.helpers = append(w.helpers, helper)
	}
	w.job, w.parts = job, parts
	w.pending.Store(int64(parts))
	// The caller keeps part 0, so that the same data meets the same cache in every call.
	w.offer.Store(uint64(invited)<<32 | uint64(parts-1))
	for _, helper := range w.helpers[:invited] {
		helper.wake()
	}
	w.do(0)
	w.drain(-1)
	w.caller.await(func() bool { return w.pending.Load() == 0 })
	w.job = nil
	if p := w.failure.Swap(nil); p != nil {
		panic(p)
	}
}

func offered(offer uint64, helper int) bool { return uint32(offer) > 0 && helper < int(offer>>32) }

func (w *workers) help(id int, self *waiter) {
	for {
		self.await(func() bool { return offered(w.offer.Load(), id) })
		w.drain(id)
	}
}

// drain does parts until none is left. The caller is helper -1.
func (w *workers) drain(helper int) {
	for offer := w.offer.Load(); offered(offer, helper); offer = w.offer.Load() {
		if w.offer.CompareAndSwap(offer, offer-1) {
			w.do(w.parts - int(uint32(offer)))
		}
	}
}

func (w *workers) do(part int) {
	defer func() {
		if value := recover(); value != nil {
			w.failure.CompareAndSwap(nil, &partPanic{value, debug.Stack()})
		}
		if w.pending.Add(-1) == 0 {
			w.caller.wake()
		}
	}()
	w.job.Run(part)
}
