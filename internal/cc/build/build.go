// Package build is what the compiler calls of one build share: its identity, its
// cores, its budget and its journal. They meet in files of the user's cache, under
// locks that end with their process. It knows nothing of compilers.
package build

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/burnish-rl/burnish/internal/home"
)

// Env names the build that a call belongs to, where the tree of processes does not tell.
const Env = "BURNISH_BUILD"

const (
	// Lifetime is how long the cache keeps what no build has used.
	Lifetime = 30 * 24 * time.Hour
	poll     = 20 * time.Millisecond
)

// Build is one run of a build tool.
type Build struct {
	// Dir is the outermost folder in which one of its build tools runs and that holds the working folder, or empty.
	Dir string
	// Started is no later than the start of the build's first command.
	Started time.Time
	// Configuring is true under a configure script, and Parent is the name of the calling program.
	Configuring bool
	Parent      string

	id string
}

// process is what the system tells of an ancestor.
type process struct {
	pid, parent int
	// name is the program's, or for a script that was run by its own name, the script's.
	name string
	// birth tells this process from an earlier one with its id.
	birth string
	age   time.Duration
}

// Current returns the build that this process belongs to. That is the outermost build tool
// which only shells and other build tools separate from it, or without one, its process group.
func Current() *Build {
	b := &Build{}
	here := (&process{pid: os.Getpid()}).dir()
	var top *process
	for p, depth := inspect(os.Getppid()), 0; p != nil && depth < 64; p, depth = inspect(p.parent), depth+1 {
		if depth == 0 {
			b.Parent = p.name
		}
		if among("make gmake bmake remake ninja ninja-build samu cmake meson scons", p.name) {
			if top = p; Within(p.dir(), here) {
				b.Dir = p.dir()
			}
		} else if top == nil {
			b.Configuring = b.Configuring || p.name == "configure" || isShell(p.name) && filepath.Base(p.script()) == "configure"
		} else if !isShell(p.name) {
			break
		}
	}
	if top == nil {
		top = cmp.Or(inspect(group()), &process{pid: group()})
	}
	// Systems count a process's age in hundredths of a second, and stamp files with a coarse clock.
	b.Started = time.Now().Add(-top.age - 30*time.Millisecond)
	host, _ := os.Hostname() // a home folder may be shared between machines
	name := fmt.Sprint(host, " ", top.pid, " ", top.birth)
	if named := os.Getenv(Env); named != "" {
		name = named
	}
	sum := sha256.Sum256([]byte(name))
	b.id = hex.EncodeToString(sum[:8])
	return b
}

func isShell(name string) bool { return among("sh bash dash ash zsh ksh", name) }

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

func folder(parts ...string) (string, error) {
	cache, err := home.Cache()
	return filepath.Join(append([]string{cache, "cc", "builds"}, parts...)...), err
}

// file returns a path in the build's own folder, which it creates.
func (b *Build) file(name string) (string, error) {
	dir, err := folder(b.id)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	return filepath.Join(dir, name), err
}

// Turn waits until no other call of this build holds the turn of this name.
func (b *Build) Turn(ctx context.Context, name string) (release func(), err error) {
	path, err := b.file(name + ".lock")
	if err != nil {
		return nil, err
	}
	return Lock(ctx, path)
}

// Lock waits for a file's lock, which the system releases if this process is killed.
func Lock(ctx context.Context, path string) (release func(), err error) {
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, poll/4); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// First reports whether no call of this build has asked about this name before.
func (b *Build) First(name string) bool {
	path, err := b.said(name)
	return err != nil || os.Mkdir(path, 0o755) == nil
}

// Asked reports whether some call of this build has asked First about this name.
func (b *Build) Asked(name string) bool {
	path, err := b.said(name)
	if err == nil {
		_, err = os.Stat(path)
	}
	return err == nil
}

func (b *Build) said(name string) (string, error) {
	sum := sha256.Sum256([]byte(name))
	return b.file("said-" + hex.EncodeToString(sum[:8]))
}
