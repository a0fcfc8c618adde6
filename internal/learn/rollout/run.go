package rollout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	// soloTime is how long the first thread plays alone, since another environment may mean another process.
	soloTime = 50 * time.Millisecond
	// lead is how many episodes for each thread may wait in memory for an earlier, slower one.
	lead = 8
)

// Run plays the episodes, and hands each to keep, in order and from the calling
// goroutine. When ctx ends or an episode fails, it hands over those that had
// finished and returns the error.
func Run(ctx context.Context, c Config, keep func(Played) error) error {
	threads := min(cmp.Or(c.Threads, runtime.GOMAXPROCS(0)), c.Episodes)
	if c.More == nil || !c.First.Env.Spec().Deterministic { // one that measures time would measure the others
		threads = 1
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := team{Config: &c, todo: make(chan int, lead*threads), done: make(chan outcome, lead*threads)}
	t.join(ctx, c.First)
	reinforce := time.NewTimer(soloTime)
	defer reinforce.Stop()

	var failure outcome
	waiting := map[int]Played{}
	for given, kept := 0, 0; kept < c.Episodes && failure.ok(); {
		for ; given < min(kept+lead*threads, c.Episodes); given++ {
			t.todo <- given
		}
		select {
		case <-reinforce.C:
			for range threads - 1 {
				t.join(ctx, Player{})
			}
		case o := <-t.done:
			if !o.ok() {
				failure = o
				break
			}
			waiting[o.index] = o.Played
		}
		for p, ok := waiting[kept]; ok && failure.ok(); p, ok = waiting[kept] {
			delete(waiting, kept)
			if failure.err, kept = keep(p), kept+1; failure.err != nil {
				keep = func(Played) error { return nil }
			}
		}
	}

	cancel()
	close(t.todo)
	go func() {
		t.threads.Wait()
		close(t.done)
	}()
	for o := range t.done {
		if o.ok() {
			waiting[o.index] = o.Played
		}
	}
	failure.crash.Resume()
	for _, i := range slices.Sorted(maps.Keys(waiting)) {
		if err := keep(waiting[i]); err != nil {
			return errors.Join(failure.err, err)
		}
	}
	return failure.err
}

// team is the threads of a run, which take episodes' numbers from todo.
type team struct {
	*Config
	todo    chan int
	done    chan outcome
	threads sync.WaitGroup
}

type outcome struct {
	index int
	Played
	err   error
	crash fault.Panic
}

func (o *outcome) ok() bool { return o.err == nil && o.crash.Cause == nil }

// join starts a thread. Given no player, it makes its own if there is work left for it.
func (t *team) join(ctx context.Context, p Player) {
	t.threads.Go(func() {
		for i := range t.todo {
			o := outcome{index: i}
			if p.Env == nil {
				if o.crash = fault.Catch(func() { p, o.err = t.More(ctx) }); o.ok() {
					defer p.Env.Close()
				}
			}
			if o.ok() {
				o.crash = fault.Catch(func() { o.Played, o.err = t.play(ctx, p, i) })
			}
			if t.done <- o; !o.ok() {
				return
			}
		}
	})
}
