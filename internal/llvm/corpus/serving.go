package corpus

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// Reach is what the name of a program or dataset makes this package read and pass to clang.
type Reach struct {
	// Name is the same name in a form that no file in the current folder can stand in for.
	Name string
	// Path is the file or folder that it names, and empty within a named dataset.
	Path string
	// Flags are added to the program's, and their relative paths start from Dir.
	Flags []string
	Dir   string
}

// ReachOf reads a name without looking at any file, for a caller that must judge it first.
func ReachOf(name string) (Reach, error) {
	if !hasScheme(name) {
		if first, _, _ := strings.Cut(name, "/"); named(first) == nil {
			return Reach{Name: name, Path: name}, nil
		}
		name = "benchmark://" + name
	}
	u, err := parseURI(name)
	if err != nil {
		return Reach{}, err
	}
	r := Reach{Name: name, Flags: u.query["flag"], Dir: u.query.Get("dir")}
	switch {
	case u.file:
		r.Path = cmp.Or(u.path, ".")
	case named(u.dataset) == nil:
		err = unknownDataset(name, u.dataset)
	case u.path != "" && !fs.ValidPath(u.path):
		err = unknownProgram(u.dataset, u.path, nil)
	}
	return r, err
}

// Keep stores a program's content in the cache, under a name that depends only on the arguments.
func Keep(file string, content []byte) (*Program, error) {
	if !filepath.IsLocal(file) || filepath.Base(file) != file || !isProgramFile(file) {
		return nil, fault.Inputf("%q cannot name a program; give the name of a %s file, without a folder", file, programFiles)
	}
	p := &Program{file: file, text: func(context.Context, *toolchain.Clang) ([]byte, error) { return content, nil }}
	source, err := p.Source(context.Background())
	if err != nil {
		return nil, err
	}
	return openFile(source.Path)
}

// IsKept reports whether a path is where Keep stores programs.
func IsKept(path string) bool {
	dir, err := cacheDir("sources")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	return err == nil && path == filepath.Clean(path) && filepath.Dir(filepath.Dir(path)) == dir
}

// Page returns at most some of the programs from an offset on, and the number of all.
func (d *Dataset) Page(offset, most int64) (programs []*Program, total int64, err error) {
	total, at, err := d.index()
	for i := offset; err == nil && i < total && i-offset < most; i++ {
		var p *Program
		if p, err = at(i); err == nil {
			programs = append(programs, p)
		}
	}
	return programs, total, err
}

// Remove takes a downloaded dataset out of the cache, whole or not at all. It does nothing to any other.
func (d *Dataset) Remove() error {
	p, ok := d.store.(*publication)
	if !ok || !d.Downloaded() {
		return nil
	}
	dir, err := p.folder()
	if err != nil {
		return err
	}
	scratch, err := atomicfile.NewScratch(filepath.Dir(dir), ".downloading-")
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(dir, filepath.Join(scratch.Dir, p.short)), scratch.Close())
}
