package cli

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

// TestGuidedScripts runs testdata/guided/*.txtar: searches with a policy, and their records.
func TestGuidedScripts(t *testing.T) {
	clang, library := llvmtest.Clang(t), orttest.Library(t)
	programs, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/guided",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("BURNISH_ORT_LIB", library)
			env.Setenv(toolchain.ClangEnv, clang.Path)
			env.Setenv("PROGRAMS", programs)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": writeModel, "fails": fails, "json": checkJSON, "untrained": untrained, "spoil": spoilPolicy,
		},
	})
}

// untrained FILE ENV [OPTION=VALUE]... writes a policy with random weights, whose advice is as bad as any.
func untrained(ts *testscript.TestScript, _ bool, args []string) {
	options := env.Options{}
	for _, option := range args[2:] {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	e, err := burnish.Make(context.Background(), args[1], options)
	ts.Check(err)
	defer e.Close()
	spaces, err := model.NewSpaces(e.Spec().Observation, e.Spec().Action)
	ts.Check(err)
	actor, err := model.NewNetwork(spaces, model.DefaultArchitecture(spaces, model.Categorical), rand.New(rand.NewPCG(101, 0)))
	ts.Check(err)
	p := policy.Policy{Algorithm: "ppo", Env: args[1], Actor: actor, Scalers: model.NewScalers(spaces, model.ScaleLog)}
	ts.Check(p.Save(ts.MkAbs(args[0])))
}

// spoil FILE writes cut.safetensors, its first half, and newer.safetensors, of a later version.
func spoilPolicy(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	ts.Check(os.WriteFile(ts.MkAbs("cut.safetensors"), data[:len(data)/2], 0o644))
	f, err := safetensors.Decode(data)
	ts.Check(err)
	f.Metadata["version"] = "99"
	var newer bytes.Buffer
	_, err = f.WriteTo(&newer)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("newer.safetensors"), newer.Bytes(), 0o644))
}
