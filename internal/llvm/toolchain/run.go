package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	// Await, if set, gives Stdin once the command has started, so that its start-up is not waited for.
	Await func() []byte
	// Limit, when positive, bounds the time, and bounds the memory by MemoryLimit.
	Limit time.Duration
	// MaxOutput, when positive, ends a command that prints more bytes than this on either stream.
	MaxOutput int
	// Tail, when positive, keeps only this many of the last bytes of each stream.
	Tail int
}

// Output is what a command printed.
type Output struct{ Stdout, Stderr []byte }

// ExitError is the error of a command that ran and failed.
type ExitError struct {
	Program string
	// Status is the exit status, or -1 after a signal.
	Status int
	Stderr string

	signal string
}

func (e *ExitError) Error() string {
	if said := strings.TrimSpace(e.Stderr); said != "" {
		return said
	}
	if e.Status < 0 {
		return strings.TrimSuffix(e.Program+" was ended by a signal: "+e.signal, ": ")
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
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := capture{most: c.MaxOutput, tail: c.Tail, overflow: func() { stop(fmt.Errorf("%s printed more than %d bytes", program, c.MaxOutput)) }}
	stderr := stdout
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, &stdout, &stderr, time.Second
	// Input is held back until the limits are in force.
	var input io.WriteCloser
	if c.Stdin != nil || c.Await != nil {
		var err error
		if input, err = cmd.StdinPipe(); err != nil {
			return Output{}, err
		}
	}
	if c.Env != nil {
		cmd.Env = append(cmd.Environ(), c.Env...)
	}
	isolate(cmd)
	err := cmd.Start()
	if err == nil {
		if c.Limit > 0 {
			limit(cmd.Process.Pid, c.Limit)
		}
		if input != nil {
			go func() {
				if c.Await != nil {
					c.Stdin = c.Await()
				}
				_, _ = input.Write(c.Stdin) // it need not read all
				_ = input.Close()
			}()
		}
		err = cmd.Wait()
	}
	out := Output{stdout.kept(), stderr.kept()}
	if err != nil && ctx.Err() != nil {
		return out, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return out, &ExitError{program, exit.ExitCode(), string(out.Stderr), strings.TrimPrefix(exit.String(), "signal: ")}
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return out, nil // it succeeded, and left a child that holds its output open
	}
	return out, err
}

// capture collects what a command prints.
type capture struct {
	data             []byte
	seen, most, tail int
	overflow         func()
}

func (c *capture) Write(p []byte) (int, error) {
	if c.seen += len(p); c.most > 0 && c.seen > c.most {
		c.overflow()
		return 0, io.ErrShortWrite
	}
	if c.data = append(c.data, p...); c.tail > 0 && len(c.data) > 2*c.tail {
		c.data = append(c.data[:0], c.kept()...)
	}
	return len(p), nil
}

func (c *capture) kept() []byte {
	if c.tail > 0 {
		return c.data[max(len(c.data)-c.tail, 0):]
	}
	return c.data
}
