package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/store"
)

// TestLearnScripts runs testdata/learn/*.txtar: burnish learn, and the policy that a search uses by default.
func TestLearnScripts(t *testing.T) {
	clang, library := llvmtest.Clang(t), orttest.Library(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/learn",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("POLICIES", filepath.Join(env.WorkDir, ".home", "data", "policies"))
			env.Setenv("BURNISH_ORT_LIB", library)
			env.Setenv(toolchain.ClangEnv, clang.Path)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": writeModel, "fails": fails, "json": checkJSON, "untrained": untrained, "spoil": spoilPolicy, "alike": recordAlike,
		},
	})
}

// alike FILE COUNT [FLAG]... records the first run again for so many variants of its input, which saves
// their searches. They are named FILE with 1, 2 and so on before the extension, and get the flags besides.
func recordAlike(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	episodes, err := store.OpenEpisodes(filepath.Join(ts.Getenv("BURNISH_HOME"), "data", "episodes.db"), time.Second)
	ts.Check(err)
	defer episodes.Close()
	runs, err := episodes.Runs()
	ts.Check(err)
	tree, err := episodes.Tree(runs[0].ID)
	ts.Check(err)
	w := store.NewTreeWriter(tree.Header)
	for _, offer := range tree.Offers {
		w.Offer(offer)
	}
	for _, view := range tree.Views {
		w.View(view)
	}
	data, err := w.Finish(tree.Nodes)
	ts.Check(err)
	ext := filepath.Ext(args[0])
	for i := range count {
		run := runs[0]
		name := fmt.Sprint(args[0][:len(args[0])-len(ext)], i+1, ext)
		content := ts.ReadFile(run.Input) + "// " + name + "\n"
		if ext == ".onnx" { // a later doc_string takes the place of an earlier one
			content = ts.ReadFile(run.Input) + "\x32" + string(rune(len(name))) + name
		}
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(content), 0o644))
		run.ID, run.Input, run.Flags = store.NewID(), ts.MkAbs(name), append(args[2:len(args):len(args)], run.Flags...)
		run.Digest, run.Policy = record.DigestOf(run.Input), "guided"
		ts.Check(episodes.Save(run, data))
	}
}
