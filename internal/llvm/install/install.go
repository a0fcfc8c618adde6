// Package install puts a pinned LLVM from conda-forge in the cache folder. It
// needs no root, no conda and no solver, and runs nothing that it downloads.
package install

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/download"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
)

const (
	// Version is that of the packages in pins/, and names the folder.
	Version = "22.1.0"
	// MirrorEnv gives Options.Mirror its default.
	MirrorEnv = "BURNISH_CONDA_MIRROR"

	channel  = "https://conda.anaconda.org/conda-forge"
	platform = runtime.GOOS + "-" + runtime.GOARCH
)

// pins has a file for each platform, which scripts/pin-llvm writes. A line is a package's
// SHA-256, its size, and its path in the channel.
//
//go:embed pins/*.txt
var pins embed.FS

// Options configures Install.
type Options struct {
	// Mirror is a URL or a folder that stands for the channel conda-forge.
	Mirror string
	// Progress, if set, is told what is being done, and how many bytes of the packages that has reached.
	Progress func(stage string, done, total int64)
}

// Result describes an installation.
type Result struct {
	Version string `json:"version"`
	Clang   string `json:"clang"`
	// Cached is true when it was there already.
	Cached bool `json:"cached"`
}

func prefix() (string, error) {
	cache, err := home.Cache()
	return filepath.Join(cache, "llvm", platform, Version), err
}

// Clang returns the compiler that Install has installed, or "".
func Clang() string {
	dir, err := prefix()
	clang := filepath.Join(dir, "bin", "clang")
	if err == nil {
		_, err = os.Stat(clang)
	}
	if err != nil {
		return ""
	}
	return clang
}

// Install installs LLVM whole or not at all, unless it is there. Any number of processes may
// call it at once. After a failure, the next call keeps what has been downloaded.
func Install(ctx context.Context, o Options) (Result, error) {
	packages, err := pinned(platform)
	if err != nil {
		return Result{}, err
	}
	return o.install(ctx, packages)
}

type pin struct {
	download.File
	size int64
}

func pinned(platform string) (packages []pin, err error) {
	text, err := pins.ReadFile("pins/" + platform + ".txt")
	if err != nil {
		return nil, fault.Inputf("burnish has no pinned LLVM for %s; install clang and its libLLVM with your package manager, "+
			"or conda-forge's clang, clangxx and llvm-tools, and check them with `burnish doctor llvm`", platform)
	}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		size, _ := strconv.ParseInt(fields[1], 10, 64) // only the progress depends on it
		packages = append(packages, pin{download.File{URL: channel + "/" + fields[2], SHA256: fields[0], Mirrored: fields[2]}, size})
	}
	return packages, nil
}

func (o Options) install(ctx context.Context, packages []pin) (Result, error) {
	if clang := Clang(); clang != "" {
		return Result{Version, clang, true}, nil
	}
	final, err := prefix()
	if err != nil {
		return Result{}, err
	}
	if o.Progress == nil {
		o.Progress = func(string, int64, int64) {}
	}
	lock := flock.New(final + ".lock")
	if err = os.MkdirAll(filepath.Dir(final), 0o755); err == nil {
		o.Progress("waiting for another setup", 0, 0)
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if ctx.Err() != nil {
		return Result{}, errors.Join(context.Cause(ctx), lock.Unlock())
	} else if err != nil {
		return Result{}, fmt.Errorf("the cache folder is not writable: %w; set %s to another folder", err, home.Env)
	}
	defer func() { _ = lock.Unlock() }() // the end of the process does it too
	if clang := Clang(); clang != "" {
		return Result{Version, clang, true}, nil
	}
	if err := o.build(ctx, packages, final); err != nil {
		return Result{}, fmt.Errorf("LLVM was not installed: %w", err)
	}
	return Result{Version: Version, Clang: Clang()}, nil
}

// build is for the holder of the lock.
func (o Options) build(ctx context.Context, packages []pin, final string) error {
	downloads := final + ".downloads"
	if err := os.MkdirAll(downloads, 0o755); err != nil {
		return err
	}
	err := o.each("downloading", packages, func(p pin, tell func(done, total int64)) error {
		source := download.Source{Mirror: o.Mirror, MirrorEnv: MirrorEnv, Progress: tell}
		return source.Fetch(ctx, p.File, filepath.Join(downloads, path.Base(p.URL)))
	})
	if err != nil {
		return err
	}
	scratch, err := atomicfile.NewScratch(filepath.Dir(final), ".unpacking-")
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }() // the next installation sweeps what is left
	staged := filepath.Join(scratch.Dir, Version)
	if err := os.Mkdir(staged, 0o755); err != nil {
		return err
	}
	err = o.each("unpacking", packages, func(p pin, tell func(done, total int64)) error {
		if err := unpack(ctx, filepath.Join(downloads, path.Base(p.URL)), staged, final, tell); err != nil {
			return fmt.Errorf("unpacking %s: %w", path.Base(p.URL), err)
		}
		return nil
	})
	if err == nil {
		err = atomicfile.ReplaceDir(staged, final)
	}
	if err == nil {
		_ = os.RemoveAll(downloads) // what is left only takes up room
	}
	return err
}

// each does a stage for every package, and sums their progress.
func (o Options) each(stage string, packages []pin, do func(p pin, tell func(done, total int64)) error) error {
	var before, total int64
	for _, p := range packages {
		total += p.size
	}
	for _, p := range packages {
		o.Progress(stage, before, total)
		if err := do(p, func(done, _ int64) { o.Progress(stage, before+done, total) }); err != nil {
			return err
		}
		before += p.size
	}
	return nil
}
