package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

const (
	// parallelRequests is how many tasks a submitter reads, looks up or queues at once.
	parallelRequests = 8
	// sweepEvery is how often it looks for tasks whose outcome it has not heard of.
	sweepEvery = 2 * time.Second
	// mostRequeues ends a task that vanishes from the cluster time after time.
	mostRequeues = 5
)

// The states of an item.
const (
	unsent  int32 = iota
	waiting       // in its queue or with a worker
	visited       // in submission.ready, or over
)

// item is the tasks of one Run that have the same key.
type item struct {
	key     string
	order   order
	indexes []int
	state   atomic.Int32
	// failure is why it could not be sent.
	failure  atomic.Pointer[error]
	reused   bool
	requeues int
}

// submission is one call of Run. Until an item is over it is in a queue or has an outcome;
// the submitter queues it again whenever it finds neither.
type submission struct {
	*Client
	items []*item
	byKey map[string]*item
	// ready holds items that may have an outcome. It has room for all.
	ready chan *item
}

// Run submits tasks and calls each once for every index, one call at a time, as the outcomes arrive.
// It stops at each's first error. It fails within seconds if no worker can take a task that has no
// outcome yet. Tasks stay queued if it ends early, and the next Run of the same tasks finds their results.
func (c *Client) Run(ctx context.Context, tasks []Task, each func(index int, r Result) error) error {
	ctx, cancel := c.bind(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel(nil)
	s := &submission{Client: c, byKey: map[string]*item{}, ready: make(chan *item, len(tasks))}
	if err := s.gather(ctx, tasks); err != nil {
		return err
	}
	hints, err := c.conn.Subscribe(c.subject(onDone, "*"), func(m *nats.Msg) {
		if it := s.byKey[lastWord(m.Subject)]; it != nil {
			s.visit(it)
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = hints.Unsubscribe() }()
	if err := s.findOutcomes(ctx, s.in(unsent), func(it *item) { it.reused = true; s.visit(it) }); err != nil {
		return err
	}
	if err := c.requireWorkers(ctx, s.routes()); err != nil {
		return err
	}
	scratch, err := atomicfile.NewScratch("", "burnish-results-")
	if err != nil {
		return err
	}
	defer scratch.Close()

	// A failure in the background waits until the outcomes that have arrived are delivered.
	failed := make(chan error, 3)
	for _, chore := range []func(context.Context) error{s.feed, s.sweep, s.watchWorkers} {
		background.Go(func() {
			if err := chore(ctx); err != nil {
				failed <- err
			}
		})
	}
	for left := len(s.items); left > 0; {
		it, err := s.next(ctx, failed)
		if err != nil {
			return err
		}
		if over, err := s.deliver(ctx, it, scratch.Dir, each); err != nil {
			return err
		} else if over {
			left--
		}
	}
	return nil
}

func (s *submission) next(ctx context.Context, failed <-chan error) (*item, error) {
	if len(s.ready) > 0 {
		failed = nil
	}
	select {
	case it := <-s.ready:
		return it, context.Cause(ctx)
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *submission) visit(it *item) {
	if it.state.Swap(visited) != visited {
		s.ready <- it
	}
}

// forEach works on several of a list at once, and starts them in order.
func forEach[T any](ctx context.Context, list []T, do func(ctx context.Context, index int, element T) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i := 0; i < len(list) && inner.Err() == nil; i++ {
		group.Go(func() error { return do(inner, i, list[i]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// gather gives the tasks their keys.
func (s *submission) gather(ctx context.Context, tasks []Task) error {
	var k packer
	items := make([]*item, len(tasks))
	err := forEach(ctx, tasks, func(_ context.Context, i int, t Task) error {
		it := &item{order: order{route: route{s.config.Version, t.Kind, t.Needs}, Alone: t.Alone, Label: clip(t.Label)}, indexes: []int{i}}
		var err error
		if it.order.Input, err = k.pack(t.Input, t.Files); err != nil {
			it.failure.Store(&err)
		} else {
			it.key = it.order.key()
		}
		items[i] = it
		return nil
	})
	if err != nil {
		return err
	}
	for i, it := range items {
		switch twin := s.byKey[it.key]; {
		case it.key == "":
			s.visit(it)
		case twin != nil:
			twin.indexes = append(twin.indexes, i)
			continue
		default:
			s.byKey[it.key] = it
		}
		s.items = append(s.items, it)
	}
	return nil
}

func (s *submission) in(state int32) (items []*item) {
	for _, it := range s.items {
		if it.state.Load() == state {
			items = append(items, it)
		}
	}
	return items
}

// routes counts the items without an outcome by the workers that they need.
func (s *submission) routes() map[route]int {
	counts := map[route]int{}
	for _, it := range s.items {
		if it.state.Load() != visited {
			counts[it.order.route]++
		}
	}
	return counts
}

// findOutcomes calls found for each of the items that has an outcome.
func (s *submission) findOutcomes(ctx context.Context, items []*item, found func(*item)) error {
	// Listing all outcomes costs about this much less, for each, than asking for one.
	const listingGain = 50
	var stored uint64
	err := s.request(ctx, func(ctx context.Context) error {
		fresh, err := s.js.Stream(ctx, s.outcomes.CachedInfo().Config.Name)
		if err == nil {
			stored = fresh.CachedInfo().State.Msgs
		}
		return err
	})
	if err != nil {
		return err
	}
	if stored < uint64(listingGain*len(items)) {
		listed, err := s.list(ctx, s.outcomes, "*", "*")
		if err != nil {
			return err
		}
		items = slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !listed[it.key] })
	}
	return forEach(ctx, items, func(ctx context.Context, _ int, it *item) error {
		settled, err := s.settled(ctx, it.key)
		if settled {
			found(it)
		}
		return err
	})
}

// feed queues the items.
func (s *submission) feed(ctx context.Context) error {
	return forEach(ctx, s.in(unsent), func(ctx context.Context, _ int, it *item) error {
		_, err := s.enqueue(ctx, it)
		it.state.CompareAndSwap(unsent, waiting)
		return err
	})
}

// enqueue reports whether the item was not in its queue already.
func (s *submission) enqueue(ctx context.Context, it *item) (added bool, err error) {
	o := it.order
	if o.Input, err = s.send(ctx, o.Input); err == nil {
		added, err = s.storeFirst(ctx, s.subject(onTask, o.queue(), it.key), o)
	}
	if _, own := errors.AsType[fileError](err); own {
		failure := err
		it.failure.Store(&failure)
		s.visit(it)
		return false, nil
	}
	if added {
		s.hint(onWake, o.queue())
	}
	return added, err
}

// sweep visits the items that have left their queues, since hints are lost in an outage.
// After one, and now and then, it also looks for the outcomes of those that have not.
func (s *submission) sweep(ctx context.Context) error {
	const thoroughEvery = 30
	link, pause := s.currentLink(), sweepEvery
	for round := 1; sleep(ctx, pause); round++ {
		start, items := time.Now(), s.in(waiting)
		queued, err := s.list(ctx, s.tasks, onTask, ">")
		if err != nil {
			return err
		}
		thorough := link.Err() != nil || round%thoroughEvery == 0
		if link.Err() == nil { // an outage says nothing of what a listing costs
			pause = min(max(sweepEvery, 10*time.Since(start)), 10*sweepEvery)
		}
		link = s.currentLink()
		for _, it := range items {
			if !queued[it.key] {
				s.visit(it)
			}
		}
		if thorough {
			if err := s.findOutcomes(ctx, s.in(waiting), s.visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// deliver hands over an item's outcome, or queues the item again if it has none.
func (s *submission) deliver(ctx context.Context, it *item, scratch string, each func(int, Result) error) (over bool, err error) {
	for len(it.indexes) > 0 {
		dir, err := os.MkdirTemp(scratch, "")
		if err != nil {
			return false, err
		}
		r, err := s.fetch(ctx, it, dir)
		if r != nil {
			err = each(it.indexes[0], *r)
			it.indexes = it.indexes[1:]
		}
		_ = atomicfile.RemoveAll(dir)
		if err != nil {
			return false, err
		}
		if r == nil {
			return false, s.requeue(ctx, it)
		}
	}
	return true, nil
}

// fetch returns nil if the item has no outcome.
func (s *submission) fetch(ctx context.Context, it *item, dir string) (*Result, error) {
	r := &Result{Key: it.key, Reused: it.reused}
	if failure := it.failure.Load(); failure != nil {
		r.Err = *failure
		return r, nil
	}
	p, a, err := s.outcome(ctx, it.key)
	if a != nil {
		r.Err, r.Worker = &a.Why, a.Why.Worker
		return r, nil
	} else if p == nil {
		return nil, err
	}
	r.Worker, r.Seconds = p.Worker, p.Seconds
	r.Value, r.Files, err = s.receive(ctx, p.Output, dir)
	if _, own := errors.AsType[fileError](err); own {
		r.Err = fmt.Errorf("the result from %s cannot be kept: %w", p.Worker, err)
	} else if errors.Is(err, errMissing) {
		return nil, s.Forget(ctx, it.key)
	} else if err != nil {
		return nil, err
	}
	return r, nil
}

func (s *submission) requeue(ctx context.Context, it *item) error {
	it.reused = false
	it.state.Store(waiting)
	if it.requeues == mostRequeues {
		err := fmt.Errorf("the task or its files vanished from the cluster %d times; check the server's disk and its limits", mostRequeues)
		it.failure.Store(&err)
		s.visit(it)
		return nil
	}
	added, err := s.enqueue(ctx, it)
	if added {
		it.requeues++
	}
	return err
}

// watchWorkers tells when the last worker for some items has gone or is held, and fails if none comes back.
func (s *submission) watchWorkers(ctx context.Context) error {
	goneSince, told, toldHeld := map[route]time.Time{}, map[route]bool{}, map[route]bool{}
	free := func(workers []WorkerStatus) []WorkerStatus {
		return slices.DeleteFunc(slices.Clone(workers), func(w WorkerStatus) bool { return w.Held })
	}
	for sleep(ctx, sweepEvery) {
		link, routes := s.currentLink(), s.routes()
		workers, err := s.rollCall(ctx, rollWindow, func(w []WorkerStatus) bool { return len(unserved(routes, free(w))) == 0 })
		if err != nil || link.Err() != nil {
			clear(goneSince) // nobody can answer in an outage
			continue
		}
		for r, count := range routes {
			if able := serving(r, workers); able != nil {
				if len(free(able)) == 0 && !toldHeld[r] {
					toldHeld[r] = true
					s.config.Say(fmt.Sprintf("the %s tasks wait: another process holds the machine of %s, as a timing does", r.Kind, able[0].Name))
				}
				if told[r] {
					s.config.Say("a worker is back")
				}
				delete(goneSince, r)
				delete(told, r)
				continue
			}
			if goneSince[r].IsZero() {
				goneSince[r] = time.Now()
			}
			switch gone := time.Since(goneSince[r]); {
			case gone > absentAfter && !told[r]:
				told[r] = true
				s.config.Say(fmt.Sprintf("%s; waiting %s for one", noWorker(r, count, workers), spell(s.config.Patience)))
			case gone > s.config.Patience:
				return fmt.Errorf("%s; with a worker, the same command goes on from here", noWorker(r, count, workers))
			}
		}
	}
	return nil
}

// Forget removes a result that proved wrong, so that the next Run computes it again.
func (c *Client) Forget(ctx context.Context, key string) error {
	return c.erase(ctx, c.outcomes, onResult, key)
}
