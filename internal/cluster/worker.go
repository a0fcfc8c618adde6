package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

// pollEvery is how often an idle worker asks for a task without a hint. Nothing announces a lapsed lease.
const pollEvery = time.Second

// Worker describes a worker.
type Worker struct {
	// Name defaults to the host's name and the process's number.
	Name string
	// Jobs is how many tasks it runs at once.
	Jobs   int
	Offers []Offer
	// LockDir is shared by the workers of one machine. The default is $LockDirEnv, or /tmp.
	LockDir string
	// Ready, if set, is called once the worker takes tasks.
	Ready func(WorkerStatus)
	// Log, if set, is told in a line how each attempt ended.
	Log func(string)
}

// queue is an offer and where its tasks come from.
type queue struct {
	route
	handle   Handler
	consumer jetstream.Consumer
	// hints is set while the worker is idle.
	hints *nats.Subscription
}

// worker asks for a task only when it could start it at once, so it never holds one that another could run.
type worker struct {
	*Client
	Worker
	id      string
	machine machine
	scratch string
	queues  []*queue
	slots   chan struct{}
	wake    chan struct{}
	jobs    sync.WaitGroup

	// roster is the last roll call, which only the dispatching goroutine uses. It is whole unless it ended early.
	roster      []WorkerStatus
	rosterWhole bool
	rosterAt    time.Time

	mu      sync.Mutex
	running map[*attempt]time.Time
	done    int
	// heldSince is when it began to wait for the machine, or zero.
	heldSince time.Time
}

// Work takes tasks until the context ends. It then gives back those in hand, and returns nil.
func (c *Client) Work(parent context.Context, config Worker) (err error) {
	host, _ := os.Hostname()
	config.Name, config.Jobs = cmp.Or(config.Name, fmt.Sprintf("%s/%d", host, os.Getpid())), max(config.Jobs, 1)
	if config.Log == nil {
		config.Log = func(string) {}
	}
	w := &worker{
		Client: c, Worker: config, id: rand.Text(), running: map[*attempt]time.Time{},
		slots: make(chan struct{}, config.Jobs), wake: make(chan struct{}, 1),
	}
	if w.machine, err = openMachine(config.LockDir); err != nil {
		return err
	}
	scratch, err := atomicfile.NewScratch("", "burnish-worker-")
	if err != nil {
		return err
	}
	defer scratch.Close()
	w.scratch = scratch.Dir
	ctx, cancel := c.bind(parent)
	defer w.jobs.Wait()
	defer cancel(nil)
	if err = w.join(ctx); err == nil {
		err = w.dispatch(ctx)
	}
	if parent.Err() != nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

// join opens the queues, and answers roll calls until the context ends.
func (w *worker) join(ctx context.Context) error {
	for _, offer := range w.Offers {
		q := &queue{route: route{w.config.Version, offer.Kind, offer.Has}, handle: offer.Handle}
		if slices.ContainsFunc(w.queues, func(other *queue) bool { return other.route == q.route }) {
			continue
		}
		if err := w.openQueue(ctx, q); err != nil {
			return err
		}
		w.queues = append(w.queues, q)
	}
	told := map[string]bool{w.config.Version: true}
	roll, err := w.conn.Subscribe(w.subject(onRoll), func(m *nats.Msg) {
		if theirs := clip(string(m.Data)); !told[theirs] {
			told[theirs] = true
			w.config.Say(fmt.Sprintf("burnish %s is looking for workers, but this one is %s and takes none of its tasks", theirs, w.config.Version))
		}
		answer, _ := json.Marshal(w.status())
		_ = m.Respond(answer)
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = roll.Unsubscribe() })
		err = w.persist(ctx, requestTimeout, w.conn.FlushWithContext)
	}
	if err == nil && w.Ready != nil {
		w.Ready(w.status())
	}
	return err
}

func (w *worker) openQueue(ctx context.Context, q *queue) error {
	return w.request(ctx, func(ctx context.Context) error {
		consumer, err := w.tasks.Consumer(ctx, q.queue())
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			consumer, err = w.tasks.CreateConsumer(ctx, jetstream.ConsumerConfig{
				Durable: q.queue(), FilterSubject: w.subject(onTask, q.queue(), "*"),
				AckPolicy: jetstream.AckExplicitPolicy, AckWait: lease, MaxAckPending: -1, InactiveThreshold: keepFor,
				// The history caps attempts. A cap on deliveries would count outages too, and strand the task.
				MaxDeliver: -1,
				Metadata:   map[string]string{"version": q.Version, "kind": q.Kind, "needs": q.Needs},
			})
		}
		if err == nil {
			q.consumer = consumer
		}
		return err
	})
}

// listen puts the worker among the idle ones, of which each hint wakes one, or takes it out.
// It reports whether that is a change.
func (w *worker) listen(idle bool) (changed bool) {
	for _, q := range w.queues {
		if idle && q.hints == nil {
			q.hints, _ = w.conn.QueueSubscribe(w.subject(onWake, q.queue()), "idle", func(*nats.Msg) { w.nudge() })
			changed = q.hints != nil
		} else if !idle && q.hints != nil {
			_ = q.hints.Unsubscribe()
			q.hints, changed = nil, true
		}
	}
	return changed
}

