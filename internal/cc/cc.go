// Package cc stands in for clang in a build. It decides which calls are searched,
// and hands all others to the compiler as they came. It knows nothing of moves.
//
// One rule keeps builds safe: whatever goes wrong before the outputs are written,
// be it a compile error or a fault of burnish's, the call goes to the compiler
// unchanged. Messages and exit status are then the compiler's own.
package cc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/cc/recipes"
	"github.com/burnish-rl/burnish/internal/cc/settings"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/words"
)

// insideEnv is set for a check command, whose own compiles must not wait for the cores that its search holds.
const insideEnv = "BURNISH_CHECKING"

// Reasons for which a call is passed through.
const (
	reasonGCC       = "GCC"
	reasonNotClang  = "another compiler than clang"
	reasonNoObject  = "no object is made"
	reasonProbe     = "configure probe"
	reasonLink      = "link"
	reasonFullLTO   = "full LTO, searched at the link"
	reasonThinLTO   = "ThinLTO"
	reasonNotELF    = "the target is not ELF"
	reasonLanguage  = "not C or C++"
	reasonStdin     = "standard input"
	reasonOdd       = "unusual command line"
	reasonExcluded  = "excluded"
	reasonFailed    = "the compiler failed"
	reasonBudget    = "the build's budget was spent"
	reasonNoRecipe  = "no recipe"
	reasonCannot    = "burnish could not search it"
	reasonLevelForm = "built with -O%s"
)

// passed is the error that sends a call to the compiler.
type passed struct{ reason, detail string }

func (p passed) Error() string { return p.reason }

// refused is an error in burnish's own settings or recipes, which must stop the build.
type refused struct{ error }

func (r refused) Unwrap() error { return r.error }

// call is one command line.
type call struct {
	*argv.Call
	// given is the compiler's arguments as they came, and words has their response files expanded.
	given, words []string

	build    *build.Build
	project  project
	settings *settings.Settings
	compiler compiler
	recipes  *recipes.File
	engine   engine
	policy   lazyPolicy
	store    store
	scratch  *atomicfile.Scratch
}

// Invoked returns the arguments for Main if a program with these arguments was started
// as `burnish cc`, `burnish c++`, burnish-cc or burnish-c++.
func Invoked(program string, args []string) (rest []string, cxx, ok bool) {
	word, oneWord := strings.CutPrefix(programName(program), "burnish-")
	if oneWord && (word == "cc" || word == "c++") {
		return args, word == "c++", true
	}
	if len(args) > 0 && (args[0] == "cc" || args[0] == "c++") {
		return args[1:], args[0] == "c++", true
	}
	return nil, false, false
}

// Main does what clang, or with cxx clang++, would do with the arguments, and returns the
// exit status. It may replace this process by the compiler.
func Main(args []string, cxx bool) int { return run(args, cxx, shrinker()) }

func run(args []string, cxx bool, e engine) int {
	if err := toolchain.Supported(); err != nil {
		return fail(err)
	}
	c := &call{engine: e, store: openStore()}
	err := c.prepare(args, cxx)
	if c.compiler.command == nil {
		return fail(err)
	}
	if err == nil {
		if caught := fault.Catch(func() { err = c.serve() }); caught.Cause != nil {
			err = fmt.Errorf("internal error: %v", caught.Cause)
		}
	}
	atomicfile.Abandon()
	if _, stop := errors.AsType[refused](err); stop {
		return fail(err)
	} else if err == nil {
		return 0
	}
	c.logPassed(c.explain(err))
	status, err := replaceProcess(slices.Concat(c.compiler.command, c.given))
	if err != nil {
		return fail(fmt.Errorf("%s: cannot be run: %w", c.compiler.command[0], err))
	}
	return status
}

