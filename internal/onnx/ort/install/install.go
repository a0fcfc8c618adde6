// Package install downloads Microsoft's onnxruntime wheel from the package
// index that pip is configured with, and keeps its shared library in the cache
// folder. It needs no Python and never loads the library.
package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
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
// Any number of processes may call it at once.
func Install(ctx context.Context, options Options) (Result, error) {
	if options.Version != "" && !release.MatchString(options.Version) {
		return Result{}, fault.Inputf("version %q: name a final release, such as %s", options.Version, Pinned)
	}
	if options.Dir == "" {
		var err error
		if options.Dir, err = Dir(); err != nil {
			return Result{}, err
		}
	}
	result := Result{Version: cmp.Or(options.Version, Pinned), Cached: true}
	if LibraryIn(filepath.Join(options.Dir, result.Version)) == "" {
		var err error
		if result, err = fetch(ctx, options); err != nil {
			return Result{}, err
		}
	}
	result.Library = LibraryIn(filepath.Join(options.Dir, result.Version))
	if Current(options.Dir) == result.Library {
		return result, nil
	}
	return result, withScratch(options.Dir, func(scratch string) error {
		draft := filepath.Join(scratch, currentFile)
		if err := writeFile(draft, strings.NewReader(result.Version)); err != nil {
			return err
		}
		return atomicfile.Rename(draft, filepath.Join(options.Dir, currentFile))
	})
}

func fetch(ctx context.Context, options Options) (Result, error) {
	pip, err := readPipSettings()
	if err != nil {
		return Result{}, err
	}
	x, err := newIndex(options.Index, pip)
	if err != nil {
		return Result{}, err
	}
	defer x.http.CloseIdleConnections()
	version, wheel, err := x.choose(ctx, options.Version)
	if err != nil {
		return Result{}, err
	}
	final := filepath.Join(options.Dir, version)
	if LibraryIn(final) != "" {
		return Result{Version: version, Cached: true}, nil
	}
	result := Result{Version: version, Wheel: wheel.name, Index: shown(x.url), SHA256: strings.ToLower(wheel.sha256)}
	return result, withScratch(options.Dir, func(scratch string) error {
		archive, draft := filepath.Join(scratch, "wheel"), filepath.Join(scratch, version)
		if err := x.download(ctx, wheel, archive, options.Progress); err != nil {
			return err
		}
		if err := os.Mkdir(draft, 0o755); err != nil {
			return err
		}
		if err := unpack(archive, draft); err != nil {
			return fmt.Errorf("unpacking %s: %w", wheel.name, err)
		}
		return publish(draft, final)
	})
}

func (x *index) choose(ctx context.Context, asked string) (string, file, error) {
	files, err := x.list(ctx)
	if err != nil {
		return "", file{}, err
	}
	const platform = runtime.GOOS + "/" + runtime.GOARCH
	wheels := wheelsFor(platform, files)
	versions := slices.SortedFunc(maps.Keys(wheels), compareVersions)
	if len(versions) == 0 {
		return "", file{}, fmt.Errorf("%s has no onnxruntime wheel for %s; use another index, or name a library of your own", shown(x.url), platform)
	}
	version := cmp.Or(asked, Pinned)
	if _, ok := wheels[version]; !ok {
		if asked != "" {
			return "", file{}, fault.Inputf("%s has no onnxruntime %s for %s; the latest there are %s",
				shown(x.url), asked, platform, strings.Join(versions[max(0, len(versions)-8):], ", "))
		}
		version = versions[len(versions)-1]
	}
	wheel := wheels[version]
	if wheel.sha256 == "" {
		return "", file{}, fmt.Errorf("%s gives no SHA-256 for %s, so it cannot be checked; use another index", shown(x.url), wheel.name)
	}
	return version, wheel, nil
}

// publish moves a finished folder into place, unless another process was first.
func publish(draft, final string) error {
	err := atomicfile.Rename(draft, final)
	if err != nil && LibraryIn(final) == "" {
		// What is in the way has lost its library. Beside the draft it gets removed.
		_ = atomicfile.Rename(final, draft+".broken")
		err = atomicfile.Rename(draft, final)
	}
	if LibraryIn(final) != "" {
		return nil
	}
	return err
}

const (
	currentFile   = "current" // holds the chosen version
	scratchPrefix = ".partial-"
	abandoned     = 24 * time.Hour
)

// withScratch lends a folder on the same file system as dir, and clears away
// those of killed installations. What cannot be removed only takes up room.
func withScratch(dir string, use func(scratch string) error) error {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && strings.HasPrefix(e.Name(), scratchPrefix) && time.Since(info.ModTime()) > abandoned {
			_ = atomicfile.RemoveAll(filepath.Join(dir, e.Name()))
		}
	}
	var scratch string
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		scratch, err = os.MkdirTemp(dir, scratchPrefix)
	}
	if err != nil {
		return fmt.Errorf("the cache folder is not writable: %w; set %s to another folder", err, home.Env)
	}
	defer func() { _ = atomicfile.RemoveAll(scratch) }()
	return use(scratch)
}

// Current returns the library in dir that Install chose last, or else the newest there, or "".
func Current(dir string) string {
	var versions []string
	entries, _ := os.ReadDir(dir) // a missing folder holds no version
	for _, e := range entries {
		versions = append(versions, e.Name())
	}
	slices.SortFunc(versions, compareVersions)
	if chosen, err := os.ReadFile(filepath.Join(dir, currentFile)); err == nil {
		versions = append(versions, string(chosen))
	}
	for _, version := range slices.Backward(versions) {
		if release.MatchString(version) {
			if library := LibraryIn(filepath.Join(dir, version)); library != "" {
				return library
			}
		}
	}
	return ""
}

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
