// Package python finds the user's Python interpreter. It never runs one, and
// does not know what is wanted of it.
package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Env is the environment variable that names the interpreter.
const Env = "BURNISH_PYTHON"

// Find returns the first of: the interpreter that Env names, that of the active
// virtual or conda environment, that of the environment in which this program is
// installed, and the one on the PATH. It returns "" when there is none. A name
// that leads nowhere is an error, since the user means that one and no other.
func Find() (string, error) {
	if named := strings.TrimSpace(os.Getenv(Env)); named != "" {
		path := firstProgram(append(inside(named), named))
		if path == "" {
			return "", fault.Inputf("%s=%s: there is no such interpreter; name a Python or its environment's folder", Env, named)
		}
		return path, nil
	}
	self, _ := os.Executable() // without it one place fewer is tried
	var names []string
	for _, prefix := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), installedIn(self)} {
		if prefix = strings.TrimSpace(prefix); prefix != "" {
			names = append(names, inside(prefix)...)
		}
	}
	if runtime.GOOS == "windows" { // python3.exe is usually a stub that opens the Store
		return firstProgram(append(names, "python", "python3")), nil
	}
	return firstProgram(append(names, "python3", "python")), nil
}

// Own returns the interpreter of the environment in which this program is installed, or "".
func Own() string {
	self, _ := os.Executable()
	if prefix := installedIn(self); prefix != "" {
		return firstProgram(inside(prefix))
	}
	return ""
}

func inside(prefix string) []string {
	if runtime.GOOS == "windows" {
		return []string{filepath.Join(prefix, "Scripts", "python.exe"), filepath.Join(prefix, "python.exe")}
	}
	return []string{filepath.Join(prefix, "bin", "python3"), filepath.Join(prefix, "bin", "python")}
}

func firstProgram(names []string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// installedIn returns the virtual or conda environment that holds a program among
// its scripts or its packages, or "".
func installedIn(program string) string {
	prefix := filepath.Dir(filepath.Dir(program))
	if library, _, found := strings.Cut(filepath.ToSlash(program), "/site-packages/"); found {
		if prefix = filepath.Dir(library); runtime.GOOS != "windows" {
			prefix = filepath.Dir(prefix) // lib/python3.N, where Windows has Lib
		}
	}
	for _, mark := range []string{"pyvenv.cfg", "conda-meta"} {
		if _, err := os.Stat(filepath.Join(prefix, mark)); err == nil && filepath.IsAbs(prefix) {
			return prefix
		}
	}
	return ""
}
