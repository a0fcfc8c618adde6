package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
)

// echoWindow is how soon a second signal counts as a copy of the first. timeout(1)
// and many launchers signal both the process and its group.
const echoWindow = 200 * time.Millisecond

// watchSignals returns a context that the first Ctrl-C or SIGTERM cancels. The
// second, or a SIGQUIT, ends the process; its workers then see their pipes close.
func watchSignals(c *console) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	if !fault.Debugging() {
		signal.Notify(signals, syscall.SIGQUIT)
	}
	go func() {
		var first time.Time
		for s := range signals {
			switch divert := c.divert.get(); {
			case s == os.Interrupt && first.IsZero() && divert != nil && divert():
			case s != syscall.SIGQUIT && first.IsZero():
				first = time.Now()
				cancel()
				c.interrupted()
			case s == syscall.SIGQUIT || time.Since(first) > echoWindow:
				atomicfile.Halt()
				c.endBar()
				c.say("stopped at once")
				os.Exit(exitFailed)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}
