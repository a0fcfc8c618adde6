package argv

import (
	"slices"
	"strings"
)

// An option is known by patterns, kept as words of one string so that nothing
// is built at start-up. A final * matches any ending.
const (
	// separate lists the options whose value may be the next word.
	separate = `-o --output -x --language -D -U -I -F -L -l -B -T -e -u -z -G -A
		-MF -MT -MQ -MJ -dependency-file -dependency-dot -module-dependency-dir -gen-cdb-fragment-path
		-include --include -imacros --imacros -include-pch -isystem -isystem-after -iquote -idirafter -iprefix
		-iwithprefix -iwithprefixbefore -iwithsysroot -isysroot -iframework -iframeworkwithsysroot -imultilib
		-ivfsoverlay -vfsoverlay -cxx-isystem -stdlib++-isystem --define-macro --undefine-macro --include-directory
		--library-directory --prefix --sysroot --std --stdlib --rtlib --param --config --for-linker --force-link
		--system-header-prefix --no-system-header-prefix --serialize-diagnostics -serialize-diagnostics --analyzer-output
		-target -arch -mllvm -mmlir -meabi -mthread-model -resource-dir -working-directory -gcc-toolchain -ccc-gcc-name
		-ccc-install-dir -fdebug-compilation-dir -ftrapv-handler -fmodules-user-build-path -fnew-alignment -dumpdir
		-Xclang -Xlinker -Xassembler -Xpreprocessor -Xanalyzer -Xarch_* -Xopenmp-target* -Xcuda-* -Xoffload-linker*
		-rpath -framework -weak_framework -install_name -undefined -filelist -specs --specs`

	dependency = `-MD -MMD -MF* -MT* -MQ* -MP -MG -MV --write-dependencies --write-user-dependencies`

	linker = `-l* -L* -Wl,* -Xlinker -T* -e -u -z -rpath -s -r -shared -pie -no-pie -nopie -static-pie -rdynamic
		-static-lib* -shared-lib* -nostartfiles -nodefaultlibs -nolibc -nostdlib++ -fuse-ld=* --ld-path=* -rtlib=* --rtlib*
		-unwindlib=* --unwindlib=* --entry* --for-linker* --force-link* --library-directory* -framework -weak_framework`

	// preprocessor lists the options whose whole effect shows in the preprocessed source.
	preprocessor = `-D* -U* -I* -F* -Wp,* -include* --include* -imacros* --imacros* -isystem* -iquote* -idirafter* -iprefix*
		-iwith* -isysroot* -iframework* -cxx-isystem* -stdlib++-isystem* --define-macro* --undefine-macro* --sysroot*
		-nostdinc* -nostdlibinc -nobuiltininc`

	// cosmetic lists the options that change messages or recorded paths, and no instruction.
	cosmetic = `-W* -w -pedantic* --pedantic* -pipe -Qunused-arguments -fcolor-diagnostics -fno-color-diagnostics
		-fdiagnostics-* -fno-diagnostics-* -fansi-escape-codes -fmessage-length=* -ferror-limit=* -fmax-errors=*
		-fcaret-diagnostics -fno-caret-diagnostics -fshow-* -fno-show-* -ffile-prefix-map=* -fdebug-prefix-map=*
		-fmacro-prefix-map=* -fdebug-compilation-dir* -ffile-compilation-dir=*`

	query = `--version -dumpversion -dumpfullversion -dumpmachine -dumpspecs -print-* --print-* --help* -help -### --autocomplete=*`

	preprocess = `-E -M -MM --preprocess --dependencies --user-dependencies`

	otherOutput = `-S --assemble -fsyntax-only -emit-llvm -emit-ast --precompile --analyze -emit-interface-stubs
		-extract-api -rewrite-* -verify-pch -module-file-info --emit-static-lib -fdriver-only`

	// besides lists the options that write or print something beside the object, which
	// would describe clang's code and not burnish's, or would be written many times.
	besides = `-gsplit-dwarf -gsplit-dwarf=split -gsplit-dwarf=single --coverage -coverage -ftest-coverage -fprofile-arcs
		-save-temps* --save-temps* -save-stats* --save-stats* -ftime-trace* -ftime-report* -fproc-stat-report*
		-fsave-optimization-record* -foptimization-record-* -Rpass* --serialize-diagnostics -serialize-diagnostics -MJ*
		-gen-cdb-fragment-path -dependency-file -dependency-dot -module-dependency-dir -gen-reproducer* -v --verbose -H
		--trace-includes`

	// unsupported lists the options under which an object is more than one source's code for one machine.
	unsupported = `-fmodules -fmodule-* -fcxx-modules -fprebuilt-module-path=* -fembed-bitcode* -ffat-lto-objects -arch -Xarch_*
		--offload* -fopenmp-targets=* -fsycl -fthinlto-index=* -frecord-command-line -frecord-gcc-switches -grecord-command-line
		-grecord-gcc-switches -working-directory* --driver-mode=cl --driver-mode=cpp --driver-mode=flang -cc1 -cc1as
		-Xpreprocessor --`

	// harmlessToFrontEnd lists what CMake and others pass with -Xclang. Other values could do anything.
	harmlessToFrontEnd = `-include -include-pch -fno-pch-timestamp -fcolor-diagnostics -fno-validate-pch`
)

