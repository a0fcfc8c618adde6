package corpus

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/compdb"
)

// readDatabase returns the C and C++ files of a build. One that is compiled in
// several ways is several programs.
func readDatabase(path string) ([]*Program, error) {
	entries, err := compdb.Read(path)
	if err != nil {
		return nil, err
	}
	var programs []*Program
	known, ways := packages{}, map[string][]*Program{}
	for i, e := range entries {
		p, err := programOf(e)
		if err != nil {
			return nil, fault.Inputf("%s: entry %d %w; have the build write it again", path, i+1, err)
		}
		if p == nil || slices.ContainsFunc(ways[p.path], func(q *Program) bool { return q.dir == p.dir && slices.Equal(q.flags, p.flags) }) {
			continue
		}
		ways[p.path] = append(ways[p.path], p)
		p.Name, p.Package = entryName(path, p.path, strconv.Itoa(len(ways[p.path]))), known.of(p.path)
		programs = append(programs, p)
	}
	// A parallel build writes its entries in any order.
	slices.SortStableFunc(programs, func(a, b *Program) int { return cmp.Compare(a.path, b.path) })
	return programs, nil
}

func entryName(database, file, n string) string {
	query := url.Values{"file": {filepath.ToSlash(file)}}
	if n != "1" {
		query.Set("n", n)
	}
	return withQuery(fileURI(database), query)
}

func openEntry(database string, query url.Values) (*Program, error) {
	database, _, err := stat(database)
	if err != nil {
		return nil, err
	}
	programs, err := readDatabase(database)
	if err != nil {
		return nil, err
	}
	name := entryName(database, compdb.From(filepath.Dir(database), query.Get("file")), cmp.Or(query.Get("n"), "1"))
	if i := slices.IndexFunc(programs, func(p *Program) bool { return p.Name == name }); i >= 0 {
		return programs[i], nil
	}
	return nil, fault.Inputf("%s: has no such command for %s; `burnish corpus list` shows those that it has", database, query.Get("file"))
}

// programOf returns nil for an entry that does not compile C or C++.
func programOf(e compdb.Entry) (*Program, error) {
	if e.Err != nil || e.Compiler == "" {
		return nil, e.Err
	}
	p := &Program{dir: e.Dir, path: e.File, file: filepath.Base(e.File), foreign: true}
	words := slices.DeleteFunc(e.Words, e.IsFile)
	p.flags = append(impliedBy(e.Driver(), p.file), sourceFlags(words)...)
	p.lang = languageIn(p.flags)
	// Bear also records the command with which clang's driver starts its front end.
	if p.language() != plainC && p.language() != cxx || slices.Contains(words, "-cc1") {
		return nil, nil
	}
	return p, nil
}

// impliedBy returns the flags that make clang do what a compiler of this name does unasked.
func impliedBy(driver compdb.Driver, file string) []string {
	// GCC only warns of much that clang refuses.
	flags := []string{"-Wno-everything"}
	if driver.Target != "" {
		flags = append(flags, "--target="+driver.Target)
	}
	if driver.CXX && language(file) == plainC {
		flags = append(flags, "-x", cxx)
	}
	return flags
}
