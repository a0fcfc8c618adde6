package size

import (
	"path/filepath"
	"slices"
	"strings"
)

// flags is the user's arguments to clang.
type flags []string

// last returns the last flag that starts with one of the prefixes.
func (f flags) last(prefixes ...string) string {
	for _, flag := range slices.Backward(f) {
		if hasPrefix(flag, prefixes...) {
			return flag
		}
	}
	return ""
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

// valuesOf returns the word after each occurrence of a flag.
func (f flags) valuesOf(flag string) (values []string) {
	for i := 0; i+1 < len(f); i++ {
		if f[i] == flag {
			i++
			values = append(values, f[i])
		} else if joined, ok := strings.CutPrefix(f[i], flag+"="); ok {
			values = append(values, joined)
		}
	}
	if joined, ok := strings.CutPrefix(f.last(""), flag+"="); ok {
		values = append(values, joined)
	}
	return values
}

// unsupported returns a flag under which the object must stay clang's own: it
// adds code that passes of clang's place, or writes a file that describes the object.
func (f flags) unsupported() string {
	if flag := f.last("-flto", "-fno-lto"); flag != "" && flag != "-fno-lto" {
		return flag
	}
	for _, flag := range f {
		if flag == "-pg" || flag == "-p" || hasPrefix(flag,
			"-fsanitize=", "-fsanitize-coverage", "--coverage", "-coverage", "-ftest-coverage", "-fcoverage-mapping", "-fprofile-arcs", "-fprofile-generate",
			"-fprofile-instr-", "-fprofile-use", "-fprofile-sample-use", "-fcs-profile", "-fmemory-profile", "-fxray-instrument", "-finstrument-function",
			"-fpass-plugin", "-fembed-bitcode", "-ffat-lto-objects", "-emit-llvm", "-gsplit-dwarf", "-fstack-usage", "-save-temps", "--save-temps",
			"-fsave-optimization-record", "-ftime-trace", "-fno-integrated-as", "-no-integrated-as", "-fopenmp-targets", "--offload", "-fbasic-block-sections") {
			return flag
		}
	}
	return ""
}

// needDriver reports whether passes or the back end depend on a flag that leaves
// no trace in the IR, or that clang heeds only when it compiles source.
func (f flags) needDriver() bool {
	return f.last("-fropi", "-frwpi", "-fsjlj-exceptions", "-fdwarf-exceptions", "-fseh-exceptions") != "" || slices.Contains(f.valuesOf("-mthread-model"), "single")
}

func (f flags) functionSections() bool {
	return f.last("-ffunction-sections", "-fno-function-sections") == "-ffunction-sections"
}

// wantFramePointer reports whether the user has asked for frame pointers.
func (f flags) wantFramePointer() bool {
	return f.last("-fomit-frame-pointer", "-fno-omit-frame-pointer") == "-fno-omit-frame-pointer" || f.last("-mframe-chain", "-mno-omit-leaf-frame-pointer") != ""
}

// forPipeline keeps the flags that can change which passes clang runs.
func (f flags) forPipeline() (kept flags) {
	for i, flag := range f {
		switch {
		case i > 0 && slices.Contains([]string{"-target", "-mllvm", "-Xclang"}, f[i-1]):
			if f[i-1] != "-Xclang" {
				kept = append(kept, f[i-1], flag)
			}
		case hasPrefix(flag, "-O", "--target=", "-march=", "-mcpu=", "-mllvm="), hasPrefix(flag, "-f") && containsAny(flag, "vectorize", "unroll", "merge-functions", "loop-", "cold", "integrated-as"):
			kept = append(kept, flag)
		}
	}
	return kept
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(s, p) })
}

// isIR reports whether clang will take an input for LLVM's IR.
func (f flags) isIR(input string) bool {
	language := ""
	for i, flag := range f {
		if joined, ok := strings.CutPrefix(flag, "-x"); ok && joined != "" {
			language = joined
		} else if ok && i+1 < len(f) {
			language = f[i+1]
		}
	}
	if language != "" && language != "none" {
		return language == "ir"
	}
	return filepath.Ext(input) == ".ll" || filepath.Ext(input) == ".bc"
}
