package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

// TestFormatScripts runs testdata/formats/*.txtar, each beside a copy of the stored samples.
func TestFormatScripts(t *testing.T) {
	library, clang := orttest.Library(t), llvmtest.Clang(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/formats",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("BURNISH_ORT_LIB", library)
			env.Setenv(toolchain.ClangEnv, clang.Path)
			return os.CopyFS(env.WorkDir, os.DirFS("../../testdata/formats"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"json": checkJSON},
	})
}
