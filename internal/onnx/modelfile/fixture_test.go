package modelfile

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

func load(t testing.TB, path string) *File {
	t.Helper()
	f, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func encode(t testing.TB, m *graph.Model) []byte {
	t.Helper()
	data, err := Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	if Size(m) != int64(len(data)) {
		t.Fatalf("Size is %d, but the encoding has %d bytes", Size(m), len(data))
	}
	return data
}
