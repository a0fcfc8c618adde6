package shipped

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/version"
)

// History is the changes that `burnish learn` has made to a target's policy. A policy's file never
// changes, and the list is replaced whole, so a search that starts at any moment finds a whole one.
// Only one process at a time may change it, which is the caller's to see to.
type History struct {
	Version int `json:"version"`
	// Changes has the one that is in force last.
	Changes []Change `json:"changes"`

	dir string
}

// Change is one adoption, or one return to the policy that burnish came with.
type Change struct {
	// File is a name in the History's folder, and is empty for a return.
	File string    `json:"file,omitempty"`
	At   time.Time `json:"at"`
	// Why is the evidence, in a sentence.
	Why string `json:"why,omitempty"`
}

const (
	historyVersion = version.PolicyHistory
	historyName    = "history.json"
	// mostChanges is how far back --undo reaches before it comes to the policy that burnish came with.
	mostChanges = 10
)

// ErrDamaged is matched by the error for a History that cannot be understood. Any change replaces it.
var ErrDamaged = errors.New("is damaged")

var adoptedName = regexp.MustCompile(`^[0-9a-f]{16}\.safetensors$`)

// Dir is the folder for what `burnish learn` keeps about a target. It may not exist.
func Dir(target string) (string, error) {
	data, err := home.Data()
	return filepath.Join(data, "policies", target), err
}

// ReadHistory returns a target's History, which is empty if nothing was ever learned, and with an error.
func ReadHistory(target string) (History, error) {
	dir, err := Dir(target)
	if err != nil {
		return History{}, nil // with no folder, nothing can have been learned
	}
	empty, path := History{dir: dir}, filepath.Join(dir, historyName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return empty, nil
	} else if err != nil {
		return empty, fmt.Errorf("%s cannot be read: %w", path, atomicfile.Cause(err))
	}
	h := empty
	err = json.Unmarshal(text, &h)
	strange := func(c Change) bool { return c.File != "" && !adoptedName.MatchString(c.File) }
	switch {
	case h.Version > historyVersion:
		return empty, fault.Inputf("%s was written by a newer burnish: update this one", path)
	case err != nil || h.Version < 1 || slices.ContainsFunc(h.Changes, strange):
		return empty, fault.Inputf("%s %w", path, ErrDamaged)
	}
	return h, nil
}

// Current is the change that is in force, or zero.
func (h *History) Current() Change {
	if len(h.Changes) == 0 {
		return Change{}
	}
	return h.Changes[len(h.Changes)-1]
}

// Path is the file of the adopted policy, or "" if none is in force.
func (h *History) Path() string {
	if h.Current().File == "" {
		return ""
	}
	return filepath.Join(h.dir, h.Current().File)
}

// Adopt puts a policy's file in force.
func (h *History) Adopt(file []byte, at time.Time, why string) error {
	name := digestOf(file)[:16] + ".safetensors"
	if err := atomicfile.WriteBytes(filepath.Join(h.dir, name), file); err != nil {
		return err
	}
	return h.write(append(h.Changes, Change{File: name, At: at, Why: why}))
}

// Reset goes back to the policy that burnish came with, as a change that can be undone.
func (h *History) Reset(at time.Time) error { return h.write(append(h.Changes, Change{At: at})) }

// Undo takes back the last change, if there is one.
func (h *History) Undo() error { return h.write(h.Changes[:max(len(h.Changes)-1, 0)]) }

func (h *History) write(changes []Change) error {
	next := History{Version: historyVersion, Changes: changes[max(len(changes)-mostChanges, 0):], dir: h.dir}
	text, err := json.MarshalIndent(next, "", "  ")
	if err == nil {
		err = atomicfile.WriteBytes(filepath.Join(h.dir, historyName), append(text, '\n'))
	}
	if err != nil {
		return err
	}
	// The files of the list before stay until the next change, for a search that has just read that list.
	kept := slices.Concat(h.Changes, next.Changes)
	entries, _ := os.ReadDir(h.dir) // a file that stays does no harm
	for _, entry := range entries {
		listed := slices.ContainsFunc(kept, func(c Change) bool { return c.File == entry.Name() })
		if !listed && h.Version > 0 && adoptedName.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(h.dir, entry.Name()))
		}
	}
	*h = next
	return nil
}
