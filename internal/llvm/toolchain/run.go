package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// MemoryLimit is the most bytes of data that a worker or a limited command may hold.
const MemoryLimit = 4 << 30

// ErrTimeout is matched by the error of a command that outlasted its limit.
var ErrTimeout = errors.New("ran out of time")

// Command is one run of a compiler or another tool.
type Command struct {
	Path string
	Args []string
	// Dir is the working folder, and Env adds KEY=value pairs to the environment.
	Dir   string
	Env   []string
	Stdin []byte
	// Limit, when positive, bounds the time, and bounds the memory by MemoryLimit.
	Limit time.Duration
}

// Output is what a command printed.
type Output struct{ Stdout, Stderr []byte }

// ExitError is the error of a command that ran and failed.
type ExitError struct {
	Program string
	// Status is the exit status, or -1 after a signal.
	Status int
	Stderr string
}

func (e *ExitError) Error() string {
	if said := strings.TrimSpace(e.Stderr); said != "" {
		return said
	}
	if e.Status < 0 {
		return e.Program + " was ended by a signal"
	}
	return fmt.Sprintf("%s ended with status %d", e.Program, e.Status)
}

// Run runs a command in a process group of its own, which a terminal's Ctrl-C
// does not reach, and kills the group when ctx or the limit ends.
func Run(ctx context.Context, c Command) (Output, error) {
	program := filepath.Base(c.Path)
	if c.Limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Limit, fmt.Errorf("%s %w after %v", program, ErrTimeout, c.Limit.Round(time.Millisecond)))
		defer cancel()
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, &stdout, &stderr, time.Second
	if c.Stdin != nil {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	if c.Env != nil {
		cmd.Env = append(os.Environ(), c.Env...)
	}
	isolate(cmd)
	err := cmd.Start()
	if err == nil {
		if c.Limit > 0 {
			limit(cmd.Process.Pid, c.Limit)
		}
		err = cmd.Wait()
	}
	out := Output{stdout.Bytes(), stderr.Bytes()}
	if err != nil && ctx.Err() != nil {
		return out, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return out, &ExitError{program, exit.ExitCode(), stderr.String()}
	}
	return out, err
}
