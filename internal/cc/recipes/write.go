package recipes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/version"
)

// encode sorts the recipes, and gives a line to each of them, each unused symbol and each
// move, so that a change shows as a small diff and changes to different sources merge.
func (f *File) encode() []byte {
	slices.SortFunc(f.Recipes, func(a, b Recipe) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Flags, b.Flags), cmp.Compare(a.Macros, b.Macros))
	})
	text := fmt.Appendf(nil, "{\n  \"version\": %d,\n  \"recipes\": [", version.BuildRecipes)
	for i, r := range f.Recipes {
		if i > 0 {
			text = append(text, ',')
		}
		head := r
		head.Unused, head.Moves = nil, nil
		var fields bytes.Buffer
		_ = json.Indent(&fields, compact(head), "    ", "  ") // it is JSON
		text = append(text, "\n    "...)
		text = append(text, bytes.TrimSuffix(fields.Bytes(), []byte("\"moves\": null\n    }"))...)
		if len(r.Unused) > 0 {
			text = append(appendList(text, "unused", r.Unused), ",\n      "...)
		}
		text = append(appendList(text, "moves", r.Moves), "\n    }"...)
	}
	return append(text, "\n  ]\n}\n"...)
}

func appendList[T any](text []byte, name string, items []T) []byte {
	text = fmt.Appendf(text, "%q: [", name)
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(text, "\n        "...), compact(item)...)
	}
	if len(items) > 0 {
		text = append(text, "\n      "...)
	}
	return append(text, ']')
}

func compact(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it holds only texts and finite numbers
	return bytes.TrimSpace(text.Bytes())
}

// write gives the file its time before it has its name, so that no build tool sees another.
func write(path string, text []byte, changed time.Time) error {
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		path = actual
	}
	staging, err := atomicfile.Stage(path)
	if err != nil {
		return err
	}
	defer staging.Abort()
	staged, err := staging.Add(filepath.Base(path), func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
	if err != nil {
		return err
	}
	_ = os.Chtimes(staged, time.Time{}, changed) // without it the next build compiles once more
	return staging.Commit()
}
