package build

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const journalName = "journal.jsonl"

// How says where an object came from.
type How string

// The ways to an object.
const (
	Searched How = "searched"
	Proposed How = "proposed"
	Cached   How = "cached"
	Replayed How = "replayed"
	Passed   How = "passed"
)

// Record is what became of one source or one link. Its paths are absolute.
type Record struct {
	Time time.Time `json:"time"`
	// Dir is where the call ran, and Output is empty for one that makes no object or image.
	Dir    string `json:"dir"`
	Source string `json:"source,omitempty"`
	Output string `json:"output,omitempty"`
	// Name is the source, or the image of a link, from the project's root.
	Name string `json:"name,omitempty"`
	Link bool   `json:"link,omitempty"`

	How How `json:"how"`
	// Reason says why it was passed through, in words that many calls share, and Detail adds what is this call's own.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Stale says why the recipe of a locked build no longer fits.
	Stale string `json:"stale,omitempty"`

	// Before and After are the bytes of the object, or of a link's image.
	Before      int      `json:"before,omitempty"`
	After       int      `json:"after,omitempty"`
	StackGrowth int      `json:"stack_growth,omitempty"`
	GrowthAt    string   `json:"growth_at,omitempty"`
	Checks      []string `json:"checks,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	Tested      bool     `json:"tested,omitempty"`
	// Linked is true when only what a link keeps was counted.
	Linked bool `json:"linked,omitempty"`
	// Short is true when the build's budget or a time-out cut the search short.
	Short   bool    `json:"short,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`

	build string
}

// Log appends to the build's journal. One write holds whole lines, so calls do not mix.
func (b *Build) Log(records ...Record) error {
	path, err := b.file(journalName)
	if err != nil {
		return err
	}
	lines := bytes.NewBufferString("\n") // ends a line that a killed call has left open
	for _, r := range records {
		r.Time = time.Now()
		if err := json.NewEncoder(lines).Encode(r); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(lines.Bytes())
	return errors.Join(err, f.Close())
}

// History returns what was last done for each file that builds in, into or from a folder have
// made and that still exists, and the other calls of the latest build. With last, it looks at that build only.
func History(dir string, last bool) ([]Record, error) {
	records, err := readJournals(func(r Record) bool { return Within(dir, r.Dir) || Within(dir, r.Source) || Within(dir, r.Output) })
	if len(records) == 0 {
		return nil, err
	}
	slices.SortStableFunc(records, func(a, b Record) int { return b.Time.Compare(a.Time) })
	// A `make` that has nothing to do may still ask the compiler for its version.
	latest := records[max(slices.IndexFunc(records, func(r Record) bool { return r.Output != "" }), 0)].build
	maker := map[string]string{}
	seen := map[[2]string]bool{}
	records = slices.DeleteFunc(records, func(r Record) bool {
		if r.Output == "" || last && r.build != latest {
			return r.build != latest
		}
		// The last build to write a file decides which sources are in it.
		maker[r.Output] = cmp.Or(maker[r.Output], r.build)
		again := seen[[2]string{r.Output, r.Source}]
		seen[[2]string{r.Output, r.Source}] = true
		_, err := os.Stat(r.Output)
		return again || maker[r.Output] != r.build || err != nil && !last
	})
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Output, b.Output)) })
	return records, nil
}

func readJournals(wanted func(Record) bool) ([]Record, error) {
	root, err := folder()
	if err != nil {
		return nil, err
	}
	builds, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []Record
	for _, b := range builds {
		data, _ := os.ReadFile(filepath.Join(root, b.Name(), journalName)) // a build that has only begun has none
		for line := range bytes.Lines(data) {
			if r := (Record{build: b.Name()}); json.Unmarshal(line, &r) == nil && wanted(r) {
				records = append(records, r)
			}
		}
	}
	return records, nil
}

// Within reports whether a path is a folder or lies under it. Both are clean.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}
