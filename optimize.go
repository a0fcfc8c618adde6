package burnish

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Optimize writes a faster model or a smaller object file. When it finds no gain
// it writes the baseline: the model unchanged, or the object of clang -Oz. When
// ctx ends after the baseline is known, Optimize still checks and writes the best
// so far. An error comes with a Result only if the output was written, and the
// recipe or the report then could not be.
func Optimize(ctx context.Context, options Options) (*Result, error) {
	if isSource(options.Input) || slices.ContainsFunc(options.LLVM.Flags, namesLanguage) {
		if name := options.ONNX.firstSet(); name != "" {
			return nil, fault.Inputf("%s is for ONNX models, and %s is compiled by clang; leave it out", name, options.Input)
		}
		return optimizeObject(ctx, options)
	}
	if advice, ok := notInputs[filepath.Ext(options.Input)]; ok {
		return nil, fault.Inputf("%s: %s", options.Input, advice)
	}
	if name := options.LLVM.firstSet(); name != "" {
		return nil, fault.Inputf("%s is for C, C++ and LLVM IR, and %s is read as an ONNX model; leave it out, or name the language, as in `-- -x c`", name, options.Input)
	}
	return optimizeModel(ctx, options, options.forTarget())
}

// sourceExtensions are spelled as clang knows them.
var sourceExtensions = strings.Fields(".c .i .cc .CC .cp .cpp .CPP .cxx .CXX .c++ .C++ .C .ii .ll .bc")

func isSource(path string) bool { return slices.Contains(sourceExtensions, filepath.Ext(path)) }

func namesLanguage(flag string) bool {
	return strings.HasPrefix(flag, "-x") || strings.HasPrefix(flag, "--language")
}

const (
	machineCode = "machine code cannot be optimized again; give the C, C++, .ll or .bc file that it was made from"
	header      = "this is a header; give a source file, or compile it as one with `-- -x c` or `-- -x c++`"
)

// notInputs answers the likely mistakes better than "this is not an ONNX model" would.
var notInputs = map[string]string{".o": machineCode, ".a": machineCode, ".s": machineCode, ".S": machineCode, ".elf": machineCode, ".h": header, ".hpp": header}

// setting is an option by its name on the command line.
type setting struct {
	name string
	set  bool
}

func firstSet(settings []setting) string {
	for _, s := range settings {
		if s.set {
			return s.name
		}
	}
	return ""
}

func (o ONNXOptions) firstSet() string {
	return firstSet([]setting{
		{"--shape", len(o.Shapes) > 0}, {"--inputs", o.Inputs != ""}, {"--tolerance", o.Tolerance != 0},
		{"--ort-lib", o.Library != ""}, {"--provider", o.Provider != ""}, {"--threads", o.Threads != 0}, {"--custom-ops", len(o.CustomOps) > 0},
		{"--rules", len(o.Rules) > 0}, {"--generated", o.NoGenerated},
		{"--portable", o.Portable}, {"--skip-rule", len(o.SkipRules) > 0}, {"--keep", len(o.Keep) > 0},
		{"--keep-inputs", o.KeepInputs}, {"--max-growth", o.MaxGrowth != 0},
	})
}

func (o LLVMOptions) firstSet() string {
	return firstSet([]setting{
		{"--clang", o.Clang != ""}, {"what follows --", len(o.Flags) > 0}, {"--jobs", o.Jobs != 0},
		{"--exclude", len(o.Exclude) > 0}, {"--max-stack-growth", o.MaxStackGrowth != 0},
		{"--check", o.Check != ""}, {"--check-timeout", o.CheckTimeout != 0},
	})
}
