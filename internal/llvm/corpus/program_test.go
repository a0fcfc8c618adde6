package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/home/hometest"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// With an empty folder as the mirror, no test can reach a publisher.
func TestMain(m *testing.M) { hometest.Main(m, MirrorEnv) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantInputError(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an input error with %q", err, text)
	}
}

// tree writes pairs of a path and its content into dir.
func tree(t *testing.T, dir string, files ...string) string {
	t.Helper()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(pair[1]), 0o755))
	}
	return dir
}

func opened(t *testing.T, name string, flags ...string) *Program {
	t.Helper()
	p, err := Open(name, flags...)
	must(t, err)
	return p
}

func compiled(t *testing.T, clang *toolchain.Clang, p *Program) []byte {
	t.Helper()
	data, err := p.Bitcode(t.Context(), clang)
	must(t, err)
	return data
}

func tool(t *testing.T, clang *toolchain.Clang, name string, input []byte, args ...string) []byte {
	t.Helper()
	out, err := toolchain.Run(t.Context(), toolchain.Command{Path: llvmtest.Tool(t, clang, name), Args: args, Stdin: input})
	must(t, err)
	return out.Stdout
}

func text(t *testing.T, clang *toolchain.Clang, p *Program) string {
	t.Helper()
	return string(tool(t, clang, "llvm-dis", compiled(t, clang, p)))
}

func execute(t *testing.T, clang *toolchain.Clang, p *Program, data []byte) (string, error) {
	t.Helper()
	e, err := p.Link(t.Context(), clang, data)
	must(t, err)
	defer func() { must(t, e.Close()) }()
	outcome, err := e.Run(t.Context())
	return string(outcome.Output), err
}

func printed(t *testing.T, clang *toolchain.Clang, p *Program) string {
	t.Helper()
	output, err := execute(t, clang, p, compiled(t, clang, p))
	must(t, err)
	return output
}

func all(t *testing.T, d *Dataset) []*Program {
	t.Helper()
	programs, err := d.First(math.MaxInt64)
	must(t, err)
	return programs
}

func instructions(ir string) int {
	return len(regexp.MustCompile(`(?m)^  [^ \]]`).FindAllString(ir, -1))
}

// The sanitizers end a program at any undefined behaviour that they can see.
func TestBuiltinsPassTheirChecksUnderSanitizers(t *testing.T) {
	clang := llvmtest.Clang(t)
	expected, err := os.ReadFile("testdata/builtin-v0.txt")
	must(t, err)
	lines, programs := slices.Collect(strings.Lines(string(expected))), Builtins()
	if len(programs) < 20 || len(programs) != len(lines) {
		t.Fatalf("there are %d programs and %d lines of output", len(programs), len(lines))
	}
	for i, p := range programs {
		t.Run(p.stem, func(t *testing.T) {
			t.Parallel()
			if got := printed(t, clang, p); got != lines[i] {
				t.Errorf("printed %q, want %q", got, lines[i])
			}
			s, err := p.Source(t.Context())
			must(t, err)
			binary := filepath.Join(t.TempDir(), "sanitized")
			args := append(s.Flags, "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", s.Path, "-o", binary, "-lm")
			if p.language() == cxx {
				args = append(args, "--driver-mode=g++")
			}
			_, err = toolchain.Run(t.Context(), toolchain.Command{Path: clang.Path, Args: args})
			must(t, err)
			// The leak checker needs ptrace, which containers often forbid.
			out, err := toolchain.Run(t.Context(), toolchain.Command{Path: binary, Env: []string{"ASAN_OPTIONS=detect_leaks=0"}})
			if err != nil || string(out.Stdout) != lines[i] {
				t.Errorf("printed %q, %v", out.Stdout, err)
			}
		})
	}
}

func TestBitcodeIsUnoptimizedButOpenToPasses(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		if got := printed(t, clang, opened(t, "builtin-v0/shapes")); !strings.HasPrefix(got, "shapes ") {
			t.Errorf("printed %q", got)
		}
		for _, p := range []*Program{opened(t, ""), opened(t, "", "-O0")} {
			ir := text(t, clang, p)
			if n := instructions(ir); n < 900 || n > 1100 || regexp.MustCompile(`optnone|noinline|minsize`).MatchString(ir) {
				t.Errorf("%s has %d instructions, or attributes that steer passes", p.Name, n)
			}
		}
		for _, name := range []string{"vm", "exceptions"} {
			p := opened(t, "builtin-v0/"+name)
			optimized := tool(t, clang, "opt", compiled(t, clang, p), "-passes=sroa,simplifycfg")
			if before, after := instructions(text(t, clang, p)), instructions(string(tool(t, clang, "llvm-dis", optimized))); after > before*2/3 {
				t.Errorf("two passes take %s from %d instructions to %d", name, before, after)
			}
			if got, err := execute(t, clang, p, optimized); err != nil || !strings.HasPrefix(got, name+" ") {
				t.Errorf("%s printed %q, %v", name, got, err)
			}
		}
	})
}

func TestAMiscompiledBuiltinFails(t *testing.T) {
	clang, p := llvmtest.Clang(t), opened(t, "builtin-v0/crc")
	wrong := tool(t, clang, "llvm-as", []byte(strings.ReplaceAll(text(t, clang, p), "lshr", "ashr")))
	if _, err := execute(t, clang, p, wrong); err == nil || !strings.Contains(err.Error(), "status 1") {
		t.Errorf("got %v", err)
	}
}

