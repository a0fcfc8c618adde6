package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) datasetExport() *cobra.Command {
	var s selection
	var o record.ExportOptions
	var output string
	var overwrite bool
	cmd := &cobra.Command{
		Use:   "export [RUN]... -o DATASET_DIR|FILE.csv",
		Short: "Write recorded episodes as a dataset for burnish train, Minari or a spreadsheet",
		Long: `The dataset has the spaces of onnx-v0 or llvm-size-v0, so its runs must be of one target.
Given a dataset's folder in place of runs, it writes that as CSV.`,
		Example: `  burnish dataset export --target onnx -o models-v0
  burnish dataset export 3fa2c1 --per-run 0 -o run.csv
  burnish dataset export cartpole-v0 -o cartpole.csv`,
		Args: arguments(0, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case output == "":
				return fault.Inputf("say where to write, with -o DATASET_DIR or -o FILE.csv")
			case o.ByState && (o.Results || o.WholePaths || cmd.Flags().Changed("per-run")):
				return fault.Inputf("--by-state writes states and no paths; leave out --results, --whole-paths and --per-run")
			case o.ByState && o.Unmeasured:
				return fault.Inputf("--by-state lists each try with its reward, and --unmeasured asks for those that have none; leave one out")
			case o.PerRun < 0:
				return fault.Inputf("--per-run %d: give a number of paths, or 0 for all", o.PerRun)
			}
			if err := record.KeepOutput(output, overwrite); err != nil {
				return err
			}
			if len(args) == 1 && namesFolder(args[0]) {
				if !record.IsCSV(output) || !s.Empty() || s.Path != "" || o.Results || o.Unobserved || o.Unmeasured || o.Gains || o.ByState || cmd.Flags().Changed("per-run") {
					return fault.Inputf("%s: a dataset's folder can only be written whole, as CSV; give -o FILE.csv alone, or name recorded runs", args[0])
				}
				return a.exportFolder(cmd.Context(), args[0], output)
			}
			s.IDs = args
			return a.exportRuns(cmd.Context(), &s, o, output)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&output, "output", "o", "", "the dataset's folder, or a `PATH` that ends in .csv")
	flags.BoolVar(&overwrite, "overwrite", false, "replace a dataset that burnish wrote there, or the CSV file")
	s.filterFlags(flags)
	s.storeFlag(flags)
	flags.IntVar(&o.PerRun, "per-run", record.DefaultPerRun, "at most `N` paths of one run: the result's, and an even sample; 0 is all")
	flags.BoolVar(&o.Results, "results", false, "only the path to each run's result")
	flags.BoolVar(&o.WholePaths, "whole-paths", false, "begin every episode at the input, which repeats the steps that paths share")
	flags.BoolVar(&o.Unobserved, "unobserved", false, "keep tries with no observation after them, as terminal steps; only for training with --gamma 0")
	flags.BoolVar(&o.Unmeasured, "unmeasured", false, "keep tries with neither a cost nor an observation after them, for training with --share uds --gamma 0")
	flags.BoolVar(&o.ByState, "by-state", false, "one step for each state, which lists all that was tried from it; for burnish train forecast")
	flags.BoolVar(&o.Gains, "gains", false, "count a loss as a reward of 0, as a search does, for a policy that is to guide one")
	return cmd
}

func (a *app) exportRuns(ctx context.Context, s *selection, o record.ExportOptions, output string) error {
	episodes, runs, err := s.Open()
	if err != nil {
		return err
	}
	defer episodes.Close()
	if record.IsCSV(output) {
		if err := atomicfile.Check(output, s.Path); err != nil {
			return err
		}
	}
	x, err := record.NewExport(episodes, runs)
	if err != nil {
		return err
	}
	var state latest[frame]
	a.console.startBar(state.get)
	o.Progress = func(done, total int) {
		state.set(frame{label: "exporting", detail: fmt.Sprintf("%d/%d runs", done, total), done: float64(done) / float64(total)})
	}
	counts, err := x.Write(ctx, output, o)
	if a.console.endBar(); err != nil {
		return err
	}
	for _, reason := range counts.Skipped {
		a.console.say("skipped: " + reason)
	}
	if a.json {
		a.printJSON(struct {
			Output string `json:"output"`
			record.Exported
		}{output, counts})
		return nil
	}
	if o.ByState { // whose learner reads no observation after a step
		counts.Unobserved = 0
	}
	var notes []string
	for _, note := range []struct {
		count      int
		noun, text string
	}{
		{counts.Tries, "move", "tried from those states, for burnish train forecast"},
		{counts.Unsampled, "path", "beyond --per-run left out; 0 takes all"},
		{counts.LeftOut, "step", "left out, for want of an observation or of an action in the environment"},
		{counts.Optional, "step", "left out, with no observation after; --unobserved keeps such steps, for training with --gamma 0"},
		{counts.Unobserved, "step", "with no observation after, marked terminal; train with --gamma 0"},
		{counts.Unrewarded, "step", "with no known reward, which burnish train --share uds learns from"},
	} {
		if note.count > 0 {
			notes = append(notes, words.Count(note.count, note.noun)+" "+note.text)
		}
	}
	a.printNotes(fmt.Sprintf("%s: %s with %s of %s, from %s",
		output, words.Count(counts.Episodes, "episode"), words.Count(counts.Steps, "step"), counts.Env, words.Count(counts.Runs, "run")), notes)
	return nil
}

func (a *app) exportFolder(ctx context.Context, dir, output string) error {
	d, err := episode.Load(ctx, dir)
	if err == nil {
		err = atomicfile.Write(output, d.WriteCSV)
	}
	if err == nil {
		a.printWritten(output, d, nil)
	}
	return err
}
