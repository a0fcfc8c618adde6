package fault

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestUnreadableSaysWhatToDo(t *testing.T) {
	t.Chdir(t.TempDir())
	_, folder := os.ReadFile(".")
	for want, err := range map[string]error{
		"a.csv: cannot be read: file does not exist; check the path":      Unreadable("a.csv", &fs.PathError{Op: "open", Path: "/a.csv", Err: fs.ErrNotExist}),
		"a.csv: cannot be read: permission denied; check its permissions": Unreadable("a.csv", fs.ErrPermission),
		".: is a folder, not a file; name the file in it":                 Unreadable(".", folder),
	} {
		if !errors.Is(err, ErrInput) || err.Error() != want {
			t.Errorf("got %v, want the input error %s", err, want)
		}
	}
}
