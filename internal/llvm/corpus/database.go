package corpus

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/response"
)

const databaseName = "compile_commands.json"

func isDatabase(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// entry is one command of a compilation database. CMake and Meson write
// Command, and Bear writes Arguments.
type entry struct {
	Directory, File, Command string
	Arguments                []string
}

func readEntries(path string) ([]entry, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	// Windows editors add a byte order mark, and PowerShell's redirection writes UTF-16.
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	var entries []entry
	err = json.Unmarshal(data, &entries)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fault.Inputf("%s:%d: is not valid JSON: %w; have the build write it again", path, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	} else if err != nil {
		return nil, fault.Inputf("%s: is not a compilation database, which is a list of objects with a directory, a file, and a command or arguments", path)
	}
	return entries, nil
}

// readDatabase returns the C and C++ files of a build. One that is compiled in
// several ways is several programs.
func readDatabase(path string) ([]*Program, error) {
	entries, err := readEntries(path)
	if err != nil {
		return nil, err
	}
	var programs []*Program
	known, ways := packages{}, map[string][]*Program{}
	for i, e := range entries {
		p, err := e.program(filepath.Dir(path))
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
	name := entryName(database, from(filepath.Dir(database), query.Get("file")), cmp.Or(query.Get("n"), "1"))
	if i := slices.IndexFunc(programs, func(p *Program) bool { return p.Name == name }); i >= 0 {
		return programs[i], nil
	}
	return nil, fault.Inputf("%s: has no such command for %s; `burnish corpus list` shows those that it has", database, query.Get("file"))
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// program returns nil for an entry that does not compile C or C++.
func (e entry) program(databaseDir string) (*Program, error) {
	words := e.Arguments
	if len(words) == 0 {
		var err error
		if words, err = shellquote.Split(e.Command); err != nil {
			return nil, fmt.Errorf("has a command that cannot be read: %w", err)
		}
	}
	if e.File == "" || len(words) == 0 {
		return nil, errors.New("needs a file, and a command or arguments")
	}
	p := &Program{dir: from(databaseDir, e.Directory), foreign: true}
	p.path = from(p.dir, e.File)
	p.file = filepath.Base(p.path)

	// Launchers such as ccache, and then the compiler, come before the first flag or source.
	compiler := ""
	for len(words) > 0 && !strings.HasPrefix(words[0], "-") && !strings.HasPrefix(words[0], "@") && language(words[0]) == "" {
		compiler, words = filepath.Base(words[0]), words[1:]
	}
	if expanded, err := response.Expand(p.dir, words); err == nil { // else only this program fails, when it is compiled
		words = expanded
	}
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return from(p.dir, word) == p.path })
	p.flags = append(impliedBy(compiler, p.file), sourceFlags(words)...)
	p.lang = languageIn(p.flags)
	// Bear also records the command with which clang's driver starts its front end.
	if p.language() != plainC && p.language() != cxx || slices.Contains(words, "-cc1") {
		return nil, nil
	}
	return p, nil
}

// impliedBy returns the flags that make clang do what a compiler of this name does unasked.
func impliedBy(compiler, file string) []string {
	// GCC only warns of much that clang refuses.
	flags := []string{"-Wno-everything"}
	if cross := regexp.MustCompile(`^(\w+-[\w.-]+)-(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[\d.]+)?(\.exe)?$`).FindStringSubmatch(compiler); cross != nil {
		flags = append(flags, "--target="+cross[1])
	}
	if strings.Contains(compiler, "++") && language(file) == plainC {
		flags = append(flags, "-x", cxx)
	}
	return flags
}
