package corpus

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/compdb"
)

const programFiles = ".c, .cc, .cpp, .cxx, .ll or .bc"

func isProgramFile(path string) bool { return language(path) != "" && language(path) != openCL }

func stat(name string) (string, fs.FileInfo, error) {
	info, err := os.Stat(name)
	if err != nil {
		return "", nil, fault.Unreadable(name, err)
	}
	path, err := filepath.Abs(name)
	return path, info, err
}

func openFile(name string) (*Program, error) {
	path, info, err := stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir() || compdb.Is(path):
		return nil, fault.Inputf("%s is a dataset; name one of its programs, which `burnish corpus list` shows", name)
	case !info.Mode().IsRegular() || !isProgramFile(path):
		return nil, fault.Inputf("%s: is not a program; name a %s file", name, programFiles)
	}
	return fileProgram(path, packages{}), nil
}

func fileProgram(path string, known packages) *Program {
	return &Program{Name: fileURI(path), Package: known.of(path), path: path, file: filepath.Base(path)}
}

// openLocal opens a compilation database, a build folder that holds one, or a folder of programs.
func openLocal(name string) (*Dataset, error) {
	path, info, err := stat(name)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Name: fileURI(path), Kind: Local, Description: "The files of a build, with their flags"}
	var programs []*Program
	if _, noDatabase := os.Stat(filepath.Join(path, compdb.Name)); noDatabase == nil {
		programs, err = readDatabase(filepath.Join(path, compdb.Name))
	} else if info.IsDir() {
		d.Description = "The files in a folder"
		programs, err = readFolder(path)
	} else if compdb.Is(path) {
		programs, err = readDatabase(path)
	} else {
		err = fault.Inputf("%s: is not a dataset; name a folder or a %s", name, compdb.Name)
	}
	if err != nil {
		return nil, err
	}
	if len(programs) == 0 {
		return nil, fault.Inputf("%s: has no %s file", name, programFiles)
	}
	setStems(programs)
	d.Size, d.store = int64(len(programs)), list{d.Name, programs}
	return d, nil
}

// setStems names programs by their paths below the folder that holds them all.
func setStems(programs []*Program) {
	root := filepath.Dir(programs[0].path)
	for _, p := range programs {
		for rel, _ := filepath.Rel(root, p.path); !filepath.IsLocal(rel) && root != filepath.Dir(root); rel, _ = filepath.Rel(root, p.path) {
			root = filepath.Dir(root)
		}
	}
	seen := map[string]int{}
	for _, p := range programs {
		p.stem, _ = filepath.Rel(root, p.path) // fails only across Windows drives
		p.stem = cmp.Or(p.stem, p.file)
		if seen[p.stem]++; seen[p.stem] > 1 {
			p.stem += "." + strconv.Itoa(seen[p.stem])
		}
	}
}

func readFolder(root string) ([]*Program, error) {
	var programs []*Program
	known := packages{}
	// The separator makes the walk follow a root that is a link.
	start := root + string(filepath.Separator)
	err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fault.Unreadable(path, err)
		}
		// CMake keeps the programs with which it probes the compiler.
		if path != start && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "CMakeFiles") {
			if entry.IsDir() {
				return fs.SkipDir
			}
		} else if isProgramFile(path) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				programs = append(programs, fileProgram(path, known))
			}
		}
		return nil
	})
	return programs, err
}

// packages remembers the source package of each folder.
type packages map[string]string

// of names the source package of a file: the nearest folder above it that is a
// checkout or a Debian source tree, or else the outermost with a licence, or
// else its own. It depends only on the path, so every way to open a file agrees.
func (known packages) of(file string) string {
	own := filepath.Dir(file)
	if name, ok := known[own]; ok {
		return name
	}
	root := own
	if slices.Contains([]string{"src", "source", "lib"}, filepath.Base(own)) {
		root = filepath.Dir(own)
	}
	for dir := own; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if holds(dir, ".git", ".hg", "debian/control") {
			root = dir
			break
		}
		if holds(dir, "LICENSE", "LICENSE.txt", "LICENSE.md", "License", "COPYING") {
			root = dir
		}
	}
	known[own] = filepath.Base(root)
	return known[own]
}

func holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}
