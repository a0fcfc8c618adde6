package ort_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/install"
)

func put(t *testing.T, text string, parts ...string) string {
	t.Helper()
	path := filepath.Join(parts...)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantPlace(t *testing.T, named string, source ort.Source, path string) {
	t.Helper()
	if got, err := ort.Locate(t.Context(), named); err != nil || got.Source != source || got.Path != path {
		t.Errorf("got %+v, %v; want %s from %s", got, err, path, source)
	}
}

func TestLocateOrder(t *testing.T) {
	for _, name := range []string{"PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "BURNISH_PYTHON", ort.LibraryEnv} {
		t.Setenv(name, "")
	}
	t.Setenv(home.Env, t.TempDir())
	if _, err := ort.Locate(t.Context(), ""); !errors.Is(err, ort.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	for _, p := range ort.Survey(t.Context(), "") {
		if p.Problem == "" {
			t.Errorf("%+v names no problem", p)
		}
	}
	put(t, "", must(install.Dir()), "1.9.0", "libonnxruntime.so")
	wantPlace(t, "", ort.SourceCache, put(t, "", must(install.Dir()), "1.10.0", "libonnxruntime.so"))

	release := t.TempDir()
	t.Setenv(ort.LibraryEnv, release)
	wantPlace(t, "", ort.SourceNamed, put(t, "", release, "lib", "libonnxruntime.1.20.0.dylib"))
	flagged := put(t, "", t.TempDir(), "mine.so")
	wantPlace(t, flagged, ort.SourceNamed, flagged)
	if _, err := ort.Locate(t.Context(), flagged+".missing"); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a wrong name gives %v", err)
	}
}

func TestPythonsPackageIsFoundWithoutImport(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("no Python on this machine")
	}
	site := t.TempDir()
	t.Setenv("PYTHONPATH", site)
	t.Setenv(ort.LibraryEnv, "")
	t.Setenv(home.Env, t.TempDir())
	put(t, "", must(install.Dir()), "1.10.0", "libonnxruntime.so")
	put(t, "raise SystemExit(1)", site, "onnxruntime", "__init__.py")
	wantPlace(t, "", ort.SourcePython, put(t, "", site, "onnxruntime", "capi", "libonnxruntime.so.1.2.3"))
}
