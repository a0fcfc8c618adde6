package cc

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/home"
)

// store is the part of the user's cache that builds use: a folder for each kind of thing. No
// fault of it is an error, since all that it holds can be made again. Empty means that there is none.
type store string

// The kinds of thing in the store, beside the builds' own folders.
const (
	results  = "results"  // by preprocessed source, flags, settings and clang
	origins  = "origins"  // by an object's length and content: the units that made it
	uses     = "uses"     // by unit: its symbols, and what each image took from it
	stamps   = "stamps"   // by source: a text that changes when ccache must not answer
	compiles = "compiles" // by project: what its compiles for LTO tell the link
	locks    = "locks"
)

func openStore() store {
	cache, err := home.Cache()
	if err != nil {
		return ""
	}
	return store(filepath.Join(cache, "cc"))
}

func (s store) path(parts ...string) string {
	if s == "" {
		return ""
	}
	return filepath.Join(append([]string{string(s)}, parts...)...)
}

// get reads a value, and keeps it from expiring.
func (s store) get(value any, parts ...string) bool {
	data, err := os.ReadFile(s.path(parts...))
	if err != nil || json.Unmarshal(data, value) != nil {
		return false
	}
	_ = os.Chtimes(s.path(parts[:2]...), time.Time{}, time.Now())
	return true
}

// put writes a value, and reports whether that changed anything.
func (s store) put(value any, parts ...string) bool {
	path := s.path(parts...)
	data, err := json.Marshal(value)
	if old, _ := os.ReadFile(path); err != nil || path == "" || bytes.Equal(old, data) {
		return false
	}
	return os.MkdirAll(filepath.Dir(path), 0o755) == nil && atomicfile.WriteBytes(path, data) == nil
}

// lock keeps this user's other processes from changing a file.
func (s store) lock(ctx context.Context, file string) (release func(), err error) {
	name := digest(filepath.Join(resolved(filepath.Dir(file)), filepath.Base(file)))
	if dir := s.path(locks); os.MkdirAll(dir, 0o755) == nil {
		if release, err = build.Lock(ctx, filepath.Join(dir, name)); err == nil {
			return release, nil
		}
	}
	return build.Lock(ctx, filepath.Join(os.TempDir(), "burnish-lock-"+name))
}

// sweep removes what has not been used for build.Lifetime. It looks once a day.
func (s store) sweep() {
	if !s.put(time.Now().Format(time.DateOnly), "swept") {
		return
	}
	for _, kind := range []string{results, origins, uses, stamps, compiles, "builds"} {
		entries, _ := os.ReadDir(s.path(kind))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > build.Lifetime {
				_ = os.RemoveAll(s.path(kind, entry.Name()))
			}
		}
	}
}
