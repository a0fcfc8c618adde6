//go:build unix

package toolchain_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/llvm/install"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fresh gives the test an empty cache and no settings.
func fresh(t *testing.T) {
	t.Setenv(home.Env, t.TempDir())
	t.Setenv(toolchain.ClangEnv, "")
	t.Setenv(toolchain.LibraryEnv, "")
}

func find(t *testing.T, name string) *toolchain.Clang {
	t.Helper()
	c, err := toolchain.Find(t.Context(), name)
	must(t, err)
	return c
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// vendor builds a program that answers --version as clang does, and counts the questions in PATH.asked.
func vendor(t *testing.T, path, version string, linkFlags ...string) string {
	t.Helper()
	cc(t, path, `#include <stdio.h>
int main(void) {
	fputs("x", fopen(`+strconv.Quote(path+".asked")+`, "a"));
	puts("Acme clang version `+version+` (r1)\nTarget: arm-none-eabi");
}`, linkFlags...)
	return path
}

func cc(t *testing.T, path, source string, flags ...string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	_, err := toolchain.Run(t.Context(), toolchain.Command{
		Path: "gcc", Args: append([]string{"-x", "c", "-", "-x", "none", "-o", path}, flags...), Stdin: []byte(source),
	})
	must(t, err)
}

func wantInputError(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an input error with %q", err, text)
	}
}

func TestRealClangsHaveTheirOwnLibraryAndTools(t *testing.T) {
	fresh(t)
	llvmtest.Each(t, func(t *testing.T, c *toolchain.Clang) {
		major := strconv.Itoa(c.Major)
		if !strings.HasPrefix(c.Version, major+".") || !strings.Contains(c.Build, c.Version) || c.Triple == "" || !strings.Contains(filepath.Base(c.Library), major) {
			t.Errorf("found %+v", c)
		}
		_, err := c.Tool("no-such-tool")
		wantInputError(t, err, "apt install llvm-"+major)
		if again := find(t, c.Path); *again != *c {
			t.Errorf("the cache gives %+v for %+v", again, c)
		}
		opt := llvmtest.Tool(t, c, "opt")
		if out, err := exec.Command(opt, "--version").Output(); err != nil || !strings.Contains(string(out), "version "+major+".") {
			t.Errorf("%s says %q, %v; want version %s", opt, out, err, major)
		}
	})
}

func TestWrappersLeadToTheRealCompiler(t *testing.T) {
	fresh(t)
	ccache, err := exec.LookPath("ccache")
	must(t, err)
	t.Setenv("CCACHE_DIR", t.TempDir())
	// One script serves for all, as when its owner changes compilers.
	script := write(t, filepath.Join(t.TempDir(), "with space", "clang"), "#!/bin/sh\nexec \"$REAL\" \"$@\"\n")
	llvmtest.Each(t, func(t *testing.T, want *toolchain.Clang) {
		t.Setenv("REAL", want.Path)
		t.Setenv("CCACHE_PATH", filepath.Dir(want.Path))
		masquerade, alias := filepath.Join(t.TempDir(), filepath.Base(want.Path)), filepath.Join(t.TempDir(), "cc")
		must(t, os.Symlink(ccache, masquerade))
		must(t, os.Symlink(want.Path, alias))
		for _, path := range []string{script, masquerade, alias} {
			if got := find(t, path); got.Path != path || got.Version != want.Version || got.Dir != want.Dir || got.Library != want.Library {
				t.Errorf("%s gives %+v, want %+v", path, got, want)
			}
		}
	})
}

func TestWhatIsNotClang(t *testing.T) {
	fresh(t)
	broken := write(t, filepath.Join(t.TempDir(), "clang"), "#!/bin/sh\necho 'libtinfo.so.5: cannot open' >&2\nexit 127\n")
	for name, text := range map[string]string{"gcc": "is not clang", broken: "libtinfo.so.5: cannot open"} {
		_, err := toolchain.Find(t.Context(), name)
		if wantInputError(t, err, text); !errors.Is(err, toolchain.ErrNotClang) {
			t.Errorf("%v does not match ErrNotClang", err)
		}
	}
	_, err := toolchain.Find(t.Context(), "clang-999")
	wantInputError(t, err, "no such compiler")
}

