package cli

import (
	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/install"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) setup() *cobra.Command {
	var o install.Options
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Download ONNX Runtime, or with llvm a compiler",
		Long: `Download Microsoft's onnxruntime wheel from the package index that pip is
configured with, check its digest, and keep its library in the cache.
You do not need this if the active Python has onnxruntime.`,
		Example: `  burnish setup
  burnish setup llvm`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.Progress = a.console.followDownload()
			installed, err := install.Install(cmd.Context(), o)
			a.console.endBar()
			if err != nil {
				return err
			}
			a.printInstalled(installed)
			if used, err := ort.Locate(cmd.Context(), ""); err == nil && used.Source != ort.SourceCache {
				a.console.say(used.Path + " comes first; to use the download, name it with --ort-lib")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Version, "ort-version", "", "the `RELEASE` to download (default "+install.Pinned+")")
	cmd.Flags().StringVar(&o.Index, "index-url", "", "the package index's `URL` (default pip's)")
	cmd.AddCommand(a.setupLLVM())
	return cmd
}

func (a *app) printInstalled(r install.Result) {
	switch {
	case a.json:
		a.printJSON(r)
	case r.Cached:
		a.printf("ONNX Runtime %s is already installed\n  %s\n", r.Version, words.Plain(r.Library))
	default:
		a.printf("installed ONNX Runtime %s\n  %s\n", words.Plain(r.Version), words.Plain(r.Library))
		a.printf("  from %s, SHA-256 %s\n", words.Plain(r.Index), r.SHA256)
	}
}
