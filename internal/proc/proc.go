// Package proc supervises worker processes, so that a crash or hang in foreign
// code costs one call. It moves bytes and does not know what they mean.
//
// Requests and replies travel over two pipes of their own, each as a
// little-endian 64-bit length and that many bytes, so nothing that a library
// prints can corrupt them. A worker exits when its request pipe closes, which
// also happens when its parent is killed.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

// ErrCrashed is matched by the error of a call during which the worker died.
var ErrCrashed = errors.New("the worker crashed")

// ErrKilled is matched, beside ErrCrashed, when something outside killed the
// worker. The call may well succeed if it is made again.
var ErrKilled = fmt.Errorf("%w", ErrCrashed)

// ErrClosed is the error of a call to a closed Worker.
var ErrClosed = errors.New("the worker is closed")

// Spec says how to start a worker.
type Spec struct {
	// Kind selects which call to Serve answers.
	Kind string
	// Binary is the program to run. Empty means the current one.
	Binary string
	Args   []string
	// Env holds KEY=value pairs that are added to the parent's environment.
	Env []string
}

// Worker is a child process that is started on demand, and again after it is
// lost. It is safe for concurrent use and answers one call at a time.
type Worker struct {
	spec   Spec
	turn   chan struct{} // holds a token while someone uses child
	life   context.Context
	end    context.CancelCauseFunc
	child  *child
	newest atomic.Pointer[child]
}

// New returns a worker whose process starts with the first call.
func New(spec Spec) *Worker {
	life, end := context.WithCancelCause(context.Background())
	return &Worker{spec: spec, turn: make(chan struct{}, 1), life: life, end: end}
}

// ErrHung is matched by the error of a call that outlasted its limit.
var ErrHung = errors.New("the worker did not answer")

// Call sends a request and waits for the reply. If ctx ends or the worker
// takes longer than a positive limit, the process is killed and the error is
// the context's cause or ErrHung. Time spent behind other calls is not counted.
func (w *Worker) Call(ctx context.Context, limit time.Duration, request []byte) ([]byte, error) {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := cmp.Or(context.Cause(ctx), context.Cause(w.life)); err != nil {
		return nil, err
	}
	if w.child != nil && w.child.gone() {
		w.stop()
	}
	if w.child == nil {
		c, err := start(w.spec)
		if err != nil {
			return nil, fmt.Errorf("starting the %s worker: %w", w.spec.Kind, err)
		}
		w.child = c
		w.newest.Store(c)
	}
	return w.exchange(ctx, limit, request)
}

func (w *Worker) exchange(ctx context.Context, limit time.Duration, request []byte) ([]byte, error) {
	type answer struct {
		reply  []byte
		err    error
		caught fault.Panic
	}
	c, answered := w.child, make(chan answer, 1)
	go func() {
		var a answer
		a.caught = fault.Catch(func() { a.reply, a.err = c.roundTrip(request) })
		answered <- a
	}()
	var overdue <-chan time.Time
	if limit > 0 {
		overdue = time.After(limit)
	}
	var err error
	select {
	case a := <-answered:
		if a.caught.Resume(); a.err == nil {
			return a.reply, nil
		}
		err = c.crash()
	case <-c.exited:
		err = c.crash()
	case <-overdue:
		err = fmt.Errorf("%w within %v", ErrHung, limit.Round(time.Millisecond))
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-w.life.Done():
		err = ErrClosed
	}
	w.stop()
	return nil, err
}

// PID returns the id of the running process, or 0 when there is none.
func (w *Worker) PID() int {
	if c := w.newest.Load(); c != nil && !c.gone() {
		return c.cmd.Process.Pid
	}
	return 0
}

// Close ends the process, even in the middle of a call, and waits for it.
func (w *Worker) Close() {
	w.end(ErrClosed)
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.stop()
}

func (w *Worker) stop() {
	if w.child != nil {
		w.child.stop()
		w.child = nil
	}
}

// child is one life of a worker.
type child struct {
	cmd               *exec.Cmd
	family            family
	requests, replies *os.File
	output            tail
	exited            chan struct{}
}

func start(spec Spec) (*child, error) {
	if os.Getenv(kindEnv) != "" {
		// Otherwise each copy of the program would start another.
		return nil, errNoWorkerMain
	}
	binary := spec.Binary
	if binary == "" {
		var err error
		if binary, err = self(); err != nil {
			return nil, err
		}
	}
	in, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeAll(in)
	replies, out, err := os.Pipe()
	if err != nil {
		closeAll(requests)
		return nil, err
	}
	defer closeAll(out)

	c := &child{cmd: exec.Command(binary, spec.Args...), requests: requests, replies: replies, exited: make(chan struct{})}
	if spec.Binary == "" {
		c.cmd.Args[0] = os.Args[0]
	}
	c.cmd.Stdout, c.cmd.Stderr = &c.output, &c.output
	c.cmd.WaitDelay = time.Second // a grandchild may hold the output pipe open
	pipes, err := inherit(c.cmd, in, out)
	if err == nil {
		c.cmd.Env = append(os.Environ(), kindEnv+"="+spec.Kind, pipesEnv+"="+pipes, "GOTRACEBACK=none")
		c.cmd.Env = append(c.cmd.Env, spec.Env...)
		err = c.cmd.Start()
	}
	if err != nil {
		closeAll(requests, replies)
		return nil, err
	}
	c.family = familyOf(c.cmd.Process)
	go func() {
		_ = c.cmd.Wait() // crash reads the status from ProcessState
		close(c.exited)
	}()
	return c, nil
}

func (c *child) roundTrip(request []byte) ([]byte, error) {
	if err := writeFrame(c.requests, request); err != nil {
		return nil, err
	}
	return readFrame(c.replies)
}

func (c *child) gone() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *child) stop() {
	if !c.gone() {
		c.family.kill()
	}
	<-c.exited
	c.family.release()
	closeAll(c.requests, c.replies)
}

// crash waits for a dying process and describes its end.
func (c *child) crash() error {
	kind := ErrCrashed
	select {
	case <-c.exited:
		if status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGKILL {
			kind = ErrKilled
		}
	case <-time.After(2 * time.Second):
		c.stop()
	}
	if said := c.output.summary(); said != "" {
		return fmt.Errorf("%w (%v) after printing %q", kind, c.cmd.ProcessState, said)
	}
	return fmt.Errorf("%w (%v)", kind, c.cmd.ProcessState)
}

// closeAll closes pipe ends, which hold nothing that could be lost.
func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
