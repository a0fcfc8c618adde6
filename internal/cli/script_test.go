package cli

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

func TestMain(m *testing.M) {
	burnish.WorkerMain()
	testscript.Main(m, map[string]func(){"burnish": func() { os.Exit(Main(os.Args[1:])) }})
}

// TestScripts runs testdata/*.txtar. Where a script expects a gain, the model
// wastes nearly all its time, so that no amount of noise hides it.
func TestScripts(t *testing.T) {
	library := orttest.Library(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("BURNISH_ORT_LIB", library)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "tmpfs" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).Run() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": writeModel, "fails": fails, "json": checkJSON, "tidy": tidy,
			"index": serveIndex, "await": await, "signal": sendSignal, "workers": workers,
		},
	})
}

// fails STATUS PATTERN COMMAND... expects that exit status, one line on standard
// error that matches, nothing on standard output and no change to any file. A
// pattern that holds \n expects several lines.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	before := files(ts)
	var exit *exec.ExitError
	if err := ts.Exec(args[2], args[3:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	message := ts.ReadFile("stderr")
	if (strings.Count(message, "\n") > 1) != strings.Contains(args[1], `\n`) || !regexp.MustCompile("^burnish: .*"+args[1]).MatchString(message) {
		ts.Fatalf("want one message that matches %s", args[1])
	}
	if ts.ReadFile("stdout") != "" {
		ts.Fatalf("want nothing on standard output")
	}
	if after := files(ts); !maps.Equal(before, after) {
		ts.Fatalf("the files changed from\n%v\nto\n%v", before, after)
	}
}

// files describes everything in the script's folder, temporary files included, but not the cache.
func files(ts *testscript.TestScript) map[string]string {
	found := map[string]string{}
	work := os.DirFS(ts.Getenv("WORK"))
	ts.Check(fs.WalkDir(work, ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".home" {
			return fs.SkipDir
		}
		if found[path] = ""; err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = fs.ReadFile(work, path)
			found[path] = fmt.Sprintf("%.4x", sha256.Sum256(data))
		}
		return err
	}))
	return found
}

// tidy expects no temporary file and no hidden one.
func tidy(ts *testscript.TestScript, _ bool, _ []string) {
	for path := range files(ts) {
		if strings.HasPrefix(path, ".") && path != "." && path != ".tmp" {
			ts.Fatalf("%s was left behind", path)
		}
	}
}

// json FIELD.FIELD PATTERN expects standard output to be one JSON object whose field matches in full.
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	var object map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &object))
	var value any = object
	for key := range strings.SplitSeq(args[0], ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			ts.Check(err)
			value = nil
			if i < len(parent) {
				value = parent[i]
			}
		default:
			value = nil
		}
	}
	if value == nil || !regexp.MustCompile("^(?:"+args[1]+")$").MatchString(fmt.Sprint(value)) {
		ts.Fatalf("%s is %v, want %s", args[0], value, args[1])
	}
}

func eventually(ts *testscript.TestScript, what string, happened func() bool) {
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s", what)
		}
	}
}

// await GLOB COUNT waits until that many different files have matched, at once or in turn.
func await(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[1])
	ts.Check(err)
	seen := map[string]bool{}
	eventually(ts, args[0], func() bool {
		matches, _ := filepath.Glob(ts.MkAbs(args[0]))
		for _, path := range matches {
			seen[path] = true
		}
		return len(seen) >= want
	})
}
