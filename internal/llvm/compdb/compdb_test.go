package compdb

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
)

func read(t *testing.T, dir, text string) ([]Entry, error) {
	t.Helper()
	path := filepath.Join(dir, Name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestTheCompilerIsFoundBehindItsLaunchers(t *testing.T) {
	for command, want := range map[string]string{
		`/usr/bin/cc -DS=\"a\ b\" -c a.c`:                       `/usr/bin/cc|-DS="a b"|-c|a.c`,
		`ccache burnish-cc /opt/bin/clang-19 -c a.c`:            `/opt/bin/clang-19|-c|a.c`,
		`burnish c++ a.c -c`:                                    `c++|a.c|-c`,
		`burnish cc ccache clang -c a.c`:                        `clang|-c|a.c`,
		`cmake -E env CCACHE_CC=gcc ccache clang -c a.c`:        `clang|-c|a.c`,
		`cmake -E __run_co_compile --source=a.c -- gcc -c a.c`:  `gcc|-c|a.c`,
		`: && rm -f a.o && arm-none-eabi-gcc -c a.c && touch x`: `arm-none-eabi-gcc|-c|a.c`,
		`distcc ./wrapper -I tools/cc -c a.c`:                   `./wrapper|-I|tools/cc|-c|a.c`,
		`g++ -x c++ -c a.c`:                                     `g++|-x|c++|-c|a.c`,
	} {
		text, _ := json.Marshal([]map[string]string{{"directory": ".", "file": "a.c", "command": command}})
		entries, err := read(t, t.TempDir(), string(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := entries[0].Compiler + "|" + strings.Join(entries[0].Words, "|"); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestEntriesAsBuildsWriteThem(t *testing.T) {
	dir := t.TempDir()
	entries, err := read(t, dir, "\ufeff"+`[
		{"directory": "build", "file": "../a.c", "output": "a.o", "arguments": ["cc", "-DS=a b", "-c", "../a.c"]},
		{"directory": ".", "file": "all", "output": "all", "command": ""},
		{"directory": ".", "file": "lib/b.c", "command": "cd lib && cc -c b.c"},
		{"directory": ".", "file": "c.c", "command": "cc 'c.c"},
		{"directory": ".", "command": "cc -c d.c"},
	]`)
	if err != nil {
		t.Fatal(err)
	}
	if e := entries[0]; e.File != filepath.Join(dir, "a.c") || e.Output != filepath.Join(dir, "build", "a.o") || e.Words[0] != "-DS=a b" || !e.IsFile(e.Words[2]) {
		t.Errorf("got %+v", e)
	}
	if e := entries[1]; e.Err != nil || e.Compiler != "" {
		t.Errorf("a target with no command is %+v", e)
	}
	if e := entries[2]; e.Dir != filepath.Join(dir, "lib") || !e.IsFile("b.c") {
		t.Errorf("after cd the entry is %+v", e)
	}
	if entries[3].Err == nil || entries[4].Err == nil {
		t.Errorf("malformed entries are %+v", entries[3:])
	}
	for text, want := range map[string]string{"[\n{,}]": Name + ":2: is not valid JSON", `{"version": 1}`: "is not a compilation database", "": "not valid JSON"} {
		if _, err := read(t, dir, text); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatACompilersNameTells(t *testing.T) {
	for name, want := range map[string]Driver{
		"/opt/arm/bin/arm-none-eabi-g++-13.2": {Target: "arm-none-eabi", Known: true, CXX: true},
		"aarch64-linux-android21-clang":       {Target: "aarch64-linux-android21", Known: true, Clang: true},
		"avr-gcc":                             {Target: "avr", Known: true},
		"musl-gcc":                            {Known: true},
		"burnish-c++":                         {Known: true, Clang: true, CXX: true},
		"iccarm":                              {},
	} {
		if got := (Entry{Compiler: name}).Driver(); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
