package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) datasetMerge() *cobra.Command {
	var filter selection
	cmd := &cobra.Command{
		Use:   "merge STORE...",
		Short: "Add the runs of other machines' stores to your own",
		Long: `A STORE is a copy of another machine's episodes.db, which "burnish doctor" names there.
A run that you have already is passed over, so a store can be merged again as it grows.`,
		Example: `  burnish dataset merge ci.db laptop.db
  burnish dataset merge ci.db --target llvm --newer-than 30d`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.mergeStores(cmd.Context(), args, filter.Filter)
		},
	}
	filter.filterFlags(cmd.Flags())
	return cmd
}

func (a *app) mergeStores(ctx context.Context, paths []string, filter record.Filter) error {
	sources, added, err := record.Merge(ctx, paths, filter)
	if err != nil {
		return err
	}
	var lines []string
	for _, s := range sources {
		line := fmt.Sprintf("%s: %d new, %d here already", s.Store, s.Added, s.Known)
		if s.Damaged > 0 {
			line += fmt.Sprintf(", %d damaged and left out", s.Damaged)
		}
		lines = append(lines, line)
	}
	if a.json {
		a.printJSON(map[string]any{"added_runs": added, "stores": sources})
	} else {
		a.printNotes("added "+words.Count(added, "run"), lines)
	}
	return nil
}
