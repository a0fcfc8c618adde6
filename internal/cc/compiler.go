package cc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// compiler is the program that burnish stands in for.
type compiler struct {
	// command runs it as the user would, through ccache if that was named.
	command []string
	// clang is the compiler without its launchers, whose caches would fill with candidates.
	// It is nil for any other compiler, and other says which.
	clang *toolchain.Clang
	other string
	// mode holds the option that makes clang a C++ compiler, where no clang++ is installed.
	mode []string
	cxx  bool
}

func programName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".exe") }

func isLauncher(path string) bool {
	return slices.Contains([]string{"ccache", "sccache", "distcc", "icecc", "buildcache"}, programName(path))
}

// splitLauncher takes a compiler, and any launchers before it, off the front of the arguments.
func splitLauncher(args []string) (command, rest []string) {
	for len(args) > 0 && isProgram(args[0]) {
		word := args[0]
		if again, _, self := Invoked(word, args[1:]); self && strings.HasPrefix(programName(word), "burnish") {
			// burnish is both the launcher and the compiler. It keeps the name, which tells C from C++.
			return append(command, args[:len(args)-len(again)]...), again
		}
		if command, args = append(command, word), args[1:]; !isLauncher(word) {
			break
		}
	}
	return command, args
}

// isProgram tells a compiler from a first argument that is an input, which may be executable too.
func isProgram(word string) bool {
	if word == "" || word[0] == '-' || word[0] == '@' || argv.Parse([]string{word}).Args[0].Language != "" {
		return false
	}
	name := filepath.Base(word)
	if slices.Contains(strings.Fields(".o .obj .lo .a .lib .so .dylib .dll .ld .lds .elf .out"), filepath.Ext(name)) || strings.Contains(name, ".so.") {
		return false
	}
	if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && name == word {
		return false // a file here, whatever the PATH has of that name
	}
	_, err := exec.LookPath(word)
	return err == nil
}

// findCompiler returns the compiler that the command line names, or else the one in the settings.
func findCompiler(command []string, configured string, cxx bool) (compiler, error) {
	launchers := 0
	for launchers < len(command) && isLauncher(command[launchers]) {
		launchers++
	}
	if launchers < len(command) {
		if _, _, self := Invoked(command[launchers], command[launchers+1:]); self {
			// It will serve the call, and must not be searched for as a clang.
			return compiler{command: command}, errDelegated
		}
		c := identify(command[launchers])
		c.command = command
		return c, nil
	}
	if _, _, self := Invoked(configured, nil); self || programName(configured) == "burnish" {
		return compiler{}, fault.Inputf("the compiler is set to %s, which is burnish itself; name a clang", configured)
	}
	path, err := exec.LookPath(configured)
	if err != nil {
		clang, err := toolchain.Find(context.Background(), configured)
		if err != nil {
			return compiler{}, err
		}
		path = clang.Path
	}
	var mode []string
	if cxx && !strings.Contains(filepath.Base(path), "++") {
		if sibling := cxxSibling(path); sibling != "" {
			path = sibling
		} else {
			mode = []string{"--driver-mode=g++"}
		}
	}
	c := identify(path)
	c.command, c.mode, c.cxx = slices.Concat(command, []string{path}, mode), mode, c.cxx || cxx
	return c, nil
}

// errDelegated passes a call to another burnish, which keeps the record.
var errDelegated = passed{}

func cxxSibling(path string) string {
	dir, name := filepath.Split(path)
	for _, pair := range [][2]string{{"clang", "clang++"}, {"gcc", "g++"}, {"cc", "c++"}} {
		if at := strings.LastIndex(name, pair[0]); at >= 0 {
			sibling, err := exec.LookPath(dir + name[:at] + pair[1] + name[at+len(pair[0]):])
			if err != nil {
				return ""
			}
			return sibling
		}
	}
	return ""
}

// identify tells GCC by its name, so that a build with it starts no more programs than without burnish.
func identify(name string) compiler {
	path := behindLauncher(name)
	c := compiler{cxx: strings.Contains(filepath.Base(path), "++")}
	actual, _ := filepath.EvalSymlinks(path)
	parts := strings.Split(programName(cmp.Or(actual, path)), "-")
	if slices.Contains(parts, "gcc") || slices.Contains(parts, "g++") {
		c.other = reasonGCC
		return c
	}
	var err error
	if c.clang, err = toolchain.Find(context.Background(), path); errors.Is(err, toolchain.ErrNotClang) {
		c.other = reasonNotClang
	} else if err != nil {
		c.other = err.Error()
	}
	return c
}

// behindLauncher returns the path of a program. For a link to ccache that has a compiler's
// name, it returns the program that ccache would run: the next of that name on the PATH.
func behindLauncher(name string) string {
	disguised := func(path string) bool {
		actual, err := filepath.EvalSymlinks(path)
		return err == nil && isLauncher(actual)
	}
	path, err := exec.LookPath(name)
	if err != nil || !disguised(path) {
		return cmp.Or(path, name)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if next, err := exec.LookPath(filepath.Join(dir, filepath.Base(name))); err == nil && !disguised(next) {
			return next
		}
	}
	return path
}
