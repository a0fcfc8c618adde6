package burnish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	checkName           = "--check"
	objectEnv           = "BURNISH_OBJECT"
	sourceEnv           = "BURNISH_SOURCE"
	defaultCheckTimeout = time.Minute
	// Of a failed test's output, only the end is shown.
	checkLines, checkBytes = 20, 4 << 10
)

// userCheck runs the user's test on objects. The path of an object is passed as an
// argument and never spliced into the command, so no character in it is special.
type userCheck struct {
	command string
	source  string
	limit   time.Duration

	// turn keeps runs apart, because most tests build at a fixed path.
	turn   *sync.Mutex
	probed bool
	// blind is set when the command passes without a real object.
	blind bool
}

func newUserCheck(o Options, turn *sync.Mutex) *userCheck {
	return &userCheck{command: o.LLVM.Check, source: o.Input, limit: cmp.Or(o.LLVM.CheckTimeout, defaultCheckTimeout), turn: turn}
}

// test returns an error unless the command passes on an object.
func (c *userCheck) test(ctx context.Context, object []byte) error {
	c.turn.Lock()
	defer c.turn.Unlock()
	// A command that forgets "$1" passes whatever burnish does. It is found out
	// first, so that what the test leaves behind was built from a real object.
	if !c.probed {
		c.probed, c.blind = true, c.run(ctx, nil) == nil
	}
	return c.run(ctx, object)
}

func (c *userCheck) run(ctx context.Context, object []byte) error {
	scratch, err := atomicfile.NewScratch("", "burnish-check-")
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }() // the next run removes what is left
	path := filepath.Join(scratch.Dir, "candidate.o")
	if err := os.WriteFile(path, object, 0o644); err != nil {
		return err
	}
	// Command.Limit would cap the memory too, which sanitizers and emulators do not survive.
	ctx, cancel := context.WithTimeoutCause(ctx, c.limit, fmt.Errorf("%s %w after %v (see --check-timeout)", checkName, toolchain.ErrTimeout, c.limit))
	defer cancel()
	_, err = toolchain.Run(ctx, toolchain.Command{
		Path: "sh", Args: []string{"-c", "exec >&2; " + c.command, "sh", path}, Env: []string{objectEnv + "=" + path, sourceEnv + "=" + c.source}, Tail: checkBytes,
	})
	if exit, ok := errors.AsType[*toolchain.ExitError](err); ok {
		status := &toolchain.ExitError{Program: checkName, Status: exit.Status}
		if said := strings.TrimSpace(exit.Stderr); said != "" {
			// Without the folder, which differs each time, a repeated failure reads the same.
			lines := strings.Split(strings.ReplaceAll(said, path, filepath.Base(path)), "\n")
			status.Stderr = fmt.Sprintf("%v, after printing:\n%s", status, strings.Join(lines[max(0, len(lines)-checkLines):], "\n"))
		}
		return status
	}
	return err
}
