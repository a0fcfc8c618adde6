package size

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// flags is the user's arguments to clang, and what they say.
type flags struct {
	*argv.Call
	words []string
	// isIR is true when clang will take the input for LLVM's IR.
	isIR bool
}

func readFlags(input string, words ...[]string) flags {
	all := slices.Concat(words...)
	// The input comes last, where every -x applies to it.
	whole := argv.Parse(append(slices.Clip(all), "./"+input)).Inputs()
	return flags{argv.Parse(all), all, len(whole) > 0 && whole[len(whole)-1].Language == "ir"}
}

// valuesOf returns the value of each occurrence of an option, after it or after its equals sign.
func (f flags) valuesOf(option string) (values []string) {
	for _, a := range f.Args {
		if a.Words[0] == option && len(a.Words) > 1 {
			values = append(values, a.Value())
		} else if joined, ok := strings.CutPrefix(a.Words[0], option+"="); ok {
			values = append(values, joined)
		}
	}
	return values
}

// unsupported returns a flag under which the object must stay clang's own: it
// adds code that passes of clang's place, or writes a file that describes the object.
func (f flags) unsupported() string {
	if f.LTO() != "" {
		return f.Last("-flto*")
	}
	return f.Last(`-pg -p -fsanitize=* -fsanitize-coverage* --coverage -coverage -ftest-coverage -fcoverage-mapping -fprofile-arcs
		-fprofile-generate* -fprofile-instr-* -fprofile-use* -fprofile-sample-use* -fcs-profile* -fmemory-profile* -fxray-instrument*
		-finstrument-function* -fpass-plugin* -fembed-bitcode* -ffat-lto-objects -emit-llvm* -gsplit-dwarf* -fstack-usage -save-temps*
		--save-temps* -fsave-optimization-record* -ftime-trace* -fno-integrated-as -no-integrated-as -fopenmp-targets* --offload*
		-fbasic-block-sections*`)
}

// needDriver reports whether passes or the back end depend on a flag that leaves
// no trace in the IR, or that clang heeds only when it compiles source.
func (f flags) needDriver() bool {
	return f.Has("-fropi -frwpi -fsjlj-exceptions -fdwarf-exceptions -fseh-exceptions") || slices.Contains(f.valuesOf("-mthread-model"), "single")
}

func (f flags) functionSections() bool {
	return f.Last("-ffunction-sections -fno-function-sections") == "-ffunction-sections"
}

const framePointers = "-fomit-frame-pointer -fno-omit-frame-pointer"

// wantFramePointer reports whether the user has asked for frame pointers.
func (f flags) wantFramePointer() bool {
	return f.Last(framePointers) == "-fno-omit-frame-pointer" || f.Has("-mframe-chain* -mno-omit-leaf-frame-pointer")
}

// forPipeline keeps the flags that can change which passes clang runs.
func (f flags) forPipeline() (kept []string) {
	for _, a := range f.Args {
		if a.Is("-O* --target=* -target -march=* -mcpu=* -mllvm*") ||
			a.Is("-f*") && containsAny(a.Words[0], "vectorize", "unroll", "merge-functions", "loop-", "cold", "integrated-as") {
			kept = append(kept, a.Words...)
		}
	}
	return kept
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(s, p) })
}
