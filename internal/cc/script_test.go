package cc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/sizeenv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/search"
)

func TestMain(m *testing.M) {
	main := func() {
		args, cxx, _ := Invoked(os.Args[0], os.Args[1:])
		os.Exit(run(args, cxx, fake))
	}
	testscript.Main(m, map[string]func(){"burnish": main, "burnish-cc": main, "burnish-c++": main, "summary": summary})
}

// summary prints what `burnish report` would for the working folder.
func summary() {
	dir, _ := os.Getwd()
	records, err := build.History(resolved(dir), slices.Contains(os.Args, "--last"))
	headline, details := build.Summarize(records).Text()
	fmt.Println(headline+"\n"+strings.Join(details, "\n"), err)
}

// say.c prints which move built it. It needs no header, so that it compiles quickly.
const sayC = `int puts(const char *);
int main(void) {
#if defined(TINY)
    return puts("tiny") < 0;
#elif defined(SMALL)
    return puts("small") < 0;
#else
    return puts("as clang makes it") < 0;
#endif
}
`

// TestScripts runs testdata/*.txtar with real compilers and build tools, and the fake engine.
func TestScripts(t *testing.T) {
	clang := llvmtest.Clang(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("CCACHE_DIR", filepath.Join(env.WorkDir, ".ccache"))
			env.Setenv(toolchain.ClangEnv, clang.Path)
			env.Setenv("CLANG", clang.Path)
			return os.WriteFile(filepath.Join(env.WorkDir, "say.c"), []byte(sayC), 0o644)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"calls": calls, "status": status, "alike": alike, "edit": edit, "await": await, "policy": untrained,
		},
	})
}

// calls PATTERN... expects the engine's calls since the last look to start with these patterns, in this order.
func calls(ts *testscript.TestScript, _ bool, patterns []string) {
	path := filepath.Join(ts.Getenv("WORK"), "calls")
	data, _ := os.ReadFile(path)
	_ = os.Remove(path)
	got := slices.DeleteFunc(slices.Collect(strings.Lines(string(data))), func(line string) bool { return strings.HasPrefix(line, "done ") })
	if !slices.EqualFunc(got, patterns, func(line, pattern string) bool { return regexp.MustCompile("^" + pattern).MatchString(line) }) {
		ts.Fatalf("the engine's calls were:\n%s", strings.Join(got, ""))
	}
}

func exitStatus(ts *testscript.TestScript, command ...string) int {
	err := ts.Exec(command[0], command[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

// status N COMMAND... expects that exit status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	if got := exitStatus(ts, args[1:]...); strconv.Itoa(got) != args[0] {
		ts.Fatalf("got exit status %d, want %s", got, args[0])
	}
}

// alike [FILE --] ARGS... runs clang and then burnish cc, and expects the same status, the same output and the same FILE.
func alike(ts *testscript.TestScript, _ bool, args []string) {
	file := ""
	if len(args) > 1 && args[1] == "--" {
		file, args = args[0], args[2:]
	}
	outcome := func(command ...string) string {
		text := fmt.Sprintf("status %d\n", exitStatus(ts, append(command, args...)...)) + ts.ReadFile("stdout") + ts.ReadFile("stderr")
		if file != "" {
			text += ts.ReadFile(file)
		}
		return text
	}
	want := outcome(ts.Getenv("CLANG"))
	if file != "" {
		ts.Check(os.Remove(ts.MkAbs(file)))
	}
	if got := outcome("burnish", "cc"); got != want {
		ts.Fatalf("got\n%s\nand clang gives\n%s", got, want)
	}
}

// edit FILE OLD NEW replaces text, late enough for the file to be newer than any other.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	time.Sleep(20 * time.Millisecond)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o644))
}

// policy FILE SEED writes a policy for llvm-size-v0 with random weights.
func untrained(ts *testscript.TestScript, _ bool, args []string) {
	lens, err := search.NewLens(sizeenv.Name, sizeenv.Config(), sizeenv.AsEnv, sizeenv.RewardScale)
	ts.Check(err)
	spaces, err := model.NewSpaces(lens.Spec.Observation, lens.Spec.Action)
	ts.Check(err)
	seed, err := strconv.ParseUint(args[1], 10, 64)
	ts.Check(err)
	actor, err := model.NewNetwork(spaces, model.DefaultArchitecture(spaces, model.Categorical), rand.New(rand.NewPCG(seed, 0)))
	ts.Check(err)
	p := policy.Policy{Algorithm: "ppo", Env: sizeenv.Name, Actor: actor, Scalers: model.NewScalers(spaces, model.ScaleLog)}
	ts.Check(p.Save(ts.MkAbs(args[0])))
}

// await FILE waits until it exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("gave up waiting for %s", args[0])
}
