package cli

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/peertest"
)

func TestGymnasium(t *testing.T) {
	python := peertest.Python(t)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "gym"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("BURNISH_PYTHON", python)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"fails": fails, "json": checkJSON},
	})
}