// prepare finds the settings and the compiler. After an error there may still be a compiler to pass the call to.
func (c *call) prepare(args []string, cxx bool) error {
	var named []string
	theirs := slices.DeleteFunc(slices.Clone(args), func(word string) bool { return word == noRecordFlag })
	named, c.given = splitLauncher(theirs)
	words, unreadable := argv.Expand(c.given)
	c.words, c.Call, c.build = words, argv.Parse(words), build.Current()
	var err error
	if c.project, c.settings, err = locateProject(c.build, c.Inputs()); err != nil {
		return err
	}
	c.settings.Record, c.policy = c.settings.Record && len(theirs) == len(args), c.choosePolicy()
	if c.compiler, err = findCompiler(named, c.settings.Compiler, cxx); err != nil {
		return err
	}
	if unreadable != nil {
		return passed{reasonOdd, unreadable.Error()}
	}
	return nil
}

func (c *call) serve() error {
	if os.Getenv(insideEnv) != "" || c.isProbe() {
		return passed{reason: reasonProbe}
	}
	c.noteCompile()
	switch {
	case c.Goal == argv.Preprocess && c.underCcache():
		return c.preprocessForCcache()
	case c.Goal < argv.Compile:
		return passed{reason: reasonNoObject}
	case c.Goal == argv.Link:
		return c.link()
	}
	if err := c.obstacle(); err != nil {
		return err
	}
	if err := c.nothingToSearch(); err != nil {
		return err
	}
	return c.work(c.compile)
}

// obstacle returns why burnish cannot take this call apart, or nil.
func (c *call) obstacle() error {
	sources := c.Sources()
	special := func(path string) bool {
		info, err := os.Lstat(path)
		return path == "-" || err == nil && !info.Mode().IsRegular()
	}
	depfile, _ := c.Depfile("")
	switch {
	case c.compiler.clang == nil:
		return passed{reason: c.compiler.other}
	case c.LTO() == "thin":
		return passed{reason: reasonThinLTO}
	case c.Odd != "":
		return passed{reason: "the option " + c.Odd}
	case !c.targetsELF():
		return passed{reason: reasonNotELF}
	case slices.ContainsFunc(sources, func(a argv.Arg) bool { return a.Value() == "-" || isStream(a.Value()) }):
		return passed{reason: reasonStdin}
	case slices.ContainsFunc(sources, func(a argv.Arg) bool {
		return !a.IsC() && !strings.HasPrefix(a.Language, "assembler") && a.Language != "ir"
	}):
		return passed{reason: reasonLanguage}
	case c.Goal == argv.Compile && (len(sources) == 0 || len(sources) < len(c.Inputs()) || len(sources) > 1 && c.Output != ""),
		c.Goal == argv.Compile && special(c.Output), c.Output == "-" || isStream(c.Output), special(depfile),
		os.Getenv("CCC_OVERRIDE_OPTIONS") != "":
		return passed{reason: reasonOdd}
	}
	return nil
}

// isStream reports whether a path is a device or a pipe, which can be read only once.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return strings.HasPrefix(path, "/dev/fd/") || path == "/dev/stdin" || path == "/dev/stdout" || err == nil && !info.Mode().IsRegular()
}

func (c *call) targetsELF() bool {
	triple := c.triple()
	return strings.HasSuffix(triple, "-elf") || !slices.ContainsFunc(
		strings.Fields("apple darwin macho windows mingw cygwin uefi wasm -aix -zos nvptx spir dxil"),
		func(other string) bool { return strings.Contains(triple, other) })
}

func (c *call) triple() string {
	if named := c.Target(); named != "" || c.compiler.clang == nil {
		return named
	}
	return c.compiler.clang.Triple
}

// skips returns why a source is compiled as clang would, or an empty string.
func (c *call) skips(source argv.Arg) string {
	path := c.project.abs(source.Value())
	switch {
	case !source.IsC():
		return reasonLanguage
	case c.LTO() == "full":
		return reasonFullLTO
	case !slices.Contains(c.settings.Levels, c.Level()):
		return fmt.Sprintf(reasonLevelForm, c.Level())
	case c.excludes(path):
		return reasonExcluded
	}
	return ""
}

func (c *call) excludes(path string) bool { return c.settings.Excludes(c.project.relative(path), path) }

// nothingToSearch returns an error unless some source is searched.
func (c *call) nothingToSearch() error {
	reason := reasonLink
	for _, source := range c.Sources() {
		if reason = c.skips(source); reason == "" {
			return nil
		}
	}
	return passed{reason: reason}
}

