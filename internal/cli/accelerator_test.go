package cli

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestAcceleratorScripts runs testdata/accelerator/*.txtar, with no ONNX Runtime.
func TestAcceleratorScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/accelerator",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"model": writeModel, "fails": fails, "json": checkJSON, "tidy": tidy},
	})
}
