// Package llvmtest gives tests the compilers that `make test` installs.
package llvmtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// Env lists, as PATH does, the clangs that tests of version differences run on.
const Env = "BURNISH_TEST_CLANGS"

// Clang returns the default compiler, which has a libLLVM.
func Clang(t testing.TB) *toolchain.Clang { return find(t, "") }

// Each runs a subtest for each compiler in BURNISH_TEST_CLANGS, or for the default one.
func Each(t *testing.T, test func(*testing.T, *toolchain.Clang)) {
	names := filepath.SplitList(os.Getenv(Env))
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		clang := find(t, name)
		t.Run("llvm"+clang.Version, func(t *testing.T) { test(t, clang) })
	}
}

// Tool returns a program of this compiler, such as opt. It skips the test for a
// compiler newer than the default that lacks it: the newest clang may be packaged before its tools.
func Tool(t testing.TB, clang *toolchain.Clang, name string) string {
	t.Helper()
	path, err := clang.Tool(name)
	if err != nil && clang.Major > Clang(t).Major {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return path
}

func find(t testing.TB, name string) *toolchain.Clang {
	t.Helper()
	clang, err := toolchain.Find(t.Context(), name)
	if err != nil {
		t.Fatalf("%v; `make test` installs what the tests need", err)
	}
	if clang.Library == "" {
		t.Fatalf("%s has no libLLVM; `make test` installs what the tests need", clang.Path)
	}
	return clang
}
