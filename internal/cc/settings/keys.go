package settings

import (
	"errors"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// key is one setting. Its value is what the TOML library decodes, or an envText.
type key struct {
	name, help string
	set        func(value any) error
}

// envText is a variable's value, which has no type of its own.
type envText string

func (k key) env() string {
	if k.name == "compiler" {
		return "BURNISH_CLANG" // as for every other command
	}
	return "BURNISH_" + strings.ToUpper(k.name)
}

func (s *Settings) keys() []key {
	return []key{
		{"compiler", "the clang to stand in for", text(&s.Compiler, s.program)},
		{"search", "staged, or none to build only what the policy proposes (staged)", s.setSearch},
		{"policy", "a policy's file, shipped or none (as for burnish optimize)", text(&s.Policy, s.policy)},
		{"budget", "the time for one file (10s)", span(&s.Budget)},
		{"link_budget", "the time for one link under full LTO (2m)", span(&s.LinkBudget)},
		{"build_budget", "the time for all searches of a build", span(&s.BuildBudget)},
		{"evals", "the candidates to try for one file; without a budget it fixes the result", count(&s.Evals)},
		{"seed", "the seed of the search", count(&s.Seed)},
		{"jobs", "the cores that all searches of a build share (every core)", count(&s.Jobs)},
		{"levels", "the -O levels that are searched (s, z)", list(&s.Levels, level)},
		{"exclude_files", "patterns of sources to leave as clang compiles them", list(&s.ExcludeFiles, filePattern)},
		{"exclude_functions", "patterns of functions to leave so", list(&s.ExcludeFunctions, functionPattern)},
		{"stack_growth", "the bytes by which the stack may grow below any entry point", func(value any) error {
			s.StackGrowth = new(int)
			return count(s.StackGrowth)(value)
		}},
		{"check", `a shell command that tests the object "$1"`, text(&s.Check, strings.TrimSpace)},
		{"recipes", "the recipes file to keep up to date, or to build from", text(&s.Recipes, s.path)},
		{"locked", "build from the recipes, with no search", flag(&s.Locked)},
		{"root", "the folder that recipes and patterns start from", text(&s.Root, s.path)},
		{"variant", "a name that keeps this build's recipes apart from another's", text(&s.Variant, strings.TrimSpace)},
		{"maps", "map files of links that do not go through burnish", list(&s.Maps, func(name string) (string, error) { return s.path(name), nil })},
		{"learn", "count only what earlier links kept (true)", flag(&s.Learn)},
		{"cache", "reuse earlier results (true)", flag(&s.Cache)},
		{"record", "keep each search's episodes in the store (true); --no-record also says no", flag(&s.Record)},
	}
}

// Help lists each key's name, its environment variable and its meaning.
func Help() [][3]string {
	var rows [][3]string
	for _, k := range new(Settings).keys() {
		rows = append(rows, [3]string{k.name, k.env(), k.help})
	}
	return rows
}

// program leaves a bare name to the PATH.
func (s *Settings) program(name string) string {
	if filepath.Base(name) == name {
		return name
	}
	return s.path(name)
}

func (s *Settings) setSearch(value any) error {
	name, _ := asText(value)
	if s.NoSearch = name == "none"; !s.NoSearch && name != "staged" {
		return errors.New(`say "staged" or "none"`)
	}
	return nil
}

func (s *Settings) policy(name string) string {
	if name == "none" || name == "shipped" || strings.HasPrefix(name, "shipped:") {
		return name
	}
	return s.path(name)
}

func asText(value any) (string, bool) {
	if text, ok := value.(envText); ok {
		return string(text), true
	}
	text, ok := value.(string)
	return text, ok
}

func text(into *string, convert func(string) string) func(any) error {
	return func(value any) error {
		text, ok := asText(value)
		if !ok {
			return errors.New("write it as text, in quotes")
		}
		if *into = ""; text != "" {
			*into = convert(text)
		}
		return nil
	}
}

func span(into *time.Duration) func(any) error {
	return func(value any) (err error) {
		text := strings.ReplaceAll(fmt.Sprint(value), " ", "")
		// A bare number is seconds, as on the command line.
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		if *into, err = time.ParseDuration(text); err != nil || *into <= 0 {
			return errors.New(`give a time above zero, such as "10s" or "2m"`)
		}
		return nil
	}
}

func count(into *int) func(any) error {
	return func(value any) (err error) {
		if *into, err = strconv.Atoi(fmt.Sprint(value)); err != nil || *into < 0 || *into > math.MaxInt32 {
			return errors.New("give a whole number, 0 or more")
		}
		return nil
	}
}

func flag(into *bool) func(any) error {
	return func(value any) error {
		switch strings.ToLower(fmt.Sprint(value)) {
		case "true", "1", "yes", "on":
			*into = true
		case "false", "0", "no", "off":
			*into = false
		default:
			return errors.New("say true or false")
		}
		return nil
	}
}

func list(into *[]string, convert func(string) (string, error)) func(any) error {
	return func(value any) error {
		var items []any
		switch v := value.(type) {
		case []any:
			items = v
		case envText:
			for item := range strings.SplitSeq(string(v), ",") {
				items = append(items, item)
			}
		default:
			items = []any{v}
		}
		*into = nil
		for _, item := range items {
			if _, number := item.(int64); number {
				item = fmt.Sprint(item)
			}
			text, ok := item.(string)
			if !ok {
				return errors.New(`write it as a list of texts, such as ["a", "b"]`)
			}
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			text, err := convert(text)
			if err != nil {
				return err
			}
			*into = append(*into, text)
		}
		return nil
	}
}

func level(name string) (string, error) {
	short := strings.TrimPrefix(strings.TrimPrefix(name, "-"), "O")
	if !slices.Contains([]string{"s", "z", "1", "2", "3", "g", "fast"}, short) {
		return "", fmt.Errorf("%q is no level that can be searched; choose among s, z, 1, 2, 3, g and fast", name)
	}
	return short, nil
}

func filePattern(pattern string) (string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return "", badPattern(pattern)
	}
	return pattern, nil
}

func functionPattern(pattern string) (string, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return "", badPattern(pattern)
	}
	return pattern, nil
}

func badPattern(pattern string) error {
	return fmt.Errorf("%q is no pattern; close its bracket, or put a backslash before it", pattern)
}
