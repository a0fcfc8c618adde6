package cli

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// TestObjectScripts runs testdata/objects/*.txtar. They copy their sources from $PROGRAMS.
func TestObjectScripts(t *testing.T) {
	clang := llvmtest.Clang(t)
	programs, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/objects",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv(toolchain.ClangEnv, clang.Path)
			env.Setenv("PROGRAMS", programs)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails, "json": checkJSON, "tidy": tidy, "await": await, "signal": sendSignal, "workers": workers,
		},
	})
}
