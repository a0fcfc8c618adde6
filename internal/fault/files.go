package fault

import (
	"errors"
	"io/fs"
	"os"
)

// Unreadable is the input error for a user's file that could not be opened or read.
func Unreadable(path string, err error) error {
	advice := "check the path"
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if errors.Is(err, fs.ErrPermission) {
		advice = "check its permissions"
	} else if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		return Inputf("%s: is a folder, not a file; name the file in it", path)
	}
	return Inputf("%s: cannot be read: %w; %s", path, err, advice)
}
