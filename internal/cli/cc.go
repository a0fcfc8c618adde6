package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/cc/settings"
	"github.com/burnish-rl/burnish/internal/fault"
)

// compiler is the help for `burnish cc` or `burnish c++`. Their calls never come here: Main hands them
// to package cc first, because every option and every signal must mean what it means to clang.
func (a *app) compiler(name, clang string) *cobra.Command {
	var keys strings.Builder
	for _, row := range settings.Help() {
		fmt.Fprintf(&keys, "\n  %-18s %-26s %s", row[0], row[1], row[2])
	}
	return &cobra.Command{
		Use:   name + " [COMPILER] ARGS...",
		Short: "Stand in for " + clang + " in a build, and make what it builds with -Os or -Oz smaller",
		Long: "Takes the arguments of " + clang + ". Files built with -Os or -Oz are searched, and all else goes to the\n" +
			"compiler unchanged. burnish-" + name + " is the same in one word. For everyday builds, set BURNISH_SEARCH=none.\n\n" +
			"Settings come from " + settings.FileName + ", in or above the working folder, and from the environment, which wins:\n" + keys.String(),
		Example: `  make CC="burnish cc" CXX="burnish c++"
  cmake -B build -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_LAUNCHER=burnish-cc`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(*cobra.Command, []string) error {
			return fault.Inputf("%s must be the first word after burnish", name)
		},
	}
}

// strayCompile explains a compiler's command line that lacks the word cc. CMake makes
// one for assembly, for which it takes the C compiler's program without its arguments.
func strayCompile(args []string) error {
	if !slices.Contains(args, "-c") || !slices.Contains(args, "-o") || slices.Contains(args, "--") || slices.Contains(args, "optimize") {
		return nil
	}
	return fault.Inputf("these are a compiler's arguments, but the word cc is missing before them; write `burnish cc`, " +
		"or under CMake, keep clang as the compiler and set CMAKE_C_COMPILER_LAUNCHER=burnish-cc")
}
