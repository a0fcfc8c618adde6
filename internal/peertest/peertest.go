// Package peertest lets a test compare burnish with the Python libraries that
// define its formats and environments. Only tests import it.
package peertest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Python returns the interpreter of the project's virtual environment, which
// has the packages of bench/requirements.txt. "make test" installs it; without
// it the test is skipped.
func Python(t testing.TB) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	venv := filepath.Join(filepath.Dir(here), "..", "..", ".venv")
	if _, err := os.Stat(filepath.Join(venv, "installed")); err != nil {
		t.Skip("the Python peers are missing: run make .venv/installed")
	}
	return filepath.Join(venv, "bin", "python")
}

// Run runs Python with the arguments and returns its standard output. The test
// fails if Python does.
func Run(t testing.TB, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Python(t), args...)
	cmd.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s", err, stderr.Bytes())
	}
	return out
}
