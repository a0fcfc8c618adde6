// Package compdb reads compile_commands.json, the JSON compilation database of
// https://clang.llvm.org/docs/JSONCompilationDatabase.html. It finds the compiler
// in each command, runs nothing, and does not know what an option means.
package compdb

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/response"
)

// Name is what builds call the file.
const Name = "compile_commands.json"

// Is reports whether a path is meant as a database.
func Is(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// Entry is one command of a build.
type Entry struct {
	// Dir is its working folder. File and Output, which may be empty, start from the database's folder too.
	Dir, File, Output string
	// Compiler is the program behind any launchers, and Words are its arguments. Both are
	// empty for an entry with no command, which Ninja writes for a target that only names others.
	Compiler string
	Words    []string
	// Err completes a sentence that begins with "entry 3", if the entry is malformed.
	Err error
}

// stored is an entry in the file. CMake, Meson and Ninja write Command, and Bear and clang -MJ write Arguments.
type stored struct {
	Directory, File, Output string
	Command                 *string
	Arguments               []string
}

// lastComma is what is left of the fragments of clang -MJ when they are joined between brackets.
var lastComma = regexp.MustCompile(`},\s*]\s*$`)

// Read returns every entry. Its errors are input errors about the whole file.
func Read(path string) ([]Entry, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fault.Inputf("%s: is a folder, a device or a pipe; name the build's %s", path, Name)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	// Windows editors add a byte order mark, and PowerShell's redirection writes UTF-16.
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	if at := bytes.LastIndexByte(data, '}'); at >= 0 && lastComma.Match(data[at:]) {
		data[at+1] = ' '
	}
	var all []stored
	err = json.Unmarshal(data, &all)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fault.Inputf("%s:%d: is not valid JSON: %w; have the build write it again", path, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	} else if err != nil {
		return nil, fault.Inputf("%s: is not a compilation database, which is a list of objects with a directory, a file, and a command or arguments", path)
	}
	entries := make([]Entry, len(all))
	for i, s := range all {
		entries[i] = s.entry(filepath.Dir(path))
	}
	return entries, nil
}

func (s stored) entry(databaseDir string) Entry {
	e := Entry{Dir: From(databaseDir, s.Directory)}
	if s.File != "" {
		e.File = From(e.Dir, s.File)
	}
	if s.Output != "" {
		e.Output = From(e.Dir, s.Output)
	}
	words := s.Arguments
	if len(words) == 0 && s.Command != nil {
		var err error
		if words, err = shellquote.Split(*s.Command); err != nil {
			e.Err = fmt.Errorf("has a command that cannot be read: %w", err)
			return e
		} else if len(words) == 0 && s.Output != "" {
			return e
		}
		words = e.ownCommand(words)
	}
	if s.File == "" || len(words) == 0 {
		e.Err = errors.New("needs a file, and a command or arguments")
		return e
	}
	e.Compiler, e.Words = e.splitCompiler(words)
	if expanded, err := response.Expand(e.Dir, e.Words); err == nil { // else only this entry fails, when it is compiled
		e.Words = expanded
	}
	return e
}

// From returns a path that starts from dir unless it is absolute.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// IsFile reports whether a word of the command names the entry's file.
func (e Entry) IsFile(word string) bool {
	path := From(e.Dir, word)
	if path == e.File || filepath.Base(path) != filepath.Base(e.File) {
		return path == e.File
	}
	// Bear resolves links in "file" and not in the arguments.
	named, err := os.Stat(path)
	own, ownErr := os.Stat(e.File)
	return err == nil && ownErr == nil && os.SameFile(named, own)
}

// ownCommand picks the compile out of the line for a shell that Ninja gives, such as `cd lib && cc -c a.c && touch done`.
func (e *Entry) ownCommand(line []string) []string {
	for rest, dir := line, e.Dir; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(word string) bool { return word == "&&" || word == "||" || word == ";" || word == "|" })
		if end < 0 {
			end = len(rest)
		}
		command := rest[:end]
		if len(command) == 2 && command[0] == "cd" {
			dir = From(dir, command[1])
		} else if slices.ContainsFunc(command, Entry{Dir: dir, File: e.File}.IsFile) && slices.ContainsFunc(command, isCompiler) {
			e.Dir = dir
			return command
		}
		rest = rest[min(end+1, len(rest)):]
	}
	return line
}

// compilerName matches the drivers that take GCC's options, and burnish's own, with any target before and version after.
var compilerName = regexp.MustCompile(`^(?:(.+)-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(?:-?[\d.]+)?(?:-posix|-win32)?(?:\.exe)?$`)

func isCompiler(word string) bool {
	return !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && compilerName.MatchString(filepath.Base(word))
}

// splitCompiler passes over launchers such as ccache, burnish-cc and `cmake -E env`.
func (e Entry) splitCompiler(words []string) (compiler string, rest []string) {
	ends := func(word string) bool { return word == "-c" || word == "-o" || e.IsFile(word) }
	at := slices.IndexFunc(words, func(word string) bool { return isCompiler(word) || ends(word) })
	if at < 0 || ends(words[at]) || at > 0 && strings.HasPrefix(words[at-1], "-") && words[at-1] != "--" {
		// A program of another name is the last word before the first option.
		at = slices.IndexFunc(words, func(word string) bool {
			return strings.HasPrefix(word, "-") || strings.HasPrefix(word, "@") || ends(word)
		})
		at = max(at-1, 0)
		return words[at], words[at+1:]
	}
	for next := at + 1; next < len(words) && !strings.HasPrefix(words[next], "-") && !ends(words[next]); next++ {
		if isCompiler(words[next]) {
			at = next
		}
	}
	return words[at], words[at+1:]
}

// Driver is what a compiler's name tells.
type Driver struct {
	// Target is the triple that a cross compiler is named after, or empty.
	Target string
	// Known is true for a name of GCC or clang. CXX is true for a driver that reads C as C++.
	Known, Clang, CXX bool
}

// Driver reads the name of the entry's compiler.
func (e Entry) Driver() Driver {
	name := filepath.Base(e.Compiler)
	d := Driver{CXX: strings.Contains(name, "++")}
	if m := compilerName.FindStringSubmatch(name); m != nil {
		d.Known, d.Clang = true, strings.HasPrefix(m[2], "clang") || m[1] == "burnish"
		if strings.Contains(m[1], "-") || m[1] == "avr" || m[1] == "msp430" {
			d.Target = m[1]
		}
	}
	return d
}
