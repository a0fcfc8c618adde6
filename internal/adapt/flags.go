package adapt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// Patterns of options, as for argv.Arg.Is. They name what is allowed, since every release of clang
// adds options that load a plug-in, run another program or write a file.
const (
	// readingOptions take a macro, or a place to read headers from.
	readingOptions = `-D* -U* -I* -F* -isystem* -iquote* -idirafter* -iprefix* -iwithprefix* -iwithsysroot* -isysroot* -iframework*
		-cxx-isystem* -stdlib++-isystem* -include -imacros --include --include=* --include-directory --include-directory=* --define-macro* --undefine-macro*
		--sysroot* --gcc-toolchain=* --gcc-install-dir=* -nostdinc -nostdinc++ -nostdlibinc -nobuiltininc -undef -ffile-prefix-map=* -fmacro-prefix-map=*`

	// plainOptions take no path.
	plainOptions = `-O* -std=* --std* -stdlib=* --stdlib* -ansi -trigraphs -pthread -w -pedantic* -Qunused-arguments --driver-mode=g++ --driver-mode=gcc
		-g -g0 -g1 -g2 -g3 -ggdb* -gdwarf* -gline-tables-only -gz* -gcolumn-info -gno-column-info -nostdlib -static -G* -EL -EB`

	// features follow -f or -fno-.
	features = argv.Switches + `
		ropi rwpi builtin* freestanding hosted rtti-data visibility* strict-flex-arrays* strict-vtable-pointers wrapv*
		pack-struct* stack-protector* cf-protection* trivial-auto-var-init=* zero-call-used-regs=* gnu-unique ms-compatibility
		merge-constants align-functions* align-loops* fp-contract=* fp-model=* excess-precision=* denormal-fp-math=*
		tls-model=* constexpr-depth=* constexpr-steps=* template-depth* bracket-depth=* input-charset=* exec-charset=*
		debug-types-section lto openmp-simd`

	// unsafeMachineOptions are those that begin with -m and are not about the processor.
	unsafeMachineOptions = `-mllvm* -mmlir* -module* -migrate* -multi*`
)

// machines have an assembler in clang itself. For others it runs a program that it finds by the target's name.
var machines = regexp.MustCompile(`^(x86_64|amd64|i[3-6]86|aarch64|arm|thumb|riscv|mips|powerpc|ppc|s390x|loongarch|avr|msp430|wasm)[\w.-]*$`)

// safeFlags returns those of a stored run's flags that shape its object, or else an option that
// is not known to be harmless. Whatever passes can make clang read files, and do nothing else.
func safeFlags(stored []string) (flags []string, refused string) {
	// clang takes a word with @ for a file of more options, even where it is a value.
	if i := slices.IndexFunc(stored, func(word string) bool { return word == "" || word[0] == '@' }); i >= 0 {
		return nil, `"` + stored[i] + `"`
	}
	args := argv.Parse(stored).Args
	for i := 0; i < len(args); i++ {
		a := args[i]
		forFrontEnd := func(option string) bool {
			return a.Is("-Xclang") && a.Value() == option && i+1 < len(args) && args[i+1].Is("-Xclang") && args[i+1].Value()[0] != '-'
		}
		switch {
		case len(a.Words) == 1 && argv.TakesValue(a.Words[0]): // it would take the input for its value
			return nil, a.Words[0]
		// CMake gives a precompiled header and then its source, which is enough.
		case forFrontEnd("-include-pch"):
			i++
		case forFrontEnd("-include"):
			i++
			flags = append(flags, "-include", args[i].Value())
		case a.Is("-Xclang") && a.Value() == "-fno-pch-timestamp":
		case harmless(a):
			flags = append(flags, a.Words...)
		case a.Kind != argv.Linker && a.Kind != argv.Cosmetic:
			return nil, strings.Join(a.Words, " ")
		}
	}
	return flags, ""
}

func harmless(a argv.Arg) bool {
	option := a.Words[0]
	switch feature, isFeature := strings.CutPrefix(option, "-f"); {
	// Should clang pair the words otherwise, a value would become an option.
	case a.Kind == argv.Input || len(a.Words) > 1 && a.Value()[0] == '-':
		return false
	case a.Is(readingOptions):
		return true
	case a.Kind == argv.Language:
		source := argv.Parse(append(slices.Clip(a.Words), "input.c")).Inputs()[0]
		return source.IsC() || source.Language == "ir"
	case strings.HasPrefix(option, "-Wp,"):
		return !slices.ContainsFunc(strings.Split(option, ",")[1:], func(word string) bool {
			return len(word) < 3 || word[:2] != "-D" && word[:2] != "-U"
		})
	case option == "-Wa,--noexecstack":
		return true
	case strings.ContainsAny(strings.Join(a.Words, ""), `/\`):
		return false
	case a.Is("--target=* -target"):
		return machines.MatchString(strings.TrimPrefix(a.Value(), "--target="))
	case a.Is("-flto -fno-integrated-as"): // only their opposites are harmless
		return false
	case isFeature:
		return argv.Arg{Words: []string{strings.TrimPrefix(feature, "no-")}}.Is(features)
	case a.Is("-W*"):
		return !strings.Contains(option, ",")
	}
	return a.Is(plainOptions) || a.Is("-m*") && !a.Is(unsafeMachineOptions)
}