func (w *worker) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *worker) status() WorkerStatus {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := WorkerStatus{ID: w.id, Name: w.Name, Version: w.config.Version, Jobs: w.Jobs, Done: w.done, Offers: []Capability{}, Running: []Running{}}
	s.Held = !w.heldSince.IsZero() && time.Since(w.heldSince) > absentAfter
	for _, q := range w.queues {
		s.Offers = append(s.Offers, Capability{q.Kind, q.Needs})
	}
	for a, start := range w.running {
		s.Running = append(s.Running, Running{a.key, a.queue.queue(), a.order.Label, time.Since(start).Seconds()})
	}
	slices.SortFunc(s.Running, func(a, b Running) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return s
}

// dispatch serves the queues in turn, each for as many tasks as the worker has slots.
func (w *worker) dispatch(ctx context.Context) error {
	defer w.listen(false)
	for ctx.Err() == nil {
		idle := true
		for _, q := range w.queues {
			for range w.Jobs {
				found, err := w.takeOne(ctx, q)
				if err != nil {
					return err
				} else if !found {
					break
				}
				idle = false
			}
		}
		// A task may have come just before the worker began to listen.
		if idle && !w.listen(true) {
			select {
			case <-ctx.Done():
			case <-w.wake:
			case <-time.After(pollEvery):
			}
		}
	}
	return nil
}

// takeOne waits for a free slot and starts the queue's next task. It reports whether there was one.
func (w *worker) takeOne(ctx context.Context, q *queue) (found bool, err error) {
	select {
	case w.slots <- struct{}{}:
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	a, floor, err := w.admit(ctx, q)
	if a == nil {
		<-w.slots
		return false, err
	}
	// Two hints may have woken this one worker.
	if w.listen(false) && a.more {
		w.hint(onWake, q.queue())
	}
	run := func() {
		defer func() { <-w.slots }()
		defer floor.Close()
		a.run(ctx)
	}
	if a.alone() {
		run() // which leaves the door to the machine's other workers meanwhile
	} else {
		w.jobs.Go(run)
	}
	return true, nil
}

// shareMachine waits for a place on the floor, and lets it be known if that takes long.
func (w *worker) shareMachine(ctx context.Context) (*flock.Flock, error) {
	mark := func(since time.Time) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.heldSince = since
	}
	mark(time.Now())
	defer mark(time.Time{})
	note := time.AfterFunc(lease, func() {
		w.config.Say("waiting for another process on this machine, which times something or is about to")
	})
	defer note.Stop()
	return w.machine.hold(ctx, false)
}

// admit returns the next task with the hold on the machine that it needs.
func (w *worker) admit(ctx context.Context, q *queue) (*attempt, *flock.Flock, error) {
	floor, err := w.shareMachine(ctx)
	if err != nil {
		return nil, nil, err
	}
	a, err := w.claim(ctx, q)
	if a != nil && !a.alone() {
		return a, floor, nil
	}
	_ = floor.Close()
	// While the machine empties, the task goes back to its queue, where an idle worker may find it first.
	const briefly, patience = 10 * lockPoll, 25 * lockPoll
	door := newLock(w.machine.door)
	defer door.Close()
	for a != nil {
		soon, cancel := context.WithTimeout(ctx, briefly)
		first, _ := door.TryLockContext(soon, lockPoll)
		take := floor.TryRLockContext
		if a.alone() {
			take = floor.TryLockContext
		}
		held := false
		if first {
			held, _ = take(soon, lockPoll)
		}
		cancel()
		if held {
			return a, floor, nil
		}
		a.giveBack(0)
		if !first {
			w.nudge()
			break
		}
		soon, cancel = context.WithTimeout(ctx, patience)
		_, _ = floor.TryLockContext(soon, lockPoll)
		cancel()
		_ = floor.Close()
		a, err = w.claim(ctx, q)
	}
	return nil, nil, err
}

// claim returns the queue's next task that is for this worker to run, or nil.
func (w *worker) claim(ctx context.Context, q *queue) (*attempt, error) {
	for ctx.Err() == nil && w.conn.IsConnected() {
		batch, err := q.consumer.FetchNoWait(1)
		if err != nil {
			break // the connection has just broken
		}
		message, ok := <-batch.Messages()
		if !ok {
			if batch.Error() != nil {
				return nil, w.openQueue(ctx, q) // the server may have lost it
			}
			break
		}
		a := w.newAttempt(q, message)
		switch verdict, err := a.vet(ctx); {
		case err != nil:
			a.giveBack(0)
			return nil, err
		case verdict == runIt:
			return a, nil
		case verdict == leaveIt:
			w.nudge()
			sleep(ctx, 5*lockPoll)
			return nil, nil
		}
	}
	return nil, nil
}

// hasColleague reports whether a worker that suits has answered a recent roll call. Each answer is
// believed at once, but silence only after a long wait, since a busy worker is slow to answer.
func (w *worker) hasColleague(ctx context.Context, suits func(WorkerStatus) bool) (_ bool, err error) {
	found := func(workers []WorkerStatus) bool { return slices.ContainsFunc(workers, suits) }
	if time.Since(w.rosterAt) > lease || !w.rosterWhole && !found(w.roster) {
		w.roster, err = w.rollCall(ctx, absentAfter, found)
		w.rosterAt, w.rosterWhole = time.Now(), err == nil && !found(w.roster)
	}
	return found(w.roster), err
}
