//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"syscall"
)

// Full reports whether an error says that a disk or a quota has no room.
func Full(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Rename is os.Rename, which on Windows alone is worth trying again.
func Rename(from, to string) error { return os.Rename(from, to) }

// RemoveAll is os.RemoveAll, which on Windows alone needs help.
func RemoveAll(path string) error { return os.RemoveAll(path) }

// hold locks f until it is closed or the process ends.
func hold(f *os.File) bool { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil }

func abandoned(lock string) bool {
	f, err := os.OpenFile(lock, os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return hold(f)
}
