package atomicfile

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const lockName = ".burnish-lock"

// Scratch is a private folder that lasts no longer than its process, or after a
// kill, than the next NewScratch with the same parent and prefix.
type Scratch struct {
	Dir string

	lock *os.File
	once sync.Once
}

// NewScratch makes a folder in parent, or with "" in the system's temporary folder.
func NewScratch(parent, prefix string) (*Scratch, error) {
	if parent == "" {
		parent = os.TempDir()
	}
	parent, err := filepath.EvalSymlinks(parent)
	if err == nil {
		parent, err = filepath.Abs(parent)
	}
	if err != nil {
		return nil, err
	}
	sweep(parent, prefix)
	making.RLock()
	defer making.RUnlock()
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	s := &Scratch{Dir: dir}
	live.Store(s, nil)
	// Content in the lock file tells a sweep that the lock has been taken. Where
	// the file system has no locks it stays empty, and the folder is never swept.
	if s.lock, err = os.Create(filepath.Join(dir, lockName)); err == nil && hold(s.lock) {
		_, err = s.lock.WriteString(strconv.Itoa(os.Getpid()))
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// Close removes the folder and all it holds.
func (s *Scratch) Close() (err error) {
	s.once.Do(func() {
		_ = s.lock.Close()
		err = RemoveAll(s.Dir)
		live.Delete(s)
	})
	return err
}

// live holds each *Scratch that has not been closed.
var live sync.Map

// making is shared while a folder is being made.
var making sync.RWMutex

// Halt is Abandon for a process whose other goroutines are still at work: from
// now on NewScratch never returns, so no folder appears before the exit.
func Halt() {
	making.Lock()
	Abandon()
}

// Abandon removes every scratch folder of this process, staged files included,
// although they are in use. The process must exit next.
func Abandon() {
	for key := range live.Range {
		// A file that is created during the removal makes it fail.
		if s := key.(*Scratch); RemoveAll(s.Dir) != nil {
			_ = s.Close() // Windows also keeps the lock while it is open
		}
	}
}

func sweep(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), prefix) {
			continue
		}
		dir := filepath.Join(parent, e.Name())
		lock := filepath.Join(dir, lockName)
		if info, err := os.Lstat(lock); err == nil {
			if info.Mode().IsRegular() && info.Size() > 0 && abandoned(lock) {
				_ = RemoveAll(dir)
			}
		} else if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(dir) // succeeds only when its owner died before putting anything in it
		}
	}
}
