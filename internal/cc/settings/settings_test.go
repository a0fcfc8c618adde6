package settings

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

func load(t *testing.T, text string) (*Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path, "/elsewhere")
}

func TestFileAndEnvironment(t *testing.T) {
	t.Setenv("BURNISH_CLANG", "")
	t.Setenv("BURNISH_EXCLUDE_FILES", "a.c, b/**,")
	s, err := load(t, "\ufeffcompiler = 'tools/clang'\r\nbudget = '1m 30s'\r\nlevels = ['-Oz', 2]\r\nmaps = 'x.map'\r\nstack_growth = 0\r\nexclude_files = ['c.c']\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if s.Compiler != filepath.Join(s.Base, "tools/clang") || s.Budget != 90*time.Second || !slices.Equal(s.Levels, []string{"z", "2"}) ||
		!slices.Equal(s.Maps, []string{filepath.Join(filepath.Dir(s.File), "x.map")}) || *s.StackGrowth != 0 || !slices.Equal(s.ExcludeFiles, []string{"a.c", "b/**"}) {
		t.Errorf("got %+v", s)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"\n[burnish]\njobs = 1":        `line 2: there is no setting "burnish"`,
		"build-budget = '1m'":          `the nearest is "build_budget"`,
		"\n\nbudget = -10":             "line 3: budget: give a time",
		"budget = 10s":                 "line 1: ",
		"jobs = -1":                    "whole number",
		"evals = 1.5":                  "whole number",
		"locked = 'maybe'":             "true or false",
		"locked = true":                "needs a recipes file",
		"levels = ['0']":               "no level",
		"exclude_functions = ['isr[']": "no pattern",
		"check = ['make', 'test']":     "in quotes",
		"j\x00o\x00":                   "UTF-8",
	} {
		if _, err := load(t, text); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestExcludes(t *testing.T) {
	for pattern, want := range map[string]bool{
		"timer.c": true, "t*.c": true, "isr": true, "src/isr/": true, "./src/**/*.c": true, "/p/src/*/timer.c": true,
		"imer.c": false, "isr/timer.c": false, "src/*.c": false, "p": false,
	} {
		if got := (&Settings{ExcludeFiles: []string{pattern}}).Excludes("src/isr/timer.c", "/p/src/isr/timer.c"); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}
