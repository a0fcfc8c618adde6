// Package settings reads what a build asks of burnish, from burnish.toml and the
// environment. It knows nothing of compilers.
package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	// FileName is the file that is looked for.
	FileName = "burnish.toml"
	// FileEnv names the file, or is "none" to do without one.
	FileEnv = "BURNISH_CONFIG"
)

// Settings holds the value of every key. Its paths are absolute.
type Settings struct {
	// File is the burnish.toml that was read, or empty.
	File string

	Compiler string
	// NoSearch builds only what the policy proposes. Policy is a path, "shipped", "none", or empty for the default.
	NoSearch bool
	Policy   string
	// Budget is for one file, LinkBudget for one merged module and BuildBudget for
	// all searches of a build together. Zero means that the key was not given.
	Budget, LinkBudget, BuildBudget time.Duration
	Evals, Seed, Jobs               int
	// Levels holds the searched -O levels, as in "z".
	Levels []string

	ExcludeFiles, ExcludeFunctions []string
	// StackGrowth is nil when the key was not given.
	StackGrowth *int
	Check       string

	Recipes, Root, Variant string
	Locked                 bool
	Maps                   []string
	Learn, Cache, Record   bool

	// Base is the folder that relative paths start from.
	Base string
}

// Find returns the nearest burnish.toml in or above the first of the folders that has one.
func Find(dirs ...string) string {
	switch named := os.Getenv(FileEnv); named {
	case "none":
		return ""
	case "":
		for _, dir := range dirs {
			if found := Above(dir, FileName); found != "" {
				return filepath.Join(found, FileName)
			}
		}
		return ""
	default:
		return named
	}
}

// Above returns the nearest folder, dir included, that holds one of the names, or an empty string.
func Above(dir string, names ...string) string {
	for {
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return dir
			}
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// Load reads a file, unless its name is empty, and then the environment, which wins.
// Relative paths start from the file's folder, or without a file, from base.
func Load(file, base string) (*Settings, error) {
	s := &Settings{Levels: []string{"s", "z"}, Learn: true, Cache: true, Record: true, Base: base}
	if file != "" {
		s.File = s.path(file)
		s.Base = filepath.Dir(s.File)
		if err := s.read(); err != nil {
			return nil, err
		}
	}
	for _, k := range s.keys() {
		if text := strings.TrimSpace(os.Getenv(k.env())); text != "" {
			if err := k.set(envText(text)); err != nil {
				return nil, fault.Inputf("%s=%s: %w", k.env(), text, err)
			}
		}
	}
	if s.Locked && s.Recipes == "" {
		return nil, fault.Inputf("a locked build needs a recipes file; name it with BURNISH_RECIPES, or `recipes` in %s", cmp.Or(s.File, FileName))
	}
	return s, nil
}

func (s *Settings) read() error {
	data, err := os.ReadFile(s.File)
	if err != nil {
		return fault.Unreadable(s.File, err)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return fault.Inputf("%s: this is not UTF-8 text; save it as UTF-8", s.File)
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	var values map[string]any
	if _, err := toml.Decode(text, &values); err != nil {
		if bad, ok := errors.AsType[toml.ParseError](err); ok {
			return fault.Inputf("%s: line %d: %s; write it as TOML, with text in quotes", s.File, bad.Position.Line, bad.Message)
		}
		return fault.Inputf("%s: %w", s.File, err)
	}
	keys := s.keys()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if i := slices.IndexFunc(keys, func(k key) bool { return k.name == name }); i < 0 {
			var names []string
			for _, k := range keys {
				names = append(names, k.name)
			}
			return fault.Inputf("%s: there is no setting %q; %ssee `burnish help cc`", place(s.File, text, name), name, fault.Suggestion(name, names))
		} else if err := keys[i].set(values[name]); err != nil {
			return fault.Inputf("%s: %s: %w", place(s.File, text, name), name, err)
		}
	}
	return nil
}

// place names the line that sets a key, which the TOML library does not tell.
func place(file, text, name string) string {
	for i, line := range strings.Split(text, "\n") {
		head, _, _ := strings.Cut(line, "=")
		if strings.Trim(head, " \t\r\"'[]") == name {
			return fmt.Sprintf("%s: line %d", file, i+1)
		}
	}
	return file
}

func (s *Settings) path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(s.Base, name)
}

// Excludes reports whether a source is left alone, given its path from the project's root
// and its absolute one. A pattern without a slash matches a file or folder of that name anywhere.
func (s *Settings) Excludes(relative, absolute string) bool {
	return slices.ContainsFunc(s.ExcludeFiles, func(pattern string) bool {
		path := relative
		if filepath.IsAbs(pattern) {
			path = filepath.ToSlash(absolute)
		}
		if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(pattern, "./")
		return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
	})
}
