package burnish

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/target"
)

const (
	recipeVersion = version.Recipe
	// maxRecipeBytes is far above any list of moves, and keeps a model given by mistake out of memory.
	maxRecipeBytes = 4 << 20
)

// recipe is a result's moves, as they are stored.
type recipe struct {
	Version int           `json:"version"`
	Target  string        `json:"target"`
	Moves   []target.Move `json:"moves"`
}

// readRecipe returns nil for an empty path.
func readRecipe(path, targetName string) (*recipe, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readUpTo(path, maxRecipeBytes+1)
	if err != nil {
		return nil, fault.Inputf("%s: the recipe cannot be read: %w; check the path", path, atomicfile.Cause(err))
	}
	malformed := func(format string, args ...any) error {
		return fault.Inputf("%s: "+format+"; give a file that --save-recipe wrote", append([]any{path}, args...)...)
	}
	if len(data) > maxRecipeBytes {
		return nil, malformed("this is too large to be a recipe")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))

	// A newer version may have changed everything but its number.
	var head struct{ Version int }
	if json.Unmarshal(data, &head) == nil && head.Version > recipeVersion {
		return nil, fault.Inputf("%s: the recipe has version %d, and this burnish reads up to %d; upgrade burnish", path, head.Version, recipeVersion)
	}
	var r recipe
	err = json.Unmarshal(data, &r)
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")) }
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, malformed("line %d: a recipe has no %s there", line(bad.Offset), bad.Value)
	} else if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, malformed("line %d: this is not JSON: %w", line(bad.Offset), err)
	}
	switch {
	case err != nil:
		return nil, malformed("this is no recipe: %w", err)
	case r.Version < 1 || r.Moves == nil:
		return nil, malformed(`a recipe needs "version" and "moves"`)
	case r.Target != "" && !strings.EqualFold(strings.TrimSpace(r.Target), targetName):
		return nil, malformed("the recipe is for %q, and this input needs one for %q", r.Target, targetName)
	}
	for i, move := range r.Moves {
		if move.Name == "" {
			return nil, malformed(`move %d has no "name"`, i+1)
		}
	}
	return &r, nil
}

func readUpTo(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(file, limit))
}

func writeRecipe(path, targetName string, moves []target.Move) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(recipe{recipeVersion, targetName, append([]target.Move{}, moves...)})
	})
}
