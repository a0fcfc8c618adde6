package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/burnish-rl/burnish/internal/fault"
)

// ReplaceDir syncs a staged folder and moves it to path, on the same file system. A
// folder that was there ends up at staged, for the caller to remove.
func ReplaceDir(staged, path string) error {
	if err := syncTree(staged); err != nil {
		return failed(path, err)
	}
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = Rename(staged, path)
	} else if err = exchange(staged, path); err != nil {
		err = exchangeInSteps(staged, path)
	}
	if err != nil {
		return failed(path, err)
	}
	syncDir(filepath.Dir(path))
	return nil
}

// exchangeInSteps is for file systems that cannot swap two names. The old folder
// waits beside its place, where a kill leaves it for the user and no sweep takes it.
func exchangeInSteps(staged, path string) error {
	aside := path + ".old"
	if _, err := os.Lstat(aside); err == nil {
		return errors.New(aside + " is in the way")
	}
	if err := Rename(path, aside); err != nil {
		return err
	}
	if err := Rename(staged, path); err != nil {
		return errors.Join(err, Rename(aside, path))
	}
	return Rename(aside, staged)
}

// syncBatch is how many paths are synced together. A tree that has more is cheaper to sync with its whole disk.
const syncBatch = 4096

// syncTree holds one batch of paths at a time, since a dataset may have millions.
func syncTree(root string) error {
	var files, dirs []string
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			dirs = append(dirs, path)
		} else if err == nil && d.Type().IsRegular() {
			files = append(files, path)
		}
		if err != nil || len(files)+len(dirs) < syncBatch {
			return err
		}
		whole, err := syncDisk(root)
		if !whole {
			err = syncEach(files, dirs)
		} else if err == nil {
			err = fs.SkipAll
		}
		files, dirs = files[:0], dirs[:0]
		return err
	})
	return cmp.Or(err, syncEach(files, dirs))
}

// syncEach syncs many files at once, so that they share the journal's commits.
func syncEach(files, dirs []string) error {
	errs := make([]error, 32)
	fault.Each(len(errs), func(worker int) {
		for i := worker; i < len(files) && errs[worker] == nil; i += len(errs) {
			errs[worker] = syncFile(files[i])
		}
		for i := worker; i < len(dirs); i += len(errs) {
			syncDir(dirs[i])
		}
	})
	return cmp.Or(errs...)
}

func syncFile(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, syscall.ENOTSUP) {
		return err
	}
	return nil
}
