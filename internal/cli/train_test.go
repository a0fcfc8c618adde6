package cli

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

// TestLearningScripts runs testdata/learning/*.txtar. They train only for as long as it takes to see the plumbing work.
func TestLearningScripts(t *testing.T) {
	runLearningScripts(t, "testdata/learning", "BURNISH_ORT_LIB", orttest.Library(t))
}

func TestLearningOnLLVM(t *testing.T) {
	runLearningScripts(t, "testdata/learning/llvm", toolchain.ClangEnv, llvmtest.Clang(t).Path)
}

func runLearningScripts(t *testing.T, dir, variable, value string) {
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv(variable, value)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails, "json": checkJSON, "tidy": tidy, "await": await, "signal": sendSignal, "workers": workers,
			"metrics": checkMetrics, "rows": awaitRows, "same": sameField,
		},
	})
}

// metrics FILE STEP expects whole lines of JSON whose steps rise to that one.
func checkMetrics(ts *testscript.TestScript, _ bool, args []string) {
	last := -1
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		var row struct{ Step int }
		if err := json.Unmarshal([]byte(line), &row); err != nil || row.Step <= last || !strings.HasSuffix(line, "\n") {
			ts.Fatalf("after step %d comes %q: %v", last, line, err)
		}
		last = row.Step
	}
	if strconv.Itoa(last) != args[1] {
		ts.Fatalf("the last step is %d, want %s", last, args[1])
	}
}

// rows FILE COUNT waits until the file has that many lines.
func awaitRows(ts *testscript.TestScript, _ bool, args []string) {
	await(ts, false, []string{args[0], "1"})
	want, err := strconv.Atoi(args[1])
	ts.Check(err)
	eventually(ts, "lines in "+args[0], func() bool { return strings.Count(ts.ReadFile(args[0]), "\n") >= want })
}

// same FIELD FILE expects the JSON on standard output and that in the file to agree in a field.
func sameField(ts *testscript.TestScript, negated bool, args []string) {
	var got, want map[string]json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &want))
	if a, b := string(got[args[0]]), string(want[args[0]]); a == "" || (a == b) == negated {
		ts.Fatalf("%s is %s, and in %s it is %s", args[0], a, args[1], b)
	}
}

func TestTally(t *testing.T) {
	got := tally{done: 1500, total: 100_000, unit: "steps", mean: -3.21, known: true, rate: 500}.String()
	if want := "1,500 of 100,000 steps, return −3.21, 3 min 17 s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
