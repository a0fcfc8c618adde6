package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// TestBuildScripts runs testdata/builds/*.txtar with the real search. Package cc has many more with a fake one.
func TestBuildScripts(t *testing.T) {
	clang := llvmtest.Clang(t)
	ledger, err := os.ReadFile("../../testdata/ledger.c")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/builds",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("BURNISH_EVALS", "4")
			env.Setenv("BURNISH_POLICY", "none") // what so short a search gains must not depend on the shipped weights
			env.Setenv(toolchain.ClangEnv, clang.Path)
			return os.WriteFile(filepath.Join(env.WorkDir, "ledger.c"), ledger, 0o644)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails, "json": checkJSON, "tidy": tidy, "signal": sendSignal, "workers": workers,
		},
	})
}
