package kernel

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/alloctest"
)

type partsFunc func(part int)

func (f partsFunc) Run(part int) { f(part) }

type jobFunc func(lo, hi int)

func (f jobFunc) Run(lo, hi int) { f(lo, hi) }

func withProcessors(t *testing.T, n int) {
	was := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(was) })
}

func TestParallelCoversEveryIndexOnce(t *testing.T) {
	withProcessors(t, 4)
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for n := range 150 {
				grain, visits := 1+caller*3, make([]int, n)
				Parallel(n, grain, jobFunc(func(lo, hi int) {
					if lo%grain != 0 {
						t.Errorf("a range starts at %d, with a grain of %d", lo, grain)
					}
					Split(2, hi-lo, partsFunc(func(i int) { visits[lo+i]++ }))
				}))
				if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
					t.Errorf("visits: %v", visits)
				}
			}
		})
	}
	callers.Wait()
}

func TestSplitUsesTheThreadsAskedFor(t *testing.T) {
	withProcessors(t, 4)
	for _, threads := range []int{4, 2, 3, 1} {
		// By now the helpers are asleep.
		time.Sleep(10 * patience)
		var running, arrived atomic.Int64
		together := make(chan struct{})
		Split(threads, 12, partsFunc(func(int) {
			defer running.Add(-1)
			if n := running.Add(1); n > int64(threads) {
				t.Errorf("%d parts at once on %d threads", n, threads)
			}
			if arrived.Add(1) == int64(threads) {
				close(together)
			}
			select {
			case <-together:
				time.Sleep(3 * patience)
			case <-time.After(10 * time.Second):
				t.Errorf("%d threads never ran at once", threads)
			}
		}))
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	withProcessors(t, 2)
	for bad := range 2 {
		var done atomic.Int64
		value := caught(func() {
			Split(2, 2, partsFunc(func(part int) {
				if part == bad {
					panic("broken part")
				}
				time.Sleep(10 * patience)
				done.Add(1)
			}))
		})
		if err, ok := value.(error); !ok || !strings.Contains(err.Error(), "broken part") || done.Load() != 1 {
			t.Errorf("caught %v, with %d other parts done", value, done.Load())
		}
	}
}

func TestNoAllocation(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("sync.Pool forgets on purpose under the race detector")
	}
	SetThreads(2)
	defer SetThreads(0)
	atEveryLevel(t, func(r *rig) {
		a, b, c := r.random(128*128), r.random(128*128), r.random(128*128)
		var job Job = jobFunc(func(lo, hi int) { Tanh(c[lo:hi], a[lo:hi]) })
		if n := alloctest.PerRun(func() {
			Gemm(Product{M: 128, N: 128, K: 128, A: a, B: b, C: c, TransB: true})
			Gemm(Product{M: 128, N: 2, K: 128, A: a, B: b, C: c, TransA: true})
			Parallel(len(a), 1024, job)
			Softmax(c, a, 4)
		}); n != 0 {
			r.Errorf("%v allocations", n)
		}
	})
}
