package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

const (
	// A task is set aside after mostFailures errors of its handler, or once mostLosses of its
	// recorded attempts have ended with a worker that was never heard of again.
	mostFailures = 3
	mostLosses   = 3
	heartbeat    = lease / 5
	// failurePause is how long a task that failed stays out of its queue.
	failurePause = 500 * time.Millisecond
	longestText  = 4000
)

// history is what went wrong with a task so far. The start of a first delivery is not recorded,
// which spares nearly every task a write to disk.
type history struct {
	// Sequence is the task's place in the stream. A task that is queued anew starts afresh.
	Sequence uint64 `json:"sequence"`
	// Failed lists the workers whose handler failed, and Unfinished those who began and never said how it ended.
	Failed     []identity `json:"failed"`
	Unfinished []identity `json:"unfinished"`
}

type identity struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func among(who identity) func(WorkerStatus) bool {
	return func(w WorkerStatus) bool { return w.ID == who.ID }
}

// attempt is one delivery of a task to a worker, whose lease it renews until it is over.
type attempt struct {
	*worker
	queue   *queue
	message jetstream.Msg
	key     string
	order   order
	history history
	again   bool // whether it was delivered before
	more    bool // whether others wait behind it
	// holding answers those who ask whether the task is in hand.
	holding    *nats.Subscription
	endRenewal func()
}

func (w *worker) newAttempt(q *queue, message jetstream.Msg) *attempt {
	a := &attempt{worker: w, queue: q, message: message, key: lastWord(message.Subject())}
	if meta, err := message.Metadata(); err == nil {
		a.history.Sequence, a.again, a.more = meta.Sequence.Stream, meta.NumDelivered > 1, meta.NumPending > 0
	}
	ctx, cancel := context.WithCancel(context.Background())
	var renewal sync.WaitGroup
	renewal.Go(func() {
		for sleep(ctx, heartbeat) {
			_ = message.InProgress()
		}
	})
	a.endRenewal = func() { cancel(); renewal.Wait() }
	return a
}

// alone also holds for a task that may be killing workers, so that it takes no other with it.
func (a *attempt) alone() bool { return a.order.Alone || len(a.history.Unfinished) > 0 }

func (a *attempt) release() {
	a.endRenewal()
	if a.holding != nil {
		_ = a.holding.Unsubscribe()
	}
}

// giveBack returns the task to its queue. If that is lost, the lease lapses.
func (a *attempt) giveBack(delay time.Duration) {
	a.release()
	_ = a.message.NakWithDelay(delay)
	time.AfterFunc(delay+lockPoll, func() { a.hint(onWake, a.queue.queue()) })
}

// finish takes the task out of its queue. If that is lost, the next worker finds the outcome.
func (a *attempt) finish() {
	a.release()
	_ = a.message.Ack()
	a.hint(onDone, a.key)
}

type verdict int

const (
	runIt   verdict = iota
	leaveIt         // it is back in its queue
	passIt          // it is out of its queue, or in other hands
)

// vet decides whether to run the task here and now. Unless so, or after an error, the attempt is over.
func (a *attempt) vet(ctx context.Context) (verdict, error) {
	// Another worker may still be at it: its lease lapsed while the server restarted, or the queue was
	// emptied and filled again. The question comes first, since that worker may finish at any moment.
	ask, cancel := context.WithTimeout(ctx, rollWindow)
	defer cancel()
	if _, err := a.conn.RequestWithContext(ask, a.subject(onHolder, a.key), nil); err == nil {
		a.release()
		return passIt, nil
	}
	if settled, err := a.settled(ctx, a.key); err != nil {
		return 0, err
	} else if settled {
		a.finish()
		return passIt, nil
	}
	if json.Unmarshal(a.message.Data(), &a.order) != nil || a.order.route != a.queue.route || a.order.key() != a.key {
		a.order = order{route: a.queue.route, Label: a.key}
		return passIt, a.setAside(ctx, "the task's content does not match its key", a.Name, false)
	}
	if !a.again {
		return runIt, nil
	}
	if past, err := load[history](ctx, a.Client, onHistory, a.key); err != nil {
		return 0, err
	} else if past != nil && past.Sequence == a.history.Sequence {
		a.history = *past
	}
	return a.weighHistory(ctx)
}

