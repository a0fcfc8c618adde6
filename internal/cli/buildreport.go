package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) buildReport() *cobra.Command {
	var last, files, strict bool
	cmd := &cobra.Command{
		Use:   "report [FOLDER]",
		Short: "Sum up what burnish cc did in a build",
		Long:  "Covers the objects and images that exist now and were built in, into or from a folder, by default this one.",
		Example: `  make CC="burnish cc" && burnish report
  burnish report build --strict`,
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			given := append(args, ".")[0]
			dir, err := filepath.Abs(given)
			if err == nil {
				dir, err = filepath.EvalSymlinks(dir)
			}
			if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
				return fault.Inputf("%s: there is no such folder; name the one that was built", given)
			}
			records, err := build.History(dir, last)
			if err != nil {
				return err
			}
			if len(records) == 0 {
				return fault.Inputf("%s: holds nothing that burnish cc has built; build with CC=\"burnish cc\" first, under the same BURNISH_HOME", dir)
			}
			summary := build.Summarize(records)
			if a.json {
				a.printJSON(summary)
			} else {
				a.printBuild(summary, files)
			}
			if strict && len(summary.Stale) > 0 {
				return fmt.Errorf("stale recipes: %d; record them again in a build that is not locked", len(summary.Stale))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&last, "last", false, "cover only what the latest run of the build tool did")
	cmd.Flags().BoolVar(&files, "files", false, "list every file")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 if a recipe is stale")
	return cmd
}

func (a *app) printBuild(s report.Build, files bool) {
	headline, details := s.Text()
	a.printf("%s\n", a.bold(headline))
	for _, line := range details {
		a.printf("%s\n", words.Plain(line))
	}
	if files {
		a.printf("\n")
		a.printTable(s.Table())
	}
}
