package experiment

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
)

func TestChooseTasks(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"src/a.c", "src/b.c", "src/test/c.c"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	compiler := env.Entry{Options: []env.Option{{Name: "clang"}}}
	for _, c := range []struct {
		tasks, skip, want string
	}{
		{"src", "", "a.c b.c c.c"},
		{"src", "test/*", "a.c b.c"},
		{"src", "./src/a.c c.c", "b.c"},
		{"src builtin-v0/crc", "*.c", "crc"},
		{"builtin-v0", "[a-r]* s* u*", "vm"},
		{"generator://csmith-v0", "", "csmith-v0"},
	} {
		got, err := Setup{Tasks: strings.Fields(c.tasks), Skip: strings.Fields(c.skip)}.chooseTasks(compiler)
		if names := strings.Join(lastParts(got), " "); err != nil || names != c.want {
			t.Errorf("%s without %q gives %q and %v, want %q", c.tasks, c.skip, names, err, c.want)
		}
	}
	if all, _ := (Setup{Tasks: []string{"builtin-v0"}}).chooseTasks(compiler); len(all) != len(corpus.Builtins()) {
		t.Errorf("the built-in set gives %v", all)
	}
	if got, _ := (Setup{Tasks: []string{"src"}}).chooseTasks(env.Entry{}); !slices.Equal(got, []string{"src"}) {
		t.Errorf("an environment without programs gets %v", got)
	}
}

func TestReadTasksAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tasks")
	for text, want := range map[string][]string{
		"a\nb c":                             {"a", "b c"},
		"\ufeff# held out\r\n a \r\n\r\né\r": {"a", "é"},
		"\xff\xfea\x00\r\x00\n\x00b\x00":     {"a", "b"},
		"# none\n":                           nil,
		"\x7fELF\x00":                        nil,
	} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadTasks(path); !slices.Equal(got, want) || errors.Is(err, fault.ErrInput) != (want == nil) {
			t.Errorf("%q gives %q and %v", text, got, err)
		}
	}
}