func matches(patterns, word string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if prefix, open := strings.CutSuffix(pattern, "*"); word == pattern || open && strings.HasPrefix(word, prefix) {
			return true
		}
	}
	return false
}

// TakesValue reports whether the word after this option belongs to it.
func TakesValue(option string) bool { return matches(separate, option) }

func kindOf(option string) Kind {
	switch {
	case option == "-c" || option == "--compile":
		return Step
	case matches("-o* --output --output=*", option) && !matches("-objc* -object*", option):
		return Output
	case matches("-x* --language*", option):
		return Language
	case matches(dependency, option) || isWpDependency(option):
		return Dependency
	case option == "-fstack-usage":
		return StackUsage
	case matches(linker, option):
		return Linker
	case matches(preprocessor, option):
		return Preprocessor
	case matches(cosmetic, option) && !strings.HasPrefix(option, "-Wa,"):
		return Cosmetic
	}
	return Code
}

// isWpDependency matches the form that Kbuild uses, -Wp,-MD,FILE.
func isWpDependency(option string) bool {
	parts := strings.Split(option, ",")
	return len(parts) == 3 && parts[0] == "-Wp" && slices.Contains([]string{"-MD", "-MMD"}, parts[1])
}

// oddity names an option under which burnish must leave the compiler alone, or is empty.
func oddity(a Arg) string {
	option := a.Words[0]
	switch {
	case matches(besides, option), matches(unsupported, option):
		name, _, _ := strings.Cut(option, "=")
		return name
	case option == "-Xclang" && strings.HasPrefix(a.Value(), "-") && !matches(harmlessToFrontEnd, a.Value()):
		return "-Xclang " + a.Value()
	case a.Kind == Preprocessor && strings.HasPrefix(option, "-Wp,") && strings.Contains(option, ",-M"):
		return "-Wp,-M"
	}
	return ""
}

// languageOf is the name that -x would give to a file with this extension. Any other file is the linker's.
func languageOf(extension string) string {
	switch extension {
	case ".c":
		return "c"
	case ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CC", ".CPP", ".CXX", ".C++":
		return "c++"
	case ".i":
		return "cpp-output"
	case ".ii":
		return "c++-cpp-output"
	case ".s", ".asm":
		return "assembler"
	case ".S", ".sx":
		return "assembler-with-cpp"
	case ".ll", ".bc":
		return "ir"
	case ".h", ".hh", ".hpp", ".hxx", ".H", ".m", ".mm", ".M", ".mi", ".mii", ".cu", ".hip", ".cl", ".clcpp", ".hlsl",
		".cppm", ".ccm", ".cxxm", ".c++m", ".pcm", ".pch", ".gch", ".ast", ".f", ".F", ".f90", ".F90", ".f95", ".F95":
		return "other"
	}
	return ""
}
