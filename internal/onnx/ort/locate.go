package ort

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/ort/install"
	"github.com/burnish-rl/burnish/internal/python"
)

// LibraryEnv is the environment variable that names a library when no flag does.
const LibraryEnv = "BURNISH_ORT_LIB"

// ErrNotFound is matched by the error of a search that was given no name and found nothing.
var ErrNotFound = errors.New("ONNX Runtime was not found")

// Source is a kind of place where the library may be.
type Source string

// The sources, in the order of preference.
const (
	SourceNamed  Source = "named"
	SourcePython Source = "python"
	SourceCache  Source = "cache"
)

// Place is the account of one place that was tried.
type Place struct {
	Source Source `json:"source"`
	// Where is the name that was given, the interpreter or the cache folder.
	Where string `json:"where,omitempty"`
	// Path is the library, or empty when Problem says why there is none.
	Path    string `json:"path,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Locate returns the first place that has a library. A name that leads to none
// is an error, since the user means that build and no other.
func Locate(ctx context.Context, named string) (Place, error) {
	if p := inNamed(named); p.Path != "" {
		return p, nil
	} else if p.Where != "" {
		return p, fault.Inputf("ONNX Runtime library %q: %s; name the shared library or its folder, or leave out the flag and %s", p.Where, p.Problem, LibraryEnv)
	}
	active := inPython(ctx)
	if active.Path != "" || ctx.Err() != nil {
		return active, context.Cause(ctx)
	}
	cache := inCache()
	if cache.Path != "" {
		return cache, nil
	}
	return Place{}, fault.Inputf("%w (Python: %s; cache: %s); run `burnish setup`, or name a library in %s", ErrNotFound, active.Problem, cache.Problem, LibraryEnv)
}

// Survey tries every place, in Locate's order.
func Survey(ctx context.Context, named string) []Place {
	return []Place{inNamed(named), inPython(ctx), inCache()}
}

func inNamed(named string) Place {
	p := Place{Source: SourceNamed, Where: cmp.Or(named, os.Getenv(LibraryEnv))}
	if p.Where == "" {
		p.Problem = "no library is named"
		return p
	}
	path, err := filepath.Abs(p.Where)
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	switch {
	case err != nil:
		p.Problem = cmp.Or(errors.Unwrap(err), err).Error()
	case !info.IsDir():
		p.Path = path
	default:
		if p.Path = libraryUnder(path); p.Path == "" {
			p.Problem = "the folder holds no ONNX Runtime library"
		}
	}
	return p
}

// libraryUnder knows the layouts of a wheel and of a release archive.
func libraryUnder(dir string) string {
	for _, sub := range []string{".", "capi", "lib"} {
		if path := install.LibraryIn(filepath.Join(dir, sub)); path != "" {
			return path
		}
	}
	return ""
}

// findPackage prints the package's folder without importing it, which would
// load numpy. It first drops the working directory from the path, so that no
// file there is run.
const findPackage = `import sys
sys.path[:] = [p for p in sys.path if p]
import importlib.util, os
spec = importlib.util.find_spec("onnxruntime")
folder = os.path.dirname(spec.origin) if spec and spec.origin else ""
sys.stdout.flush()
sys.stdout.buffer.write(b"\0" + os.fsencode(folder) + b"\0")`

const pythonTimeout = 5 * time.Second

func inPython(ctx context.Context) Place {
	interpreter, err := python.Find()
	if interpreter == "" {
		return Place{Source: SourcePython, Problem: cmp.Or(err, errors.New("no Python is active")).Error()}
	}
	p := inInterpreter(ctx, interpreter)
	// A wheel brings a runtime, which serves while an environment without one is active.
	if own := python.Own(); p.Path == "" && own != "" && own != interpreter {
		if ours := inInterpreter(ctx, own); ours.Path != "" {
			return ours
		}
	}
	return p
}

func inInterpreter(ctx context.Context, interpreter string) Place {
	p := Place{Source: SourcePython, Where: interpreter}
	ctx, cancel := context.WithTimeout(ctx, pythonTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Where, "-c", findPackage)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	parts := bytes.Split(out, []byte{0}) // start-up scripts may print too
	switch {
	case err != nil:
		p.Problem = fmt.Sprintf("the interpreter fails: %v", err)
	case len(parts) < 3 || len(parts[1]) == 0:
		p.Problem = "onnxruntime is not installed"
	default:
		if p.Path = libraryUnder(string(parts[1])); p.Path == "" {
			p.Problem = fmt.Sprintf("the onnxruntime package in %q ships no shared library", parts[1])
		}
	}
	return p
}

func inCache() Place {
	dir, err := install.Dir()
	if err != nil {
		return Place{Source: SourceCache, Problem: err.Error()}
	}
	p := Place{Source: SourceCache, Where: dir, Path: install.Current(dir)}
	if p.Path == "" {
		p.Problem = "nothing has been downloaded"
	}
	return p
}
