// Package atomicfile writes files whole or not at all, and keeps scratch folders
// that a later run removes if their owner is killed. It knows no file format.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
)

const stagingPrefix = ".burnish-writing-"

// Check returns an input error unless path can be written and is none of the
// inputs, under whatever name. It leaves nothing behind.
func Check(path string, inputs ...string) error {
	s, err := Stage(path, inputs...)
	if err == nil {
		s.Abort()
	}
	return err
}

// Write replaces the file at path with what write produces. After an error the
// folder is as it was.
func Write(path string, write func(io.Writer) error) error {
	s, err := Stage(path)
	if err != nil {
		return err
	}
	defer s.Abort()
	if _, err := s.Add(filepath.Base(path), write); err != nil {
		return err
	}
	return s.Commit()
}

// WriteBytes is Write for content that is already in memory.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Staging holds a file, and any companions it refers to, in a hidden folder
// beside their destination. There they already have their final names.
type Staging struct {
	path    string
	scratch *Scratch
	names   []string
}

// Stage prepares to replace path, with the checks of Check.
func Stage(path string, inputs ...string) (*Staging, error) {
	if err := replaceable(path, inputs); err != nil {
		return nil, err
	}
	dir, _ := filepath.Split(path)
	if dir == "" {
		dir = "."
	}
	scratch, err := NewScratch(dir, stagingPrefix)
	switch {
	case err == nil:
		return &Staging{path: path, scratch: scratch}, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Inputf("%s: cannot be written, because the folder %s does not exist or takes no files; create it or choose another path", path, dir)
	case Full(err):
		return nil, failed(path, err)
	default:
		return nil, fault.Inputf("%s: cannot be written: %w; choose another path", path, Cause(err))
	}
}

func replaceable(path string, inputs []string) error {
	if path == "" {
		return fault.Inputf("the output path is empty; name a file")
	}
	old, err := os.Stat(path)
	switch {
	case os.IsPathSeparator(path[len(path)-1]) || err == nil && old.IsDir():
		return fault.Inputf("%s: is a folder; name the file to write", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fault.Inputf("%s: cannot be written: %w; choose another path", path, Cause(err))
	case !old.Mode().IsRegular():
		return fault.Inputf("%s: is a device or a pipe; name a regular file to write", path)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(old, info) {
			return fault.Inputf("%s: is the same file as the input %s, which burnish never changes; choose another output", path, input)
		}
	}
	// A rename would succeed, and so defeat the owner's protection.
	if old.Mode().Perm()&0o222 == 0 {
		return fault.Inputf("%s: is read-only; remove it or choose another path", path)
	}
	return nil
}

// Add writes and syncs one file, and returns where it can be read until Commit.
// The file that is being replaced is added last.
func (s *Staging) Add(name string, write func(io.Writer) error) (string, error) {
	staged := filepath.Join(s.scratch.Dir, name)
	f, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", failed(s.path, err)
	}
	if old, err := os.Stat(s.path); err == nil {
		_ = f.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	w := bufio.NewWriterSize(f, 1<<16)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return "", failed(s.path, err)
	}
	s.names = append(s.names, name)
	return staged, nil
}

// Commit moves the files into place in the order they were added. A companion
// never replaces an existing file.
func (s *Staging) Commit() error {
	defer s.Abort()
	dir, main := filepath.Split(s.path)
	for i, name := range s.names {
		err := fs.ErrExist
		if _, statErr := os.Lstat(dir + name); name == main || statErr != nil {
			err = Rename(filepath.Join(s.scratch.Dir, name), dir+name)
		}
		if err != nil {
			for _, moved := range slices.Backward(s.names[:i]) {
				_ = os.Remove(dir + moved)
			}
			return failed(dir+name, err)
		}
		syncDir(dir + ".")
	}
	return nil
}

// Abort removes what was staged. It does nothing after Commit.
func (s *Staging) Abort() { _ = s.scratch.Close() }

// syncDir makes a rename durable where the system can sync a folder.
func syncDir(dir string) {
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync()
		_ = d.Close()
	}
}

func failed(path string, err error) error {
	if Full(err) {
		return fmt.Errorf("%s: not written: %w; free some space or choose another disk", path, Cause(err))
	}
	return fmt.Errorf("%s: not written: %w", path, Cause(err))
}

// Cause strips the operation and path from a file system error, for a message
// that names the file as the user does.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
