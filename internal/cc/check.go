package cc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const checkLimit = time.Minute

// check runs the user's command on a candidate. Paths reach it as an argument and as
// variables, never spliced into its text. Runs take turns, because most tests build at a fixed path.
func (u *unit) check(ctx context.Context, object []byte, env ...string) error {
	release, err := u.build.Turn(ctx, "check")
	if err != nil {
		return err
	}
	defer release()
	path := u.scratch + ".candidate.o"
	if err := os.WriteFile(path, object, 0o644); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkLimit, fmt.Errorf("the check command %w after %v", toolchain.ErrTimeout, checkLimit))
	defer cancel()
	_, err = toolchain.Run(ctx, toolchain.Command{
		Path: "sh", Args: []string{"-c", "exec >&2; " + u.settings.Check, "sh", path}, Dir: u.settings.Base, Tail: 4096,
		Env: append(env, insideEnv+"=1", "BURNISH_OBJECT="+path, "BURNISH_SOURCE="+u.record.Source, "BURNISH_OUTPUT="+u.record.Output),
	})
	if exit, ok := errors.AsType[*toolchain.ExitError](err); ok {
		// It must not be taken for the compiler's failure.
		said := strings.TrimSpace(exit.Stderr)
		return fmt.Errorf("the check command ended with status %d: %s", exit.Status, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return err
}
