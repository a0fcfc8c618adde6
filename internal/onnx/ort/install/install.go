// Package install downloads Microsoft's onnxruntime wheel from the package
// index that pip is configured with, and keeps its shared library in the cache
// folder. It needs no Python and never loads the library.
package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/burnish-rl/burnish/internal/home"
)

// Pinned is the version that is installed unless another is asked for.
const Pinned = "1.32.0"

// Options configures Install. The zero value installs Pinned in Dir.
type Options struct {
	// Version is an exact release. Empty means Pinned or, if that has no wheel
	// for this platform, the newest release that has one.
	Version string
	// Index is the URL of a simple package index. Empty means pip's.
	Index string
	// Dir replaces the folder that Dir returns.
	Dir string
	// Progress, if set, is told the bytes downloaded so far and the total, or -1.
	Progress func(done, total int64)
}

// Result describes an installed library.
type Result struct {
	Version string `json:"version"`
	Library string `json:"library"`
	// Cached is true when nothing was downloaded; the fields below are then empty.
	Cached bool   `json:"cached"`
	Wheel  string `json:"wheel,omitempty"`
	Index  string `json:"index,omitempty"` // without credentials
	SHA256 string `json:"sha256,omitempty"`
}

// Dir returns the folder that holds this platform's downloads, one subfolder for each version.
func Dir() (string, error) {
	cache, err := home.Cache()
	return filepath.Join(cache, "onnxruntime", runtime.GOOS+"-"+runtime.GOARCH), err
}

// Install makes a version the one that Current returns, downloading it if need be.
func Install(ctx context.Context, options Options) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Current returns the library in dir that was installed last, or "".
func Current(dir string) string { return "" }

var libraryName = regexp.MustCompile(`^(libonnxruntime\.so(\.\d+)*|libonnxruntime(\.\d+)*\.dylib|onnxruntime\.dll)$`)

// LibraryIn returns the ONNX Runtime library that lies directly in dir, or "".
func LibraryIn(dir string) string {
	entries, _ := os.ReadDir(dir) // an unreadable folder holds nothing of use
	for _, e := range entries {
		if !e.IsDir() && libraryName.MatchString(e.Name()) {
			return filepath.Join(dir, e.Name())
		}
	}
	return ""
}
