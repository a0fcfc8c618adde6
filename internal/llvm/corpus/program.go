// Package corpus names the programs that environments and benchmarks start
// from, turns them into unoptimized bitcode, and links and runs those that can
// run. It drives clang as a command, and never loads libLLVM or reads IR.
package corpus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	// Builtin names the dataset that is part of the binary.
	Builtin = "benchmark://builtin-v0"
	// Default is the program for a caller that names none. It has about 1,000 instructions.
	Default = Builtin + "/dijkstra"
)

// Program is one module's worth of source or IR. It never changes, and is safe for concurrent use.
type Program struct {
	// Name is a URI, from which Open gives the same program again.
	Name string
	// Package is shared by programs that may share code. A split into training
	// and test programs keeps each package on one side.
	Package string

	// The content is the file at path, or else what text returns. The file's
	// extension gives the language, unless lang does.
	path string
	text func(context.Context, *toolchain.Clang) ([]byte, error)
	file string
	lang string
	// stem is a relative path that no other program of its dataset has.
	stem string

	dir   string
	flags []string
	// settled says that the content and its headers do not change under this name.
	settled bool
	// foreign says that the flags may have been meant for another compiler.
	foreign bool
	run     *Run
}

// Open returns the program that a URI or a path names, or Default for "". The
// scheme of a dataset's URI may be left out. Flags are added when a source is
// compiled. Nothing is downloaded or compiled yet.
func Open(name string, flags ...string) (*Program, error) {
	p, err := open(cmp.Or(name, Default))
	if err != nil {
		return nil, err
	}
	return p.withFlags(flags, "")
}

func open(name string) (*Program, error) {
	if !hasScheme(name) {
		first, _, _ := strings.Cut(name, "/")
		if _, err := os.Stat(name); err == nil || isProgramFile(name) && named(first) == nil {
			return openFile(name)
		}
	}
	u, err := parseURI(name)
	if err != nil {
		return nil, err
	}
	var p *Program
	taken := []string{"flag", "dir"}
	switch d := named(u.dataset); {
	case u.file && u.query.Has("file"):
		p, err = openEntry(u.path, u.query)
		taken = append(taken, "file", "n")
	case u.file:
		p, err = openFile(u.path)
	case d == nil:
		err = unknownDataset(name, u.dataset)
	case u.path == "":
		err = fault.Inputf("%s is a dataset; name one of its programs, which `burnish corpus list %s` shows", name, u.dataset)
	default:
		if p, err = d.store.program(u.path, u.query); err == nil && d.Kind == Published && p.Runnable() {
			taken = append(taken, "dataset")
		}
	}
	if err = cmp.Or(err, u.takesOnly(name, taken...)); err != nil {
		return nil, err
	}
	return p.withFlags(u.query["flag"], u.query.Get("dir"))
}

// withFlags adds flags, whose relative paths start from the program's own
// folder if it has one, or else from dir or the current folder.
func (p *Program) withFlags(flags []string, dir string) (*Program, error) {
	if len(flags) == 0 {
		return p, nil
	}
	q, query := *p, url.Values{"flag": flags}
	if q.dir == "" {
		var err error
		if q.dir, err = filepath.Abs(dir); err != nil {
			return nil, err
		}
		query.Set("dir", q.dir)
	}
	q.Name, q.settled = withQuery(p.Name, query), false
	q.flags = append(append([]string(nil), p.flags...), flags...)
	if lang := languageIn(flags); lang != "" && (p.language() == plainC || p.language() == cxx) {
		q.lang = lang
	}
	return &q, nil
}

// Path is the file that the program is read from, or "" if it has none.
func (p *Program) Path() string { return p.path }

// Source is a file and the way to compile it.
type Source struct {
	Path string
	// Dir is where relative paths in Flags start, or empty for any folder.
	Dir   string
	Flags []string
}

// Source returns the program as a file. One that is built in or generated is
// written to the cache. Programs of llvm-stress depend on a clang, so they have only Bitcode.
func (p *Program) Source(ctx context.Context) (Source, error) { return p.source(ctx, nil) }

// ForObject is Source with flags that make one object file and nothing else, at no level of optimization.
func (p *Program) ForObject(ctx context.Context, clang *toolchain.Clang) (Source, error) {
	s, err := p.source(ctx, clang)
	if err != nil {
		return s, err
	}
	if s.Flags, err = p.expandedFlags(); err != nil {
		return s, err
	}
	s.Flags = keep(s.Flags, func(word, _ string) int {
		if hasPrefix(word, "-O", "--optimize", "-flto") {
			return 1
		}
		return 0
	})
	if p.language() != language(s.Path) {
		s.Flags = append(s.Flags, "-x", p.language())
	}
	if p.foreign {
		c := toolchain.Command{Path: clang.Path, Dir: p.dir, Args: append(s.Flags, s.Path), Limit: compileLimit}
		_, err = p.compile(ctx, &c, "-E", "-w")
		s.Flags = c.Args[:len(c.Args)-1]
	}
	return s, err
}

func (p *Program) source(ctx context.Context, clang *toolchain.Clang) (Source, error) {
	s := Source{Path: p.path, Dir: p.dir, Flags: append([]string(nil), p.flags...)}
	if p.text == nil {
		return s, nil
	}
	text, err := p.text(ctx, clang)
	if err != nil {
		return Source{}, err
	}
	dir, err := cacheDir("sources", fmt.Sprintf("%.8x", sha256.Sum256(text)))
	if err != nil {
		return Source{}, err
	}
	s.Path = filepath.Join(dir, p.file)
	if old, err := os.ReadFile(s.Path); err == nil && string(old) == string(text) {
		return s, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Source{}, err
	}
	return s, atomicfile.WriteBytes(s.Path, text)
}

func cacheDir(parts ...string) (string, error) {
	cache, err := home.Cache()
	return filepath.Join(append([]string{cache, "corpus"}, parts...)...), err
}
