package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
	"golang.org/x/sys/windows"
)

// Full reports whether an error says that a disk or a quota has no room.
func Full(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) || errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}

// Rename is os.Rename, tried again for two seconds: it fails while a reader or a virus scanner has either file open.
func Rename(from, to string) error { return robustio.Rename(from, to) }

// RemoveAll is os.RemoveAll, tried again as Rename is. That deletes by a newer call, which some
// file systems and Wine do not have; there each file is deleted by its name.
func RemoveAll(path string) error {
	err := robustio.RemoveAll(path)
	if errors.Is(err, windows.ERROR_INVALID_FUNCTION) {
		return removeByName(path)
	}
	return err
}

func removeByName(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeDir { // not a link or a junction
		entries, _ := os.ReadDir(path) // removing the folder reports what is left
		for _, e := range entries {
			_ = removeByName(filepath.Join(path, e.Name()))
		}
	}
	return os.Remove(path)
}

// hold has nothing to do: Windows refuses to remove a file that is open.
func hold(*os.File) bool { return true }

func abandoned(lock string) bool { return os.Remove(lock) == nil }
