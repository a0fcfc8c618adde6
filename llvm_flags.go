package burnish

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// compilerFlags is the user's flags, sorted. They may be a whole line from a build's log.
type compilerFlags struct {
	// compile ends in -Oz unless the level is kept, and names no input, output or dependency file.
	compile []string
	output  string
	// dependencies are the options that ask for dependencyFile, without its name.
	dependencies   []string
	dependencyFile string
	notes          []string
}

func readCompilerFlags(words []string, input, output string, keepLevel bool) (f compilerFlags, err error) {
	if words, err = argv.Expand(words); err != nil {
		return f, fault.Inputf("%w", err)
	}
	call := argv.Parse(append([]string{"-c"}, words...))
	if err := refuseFlags(call); err != nil {
		return f, err
	}
	if output != "" && call.Output != "" && resolved(output) != resolved(call.Output) {
		return f, fault.Inputf("-o names both %s and, among the compiler's flags, %s; leave one out", output, call.Output)
	}
	f.output = cmp.Or(output, call.Output, strings.TrimSuffix(input, filepath.Ext(input))+".opt.o")
	call.Output = f.output
	f.dependencyFile, f.dependencies = call.Depfile(input)

	pastInput := false
	for _, a := range call.Args {
		switch {
		case a.Kind == argv.Input && !sameFile(a.Value(), input):
			return f, fault.Inputf("%s, among the compiler's flags, is no option and is not %s; optimize one file at a time, or put `burnish cc` in the build", a.Value(), input)
		case a.Kind == argv.Input:
			pastInput = true
		case a.Kind == argv.Language && pastInput: // it applies to later files only
		case !slices.Contains([]argv.Kind{argv.Step, argv.Output, argv.Dependency}, a.Kind) && (keepLevel || !a.Is(levels)):
			f.compile = append(f.compile, a.Words...)
		}
	}
	if source := argv.Parse(append(slices.Clip(f.compile), "input")).Inputs()[0]; source.Forced && !source.IsC() && source.Language != "ir" {
		return f, fault.Inputf("-x %s: only C, C++ and LLVM IR can be optimized; give -x c, -x c++ or -x ir", source.Language)
	}
	if keepLevel {
		return f, nil
	}
	f.compile = append(f.compile, "-Oz")
	if level := call.Last(levels); level != "" && level != "-Oz" {
		f.notes = append(f.notes, level+" was replaced by -Oz, in the baseline too")
	}
	return f, nil
}

const levels = "-O -O0 -O1 -O2 -O3 -O4 -Os -Oz -Og -Ofast"

// refuseFlags names an option under which clang would not write one object file and nothing else.
func refuseFlags(call *argv.Call) error {
	if call.LTO() != "" {
		return fault.Inputf("%s: under it clang writes bitcode, which has no size until it is linked; leave it out, or link with `burnish cc`", call.Last("-flto*"))
	}
	for _, a := range call.Of(argv.Code) {
		if argv.Parse(append([]string{"-c"}, a.Words...)).Goal != argv.Compile {
			return fault.Inputf("%s: under it clang writes no object file; leave it out", a.Words[0])
		}
	}
	if strings.HasSuffix(call.Odd, " with no value") {
		return fault.Inputf("the compiler's flags end in %s", call.Odd)
	}
	if call.Odd != "" {
		return fault.Inputf("%s: burnish cannot follow this option, which does more than shape one object file; leave it out", call.Odd)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
