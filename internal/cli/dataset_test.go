package cli

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// TestDatasetScripts runs testdata/dataset/*.txtar with real searches of both targets.
func TestDatasetScripts(t *testing.T) {
	library, clang := orttest.Library(t), llvmtest.Clang(t)
	mounts := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).Run() == nil
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/dataset",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BURNISH_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("STORE", filepath.Join(env.WorkDir, ".home", "data", "episodes.db"))
			env.Setenv("BURNISH_ORT_LIB", library)
			env.Setenv(toolchain.ClangEnv, clang.Path)
			sample, err := filepath.Abs("../../testdata/formats/0.1.0/episode_store-v1/episodes.db")
			env.Setenv("SAMPLE", sample)
			return err
		},
		Condition: func(name string) (bool, error) {
			if name != "tmpfs" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return mounts, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails, "json": checkJSON, "tidy": tidy, "secret-model": writeSecretModel, "stored": stored, "lock": lockStore,
		},
	})
}

const secretWeight = float32(0.7391337)

// secret-model FILE writes a model whose names hold "classified", and whose weights are secretWeight.
func writeSecretModel(ts *testscript.TestScript, _ bool, args []string) {
	s := build.NewSketch(17, 0)
	weight := s.Named("classified.weight", tensor.Zeros(tensor.Float32, 32, 128).Map(func(float64) float64 { return float64(secretWeight) }))
	s.Output(s.Slice(s.Op("Tanh", s.Op("MatMul", named(s, "classified_input", 512, 32), weight)), 1, 0, 1))
	m := s.Model()
	for i, n := range m.Graph.Nodes {
		n.Name = fmt.Sprint("classified_node", i)
	}
	data, err := modelfile.Encode(m)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
}

// stored TEXT... expects each text in the store's files or in its decompressed trees, or with ! none
// of them. The text WEIGHT stands for the bytes of secretWeight.
func stored(ts *testscript.TestScript, not bool, texts []string) {
	all := []byte(ts.ReadFile(ts.Getenv("STORE")))
	db, err := sql.Open("sqlite", ts.Getenv("STORE"))
	ts.Check(err)
	defer db.Close()
	rows, err := db.Query("SELECT data FROM trees")
	ts.Check(err)
	decoder, err := zstd.NewReader(nil)
	ts.Check(err)
	defer decoder.Close()
	for rows.Next() {
		var data []byte
		ts.Check(rows.Scan(&data))
		all, err = decoder.DecodeAll(data, all)
		ts.Check(err)
	}
	ts.Check(rows.Err())
	for _, text := range texts {
		wanted := []byte(text)
		if text == "WEIGHT" {
			wanted = binary.LittleEndian.AppendUint32(nil, math.Float32bits(secretWeight))
		}
		if bytes.Contains(all, wanted) == not {
			ts.Fatalf("%s is in the store: %v", text, not)
		}
	}
}

// lock holds the store's write lock until the script ends.
func lockStore(ts *testscript.TestScript, _ bool, _ []string) {
	db, err := sql.Open("sqlite", ts.Getenv("STORE"))
	ts.Check(err)
	ts.Defer(func() { _ = db.Close() })
	_, err = db.Exec("BEGIN IMMEDIATE")
	ts.Check(err)
}
