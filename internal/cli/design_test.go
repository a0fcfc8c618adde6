package cli

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestDesignScripts runs testdata/design/*.txtar, each beside a copy of log.csv.
func TestDesignScripts(t *testing.T) {
	log, err := os.ReadFile("testdata/design/log.csv")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/design",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			return os.WriteFile(filepath.Join(env.WorkDir, "log.csv"), log, 0o666)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails, "json": checkJSON, "tidy": tidy, "signal": sendSignal, "fresh": freshDesigns,
		},
	})
}

// fresh PROPOSALS LOG COLUMN... expects that no proposal repeats a row of the log, or another proposal.
func freshDesigns(ts *testscript.TestScript, _ bool, args []string) {
	seen := map[string]bool{}
	for _, file := range []string{args[1], args[0]} {
		rows, err := csv.NewReader(strings.NewReader(ts.ReadFile(file))).ReadAll()
		ts.Check(err)
		for _, row := range rows[1:] {
			design := ""
			for _, name := range args[2:] {
				design += row[slices.Index(rows[0], name)] + " "
			}
			if seen[design] && file == args[0] {
				ts.Fatalf("%sis not new", design)
			}
			seen[design] = true
		}
	}
}
