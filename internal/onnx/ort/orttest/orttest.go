// Package orttest gives tests a real ONNX Runtime, and downloads one if the
// machine has none. A test that cannot get one fails: it is never skipped.
package orttest

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/install"
)

// Main is the whole body of TestMain in a package whose tests use a runtime.
func Main(m *testing.M) {
	ort.WorkerMain()
	os.Exit(m.Run())
}

// Find returns the library's path, for code that has no testing.TB. The first
// call decides, so make it before changing BURNISH_HOME.
func Find() (string, error) { return find() }

var find = sync.OnceValues(func() (string, error) {
	place, err := ort.Locate(context.Background(), "")
	if !errors.Is(err, ort.ErrNotFound) {
		return place.Path, err
	}
	installed, err := install.Install(context.Background(), install.Options{})
	return installed.Library, err
})

// Library is Find for a test.
func Library(t testing.TB) string {
	t.Helper()
	path, err := Find()
	if err != nil {
		t.Fatalf("the test needs ONNX Runtime: %v", err)
	}
	return path
}

// Runtime starts a runtime with one CPU thread, which ends with the test.
func Runtime(t testing.TB) *ort.Runtime {
	t.Helper()
	return Start(t, ort.Options{})
}

// Start is Runtime with options.
func Start(t testing.TB, options ort.Options) *ort.Runtime {
	t.Helper()
	if options.Library == "" {
		options.Library = Library(t)
	}
	r, err := ort.Start(t.Context(), options)
	if err != nil {
		t.Fatalf("starting ONNX Runtime: %v", err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}
