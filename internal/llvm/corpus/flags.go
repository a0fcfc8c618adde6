package corpus

import (
	"cmp"
	"slices"
	"strings"
)

// keep returns the flags for which dropped gives 0, and leaves out as many words
// as it gives for the others. It is not asked about a value that may look like a flag.
func keep(words []string, dropped func(word, next string) int) []string {
	var flags []string
	for i := 0; i < len(words); i++ {
		word, next := words[i], words[min(i+1, len(words)-1)]
		switch n := dropped(word, next); {
		case n > 0:
			i += n - 1
		case slices.Contains([]string{"-Xclang", "-Xpreprocessor", "-Xassembler", "-Xlinker", "-mllvm", "-include", "-imacros", "-D", "-I"}, word):
			flags = append(flags, words[i:min(i+2, len(words))]...)
			i++
		default:
			flags = append(flags, word)
		}
	}
	return flags
}

func hasPrefix(word string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}

// bitcodeFlags drops the flags with which clang would write files, give something
// other than bitcode, or mark every function optnone.
func bitcodeFlags(words []string) []string {
	return keep(words, func(word, _ string) int {
		switch {
		case slices.Contains([]string{"-o", "--output", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"}, word):
			return 2
		case slices.Contains([]string{"-c", "-S", "-E", "--", "-O0", "--optimize=0", "--coverage", "-emit-llvm", "-fsyntax-only", "-fstack-usage"}, word),
			hasPrefix(word, "-o", "--output=", "-M", "-Wp,-M", "-save-temps", "--save-temps", "-ftime-trace", "-ftest-coverage", "-fsave-optimization-record"):
			return 1
		}
		return 0
	})
}

// sourceFlags keeps the flags of a build that say what a source means. It also
// drops those that name inputs, optimize, instrument or warn.
func sourceFlags(words []string) []string {
	return keep(bitcodeFlags(words), func(word, next string) int {
		switch {
		case word == "-include-pch": // a precompiled header fits only the flags that it was made with
			return 2
		case word == "-Xclang" && next == "-include-pch":
			return 4
		case hasPrefix(word, "-Wp,", "-gcc-"):
			return 0
		case hasPrefix(word, "-O", "--optimize", "-W", "-g", "-pedantic", "-flto", "-fprofile-", "-fcoverage-", "-fsanitize", "-fdiagnostics-color", "-fcolor-diagnostics"),
			!hasPrefix(word, "-", "@") && language(word) != "":
			return 1
		}
		return 0
	})
}

// languageIn returns the language that the last -x names, or "".
func languageIn(flags []string) (lang string) {
	for i, flag := range flags {
		if name, ok := strings.CutPrefix(flag, "-x"); ok {
			lang = cmp.Or(name, flags[min(i+1, len(flags)-1)])
		}
	}
	if lang == "none" {
		return ""
	}
	return lang
}
