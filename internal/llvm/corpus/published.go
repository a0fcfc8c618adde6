package corpus

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// The parts of a downloaded dataset's folder.
const (
	programsDir  = "programs"
	dataDir      = "data"
	manifestFile = "manifest"
)

// remote is a file to download. Of an archive, only the folder root is kept.
type remote struct{ url, sha256, root string }

// publication is a store that has to be downloaded.
type publication struct {
	short, description, license string
	size                        int64

	archive remote
	// manifest lists the programs, one a line, unless names does.
	manifest remote
	names    []string
	// data holds the inputs that programs read when they run.
	data remote

	// suffix makes a program's name its file's, unless locate does.
	suffix string
	locate func(name string) string
	flags  []string
	// repair turns a file into C++ that compiles.
	repair func([]byte) []byte
	// group names a program's package. Without it the dataset is one package.
	group func(name string) string
	// runs lists the ways in which a program can be run.
	runs func(name, data string) []Run

	mu     sync.Mutex
	listed []string
}

func (p *publication) dataset() *Dataset {
	return &Dataset{Name: p.uri(), Kind: Published, Description: p.description, License: p.license, Size: p.size, store: p}
}

func (p *publication) uri() string { return "benchmark://" + p.short }

func (p *publication) folder() (string, error) { return cacheDir("datasets", p.short) }

// present returns the dataset's folder, which exists only when it is whole.
func (p *publication) present() (string, error) {
	dir, err := p.folder()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return "", fault.Inputf("%s has not been downloaded; run `burnish corpus download %s`", p.uri(), p.short)
	}
	return dir, nil
}

// Downloaded reports whether a published dataset is in the cache.
func (d *Dataset) Downloaded() bool {
	p, ok := d.store.(*publication)
	if !ok {
		return false
	}
	_, err := p.present()
	return err == nil
}

func damaged(dir, file string) error {
	return fault.Inputf("%s is missing or empty; delete %s and download the dataset again", file, dir)
}

func (p *publication) list(dir string) ([]string, error) {
	if p.names != nil {
		return p.names, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listed == nil {
		path := filepath.Join(dir, manifestFile)
		text, _ := os.ReadFile(path) // reported below
		if p.listed = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }); len(p.listed) == 0 {
			p.listed = nil
			return nil, damaged(dir, path)
		}
	}
	return p.listed, nil
}

func (p *publication) index() (int64, func(int64) (*Program, error), error) {
	dir, err := p.present()
	if err != nil {
		return 0, nil, err
	}
	names, err := p.list(dir)
	return int64(len(names)), func(i int64) (*Program, error) { return p.describe(dir, names[i], "") }, err
}

// program reads the manifest only to explain a failure, since it may have a million lines.
func (p *publication) program(name string, query url.Values) (*Program, error) {
	dir, err := p.present()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, programsDir, p.fileOf(name))
	if _, err := os.Stat(file); err == nil && fs.ValidPath(name) && filepath.IsLocal(name) {
		return p.describe(dir, name, query.Get("dataset"))
	}
	names, err := p.list(dir)
	if err != nil {
		return nil, err
	}
	if slices.Contains(names, name) {
		return nil, damaged(dir, file)
	}
	return nil, unknownProgram(p.uri(), name, names)
}

func (p *publication) fileOf(name string) string {
	if p.locate != nil {
		return p.locate(name)
	}
	return name + cmp.Or(p.suffix, ".bc")
}

func (p *publication) describe(dir, name, input string) (*Program, error) {
	path := filepath.Join(dir, programsDir, p.fileOf(name))
	program := &Program{
		Name: p.uri() + "/" + escapePath(name), Package: p.short,
		path: path, file: filepath.Base(path), stem: name, flags: p.flags, settled: true,
	}
	if p.group != nil {
		program.Package += "/" + p.group(name)
	}
	if p.repair != nil {
		program.path, program.file = "", filepath.Base(name)+".cc"
		program.text = func(context.Context, *toolchain.Clang) ([]byte, error) {
			text, err := readFile(path)
			return p.repair(text), err
		}
	}
	if p.runs == nil {
		return program, nil
	}
	return program, chooseRun(program, p.runs(name, filepath.Join(dir, dataDir)), input)
}
