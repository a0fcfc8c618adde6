// Package oneshot is the main of a benchmark's program that does one job and prints its result as JSON.
package oneshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/burnish-rl/burnish"
)

// Main exits with 1 if the job fails or is interrupted, so that no partial result is taken for a whole one.
func Main(name string, run func(ctx context.Context, args []string) (any, error)) {
	burnish.WorkerMain()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	result, err := run(ctx, os.Args[1:])
	if err = errors.Join(err, ctx.Err()); err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, name+":", err)
		os.Exit(1)
	}
}
