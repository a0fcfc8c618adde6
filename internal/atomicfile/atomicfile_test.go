package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holdsOnly checks that path has this content and is alone in its folder.
func holdsOnly(t *testing.T, path, content string) {
	t.Helper()
	data, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if string(data) != content || len(entries) != 1 {
		t.Errorf("the file holds %q, want %q; its folder holds %v", data, content, entries)
	}
}

func TestWriteReplacesAndKeepsMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	must(t, WriteBytes(path, []byte("new")))
	holdsOnly(t, path, "new")
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestFullDiskLeavesEarlierFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, WriteBytes(path, []byte("old")))
	err := Write(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return &os.PathError{Op: "write", Path: "hidden", Err: syscall.ENOSPC}
	})
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "free some space") || strings.Contains(err.Error(), "hidden") {
		t.Errorf("got %v", err)
	}
	holdsOnly(t, path, "old")
}

func TestFailedCommitTakesBackCompanions(t *testing.T) {
	dir := t.TempDir()
	s, err := Stage(filepath.Join(dir, "out"))
	must(t, err)
	for _, name := range []string{"first", "taken", "out"} {
		_, err := s.Add(name, func(io.Writer) error { return nil })
		must(t, err)
	}
	must(t, os.WriteFile(filepath.Join(dir, "taken"), []byte("theirs"), 0o600))
	if s.Commit() == nil {
		t.Error("a companion replaced a file")
	}
	holdsOnly(t, filepath.Join(dir, "taken"), "theirs")
}

func TestCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("in", nil, 0o600))
	must(t, os.WriteFile("locked", nil, 0o400))
	must(t, os.Link("in", "hard"))
	must(t, os.Symlink("in", "soft"))
	for path, want := range map[string]string{
		"./in": "same file", "hard": "same file", "soft": "same file", ".": "is a folder", "new/": "is a folder",
		"no/out": "does not exist", "in/out": "cannot be written", "locked": "read-only", "": "empty",
		strings.Repeat("n", 300): "cannot be written",
	} {
		if err := Check(path, "in"); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", path, err, want)
		}
	}
	must(t, Check("out", "in"))
	if entries, _ := os.ReadDir("."); len(entries) != 4 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestScratchOfKilledRunIsSwept(t *testing.T) {
	parent := t.TempDir()
	open := func() *Scratch {
		s, err := NewScratch(parent, "p-")
		must(t, err)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
	alive, killed, users := open(), open(), filepath.Join(parent, "p-mine")
	must(t, os.Mkdir(users, 0o700))
	must(t, killed.lock.Close()) // as the system does when a process dies
	open()
	for dir, stays := range map[string]bool{alive.Dir: true, users: true, killed.Dir: false} {
		if _, err := os.Stat(dir); (err == nil) != stays {
			t.Errorf("%s: %v", dir, err)
		}
	}
}
