// Package recipes reads and writes the file of recipes that a team commits. It
// does not know what the moves mean, or how a recipe's key is made.
package recipes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/target"
)

// Key names one build of one source.
type Key struct {
	// Source is a path from the project's root.
	Source string `json:"source"`
	// Flags is a digest of the options that choose the code, and Macros of those for the preprocessor.
	Flags  string `json:"flags"`
	Macros string `json:"macros,omitempty"`
}

// Recipe is how to make one object, and the evidence that was gathered for it.
type Recipe struct {
	Key
	// Clang is the version that it was found with.
	Clang string `json:"clang"`
	// Fingerprint names the object that was checked.
	Fingerprint string `json:"fingerprint"`
	// Limits is a digest of the exclusions and the stack cap that it keeps to, and
	// Tested of the check command that it has passed.
	Limits string `json:"limits,omitempty"`
	Tested string `json:"tested,omitempty"`
	Effort
	// Unsearched says why the object must stay clang's own, if it must.
	Unsearched string `json:"unsearched,omitempty"`

	Before int `json:"before"`
	After  int `json:"after"`
	// Linked is true when it was searched knowing what the link leaves out, which is Unused.
	// Then only the rest is counted in Before and After.
	Linked      bool   `json:"linked,omitempty"`
	StackGrowth int    `json:"stack_growth,omitempty"`
	GrowthAt    string `json:"growth_at,omitempty"`

	Unused []string      `json:"unused,omitempty"`
	Moves  []target.Move `json:"moves"`
}

// Effort is the limits of a search. Zero means that there was no such limit.
type Effort struct {
	Seconds float64 `json:"seconds,omitempty"`
	Evals   int     `json:"evals,omitempty"`
	// Proposed is true, and there are no limits, when only proposed recipes were built. Any search does more.
	Proposed bool `json:"proposed,omitempty"`
}

// Covers reports whether a search under these limits was allowed all that one under the others is.
func (e Effort) Covers(asked Effort) bool {
	if asked.Proposed {
		return e != Effort{}
	}
	return (e.Seconds > 0 || e.Evals > 0) &&
		(e.Seconds == 0 || asked.Seconds > 0 && asked.Seconds <= e.Seconds) &&
		(e.Evals == 0 || asked.Evals > 0 && asked.Evals <= e.Evals)
}

// File is the content of a recipes file.
type File struct {
	Version int      `json:"version"`
	Recipes []Recipe `json:"recipes"`
}

// Read returns the recipes in a file. The error for a missing one matches fs.ErrNotExist.
func Read(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Inputf("%s: the recipes cannot be read: %w; check the path, or record them in a build that is not locked", path, atomicfile.Cause(err))
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	f := &File{}
	if len(bytes.TrimSpace(data)) == 0 {
		return f, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // the next write would drop a misspelt one
	if err = decoder.Decode(f); err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		err = errors.New("there is more after the end of the recipes")
	}
	// Decoding goes on after a field that it does not know, so the version has been read.
	if f.Version > version.BuildRecipes {
		return nil, fault.Inputf("%s: the recipes have version %d, and this burnish reads up to %d; upgrade burnish", path, f.Version, version.BuildRecipes)
	}
	if err == nil {
		err = f.validate()
	}
	if err != nil {
		return nil, fault.Inputf("%s: %s; mend it, or delete the file and build again", path, explain(data, err))
	}
	return f, nil
}

func (f *File) validate() error {
	if f.Version < 1 || f.Recipes == nil {
		return errors.New(`a recipes file needs "version" and "recipes"`)
	}
	seen := make(map[Key]bool, len(f.Recipes))
	for i, r := range f.Recipes {
		switch {
		case r.Source == "" || r.Flags == "":
			return fmt.Errorf(`recipe %d needs "source" and "flags"`, i+1)
		case seen[r.Key]:
			return fmt.Errorf("there are two recipes for %s with the same flags", r.Source)
		case slices.ContainsFunc(r.Moves, func(m target.Move) bool { return m.Name == "" }):
			return fmt.Errorf(`a move for %s has no "name"`, r.Source)
		}
		seen[r.Key] = true
	}
	return nil
}

func explain(data []byte, err error) string {
	line := func(offset int) int { return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n")) }
	if at := bytes.Index(data, []byte("\n<<<<<<<")); at >= 0 {
		return fmt.Sprintf("line %d: a merge conflict is not resolved", line(at+1))
	} else if bytes.IndexByte(data, 0) >= 0 {
		return "this is not UTF-8 text"
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		return "the file ends too soon"
	} else if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("line %d: a recipes file has no %s there", line(int(bad.Offset)), bad.Value)
	} else if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: this is not JSON: %v", line(int(bad.Offset)), err)
	} else if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Sprintf("line %d: a recipes file has no field %s", line(max(bytes.Index(data, []byte(field)), 0)), field)
	}
	return err.Error()
}

// Near returns the recipe for a key, and then those for the same source and flags under other
// macros. One of them often makes the same object: a build number on every command line changes few files.
func (f *File) Near(key Key) []Recipe {
	var near []Recipe
	for _, r := range f.Recipes {
		if r.Key == key {
			near = slices.Insert(near, 0, r)
		} else if r.Source == key.Source && r.Flags == key.Flags {
			near = append(near, r)
		}
	}
	return near
}

// Put adds a recipe to a file or replaces the one with its key, and reports whether that
// changed the file. The file's time becomes changed, unless it was later. The caller keeps other writers out.
func Put(path string, r Recipe, changed time.Time) (bool, error) {
	return PutAll(path, []Recipe{r}, changed)
}

// PutAll is Put for several recipes at once. Of two with one key, the later holds.
func PutAll(path string, added []Recipe, changed time.Time) (bool, error) {
	f, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		f = &File{}
	} else if err != nil {
		return false, err
	}
	before := f.encode()
	for _, r := range added {
		f.Recipes = append(slices.DeleteFunc(f.Recipes, func(old Recipe) bool { return old.Key == r.Key }), r)
	}
	after := f.encode()
	if bytes.Equal(before, after) {
		return false, nil
	}
	if info, err := os.Stat(path); err == nil && info.ModTime().After(changed) {
		changed = info.ModTime()
	}
	return true, write(path, after, changed)
}
