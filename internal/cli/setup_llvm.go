package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/llvm/install"
	"github.com/burnish-rl/burnish/internal/llvm/survey"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) setupLLVM() *cobra.Command {
	var o install.Options
	cmd := &cobra.Command{
		Use:   "llvm",
		Short: "Download clang and LLVM " + install.Version,
		Long: `Download clang, libLLVM, LLVM's tools, linkers and the C and C++ headers from
conda-forge, check their digests, and unpack them in the cache. This needs
neither root nor conda. A clang on the PATH still comes first.`,
		Example: "  burnish setup llvm",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := toolchain.Supported(); err != nil {
				return err
			}
			o.Progress = a.console.followStages()
			r, err := install.Install(cmd.Context(), o)
			a.console.endBar()
			if err != nil {
				return err
			}
			if _, err := survey.Run(cmd.Context(), r.Clang); err != nil {
				return fmt.Errorf("LLVM %s is installed, but does not work here (it needs Linux with glibc): %w", r.Version, err)
			}
			switch {
			case a.json:
				a.printJSON(r)
			case r.Cached:
				a.printf("LLVM %s is already installed\n  %s\n", r.Version, words.Plain(r.Clang))
			default:
				a.printf("installed LLVM %s\n  %s\n", r.Version, words.Plain(r.Clang))
			}
			if used, err := toolchain.Find(cmd.Context(), ""); err != nil || used.Path != r.Clang {
				a.console.say("another clang comes first; to use the download, name it in " + toolchain.ClangEnv)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Mirror, "mirror", "", "a `URL` or folder that stands for the channel conda-forge (default $"+install.MirrorEnv+")")
	return cmd
}