// isProbe recognises the small programs with which configure scripts, CMake and Meson try the compiler.
func (c *call) isProbe() bool {
	inProbeFolder := func(path string) bool {
		return slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(part string) bool {
			return slices.Contains([]string{"CMakeScratch", "CMakeTmp", "CompilerIdC", "CompilerIdCXX", "_CMakeLTOTest-C", "_CMakeLTOTest-CXX", "meson-private"}, part)
		})
	}
	return c.build.Configuring || inProbeFolder(c.project.dir) || slices.ContainsFunc(c.Inputs(), func(a argv.Arg) bool {
		return strings.HasPrefix(filepath.Base(a.Value()), "conftest.") || inProbeFolder(a.Value())
	})
}

// work runs a step that may take long, with the recipes read and a scratch folder.
func (c *call) work(step func(context.Context) error) (err error) {
	if c.recipes = new(recipes.File); c.settings.Recipes != "" {
		if f, err := recipes.Read(c.settings.Recipes); err == nil {
			c.recipes = f
		} else if c.settings.Locked || !errors.Is(err, os.ErrNotExist) {
			return refused{err}
		} else if err := atomicfile.Check(c.settings.Recipes); errors.Is(err, fault.ErrInput) {
			return refused{err}
		}
	}
	return c.inScratch(step)
}

func (c *call) inScratch(step func(context.Context) error) (err error) {
	ctx, stop := watchSignals()
	defer stop()
	if c.scratch, err = atomicfile.NewScratch("", "burnish-cc-"); err != nil {
		return err
	}
	return step(ctx)
}

// explain gives the reason for an error. Only a fault of burnish's own is worth a word to the user.
func (c *call) explain(err error) passed {
	if p, ok := errors.AsType[passed](err); ok {
		return p
	}
	c.warn("%s is left as the compiler makes it: %v", c.subject(), err)
	return passed{reasonCannot, err.Error()}
}

func (c *call) subject() string {
	if sources := c.Sources(); len(sources) == 1 {
		return sources[0].Value()
	}
	return c.Product("the output")
}

// compilerFailed turns the failure of a compiler into the reason for running the user's command, which will fail alike.
func compilerFailed(err error) error {
	if _, ok := errors.AsType[*toolchain.ExitError](err); ok {
		return passed{reason: reasonFailed}
	}
	return err
}

// logPassed records a call that goes to the compiler, one record for each source.
func (c *call) logPassed(why passed) {
	if os.Getenv(insideEnv) != "" || why == errDelegated {
		return
	}
	base := build.Record{Dir: c.project.dir, How: build.Passed, Reason: why.reason, Detail: why.detail}
	var records []build.Record
	if c.Goal >= argv.Compile && why.reason != reasonProbe {
		for _, source := range c.Sources() {
			r := c.recordOf(source)
			r.How, r.Reason, r.Detail = base.How, base.Reason, base.Detail
			if own := c.skips(source); own != "" && c.obstacle() == nil && c.nothingToSearch() != nil && own != reasonFullLTO {
				r.Reason = own
			}
			records = append(records, r)
		}
		if records == nil && c.Goal == argv.Link {
			base.Output = c.project.abs(c.Product(""))
			base.Name = c.project.name(base.Output)
		}
	}
	if records == nil {
		records = append(records, base)
	}
	c.log(records...)
}

func (c *call) recordOf(source argv.Arg) build.Record {
	path := c.project.abs(source.Value())
	return build.Record{Dir: c.project.dir, Source: path, Output: c.project.abs(c.Product(source.Value())), Name: c.project.name(path)}
}

func (c *call) log(records ...build.Record) {
	_ = c.build.Log(records...) // a build does not fail for want of its report
}

func (c *call) warn(format string, args ...any) { say("warning: " + fmt.Sprintf(format, args...)) }

func say(message string) { fmt.Fprintf(os.Stderr, "burnish: %s\n", words.Plain(message)) }

func fail(err error) int {
	if say(err.Error()); errors.Is(err, fault.ErrInput) {
		return 2
	}
	return 1
}
