package cc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// compile serves a call with -c.
func (c *call) compile(ctx context.Context) error {
	for _, source := range c.Sources() {
		// Better to hear clang's complaint now than after a search.
		if _, err := os.Stat(filepath.Dir(c.Product(source.Value()))); err != nil {
			return passed{reason: reasonFailed}
		}
	}
	units, err := c.makeSources(ctx)
	if err != nil {
		return err
	}
	// The object comes last: a build tool takes it as the sign that all is done.
	for _, u := range units {
		if err := u.writeSideFiles(); err != nil {
			return passed{reasonOdd, err.Error()}
		}
		if err := atomicfile.WriteBytes(c.Product(u.options.Input), u.object); err != nil {
			return passed{reasonOdd, err.Error()}
		}
	}
	c.conclude(units)
	return nil
}

// makeSources makes the object of each source, and writes none of the user's files but the recipes.
func (c *call) makeSources(ctx context.Context) ([]*unit, error) {
	var units []*unit
	for i, source := range c.Sources() {
		u := c.sourceUnit(source, i)
		var err error
		if reason := c.skips(source); reason != "" {
			err = u.plain(ctx, reason)
		} else {
			err = u.make(ctx)
		}
		if err == nil {
			err = u.measureFrames(ctx)
		}
		if err != nil {
			return nil, err
		}
		units = append(units, u)
	}
	// A search is long enough for a file to be saved meanwhile, and the object would look newer than that.
	if slices.ContainsFunc(units, func(u *unit) bool { return u.source.changed() }) {
		return nil, passed{reason: "the source changed during the search"}
	}
	return units, nil
}

func (c *call) sourceUnit(source argv.Arg, n int) *unit {
	u := c.newUnit(c.recordOf(source), c.settings.Budget)
	u.scratch = filepath.Join(c.scratch.Dir, strings.TrimSuffix(filepath.Base(source.Value()), filepath.Ext(source.Value()))+"-"+strconv.Itoa(n))
	options := c.keyOptions(source)
	u.key, u.code = c.key(u.record.Source, options), slices.DeleteFunc(slices.Clone(options), func(a argv.Arg) bool { return a.Kind != argv.Code })
	u.options.Input, u.options.Flags = source.Value(), slices.Concat(c.compiler.mode, argv.Words(options))
	u.preprocessed = strings.HasSuffix(source.Language, "cpp-output")
	u.separable = c.compiler.cxx || strings.HasPrefix(source.Language, "c++") || c.Has("-ffunction-sections -fdata-sections")

	u.display, u.stackFile = c.displayOptions(), c.StackFile(source.Value())
	if c.Goal == argv.Link {
		u.options.Flags = append(u.options.Flags, "-Qunused-arguments") // see unusedOptions
	} else {
		u.display = append(u.display, argv.Words(c.Of(argv.Linker))...) // for the warning that they are unused
	}
	var depends []string
	if u.depfile, depends = c.Depfile(source.Value()); u.depfile != "" {
		depends = append(depends, "-MF", u.scratch+".d")
	} else {
		u.display = append(u.display, argv.Words(c.Of(argv.Dependency))...)
	}
	u.options.OnceFlags = slices.Concat(u.display, depends)
	return u
}

// keyOptions returns the options with which a source is compiled, but for those that name outputs.
func (c *call) keyOptions(source argv.Arg) []argv.Arg {
	options := c.Of(argv.Code, argv.Preprocessor, argv.Cosmetic)
	if source.Forced {
		options = append(options, argv.Arg{Kind: argv.Code, Words: []string{"-x", source.Language}})
	}
	return options
}

// displayOptions asks for what clang would choose by itself if it wrote to our standard error.
func (c *call) displayOptions() (options []string) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	kind := os.Getenv("TERM")
	coloured := kind == "ansi" || kind == "cygwin" || kind == "linux" || strings.HasSuffix(kind, "color") ||
		slices.ContainsFunc([]string{"screen", "xterm", "vt100", "rxvt"}, func(known string) bool { return strings.HasPrefix(kind, known) })
	chosen := c.Last("-fcolor-diagnostics -fno-color-diagnostics -fdiagnostics-color* -fno-diagnostics-color")
	if coloured && (chosen == "" && os.Getenv("NO_COLOR") == "" || chosen == "-fdiagnostics-color=auto") {
		options = append(options, "-fcolor-diagnostics")
	}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 && !c.Has("-fmessage-length=*") {
		options = append(options, fmt.Sprint("-fmessage-length=", columns))
	}
	return options
}

// clang runs the compiler without its launchers.
func (c *call) clang(ctx context.Context, args ...[]string) (toolchain.Output, error) {
	out, err := toolchain.Run(ctx, toolchain.Command{Path: c.compiler.clang.Path, Args: slices.Concat(args...)})
	return out, compilerFailed(err)
}

// plain compiles the unit as clang does.
func (u *unit) plain(ctx context.Context, reason string) error {
	if u.options.WholeProgram {
		return passed{reason: reason}
	}
	out, err := u.clang(ctx, u.options.Flags, u.options.OnceFlags, u.listFrames(), []string{"-c", u.options.Input, "-o", u.scratch + ".o"})
	if err != nil {
		return err
	}
	u.diagnostics, u.record.How, u.record.Reason = out.Stderr, build.Passed, reason
	u.object, err = os.ReadFile(u.scratch + ".o")
	return err
}

// conclude prints what the compiler said, once it is sure that the call will not be passed to it after all.
func (c *call) conclude(units []*unit) {
	var records []build.Record
	for _, u := range units {
		_, _ = os.Stderr.Write(u.diagnostics) // clang does not check either
		u.warnIfStale()
		records = append(records, u.record)
	}
	c.log(records...)
}
