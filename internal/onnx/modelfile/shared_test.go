package modelfile

import (
	"bytes"
	"path/filepath"
	"testing"
)

func sharedModels(t testing.TB, kind string) []string {
	t.Helper()
	paths, _ := filepath.Glob("../../../../shared/data/onnx/" + kind + "/*.onnx")
	return paths
}

func TestSharedModelsRoundTrip(t *testing.T) {
	paths := sharedModels(t, "*")
	if len(paths) == 0 {
		t.Skip("no shared data")
	}
	for _, path := range paths {
		f := load(t, path)
		out := filepath.Join(t.TempDir(), filepath.Base(path))
		if err := Save(t.Context(), f.Model, out, f); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(encode(t, f.Model), encode(t, load(t, out).Model)) {
			t.Errorf("%s changes when it is saved and loaded", path)
		}
	}
}