func TestGeneratorsDependOnlyOnTheSeed(t *testing.T) {
	clang := llvmtest.Clang(t)
	t.Chdir(t.TempDir())
	for _, name := range []string{"generator://csmith-v0/", "llvm-stress-v0/"} {
		first := compiled(t, clang, opened(t, name+"1"))
		t.Setenv(home.Env, t.TempDir())
		if !bytes.Equal(first, compiled(t, clang, opened(t, name+"01"))) || bytes.Equal(first, compiled(t, clang, opened(t, name+"4294967295"))) {
			t.Errorf("%s: the seed does not fix the program", name)
		}
	}
	if got := printed(t, clang, opened(t, "csmith-v0/1")); !strings.HasPrefix(got, "checksum = ") {
		t.Errorf("printed %q", got)
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		llvmtest.Tool(t, clang, "llvm-stress")
		p := opened(t, "generator://llvm-stress-v0/7")
		if _, err := p.Link(t.Context(), clang, nil); !errors.Is(err, ErrNotRunnable) || instructions(text(t, clang, p)) < 50 {
			t.Errorf("linking gives %v, or the module is empty", err)
		}
	})
	t.Setenv("PATH", "")
	_, err := opened(t, "csmith-v0/1").Bitcode(t.Context(), clang)
	wantInputError(t, err, "apt install csmith")
}

func TestRandomDrawsFromTheWholeDataset(t *testing.T) {
	for name, want := range map[string]int{Builtin: len(Builtins()), "csmith-v0": 500} {
		d, err := OpenDataset(name)
		must(t, err)
		seen, r := map[string]bool{}, rand.New(rand.NewPCG(1, 2))
		for range 500 {
			p, err := d.Random(r)
			must(t, err)
			seen[p.Name] = true
		}
		if len(seen) != want {
			t.Errorf("%s gave %d different programs, want %d", name, len(seen), want)
		}
	}
}

func TestBadNames(t *testing.T) {
	dir := tree(t, t.TempDir(), "notes.txt", "")
	for name, want := range map[string]string{
		"builtin-v0/dijsktra":           `the nearest is "dijkstra"`,
		"benchmark://cBench-v1/qsort":   `the nearest is "cbench-v1"`,
		"benchmark://cbench-v1/qsort":   "run `burnish corpus download cbench-v1`",
		"builtin-v0":                    "is a dataset",
		dir:                             "is a dataset",
		"csmith-v0/-1":                  "from 0 to 4294967295",
		"csmith-v0/4294967296":          "from 0 to 4294967295",
		"builtin-v0/crc?seed=1":         `no parameter "seed"`,
		"builtin-v0/crc?dataset=1":      `no parameter "dataset"`,
		"csmith-v0/1?file=a.c":          `no parameter "file"`,
		"file:///100%.c":                "not a valid URI",
		"ftp://x/y":                     "named by a path",
		"gone/missing.c":                "cannot be read",
		filepath.Join(dir, "notes.txt"): "is not a program",
	} {
		_, err := Open(name)
		wantInputError(t, err, want)
	}
}

func TestTheCacheFollowsHeadersAndSurvivesDamage(t *testing.T) {
	t.Setenv(home.Env, t.TempDir())
	dir := tree(t, t.TempDir(), "a.c", "#include \"a.h\"\nint x = N;", "a.h", "#define N 11")
	tree(t, dir, "clang", fmt.Sprintf("#!/bin/sh\necho \"$1\" >>%q\nexec %q \"$@\"\n", filepath.Join(dir, "log"), llvmtest.Clang(t).Path))
	clang, err := toolchain.Find(t.Context(), filepath.Join(dir, "clang"))
	must(t, err)
	p := opened(t, filepath.Join(dir, "a.c"))
	expect := func(value string, compiles int) {
		t.Helper()
		ir := text(t, clang, p)
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		if got := strings.Count(string(log), "-c\n"); !strings.Contains(ir, "i32 "+value) || got != compiles {
			t.Errorf("after %d compilations, want %d and the value %s in\n%s", got, compiles, value, ir)
		}
	}
	expect("11", 1)
	expect("11", 1)
	tree(t, dir, "a.h", "#define N 22")
	expect("22", 2)
	made, _ := cacheDir("made", "*")
	entries, _ := filepath.Glob(made)
	for _, entry := range entries {
		must(t, os.Truncate(entry, 100))
	}
	expect("22", 3)
}

func TestAUsersProgramRunsAsTold(t *testing.T) {
	clang := llvmtest.Clang(t)
	dir := tree(t, t.TempDir(), "echo.c", "#include <stdio.h>\n#include <unistd.h>\nint main(int n, char **v) { if (n == 1) pause(); puts(v[1]); }")
	p := opened(t, filepath.Join(dir, "echo.c"))
	if got := printed(t, clang, p.WithRun(Run{Args: []string{"a $b"}})); got != "a $b\n" || p.Runnable() {
		t.Errorf("printed %q; the original is runnable: %v", got, p.Runnable())
	}
	if _, err := execute(t, clang, p.WithRun(Run{Limit: 50 * time.Millisecond}), compiled(t, clang, p)); !errors.Is(err, toolchain.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}
