package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

const (
	// LockDirEnv moves the files through which the workers of a machine take turns.
	LockDirEnv = "BURNISH_LOCK_DIR"
	lockPoll   = 20 * time.Millisecond
)

// machine is a readers-writer lock between processes. A task shares the floor, or has it alone.
// Whoever waits for the floor holds the door, so that nobody else comes in meanwhile.
type machine struct{ door, floor string }

func openMachine(dir string) (machine, error) {
	// TMPDIR differs between the users and batch jobs of one machine.
	common := "/tmp"
	if runtime.GOOS == "windows" {
		common = os.TempDir()
	}
	dir = cmp.Or(dir, os.Getenv(LockDirEnv), common)
	m := machine{filepath.Join(dir, "burnish-door.lock"), filepath.Join(dir, "burnish-floor.lock")}
	_ = os.MkdirAll(dir, 0o777)
	for _, path := range []string{m.door, m.floor} {
		l := newLock(path)
		if _, err := l.TryRLock(); err != nil {
			return m, fmt.Errorf("%s cannot be locked (%w); set %s to a folder that all workers of this machine share", path, atomicfile.Cause(err), LockDirEnv)
		}
		_ = l.Close()
	}
	return m, nil
}

// newLock opens without O_CREATE, which Linux refuses for another user's file in /tmp.
func newLock(path string) *flock.Flock {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644); err == nil {
			_ = f.Chmod(0o644)
			_ = f.Close()
		}
	}
	return flock.New(path, flock.SetFlag(os.O_RDONLY))
}

// hold waits for the door, and then for the floor.
func (m machine) hold(ctx context.Context, alone bool) (*flock.Flock, error) {
	door, floor := newLock(m.door), newLock(m.floor)
	if _, err := door.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	defer door.Close()
	take := floor.TryRLockContext
	if alone {
		take = floor.TryLockContext
	}
	_, err := take(ctx, lockPoll)
	return floor, err
}

// HoldMachine waits until no worker on this machine runs a task, and keeps it so until release is called.
func (c *Client) HoldMachine(ctx context.Context) (release func(), err error) {
	m, err := openMachine("")
	if err != nil {
		return nil, err
	}
	note := time.AfterFunc(absentAfter, func() {
		c.config.Say("waiting to time something until this machine's workers have finished the tasks in hand; `burnish cluster status` lists them")
	})
	defer note.Stop()
	floor, err := m.hold(ctx, true)
	if err != nil {
		return nil, err
	}
	return func() { _ = floor.Close() }, nil
}