func (a *attempt) weighHistory(ctx context.Context) (verdict, error) {
	h := &a.history
	if len(h.Unfinished) >= mostLosses {
		workers, err := a.rollCall(ctx, absentAfter, nil)
		if err != nil {
			return 0, err
		}
		// A worker that answers was only cut off.
		h.Unfinished = slices.DeleteFunc(h.Unfinished, func(who identity) bool { return slices.ContainsFunc(workers, among(who)) })
		if len(h.Unfinished) >= mostLosses {
			reason := "one worker after another died while running it; it may need more memory than they have"
			return passIt, a.setAside(ctx, reason, h.Unfinished[len(h.Unfinished)-1].Name, false)
		}
	}
	// One broken machine must not use up the attempts of every task.
	if slices.Contains(h.Failed, a.identity()) {
		untried, err := a.hasColleague(ctx, func(other WorkerStatus) bool {
			return other.serves(a.queue.route) && !slices.Contains(h.Failed, identity{other.ID, other.Name})
		})
		if err != nil {
			return 0, err
		} else if untried {
			a.giveBack(failurePause)
			return leaveIt, nil
		}
	}
	return runIt, nil
}

func (w *worker) identity() identity { return identity{w.id, w.Name} }

func (a *attempt) setAside(ctx context.Context, reason, last string, badInput bool) error {
	why := SetAsideError{
		Key: a.key, Kind: a.order.Kind, Label: a.order.Label, Reason: clip(reason), Worker: last, BadInput: badInput,
		Attempts: max(len(a.history.Failed)+len(a.history.Unfinished), 1),
	}
	if err := a.store(ctx, a.subject(onAside, a.key), aside{why, a.order}); err != nil {
		return err
	}
	a.finish()
	a.log("set aside: " + why.Reason)
	return nil
}

func (a *attempt) log(what string) {
	a.Log(fmt.Sprintf("%s %s: %s", a.order.Kind, cmp.Or(a.order.Label, a.key), what))
}

func (a *attempt) record(ctx context.Context, h history) error {
	return a.store(ctx, a.subject(onHistory, a.key), h)
}

// run does the task, and stores how it ended.
func (a *attempt) run(ctx context.Context) {
	a.holding, _ = a.conn.Subscribe(a.subject(onHolder, a.key), func(m *nats.Msg) { _ = m.Respond(nil) })
	a.mu.Lock()
	a.running[a] = time.Now()
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.running, a)
	}()
	// A worker that is told to stop has a moment to store what it knows.
	closing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(requestTimeout, cancel) })()

	var err error
	if a.again {
		begun := a.history
		begun.Unfinished = append(slices.Clone(begun.Unfinished), a.identity())
		err = a.record(ctx, begun)
	}
	if err == nil {
		err = a.produce(ctx, closing)
	}
	switch {
	case err == nil:
		a.finish()
	case errors.Is(err, errMissing):
		a.finish()
		a.log("its files are gone from the cluster; its submitter sends it again")
	// Ctrl-C reaches a handler's child processes too, and may do so first.
	case !sleep(ctx, retryPause):
		if a.again {
			_ = a.record(closing, a.history)
		}
		a.giveBack(0)
		a.log("given back")
	default:
		if failure := a.fail(closing, err); failure != nil {
			// Without a record the task would come back for ever.
			a.giveBack(lease)
			a.end(failure)
		}
	}
}

func (a *attempt) fail(ctx context.Context, cause error) error {
	a.history.Failed = append(a.history.Failed, a.identity())
	if bad := errors.Is(cause, fault.ErrInput); bad || len(a.history.Failed) >= mostFailures {
		return a.setAside(ctx, cause.Error(), a.Name, bad)
	}
	if err := a.record(ctx, a.history); err != nil {
		return err
	}
	a.giveBack(failurePause)
	a.log("failed, and will be tried again: " + clip(cause.Error()))
	return nil
}

// produce fetches the input, calls the handler and stores the result.
func (a *attempt) produce(ctx, closing context.Context) error {
	dir, err := os.MkdirTemp(a.scratch, "")
	if err != nil {
		return err
	}
	defer func() { _ = atomicfile.RemoveAll(dir) }()
	job := Job{Key: a.key, Label: a.order.Label, Dir: dir}
	if job.Input, job.Files, err = a.receive(ctx, a.order.Input, dir); err != nil {
		return err
	}
	var output Output
	start := time.Now()
	if p := fault.Catch(func() { output, err = a.queue.handle(ctx, job) }); p.Cause != nil {
		return fmt.Errorf("internal error: %v", p.Cause)
	}
	// A search that is interrupted returns its best so far, which must not stand for the whole task.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	p := product{Worker: a.Name, Seconds: time.Since(start).Seconds()}
	if p.Output, err = new(packer).pack(output.Value, output.Files); err == nil {
		p.Output, err = a.send(closing, p.Output)
	}
	if err == nil {
		_, err = a.storeFirst(closing, a.subject(onResult, a.key), p)
	}
	if err != nil {
		return errors.New("storing the result: " + err.Error()) // which is no fault of the input
	}
	a.mu.Lock()
	a.done++
	a.mu.Unlock()
	a.log("done in " + words.Duration(p.Seconds))
	return nil
}

// clip keeps a label or a reason to a length that fits in any message.
func clip(text string) string {
	if len(text) > longestText {
		text = text[:longestText] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
