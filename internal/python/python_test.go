//go:build unix

package python

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
)

// environment makes a virtual environment's folder, and returns it and its interpreter.
func environment(t *testing.T) (prefix, interpreter string) {
	prefix = t.TempDir()
	interpreter = filepath.Join(prefix, "bin", "python3")
	err := errors.Join(os.Mkdir(filepath.Dir(interpreter), 0o755), os.WriteFile(interpreter, nil, 0o755), os.WriteFile(filepath.Join(prefix, "pyvenv.cfg"), nil, 0o644))
	if err != nil {
		t.Fatal(err)
	}
	return prefix, interpreter
}

func TestEachPlaceComesBeforeTheLast(t *testing.T) {
	for _, name := range []string{"PATH", "CONDA_PREFIX", "VIRTUAL_ENV", Env} {
		t.Setenv(name, "")
	}
	if got, err := Find(); got != "" || err != nil {
		t.Fatalf("with no Python: got %q, %v", got, err)
	}
	for _, c := range []struct{ name, below string }{{"PATH", "bin"}, {"CONDA_PREFIX", ""}, {"VIRTUAL_ENV", ""}, {Env, ""}, {Env, "bin/python3"}} {
		prefix, want := environment(t)
		t.Setenv(c.name, filepath.Join(prefix, c.below))
		if got, err := Find(); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %s", c.name, got, err, want)
		}
	}
	t.Setenv(Env, "no-such-python")
	if _, err := Find(); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a wrong name gave %v", err)
	}
}

func TestAProgramKnowsTheEnvironmentThatItIsInstalledIn(t *testing.T) {
	prefix, _ := environment(t)
	for program, want := range map[string]string{
		"bin/burnish": prefix, "lib/python3.12/site-packages/burnish/bin/burnish": prefix, "project/bin/burnish": "",
	} {
		if got := installedIn(filepath.Join(prefix, program)); got != want {
			t.Errorf("%s: got %q, want %q", program, got, want)
		}
	}
}