func TestOrderOfChoice(t *testing.T) {
	fresh(t)
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	_, err := toolchain.Find(t.Context(), "")
	if wantInputError(t, err, "apt install clang-19"); !errors.Is(err, toolchain.ErrNoClang) {
		t.Errorf("%v does not match ErrNoClang", err)
	}
	downloaded := filepath.Join(os.Getenv(home.Env), "cache", "llvm", runtime.GOOS+"-"+runtime.GOARCH, install.Version, "bin", "clang")
	if write(t, downloaded, "#!/bin/sh\necho clang version 22.1.0\n"); find(t, "").Path != downloaded {
		t.Error("the clang of `burnish setup llvm` was not found")
	}
	for _, name := range []string{"clang-15", "clang-21", "clang"} {
		path := write(t, filepath.Join(dir, name), "#!/bin/sh\necho clang version 15.0.0\n")
		if got := find(t, "").Path; got != path {
			t.Errorf("chose %s over %s", got, name)
		}
	}
	t.Setenv(toolchain.ClangEnv, "clang-15")
	if set, named := find(t, "").Path, find(t, "clang-21").Path; filepath.Base(set) != "clang-15" || filepath.Base(named) != "clang-21" {
		t.Errorf("the setting gives %s and the name %s", set, named)
	}
}

func TestAVendorsClangGetsOnlyItsOwnLibrary(t *testing.T) {
	fresh(t)
	prefix, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	// The system has a libLLVM of this very version.
	system := llvmtest.Clang(t)
	path := vendor(t, filepath.Join(prefix, "bin", "clang"), system.Version)
	if c := find(t, path); c.Library != "" || c.Triple != "arm-none-eabi" {
		t.Errorf("found %+v", c)
	}
	library := write(t, filepath.Join(prefix, "lib", "libLLVM-"+strconv.Itoa(system.Major)+".so"), "")
	if got := find(t, path).Library; got != library {
		t.Errorf("after it was installed, the library is %q", got)
	}
	must(t, os.Remove(library))
	if got := find(t, path).Library; got != "" {
		t.Errorf("after it was removed, the library is %q", got)
	}
	write(t, filepath.Join(prefix, "lib", "libLLVM-13.so"), "")
	if c := find(t, vendor(t, path, "13.0.1")); c.Major != 13 || c.Library != "" {
		t.Errorf("after a change to a version that is too old, found %+v", c)
	}
}

func TestTheLibraryIsTheOneThatTheLoaderTakes(t *testing.T) {
	fresh(t)
	prefix, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	const name = "libLLVM.so.18.1"
	library := filepath.Join(prefix, "store", name)
	cc(t, library, "int x;", "-shared", "-Wl,-soname,"+name)
	// The loader passes over one for another processor.
	_, err = toolchain.Run(t.Context(), toolchain.Command{
		Path: llvmtest.Clang(t).Path, Args: []string{"--target=armv7-linux-gnueabihf", "-c", "-x", "c", os.DevNull, "-o", write(t, filepath.Join(prefix, "lib", name), "")},
	})
	must(t, err)
	path := vendor(t, filepath.Join(prefix, "bin", "clang"), "18.1.0", "-Wl,--no-as-needed,-rpath,$ORIGIN/../lib:${ORIGIN}/../store", library)
	if got := find(t, path).Library; got != library {
		t.Errorf("the library is %q, want %q", got, library)
	}
}

func TestTheLibraryCanBeNamed(t *testing.T) {
	fresh(t)
	t.Chdir(t.TempDir())
	t.Setenv(toolchain.LibraryEnv, "mine.so")
	_, err := toolchain.Find(t.Context(), "")
	wantInputError(t, err, "no such file")
	write(t, "mine.so", "")
	// dlopen would look for a bare name everywhere but here.
	if got := find(t, "").Library; !filepath.IsAbs(got) || filepath.Base(got) != "mine.so" {
		t.Errorf("the library is %q", got)
	}
	t.Setenv(toolchain.LibraryEnv, "none")
	if got := find(t, "").Library; got != "" {
		t.Errorf("with none, the library is %q", got)
	}
}

func TestAnswersAreRememberedButFailuresAreNot(t *testing.T) {
	fresh(t)
	path := vendor(t, filepath.Join(t.TempDir(), "clang"), "17.0.0")
	find(t, path)
	c := find(t, path)
	if asked, _ := os.ReadFile(path + ".asked"); len(asked) != 1 {
		t.Errorf("the version was asked %d times", len(asked))
	}
	refusal := errors.New("not now")
	for _, step := range []struct {
		answer, want string
		err          error
	}{{"", "", refusal}, {"first", "first", nil}, {"second", "first", nil}} {
		got, err := c.Remembered("question", func() ([]byte, error) { return []byte(step.answer), step.err })
		if string(got) != step.want || !errors.Is(err, step.err) {
			t.Errorf("got %q, %v; want %q, %v", got, err, step.want, step.err)
		}
	}
}
