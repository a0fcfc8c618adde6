package batch

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// sideEffects lists the options of a build that only print or write something beside the object,
// or say where a driver finds its assembler and its start-up files.
const sideEffects = `-v --verbose -H -MJ* -save-temps* --save-temps* -ftime-trace* -ftime-report* --serialize-diagnostics -serialize-diagnostics
	-Rpass* -B* --prefix* -specs* --specs* -Wa,-a* -fcallgraph-info* -fdump-* -fcrash-diagnostics*`

// options returns the arguments that shape the object. A precompiled header fits only
// the compiler and the level that made it, and the header itself is included beside it.
func (e *entry) options() (kept []argv.Arg) {
	all := e.call.Of(argv.Code, argv.Preprocessor, argv.Cosmetic)
	for i := 0; i < len(all); i++ {
		switch a := all[i]; {
		case a.Is("-Xclang") && a.Value() == "-include-pch":
			i++
		case !a.Is(sideEffects):
			kept = append(kept, a)
		}
	}
	return kept
}

var (
	// macrosOnly matches what builds pass to the preprocessor with -Wp. Any other word would reach clang's front end.
	macrosOnly = regexp.MustCompile(`^-Wp(,-[DU][^,]+)+$`)
	// handsOnResponse matches an option whose value clang's front end would read as a file of more options.
	handsOnResponse = regexp.MustCompile(`^-[\w-]+[=,]?@`)
)

// runsProgram names an option with which clang would load or start a program of the database's choice, or is empty.
func runsProgram(c *argv.Call) string {
	for _, a := range c.Of(argv.Code, argv.Preprocessor, argv.Cosmetic) {
		name, _, _ := strings.Cut(a.Words[0], "=")
		line := strings.Join(a.Words, "=")
		switch {
		case a.Is("-fplugin* -fpass-plugin* -fno-integrated-as -no-integrated-as -ccc-* --config-* -Xclang=* -wrapper --ptxas-path* --cuda-path*"),
			// A bare name is one of the compiler's own files, and an external assembler is named after its target.
			a.Is("--config* --target* -target") && strings.ContainsAny(line, `/\`),
			a.Is("-mllvm*") && strings.Contains(line, "-load"),
			a.Is("-Wp,*") && !macrosOnly.MatchString(line),
			!a.Is("-D*") && handsOnResponse.MatchString(line), strings.HasPrefix(line, "-D@"):
			return name
		}
	}
	return ""
}

// flagsOf returns clang's flags for an entry, and what the user should know of them.
func (d *database) flagsOf(ctx context.Context, e *entry) (flags, notes []string) {
	driver, source := e.Driver(), e.call.Inputs()[0]
	options := e.options()
	if driver.Target != "" && e.call.Target() == "" {
		flags = append(flags, "--target="+driver.Target)
	}
	if !driver.Clang {
		flags = append(flags, e.likeGCC(driver.Target)...)
		unknown := d.unknownToClang(ctx, options)
		options = slices.DeleteFunc(options, func(a argv.Arg) bool { return slices.Contains(unknown, a.Words[0]) || a.Is("-Werror*") })
		if len(unknown) > 0 {
			notes = append(notes, "options that clang lacks were left out: "+strings.Join(unknown, " "))
		}
	}
	flags = append(flags, argv.Words(options)...)
	if !driver.Clang { // GCC only warns of much that clang refuses
		flags = append(flags, "-Wno-everything", "-Qunused-arguments")
	}
	if source.Forced {
		flags = append(flags, "-x", source.Language)
	} else if driver.CXX && source.Language == "c" {
		flags = append(flags, "-x", "c++")
	}
	return flags, notes
}

// likeGCC returns the flags with which clang sees what a GCC for bare metal does unasked. The entry's own follow, and win.
func (e *entry) likeGCC(target string) (flags []string) {
	if !strings.Contains(target, "-none-") && !strings.HasSuffix(target, "-elf") && !strings.HasSuffix(target, "-eabi") {
		return nil
	}
	if strings.HasPrefix(target, "arm") { // or its objects would lay out structures differently
		flags = append(flags, "-fshort-enums")
	}
	program := e.Compiler
	if filepath.Base(program) == program {
		program, _ = exec.LookPath(program)
	} else if !filepath.IsAbs(program) {
		program = filepath.Join(e.Dir, program)
	}
	// Its C library lies beside its bin folder, or on Debian in lib.
	for _, root := range []string{target, filepath.Join("lib", target)} {
		root = filepath.Join(filepath.Dir(filepath.Dir(resolved(program))), root)
		if _, err := os.Stat(filepath.Join(root, "include", "stdlib.h")); err == nil && program != "" {
			return slices.Concat(flags, []string{"--sysroot=" + root}, e.nanoHeaders(root))
		}
	}
	return flags
}

// nanoHeaders does what nano.specs does to a compile: newlib-nano has a newlib.h of its own, under which struct _reent is smaller.
func (e *entry) nanoHeaders(root string) []string {
	if !slices.ContainsFunc(e.call.Args, func(a argv.Arg) bool { return a.Is("-specs* --specs*") && strings.HasSuffix(a.Value(), "nano.specs") }) {
		return nil
	}
	for _, folder := range []string{"newlib-nano", "nano"} { // the second is Debian's
		dir := filepath.Join(root, "include", folder)
		if _, err := os.Stat(filepath.Join(dir, "newlib.h")); err == nil {
			return []string{"-isystem", dir}
		}
	}
	return nil
}

// unknownArgument matches what clang says of an option that it refuses, and of one that it takes and ignores.
var unknownArgument = regexp.MustCompile(`(?:error: unknown argument:?|warning: optimization flag|warning: the clang compiler does not support) '([^']+)'`)

// unknownToClang asks the driver, which with -### runs nothing. A build has few lists of options that differ.
func (d *database) unknownToClang(ctx context.Context, options []argv.Arg) []string {
	code := argv.Words(slices.DeleteFunc(slices.Clone(options), func(a argv.Arg) bool {
		return a.Kind == argv.Preprocessor || a.Kind == argv.Cosmetic && a.Is("-w -W*") || a.Is("@*")
	}))
	key := strings.Join(code, "\x00")
	unknown, asked := d.unknown[key]
	if !asked {
		// Whatever else it objects to, it says again when the file is compiled.
		out, _ := toolchain.Run(ctx, toolchain.Command{
			Path: d.clang.Path, Args: append(code, "-###", "-fno-color-diagnostics", "-ferror-limit=0", "-c", "-x", "c", "-"), Limit: time.Minute,
		})
		for _, m := range unknownArgument.FindAllSubmatch(out.Stderr, -1) {
			unknown = append(unknown, string(m[1]))
		}
		d.unknown[key] = unknown
	}
	return unknown
}
