package cc

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

// grace is how long an interrupted call has to end its compilers.
const grace = 2 * time.Second

// watchSignals returns a context that a signal cancels. The process then ends by that signal,
// in stop or after the grace, and writes no object: the next build would take it for a finished one.
func watchSignals() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals, stopped, done := make(chan os.Signal, 1), make(chan struct{}), make(chan struct{})
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		defer close(done)
		s, received := <-signals
		if cancel(); !received {
			return
		}
		select {
		case <-stopped:
		case <-time.After(grace):
		}
		atomicfile.Halt()
		die(s)
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		close(stopped)
		<-done
	}
}
