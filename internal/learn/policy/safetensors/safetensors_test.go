package safetensors_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/peertest"
)

func sample() *safetensors.File {
	return &safetensors.File{
		Metadata: map[string]string{"name": "<größe>\n", "path": "latin\xe9"},
		Tensors: []safetensors.Tensor{
			safetensors.Bytes("a", []byte{1, 2, 3}), safetensors.Floats("w", []float32{1, 2, 3, 4, 5, -6.5}, 2, 3), safetensors.Floats("none", nil),
		},
	}
}

func TestTheOrderOfTensorsDoesNotChangeTheFile(t *testing.T) {
	reversed := sample()
	slices.Reverse(reversed.Tensors)
	if !bytes.Equal(sample().Encode(), reversed.Encode()) {
		t.Error("the files differ")
	}
}

func TestEveryCutAndEveryChangedByteIsAnInputError(t *testing.T) {
	f := sample()
	f.Tensors = f.Tensors[:2] // an empty tensor's offsets mean nothing
	data := f.Encode()
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1
		for _, damaged := range [][]byte{data[:i], changed, append(slices.Clip(data), 0)} {
			if _, err := safetensors.Decode(damaged); !errors.Is(err, fault.ErrInput) {
				t.Fatalf("at byte %d: %v\n%q", i, err, damaged)
			}
		}
	}
}

func TestPythonReadsAndRewritesAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.safetensors")
	if err := os.WriteFile(path, sample().Encode(), 0o600); err != nil {
		t.Fatal(err)
	}
	out := peertest.Run(t, "-c", `
import sys
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
tensors = load_file(sys.argv[1])
with safe_open(sys.argv[1], "np") as f:
    metadata = f.metadata()
print(tensors["w"].tolist(), tensors["a"].tolist(), tensors["none"].shape, ascii(metadata["name"]))
save_file(tensors, sys.argv[1] + "2", metadata)`, path)
	if want := `[[1.0, 2.0, 3.0], [4.0, 5.0, -6.5]] [1, 2, 3] (0,) '<gr\xf6\xdfe>\n'` + "\n"; string(out) != want {
		t.Errorf("Python read %s", out)
	}
	data, err := os.ReadFile(path + "2")
	if err != nil {
		t.Fatal(err)
	}
	f, err := safetensors.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	if w, _ := f.Lookup("w"); w.Floats()[5] != -6.5 || !bytes.Equal(f.Encode(), sample().Encode()) {
		t.Errorf("Python's file reads as %v", f)
	}
}
