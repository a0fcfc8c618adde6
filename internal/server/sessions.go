package server

import (
	"context"
	"crypto/rand"
	"io"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// rememberedEnds is the number of past sessions for which an error can say how they ended.
const rememberedEnds = 4096

// turn is a lock for which the wait can be given up.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) give() { <-t }

// session holds an environment or a policy for a client.
type session struct {
	id    string
	owner *connection // nil unless bound
	// held belongs to whoever has the turn.
	held io.Closer
	turn turn

	// The rest belongs to the table's lock.
	calls  int
	used   time.Time
	expiry *time.Timer
	// interrupt cancels the call that has the turn.
	interrupt context.CancelFunc
	// end is the error of every call once the session has left the table.
	end error
}

// table holds the sessions, and ends them when they are closed, idle or orphaned.
type table struct {
	most int
	idle time.Duration
	// living counts the sessions from the start of their making to the end of their closing.
	living sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session
	places   int // taken, as living counts them
	ends     *lru.Cache[string, error]
	closed   bool
}

func newTable(most int, idle time.Duration) *table {
	ends, _ := lru.New[string, error](rememberedEnds) // only a size below 1 is an error
	return &table{most: most, idle: idle, sessions: map[string]*session{}, ends: ends}
}

func (t *table) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.places
}

// add makes a session of what create returns. A full table refuses before anything is made.
func (t *table) add(ctx context.Context, bound bool, create func() (io.Closer, error)) (id string, err error) {
	if err := t.reserve(); err != nil {
		return "", err
	}
	s := &session{id: rand.Text(), turn: newTurn()}
	if bound {
		s.owner = connectionOf(ctx)
	}
	if cause := fault.Catch(func() { s.held, err = create() }).Cause; cause != nil {
		err = panicked(cause)
	}
	if err != nil {
		t.vacate()
		return "", err
	}
	if !t.enter(ctx, s) {
		t.release(s)
		return "", context.Canceled
	}
	return s.id, nil
}

func (t *table) reserve() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return context.Canceled
	}
	if t.places >= t.most {
		return failf(pb.Error_KIND_LIMIT, "the server has %d sessions, which is its limit; close one, or raise its --max-sessions", t.most)
	}
	t.places++
	t.living.Add(1)
	return nil
}

func (t *table) vacate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.places--
	t.living.Done()
}

// enter reports false if nobody is left to learn the session's id.
func (t *table) enter(ctx context.Context, s *session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || ctx.Err() != nil || s.owner != nil && s.owner.ended {
		return false
	}
	t.sessions[s.id], s.used = s, time.Now()
	if t.idle > 0 {
		s.expiry = time.AfterFunc(t.idle, func() { t.expire(s) })
	}
	return true
}

// use runs a call on what a session holds, after any earlier one. A panic closes the session.
func (t *table) use(ctx context.Context, id string, call func(context.Context, io.Closer) error) (err error) {
	s, err := t.begin(id)
	if err != nil {
		return err
	}
	defer t.finish(s)
	if err := s.turn.take(ctx); err != nil {
		return err
	}
	defer s.turn.give()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	s.interrupt, err = cancel, s.end
	t.mu.Unlock()
	if err != nil {
		return err
	}
	cause := fault.Catch(func() { err = call(ctx, s.held) }).Cause
	if cause == nil && err == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case cause != nil:
		t.remove(s, failf(pb.Error_KIND_SESSION_CLOSED, "the session was closed after an internal error: %v", cause))
		return panicked(cause)
	case s.end != nil:
		return s.end
	case ctx.Err() != nil:
		return ctx.Err() // a worker that was stopped may report only that it died
	}
	return err
}

func (t *table) begin(id string) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s, ok := t.sessions[id]; ok {
		s.calls++
		return s, nil
	}
	if end, ok := t.ends.Peek(id); ok {
		return nil, end
	}
	return nil, failf(pb.Error_KIND_SESSION_UNKNOWN, "there is no session %.40q; if the server was restarted, open a new one", id)
}

func (t *table) finish(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.calls--
	s.used = time.Now()
}

func (t *table) expire(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch left := t.idle - time.Since(s.used); {
	case s.end != nil:
	case s.calls > 0:
		s.expiry.Reset(t.idle)
	case left > 0:
		s.expiry.Reset(left)
	default:
		t.remove(s, failf(pb.Error_KIND_SESSION_EXPIRED, "the session was freed after %v without a call; open a new one, or raise the server's --idle", t.idle))
	}
}

// remove ends a session and its current call, and returns a channel that is closed
// when all that it held is free. The caller holds the lock.
func (t *table) remove(s *session, end error) <-chan struct{} {
	freed := make(chan struct{})
	if s.end != nil {
		close(freed)
		return freed
	}
	s.end = end
	delete(t.sessions, s.id)
	t.ends.Add(s.id, end)
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.interrupt != nil {
		s.interrupt()
	}
	go func() {
		defer close(freed)
		t.release(s)
	}()
	return freed
}

func (t *table) release(s *session) {
	defer t.vacate()
	_ = s.turn.take(context.Background())
	defer s.turn.give()
	// The client can do nothing about an environment that fails to close.
	fault.Catch(func() { _ = s.held.Close() })
}

// close returns when the sessions' places are free again.
func (t *table) close(ctx context.Context, ids []string) error {
	var waits []<-chan struct{}
	t.mu.Lock()
	for _, id := range ids {
		if s, ok := t.sessions[id]; ok {
			waits = append(waits, t.remove(s, failf(pb.Error_KIND_SESSION_CLOSED, "the session is closed")))
		}
	}
	t.mu.Unlock()
	for _, freed := range waits {
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// disown ends the sessions of a connection that has ended.
func (t *table) disown(c *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.ended = true
	for _, s := range t.sessions {
		if s.owner == c {
			t.remove(s, failf(pb.Error_KIND_SESSION_EXPIRED, "the session was freed with the connection that opened it; open a new one"))
		}
	}
}

// shut ends all sessions, and reports whether they were free within a time.
func (t *table) shut(patience time.Duration) bool {
	t.mu.Lock()
	t.closed = true
	for _, s := range t.sessions {
		t.remove(s, failf(pb.Error_KIND_SESSION_EXPIRED, "the server is stopping"))
	}
	t.mu.Unlock()
	done := make(chan struct{})
	go func() {
		t.living.Wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}
